"""Which side a tensor is on, and how it moves to the other."""

import threading
from typing import Any

import torch

from . import memory
from .memory import Side

GPU_DEVICE = torch.device("cuda", 0)


class _Ambient(threading.local):
    #: The side of a storage that has no mark. Autograd and composite ops make tensors out of sight, and may
    #: show them to Python; those are on the side of the work that is under way.
    side = Side.HOST
    is_in_backward = False


ambient = _Ambient()


def holder(tensor: torch.Tensor) -> Any:
    """What carries the mark of `tensor`: its storage, or itself if it is sparse or a wrapper."""
    try:
        return torch._C.TensorBase.untyped_storage(tensor)
    except RuntimeError:
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            return holder(torch._C._functorch.get_unwrapped(tensor))
        return tensor


def side_of(tensor: torch.Tensor) -> Side:
    held = holder(tensor)
    side = memory.side_of(held)
    if side is None:
        side = ambient.side if tensor.is_cpu else Side.HOST
        memory.mark(held, side)
    return side


def is_on_gpu(tensor: torch.Tensor) -> bool:
    return side_of(tensor) is Side.GPU


def settle(tensor: torch.Tensor, side: Side) -> bool:
    """Puts `tensor` on `side` if its memory is new, and says whether it was."""
    held = holder(tensor)
    if memory.side_of(held) is not None or not tensor.is_cpu:
        return False
    memory.mark(held, side)
    return True


def address_and_storage(tensor: torch.Tensor) -> tuple[int, Any]:
    """The address of a kernel's argument, and its storage if a kernel can reach that."""
    with torch._C.DisableTorchFunction():
        return tensor.data_ptr(), None if side_of(tensor) is Side.HOST else holder(tensor)


def requested_side(device: Any) -> Side | None:
    """The side that a `device` argument names, if it names one of the two."""
    if isinstance(device, int) and not isinstance(device, bool):
        device = torch.device("cuda", device)
    elif isinstance(device, str):
        device = torch.device(device)
    elif not isinstance(device, torch.device):
        return None
    if device.type == "cuda" and device.index:
        raise RuntimeError(f"HIP error: invalid device ordinal; there is one simulated GPU, and no {device}")
    return {"cuda": Side.GPU, "cpu": Side.HOST}.get(device.type)


def copied_to(tensor: torch.Tensor, side: Side) -> torch.Tensor:
    """A copy of `tensor` on `side`, through which gradients find their way back."""
    if tensor.requires_grad and torch.is_grad_enabled():
        copy: torch.Tensor = _Transfer.apply(tensor, side)
    else:
        copy = tensor.clone()
    memory.mark(holder(copy), side)
    return copy


class _Transfer(torch.autograd.Function):  # type: ignore[misc]
    generate_vmap_rule = True

    @staticmethod
    def forward(tensor: torch.Tensor, side: Side) -> torch.Tensor:
        return tensor.clone()

    @staticmethod
    def setup_context(context: Any, inputs: tuple[torch.Tensor, Side], output: torch.Tensor) -> None:
        context.source = Side.GPU if is_on_gpu(inputs[0]) else Side.HOST

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        if context.source is Side.GPU:
            ambient.side = Side.GPU
        with torch._C.DisableTorchFunction():
            return copied_to(gradient, context.source), None

    @staticmethod
    def jvp(context: Any, tangent: torch.Tensor, _: None) -> torch.Tensor:
        return tangent.clone()
