"""What a sweep or a ladder returns: several runs' records, as a table, a page and a plot."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mdabench.evaluation.metrics import MATCHED
from mdabench.leaderboard.folders import own_folder
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.leaderboard.publishing import describe_unverified
from mdabench.presentation.formatting import format_estimate, format_matched
from mdabench.presentation.markdown import escape_markdown, join_markdown_blocks, render_markdown
from mdabench.presentation.table import Table
from mdabench.results.records import Record
from mdabench.results.result import Result
from mdabench.support.files import slug, write_atomically
from mdabench.support.hashing import digest

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Study:
    """What `sweep` and `ladder` return. `frame` has its figures as a DataFrame.

    Attributes
    ----------
    records : list of Record
        One for each run.
    page, plot : Path or None
        The files that were written.
    """

    title: str
    remark: str
    steps: list[dict[str, object]]
    """What sets each of the `records` apart: its point of the sweep, or its rung of the ladder."""
    records: list[Record]
    header: list[str]
    rows: list[list[str]]
    page: Path | None = None
    plot: Path | None = None

    @property
    def frame(self) -> "pd.DataFrame":
        """A row for each record, with its step and each metric's mean."""
        import pandas as pd

        return pd.concat([pd.DataFrame(self.steps), Result(self.records, [], None).frame.reset_index()], axis=1)

    def saved(self, out: str | Path | None, folder: str, draw: Callable[[], bytes]) -> "Study":
        if out is None:
            return self
        # Only a rerun of the same study replaces its files.
        key = digest(self.steps, [record.relative_path for record in self.records])[:6]
        page = own_folder(out) / folder / f"{slug(self.title)}-{key}.md"
        plot = page.with_suffix(".svg")
        write_atomically(plot, draw())
        table = render_markdown(Table.from_rows(self.header, self.rows))
        blocks = [f"# {escape_markdown(self.title)}", escape_markdown(self.remark), table]
        write_atomically(page, join_markdown_blocks([*blocks, f"![The table as a plot]({plot.name})"]))
        return replace(self, page=page, plot=plot)

    def __repr__(self) -> str:
        return self.frame.round(4).to_string()


def format_metric(record: Record | None, metric: str) -> str:
    """A table cell. `auroc_matched` comes with its test against popularity."""
    if record and metric == MATCHED:
        return format_matched(record.metrics.get(metric), PairedTester().compare_with_popularity(record))
    return format_estimate(record.metrics.get(metric) if record else None)


def describe_tests(records: Sequence[Record]) -> str:
    """The legend of the p-values that `format_metric` gives for `records`, and why any of them is unverified."""
    differences = filter(None, map(PairedTester().compare_with_popularity, records))
    reasons = sorted({difference.untested_reason for difference in differences if difference.untested_reason})
    legend = f"p tests {MATCHED} against popularity's 0.5 over nodes and seeds, and is not corrected."
    legend += f" Where p is missing, the test {' or '.join(reasons)}." if reasons else ""
    warnings = (warning for record in records for warning in describe_unverified(record, record.model.name))
    return " ".join([legend, *dict.fromkeys(warnings)])
