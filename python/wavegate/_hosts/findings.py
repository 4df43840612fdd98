"""The warnings that an attachment gives, and what it adds to a finding."""

import dataclasses
import warnings
from collections.abc import Iterable

from .._diagnostic import Diagnostic, KernelWarning, distinct


def warn_of(diagnostics: Iterable[Diagnostic]) -> None:
    """Gives a `KernelWarning` for each finding, at the kernel's own line."""
    for found in distinct(diagnostics):
        place = found.source or found.ir
        file, line = (place.file, place.line) if place else ("<kernel>", 0)
        warnings.warn_explicit(str(found), KernelWarning, file, line)


def warn_unchecked(reason: str) -> None:
    warnings.warn(f"wavegate cannot check this kernel: {reason}", KernelWarning, stacklevel=2)


def warn_untested(host: str, version: str, tested: str, consequence: str) -> None:
    warnings.warn(f"wavegate was tested with {host} {tested}, not {version}; {consequence}", stacklevel=2)


def as_warning(found: Diagnostic) -> Diagnostic:
    text = str(found).replace(found.severity, "warning", 1)
    return dataclasses.replace(found, severity="warning", _text=text)


def with_note(found: Diagnostic, note: str) -> Diagnostic:
    return dataclasses.replace(found, notes=(*found.notes, note), _text=f"{found}\n  = note: {note}")
