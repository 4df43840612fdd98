"""What stands in for `torch.cuda` and `torch.accelerator`: one device, on which all streams run in order."""

import contextlib
import importlib.util
import itertools
import sys
import threading
import time
import types
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import torch
import torch.utils._triton

from .._hosts.patching import around, replace
from . import device, torch_graphs, torch_ops
from .memory import Side, Usage
from .torch_sides import GPU_DEVICE, requested_side

#: The ROCm release that PyTorch claims to be built for.
_HIP_VERSION = "7.1.0"
#: The parts of PyTorch that would go on to use the real driver, and so are told the truth.
_TOLD_THE_TRUTH = (
    "torch._",
    "torch.utils._",
    "torch.utils.data",
    "torch.profiler",
    "torch.autograd.profiler",
)
_LEGACY_TYPES = [
    f"{kind}Tensor" for kind in "BFloat16 Bool Byte Char Double Float Half Int Long Short".split()
]
_SHORTEST_MILLISECONDS = 1e-3


class Stream:
    _handles = itertools.count(1)
    device = GPU_DEVICE
    device_index = 0

    def __init__(self, device: Any = None, priority: int = 0, **_: Any) -> None:
        self.priority = priority
        self.cuda_stream = self.stream_id = next(self._handles)
        self._outer: list[Stream] = []

    def synchronize(self) -> None:
        pass

    def wait_stream(self, stream: "Stream") -> None:
        pass

    def wait_event(self, event: "Event") -> None:
        pass

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return torch_graphs.is_capturing()

    def record_event(self, event: "Event | None" = None) -> "Event":
        event = event or Event()
        event.record(self)
        return event

    def __enter__(self) -> "Stream":
        self._outer.append(_streams.current)
        _streams.current = self
        return self

    def __exit__(self, *_: object) -> None:
        _streams.current = self._outer.pop()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return hash(self.cuda_stream)

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"


def _external_stream(stream_ptr: int, device: Any = None, **_: Any) -> Stream:
    stream = Stream()
    stream.cuda_stream = stream.stream_id = stream_ptr
    return stream


_DEFAULT_STREAM = _external_stream(0)


class _Streams(threading.local):
    current = _DEFAULT_STREAM


_streams = _Streams()


class Event:
    """Its times are those of the simulation, and say nothing of a GPU."""

    device = GPU_DEVICE

    def __init__(self, *_: Any, **__: Any) -> None:
        self._time: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        self._time = time.perf_counter()

    def wait(self, stream: Stream | None = None) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def query(self) -> bool:
        return True

    def elapsed_time(self, end_event: "Event") -> float:
        if self._time is None or end_event._time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return max((end_event._time - self._time) * 1000, _SHORTEST_MILLISECONDS)


class _DeviceContext(contextlib.nullcontext[None]):
    idx = 0

    def __init__(self, device: Any) -> None:
        super().__init__()
        _require_the_gpu(device)


def _require_the_gpu(device: Any = None) -> None:
    if device is not None and device != -1 and requested_side(device) is not Side.GPU:
        raise ValueError(f"Expected a cuda device, but got: {device}")


def _divert(undo: ExitStack, name: str, default_device: str, for_the_gpu: type) -> None:
    """Replaces a class of `torch`, whose constructor no mode sees, by one that calls `for_the_gpu` if asked for it."""
    real = getattr(torch._C, name)

    def construct(kind: type, *arguments: Any, **keywords: Any) -> Any:
        if kind is not stand_in:
            return type.__call__(kind, *arguments, **keywords)
        wanted = arguments[0] if arguments else keywords.get("device")
        is_ours = requested_side(wanted or default_device) is Side.GPU
        return (for_the_gpu if is_ours else real)(*arguments, **keywords)

    def is_subclass(kind: type, other: type) -> bool:
        return issubclass(other, (real, for_the_gpu)) if kind is stand_in else kind in other.__mro__

    behaviour = {
        "__call__": construct,
        "__subclasscheck__": is_subclass,
        "__instancecheck__": lambda kind, instance: is_subclass(kind, type(instance)),
    }
    metaclass = type(f"{name}Type", (type(real),), behaviour)
    stand_in = metaclass(name, (real,), {"__module__": "torch"})
    replace(undo, torch, name, stand_in)


class _GpuGenerator(torch._C.Generator):  # type: ignore[misc]
    device = GPU_DEVICE

    def __new__(cls, device: Any) -> Any:
        return super().__new__(cls)


class _LegacyType(type):
    """The kind of `torch.cuda.FloatTensor` and its relatives."""

    def __call__(cls, *arguments: Any) -> Any:
        return getattr(torch, cls.__name__)(*arguments).cuda()

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, getattr(torch, cls.__name__)) and instance.is_cuda


def _properties(index: Any = None) -> types.SimpleNamespace:
    _require_the_gpu(index)
    known = device.current().properties
    return types.SimpleNamespace(
        name=known["name"],
        gcnArchName=known["target_id"],
        major=known["major"],
        minor=known["minor"],
        total_memory=known["memory_bytes"],
        multi_processor_count=known["multiprocessors"],
        warp_size=known["wave"],
        L2_cache_size=known["l2_bytes"],
        shared_memory_per_block=known["lds_bytes"],
        shared_memory_per_block_optin=known["lds_bytes"],
        shared_memory_per_multiprocessor=known["lds_bytes"],
        regs_per_multiprocessor=known["registers_per_multiprocessor"],
        max_threads_per_block=known["max_threads_per_block"],
        max_threads_per_multi_processor=known["max_threads_per_multiprocessor"],
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=uuid.UUID(int=0),
        pci_bus_id=0,
        pci_device_id=0,
        pci_domain_id=0,
    )


def _nothing(*_: Any, **__: Any) -> None:
    pass


def _has_triton() -> bool:
    return importlib.util.find_spec("triton") is not None


def _set_stream(stream: Stream | None) -> None:
    _streams.current = stream or _streams.current


def _reset_peak(device: Any = None) -> None:
    Usage.peak = Usage.now


def _memory_statistics(device: Any = None) -> dict[str, int]:
    statistics = {}
    for kind in ("allocated_bytes", "reserved_bytes", "active_bytes"):
        statistics[f"{kind}.all.current"] = Usage.now
        statistics[f"{kind}.all.peak"] = Usage.peak
    return statistics


def _free_and_total(device: Any = None) -> tuple[int, int]:
    total = _properties().total_memory
    return max(total - Usage.now, 0), total


def _seed(seed: int) -> None:
    torch_ops.generator.manual_seed(int(seed))


def _no_graphed_callables(*_: Any, **__: Any) -> None:
    __tracebackhide__ = True
    device.current().lacks("graphs of a backward pass")


@contextlib.contextmanager
def _no_range(*_: Any, **__: Any) -> Iterator[None]:
    yield


#: The functions that `torch.cuda` and `torch.accelerator` both have.
_SHARED: dict[str, Callable[..., Any]] = {
    "is_available": lambda: True,
    "device_count": lambda: 1,
    "synchronize": _nothing,
    "empty_cache": _nothing,
    "current_stream": lambda device=None: _streams.current,
    "set_stream": _set_stream,
    "memory_allocated": lambda device=None: Usage.now,
    "memory_reserved": lambda device=None: Usage.now,
    "max_memory_allocated": lambda device=None: Usage.peak,
    "max_memory_reserved": lambda device=None: Usage.peak,
    "memory_stats": _memory_statistics,
    "reset_peak_memory_stats": _reset_peak,
    "reset_accumulated_memory_stats": _nothing,
}

_CUDA: dict[str, Any] = {
    **_SHARED,
    **dict.fromkeys(("init", "_lazy_init", "ipc_collect", "_sleep", "set_sync_debug_mode"), _nothing),
    "CUDAGraph": torch_graphs.CUDAGraph,
    "graph": torch_graphs.graph,
    "graph_pool_handle": torch_graphs.pool_handle,
    "make_graphed_callables": _no_graphed_callables,
    "Stream": Stream,
    "ExternalStream": _external_stream,
    "get_stream_from_external": _external_stream,
    "Event": Event,
    "stream": lambda stream: stream or contextlib.nullcontext(),
    "default_stream": lambda device=None: _DEFAULT_STREAM,
    "is_current_stream_capturing": torch_graphs.is_capturing,
    "device": _DeviceContext,
    "device_of": lambda _: contextlib.nullcontext(),
    "_initialized": True,
    "current_device": lambda: 0,
    "set_device": _require_the_gpu,
    "get_device_properties": lambda device=None: _properties(device),
    "get_device_name": lambda device=None: _properties(device).name,
    "get_device_capability": lambda device=None: (_properties(device).major, _properties(device).minor),
    "get_arch_list": lambda: [device.current().processor],
    "is_bf16_supported": lambda including_emulation=True: True,
    "memory_summary": lambda device=None, abbreviated=False: f"{Usage.now} bytes on a simulated GPU",
    "mem_get_info": _free_and_total,
    "reset_max_memory_allocated": _reset_peak,
    "set_per_process_memory_fraction": _nothing,
    "default_generators": (torch_ops.generator,),
    "manual_seed": _seed,
    "manual_seed_all": _seed,
    "seed": torch_ops.generator.seed,
    "seed_all": torch_ops.generator.seed,
    "initial_seed": torch_ops.generator.initial_seed,
    "get_rng_state": lambda device="cuda": torch_ops.generator.get_state(),
    "get_rng_state_all": lambda: [torch_ops.generator.get_state()],
    "set_rng_state": lambda new_state, device="cuda": torch_ops.generator.set_state(new_state),
    "set_rng_state_all": lambda new_states: torch_ops.generator.set_state(next(iter(new_states))),
}

_ACCELERATOR: dict[str, Callable[..., Any]] = {
    **_SHARED,
    "current_device_index": lambda: 0,
    "set_device_index": _require_the_gpu,
    "current_accelerator": lambda check_available=False: torch.device("cuda"),
    "device_index": _DeviceContext,
    "get_memory_info": _free_and_total,
}


def _answer_outsiders(
    undo: ExitStack, module: Any, name: str, answer: Any, truthful: tuple[str, ...]
) -> None:
    """Replaces a function for all callers but the modules whose names start with one of `truthful`."""

    @around(undo, module, name)
    def by_caller(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        caller = sys._getframe(2).f_globals.get("__name__", "")
        return (original if caller.startswith(truthful) else answer)(*arguments, **keywords)


def attach(undo: ExitStack) -> None:
    torch_ops.generator.manual_seed(torch.initial_seed())
    replace(undo, torch.version, "hip", _HIP_VERSION)
    replace(undo, torch.version, "cuda", None)
    replace(undo, torch.Tensor, "record_stream", _nothing)
    _divert(undo, "Generator", "cpu", _GpuGenerator)
    _divert(undo, "Stream", "cuda", Stream)
    _divert(undo, "Event", "cuda", Event)
    replace(undo, torch._C, "_cuda_getCurrentRawStream", lambda _: _streams.current.cuda_stream)
    for name, value in _CUDA.items():
        if name == "is_available":
            _answer_outsiders(undo, torch.cuda, name, value, _TOLD_THE_TRUTH)
            continue
        for module in (torch.cuda, torch.cuda.memory, torch.cuda.random):
            if module is torch.cuda or name in getattr(module, "__all__", ()):
                replace(undo, module, name, value)
    for name in _LEGACY_TYPES:
        replace(undo, torch.cuda, name, _LegacyType(name, (), {"__module__": "torch.cuda"}))
    _answer_outsiders(undo, torch.backends.cuda, "is_built", lambda: True, ("torch.",))
    _answer_outsiders(undo, torch.utils._triton, "has_triton", _has_triton, ("torch.",))

    @around(undo, torch, "get_device_module")
    def device_module(original: Callable[..., Any], device: Any = None) -> Any:
        return original(device or "cuda")

    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        replace(undo, torch.cuda.nvtx, name, _nothing)
    replace(undo, torch.cuda.nvtx, "range", _no_range)
    for name, value in _ACCELERATOR.items():
        if hasattr(getattr(torch, "accelerator", None), name):
            _answer_outsiders(undo, torch.accelerator, name, value, ("torch.",))
