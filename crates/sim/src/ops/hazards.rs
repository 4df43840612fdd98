//! The hazards that single ops find. All but a false assumption only mark a value, and are reported
//! if that value reaches a result, an address or a branch.

use wavegate_diagnostic::{Code, Example, Severity};

use crate::observers::undefined::POISON;
use crate::report::Kind;

pub(crate) const CODES: &[&Code] = &[
    &BALLOT_CUT,
    &FALSE_ASSUMPTION,
    &FP8_OVERFLOW,
    &MISSING_LANE,
    &WMMA_HALVES,
];

pub(super) static WIDE_SHIFT: Kind = Kind {
    code: &POISON,
    severity: Severity::Warning,
    what: "a shift by the operand's width or more",
    help: "widen the operand before the shift, or mask the amount",
};

pub(super) static DIVISION_BY_ZERO: Kind = Kind {
    code: &POISON,
    severity: Severity::Warning,
    what: "an integer division by zero",
    help: "test the divisor first",
};

pub(super) static CAST_OUT_OF_RANGE: Kind = Kind {
    code: &POISON,
    severity: Severity::Warning,
    what: "a cast of a float that the integer type cannot hold",
    help: "clamp the float first, or cast it to a signed or wider type and convert that integer",
};

const BALLOT_CUT: Code = Code {
    name: "ballot-cut",
    summary: "lanes 32 to 63 voted in a ballot of which only 32 bits are used",
    explanation: "\
        A ballot has one bit for each lane, so 64 in wave64. Code that was written for 32 lanes keeps\n\
        it in 32 bits, and the votes of the upper half of the wave are lost.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
 @count = addrspace(1) global i64 0
   %votes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
-  %kept = and i64 %votes, 4294967295
+  %kept = and i64 %votes, -1
   %n = call i64 @llvm.ctpop.i64(i64 %kept)
   store i64 %n, ptr addrspace(1) @count
",
    ),
};

pub(super) static CUT_BALLOT: Kind = Kind {
    code: &BALLOT_CUT,
    severity: Severity::Warning,
    what: "a ballot whose set bits for lanes 32 to 63 are cut off",
    help: "keep the ballot in 64 bits, and count its bits with a 64-bit popcount",
};

const MISSING_LANE: Code = Code {
    name: "missing-lane",
    summary: "a value from a lane that is inactive, or that the wave lacks, reaches a result",
    explanation: "\
        A shuffle from an inactive lane gives zero, and `readlane` gives whatever the register holds. A\n\
        lane number beyond the wave wraps round, so a reduction that was written for 64 lanes counts\n\
        each of 32 lanes twice.",
    example: Example::llvm(
        "run --target gfx1100 --grid 1 --block 32 --arg null",
        "
 @out = addrspace(1) global [32 x i32] zeroinitializer
-  %partner = xor i32 %id, 32
+  %partner = xor i32 %id, 16
   %address = shl i32 %partner, 2
   %other = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %id)
   %own = getelementptr i32, ptr addrspace(1) @out, i32 %id
   store i32 %other, ptr addrspace(1) %own
",
    ),
};

pub(super) static INACTIVE_LANE: Kind = Kind {
    code: &MISSING_LANE,
    severity: Severity::Warning,
    what: "a lane that is inactive",
    help: "keep every lane active until after the shuffle, and give the idle ones a neutral value",
};

pub(super) static ABSENT_LANE: Kind = Kind {
    code: &MISSING_LANE,
    severity: Severity::Warning,
    what: "a lane that a wave of 32 lacks",
    help: "derive the distance from the wave size, or compile the kernel for wave64",
};

pub(super) static OTHER_HALF: Kind = Kind {
    code: &MISSING_LANE,
    severity: Severity::Warning,
    what: "a lane in the other half of the wave, which `ds_bpermute` does not reach on this target",
    help: "exchange the halves with `permlane64`, and select",
};

const WMMA_HALVES: Code = Code {
    name: "wmma-halves",
    summary: "the copies of a gfx11 WMMA operand differ",
    explanation: "\
        On gfx11, every row of 16 lanes must hold the same A and B as lanes 0 to 15. Code that was\n\
        written for gfx12 or for MFMA gives each row a part of its own.",
    example: Example::llvm(
        "run --target gfx1100 --grid 1 --block 32 --arg null",
        "
 @out = addrspace(1) global [32 x <8 x i32>] zeroinitializer
-  %row = and i32 %id, 31
+  %row = and i32 %id, 15
   %a = insertelement <4 x i32> zeroinitializer, i32 %row, i32 0
   %d = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32.v4i32(i1 0, <4 x i32> %a, i1 0, <4 x i32> %a, <8 x i32> zeroinitializer, i1 0)
   %own = getelementptr <8 x i32>, ptr addrspace(1) @out, i32 %id
   store <8 x i32> %d, ptr addrspace(1) %own
",
    ),
};

pub(super) static UNEQUAL_HALVES: Kind = Kind {
    code: &WMMA_HALVES,
    severity: Severity::Warning,
    what: "a WMMA whose A or B differs between lanes 0 to 15 and the lanes that must repeat them",
    help: "load A and B by `lane % 16`, so that every row of 16 lanes holds all of k",
};

const FP8_OVERFLOW: Code = Code {
    name: "fp8-overflow",
    summary: "a conversion to fp8 gives NaN, because the target's format is FNUZ",
    explanation: "\
        gfx942 has the FNUZ formats, whose E4M3 ends at 240 and which have no infinity. Later targets have\n\
        the OCP formats under the same intrinsic names, and E4M3 ends at 448 there.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 1 --arg null",
        "
 @out = addrspace(1) global i32 0
-  %r = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float 448.0, float 1.0, i32 0, i1 false)
+  %r = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float 240.0, float 1.0, i32 0, i1 false)
   store i32 %r, ptr addrspace(1) @out
",
    ),
};

pub(super) static FNUZ_OVERFLOW: Kind = Kind {
    code: &FP8_OVERFLOW,
    severity: Severity::Warning,
    what: "a finite number that became NaN in this target's FNUZ fp8 format",
    help: "scale and clamp to the largest FNUZ number: 240 for E4M3, not OCP's 448, and 57344 for E5M2",
};

const FALSE_ASSUMPTION: Code = Code {
    name: "false-assume",
    summary: "the condition of an `assume` is false",
    explanation: "\
        The compiler relies on the condition, so the code around it may compute anything. Triton removes\n\
        `tl.assume` before it writes LLVM IR, and those conditions are not tested.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
-  %holds = icmp ult i32 %id, 32
+  %holds = icmp ult i32 %id, 64
   call void @llvm.assume(i1 %holds)
",
    ),
};

pub(super) static FALSE_ASSUME: Kind = Kind {
    code: &FALSE_ASSUMPTION,
    severity: Severity::Error,
    what: "",
    help: "weaken the assumption, or launch the kernel only with arguments for which it holds",
};
