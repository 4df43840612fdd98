//! Cross-lane and matrix instructions.

use wavegate_amdgpu::asm::{Statement, Term};
use wavegate_amdgpu::intrinsic::{LaneOp, NumberFormat};
use wavegate_gpu::{MatrixElement, MatrixKind, MatrixOp, MfmaBroadcast};
use wavegate_ir::BinaryOp;

use super::machine::Machine;
use super::{known, nth};
use crate::float::Format;
use crate::ops::cross_lane::{self, RowPermute};
use crate::ops::matrix::{Instruction, Packed, Scale};
use crate::ops::{arithmetic, unknown_form};
use crate::report::Ran;

pub(super) fn cross_lanes(machine: &mut Machine, statement: &Statement, op: LaneOp) -> Ran {
    if machine.is_exec_changed() {
        return unknown_form();
    }
    let (destination, operands) = known(statement.operands.split_first())?;
    let old = *known(machine.old_dwords(destination.term)?.first())?;
    let sources = operands
        .iter()
        .map(|it| machine.dword(it.term))
        .collect::<Ran<Vec<_>>>()?;
    let op_sel = known(statement.flags_or("op_sel", 0))?;
    let row_permute = RowPermute {
        crosses_rows: matches!(op, LaneOp::PermlaneX16 | LaneOp::PermlaneX16Var),
        fetch_inactive: op_sel & 1 != 0,
        bound_control: op_sel & 2 != 0,
    };
    let d = &mut *machine.d;
    let result = match (op, &sources[..]) {
        (LaneOp::ReadFirstLane, &[value]) => cross_lane::read_first_lane(d, value),
        (LaneOp::ReadLane, &[value, lane]) => cross_lane::read_lane(d, value, lane),
        (LaneOp::WriteLane, &[value, lane]) => cross_lane::write_lane(d, value, lane, old),
        (LaneOp::MbcntLo | LaneOp::MbcntHi, &[mask, base]) => {
            cross_lane::count_bits_below(d, op == LaneOp::MbcntHi, [mask, base])
        }
        (LaneOp::Bpermute | LaneOp::BpermuteFetchInactive | LaneOp::Permute, &[address, value]) => {
            let offset = known(statement.int_or("offset", 0))? as u64;
            let address = arithmetic::with_constant(d, BinaryOp::Add, 32, address, offset);
            match op {
                LaneOp::Permute => cross_lane::forward_permute(d, address, value),
                _ => cross_lane::backward_permute(d, address, value, op != LaneOp::Bpermute),
            }
        }
        (LaneOp::Swizzle, &[value]) => {
            cross_lane::swizzle(d, value, known(statement.swizzle_pattern())?)?
        }
        (LaneOp::Permlane16 | LaneOp::PermlaneX16, &[value, low, high]) => {
            let selector = cross_lane::row_selector(d, [low, high]);
            row_permute.apply(d, [value, old], selector)
        }
        (LaneOp::Permlane16Var | LaneOp::PermlaneX16Var, &[value, selector]) => {
            row_permute.apply(d, [value, old], selector)
        }
        (LaneOp::Permlane64, &[value]) => cross_lane::other_half(d, value),
        (LaneOp::Permlane16Swap | LaneOp::Permlane32Swap, &[other]) => {
            let lanes = if op == LaneOp::Permlane16Swap { 16 } else { 32 };
            let [first, second] = cross_lane::swap_runs(d, lanes, [old, other]);
            machine.write(operands[0].term, &[second])?;
            first
        }
        (
            LaneOp::PermlaneBroadcast
            | LaneOp::PermlaneUp
            | LaneOp::PermlaneDown
            | LaneOp::PermlaneXor,
            &[value, lane, width],
        ) => cross_lane::permute_in_groups(d, op, value, [lane, width]),
        _ => return unknown_form(),
    };
    let passes_through_lds = matches!(
        op,
        LaneOp::Bpermute | LaneOp::BpermuteFetchInactive | LaneOp::Permute | LaneOp::Swizzle
    );
    let result = match passes_through_lds {
        true => machine.d.count_lds_result(result, true),
        false => result,
    };
    machine.write(destination.term, &[result])
}

pub(super) fn multiply_matrices(machine: &mut Machine, statement: &Statement) -> Ran {
    let target = machine.d.target;
    let layout = known(statement.matrix_op(target.processor, target.wave))?;
    let has_own_selectors = statement
        .modifiers
        .iter()
        .any(|it| it.name.starts_with("matrix_") && !it.name.ends_with("_reuse"));
    if machine.is_exec_changed() || has_own_selectors {
        return unknown_form();
    }
    let number = |name| known(statement.int_or(name, 0)).map(|it| it as u32);
    let flags = |name| known(statement.flags_or(name, 0));
    let destination = nth(statement, 0)?;
    let c = if layout.is_sparse() {
        destination
    } else {
        nth(statement, 3)?
    };
    let mut instruction = Instruction {
        layout,
        operands: [
            packed(machine, nth(statement, 1)?)?,
            packed(machine, nth(statement, 2)?)?,
            accumulator(machine, layout, c)?,
        ],
        signed: [true; 2],
        clamp: statement.has("clamp"),
        negate: [0, 1, 2].map(|bit| flags("neg").is_ok_and(|all| all >> bit & 1 == 1)),
        absolute_c: false,
        high_half: flags("op_sel")? & 4 != 0,
        broadcast: MfmaBroadcast {
            cbsz: number("cbsz")?,
            abid: number("abid")?,
            blgp: number("blgp")?,
        },
        formats: None,
        scales: None,
        indices: None,
    };
    if layout.kind() == MatrixKind::Wmma {
        let low = flags("neg_lo")?;
        let high = flags("neg_hi")?;
        if layout.accumulator == MatrixElement::I32 {
            instruction.signed = [low & 1 != 0, low & 2 != 0];
        } else if (low ^ high) & 3 == 0 {
            instruction.negate = [0, 1, 2].map(|bit| low >> bit & 1 == 1);
            instruction.absolute_c = high & 4 != 0;
        } else {
            return unknown_form();
        }
    }
    if layout.is_sparse() {
        instruction.indices = Some((machine.dword(nth(statement, 3)?)?, number("index_key")?));
    }
    if layout.has_mixed_formats() {
        let MfmaBroadcast { cbsz, blgp, .. } = std::mem::take(&mut instruction.broadcast);
        instruction.formats = Some([
            known(NumberFormat::of_matrix_code(cbsz))?,
            known(NumberFormat::of_matrix_code(blgp))?,
        ]);
    }
    if let [_, _, _, _, a, b] = statement.operands[..] {
        let mut scale = |term, side: u32| {
            Ok(Scale {
                bytes: packed(machine, term)?,
                select: flags("op_sel")? >> side & 1 | (flags("op_sel_hi")? >> side & 1) << 1,
                format: 0,
            })
        };
        instruction.scales = Some([scale(a.term, 0)?, scale(b.term, 1)?]);
    }
    let result = instruction.apply(machine.d)?;
    let widths = vec![result.width; result.registers.len()];
    let dwords = vec![32; widths.iter().sum::<u32>() as usize / 32];
    let dwords = machine.d.repack(&result.registers, &widths, &dwords);
    machine.write(destination, &dwords)
}

fn packed(machine: &mut Machine, term: Term) -> Ran<Packed> {
    let registers = match term {
        Term::Int(_) | Term::Float(_) => vec![machine.dword(term)?],
        _ => machine.dwords(term)?,
    };
    Ok(Packed {
        registers,
        width: 32,
    })
}

/// A constant stands for every element of C.
fn accumulator(machine: &mut Machine, layout: &MatrixOp, term: Term) -> Ran<Packed> {
    if !matches!(term, Term::Int(_) | Term::Float(_)) {
        return packed(machine, term);
    }
    let format = match layout.accumulator {
        MatrixElement::F16 => Format::Half,
        MatrixElement::Bf16 => Format::BFloat,
        MatrixElement::F64 => Format::Double,
        _ => Format::Single,
    };
    let element = machine.value(term, format.bits(), format)?;
    Ok(Packed {
        registers: vec![element; 2 * layout.result_len() as usize],
        width: format.bits(),
    })
}
