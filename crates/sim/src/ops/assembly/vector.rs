//! Instructions of the vector unit: how their modifiers pick the sources and place the result.
//!
//! The modifiers are those of LLVM's `AMDGPUModifierSyntax`.

use wavegate_amdgpu::asm::{Alu, AluOp, AluType, AsmOperand, Special, Statement, Term};
use wavegate_amdgpu::intrinsic::{DotOp, Dpp, MathOp};
use wavegate_gpu::Generation;
use wavegate_ir::BinaryOp;

use super::machine::Machine;
use super::{alu, known, nth};
use crate::bits::low_bits;
use crate::float::Format;
use crate::ops::cast::{self, Int};
use crate::ops::dot::Dot;
use crate::ops::lanewise::{any, field};
use crate::ops::{arithmetic, cross_lane, exactly, math, unknown_form};
use crate::register::Reg;
use crate::report::Ran;

const VCC: Term = Term::Special(Special::Vcc);

pub(super) fn execute(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    match alu.op {
        _ if alu.is_packed => packed(machine, statement, alu),
        AluOp::Cmp | AluOp::CmpX => compare(machine, statement, alu),
        AluOp::FmaMix | AluOp::FmaMixLo | AluOp::FmaMixHi => mixed_fma(machine, statement, alu),
        AluOp::Dot2
        | AluOp::Dot4
        | AluOp::Dot8
        | AluOp::Dot2InPlace
        | AluOp::Dot4InPlace
        | AluOp::Dot8InPlace => dot(machine, statement, alu),
        AluOp::Swap => {
            let [first, second] = exactly(&statement.operands)?;
            let values = [machine.dword(second.term)?, machine.dword(first.term)?];
            machine.write_lanes(first.term, &values[..1])?;
            machine.write_lanes(second.term, &values[1..])
        }
        _ => ordinary(machine, statement, alu),
    }
}

fn ordinary(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    let (destination, mut operands) = known(statement.operands.split_first())?;
    let has_carry_in = matches!(alu.op, AluOp::AddCarry | AluOp::SubBorrow);
    let mut carry_out = None;
    if alu.has_lane_mask() && alu.op != AluOp::CndMask {
        let is_named = operands.len() > 2;
        carry_out = Some(if is_named {
            known(operands.split_off_first())?.term
        } else {
            VCC
        });
    }
    let mut flag = None;
    if has_carry_in || alu.op == AluOp::CndMask {
        let mask = if operands.len() > 2 {
            known(operands.split_off_last())?.term
        } else {
            VCC
        };
        flag = Some(machine.own_bit(mask)?);
    }
    let mut sources = Vec::new();
    for (index, operand) in operands.iter().enumerate() {
        sources.push(source(
            machine,
            statement,
            operand,
            index,
            alu::source_type(alu, index),
        )?);
    }
    let ty = alu::result_type(alu);
    match alu.op {
        AluOp::Fmac | AluOp::Mac => sources.push(plain_source(machine, destination, ty, false)?),
        AluOp::BitOp3 => sources.push(
            machine
                .d
                .constant(known(statement.int_or("bitop3", 0))? as u64),
        ),
        _ => {}
    }
    let d = &mut *machine.d;
    let (result, carry) = match (alu.op, &sources[..], flag) {
        (AluOp::CndMask, &[no, yes], Some(flag)) => (d.select(flag, yes, no), None),
        (_, &[a, b], Some(carry)) => {
            let [result, carry] = alu::with_carry(d, alu.op == AluOp::SubBorrow, [a, b, carry]);
            (result, Some(carry))
        }
        _ => {
            let result = alu::compute(d, alu, &sources, statement.has("clamp"))?;
            (
                result,
                carry_out
                    .map(|_| carry_of(machine, alu, &sources))
                    .transpose()?,
            )
        }
    };
    if let (Some(mask), Some(carry)) = (carry_out, carry) {
        machine.write_flags(mask, carry)?;
    }
    write_result(machine, statement, operands.len(), ty, result)
}

/// The carry of an instruction that takes none in.
fn carry_of(machine: &mut Machine, alu: &Alu, sources: &[Reg]) -> Ran<Reg> {
    let zero = machine.d.constant(0);
    let (subtracts, a, b) = match (alu.op, sources) {
        (AluOp::AddCarryOut, &[a, b]) => (false, a, b),
        (AluOp::SubCarryOut, &[a, b]) | (AluOp::SubRevCarryOut, &[b, a]) => (true, a, b),
        (AluOp::Mad, &[a, b, c]) => {
            let [factor, sum] =
                [32, 64].map(|width| Int::new(width, alu.source_type().is_signed()));
            return Ok(any(machine.d, 1, [a, b, c], move |[a, b, c]| {
                ((factor.number(a) * factor.number(b) + sum.number(c)) >> 64) as u64
            }));
        }
        _ => return unknown_form(),
    };
    Ok(alu::with_carry(machine.d, subtracts, [a, b, zero])[1])
}

fn compare(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    let (named, [a, b]) = known(statement.operands.split_last_chunk())?;
    let a = source(machine, statement, a, 0, alu::source_type(alu, 0))?;
    let b = source(machine, statement, b, 1, alu::source_type(alu, 1))?;
    let flag = alu::compare(machine.d, alu, [a, b])?;
    if alu.op == AluOp::CmpX {
        machine.write_flags(Term::Special(Special::Exec), flag)?;
    }
    // Since gfx10, `v_cmpx` writes only EXEC.
    if alu.op == AluOp::Cmp || is_gfx9(machine) {
        machine.write_flags(named.first().map_or(VCC, |it| it.term), flag)?;
    }
    Ok(())
}

fn is_gfx9(machine: &Machine) -> bool {
    machine.d.target.processor.generation() == Generation::Gfx9
}

/// `v_pk_` instructions. `op_sel` and `neg_lo` make the sources of the low result, and `op_sel_hi` and
/// `neg_hi` those of the high one.
fn packed(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    let (destination, operands) = known(statement.operands.split_first())?;
    let ty = alu.result_type();
    let width = ty.bits();
    let format = alu::format_of(ty);
    let mut pairs = Vec::new();
    for operand in operands
        .iter()
        .chain((alu.op == AluOp::Fmac).then_some(destination))
    {
        let both = machine.value(operand.term, 2 * width, literal_format(ty))?;
        pairs.push([0, width].map(|low| field(machine.d, both, low, width)));
    }
    let mut results = Vec::new();
    for (half, (select, negate)) in [("op_sel", "neg_lo"), ("op_sel_hi", "neg_hi")]
        .into_iter()
        .enumerate()
    {
        if alu.op == AluOp::Mov {
            let select = known(statement.flags_or("op_sel", 0))? as usize;
            results.push(known(pairs.get(half))?[select >> half & 1]);
            continue;
        }
        let select = known(statement.flags_or(select, if half == 0 { 0 } else { 7 }))? as usize;
        let negate = known(statement.flags_or(negate, 0))?;
        let mut sources = Vec::new();
        for (index, pair) in pairs.iter().enumerate() {
            let value = pair[select >> (index % 8) & 1];
            sources.push(match format {
                Some(format) if negate >> (index % 8) & 1 == 1 => {
                    arithmetic::negated(machine.d, format, value)
                }
                _ => value,
            });
        }
        let result = alu::compute(machine.d, alu, &sources, statement.has("clamp"))?;
        results.push(with_output_modifiers(machine, statement, ty, result)?);
    }
    let dwords = machine.d.repack(
        &results,
        &[width; 2],
        &vec![32; width.div_ceil(16) as usize],
    );
    machine.write_lanes(destination.term, &dwords)
}

/// `op_sel_hi` says which sources are `f16`, and `op_sel` in which half.
fn mixed_fma(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    let [destination, operands @ ..] = exactly::<_, 4>(&statement.operands)?;
    let is_half = known(statement.flags_or("op_sel_hi", 0))?;
    let is_high = known(statement.flags_or("op_sel", 0))?;
    if alu.types.contains(&AluType::Bf16) {
        return unknown_form();
    }
    let mut sources = Vec::new();
    for (index, operand) in operands.iter().enumerate() {
        sources.push(if is_half >> index & 1 == 1 {
            let half = plain_source(machine, operand, AluType::F16, is_high >> index & 1 == 1)?;
            cast::widened(machine.d, Format::Half, half)
        } else {
            plain_source(machine, operand, AluType::F32, false)?
        });
    }
    let result = math::apply(machine.d, MathOp::Fma, Format::Single, &sources)?;
    let mut result = with_output_modifiers(machine, statement, AluType::F32, result)?;
    if alu.op != AluOp::FmaMix {
        let half = cast::rounded(machine.d, Format::Half, result);
        let low = if alu.op == AluOp::FmaMixHi { 16 } else { 0 };
        result = inserted(machine, destination.term, half, low, 16)?;
    }
    machine.write_lanes(destination.term, &[result])
}

fn dot(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    use AluType::{Bf16, F16, F32, I4, I8, I16, I32, U4, U8, U16, U32};
    let op = match alu.types[..] {
        [F32, F16] => DotOp::F32F16,
        [F32, Bf16] => DotOp::F32Bf16,
        [F16, F16] => DotOp::F16F16,
        [Bf16, Bf16] => DotOp::Bf16Bf16,
        [I32, I16] => DotOp::SDot2,
        [U32, U16] => DotOp::UDot2,
        [I32, I8] => DotOp::SDot4,
        [U32, U8] => DotOp::UDot4,
        [I32, I4] => DotOp::SDot8,
        [U32, U4] => DotOp::UDot8,
        [I32, AluType::Iu8] => DotOp::SuDot4,
        [I32, AluType::Iu4] => DotOp::SuDot8,
        _ => return unknown_form(),
    };
    // `neg_lo` says which operands of a mixed product are signed.
    let negated = known(statement.flags_or("neg_lo", 0))?;
    let signed = match op {
        DotOp::SuDot4 | DotOp::SuDot8 => [negated & 1 != 0, negated & 2 != 0],
        _ if negated != 0 || statement.has("neg_hi") || statement.has("op_sel") => {
            return unknown_form();
        }
        _ => [!op.is_unsigned(); 2],
    };
    let (destination, operands) = known(statement.operands.split_first())?;
    let [a, b] = exactly(known(operands.get(..2))?)?;
    let ty = alu.result_type();
    let inputs = [
        source(machine, statement, &a, 0, AluType::B32)?,
        source(machine, statement, &b, 1, AluType::B32)?,
        plain_source(machine, operands.get(2).unwrap_or(destination), ty, false)?,
    ];
    let result = Dot {
        op,
        signed,
        clamp: statement.has("clamp"),
    }
    .apply(machine.d, inputs);
    write_result(machine, statement, 3, ty, result)
}

/// The format of a float literal in an operand of type `ty`.
fn literal_format(ty: AluType) -> Format {
    alu::format_of(ty).unwrap_or(if ty.bits() == 16 {
        Format::Half
    } else {
        Format::Single
    })
}

/// Source number `index`, after DPP, SDWA and `op_sel`.
pub(super) fn source(
    machine: &mut Machine,
    statement: &Statement,
    operand: &AsmOperand,
    index: usize,
    ty: AluType,
) -> Ran<Reg> {
    let width = alu::width_of(ty);
    let mut value = machine.value(operand.term, width.max(32), literal_format(ty))?;
    if index == 0 && statement.has_dpp() {
        value = from_other_lanes(machine, statement, value)?;
    }
    if let Some((low, count)) = selected_bits(statement, &format!("src{index}_sel"))? {
        value = field(machine.d, value, low, count);
        if operand.sext {
            value = cast::sign_extended(machine.d, value, count, 32);
        }
    }
    let is_high = known(statement.flags_or("op_sel", 0))? >> (index % 8) & 1 == 1;
    Ok(finished_source(machine, operand, ty, is_high, value))
}

/// A source with no modifiers but those that are written around it.
pub(super) fn plain_source(
    machine: &mut Machine,
    operand: &AsmOperand,
    ty: AluType,
    is_high: bool,
) -> Ran<Reg> {
    let value = machine.value(operand.term, alu::width_of(ty).max(32), literal_format(ty))?;
    Ok(finished_source(machine, operand, ty, is_high, value))
}

fn finished_source(
    machine: &mut Machine,
    operand: &AsmOperand,
    ty: AluType,
    is_high: bool,
    mut value: Reg,
) -> Reg {
    if alu::width_of(ty) == 16 {
        let low = if operand.high_half.unwrap_or(is_high) {
            16
        } else {
            0
        };
        value = field(machine.d, value, low, 16);
    }
    let format = literal_format(ty);
    if operand.abs {
        value = arithmetic::absolute(machine.d, format, value);
    }
    if operand.neg {
        value = arithmetic::negated(machine.d, format, value);
    }
    value
}

/// The first bit and the width that an SDWA modifier names.
pub(super) fn selected_bits(statement: &Statement, name: &str) -> Ran<Option<(u32, u32)>> {
    let Some(modifier) = statement.modifier(name).filter(|it| it.value != "dword") else {
        return Ok(None);
    };
    Ok(Some(match known(modifier.value.split_once('_'))? {
        ("byte", number @ ("0" | "1" | "2" | "3")) => (8 * known(number.parse::<u32>().ok())?, 8),
        ("word", "0") => (0, 16),
        ("word", "1") => (16, 16),
        _ => return unknown_form(),
    }))
}

fn from_other_lanes(machine: &mut Machine, statement: &Statement, value: Reg) -> Ran<Reg> {
    if machine.is_exec_changed() {
        return unknown_form();
    }
    if let Some(selectors) = statement.modifier("dpp8") {
        return Ok(cross_lane::move_by_dpp8(
            machine.d,
            value,
            known(selectors.packed(3))?,
        ));
    }
    let fetch_inactive = statement.int_or("fi", 0) == Some(1);
    cross_lane::move_by_dpp(
        machine.d,
        value,
        value,
        known(statement.dpp())?,
        fetch_inactive,
    )
}

/// Whether DPP lets each lane write its result.
fn dpp_writes(machine: &mut Machine, dpp: Dpp, fetch_inactive: bool) -> Ran<Reg> {
    let control = known(dpp.decoded())?;
    let lanes = machine.d.target.wave.lanes();
    let exec = machine.d.by_wave(64, &[], |wave, _| wave.exec);
    let lane = machine.d.lane_id();
    Ok(any(machine.d, 1, [exec, lane], move |[exec, lane]| {
        let lane = lane as u32 % lanes;
        let is_valid = control
            .source(lane, lanes)
            .is_some_and(|from| fetch_inactive || exec >> from & 1 == 1);
        (dpp.writes(lane) && (is_valid || dpp.bound_control)).into()
    }))
}

/// `mul:2`, `mul:4`, `div:2` and `clamp`, which apply to floats.
fn with_output_modifiers(
    machine: &mut Machine,
    statement: &Statement,
    ty: AluType,
    mut result: Reg,
) -> Ran<Reg> {
    let Some(format) = alu::format_of(ty) else {
        return Ok(result);
    };
    let factor =
        known(statement.int_or("mul", 1))? as f64 / known(statement.int_or("div", 1))? as f64;
    if factor != 1.0 {
        let factor = machine.d.constant(format.encode(factor));
        result = arithmetic::float_binary(machine.d, BinaryOp::FMul, format, result, factor);
    }
    Ok(if statement.has("clamp") {
        math::clamped(machine.d, format, result)
    } else {
        result
    })
}

/// The dword in `term`, with `value` in its `width` bits from `low`.
fn inserted(machine: &mut Machine, term: Term, value: Reg, low: u32, width: u32) -> Ran<Reg> {
    let old = *known(machine.old_dwords(term)?.first())?;
    let mask = low_bits(width) << low;
    Ok(machine.d.map(32, [old, value], move |[old, value]| {
        old & !mask | value << (low % 32) & mask
    }))
}

/// Writes the result of an instruction that has `sources` sources.
pub(super) fn write_result(
    machine: &mut Machine,
    statement: &Statement,
    sources: usize,
    ty: AluType,
    result: Reg,
) -> Ran {
    let destination = nth(statement, 0)?;
    let width = alu::width_of(ty);
    let mut result = with_output_modifiers(machine, statement, ty, result)?;
    let is_selected = known(statement.flags_or("op_sel", 0))? >> (sources % 8) & 1 == 1;
    if let Some((low, count)) = selected_bits(statement, "dst_sel")? {
        let part = field(machine.d, result, 0, count);
        result = match statement.modifier("dst_unused").map(|it| it.value.as_str()) {
            Some("unused_pad") => {
                arithmetic::with_constant(machine.d, BinaryOp::Shl, 32, part, low.into())
            }
            Some("unused_sext") => {
                let extended = cast::sign_extended(machine.d, part, count, 32);
                arithmetic::with_constant(machine.d, BinaryOp::Shl, 32, extended, low.into())
            }
            _ => inserted(machine, destination, part, low, count)?,
        };
    } else if width == 16 && statement.operands[0].high_half.unwrap_or(is_selected) {
        result = inserted(machine, destination, result, 16, 16)?;
    } else if width == 16 && (!is_gfx9(machine) || sources == 3) {
        // On gfx9 the instructions of one or two sources clear the other half
        // (LLVM's `GCNSubtarget::zeroesHigh16BitsOfDest`).
        result = inserted(machine, destination, result, 0, 16)?;
    }
    let mut dwords = machine.dwords_of(result, width.max(32));
    if let Some(dpp) = statement.dpp() {
        let is_written = dpp_writes(machine, dpp, statement.int_or("fi", 0) == Some(1))?;
        for (new, old) in dwords.iter_mut().zip(machine.old_dwords(destination)?) {
            *new = machine.d.select(is_written, *new, old);
        }
    }
    machine.write_lanes(destination, &dwords)
}
