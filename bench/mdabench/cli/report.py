"""`mdabench report`."""

import re
from typing import Any

import click

import mdabench
from mdabench.cli import options
from mdabench.cli.output import print_json, print_table, say, warn


def _ablations(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, dict[str, str]]:
    found: dict[str, list[str]] = {}
    for text in texts:
        if not (parts := re.fullmatch(r"(.*?\S)\s*:\s*([\w.]+\s*=.*)", text)):
            raise click.BadParameter(f"write {text!r} as LABEL:key=value.")
        changes = re.split(r",(?=\s*[\w.]+\s*=)", parts[2])
        found.setdefault(parts[1].strip(), []).extend(changes)
    return {label: options.key_values(ctx, param, tuple(changes)) for label, changes in found.items()}


@click.command()
@click.argument("model")
@click.argument("rivals", nargs=-1, metavar="")
@click.option("--against", multiple=True, metavar="NAME ...|all", help="The rivals.  [default: the published rows]")
@click.option("--dataset", "datasets", multiple=True, default=["hmdd2"], help="May be repeated.  [default: hmdd2]")
@click.option("--protocol", "protocols", multiple=True, default=["5fcv"], help="May be repeated.  [default: 5fcv]")
@click.option("--output", "-o", required=True, metavar="FOLDER", help="Where the report goes.")
@click.option("--name", metavar="LABEL", help="What the paper calls the model.")
@click.option(
    "--ablation",
    "ablations",
    multiple=True,
    metavar="LABEL:KEY=VALUE",
    callback=_ablations,
    help="A variant of the model; may be repeated.",
)
@click.option(
    "--sensitivity",
    multiple=True,
    metavar="KEY=A,B",
    callback=options.key_lists,
    help="Plot the result over these values; may be repeated.",
)
@click.option(
    "--train-fraction", "train_fractions", multiple=True, metavar="A,B", help="Plot it over these shares of the links."
)
@click.option("--case-study", multiple=True, metavar="DISEASE", help="Check its top candidates; may be repeated.")
@options.shared_by_protocols
@options.fitting
@options.out
@options.as_json
def report(rivals: tuple[str, ...], train_fractions: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Write a paper's tables, figures and methods.

    MODEL is a name, or file.py:Class. Published rows are taken as they are, and the rest is run.
    """
    if rivals and not arguments["against"]:
        raise click.UsageError(
            f"{rivals[0]!r} needs an option. Repeat --dataset or --protocol for each, or add --against."
        )
    arguments["against"] += rivals
    fractions = [each for text in train_fractions for each in options.listed(text)]
    done = mdabench.report(train_fractions=fractions, **arguments, **options.isolating())  # type: ignore[arg-type]
    for note in done.notes:
        warn(note)
    if as_json:
        print_json({"folder": done.folder, "files": done.files, "table": done.table.numbers, "notes": done.notes})
        return
    for title, block in done.table.blocks.items():
        print_table([title, *done.table.header[1:]], ([*map(str, cells)] for cells in block))
        say()
    say(done.table.caption)
    say(f"Wrote {len(done.files):,} files. Start with {done.folder / 'README.md'}.")
