"""A decoded kernel, launched on raw addresses. `run` and the simulated GPU both stand on this."""

import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._diagnostic import Diagnostic
from ._launch_arguments import Allocation
from ._wanted import Wanted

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


class DecodedKernel:
    """The kernel `name` of `source`. With `check`, one that the target cannot compile is refused."""

    def __init__(self, source: Any, choices: Wanted, name: str | None, check: bool) -> None:
        self._native = _native.Program(source, choices, name, check)
        self.parameters = [Parameter(*fields) for fields in self._native.parameters()]
        #: Whether the kernel may reach memory through a stored address.
        self.follows_pointers = self._native.follows_pointers()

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
        """Runs on raw addresses, which nothing can check, and raises for no hazard."""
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
