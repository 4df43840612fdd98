//! Conversions between `f32` and 8-bit numbers. An 8-bit float has the target's own format.

use wavegate_amdgpu::intrinsic::MathOp;
use wavegate_ir::CastOp;

use crate::decl::{Decl, op};
use crate::lower::{Lowering, Site, Ty, Val};
use crate::types::Scalar;

const TO_FP8: &str = "llvm.amdgcn.cvt.pk.fp8.f32";
const TO_BF8: &str = "llvm.amdgcn.cvt.pk.bf8.f32";

pub(super) fn all() -> Vec<Decl> {
    let widen = |name, operand, intrinsic| {
        op(
            name,
            operand,
            "f32",
            "Widens an 8-bit float, in the target's own format.",
        )
        .requires(intrinsic)
        .pure(|lowering, site| lowering.own(Ty::F32, &[site[0], Val::i32(0)]))
    };
    let narrow = |name, result, intrinsic| {
        op(
            name,
            "a: f32",
            result,
            "Rounds to an 8-bit float, in the target's own format.",
        )
        .requires(intrinsic)
        .pure(|lowering, site| {
            let word = lowering.own(Ty::I32, &[site[0], site[0], Val::i32(0), Val::i32(0)]);
            lowering.cast(CastOp::Trunc, word, Ty::I8)
        })
    };
    let widen_packed = |name, operands, intrinsic, doc| {
        op(name, operands, "vec<f32x4>", doc)
            .requires(intrinsic)
            .pure(widen_four)
    };
    let narrow_packed = |name, result, intrinsic| {
        op(
            name,
            "a: vec<f32x4>",
            result,
            "Rounds four values to 8-bit floats, in the target's own format.",
        )
        .requires(intrinsic)
        .pure(narrow_four)
    };
    let plain = "Widens four 8-bit floats, in the target's own format.";
    let scaled = "Widens four 8-bit floats, and multiplies them by 2 to the exponent of `scale`.";
    vec![
        widen(
            "arith.cvt_fp8_to_f32",
            "a: fp8e4m3|i8",
            "llvm.amdgcn.cvt.f32.fp8",
        ),
        widen(
            "arith.cvt_bf8_to_f32",
            "a: bf8e5m2|i8",
            "llvm.amdgcn.cvt.f32.bf8",
        ),
        narrow("arith.cvt_f32_to_fp8", "fp8e4m3|i8 ~ fp8e4m3", TO_FP8),
        narrow("arith.cvt_f32_to_bf8", "bf8e5m2|i8 ~ bf8e5m2", TO_BF8),
        op(
            "arith.cvt_f32_to_i8_sat",
            "a: f32",
            "i8",
            "Rounds to the nearest of -128 to 127.",
        )
        .pure(|lowering, site| saturate(lowering, site[0], -128.0, 127.0)),
        op(
            "arith.cvt_f32_to_u8_sat",
            "a: f32",
            "u8",
            "Rounds to the nearest of 0 to 255.",
        )
        .pure(|lowering, site| saturate(lowering, site[0], 0.0, 255.0)),
        widen_packed(
            "arith.cvt_pk_f32_fp8x4",
            "a: vec<fp8e4m3x4>|vec<i8x4>",
            "llvm.amdgcn.cvt.pk.f32.fp8",
            plain,
        ),
        widen_packed(
            "arith.cvt_pk_f32_bf8x4",
            "a: vec<bf8e5m2x4>|vec<i8x4>",
            "llvm.amdgcn.cvt.pk.f32.bf8",
            plain,
        ),
        widen_packed(
            "arith.cvt_scalef32_pk_f32_fp8",
            "a: vec<fp8e4m3x4>|vec<i8x4>, scale: f32",
            "llvm.amdgcn.cvt.scalef32.pk.f32.fp8",
            scaled,
        ),
        widen_packed(
            "arith.cvt_scalef32_pk_f32_bf8",
            "a: vec<bf8e5m2x4>|vec<i8x4>, scale: f32",
            "llvm.amdgcn.cvt.scalef32.pk.f32.bf8",
            scaled,
        ),
        narrow_packed(
            "arith.cvt_pk_fp8_f32x4",
            "vec<fp8e4m3x4>|vec<i8x4> ~ vec<fp8e4m3x4>",
            TO_FP8,
        ),
        narrow_packed(
            "arith.cvt_pk_bf8_f32x4",
            "vec<bf8e5m2x4>|vec<i8x4> ~ vec<bf8e5m2x4>",
            TO_BF8,
        ),
        op(
            "arith.cvt_pk_i8_f32x4",
            "a: vec<f32x4>",
            "vec<i8x4>",
            "Rounds each to the nearest of -128 to 127.",
        )
        .pure(|lowering, site| {
            lowering.each([site[0]], |[a]| saturate(lowering, a, -128.0, 127.0))
        }),
    ]
}

/// The intrinsic takes the word, any scale, and which half of the word it converts.
fn widen_four(lowering: &Lowering, site: &Site) -> Val {
    let word = lowering.cast(CastOp::BitCast, site[0], Ty::I32);
    let mut elements = Vec::new();
    for half in [0, 1] {
        let arguments = [&[word], &site.operands[1..], &[Val::i32(half)]].concat();
        let pair = lowering.own(Ty::Vector(Scalar::F32, 2), &arguments);
        elements.extend(lowering.elements(pair));
    }
    lowering.pack(elements)
}

/// The intrinsic takes two values, a word, and which half of the word they replace.
fn narrow_four(lowering: &Lowering, site: &Site) -> Val {
    let mut word = Val::i32(0);
    for (pair, half) in lowering.elements(site[0]).chunks(2).zip(0..2) {
        word = lowering.own(Ty::I32, &[pair[0], pair[1], word, Val::i32(half)]);
    }
    lowering.cast(CastOp::BitCast, word, site.result())
}

fn saturate(lowering: &Lowering, value: Val, least: f64, most: f64) -> Val {
    let raised = lowering.call(
        MathOp::MaxNum.name(),
        Ty::F32,
        &[value, Val::float(Ty::F32, least)],
    );
    let bounded = lowering.call(
        MathOp::MinNum.name(),
        Ty::F32,
        &[raised, Val::float(Ty::F32, most)],
    );
    let rounded = lowering.call(MathOp::Rint.name(), Ty::F32, &[bounded]);
    let integer = lowering.cast(CastOp::FpToSi, rounded, Ty::I32);
    lowering.cast(CastOp::Trunc, integer, Ty::I8)
}
