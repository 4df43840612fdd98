"""Running a kernel in the simulator."""

import ctypes
import math
import operator
import os
import sys
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _launch_arguments, _native
from ._api import source_of
from ._diagnostic import Diagnostic, IllegalKernel, KernelWarning
from ._hosts import triton_kernel
from ._hosts.findings import warn_of
from ._launch_arguments import Address, Allocation
from ._native import mark_unwritten
from ._wanted import Versions, wanted

__all__ = ["Address", "Allocation", "NotSimulated", "Program", "deliver", "load", "mark_unwritten", "run"]

Sizes = int | Sequence[int]

#: A shorter run shows no progress.
_QUIET_SECONDS = 2.0


class NotSimulated(ValueError):
    """A kernel executed something that the simulator does not know."""


class Parameter(NamedTuple):
    """A parameter of a kernel's LLVM IR."""

    name: str
    type: str
    #: The bytes of its value.
    size: int
    is_pointer: bool


class Outcome(NamedTuple):
    """What a launch found and printed."""

    diagnostics: list[Diagnostic]
    printed: str
    #: If so, memory is half written.
    is_out_of_time: bool


class _Progress:
    """A line on a terminal that counts the workgroups of a long run."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._is_shown = False

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() - self._start > _QUIET_SECONDS and sys.stderr is not None and sys.stderr.isatty():
            self._is_shown = True
            print(f"\rwavegate: {done} of {total} workgroups", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._is_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _triple(given: Sizes, what: str, least: int, missing: int) -> list[int]:
    is_one = isinstance(given, int) or not isinstance(given, Sequence)
    numbers = [operator.index(number) for number in ([given] if is_one else given)]  # type: ignore[arg-type, union-attr]
    if not 1 <= len(numbers) <= 3 or min(numbers) < least or max(numbers) >= 1 << 32:
        raise ValueError(f"{what} is one to three numbers from {least} to 2**32 - 1, not {given!r}")
    return [*numbers, missing, missing][:3]


class Program:
    """A kernel that is read, checked and decoded for one target. `load` makes one.

    Its `__device__` variables keep their contents from one run to the next, as on a GPU.
    """

    def __init__(self, native: _native.Program, compiled: Any = None) -> None:
        self._native = native
        self._compiled = compiled
        self._described = None if compiled is None else triton_kernel.describe(compiled)
        self._triton_types = _launch_arguments.triton_types(compiled)
        self.parameters = [Parameter(*fields) for fields in native.parameters()]
        #: Whether the kernel may reach memory through a stored address.
        self.follows_pointers = native.follows_pointers()

    def run(
        self,
        args: Sequence[Any] = (),
        *,
        grid: Sizes,
        block: Sizes | None = None,
        lds: int | None = None,
        memory: Iterable[Any] = (),
        globals: Mapping[str, Any] | None = None,
        workgroups: Iterable[Sizes] | None = None,
        hazards: bool = True,
        max_steps: int | None = None,
        threads: int | None = None,
    ) -> None:
        """Runs the kernel in place. The keywords are those of `wavegate.run`."""
        __tracebackhide__ = True
        # These lists keep what the kernel works on alive.
        args, memory = list(args), list(memory)
        variables = [_launch_arguments.variable(value, name) for name, value in (globals or {}).items()]
        grid = _triple(grid, "a grid", 0, 1)
        allocations: list[Allocation] = []
        pointers = [parameter.is_pointer for parameter in self.parameters] + [False] * len(args)
        arguments = [
            _launch_arguments.argument(value, f"argument {index}", pointers[index], allocations)
            for index, value in enumerate(args)
        ]
        for index, value in enumerate(memory):
            allocations.append(_launch_arguments.locate(value, f"`memory[{index}]`")[1])
        if self._described is not None:
            block = self._described.block if block is None else block
            lds = self._described.lds if lds is None else lds
            for message in _launch_arguments.float_mismatches(self._triton_types, args):
                warnings.warn(message, KernelWarning, stacklevel=2)
            for kind in ("global", "profile")[: self._described.scratch_pointers]:
                arguments.append(self._scratch(kind, grid, memory, allocations))
        if block is None:
            raise TypeError("`block` is needed, except for a compiled Triton kernel")
        outcome = self.launch(
            arguments,
            allocations,
            grid=grid,
            block=_triple(block, "a block", 1, 1),
            lds=lds or 0,
            variables=[contents for _, contents in variables],
            workgroups=None
            if workgroups is None
            else [_triple(each, "a workgroup", 0, 0) for each in workgroups],
            hazards=hazards,
            max_steps=max_steps,
            threads=threads,
        )
        deliver(outcome)

    def _scratch(
        self, kind: str, grid: Sequence[int], kept: list[Any], allocations: list[Allocation]
    ) -> Address:
        """One of the pointers that Triton's launcher adds."""
        metadata = self._compiled.metadata
        size = (getattr(metadata, f"{kind}_scratch_size", 0) or 0) * math.prod(grid)
        if not size:
            return Address(0)
        align = getattr(metadata, f"{kind}_scratch_align", 1) or 1
        kept.append(buffer := ctypes.create_string_buffer(size + align))
        address = -(-ctypes.addressof(buffer) // align) * align
        allocations.append(Allocation(address, size, f"Triton's {kind} scratch"))
        return Address(address)

    def launch(
        self,
        arguments: Sequence[Any],
        memory: Sequence[Allocation],
        *,
        grid: Sequence[int],
        block: Sequence[int],
        lds: int = 0,
        variables: Sequence[Allocation] = (),
        workgroups: Sequence[Sequence[int]] | None = None,
        hazards: bool = True,
        max_steps: int | None = None,
        seconds: float | None = None,
        threads: int | None = None,
    ) -> Outcome:
        """Not public: runs on raw addresses, which nothing can check, and raises for no hazard."""
        __tracebackhide__ = True
        if lds < 0 or max_steps is not None and max_steps < 0 or threads is not None and threads < 1:
            raise ValueError("`lds` and `max_steps` cannot be negative, and `threads` is at least 1")
        settings = (bool(hazards), max_steps, seconds, threads, workgroups)
        progress = _Progress()
        try:
            return Outcome(
                *self._native.launch(arguments, memory, variables, (grid, block, lds), settings, progress)
            )
        finally:
            progress.clear()


def deliver(outcome: Outcome) -> None:
    """Prints what the kernel printed, warns of each warning, and raises if there is an error."""
    __tracebackhide__ = True
    if outcome.printed:
        sys.stdout.write(outcome.printed)
    if any(found.severity == "error" for found in outcome.diagnostics):
        raise IllegalKernel(outcome.diagnostics)
    if outcome.diagnostics:
        warn_of(outcome.diagnostics)


def load(
    kernel: Any,
    target: str | None = None,
    *,
    name: str | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    allow: Iterable[str] = (),
    clang_args: Iterable[str] = (),
    check: bool = True,
) -> Program:
    """Reads, checks and decodes `kernel` once, to be run many times.

    `kernel` is LLVM IR text, a `Path`, or a compiled Triton kernel, which knows its own target, block and
    LDS. `name` picks among kernels. Raises `IllegalKernel` for a kernel that the target cannot compile,
    unless `check` is false.
    """
    compiled = None
    if not isinstance(kernel, str | os.PathLike) and hasattr(kernel, "asm"):
        compiled, described = kernel, triton_kernel.describe(kernel)
        kernel = described.ir
        if target in (None, described.target):
            # Triton has compiled it for this target, so no table may refuse it.
            target, wave, llvm, check = (
                described.target,
                wave or described.wave,
                llvm or described.llvm,
                False,
            )
    choices = wanted(target, wave, llvm, clang_args=clang_args, allow=allow)
    return Program(_native.Program(source_of(kernel, "<ir>"), choices, name, check), compiled)


def run(
    kernel: Any,
    args: Sequence[Any] = (),
    *,
    grid: Sizes,
    block: Sizes | None = None,
    target: str | None = None,
    lds: int | None = None,
    name: str | None = None,
    wave: int | None = None,
    llvm: Versions | None = None,
    max_steps: int | None = None,
    allow: Iterable[str] = (),
    clang_args: Iterable[str] = (),
    memory: Iterable[Any] = (),
    globals: Mapping[str, Any] | None = None,
    workgroups: Iterable[Sizes] | None = None,
    hazards: bool = True,
    threads: int | None = None,
) -> None:
    """Runs `kernel`, which is what `load` takes, in the simulator. It works in place on the arrays among `args`.

    `args` has one item for each parameter: a NumPy array or CPU tensor, a number, `None`, or for a struct or
    vector its `bytes`, a `ctypes.Structure`, a structured scalar or a tuple of its members. `memory` has the
    arrays that the kernel reaches through stored addresses, and `globals` the contents of its variables.
    Only `workgroups` run, if they are given. Without `hazards`, only the numbers are computed.

    Raises `IllegalKernel` for a hazard that is an error, once the arrays are written, and gives a
    `KernelWarning` for any other. Raises `ValueError` for arguments that do not fit, and for an op that is
    not simulated.
    """
    __tracebackhide__ = True
    program = load(kernel, target, name=name, wave=wave, llvm=llvm, allow=allow, clang_args=clang_args)
    program.run(
        args,
        grid=grid,
        block=block,
        lds=lds,
        memory=memory,
        globals=globals,
        workgroups=workgroups,
        hazards=hazards,
        max_steps=max_steps,
        threads=threads,
    )
