"""Finds the installed plugins. A broken one is remembered with its error and affects no other."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import get_args

import pluggy

from mdabench.registry import hooks
from mdabench.registry.specs import Kind, Spec
from mdabench.support.errors import PluginError, describe, unknown_name

KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class BrokenPlugin:
    name: str
    distribution: str
    error: str

    def __str__(self) -> str:
        return (
            f"Plugin {self.name!r} of {self.distribution} failed to load with {self.error}. "
            f"Fix it, or run `pip uninstall {self.distribution}`."
        )


class Registry:
    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.specs: list[Spec] = []
        self.broken: list[BrokenPlugin] = []
        for point in points:
            distribution, version = (point.dist.name, point.dist.version) if point.dist else ("", "")
            try:
                offered = _offered_by(point)
            except (Exception, SystemExit) as error:
                self.broken.append(BrokenPlugin(point.name, distribution, describe(error)))
            else:
                self.specs += [replace(spec, distribution=distribution, version=version) for spec in offered]

    def all[S: Spec](self, kind: type[S]) -> list[S]:
        return sorted((spec for spec in self.specs if isinstance(spec, kind)), key=lambda spec: spec.name)

    def find[S: Spec](self, kind: type[S], name: str, also: Iterable[S] = ()) -> S:
        specs = [*self.all(kind), *also]
        matches = [spec for spec in specs if spec.name.casefold() == name.strip().casefold()]
        if len(matches) > 1:
            owners = " and ".join(spec.distribution for spec in matches)
            raise PluginError(f"{owners} both offer a {kind.kind} named {name!r}. Uninstall or rename one.")
        if not matches:
            error = unknown_name(kind.kind, name, (s.name for s in specs), f"See `mdabench list {kind.kind}s`.")
            if self.broken:
                raise PluginError("\n".join(map(str, [error, *self.broken])))
            raise error
        return matches[0]


def _offered_by(point: EntryPoint) -> list[Spec]:
    # A manager for each plugin, so that one plugin's failing hook cannot abort the call to the others.
    manager = pluggy.PluginManager("mdabench")
    manager.add_hookspecs(hooks)
    manager.register(point.load())
    manager.check_pending()
    offered = []
    for kind in KINDS:
        for specs in getattr(manager.hook, f"mdabench_{kind}s")():
            for spec in specs:
                if not isinstance(spec, Spec) or spec.kind != kind:
                    raise TypeError(f"mdabench_{kind}s must return a list of {kind.capitalize()}Spec")
                spec.check_interface()
                offered.append(spec)
    return offered


@cache
def installed() -> Registry:
    return Registry(entry_points(group="mdabench"))
