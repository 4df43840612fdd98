"""How each kernel here is launched. A function serves NAME and NAME_ok; `right` judges the valid one's numbers."""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import arange, float16, float32, int32, uint8, uint32, zeros


@dataclass
class Launch:
    target: str
    grid: int | tuple
    block: int | None  # None for Triton, where the kernel's OPTIONS decide
    args: list
    right: Callable[[], bool]
    buffer_ops: bool = False  # Triton is told that every array is under 2 GiB
    large: bool = False  # an array of several GiB, nearly all of it untouched
    whole_kernel: bool = False  # the fault is a limit, and belongs to no one line


def compile_triton(path, launch):
    """Compiles the `kernel` of a Triton file for the launch's target and arguments."""
    import triton
    from triton.backends.compiler import GPUTarget

    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    kinds = {"f": "*fp", "i": "*i", "u": "*u"}
    types = ["i32" if isinstance(a, int) else f"{kinds[a.dtype.kind]}{8 * a.itemsize}" for a in launch.args]
    hints = [["tt.divisibility", 16]] + [["tt.pointer_range", 32]] * launch.buffer_ops
    attrs = {(n,): hints for n, kind in enumerate(types) if kind != "i32"}
    source = triton.compiler.ASTSource(
        module.kernel, dict(zip(module.kernel.arg_names, types, strict=True)), {}, attrs
    )
    target = GPUTarget("hip", launch.target, 64 if launch.target.startswith("gfx9") else 32)
    return triton.compile(source, target=target, options=module.OPTIONS)


def same(got, expected):
    return bool((got == expected).all())


def small_numbers(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def race_waves():
    x, y = arange(256, dtype=float32), zeros(256, float32)
    return Launch("gfx942", 1, None, [x, zeros(256, float32), y], lambda: same(y, 2 * x[::-1]))


def race_groups():
    rows, totals = small_numbers((8, 64), int32), zeros(64, int32)
    return Launch("gfx90a", 8, 64, [rows, totals], lambda: same(totals, rows.sum(0)))


def missing_order():
    out = zeros(128, uint32)
    return Launch(
        "gfx942", 4, 128, [zeros(512, uint32), zeros(1, uint32), out], lambda: same(out, 4 * arange(128) + 6)
    )


def lds_store_unwaited():
    out = zeros(128, int32)
    return Launch("gfx950", 1, 128, [out], lambda: same(out, arange(128) ^ 64))


def asm_load_unwaited():
    x, out = arange(64, dtype=uint32), zeros(64, uint32)
    return Launch("gfx942", 1, 64, [x, out], lambda: same(out, 3 * x + 1))


def ballot_cut():
    x, out = arange(1, 65, dtype=int32), zeros(64, int32)
    return Launch("gfx942", 1, 64, [x, out], lambda: same(out[:32], x[::2]))


def shuffle_absent_lane():
    x, out = arange(32, dtype=int32), zeros(32, int32)
    return Launch("gfx1151", 1, 32, [x, out], lambda: same(out, x.sum()))


def shuffle_inactive_lane():
    x, out = arange(140, 100, -1, dtype=uint32), zeros(1, uint32)
    return Launch("gfx942", 1, 64, [x, out, 40], lambda: same(out, 101))


def fp8_overflow():
    x, back = np.linspace(-1, 1, 64, dtype=float32), zeros(64, float32)
    return Launch("gfx942", 1, 64, [x, back], lambda: np.allclose(back, x, rtol=0.07))


def buffer_negative_offset():
    x, y = arange(1, 257, dtype=float32), zeros(256, float32)
    return Launch("gfx942", 1, None, [x, y], lambda: same(y, np.r_[x[0], x[:-1]]), buffer_ops=True)


def offset_wraps():
    weights, out = zeros((5, 1 << 28), uint32), zeros(64, uint32)
    weights[0, :64], weights[4, :64] = 111, 444
    return Launch("gfx950", 1, 64, [weights, out, 4, 1 << 30], lambda: same(out, 444), large=True)


def negative_to_unsigned():
    exponents, out = arange(-32, 32, dtype=float32), zeros(64, uint8)
    return Launch("gfx950", 1, None, [exponents, out], lambda: same(out, exponents + 127))


def false_assume():
    out = zeros(64, int32)
    return Launch("gfx942", 1, 64, [out, -8], lambda: same(out, arange(64) - 2))


def wmma_halves():
    out = zeros((32, 8), float32)
    rows = 2 * arange(8) + arange(32)[:, None] // 16
    return Launch("gfx1100", 1, 32, [out], lambda: same(out, 16 * rows))


def wait_counts_loads():
    x, out = arange(512, dtype=int32), zeros(128, int32)
    return Launch(
        "gfx942", 1, 128, [x, out], lambda: same(out, x.reshape(128, 4).sum(1) + (arange(128) ^ 64))
    )


def wave_deadlock():
    total = zeros(1, int32)
    return Launch("gfx90a", 1, 64, [zeros(1, int32), total], lambda: same(total, 64))


def lds_over_limit():
    a, b, c = (
        small_numbers((128, 256), float16),
        small_numbers((256, 128), float16, 1),
        zeros((128, 128), float32),
    )
    return Launch(
        "gfx942", 1, None, [a, b, c, 256], lambda: same(c, a.astype(float32) @ b), whole_kernel=True
    )


def block_over_limit():
    x, y = arange(4096, dtype=float32), zeros(4096, float32)
    return Launch("gfx942", 1, None, [x, y], lambda: same(y, 2 * x), whole_kernel=True)


def scalar_pin():
    out = zeros(256, uint32)
    return Launch("gfx950", 1, 256, [out], lambda: same(out, arange(256) // 64 * 1024))


def ping_pong():
    out = zeros(128, int32)
    return Launch("gfx950", 1, 128, [out], lambda: same(out, arange(128)))


def wait_same_meaning():
    x, out = arange(64, dtype=int32), zeros(64, int32)
    return Launch("gfx950", 1, 64, [x, out], lambda: same(out, x))
