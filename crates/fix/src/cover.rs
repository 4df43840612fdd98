//! Adds the waits that the compiler would have added for the original copies.
//!
//! From each copy the code is followed to a wait for all copies, or to the first thing that needs one: an
//! access that may touch its LDS, a release fence, a call or a return. In a kernel with no wait of its own,
//! a barrier needs one too.

use std::collections::{BTreeMap, BTreeSet};

use wavegate_amdgpu::analysis::Evaluator;
use wavegate_amdgpu::analysis::FunctionInfo as Facts;
use wavegate_ir::{Inst, InstId, Op, Ordering, space};

use crate::copy::{Rewritten, Route};
use crate::rewriter::Rewriter;
use crate::waits::{meaning, wait_for_all};

pub(crate) fn add_waits(r: &mut Rewriter, facts: &Facts, copies: &[Rewritten]) {
    let copies = || {
        copies
            .iter()
            .filter(|copy| copy.was_tracked && matches!(copy.route, Route::Assembly | Route::Async))
    };
    let memory_wait =
        |r: &Rewriter, inst: &Inst| inst.as_call().and_then(|call| meaning(r, call)?.vmcnt);
    let has_own_waits = copies().next().is_some()
        && facts
            .live_insts()
            .any(|(_, inst)| memory_wait(r, inst).is_some());
    let mut evaluator = Evaluator::new(facts, r.waves.written);
    let mut needed = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for copy in copies() {
        let mut open = vec![InstId::from_u32(copy.id.as_u32() + 1)];
        while let Some(id) = open.pop() {
            let inst = &facts.function.insts[id];
            let is_waited =
                memory_wait(r, inst).is_some_and(|open| open == 0 || copy.route == Route::Async);
            if is_waited || needed.contains_key(&id) || !seen.insert((copy.variable, id)) {
                continue;
            }
            let mut touches = false;
            inst.op.for_each_operand(|operand| {
                let mut variable = || evaluator.lanes(operand).and_then(|lanes| lanes.variable);
                let may_be_lds = matches!(
                    facts.module.types.address_space(operand.ty),
                    Some(space::LDS | space::FLAT)
                );
                touches |= may_be_lds
                    && !inst.op.is_arithmetic()
                    && variable()
                        .zip(copy.variable)
                        .is_none_or(|(other, own)| other == own);
            });
            let needs_wait = match &inst.op {
                // With its own waits, the kernel does not rely on one that newer LLVMs leave out.
                Op::Load { .. } | Op::Store { .. } => {
                    touches
                        && !(has_own_waits
                            && facts.module.attachment(&inst.attachments, "tbaa").is_some())
                }
                Op::AtomicRmw { .. } | Op::CmpXchg { .. } => touches,
                Op::Fence(atomic) => atomic.ordering != Ordering::Acquire,
                Op::Ret(_) => !facts.function.is_kernel(),
                Op::Call(call) => match facts.module.callee_name(call) {
                    Some(name) if name.starts_with("llvm.amdgcn.s.barrier") => !has_own_waits,
                    Some(name) if name.starts_with("llvm.") => {
                        touches
                            && !name.starts_with("llvm.lifetime")
                            && crate::copy::copy_of(facts.module, call).is_none()
                    }
                    _ => touches || call.asm().is_none(),
                },
                _ => false,
            };
            if needs_wait && facts.is_inst_live(id) {
                needed.extend(copy.route.counter().map(|counter| (id, counter)));
            } else if inst.op.is_terminator() {
                open.extend(
                    facts
                        .successors(inst.block)
                        .into_iter()
                        .map(|block| facts.function.blocks[block].first),
                );
            } else {
                open.push(InstId::from_u32(id.as_u32() + 1));
            }
        }
    }
    for (id, counter) in needed {
        wait_for_all(r, counter);
        r.insert(
            facts,
            id,
            "a wait for the copies now comes before this, since the compiler adds none".into(),
        );
    }
}
