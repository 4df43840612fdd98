"""`fix` on whole kernels: the same results on the same bytes, or a refusal that names every obstacle."""

import os
import re

import numpy as np
import pytest
import wavegate
from port_kernels import port_everywhere
from port_ops import GROUPS, LANES, SLOT, Op, mfma, module

TARGETS = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"]
SOURCES = TARGETS[:3]


def result_of(ir, name, data):
    out = np.zeros(LANES * SLOT, np.uint8)
    wavegate.run(ir, [data, out], grid=1, block=LANES, name=name, llvm=22)
    return out


def messages(diagnostics):
    return "\n".join(it.message for it in diagnostics)


def refusal(ir, target, **choices):
    with pytest.raises(wavegate.IllegalKernel) as raised:
        wavegate.fix(ir, target, llvm=22, **choices)
    return raised.value.diagnostics


@pytest.mark.parametrize("seed", range(int(os.environ.get("WAVEGATE_SWEEP", "40"))))
def test_a_random_kernel_keeps_its_results_on_every_family(seed):
    kernel, outcomes = port_everywhere(seed)
    assert outcomes[kernel.source] == "ported"


@pytest.mark.filterwarnings("ignore::wavegate.KernelWarning")
@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("target", TARGETS)
def test_each_replacement_gives_its_intrinsics_result_and_compiles(group, target):
    for source in sorted(set(SOURCES) - {target}):
        ops = [op for op in GROUPS[group] if op.source == source]
        for index, op in enumerate(ops):
            original = module([op], source)
            fixed = wavegate.fix(original, target, llvm=22).ir
            for has_edges in (False, True):
                data = op.data(np.random.default_rng(index), has_edges)
                op.assert_same(result_of(fixed, "k0", data), result_of(original, "k0", data), has_edges)
        if ops:
            fixed = wavegate.fix(module(ops, source), target, llvm=22).ir
            assert wavegate.fix(fixed, target, from_target=source, llvm=22).ir == fixed
            assert len(wavegate.compile(fixed, llvm=22).kernels) == len(ops)


def kernel(body, source="gfx942", top="", shape="!{i32 128, i32 1, i32 1}"):
    return f"""target triple = "amdgcn-amd-amdhsa"
{top}
define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) #0 !reqd_work_group_size !0 {{
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %t
{body}
  ret void
}}
attributes #0 = {{ "target-cpu"="{source}" }}
!0 = {shape}
"""


def line_of(ir, diagnostic):
    return ir.splitlines()[diagnostic.ir.line - 1]


MFMA = """  %a = load <4 x half>, ptr addrspace(1) %own
  %d = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  store <4 x float> %d, ptr addrspace(1) %own"""


@pytest.mark.parametrize(
    "condition, is_uniform",
    [
        ("icmp ult i32 %t, 64", True),
        ("icmp ult i32 %t, 63", False),
        ("icmp ult i32 %t, %n", False),
        ("icmp ult i32 %wave, %n", True),
        ("icmp ult i32 %half, %n", False),
        ("icmp ult i32 %shared, 5", True),
        ("icmp ult i32 %mine, 5", False),
    ],
)
def test_a_matrix_op_is_replaced_only_where_every_lane_runs_it(condition, is_uniform):
    ir = kernel(f"""  %wave = lshr i32 %t, 6
  %half = lshr i32 %t, 5
  %shared = load i32, ptr addrspace(1) %out
  %mine = load i32, ptr addrspace(1) %own
  %c = {condition}
  br i1 %c, label %then, label %done
then:
{MFMA}
  br label %done
done:""")
    if is_uniform:
        assert "wmma.f32.16x16x16.f16" in wavegate.fix(ir, "gfx1201", llvm=22).ir
    else:
        (error,) = refusal(ir, "gfx1201")
        assert "every lane" in error.message and "mfma" in line_of(ir, error)


def test_every_obstacle_is_named_at_once_at_its_own_line():
    ir = kernel(
        f"""  call void asm sideeffect "s_waitcnt vmcnt(0) lgkmcnt(0)\\0As_barrier\\0As_waitcnt vmcnt(0)", ""()
{MFMA}
  %id = call i32 @llvm.amdgcn.s.getreg(i32 63492)
  %at = getelementptr i32, ptr addrspace(3) @big, i32 %t
  store volatile i32 %id, ptr addrspace(3) %at""",
        top="@big = internal addrspace(3) global [100000 x i32] poison",
    )
    found = refusal(ir, "gfx1250")
    assert {it.code for it in found} == {"cannot-fix", "lds-limit"}
    lines = [line_of(ir, it) for it in found if it.code == "cannot-fix"]
    assert len(lines) == 2 and "mfma" in lines[0] and "getreg" in lines[1]


def test_fp8_keeps_its_meaning_unless_the_native_format_is_asked_for():
    ir = module([Op("cvt.f32.fp8", "gfx942", "float", ["i32:", "i32 0"])], "gfx942")
    data = np.full(LANES * SLOT, 0x40, np.uint8)
    kept, native = (wavegate.fix(ir, "gfx950", llvm=22, fp8=choice) for choice in ("keep", "native"))
    assert [result_of(it, "k0", data).view("f4")[0] for it in (ir, kept.ir, native.ir)] == [1, 1, 2]
    assert "quantise the data again" in messages(native.changes)
    assert "quantise" not in messages(kept.changes)
    with pytest.raises(ValueError, match="keep"):
        wavegate.fix(ir, "gfx950", fp8="fast")


def test_the_native_format_lets_fp8_run_on_the_targets_fp8_matrix_instruction():
    ir = module([mfma("f32.16x16x32.fp8.fp8", "gfx942")], "gfx942")
    assert "wmma.f32.16x16x16.f16" in messages(wavegate.fix(ir, "gfx1201", llvm=22).changes)
    assert "wmma.f32.16x16x16.fp8" in messages(wavegate.fix(ir, "gfx1201", llvm=22, fp8="native").changes)


def test_an_op_whose_origin_is_not_given_asks_for_it():
    ir = kernel(MFMA).replace('"target-cpu"="gfx942"', "nounwind")
    assert "--from" in messages(refusal(ir, "gfx1100"))
    assert "+wavefrontsize64" in wavegate.fix(ir, "gfx1100", from_target="gfx942", llvm=22).ir


def test_a_change_is_reported_once_with_its_count_and_cost():
    body = "\n".join(MFMA.replace("%a", f"%a{it}").replace("%d", f"%d{it}") for it in range(6))
    changes = wavegate.fix(kernel(body), "gfx1201", llvm=22).changes
    (note,) = [it.message for it in changes if "became" in it.message]
    assert re.search(r"in about 3 instructions \(6 times", note)


BUFFER = "  %b = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, i64 64, i32 159744)\n"


@pytest.mark.parametrize(
    "target, modifiers", [("gfx1201", "scope:SCOPE_SYS"), ("gfx1100", "glc"), ("gfx90a", "glc")]
)
def test_a_coherent_access_stays_coherent(target, modifiers):
    load = (
        "  %v = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %b, i32 %t, i32 0, i32 17)\n"
    )
    fixed = wavegate.fix(kernel(BUFFER + load + "  store i32 %v, ptr addrspace(1) %own"), target, llvm=22).ir
    assert re.search(f"buffer_load.* {modifiers}", wavegate.compile(fixed, llvm=22, emit="asm").data.decode())


@pytest.mark.parametrize("target", ["gfx90a", "gfx942", "gfx1100", "gfx1201"])
@pytest.mark.parametrize(
    "op, ty, dtype",
    [("fadd.v2f16", "<2 x half>", "f2"), ("fadd.v2bf16", "<2 x bfloat>", "u2"), ("fmax.f64", "double", "f8")],
)
def test_a_missing_buffer_atomic_becomes_a_loop(target, op, ty, dtype):
    ir = kernel(
        BUFFER
        + f"""  %slot = and i32 %t, 15
  %offset = shl i32 %slot, 3
  %v = load {ty}, ptr addrspace(1) %own
  %old = call {ty} @llvm.amdgcn.raw.ptr.buffer.atomic.{op}({ty} %v, ptr addrspace(8) %b, i32 %offset, i32 0, i32 0)""".replace(
            "%own", "%late"
        ).replace("  %v =", "  %late = getelementptr i8, ptr addrspace(1) %own, i32 256\n  %v ="),
        source="gfx950",
    )
    fixed = wavegate.fix(ir, target, llvm=22).ir
    results = [np.full(4096, 0x3F80 if dtype == "u2" else 1, dtype) for _ in range(2)]
    for text, out in zip((ir, fixed), results, strict=True):
        out[256 // out.itemsize :] *= 1 if dtype == "u2" else 2
        wavegate.run(text, [out, 0], grid=1, block=128, llvm=22)
    assert results[0][0] != results[0][100 // results[0].itemsize]
    np.testing.assert_array_equal(*results)
    assert wavegate.compile(fixed, llvm=22).kernels


@pytest.mark.parametrize(
    "body, reason",
    [
        (
            "  %b = load <4 x i32>, ptr addrspace(1) %out\n  call void @llvm.amdgcn.raw.buffer.store.i32(i32 1, <4 x i32> %b, i32 %t, i32 0, i32 0)",
            "out of sight",
        ),
        (
            BUFFER.replace("i16 0", "i16 4")
            + "  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 1, ptr addrspace(8) %b, i32 %t, i32 0, i32 0)",
            "stride",
        ),
        ('  call void asm sideeffect "s_setreg_imm32_b32 hwreg(4), 1", ""()', "not known to mean the same"),
        (
            '  %v = call i32 asm "v_mul_u32_u24_dpp $0, $1, $1 row_bcast:31", "=v,v"(i32 %t)\n  store i32 %v, ptr addrspace(1) %own',
            "cannot compile `row_bcast`",
        ),
    ],
)
def test_what_is_not_known_to_mean_the_same_is_refused(body, reason):
    assert reason in messages(refusal(kernel(body), "gfx1100"))


@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx1201"])
def test_copies_in_assembly_are_followed_through_m0(target):
    ir = kernel(
        BUFFER.replace("i64 64", "i64 4096")
        + r"""  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)
  %base = getelementptr [32 x i8], ptr addrspace(3) @tile, i32 %first
  %offset = shl i32 %t, 4
  call void asm sideeffect "s_mov_b32 m0, $0\0Abuffer_load_dwordx4 $1, $2, 0 offen lds", "s,v,s"(ptr addrspace(3) %base, i32 %offset, ptr addrspace(8) %b)
  call void asm sideeffect "s_add_u32 m0, 1024, m0\0Abuffer_load_dwordx4 $0, $1, $2 offen lds", "v,s,s"(i32 %offset, ptr addrspace(8) %b, i32 %n)
  call void asm sideeffect "s_waitcnt vmcnt(0)\0As_barrier", "~{memory}"()
  %at = getelementptr [32 x i8], ptr addrspace(3) @tile, i32 %t
  %v = load <4 x float>, ptr addrspace(3) %at
  store <4 x float> %v, ptr addrspace(1) %own""",
        source="gfx950",
        top="@tile = internal addrspace(3) global [4096 x i8] poison, align 16",
    )
    fixed = wavegate.fix(ir, target, llvm=22).ir
    results = [np.arange(1024, dtype="f4") for _ in range(2)]
    for text, out in zip((ir, fixed), results, strict=True):
        wavegate.run(text, [out, 2048], grid=1, block=128, llvm=22)
    assert results[0][4] == 8
    np.testing.assert_array_equal(*results)
    assert wavegate.compile(fixed, llvm=22).kernels
