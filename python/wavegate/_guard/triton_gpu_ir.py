"""Faults that kill Triton before there is any LLVM IR, found in the text of its GPU IR."""

import re

from .. import _native
from .._diagnostic import Diagnostic
from .._hosts.findings import warn_unchecked
from .._hosts.forks import no_fork
from .._wanted import wanted

_ASM = re.compile(
    r'tt\.elementwise_inline_asm "(?:[^"\\]|\\.)*" \{constraints = "(?P<constraints>[^"]*)", '
    r"packed_element = (?P<pack>\d+)[^}]*\}(?:[^:]* : (?P<inputs>.*))? -> (?P<outputs>.*) loc\((?P<place>#\w+)\)$",
    re.MULTILINE,
)
_ELEMENT = re.compile(r"(?:^|, |x)(?:(?P<pointer>!tt\.ptr)|b?[if](?P<bits>\d+))")


def uses(text: str, op: str, pattern: re.Pattern[str]) -> list[re.Match[str]]:
    """Reads each use of `op`, a pattern for its name, with `pattern`. Warns if one cannot be read."""
    lines = re.findall(rf"(?m)^\s*(?:%[^=\n]*= )?{op} .*$", text)
    matches = [match for line in lines if (match := pattern.search(line))]
    if len(matches) < len(lines):
        unread = next(line for line in lines if not pattern.search(line))
        warn_unchecked(f"this Triton writes an op in a form that is not understood: {unread.strip()}")
    return matches


def check(text: str, target: str) -> list[Diagnostic]:
    """The faults of the first inline assembly whose constraints do not count its operands."""
    for asm in uses(text, r"tt\.elementwise_inline_asm", _ASM):
        inputs, outputs = (_registers(asm[side] or "", int(asm["pack"])) for side in ("inputs", "outputs"))
        result = "i32" if outputs == 1 else "{" + ", ".join(["i32"] * outputs) + "}"
        call = f'call {result} asm "", "{asm["constraints"]}"({", ".join(["i32 0"] * inputs)})'
        file, line, column = place_of(text, asm["place"])
        # The rule is the check's, so it is given the call that Triton is about to make.
        stub = (
            f"define internal void @kernel() {{\n{call}, !dbg !0\nret void }}\n"
            f"!0 = !DILocation(line: {line}, column: {column}, scope: !1)\n"
            f'!1 = !DISubprogram(file: !DIFile(filename: "{file}", directory: ""))'
        )
        with no_fork():
            found = _native.check(("<Triton's GPU IR>", stub), wanted(target, llvm="trunk"))
        if found:
            return found
    return []


def _registers(types: str, pack: int) -> int:
    """How many operands Triton makes of `pack` elements of each type: narrow ones share 32 bits."""
    widths = (32 if each["pointer"] else int(each["bits"]) for each in _ELEMENT.finditer(types))
    return sum(-(-pack // max(32 // width, 1)) for width in widths)


def place_of(text: str, alias: str) -> tuple[str, str, str]:
    """The file, line and column behind a location's alias, followed out to the caller."""
    for _ in range(100):
        definition = re.search(rf"^{alias} = loc\((.*)\)$", text, re.MULTILINE)
        if not definition:
            break
        if place := re.search(r'"((?:[^"\\]|\\.)*)":(\d+):(\d+)', definition[1]):
            return place[1], place[2], place[3]
        alias = ["#none", *re.findall(r"#\w+", definition[1])][-1]
    return "", "0", "0"
