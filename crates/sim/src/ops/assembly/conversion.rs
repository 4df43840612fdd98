//! `v_cvt_` instructions between floats: which parts of their registers they read and write.

use wavegate_amdgpu::asm::{AluType, Statement};
use wavegate_amdgpu::intrinsic::{ConversionOp, NumberFormat, Scaling};

use super::machine::Machine;
use super::{known, vector};
use crate::ops::narrow::{self, Conversion};
use crate::ops::unknown_form;
use crate::report::Ran;

fn alu_type(format: NumberFormat) -> Option<AluType> {
    AluType::of_name(format.name())
}

pub(super) fn execute(machine: &mut Machine, statement: &Statement, op: ConversionOp) -> Ran {
    let (destination, all) = known(statement.operands.split_first())?;
    let op_sel = known(statement.flags_or("op_sel", 0))?;
    let byte_sel = known(statement.int_or("byte_sel", 0))? as u32;
    // On gfx1250, `clamp` chooses the format E5M3.
    if op.has_fp8() && statement.has("clamp") {
        return unknown_form();
    }
    let mut conversion = Conversion {
        op,
        sources: Vec::new(),
        source_select: 0,
        scale: None,
        seed: None,
    };
    let mut operands = all;
    if op.scaling != Scaling::None {
        let scale = machine.dword(known(operands.split_off_last())?.term)?;
        conversion.scale = Some((scale, known(statement.int_or("scale_sel", 0))? as u32));
    }
    if op.is_stochastic {
        conversion.seed = Some(machine.dword(known(operands.split_off_last())?.term)?);
    }
    let from = op.from.bits();
    let each = op.count / operands.len().max(1) as u32;
    for (index, operand) in operands.iter().enumerate() {
        let dwords = match alu_type(op.from) {
            Some(ty) if each == 1 => {
                conversion.sources.push(vec![vector::source(
                    machine, statement, operand, index, ty,
                )?]);
                continue;
            }
            _ if each * from <= 32 => vec![machine.dword(operand.term)?],
            _ => machine.dwords(operand.term)?,
        };
        let elements = vec![from; dwords.len() * 32 / from as usize];
        conversion.sources.push(
            machine
                .d
                .repack(&dwords, &vec![32; dwords.len()], &elements),
        );
    }
    if from <= 8 && op.count <= 2 {
        let run = op.count * from;
        let low = match (
            vector::selected_bits(statement, "src0_sel")?,
            known(operands.first())?.high_half,
        ) {
            (Some((low, _)), _) => low,
            (_, Some(true)) => 16,
            _ => (op_sel | byte_sel) % (32 / run) * run,
        };
        conversion.source_select = low / run;
    }
    let mut results = conversion.apply(machine.d)?;

    let to = op.to.bits();
    if let (Some(ty), &[result]) = (alu_type(op.to), &results[..]) {
        let selecting = if op.is_stochastic { 2 } else { all.len() };
        return vector::write_result(machine, statement, selecting, ty, result);
    }
    if op.count * to < 32 {
        let select = match op.count * to {
            8 => op_sel >> 2 & 3 | byte_sel,
            _ => destination
                .high_half
                .map_or(op_sel >> (all.len() % 8) & 1, u32::from),
        };
        let old = machine.old_dwords(destination.term)?;
        let old = machine
            .d
            .repack(&old, &vec![32; old.len()], &vec![to; 32 / to as usize]);
        results = narrow::inserted(old, &results, select)?;
    }
    let dwords = vec![32; results.len() * to as usize / 32];
    let dwords = machine
        .d
        .repack(&results, &vec![to; results.len()], &dwords);
    machine.write_lanes(destination.term, &dwords)
}
