"""Running a kernel in the simulator."""

import ctypes
import math
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _launch_arguments
from ._api import source_of
from ._decoded import DecodedKernel, Outcome
from ._diagnostic import IllegalKernel, KernelWarning
from ._hosts import triton_kernel
from ._hosts.findings import warn_of
from ._launch_arguments import Address, Allocation
from ._wanted import Versions, wanted

Sizes = int | Sequence[int]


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

    def __init__(self, decoded: DecodedKernel, compiled: Any = None) -> None:
        self._decoded = decoded
        self._compiled = compiled
        self._described = None if compiled is None else triton_kernel.describe(compiled)
        self._triton_types = _launch_arguments.triton_types(compiled)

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
        pointers = [parameter.is_pointer for parameter in self._decoded.parameters] + [False] * len(args)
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
        outcome = self._decoded.launch(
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
        _deliver(outcome)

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


def _deliver(outcome: Outcome) -> None:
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
) -> Program:
    """Reads, checks and decodes `kernel` once, to be run many times.

    `kernel` is LLVM IR text, a `Path`, or a compiled Triton kernel, which knows its own target, block and
    LDS. `name` picks among kernels. Raises `IllegalKernel` for a kernel that the target cannot compile.
    """
    compiled = None
    check = True
    if not isinstance(kernel, str | os.PathLike) and hasattr(kernel, "asm"):
        compiled, described = kernel, triton_kernel.describe(kernel)
        kernel = described.ir
        if target in (None, described.target):
            # Triton has compiled it for this target, so no table may refuse it.
            target = described.target
            wave = wave or described.wave
            llvm = llvm or described.llvm
            check = False
    choices = wanted(target, wave, llvm, clang_args=clang_args, allow=allow)
    return Program(DecodedKernel(source_of(kernel, "<ir>"), choices, name, check), compiled)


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
