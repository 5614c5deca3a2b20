from itertools import combinations
from xml.etree import ElementTree

from matplotlib.text import Text

from mdabench.presentation.canvas import render_svg, use_theme
from mdabench.presentation.scatter import Point, draw_scatter
from mdabench.results.records import Estimate

SVG = "{http://www.w3.org/2000/svg}"


def build_points(coordinates):
    return [
        Point(name, Estimate(mean=x), Estimate(mean=y), {"color": "black"}, rank=rank)
        for rank, (name, (x, y)) in enumerate(coordinates.items(), 1)
    ]


def test_a_clipped_outlier_shows_its_value_and_does_not_compress_the_scale():
    points = build_points({"best": (0.5, 0.92), "next": (0.6, 0.9), "outlier": (0.55, 0.1)})

    def render_positions(**options):
        svg = render_svg(draw_scatter, points, "x", "y", **options)
        groups = (group for group in ElementTree.fromstring(svg).iter(f"{SVG}g") if group.get("class") == "point")
        return svg.decode(), {g.findtext(f"{SVG}title"): float(g.find(f".//{SVG}use").get("y")) for g in groups}

    (_, unclipped), (svg, clipped) = render_positions(), render_positions(y_min=0.8)
    assert list(clipped) == list(unclipped)
    assert "y 0.1000" in list(clipped)[2]
    assert "(0.10) outlier" in svg
    (best, second, lowest), (unclipped_best, unclipped_second, _) = clipped.values(), unclipped.values()
    assert lowest > second > best
    assert second - best > 5 * (unclipped_second - unclipped_best)


def test_a_name_that_does_not_fit_moves_to_a_legend_inside_the_figure():
    points = build_points({"left": (0, 0), "right": (1, 1), "centre": (0.5, 0.5), "m" * 30: (0.5, 0.5)})
    with use_theme(journal=True):
        figure = draw_scatter(points, "x", "y")
        figure.draw_without_rendering()
        labels = {text.get_text(): Text.get_window_extent(text) for text in figure.axes[0].texts}
        (legend,) = figure.legends
        assert legend.get_window_extent().width < figure.bbox.width
    assert set(labels) == {"left", "right", "centre", "4"}
    assert [text.get_text() for text in legend.texts] == ["4  " + "m" * 30]
    assert not any(first.overlaps(second) for first, second in combinations(labels.values(), 2))
