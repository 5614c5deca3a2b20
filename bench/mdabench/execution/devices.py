"""Chooses the device and the batch size. Torch is imported only if it may have a GPU to offer."""

import importlib.metadata
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from mdabench.registry.provenance import processor
from mdabench.support.errors import MdabenchError, unknown_name

DEVICES = ("auto", "cpu", "cuda")
_MAX_BATCH = 64  # an H200 is no faster for each fold beyond this
_MAX_GPU_WORKERS, _GPU_BYTES_PER_WORKER = 6, 8 << 30
# Generous for the built-in models: float32 values held per fold, for each pair of nodes and for each node.
_VALUES_PER_NODE_PAIR, _VALUES_PER_NODE = 12, 8192


@cache
def has_cuda() -> bool:
    """Whether a GPU is there and works: a build of torch may see one that it has no kernels for."""
    if importlib.metadata.version("torch").endswith("+cpu"):
        return False
    import torch

    if not torch.cuda.is_available():
        return False
    try:
        return bool((torch.ones(2, 2, device="cuda") @ torch.ones(2, device="cuda")).sum() == 4)
    except RuntimeError as error:
        problem = str(error).strip().partition("\n")[0]
        print(f"torch cannot use this GPU ({problem}), which leaves the CPU.", file=sys.stderr)
        return False


def uses_gpu(device: str, gpu_is_there: Callable[[], bool] = has_cuda) -> bool:
    if device not in DEVICES:
        raise unknown_name("device", device, DEVICES)
    available = device != "cpu" and gpu_is_there()
    if device == "cuda" and not available:
        raise MdabenchError(
            "--device cuda was asked for, but torch sees no GPU that it can use. Use --device cpu, "
            "or install a CUDA build of torch on a machine with an NVIDIA driver."
        )
    return available


def device_name(device: str) -> str:
    if device == "cpu":
        return processor()
    import torch

    return torch.cuda.get_device_name()


def workers_for(device: str, cores: int) -> int:
    """Several workers share a GPU, since preparing a batch on the host takes as long as training it, or longer."""
    if device == "cpu":
        return cores
    import torch

    _, total = torch.cuda.mem_get_info()
    return max(1, min(_MAX_GPU_WORKERS, cores // 2, total // _GPU_BYTES_PER_WORKER))


def batch_size_for(device: str, nodes: int, workers: int = 1) -> int:
    """How many folds each worker trains at once. A CPU is fastest with one, which stays in its caches."""
    if device == "cpu":
        return 1
    import torch

    torch.cuda.empty_cache()
    free, _ = torch.cuda.mem_get_info()
    per_fold = 4 * (_VALUES_PER_NODE_PAIR * nodes**2 + _VALUES_PER_NODE * nodes)
    return max(1, min(_MAX_BATCH, int(0.8 * free) // (per_fold * workers)))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def is_out_of_memory(error: BaseException | None) -> bool:
    return "torch" in sys.modules and isinstance(error, sys.modules["torch"].OutOfMemoryError)
