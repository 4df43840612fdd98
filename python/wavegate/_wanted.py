"""The choices that every call takes, as the native half reads them."""

import os
from collections.abc import Iterable
from typing import NamedTuple

Targets = str | Iterable[str]
Versions = int | str | Iterable[int | str]
Toolchain = str | os.PathLike[str]


class Wanted(NamedTuple):
    targets: list[str]
    wave: int | None
    llvm: list[str]
    toolchain: str | None
    clang_args: list[str]
    allow: list[str]


def listed(given: Versions | None) -> list[str]:
    """One item or several, as strings."""
    if given is None:
        return []
    return [str(given)] if isinstance(given, int | str) else [str(item) for item in given]


def wanted(
    target: Targets | None,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
    clang_args: Iterable[str] = (),
    allow: Iterable[str] = (),
) -> Wanted:
    path = None if toolchain is None else os.fspath(toolchain)
    return Wanted(listed(target), wave, listed(llvm), path, listed(clang_args), listed(allow))
