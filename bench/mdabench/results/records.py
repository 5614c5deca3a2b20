"""The record: one JSON file with all that is known about a result. It holds no association pairs."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import TypeAdapter, ValidationError

from mdabench.data.grid import GRID_VERSION
from mdabench.execution.verification import VerificationStatus
from mdabench.registry.specs import Axis
from mdabench.results.config import RunConfig, Strict, assignments
from mdabench.results.migration import migrate_record
from mdabench.support.arrays import Matrix
from mdabench.support.errors import MdabenchError
from mdabench.support.files import slug, write_atomically
from mdabench.support.hashing import digest
from mdabench.support.text import in_own_words

EXTERNAL = "external"
"""The device and the distribution of a model that ran in another program."""
SUM_DECIMALS = 7
_JSON_OBJECT = TypeAdapter(dict[str, Any])


class Plugin(Strict):
    """Which code ran, and with which value of every parameter."""

    name: str
    distribution: str = ""
    version: str = ""
    parameters: dict[str, Any] = {}
    origin: str = ""
    """For code that is not installed, a digest of its file's path, and then the name of its folder."""


class DeclaredInput(Strict):
    name: str
    side: Axis
    kind: str
    matched: int
    nodes: int
    verdict: str
    used: bool
    fingerprint: str
    directory: str = ""
    """The name of its file's directory, which tells entries with equal labels apart."""


class ComparisonKey(Strict):
    """What must match for two results to be compared."""

    data: str
    folds: str
    seed: int
    test_negatives: int | None
    metric_version: int
    sampled: bool
    external: bool
    leaks: list[str]
    grid: int = 1
    """The version of the rules by which nodes were merged and ordered."""
    unverified: bool = False
    """Whether the model failed verification or read undeclared inputs."""
    train_fraction: float = 1.0
    smallest_fraction: float | None = None


class Estimate(Strict):
    mean: float
    low: float | None = None
    high: float | None = None
    sd: float | None = None
    """Between the parts: folds, or the columns of local CV."""
    repeat_sd: float | None = None
    """Between the repeats, if there are several."""


class Stratum(Strict):
    links: str
    positives: int
    auroc: float | None
    auroc_warm: float | None


UnitSums = dict[Axis, dict[str, tuple[list[float], list[float]]]]
"""For the side that is resampled and each headline metric, each node's weighted sum and its weight."""


class Repeat(Strict):
    """One repeat's figures. The fields are those of a `Record`."""

    folds: str
    """The fingerprint of its folds and those of all earlier repeats."""
    fits: int
    collapsed_fits: int = 0
    positives: int = 0
    warm_positives: int = 0
    seconds: float = 0
    metrics: dict[str, Estimate] = {}
    parts: dict[str, dict[str, float]] = {}
    strata: dict[Axis, list[Stratum]] = {}
    sums: UnitSums = {}
    curves: dict[str, list[float]] = {}


def stacked_sums(repeats: Sequence["Repeat | Record"], side: Axis, metric: str) -> tuple[Matrix, Matrix] | None:
    """A metric's sums and weights as repeats x nodes, if all have them. Later repeats may add nodes at the end."""
    found = [sums for each in repeats if (sums := each.sums.get(side, {}).get(metric))]
    if len(found) != len(repeats) or any(len(totals) != len(weights) for totals, weights in found):
        return None
    stacked = np.zeros((2, len(found), max(len(totals) for totals, _ in found)))
    for number, (totals, weights) in enumerate(found):
        stacked[:, number, : len(totals)] = totals, weights
    return stacked[0], stacked[1]


class Record(Strict):
    """All that is known about one result. It is stored as one JSON file, and holds no association pairs.

    Attributes
    ----------
    config : RunConfig
        What was run. `config.command` remakes it.
    metrics : dict
        For each metric, its `mean`, the interval from `low` to `high`, the `sd` between folds, and the `repeat_sd`.
    label : str
        The row's name on a board.
    verification : "passed", "depends-on-names", "depends-on-state" or None
        Whether a fresh process with opaque node names gave the same scores. None if that was not tested.
    table : ComparisonKey
        Records with equal ones can be compared.
    fits, seconds
        How many fits there were, and their time added up.
    """

    format: Literal[4] = 4
    config: RunConfig
    model: Plugin
    sampler: Plugin | None = None
    """None if the model drew no negatives."""
    searched: list[str] = []
    """The parameters that tuning searched."""
    inputs: list[DeclaredInput] = []
    undeclared_inputs: list[str] = []
    """The data that the model read by itself, which nothing has checked for test labels."""
    undeclared_fingerprint: str = ""
    """A digest of their content."""
    stochastic: bool | None = None
    """Whether a fit drew random numbers or could not be reproduced. None if the record's format did not store that."""
    verification: VerificationStatus | None = None
    """None for external scores, and for a third-party model's record of a format before 4."""
    fidelity: str = "original"
    dataset: Plugin
    synthetic: bool
    kinds: dict[Axis, str]
    protocol: Plugin
    definition: str
    table: ComparisonKey

    not_applicable: str | None = None
    """The reason, if the model cannot do this task. There are no metrics then."""
    fits: int
    collapsed_fits: int = 0
    positives: int = 0
    warm_positives: int = 0
    metrics: dict[str, Estimate] = {}
    notes: list[str] = []

    created: str
    seconds: float = 0
    """The time of all fits, added up."""
    device: str
    hardware: str
    versions: dict[str, str]
    code: str | None

    parts: dict[str, dict[str, float]] = {}
    diagnostics: list[dict[str, Any]] = []
    strata: dict[Axis, list[Stratum]] = {}
    resampled: Axis = "columns"
    sums: UnitSums = {}
    curves: dict[str, list[float]] = {}
    repeats: list[Repeat] = []
    """Empty unless there are several, which then hold the sums."""

    @property
    def label(self) -> str:
        return self.config.label

    def sums_of(self, metric: str) -> tuple[Matrix, Matrix]:
        """What intervals and paired tests are computed from."""
        if not (sums := stacked_sums(self.repeats or [self], self.resampled, metric)):
            raise MdabenchError(f"The record of {self.label} lacks the sums behind its {metric}. Run it again.")
        return sums

    def in_own_words(self, text: str) -> str:
        return in_own_words(text, self.kinds["rows"], self.kinds["columns"])

    @property
    def conditions(self) -> list[str]:
        """What sets this record's table apart from the default one."""
        table = self.table
        flags = {
            "synthetic data": self.synthetic,
            f"sampled: {self.fits:,} fits": table.sampled,
            "externally scored": table.external,
            "unverified results": table.unverified,
            "earlier grid, with twins apart and in the source's order": table.grid < GRID_VERSION,
            f"seed {table.seed}": table.seed != 0,
            f"test negatives 1:{table.test_negatives}": table.test_negatives is not None,
            f"train fraction {table.train_fraction:g}": table.train_fraction != 1,
            f"judged as at {table.smallest_fraction}": table.smallest_fraction is not None,
            f"LEAKS: {', '.join(table.leaks)}": bool(table.leaks),
        }
        settings = [*assignments(self.config.settings.dataset), *assignments(self.config.settings.protocol)]
        settings = [text for text in settings if not text.startswith(("sample=", "path="))]
        return [text for text, shown in flags.items() if shown] + settings

    @property
    def where(self) -> str:
        """Its board and its table."""
        return ", ".join([self.dataset.name, self.protocol.name, *self.conditions])

    @property
    def warning(self) -> str:
        if self.not_applicable:
            return f"not applicable: {self.not_applicable}"
        if self.verification not in (None, "passed"):
            return f"unverified: {self.verification}"
        if self.collapsed_fits:
            return f"collapsed to a constant score in {self.collapsed_fits:,} of {self.fits:,} fits"
        return ""

    @property
    def relative_path(self) -> Path:
        """Its place in a leaderboard folder. A rerun of the same row replaces it; nothing else does."""
        row, code = self.config.but(model=self.model.name).row_identity, self.model.distribution + self.model.origin
        key = digest(row, code, self.table.model_dump(exclude_defaults=True), *self.input_fingerprints)[:10]
        return Path(slug(self.dataset.name), "records", slug(self.protocol.name), f"{slug(self.model.name)}-{key}.json")

    @property
    def input_fingerprints(self) -> tuple[str, ...]:
        return tuple(
            filter(None, [*(item.fingerprint for item in self.inputs if item.used), self.undeclared_fingerprint])
        )

    def has_figures_of(self, other: "Record") -> bool:
        def figures(record: Record) -> object:
            fields = {"table", "inputs", "undeclared_inputs", "verification", "not_applicable", "collapsed_fits"}
            fields |= {"metrics", "sums"}
            return record.model_dump(include=fields), [each.sums for each in record.repeats]

        return figures(self) == figures(other)

    def to_json(self) -> str:
        """One field a line: short enough to read, and to compare in a diff."""
        fields = self.model_dump(mode="json")
        fields["checksum"] = digest(fields)
        lines = (f' "{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in fields.items())
        return "{\n" + ",\n".join(lines) + "\n}\n"


def origin_of(path: Path) -> str:
    return f"{digest(str(path))[:6]} {path.parent.name}"


def told_apart(records: Iterable[Record]) -> list[Record]:
    """The same records, but equal labels get a prefix: the directory of the model's file, or those of its inputs."""
    records = _prefix_equal_labels(list(records), lambda record: record.model.origin)
    return _prefix_equal_labels(records, _get_input_origin)


def _get_input_origin(record: Record) -> str:
    """In the form of `origin_of`, with a digest of the inputs' content."""
    directories = dict.fromkeys(item.directory for item in record.inputs if item.used and item.directory)
    code = digest(record.input_fingerprints)[:6]
    return f"{code} {'+'.join(directories) or 'input'}" if record.input_fingerprints else ""


def _prefix_equal_labels(records: list[Record], get_origin: Callable[[Record], str]) -> list[Record]:
    def add_prefix(record: Record) -> Record:
        origins = {get_origin(other) for other in records if other.label == record.label}
        if len(origins) < 2:
            return record
        code, _, directory = get_origin(record).partition(" ")
        is_unique = sum(origin.endswith(f" {directory}") for origin in origins) == 1
        field = "name" if record.config.name else "model"
        label = f"{directory if is_unique else f'{directory}-{code}'}/{getattr(record.config, field)}"
        return record.model_copy(update={"config": record.config.but(**{field: label})})

    return [add_prefix(record) if get_origin(record) else record for record in records]


def read_record(path: str | Path) -> Record:
    """Read a record of any format, if it is whole and as it was written.

    Parameters
    ----------
    path : path
        A JSON file from a board's `records` folder.

    Returns
    -------
    Record

    Examples
    --------
    >>> import mdabench
    >>> (record,) = mdabench.run("degree", "5fcv", "demo", out="boards", jobs=1, progress=False).records
    >>> mdabench.read_record("boards" / record.relative_path).label
    'degree'
    """
    try:
        fields = _JSON_OBJECT.validate_json(Path(path).read_bytes())
        version, checksum = fields.get("format"), fields.pop("checksum", None)
        is_as_written = checksum == (None if version == 1 else digest(fields))  # format 1 had no checksum
        record = Record.model_validate(migrate_record(fields))
    except OSError as error:
        raise MdabenchError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("format",):
            raise MdabenchError(f"{path} has record format {problem['input']}. Upgrade mdabench to read it.") from None
        raise _invalid(path, f"{'.'.join(map(str, problem['loc'])) or 'file'}: {problem['msg']}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise _invalid(path, f"a field is missing or malformed: {error}") from None
    if not is_as_written:
        raise MdabenchError(f"{path} was edited: it does not match its checksum. Restore it, or run it again.")
    return record


def save_record(record: Record, path: Path) -> None:
    """A file that has these very figures is left as it is, with its date and its times."""
    with suppress(MdabenchError):
        if read_record(path).has_figures_of(record):
            return
    write_atomically(path, record.to_json().encode())


def _invalid(path: str | Path, problem: str) -> MdabenchError:
    return MdabenchError(f"{path} is no valid record ({problem}). Run it again or remove it.")
