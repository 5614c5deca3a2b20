"""Carries plugins' code, and what holds it, to another process."""

import inspect
import io
from typing import Any

import cloudpickle

from mdabench.support.dgl_import import prepare_dgl_import


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        try:
            return super().reducer_override(value)
        except NameError:
            if not inspect.isfunction(value):
                raise
        # cloudpickle evaluates type hints, which fails for names that only type checkers import.
        import annotationlib  # here, since GPU images with Python 3.12 run the built-in models

        value.__annotations__ = annotationlib.get_annotations(value, format=annotationlib.Format.STRING)
        return super().reducer_override(value)


def pack(value: object) -> bytes:
    Packer(packed := io.BytesIO()).dump(value)
    return packed.getvalue()


def unpack(packed: bytes | memoryview) -> Any:
    prepare_dgl_import()  # unpacking imports what the plugin's file imported
    return cloudpickle.loads(packed)
