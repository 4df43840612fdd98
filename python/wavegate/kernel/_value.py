"""Values, and Python's operators on them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NoReturn, TypeAlias

from ._types import Type, bf16, f16, f32, f64

if TYPE_CHECKING:
    from ._core import Core

Operand: TypeAlias = "Value | int | float"
_Operator: TypeAlias = Callable[["Value", Operand], "Value"]


def _binary(for_integers: str, for_floats: str | None = None) -> tuple[_Operator, _Operator]:
    """An operator and its reflection. The op that is chosen refuses the types that it does not take."""

    def apply(like: "Value", a: Operand, b: Operand) -> "Value":
        return like._owner.op(
            f"arith.{for_floats if like._is_float and for_floats else for_integers}", [a, b]
        )[0]

    return (lambda self, other: apply(self, self, other)), (lambda self, other: apply(self, other, self))


def _comparison(predicate: str) -> _Operator:
    def compare(self: "Value", other: Operand) -> "Value":
        if not self._is_float:
            return self._owner.op("arith.cmp", [self, other], pred=predicate)[0]
        # As in Python, a NaN is unequal to everything.
        return (
            ~(self == other)
            if predicate == "ne"
            else self._owner.op("arith.fcmp", [self, other], pred=f"o{predicate}")[0]
        )

    return compare


class Value:
    """A value that each lane has when the kernel runs.

    Integers are signed, but for `>>`, which fills with zeros; `//` and `%` round towards zero. Indexing takes
    an element of a vector, or loads and stores through a pointer or in an LDS array.
    """

    __slots__ = ("_owner", "_place", "type")
    __array_ufunc__ = None

    def __init__(self, owner: "Core", place: int, type: Type) -> None:
        self._owner, self._place, self.type = owner, place, type

    def __repr__(self) -> str:
        return f"<Value of {self.type}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("a Value is known only when the kernel runs: use `if_`, `select`, `&` or `|`")

    def __iter__(self) -> NoReturn:
        raise TypeError("a Value cannot be iterated: index it")

    @property
    def _is_float(self) -> bool:
        return self.type.element in (f16, bf16, f32, f64)

    __add__, __radd__ = _binary("add", "fadd")
    __sub__, __rsub__ = _binary("sub", "fsub")
    __mul__, __rmul__ = _binary("mul", "fmul")
    __truediv__, __rtruediv__ = _binary("fdiv")
    __floordiv__, __rfloordiv__ = _binary("div")
    __mod__, __rmod__ = _binary("mod")
    __and__, __rand__ = _binary("and")
    __or__, __ror__ = _binary("or")
    __xor__, __rxor__ = _binary("xor")
    __lshift__, __rlshift__ = _binary("shl")
    __rshift__, __rrshift__ = _binary("lshr")
    __lt__, __le__ = _comparison("lt"), _comparison("le")
    __gt__, __ge__ = _comparison("gt"), _comparison("ge")
    __eq__, __ne__ = _comparison("eq"), _comparison("ne")  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __neg__(self) -> "Value":
        return self._owner.op("arith.fneg", [self])[0] if self._is_float else 0 - self

    def __invert__(self) -> "Value":
        return self._owner.op("arith.not", [self])[0]

    def __getitem__(self, index: "Operand | tuple[Operand, ...]") -> "Value":
        operands = [self, *(index if isinstance(index, tuple) else [index])]
        if self.type.text.startswith("smem"):
            return self._owner.op("tile.smem_load_vN", operands, type=Type(f"vec<{self.type.element}x1>"))[0][
                0
            ]
        if self.type.text.startswith("ptr"):
            return self._owner.op("memref.global_load_typed", operands)[0]
        if not isinstance(index, int):
            raise TypeError("the index of a vector's element is a Python int")
        return self._owner.op("vector.extract", [self], index=index)[0]

    def __setitem__(self, index: "Operand | tuple[Operand, ...]", value: Operand) -> None:
        if isinstance(value, Value) and value.type != self.type.element:
            raise TypeError(f"{self.type} does not hold {value.type}")
        name = "tile.smem_store" if self.type.text.startswith("smem") else "memref.global_store_typed"
        self._owner.op(name, [self, *(index if isinstance(index, tuple) else [index]), value])
