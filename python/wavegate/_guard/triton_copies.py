"""Reads the direct copies out of the text of Triton's GPU IR, and has each held to the chunk rule."""

import json
import re
from typing import Any

from .. import _native
from .._hosts.findings import warn_unchecked
from .._hosts.forks import no_fork
from .._wanted import wanted
from .triton_gpu_ir import place_of, uses

_COPY_OP = r"\w+\.(?:async_copy_global_to_local|buffer_load_to_local)"
_COPY = re.compile(
    _COPY_OP + r" .*?tensor<[^#]*(?P<registers>#[\w.]+(?:<\{.*?\}>)?)"
    r".* -> (?:!ttg\.memdesc)?<(?P<shape>(?:\d+x)+)(?P<dtype>\w+), (?P<shared>#[\w.]+(?:<\{.*?\}>)?), "
    r".*?(?:, (?P<allocation>[\dx]+))?> loc\((?P<place>#\w+)\)$",
    re.MULTILINE,
)


def check(text: str, target: str) -> None:
    """Raises `IllegalKernel` for a copy whose swizzle leaves its chunk. Triton must have lowered `text`."""
    lanes = re.search(r'"ttg\.threads-per-warp" = (\d+)', text)
    choices = wanted(target, int(lanes[1]) if lanes else None, "trunk")
    for copy in uses(text, _COPY_OP, _COPY):
        try:
            request = _request(text, copy)
        except (KeyError, IndexError, ValueError) as error:
            warn_unchecked(f"this Triton writes a layout in a form that is not understood: {error!r}")
            continue
        if request is not None:
            file, line, column = place_of(text, copy["place"])
            with no_fork():
                _native.vet_copy(json.dumps(request), choices, (file, int(line), int(column)))


def _request(text: str, copy: re.Match[str]) -> dict[str, Any] | None:
    """The copy as the chunk rule takes it, or `None` if the rule does not apply."""
    kind, shared = _layout(text, copy["shared"])
    register_kind, registers = _layout(text, copy["registers"])
    # Triton exchanges pointers for no other layout, and itself refuses one that it cannot write in order.
    if kind not in ("swizzled_shared", "amd_rotating_shared"):
        return None
    if register_kind != "blocked" and "register" not in registers:
        return None
    shape = _extents(copy["shape"])
    order = shared["order"]
    return {
        "shape": shape,
        "dtype": copy["dtype"],
        "order": [axis for axis in order if axis < len(shape)],
        "allocation": _extents(copy["allocation"]) if copy["allocation"] else None,
        "vec": min(shared["vec"], shape[order[0]]) if order[0] < len(shape) else 1,
        "per_phase": shared["perPhase"],
        "max_phase": shared["maxPhase"],
        "rotating": kind == "amd_rotating_shared",
        "load_vec": _load_vec(register_kind, registers, order[0]),
    }


def _extents(text: str) -> list[int]:
    return [int(extent) for extent in text.split("x") if extent]


def _layout(text: str, name: str) -> tuple[str, dict[str, Any]]:
    """The kind of a layout, and those of its parameters that are numbers or lists of them."""
    alias = re.search(rf"^{re.escape(name)} = (.*)$", text, re.MULTILINE)
    kind, _, parameters = (alias[1] if alias else name).partition("<")
    pairs = re.findall(r"(\w+) = (\d+|\[[\d, \[\]]*\])(?=, \w+ =|\})", parameters)
    return kind.rpartition(".")[2], {key: json.loads(value) for key, value in pairs}


def _load_vec(kind: str, registers: dict[str, Any], axis: int) -> int:
    """The elements along `axis` that a lane holds in a row. Triton lowers a copy only at that width."""
    if kind == "blocked":
        return int(registers["sizePerThread"][axis])
    steps = {basis[axis] for basis in registers["register"] if sum(basis) == basis[axis]}
    return next(1 << bit for bit in range(len(steps) + 1) if 1 << bit not in steps)
