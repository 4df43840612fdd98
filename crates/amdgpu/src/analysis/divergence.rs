//! Which values LLVM takes to be the same in all lanes of a wave.
//!
//! The sources of divergence are those of `GCNTTIImpl::isSourceOfDivergence`. Where LLVM's answer turns
//! on inlining, on promoting stack slots or on where divergent paths join, ours is `Unknown`.

use wavegate_ir::{InstId, Op, SecondaryMap, Value, space};

use super::{FunctionInfo, is_shader};
use crate::intrinsic::ResultUniformity;

/// How a value varies among the lanes of a wave. A result is the greatest of its operands'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Uniformity {
    /// The same in all.
    #[default]
    Uniform,
    /// Not known.
    Unknown,
    /// Computed from the lane's own id. It may still happen to be the same in all.
    Divergent,
}

/// What an instruction makes of the uniformity of its operands.
#[derive(Clone, Copy)]
enum Transfer {
    /// Its operands do not count.
    Fixed(Uniformity),
    /// The greatest of this and its operands'.
    AtLeast(Uniformity),
}

pub(super) fn of_parameter(info: &FunctionInfo, index: u32) -> Uniformity {
    let function = info.function;
    if function.is_kernel() {
        return Uniformity::Uniform;
    }
    if !is_shader(function) {
        return Uniformity::Unknown;
    }
    // As `isArgPassedInSGPR` has it.
    let attributes = function.params[index as usize].attributes;
    let mut names = info.module.attributes(attributes).map(|it| it.name);
    if names.any(|name| matches!(name, "inreg" | "byval")) {
        Uniformity::Uniform
    } else {
        Uniformity::Divergent
    }
}

pub(super) fn analyse(info: &FunctionInfo) -> SecondaryMap<InstId, Uniformity> {
    let insts = &info.function.insts;
    let mut results = SecondaryMap::with_capacity(insts.len());
    let mut has_divergent_branch = false;
    // The first sweep, in the order of the text, settles nearly every value. `open` holds the
    // instructions that it has passed and whose operands have changed since.
    let mut open = Vec::new();
    for newest in insts.keys() {
        open.push(newest);
        while let Some(id) = open.pop() {
            let found = of_inst(info, &results, id, has_divergent_branch);
            if found <= results[id] {
                continue;
            }
            results[id] = found;
            open.extend(info.users(id).iter().filter(|&&user| user <= newest));
            // Once lanes can take different paths, any `phi` may join values that differ.
            let is_branch = matches!(insts[id].op, Op::CondBr { .. } | Op::Switch { .. });
            if is_branch && !has_divergent_branch {
                has_divergent_branch = true;
                let passed = insts.keys().take_while(|&other| other <= newest);
                open.extend(passed.filter(|&other| matches!(insts[other].op, Op::Phi(_))));
            }
        }
    }
    results
}

fn of_inst(
    info: &FunctionInfo,
    results: &SecondaryMap<InstId, Uniformity>,
    id: InstId,
    has_divergent_branch: bool,
) -> Uniformity {
    let mut greatest = match transfer(info, id, has_divergent_branch) {
        Transfer::Fixed(uniformity) => return uniformity,
        Transfer::AtLeast(uniformity) => uniformity,
    };
    info.function.insts[id].op.for_each_operand(|operand| {
        greatest = greatest.max(match operand.value {
            Value::Inst(definition) => results[definition],
            Value::Param(index) => of_parameter(info, index),
            _ => Uniformity::Uniform,
        });
    });
    greatest
}

fn transfer(info: &FunctionInfo, id: InstId, has_divergent_branch: bool) -> Transfer {
    let least = match &info.function.insts[id].op {
        Op::Call(_) => return call_transfer(info, id),
        Op::Load { ptr, .. } => match info.module.types.address_space(ptr.ty) {
            Some(space::FLAT | space::PRIVATE) => Uniformity::Unknown,
            _ => Uniformity::Uniform,
        },
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } => Uniformity::Unknown,
        Op::Phi(_) if has_divergent_branch => Uniformity::Unknown,
        _ => Uniformity::Uniform,
    };
    Transfer::AtLeast(least)
}

fn call_transfer(info: &FunctionInfo, id: InstId) -> Transfer {
    if let Some(assembly) = info.assembly(id) {
        return Transfer::Fixed(match assembly.properties().result {
            ResultUniformity::Uniform => Uniformity::Uniform,
            _ => Uniformity::Unknown,
        });
    }
    let Some(intrinsic) = info.intrinsic(&info.function.insts[id]) else {
        return Transfer::Fixed(Uniformity::Unknown);
    };
    match intrinsic.properties(info.module).result {
        ResultUniformity::Uniform => Transfer::Fixed(Uniformity::Uniform),
        ResultUniformity::FollowsOperands => Transfer::AtLeast(Uniformity::Uniform),
        ResultUniformity::Unknown => Transfer::AtLeast(Uniformity::Unknown),
        ResultUniformity::Divergent => Transfer::Fixed(Uniformity::Divergent),
    }
}
