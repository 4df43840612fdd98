"""The check of one module of LLVM IR, and the judgement of what a host makes of it.

The real compiler has the last word. The check gives the reasons for a failure, and the warnings.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from .. import _native
from .._diagnostic import Diagnostic, IllegalKernel
from .._hosts.findings import as_warning, warn_of, warn_unchecked
from .._hosts.forks import no_fork
from .._wanted import wanted
from . import choices
from .child import Ending

_is_tuning = ContextVar("is_tuning", default=False)


def while_tuning(original: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls a function of an autotuner, which itself passes over a configuration that cannot be launched."""
    before = _is_tuning.set(True)
    try:
        return original(*arguments, **keywords)
    finally:
        _is_tuning.reset(before)


class Compiler(NamedTuple):
    """A host's code generator."""

    host: str
    #: The built-in table that is nearest to it.
    llvm: str
    #: Whether that table was measured from this very build.
    is_measured: bool = False


class Vetting:
    """One module on its way through a host's code generator."""

    def __init__(self, compiler: Compiler, ir: str, target: str, wave: int | None) -> None:
        self.ir = ir
        self.target = target
        self.wave = wave
        self._compiler = compiler
        self._source = (f"<{compiler.host}'s LLVM IR>", ir)
        # The compile that follows settles whatever was not measured, and `warn_of_limits` knows the launch.
        self._wanted = wanted(target, wave, compiler.llvm, allow=["unmeasured", "launch-limit"])
        self._found: list[Diagnostic] = []
        self._obstacles: IllegalKernel | None = None
        self._unreadable: str | None = None
        try:
            with no_fork():
                self._found = _native.check(self._source, self._wanted)
        except ValueError as error:
            self._unreadable = str(error)

    @property
    def _errors(self) -> list[Diagnostic]:
        return [found for found in self._found if found.severity == "error"]

    def fixed(self) -> str | None:
        """The rewritten IR, if fixing is on and the kernel needs and allows it."""
        if not choices.current.fix or not self._errors:
            return None
        try:
            return self.ported(None)
        except IllegalKernel as obstacles:
            self._obstacles = obstacles
            return None

    def ported(self, from_target: str | None) -> str:
        """The IR, rewritten for the target. Raises if it cannot be."""
        with no_fork():
            ir, changes = _native.fix(self._source, self._wanted, from_target, "auto", choices.current.fp8)
        warn_of(changes)
        return ir

    def judge(self, ending: Ending, code: bytes | None = None) -> None:
        """Raises if the step failed in any way, with the check's reasons where it has some."""
        host = self._compiler.host
        if self._unreadable is not None:
            if ending.value is None and ending.complains:
                raise RuntimeError(f"{host}'s code generator failed: {ending.printed}")
        elif code is not None or ending.complains:
            try:
                with no_fork():
                    _native.judge(self._source, self._wanted, (host, code, ending.died, ending.printed))
            except IllegalKernel as failure:
                foreseen = IllegalKernel(self._found) if self._errors else None
                raise self._obstacles or foreseen or failure from None
        sys.stderr.write(ending.printed)

    def warnings(self) -> list[Diagnostic]:
        """What is left to say of a module that has compiled.

        An error of the check is then a mistake of the table, unless that was measured from this very
        compiler, which reports success for some broken code.
        """
        if self._unreadable is not None:
            warn_unchecked(self._unreadable)
        doubts = [as_warning(error) for error in self._errors] if self._compiler.is_measured else []
        return doubts + [found for found in self._found if found.severity == "warning"]

    def warn(self) -> None:
        # The simulated GPU warns as it loads a kernel, which it also does for one from a cache.
        if not choices.current.simulated:
            warn_of(self.warnings())

    def warn_of_limits(self, kernel: str, threads: int | None, lds: int | None) -> None:
        """Warns if the target cannot launch `kernel` with that many threads and bytes of dynamic LDS."""
        if self._unreadable is None and not _is_tuning.get():
            with no_fork():
                found = _native.check_launch(
                    self._source, self._wanted._replace(allow=[]), (kernel, threads, lds)
                )
            warn_of(found)
