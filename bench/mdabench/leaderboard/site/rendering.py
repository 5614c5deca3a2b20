"""All pages of the site, from their templates."""

import importlib.metadata
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.leaderboard import marks
from mdabench.leaderboard.admission import is_control
from mdabench.leaderboard.figures import Plot, compute_colour, list_plots
from mdabench.leaderboard.pages import GENERATED, NOT_RUN
from mdabench.leaderboard.plan import PlanProgress
from mdabench.leaderboard.site.documents import DOCS, descriptions_in, documents_of
from mdabench.leaderboard.site.models import model_page, models_of
from mdabench.leaderboard.site.overview import headline_tables, overview_of
from mdabench.leaderboard.standings import AGAINST, FIT_TIME, LEGEND, Board, Standings
from mdabench.support.hashing import digest
from mdabench.support.text import printable

_LINKED_DOCS = {"Docs": DOCS / "README.html", "Protocols and metrics": DOCS / "protocols.html"}


def site_pages(
    out: Path, boards: Sequence[Board], reports: Sequence[Path], state: PlanProgress | None
) -> dict[Path, bytes]:
    """Each page by its path. They show the plots that `out` holds."""

    def svg_of(plot: Plot) -> str:
        text = (out / plot.path).read_text(encoding="utf-8") if (out / plot.path).exists() else ""
        return "".join(text.partition("<svg")[1:])

    documents, models = documents_of(out, boards, reports), models_of(boards)
    dates = [row.record.created[:10] for board in boards for table in board.tables for row in table.rows]
    shared = {
        "svg_of": svg_of,
        "docs": {title: place for title, place in _LINKED_DOCS.items() if place in documents},
        "reports": {each.title: place for place, each in documents.items() if place.parent != DOCS},
        "version": importlib.metadata.version("mdabench"),
        "date": max(dates, default=""),
    }

    def rendered(template: str, root: str = "../", **values: object) -> bytes:
        return _environment().get_template(template).render(root=root, **shared, **values).encode()

    headline = headline_tables(boards, state)
    lines = overview_of([table for _, table in headline])
    pages = {
        Path("index.html"): rendered("index.html", "", boards=boards, headline=headline, lines=lines, models=models)
    }
    for board in boards:
        pages[board.page.with_suffix(".html")] = rendered("board.html", board=board)
    descriptions = descriptions_in(documents)
    for place, model in models.items():
        pages[place] = rendered("model.html", model=model, description=descriptions.get(model.record.model.name))
    for place, document in documents.items():
        pages[place] = rendered("document.html", document=document)
    return {out / place: page for place, page in pages.items()}


def _address(path: Path, suffix: str = "") -> str:
    return quote(path.with_suffix(suffix or path.suffix).as_posix())


def _anchor(table: Standings) -> str:
    return f"table-{digest(table.best.table.model_dump(exclude_defaults=True))[:6]}"


def _pieces(figures: str) -> list[str]:
    """A cell's main figure, and then its SD, interval and test, so that a line breaks only between them."""
    return re.split(r",? (?=[\N{PLUS-MINUS SIGN}\[]|p [<=]|no verdict)", figures)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"address": _address, "anchor": _anchor, "pieces": _pieces}
    environment.globals |= {
        "GENERATED": GENERATED,
        "LEGEND": LEGEND,
        "NOT_RUN": NOT_RUN,
        "RANKED_BY": RANKED_BY,
        "MATCHED": MATCHED,
        "AGAINST": AGAINST,
        "FIT_TIME": FIT_TIME,
        "compute_colour": compute_colour,
        "is_built_in": marks.is_built_in,
        "is_control": is_control,
        "marks_of_fits": marks.marks_of_fits,
        "meanings": marks.meanings,
        "model_page": model_page,
        "list_plots": list_plots,
    }
    return environment
