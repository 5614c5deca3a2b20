"""Generated tables inside other pages, such as a README, between two comments."""

import re
from pathlib import Path

from mdabench.evaluation.metrics import BUSIEST, SHORTLIST
from mdabench.leaderboard.hit_rates import hit_rates
from mdabench.leaderboard.plan import PlanProgress
from mdabench.leaderboard.standings import Board
from mdabench.leaderboard.summaries import SUMMARIES
from mdabench.presentation.markdown import render_markdown
from mdabench.presentation.table import Table
from mdabench.results.config import CONTROLS
from mdabench.support.errors import MdabenchError, unknown_name

_BLOCK = re.compile(r"(<!-- mdabench: ([\w -]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_FIRST_TABLE = re.compile(r'^## <a id="([\w-]+)">.*\n(?:(?!#|\|).*\n)*((?:\|.*\n)+)', re.MULTILINE)


def with_tables(page: Path, out: Path, boards: list[Board], state: PlanProgress | None) -> bytes:
    """The page with each `<!-- mdabench: NAME -->` block made anew: a summary, hit-rate DATASET or EXPERIMENT PAPER."""

    def table(name: str) -> str:
        if name.startswith("hit-rate "):
            return _hit_rates(name.removeprefix("hit-rate "), boards, state)
        if name not in SUMMARIES:
            return _from_report(name, out)
        if state is None:
            raise MdabenchError(f"The {name} table of {page} needs {out / 'plan.toml'}.")
        return SUMMARIES[name](boards, state)

    try:
        text = page.read_text(encoding="utf-8")
    except (OSError, ValueError) as error:
        raise MdabenchError(f"Cannot read {page}: {error}.") from None
    if not _BLOCK.search(text):
        raise MdabenchError(f"{page} has no line <!-- mdabench: headline --> with a later <!-- end -->.")
    return _BLOCK.sub(lambda block: f"{block[1]}\n{table(block[2])}\n\n{block[3]}", text).encode()


def _hit_rates(dataset: str, boards: list[Board], state: PlanProgress | None) -> str:
    """With a plan, of its headline models, the controls and the row with most hits."""
    rates = hit_rates((record for board in boards for table in board.tables for record in table.scored), dataset)
    header = [f"Of the top {SHORTLIST}, reported later", f"The {BUSIEST} busiest diseases", "All with a later report"]
    rows = sorted(rates.items(), key=lambda item: item[1], reverse=True)
    if state:
        rows[1:] = [row for row in rows[1:] if row[0] in (*state.plan.headline_models, *CONTROLS)]
    cells = ([label, *(f"{hits:.1f}" for hits in both)] for label, both in rows)
    return render_markdown(Table.from_rows(header, cells))


def _from_report(name: str, out: Path) -> str:
    """The first table of one experiment in a reproduction's report."""
    tables = {
        f"{experiment} {report.stem}": table
        for report in out.glob("reproductions/*.md")
        for experiment, table in _FIRST_TABLE.findall(report.read_text(encoding="utf-8"))
    }
    if name not in tables:
        raise unknown_name("table", name, [*SUMMARIES, *tables], f"No report in {out} has it.")
    return str(tables[name]).strip()
