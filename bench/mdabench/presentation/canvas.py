"""The theme, panel layout, legend and file output of all plots. Equal inputs produce identical bytes."""

import html
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mdabench.results.records import Estimate
from mdabench.support.arrays import Matrix
from mdabench.support.text import printable

Style = Mapping[str, Any]
"""The matplotlib properties of a line or marker."""
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7B3294")  # colour-blind safe
GREY = "#555555"
REFERENCE_LINE: Style = {"color": GREY, "linestyle": "--", "linewidth": 0.8}
TOOLTIP_ID_PREFIX = "point-"
"""In an SVG file, an artist whose `gid` has this prefix gets its label as a tooltip."""
_PAGE_THEME: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "figure.dpi": 72,  # one pixel per typographic point
    "figure.figsize": (7.5, 4),
    "font.size": 9,
    "grid.color": "#e8e8e8",
    "legend.columnspacing": 1,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "mdabench",
    "text.parse_math": False,
}
_JOURNAL_THEME: dict[Any, Any] = _PAGE_THEME | {
    "figure.figsize": (3.35, 2.6),  # a column of 85 mm
    "font.size": 8,
    "legend.fontsize": 7,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
}


@contextmanager
def use_theme(*, journal: bool = False) -> Iterator[None]:
    """Set the sizes for a web page, or for one column of a `journal`. Drawing and rendering must both run inside."""
    with matplotlib.rc_context(_JOURNAL_THEME if journal else _PAGE_THEME), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # SVG text is rendered with the viewer's fonts
        yield


def render_figure(figure: Figure, file_format: Literal["svg", "pdf"]) -> bytes:
    date_key = {"svg": "Date", "pdf": "CreationDate"}[file_format]
    figure.savefig(buffer := io.BytesIO(), format=file_format, dpi=130, metadata={date_key: None})
    content = buffer.getvalue()
    if file_format == "svg":
        for artist in figure.findobj(lambda artist: (artist.get_gid() or "").startswith(TOOLTIP_ID_PREFIX)):
            group = f'<g class="point"><title>{html.escape(printable(str(artist.get_label())))}</title>'
            content = content.replace(f'<g id="{artist.get_gid()}">'.encode(), group.encode())
    return content


def render_svg[**P](draw: Callable[P, Figure], *args: P.args, **kwargs: P.kwargs) -> bytes:
    """Call `draw` with the web page theme, and return the SVG file."""
    with use_theme():
        return render_figure(draw(*args, **kwargs), "svg")


def create_panels(count: int = 1, *, height_scale: float = 1, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    """Create `count` axes side by side, or stacked if the theme is too narrow for that."""
    width, height = matplotlib.rcParams["figure.figsize"]
    row_count = count if width < 4 else 1
    figure = Figure((width, height * height_scale * (2 + row_count) / 3))
    axes = figure.subplots(row_count, count // row_count, squeeze=False, sharey="row" if share_y else False)
    return figure, list(axes.flat)


def add_legend(figure: Figure, items: Sequence[tuple[Any, str]]) -> None:
    """Add a legend of (artist, label) `items`, in as many columns as fit. The figure grows by its height."""
    artists, labels = [artist for artist, _ in items], [truncate_label(label) for _, label in items]
    for column_count, font_size in ((4, None), (3, None), (2, None), (1, None), (1, "x-small")):
        legend = figure.legend(artists, labels, loc="outside lower center", ncols=column_count, fontsize=font_size)
        extent = legend.get_window_extent()
        if extent.width < 0.97 * figure.bbox.width or font_size:
            break
        legend.remove()
    padding = 2 * matplotlib.rcParams["figure.constrained_layout.h_pad"]
    figure.set_figheight(figure.get_figheight() + extent.height / figure.dpi + padding)


def truncate_label(text: str, max_length: int = 48) -> str:
    return printable(text if len(text) <= max_length else text[: max_length - 1] + "…")


def compute_error_bars(estimates: Sequence[Estimate | None]) -> tuple[Matrix, Matrix]:
    """Return the means, NaN for None, and a `(2, n)` array of distances to the interval bounds, 0 if undefined."""
    means, lows, highs = (
        np.array([getattr(estimate, field, None) for estimate in estimates], dtype=float)
        for field in ("mean", "low", "high")
    )
    return means, np.nan_to_num(np.abs([lows - means, highs - means]))
