"""Named checks that a plugin keeps to its interface, for the command line and for pytest."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mdabench.authoring import model_checks, other_checks
from mdabench.registry.choices import ModelChoice, resolve
from mdabench.registry.discovery import installed
from mdabench.registry.file_plugins import isolate_stdout_and_cwd
from mdabench.registry.specs import Configured, DatasetSpec, Kind, ModelSpec, ProtocolSpec, SamplerSpec, Spec
from mdabench.support.errors import MdabenchError, MissingInput, PluginError, blaming

_SPECS: dict[str, type[Spec]] = {each.kind: each for each in (ModelSpec, SamplerSpec, ProtocolSpec, DatasetSpec)}
_HEAVY = ("dgl", "jax", "pandas", "scipy", "sklearn", "tensorflow", "torch", "xgboost")
_LOAD_PLUGINS = """
import importlib.metadata, sys
from mdabench.registry.discovery import Registry
sys.path[:] = sys.argv[2:]
Registry(importlib.metadata.distribution(sys.argv[1]).entry_points.select(group="mdabench"))
print(*sys.modules)
"""


@dataclass(frozen=True)
class Check:
    """Call it to run it. It raises `MdabenchError` if the plugin fails."""

    function: Callable[[Configured], None]
    plugin: Configured

    def __str__(self) -> str:
        return self.function.__name__.replace("_", "-")

    def __call__(self) -> None:
        try:
            with self.plugin.spec.activate_file(), isolate_stdout_and_cwd(), blaming(self.plugin.spec.title):
                self.function(self.plugin)
        except MissingInput as missing:
            raise PluginError(f"{missing} For these checks, list it in the model's `needs`.") from None

    def problem(self) -> str | None:
        try:
            self()
        except MdabenchError as error:
            return str(error)
        return None


def plugin_checks(
    plugin: ModelChoice | Spec, kind: Kind | None = None, settings: Mapping[str, object] | None = None
) -> list[Check]:
    """The checks that a plugin keeps to its interface, for parametrising a test.

    Parameters
    ----------
    plugin : str, class or spec
        An installed plugin's name, or a model as for `run`.
    kind : str, optional
        Needed for a `"file.py:Class"` that is no model, or if plugins of two kinds have this name.
    settings : dict, optional
        Its parameters, to shorten a slow model.

    Returns
    -------
    list
        Each check is called without arguments, and raises `MdabenchError` if it fails.

    Examples
    --------
    >>> import mdabench
    >>> str(mdabench.plugin_checks("uniform")[0])
    'interface-version'
    """
    spec = _find(plugin, kind)
    own = model_checks.CHECKS if spec.kind == "model" else other_checks.CHECKS.get(spec.kind, ())
    registration = [interface_version, light_registration] if spec.distribution else [interface_version]
    configured = spec.configure(settings)
    return [Check(function, configured) for function in [*registration, *own]]


def check_plugin(
    plugin: ModelChoice | Spec, kind: Kind | None = None, settings: Mapping[str, object] | None = None
) -> dict[str, str]:
    """Run all checks on a plugin.

    Parameters
    ----------
    plugin, kind, settings
        As for `plugin_checks`.

    Returns
    -------
    dict
        The failed checks by name, each with its reason.

    Examples
    --------
    >>> import mdabench
    >>> mdabench.check_plugin("degree")
    {}
    """
    return {str(check): problem for check in plugin_checks(plugin, kind, settings) if (problem := check.problem())}


def _find(plugin: ModelChoice | Spec, kind: Kind | None) -> Spec:
    if isinstance(plugin, Spec):
        return plugin
    if not isinstance(plugin, str) or ".py" in plugin:
        return resolve(_SPECS.get(kind or "model", ModelSpec), plugin)
    kinds = {type(spec) for spec in installed().specs if spec.name == plugin and kind in (None, spec.kind)}
    if len(kinds) > 1:
        raise MdabenchError(f"Plugins of several kinds are named {plugin}. Choose one with --kind.")
    return installed().find(kinds.pop(), plugin) if kinds else resolve(ModelSpec, plugin)


def interface_version(plugin: Configured) -> None:
    plugin.spec.check_interface()


def light_registration(plugin: Configured) -> None:
    command = [sys.executable, "-c", _LOAD_PLUGINS, plugin.spec.distribution, *sys.path]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    if heavy := [module for module in _HEAVY if module in loaded]:
        raise PluginError(
            f"Registering it imports {', '.join(heavy)}, which slows every command. "
            'Keep the code in another module, and point to it as "package.module:Class".'
        )
