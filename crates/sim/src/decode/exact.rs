//! Computes offsets a second time, in 64 bits, for `observers::address` to compare.
//!
//! Sums, products and shifts of 32-bit integers get an exact twin, as does all that is computed from them on
//! the way to an address. Any other operation, such as a remainder or a mask, starts afresh: what wrapped
//! before it did so on purpose. Twins that reach no access are dropped with the other dead steps.

use wavegate_ir::{BinaryOp, CastOp, Flags, Inst, InstId, Op, Operand, Type, TypeId};

use super::Decoder;
use crate::bits::signed;
use crate::register::{Reg, RowId};
use crate::report::Ran;

impl Decoder<'_> {
    pub(crate) fn exact(&self, register: Reg) -> Option<Reg> {
        self.exacts.get(&register).copied()
    }

    /// The twin of a value of `width` bits, or else the value as a signed number.
    fn exact_or_signed(&mut self, register: Reg, width: u32) -> Reg {
        match self.exact(register) {
            Some(exact) => exact,
            None if width == 64 => register,
            None => self.map(64, [register], move |[value]| signed(value, width) as u64),
        }
    }

    fn has_twins(&self, ty: TypeId) -> bool {
        let is_offset = matches!(
            self.module.types[self.module.types.scalar(ty)],
            Type::Int(32 | 64) | Type::Ptr(0 | 1)
        );
        self.checks_wrapping && is_offset
    }

    /// Gives the results of `inst` their twins, if it is an instruction that passes them on.
    pub(super) fn with_exact(&mut self, inst: &Inst, mut results: Vec<Reg>) -> Vec<Reg> {
        if !self.has_twins(inst.ty) {
            return results;
        }
        for (element, result) in results.iter_mut().enumerate() {
            let Ok(Some(exact)) = self.twin(inst, element) else {
                continue;
            };
            if matches!(
                inst.op,
                Op::Cast {
                    op: CastOp::Trunc,
                    ..
                }
            ) {
                // The low half of a register is no register of its own until it is copied.
                *result = self.map(32, [*result], |[value]| value);
            }
            if self.constant_value(*result).is_none() {
                self.exacts.entry(*result).or_insert(exact);
            }
        }
        results
    }

    fn element(&mut self, operand: &Operand, element: usize) -> Ran<Reg> {
        let registers = self.registers(operand)?;
        Ok(registers[element % registers.len()])
    }

    fn twin(&mut self, inst: &Inst, element: usize) -> Ran<Option<Reg>> {
        let width = self.width(inst.ty)?;
        let (lhs, rhs) = match &inst.op {
            Op::Cast {
                op: op @ (CastOp::SExt | CastOp::Trunc),
                value,
            } => {
                let source = self.element(value, element)?;
                let is_cut = *op == CastOp::Trunc && self.width(value.ty)? == 64;
                return Ok(self.exact(source).or(is_cut.then_some(source)));
            }
            Op::Binary { lhs, rhs, .. }
            | Op::Select {
                if_true: lhs,
                if_false: rhs,
                ..
            } => (lhs, rhs),
            _ => return Ok(None),
        };
        let inputs = [self.element(lhs, element)?, self.element(rhs, element)?];
        if width == 64 && inputs.iter().all(|&input| self.exact(input).is_none()) {
            return Ok(None);
        }
        let [a, b] = inputs.map(|input| self.exact_or_signed(input, width));
        let function: fn(u64, u64) -> u64 = match &inst.op {
            Op::Select { condition, .. } => {
                let condition = self.element(condition, element)?;
                return Ok(Some(self.select(condition, a, b)));
            }
            Op::Binary {
                op: BinaryOp::Add, ..
            } => u64::wrapping_add,
            Op::Binary {
                op: BinaryOp::Or, ..
            } if inst.flags.contains(Flags::DISJOINT) => u64::wrapping_add,
            Op::Binary {
                op: BinaryOp::Sub, ..
            } => u64::wrapping_sub,
            Op::Binary {
                op: BinaryOp::Mul, ..
            } => u64::wrapping_mul,
            Op::Binary {
                op: BinaryOp::Shl, ..
            } => |value, count| value.wrapping_shl(count as u32),
            _ => return Ok(None),
        };
        Ok(Some(self.map(64, [a, b], move |[a, b]| function(a, b))))
    }

    /// Gives `moved`, which is `pointer` plus a scaled index, its twin.
    pub(super) fn add_exact_index(
        &mut self,
        moved: Reg,
        pointer: Reg,
        (index, width): (Reg, u32),
        scale: u64,
    ) {
        if self.exact(pointer).is_some() || self.exact(index).is_some() {
            let pointer = self.exact_or_signed(pointer, 64);
            let index = self.exact_or_signed(index, width);
            let exact = self.add_index(64, pointer, index, 64, scale);
            self.exacts.insert(moved, exact);
        }
    }

    pub(super) fn declare_exact_phi(&mut self, id: InstId, ty: TypeId, registers: &[Reg]) {
        if let (true, &[register]) = (self.has_twins(ty), registers) {
            let exact = self.register(64);
            self.exacts.insert(register, exact);
            self.exact_phis.insert(id, exact);
        }
    }

    pub(super) fn exact_phi_moves(
        &mut self,
        id: InstId,
        incoming: &Operand,
    ) -> Ran<Vec<(RowId, RowId)>> {
        let Some(&target) = self.exact_phis.get(&id) else {
            return Ok(Vec::new());
        };
        let source = self.scalar(incoming)?;
        let source = self.exact_or_signed(source, self.width(incoming.ty)?);
        Ok(vec![(target.low, source.low), (target.high, source.high)])
    }
}
