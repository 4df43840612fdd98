"""A target's matrix instruction, with its lane layouts."""

from ._core import Core
from ._types import Type
from ._value import Value


class Matrix:
    """Computes `a x b + c` for an `m` by `k` matrix `a` and a `k` by `n` matrix `b`, which a wave's lanes share.

    Each lane holds an `operand_type` of `a` and of `b`, consecutive along K, and a `result_type` of `c`.
    """

    def __init__(self, owner: Core, element: Type, size: int) -> None:
        self._owner, self._choice = owner, (str(element), size)
        self.op_id, (self.m, self.n, self.k), operand, result = owner._here().matrix(self._choice)
        self.operand_type, self.result_type = Type(operand), Type(result)

    def __call__(self, a: Value, b: Value, c: Value) -> Value:
        return self._owner.op("tile.mma", [a, b, c], op_id=self.op_id)[0]

    def zero(self) -> Value:
        """A result of zeros."""
        return self._owner.op("arith.constant_vec", type=self.result_type, fill=0.0)[0]

    def operand_position(self, lane: Value) -> tuple[Value, Value]:
        """The row of `a`, or the column of `b`, that `lane` holds a part of, and where along K that part starts."""
        return self._position(lane, None)

    def result_position(self, lane: Value, index: int) -> tuple[Value, Value]:
        """The row and the column of element `index` of the result in `lane`."""
        return self._position(lane, index)

    def _position(self, lane: Value, index: int | None) -> tuple[Value, Value]:
        owner = self._owner
        first, second = owner._values(owner._here().position(self._choice, owner._operands([lane])[0], index))
        return first, second
