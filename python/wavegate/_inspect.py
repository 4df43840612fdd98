"""The GPU code of finished binaries."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._api import KernelResources
from ._diagnostic import Diagnostic
from ._wanted import Targets, wanted


@dataclass(frozen=True)
class BinaryKernel:
    """One kernel of a binary. `resources` is `None` if its code object has no metadata for it."""

    name: str
    demangled: str
    stub: bool
    resources: KernelResources | None


@dataclass(frozen=True)
class BinaryTarget:
    """A binary's code for one target id. `kernels` is empty unless `inspect` was asked for them."""

    target: str
    kernel_count: int
    stub_count: int
    code_object_versions: tuple[int, ...]
    has_ir: bool
    kernels: tuple[BinaryKernel, ...]


@dataclass(frozen=True)
class Binary:
    """An executable, library or code object that holds AMD GPU code."""

    path: str
    targets: tuple[BinaryTarget, ...]


@dataclass(frozen=True)
class Inspection:
    """The result of `inspect`, with the fields of its JSON form."""

    binaries: tuple[Binary, ...]
    diagnostics: tuple[Diagnostic, ...]


def inspect(
    path: str | os.PathLike[str],
    target: Targets | None = None,
    *,
    kernels: bool = False,
    allow: Iterable[str] = (),
) -> Inspection:
    """Lists the AMD GPU code in a binary, wheel or folder, as `wavegate inspect` does.

    With `target`, the diagnostics say what that GPU cannot load. Raises `OSError` or `ValueError` if
    nothing could be read; one bad file among others is a `bad-input` diagnostic.
    """
    choices = wanted(target, allow=allow)
    text, found = _native.inspect(os.fspath(path), choices.targets, kernels, choices.allow)
    return Inspection(tuple(map(_binary, json.loads(text))), tuple(found))


def _binary(fields: dict[str, Any]) -> Binary:
    return Binary(fields["path"], tuple(map(_target, fields["targets"])))


def _target(fields: dict[str, Any]) -> BinaryTarget:
    fields["code_object_versions"] = tuple(fields["code_object_versions"])
    fields["kernels"] = tuple(map(_kernel, fields.get("kernels", ())))
    return BinaryTarget(**fields)


def _kernel(fields: dict[str, Any]) -> BinaryKernel:
    if fields["resources"] is not None:
        fields["resources"] = KernelResources(**fields["resources"])
    return BinaryKernel(**fields)
