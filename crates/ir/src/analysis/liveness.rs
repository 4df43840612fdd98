//! Dead code elimination: what has an effect is live, and so is what that uses.

use super::{CallSemantics, Facts};
use crate::{EntityRef, Flags, Inst, InstId, Op, Operand, Value};

impl Facts<'_> {
    pub(super) fn mark_live(&mut self, calls: CallSemantics) {
        let function = self.function;
        let mut open = Vec::new();
        for (id, inst) in &function.insts {
            if self.can_run[inst.block] && has_effect(inst, calls) {
                self.insts[id.index()].is_live = true;
                open.push(id);
            }
        }
        while let Some(id) = open.pop() {
            let op = &function.insts[id].op;
            if let Op::Phi(incoming) = op {
                for (operand, from) in incoming {
                    if self.can_run[*from] {
                        self.mark_used(operand, &mut open);
                    }
                }
            } else if let Some(operand) = self.selected(op) {
                self.mark_used(operand, &mut open);
            } else {
                op.for_each_operand(|operand| self.mark_used(operand, &mut open));
            }
        }
    }

    /// Adds the definition of `operand` to `open`, if this use makes it live.
    fn mark_used(&mut self, operand: &Operand, open: &mut Vec<InstId>) {
        let Value::Inst(definition) = operand.value else {
            return;
        };
        let is_folded = self.is_constant(operand.value);
        let facts = &mut self.insts[definition.index()];
        facts.is_used = true;
        if !is_folded && !facts.is_live {
            facts.is_live = true;
            open.push(definition);
        }
    }
}

fn has_effect(inst: &Inst, calls: CallSemantics) -> bool {
    match &inst.op {
        Op::Call(call) => !(calls.is_removable)(call),
        Op::Load { atomic, .. } => atomic.is_some() || inst.flags.contains(Flags::VOLATILE),
        Op::Phi(_) | Op::Alloca { .. } => false,
        other => !other.is_arithmetic(),
    }
}
