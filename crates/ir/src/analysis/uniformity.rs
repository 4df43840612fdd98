//! Which values LLVM takes to be the same in all lanes of a wave.

use super::Facts;
use crate::{Inst, InstId, Op, SecondaryMap, Value, space};

/// How a value varies among the lanes of a wave. A result is the greatest of its operands'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uniformity {
    /// The same in all.
    #[default]
    Uniform,
    /// Not known.
    Unknown,
    /// Computed from the lane's own id. It may still happen to be the same in all.
    Divergent,
}

/// What follows `llvm.amdgcn.` in the intrinsics whose result is always uniform, and always per-lane.
const UNIFORM: [&str; 12] = [
    "readfirstlane",
    "readlane",
    "ballot",
    "icmp",
    "fcmp",
    "s.get",
    "s.mem",
    "workgroup.id",
    "wave.reduce",
    "wave.id",
    "cluster.",
    "wavefrontsize",
];
const PER_LANE: [&str; 2] = ["workitem.id", "mbcnt"];

pub(super) fn of_value(
    facts: &Facts,
    results: &SecondaryMap<InstId, Uniformity>,
    value: Value,
) -> Uniformity {
    match value {
        Value::Inst(id) => results[id],
        Value::Param(_) if !facts.function.is_kernel() => Uniformity::Unknown,
        _ => Uniformity::Uniform,
    }
}

pub(super) fn analyse(facts: &Facts) -> SecondaryMap<InstId, Uniformity> {
    let insts = &facts.function.insts;
    let mut users = SecondaryMap::<InstId, Vec<InstId>>::new();
    for (id, inst) in insts {
        inst.op.for_each_operand(|operand| {
            if let Value::Inst(definition) = operand.value {
                users[definition].push(id);
            }
        });
    }
    let mut results = SecondaryMap::new();
    let (mut open, mut lanes_part): (Vec<InstId>, _) = (insts.keys().rev().collect(), false);
    while let Some(id) = open.pop() {
        let found = of_inst(facts, &results, &insts[id], lanes_part);
        if found > results[id] {
            results[id] = found;
            open.extend(&users[id]);
            // Once lanes can take different ways, any `phi` may join values that differ.
            if matches!(insts[id].op, Op::CondBr { .. } | Op::Switch { .. })
                && !std::mem::replace(&mut lanes_part, true)
            {
                open.extend(
                    insts
                        .iter()
                        .filter(|(_, inst)| matches!(inst.op, Op::Phi(_)))
                        .map(|(id, _)| id),
                );
            }
        }
    }
    results
}

fn of_inst(
    facts: &Facts,
    results: &SecondaryMap<InstId, Uniformity>,
    inst: &Inst,
    lanes_part: bool,
) -> Uniformity {
    let own = match &inst.op {
        Op::Call(call) => {
            let name = facts.module.callee_name(call).unwrap_or_default();
            match name.strip_prefix("llvm.amdgcn.") {
                Some(op)
                    if UNIFORM.iter().any(|start| op.starts_with(start))
                        || op.ends_with(".ptr") =>
                {
                    return Uniformity::Uniform;
                }
                Some(op) if PER_LANE.iter().any(|start| op.starts_with(start)) => {
                    Uniformity::Divergent
                }
                Some(op) if op.starts_with("make.buffer.rsrc") => Uniformity::Uniform,
                None if name.starts_with("llvm.") => Uniformity::Uniform,
                None => return Uniformity::Unknown,
                Some(_) => Uniformity::Unknown,
            }
        }
        Op::Load { ptr, .. }
            if matches!(
                facts.module.types.address_space(ptr.ty),
                Some(space::FLAT | space::PRIVATE)
            ) =>
        {
            Uniformity::Unknown
        }
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } => Uniformity::Unknown,
        Op::Phi(_) if lanes_part => Uniformity::Unknown,
        _ => Uniformity::Uniform,
    };
    let mut most = own;
    inst.op
        .for_each_operand(|operand| most = most.max(of_value(facts, results, operand.value)));
    most
}
