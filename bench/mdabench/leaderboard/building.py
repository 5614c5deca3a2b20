"""`leaderboard build` and `show`: all pages, plots and exports of a folder, from its records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdabench.leaderboard.admission import RECORD_FILES, admit
from mdabench.leaderboard.embedding import with_tables
from mdabench.leaderboard.exports import export_csv, export_latex
from mdabench.leaderboard.figures import list_plots
from mdabench.leaderboard.folders import own_folder, published_folder
from mdabench.leaderboard.generated_files import check_replaceable, find_generated_files
from mdabench.leaderboard.pages import board_page, index_page
from mdabench.leaderboard.plan import PlanProgress, read_plan
from mdabench.leaderboard.site.rendering import site_pages
from mdabench.leaderboard.standings import Board, boards_of
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug, write_atomically, writing


@dataclass(frozen=True)
class Build:
    index: Path
    boards: list[Board]
    changed: list[Path]
    """The files that were written or removed, or with `check` those that would be."""
    refused: list[str]


def build_leaderboards(
    out: str | Path = "leaderboards", *, check: bool = False, embed: Sequence[str | Path] = (), publish: bool = False
) -> Build:
    """Write the pages, plots and exports of a folder from its records.

    Parameters
    ----------
    out : path
        The folder of records. In a checkout, yours in `local-leaderboards` are taken, if you have any.
    check : bool
        Write nothing, and only list what would change.
    embed : list of paths
        Markdown pages whose `<!-- mdabench: ... -->` blocks are renewed too.
    publish : bool
        In a checkout, take the published records in any case.

    Returns
    -------
    Build
        The `index` page, the `boards`, the `changed` files, and why any record was `refused`.

    Examples
    --------
    >>> import mdabench
    >>> result = mdabench.run("degree", "5fcv", "demo", out="boards", jobs=1, progress=False)
    >>> mdabench.build_leaderboards("boards").refused
    []
    """
    own = own_folder(out, publish)
    out = own if any(own.glob(RECORD_FILES)) else Path(out)
    records, refused = admit(out.glob(RECORD_FILES))
    if not records and not refused:
        raise MdabenchError(f"There are no records in {out}. Make some with `mdabench run`, or give --out.")
    scored, plan = boards_of(records.values()), read_plan(out)
    state = PlanProgress(plan, records.values()) if plan else None
    boards = state.with_not_run(scored) if state else scored
    index = out / "README.md"
    board_files = [(out / board.page).with_suffix(suffix) for board in scored for suffix in (".csv", ".tex")]
    check_replaceable([index, out / "index.html", *(out / board.page for board in boards), *board_files])
    embedded = {Path(page): with_tables(Path(page), out, boards, state) for page in embed}

    plots = {out / plot.path: plot for board in boards for table in board.tables for plot in list_plots(board, table)}
    undrawn = [path for path in plots if not path.exists()]
    for path in [] if check else undrawn:
        write_atomically(path, plots[path].draw(plan.headline_models if plan else ()))

    reports = sorted(report for report in out.glob("reproductions/*.md") if not report.stem.endswith("-quick"))
    pages = {out / board.page: board_page(board, out) for board in boards} | {index: index_page(boards, reports)}
    changed = _renew(embedded | pages, check)

    # The site comes after the embedded tables, since it shows the docs that hold them.
    exports = site_pages(out, boards, reports, state)
    check_replaceable(exports)
    for board in scored:
        page = out / board.page
        exports |= {page.with_suffix(".csv"): export_csv(board), page.with_suffix(".tex"): export_latex(board)}
    # Exports are made on demand and not committed, so a check misses none.
    changed += _renew({path: content for path, content in exports.items() if path.exists() or not check}, check)

    current = {*plots, *pages, *exports}
    orphans = [path for path in find_generated_files(out) if path not in current]
    for path in [] if check else orphans:
        with writing(path):
            path.unlink()
    return Build(index, scored, [*changed, *undrawn, *orphans], refused)


def _renew(files: Mapping[Path, bytes], check: bool) -> list[Path]:
    """Write those that differ, unless this is a check, and return them."""
    differing = [path for path, content in files.items() if not _holds(path, content)]
    for path in [] if check else differing:
        write_atomically(path, files[path])
    return differing


def _holds(path: Path, content: bytes) -> bool:
    return path.exists() and path.read_bytes().replace(b"\r\n", b"\n") == content  # git may have changed line ends


def read_leaderboard(
    dataset: str = "hmdd2", protocol: str = "5fcv", *, out: str | Path = "leaderboards"
) -> tuple[Board, list[str]]:
    """One board, of your records together with the published ones.

    Parameters
    ----------
    dataset, protocol : str
        Which board.
    out : path
        The folder of your records.

    Returns
    -------
    board, refused
        The board, whose `tables` have `rows`; and why any file was left off.

    Examples
    --------
    >>> import mdabench
    >>> board, refused = mdabench.read_leaderboard("hmdd2", "5fcv")
    >>> board.title
    'hmdd2: 5fcv'
    """
    folder = Path(slug(Path(dataset).name), "records", slug(Path(protocol).name))
    roots = published_folder(), own_folder(out)
    (published, _), (own, refused) = (admit((root / folder).glob("*.json")) for root in roots)
    if not (records := {record.relative_path: record for record in [*published.values(), *own.values()]}):
        folders = (path for root in roots for path in root.glob("*/records/*"))
        choices = sorted({f"--dataset {path.parts[-3]} --protocol {path.name}" for path in folders})
        raise MdabenchError(
            "\n".join([f"There is no board of {protocol} on {dataset}. There are:", *choices, *refused])
        )
    return boards_of(records.values())[0], refused
