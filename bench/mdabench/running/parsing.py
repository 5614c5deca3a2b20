"""From a call's options to run configurations. Mistakes are found here, before any data is read."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from mdabench.data.dataset import Dataset
from mdabench.data.loading import resolve_dataset
from mdabench.evaluation.leaks import Leak, parse_leaks
from mdabench.execution.tuning import load_optuna
from mdabench.registry.choices import Choice, Models, resolve, resolve_models
from mdabench.registry.discovery import installed
from mdabench.registry.specs import Configured, InputSpec, ModelSpec, ProtocolSpec, SamplerSpec, checked_option
from mdabench.results.config import PROTOCOL_SHORTCUTS, RunConfig, Settings
from mdabench.support.errors import MdabenchError, once_each
from mdabench.support.setting_values import check_setting
from mdabench.support.text import printable
from mdabench.training.context import Precision

_LONGEST_NAME = 80


class RunOptions(TypedDict, total=False):
    """The keyword arguments that make a `RunConfig`. `mdabench.run` describes them."""

    settings: Mapping[str, object]
    sampler: Choice | None
    ratio: float
    seed: int
    folds: int | Literal["all"] | None
    repeats: int | None
    sample: int | None
    disease: str | Sequence[str] | None
    test_negatives: int | Literal["all"] | None
    leaks: str | Iterable[str]
    train_fraction: float
    smallest_fraction: float | None
    tune: int
    precision: Precision
    row_inputs: Mapping[str, object]
    column_inputs: Mapping[str, object]
    name: str | None


def parse_runs(
    model: Models, protocol: Choice = "5fcv", dataset: str | Path | Dataset = "hmdd2", **options: Unpack[RunOptions]
) -> list[RunConfig]:
    """A configuration for each model. What changes nothing is left out, so that equal runs get equal ones."""
    if unknown := sorted(set(options) - set(RunOptions.__annotations__)):
        raise TypeError(f"Unexpected keyword argument {unknown[0]!r}. A model's parameters go in settings={{...}}.")
    for key, value in (options.get("settings") or {}).items():
        check_setting(key, value)
    specs, typed = resolve_models(model), Settings.by_prefix(options.get("settings") or {})
    # A setting goes to the models that have it. If none does, the most configurable one explains.
    unclaimed = {key: value for key, value in typed.model.items() if all(key not in spec.defaults for spec in specs)}
    max(specs, key=lambda spec: len(spec.parameters)).configure(unclaimed)

    splitting, source = _protocol(protocol, typed.protocol, options), resolve_dataset(dataset, typed.dataset)
    ratio = checked_option("ratio", options.get("ratio", 1.0), float, low=0.001)
    seed = checked_option("seed", options.get("seed", 0), int, low=0)
    negatives = checked_option("test-negatives", options.get("test_negatives"), int | Literal["all"] | None)
    leaks, precision = parse_leaks(options.get("leaks", ())), options.get("precision", "float32")
    precision = checked_option("precision", precision, Precision)
    if tune := checked_option("tune", options.get("tune", 0), int, low=0):
        load_optuna()
    fraction, smallest = _fractions(options)
    chosen_sampler = resolve(SamplerSpec, choice) if (choice := options.get("sampler")) else None
    name, inputs = _name(options.get("name"), len(specs)), _inputs(options)
    if Leak.DERIVED_INPUT in leaks and not any(inputs.values()):
        raise MdabenchError(f"No input is declared, so leave out --leak {Leak.DERIVED_INPUT}.")

    def config(spec: ModelSpec) -> RunConfig:
        own = spec.configure({key: value for key, value in typed.model.items() if key in spec.defaults})
        sampler = (chosen_sampler or installed().find(SamplerSpec, spec.sampler)).configure(typed.sampler)
        searchable = {parameter.name for parameter in spec.parameters if tune and parameter.search}
        # Setting a parameter, even to its default, keeps it out of the search.
        kept = own.changed.keys() | (searchable & typed.model.keys())
        needed = [each for each in installed().all(InputSpec) if each.name in spec.needs]
        offered = {side: {each.name: None for each in needed if each.side == side} for side in inputs}
        return RunConfig(
            model=spec.name,
            protocol=splitting.spec.name,
            dataset=source.spec.name,
            sampler=None if sampler.spec.name == spec.sampler else sampler.spec.name,
            ratio=ratio,
            settings=Settings(
                model={name: value for name, value in own.values.items() if name in kept},
                sampler=sampler.changed,
                protocol=splitting.changed,
                dataset=source.changed,
            ),
            seed=seed,
            test_negatives=None if negatives == "all" else negatives,
            leaks=leaks,
            train_fraction=fraction,
            smallest_fraction=smallest,
            tune=tune if searchable - kept else 0,
            precision=precision if spec.accelerated else "float32",
            row_inputs=offered["rows"] | inputs["rows"],
            column_inputs=offered["columns"] | inputs["columns"],
            name=name,
            own_specs={each.kind: each for each in (spec, sampler.spec, splitting.spec, source.spec)},
        )

    return [*map(config, specs)]


def _fractions(options: Mapping[str, Any]) -> tuple[float, float | None]:
    fraction = checked_option("train-fraction", options.get("train_fraction", 1.0), float, low=0.001, high=1)
    smallest = checked_option("smallest-fraction", options.get("smallest_fraction"), float | None, 0.001, fraction)
    return fraction, None if smallest == fraction else smallest


def _name(name: str | None, models: int) -> str | None:
    if name is None:
        return None
    if models > 1:
        raise MdabenchError("--name labels one row, so give one --model with it.")
    if not (name := printable(name).strip()) or len(name) > _LONGEST_NAME:
        raise MdabenchError(f"--name needs from 1 to {_LONGEST_NAME} characters.")
    if any(spec.name.casefold() == name.casefold() for spec in installed().all(ModelSpec)):
        raise MdabenchError(f"An installed model is already named {name}. Choose another --name.")
    return name


def _inputs(options: Mapping[str, Any]) -> dict[str, dict[str, object]]:
    found: dict[str, dict[str, object]] = {"rows": {}, "columns": {}}
    for side, given in zip(found, (options.get("row_inputs"), options.get("column_inputs")), strict=True):
        for name, source in (given or {}).items():
            if not re.fullmatch(r"\w[\w-]{0,39}", name):
                raise MdabenchError(
                    f"{name!r} cannot name an input. Write NAME=FILE, with up to 40 letters, digits, - and _."
                )
            if source is None and (spec := installed().find(InputSpec, name)).side != side:
                raise MdabenchError(f"{spec.title} is for the {spec.side}, not the {side}.")
            found[side][name] = Path(source) if isinstance(source, str) else source
    return found


def _protocol(choice: Choice, settings: Mapping[str, object], options: Mapping[str, Any]) -> Configured:
    spec = resolve(ProtocolSpec, choice)
    given = {key: options[key] for key in PROTOCOL_SHORTCUTS if options.get(key) not in (None, (), [])}
    for key in given:
        if key not in spec.defaults:
            fitting = [other.name for other in installed().all(ProtocolSpec) if key in other.defaults]
            raise MdabenchError(f"--{key} does not apply to {spec.name}. It is for: {', '.join(fitting)}.")
    return spec.configure(once_each([*settings.items(), *given.items()]))
