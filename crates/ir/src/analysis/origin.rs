//! Copy propagation, also through the stack slots in which unoptimised code keeps its variables.

use rustc_hash::FxHashMap;

use super::Facts;
use crate::{CastOp, InstId, Op, Operand, Value};

/// How many copies a value is followed through.
const MAX_COPIES: usize = 64;

impl Facts<'_> {
    /// What `value` is a copy of: through `freeze`, a `phi` of one value, and a stack slot that is
    /// written once.
    pub fn origin(&self, mut value: Value) -> Value {
        for _ in 0..MAX_COPIES {
            match self.copied_by(value) {
                Some(source) => value = source,
                None => break,
            }
        }
        value
    }

    /// Whether `pointer` is an `alloca`, directly or through one cast.
    pub fn is_stack_slot(&self, pointer: Value) -> bool {
        self.slot(pointer).is_some()
    }

    fn copied_by(&self, value: Value) -> Option<Value> {
        let inst = self.function.definition(value)?;
        match &inst.op {
            Op::Freeze(source) => Some(source.value),
            Op::Phi(incoming) => {
                let values = incoming.iter().map(|(operand, _)| operand.value);
                let mut others = values.filter(|other| *other != value);
                let first = others.next()?;
                others.all(|other| other == first).then_some(first)
            }
            Op::Load { ptr, .. } => {
                let slot = self.slot(ptr.value)?;
                let slots = self.slots.get_or_init(|| self.find_slots());
                let stored = (*slots.get(&slot)?)?;
                (stored.ty == inst.ty).then_some(stored.value)
            }
            _ => None,
        }
    }

    /// The `alloca` that `pointer` is, directly or through one cast.
    fn slot(&self, pointer: Value) -> Option<InstId> {
        let pointer = match self.function.definition(pointer)?.op {
            Op::Cast {
                op: CastOp::AddrSpaceCast,
                value,
            } => value.value,
            _ => pointer,
        };
        let Value::Inst(id) = pointer else {
            return None;
        };
        matches!(self.function.insts[id].op, Op::Alloca { .. }).then_some(id)
    }

    /// For each `alloca` that is written, its value if that is the only store and its address does
    /// not escape.
    fn find_slots(&self) -> FxHashMap<InstId, Option<Operand>> {
        let mut slots = FxHashMap::default();
        for (id, inst) in &self.function.insts {
            let is_harmless = match &inst.op {
                Op::Load { .. } => true,
                Op::Call(call) => (self.is_lifetime_marker)(self.module, call),
                _ => self.slot(Value::Inst(id)).is_some(),
            };
            if is_harmless {
                continue;
            }
            inst.op.for_each_operand(|operand| {
                let Some(slot) = self.slot(operand.value) else {
                    return;
                };
                let stored = match &inst.op {
                    Op::Store { value, ptr, .. } if std::ptr::eq(ptr, operand) => Some(*value),
                    _ => None,
                };
                slots
                    .entry(slot)
                    .and_modify(|earlier| *earlier = None)
                    .or_insert(stored);
            });
        }
        slots
    }
}
