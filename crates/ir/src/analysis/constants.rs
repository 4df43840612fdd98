//! Constant propagation, and the blocks that can still run after it.

use super::{CallSemantics, Facts, compare_ints, fold_binary};
use crate::{
    BinaryOp, BlockId, CastOp, Constant, EntityRef, Flags, GlobalKind, Inst, Op, Operand, Value,
    sign_extend, truncate,
};

/// What the compiler knows of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Known {
    #[default]
    RunTime,
    /// A constant that is not worked out here.
    Constant,
    Int(u128),
}

impl Facts<'_> {
    /// The integer that `value` folds to, zero-extended.
    pub fn int(&self, value: Value) -> Option<u128> {
        match self.known(value) {
            Known::Int(int) => Some(int),
            Known::RunTime | Known::Constant => None,
        }
    }

    /// Whether `value` folds to a constant.
    pub fn is_constant(&self, value: Value) -> bool {
        self.known(value) != Known::RunTime
    }

    fn known(&self, value: Value) -> Known {
        match value {
            Value::Inst(id) => self.insts[id.index()].known,
            Value::Const(id) => match self.module.constants[id] {
                Constant::Int(int) => Known::Int(int),
                Constant::Expr(_) => Known::RunTime,
                _ => Known::Constant,
            },
            Value::Param(_) | Value::Global(_) | Value::Metadata(_) => Known::RunTime,
        }
    }

    /// Folds constants and branches in one pass, in which a definition comes before its uses.
    pub(super) fn propagate_constants(&mut self, calls: CallSemantics) {
        let mut order = self.cfg.reverse_postorder();
        for &block in &order {
            for id in self.function.blocks[block].insts() {
                self.insts[id.index()].known = self.fold(&self.function.insts[id], calls);
            }
        }
        let mut open = vec![BlockId::ENTRY];
        while let Some(block) = open.pop() {
            if !self.can_run[block] {
                self.can_run[block] = true;
                open.extend(self.successors(block));
            }
        }
        order.retain(|&block| self.can_run[block]);
        self.order = order;
    }

    fn fold(&self, inst: &Inst, calls: CallSemantics) -> Known {
        if let Some(int) = self.fold_to_int(inst, calls) {
            return Known::Int(int);
        }
        if !inst.op.is_arithmetic() {
            return Known::RunTime;
        }
        let mut known = Known::Constant;
        inst.op.for_each_operand(|operand| {
            if !self.is_constant(operand.value) {
                known = Known::RunTime;
            }
        });
        known
    }

    fn fold_to_int(&self, inst: &Inst, calls: CallSemantics) -> Option<u128> {
        let int = |operand: &Operand| self.int(operand.value);
        match &inst.op {
            Op::Binary { op, lhs, rhs } => {
                let has = |value| int(lhs) == Some(value) || int(rhs) == Some(value);
                match op {
                    BinaryOp::And | BinaryOp::Mul if has(0) => Some(0),
                    BinaryOp::Or if has(1) && self.width(lhs) == Some(1) => Some(1),
                    _ => fold_binary(*op, int(lhs)?, int(rhs)?, self.width(lhs)?),
                }
            }
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => Some(compare_ints(*predicate, int(lhs)?, int(rhs)?, self.width(lhs)?).into()),
            Op::Cast { op, value } => {
                let extended = match op {
                    CastOp::Trunc | CastOp::ZExt => int(value)?,
                    CastOp::SExt => sign_extend(int(value)?, self.width(value)?) as u128,
                    _ => return None,
                };
                Some(truncate(extended, self.module.types.int_bits(inst.ty)?))
            }
            Op::Select { .. } => int(self.selected(&inst.op)?),
            Op::Freeze(value) => int(value),
            Op::Phi(incoming) => {
                let first = int(&incoming.first()?.0)?;
                let all_agree = incoming.iter().all(|(value, _)| int(value) == Some(first));
                all_agree.then_some(first)
            }
            Op::Load { ptr, .. } if !inst.flags.contains(Flags::VOLATILE) => {
                let contents = self.constant_variable(ptr.value)?;
                if contents.ty != inst.ty {
                    return None;
                }
                int(&contents)
            }
            Op::Call(call) => (calls.fold)(call),
            _ => None,
        }
    }

    /// The operand that a `select` on a constant gives.
    pub(super) fn selected<'o>(&self, op: &'o Op) -> Option<&'o Operand> {
        let Op::Select {
            condition,
            if_true,
            if_false,
        } = op
        else {
            return None;
        };
        match self.int(condition.value)? {
            0 => Some(if_false),
            _ => Some(if_true),
        }
    }

    /// The width of an integer that is narrow enough to fold.
    fn width(&self, operand: &Operand) -> Option<u32> {
        let bits = self.module.types.int_bits(operand.ty)?;
        (bits <= 128).then_some(bits)
    }

    /// The contents of the `constant` variable that `pointer` is.
    fn constant_variable(&self, mut pointer: Value) -> Option<Operand> {
        if let Some(Constant::Expr(op)) = self.module.constant(pointer)
            && let Op::Cast { value, .. } = **op
        {
            pointer = value.value;
        }
        let Value::Global(id) = pointer else {
            return None;
        };
        match &self.module.globals[id].kind {
            GlobalKind::Variable(variable) if variable.constant => variable.initializer,
            _ => None,
        }
    }
}
