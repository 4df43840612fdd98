"""Inline assembly in the simulator.

Most tests let LLVM compile a function, and run the instructions that it selects beside the function itself.
`WAVEGATE_RANDOM_KERNELS` sets how many random functions there are.
"""

import os
import re
import subprocess

import numpy as np
import pytest
import wavegate
from random_functions import WORDS, Body, function, inputs, kernel

COUNT = int(os.environ.get("WAVEGATE_RANDOM_KERNELS", 12))
LANE = np.arange(64)


def selected(bodies, target, is_scalar=False):
    """For each body, the instructions that LLVM selects for it, as the callee of a call."""
    module = "".join(function(f"f{number}", body) for number, body in enumerate(bodies))
    if is_scalar:
        # A shader takes `inreg` arguments in SGPRs, and returns integers in them.
        module = module.replace("define", "define amdgpu_ps").replace(
            f"({WORDS} %words)", f"({WORDS} inreg %words)"
        )
    command = ["llc-22", "-mtriple=amdgcn", f"-mcpu={target}"]
    text = subprocess.run(command, input=module, text=True, stdout=subprocess.PIPE, check=True).stdout
    registers = "{s[0:7]}" if is_scalar else "{v[0:7]}"
    for listing in re.findall(r"^f\d+:.*?^\.Lfunc_end", text, re.M | re.S):
        lines = [
            line for line in re.findall(r"^\t([a-z].*)", listing, re.M) if not line.startswith("s_setpc")
        ]
        template = "\\0A".join(lines).replace('"', "\\22")
        yield f'asm sideeffect "{template}", "={registers},{registers}"'


def results(call, target, words, rest=""):
    words = words.copy()
    wavegate.run(kernel(call, rest), [words], grid=1, block=len(words), target=target, hazards=False)
    return words


@pytest.mark.parametrize("is_scalar", [False, True], ids=["vector", "scalar"])
@pytest.mark.parametrize("target", ["gfx90a", "gfx950", "gfx1100", "gfx1201"])
def test_the_instructions_of_random_functions_compute_what_the_functions_do(target, is_scalar):
    bodies = [Body(seed, is_straight=True).text for seed in range(COUNT)]
    differing = []
    for seed, (body, assembly) in enumerate(zip(bodies, selected(bodies, target, is_scalar), strict=True)):
        words = inputs(seed, 4).repeat(64, axis=0) if is_scalar else inputs(seed, 64)
        if not np.array_equal(
            results(assembly, target, words), results("@f", target, words, function("f", body))
        ):
            differing.append(seed)
    assert differing == []


def body_of(call):
    """Makes a body from `TYPE NAME(ARGUMENTS)`, in which each `%` stands for the next of the words."""
    lines, used = ["%halves = bitcast <8 x i32> %words to <16 x i16>"], 0

    def bits_of(ty):
        count, element = re.fullmatch(r"(?:<(\d+) x )?(\w+)>?", ty).groups()
        return int(count or 1) * (
            {"half": 16, "bfloat": 16, "float": 32, "double": 64}.get(element) or int(element[1:])
        )

    def argument(match):
        nonlocal used
        ty, name, bits = match[1], f"%a{used}", bits_of(match[1])
        indices = ", ".join(f"i32 {(used // 16 + index) % 16}" for index in range(bits // 16))
        lines.append(
            f"{name}.bits = shufflevector <16 x i16> %halves, <16 x i16> poison, <{bits // 16} x i32> <{indices}>"
        )
        lines.append(f"{name} = bitcast <{bits // 16} x i16> {name}.bits to {ty}")
        used += -(-bits // 32) * 32
        return f"{ty} {name}"

    result, rest = re.fullmatch(r"(<.*?>|\w+) (.*)", call).groups()
    rest = re.sub(r"(<[^<>]*>|\w+) %", argument, rest)
    lines.append(
        f"%r = {rest} to {result}" if rest.startswith("fpto") else f"%r = call {result} @llvm.amdgcn.{rest}"
    )
    count = bits_of(result) // 16
    lines.append(f"%parts = bitcast {result} %r to <{count} x i16>")
    total = "zeroinitializer"
    for first in range(0, count, 16):
        indices = ", ".join(f"i32 {min(first + index, count)}" for index in range(16))
        lines.append(
            f"%p{first} = shufflevector <{count} x i16> %parts, <{count} x i16> zeroinitializer, <16 x i32> <{indices}>"
        )
        lines.append(f"%t{first} = xor <16 x i16> {total}, %p{first}")
        total = f"%t{first}"
    return "\n".join([*lines, f"%out = bitcast <16 x i16> {total} to {WORDS}", f"ret {WORDS} %out"])


CASTS = [
    f"{to} fpto{sign}i {source} %"
    for sign in "su"
    for source in ("half", "float", "double")
    for to in ("i16", "i32", "i64")
]
EVERYWHERE = [
    "i32 perm(i32 %, i32 %, i32 %)",
    "i32 sbfe.i32(i32 %, i32 %, i32 %)",
    "i32 alignbyte(i32 %, i32 %, i32 %)",
    "i32 sad.u8(i32 %, i32 %, i32 %)",
    "i32 mbcnt.lo(i32 %, i32 %)",
    "i32 udot8(i32 %, i32 %, i32 %, i1 true)",
    "float fdot2(<2 x half> %, <2 x half> %, float %, i1 false)",
    "float exp2.f32(float %)",
    "float rsq.f32(float %)",
    "float fmed3.f32(float %, float %, float %)",
    "<2 x half> cvt.pkrtz(float %, float %)",
    "<2 x i16> cvt.pknorm.i16(float %, float %)",
    "i32 ds.swizzle(i32 %, i32 1055)",
    "i32 ds.swizzle(i32 %, i32 32995)",
    "i32 ds.bpermute(i32 %, i32 %)",
    "i32 readlane.i32(i32 %, i32 7)",
    "i32 update.dpp.i32(i32 %, i32 %, i32 275, i32 11, i32 14, i1 false)",
    "i32 update.dpp.i32(i32 %, i32 %, i32 257, i32 15, i32 15, i1 true)",
]
FP8 = [
    "i32 cvt.pk.fp8.f32(float %, float %, i32 %, i1 true)",
    "i32 cvt.pk.bf8.f32(float %, float %, i32 %, i1 false)",
    *(f"i32 cvt.sr.fp8.f32(float %, i32 %, i32 %, i32 {byte})" for byte in (1, 2)),
    *(f"float cvt.f32.fp8(i32 %, i32 {byte})" for byte in (1, 2)),
    "<2 x float> cvt.pk.f32.bf8(i32 %, i1 true)",
]
CALLS = {
    "gfx942": [
        *CASTS,
        *EVERYWHERE,
        *FP8,
        "i32 update.dpp.i32(i32 %, i32 %, i32 322, i32 10, i32 15, i1 false)",
        "<4 x float> mfma.f32.16x16x16f16(<4 x half> %, <4 x half> %, <4 x float> zeroinitializer, i32 0, i32 0, i32 2)",
        "<16 x i32> mfma.i32.16x16x4i8(i32 %, i32 %, <16 x i32> %, i32 1, i32 1, i32 0)",
        "<4 x i32> smfmac.i32.16x16x64.i8(<2 x i32> %, <4 x i32> %, <4 x i32> %, i32 %, i32 0, i32 1)",
    ],
    "gfx950": [
        "i32 bitop3.i32(i32 %, i32 %, i32 %, i32 109)",
        "<2 x i16> cvt.scalef32.pk.fp8.f32(<2 x i16> %, float %, float %, float 4.0, i1 true)",
        "<2 x i16> cvt.scalef32.pk.fp8.f16(<2 x i16> %, <2 x half> %, float 4.0, i1 true)",
        *(f"i32 cvt.scalef32.pk.fp4.f32(i32 %, float %, float %, float 2.0, i32 {byte})" for byte in (1, 2)),
        *(f"<2 x half> cvt.scalef32.pk.f16.fp4(i32 %, float 2.0, i32 {byte})" for byte in (1, 2)),
        "<2 x bfloat> cvt.scalef32.pk.bf16.fp8(i32 %, float 0.5, i1 true)",
        "<2 x half> cvt.scalef32.f16.fp8(<2 x half> %, i32 %, float 0.5, i32 1, i1 true)",
        "<32 x half> cvt.scalef32.pk32.f16.fp6(<6 x i32> %, float 2.0)",
        "<6 x i32> cvt.scalef32.pk32.bf6.f16(<32 x half> %, float 2.0)",
        "<4 x float> mfma.scale.f32.16x16x128.f8f6f4.v4i32.v6i32(<4 x i32> %, <6 x i32> %, <4 x float> zeroinitializer, i32 4, i32 2, i32 1, i32 %, i32 2, i32 %)",
    ],
    "gfx1201": [
        *CASTS,
        *EVERYWHERE,
        *FP8,
        "i32 sudot4(i1 true, i32 %, i1 false, i32 %, i32 %, i1 false)",
        "i32 mov.dpp8.i32(i32 %, i32 1234567)",
        "i32 permlanex16.i32(i32 %, i32 %, i32 305419896, i32 -1698898192, i1 false, i1 false)",
        "<8 x i32> wmma.i32.16x16x16.iu8.v8i32.v2i32(i1 true, <2 x i32> %, i1 false, <2 x i32> %, <8 x i32> %, i1 true)",
    ],
}


@pytest.mark.parametrize("target", CALLS)
def test_an_op_and_its_instructions_agree(target):
    """The casts are mostly out of range, where the simulator is to give what the instructions give."""
    bodies = [body_of(call) for call in CALLS[target]]
    words = inputs(1, 64)
    differing = []
    for call, body, assembly in zip(CALLS[target], bodies, selected(bodies, target), strict=True):
        if not np.array_equal(
            results(assembly, target, words), results("@f", target, words, function("f", body))
        ):
            differing.append(call)
    assert differing == []


def run(body, target="gfx942"):
    """What `body` leaves in 128 words, which start as their own numbers. `%own` points to the lane's."""
    words = np.arange(128, dtype="u4")
    module = f"""@tile = internal addrspace(3) global [128 x i32] poison
    define amdgpu_kernel void @k(ptr addrspace(1) %all) {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %offset = shl i32 %id, 2
      %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
      %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %id
      %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %all, i16 0, i64 128, i32 159744)
      {body}
      store i32 %r, ptr addrspace(1) %own
      ret void
    }}"""
    wavegate.run(module, [words], grid=1, block=64, target=target, llvm=22)
    return words


def asm(lines, constraints, arguments):
    return (
        f'%r = call i32 asm sideeffect "{lines.replace("; ", chr(92) + "0A")}", "{constraints}"({arguments})'
    )


BASE = "i32 %offset, ptr addrspace(1) %all"
BUFFER = "i32 %offset, ptr addrspace(8) %buffer"
ACCESSES = {
    "global_load_dword $0, $1, $2 offset:256; s_waitcnt vmcnt(0)": (BASE, LANE + 64),
    "global_load_sbyte $0, $1, $2 offset:256; s_waitcnt vmcnt(0); v_add_u32 $0, 1, $0": (BASE, LANE + 65),
    "s_load_dword s9, $2, 0x140; s_waitcnt lgkmcnt(0); v_mov_b32 $0, s9": (BASE, LANE * 0 + 80),
    "global_atomic_add $0, $1, $1, $2 sc0; s_waitcnt vmcnt(0)": (BASE, LANE),
    "buffer_load_dword $0, $1, $2, 0 offen offset:4; s_waitcnt vmcnt(0)": (
        BUFFER,
        np.where(LANE < 31, LANE + 1, 0),
    ),
    "v_mov_b32 $0, 9; s_mov_b64 s[8:9], exec; v_cmpx_gt_u32 vcc, 40, $1; buffer_load_dword $0, $1, $2, 0 offen; "
    "s_mov_b64 exec, s[8:9]; s_waitcnt vmcnt(0)": (BUFFER, np.where(LANE < 10, LANE, 9)),
}


@pytest.mark.parametrize("lines", ACCESSES)
def test_an_access_reads_what_its_operands_name(lines):
    arguments, expected = ACCESSES[lines]
    np.testing.assert_array_equal(run(asm(lines, "=&v,v,s", arguments))[:64], expected)


def test_lds_instructions_scale_their_offsets():
    lines = "ds_write2st64_b32 $1, $2, $3 offset1:1; ds_read_b32 $0, $1 offset:8; s_waitcnt lgkmcnt(0)"
    found = run(asm(lines, "=&v,v,v,v", "ptr addrspace(3) %slot, i32 %id, i32 %offset"))
    np.testing.assert_array_equal(found[:64], np.r_[LANE[2:], 0, 4])


@pytest.mark.parametrize(
    "lines",
    [
        "global_load_dword $0, $1, $2",
        "global_load_dword $0, $1, $2; global_load_dword v9, $1, $2; s_waitcnt vmcnt(2)",
        "s_load_dword s9, $2, 0; s_waitcnt vmcnt(0); v_mov_b32 $0, s9",
        "ds_bpermute_b32 $0, $1, $1",
    ],
)
def test_a_result_that_is_used_before_its_wait_is_an_error(lines):
    with pytest.raises(wavegate.IllegalKernel, match="load-in-flight"):
        run(asm(lines, "=&v,v,s", BASE))


def test_every_unknown_instruction_is_named():
    with pytest.raises(ValueError, match="v_cubeid_f32.*v_cubesc_f32"):
        run(asm("v_cubeid_f32 $0, $1, $1, $1; v_cubesc_f32 $0, $1, $1, $1", "=&v,v", "i32 %id"))
