"""The global random generators, seeded for one fit at a time."""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

# The generators belong to the process, so fits in two of its threads would draw from each other's.
ONE_AT_A_TIME = threading.RLock()


def with_global_seed[T](seed: int, work: Callable[[], T]) -> T:
    """Do `work` with the generators of Python, NumPy and torch seeded, and put the caller's states back."""
    with ONE_AT_A_TIME:
        had_torch = "torch" in sys.modules
        with _seeded(seed):
            result = work()
        # Importing torch for every model would cost seconds, so work that imports it by itself is done again.
        if not had_torch and _torch_has_drawn():
            with _seeded(seed):
                result = work()
        return result


def get_generator_states() -> dict[str, object]:
    """The state of each imported library's global generator, for telling whether a fit has drawn from it."""
    _, words, position, *_ = np.random.get_state()  # noqa: NPY002
    states: dict[str, object] = {"python": random.getstate(), "numpy": (np.asarray(words).tobytes(), position)}
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy().tobytes()
    return states


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
            restore.enter_context(torch.random.fork_rng(gpus))
            torch.manual_seed(seed)
        yield


def _torch_has_drawn() -> bool:
    if (torch := sys.modules.get("torch")) is None:
        return False
    untouched = torch.Generator().manual_seed(torch.initial_seed()).get_state()
    return bool(torch.cuda.is_initialized() or not torch.equal(torch.get_rng_state(), untouched))
