//! Finds where the buffer descriptors of a function get a constant word 3.

use rustc_hash::FxHashSet;
use wavegate_ir::analysis::Facts;
use wavegate_ir::{CastOp, Constant, InstId, Op, Operand, Value};

/// A constant that becomes word 3 of a descriptor that a raw access uses.
#[derive(Clone, Copy, Debug)]
pub struct Word3 {
    /// The instruction that puts it in.
    pub inst: InstId,
    /// The constant there.
    pub operand: Operand,
    /// Its value.
    pub value: u32,
    /// Whether it is the `flags` of `llvm.amdgcn.make.buffer.rsrc`, and not packed by hand.
    pub is_flags: bool,
}

/// Every such constant in the kept code of a function.
pub fn words(facts: &Facts) -> Vec<Word3> {
    let module = facts.module;
    let mut found = Vec::new();
    let mut open: Vec<(InstId, Value)> = Vec::new();
    for (id, inst) in facts.kept() {
        let Some((call, name)) = inst
            .as_call()
            .and_then(|call| Some((call, module.callee_name(call)?)))
        else {
            continue;
        };
        if name.starts_with("llvm.amdgcn.make.buffer.rsrc") {
            // With a stride the descriptor is structured, and other modes are right for it.
            if let &[_, stride, _, flags] = &*call.args
                && facts.int(facts.origin(stride.value)) == Some(0)
                && let Some(value) = facts.int(facts.origin(flags.value))
            {
                found.push(Word3 {
                    inst: id,
                    operand: flags,
                    value: value as u32,
                    is_flags: true,
                });
            }
        } else if name.starts_with("llvm.amdgcn.raw.") {
            let is_descriptor = |argument: &&Operand| {
                module
                    .layout(argument.ty)
                    .is_some_and(|layout| layout.bits == 128)
            };
            open.extend(
                call.args
                    .iter()
                    .rfind(is_descriptor)
                    .map(|descriptor| (id, descriptor.value)),
            );
        }
    }
    let mut seen = FxHashSet::default();
    while let Some((user, value)) = open.pop() {
        let value = facts.origin(value);
        let mut take = |inst, operand: Operand| {
            let value = facts.int(facts.origin(operand.value));
            found.extend(value.map(|value| Word3 {
                inst,
                operand,
                value: value as u32,
                is_flags: false,
            }));
        };
        match (value, module.constant(value)) {
            _ if !seen.insert(value) => {}
            (_, Some(Constant::Aggregate(members))) if members.len() == 4 => take(user, members[3]),
            (Value::Inst(id), _) => match &facts.function.insts[id].op {
                Op::InsertElement {
                    vector,
                    element,
                    index,
                } if module.types.vector_len(vector.ty) == Some(4) => {
                    match facts.int(index.value) {
                        Some(3) => take(id, *element),
                        Some(_) => open.push((id, vector.value)),
                        None => {}
                    }
                }
                Op::Cast {
                    op: CastOp::BitCast | CastOp::IntToPtr,
                    value,
                } => open.push((id, value.value)),
                Op::Phi(incoming) => {
                    open.extend(incoming.iter().map(|(operand, _)| (id, operand.value)))
                }
                Op::Select {
                    if_true, if_false, ..
                } => open.extend([(id, if_true.value), (id, if_false.value)]),
                _ => {}
            },
            _ => {}
        }
    }
    found
}
