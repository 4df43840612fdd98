"""Checking, compiling and fixing."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from . import _native
from ._diagnostic import Diagnostic
from ._wanted import Targets, Toolchain, Versions, wanted

Kernel = str | os.PathLike[str]


def source_of(kernel: Kernel, name: str) -> tuple[str, str] | os.PathLike[str]:
    if not isinstance(kernel, str | os.PathLike):
        raise TypeError(f"a kernel is LLVM IR as a str, or a pathlib.Path, not {type(kernel).__name__}")
    return (name, kernel) if isinstance(kernel, str) else kernel


def check(
    kernel: Kernel,
    target: Targets | None = None,
    *,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
    allow: Iterable[str] = (),
    clang_args: Iterable[str] = (),
    name: str = "<ir>",
) -> list[Diagnostic]:
    """Returns every finding on `kernel`: LLVM IR text, or the `Path` of a .ll, .bc, .hip or .mlir file.

    The keywords are the flags of `wavegate check`; `name` is what diagnostics call a text.
    Raises `ValueError` for input that is not well-formed, and for an unknown target or version.
    """
    return _native.check(source_of(kernel, name), wanted(target, wave, llvm, toolchain, clang_args, allow))


@dataclass(frozen=True)
class KernelResources:
    """What one compiled kernel needs."""

    name: str
    sgprs: int
    vgprs: int
    agprs: int
    sgpr_spills: int
    vgpr_spills: int
    scratch_bytes: int
    lds_bytes: int
    wave: int


@dataclass(frozen=True)
class CodeObject:
    """A sound result of `compile`. `data`, or `bytes()` of it, is the code object, object or assembly."""

    data: bytes = field(repr=False)
    target: str
    toolchain: str
    llvm: str
    kernels: tuple[KernelResources, ...]
    diagnostics: tuple[Diagnostic, ...]

    def __bytes__(self) -> bytes:
        return self.data


def compile(
    kernel: Kernel,
    target: str | None = None,
    *,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
    opt_level: int = 2,
    emit: Literal["hsaco", "obj", "asm"] = "hsaco",
    check: bool = True,
    timeout: float | None = None,
    allow: Iterable[str] = (),
    clang_args: Iterable[str] = (),
    name: str = "<ir>",
) -> CodeObject:
    """Compiles `kernel` in a child process, as `wavegate compile` does.

    Raises `IllegalKernel` if the check refuses it or the compiler fails in any way, and `RuntimeError` if
    no compiler here can read it.
    """
    choices = wanted(target, wave, llvm, toolchain, clang_args, allow)
    data, text, found = _native.compile(source_of(kernel, name), choices, (opt_level, emit, check, timeout))
    report = json.loads(text)
    report["kernels"] = tuple(KernelResources(**each) for each in report["kernels"])
    return CodeObject(data=data, diagnostics=tuple(found), **report)


@dataclass(frozen=True)
class Fixed:
    """The result of `fix`. `ir`, or `str()` of it, is the rewritten text."""

    ir: str = field(repr=False)
    changes: tuple[Diagnostic, ...]

    def __str__(self) -> str:
        return self.ir


def fix(
    kernel: Kernel,
    target: str | None = None,
    *,
    from_target: str | None = None,
    copy: Literal["auto", "asm", "registers"] = "auto",
    fp8: Literal["keep", "native"] = "keep",
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
    clang_args: Iterable[str] = (),
    name: str = "<ir>",
) -> Fixed:
    """Ports `kernel` to `target` with the same results, as `wavegate fix` does.

    With `fp8="native"`, 8-bit floats take the target's format, and the data must be quantised again.
    Raises `IllegalKernel`, with every obstacle, if anything cannot be ported.
    """
    choices = wanted(target, wave, llvm, toolchain, clang_args)
    ir, changes = _native.fix(source_of(kernel, name), choices, from_target, copy, fp8)
    return Fixed(ir, tuple(changes))
