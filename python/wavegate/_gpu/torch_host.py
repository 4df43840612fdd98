"""Makes PyTorch believe that it has the simulated GPU. Its own ops run on the CPU."""

import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import torch
from torch.overrides import _get_current_function_mode_stack, _pop_mode, _push_mode

from .._hosts.patching import around
from . import device, dlpack, memory, torch_cuda, torch_profiler
from .memory import Side
from .torch_mode import GpuMode, tensors_in
from .torch_sides import ambient, holder, is_on_gpu, settle

#: `torch.serialization` asks the handlers with low numbers first; the CPU's has 10.
_SERIALIZATION_PRIORITY = 1


def _enter_in_all_threads(undo: ExitStack, mode: GpuMode) -> None:
    """A mode belongs to one thread. Those that are running already cannot be given it."""
    _push_mode(mode)

    def leave() -> None:
        mode.is_on = False
        stack = [_pop_mode() for _ in _get_current_function_mode_stack()]
        for other in reversed(stack):
            if other is not mode:
                _push_mode(other)

    undo.callback(leave)

    @around(undo, threading.Thread, "_bootstrap_inner")
    def run_in_mode(original: Callable[[Any], None], thread: threading.Thread) -> None:
        # The mode is left before the thread is seen to end, since PyTorch may not free it at exit.
        run = thread.run

        def run_inside() -> None:
            del thread.run
            with mode:
                run()

        thread.run = run_inside  # type: ignore[method-assign]
        original(thread)


def _entered(mode: GpuMode) -> AbstractContextManager[Any]:
    return nullcontext() if mode in _get_current_function_mode_stack() else mode


def _enter_in_hooks(undo: ExitStack, mode: GpuMode) -> None:
    """An op calls the hook that packs its saved tensors while the mode is off. Checkpoints compare devices there."""

    @around(undo, torch._C._autograd, "_push_saved_tensors_default_hooks")
    def push(original: Callable[..., None], pack: Callable[[Any], Any], unpack: Callable[[Any], Any]) -> None:
        def pack_in_mode(tensor: torch.Tensor) -> Any:
            with _entered(mode):
                return pack(tensor)

        original(pack_in_mode, unpack)


def _follow_unseen_calls(undo: ExitStack) -> None:
    """No mode sees into TorchScript, nor the import of a tensor through DLPack."""

    def call_script(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        if any(map(is_on_gpu, tensors_in((*arguments, *keywords.values())))):
            for tensor in tensors_in((result,)):
                settle(tensor, Side.GPU)
        return result

    for kind in (torch._C.ScriptFunction, torch._C.ScriptMethod):
        around(undo, kind, "__call__")(call_script)

    @around(undo, torch._C, "_from_dlpack")
    def import_capsule(original: Callable[..., Any], capsule: object) -> Any:
        dlpack.set_device_type(capsule, dlpack.CPU)
        tensor = original(capsule)
        owner = memory.storage_at(tensor.data_ptr())
        if owner is not None and memory.side_of(owner) is Side.GPU:
            memory.mark(holder(tensor), Side.GPU)
        return tensor


def _enter_in_backward(undo: ExitStack, mode: GpuMode) -> None:
    """`backward` is itself a call that the mode handles, so the mode is off by the time the engine starts."""

    @around(undo, torch.autograd, "_engine_run_backward")
    def run_in_mode(original: Callable[..., Any], roots: Any, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        before = ambient.side, ambient.is_in_backward
        is_on_host = all(isinstance(root, torch.Tensor) and not is_on_gpu(root) for root in roots)
        if not is_on_host and device.current().captured is not None:
            device.current().lacks("graphs of a backward pass")
        ambient.side = Side.HOST if is_on_host else Side.GPU
        ambient.is_in_backward = True
        try:
            with _entered(mode):
                return original(roots, *arguments, **keywords)
        finally:
            ambient.side, ambient.is_in_backward = before


def _compile_nothing(undo: ExitStack) -> None:
    """Inductor would generate code for the CPU, and Dynamo cannot trace the mode."""
    has_warned = False

    def eager(model: Any) -> Any:
        nonlocal has_warned
        if not has_warned:
            has_warned = True
            warnings.warn("on the simulated GPU, `torch.compile` leaves its function eager", stacklevel=4)
        return model

    @around(undo, torch, "compile")
    def compile(original: Callable[..., Any], model: Any = None, **options: Any) -> Any:
        return eager if model is None else eager(model)

    if "torch._dynamo" in sys.modules:
        undo.enter_context(torch.compiler.set_stance("force_eager"))


def _save_and_load_sides(undo: ExitStack) -> None:
    def location(storage: Any) -> str | None:
        return "cuda:0" if memory.side_of(storage) is Side.GPU else None

    def restore(storage: Any, location: str) -> Any:
        if not location.startswith("cuda"):
            return None
        memory.mark(storage, Side.GPU)
        return storage

    torch.serialization.register_package(_SERIALIZATION_PRIORITY, location, restore)
    undo.callback(torch.serialization._package_registry.remove, (_SERIALIZATION_PRIORITY, location, restore))


def attach(undo: ExitStack) -> None:
    mode = GpuMode()
    torch_cuda.attach(undo)
    torch_profiler.attach(undo)
    _enter_in_all_threads(undo, mode)
    _enter_in_backward(undo, mode)
    _enter_in_hooks(undo, mode)
    _follow_unseen_calls(undo)
    _compile_nothing(undo)
    _save_and_load_sides(undo)
