"""Prints the result of a run."""

from typing import TYPE_CHECKING, Any

from mdabench.cli.output import print_json, print_table, say
from mdabench.support.text import duration

if TYPE_CHECKING:
    from mdabench.leaderboard.paired_tests import PairedTester
    from mdabench.results.records import Record
    from mdabench.results.result import Result
    from mdabench.studies.study import Study

_MAX_COLUMNS = 4
_MAX_EPOCHS_SHOWN = 10


def print_result(result: "Result", *, as_json: bool) -> None:
    from mdabench.evaluation.metrics import MATCHED
    from mdabench.presentation.formatting import format_test
    from mdabench.results.config import CONTROL
    from mdabench.results.records import EXTERNAL

    tester = _build_tester(result)
    if as_json:
        for record in result.records:
            placing = result.placings.get(record.label)
            about = {"warnings": result.warnings[record.label], "cached_fits": result.cached_fits[record.label]}
            location = {"board": result.board, "published_rank": placing and vars(placing)}
            print_json(_summary(record, tester) | location | about)
        return
    first = result.records[0]
    say(next((record for record in result.records if not record.table.unverified), first).where)
    say()
    _print_metrics(result.records + result.baselines, tester)
    if len(result.records) == 1 and first.metrics:
        _print_breakdown(first)
    say()
    for record in result.records:
        epochs = [str(fit["epochs"]) for fit in record.diagnostics if "epochs" in fit]
        trained = f"; epochs {', '.join(epochs)}" if 0 < len(epochs) <= _MAX_EPOCHS_SHOWN else ""
        if record.warning:
            say(f"{record.label}: {record.warning}.")
        if (difference := tester.compare_with_popularity(record)) and record.label != CONTROL:
            say(f"{record.label}: {MATCHED} minus popularity's 0.5 is {format_test(difference)}.")
        if record.metrics and record.device != EXTERNAL:
            count = result.cached_fits[record.label]
            cached = f"; {count:,} of {record.fits:,} fits came from the cache (--fresh fits again)" if count else ""
            say(f"{record.label}: {duration(record.seconds)} of fitting on {record.device}{trained}{cached}.")
    for label, placing in result.placings.items():
        neighbours = (f", {word} {other}" for word in ("below", "above") if (other := getattr(placing, word)))
        shared = f" (on {placing.repeats} of its repeats)" if placing.repeats < len(first.repeats) else ""
        say(f"{label} ranks {placing.rank} of {placing.of} with the published results{shared}{''.join(neighbours)}.")
    for note in dict.fromkeys(note for record in result.records for note in record.notes):
        say(note)
    for warning in (warning for warnings in result.warnings.values() for warning in warnings):
        say(warning)
    if first.table.leaks:
        say(f"These figures are inflated by leaks ({', '.join(first.table.leaks)}), so they enter no leaderboard.")
    if result.board:
        say(f"Leaderboard: {result.board}")


def print_study(study: "Study", *, as_json: bool) -> None:
    from mdabench.leaderboard.paired_tests import PairedTester

    if as_json:
        for step, record in zip(study.steps, study.records, strict=True):
            print_json(_summary(record, PairedTester()) | {"step": step, "page": study.page, "plot": study.plot})
        return
    say(study.title)
    say()
    print_table(study.header, study.rows)
    say()
    say(study.remark)
    say(f"Table: {study.page}")
    say(f"Plot: {study.plot}")


def _build_tester(result: "Result") -> "PairedTester":
    """It knows the repeats of the board that the run was saved on."""
    from mdabench.leaderboard.admission import read_records
    from mdabench.leaderboard.paired_tests import PairedTester

    paths = result.board.parent.glob(f"records/{result.board.stem}/*.json") if result.board else ()
    return PairedTester(read_records(paths)[0].values())


def _print_metrics(records: list["Record"], tester: "PairedTester") -> None:
    from mdabench.evaluation.metrics import HEADLINE, MATCHED
    from mdabench.leaderboard.standings import ranked
    from mdabench.presentation.formatting import format_estimate, format_matched
    from mdabench.results.config import CHANCE

    def format_cell(record: "Record", name: str, *, with_interval: bool = True) -> str:
        if name == MATCHED and with_interval:
            return format_matched(record.metrics.get(name), tester.compare_with_popularity(record), with_p_value=False)
        return format_estimate(record.metrics.get(name), with_interval=with_interval)

    names = list(dict.fromkeys(name for record in records for name in record.metrics))
    if len(records) > _MAX_COLUMNS:
        names = [name for name in HEADLINE if name in names]
        print_table(["model", *names], ([r.label, *(format_cell(r, n) for n in names)] for r in ranked(records)))
    else:
        rows = []
        for name in names:
            cells = (format_cell(r, name, with_interval=name in HEADLINE and r.label != CHANCE) for r in records)
            rows.append([records[0].in_own_words(name), *cells])
        corner = "\N{PLUS-MINUS SIGN} SD over repeats [95% interval]" if records[0].repeats else "[95% interval]"
        print_table([corner, *(record.label for record in records)], rows)


def _print_breakdown(record: "Record") -> None:
    def cells(*means: float | None) -> list[str]:
        return ["n/a" if mean is None else f"{mean:.4f}" for mean in means]

    rows = []
    for axis in ("columns", "rows"):
        for each in record.strata[axis]:
            title = f"{record.kinds[axis]} with {each.links} links"
            rows.append([title, f"{each.positives:,}", *cells(each.auroc_warm, each.auroc)])
    say()
    print_table(["by how well studied", "tested", "auroc_warm", "auroc"], rows)
    if named := {part: means for part, means in record.parts.items() if not part.startswith(("fold ", "repeat "))}:
        say()
        names = ("auroc_warm", "auroc_matched", "auroc", "aupr")
        print_table(["", *names], ([part, *cells(*map(means.get, names))] for part, means in named.items()))


def _summary(record: "Record", tester: "PairedTester") -> dict[str, Any]:
    details = {"fits", "seconds", "metrics", "synthetic", "not_applicable", "collapsed_fits", "notes", "device"}
    difference = tester.compare_with_popularity(record)
    return {
        "model": record.model.name,
        "dataset": record.dataset.name,
        "protocol": record.protocol.name,
        **record.model_dump(mode="json", include=details | {"fidelity", "parts", "strata", "diagnostics", "config"}),
        **record.model_dump(mode="json", include={"inputs", "undeclared_inputs", "verification"}),
        "label": record.label,
        "repeats": len(record.repeats) or 1,
        "beyond_popularity": difference and difference.to_dict(),
        "ratio": record.config.ratio,
        "precision": record.config.precision,
        "trials": record.config.tune,
        "parameters": record.model.parameters,
        "sampler": record.sampler and record.sampler.name,
        "sampled": record.table.sampled,
        "external": record.table.external,
        "leaks": record.table.leaks,
    }
