"""A scatter plot with non-overlapping point labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from mdabench.presentation.canvas import (
    REFERENCE_LINE,
    TOOLTIP_ID_PREFIX,
    Style,
    add_legend,
    compute_error_bars,
    create_panels,
    truncate_label,
)
from mdabench.results.records import Estimate
from mdabench.support.arrays import Matrix

# Lengths are in typographic points.
_MARKER_RADIUS = 3.5
_LABEL_DISTANCES = (4.5, *range(9, 300, 4))
_LABEL_DIRECTIONS = [np.array([np.cos(angle), np.sin(angle)]) for angle in np.arange(16) * 7 * np.pi / 8]
_LABEL_STYLE: Style = {"textcoords": "offset points", "ha": "center", "va": "center", "in_layout": False}


@dataclass(frozen=True)
class Point:
    name: str
    x: Estimate
    y: Estimate
    style: Style
    show_name: bool = True
    """If False, or if `name` does not fit, the point is listed in the legend and labelled with `rank`, if any."""
    rank: int | None = None


def draw_scatter(
    points: Sequence[Point],
    x_label: str,
    y_label: str,
    *,
    x_reference: float | None = None,
    y_reference: float | None = None,
    log_x: bool = False,
    y_min: float = -math.inf,
) -> Figure:
    """Draw `points` with tooltips and any confidence intervals, and a dashed line at each reference value.

    A point below `y_min` is clipped to it, drawn as a triangle, and labelled with its y value.
    """
    figure, (axes,) = create_panels(height_scale=1.15 if all(point.show_name for point in points) else 1.45)
    for draw_line, reference in ((axes.axvline, x_reference), (axes.axhline, y_reference)):
        if reference is not None:
            draw_line(reference, **REFERENCE_LINE)
    clipped_points, markers = [_clip_point(point, y_min) for point in points], []
    for index, (point, clipped) in enumerate(zip(points, clipped_points, strict=True)):
        (x, x_errors), (y, y_errors) = compute_error_bars([clipped.x]), compute_error_bars([clipped.y])
        if x_errors.any() or y_errors.any():
            axes.errorbar(x, y, y_errors, x_errors, color=point.style["color"], linewidth=0.6, alpha=0.35)
        title = f"{point.name}, rank {point.rank}" if point.rank else point.name
        tooltip = f"{title}: {y_label} {point.y.mean:.4f}, {x_label} {point.x.mean:.4g}"
        properties = {"marker": "o", **clipped.style, "linestyle": "none", "zorder": 4}
        markers += axes.plot(x, y, gid=f"{TOOLTIP_ID_PREFIX}{index}", label=tooltip, **properties)
    x_values = [point.x.mean for point in points]
    if log_x and max(x_values) > 30 * min(x_values):  # a narrower logarithmic axis may have no tick
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.margins(0.08)
    figure.draw_without_rendering()
    if indices := _add_labels(axes, clipped_points):
        add_legend(figure, [(markers[i], f"{points[i].rank or ''}  {clipped_points[i].name}".strip()) for i in indices])
    return figure


def _clip_point(point: Point, y_min: float) -> Point:
    if point.y.mean >= y_min:
        return point
    name = f"({point.y.mean:.2f}) {point.name}"
    return replace(point, name=name, y=Estimate(mean=y_min), style={**point.style, "marker": "v"})


def _add_labels(axes: Axes, points: Sequence[Point]) -> list[int]:
    """Label each point at the nearest free position. Return the indices of the points that need a legend entry."""
    coordinates = [(point.x.mean, point.y.mean) for point in points]
    centres = axes.transData.transform(coordinates)
    occupied = [Bbox([centre - _MARKER_RADIUS, centre + _MARKER_RADIUS]) for centre in centres]
    style: dict[str, Any] = {**_LABEL_STYLE, "size": matplotlib.rcParams["legend.fontsize"]}

    def try_label(index: int, text: str, *, allow_overlap: bool = False) -> bool:
        probe = axes.annotate(text, coordinates[index], (0, 0), **style)
        centre, size = centres[index], np.array(probe.get_window_extent().size)
        probe.remove()
        inside = (box for box in _generate_boxes(centre, size) if axes.bbox.count_contains(box.corners()) == 4)
        fallback = next(_generate_boxes(centre, size)) if allow_overlap else None
        if (box := next((box for box in inside if not box.count_overlaps(occupied)), fallback)) is None:
            return False
        occupied.append(box.padded(1))
        line = {"arrowstyle": "-", "color": points[index].style["color"], "linewidth": 0.6, "shrinkA": 0, "shrinkB": 2}
        offset = tuple(box.p0 + size / 2 - centre)
        axes.annotate(text, coordinates[index], offset, arrowprops=line, bbox={"pad": 0, "color": "white"}, **style)
        return True

    legend_indices = []
    # Ranks are positioned first, because long names would displace them far from their points.
    for index, point in sorted(enumerate(points), key=lambda item: item[1].show_name):
        if not (point.show_name and try_label(index, truncate_label(point.name))):
            legend_indices.append(index)
            if point.rank:
                try_label(index, str(point.rank), allow_overlap=True)
    return sorted(legend_indices)


def _generate_boxes(centre: Matrix, size: Matrix) -> Iterator[Bbox]:
    """Yield boxes of `size` around `centre` by increasing distance, each distance starting right and left."""
    for distance in _LABEL_DISTANCES:
        for direction in _LABEL_DIRECTIONS:
            corner = centre + direction * (size / 2 + distance) - size / 2
            yield Bbox([corner, corner + size])
