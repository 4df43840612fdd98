//! Draws an instruction, a target-independent intrinsic or an inline assembly operand.

use fastrand::Rng;
use wavegate_table::Table;
use wavegate_table::types::{shorten, spell};

use super::writer::{Writer, pick};

const FLOATS: &str = "f16 bf16 f32 f32 f64 f64 f128";
const INTEGERS: &str = "i1 i7 i8 i16 i32 i32 i33 i64 i64 i128 i200";

fn shaped(rng: &mut Rng, scalars: &str) -> String {
    let element = pick(rng, scalars);
    let is_plain = ["i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"].contains(&element);
    spell(&if is_plain && rng.u8(..3) == 0 {
        format!("v{}{element}", pick(rng, "2 3 4 8"))
    } else {
        element.into()
    })
}

fn pointer(rng: &mut Rng, writer: &mut Writer) -> String {
    let ty = spell(pick(rng, "p0 p0 p1 p1 p1 p2 p3 p3 p4 p5 p6 p7 p8 p9"));
    format!("{ty} {}", writer.operand(rng, &ty))
}

pub fn draw(rng: &mut Rng, _: &Table) -> String {
    let mut w = Writer::default();
    let scope = pick(
        rng,
        "- - agent workgroup wavefront agent-one-as device block",
    );
    let scope = if scope == "-" {
        String::new()
    } else {
        format!("syncscope(\"{scope}\")")
    };
    let (ty, subject) = match rng.u8(..12) {
        0..3 => intrinsic(rng, &mut w),
        3 | 4 => {
            let (opcodes, types) = if rng.bool() {
                ("fadd fsub fmul fdiv frem", FLOATS)
            } else {
                ("add mul udiv srem shl xor", INTEGERS)
            };
            let ty = shaped(rng, types);
            (
                ty.clone(),
                format!(
                    "{} {ty} {}, {}",
                    pick(rng, opcodes),
                    w.loaded(&ty),
                    w.operand(rng, &ty)
                ),
            )
        }
        5 => {
            let int = spell(pick(rng, INTEGERS));
            let float = spell(pick(rng, FLOATS));
            let (opcode, from, to) = if rng.bool() {
                (pick(rng, "sitofp uitofp"), int, float)
            } else {
                (pick(rng, "fptosi fptoui"), float, int)
            };
            (
                to.clone(),
                format!("{opcode} {from} {} to {to}", w.operand(rng, &from)),
            )
        }
        6 => {
            let to = spell(&format!("p{}", rng.u8(..10)));
            (
                to.clone(),
                format!("addrspacecast {} to {to}", pointer(rng, &mut w)),
            )
        }
        7 => {
            let scalars = if rng.bool() { FLOATS } else { INTEGERS };
            let ty = shaped(rng, scalars);
            let position = pointer(rng, &mut w);
            if rng.bool() {
                (ty.clone(), format!("load {ty}, {position}"))
            } else {
                (
                    "void".into(),
                    format!("store {ty} {}, {position}", w.operand(rng, &ty)),
                )
            }
        }
        8 | 9 => {
            let (operations, types) = match rng.bool() {
                true => ("fadd fsub fmax fmin", "f16 bf16 f32 f32 f64 v2f16 v2bf16"),
                false => (
                    "xchg add sub and nand umax min uinc_wrap",
                    "i8 i16 i32 i32 i64 i64 i128",
                ),
            };
            let ty = spell(pick(rng, types));
            let position = pointer(rng, &mut w);
            let ordering = pick(rng, "monotonic acquire acq_rel seq_cst");
            let align = if rng.u8(..8) == 0 { ", align 2" } else { "" };
            (
                ty.clone(),
                format!(
                    "atomicrmw {} {position}, {ty} {} {scope} {ordering}{align}",
                    pick(rng, operations),
                    w.operand(rng, &ty)
                ),
            )
        }
        10 => (
            "void".into(),
            format!(
                "fence {scope} {}",
                pick(rng, "acquire release acq_rel seq_cst")
            ),
        ),
        _ => {
            let ty = shaped(rng, "i8 i16 i32 i32 i64 f16 f32 f32 f64");
            let code = pick(rng, "v v v s a r f l");
            (
                ty.clone(),
                format!(
                    "call {ty} asm sideeffect \"{}\", \"={code}\"()",
                    pick(
                        rng,
                        "s_endpgm s_barrier s_code_end v_nop buffer_wbl2 bar.sync s_ttracedata"
                    )
                ),
            )
        }
    };
    w.finish(rng, &ty, subject)
}

fn intrinsic(rng: &mut Rng, w: &mut Writer) -> (String, String) {
    let families = [
        (
            "sin cos exp exp2 exp10 log log2 log10 sqrt floor round rint fabs tan tanh canonicalize",
            FLOATS,
            1,
        ),
        ("pow minnum maximum copysign minimumnum atan2", FLOATS, 2),
        ("fma fmuladd", FLOATS, 3),
        ("ctpop bitreverse", INTEGERS, 1),
        ("smax umin uadd.sat ssub.sat sshl.sat", INTEGERS, 2),
        ("fshl fshr", INTEGERS, 3),
    ];
    let (names, types, count) = families[rng.usize(..families.len() + 2) % families.len()];
    let ty = shaped(rng, types);
    let arguments: Vec<_> = (0..count)
        .map(|_| format!("{ty} {}", w.operand(rng, &ty)))
        .collect();
    (
        ty.clone(),
        format!(
            "call {ty} @llvm.{}.{}({})",
            pick(rng, names),
            shorten(&ty),
            arguments.join(", ")
        ),
    )
}
