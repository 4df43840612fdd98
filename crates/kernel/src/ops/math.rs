//! Functions of `f32`.

use wavegate_ir::{BinaryOp, FloatPredicate};

use std::f64::consts::LOG2_E;

use super::arith::call;
use crate::decl::{Decl, op};
use crate::lower::code::Predicate;
use crate::lower::{Lowering, Ty, Val};

pub(super) fn all() -> Vec<Decl> {
    vec![
        call("math.exp2", "a: f32", "llvm.exp2", "2 to the power `a`."),
        call(
            "math.exp2_fast",
            "a: f32",
            "llvm.amdgcn.exp2",
            "The hardware's estimate of 2 to the power `a`.",
        ),
        call(
            "math.log2",
            "a: f32",
            "llvm.log2",
            "The logarithm to base 2.",
        ),
        call("math.sqrt", "a: f32", "llvm.sqrt", "The square root."),
        call(
            "math.rsqrt",
            "a: f32",
            "llvm.amdgcn.rsq",
            "The hardware's estimate of `1 / sqrt(a)`.",
        ),
        op("math.rcp", "a: f32", "f32", "`1 / a`.").pure(|lowering, site| {
            lowering.binary(BinaryOp::FDiv, Val::float(Ty::F32, 1.0), site[0])
        }),
        call(
            "math.rcp_fast",
            "a: f32",
            "llvm.amdgcn.rcp",
            "The hardware's estimate of `1 / a`.",
        ),
        op(
            "math.tanh",
            "a: f32",
            "f32",
            "The hyperbolic tangent, to a relative error of 1e-6.",
        )
        .pure(|lowering, site| tanh(lowering, site[0])),
        call(
            "math.ldexp",
            "a: f32, exponent: i32",
            "llvm.ldexp",
            "`a` times 2 to the power `exponent`.",
        ),
    ]
}

/// No back end has it, so it is made from `exp2`; near zero, where that cancels, from its series.
fn tanh(lowering: &Lowering, x: Val) -> Val {
    let number = |value| Val::float(Ty::F32, value);
    let size = lowering.call("llvm.fabs", Ty::F32, &[x]);
    let square = lowering.binary(BinaryOp::FMul, x, x);
    let power = lowering.call(
        "llvm.exp2",
        Ty::F32,
        &[lowering.binary(BinaryOp::FMul, size, number(-2.0 * LOG2_E))],
    );
    let far = lowering.binary(
        BinaryOp::FDiv,
        lowering.binary(BinaryOp::FSub, number(1.0), power),
        lowering.binary(BinaryOp::FAdd, number(1.0), power),
    );
    let terms = [62.0 / 2835.0, -17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0].map(number);
    let series = terms[1..].iter().fold(terms[0], |sum, &term| {
        lowering.call("llvm.fma", Ty::F32, &[sum, square, term])
    });
    let unsigned = lowering.select(
        lowering.compare(Predicate::Float(FloatPredicate::Olt), size, number(0.25)),
        lowering.binary(BinaryOp::FMul, series, size),
        far,
    );
    lowering.call("llvm.copysign", Ty::F32, &[unsigned, x])
}
