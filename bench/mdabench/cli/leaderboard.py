"""`mdabench leaderboard`."""

from typing import Any

import click

import mdabench
from mdabench.cli import options
from mdabench.cli.output import fail_if, print_json, print_table, say, warn


@click.group()
def leaderboard() -> None:
    """Build, show, verify or fill the leaderboards."""


@leaderboard.command()
@click.option("--check", is_flag=True, help="Write nothing; fail if a file differs or a record is refused.")
@click.option("--embed", multiple=True, metavar="PAGE", help="Also renew the generated tables in this markdown file.")
@options.out
@options.publish
def build(check: bool, **arguments: Any) -> None:
    """Write markdown, plots, CSV, LaTeX and HTML from the records."""
    built = mdabench.build_leaderboards(check=check, **arguments)
    if check:
        outdated = [f"{path} differs from the records." for path in built.changed]
        fail_if([*built.refused, *outdated, *(["Build them again, without --check."] if outdated else [])])
    for reason in built.refused:
        warn(f"Left off the boards: {reason}")
    state = "all up to date" if check else f"{len(built.changed):,} files changed"
    say(f"{built.index}: {len(built.boards):,} boards, {state}")


@leaderboard.command()
@click.option("--dataset", default="hmdd2", show_default=True)
@click.option("--protocol", default="5fcv", show_default=True)
@options.out
@options.as_json
def show(as_json: bool, **arguments: Any) -> None:
    """Print a board: your records together with the published ones."""
    from mdabench.evaluation.metrics import MATCHED, RANKED_BY
    from mdabench.leaderboard.exports import build_entry_fields
    from mdabench.leaderboard.standings import AGAINST, FIT_TIME, LEGEND

    board, refused = mdabench.read_leaderboard(**arguments)
    for reason in refused:
        warn(f"Left off the board: {reason}")
    if as_json:
        print_json([build_entry_fields(table, row) for table in board.tables for row in table.rows])
        return
    say(f"{board.title}. {board.definition}")
    for table in board.tables:
        shown = [name for name in table.columns if name in (RANKED_BY, MATCHED, AGAINST, "aupr", FIT_TIME)]
        say()
        say(f"{table.title}: {table.facts}")
        say()
        print_table(*table.as_text(shown))
    say()
    say(LEGEND)


@leaderboard.command()
@click.argument("files", nargs=-1)
@click.option("--model", "models", multiple=True, help="Only this model's records; may be repeated.")
@click.option("--sample", type=click.IntRange(1), help="Only this many records, chosen at random.")
@click.option("--rerun", is_flag=True, help="Also fit every fold again, and compare.")
@click.option(
    "--tolerance", default=0.005, type=click.FloatRange(0), show_default=True, help="How far a rerun may differ."
)
@options.machine
@options.out
def verify(**arguments: Any) -> None:
    """Check the records in FILES, by default all of the folder."""
    passed, problems = 0, []
    for finding in mdabench.verify_records(**arguments):
        say(f"{'ok' if finding.passed else 'FAILED'}  {finding.path}: {finding.message}")
        passed += finding.passed
        problems += [] if finding.passed else [f"{finding.path}: {finding.message}"]
    say(f"{passed:,} passed, {len(problems):,} failed")
    fail_if(problems)


@leaderboard.command()
@options.long_job
def fill(**arguments: Any) -> None:
    """Run the rows of the folder's plan.toml that have no record.

    This takes many hours. Stop it at any time: the same command resumes.
    """
    fail_if(mdabench.fill_leaderboards(**arguments))
    say(f"Now run `mdabench leaderboard build{' --publish' if arguments['publish'] else ''}`.")
