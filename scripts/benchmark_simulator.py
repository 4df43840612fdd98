"""Times the simulator on three Triton kernels, beside one-threaded NumPy and beside an earlier release.

`benchmark.py simulator` runs this. Set `WAVEGATE_PEER` to the `python` folder of that release, built with
`maturin develop --release`; without it, NumPy is the only peer. Times are CPU times with hazards on.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TRITON_DEFAULT_FP_FUSION="1")

import numpy as np
import triton
import triton.language as tl
import wavegate
from triton.backends.compiler import GPUTarget


@triton.jit
def exponential(x, y, count, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.exp(tl.load(x + at, mask=at < count)), mask=at < count)


@triton.jit
def softmax(x, y, width, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(x + at, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), mask=columns < width)


@triton.jit
def matmul(a, b, c, size, TILE: tl.constexpr, DEPTH: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    depths = tl.arange(0, DEPTH)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, size, DEPTH):
        left = tl.load(a + rows[:, None] * size + (start + depths)[None, :])
        right = tl.load(b + (start + depths)[:, None] * size + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * size + columns[None, :], total)


class Case(NamedTuple):
    kernel: Any
    arguments: list[Any]
    grid: tuple[int, ...]
    #: The same in NumPy. Its result is what the last array must hold.
    reference: Callable[[], Any]

    def run(self, **keywords: Any) -> None:
        wavegate.run(self.kernel, self.arguments, grid=self.grid, **keywords)


def compiled(kernel: Any, types: str, **constants: int) -> Any:
    """As a launch on aligned tensors would compile it for gfx942."""
    kinds = types.split()
    signature = dict(zip(kernel.arg_names, kinds + ["constexpr"] * len(constants), strict=True))
    hints = {
        (index,): [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * kind.startswith("*")
        for index, kind in enumerate(kinds)
    }
    source = triton.compiler.ASTSource(kernel, signature, constants, hints)
    return triton.compile(source, target=GPUTarget("hip", "gfx942", 64))


def cases() -> dict[str, Case]:
    random = np.random.default_rng(0)
    x = random.standard_normal((1024, 1024), np.float32)
    a, b = random.standard_normal((2, 512, 512)).astype(np.float16)

    def softmax_of_rows() -> Any:
        powers = np.exp(x - x.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)

    vector_types = "*fp32 *fp32 i32"
    return {
        "exp of 2^20 floats": Case(
            compiled(exponential, vector_types, BLOCK=1024),
            [x, np.zeros_like(x), x.size],
            (1024,),
            lambda: np.exp(x),
        ),
        "softmax of 1024 rows of 1024": Case(
            compiled(softmax, vector_types, BLOCK=1024), [x, np.zeros_like(x), 1024], (1024,), softmax_of_rows
        ),
        "512-cubed f16 matmul": Case(
            compiled(matmul, "*fp16 *fp16 *fp32 i32", TILE=64, DEPTH=32),
            [a, b, np.zeros((512, 512), np.float32), 512],
            (8, 8),
            lambda: a.astype(np.float32) @ b.astype(np.float32),
        ),
    }


def median(job: Callable[[], object], rounds: int, clock: Callable[[], float] = time.process_time) -> float:
    times = []
    for _ in range(rounds + 1):
        start = clock()
        job()
        times.append(clock() - start)
    return statistics.median(times[1:])


def own_times(rounds: int) -> dict[str, float]:
    times = {}
    for name, case in cases().items():
        times[name] = median(case.run, rounds)
        np.testing.assert_allclose(case.arguments[-2], case.reference(), rtol=1e-3, atol=1e-3)
    return times


def peer_times() -> dict[str, float]:
    peer = os.environ.get("WAVEGATE_PEER")
    if peer is None:
        return {}
    command = [sys.executable, __file__, "--as-peer"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONPATH": peer})
    return dict(json.loads(printed))


def small_launch(case: Case) -> None:
    program = wavegate.load(case.kernel)
    arguments = [np.ones(1024, np.float32), np.zeros(1024, np.float32), 1024]
    seconds = median(lambda: program.run(arguments, grid=1), 2000, time.perf_counter)
    print(f"a loaded program's launch of one workgroup: {seconds * 1e6:.0f} microseconds")

    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    program.run([np.zeros(5 << 28, np.float32), *arguments[1:]], grid=1)
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(f"the same beside an untouched 5 GiB array adds {added / 1024:.1f} MiB to the peak")


def main() -> None:
    all_cases = cases()
    small_launch(next(iter(all_cases.values())))
    ours, theirs = own_times(15), peer_times()
    cores = os.cpu_count()
    for name, case in all_cases.items():
        line = (
            f"{name}: {ours[name] * 1e3:.1f} ms, {ours[name] / median(case.reference, 15):.1f} times NumPy's"
        )
        if name in theirs:
            line += f", {theirs[name] / ours[name]:.1f} times faster than the peer"
        one, every = (
            median(lambda case=case, count=count: case.run(threads=count), 15, time.perf_counter)
            for count in (1, cores)
        )
        print(f"{line}; {one / every:.2f} times faster on {cores} threads than on one")


if __name__ == "__main__":
    if sys.argv[1:] == ["--as-peer"]:
        print(json.dumps(own_times(3)))
    else:
        main()
