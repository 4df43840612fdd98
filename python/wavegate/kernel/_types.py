"""Types, as the text form spells them."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    """A type. `Type("tf32")` names any scalar that has no constant here."""

    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def element(self) -> "Type":
        """What a vector or an LDS array holds, or a pointer points to. A scalar is its own element."""
        inner = re.fullmatch(r"vec<(.*)x\d+>|(?:ptr|smem)<(.*),[^,]*>", self.text)
        return Type(inner[1] or inner[2]) if inner else self

    @property
    def count(self) -> int:
        """The length of a vector, and 1 for anything else."""
        length = re.fullmatch(r"vec<.*x(\d+)>", self.text)
        return int(length[1]) if length else 1


i1, i8, u8, i16, i32, i64 = map(Type, ["i1", "i8", "u8", "i16", "i32", "i64"])
f16, bf16, f32, f64, fp8, bf8 = map(Type, ["f16", "bf16", "f32", "f64", "fp8e4m3", "bf8e5m2"])


def vec(element: Type, count: int) -> Type:
    """A vector that one lane holds."""
    return Type(f"vec<{element}x{count}>")


def ptr(element: Type, space: str = "global") -> Type:
    """A pointer."""
    return Type(f"ptr<{element},{space}>")


def smem(element: Type, *shape: int) -> Type:
    """An array in LDS."""
    return Type(f"smem<{element}, [{'x'.join(map(str, shape))}]>")
