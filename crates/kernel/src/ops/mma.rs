//! The matrix instruction.

use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::MatrixKind;
use wavegate_ir::CastOp;

use crate::attr::Attr;
use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::ir::Op;
use crate::lower::{Lowering, Site, Ty, Val};
use crate::matrix::Matrix;
use crate::matrix_id::{Instruction, Variant, WITHOUT_INSTRUCTION};
use crate::types::{Scalar, Type};

pub(super) const NAME: &str = "tile.mma";

pub(super) fn all() -> Vec<Decl> {
    vec![
        op(
            NAME,
            "a: bytes, b: bytes, c: vector, scales*: any",
            "=c",
            "`a x b + c`, by the instruction `op_id`, on the fragments that the wave's lanes hold.",
        )
        .attrs("op_id?: text, scale_sel?: pair")
        .rule(check)
        .value(lower),
        op(
            "tile.register_p_from_qk_c",
            "accumulator: vec<f32x16>",
            "vec<f16x8>|vec<bf16x8>",
            "Meant to turn one MFMA's result into the next one's A.",
        )
        .attrs("target_dtype: =elem(result)")
        .refused(
            "rocKE describes an exchange between lanes, but its lowering only rounds elements 0 to 7",
            "write the conversion and the exchange with `vector.trunc_f32_to` and `tile.permlane32_swap`",
        ),
    ]
}

/// Whether `id` is one of rocKE's.
pub(super) fn is_id(id: &str) -> bool {
    Instruction::find(id).is_some() || WITHOUT_INSTRUCTION.iter().any(|(own, _)| *own == id)
}

/// The id of a matrix op. Older text has it as the op's name.
fn id(op: &Op) -> &str {
    if op.name == NAME {
        op.attrs
            .get("op_id")
            .and_then(Attr::text)
            .unwrap_or_default()
    } else {
        op.name.trim_start_matches("tile.")
    }
}

/// The id of `op`, if it is a matrix op with an id that is not known.
pub(crate) fn unknown_id(op: &Op) -> Option<&str> {
    let id = Some(op).filter(|op| op.name == NAME).map(id)?;
    (!id.is_empty() && !is_id(id)).then_some(id)
}

fn check(view: &View) -> KernelResult {
    let id = id(view.op);
    ensure!(!id.is_empty(), "attribute `op_id` is missing");
    let Some(instruction) = Instruction::find(id) else {
        return Ok(());
    };
    let operands = if instruction.scales().is_some() { 5 } else { 3 };
    ensure!(
        view.op.operands.len() == operands,
        "`{id}` takes {operands} operands, not {}",
        view.op.operands.len()
    );
    for (name, bits) in ["a", "b"].into_iter().zip(instruction.operand_bits()) {
        check_operand(instruction, id, name, view.ty(name), bits.into())?;
    }
    let result = Matrix(instruction.op).result_type();
    ensure!(
        *view.ty("c") == result,
        "`{id}` takes {result} for `c`, not {}",
        view.ty("c")
    );
    if let Some(scales) = instruction.scales() {
        for &scale in view.values("scales") {
            let ty = view.kernel.type_of(scale);
            ensure!(
                *ty == scales.ty.into(),
                "`{id}` takes its scales packed in {}, not {ty}",
                scales.ty
            );
        }
    }
    if let Some(selectors) = view.attr("scale_sel") {
        ensure!(
            instruction.scales().is_some() && instruction.op.kind() == MatrixKind::Mfma,
            "`scale_sel` is only for a scaled MFMA"
        );
        let is_byte = |item: &Attr| item.int().is_some_and(|byte| (0..4).contains(&byte));
        ensure!(
            selectors.items().iter().all(is_byte),
            "`scale_sel` picks bytes 0 to 3, not {selectors}"
        );
    }
    Ok(())
}

/// Elements of 8 bits or fewer may be packed in any type. Narrower ones may be padded to the room of 8-bit ones.
fn check_operand(
    instruction: Instruction,
    id: &str,
    name: &str,
    ty: &Type,
    bits: u128,
) -> KernelResult {
    let wanted = Matrix(instruction.op).operand_type();
    if instruction.op.a.bits() > 8 {
        ensure!(
            *ty == wanted,
            "`{id}` takes {wanted} for `a` and `b`, not {ty}"
        );
        return Ok(());
    }
    let is_padded = matches!(instruction.variant, Variant::Formats(..))
        && (bits..=wanted.bits()).contains(&ty.bits())
        && ty.bits().is_multiple_of(32);
    ensure!(
        ty.bits() == bits || is_padded,
        "`{id}` takes {} bytes for `{name}`, not {ty}",
        bits / 8
    );
    Ok(())
}

fn lower(lowering: &Lowering, site: &Site) -> Val {
    let id = id(site.op);
    let Some(instruction) = Instruction::find(id) else {
        let message =
            format!("rocKE lowers `{id}` to an intrinsic that no LLVM has, so its meaning is open");
        let mut refusal = Diagnostic::error(codes::UNSUPPORTED_OP, message);
        if let Some((_, other)) = WITHOUT_INSTRUCTION.iter().find(|(own, _)| *own == id) {
            refusal =
                refusal.with_help(format!("`{other}` is gfx950's instruction for this format"));
        }
        lowering.fail(refusal);
        return site[2];
    };
    let op = instruction.op;
    let [a, b] = match instruction.variant {
        Variant::Formats(..) => {
            let [a_bits, b_bits] = instruction.operand_bits();
            [
                first_words(lowering, site[0], a_bits),
                first_words(lowering, site[1], b_bits),
            ]
        }
        _ => {
            let ty = operand_type(lowering, site, instruction);
            [site[0], site[1]].map(|operand| lowering.cast(CastOp::BitCast, operand, ty))
        }
    };
    let result = lowering.call(
        op.intrinsic,
        site.result(),
        &arguments(lowering, site, instruction, [a, b]),
    );
    let processor = lowering.processor();
    let has_known_ops = processor.matrix_ops().next().is_some();
    if has_known_ops && !processor.matrix_ops_in(op.wave()).any(|known| known == op) {
        lowering.lacks(&format!("instruction `{id}`"));
    }
    result
}

/// The operands and the immediates, in the order of the compiler's signature.
fn arguments(
    lowering: &Lowering,
    site: &Site,
    instruction: Instruction,
    [a, b]: [Val; 2],
) -> Vec<Val> {
    let selector = |index: usize| site.attr("scale_sel")?.items().get(index)?.int();
    let selectors = [0, 1].map(|index| selector(index).unwrap_or(0) as u32);
    let mut immediates = instruction.immediates(selectors).into_iter().map(Val::i32);
    let mut values = [a, b].into_iter().chain(site.operands[2..].iter().copied());
    let signature = lowering.signature(instruction.op.intrinsic);
    let mut arguments = Vec::new();
    for parameter in signature.iter().flat_map(|signature| &signature.parameters) {
        let next = if parameter.immediate {
            immediates.next()
        } else {
            values.next()
        };
        // With both scales 0, LLVM selects the MFMA that has none (`UnscaledMFMAOptimizationPat`).
        arguments.push(next.unwrap_or(Val::i32(0)));
    }
    arguments.extend(values);
    arguments
}

/// The type in which the compiler takes A and B. Some signatures take the same bits as integers.
fn operand_type(lowering: &Lowering, site: &Site, instruction: Instruction) -> Ty {
    let own = site[0].ty;
    let bytes = own.bytes();
    let mut spellings = vec![Ty::words(bytes)];
    if instruction.op.a.bits() > 8 {
        spellings.splice(0..0, [own, Ty::Vector(Scalar::I16, bytes / 2)]);
    }
    if bytes == 8 {
        spellings.push(Ty::I64);
    }
    let refusal = |&ty: &Ty| {
        let operands = [site[0], site[1]].map(|operand| Val { ty, ..operand });
        let arguments = arguments(lowering, site, instruction, operands);
        let refusal = lowering.refusal(instruction.op.intrinsic, site.result(), &arguments);
        refusal.map(|error| error.code == codes::WRONG_SIGNATURE)
    };
    spellings.into_iter().min_by_key(refusal).unwrap_or(own)
}

/// The first `bits` of `operand`, as dwords.
fn first_words(lowering: &Lowering, operand: Val, bits: u32) -> Val {
    let words = lowering.cast(CastOp::BitCast, operand, Ty::words(operand.ty.bytes()));
    if words.ty.count() == bits / 32 {
        return words;
    }
    lowering.pack(
        (0..bits / 32)
            .map(|index| lowering.extract(words, index))
            .collect(),
    )
}
