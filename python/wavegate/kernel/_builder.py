"""The builder, with its `with` blocks."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from .. import _native
from .._wanted import wanted
from ._core import Core, given
from ._matrix import Matrix
from ._ops import Ops
from ._types import Type
from ._value import Operand, Value

_Self = TypeVar("_Self", bound="_Block")


class _Block:
    results: tuple[Value, ...]
    """What it yields. It is there once the `with` block has ended."""

    def __init__(self, owner: Core) -> None:
        self._owner = owner

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            if kind is None:
                self.results = self._owner._values(self._owner._here().end())
        finally:
            if not hasattr(self, "results"):
                self._owner._builder.abandon()


class Loop(_Block):
    """A loop. In its body, `index` is the current index and `carried` the carried values."""

    def __init__(self, owner: Core, inside: tuple[Value, ...]) -> None:
        super().__init__(owner)
        self.index, self.carried = inside[0], inside[1:]


class Branch(_Block):
    """A branch."""

    def otherwise(self) -> None:
        """Ends the first half of an `if_else`, and starts the second."""
        self._owner._here().otherwise()


class Builder(Ops):
    """Builds one kernel. Each op is verified as it is added, and raises `IllegalKernel` at its author's line.

    With a `target`, an op that it lacks raises too: for the LLVM `llvm`, or else for every measured one.
    `threads` is the largest workgroup, and a kernel that copies tiles must be launched with exactly that many.
    """

    def __init__(
        self,
        name: str,
        target: str | None = None,
        *,
        threads: int = 256,
        wave: int | None = None,
        llvm: int | str | None = None,
        waves_per_eu: int | Sequence[int] | None = None,
        cluster_dims: Sequence[int] | None = None,
    ) -> None:
        attributes = {
            "max_workgroup_size": threads,
            "waves_per_eu": waves_per_eu,
            "cluster_dims": cluster_dims,
        }
        self._builder = _native.Builder(name, given(attributes), wanted(target, wave, llvm))

    @property
    def wave(self) -> int:
        """The lanes of the target's wave."""
        return self._here().wave()

    def param(self, name: str, type: Type, **promises: Any) -> Value:
        """Adds a parameter. A pointer may promise `noalias`, `readonly`, `writeonly`, `align` and `dereferenceable`."""
        return self._values(self._here().param(name, str(type), given(promises)))[0]

    def loop(
        self,
        lower: Operand,
        upper: Operand,
        step: Operand = 1,
        *,
        carry: Iterable[Operand] = (),
        unroll: bool = False,
    ) -> Loop:
        """Opens a loop, for a `with` block. One that carries values ends in `yield_` of the next ones."""
        inside = self._here().begin_loop(self._operands([lower, upper, step]), self._operands(carry), unroll)
        return Loop(self, self._values(inside))

    def if_(self, condition: Operand) -> Branch:
        """Opens a branch with no results, for a `with` block."""
        self._here().begin_if(self._operands([condition])[0], False)
        return Branch(self)

    def if_else(self, condition: Operand) -> Branch:
        """Opens a branch whose halves `otherwise` parts, for a `with` block. Each may end in `yield_`."""
        self._here().begin_if(self._operands([condition])[0], True)
        return Branch(self)

    def matrix(self, element: Type, size: int = 16) -> Matrix:
        """The target's matrix instruction for `element` whose result is `size` by `size`."""
        return Matrix(self, element, size)

    def build(self) -> str:
        """The kernel's text."""
        return self._builder.text()
