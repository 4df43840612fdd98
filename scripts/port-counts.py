#!/usr/bin/env python3
"""Counts the instructions in the hot loop of a Triton f16 GEMM: ported by `fix`, and compiled natively.

Both go through Triton's own code generator. These are counts, not timings. It needs Triton and no GPU.
"""

import re
from typing import Any

import triton
import triton.language as tl
import wavegate
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

#: The tile of a workgroup of four waves: M, N and K.
TILE = {"M": 128, "N": 128, "K": 64}
PORTS = [("gfx950", "gfx942"), ("gfx942", "gfx1201"), ("gfx942", "gfx1100")]


@triton.jit
def gemm(a, b, c, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    depth = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, k, K):
        left = tl.load(a + rows[:, None] * k + (start + depth)[None, :])
        right = tl.load(b + (start + depth)[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


def compiled(target: str, instruction_size: int) -> Any:
    signature = dict.fromkeys("abc", "*fp16") | dict.fromkeys("nk", "i32") | dict.fromkeys(TILE, "constexpr")
    attributes = {
        (index,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * (index < 3) for index in range(5)
    }
    is_cdna = target.startswith("gfx9")
    options = {"num_warps": 4, "matrix_instr_nonkdim": instruction_size if is_cdna else 0}
    source = ASTSource(gemm, signature, TILE, attributes)
    return triton.compile(source, target=GPUTarget("hip", target, 64 if is_cdna else 32), options=options)


def hot_loop(assembly: str) -> list[str]:
    """The mnemonics from a label to the last branch back to it, in the loop with the most matrix instructions."""
    loops = re.findall(r"(?=^(\.LBB\w+):(.*)s_c?branch\w* \1\b)", assembly, re.M | re.S)
    bodies = [re.findall(r"^\s+([a-z]\w+)", body, re.M) + ["s_cbranch"] for _, body in loops]
    return max(bodies, key=matrix_count)


def matrix_count(mnemonics: list[str]) -> int:
    return sum(it.startswith(("v_mfma", "v_wmma")) for it in mnemonics)


def describe(assembly: str) -> str:
    loop = hot_loop(assembly)
    spills = sum(map(int, re.findall(r"\.vgpr_spill_count: +(\d+)", assembly)))
    return f"{len(loop)} ({matrix_count(loop)} matrix, {spills} spills)"


def main() -> None:
    print("tiles", "port", "ported", "native", "ratio", sep="\t")
    for size in (16, 32):
        for source, target in PORTS:
            fixed = wavegate.fix(compiled(source, size).asm["llir"], target)
            ported = wavegate.compile(fixed.ir, toolchain="triton", emit="asm").data.decode()
            native = compiled(target, size).asm["amdgcn"]
            ratio = len(hot_loop(ported)) / len(hot_loop(native))
            print(
                f"{size}x{size}",
                f"{source} to {target}",
                describe(ported),
                describe(native),
                f"{ratio:.2f}",
                sep="\t",
            )


if __name__ == "__main__":
    main()
