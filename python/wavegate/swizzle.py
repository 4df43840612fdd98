"""LDS layouts: which a direct copy can write, and which has the fewest modelled bank conflicts."""

import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._diagnostic import Diagnostic
from ._wanted import Toolchain, Versions, wanted

__all__ = ["Plan", "Witness", "plan"]


@dataclass(frozen=True)
class Witness:
    """An element that a layout moves from `plain_offset` to `offset`, where its chunk's copy cannot put it."""

    element: tuple[int, ...]
    plain_offset: int
    offset: int
    chunk_start: int
    chunk_size: int


@dataclass(frozen=True)
class Plan:
    """A layout, and how a tile gets into it.

    `conflicts` are modelled, not timed; they are `None` with no operand and where lane groups are unknown.
    After a search, `triton` is Triton's choice, clamped, and `plain` is no swizzle. `computed`, if there is
    one, is a better layout for a copy whose lanes compute their source addresses.
    """

    vec: int
    per_phase: int
    max_phase: int
    rotating: bool
    padding: tuple[tuple[int, int], ...]
    copy: Literal["direct", "registers"]
    load_vec: int | None
    reason: str
    witness: Witness | None
    conflicts: int | None
    triton: "Plan | None" = None
    plain: "Plan | None" = None
    computed: "Plan | None" = None
    diagnostics: tuple[Diagnostic, ...] = ()
    svg: str = field(default="", repr=False)


def plan(
    target: str,
    shape: Sequence[int],
    dtype: str,
    *,
    order: Sequence[int] | None = None,
    allocation: Sequence[int] | None = None,
    vec: int | None = None,
    per_phase: int | None = None,
    max_phase: int | None = None,
    rotating: bool = False,
    padding: Sequence[tuple[int, int]] = (),
    load_vec: int | None = None,
    mask_alignment: int | None = None,
    computed: bool = False,
    pinned: bool = False,
    direct: bool = False,
    operand: Literal["a", "b"] | None = None,
    mma: str | None = None,
    k_width: int | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    toolchain: Toolchain | None = None,
) -> Plan:
    """Plans the given layout, or searches for the best one for `operand` of the instruction `mma`.

    The keywords are the flags of `wavegate swizzle`. Raises `ValueError` for a request that makes no sense,
    and `IllegalKernel` if `direct` insists on a copy that would be wrong.
    """
    request = {name: value for name, value in locals().items() if name not in _CHOICES}
    text = json.dumps(request, default=operator.index)
    report, svg, found = _native.swizzle(text, wanted(target, wave, llvm, toolchain))
    return _read(json.loads(report), svg=svg, diagnostics=tuple(found))


_CHOICES = ("target", "wave", "llvm", "toolchain")


def _read(report: dict[str, Any], **more: Any) -> Plan:
    witness, reads = report["witness"], report["reads"]
    more.update({name: _read(report[name]) for name in ("triton", "plain", "computed") if report.get(name)})
    return Plan(
        **{name: report[name] for name in ("vec", "per_phase", "max_phase", "rotating")},
        **{name: report[name] for name in ("copy", "load_vec", "reason")},
        padding=tuple((pair["interval"], pair["padding"]) for pair in report["padding"]),
        witness=witness and Witness(**{**witness, "element": tuple(witness["element"])}),
        conflicts=reads and reads["conflicts"],
        **more,
    )
