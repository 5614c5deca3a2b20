"""A run's configuration: all that decides its figures. A record stores it, and a board prints it as a command."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, Field, InstanceOf, field_serializer

from mdabench.data.loading import FILE_DATASET, build_dataset
from mdabench.data.name_index import column_name
from mdabench.evaluation.experiment import Experiment
from mdabench.evaluation.leaks import Leak
from mdabench.execution.fitting import ModelConfig
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Axis, Configured, DatasetSpec, ModelSpec, ProtocolSpec, SamplerSpec, Spec
from mdabench.support.errors import once_each, unknown_name
from mdabench.support.hashing import digest
from mdabench.support.setting_values import encode_value
from mdabench.training.context import Precision

CONTROL, CHANCE, RECENT = "degree", "random", "recent"
CONTROLS = (CONTROL, CHANCE, RECENT)
"""The models that are run beside all others: popularity alone, chance, and recent popularity where dates tell."""
IN_MEMORY = "(from Python)"
PROTOCOL_SHORTCUTS = ("folds", "repeats", "sample", "disease")
"""The protocols' parameters that have an option of their own."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Settings(Strict):
    """What `--set` changes, for each plugin of a run."""

    model: dict[str, Any] = {}
    sampler: dict[str, Any] = {}
    protocol: dict[str, Any] = {}
    dataset: dict[str, Any] = {}

    @classmethod
    def by_prefix(cls, settings: Mapping[str, object]) -> "Settings":
        """Sort keys such as `sampler.clusters` by their plugin. A bare key is the model's."""
        by_plugin: dict[str, dict[str, object]] = {prefix: {} for prefix in cls.model_fields}
        for key, value in once_each((key.removeprefix("model."), each) for key, each in settings.items()).items():
            prefix, _, name = key.rpartition(".")
            if prefix and prefix not in by_plugin:
                raise unknown_name("setting prefix", prefix, by_plugin)
            by_plugin[prefix or "model"][name] = value
        return cls(**by_plugin)

    @field_serializer("*", when_used="json")
    def _serialised(self, values: dict[str, Any]) -> Any:
        return shareable(values)


class RunConfig(Strict):
    """One model's run. The fields are the options of `mdabench run`, after parsing."""

    model: str
    protocol: str = "5fcv"
    dataset: str = "hmdd2"
    sampler: str | None = None
    """None for the model's own."""
    ratio: float = 1.0
    settings: Settings = Settings()
    seed: int = 0
    test_negatives: int | None = None
    """None for all unknown pairs."""
    leaks: tuple[Leak, ...] = ()
    train_fraction: float = 1.0
    smallest_fraction: float | None = None
    """The train fraction whose linked nodes are judged, if it is smaller than the run's own."""
    tune: int = 0
    precision: Precision = "float32"
    row_inputs: dict[str, Any] = {}
    column_inputs: dict[str, Any] = {}
    """By name: a path, data in memory, or None for a plugin's input. A record has only a file's name."""
    name: str | None = None
    """The row's label, in place of the model and its settings."""
    own_specs: dict[str, InstanceOf[Spec]] = Field(default={}, exclude=True, repr=False)
    """By kind, plugins that no name finds, such as a class in a file. No record stores them."""

    @field_serializer("row_inputs", "column_inputs", when_used="json")
    def _serialised(self, inputs: dict[str, Any]) -> Any:
        return shareable({k: v if isinstance(v, str | Path | None) else IN_MEMORY for k, v in inputs.items()})

    @property
    def inputs(self) -> dict[tuple[Axis, str], Any]:
        sides: dict[Axis, dict[str, Any]] = {"rows": self.row_inputs, "columns": self.column_inputs}
        return {(side, name): source for side, inputs in sides.items() for name, source in inputs.items()}

    def plugin(self, kind: type[Spec]) -> Configured:
        """The model, sampler, protocol or dataset of this run, with its settings."""
        name = getattr(self, kind.kind) or cast(ModelSpec, self.plugin(ModelSpec).spec).sampler
        spec = self.own_specs.get(kind.kind) or installed().find(kind, name)
        return spec.configure(getattr(self.settings, kind.kind))

    def experiment(self) -> Experiment:
        """Loads the data."""
        data, protocol = build_dataset(self.plugin(DatasetSpec)), self.plugin(ProtocolSpec)
        if isinstance(typed := protocol.values.get("disease"), tuple):
            found = [column_name(data, each) for each in typed]
            protocol = protocol.spec.configure(protocol.changed | {"disease": [name for name, _ in found]})
            data = replace(data, notes=[*data.notes, *(note for _, note in found if note)]) if typed else data
        options = self.model_dump(include={"seed", "test_negatives", "leaks", "train_fraction", "smallest_fraction"})
        return Experiment(data, protocol, **options)

    def for_fitting(self) -> ModelConfig:
        """The part that goes to the workers, which has no way to the data."""
        model = self.plugin(ModelSpec)
        free = tuple(
            p.name for p in model.spec.parameters if self.tune and p.search and p.name not in self.settings.model
        )
        return ModelConfig(model, self.plugin(SamplerSpec), self.ratio, self.precision, self.tune, free)

    def but(self, **changes: object) -> "RunConfig":
        return self.model_copy(update=changes)

    def with_settings(self, **by_plugin: Mapping[str, object]) -> "RunConfig":
        return self.but(settings=self.settings.model_copy(update=by_plugin))

    def with_model(self, name: str) -> "RunConfig":
        """The same experiment for an installed model with its default settings."""
        specs = {kind: spec for kind, spec in self.own_specs.items() if kind not in ("model", "sampler")}
        plain = self.but(model=name, sampler=None, ratio=1.0, tune=0, precision="float32", own_specs=specs)
        return plain.but(name=None, row_inputs={}, column_inputs={}).with_settings(model={}, sampler={})

    def stored(self) -> "RunConfig":
        """As it is read back from a record."""
        return RunConfig.model_validate(self.model_dump(mode="json"))

    @property
    def identity(self) -> str:
        """The same for equal runs. Defaults are left out, so that a new field changes no identity."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        fields["settings"] = {plugin: values for plugin, values in fields.get("settings", {}).items() if values}
        return digest({name: value for name, value in fields.items() if value != {}})

    @property
    def row_identity(self) -> str:
        """The same for runs that are one row, if they are in one table."""
        own = {"model", "name", "sampler", "ratio", "tune", "precision", "row_inputs", "column_inputs"}
        row = RunConfig(**self.model_dump(mode="json", include=own))
        return row.with_settings(model=self.settings.model, sampler=self.settings.sampler).identity

    @property
    def label(self) -> str:
        """The model's name, with whatever was changed about it."""
        changed = dict(self.settings.model)
        changed |= self.model_dump(include={"sampler"}, exclude_defaults=True)
        changed |= {f"sampler.{name}": value for name, value in self.settings.sampler.items()}
        changed |= {"ratio": f"{self.ratio:g}"} if self.ratio != 1 else {}
        changed |= self.model_dump(include={"tune", "precision"}, exclude_defaults=True)
        shown = [] if self.name else assignments(changed)
        shown += [f"inputs: {', '.join(name for _, name in self.inputs)}"] if self.inputs else []
        return (self.name or self.model) + (f" ({', '.join(shown)})" if shown else "")

    @property
    def command(self) -> str:
        options = self.model_dump(
            mode="json", exclude={"model", "protocol", "settings", "leaks"}, exclude_defaults=True
        )
        for side in ("row", "column"):
            inputs = options.pop(f"{side}_inputs", {})
            options[f"{side}_input"] = [f"{name}={file}" if file else name for name, file in inputs.items()]
        settings = self.settings.model_dump(mode="json")
        if self.dataset == FILE_DATASET:
            options["dataset"] = settings["dataset"].pop("path", FILE_DATASET)
        options |= {name: settings["protocol"].pop(name) for name in PROTOCOL_SHORTCUTS if name in settings["protocol"]}

        words = ["mdabench", "run", "--model", self.model, "--protocol", self.protocol]
        for name, value in options.items():
            for item in value if isinstance(value, list) else [value]:
                words += [f"--{name.replace('_', '-')}", str(item).removesuffix(".0") if name == "ratio" else str(item)]
        for plugin, values in settings.items():
            for name, value in sorted(values.items()):
                words += ["--set", f"{plugin}.{name}={as_typed(value, ',')}".removeprefix("model.")]
        for leak in self.leaks:
            words += ["--leak", leak]
        return shlex.join(words)


def controls_of(experiment: Experiment) -> tuple[str, ...]:
    return CONTROLS if experiment.rules.chronological or experiment.dataset.has_papers else (CONTROL, CHANCE)


def shareable(values: Mapping[str, Any]) -> Any:
    """Parameters as JSON. A record is for sharing, so it names a file without saying where it lies."""
    named = {key: value.name if isinstance(value, Path) else value for key, value in values.items()}
    return encode_value(named)


def assignments(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={as_typed(value)}" for name, value in values.items()]


def as_typed(value: object, separator: str = "+") -> str:
    if isinstance(value, list | tuple):
        return separator.join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
