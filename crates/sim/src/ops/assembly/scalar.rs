//! Instructions of the scalar unit, and what each leaves in SCC (CDNA4 ISA, chapter 5).

use wavegate_amdgpu::asm::{Alu, AluOp, Special, Statement, Term};
use wavegate_ir::{BinaryOp, IntPredicate};

use super::machine::Machine;
use super::{alu, nth, vector};
use crate::float::Format;
use crate::ops::cast::{self, Int};
use crate::ops::lanewise::{any, field};
use crate::ops::{arithmetic, exactly, integer};
use crate::register::Reg;
use crate::report::Ran;

const SCC: Term = Term::Special(Special::Scc);

pub(super) fn execute(machine: &mut Machine, statement: &Statement, alu: &Alu) -> Ran {
    let destination = nth(statement, 0)?;
    let width = alu::width_of(alu::result_type(alu));
    let is_test = matches!(
        alu.op,
        AluOp::Cmp | AluOp::CmpK | AluOp::BitCmp0 | AluOp::BitCmp1
    );
    let mut sources = Vec::new();
    for (index, operand) in statement
        .operands
        .iter()
        .skip(usize::from(!is_test))
        .enumerate()
    {
        sources.push(vector::plain_source(
            machine,
            operand,
            alu::source_type(alu, index),
            false,
        )?);
    }
    let as_op = |op| Alu { op, ..alu.clone() };
    let shifted_adds = [
        AluOp::Lshl1Add,
        AluOp::Lshl2Add,
        AluOp::Lshl3Add,
        AluOp::Lshl4Add,
    ];
    let (result, scc) = match (alu.op, &sources[..]) {
        (AluOp::Cmp, &[a, b]) => {
            let flag = alu::compare(machine.d, alu, [a, b])?;
            return machine.write(SCC, &[flag]);
        }
        (AluOp::CmpK, &[a, literal]) => {
            let extension = Int::new(16, alu.source_type().is_signed());
            let b = any(machine.d, 32, [literal], move |[literal]| {
                extension.number(literal) as u64
            });
            let flag = alu::compare(machine.d, alu, [a, b])?;
            return machine.write(SCC, &[flag]);
        }
        (AluOp::BitCmp0 | AluOp::BitCmp1, &[a, bit]) => {
            let wanted = u64::from(alu.op == AluOp::BitCmp1);
            let flag = any(machine.d, 1, [a, bit], move |[a, bit]| {
                (a >> (bit as u32 % width) & 1 == wanted).into()
            });
            return machine.write(SCC, &[flag]);
        }
        (AluOp::BitSet0 | AluOp::BitSet1, &[bit]) => {
            let old = machine.value(destination, width, Format::Single)?;
            let value = u64::from(alu.op == AluOp::BitSet1);
            let changed = any(machine.d, width, [old, bit], move |[old, bit]| {
                let bit = bit as u32 % width;
                old & !(1 << bit) | value << bit
            });
            (changed, None)
        }
        (AluOp::PackLowLow | AluOp::PackLowHigh | AluOp::PackHighLow | AluOp::PackHighHigh, _) => {
            let firsts = match alu.op {
                AluOp::PackLowLow => [0, 0],
                AluOp::PackLowHigh => [0, 16],
                AluOp::PackHighLow => [16, 0],
                _ => [16, 16],
            };
            let mut halves = Vec::new();
            for (operand, first) in statement.operands[1..].iter().zip(firsts) {
                let dword = machine.dword(operand.term)?;
                halves.push(field(machine.d, dword, first, 16));
            }
            (machine.d.repack(&halves, &[16; 2], &[32])[0], None)
        }
        (AluOp::CSelect, &[a, b]) => {
            let scc = machine.dword(SCC)?;
            (machine.d.select(scc, a, b), None)
        }
        (AluOp::MovK | AluOp::AddK | AluOp::MulK, &[literal]) => {
            let literal = cast::sign_extended(machine.d, literal, 16, 32);
            if alu.op == AluOp::MovK {
                (literal, None)
            } else {
                let op = if alu.op == AluOp::AddK {
                    AluOp::Add
                } else {
                    AluOp::Mul
                };
                let old = machine.dword(destination)?;
                computed(machine, &as_op(op), &[old, literal])?
            }
        }
        (AluOp::Fmac, &[a, b]) => {
            let old = machine.dword(destination)?;
            computed(machine, alu, &[a, b, old])?
        }
        (AluOp::AddCarry | AluOp::SubBorrow, &[a, b]) => {
            let scc = machine.dword(SCC)?;
            let [result, carry] =
                alu::with_carry(machine.d, alu.op == AluOp::SubBorrow, [a, b, scc]);
            (result, Some(carry))
        }
        (AluOp::AndSaveExec | AluOp::OrSaveExec, &[mask]) => {
            let exec = Term::Special(Special::Exec);
            let saved = machine.value(exec, width, Format::Single)?;
            let op = if alu.op == AluOp::AndSaveExec {
                AluOp::And
            } else {
                AluOp::Or
            };
            let (changed, scc) = computed(machine, &as_op(op), &[mask, saved])?;
            machine.write_value(exec, changed, width)?;
            (saved, scc)
        }
        (op, &[a, b]) if shifted_adds.contains(&op) => {
            let shift = shifted_adds.iter().take_while(|&&it| it != op).count() + 1;
            let whole = any(machine.d, 64, [a, b], move |[a, b]| {
                (a << shift).wrapping_add(b)
            });
            let carry = any(machine.d, 1, [whole], |[whole]| (whole >> 32 != 0).into());
            (field(machine.d, whole, 0, 32), Some(carry))
        }
        _ => computed(machine, alu, &sources)?,
    };
    if let Some(scc) = scc {
        machine.write(SCC, &[scc])?;
    }
    machine.write_value(destination, result, width)
}

/// The result, and SCC if the instruction sets it.
fn computed(machine: &mut Machine, alu: &Alu, sources: &[Reg]) -> Ran<(Reg, Option<Reg>)> {
    let d = &mut *machine.d;
    let result = alu::compute(d, alu, sources, false)?;
    let ty = alu.result_type();
    let int = Int::new(ty.bits(), ty.is_signed());
    let scc = match alu.op {
        _ if ty.is_float() => None,
        AluOp::Add | AluOp::AddCarryOut if int.width == 32 => {
            Some(integer::overflows(d, BinaryOp::Add, int, exactly(sources)?))
        }
        AluOp::Sub | AluOp::SubCarryOut if int.width == 32 => {
            Some(integer::overflows(d, BinaryOp::Sub, int, exactly(sources)?))
        }
        AluOp::Min | AluOp::Max => Some(arithmetic::int_comparison(
            d,
            IntPredicate::Ne,
            int.width,
            result,
            sources[1],
        )),
        AluOp::And
        | AluOp::Or
        | AluOp::Xor
        | AluOp::Xnor
        | AluOp::Nand
        | AluOp::Nor
        | AluOp::Not
        | AluOp::AndNot
        | AluOp::OrNot
        | AluOp::Lshl
        | AluOp::Lshr
        | AluOp::Ashr
        | AluOp::Bfe
        | AluOp::Bcnt1
        | AluOp::Abs => Some(any(d, 1, [result], |[result]| (result != 0).into())),
        _ => None,
    };
    Ok((result, scc))
}
