"""Ordinary Triton kernels. Triton's lowering of them is the independent test of the simulator's lane layouts."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.experimental.gluon._runtime import GluonASTSource


def build(kernel, arch, types, options=None, **constants):
    """Compiles with no GPU, promising aligned buffers under 2 GB as a real launch would."""
    given = dict(
        zip([name for name in kernel.arg_names if name not in constants], types.split(), strict=True)
    )
    promises = {
        (kernel.arg_names.index(name),): [["tt.divisibility", 16], ["tt.pointer_range", 32]]
        for name, kind in given.items()
        if kind.startswith("*")
    }
    signature = {name: given.get(name, "constexpr") for name in kernel.arg_names}
    source = (GluonASTSource if kernel.is_gluon() else triton.compiler.ASTSource)(
        kernel, signature, constants, promises
    )
    return triton.compile(source, GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32), options)


@triton.jit
def running_sum(values, sums, length, WIDTH: tl.constexpr):
    at = tl.arange(0, WIDTH)
    row = tl.program_id(0) * length + at
    tl.store(sums + row, tl.cumsum(tl.load(values + row, at < length, 0), 0), at < length)


@triton.jit
def normalise(rows, gain, result, length, WIDTH: tl.constexpr):
    at = tl.arange(0, WIDTH)
    inside, row = at < length, tl.program_id(0) * length + at
    x = tl.load(rows + row, inside, 0.0).to(tl.float32)
    centred = tl.where(inside, x - tl.sum(x, 0) / length, 0.0)
    scaled = centred * tl.rsqrt(tl.sum(centred * centred, 0) / length + 1e-5) * tl.load(gain + at, inside)
    tl.store(result + row, scaled * tl.sigmoid(scaled) + tl.math.erf(scaled) + tl.sin(scaled), inside)


@triton.jit
def order(values, ranked, best, WIDTH: tl.constexpr):
    x = tl.load(values + tl.arange(0, WIDTH))
    tl.store(ranked + tl.arange(0, WIDTH), tl.sort(x))
    tl.store(best, tl.argmax(x, 0))


@triton.jit
def matmul(
    left, right, out, scale, N: tl.constexpr, K: tl.constexpr, TILE: tl.constexpr, SPLIT: tl.constexpr
):
    """`right` may be int8 under a float `left`, and with `SPLIT` above 1 the parts of K add up atomically."""
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), out.dtype.element_ty)
    for step in range(K // SPLIT // 64):
        depth = tl.program_id(2) * (K // SPLIT) + step * 64 + tl.arange(0, 64)
        a, b = tl.load(left + rows[:, None] * K + depth), tl.load(right + depth[:, None] * N + columns)
        total = tl.dot(a, b.to(a.dtype), total, out_dtype=total.dtype)
    if SPLIT > 1:
        tl.atomic_add(out + rows[:, None] * N + columns, total * scale)
    else:
        tl.store(out + rows[:, None] * N + columns, total * scale)


@triton.jit
def to_fp8_and_back(values, small, restored, WIDTH: tl.constexpr):
    at = tl.arange(0, WIDTH)
    tl.store(small + at, tl.load(values + at).to(small.dtype.element_ty))
    tl.debug_barrier()
    tl.store(restored + at, tl.load(small + at).to(tl.float32))


@triton.jit
def scaled_matmul(
    left,
    left_scales,
    right,
    right_scales,
    out,
    N: tl.constexpr,
    K: tl.constexpr,
    LEFT: tl.constexpr,
    RIGHT: tl.constexpr,
):
    """Both sides hold K along their rows. Four-bit elements come two to a byte, and 16-bit ones have no scales."""
    rows = tl.arange(0, N)[:, None]
    LEFT_ROW: tl.constexpr = K // 2 if LEFT == "e2m1" else K
    RIGHT_ROW: tl.constexpr = K // 2 if RIGHT == "e2m1" else K
    a = tl.load(left + rows * LEFT_ROW + tl.arange(0, LEFT_ROW))
    b = tl.load(right + rows * RIGHT_ROW + tl.arange(0, RIGHT_ROW)).T
    blocks = rows * (K // 32) + tl.arange(0, K // 32)
    a_scales = None if LEFT == "fp16" else tl.load(left_scales + blocks)
    total = tl.dot_scaled(a, a_scales, LEFT, b, tl.load(right_scales + blocks), RIGHT)
    tl.store(out + rows * N + tl.arange(0, N), total)


@triton.jit
def fp4_by_columns(left, left_scales, right, right_scales, out, N: tl.constexpr, K: tl.constexpr):
    """`right` is packed along N, so that its reads from LDS transpose four-bit elements."""
    rows = tl.arange(0, N)[:, None]
    a = tl.load(left + rows * (K // 2) + tl.arange(0, K // 2))
    b = tl.load(right + tl.arange(0, K)[:, None] * (N // 2) + tl.arange(0, N // 2))
    blocks = rows * (K // 32) + tl.arange(0, K // 32)
    a_scales, b_scales = tl.load(left_scales + blocks), tl.load(right_scales + blocks)
    total = tl.dot_scaled(a, a_scales, "e2m1", b, b_scales, "e2m1", rhs_k_pack=False)
    tl.store(out + rows * N + tl.arange(0, N), total)
