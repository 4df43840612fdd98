"""Turns arrays, tensors, structs and numbers into what the simulator takes: addresses, bytes and numbers."""

import ctypes
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple


class Address(NamedTuple):
    """An argument that is an address, for a pointer or an `i64`."""

    value: int


class Allocation(NamedTuple):
    """Bytes of this process that a kernel may access. Whoever names them keeps them alive."""

    address: int
    size: int
    name: str = ""
    is_writable: bool = True
    #: Whether bytes that `mark_unwritten` filled count as undefined.
    may_be_unwritten: bool = False


#: Triton's name for each float dtype of NumPy, `ml_dtypes` and PyTorch.
_TRITON_FLOATS = {
    "float16": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float64": "fp64",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e4m3fnuz": "fp8e4b8",
    "float8_e5m2": "fp8e5",
    "float8_e5m2fnuz": "fp8e5b16",
}


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _locate_tensor(tensor: Any, name: str) -> tuple[int, Allocation]:
    if tensor.device.type != "cpu":
        raise ValueError(f"{name} is a tensor on `{tensor.device}`, and only CPU tensors can be used")
    if tensor.layout != sys.modules["torch"].strided or tensor.is_conj() or tensor.is_neg():
        raise ValueError(f"{name} is a sparse, conjugated or negated view, whose bytes are not its values")
    storage = tensor.untyped_storage()
    return tensor.data_ptr(), Allocation(storage.data_ptr(), storage.nbytes(), name)


def _locate_array(array: Any, interface: dict[str, Any], name: str) -> tuple[int, Allocation]:
    kind = interface["typestr"]
    if kind[1] in "OV" and _has_field(interface["descr"], "|O") or kind[1] == "T":
        raise ValueError(f"{name} holds Python objects, and an array must hold numbers")
    if kind[0] == ">" or kind[1] == "V" and _has_field(interface["descr"], ">"):
        raise ValueError(f"{name} is big-endian, and a GPU is not")
    address, is_read_only = interface["data"]
    count = math.prod(interface["shape"])
    start, size = address, count * array.itemsize
    if count and interface["strides"]:
        reaches = [
            (length - 1) * stride
            for length, stride in zip(interface["shape"], interface["strides"], strict=True)
        ]
        start += sum(reach for reach in reaches if reach < 0)
        size = sum(map(abs, reaches)) + array.itemsize
    return address, Allocation(start, size, name, not is_read_only)


def _has_field(fields: list[Any], prefix: str) -> bool:
    return any(
        _has_field(kind, prefix) if isinstance(kind, list) else str(kind).startswith(prefix)
        for _, kind, *_ in fields
    )


def locate(value: Any, name: str) -> tuple[int, Allocation]:
    """The address of the first element of an array or a tensor, and its allocation."""
    if _is_tensor(value):
        return _locate_tensor(value, name)
    if not is_array(value):
        raise TypeError(f"{name} must be a NumPy array or a CPU tensor, not a `{type(value).__name__}`")
    return _locate_array(value, value.__array_interface__, name)


def is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.ndarray)


def variable(value: Any, name: str) -> tuple[Any, Allocation]:
    """The contents of a variable as an object to keep alive, and as that object's bytes."""
    if (
        isinstance(value, bytes | ctypes.Structure | ctypes.Array)
        or hasattr(value, "tobytes")
        and not is_array(value)
    ):
        data = value.tobytes() if hasattr(value, "tobytes") else bytes(value)
        kept = ctypes.create_string_buffer(data, len(data))
        return kept, Allocation(ctypes.addressof(kept), len(data), name, False)
    address, allocation = locate(value, f"the variable `{name}`")
    if not (value.is_contiguous() if _is_tensor(value) else value.flags.c_contiguous):
        raise ValueError(f"the variable `{name}` needs a contiguous array")
    return value, Allocation(address, value.nbytes, name, allocation.is_writable)


def argument(value: Any, name: str, is_pointer: bool, memory: list[Allocation]) -> Any:
    """`value` as the simulator takes it. The arrays in it are added to `memory`."""
    if value is None or isinstance(value, int | float | bytes | Address):
        return value
    if is_array(value) or _is_tensor(value):
        if value.ndim or is_pointer:
            address, allocation = locate(value, name)
            memory.append(allocation)
            return Address(address)
    elif isinstance(value, tuple):
        return [argument(member, f"{name}.{index}", False, memory) for index, member in enumerate(value)]
    elif isinstance(value, ctypes.Structure | ctypes.Union | ctypes.Array | bytearray):
        return bytes(value)
    if getattr(value, "shape", None) == ():
        item = value.item()
        return item if isinstance(item, int | float) else value.tobytes()
    kinds = "an array, a tensor, a number, a struct or `None`"
    raise TypeError(f"{name} must be {kinds}, not a `{type(value).__name__}`")


def _flattened(kinds: Iterable[Any]) -> Iterator[str]:
    for kind in kinds:
        if isinstance(kind, tuple):
            yield from _flattened(kind)
        elif kind != "constexpr":
            yield str(kind)


def triton_types(kernel: Any) -> list[str]:
    """The type of each parameter of a compiled Triton kernel, where it knows them."""
    source = getattr(kernel, "src", None)
    constants = {path[0] for path in getattr(source, "constants", ()) if len(path) == 1}
    kinds = enumerate(getattr(source, "signature", {}).values())
    return list(_flattened(kind for position, kind in kinds if position not in constants))


def float_mismatches(types: Sequence[str], values: Sequence[Any]) -> Iterator[str]:
    """A message for each float array whose parameter points to another float type."""
    if len(types) != len(values):
        return
    for index, (kind, value) in enumerate(zip(types, values, strict=True)):
        wanted = kind.removeprefix("*").removeprefix("k")
        if not kind.startswith("*") or wanted not in _TRITON_FLOATS.values() or not hasattr(value, "dtype"):
            continue
        dtype = value.dtype.type.__name__ if is_array(value) else str(value.dtype).removeprefix("torch.")
        if _TRITON_FLOATS.get(dtype, wanted) != wanted:
            yield f"argument {index} is an array of {dtype}, and the kernel was compiled for `{kind}`"
