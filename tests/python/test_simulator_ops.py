"""Single ops in the simulator against their definitions, and the `run` command."""

import subprocess
import sys

import numpy as np
import pytest
import wavegate

LANE = np.arange(64)
A, B = np.random.default_rng(1).integers(0, 1 << 32, (2, 64))


def kernel(body, parameters=""):
    """A kernel in which `body` makes the word `%r` from each lane's words `%a` and `%b`."""
    return f"""define amdgpu_kernel void @k(ptr %as, ptr %bs{parameters}) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %at = getelementptr i32, ptr %as, i32 %id
      %bt = getelementptr i32, ptr %bs, i32 %id
      %a = load i32, ptr %at
      %b = load i32, ptr %bt
      {body}
      store i32 %r, ptr %at
      ret void
    }}"""


def fields(words, width, is_signed):
    """The integers of `width` bits in each word, the lowest first."""
    parts = words[:, None] >> np.arange(0, 32, width) & (1 << width) - 1
    return parts - (parts >> width - 1 << width) * is_signed


def dot(width, a_is_signed, b_is_signed):
    return (fields(A, width, a_is_signed) * fields(B, width, b_is_signed)).sum(axis=1)


def ballots(flags):
    """Of two waves of 32 lanes."""
    return np.repeat((flags.reshape(2, 32) << LANE[:32]).sum(axis=1), 32)


PRODUCT_24 = (fields(A, 24, True) * fields(B, 24, True))[:, 0]
HALVES = "%f = bitcast i32 %a to <2 x i16>\n%g = bitcast i32 %b to <2 x i16>\n"
QUARTERS = "%e = uitofp i32 %id to float\n%f = fmul float %e, 0.25\n"
DPP = "update.dpp.i32(i32 %b, i32 %a, i32 {}, i32 {}, i32 15, i1 {})"
TO_FP4 = "cvt.scalef32.pk.fp4.f32(i32 0, float -3.0, float 99.0, float 2.0, i32 1)"
OPS = [
    ("gfx942", "", "readlane.i32(i32 %a, i32 37)", A[37]),
    ("gfx942", "", "mbcnt.lo(i32 -1, i32 5)", np.minimum(LANE, 32) + 5),
    ("gfx942", "", "ds.bpermute(i32 %b, i32 %a)", A[B // 4 % 64]),
    ("gfx1100", "", "ds.bpermute(i32 %b, i32 %a)", A[LANE // 32 * 32 + B // 4 % 32]),
    ("gfx942", "", "ds.swizzle(i32 %a, i32 4127)", A[LANE ^ 4]),
    ("gfx942", "", DPP.format(0x111, 15, "false"), np.where(LANE % 16, A[LANE - 1], B)),
    ("gfx942", "", DPP.format(0x111, 15, "true"), np.where(LANE % 16, A[LANE - 1], 0)),
    ("gfx942", "", DPP.format(0x140, 5, "false"), np.where(LANE & 16, B, A[LANE ^ 15])),
    ("gfx1100", "", "permlanex16.i32(i32 %b, i32 %a, i32 0, i32 0, i1 0, i1 0)", A[LANE & 48 ^ 16]),
    ("gfx1100", "", "icmp.i32.i32(i32 %a, i32 %b, i32 36)", ballots(A < B)),
    ("gfx1100", QUARTERS, "fcmp.i32.f32(float %f, float 9.0, i32 2)", ballots(LANE > 36)),
    ("gfx942", "%f = and i32 %b, 63\n", "wave.shuffle.i32(i32 %a, i32 %f)", A[B % 64]),
    ("gfx942", "", "mul.i24.i32(i32 %a, i32 %b)", PRODUCT_24),
    ("gfx942", "", "mulhi.i24(i32 %a, i32 %b)", PRODUCT_24 >> 32),
    ("gfx950", "", "bitop3.i32(i32 %a, i32 %b, i32 %id, i32 202)", A & B | ~A & LANE),
    ("gfx942", "", "sdot4(i32 %a, i32 %b, i32 7, i1 false)", dot(8, True, True) + 7),
    ("gfx942", "", "udot8(i32 %a, i32 %b, i32 -400, i1 true)", np.minimum(dot(4, False, False) - 400, -1)),
    ("gfx942", HALVES, "sdot2(<2 x i16> %f, <2 x i16> %g, i32 0, i1 false)", dot(16, True, True)),
    ("gfx1100", "", "sudot4(i1 true, i32 %a, i1 false, i32 %b, i32 0, i1 false)", dot(8, True, False)),
    ("gfx942", QUARTERS, "llvm.lround.i32.f32(float %f)", (LANE + 2) // 4),
    ("gfx942", QUARTERS, "llvm.lrint.i32.f32(float %f)", np.rint(LANE / 4)),
    ("gfx950", "", TO_FP4, 0x7B00),
]


@pytest.mark.parametrize("target, before, call, expected", OPS, ids=[each[2] for each in OPS])
def test_an_op_follows_its_definition(target, before, call, expected):
    name = call if call.startswith("llvm.") else f"llvm.amdgcn.{call}"
    words = [A.astype("u4"), B.astype("u4")]
    wavegate.run(kernel(f"{before}%r = call i32 @{name}"), words, grid=1, block=64, target=target)
    np.testing.assert_array_equal(words[0], np.array(expected).astype("u4"))


@pytest.mark.parametrize("target, half", [("gfx1100", 0), ("gfx1100", 1), ("gfx1201", 0)])
def test_wmma_with_sums_of_16_bits(target, half):
    a, b, c = np.random.default_rng(1).integers(-3, 4, (3, 16, 16))
    lane, length = LANE[:32, None], 16 if target == "gfx1100" else 8
    index = np.arange(length)
    depth, row = (index, index // 2 * 2 + lane // 16) if length == 16 else [lane // 16 * 8 + index] * 2
    vector = f"<{length} x half>"
    loads = "".join(
        f"%{name}t = getelementptr {vector}, ptr %{name}s, i32 %id\n%{name} = load {vector}, ptr %{name}t\n"
        for name in "abc"
    )
    ir = f"""define amdgpu_kernel void @k(ptr %as, ptr %bs, ptr %cs) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      {loads}
      %d = call {vector} @llvm.amdgcn.wmma.f16.16x16x16.f16({vector} %a, {vector} %b, {vector} %c, i1 {half})
      store {vector} %d, ptr %ct
      ret void
    }}"""
    arrays = [each.astype("f2") for each in (a[lane % 16, depth], b[depth, lane % 16], c[row, lane % 16])]
    wavegate.run(ir, arrays, grid=1, block=32, target=target)
    written = slice(half, None, length // 8)
    np.testing.assert_array_equal(arrays[2][:, written], (a @ b + c)[row, lane % 16][:, written])


def test_the_command_writes_each_array_with_its_type_and_shape(tmp_path):
    (tmp_path / "k.ll").write_text(kernel("%s = add i32 %a, %b\n%r = add i32 %s, %n", ", i32 %n"))
    np.save(tmp_path / "a.npy", given := LANE.astype("i4").reshape(8, 8))

    def run(*arguments):
        words = "-m wavegate run k.ll --target gfx942 --grid 1 --block 64 --out result".split()
        words += [f"--arg={each}" for each in arguments]
        return subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)

    refused = run("a.npy", "a.npy", "f32:7")
    assert refused.returncode == 2 and "k(ptr" in refused.stderr and not (tmp_path / "result").exists()
    assert run("a.npy", "a.npy", "i32:-7").returncode == 0
    np.testing.assert_array_equal(np.load(tmp_path / "result/arg0.npy"), 2 * given - 7, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), given)
    hazard = run("a.npy", "null", "i32:0")
    assert hazard.returncode == 1 and "out-of-bounds" in hazard.stdout + hazard.stderr
