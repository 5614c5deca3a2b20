"""`mdabench data`."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

import mdabench
from mdabench.cli import options
from mdabench.cli.output import print_json, print_table, say
from mdabench.support.errors import once_each

if TYPE_CHECKING:
    from mdabench.data.cards import Card
    from mdabench.registry.specs import Axis


@click.group()
def data() -> None:
    """Fetch, inspect, import and audit datasets."""


@data.command()
@click.argument("datasets", nargs=-1)
def fetch(datasets: tuple[str, ...]) -> None:
    """Download and check the source files of DATASETS (by default hmdd2), for use offline."""
    for name in datasets or ["hmdd2"]:
        dataset = mdabench.load_dataset(name)
        label = f"{dataset.name} (synthetic)" if dataset.synthetic else dataset.name
        say(f"{label} is ready: {len(dataset.rows):,} x {len(dataset.columns):,}, {dataset.links.size:,} links.")


@data.command()
@click.argument("dataset", default="hmdd2")
@options.settings
@options.as_json
def show(dataset: str, settings: dict[str, str], as_json: bool) -> None:
    """Show the card of a dataset or a file of links."""
    _print_card(mdabench.dataset_card(dataset, _of_dataset(settings.items())), as_json=as_json)


@data.command("import")
@click.argument("file")
@click.option("--name", required=True, help="What --dataset will call it.")
@click.option("--row-similarity", metavar="FILE", help="A similarity of the miRNAs, or whatever the rows are.")
@click.option("--column-similarity", metavar="FILE", help="A similarity of the diseases.")
@click.option(
    "--independent",
    type=click.Choice(["rows", "columns", "both"]),
    multiple=True,
    callback=lambda ctx, param, sides: "both" if len(set(sides)) > 1 else next(iter(sides), None),
    help="Declare that a similarity was not computed from any known links.",
)
@click.option("--replace", is_flag=True, help="Overwrite an earlier import of this name.")
@options.settings
@options.as_json
def import_(file: str, name: str, replace: bool, settings: dict[str, str], as_json: bool, **given: str | None) -> None:
    """Keep a pair list or a 0/1 matrix under a name."""
    parameters = _of_dataset([*settings.items(), *((key, value) for key, value in given.items() if value)])
    mdabench.import_dataset(file, name, replace=replace, **parameters)
    _print_card(mdabench.dataset_card(name), as_json=as_json)


@data.command()
@click.argument("similarity", required=False)
@click.option("--dataset", default="hmdd2", show_default=True, help="Whose labels to look for: a name or a file.")
@click.option("--side", type=click.Choice(["rows", "columns"]), help="By default, the side that the file fits.")
@options.settings
@options.as_json
def audit(similarity: str | None, dataset: str, side: "Axis | None", settings: dict[str, str], as_json: bool) -> None:
    """Look for traces of the labels in a file of similarities or embeddings, or in the dataset's own."""
    from mdabench.data.auditing.verdicts import CAVEAT

    findings = mdabench.audit(similarity, dataset, side=side, settings=_of_dataset(settings.items()))
    if as_json:
        print_json(
            [
                {"similarity": f.similarity, "side": f.side, "verdict": f.audit.verdict, **asdict(f.audit)}
                for f in findings
            ]
        )
        return
    for finding in findings:
        say("; ".join([f"{finding.similarity} ({finding.side}): {finding.audit.verdict}", *finding.audit.traces]) + ".")
        metrics = {
            "R² from own links": finding.audit.own_links_r_squared,
            "R² from shared links": finding.audit.r_squared,
            "matched AUROC of the probe": finding.audit.probe,
            **{f"correlation with {name}": value for name, value in finding.audit.stored_correlations.items()},
        }
        say("  " + "; ".join(f"{name} {'n/a' if value is None else f'{value:.2f}'}" for name, value in metrics.items()))
    if not findings:
        say(f"{dataset} stores no similarity. Name a file to audit.")
    elif not all(finding.audit.traces for finding in findings):
        say(CAVEAT)


def _of_dataset(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    return once_each((key.removeprefix("dataset."), value) for key, value in settings)


def _print_card(card: "Card", *, as_json: bool) -> None:
    if as_json:
        print_json(asdict(card))
        return
    say(f"{card.name}{' (synthetic)' if card.synthetic else ''}: {card.summary}")
    say()
    merged = card.merged
    facts = {
        "Size": f"{card.rows:,} {card.row_kind}s x {card.columns:,} {card.column_kind}s",
        "Links": f"{card.associations:,}, and {card.unknown_pairs:,} unknown pairs",
        "Twins": f"{card.row_twin_groups} groups of {card.row_kind}s, {card.column_twin_groups} of {card.column_kind}s",
        "Merged": f"{merged.rows:,} x {merged.columns:,} with {merged.associations:,} links, as models see it",
        "Dates": f"{card.dates[0]} to {card.dates[1]}" if card.dates else "none",
        "Text": card.encoding and f"read as {card.encoding}",
        "Source": card.source,
        "Terms": card.terms,
        "Cite": card.citation,
    }
    for title, fact in facts.items():
        if fact:
            say(f"{title:<8}{fact}")
    say()
    rows = ([f.side, f.name, "yes" if f.label_derived else "no", f.use] for f in card.features)
    print_table(["side", "feature", "depends on the labels", "models get it"], rows)
    if card.notes:
        say()
    for note in card.notes:
        say(note)
    for kind, groups in ((card.row_kind, merged.row_twins), (card.column_kind, merged.column_twins)):
        if groups:
            say()
            say(f"Merged {kind}s ({len(groups):,}): {'; '.join(' = '.join(names) for names in groups)}")
    if card.not_in_mesh:
        say()
        say(f"Not matched to MeSH ({len(card.not_in_mesh):,}): {'; '.join(card.not_in_mesh)}")
