"""Plots of named series. `styles` maps a series name to properties that override the defaults, `label` included."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from mdabench.evaluation.metrics import RANKED_BY
from mdabench.presentation.canvas import (
    COLOURS,
    GREY,
    REFERENCE_LINE,
    Style,
    add_legend,
    compute_error_bars,
    create_panels,
    truncate_label,
)
from mdabench.results.config import CONTROL
from mdabench.results.records import Estimate, Record

Series = Mapping[str, Sequence[Estimate | None]]
Styles = Mapping[str, Style]
PUBLISHED = "Published figure"
CURVE_AXES = {"roc": ("False positive rate", "True positive rate"), "precision": ("Recall", "Precision")}
_TICK_CHARACTERS_PER_INCH = 12
_FIXED_STYLES: Styles = {
    PUBLISHED: {"color": "black", "marker": "x", "linestyle": "none"},
    CONTROL: {"color": GREY, "linestyle": "--"},
}


def _resolve_styles(names: Iterable[str], styles: Styles | None) -> dict[str, dict[str, Any]]:
    colours = cycle(COLOURS)
    defaults = {name: _FIXED_STYLES.get(name) or {"color": next(colours)} for name in names}
    return {name: {"label": name, "marker": "o", **defaults[name], **(styles or {}).get(name, {})} for name in defaults}


def _add_series_legend(figure: Figure, artists: Mapping[str, Any]) -> None:
    if len(artists) > 1:
        add_legend(figure, [(artist, artist.get_label()) for artist in artists.values()])


def draw_intervals(
    labels: Sequence[str],
    series: Series,
    x_label: str,
    *,
    point_styles: Sequence[Style] = (),
    reference: float | None = None,
) -> Figure:
    """Draw a forest plot with one line per label. `point_styles` has one style per label, if any."""
    figure, (axes,) = create_panels()
    figure.set_figheight(1 + len(labels) * (0.13 + 0.07 * len(series)))
    artists = {}
    for series_index, (name, style) in enumerate(_resolve_styles(series, None).items()):
        means, errors = compute_error_bars(series[name])
        offset = 0.2 * (series_index - (len(series) - 1) / 2)
        for index, mean in enumerate(means):
            properties = {**style, "linestyle": "none", **(point_styles[index] if point_styles else {})}
            artists[name] = axes.errorbar(mean, index + offset, xerr=errors[:, [index]], **properties)
    if reference is not None:
        axes.axvline(reference, **REFERENCE_LINE)
    axes.set_yticks(range(len(labels)), [*map(truncate_label, labels)])
    axes.set(xlabel=x_label, ylim=(len(labels) - 0.4, -0.6))
    _add_series_legend(figure, artists)
    return figure


def draw_lines(
    panels: Mapping[str, tuple[Sequence[str], Series]], y_label: str, styles: Styles | None = None
) -> Figure:
    """Draw series with confidence bands. `panels` maps an x label to its tick labels and series."""
    figure, all_axes = create_panels(len(panels), height_scale=0.9, share_y=True)
    artists = {}
    for axes, (x_label, (ticks, series)) in zip(all_axes, panels.items(), strict=True):
        for name, style in _resolve_styles(series, styles).items():
            means, errors = compute_error_bars(series[name])
            (artists[name],) = axes.plot(means, **style)
            if errors.any() and name != CONTROL:
                band = means - errors[0], means + errors[1]
                axes.fill_between(range(len(means)), *band, color=style["color"], alpha=0.12, linewidth=0)
        width = axes.get_position().width * figure.get_figwidth()
        is_crowded = sum(map(len, ticks)) > _TICK_CHARACTERS_PER_INCH * width
        rotation: dict[str, Any] = {"rotation": 25, "ha": "right"} if is_crowded else {}
        axes.set_xticks(range(len(ticks)), [*map(truncate_label, ticks)], **rotation)
        grid_cell = axes.get_subplotspec()
        axes.set(xlabel=truncate_label(x_label), ylabel=y_label if grid_cell and grid_cell.is_first_col() else "")
    _add_series_legend(figure, artists)
    return figure


def draw_strata(records: Mapping[str, Record], styles: Styles) -> Figure:
    """Draw `auroc_warm` by node degree, with one panel per side. The first record defines the strata."""
    first_record, panels = next(iter(records.values())), {}
    for side in ("columns", "rows"):
        ticks = [stratum.links for stratum in first_record.strata.get(side, ())]
        series = {}
        for name, record in records.items():
            means = {stratum.links: stratum.auroc_warm for stratum in record.strata.get(side, ())}
            series[name] = [None if mean is None else Estimate(mean=mean) for mean in map(means.get, ticks)]
        panels[f"Links of the {first_record.kinds.get(side, side)}"] = ticks, series
    return draw_lines(panels, RANKED_BY, styles)


def draw_curves(
    panels: Mapping[tuple[str, str], Mapping[str, Sequence[float]]], styles: Styles | None = None
) -> Figure:
    """Draw curves sampled at equal steps from 0 to 1. `panels` maps the x and y labels to the curves."""
    figure, all_axes = create_panels(len(panels))
    artists = {}
    for axes, ((x_label, y_label), curves) in zip(all_axes, panels.items(), strict=True):
        for name, style in _resolve_styles(curves, styles).items():
            style["marker"] = ""
            (artists[name],) = axes.plot(np.linspace(0, 1, len(curves[name])), curves[name], **style)
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, 1.01))
    _add_series_legend(figure, artists)
    return figure


def draw_embeddings(panels: Mapping[str, Mapping[str, ArrayLike]], column_count: int) -> Figure:
    """Draw a grid of scatter plots. `panels` maps a title to named groups of 2D points."""
    row_count = math.ceil(len(panels) / column_count)
    figure, artists = Figure((8, 0.1 + 8 / column_count * row_count)), {}
    for position, (title, groups) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(row_count, column_count, position, title=title, xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="#cccccc")
        for name, points in groups.items():
            x, y = np.reshape(points, (-1, 2)).T
            artists[name] = axes.scatter(x, y, 32 / column_count, label=name, alpha=0.6, linewidths=0, rasterized=True)
    _add_series_legend(figure, artists)
    return figure
