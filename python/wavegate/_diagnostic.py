"""Findings, and the exception and warning that carry them."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Location:
    """A place in a file. Lines and columns count from 1; 0 means that one is not known."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part)


@dataclass(frozen=True)
class Diagnostic:
    """One finding, at one place, for one target. It has the fields of the JSON form, and prints as text."""

    code: str
    severity: Literal["error", "warning", "note"]
    message: str
    help: str | None
    notes: tuple[str, ...]
    target: str | None
    llvm: tuple[str, ...]
    function: str | None
    ir: Location | None
    source: Location | None
    inlined_from: tuple[Location, ...]
    _text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self._text


class IllegalKernel(ValueError):
    """A kernel asks for something that its target or compiler cannot do."""

    diagnostics: list[Diagnostic]

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = list(diagnostics)
        errors = [found for found in self.diagnostics if found.severity == "error"] or self.diagnostics
        # The place both leads and ends the text, so that a log that keeps only one end still names it.
        places = [place for found in errors[:1] if (place := found.source or found.ir) and place.line]
        short = "".join(f"{place.file.rpartition('/')[2]}:{place.line}" for place in places)
        text = "\n\n".join(map(str, distinct(errors)))
        ValueError.__init__(self, f"{short}: {text}\nrefused at {short}" if short else text)

    def __str__(self) -> str:
        return str(self.args[0])

    def __reduce__(self) -> tuple[Any, ...]:
        return IllegalKernel, (self.diagnostics,)


class KernelWarning(UserWarning):
    """A guarded kernel compiles, and is very likely wrong."""


def distinct(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The first of each finding that an unrolled loop repeats."""
    first: dict[object, Diagnostic] = {}
    for found in diagnostics:
        first.setdefault((found.code, found.message, found.source or found.ir), found)
    return list(first.values())


def from_json(text: str) -> list[Diagnostic]:
    """Reads pairs of a diagnostic's JSON form and its text."""

    def read(fields: dict[str, Any], shown: str) -> Diagnostic:
        fields.update({name: Location(**fields[name]) for name in ("ir", "source") if fields[name]})
        fields.update({name: tuple(fields[name]) for name in ("notes", "llvm")})
        fields["inlined_from"] = tuple(Location(**place) for place in fields["inlined_from"])
        return Diagnostic(**fields, _text=shown)

    return [read(fields, shown) for fields, shown in json.loads(text)]


def json_form(found: Diagnostic) -> dict[str, Any]:
    fields = asdict(found)
    del fields["_text"]
    return fields


def to_json(diagnostics: Iterable[Diagnostic]) -> str:
    """What `from_json` reads."""
    return json.dumps([(json_form(found), str(found)) for found in diagnostics])
