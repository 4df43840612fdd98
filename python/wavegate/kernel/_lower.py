"""Lowering kernel text."""

import warnings
from typing import Literal

from .. import _native
from .._api import Kernel, source_of
from .._diagnostic import KernelWarning, distinct
from .._wanted import Toolchain, wanted


def lower(
    kernel: Kernel,
    target: str | None = None,
    *,
    to: Literal["llvm", "hip", "kernel"] = "llvm",
    unroll: bool = False,
    wave: int | None = None,
    llvm: int | str | None = None,
    toolchain: Toolchain | None = None,
    name: str = "<kernel>",
) -> str:
    """Lowers kernel text, or the `Path` of some, as `wavegate lower` does.

    Raises `IllegalKernel` for all that `check` refuses. Warnings go through `warnings`.
    """
    text, found = _native.lower_kernel(
        source_of(kernel, name), wanted(target, wave, llvm, toolchain), to, unroll
    )
    for warning in distinct(each for each in found if each.severity == "warning"):
        warnings.warn(str(warning), KernelWarning, stacklevel=2)
    return text
