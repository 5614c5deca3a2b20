"""Selects the data, styles, captions and file names of a ranking table's plots."""

import colorsys
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.evaluation.statistics import Difference
from mdabench.leaderboard.admission import is_control
from mdabench.leaderboard.marks import has_defaults, is_ours
from mdabench.leaderboard.standings import Board, Standings
from mdabench.results.config import CHANCE, CONTROL
from mdabench.results.records import EXTERNAL, Estimate, Record
from mdabench.results.repeats import rounded
from mdabench.support.hashing import derive_seed, digest

_LEADER_COUNT, _MAX_NAMED_POINTS = 3, 12
_CLIP_BELOW_MEDIAN = 0.1
_COLOUR_SEED = 50  # with this one, the hues of the headline models lie far apart
_GREYS = {CONTROL: "#555555", CHANCE: "#999999"}
_CAPTIONS = {
    "matched": f"{RANKED_BY} against {MATCHED}, without random. The dashed lines meet at degree. Higher is better, and "
    "further right is more than link counts; only the table says which gaps are beyond noise. Hollow points are tuned "
    "or changed rows. Triangles lie further down, at the figure in brackets",
    "intervals": f"{RANKED_BY} minus that of degree, with the interval of each verdict. An interval that crosses the "
    "dashed line is level, and a point without one has no verdict",
    "curves": "ROC and precision-recall curves of the main models and degree",
    "time": f"{RANKED_BY} against fit time; squares ran on a GPU, and triangles lie further down",
    "strata": f"{RANKED_BY} by how well studied each end of a link is",
}
PLOT_KINDS = tuple(_CAPTIONS)


def compute_colour(record: Record) -> str:
    """Derive the colour from the model's name alone, so that it is the same in every plot and build."""
    number = derive_seed(record.model.name, _COLOUR_SEED)
    angle, brightness = math.radians(number % 360), (0.35, 0.45, 0.55)[number // 360 % 3]
    channels = colorsys.yiq_to_rgb(brightness, 0.3 * math.cos(angle), 0.3 * math.sin(angle))
    return _GREYS.get(record.model.name, "#" + "".join(f"{round(255 * channel):02x}" for channel in channels))


def _format_name(record: Record) -> str:
    return record.label + (" (ours)" if is_ours(record) else "")


@dataclass(frozen=True)
class Plot:
    table: Standings
    kind: str
    path: Path
    """Relative to the leaderboard directory."""

    @property
    def caption(self) -> str:
        caption = _CAPTIONS[self.kind]
        return caption if "precision" in self.table.best.curves else caption.replace(" and precision-recall", "")

    def draw(self, headline_models: Collection[str]) -> bytes:
        from mdabench.presentation import plots
        from mdabench.presentation.canvas import render_svg

        records = _select_records(self.table, self.kind)
        leaders = [record for record in self.table.scored[:_LEADER_COUNT] if record.label != CHANCE]
        featured = {_format_name(r): r for r in records if r in leaders or is_control(r) or r.label in headline_models}
        if self.kind == "curves":
            panels = {
                labels: curves
                for key, labels in plots.CURVE_AXES.items()
                if (curves := {name: r.curves[key] for name, r in featured.items() if key in r.curves})
            }
            return render_svg(plots.draw_curves, panels, _assign_line_styles(featured))
        if self.kind == "strata":
            return render_svg(plots.draw_strata, featured, _assign_line_styles(featured))
        if self.kind == "intervals":
            names, styles = [*map(_format_name, records)], [*map(self._build_point_style, records)]
            series, x_label = {"": _get_differences(self.table)}, f"{RANKED_BY} minus {CONTROL}"
            return render_svg(plots.draw_intervals, names, series, x_label, point_styles=styles, reference=0)
        return self._render_scatter(records, featured)

    def _render_scatter(self, records: Sequence[Record], featured_names: Collection[str]) -> bytes:
        from mdabench.presentation.canvas import render_svg
        from mdabench.presentation.scatter import Point, draw_scatter

        ranks, points = {id(row.record): row.rank or 0 for row in self.table.rows}, []
        for record in records:
            name, style = _format_name(record), self._build_point_style(record)
            x = Estimate(mean=max(record.seconds, 1e-3) if self.kind == "time" else record.metrics[MATCHED].mean)
            show_name = name in featured_names or len(self.table.scored) <= _MAX_NAMED_POINTS
            y = Estimate(mean=record.metrics[RANKED_BY].mean)
            points.append(Point(name, x, y, style, show_name, ranks[id(record)]))
        y_min = median(point.y.mean for point in points) - _CLIP_BELOW_MEDIAN
        if self.kind == "time":
            return render_svg(draw_scatter, points, "Time of all fits (s)", RANKED_BY, log_x=True, y_min=y_min)
        control = next((record.metrics[RANKED_BY].mean for record in records if is_control(record)), None)
        return render_svg(draw_scatter, points, MATCHED, RANKED_BY, x_reference=0.5, y_reference=control, y_min=y_min)

    def _build_point_style(self, record: Record) -> dict[str, str]:
        colour, marker = compute_colour(record), "s" if self.kind == "time" and record.device == "cuda" else "o"
        return {"color": colour, "markerfacecolor": colour if has_defaults(record) else "white", "marker": marker}


def _select_records(table: Standings, kind: str) -> list[Record]:
    """Scatter plots omit `random`, whose value would compress the scale for all other points."""
    if kind == "matched":
        return [record for record in table.scored if record.label != CHANCE and MATCHED in record.metrics]
    if kind == "time":
        return [record for record in table.scored if record.label != CHANCE and record.device != EXTERNAL]
    return table.scored if kind != "intervals" or any(map(is_control, table.scored)) else []


def _get_differences(table: Standings) -> list[Estimate]:
    """Each ranked entry minus `degree`, rounded so that the plot's fingerprint is the same on every platform."""
    differences = (row.against_degree or Difference(0) for row in table.rows if row.rank)
    return [
        Estimate(mean=rounded(difference.mean, 4), low=rounded(difference.low, 4), high=rounded(difference.high, 4))
        for difference in differences
    ]


def _assign_line_styles(records: Mapping[str, Record]) -> dict[str, dict[str, Any]]:
    """Vary the dash pattern too: entries of one model share a colour, and two models' colours may be similar."""
    dashes = cycle(["-", (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (2, 2))])
    return {
        name: {"color": compute_colour(record), "linestyle": "--" if is_control(record) else next(dashes)}
        for name, record in records.items()
    }


def list_plots(board: Board, table: Standings) -> list[Plot]:
    """A plot's file name holds a fingerprint of what it shows, so that a page never has an outdated one."""
    plotted_values = [
        (_format_name(r), compute_colour(r), r.seconds, r.device, r.metrics[RANKED_BY].mean) for r in table.scored
    ]
    key = digest(table.best.table.model_dump(exclude_defaults=True), plotted_values)
    keys = dict.fromkeys(_CAPTIONS, key)
    keys["intervals"] = digest(key, [estimate.model_dump() for estimate in _get_differences(table)])
    return [
        Plot(table, kind, board.page.parent / "plots" / f"{board.page.stem}-{keys[kind][:8]}-{kind}.svg")
        for kind in _CAPTIONS
        if len(table.scored) > 1 and _select_records(table, kind)
    ]
