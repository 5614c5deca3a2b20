"""`mdabench compare`."""

from typing import TYPE_CHECKING, Any

import click

import mdabench
from mdabench.cli import options
from mdabench.cli.output import print_json, print_table, say, warn

if TYPE_CHECKING:
    from mdabench.leaderboard.comparison import Comparison


@click.command()
@click.argument("first")
@click.argument("rivals", nargs=-1, required=True)
@click.option("--dataset", help="Needed only if they meet on several boards.")
@click.option("--protocol", help="Likewise.")
@options.out
@options.as_json
def compare(first: str, rivals: tuple[str, ...], as_json: bool, **where: Any) -> None:
    """Test whether one result is better than others.

    FIRST and RIVALS are names of models on a leaderboard, or record files. `all` is every row on the same folds.
    """
    is_pair = len(rivals) == 1 and rivals != ("all",)
    if is_pair:
        comparisons, left_out = [mdabench.compare(first, rivals[0], **where)], []
    else:
        found = mdabench.compare_many(first, "all" if "all" in rivals else rivals, **where)
        comparisons, left_out = found.comparisons, found.left_out
    for reason in left_out:
        warn(f"Left out: {reason}")
    if as_json:
        for comparison in comparisons:
            print_json(_summary(comparison))
        return
    own = comparisons[0].first
    say(own.where)
    say()
    if is_pair:
        _print_pair(comparisons[0])
    else:
        _print_many(comparisons)
    say()
    correction = "not corrected" if is_pair else f"with Holm's correction for {len(comparisons)} rivals"
    say(
        f"Paired two-sided tests over {own.kinds[own.resampled]}s and seeds, {correction}. "
        "An interval excludes 0 exactly when p < 0.05."
    )


def _summary(comparison: "Comparison") -> dict[str, object]:
    a, b = comparison.first, comparison.second
    where = {"dataset": a.dataset.name, "protocol": a.protocol.name, "conditions": a.conditions}
    differences = {name: difference.to_dict() for name, difference in comparison.differences.items()}
    return {"first": a.label, "second": b.label, **where, "differences": differences}


def _print_pair(comparison: "Comparison") -> None:
    from mdabench.presentation.formatting import format_test

    records = comparison.first, comparison.second
    rows = (
        [name, *(f"{record.metrics[name].mean:.4f}" for record in records), format_test(difference)]
        for name, difference in comparison.differences.items()
    )
    print_table(["", *(record.label for record in records), "difference [95% interval]"], rows)


def _print_many(comparisons: list["Comparison"]) -> None:
    from mdabench.presentation.formatting import format_test

    names, rows = list(comparisons[0].differences), []
    for comparison in comparisons:
        differences = comparison.differences
        cells = (format_test(differences[name]) if name in differences else "n/a" for name in names)
        rows.append([comparison.second.label, *cells])
    print_table([f"{comparisons[0].first.label} minus", *names], rows)
