"""The values of settings as JSON, for records and cache keys. An object is identified by content, never by `repr`."""

import io
import json
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any

import numpy as np

from mdabench.support.arrays import to_numpy
from mdabench.support.errors import MdabenchError
from mdabench.support.hashing import digest
from mdabench.support.packing import Packer


class _ContentPickler(Packer):
    """Pickles a value to bytes that are hashed and never loaded, and notes whether it refers to an array."""

    array_type: type | None = None

    def reducer_override(self, value: Any) -> Any:
        if hasattr(type(value), "__array__") and not isinstance(value, np.generic):
            self.array_type = self.array_type or type(value)
            if hasattr(value, "detach"):  # The pickle of a tensor includes its memory address.
                return tuple, (to_numpy(value),)
        reduction = super().reducer_override(value)
        if isinstance(value, type) and isinstance(reduction, tuple):
            # cloudpickle gives a class that it pickles by value an identifier that differs between processes.
            return reduction[0], (value.__qualname__, value.__bases__), *reduction[2:]
        return reduction


def check_setting(name: str, value: object) -> None:
    """Raise `MdabenchError` if `value` refers to an array, a tensor or a DataFrame, or cannot be pickled."""
    pickler = _ContentPickler(io.BytesIO())
    try:
        pickler.dump(value)
    except Exception as error:  # `__reduce__` may raise anything.
        if not pickler.array_type:
            raise MdabenchError(
                f"settings[{name!r}] cannot be pickled ({error}), so no record or cache key can identify it. "
                "Pass numbers and strings, and build the object in the constructor."
            ) from None
    if pickler.array_type:
        raise MdabenchError(
            f"settings[{name!r}] holds an array ({pickler.array_type.__name__}), and settings are not audited. "
            "Declare data about the nodes as an input: pass row_inputs={'NAME': array} or column_inputs, and read "
            "view.rows.inputs['NAME']. Pass a few hyperparameters as a list of numbers."
        )


def encode_value(value: Any) -> Any:
    """Return `value` as JSON data. An object without a JSON form becomes `"Name#digest"`, a digest of its content."""
    if isinstance(value, Enum):
        return encode_value(value.value)
    if isinstance(value, np.number | np.bool):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if type(value) in (list, tuple):
        return [*map(encode_value, value)]
    if type(value) in (set, frozenset):
        return sorted(map(encode_value, value), key=json.dumps)
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {key: encode_value(item) for key, item in value.items()}
    if isinstance(value, PurePath | Decimal | date | time | timedelta):
        from pydantic_core import to_jsonable_python

        return to_jsonable_python(value, fallback=str)
    name = getattr(value, "__name__", type(value).__name__)
    try:
        _ContentPickler(content := io.BytesIO()).dump(value)
    except Exception:  # Only a default gets here, as `check_setting` refuses other values. The source identifies it.
        return name
    return f"{name}#{digest(content.getvalue())[:12]}"
