"""The headline boards of a plan in a few lines, with a column for each."""

from collections.abc import Sequence

from mdabench.evaluation.metrics import MATCHED, RANKED_BY
from mdabench.leaderboard.marks import has_defaults, is_ours
from mdabench.leaderboard.plan import PlanProgress
from mdabench.leaderboard.standings import Board, Row
from mdabench.presentation.formatting import format_estimate
from mdabench.presentation.markdown import escape_markdown, format_pipe_table
from mdabench.results.config import CONTROLS

_UNTESTED = "No verdict"


def _columns(boards: Sequence[Board], state: PlanProgress) -> dict[str, list[Row]]:
    """The ranked rows of each headline table, by its title."""
    return {
        f"`{table.best.protocol.name}` on `{table.best.dataset.name}`": [row for row in table.rows if row.rank]
        for _, table in state.headline_tables(boards)
    }


def headline(boards: Sequence[Board], state: PlanProgress) -> str:
    def cell(model: str, rows: Sequence[Row]) -> str:
        for row in rows:
            if row.record.label == model:
                both = (format_estimate(row.record.metrics.get(m), with_interval=False) for m in (RANKED_BY, MATCHED))
                return f"{' / '.join(both)} ({row.rank} of {len(rows)})"
        return ""

    columns = _columns(boards, state)
    lines = (
        [escape_markdown(model), *(cell(model, rows) for rows in columns.values())]
        for model in state.plan.headline_models
    )
    return format_pipe_table([f"`{RANKED_BY}` / `{MATCHED}` (rank)", *columns], lines)


def findings(boards: Sequence[Board], state: PlanProgress) -> str:
    """How the models fare against popularity, without ours and the controls."""
    columns = _columns(boards, state)
    cells = [_against_popularity(rows) for rows in columns.values()]
    has_untested = any(not column[_UNTESTED].startswith("0 ") for column in cells if column[_UNTESTED])
    titles = (title for title in _against_popularity([]) if title != _UNTESTED or has_untested)
    lines = ([title, *(column[title] for column in cells)] for title in titles)
    return format_pipe_table(["Models", *columns], lines)


def _against_popularity(rows: Sequence[Row]) -> dict[str, str]:
    others = [row for row in rows if not is_ours(row.record) and row.record.model.name not in CONTROLS]
    plain, tuned = [row for row in others if has_defaults(row.record)], [r for r in others if r.record.config.tune]

    def share(verdict: str, among: Sequence[Row]) -> str:
        return f"{sum(row.verdict == verdict for row in among)} of {len(among)}" if among else ""

    return {
        "Better than popularity": share("better", plain),
        "Level with it": share("level", plain),
        "Worse": share("worse", plain),
        _UNTESTED: share("", plain),
        "Better when tuned": share("better", tuned),
        f"The best by `{RANKED_BY}`": _best(plain, RANKED_BY),
        f"The best by `{MATCHED}`": _best(plain, MATCHED),
    }


def _best(rows: Sequence[Row], metric: str) -> str:
    means = {row.record.label: row.record.metrics[metric].mean for row in rows if metric in row.record.metrics}
    best = max(means, key=lambda label: means[label], default=None)
    return f"{escape_markdown(best)}, {means[best]:.4f}" if best else ""


SUMMARIES = {"headline": headline, "findings": findings}
