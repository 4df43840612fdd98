"""Passes ops to the native builder, each with its author's line."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import FrameType
from typing import Any

from .. import _native
from ._types import Type
from ._value import Operand, Value

_PACKAGE = os.path.dirname(__file__) + os.sep


def given(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


class Core:
    _builder: _native.Builder

    def op(
        self,
        name: str,
        operands: Iterable[Operand] = (),
        /,
        *,
        type: Type | Sequence[Type] | None = None,
        **attributes: Any,
    ) -> tuple[Value, ...]:
        """Adds the op `name`, and returns its results. `type` is that of each result, where it must be said."""
        results = [] if type is None else type if isinstance(type, list | tuple) else [type]
        types = [str(result) for result in results]
        return self._values(self._here().op(name, self._operands(operands), given(attributes), types))

    def _here(self) -> _native.Builder:
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        self._builder.at(frame and f"{frame.f_code.co_filename}:{frame.f_lineno}")
        return self._builder

    def _operands(self, operands: Iterable[Operand]) -> list[Any]:
        listed = list(operands)
        for operand in listed:
            if isinstance(operand, Value) and operand._owner is not self:
                raise ValueError("this value belongs to another builder")
            if not isinstance(operand, Value) and not hasattr(operand, "__float__"):
                raise TypeError(f"an operand is a Value or a number, not {operand.__class__.__name__}")
        return [(operand._place,) if isinstance(operand, Value) else operand for operand in listed]

    def _values(self, handles: list[tuple[int, str]]) -> tuple[Value, ...]:
        return tuple(Value(self, place, Type(text)) for place, text in handles)
