//! LDS, global, flat, buffer and scalar memory instructions.

use wavegate_amdgpu::asm::{Action, AluType, AsmOperand, MemoryInstruction, Segment};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{BinaryOp, space};

use super::machine::Machine;
use super::{alu, known};
use crate::float::Format;
use crate::memory::{Buffer, Destination, Pointer, Semantics};
use crate::ops::lanewise::field;
use crate::ops::{arithmetic, cast, exactly, memory, transpose, unknown_form};
use crate::register::Reg;
use crate::report::Ran;

pub(super) fn execute(machine: &mut Machine, instruction: &MemoryInstruction) -> Ran {
    let is_scalar = matches!(instruction.segment, Segment::Scalar | Segment::ScalarBuffer);
    let semantics = Semantics {
        is_assembly: true,
        is_scalar,
        ..memory::semantics(machine.d, instruction.policy)?
    };
    let atomic = Semantics {
        is_assembly: true,
        is_scalar,
        ..Semantics::RELAXED
    };
    let mut base = pointer(machine, instruction)?;
    if !is_scalar && let Some(is_active) = machine.active_flag() {
        base = base.only_if(is_active);
    }
    let pointers: Vec<Pointer> = instruction
        .offsets
        .iter()
        .map(|&it| base.offset(it.into()))
        .collect();
    let size = instruction.size;
    let mut data = Vec::new();
    for operand in &instruction.data {
        data.extend(machine.dwords(operand.term)?);
    }
    let dwords = size.div_ceil(4) as usize;
    let results = match instruction.action {
        Action::Load => {
            let result = known(instruction.result)?.term;
            if let (Some(ty), &[pointer], 4..) =
                (machine.whole_type(result, size), &pointers[..], size)
            {
                let value = machine.d.load(pointer, ty, semantics)?;
                machine.write_whole(result, value, ty);
                return Ok(());
            }
            let loaded = pointers
                .iter()
                .flat_map(|&it| machine.d.load_dwords(it, size, semantics))
                .collect();
            extended(machine, instruction, loaded)?
        }
        Action::TransposeLoad(load) => {
            // The exchange is a part of the load, and no use of its result.
            let elements = machine
                .d
                .moving(|d| transpose::load(d, load, pointers[0], semantics))?;
            let widths = vec![load.element_bits(); elements.len()];
            machine.d.repack(
                &elements,
                &widths,
                &vec![32; widths.iter().sum::<u32>() as usize / 32],
            )
        }
        Action::Store => {
            if instruction.high_half == Some(true) {
                data = vec![field(machine.d, *known(data.first())?, 16, 16)];
            }
            for (index, &pointer) in pointers.iter().enumerate() {
                let own = known(data.chunks_exact(dwords).nth(index))?;
                machine.d.store_dwords(pointer, size, own, semantics);
            }
            return Ok(());
        }
        Action::Atomic(op, ty) => {
            let value = value_of(machine, known(data.get(..dwords))?)?;
            let old = match (ty, alu::format_of(ty)) {
                (AluType::F16 | AluType::Bf16, Some(format)) => {
                    memory::add_pair(machine.d, pointers[0], format, value, atomic)?
                }
                (_, format) => machine
                    .d
                    .update_by(op, format, pointers[0], size, value, atomic)?,
            };
            machine.dwords_of(old, 8 * size)
        }
        Action::CmpSwap => {
            let new = value_of(machine, known(data.get(..dwords))?)?;
            let expected = value_of(machine, known(data.get(dwords..2 * dwords))?)?;
            let swap = |old, [new, expected]: [u64; 2]| if old == expected { new } else { old };
            let old = machine
                .d
                .update(pointers[0], size, [new, expected], atomic, swap)?;
            machine.dwords_of(old, 8 * size)
        }
        Action::CopyToLds(kind) => {
            let destination = match kind {
                DirectCopy::WaveAddress => Destination::M0,
                DirectCopy::LaneAddress => {
                    Destination::Lane(machine.dword(known(instruction.lds)?.term)?)
                }
            };
            return machine
                .d
                .copy_to_lds(base, destination, size, instruction.offsets[0], false);
        }
        Action::StoreFromLds if machine.is_exec_changed() => return unknown_form(),
        Action::StoreFromLds => {
            let lds = machine.dword(known(instruction.lds)?.term)?;
            memory::store_from_lds(machine.d, base, lds, size, instruction.offsets[0]);
            return Ok(());
        }
    };
    match instruction.result {
        Some(result) if is_scalar => machine.write(result.term, &results),
        Some(result) => machine.write_lanes(result.term, &results),
        None => Ok(()),
    }
}

fn value_of(machine: &mut Machine, dwords: &[Reg]) -> Ran<Reg> {
    match *dwords {
        [only] => Ok(only),
        _ => machine.joined(dwords),
    }
}

/// What a load of less than a dword leaves in its register.
fn extended(
    machine: &mut Machine,
    instruction: &MemoryInstruction,
    mut loaded: Vec<Reg>,
) -> Ran<Vec<Reg>> {
    if instruction.is_signed {
        let bits = 8 * instruction.size;
        loaded[0] = machine
            .d
            .moving(|d| cast::sign_extended(d, loaded[0], bits, 32));
    }
    let Some(is_high) = instruction.high_half else {
        return Ok(loaded);
    };
    let old = machine.old_dwords(known(instruction.result)?.term)?;
    let mut halves = machine.d.repack(&old, &vec![32; old.len()], &[16; 2]);
    halves[usize::from(is_high)] = machine.d.moving(|d| field(d, loaded[0], 0, 16));
    Ok(machine.d.repack(&halves, &[16; 2], &[32]))
}

/// Where the instruction points, before its constant offset.
fn pointer(machine: &mut Machine, instruction: &MemoryInstruction) -> Ran<Pointer> {
    let mut read = |operand: Option<AsmOperand>, width| match operand {
        Some(operand) => machine.value(operand.term, width, Format::Single),
        None => Ok(machine.d.constant(0)),
    };
    let soffset = read(instruction.soffset, 32)?;
    let space = match instruction.segment {
        Segment::Lds => return Ok(Pointer::plain(space::LDS, read(instruction.address, 32)?)),
        Segment::Flat => space::FLAT,
        Segment::Global | Segment::Scalar => space::GLOBAL,
        Segment::Buffer | Segment::ScalarBuffer => return buffer(machine, instruction, soffset),
    };
    if instruction.base.is_none() {
        return Ok(Pointer::plain(space, read(instruction.address, 64)?));
    }
    let base = read(instruction.base, 64)?;
    let offset = if instruction.segment == Segment::Scalar {
        soffset
    } else {
        read(instruction.address, 32)?
    };
    Ok(Pointer::plain(
        space,
        arithmetic::int_binary(machine.d, BinaryOp::Add, 64, base, offset),
    ))
}

fn buffer(machine: &mut Machine, instruction: &MemoryInstruction, soffset: Reg) -> Ran<Pointer> {
    let words: [Reg; 4] = exactly(&machine.dwords(known(instruction.base)?.term)?)?;
    let descriptor = [machine.joined(&words[..2])?, machine.joined(&words[2..])?];
    if instruction.segment == Segment::ScalarBuffer {
        return memory::scalar_buffer(machine.d, descriptor, soffset);
    }
    let per_lane = instruction
        .address
        .map(|it| machine.dwords(it.term))
        .transpose()?;
    let mut per_lane = per_lane.unwrap_or_default().into_iter();
    let index = instruction
        .has_index
        .then(|| known(per_lane.next()))
        .transpose()?;
    let offset = match instruction.has_offset {
        true => known(per_lane.next())?,
        false => machine.d.constant(0),
    };
    let mut buffer = Buffer::at(machine.d, descriptor, offset)?;
    buffer.index = index;
    buffer.wave_offset = soffset;
    Ok(Pointer::Buffer(buffer))
}
