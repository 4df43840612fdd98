import math
import re

import numpy as np
import pytest
import triton_kernels as kernels
import wavegate

ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"]
every_arch = pytest.mark.parametrize("arch", ARCHS)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def stored(values, kind):
    """Small integers in the bits of Triton's type `kind`."""
    bits = values.astype(np.float32).view(np.uint32)
    if kind == "fp8e5":
        return (values.astype("f2").view("u2") >> 8).astype("u1")
    if kind.startswith("fp8"):
        bias = 8 if kind == "fp8e4b8" else 7
        return np.where(values == 0, 0, bits >> 24 & 0x80 | (bits >> 20 & 0x7FF) - (127 - bias << 3)).astype(
            np.uint8
        )
    return (
        (bits >> 16).astype(np.uint16)
        if kind == "bf16"
        else values.astype({"fp16": "f2", "fp32": "f4", "i8": "i1"}[kind])
    )


@every_arch
def test_scan_normalisation_and_sort(arch, rng):
    values, sums = rng.integers(-99, 99, (3, 1000), np.int32), np.zeros((3, 1000), np.int32)
    wavegate.run(
        kernels.build(kernels.running_sum, arch, "*i32 *i32 i32", WIDTH=1024), [values, sums, 1000], grid=3
    )
    np.testing.assert_array_equal(sums, values.cumsum(1))

    rows, gain, result = (
        rng.normal(size=(2, 300)).astype("f2"),
        rng.normal(size=300).astype("f4"),
        np.zeros((2, 300), "f4"),
    )
    wavegate.run(
        kernels.build(kernels.normalise, arch, "*fp16 *fp32 *fp32 i32", WIDTH=512),
        [rows, gain, result, 300],
        grid=2,
    )
    x = rows.astype("f8")
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain
    np.testing.assert_allclose(
        result, x / (1 + np.exp(-x)) + np.vectorize(math.erf)(x) + np.sin(x), atol=1e-4
    )

    values, ranked, best = rng.normal(size=512).astype("f4"), np.zeros(512, "f4"), np.zeros(1, "i4")
    wavegate.run(
        kernels.build(kernels.order, arch, "*fp32 *fp32 *i32", WIDTH=512), [values, ranked, best], grid=1
    )
    assert (ranked.tolist(), best[0]) == (sorted(values), values.argmax())


def product(arch, rng, left, right, split=1):
    """A compiled matmul, its arguments and the right answer."""
    a, b = rng.integers(-3, 4, (64, 256)), rng.integers(-3, 4, (256, 128))
    kind, dtype = ("i32", "i4") if left == "i8" else ("fp32", "f4")
    types, sizes = f"*{left} *{right} *{kind} {kind}", {"N": 128, "K": 256, "TILE": 64, "SPLIT": split}
    kernel = kernels.build(kernels.matmul, arch, types, {"num_stages": 3}, **sizes)
    return kernel, [stored(a, left), stored(b, right), np.zeros((64, 128), dtype), 2], 2 * a @ b


@every_arch
@pytest.mark.parametrize(
    "left, right, split", [("bf16", "bf16", 1), ("fp16", "i8", 1), ("fp16", "fp16", 2), ("i8", "i8", 1)]
)
def test_matmul(arch, rng, left, right, split):
    kernel, arguments, expected = product(arch, rng, left, right, split)
    wavegate.run(kernel, arguments, grid=(1, 2, split))
    np.testing.assert_array_equal(arguments[2], expected)


def microscaled(rng, kind):
    """64 rows of 256 elements as they are stored, their scales, and the numbers that they stand for."""
    values, scales = rng.choice([-6, -1.5, 0, 0.5, 1, 3, 4], (64, 256)), rng.integers(125, 130, (64, 8), "u1")
    if kind == "fp16":
        return values.astype("f2"), scales, values
    if kind == "e2m1":
        codes = (np.searchsorted([0, 0.5, 1, 1.5, 2, 3, 4, 6], abs(values)) + 8 * (values < 0)).astype("u1")
        elements = codes[:, ::2] | codes[:, 1::2] << 4
    else:
        elements = stored(values, {"e4m3": "fp8e4nv", "e5m2": "fp8e5"}[kind])
    return elements, scales, values * np.repeat(2.0 ** (scales - 127.0), 32, axis=1)


@pytest.mark.parametrize(
    "arch, left, right, size",
    [
        ("gfx942", "e4m3", "e2m1", 0),
        ("gfx950", "e2m1", "e2m1", 32),
        ("gfx950", "e4m3", "e2m1", 32),
        ("gfx950", "e2m1", "e5m2", 16),
        ("gfx950", "e4m3", "e5m2", 16),
        ("gfx950", "fp16", "e2m1", 0),
        ("gfx1250", "e2m1", "e4m3", 0),
        ("gfx1250", "e5m2", "e4m3", 0),
    ],
)
def test_microscaled_matmul(arch, rng, left, right, size):
    (*a, exact_a), (*b, exact_b) = microscaled(rng, left), microscaled(rng, right)
    types, options = (
        f"*{'fp16' if left == 'fp16' else 'u8'} *u8 *u8 *u8 *fp32",
        {"matrix_instr_nonkdim": size},
    )
    kernel = kernels.build(kernels.scaled_matmul, arch, types, options, N=64, K=256, LEFT=left, RIGHT=right)
    wavegate.run(kernel, [*a, *b, result := np.zeros((64, 64), "f4")], grid=1)
    np.testing.assert_array_equal(result, exact_a @ exact_b.T)


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_transposing_reads_of_four_bits(arch, rng):
    (*a, exact_a), (b, b_scales, exact_b) = microscaled(rng, "e2m1"), microscaled(rng, "e2m1")
    codes = np.stack([b & 15, b >> 4], axis=-1).reshape(64, 256).T
    b = np.ascontiguousarray(codes[:, ::2] | codes[:, 1::2] << 4)
    kernel = kernels.build(kernels.fp4_by_columns, arch, "*u8 *u8 *u8 *u8 *fp32", N=64, K=256)
    assert ".tr4." in kernel.asm["llir"]
    wavegate.run(kernel, [*a, b, b_scales, result := np.zeros((64, 64), "f4")], grid=1)
    np.testing.assert_array_equal(result, exact_a @ exact_b.T)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1201", "gfx1250"])
def test_fp8(arch, rng):
    kind = "fp8e4b8" if arch == "gfx942" else "fp8e4nv"
    kernel, arguments, expected = product(arch, rng, kind, kind)
    wavegate.run(kernel, arguments, grid=(1, 2))
    np.testing.assert_array_equal(arguments[2], expected)

    exact = rng.integers(8, 16, 1024) * rng.choice([-1, 1], 1024)
    arrays = [(exact + rng.uniform(-0.2, 0.2, 1024)).astype("f4"), np.zeros(1024, "u1"), np.zeros(1024, "f4")]
    wavegate.run(
        kernels.build(kernels.to_fp8_and_back, arch, f"*fp32 *{kind} *fp32", WIDTH=1024), arrays, grid=1
    )
    np.testing.assert_array_equal(arrays[1], stored(exact, kind))
    np.testing.assert_array_equal(arrays[2], exact)


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_tritons_pipeline_needs_its_waits_and_barriers(arch, rng):
    kernel, arguments, _ = product(arch, rng, "fp16", "fp16")
    launch = {"grid": (1, 2), "block": 4 * kernel.metadata.warp_size, "lds": kernel.metadata.shared}
    for call, code in [
        (r"wait\.asyncmark|s\.wait\.asynccnt", "copy-in-flight"),
        (r"s\.barrier", "lds-race|copy-in-flight"),
    ]:
        without, removed = re.subn(rf".*call void @llvm\.amdgcn\.({call})\(.*", "", kernel.asm["llir"])
        with pytest.raises(wavegate.IllegalKernel, match=code) as raised:
            wavegate.run(without, [*arguments, None, None], **launch)
        assert removed and raised.value.diagnostics[0].source.file.endswith("triton_kernels.py")


def test_wrong_arguments_get_the_signature():
    kernel = kernels.build(kernels.running_sum, "gfx942", "*i32 *i32 i32", WIDTH=1024)
    for arguments in [[], [np.zeros(4), np.zeros(4), 0.5]]:
        with pytest.raises(ValueError, match=r"running_sum\(ptr addrspace\(1\)"):
            wavegate.run(kernel, arguments, grid=1)
    with pytest.raises(TypeError, match="not a `list`"):
        wavegate.run(kernel, [[1, 2], np.zeros(4), 2], grid=1)
    overruns = "define amdgpu_kernel void @k(ptr %p) { store [5 x i32] zeroinitializer, ptr %p ret void }"
    with pytest.raises(wavegate.IllegalKernel, match="offset 16 of argument 0"):
        wavegate.run(overruns, [np.zeros(4, "i4")], grid=1, block=1, target="gfx942")
