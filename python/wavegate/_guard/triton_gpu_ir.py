"""Faults that kill Triton before there is any LLVM IR, found in the text of its GPU IR."""

import re

from .. import _native
from .._diagnostic import IllegalKernel
from .._wanted import wanted

_ASM = re.compile(
    r'tt\.elementwise_inline_asm "(?:[^"\\]|\\.)*" \{constraints = "(?P<constraints>[^"]*)", '
    r"packed_element = (?P<pack>\d+)[^}]*\}(?:[^:]* : (?P<inputs>.*))? -> (?P<outputs>.*) loc\((?P<place>#\w+)\)$",
    re.MULTILINE,
)
_ELEMENT = re.compile(r"(?:^|, |x)(?:(?P<pointer>!tt\.ptr)|b?[if](?P<bits>\d+))")


def check(text: str, target: str) -> None:
    """Raises `IllegalKernel` for inline assembly whose constraints do not count its operands."""
    for asm in _ASM.finditer(text) if "elementwise_inline_asm" in text else ():
        inputs, outputs = (_registers(asm[side] or "", int(asm["pack"])) for side in ("inputs", "outputs"))
        result = "i32" if outputs == 1 else "{" + ", ".join(["i32"] * outputs) + "}"
        call = f'call {result} asm "", "{asm["constraints"]}"({", ".join(["i32 0"] * inputs)})'
        file, line, column = place_of(text, asm["place"])
        # The rule is the check's, so it is given the call that Triton is about to make.
        stub = (
            f"define internal void @kernel() {{\n{call}, !dbg !0\nret void }}\n"
            f"!0 = !DILocation(line: {line}, column: {column}, scope: !1)\n"
            f'!1 = !DISubprogram(file: !DIFile(filename: "{file}"))'
        )
        if found := _native.check(("<Triton's GPU IR>", stub), wanted(target, llvm="trunk")):
            raise IllegalKernel(found)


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
