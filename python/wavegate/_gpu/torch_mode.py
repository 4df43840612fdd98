"""The function mode through which PyTorch's CPU tensors pass for a GPU's.

A mode sees every call from Python into PyTorch, and is off while it handles one. So PyTorch's own code
finds plain CPU tensors, and only its callers are told otherwise.
"""

import functools
import time
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils import _device as default_device

from . import device, dlpack, memory, torch_graphs, torch_ops
from .memory import Side
from .torch_sides import GPU_DEVICE, ambient, copied_to, holder, is_on_gpu, requested_side, settle, side_of

Function = Callable[..., Any]
Keywords = dict[str, Any]
Handler = Callable[["GpuMode", Function, Any, Keywords], Any]

_Tensor = torch.Tensor

_handlers: dict[Any, Handler] = {}


class GpuMode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        #: Other threads keep the mode on their stacks after the GPU has gone.
        self.is_on = True

    def __torch_function__(
        self, function: Function, types: Any, arguments: Any = (), keywords: Keywords | None = None
    ) -> Any:
        __tracebackhide__ = True
        handler = _handlers.get(function, _call) if self.is_on else _pass
        return handler(self, function, arguments, keywords or {})


def _handles(*functions: Any) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        _handlers.update(dict.fromkeys(functions, handler))
        return handler

    return register


@_handles(
    *(
        getattr(_Tensor, name).__get__
        for name in ("dtype", "shape", "ndim", "requires_grad", "grad_fn", "layout")
    ),
    *(getattr(_Tensor, name) for name in ("data_ptr", "size", "stride", "dim", "numel", "element_size")),
    *(_Tensor.is_contiguous, _Tensor.untyped_storage, _Tensor.__len__, _Tensor.__hash__),
)
def _pass(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    __tracebackhide__ = True
    return function(*arguments, **keywords)


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    found = []
    for value in values:
        if isinstance(value, _Tensor):
            found.append(value)
        elif isinstance(value, list | tuple) and value and not isinstance(value[0], int | float):
            found += tensors_in(value)
    return found


def _call(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    """Any other function. Its results are where its `device` says, or else where its tensors are."""
    __tracebackhide__ = True
    inputs = tensors_in((*arguments, *keywords.values()))
    sides = [side_of(tensor) for tensor in inputs]
    is_on_the_gpu = Side.GPU in sides
    op = torch_ops.traits(getattr(function, "__name__", "").partition(".")[0])
    if is_on_the_gpu and op.is_one_sided and not ambient.is_in_backward:
        _refuse_mixing(inputs, sides)
    destination, keywords = _destination(function, keywords)
    # The tensors that a factory is given are only its sizes and values.
    follows_inputs = is_on_the_gpu and not _is_factory(function, arguments)
    side = destination or (Side.GPU if follows_inputs else Side.HOST)

    if _is_custom_op(function):
        result = _call_custom_op(mode, function, arguments, keywords, side)
    elif side is Side.GPU:
        result = _call_on_gpu(op, function, arguments, keywords, inputs)
    else:
        result = function(*arguments, **keywords)

    for tensor in tensors_in((result,)):
        if (
            settle(tensor, side)
            and side is Side.GPU
            and op.name in torch_ops.UNWRITTEN
            and tensor.layout is torch.strided
        ):
            memory.mark_unwritten(holder(tensor))
    return result


def _is_factory(function: Function, arguments: Any) -> bool:
    is_copy = function is torch.tensor and arguments and isinstance(arguments[0], _Tensor)
    return function in default_device._device_constructors() and not is_copy


def _call_on_gpu(
    op: torch_ops.Traits, function: Function, arguments: Any, keywords: Keywords, inputs: list[torch.Tensor]
) -> Any:
    __tracebackhide__ = True
    gpu = device.current()
    # The launches and ops within a backward pass count for themselves.
    if op.name == "backward":
        return function(*arguments, **keywords)
    gpu.journal.seconds_left()
    start = time.perf_counter()
    outer_side, ambient.side = ambient.side, Side.GPU
    try:
        result = torch_ops.run(op, function, arguments, keywords)
    finally:
        ambient.side = outer_side
    gpu.journal.spend(time.perf_counter() - start)
    if gpu.captured is not None and op.is_work:
        torch_graphs.note(torch_ops.repetition(op, function, arguments, keywords), inputs, result)
    return result


def _refuse_mixing(tensors: list[torch.Tensor], sides: list[Side]) -> None:
    __tracebackhide__ = True
    for tensor, side in zip(tensors, sides, strict=True):
        if side is not Side.GPU and tensor.is_cpu and tensor.dim() > 0 and tensor.numel() > 0:
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, cuda:0 and cpu!"
            )


def _destination(function: Function, keywords: Keywords) -> tuple[Side | None, Keywords]:
    """The side that a call asks for, and its keywords for the CPU."""
    wanted = keywords.get("device")
    if wanted is None and default_device.CURRENT_DEVICE and function in default_device._device_constructors():
        wanted = default_device.CURRENT_DEVICE
    side = requested_side(wanted)
    if side is Side.GPU:
        keywords = {**keywords, "device": torch.device("cpu")}
    if keywords.get("pin_memory"):
        return Side.PINNED, {**keywords, "pin_memory": False}
    return side, keywords


def _is_custom_op(function: Function) -> bool:
    if isinstance(function, torch._ops.OpOverloadPacket):
        return not function._qualified_op_name.startswith(("aten::", "prim", "profiler::"))
    return isinstance(function, torch._ops.OpOverload) and _is_custom_op(function.overloadpacket)


def _call_custom_op(mode: GpuMode, op: Any, arguments: Any, keywords: Keywords, side: Side) -> Any:
    """Calls a library's op with the mode on again, and picks what it registered for CUDA in Python."""
    __tracebackhide__ = True
    if isinstance(op, torch._ops.OpOverloadPacket):
        overload = torch._C._jit_resolve_packet(op._qualified_op_name, *arguments, **keywords)
        op = getattr(op, overload or "default")
    name = op.name()
    if not torch._C._dispatch_has_kernel(name):
        return op(*arguments, **keywords)
    if side is Side.GPU and f"{name.replace('::', '/')}/CUDA" in torch.library._impls:
        kinds = torch._C.DispatchKey
        keys = torch._C.DispatchKeySet(kinds.CUDA)
        if not torch._C._dispatch_tls_is_dispatch_key_excluded(kinds.AutogradFunctionality):
            keys = keys.add(kinds.AutogradCUDA)
        if torch._C._dispatch_has_kernel_for_dispatch_key(name, kinds.ADInplaceOrView):
            keys = keys.add(kinds.ADInplaceOrView)
        with mode:
            return op.redispatch(keys, *arguments, **keywords)
    with mode:
        return torch._C._dispatch_call_boxed(op._handle, *arguments, **keywords)


def _answer(function: Any, answer: Any) -> None:
    """Has a GPU's tensor give `answer` to a question without arguments."""

    @_handles(function)
    def ask(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
        return answer if is_on_gpu(arguments[0]) else function(*arguments, **keywords)


_answer(_Tensor.device.__get__, GPU_DEVICE)
_answer(_Tensor.is_cuda.__get__, True)
_answer(_Tensor.is_cpu.__get__, False)
_answer(_Tensor.get_device, 0)
_answer(torch.get_device, 0)


@_handles(_Tensor.is_pinned)
def _is_pinned(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> bool:
    return side_of(arguments[0]) is Side.PINNED


@_handles(_Tensor.pin_memory)
def _pin(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> torch.Tensor:
    tensor = arguments[0]
    if is_on_gpu(tensor):
        raise RuntimeError("cannot pin a tensor on cuda:0; only dense CPU tensors can be pinned")
    return tensor if side_of(tensor) is Side.PINNED else copied_to(tensor, Side.PINNED)


@_handles(torch.device, torch._C._nn._parse_to)
def _name_a_device(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    """A bare index means the GPU. `Module.to` also takes a tensor's device."""
    if arguments and type(arguments[0]) is int:
        arguments = (torch.device("cuda", arguments[0]), *arguments[1:])
    elif arguments and isinstance(arguments[0], _Tensor) and is_on_gpu(arguments[0]):
        arguments = (GPU_DEVICE, arguments[0].dtype, *arguments[1:])
    if type(keywords.get("device")) is int:
        keywords = {**keywords, "device": torch.device("cuda", keywords["device"])}
    return function(*arguments, **keywords)


def _moved(source: torch.Tensor, converted: torch.Tensor, side: Side | None) -> torch.Tensor:
    """Brings `converted`, which PyTorch made of `source` on the CPU, to `side`, or leaves it beside `source`."""
    own = Side.GPU if is_on_gpu(source) else Side.HOST
    settle(converted, own)
    return converted if side in (None, own) or not converted.is_cpu else copied_to(converted, side or own)


@_handles(_Tensor.to, _Tensor.type_as)
def _to(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> torch.Tensor:
    __tracebackhide__ = True
    tensor, *rest = arguments
    side_of(tensor)
    side, keywords = _destination(function, keywords)
    other = rest[0] if rest else keywords.get("other", keywords.get("tensor"))
    if isinstance(other, _Tensor):
        side = Side.GPU if is_on_gpu(other) else Side.HOST
    elif rest and requested_side(other) is not None:
        side = requested_side(other)
        rest[0] = torch.device("cpu")
    convert = functools.partial(function, tensor, *rest, **keywords)
    result = _moved(tensor, convert(), side)
    torch_graphs.note(convert, [tensor], result)
    return result


@_handles(_Tensor.cuda)
def _cuda(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> torch.Tensor:
    __tracebackhide__ = True
    tensor, *rest = arguments
    requested_side(rest[0] if rest else keywords.get("device"))
    return _moved(
        tensor, tensor.cpu(memory_format=keywords.get("memory_format", torch.preserve_format)), Side.GPU
    )


@_handles(_Tensor.cpu)
def _cpu(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> torch.Tensor:
    __tracebackhide__ = True
    return _moved(arguments[0], function(*arguments, **keywords), Side.HOST)


@_handles(torch.as_tensor, torch.asarray)
def _as_tensor(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> torch.Tensor:
    """These share the memory of a tensor or an array where they can."""
    __tracebackhide__ = True
    data = arguments[0] if arguments else keywords.get("data", keywords.get("obj"))
    side, keywords = _destination(function, keywords)
    result = function(*arguments, **keywords)
    return _moved(data if isinstance(data, _Tensor) else result, result, side)


@_handles(_Tensor.type)
def _type(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    """The old names of types, such as `torch.cuda.FloatTensor`, say the side too."""
    __tracebackhide__ = True
    tensor, *rest = arguments
    wanted = rest[0] if rest else keywords.get("dtype")
    if wanted is None:
        name = function(tensor)
        return name.replace("torch.", "torch.cuda.") if is_on_gpu(tensor) else name
    if isinstance(wanted, torch.dtype):
        return _to(mode, _Tensor.to, (tensor, wanted), {})
    name = wanted if isinstance(wanted, str) else f"{wanted.__module__}.{wanted.__name__}"
    side = Side.GPU if ".cuda." in name else Side.HOST
    return _moved(tensor, function(tensor, name.replace(".cuda.", ".")), side)


@_handles(_Tensor.numpy, _Tensor.__array__)
def _numpy(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    __tracebackhide__ = True
    tensor, *rest = arguments
    if is_on_gpu(tensor):
        if not keywords.get("force"):
            raise TypeError(
                "can't convert cuda:0 device type tensor to numpy. "
                "Use Tensor.cpu() to copy the tensor to host memory first."
            )
        tensor = tensor.detach().clone()
    return function(tensor, *rest, **keywords)


@_handles(_Tensor.__dlpack__)
def _export(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    """FlyDSL takes a capsule of the CPU for a placeholder, and launches nothing on it."""
    tensor = arguments[0]
    if not is_on_gpu(tensor):
        return function(*arguments, **keywords)
    on_cpu = {**keywords, "stream": None, "dl_device": None}
    if keywords.get("dl_device") == (dlpack.CPU, 0):
        return function(copied_to(tensor, Side.HOST), **on_cpu)
    capsule = function(tensor, **on_cpu)
    dlpack.set_device_type(capsule, dlpack.ROCM)
    return capsule


@_handles(_Tensor.__dlpack_device__)
def _exported_device(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    kind, index = function(*arguments)
    return (type(kind)(dlpack.ROCM), 0) if is_on_gpu(arguments[0]) else (kind, index)


@_handles(_Tensor.__repr__)
def _show(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    with mode:
        return torch._tensor_str._str(*arguments, **keywords)


@_handles(_Tensor.grad.__get__, _Tensor._grad.__get__)
def _gradient(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    gradient = function(*arguments)
    _put_beside(gradient, arguments[0])
    return gradient


@_handles(torch.autograd.grad)
def _gradients(mode: GpuMode, function: Function, arguments: Any, keywords: Keywords) -> Any:
    __tracebackhide__ = True
    gradients = function(*arguments, **keywords)
    for gradient, tensor in zip(gradients, arguments[1], strict=False):
        _put_beside(gradient, tensor)
    return gradients


def _put_beside(gradient: Any, tensor: Any) -> None:
    """A gradient is always on the side of its tensor."""
    if isinstance(gradient, _Tensor) and isinstance(tensor, _Tensor):
        side = Side.GPU if is_on_gpu(tensor) else Side.HOST
        if memory.side_of(holder(gradient)) is not side:
            memory.mark(holder(gradient), side)
