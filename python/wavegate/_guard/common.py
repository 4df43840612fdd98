"""What the attachments to both hosts share."""

import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from .. import _native
from .._diagnostic import Diagnostic, IllegalKernel, KernelWarning, distinct
from .._wanted import wanted
from . import choices
from .child import Ending


def patch(undo: ExitStack, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
    """Replaces an attribute with `wrap` of it, until `undo` closes."""
    own, missing = vars(owner).get(name), name not in vars(owner)
    replacement = wrap(getattr(owner, name))
    setattr(owner, name, replacement)

    def restore() -> None:
        # Whoever has wrapped it since keeps their wrapper.
        if vars(owner).get(name) is replacement:
            delattr(owner, name) if missing else setattr(owner, name, own)

    undo.callback(restore)


def is_tested(host: str, version: str, tested: str, otherwise: str) -> bool:
    """Whether `version` is of the series `tested`. If not, warns once."""
    if version.split(".")[:2] == tested.split("."):
        return True
    warnings.warn(f"wavegate was tested with {host} {tested}, not {version}; {otherwise}", stacklevel=2)
    return False


def warn_unchecked(reason: str) -> None:
    warnings.warn(f"wavegate cannot check this kernel: {reason}", KernelWarning, stacklevel=2)


class Vetting:
    """The check of one module of LLVM IR, and the judgement of what the host makes of it."""

    def __init__(self, host: str, ir: str, target: str, wave: int | None) -> None:
        self.ir, self.target, self.wave = ir, target, wave
        self._host, self._source = host, (f"<{host}'s LLVM IR>", ir)
        # The compile that follows settles whatever was not measured.
        self._wanted = wanted(target, wave, "trunk", allow=["unmeasured"])
        self._found: list[Diagnostic] = []
        self._is_readable = True
        try:
            self._found = _native.check(self._source, self._wanted)
        except ValueError as error:
            self._is_readable = False
            warn_unchecked(str(error))

    def fixed(self) -> str | None:
        """The rewritten IR, if fixing is on and the kernel needs it. Raises if it cannot be fixed."""
        if not choices.fix or not any(found.severity == "error" for found in self._found):
            return None
        ir, changes = _native.fix(self._source, self._wanted, choices.from_target, "auto")
        self._warn_of(changes)
        return ir

    def refuse_if_illegal(self) -> None:
        if any(found.severity == "error" for found in self._found):
            raise IllegalKernel(self._found)

    def judge(self, ending: Ending, code: bytes | None = None) -> None:
        """Raises if the step failed in any way, with the check's reasons where it has some."""
        if not self._is_readable and ending.complains:
            raise RuntimeError(f"{self._host}'s code generator failed: {ending.printed}")
        if self._is_readable and (code is not None or ending.complains):
            try:
                _native.judge(self._source, self._wanted, (self._host, code, ending.died, ending.printed))
            except IllegalKernel:
                self.refuse_if_illegal()
                raise
        sys.stderr.write(ending.printed)

    def warn(self) -> None:
        self._warn_of([found for found in self._found if found.severity == "warning"])

    def _warn_of(self, diagnostics: list[Diagnostic]) -> None:
        for found in distinct(diagnostics):
            place = found.source or found.ir
            file, line = (place.file, place.line) if place else (self._source[0], 0)
            warnings.warn_explicit(str(found), KernelWarning, file, line)
