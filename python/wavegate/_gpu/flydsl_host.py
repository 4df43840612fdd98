"""Gives FlyDSL's compiled host code a runtime whose launches run in the simulator.

An exception cannot cross that code. So a launch is only noted, with a copy of its arguments, and runs once
the host code has returned.
"""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import flydsl
from flydsl._mlir.execution_engine import ExecutionEngine
from flydsl.compiler import jit_executor
from flydsl.runtime import device as flydsl_device
from flydsl.runtime.device_runtime import rocm

from .._diagnostic import IllegalKernel
from .._guard.flydsl_host import CODE_GENERATOR, TESTED, is_tested, rocm_folder
from .._hosts.findings import with_note
from .._hosts.flydsl_module import defines, kept_device_code
from .._hosts.patching import around, replace, set_variable, share_replacement
from . import device, memory, stand_ins

#: What the host code calls besides a launch. With launches in order and at once, none has work to do.
_IDLE_FUNCTIONS = [
    *(f"mgpuModule{verb}" for verb in ("Load", "LoadJIT", "Unload")),
    *(f"mgpuStream{verb}" for verb in ("Create", "Destroy", "Synchronize", "WaitEvent")),
    *(f"mgpuEvent{verb}" for verb in ("Create", "Destroy", "Synchronize", "Record")),
    "mgpuSetDefaultDevice",
]
#: It ignores its arguments and returns no null handle, and unlike a callback it may be called at exit.
_IDLE = ctypes.CDLL(None).getpid

_Pointer = ctypes.c_void_p
_SIZES = [ctypes.c_ssize_t] * 3
_AFTER_SIZES: list[Any] = [ctypes.c_int32, _Pointer, ctypes.POINTER(_Pointer), _Pointer, ctypes.c_size_t]
_GetFunction = ctypes.CFUNCTYPE(_Pointer, _Pointer, _Pointer)
_LaunchKernel = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *_SIZES, *_SIZES, *_AFTER_SIZES)
_LaunchCluster = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *_SIZES, *_SIZES, *_SIZES, *_AFTER_SIZES)


class _Launch(NamedTuple):
    kernel: device.Kernel
    arguments: list[bytes]
    shape: tuple[device.Sizes, device.Sizes, int]


class _Pending(threading.local):
    """The launches of the host code that this thread is running, and the failures to note one."""

    def __init__(self) -> None:
        self.launches: list[_Launch | BaseException] = []


_pending = _Pending()


class _Runtime:
    """The functions that one compiled module calls."""

    def __init__(self, module: Any) -> None:
        self._codes = kept_device_code(module)
        self._kernels: dict[str, device.Kernel] = {}
        self.functions = {
            **dict.fromkeys(_IDLE_FUNCTIONS, _IDLE),
            # The kernel's name serves as its handle.
            "mgpuModuleGetFunction": _GetFunction(lambda module, name: name),
            "mgpuLaunchKernel": _LaunchKernel(functools.partial(_noting, self._launch)),
            "mgpuLaunchClusterKernel": _LaunchCluster(functools.partial(_noting, self._launch_cluster)),
        }

    def _kernel(self, name: str) -> device.Kernel:
        if name not in self._kernels:
            code = next((code for code in self._codes or () if defines(code.ir, name)), None)
            if code is None:
                device.current().lacks(f"LLVM IR of `{name}`, which was not compiled for it")
            self._kernels[name] = device.Kernel(device.current(), CODE_GENERATOR, code, name)
        return self._kernels[name]

    def _launch(self, name: bytes, *rest: Any) -> _Launch:
        grid, block = rest[:3], rest[3:6]
        lds, _, values = rest[6:9]
        kernel = self._kernel(name.decode())
        sizes = [parameter.size for parameter in kernel.program.parameters]
        arguments = [ctypes.string_at(values[index], size) for index, size in enumerate(sizes)]
        return _Launch(kernel, arguments, (grid, block, lds))

    def _launch_cluster(self, name: bytes, *rest: Any) -> _Launch:
        if rest[:3] != (1, 1, 1):
            device.current().lacks("clusters of workgroups")
        return self._launch(name, *rest[3:])


def _noting(read: Callable[..., _Launch], *arguments: Any) -> None:
    try:
        _pending.launches.append(read(*arguments))
    except BaseException as error:
        _pending.launches.append(error)


class _Engine(ExecutionEngine):  # type: ignore[misc]
    def __init__(self, module: Any, *, shared_libs: list[str], **options: Any) -> None:
        super().__init__(module, shared_libs=shared_libs, **options)
        self._runtime = _Runtime(module)
        for name, function in self._runtime.functions.items():
            self.raw_register_runtime(name, ctypes.cast(function, _Pointer))


def _run(launch: _Launch) -> None:
    __tracebackhide__ = True
    storages = {}
    parameters = launch.kernel.program.parameters
    for index, (parameter, value) in enumerate(zip(parameters, launch.arguments, strict=True)):
        if (
            parameter.is_pointer
            and (storage := memory.storage_at(int.from_bytes(value, "little"))) is not None
        ):
            storages[f"argument {index}"] = storage
    device.current().launch(launch.kernel, launch.arguments, storages, launch.shape)


def _host_tensors(arguments: tuple[Any, ...]) -> list[int]:
    """The positions of the arguments that are tensors on the CPU."""
    tensors = (getattr(value, "torch_tensor", getattr(value, "dltensor", value)) for value in arguments)
    return [
        index for index, tensor in enumerate(tensors) if getattr(tensor, "is_cpu", False) and tensor.numel()
    ]


def _launch_afterwards(undo: ExitStack) -> None:
    @around(undo, jit_executor.CallState, "__call__")
    def call(original: Callable[..., Any], state: Any, arguments: tuple[Any, ...]) -> Any:
        __tracebackhide__ = True
        launches = _pending.launches = []
        result = original(state, arguments)
        try:
            for launch in launches:
                if isinstance(launch, BaseException):
                    raise launch
                _run(launch)
        except IllegalKernel as illegal:
            if on_host := _host_tensors(arguments):
                note = f"argument {on_host[0]} of the call is a CPU tensor, which a GPU cannot reach"
                raise IllegalKernel(with_note(found, note) for found in illegal.diagnostics) from None
            raise
        return result


def _accept_both_kinds_of_stream() -> None:
    """FlyDSL notes PyTorch's class of streams as it is imported, before or after that was replaced."""
    torch_cuda = sys.modules.get(f"{__package__}.torch_cuda")
    if torch_cuda is None:
        return
    from flydsl.compiler.jit_argument import JitArgumentRegistry, Stream

    for kind in (torch_cuda.Stream, sys.modules["torch.cuda.streams"].Stream):
        if kind not in JitArgumentRegistry.registry:
            JitArgumentRegistry.register(kind)(Stream)


def attach(undo: ExitStack) -> None:
    if not is_tested():
        raise RuntimeError(f"the simulated GPU needs FlyDSL {TESTED}, not {flydsl.__version__}")
    if not os.path.exists(os.path.join(rocm_folder(), "llvm/bin/ld.lld")):
        set_variable(undo, "ROCM_PATH", str(stand_ins.rocm(undo)))
    printing = Path(flydsl.__file__).parent / "_mlir/_mlir_libs/libmlir_c_runner_utils.so"
    replace(undo, jit_executor, "_resolve_runtime_libs", lambda: [str(printing)])
    replace(undo, jit_executor, "ExecutionEngine", _Engine)
    replace(undo, rocm, "_hip_get_device", lambda: 0)
    _launch_afterwards(undo)
    _accept_both_kinds_of_stream()

    @around(undo, flydsl_device, "get_rocm_device_count")
    def one(original: object) -> int:
        return 1

    share_replacement(undo, flydsl_device, "get_rocm_device_count")

    @around(undo, jit_executor, "_load_gpu_modules")
    def no_modules(original: object, engine: object) -> None:
        device.current().lacks("kernels that are linked with external libraries")

    @around(undo, jit_executor.CompiledArtifact, "max_blocks_per_cu")
    def no_occupancy(original: object, artifact: object) -> None:
        device.current().lacks("query of occupancy")
