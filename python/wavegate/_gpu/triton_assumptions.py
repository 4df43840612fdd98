"""Tests a kernel's `tl.assume` calls, which Triton acts on and then drops before the final IR.

A second kernel is made of the first one's Triton IR. It writes nothing, and where the first assumes, it holds
a line of assembly that no pass can drop. That line becomes `llvm.assume` again for the simulator.
"""

import itertools
import re
import tempfile
from typing import Any

import triton

from .._guard.triton_host import code_generator
from .._hosts import triton_kernel
from .._hosts.flydsl_module import DeviceCode
from . import device

_ASSUME = re.compile(r"(?m)^(\s*)llvm\.intr\.assume (%\S+) : i1 (loc\(.*\))$")
_EFFECT = re.compile(
    r"(?m)^\s*tt\.(?:store|descriptor_store|descriptor_reduce|descriptor_scatter|print|assert) .*\n"
)
_ATOMIC = re.compile(r"(?m)^\s*(%\S+) = tt\.atomic_.*\n")
_LOAD = re.compile(r"= load |buffer\.load|masked\.load")
_MARK = "; assumed"
_MARKED_CALL = re.compile(
    rf'(?m)^\s*%(\S+) = .*asm sideeffect "{_MARK}", "=v,v"\((.*)\)[^!\n]*?((?:, !.*)?)$'
)


def tester_of(compiled: Any) -> device.Assumptions | None:
    """The kernel that tests the assumptions of `compiled`, if it makes any and they can be told from its writes."""
    text = compiled.asm.get("ttir", "")
    if not _ASSUME.search(text) or "pure = false" in text:
        return None
    for result in _ATOMIC.findall(text):
        if len(re.findall(rf"{re.escape(result)}(?![\w.$-])", text)) > len(
            re.findall(rf"{re.escape(result)} =", text)
        ):
            return None
    text = _with_marks(_ATOMIC.sub("", _EFFECT.sub("", text)))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ttir") as file:
        file.write(text)
        file.flush()
        tester = triton.compile(file.name, target=compiled.metadata.target, options={"num_warps": 1})
    description = triton_kernel.describe(tester)
    reads_memory = _LOAD.search(description.ir) is not None
    if reads_memory and "scf.while" in text:
        # It might wait for a store that it no longer makes.
        return None
    code = DeviceCode(_with_assumes(description.ir), description.target, description.wave)
    kernel = device.Kernel(device.current(), code_generator(), code, tester.name)
    return device.Assumptions(kernel, reads_memory)


def _with_marks(text: str) -> str:
    numbers = itertools.count()

    def mark(assume: re.Match[str]) -> str:
        indent, condition, place = assume.groups()
        name = f"%assumed_{next(numbers)}"
        attributes = '{constraints = "=v,v", packed_element = 1 : i32, pure = false}'
        return (
            f"{indent}{name} = arith.extui {condition} : i1 to i32 {place}\n"
            f'{indent}{name}_seen = tt.elementwise_inline_asm "{_MARK}" {attributes} {name} : i32 -> i32 {place}'
        )

    return _ASSUME.sub(mark, text)


def _with_assumes(ir: str) -> str:
    ir = _MARKED_CALL.sub(r"  %\1 = trunc \2 to i1\n  call void @llvm.assume(i1 %\1)\3", ir)
    return ir if "declare void @llvm.assume" in ir else f"{ir}\ndeclare void @llvm.assume(i1)\n"
