"""Measures the simulated GPU against `TRITON_INTERPRET=1`, on kernels that both can run.

It needs the Python that has PyTorch; `benchmark.py simulate` starts it so. Each side runs in a process of
its own, checks its results against PyTorch's, and is timed after a first launch has filled the caches.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl
import wavegate

ROUNDS = 3


@triton.jit
def add(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(x, out, length, WIDTH: tl.constexpr):
    inside = tl.arange(0, WIDTH) < length
    at = tl.program_id(0) * length + tl.arange(0, WIDTH)
    row = tl.load(x + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), inside)


@triton.jit
def layer_norm(x, gain, out, WIDTH: tl.constexpr):
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    row = tl.load(x + at)
    centred = row - tl.sum(row, 0) / WIDTH
    scale = tl.rsqrt(tl.sum(centred * centred, 0) / WIDTH + 1e-5)
    tl.store(out + at, centred * scale * tl.load(gain + tl.arange(0, WIDTH)))


@triton.jit
def matmul(a, b, out, SIZE: tl.constexpr, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIZE, 32):
        depth = start + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * SIZE + depth[None, :])
        right = tl.load(b + depth[:, None] * SIZE + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * SIZE + columns[None, :], total)


@triton.jit
def attention(q, k, v, out, LENGTH: tl.constexpr, WIDTH: tl.constexpr, TILE: tl.constexpr):
    tile = tl.arange(0, TILE)[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    own = tl.program_id(0) * TILE * WIDTH + tile
    queries = tl.load(q + own)
    largest = tl.full((TILE,), -float("inf"), tl.float32)
    weight = tl.zeros((TILE,), tl.float32)
    total = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, LENGTH * WIDTH, TILE * WIDTH):
        scores = tl.dot(queries, tl.trans(tl.load(k + start + tile))) * 0.125
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        powers = tl.exp(scores - new_largest[:, None])
        decay = tl.exp(largest - new_largest)
        weight = weight * decay + tl.sum(powers, 1)
        total = total * decay[:, None] + tl.dot(powers.to(tl.float16), tl.load(v + start + tile))
        largest = new_largest
    tl.store(out + own, total / weight[:, None])


def cases(device: str) -> dict[str, tuple[Callable[[torch.Tensor], object], torch.Tensor]]:
    """Each kernel's launch into an output, and what that must then hold."""
    x, y = torch.randn(2, 512, 1024, device=device)
    a, b = torch.randn(2, 512, 512, device=device).half()
    q, k, v = torch.randn(3, 1024, 64, device=device).half()
    ragged = x[:, :781].contiguous()
    return {
        "add, 512 K": (lambda out: add[(512,)](x, y, out, x.numel(), 1024), x + y),
        "softmax, 512 x 781": (lambda out: softmax[(512,)](ragged, out, 781, 1024), ragged.softmax(1)),
        "layer norm, 512 x 1024": (
            lambda out: layer_norm[(512,)](x, y, out, 1024),
            torch.nn.functional.layer_norm(x, (1024,), y[0]),
        ),
        "matmul, 512 cubed": (lambda out: matmul[(8, 8)](a, b, out, 512, 64), a.float() @ b.float()),
        "attention, 1024 x 64": (
            lambda out: attention[(16,)](q, k, v, out, 1024, 64, 64),
            (q.float() @ k.float().T / 8).softmax(1) @ v.float(),
        ),
    }


def measure(device: str) -> dict[str, tuple[float, float]]:
    """The median wall and CPU seconds of each launch."""
    medians = {}
    for name, (launch, expected) in cases(device).items():
        out = torch.zeros_like(expected)
        launch(out)
        torch.testing.assert_close(out, expected, atol=1e-2, rtol=1e-3)
        walls, cpus = [], []
        for _ in range(ROUNDS):
            wall, cpu = time.perf_counter(), time.process_time()
            launch(out)
            walls.append(time.perf_counter() - wall)
            cpus.append(time.process_time() - cpu)
        medians[name] = statistics.median(walls), statistics.median(cpus)
    return medians


def side(name: str, **variables: str) -> dict[str, list[float]]:
    return json.loads(subprocess.check_output([sys.executable, __file__, name], env=os.environ | variables))


def main() -> None:
    if sys.argv[1:] == ["cuda"]:
        wavegate.simulate("gfx942")
    if sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
        return
    ours = side("cuda")
    theirs = side("cpu", TRITON_INTERPRET="1")
    ratios = {
        name: [other / own for own, other in zip(ours[name], theirs[name], strict=True)] for name in ours
    }
    for name, (wall, cpu) in ratios.items():
        times = f"{ours[name][0] * 1e3:.1f} ms against {theirs[name][0] * 1e3:.0f} ms"
        print(f"{name}: {times}, ratio {wall:.1f}, in CPU time {cpu:.1f}")
    wall, cpu = map(statistics.geometric_mean, zip(*ratios.values(), strict=True))
    print(
        f"the simulated gfx942 against TRITON_INTERPRET=1: geometric mean {wall:.1f}, in CPU time {cpu:.1f}"
    )


if __name__ == "__main__":
    main()
