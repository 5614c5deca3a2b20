"""From a plugin as a user names it (a name, `file.py:Class`, a class or a spec) to its spec."""

import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdabench.registry.discovery import installed
from mdabench.registry.file_plugins import PluginSourceFile, load_source_file
from mdabench.registry.specs import ModelSpec, Parameter, Spec
from mdabench.support.errors import MdabenchError, unknown_name
from mdabench.support.hints import evaluated

Choice = str | type | Spec
ModelChoice = str | type | ModelSpec
Models = ModelChoice | Sequence[ModelChoice]
_METHODS = {"model": "fit(self, view, context)", "sampler": "sample(self, view, count, rng)"}
_METHODS["protocol"] = "folds(self, dataset, seed)"
_CLASS_ATTRIBUTES = {"model": ("accelerated", "needs", "citations"), "protocol": ("rules",)}
"""The fields of a spec that a class may give."""


def resolve_models(choices: Models) -> list[ModelSpec]:
    """Each model once. `"all"` is every installed one."""
    specs: list[ModelSpec] = []
    listed = choices if isinstance(choices, Sequence) and not isinstance(choices, str) else [choices]
    for number, choice in enumerate(listed):
        if choice not in listed[:number]:
            named = installed().all(ModelSpec) if choice == "all" else [resolve(ModelSpec, choice)]
            specs += [spec for spec in named if spec not in specs]
    if not specs:
        raise MdabenchError("Name at least one model. See `mdabench list models`.")
    return specs


def split_file(choice: object) -> tuple[Path, str] | None:
    """The absolute path and the name, if `choice` is `file.py:Name`."""
    file, _, name = choice.rpartition(":") if isinstance(choice, str) else ("", "", "")
    return (Path(file).expanduser().resolve(), name) if file.endswith(".py") else None


def resolve[S: Spec](kind: type[S], choice: Choice) -> S:
    if isinstance(choice, kind):
        return choice
    if isinstance(choice, type):
        return _spec_of(kind, choice, choice.__name__, None, vars(sys.modules.get(choice.__module__, sys)))
    if not isinstance(choice, str):
        raise MdabenchError(
            f"Pass the class {type(choice).__name__}, not an instance: each fit needs a new one. "
            "Give its parameters as settings={...}."
        )
    if choice.endswith(".py"):
        raise MdabenchError(f"Name the class in the file too, as in --{kind.kind} {choice}:My{kind.kind.capitalize()}.")
    if not (in_file := split_file(choice)):
        return installed().find(kind, choice)
    path, name = in_file
    file = load_source_file(path)
    defined = vars(file.load())
    if not callable(defined.get(name)):
        own = [key for key, value in defined.items() if getattr(value, "__module__", None) == defined["__name__"]]
        raise unknown_name(f"{kind.kind} in {path.name}:", name, own, "It defines no class.")
    return _spec_of(kind, defined[name], f"{path.name}:{name}", file, defined)


def _spec_of[S: Spec](
    kind: type[S], target: Callable[..., Any], name: str, file: PluginSourceFile | None, scope: dict[str, Any]
) -> S:
    """A spec read off a class or a function: its arguments are its parameters."""
    from annotationlib import Format  # here, since GPU images with Python 3.12 run the built-in models

    if (method := _METHODS.get(kind.kind)) and not hasattr(target, method.partition("(")[0]):
        raise MdabenchError(f"{name} is no {kind.kind}: it needs a method `{method}`.")
    parameters = []
    for argument in inspect.signature(target, annotation_format=Format.FORWARDREF).parameters.values():
        if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
            continue
        if argument.default is argument.empty:
            raise MdabenchError(f"Give the parameter {argument.name!r} of {name} a default value.")
        search = tuple(getattr(target, "search", {}).get(argument.name, ()))
        parameters.append(Parameter(argument.name, argument.default, type=_hint(argument, scope), search=search))
    fields = {key: getattr(target, key) for key in _CLASS_ATTRIBUTES.get(kind.kind, ()) if hasattr(target, key)}
    summary = (inspect.getdoc(target) or "").partition("\n")[0]
    return kind(name, summary, target, parameters=tuple(parameters), file=file, **fields)


def _hint(argument: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """The argument's type, or None for that of its default."""
    if argument.annotation is not argument.empty:
        with suppress(NameError):  # as for a name that is imported for type checkers only
            return evaluated(argument.annotation, scope)
    return Any if argument.default is None else None
