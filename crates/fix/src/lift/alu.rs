//! Moves and the simple arithmetic that stands beside what must be lifted, or that carries a DPP modifier.

use wavegate_amdgpu::asm::{Alu, AluOp, AluType, AsmOperand, Statement};
use wavegate_amdgpu::intrinsic::{Dpp, DppControl, IntegerOp, IntrinsicId, LaneOp, MathOp};
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{BinaryOp, IntPredicate};

use super::lifter::Lifter;
use crate::replace::word;

/// `quad_perm:[0,1,2,3]`
const OWN_LANE: DppControl = DppControl::QuadPerm(0b11_10_01_00);

impl Lifter<'_, '_> {
    pub(super) fn alu(&mut self, statement: &Statement, alu: &Alu) -> Option<()> {
        let is_dpp = |name: &str| {
            ["row_", "wave_", "quad_perm", "bank_mask", "bound_ctrl"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        let is_plain = statement.modifiers.iter().all(|it| is_dpp(&it.name));
        if !is_plain || alu.sole_width() != Some(32) {
            return None;
        }
        let (to, operands) = statement.operands.split_first()?;
        let ty = if alu.result_type().is_float() {
            Ty::F32
        } else {
            Ty::I32
        };
        let mut sources = operands
            .iter()
            .map(|it| self.source(it, ty.clone()))
            .collect::<Option<Vec<Val>>>()?;
        if !statement.has_dpp() {
            let result = self.compute(alu, &sources)?;
            return self.write(to, result);
        }

        let dpp = statement.dpp()?;
        let first = sources.first_mut()?;
        if operands[0].neg && dpp.bound_control {
            return None;
        }
        let bits = self.code.bitcast(first, Ty::I32);
        let moved = self.moved(&bits, dpp);
        *first = self.code.bitcast(&moved, ty.clone());
        let result = self.compute(alu, &sources)?;
        // With `bound_ctrl` only the masks decide which lanes are written.
        let control = if dpp.bound_control {
            OWN_LANE.bits()
        } else {
            dpp.control
        };
        let flag = self.moved(&word(1), Dpp { control, ..dpp });
        let is_written = self.code.test(IntPredicate::Ne, &flag, 0);
        let old = self.read_destination(to, ty);
        let result = self.code.choose(&is_written, &result, &old);
        self.write(to, result)
    }

    /// `value` after a DPP move, and zero in the lanes that get nothing.
    fn moved(&mut self, value: &Val, dpp: Dpp) -> Val {
        let [control, rows, banks] = [dpp.control, dpp.row_mask, dpp.bank_mask].map(word);
        let arguments = [&word(0), value, &control, &rows, &banks, &Val::bool(false)];
        self.code
            .overloaded(IntrinsicId::Lanes(LaneOp::UpdateDpp), &arguments)
    }

    /// `operand` with its `neg` and `abs`.
    pub(super) fn source(&mut self, operand: &AsmOperand, ty: Ty) -> Option<Val> {
        if ty != Ty::F32 {
            return self.read(operand, ty);
        }
        let plain = AsmOperand {
            neg: false,
            abs: false,
            ..*operand
        };
        let mut value = self.read(&plain, ty)?;
        if operand.abs {
            value = self
                .code
                .overloaded(IntrinsicId::Math(MathOp::Fabs), &[&value]);
        }
        if operand.neg {
            value = self.code.fneg(&value);
        }
        Some(value)
    }

    fn compute(&mut self, alu: &Alu, sources: &[Val]) -> Option<Val> {
        let ty = alu.result_type();
        let is_float = ty.is_float();
        let op = match (alu.op, sources) {
            (AluOp::Mov, [value]) => return Some(value.clone()),
            (AluOp::Fma, [a, b, c]) if is_float => return Some(self.code.fma(a, b, c)),
            (AluOp::Min | AluOp::Max, [a, b]) => {
                let id = match (alu.op == AluOp::Min, ty) {
                    (true, AluType::F32) => IntrinsicId::Math(MathOp::MinNum),
                    (false, AluType::F32) => IntrinsicId::Math(MathOp::MaxNum),
                    (true, AluType::I32) => IntrinsicId::Integer(IntegerOp::SMin),
                    (false, AluType::I32) => IntrinsicId::Integer(IntegerOp::SMax),
                    (true, _) => IntrinsicId::Integer(IntegerOp::UMin),
                    (false, _) => IntrinsicId::Integer(IntegerOp::UMax),
                };
                return Some(self.code.overloaded(id, &[a, b]));
            }
            (AluOp::Add, _) if is_float => BinaryOp::FAdd,
            (AluOp::Sub, _) if is_float => BinaryOp::FSub,
            (AluOp::Mul, _) if is_float => BinaryOp::FMul,
            (AluOp::Add, _) => BinaryOp::Add,
            (AluOp::Sub, _) => BinaryOp::Sub,
            (AluOp::And, _) => BinaryOp::And,
            (AluOp::Or, _) => BinaryOp::Or,
            (AluOp::Xor, _) => BinaryOp::Xor,
            _ => return None,
        };
        let [a, b] = sources else {
            return None;
        };
        Some(self.code.op(op, a, b))
    }
}
