"""Builds kernels in a small structured IR, and lowers them to LLVM IR or HIP.

`wavegate.check`, `wavegate.compile` and `wavegate.run` take the text that `Builder.build` gives.
"""

from ._builder import Branch, Builder, Loop
from ._lower import lower
from ._matrix import Matrix
from ._types import Type, bf8, bf16, f16, f32, f64, fp8, i1, i8, i16, i32, i64, ptr, smem, u8, vec
from ._value import Operand, Value

__all__ = [
    "Branch",
    "Builder",
    "Loop",
    "Matrix",
    "Operand",
    "Type",
    "Value",
    "bf8",
    "bf16",
    "f16",
    "f32",
    "f64",
    "fp8",
    "i1",
    "i8",
    "i16",
    "i32",
    "i64",
    "lower",
    "ptr",
    "smem",
    "u8",
    "vec",
]
