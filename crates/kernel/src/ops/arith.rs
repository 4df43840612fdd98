//! Constants, arithmetic, comparisons and conversions.

use wavegate_ir::{BinaryOp, CastOp, FloatPredicate, IntPredicate};

use crate::attr::Attr;
use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::ir::Role;
use crate::lower::code::{Form, Predicate};
use crate::lower::{Inst, Lowering, Site, Ty, Val};
use crate::types::Scalar;

const INTS: &str = "a: int, b: =a";
const BITS: &str = "a: bits, b: =a";
const FLOATS: &str = "a: float, b: =a";
pub(super) const THREE_FLOATS: &str = "a: float, b: =a, c: =a";
pub(super) const INT_PREDICATE: &str = "pred: eq|ne|lt|le|gt|ge|ult|ule|ugt|uge";

pub(super) fn binary(
    name: &'static str,
    operands: &'static str,
    opcode: BinaryOp,
    doc: &'static str,
) -> Decl {
    op(name, operands, "=a", doc)
        .pure(move |lowering, site| lowering.binary(opcode, site[0], site[1]))
}

/// An op that is one call of `intrinsic` with its operands.
pub(super) fn call(
    name: &'static str,
    operands: &'static str,
    intrinsic: &'static str,
    doc: &'static str,
) -> Decl {
    op(name, operands, "=a", doc)
        .requires(intrinsic)
        .pure(|lowering, site| lowering.own(site.result(), &site.operands))
}

pub(super) fn cast(
    name: &'static str,
    operand: &'static str,
    result: &'static str,
    opcode: CastOp,
    doc: &'static str,
) -> Decl {
    let rule = match opcode {
        CastOp::Trunc => narrows,
        CastOp::ZExt | CastOp::SExt => widens,
        CastOp::BitCast => keeps_bits,
        _ => keeps_length,
    };
    op(name, operand, result, doc)
        .rule(rule)
        .pure(move |lowering, site| lowering.cast(opcode, site[0], site.result()))
}

pub(super) fn all() -> Vec<Decl> {
    let division = |name, opcode, doc| {
        op(name, INTS, "=a", doc).pure(move |lowering, site| {
            lowering.each([site[0], site[1]], |[a, b]| lowering.binary(opcode, a, b))
        })
    };
    let of_three = |name, intrinsic, doc| {
        op(name, THREE_FLOATS, "=a", doc)
            .requires(intrinsic)
            .pure(|lowering, site| {
                lowering.own(
                    site.result(),
                    &[lowering.own(site.result(), &[site[0], site[1]]), site[2]],
                )
            })
    };
    vec![
        op(
            "arith.constant",
            "",
            "scalar",
            "A constant. A type with no arithmetic takes its bits as an integer.",
        )
        .attrs("ity: =type(result), value: number")
        .rule(|view| check_constant(view, "value"))
        .role(|_, op| {
            op.attrs
                .get("value")
                .and_then(Attr::int)
                .map_or(Role::Plain, Role::Constant)
        })
        .pure(|_, site| constant(site, "value")),
        op(
            "arith.constant_vec",
            "",
            "vector",
            "A vector of one constant.",
        )
        .attrs("elem: =elem(result), vec: =count(result), fill: number")
        .rule(|view| check_constant(view, "fill"))
        .pure(|lowering, site| match constant(site, "fill") {
            Val {
                form: Form::Int(0), ..
            } => Val::zero(site.result()),
            Val {
                form: Form::Float(fill),
                ..
            } if fill.to_bits() == 0 => Val::zero(site.result()),
            fill => lowering.pack(vec![fill; site.result().count() as usize]),
        }),
        binary("arith.add", INTS, BinaryOp::Add, "The sum, wrapping."),
        binary(
            "arith.sub",
            INTS,
            BinaryOp::Sub,
            "The difference, wrapping.",
        ),
        binary("arith.mul", INTS, BinaryOp::Mul, "The product, wrapping."),
        division(
            "arith.div",
            BinaryOp::SDiv,
            "The signed quotient, rounded towards zero.",
        ),
        division("arith.mod", BinaryOp::SRem, "The signed remainder."),
        binary("arith.and", BITS, BinaryOp::And, "Bitwise and."),
        binary("arith.or", BITS, BinaryOp::Or, "Bitwise or."),
        binary("arith.xor", BITS, BinaryOp::Xor, "Bitwise exclusive or."),
        op("arith.not", "a: bits", "=a", "Bitwise complement.").pure(|lowering, site| {
            lowering.each([site[0]], |[a]| lowering.with(BinaryOp::Xor, a, -1))
        }),
        binary("arith.shl", INTS, BinaryOp::Shl, "Shifts left."),
        binary(
            "arith.lshr",
            INTS,
            BinaryOp::LShr,
            "Shifts right, filling with zeros.",
        ),
        call("arith.smax", INTS, "llvm.smax", "The signed maximum."),
        call("arith.smin", INTS, "llvm.smin", "The signed minimum."),
        call("arith.umax", INTS, "llvm.umax", "The unsigned maximum."),
        call("arith.umin", INTS, "llvm.umin", "The unsigned minimum."),
        op(
            "arith.umul_hi_i32",
            "a: i32, b: i32",
            "i32",
            "The upper half of the unsigned product.",
        )
        .pure(|lowering, site| {
            let product = lowering.binary(
                BinaryOp::Mul,
                lowering.cast(CastOp::ZExt, site[0], Ty::I64),
                lowering.cast(CastOp::ZExt, site[1], Ty::I64),
            );
            lowering.cast(
                CastOp::Trunc,
                lowering.with(BinaryOp::LShr, product, 32),
                Ty::I32,
            )
        }),
        binary("arith.fadd", FLOATS, BinaryOp::FAdd, "The sum."),
        binary("arith.fsub", FLOATS, BinaryOp::FSub, "The difference."),
        binary("arith.fmul", FLOATS, BinaryOp::FMul, "The product."),
        binary("arith.fdiv", FLOATS, BinaryOp::FDiv, "The quotient."),
        op("arith.fneg", "a: float", "=a", "The negation.")
            .pure(|lowering, site| lowering.emit(site.result(), Inst::Negate(site[0]))),
        call("arith.fabs", "a: float", "llvm.fabs", "The magnitude."),
        call(
            "arith.fmax",
            FLOATS,
            "llvm.maxnum",
            "The maximum, ignoring a NaN.",
        ),
        call(
            "arith.fmin",
            FLOATS,
            "llvm.minnum",
            "The minimum, ignoring a NaN.",
        ),
        call(
            "arith.fma",
            THREE_FLOATS,
            "llvm.fma",
            "`a * b + c`, rounded once.",
        ),
        of_three("arith.fmax3", "llvm.maxnum", "The maximum of three."),
        of_three("arith.fmin3", "llvm.minnum", "The minimum of three."),
        op(
            "arith.cmp",
            BITS,
            "mask(a)",
            "Compares integers; signed, unless the predicate starts with `u`.",
        )
        .attrs(INT_PREDICATE)
        .pure(compare),
        op("arith.fcmp", FLOATS, "mask(a)", "Compares floats.")
            .attrs("pred: oeq|one|olt|ole|ogt|oge|ord|uno")
            .pure(compare),
        op(
            "arith.select",
            "condition: i1, a: data|ptr, b: =a",
            "=a",
            "`a` where the condition holds, else `b`.",
        )
        .pure(|lowering, site| lowering.select(site[0], site[1], site[2])),
        cast(
            "arith.zext",
            "a: bits",
            "int",
            CastOp::ZExt,
            "Widens with zeros.",
        ),
        cast(
            "arith.sext",
            "a: bits",
            "int",
            CastOp::SExt,
            "Widens with the sign.",
        ),
        cast(
            "arith.trunc",
            "a: int",
            "bits",
            CastOp::Trunc,
            "Keeps the low bits.",
        ),
        cast(
            "arith.bitcast",
            "a: bytes",
            "bytes",
            CastOp::BitCast,
            "The same bits as another type.",
        )
        .attrs("target: =type(result)"),
        cast(
            "arith.cast_to_f32",
            "a: f16|bf16|f32",
            "f32",
            CastOp::FpExt,
            "Widens a 16-bit float.",
        ),
        cast(
            "arith.cast_f32_to",
            "a: f32",
            "f16|bf16|f32",
            CastOp::FpTrunc,
            "Rounds to a 16-bit float.",
        )
        .attrs("target: =type(result)"),
        cast(
            "arith.trunc_f32_to_f16",
            "a: f32",
            "f16",
            CastOp::FpTrunc,
            "Rounds to f16.",
        ),
        cast(
            "arith.trunc_f32_to_bf16",
            "a: f32",
            "bf16",
            CastOp::FpTrunc,
            "Rounds to bf16.",
        ),
        cast(
            "arith.sitofp_f32",
            "a: index",
            "f32",
            CastOp::SiToFp,
            "Converts a signed integer.",
        ),
        cast(
            "arith.uitofp_f32",
            "a: index",
            "f32",
            CastOp::UiToFp,
            "Converts an unsigned integer.",
        ),
        call(
            "arith.rint_f32",
            "a: f32",
            "llvm.rint",
            "The nearest integer, ties to even.",
        ),
        cast(
            "arith.cvt_f32_to_f64",
            "a: f32",
            "f64",
            CastOp::FpExt,
            "Widens to f64.",
        ),
        cast(
            "arith.cvt_f64_to_f32",
            "a: f64",
            "f32",
            CastOp::FpTrunc,
            "Rounds to f32.",
        ),
    ]
}

pub(super) fn compare(lowering: &Lowering, site: &Site) -> Val {
    let word = site.text("pred");
    let predicate = if site[0].ty.element().is_float() {
        FloatPredicate::from_keyword(word).map(Predicate::Float)
    } else {
        // A signed predicate is written without its `s`.
        let signed = || IntPredicate::from_keyword(&format!("s{word}"));
        IntPredicate::from_keyword(word)
            .or_else(signed)
            .map(Predicate::Int)
    };
    let predicate = predicate.expect("the declaration lists the predicates");
    lowering.each([site[0], site[1]], |[a, b]| {
        lowering.compare(predicate, a, b)
    })
}

/// The integer that a number is, if it is one.
fn whole(number: &Attr) -> Option<i128> {
    match *number {
        Attr::Float(value) => Some(value as i128).filter(|&whole| whole as f64 == value),
        Attr::Bool(value) => Some(value.into()),
        _ => number.int(),
    }
}

fn check_constant(view: &View, name: &str) -> KernelResult {
    let (Some(element), Some(number)) = (view.ty("result").element(), view.attr(name)) else {
        return Ok(());
    };
    let is_real = matches!(number, Attr::Float(_)) && !element.is_integer();
    let fits = |value: i128| {
        (-(1 << (element.bits() - 1))..1 << element.bits()).contains(&value)
            && (!is_real || value == 0)
    };
    ensure!(
        element.is_float() || element == Scalar::Tf32 && is_real || whole(number).is_some_and(fits),
        "{number} is no value of {element}"
    );
    Ok(())
}

fn constant(site: &Site, name: &str) -> Val {
    let ty = Ty::Scalar(site.result().element());
    match site.attr(name) {
        Some(&Attr::Float(value)) if ty.element().is_float() => Val::float(ty, value),
        Some(&Attr::Float(value)) if site.ty("result").element() == Some(Scalar::Tf32) => {
            Val::i32((value as f32).to_bits())
        }
        number if ty.element().is_float() => {
            Val::float(ty, number.and_then(whole).unwrap_or(0) as f64)
        }
        number => Val::int(ty, number.and_then(whole).unwrap_or(0) as i64),
    }
}

fn keeps_length(view: &View) -> KernelResult {
    let from = view.ty("a");
    let to = view.ty("result");
    ensure!(
        from.with_element(Scalar::I1) == to.with_element(Scalar::I1),
        "{from} and {to} differ in length"
    );
    Ok(())
}

fn widens(view: &View) -> KernelResult {
    ensure!(
        view.ty("a").bits() <= view.ty("result").bits(),
        "{} is narrower than {}",
        view.ty("result"),
        view.ty("a")
    );
    keeps_length(view)
}

fn narrows(view: &View) -> KernelResult {
    ensure!(
        view.ty("a").bits() >= view.ty("result").bits(),
        "{} is wider than {}",
        view.ty("result"),
        view.ty("a")
    );
    keeps_length(view)
}

fn keeps_bits(view: &View) -> KernelResult {
    ensure!(
        view.ty("a").bits() == view.ty("result").bits(),
        "{} and {} differ in size",
        view.ty("a"),
        view.ty("result")
    );
    Ok(())
}
