"""Type hints that are held as text."""

from types import SimpleNamespace
from typing import Any, get_type_hints


def evaluated(hint: Any, scope: dict[str, Any]) -> Any:
    """The hint with all its names looked up in `scope`. An unknown one raises `NameError`."""
    return get_type_hints(SimpleNamespace(__annotations__={"hint": hint}), dict(scope), include_extras=True)["hint"]
