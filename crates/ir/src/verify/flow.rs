//! `phi` nodes, the entry block, and definitions that reach their uses.

use crate::analysis::{Cfg, Dominators};
use crate::{BlockId, Function, InstId, Module, Op, Value};

pub(super) fn check(module: &Module, function: &Function, mut report: impl FnMut(InstId, String)) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    let name = |block: BlockId| function.blocks[block].reference(module);
    for &from in cfg.predecessors(BlockId::ENTRY) {
        report(
            function.blocks[from].last,
            "a branch cannot go to the entry block".into(),
        );
    }
    for (block, contents) in &function.blocks {
        let mut in_phis = true;
        for id in contents.insts() {
            let op = &function.insts[id].op;
            let mut stray = None;
            let mut must_reach = |operand: &crate::Operand, at: BlockId, before: InstId| {
                let Value::Inst(definition) = operand.value else {
                    return;
                };
                let home = function.insts[definition].block;
                let reaches = if home == at {
                    definition < before
                } else {
                    dominators.dominates(home, at)
                };
                if !reaches && dominators.is_reachable(at) {
                    stray = Some(operand.span);
                }
            };
            if let Op::Phi(incoming) = op {
                incoming.iter().for_each(|(value, from)| {
                    must_reach(value, *from, InstId::from_u32(u32::MAX - 1))
                });
                let mut listed: Vec<BlockId> = incoming.iter().map(|(_, from)| *from).collect();
                listed.sort_unstable();
                let real = cfg.predecessors(block);
                let absent = |from: &[BlockId], list: &[BlockId]| {
                    from.iter()
                        .copied()
                        .find(|b| list.binary_search(b).is_err())
                };
                match (absent(real, &listed), absent(&listed, real)) {
                    _ if !in_phis => report(
                        id,
                        "a `phi` must come before the block's other instructions".into(),
                    ),
                    (_, Some(extra)) => report(
                        id,
                        format!(
                            "this `phi` names `{}`, which does not branch here",
                            name(extra)
                        ),
                    ),
                    (Some(missing), _) => report(
                        id,
                        format!("this `phi` has no value for `{}`", name(missing)),
                    ),
                    _ if listed != real => report(
                        id,
                        "this `phi` needs one entry for each edge into its block".into(),
                    ),
                    _ => {}
                }
            } else {
                in_phis = false;
                op.for_each_operand(|operand| must_reach(operand, block, id));
            }
            if let Some(span) = stray {
                report(
                    id,
                    format!(
                        "`{}` is not defined on every path to this use",
                        module.text(span)
                    ),
                );
            }
        }
    }
}
