//! Inline assembly, statement by statement, over the semantics of the intrinsics.

mod alu;
mod branch;
mod conversion;
mod lanes;
mod machine;
mod memory;
mod scalar;
mod vector;

use wavegate_amdgpu::asm::{Assembly, Kind, Statement, Term, Wait};

use super::{control, exactly, is_unknown_form, modes, unknown_form};
use crate::decode::Decoder;
use crate::register::Reg;
use crate::report::{Ran, not_simulated};
use machine::Machine;

/// Directives that emit nothing but padding.
const ALIGNMENTS: [&str; 3] = [".align", ".p2align", ".balign"];

pub(super) fn decode(d: &mut Decoder, assembly: &Assembly) -> Ran<Vec<Reg>> {
    if assembly.mismatch.is_some() || assembly.constraints.iter().any(|it| it.indirect) {
        return not_simulated(format!(
            "assembly with the constraints `{}`",
            assembly.source.constraints
        ));
    }
    let mut machine = Machine::new(d, assembly)?;
    let mut unknown = Vec::new();
    let mut rest = &assembly.statements[..];
    while let Some((statement, after)) = rest.split_first() {
        rest = after;
        if !statement.is_second_of_pair {
            machine.commit();
        }
        let executed = match statement.kind {
            Kind::Branch => branch::skip_forward(&mut machine, statement, &mut rest),
            _ => execute(&mut machine, statement),
        };
        match executed {
            Err(halt) if is_unknown_form(&halt) => unknown.push(format!("`{}`", statement.text)),
            // What follows an unknown statement may read what that one writes.
            Err(_) if !unknown.is_empty() => {}
            other => other?,
        }
    }
    if !unknown.is_empty() {
        return not_simulated(format!("the assembly {}", unknown.join(", ")));
    }
    machine.commit();
    machine.results()
}

fn execute(machine: &mut Machine, statement: &Statement) -> Ran {
    match &statement.kind {
        Kind::Label | Kind::Hint | Kind::Cache(_) => {}
        Kind::Directive if ALIGNMENTS.contains(&statement.name.as_str()) => {}
        Kind::Wait(Wait::Named(counts)) => control::named_wait(machine.d, *counts),
        Kind::Wait(Wait::Encoded(bits)) => control::encoded_wait(machine.d, *bits)?,
        Kind::Wait(Wait::Counters(counts)) => {
            for &(counter, count) in counts {
                control::wait(machine.d, counter, count);
            }
        }
        Kind::Barrier => control::barrier(machine.d),
        Kind::BarrierSignal(barrier) => control::signal(machine.d, *barrier)?,
        Kind::BarrierWait(barrier) => control::wait_at(machine.d, *barrier)?,
        Kind::Trap => return Err(control::trap()),
        Kind::GetReg(Some(field)) => {
            let value = modes::read(machine.d, *field)?;
            machine.write(nth(statement, 0)?, &[value])?;
        }
        Kind::SetReg(Some(field)) => {
            let value = machine.dword(nth(statement, statement.operands.len().wrapping_sub(1))?)?;
            modes::write(machine.d, *field, value)?;
        }
        Kind::Clock => {
            let [result] = exactly(&statement.operands)?;
            let time = control::clock(machine.d);
            machine.write_value(result.term, time, 64)?;
        }
        Kind::Memory(instruction) => memory::execute(machine, instruction)?,
        Kind::Lanes(op) => lanes::cross_lanes(machine, statement, *op)?,
        Kind::Matrix(_) => lanes::multiply_matrices(machine, statement)?,
        Kind::Convert(op) => conversion::execute(machine, statement, *op)?,
        Kind::Alu(alu) if alu.is_scalar => scalar::execute(machine, statement, alu)?,
        Kind::Alu(alu) => vector::execute(machine, statement, alu)?,
        Kind::Wait(Wait::Unknown)
        | Kind::GetReg(None)
        | Kind::SetReg(None)
        | Kind::Directive
        | Kind::EndProgram
        | Kind::Branch
        | Kind::Unknown => return unknown_form(),
    }
    Ok(())
}

/// What operand number `index` names.
fn nth(statement: &Statement, index: usize) -> Ran<Term> {
    known(statement.operands.get(index)).map(|operand| operand.term)
}

/// Something without which a statement is not understood.
fn known<T>(part: Option<T>) -> Ran<T> {
    part.map_or_else(unknown_form, Ok)
}
