"""Selects the data, styles and captions of the report's figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from matplotlib.figure import Figure

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.presentation.canvas import COLOURS, GREY, Style, render_figure, truncate_label, use_theme
from mdabench.presentation.plots import CURVE_AXES, Styles, draw_curves, draw_lines, draw_strata
from mdabench.presentation.scatter import Point, draw_scatter
from mdabench.reporting.findings import Findings, name_of
from mdabench.results.config import CHANCE, CONTROL
from mdabench.results.records import Record
from mdabench.support.files import slug

_MAX_LINES = 8
_MARKERS, _LINE_STYLES = "s^DvPX<>ph", ("-", "-.", ":")
_AUTHOR_COLOUR = COLOURS[1]
_CURVES = (("roc", "roc", "ROC", "auroc"), ("pr", "precision", "precision-recall", "aupr"))


@dataclass(frozen=True)
class PaperFigure:
    name: str
    caption: str
    pdf: bytes
    svg: bytes


def render_figures(all_findings: Sequence[Findings], *, every_rival: bool) -> list[PaperFigure]:
    """Unless `every_rival`, a line plot has only the best baselines, up to `_MAX_LINES` lines."""
    selections = [_select_records(findings, every_rival) for findings in all_findings]
    styles = _assign_styles([*chain(*selections, *(findings.records for findings in all_findings))])
    figures = []
    with use_theme(journal=True):
        for findings, records in zip(all_findings, selections, strict=True):
            for kind, caption, figure in _draw_figures(findings, records, styles):
                name = f"{slug(findings.title)}-{kind}".encode("ascii", "replace").decode().replace("?", "x")
                pdf, svg = render_figure(figure, "pdf"), render_figure(figure, "svg")
                figures.append(PaperFigure(name, f"{findings.title}: {caption}", pdf, svg))
    return figures


def _select_records(findings: Findings, every_rival: bool) -> list[Record]:
    baselines = [record for record in findings.rivals if record.label not in (CONTROL, CHANCE)]
    selected = baselines if every_rival else baselines[: _MAX_LINES - 2]
    return [findings.own, *selected, *(record for record in findings.rivals if record.label == CONTROL)]


def _assign_styles(records: Sequence[Record]) -> Styles:
    """Assign each model one style for all figures. `records[0]` is the author's."""
    styles: dict[str, Style] = {
        CONTROL: {"color": GREY, "linestyle": "--", "marker": "x"},
        name_of(records[0]): {"color": _AUTHOR_COLOUR, "linestyle": "-", "marker": "o", "linewidth": 1.6, "zorder": 3},
    }
    colours = [colour for colour in COLOURS if colour != _AUTHOR_COLOUR]
    for index, name in enumerate([name for name in dict.fromkeys(map(name_of, records)) if name not in styles]):
        cycle_index, colour_index = divmod(index, len(colours))
        line_style, marker = _LINE_STYLES[cycle_index % len(_LINE_STYLES)], _MARKERS[index % len(_MARKERS)]
        styles[name] = {"color": colours[colour_index], "linestyle": line_style, "marker": marker}
    return styles


def _draw_figures(findings: Findings, records: list[Record], styles: Styles) -> Iterator[tuple[str, str, Figure]]:
    """Yield the kind, caption and figure of each plot."""
    by_name = {name_of(record): record for record in records}
    for kind, key, title, metric in _CURVES:
        if key in findings.own.curves:
            curves = {name: record.curves[key] for name, record in by_name.items() if key in record.curves}
            labels = {name: f"{truncate_label(name, 36)} ({by_name[name].metrics[metric].mean:.4f})" for name in curves}
            figure = draw_curves({CURVE_AXES[key]: curves}, {n: {**styles[n], "label": labels[n]} for n in curves})
            yield kind, f"{title} curves, with {metric} in the legend.", figure
    if MATCHED in findings.own.metrics:
        caption = f"{RANKED_BY} against {MATCHED}, with 95% intervals. Left of the line is worse than link counts."
        yield "matched", caption, _draw_matched(findings, styles)
    yield "strata", f"{RANKED_BY} by how many links each end of a hidden link has.", draw_strata(by_name, styles)
    for curve, points in findings.curves:
        estimates = ([record.metrics.get(RANKED_BY) for record in series] for series in zip(*points, strict=True))
        names = [name_of(findings.own), *map(name_of, points[0][1:])]
        panel = [truncate_label(value, 12) for value in curve.values], dict(zip(names, estimates, strict=True))
        caption = f"{RANKED_BY} by {curve.key}, with 95% intervals for {names[0]}."
        yield slug(curve.key), caption, draw_lines({curve.key: panel}, RANKED_BY, styles)


def _draw_matched(findings: Findings, styles: Styles) -> Figure:
    """Omit `random`, whose value would compress the scale for all other points."""
    named = _select_records(findings, every_rival=False)
    points = [
        Point(name_of(r), r.metrics[MATCHED], r.metrics[RANKED_BY], styles[name_of(r)], show_name=r in named)
        for r in findings.records
        if MATCHED in r.metrics and (r is findings.own or r.label != CHANCE)
    ]
    return draw_scatter(points, MATCHED, RANKED_BY, x_reference=0.5)
