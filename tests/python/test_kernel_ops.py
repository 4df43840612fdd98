"""Every op, on every route: it compiles, the routes agree, and the numbers are NumPy's."""

import re
from pathlib import Path

import numpy as np
import pytest
import wavegate
from conftest import LLVM_23
from kernel_routes import agreed
from wavegate.kernel import (
    Builder,
    Type,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    lower,
    ptr,
    smem,
    u8,
    vec,
)

RNG = np.random.default_rng(1)
INTS, FLOATS = RNG.integers(-999, 999, 64).astype("i4") | 1, RNG.uniform(0.01, 3, 64).astype("f4")
LANES, WORDS = np.arange(64), INTS.view("u4")
SHARED = FLOATS.astype("f2")


class Bench:
    """A kernel for one wave of 64, and what each of its rows of output should hold."""

    def __init__(self, arch, wave=64, llvm=None):
        self.k = k = Builder("ops", arch, threads=64, wave=wave, llvm=llvm)
        self.ints, self.floats, self.out = (
            k.param("ints", ptr(i32)),
            k.param("floats", ptr(f32)),
            k.param("out", ptr(i32)),
        )
        self.lane, self.expected = k.thread_id(), []
        self.n, self.x = self.ints[self.lane], self.floats[self.lane]

    def row(self):
        return self.lane + 64 * (len(self.expected) - 1)

    def expect(self, value, expected):
        k = self.k
        value = k.cast_to_f32(value) if value.type in (f16, bf16) else value
        value = (
            k.zext(value, type=i32)
            if value.type in (i1, u8)
            else k.sext(value, type=i32)
            if value.type in (i8, i16)
            else value
        )
        self.expected.append(np.broadcast_to(expected, 64).astype("f4" if value.type == f32 else "i4"))
        self.out[self.row()] = k.bitcast(value, type=i32)


def arithmetic(b):
    k, n, x, e = b.k, b.n, b.x, b.expect
    e((n + 3) * n - b.lane, (INTS + 3) * INTS - LANES)
    e(n // 7 * 100 + n % 7, np.trunc(INTS / 7) * 100 + np.fmod(INTS, 7))
    e(~n & 0xF0F | n << 20 ^ n >> 25, (~WORDS & 0xF0F | WORDS << 20 ^ WORDS >> 25).view("i4"))
    e(k.smax(n, 5) + k.smin(n, -5), np.maximum(INTS, 5) + np.minimum(INTS, -5))
    byte = k.trunc(n, type=u8)
    e(k.uitofp_f32(k.umax(byte, 130)) - k.uitofp_f32(k.umin(byte, 130)), abs((INTS & 255) - 130))
    e(k.umul_hi_i32(n, 1 << 20), WORDS >> 12)
    e(k.cmp(n, 5, pred="ult") | (n <= -500), (WORDS < 5) | (INTS <= -500))
    e(k.select(x != x, 1, k.zext(k.fcmp(x, 1.5, pred="one") & k.fcmp(x, x, pred="ord"), type=i32)), 1)
    e(-(x + 1) * x / 3 - k.fabs(x - 2), -(FLOATS + 1) * FLOATS / 3 - abs(FLOATS - 2))
    e(
        k.fma(k.fmax(x, 1), k.fmin(x, 2), k.fmax3(x, 1, 2) + k.fmin3(x, 1, 2)),
        np.maximum(FLOATS, 1) * np.minimum(FLOATS, 2) + np.maximum(FLOATS, 2) + np.minimum(FLOATS, 1),
    )
    e(k.trunc_f32_to_f16(x) * k.cast_f32_to(x, type=f16), SHARED * SHARED)
    e(k.trunc_f32_to_bf16(k.rint_f32(x)) + 0.5, np.rint(FLOATS) + 0.5)
    e(k.cvt_f64_to_f32(k.cvt_f32_to_f64(x) / k.constant(type=f64, value=3)), FLOATS / 3)
    e(k.cvt_f32_to_i8_sat(k.sitofp_f32(n)), INTS.clip(-128, 127))
    e(k.cvt_f32_to_u8_sat(k.sitofp_f32(n)), INTS.clip(0, 255))
    e(
        k.cvt_fp8_to_f32(k.cvt_f32_to_fp8(k.rint_f32(x))) + k.cvt_bf8_to_f32(k.cvt_f32_to_bf8(k.rint_f32(x))),
        2 * np.rint(FLOATS),
    )
    e(k.exp2(x) + k.exp2_fast(x), 2 * np.exp2(FLOATS))
    e(k.log2(x + 2) + k.sqrt(x) + k.rsqrt(x), np.log2(FLOATS + 2) + np.sqrt(FLOATS) + 1 / np.sqrt(FLOATS))
    e(k.ldexp(k.rcp(x) + k.rcp_fast(x), 3), 16 / FLOATS)
    e(k.tanh(-x), np.tanh(-FLOATS))


def vectors(b):
    k, n, x, e = b.k, b.n, b.x, b.expect
    v, w = k.vector_pack(n, b.lane, 7, type=vec(i32, 3)), k.vector_splat(3, type=vec(i32, 3))
    e(k.vector_sum(k.vector_sub(k.vector_mul(v, w), k.vector_add(v, w))), 2 * (INTS + LANES + 7) - 9)
    e(
        k.vector_or(k.vector_and(k.vector_shl(v, w), 0xFF), k.vector_lshr(v, 28))[0],
        WORDS << 3 & 0xFF | WORDS >> 28,
    )
    e(k.vector_reduce_max(k.vector_smin(k.vector_smax(v, 9), 500)), np.maximum(INTS, LANES).clip(9, 500))
    mask = k.vector_cmp(v, w, pred="lt")
    e(k.vector_select(mask, v, k.vector_sext(~mask, type=vec(i32, 3)))[0], np.where(INTS < 3, INTS, -1))
    e(
        k.vector_concat(
            k.vector_trunc(v, type=vec(i8, 3)), k.constant_vec(type=vec(i8, 2), fill=0.0), type=vec(i8, 5)
        )[0],
        INTS.astype("i1"),
    )
    pair = k.vector_insert(k.vector_insert(k.vector_undef(type=vec(f32, 2)), x, index=0), 2, index=1)
    e(
        k.vector_sum(
            k.vector_fma(pair, k.vector_max(pair, k.constant_vec(type=vec(f32, 2), fill=1.0)), pair)
        ),
        FLOATS * np.maximum(FLOATS, 1) + FLOATS + 6,
    )
    e(k.vector_bitcast(k.vector_trunc_f32_to(pair, type=vec(f16, 2)), type=vec(i16, 2))[0], SHARED.view("i2"))


def memory(b):
    k, n, x, e = b.k, b.n, b.x, b.expect
    e(k.block_id(axis="y") + k.lane_id(), LANES)
    e(k.global_load_vN(b.ints, b.lane % 62, type=vec(i32, 3), nontemporal=True)[2], INTS[LANES % 62 + 2])
    e(k.bitcast(k.global_load(k.global_ptr_add(b.ints, 4), 0), type=i16), INTS[1].astype("i2"))
    e(
        k.trunc(
            k.global_addr_of(b.ints, b.lane) - k.global_ptr_to_i64(k.global_ptr_offset(b.ints, -8)), type=i32
        ),
        4 * LANES + 8,
    )
    halves = k.vector_splat(k.trunc_f32_to_f16(x), type=vec(f16, 2))
    e(k.constant(type=f32, value=1), 1 + FLOATS)
    k.global_atomic_add_f32(b.out, b.row(), x)
    k.fence(ordering="acq_rel", scope="agent")
    e(k.constant(type=i32, value=0), SHARED.repeat(2).view("i4"))
    k.global_store_vN(
        b.out,
        b.row() * 2,
        k.global_atomic_add_pk_bf16(b.out, b.row() * 2, k.constant_vec(type=vec(bf16, 2), fill=0)),
    )
    k.global_store(b.out, b.row() * 2, k.global_atomic_add_pk_f16(b.out, b.row() * 2, halves)[0] + halves[0])

    wide, narrow = k.smem_alloc(type=smem(f32, 64, 4)), k.smem_alloc(type=smem(f16, 64, 4))
    k.smem_store_vN_f32(wide, [b.lane, 0], k.vector_splat(x, type=vec(f32, 4)))
    k.smem_store_vN(narrow, [b.lane, 0], k.vector_splat(halves[0], type=vec(f16, 4)))
    wide[b.lane, 3] = 5
    k.sync_lds_only()
    e(
        k.vector_sum(k.smem_load_vN_f32(wide, [63 - b.lane, 2], type=vec(f32, 2))) + wide[0, 3],
        FLOATS[::-1] + 10,
    )
    e(k.smem_load_v4(narrow, [63 - b.lane, 0])[3], SHARED[::-1])
    e(
        k.ds_read_tr16_b64(narrow, [b.lane, 0], type=vec(f16, 4))[1],
        SHARED[LANES // 16 * 16 + 4 + LANES % 16 // 4],
    )

    source, target = k.buffer_rsrc(b.ints, 256), k.buffer_rsrc(b.out, 1 << 16)
    at = b.lane * 4
    loads = [k.buffer_load_f16, k.buffer_load_f16_d16, k.buffer_load_bf16]
    for load, store in zip(loads, [k.buffer_store_f16, k.buffer_store_f16, k.buffer_store_bf16], strict=True):
        e(k.constant(type=i32, value=0), INTS & 0xFFFF)
        store(target, b.row() * 4, 0, load(source, at, 0))
    for load, store, ty in [
        (k.buffer_load_vN_f16, k.buffer_store_vN_f16, f16),
        (k.buffer_load_vN_bf16, k.buffer_store_vN_bf16, bf16),
        (k.buffer_load_vN, k.buffer_store_vN, i16),
    ]:
        e(k.constant(type=i32, value=0), INTS)
        store(target, b.row() * 4, 0, load(source, at, 0, type=vec(ty, 2)))
    e(k.buffer_load(source, at, 4, type=i32), np.append(INTS[1:], 0))
    e(x, 2 * FLOATS)
    k.buffer_store_vN_f32(target, b.row() * 4, 0, k.vector_splat(0, type=vec(f32, 1)))
    k.buffer_store_f32(target, b.row() * 4, 0, x)
    k.buffer_atomic_fadd_f32(target, b.row() * 4, 0, x)

    first, second = (k.smem_alloc(type=smem(i32, 128)) for _ in range(2))
    k.async_buffer_load_lds(source, first, at, 0, dwords=1)
    k.async_buffer_load_lds_addr(source, k.smem_ptr_add(k.smem_addr_of(first), 256), 252 - at, 0, dwords=1)
    k.global_load_lds(b.ints, at, k.smem_addr_of(second), size_bytes=4)
    k.s_waitcnt(vmcnt=0, lgkmcnt=999)
    k.s_barrier_bare()
    k.sync_half_block(1)
    e(first[b.lane] + first[b.lane + 64] + second[b.lane] + n, 3 * INTS + INTS[::-1])
    (
        k.sched_barrier(mask=0),
        k.sched_group_barrier(mask=8, count=1, group=0),
        k.s_setprio(level=1),
        k.s_wait_asynccnt(n=0),
    )


def lanes(b):
    k, n, e = b.k, b.n, b.expect
    e(k.readfirstlane(n) + k.readlane(k.pin_sgpr(n), 9), INTS[0] + INTS[9])
    e(k.writelane(77, 40, n), np.where(LANES == 40, 77, INTS))
    e(k.trunc(k.wave_ballot(b.lane >= 40) >> 32, type=i32), -256)
    e(k.wave_any(b.lane == 63) + 2 * k.wave_all(b.lane) + 4 * k.wave_all(b.lane < 64), 5)
    e(k.ds_bpermute((63 - b.lane) * 4, b.x), FLOATS[::-1])
    e(k.trunc(k.ds_bpermute_b64(8, k.zext(n, type=i64) << 32) >> 32, type=i32), INTS[2])
    e(k.ds_swizzle_xor(n, xor_mask=21) + k.ds_swizzle(n, offset=0x041F), INTS[LANES ^ 21] + INTS[LANES ^ 1])
    for mask in (1, 2, 3, 7, 8, 15):
        e(k.dpp_xor(n, xor_mask=mask), INTS[LANES ^ mask])
    e(k.quad_perm(n, ctrl=0), INTS[LANES & ~3])
    e(k.mov_dpp(n, row_shr=2, bound_ctrl=True), np.where(LANES % 16 < 2, 0, INTS[LANES - 2]))
    lower_half, upper_half = k.permlane32_swap(n, b.lane)
    e(lower_half + upper_half, np.where(LANES < 32, INTS + INTS[LANES ^ 32], LANES + (LANES ^ 32)))
    e(k.wave_reduce(n, reduce_op="max"), INTS.max())
    e(k.perm_b32(n, 0, 0x07060504) + k.byte_perm(0, n, sel=0x03020100), 2 * INTS)


def later_lanes(b):
    k, n, e = b.k, b.n, b.expect
    e(k.dpp_xor(n, xor_mask=5), INTS[LANES ^ 5])
    e(k.mov_dpp8(n, sel=0), INTS[LANES & ~7])
    e(k.permlanex16(n), INTS[LANES ^ 16])
    e(k.permlane16(0, n, 0x11111111, 0x11111111), INTS[LANES & ~15 | 1])


def async_copies(b):
    k, array = b.k, b.k.smem_alloc(type=smem(i32, 64))
    k.global_load_async_to_lds(b.ints, b.lane, array, [63 - b.lane], width_bytes=4)
    k.s_wait_asynccnt(n=0)
    k.sync()
    b.expect(array[b.lane], INTS[::-1])


def packed_conversions(b):
    k, e = b.k, b.expect
    whole = k.vector_pack(k.rint_f32(b.x), -2, 0.5, 6, type=vec(f32, 4))
    as_fp8, as_bf8 = k.cvt_pk_fp8_f32x4(whole), k.cvt_pk_bf8_f32x4(whole)
    total = np.rint(FLOATS) + 4.5
    e(k.vector_sum(k.cvt_pk_f32_fp8x4(as_fp8)), total)
    e(k.cvt_pk_f32_bf8x4(as_bf8)[3], 6)
    # Only the exponent of a scale counts.
    e(k.vector_sum(k.cvt_scalef32_pk_f32_fp8(as_fp8, 5)), 4 * total)
    e(k.vector_sum(k.cvt_scalef32_pk_f32_bf8(as_bf8, 0.5)), total / 2)
    halved = k.vector_pack(k.sitofp_f32(b.n) / 2, 0, 0, 0, type=vec(f32, 4))
    e(k.cvt_pk_i8_f32x4(halved)[0], np.rint(INTS / 2).clip(-128, 127))


def atomics_and_bytes(b):
    k, n, e = b.k, b.n, b.expect
    e(n, INTS + 5)
    e(k.global_atomic_add(b.out, b.row(), 5, ordering="acq_rel"), INTS)
    total = k.smem_alloc(type=smem(i32, 1))
    total[0] = 0
    k.sync()
    k.lds_atomic_add(total, [0], n)
    k.sync()
    e(total[0], INTS.sum())
    e(n, INTS[::-1])
    reversed_row = k.vector_splat(b.row() + 63 - 2 * b.lane, type=vec(i32, 1))
    k.sync()
    k.cooperative_global_store(b.out, reversed_row, k.vector_splat(n, type=vec(i32, 1)))
    e(k.alignbyte(n, 0x11223344, 5), (WORDS << 24 | 0x112233).view("i4"))
    e(k.s_wqm(k.constant(type=i32, value=0x1020)), 0xF0F0)
    e(k.vector_select(n > 0, k.vector_splat(n, type=vec(i32, 2)), 7)[1], np.where(INTS > 0, INTS, 7))

    octets = k.smem_alloc(type=smem(i8, 64, 8))
    k.smem_store_vN(octets, [b.lane, 0], k.vector_splat(k.trunc(b.lane, type=i8), type=vec(i8, 8)))
    k.sync()
    e(k.ds_read_tr_b8(octets, [b.lane, 0], type=vec(i8, 8))[3], LANES // 16 * 16 + 6 + LANES % 16 // 8)


def assembly(b):
    k, n, e = b.k, b.n, b.expect
    template = "v_add_u32 $0, $2, $3\nv_xor_b32 $1, $2, $3"
    added, mixed = k.inline_asm(n, b.lane, type=[i32, i32], template=template, constraints="=&v,=v,v,v")
    e(added - mixed, INTS + LANES - (INTS ^ LANES))
    # In the second split, no lane takes the first way.
    for mask in (0xFFFF, 0):
        e(n, np.where(mask >> LANES & 1, 1, 2))
        row = b.row()
        saved = k.exec_and_saveexec(mask)
        b.out[row] = 1
        others = k.exec_xor(saved)
        first = k.exec_or_saveexec(others)
        k.exec_and_saveexec(others)
        b.out[row] = 2
        k.exec_or(first)


BENCHES = [
    (packed_conversions, "gfx950", 64),
    (atomics_and_bytes, "gfx950", 64),
    (assembly, "gfx942", 64),
    (arithmetic, "gfx950", 64),
    (vectors, "gfx950", 64),
    (memory, "gfx950", 64),
    (lanes, "gfx950", 64),
    (later_lanes, "gfx1100", 32),
    (async_copies, "gfx1250", 32),
]


@pytest.mark.parametrize(("fill", "arch", "wave"), BENCHES)
def test_the_numbers_are_numpys(fill, arch, wave, tmp_path):
    bench = Bench(arch, wave)
    fill(bench)
    arguments = [INTS, FLOATS, np.zeros((len(bench.expected), 64), "i4")]
    out = agreed(bench.k.build(), arch, tmp_path, arguments, grid=1, block=64)[2]
    for number, (found, expected) in enumerate(zip(out, bench.expected, strict=True)):
        np.testing.assert_allclose(
            found.view(expected.dtype),
            expected,
            1e-6 if expected.dtype == "f4" else 0,
            err_msg=f"row {number}",
        )


def newest(b):
    k = b.k
    k.buffer_load_lds_async(
        k.buffer_rsrc(b.ints, 256), k.smem_alloc(type=smem(i32, 64)), b.lane * 4, 0, dwords=1
    )
    k.asyncmark(), k.wait_asyncmark(n=0), k.iglp_opt(level=0)


def visible_accesses_and_hints(b):
    k = b.k
    k.av_store_b128(b.out, k.av_load_b128(b.ints))
    k.s_prefetch_inst(b.ints, 4)
    k.s_wait_event(imm=2)
    b.expect(k.s_alloc_vgpr(count=64), 1)


def wide_transpose(b):
    b.expect(b.k.ds_read_tr16_b128(b.k.smem_alloc(type=smem(f16, 512)), [b.lane * 8], type=vec(f16, 8))[0], 0)


ONLY_CHECKED = [
    (newest, "gfx950", 64, 23),
    (visible_accesses_and_hints, "gfx1201", 32, 23),
    (wide_transpose, "gfx1250", 32, 22),
    (lambda b: b.expect(b.k.permlane64(b.n), 0), "gfx1100", 64, 22),
]


@pytest.mark.parametrize(("fill", "arch", "wave", "llvm"), ONLY_CHECKED)
def test_an_op_lowers_where_the_table_has_it_and_nowhere_else(fill, arch, wave, llvm):
    bench = Bench(arch, wave, llvm)
    fill(bench)
    assert wavegate.check(lower(bench.k.build(), arch, wave=wave, llvm=llvm), llvm=llvm) == []
    with pytest.raises(wavegate.IllegalKernel) as refused:
        fill(Bench("gfx1201", 32) if fill is newest else Bench("gfx942"))
        wavegate.kernel.lower(bench.k.build(), "gfx942")
    assert refused.value.diagnostics[0].source.file == __file__


@pytest.mark.llvm_23
@pytest.mark.parametrize("unroll", [False, True])
def test_the_ops_of_llvm_23_compile_and_run(unroll):
    k = Builder("newest", "gfx1201", threads=1, llvm=23)
    source, out = k.param("source", ptr(i32)), k.param("out", ptr(i32))
    k.av_store_b128(out, k.av_load_b128(source))
    k.s_prefetch_inst(source, 4)
    k.s_wait_event(imm=2)
    out[4] = k.s_alloc_vgpr(count=64)
    ir = lower(k.build(), "gfx1201", llvm=23, unroll=unroll)
    assert wavegate.compile(ir, toolchain=LLVM_23).kernels
    found = np.zeros(5, "i4")
    wavegate.run(ir, [INTS, found], grid=1, block=1, llvm=23)
    assert found.tolist() == [*INTS[:4], 1]


def test_every_matrix_instruction_compiles_on_some_target():
    reference = (Path(__file__).parents[2] / "docs/kernel-ops.md").read_text()
    missing, elements = (
        set(re.findall(r"`((?:mfma|wmma)_\w+)`", reference)),
        ["f16", "bf16", "f32", "f64", "i8", "fp8e4m3", "bf8e5m2"],
    )
    for op_id in sorted(missing):
        kind, result, m, depth, element = re.fullmatch(
            r"(\w+)_(\w\d\d)_(\d+)x\d+x(\d+)_(\w+)", op_id
        ).groups()
        m, lanes = int(m), 64 if kind == "mfma" else 32
        length = int(depth) if m == 4 or kind == "wmma" else m * int(depth) // lanes
        element = Type(next(each for each in elements if each.startswith(element)))
        k = Builder("mma")
        data = k.param("data", ptr(i8))
        a = k.global_load_vN(data, k.thread_id(), type=vec(element, length) if length > 1 else element)
        c = k.global_load_vN(data, k.thread_id(), type=vec(Type(result), max(m * m // lanes, 4)))
        k.global_store_vN(data, k.thread_id(), k.mma(a, a, c, op_id=op_id))
        [arch, *_] = [
            each
            for each in ["gfx950", "gfx90a", "gfx1100", "gfx1201", "gfx1250"]
            if not wavegate.check(k.build(), each)
        ]
        assert wavegate.compile(k.build(), arch, toolchain="llvm-22").kernels


def test_no_op_is_left_out():
    texts = []
    for fill, arch, wave, *llvm in BENCHES + ONLY_CHECKED:
        fill(bench := Bench(arch, wave, *llvm))
        texts.append(bench.k.build())
    declared = set(
        re.findall(
            r"^\| `(\w+\.\w+)`", (Path(__file__).parents[2] / "docs/kernel-ops.md").read_text(), re.MULTILINE
        )
    )
    elsewhere = {
        name for name in declared if name.startswith(("scf.", "cf.", "wavegate.", "tile.trap", "tile.mma"))
    }
    refused = {"tile.smem_store_distributed", "tile.register_p_from_qk_c"}
    assert declared - elsewhere - refused - set(re.findall(r"(\w+\.\w+) \(", "".join(texts))) == set()
