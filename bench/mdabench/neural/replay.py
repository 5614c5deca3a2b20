"""CUDA graphs. On small batches a GPU spends most of an epoch waiting for Python to launch its kernels."""

from collections.abc import Callable

import torch

_WARM_UP_CALLS = 2
"""Libraries set themselves up in their first calls, which cannot be recorded."""


class Replay[T]:
    """Does some work by recording its kernels once and replaying them. Each replay overwrites the last result."""

    def __init__(self, *, enabled: bool) -> None:
        self._enabled, self._calls = enabled, 0
        self._recording: tuple[torch.cuda.CUDAGraph, T] | None = None

    def __call__(self, work: Callable[[], T]) -> T:
        self._calls += 1
        if not self._enabled or self._calls <= _WARM_UP_CALLS:
            return work()
        if self._recording is None:
            with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
                self._recording = graph, work()
        graph, result = self._recording
        graph.replay()
        return result
