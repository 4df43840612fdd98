"""CUDA graphs: a capture notes each launch and each of PyTorch's ops, and a replay repeats them on the same memory.

A GPU runs nothing while it captures. Here everything must run, to give the tensors their shapes, so the
GPU's memory is put back afterwards.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from . import device, memory
from .torch_sides import holder


class CUDAGraph:
    def __init__(self, *_: Any, **__: Any) -> None:
        self._steps: list[Callable[[], object]] | None = None
        self._before = memory.Snapshot()

    def capture_begin(self, *_: Any, **__: Any) -> None:
        self._before.add(memory.visible())
        self._steps = device.current().captured = []

    def capture_end(self) -> None:
        device.current().captured = None
        self._before.restore()
        self._before = memory.Snapshot()

    def replay(self) -> None:
        __tracebackhide__ = True
        if self._steps is None:
            raise RuntimeError("Called CUDAGraph::replay without a preceding successful capture.")
        with torch.no_grad(), torch._C.DisableTorchFunction():
            for step in self._steps:
                step()

    def reset(self) -> None:
        self._steps = None

    def instantiate(self) -> None:
        pass

    def register_generator_state(self, generator: Any) -> None:
        pass

    def pool(self) -> tuple[int, int]:
        return pool_handle()


def pool_handle() -> tuple[int, int]:
    return 0, 0


def is_capturing() -> bool:
    return device.current().captured is not None


@contextlib.contextmanager
def graph(cuda_graph: CUDAGraph, *_: Any, **__: Any) -> Iterator[None]:
    cuda_graph.capture_begin()
    try:
        yield
    finally:
        cuda_graph.capture_end()


def note(call: Callable[[], Any], inputs: list[torch.Tensor], result: Any) -> None:
    """Adds an op to the graph that is being captured, if one is. Its new results keep their memory."""
    steps = device.current().captured
    if steps is None:
        return
    old = [holder(tensor) for tensor in inputs]

    def repeat() -> None:
        for kept, fresh in zip(tree_leaves(result), tree_leaves(call()), strict=True):
            if isinstance(kept, torch.Tensor) and not any(holder(kept) is each for each in old):
                kept.data.copy_(fresh)

    steps.append(repeat)
