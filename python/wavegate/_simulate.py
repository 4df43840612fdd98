"""Running a kernel in the simulator."""

import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from . import _native
from ._api import source_of
from ._diagnostic import IllegalKernel
from ._wanted import Versions, wanted

Sizes = int | Sequence[int]


class _Launch(NamedTuple):
    kernel: str | None
    grid: list[int]
    block: list[int]
    lds: int
    arguments: list[tuple[int] | int | float | None]
    arrays: list[bytes]
    max_steps: int | None


def _sizes(given: Sizes) -> list[int]:
    sizes = [operator.index(size) for size in (given if isinstance(given, Sequence) else [given])]
    if not 1 <= len(sizes) <= 3 or min(sizes) < 1:
        raise ValueError(f"a grid or block has one to three positive sizes, not {given!r}")
    return [*sizes, 1, 1][:3]


def run(
    kernel: Any,
    args: Sequence[Any] = (),
    *,
    grid: Sizes,
    block: Sizes | None = None,
    target: str | None = None,
    lds: int | None = None,
    name: str | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    max_steps: int | None = None,
    allow: Iterable[str] = (),
    clang_args: Iterable[str] = (),
) -> None:
    """Runs `kernel` in the simulator, and leaves its results in the NumPy arrays among `args`.

    `kernel` is LLVM IR text, a `Path`, or a compiled Triton kernel, which knows its own target, block and
    LDS. `args` are contiguous arrays, numbers and `None`, one for each parameter. `name` picks among kernels.
    Raises `IllegalKernel` for a hazard, once the arrays are written, and for a kernel that the target cannot
    compile. Raises `ValueError` for arguments that do not fit, and for an op that is not simulated.
    """
    args = list(args)
    if not isinstance(kernel, str | os.PathLike) and hasattr(kernel, "asm"):
        metadata, kernel = kernel.metadata, kernel.asm["llir"]
        block = metadata.num_warps * metadata.warp_size if block is None else block
        lds = metadata.shared if lds is None else lds
        # Triton's launcher adds two scratch pointers.
        args += [None, None]
    if block is None:
        raise TypeError("`block` is needed, except for a compiled Triton kernel")

    arrays: list[Any] = []

    def argument(value: Any) -> tuple[int] | int | float | None:
        if getattr(value, "shape", None) == ():
            value = value.item()
        if value is None or isinstance(value, int | float):
            return value
        if not hasattr(value, "__array_interface__"):
            raise TypeError(
                f"an argument is a NumPy array, a number or `None`, not a `{type(value).__name__}`"
            )
        if not (value.flags.c_contiguous or value.flags.f_contiguous) or value.dtype.hasobject:
            raise ValueError("an array must be contiguous and hold numbers")
        if not any(value is seen for seen in arrays):
            arrays.append(value)
        return (next(index for index, seen in enumerate(arrays) if value is seen),)

    arguments = [argument(value) for value in args]
    before = [array.tobytes("A") for array in arrays]
    launch = _Launch(name, _sizes(grid), _sizes(block), lds or 0, arguments, before, max_steps)
    choices = wanted(target, wave, llvm, clang_args=clang_args, allow=allow)
    after, hazards = _native.run(source_of(kernel, "<ir>"), choices, launch)
    for array, old, new in zip(arrays, before, after, strict=True):
        if new != old:
            array.ravel("A").view("u1")[:] = memoryview(new)
    if hazards:
        raise IllegalKernel(hazards)
