"""Requirements for a DSL's own ops, answered from the table."""

import functools
import linecache
import sys
import types as builtin_types
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar, cast

from . import _native
from ._diagnostic import Diagnostic, IllegalKernel
from ._wanted import Toolchain, Versions, listed, wanted

_P = ParamSpec("_P")
_R = TypeVar("_R")

Types = str | Iterable[str]


def _refusal(
    op: str,
    target: str,
    size: int | None,
    types: Types | None,
    wave: int | None,
    llvm: Versions | None,
    toolchain: Toolchain | None,
    caller: builtin_types.FrameType | None,
) -> list[Diagnostic]:
    if not isinstance(target, str):
        raise TypeError(f"the target is a name such as 'gfx942', not {target!r}")
    place = None
    if caller:
        file, line = caller.f_code.co_filename, caller.f_lineno
        place = (file, line, linecache.getline(file, line).rstrip("\n") or None)
    return _native.refusal((op, size, listed(types)), wanted(target, wave, llvm, toolchain), place)


def supports(
    op: str,
    target: str,
    *,
    size: int | None = None,
    types: Types | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
) -> bool:
    """Whether `op`, an intrinsic, ROCDL name or clang builtin, compiles for `target`.

    `size` is a direct copy's bytes a lane, and `types` are an overload's, as `"v8f32"` or `"<8 x float>"`.
    With no `llvm` or `toolchain`, an op is supported if any measured LLVM compiles it.
    Raises `ValueError` for an unknown op or target, and for what was not measured.
    """
    return not _refusal(op, target, size, types, wave, llvm, toolchain, None)


class _Raising(_native.Gate):
    """A gate that can stand in for a function or a method."""

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else builtin_types.MethodType(self, instance)


def _raising(decide: Callable[_P, IllegalKernel | None]) -> Callable[_P, None]:
    return cast(Callable[_P, None], functools.update_wrapper(_Raising(decide, None), decide))


@_raising
def require(
    op: str,
    target: str,
    *,
    size: int | None = None,
    types: Types | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
) -> IllegalKernel | None:
    """Raises `IllegalKernel`, at the caller's line, where `supports` would return false."""
    found = _refusal(op, target, size, types, wave, llvm, toolchain, sys._getframe(1))
    return IllegalKernel(found) if found else None


def requires(
    op: str,
    *,
    target: str | Callable[[], str],
    size: int | Callable[..., int | None] | None = None,
    types: Types | Callable[..., Types | None] | None = None,
    wave: int | Callable[[], int | None] | None = None,
    llvm: Versions | Callable[[], Versions | None] | None = None,
) -> Callable[[Callable[_P, _R]], Callable[_P, _R]]:
    """Makes each call of a DSL's op `require` that `op` compiles for the target being compiled for.

    `target`, `wave` and `llvm` may be functions of no arguments. `size` and `types` may be functions of the
    call's own arguments. The traceback ends at the kernel's line.
    """
    _native.resolve(op)

    def decide(*arguments: Any, **keywords: Any) -> IllegalKernel | None:
        found = _refusal(
            op,
            target() if callable(target) else target,
            size(*arguments, **keywords) if callable(size) else size,
            types(*arguments, **keywords) if callable(types) else types,
            wave() if callable(wave) else wave,
            llvm() if callable(llvm) else llvm,
            None,
            sys._getframe(1),
        )
        return IllegalKernel(found) if found else None

    def decorate(function: Callable[_P, _R]) -> Callable[_P, _R]:
        return cast(Callable[_P, _R], functools.update_wrapper(_Raising(decide, function), function))

    return decorate
