"""A GPU that is not there: kernels compile for it under the guard, and their launches run in the simulator."""

import functools
import importlib
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from types import TracebackType

from .._guard import Guard
from .._guard.choices import Choices
from .._hosts.imports import when_imported
from .._hosts.layers import Layers, repeat_in_workers
from .._hosts.patching import set_variable
from . import device
from .device import Configs, Gpu

#: The module whose import means that a host is in use, and the module here that attaches to it.
_HOSTS = {
    "torch": "torch_host",
    "triton": "triton_host",
    "flydsl": "flydsl_tuning",
    "flydsl.compiler": "flydsl_host",
}


def _attach(undo: ExitStack) -> None:
    def attach_to(adapter: str) -> None:
        importlib.import_module(f".{adapter}", __name__).attach(undo)

    # The first would keep kernels from the compiler, and the second would drop their IR.
    for name in ("TRITON_INTERPRET", "TRITON_STORE_BINARY_ONLY"):
        if name in os.environ:
            set_variable(undo, name, "0")
    for host, adapter in _HOSTS.items():
        when_imported(undo, host, functools.partial(attach_to, adapter))
    repeat_in_workers(undo, "wavegate's simulated GPU", _repetition)


def _repetition() -> list[Callable[[], object]]:
    gpu = device.current()
    return [functools.partial(simulate, gpu.target, configs=gpu.configs, allow=gpu.allow)]


_environment = ExitStack()


def _choose_the_newest() -> None:
    _environment.close()
    device.choose(_gpus.live[-1] if _gpus.live else None)
    if _gpus.live:
        processor = device.current().processor
        set_variable(_environment, "FLYDSL_GPU_ARCH", processor)
        # FlyDSL prefers this one, but build tools read it too.
        if "ARCH" in os.environ:
            set_variable(_environment, "ARCH", processor)


_gpus: Layers[Gpu] = Layers(_attach, _choose_the_newest)


class Simulation:
    """What `simulate` returns. Leaving its `with` block, or `remove`, undoes what that call did."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._guard = Guard(Choices(simulated=gpu.processor))
        try:
            _gpus.add(gpu)
        except BaseException:
            self._guard.remove()
            raise

    def remove(self) -> None:
        """Takes this GPU away. One that was there before it comes back."""
        _gpus.remove(self._gpu)
        self._guard.remove()

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.remove()


def simulate(target: str, *, configs: Configs = "first", allow: Iterable[str] = ()) -> Simulation:
    """From now on Triton, Gluon and FlyDSL launches run in the simulator, and PyTorch believes in that GPU.

    Kernels are compiled for `target` under the guard. A hazard raises `IllegalKernel` at the kernel's line,
    or gives a `KernelWarning`; `allow` names the codes to pass over. An autotuner takes the first
    configuration that fits, and with `configs="all"` runs and compares every one. As a context manager,
    it lasts for the block. Call it before importing a library that asks for the GPU as it loads.
    """
    return Simulation(Gpu(target, configs, allow))
