//! Instructions and intrinsics that belong to no target.

use fastrand::Rng;
use itertools::Itertools;
use wavegate_table::types::{shorten, spell};

use super::draft::{Draft, Piece, pick};

const FLOATS: &str = "f16 bf16 f32 f32 f32 f64 f64 v2f16 v2bf16 v2f32 v4f32 v3f16 v2f64 f128";
const INTEGERS: &str = "i1 i8 i16 i32 i32 i32 i64 i64 v2i16 v4i8 v2i32 v3i32 v2i64 i24 i128";
const POINTERS: &str = "p0 p1 p1 p3 p3 p5 p7";
const SCOPES: &str = "agent agent workgroup wavefront agent-one-as";

/// Each family's names, its types and how many operands it takes.
const ARITHMETIC: [(&str, &str, usize); 8] = [
    ("fadd fsub fmul fdiv frem", FLOATS, 2),
    ("add sub mul udiv sdiv urem shl ashr and xor", INTEGERS, 2),
    (
        "llvm.sqrt llvm.sin llvm.cos llvm.exp llvm.exp2 llvm.log llvm.log2 llvm.floor llvm.round llvm.rint llvm.fabs llvm.canonicalize",
        FLOATS,
        1,
    ),
    (
        "llvm.pow llvm.minnum llvm.maxnum llvm.maximum llvm.copysign",
        FLOATS,
        2,
    ),
    ("llvm.fma llvm.fmuladd", FLOATS, 3),
    ("llvm.ctpop llvm.bitreverse", INTEGERS, 1),
    (
        "llvm.smax llvm.umin llvm.uadd.sat llvm.ssub.sat",
        INTEGERS,
        2,
    ),
    ("llvm.fshl llvm.fshr", INTEGERS, 3),
];
const OTHERS: &str = "sitofp uitofp fptosi fptoui select load store atomicrmw cmpxchg fence";

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ARITHMETIC
        .iter()
        .map(|family| family.0)
        .chain([OTHERS])
        .flat_map(str::split_whitespace)
}

pub(super) fn instruction(draft: &mut Draft, rng: &mut Rng) -> Piece {
    let Some(&(names, types, count)) = ARITHMETIC.get(rng.usize(..2 * ARITHMETIC.len())) else {
        return other(draft, rng);
    };
    let op = pick(rng, names);
    let ty = spell(pick(rng, types));
    let operands = draft.operands(rng, &vec![&*ty; count]);
    let text = if op.starts_with("llvm.") {
        let callee = format!("{ty} @{op}.{}", shorten(&ty));
        draft.declarations.insert(format!(
            "declare {callee}({})",
            vec![&*ty; count].join(", ")
        ));
        format!(
            "call {callee}({})",
            operands
                .iter()
                .map(|operand| format!("{ty} {operand}"))
                .join(", ")
        )
    } else {
        format!("{op} {ty} {}", operands.join(", "))
    };
    Piece {
        op: op.into(),
        ty,
        text,
        has_effect: false,
    }
}

fn other(draft: &mut Draft, rng: &mut Rng) -> Piece {
    let op = pick(rng, OTHERS);
    let ordering = format!(
        "syncscope(\"{}\") {}",
        pick(rng, SCOPES),
        pick(rng, "acquire release acq_rel seq_cst")
    );
    let is_float = rng.bool();
    let any = if is_float { FLOATS } else { INTEGERS };
    let to_integer = spell(pick(rng, "i8 i16 i32 i32 i64 i128"));
    let to_float = spell(pick(rng, "f16 bf16 f32 f32 f64 f128"));
    let loaded = spell(pick(rng, any));
    let operation = pick(
        rng,
        if is_float {
            "fadd fmax fmin"
        } else {
            "xchg add and nand umax uinc_wrap"
        },
    );
    let mut typed = |types: &str| {
        let ty = spell(pick(rng, types));
        (format!("{ty} {}", draft.operands(rng, &[&ty]).concat()), ty)
    };
    let (ty, rest) = match op {
        "sitofp" | "uitofp" => (
            to_float.clone(),
            format!("{} to {to_float}", typed(&shorten(&to_integer)).0),
        ),
        "fptosi" | "fptoui" => (
            to_integer.clone(),
            format!("{} to {to_integer}", typed(&shorten(&to_float)).0),
        ),
        "select" => (
            loaded.clone(),
            [
                typed("i1").0,
                typed(&shorten(&loaded)).0,
                typed(&shorten(&loaded)).0,
            ]
            .join(", "),
        ),
        "load" => (loaded.clone(), format!("{loaded}, {}", typed(POINTERS).0)),
        "store" => (
            "void".into(),
            format!("{}, {}", typed(any).0, typed(POINTERS).0),
        ),
        "atomicrmw" => {
            let (value, ty) = typed(if is_float {
                "f16 f32 f32 f64 v2f16 v2bf16"
            } else {
                "i8 i16 i32 i32 i64 i64"
            });
            (
                ty,
                format!("{operation} {}, {value} {ordering}", typed(POINTERS).0),
            )
        }
        "cmpxchg" => {
            let (expected, ty) = typed("i8 i16 i32 i32 i64 i128");
            (
                format!("{{ {ty}, i1 }}"),
                format!(
                    "{}, {expected}, {} {ordering} monotonic",
                    typed(POINTERS).0,
                    typed(&ty).0
                ),
            )
        }
        _ => ("void".into(), ordering),
    };
    Piece {
        op: op.into(),
        ty,
        text: format!("{op} {rest}"),
        has_effect: ["atomicrmw", "cmpxchg"].contains(&op),
    }
}
