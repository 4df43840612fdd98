//! `phi` nodes, the entry block, and definitions that reach their uses.

use std::cell::LazyCell;

use crate::analysis::{Cfg, Dominators};
use crate::{BlockId, Function, InstId, Module, Op, Operand, Value};

pub(super) fn check(module: &Module, function: &Function, mut report: impl FnMut(InstId, String)) {
    let cfg = Cfg::new(function);
    for &from in cfg.predecessors(BlockId::ENTRY) {
        let message = "a branch cannot go to the entry block";
        report(function.blocks[from].last, message.into());
    }
    let dominators = LazyCell::new(|| Dominators::new(&cfg));
    // A use without `user` is at the end of `block`.
    let is_defined = |operand: &Operand, block: BlockId, user: Option<InstId>| {
        let Value::Inst(definition) = operand.value else {
            return true;
        };
        let home = function.insts[definition].block;
        let reaches = if home == block {
            user.is_none_or(|user| definition < user)
        } else {
            dominators.dominates(home, block)
        };
        reaches || !dominators.is_reachable(block)
    };
    for (block, contents) in &function.blocks {
        let mut is_among_phis = true;
        for id in contents.insts() {
            let op = &function.insts[id].op;
            let mut undefined = None;
            if let Op::Phi(incoming) = op {
                for (operand, from) in incoming {
                    if !is_defined(operand, *from, None) {
                        undefined = Some(operand.span);
                    }
                }
                if !is_among_phis {
                    let message = "a `phi` must come before the block's other instructions";
                    report(id, message.into());
                } else if let Some(message) =
                    edge_fault(module, function, incoming, cfg.predecessors(block))
                {
                    report(id, message);
                }
            } else {
                is_among_phis = false;
                op.for_each_operand(|operand| {
                    if !is_defined(operand, block, Some(id)) {
                        undefined = Some(operand.span);
                    }
                });
            }
            if let Some(span) = undefined {
                let name = module.text(span);
                report(
                    id,
                    format!("`{name}` is not defined on every path to this use"),
                );
            }
        }
    }
}

/// How the entries of a `phi` differ from its block's `predecessors`, which are sorted.
fn edge_fault(
    module: &Module,
    function: &Function,
    incoming: &[(Operand, BlockId)],
    predecessors: &[BlockId],
) -> Option<String> {
    let mut listed: Vec<BlockId> = incoming.iter().map(|(_, from)| *from).collect();
    listed.sort_unstable();
    if listed == predecessors {
        return None;
    }
    let first_absent = |blocks: &[BlockId], from: &[BlockId]| {
        let mut blocks = blocks.iter();
        let absent = blocks.find(|block| from.binary_search(block).is_err())?;
        Some(function.blocks[*absent].reference(module))
    };
    if let Some(extra) = first_absent(&listed, predecessors) {
        return Some(format!(
            "this `phi` names `{extra}`, which does not branch here"
        ));
    }
    Some(match first_absent(predecessors, &listed) {
        Some(missing) => format!("this `phi` has no value for `{missing}`"),
        None => "this `phi` needs one entry for each edge into its block".into(),
    })
}
