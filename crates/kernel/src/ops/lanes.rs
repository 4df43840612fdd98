//! Ops that move values between the lanes of a wave.

use wavegate_amdgpu::intrinsic::{LaneOp, WaveReduction};
use wavegate_ir::{CastOp, IntPredicate};

use crate::decl::{Decl, op};
use crate::fault::ensure;
use crate::lower::{Lowering, Ty, Val};
use crate::types::Scalar;

const DPP: &str = "llvm.amdgcn.update.dpp";
const WORD: &str = "v: i32|f32";
const PREDICATE: &str = "predicate: scalar bits";

pub(super) fn all() -> Vec<Decl> {
    let call = |name, operands, result, intrinsic, doc| {
        op(name, operands, result, doc)
            .requires(intrinsic)
            .value(|lowering, site| lowering.own(site.result(), &site.operands))
    };
    let shuffle =
        |name, attrs, intrinsic, doc| op(name, WORD, "=v", doc).attrs(attrs).requires(intrinsic);
    let vote = |name, doc, verdict: fn(&Lowering, Val) -> Val| {
        op(name, PREDICATE, "i32", doc).value(move |lowering, site| {
            lowering.cast(
                CastOp::ZExt,
                verdict(lowering, ballot(lowering, site[0])),
                Ty::I32,
            )
        })
    };
    vec![
        call(
            "tile.readfirstlane",
            "v: i32|i64|f32",
            "=v",
            "llvm.amdgcn.readfirstlane",
            "The first active lane's value.",
        ),
        op("tile.pin_sgpr", "v: i32|i64", "=v", "The value unchanged.").pure(|_, site| site[0]),
        call("tile.readlane", "v: i32|f32, lane: i32", "=v", "llvm.amdgcn.readlane", "One lane's value."),
        call(
            "tile.writelane",
            "v: i32|f32, lane: i32, old: =v",
            "=v",
            "llvm.amdgcn.writelane",
            "`v` in one lane, and `old` in the others.",
        ),
        op("tile.wave_ballot", PREDICATE, "i64", "The mask of the lanes in which the predicate holds.")
            .value(|lowering, site| lowering.cast(CastOp::ZExt, ballot(lowering, site[0]), Ty::I64)),
        vote("tile.wave_any", "1 if the predicate holds in some lane, else 0.", |lowering, mask| lowering.truth(mask)),
        vote(
            "tile.wave_all",
            "1 if every lane of the wave is active and the predicate holds in all, else 0.",
            |lowering, mask| lowering.compare(IntPredicate::Eq, mask, Val::int(mask.ty, -1)),
        ),
        op("tile.ds_bpermute", "address: i32, v: i32|f32", "=v", "The value of lane `address / 4`.")
            .requires("llvm.amdgcn.ds.bpermute")
            .value(|lowering, site| as_word(lowering, site[1], |v| lowering.own(Ty::I32, &[site[0], v]))),
        op(
            "tile.ds_bpermute_b64",
            "address: i32, v: i64|f64",
            "=v",
            "The 64-bit value of lane `address / 4`.",
        )
        .requires("llvm.amdgcn.ds.bpermute")
        .value(|lowering, site| {
            let halves =
                lowering.each([lowering.cast(CastOp::BitCast, site[1], Ty::words(8))], |[half]| lowering.own(Ty::I32, &[site[0], half]));
            lowering.cast(CastOp::BitCast, halves, site.result())
        }),
        shuffle(
            "tile.ds_swizzle_xor",
            "xor_mask: 1..31",
            "llvm.amdgcn.ds.swizzle",
            "The value of the lane whose index is this one's xor the mask.",
        )
        .value(|lowering, site| as_word(lowering, site[0], |v| lowering.own(Ty::I32, &[v, Val::i32(site.int("xor_mask") << 10 | 0x1F)]))),
        shuffle(
            "tile.ds_swizzle",
            "offset: 0..65535",
            "llvm.amdgcn.ds.swizzle",
            "The instruction with its raw pattern.",
        )
        .value(|lowering, site| as_word(lowering, site[0], |v| lowering.own(Ty::I32, &[v, site.immediate("offset")]))),
        shuffle(
            "tile.dpp_xor",
            "xor_mask: 1..15",
            DPP,
            "The value of the lane whose index is this one's xor the mask.",
        )
        .value(|lowering, site| {
            let control = lowering.processor().dpp_xor_control(site.int("xor_mask") as u32);
            if control.is_none() {
                lowering.lacks(&format!("DPP control for xor by {}", site.int("xor_mask")));
            }
            dpp(lowering, site[0], control.unwrap_or(0).into(), true)
        }),
        shuffle(
            "tile.quad_perm",
            "ctrl: 0..255",
            DPP,
            "The value of the lane of its quad that two bits of `ctrl` name.",
        )
        .value(|lowering, site| dpp(lowering, site[0], site.int("ctrl"), true)),
        shuffle(
            "tile.mov_dpp",
            "row_shr?: 1..15, row_shl?: 1..15, bound_ctrl: bool = false",
            DPP,
            "A shift within 16 lanes. A lane with no source gets zero under `bound_ctrl`, else keeps `v`.",
        )
        .rule(|view| {
            ensure!(
                view.attr("row_shr").is_some() != view.attr("row_shl").is_some(),
                "takes one of `row_shr` and `row_shl`"
            );
            Ok(())
        })
        .value(|lowering, site| {
            dpp(
                lowering,
                site[0],
                site.optional_int("row_shr").map_or(0x100 + site.int("row_shl"), |lanes| 0x110 + lanes),
                site.flag("bound_ctrl"),
            )
        }),
        shuffle(
            "tile.mov_dpp8",
            "sel: 0..16777215",
            "llvm.amdgcn.mov.dpp8",
            "The value of the lane among its 8 that three bits of `sel` name.",
        )
        .value(|lowering, site| as_word(lowering, site[0], |v| lowering.own(Ty::I32, &[v, site.immediate("sel")]))),
        shuffle(
            "tile.permlanex16",
            "",
            "llvm.amdgcn.permlanex16",
            "The value of the lane whose index is this one's xor 16.",
        )
        .value(|lowering, site| {
            as_word(lowering, site[0], |v| {
                lowering.own(
                    Ty::I32,
                    &[v, v, Val::i32(0x7654_3210), Val::i32(0xFEDC_BA98_u32), Val::i32(0), Val::i32(0)],
                )
            })
        }),
        op(
            "tile.permlane16",
            "old: i32, v: i32, low: i32, high: i32",
            "i32",
            "The value of the lane among its 16 that four bits of `low` and `high` name.",
        )
        .attrs("fi: bool = false, bound_ctrl: bool = false")
        .requires("llvm.amdgcn.permlane16")
        .value(|lowering, site| {
            lowering.own(Ty::I32, &[site[0], site[1], site[2], site[3], site.immediate("fi"), site.immediate("bound_ctrl")])
        }),
        call(
            "tile.permlane64",
            WORD,
            "=v",
            "llvm.amdgcn.permlane64",
            "The value of the same lane in the wave's other half.",
        ),
        op(
            "tile.permlane32_swap",
            "a: i32, b: i32",
            "i32, i32",
            "Exchanges the upper half of the wave's `a` with the lower half of its `b`.",
        )
        .requires("llvm.amdgcn.permlane32.swap")
        .values(|lowering, site| lowering.elements(lowering.own(Ty::words(8), &[site[0], site[1], Val::i32(0), Val::i32(0)]))),
        op("tile.wave_reduce", WORD, "=v", "The sum, or the signed extreme, over the active lanes.")
            .attrs("reduce_op: add|max|min|fadd|fmax, strategy: 0..2 = 0")
            .requires("llvm.amdgcn.wave.reduce.add")
            .rule(|view| {
                let is_float = view.ty("v").element() == Some(Scalar::F32);
                ensure!(
                    view.text("reduce_op").starts_with('f') == is_float,
                    "`{}` does not take {}",
                    view.text("reduce_op"),
                    view.ty("v")
                );
                Ok(())
            })
            .value(|lowering, site| {
                let reduction = match site.text("reduce_op") {
                    "add" => WaveReduction::Add,
                    "max" => WaveReduction::Max,
                    "min" => WaveReduction::Min,
                    "fadd" => WaveReduction::FAdd,
                    _ => WaveReduction::FMax,
                };
                lowering.call(reduction.name(), site.result(), &[site[0], site.immediate("strategy")])
            }),
        op(
            "tile.perm_b32",
            "a: i32, b: i32, sel: i32",
            "i32",
            "Picks bytes within the lane: 0 to 3 are those of `b`, 4 to 7 those of `a`.",
        )
        .requires("llvm.amdgcn.perm")
        .pure(|lowering, site| lowering.own(Ty::I32, &site.operands)),
        op(
            "tile.alignbyte",
            "a: i32, b: i32, shift: i32",
            "i32",
            "The low word of the 64 bits `a:b`, shifted right by `shift & 3` bytes.",
        )
        .requires("llvm.amdgcn.alignbyte")
        .pure(|lowering, site| lowering.own(Ty::I32, &site.operands)),
        op("tile.s_wqm", "mask: i32|i64", "=mask", "Fills each group of four bits of a uniform mask that has one set.")
            .requires("llvm.amdgcn.s.wqm")
            .pure(|lowering, site| lowering.own(site.result(), &site.operands)),
        op("tile.byte_perm", "a: i32, b: i32", "i32", "As `tile.perm_b32`, with a constant selector.")
            .attrs("sel: -2147483648..4294967295")
            .requires("llvm.amdgcn.perm")
            .pure(|lowering, site| lowering.own(Ty::I32, &[site[0], site[1], site.immediate("sel")])),
    ]
}

fn as_word(lowering: &Lowering, value: Val, work: impl Fn(Val) -> Val) -> Val {
    lowering.cast(
        CastOp::BitCast,
        work(lowering.cast(CastOp::BitCast, value, Ty::I32)),
        value.ty,
    )
}

/// The mask, as wide as the wave.
fn ballot(lowering: &Lowering, predicate: Val) -> Val {
    lowering.call(
        LaneOp::Ballot.name(),
        if lowering.goal.place.wave.lanes() == 32 {
            Ty::I32
        } else {
            Ty::I64
        },
        &[lowering.truth(predicate)],
    )
}

fn dpp(lowering: &Lowering, value: Val, control: i64, bound_ctrl: bool) -> Val {
    as_word(lowering, value, |v| {
        lowering.call(
            DPP,
            Ty::I32,
            &[
                v,
                v,
                Val::i32(control),
                Val::i32(0xF),
                Val::i32(0xF),
                Val::i32(bound_ctrl),
            ],
        )
    })
}
