"""Values that are undefined, lost or rounded by a mode, and what the simulator says of them."""

import re
import warnings

import numpy as np
import pytest
import wavegate

LANE = np.arange(64)


def run(body, target="gfx942", words=LANE, attributes=""):
    """The words `%r` that `body` makes of each lane's `%a`, which is also the float `%x`, and the codes drawn."""
    module = f"""define amdgpu_kernel void @k(ptr addrspace(1) %all) {attributes} {{
    entry:
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %own = getelementptr i32, ptr addrspace(1) %all, i32 %id
      %a = load i32, ptr addrspace(1) %own
      %x = bitcast i32 %a to float
      {body.replace("; ", chr(10)).replace("@.", "@llvm.amdgcn.")}
      store i32 %r, ptr addrspace(1) %own
      ret void
    }}"""
    words = np.array(words, "f4").view("u4") if np.asarray(words).dtype.kind == "f" else np.array(words, "u4")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        wavegate.run(module, [words], grid=1, block=len(words), target=target)
    return words, {code for each in caught for code in re.findall(r"warning\[([\w-]+)\]", str(each.message))}


def permute(source):
    return f"{source}; %at = shl i32 %from, 2; %r = call i32 @.ds.bpermute(i32 %at, i32 %a)"


def below_40(body):
    return (
        f"%in = icmp ult i32 %id, 40; br i1 %in, label %then, label %end; then:; {body.replace('%r', '%s')}; "
        "br label %end; end:; %r = phi i32 [%s, %then], [0, %entry]"
    )


def ballot(limit, rest):
    return f"%c = icmp ult i32 %a, {limit}; %b = call i64 @.ballot.i64(i1 %c); {rest}"


FP8 = "%f = uitofp i32 %a to float; %g = fmul float %f, {}; %r = call i32 @.cvt.pk.fp8.f32(float %g, float 0.0, i32 0, i1 0)"
FINDINGS = [
    ("gfx942", "%r = shl i32 1, %a", "undefined-value"),
    ("gfx942", "%s = shl i32 1, %a; %c = icmp ult i32 %a, 32; %r = select i1 %c, i32 %s, i32 0", None),
    ("gfx942", "%r = udiv i32 64, %a", "undefined-value"),
    (
        "gfx942",
        "%f = uitofp i32 %a to float; %g = fsub float %f, 1.0; %r = fptoui float %g to i32",
        "undefined-value",
    ),
    ("gfx942", "%f = uitofp i32 %a to float; %g = fsub float %f, 0.5; %r = fptoui float %g to i32", None),
    ("gfx942", ballot(33, "%r = trunc i64 %b to i32"), "ballot-cut"),
    ("gfx942", ballot(32, "%r = trunc i64 %b to i32"), None),
    (
        "gfx942",
        ballot(
            33,
            "%h = and i32 %id, 32; %w = zext i32 %h to i64; %s = lshr i64 %b, %w; %r = trunc i64 %s to i32",
        ),
        None,
    ),
    ("gfx1100", permute("%from = xor i32 %a, 32"), "missing-lane"),
    ("gfx1100", permute("%from = xor i32 %id, 16"), None),
    ("gfx1100", permute("%from = add i32 %a, 1"), None),
    ("gfx942", permute("%from = xor i32 %a, 32"), None),
    (
        "gfx1100",
        "%n = call i32 @.readfirstlane.i32(i32 %a); %l = or i32 %n, 63; %r = call i32 @.readlane.i32(i32 %a, i32 %l)",
        "missing-lane",
    ),
    ("gfx942", below_40(permute("%from = xor i32 %a, 16")), "missing-lane"),
    ("gfx942", below_40(permute("%from = xor i32 %a, 4")), None),
    ("gfx942", below_40("%r = call i32 @.ds.swizzle(i32 %a, i32 8223)"), "missing-lane"),
    (
        "gfx942",
        below_40("%r = call i32 @.update.dpp.i32(i32 -1, i32 %a, i32 257, i32 15, i32 15, i1 false)"),
        None,
    ),
    ("gfx942", FP8.format("7.0"), "fp8-overflow"),
    ("gfx942", FP8.format("3.5"), None),
    ("gfx950", FP8.format("7.0"), None),
]


@pytest.mark.parametrize("target, body, code", FINDINGS)
def test_only_what_reaches_a_result_is_reported(target, body, code):
    assert run(body, target)[1] & {each[2] for each in FINDINGS} == ({code} if code else set())


def test_a_false_assumption_is_an_error():
    assumed = "%c = icmp ult i32 %a, {}; call void @llvm.assume(i1 %c); %r = add i32 %a, 1"
    assert run(assumed.format(64))[1] == set()
    with pytest.raises(wavegate.IllegalKernel, match="false-assume"):
        run(assumed.format(63))


def test_a_negative_float_wraps_in_a_byte():
    found, codes = run("%b = fptoui float %x to i8; %r = zext i8 %b to i32", words=[-3.0, 300.0, 7.0])
    assert found.tolist() == [253, 44, 7] and codes == {"undefined-value"}


@pytest.mark.parametrize(
    "attribute, expected",
    [
        ("", [0x00400000, 0x00200000]),
        ('"denormal-fp-math-f32"="preserve-sign,preserve-sign"', [0, 0]),
        ('"denormal-fp-math-f32"="ieee,preserve-sign"', [0x00400000, 0]),
        ('"denormal-fp-math"="preserve-sign" "denormal-fp-math-f32"="ieee"', [0x00400000, 0x00200000]),
    ],
)
def test_denormals_follow_the_kernels_mode(attribute, expected):
    halved = "%f = fmul float %x, 0.5; %r = bitcast float %f to i32"
    assert run(halved, words=[0x00800000, 0x00400000], attributes=attribute)[0].tolist() == expected


def test_setreg_changes_the_denormal_mode():
    flushed = "call void @.s.setreg(i32 2305, i32 0); %f = fmul float %x, 0.5; %r = bitcast float %f to i32"
    assert run(flushed, words=[0x00800000, 0x01000000])[0].tolist() == [0, 0x00800000]


@pytest.mark.parametrize("mode, expected", [(0, [0x7C00, 0x7C00, 0xFC00]), (1, [0x7BFF, 0x7C00, 0xFBFF])])
def test_fp16_ovfl_saturates_what_is_finite(mode, expected):
    narrowed = "%h = fptrunc float %x to half; %d = fadd half %h, %h; %b = bitcast half %d to i16; %r = zext i16 %b to i32"
    found, _ = run(f"call void @.s.setreg(i32 1473, i32 {mode}); {narrowed}", words=[1e6, np.inf, -4e4])
    assert found.tolist() == expected
