//! Changes to control flow.

use itertools::Itertools;
use wavegate_ir::analysis::Cfg;
use wavegate_ir::{BlockId, Function, Inst, Module, Op, Span};

use super::Change;

/// The text of `block`, from its label.
fn extent(function: &Function, block: BlockId) -> Span {
    let (block, first) = (
        &function.blocks[block],
        function.insts[function.blocks[block].first].span,
    );
    if block.label.is_empty() {
        first
    } else {
        block.label
    }
    .to(function.insts[block.last].span)
}

/// The `phi` `inst`, with each incoming block replaced by the blocks that `sources` gives for it.
fn rebuilt(
    module: &Module,
    function: &Function,
    inst: &Inst,
    sources: impl Fn(BlockId) -> Vec<BlockId>,
) -> Option<(Span, String)> {
    let Op::Phi(incoming) = &inst.op else {
        return None;
    };
    let edges = incoming
        .iter()
        .unique_by(|(_, block)| *block)
        .flat_map(|&(value, block)| sources(block).into_iter().map(move |from| (value, from)))
        .collect_vec();
    let is_same = edges
        .iter()
        .map(|edge| edge.1)
        .sorted()
        .eq(incoming.iter().map(|edge| edge.1).sorted());
    let edges = edges.iter().map(|(value, from)| {
        format!(
            "[ {}, {} ]",
            module.text(value.span),
            function.blocks[*from].reference(module)
        )
    });
    (!is_same).then(|| {
        (
            inst.span,
            format!(
                "{} = phi {} {}",
                module.text(inst.name),
                module.type_name(inst.ty),
                edges.format(", ")
            ),
        )
    })
}

/// What must follow a changed branch: blocks that nothing reaches go, and each `phi` names the edges that are left.
pub(super) fn repairs(module: &Module) -> Change {
    let mut edits = Vec::new();
    for function in module.definitions() {
        let reached: rustc_hash::FxHashSet<BlockId> =
            Cfg::new(function).reverse_postorder().into_iter().collect();
        edits.extend(
            function
                .blocks
                .keys()
                .filter(|block| !reached.contains(block))
                .map(|block| (extent(function, block), String::new())),
        );
        for inst in function
            .insts
            .values()
            .filter(|inst| reached.contains(&inst.block))
        {
            let edges = |from: BlockId| {
                function
                    .terminator(from)
                    .op
                    .successors()
                    .into_iter()
                    .filter(|to| *to == inst.block && reached.contains(&from))
                    .map(|_| from)
                    .collect()
            };
            edits.extend(rebuilt(module, function, inst, edges));
        }
    }
    edits
}

/// Ends a block in a return, or in a branch to just one of its successors.
pub(super) fn endings(module: &Module) -> Vec<Change> {
    let mut changes = Vec::new();
    for choice in [None, Some(0), Some(1)] {
        for function in module.definitions() {
            let result = module.type_name(function.result);
            for terminator in function
                .blocks
                .keys()
                .map(|block| function.terminator(block))
            {
                let text = match (choice, &terminator.op.successors()[..]) {
                    (None, [_, ..]) => {
                        format!(
                            "ret {result}{}",
                            if result == "void" {
                                ""
                            } else {
                                " zeroinitializer"
                            }
                        )
                    }
                    (Some(index), all @ [_, _, ..]) => {
                        format!("br label {}", function.blocks[all[index]].reference(module))
                    }
                    _ => continue,
                };
                changes.push(vec![(terminator.span, text)]);
            }
        }
    }
    changes
}

/// Moves a block into the one block that branches to it.
pub(super) fn merges(module: &Module) -> Vec<Change> {
    let mut changes = Vec::new();
    for function in module.definitions() {
        let cfg = Cfg::new(function);
        for (from, terminator) in function
            .blocks
            .keys()
            .map(|block| (block, function.terminator(block)))
        {
            let Op::Br(to) = terminator.op else { continue };
            if to == from || cfg.predecessors(to).len() != 1 {
                continue;
            }
            let body = function.insts[function.blocks[to].first]
                .span
                .to(function.terminator(to).span);
            let mut change = vec![
                (terminator.span, module.text(body).to_owned()),
                (extent(function, to), String::new()),
            ];
            let later = function
                .terminator(to)
                .op
                .successors()
                .into_iter()
                .flat_map(|next| function.blocks[next].insts());
            change.extend(later.filter_map(|inst| {
                rebuilt(module, function, &function.insts[inst], |block| {
                    vec![if block == to { from } else { block }]
                })
            }));
            changes.push(change);
        }
    }
    changes
}
