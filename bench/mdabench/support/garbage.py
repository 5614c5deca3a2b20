"""Keeps Python's cycle collector from searching, again and again, objects that are all still in use."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For imports and look-up tables. A third of the time of importing torch is otherwise the collector's."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


def skip_collection_at_exit() -> None:
    """For the package's own processes. With torch imported, the last collections take most of a second."""

    @atexit.register
    def freeze() -> None:
        if "triton" not in sys.modules:  # it would print a long list of leaks
            gc.freeze()
