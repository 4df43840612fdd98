//! Ops on the elements of one lane's vectors.

use wavegate_ir::{BinaryOp, CastOp};

use super::arith::{INT_PREDICATE, binary, call, cast, compare};
use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Lowering, Ty, Val};

const NUMBERS: &str = "a: vector int|vector float, b: =a";
const NUMBER: &str = "a: vector int|vector float";
const INTS: &str = "a: vector int, b: =a";
const BITS: &str = "a: vector bits, b: =a";
const SHAPE: &str = "elem: =elem(result), vec: =count(result)";

fn by_kind<T>(value: Val, [integer, float]: [T; 2]) -> T {
    if value.ty.element().is_float() {
        float
    } else {
        integer
    }
}

fn maximum(lowering: &Lowering, a: Val, b: Val) -> Val {
    lowering.call(by_kind(a, ["llvm.smax", "llvm.maxnum"]), a.ty, &[a, b])
}

pub(super) fn all() -> Vec<Decl> {
    let either = |name, opcodes, doc| {
        op(name, NUMBERS, "=a", doc).pure(move |lowering, site| {
            lowering.binary(by_kind(site[0], opcodes), site[0], site[1])
        })
    };
    let fold = |name, doc, step: fn(&Lowering, Val, Val) -> Val| {
        op(name, NUMBER, "elem(a)", doc).pure(move |lowering, site| {
            lowering
                .elements(site[0])
                .into_iter()
                .reduce(|a, b| step(lowering, a, b))
                .expect("no vector is empty")
        })
    };
    vec![
        either("vector.add", [BinaryOp::Add, BinaryOp::FAdd], "The sums."),
        either(
            "vector.sub",
            [BinaryOp::Sub, BinaryOp::FSub],
            "The differences.",
        ),
        either(
            "vector.mul",
            [BinaryOp::Mul, BinaryOp::FMul],
            "The products.",
        ),
        binary("vector.and", BITS, BinaryOp::And, "Bitwise and."),
        binary("vector.or", BITS, BinaryOp::Or, "Bitwise or."),
        binary("vector.shl", INTS, BinaryOp::Shl, "Shifts left."),
        binary(
            "vector.lshr",
            INTS,
            BinaryOp::LShr,
            "Shifts right, filling with zeros.",
        ),
        call("vector.smax", INTS, "llvm.smax", "The signed maxima."),
        call("vector.smin", INTS, "llvm.smin", "The signed minima."),
        op("vector.max", NUMBERS, "=a", "The maxima.")
            .pure(|lowering, site| maximum(lowering, site[0], site[1])),
        call(
            "vector.fma",
            "a: vector float, b: =a, c: =a",
            "llvm.fmuladd",
            "`a * b + c`, fused where that is fast.",
        ),
        fold(
            "vector.sum",
            "The sum of the elements, from the first.",
            |lowering, a, b| lowering.binary(by_kind(a, [BinaryOp::Add, BinaryOp::FAdd]), a, b),
        ),
        fold("vector.reduce_max", "The largest element.", maximum),
        op(
            "vector.splat",
            "a: elem(result)",
            "vector",
            "A vector of copies.",
        )
        .attrs("vec: =count(result)")
        .pure(|lowering, site| lowering.pack(vec![site[0]; site.result().count() as usize])),
        op(
            "vector.undef",
            "",
            "vector",
            "A vector whose elements are yet to be inserted.",
        )
        .attrs(SHAPE)
        .pure(|_, site| Val::zero(site.result())),
        op("vector.extract", "a: vector", "elem(a)", "One element.")
            .attrs("index: 0..1023")
            .rule(has_index)
            .pure(|lowering, site| lowering.extract(site[0], site.int("index") as u32)),
        op(
            "vector.insert",
            "a: vector, element: elem(a)",
            "=a",
            "The vector with one element replaced.",
        )
        .attrs("index: 0..1023")
        .rule(has_index)
        .pure(|lowering, site| {
            lowering.pack(
                (0..site.result().count())
                    .map(|index| {
                        if i64::from(index) == site.int("index") {
                            site[1]
                        } else {
                            lowering.extract(site[0], index)
                        }
                    })
                    .collect(),
            )
        }),
        op(
            "vector.pack",
            "elements*: elem(result)",
            "vector",
            "A vector of these scalars.",
        )
        .attrs(SHAPE)
        .rule(holds_operands)
        .pure(|lowering, site| lowering.pack(site.operands.clone())),
        op(
            "vector.concat",
            "a: vector, b: vector",
            "vector",
            "The elements of `a`, then those of `b`.",
        )
        .attrs(SHAPE)
        .rule(holds_operands)
        .pure(|lowering, site| {
            lowering.pack([lowering.elements(site[0]), lowering.elements(site[1])].concat())
        }),
        op(
            "vector.cmp",
            BITS,
            "mask(a)",
            "Compares each pair of integers.",
        )
        .attrs(INT_PREDICATE)
        .pure(compare),
        op(
            "vector.select",
            "mask: mask(a)|i1, a: vector, b: =a",
            "=a",
            "Each element from `a` where the mask holds, else from `b`. One `i1` chooses for all.",
        )
        .pure(|lowering, site| {
            if site[0].ty == Ty::I1 {
                return lowering.select(site[0], site[1], site[2]);
            }
            lowering.each([site[0], site[1], site[2]], |[mask, a, b]| {
                lowering.select(mask, a, b)
            })
        }),
        cast(
            "vector.trunc",
            "a: vector int",
            "vector bits",
            CastOp::Trunc,
            "Keeps the low bits of each element.",
        )
        .attrs("target: =elem(result)"),
        cast(
            "vector.sext",
            "a: vector bits",
            "vector int",
            CastOp::SExt,
            "Widens each element with its sign.",
        )
        .attrs("target: =elem(result)"),
        cast(
            "vector.trunc_f32_to",
            "a: vector of(f32)",
            "of(f16)|of(bf16)",
            CastOp::FpTrunc,
            "Rounds each element to a 16-bit float.",
        )
        .attrs("target: =elem(result)"),
        cast(
            "vector.bitcast",
            "a: bytes",
            "bytes",
            CastOp::BitCast,
            "The same bits as another type.",
        )
        .attrs("target: =type(result)"),
    ]
}

fn has_index(view: &View) -> KernelResult {
    ensure!(
        (view.int("index") as u64) < view.ty("a").count(),
        "{} has no element {}",
        view.ty("a"),
        view.int("index")
    );
    Ok(())
}

fn holds_operands(view: &View) -> KernelResult {
    let result = view.ty("result");
    let parts = view
        .op
        .operands
        .iter()
        .map(|&part| view.kernel.type_of(part));
    let length = parts
        .clone()
        .fold(0, |sum: u64, part| sum.saturating_add(part.count()));
    ensure!(
        length == result.count(),
        "the operands have {length} elements, and {result} has {}",
        result.count()
    );
    ensure!(
        parts.clone().all(|part| part.element() == result.element()),
        "the operands' elements are not those of {result}"
    );
    Ok(())
}
