"""Specs: what a plugin tells the harness about itself, without importing its code."""

import math
import pkgutil
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import KW_ONLY, dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Union, get_args, get_origin

from mdabench.registry.citations import Citation
from mdabench.registry.file_plugins import PluginSourceFile
from mdabench.support.errors import MdabenchError, PluginError, blaming, unknown_name
from mdabench.support.garbage import collector_paused
from mdabench.support.packing import pack, unpack

INTERFACE_VERSION = 1

Kind = Literal["model", "dataset", "sampler", "protocol", "input", "reference"]
Axis = Literal["rows", "columns"]
"""One of the two sides of a matrix."""
Unit = Literal["pairs", "rows", "columns", "papers", "families"]
"""What is hidden as a whole: a link, the links of a node, those first reported by one paper, or those of a family."""
Fidelity = Literal["authors' code", "paper", "reconstruction", "variant", "original"]
_UNIONS = Union, UnionType
_imported = cache(pkgutil.resolve_name)
_LITERALS = {"true": True, "false": False, "none": None, "null": None}
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?inf", re.ASCII)


def _parse_literal(text: str) -> Any:
    """Return the boolean, None or number that `text` spells, or else `text`, as for an identifier such as "007"."""
    spelling = text.strip().casefold()
    if _NUMBER.fullmatch(spelling):
        return int(spelling) if spelling.lstrip("+-").isdigit() else float(spelling)
    return _LITERALS.get(spelling, text)


@dataclass(frozen=True)
class Parameter:
    """A plugin's setting, which `--set` can change.

    Parameters
    ----------
    name : str
        The keyword with which the plugin's target is called.
    default : any
        Its type is the parameter's, unless `type` is given. None allows any type, and reads `true`, `false`, `none`
        and numbers as such.
    help : str
        One line for `mdabench list --parameters`.
    low, high : float
        The bounds of a number, or of each number in a tuple.

    Examples
    --------
    >>> import mdabench
    >>> mdabench.Parameter("k", 20, "Voters", low=1, search=(5, 50)).parse("7")
    7
    """

    name: str
    default: Any
    help: str = ""
    _: KW_ONLY
    type: Any = None
    low: float = -math.inf
    high: float = math.inf
    search: tuple[Any, ...] = ()
    """The values that tuning may try."""
    separator: str = ","
    """What separates the items of a tuple that is typed as text."""

    def parse(self, value: object) -> Any:
        """Check a value, or its spelling on a command line, and return it in the right type."""
        from pydantic import PydanticSchemaGenerationError, TypeAdapter, ValidationError

        kind = self.type or (Any if self.default is None else type(self.default))
        options = {
            get_origin(each) or each for each in (kind, *(get_args(kind) if get_origin(kind) in _UNIONS else ()))
        }
        if isinstance(value, str) and str not in options:
            if options & {Any, object}:
                value = _parse_literal(value)
            elif NoneType in options and value.casefold() in ("none", "null"):
                value = None
            elif options & {tuple, list}:
                value = [item.strip() for item in value.split(self.separator) if item.strip()]
                if kind in (tuple, list) and not any(isinstance(item, str) for item in self.default or ()):
                    value = [*map(_parse_literal, value)]  # the type does not say what the items are
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(kind)
        except PydanticSchemaGenerationError:
            return value  # of a class that pydantic does not know, so it cannot be typed either
        try:
            parsed = adapter.validate_python(value)
        except ValidationError as error:
            wanted = (problem["msg"].removeprefix("Input should be ") for problem in error.errors())
            raise ValueError(" or ".join(text.partition(", unable")[0] for text in wanted)) from None
        for item in parsed if isinstance(parsed, tuple) else [parsed]:
            if isinstance(item, int | float) and not (self.low <= item <= self.high and math.isfinite(item)):
                if self.high < math.inf:
                    raise ValueError(f"from {self.low:g} to {self.high:g}")
                raise ValueError(f"at least {self.low:g}" if item < self.low else "a finite number")
        return parsed


def checked_option(name: str, value: object, kind: Any, low: float = 1, high: float = math.inf) -> Any:
    """The value of the option `--name` in its right type."""
    try:
        return Parameter(name, None, type=kind, low=low, high=high).parse(value)
    except ValueError as wanted:
        raise MdabenchError(f"--{name} must be {wanted}, not {value!r}.") from None


@dataclass(frozen=True)
class Spec:
    """What all plugins declare. `target` is called with the parameters as keyword arguments."""

    kind: ClassVar[Kind]
    name: str
    summary: str
    target: str | Callable[..., Any]
    """`"package.module:name"`, which is imported on first use."""
    _: KW_ONLY
    parameters: tuple[Parameter, ...] = ()
    citations: tuple[Citation, ...] = ()
    citation: str = ""
    """As free text. By default the `citations` are spelt out."""
    interface: int = INTERFACE_VERSION
    distribution: str = ""
    """Filled in by the registry, as is `version`."""
    version: str = ""
    file: PluginSourceFile | None = None
    """Filled in for a `file.py:Class`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "citation", self.citation or "; ".join(map(str, self.citations)))

    @property
    def title(self) -> str:
        return f"{self.kind.capitalize()} {self.name!r}"

    @property
    def defaults(self) -> dict[str, Any]:
        return {parameter.name: parameter.default for parameter in self.parameters}

    @property
    def is_built_in(self) -> bool:
        """Whether its code ships with mdabench. A copy of a built-in spec with another `target` does not."""
        packages = "mdabench_plugins.", "mdabench_datasets."
        return self.distribution == "mdabench" and isinstance(self.target, str) and self.target.startswith(packages)

    def activate_file(self) -> AbstractContextManager[None]:
        return self.file.activate() if self.file else nullcontext()

    def check_interface(self) -> None:
        if self.interface != INTERFACE_VERSION:
            raise PluginError(
                f"{self.title} is written for interface {self.interface}, and this mdabench has {INTERFACE_VERSION}"
            )

    def configure(self, settings: Mapping[str, object] | None = None) -> "Configured":
        """This plugin with every parameter's value: the defaults, overridden by `settings`."""
        declared = {parameter.name: parameter for parameter in self.parameters}
        values = self.defaults
        for name, value in (settings or {}).items():
            if name not in declared:
                raise unknown_name(f"{self.name} parameter", name, declared, f"{self.title} has none.")
            try:
                values[name] = declared[name].parse(value)
            except ValueError as wanted:
                raise MdabenchError(f"{self.title}: {name} must be {wanted}, not {value!r}.") from None
        return Configured(self, values)


@dataclass(frozen=True)
class Configured:
    """A plugin and the values of its parameters."""

    spec: Spec
    values: Mapping[str, Any]

    @property
    def changed(self) -> dict[str, Any]:
        """The values that differ from the defaults."""
        from mdabench.support.setting_values import encode_value  # It imports NumPy, which `mdabench list` avoids.

        defaults = self.spec.defaults
        return {
            name: value
            for name, value in self.values.items()
            if value is not defaults[name] and encode_value(value) != encode_value(defaults[name])
        }

    def load(self) -> Callable[..., Any]:
        """Import the plugin's code, and return its target."""
        target = self.spec.target
        with blaming(self.spec.title), collector_paused():
            factory: Callable[..., Any] = _imported(target) if isinstance(target, str) else target
        return factory

    def build(self) -> Any:
        with blaming(self.spec.title):
            return self.load()(**self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        """The classes of a plugin's file are pickled by reference, which resolves only while that file is active."""
        with self.spec.activate_file():
            return _unpack_plugin, (self.spec.file, pack((self.spec, self.values)))


def _unpack_plugin(file: PluginSourceFile | None, packed: bytes) -> Configured:
    with file.activate() if file else nullcontext():
        return Configured(*unpack(packed))


@dataclass(frozen=True, kw_only=True)
class ModelSpec(Spec):
    """What a plugin declares about a model, without importing its code.

    Parameters
    ----------
    name, summary : str
        What `--model` calls it, and one line on it.
    target : str or class
        `"package.module:Class"`, which is imported on first use and called with every parameter.
    parameters : tuple of Parameter
        What `--set` can change.
    fidelity : "authors' code", "paper", "reconstruction" or "original"
        What it follows.

    Examples
    --------
    >>> import mdabench
    >>> spec = mdabench.ModelSpec("vote", "Similar miRNAs vote", "my_package.model:Vote")
    """

    kind: ClassVar[Kind] = "model"
    sampler: str = "uniform"
    """The sampler of training negatives, unless the user names another."""
    accelerated: bool = False
    """Whether the model heeds `context.device` and `context.precision`."""
    needs: tuple[str, ...] = ()
    """Annotations, further similarities or inputs without which the model is not applicable."""
    fidelity: Fidelity = "original"
    square_matrices: int = 0
    """A fit's peak memory, counted in float32 similarities of both sides. It limits the jobs and the data's size."""
    isolated: bool = False
    """Whether it gets workers of its own, as a library that clashes with torch must."""


@dataclass(frozen=True, kw_only=True)
class DatasetSpec(Spec):
    """What a plugin declares about a dataset. Its `target` is a function that returns a `Dataset`.

    `source` and `terms` go on its card. The fields that all specs have are described in `ModelSpec`.
    """

    kind: ClassVar[Kind] = "dataset"
    source: str = ""
    terms: str = ""
    as_of: str = ""
    """When its links were last brought up to date, as YYYY or YYYY-MM."""
    releases: tuple[str, str] = ("the links up to the cut-off", "the later links")
    """What `predict` calls the links up to its cut-off, and those after."""


@dataclass(frozen=True)
class SamplerSpec(Spec):
    """What a plugin declares about a sampler. Its fields are those that all specs have, as in `ModelSpec`."""

    kind: ClassVar[Kind] = "sampler"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """How the fits of a protocol are judged."""

    within: Axis | None = None
    """Rank a positive against the unknown pairs of its own row or column only."""
    average: Literal["positives", "nodes"] = "positives"
    """Average over positives, or first within each row or column."""
    new: Axis | None = None
    """The side whose tested nodes have no training link by design."""
    chronological: bool = False
    """Whether the inner validation split takes the latest links."""
    leave_one_out: bool = False
    unit: Unit | None = None
    """What the inner validation split hides as a whole. By default the `new` side's nodes, or else single links."""


@dataclass(frozen=True, kw_only=True)
class ProtocolSpec(Spec):
    """What a plugin declares about a protocol. Its `rules` say how the fits are judged.

    The fields that all specs have are described in `ModelSpec`.
    """

    kind: ClassVar[Kind] = "protocol"
    rules: Rules = Rules()


@dataclass(frozen=True, kw_only=True)
class InputSpec(Spec):
    """What a plugin declares about an input. Its `target` returns anything that `row_inputs` takes.

    A model that `needs` its name gets it. The fields that all specs have are described in `ModelSpec`.
    """

    kind: ClassVar[Kind] = "input"
    side: Axis = "rows"
    has_later_findings: bool = False
    """Whether it holds what may have been found after a cut-off date. No model then gets it under `temporal`."""


@dataclass(frozen=True, kw_only=True)
class ReferenceSpec(Spec):
    """What a plugin declares about a `Reference`. The fields that all specs have are described in `ModelSpec`."""

    kind: ClassVar[Kind] = "reference"
    sides: tuple[str, str]
    """The kinds of the rows and the columns of the datasets that it knows about."""
