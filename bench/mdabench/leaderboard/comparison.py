"""Paired comparisons of results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product, starmap
from pathlib import Path
from typing import Literal

from mdabench.data.grid import GRID_VERSION
from mdabench.evaluation.metrics import HEADLINE, RANKED_BY
from mdabench.evaluation.statistics import Difference, apply_holm
from mdabench.leaderboard.admission import differences, read_records
from mdabench.leaderboard.folders import own_folder, published_folder
from mdabench.leaderboard.paired_tests import PairedTester
from mdabench.registry.choices import resolve, split_file
from mdabench.registry.provenance import source_file
from mdabench.registry.specs import ModelSpec
from mdabench.results.records import Record, origin_of, read_record, told_apart
from mdabench.results.repeats import on_shared_repeats
from mdabench.support.errors import MdabenchError, unknown_name
from mdabench.support.files import slug

Wanted = str | Path | Record | type | ModelSpec


@dataclass(frozen=True)
class Comparison:
    first: Record
    second: Record
    differences: dict[str, Difference]
    """`first` minus `second`, for each headline metric."""


def compare(
    first: Wanted,
    second: Wanted,
    *,
    dataset: str | None = None,
    protocol: str | None = None,
    out: str | Path = "leaderboards",
) -> Comparison:
    """Test whether one result is better than another, on the same folds and the repeats that both have.

    Parameters
    ----------
    first, second : Record, path, str or class
        A record or its file, a row's label, or a model as `run` took it. Where that fits several of your or the
        published rows, the one with default settings is taken.
    dataset, protocol : str, optional
        The board, if the two meet on several.
    out : path
        The folder of your boards.

    Returns
    -------
    Comparison
        Its `differences` have, for each headline metric, the `mean` of first minus second, `low`, `high` and `p_value`.
        The last three are None if no test is possible, and `untested_reason` then says what it needs.

    Examples
    --------
    >>> import mdabench
    >>> comparison = mdabench.compare("degree", "random", dataset="hmdd2", protocol="5fcv")
    >>> comparison.differences["auroc_warm"].p_value < 0.001
    True
    """
    out = own_folder(out)
    known = _read(out, dataset, protocol)
    if not _pairs(first, second, known):
        known = _read(published_folder(), dataset, protocol) | known
    return compare_records(*_select_pair(first, second, known, out), _build_tester([first, second], known))


@dataclass(frozen=True)
class Comparisons:
    comparisons: list[Comparison]
    left_out: list[str]
    """Why any rival could not be compared."""


def compare_many(
    first: Wanted,
    rivals: Sequence[Wanted] | Literal["all"] = "all",
    *,
    dataset: str | None = None,
    protocol: str | None = None,
    out: str | Path = "leaderboards",
) -> Comparisons:
    """Test one result against several others, with Holm's correction for their number.

    Parameters
    ----------
    first, dataset, protocol, out
        As for `compare`.
    rivals : list or "all"
        Each as for `compare`. `"all"` is every row on the same folds, yours and the published ones.

    Returns
    -------
    Comparisons
        Its `comparisons` are as from `compare`, the best rival first. `left_out` says why any other is missing.
        The intervals are widened to agree with the corrected p-values.

    Examples
    --------
    >>> import mdabench
    >>> found = mdabench.compare_many("stack", ["random", "degree"], dataset="hmdd2", protocol="5fcv")
    >>> [each.second.label for each in found.comparisons]
    ['degree', 'random']
    """
    out = own_folder(out)
    own = _read(out, dataset, protocol)
    known = _read(published_folder(), dataset, protocol) | own
    chosen, _ = _select_pair(first, first, own if _matching(first, own) else known, out)
    # A label names the row of each table, and `_select_pair` takes the one that suits.
    beside = dict.fromkeys(each.label for each in told_apart(known.values()) if on_shared_repeats(chosen, each))
    comparisons, left_out = {}, []
    for rival in [each for each in beside if each != chosen.label] if rivals == "all" else rivals:
        try:
            pair = _select_pair(chosen, rival, known, out)
            comparison = compare_records(*pair, _build_tester([chosen, rival], known))
            comparisons[comparison.second.relative_path] = comparison
        except MdabenchError as error:
            left_out.append(str(error))
    if not comparisons:
        raise MdabenchError("\n".join(left_out) or f"No other row has the folds of {chosen.label}.")
    ordered = sorted(comparisons.values(), key=lambda each: each.differences[RANKED_BY].mean)
    return Comparisons(correct_comparisons(ordered), left_out)


def compare_records(first: Record, second: Record, tester: PairedTester) -> Comparison:
    """`first` and `second` must have the same folds."""
    names = [name for name in HEADLINE if name in first.metrics and name in second.metrics]
    return Comparison(first, second, {name: tester.compare(first, second, name) for name in names})


def correct_comparisons(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """With Holm's correction over these comparisons, for each metric."""
    gaps = {
        name: apply_holm({n: each.differences[name] for n, each in enumerate(comparisons) if name in each.differences})
        for name in HEADLINE
    }
    return [
        replace(each, differences={name: gaps[name][number] for name in each.differences})
        for number, each in enumerate(comparisons)
    ]


def _read(root: Path, dataset: str | None, protocol: str | None) -> dict[Path, Record]:
    folders = (slug(Path(name).name) if name else "*" for name in (dataset, protocol))
    records, _ = read_records(root.glob("{}/records/{}/*.json".format(*folders)))
    return {record.relative_path: record for record in records.values()}


def _build_tester(selectors: Sequence[Wanted], known: dict[Path, Record]) -> PairedTester:
    """Its sources are the records that `selectors` match, with all their repeats, and others of the same models."""
    selected = [record for selector in selectors for record in _matching(selector, known)]
    names = {record.model.name for record in selected}
    return PairedTester([*selected, *(record for record in known.values() if record.model.name in names)])


def _select_pair(first: Wanted, second: Wanted, known: dict[Path, Record], out: Path) -> tuple[Record, Record]:
    if not (pairs := _pairs(first, second, known)):
        a, b = min(product(_some_matching(first, known, out), _some_matching(second, known, out)), key=_distance)
        raise MdabenchError(
            f"{a.label} ({a.where}) and {b.label} ({b.where}) cannot be compared: they differ in "
            f"{differences(a, b)}. Run both with the same dataset, protocol and options."
        )
    boards = sorted({(a.dataset.name, a.protocol.name) for a, _ in pairs})
    if len(boards) > 1:
        choices = "; ".join(f"--dataset {name} --protocol {kind}" for name, kind in boards)
        raise MdabenchError(f"Both are on several boards. Choose one: {choices}.")
    plainest = min(map(_departures, pairs))
    pairs = [pair for pair in pairs if _departures(pair) == plainest]
    if len(pairs) > 1:
        files = dict.fromkeys(f"{out / r.relative_path}: {r.label}, {r.where}" for pair in pairs for r in pair)
        raise MdabenchError("Several records fit. Give two of these files:\n" + "\n".join(files))

    a, b = pairs[0]
    for record in (a, b):
        if record.not_applicable:
            raise MdabenchError(f"{record.label} is {record.warning}.")
    return a, b


def _pairs(first: Wanted, second: Wanted, known: dict[Path, Record]) -> list[tuple[Record, Record]]:
    """On the repeats that both have. Of two records that then are one row, the shorter is taken."""
    sides = (sorted(_matching(wanted, known), key=lambda record: len(record.repeats)) for wanted in (first, second))
    found: dict[tuple[Path, Path], tuple[Record, Record]] = {}
    for a, b in filter(None, starmap(on_shared_repeats, product(*sides))):
        found.setdefault((a.relative_path, b.relative_path), (a, b))
    return list(found.values())


def _matching(wanted: Wanted, known: dict[Path, Record]) -> list[Record]:
    if isinstance(wanted, Record):
        return [wanted]
    if isinstance(wanted, Path) or (isinstance(wanted, str) and wanted.endswith(".json")):
        return [read_record(wanted)]
    name, path = _name_and_file(wanted)
    records = told_apart(known.values())
    named = [record for record in records if name.casefold() in (record.model.name.casefold(), record.label.casefold())]
    if path and (own := [record for record in named if record.model.origin == origin_of(path)]):
        return own
    # Such as v1/model.py:M, from a folder where that path leads nowhere.
    return [record for record in named if record.label == wanted and path] or named


def _name_and_file(wanted: str | type | ModelSpec) -> tuple[str, Path | None]:
    if in_file := split_file(wanted):
        return f"{in_file[0].name}:{in_file[1]}", in_file[0]
    if isinstance(wanted, str):
        return wanted, None
    spec = resolve(ModelSpec, wanted)
    return spec.name, source_file(spec)


def _some_matching(wanted: Wanted, known: dict[Path, Record], out: Path) -> list[Record]:
    if matches := _matching(wanted, known):
        return matches
    if not known:
        raise MdabenchError(f"There are no such records in {out}. Make some with `mdabench run`, or give --out.")
    raise unknown_name(f"model in {out}:", str(wanted), (record.label for record in known.values()), "Run it first.")


def _distance(pair: tuple[Record, Record]) -> tuple[int, ...]:
    """Least for the pair that the user most likely meant."""
    a, b = pair
    return a.dataset.name != b.dataset.name, a.protocol.name != b.protocol.name, *_departures(pair)


def _departures(pair: tuple[Record, Record]) -> tuple[int, ...]:
    first = pair[0]
    has_settings = (record.label != record.model.name for record in pair)
    return first.table.grid < GRID_VERSION, bool(first.conditions), -len(first.repeats), *has_settings
