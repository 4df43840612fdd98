"""Gives Triton a driver whose launches run in the simulator."""

import inspect
import math
import re
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import triton
from triton.backends.amd.compiler import HIPBackend
from triton.backends.amd.driver import HIPDriver
from triton.backends.compiler import GPUTarget
from triton.compiler import compiler
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime import _allocation, errors

from .._guard import choices
from .._guard.triton_host import code_generator
from .._guard.vetting import while_tuning
from .._hosts import triton_kernel
from .._hosts.flydsl_module import DeviceCode
from .._hosts.patching import around, keep_apart, replace, share_replacement
from . import device, stand_ins, triton_assumptions, tuning
from .triton_arguments import Arguments

_BENCHMARKS = ["do_bench", "do_bench_cudagraph", "do_bench_proton", "do_bench_cudagraph_proton"]


class _Function:
    """What a `CompiledKernel` holds in the place of HIP's handle."""

    def __init__(self, compiled: Any) -> None:
        self.description = triton_kernel.describe(compiled)
        code = DeviceCode(self.description.ir, self.description.target, self.description.wave)
        self.kernel = device.Kernel(device.current(), code_generator(), code, compiled.name)
        self.kernel.assumptions = triton_assumptions.tester_of(compiled)


class _Launcher:
    """Takes the place of `HIPLauncher`."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._signature = source.signature
        self._metadata = metadata

    def __call__(self, x: int, y: int, z: int, stream: int, function: _Function, _: Any, *rest: Any) -> None:
        __tracebackhide__ = True
        launch_metadata, enter_hook, exit_hook, *values = rest
        grid = int(x), int(y), int(z)
        description = function.description
        arguments = Arguments(self._signature, values, self._metadata)
        scratch = self._global_scratch(math.prod(grid), stream)
        arguments.add_pointer("the global scratch", scratch)
        if description.scratch_pointers == 2:
            if self._metadata.profile_scratch_size:
                device.current().lacks("profiling instrumentation")
            arguments.add_pointer("the profile scratch", None)
        if self._metadata.num_ctas > 1:
            device.current().lacks("clusters of workgroups")

        if enter_hook is not None:
            enter_hook(launch_metadata)
        # Triton's launcher passes over a grid with no workgroup.
        if math.prod(grid) > 0:
            shape = grid, (description.block, 1, 1), description.lds
            device.current().launch(function.kernel, arguments.values, arguments.storages, shape)
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def _global_scratch(self, programs: int, stream: int) -> Any:
        size = getattr(self._metadata, "global_scratch_size", None)
        if not size:
            return None
        allocate = _allocation._allocator
        if hasattr(allocate, "get"):
            allocate = allocate.get()
        return allocate(programs * size, self._metadata.global_scratch_align, stream)


class _Utils:
    def load_binary(self, *_: Any) -> tuple[object, None, int, int, int]:
        return None, None, 0, 0, device.current().properties["max_threads_per_block"]

    def unload_module(self, _: object) -> None:
        pass

    def get_device_properties(self, _: object) -> dict[str, Any]:
        properties = device.current().properties
        return {
            "max_shared_mem": properties["lds_bytes"],
            "max_num_regs": properties["registers_per_multiprocessor"],
            "multiprocessor_count": properties["multiprocessors"],
            "arch": properties["target_id"],
            "warpSize": properties["wave"],
            "max_threads_per_sm": properties["max_threads_per_multiprocessor"],
            "cooperativeLaunch": 1,
            **PLACEHOLDER_CLOCKS,
        }


#: Nothing is timed, but performance models divide by these. The rates are in kHz.
PLACEHOLDER_CLOCKS = {"sm_clock_rate": 1_000_000, "mem_clock_rate": 1_000_000, "mem_bus_width": 1024}


class _Driver(HIPDriver):  # type: ignore[misc]
    def __init__(self) -> None:
        # The real constructor compiles a C module against HIP.
        self.utils = _Utils()
        self.launcher_cls = _Launcher

    @staticmethod
    def is_active() -> bool:
        return True

    def get_current_target(self) -> Any:
        gpu = device.current()
        return GPUTarget("hip", gpu.processor, gpu.properties["wave"])

    def get_device_capability(self, _: object = None) -> tuple[int, int]:
        properties = device.current().properties
        return properties["major"], properties["minor"]

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, _: object) -> None:
        pass

    def get_current_stream(self, _: object = None) -> int:
        return 0

    def get_empty_cache_for_benchmark(self) -> Any:
        import torch

        return torch.empty(0, dtype=torch.int, device="cuda")


def _load_kernels(undo: ExitStack) -> None:
    @around(undo, compiler.CompiledKernel, "_init_handles")
    def load(original: Callable[[Any], None], compiled: Any) -> None:
        __tracebackhide__ = True
        if isinstance(compiled.function, _Function):
            return
        original(compiled)
        compiled.function = _Function(compiled)
        compiled.n_regs = _stated(compiled, "vgpr_count")
        compiled.n_spills = _stated(compiled, "private_segment_fixed_size") // 4

    # The original remembers the limit of device 0, whatever stands there.
    @around(undo, compiler, "max_shared_mem")
    def lds_bytes(original: object, _: int) -> int:
        return device.current().properties["lds_bytes"]


def _stated(compiled: Any, field: str) -> int:
    """A number from the metadata in the kernel's assembly."""
    stated = re.search(rf"\.{field}:\s+(\d+)", compiled.asm["amdgcn"])
    return int(stated[1]) if stated else 0


def _tune_without_a_clock(undo: ExitStack) -> None:
    autotuner = triton.runtime.Autotuner

    @around(undo, autotuner, "prune_configs")
    def choose(original: Callable[..., list[Any]], tuner: Any, keywords: dict[str, Any]) -> list[Any]:
        __tracebackhide__ = True
        configs = original(tuner, keywords)
        if keywords.get("warmup", True):
            return configs
        positional = dict(tuner.nargs)

        def launch(config: Any) -> None:
            __tracebackhide__ = True
            named = {**positional, **keywords, **config.all_kwargs()}
            if config.pre_hook:
                config.pre_hook(named)
            tuner.pre_hook(named, reset_only=True)
            while_tuning(tuner.fn.run, *positional.values(), **keywords, **config.all_kwargs())

        misfits = errors.OutOfResources, CompileTimeAssertionFailure
        return [
            tuning.choose(tuning.Tuner(tuner.base_fn, {**positional, **keywords}, launch, misfits), configs)
        ]

    @around(undo, autotuner, "_bench")
    def untimed(original: object, *_: Any, **__: Any) -> list[float]:
        return [1.0, 1.0, 1.0]

    @around(undo, autotuner, "check_disk_cache")
    def unstored(original: object, tuner: Any, key: Any, configs: Any, benchmark: Callable[[], None]) -> bool:
        benchmark()
        return False

    keep_apart(
        undo, autotuner, "cache", lambda: f"{choices.cache_key}-{device.current().configs}", lambda _: {}
    )


def _benchmark_once(undo: ExitStack) -> None:
    def once(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        call = inspect.signature(original).bind(*arguments, **keywords)
        call.apply_defaults()
        for tensor in call.arguments["grad_to_none"] or ():
            tensor.grad = None
        start = time.perf_counter()
        call.arguments["fn"]()
        times = [(time.perf_counter() - start) * 1000]
        return triton.testing._summarize_statistics(
            times, call.arguments["quantiles"], call.arguments["return_mode"]
        )

    for name in _BENCHMARKS:
        if hasattr(triton.testing, name):
            around(undo, triton.testing, name)(once)
            share_replacement(undo, triton.testing, name)


def _supply_a_linker(undo: ExitStack) -> None:
    """Triton 3.4 links with a program of ROCm's."""
    if not hasattr(HIPBackend, "path_to_rocm_lld"):
        return
    try:
        HIPBackend.path_to_rocm_lld()
    except Exception:
        linker = stand_ins.rocm(undo) / "llvm/bin/ld.lld"
        replace(undo, HIPBackend, "path_to_rocm_lld", staticmethod(lambda: linker))


def attach(undo: ExitStack) -> None:
    if triton_kernel.series(triton.__version__) < triton_kernel.OLDEST:
        oldest = "{}.{}".format(*triton_kernel.OLDEST)
        raise RuntimeError(f"the simulated GPU needs Triton {oldest} or later, not {triton.__version__}")
    drivers = triton.runtime.driver
    driver = _Driver()
    # Before 3.5 these are plain attributes; later they are behind properties.
    for name in ("active", "default"):
        replace(undo, drivers, name if name in vars(drivers) else f"_{name}", driver)
    _load_kernels(undo)
    _tune_without_a_clock(undo)
    _benchmark_once(undo)
    _supply_a_linker(undo)
