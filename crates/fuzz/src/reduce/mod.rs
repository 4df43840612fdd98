//! Shrinks a module while a test holds, by editing its text.
//!
//! Each pass lists changes that could be made. They are tried in ever smaller batches, and the passes repeat
//! until none makes the text shorter.

mod flow;
mod top;
mod values;

use rustc_hash::FxHashSet;
use wavegate_ir::{Editor, Module, Span, parse, verify};

/// Edits that are made together.
type Change = Vec<(Span, String)>;

const PASSES: [fn(&Module) -> Vec<Change>; 12] = [
    top::all_metadata,
    top::globals,
    flow::endings,
    values::deletions,
    values::forwardings,
    values::parameters_for_values,
    values::loads_for_values,
    flow::merges,
    top::parameters,
    top::attributes,
    top::other_lines,
    top::attribute_entries,
];

/// The smallest text that was reached from `module` while it `still_fails`. An error of the test ends the search.
pub fn reduce<E>(
    mut module: Module,
    mut still_fails: impl FnMut(&str) -> Result<bool, E>,
) -> Result<String, E> {
    let faults = verify(&module).len();
    let mut tried = FxHashSet::default();
    loop {
        let before = size(&module);
        for pass in PASSES {
            let mut changes = pass(&module);
            let mut batch = changes.len();
            while batch > 0 {
                let mut start = 0;
                while start < changes.len() {
                    let candidate =
                        apply(&module, &changes[start..changes.len().min(start + batch)]);
                    let candidate = candidate.filter(|smaller| {
                        size(smaller) < size(&module) && verify(smaller).len() <= faults
                    });
                    match candidate {
                        Some(smaller)
                            if tried.insert(hash(smaller.source()))
                                && still_fails(smaller.source())? =>
                        {
                            module = smaller;
                            changes = pass(&module);
                        }
                        _ => start += batch,
                    }
                }
                batch = batch.min(changes.len().max(2)) / 2;
            }
        }
        if size(&module) == before {
            return Ok(module.source().to_owned());
        }
    }
}

fn hash(text: &str) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, text)
}

/// Instructions and their operands count before bytes do, since a step that frees a value may lengthen the text.
fn size(module: &Module) -> (usize, usize) {
    let mut parts = 0;
    for inst in module
        .definitions()
        .flat_map(|function| function.insts.values())
    {
        parts += 1 + inst.op.successors().len();
        inst.op.for_each_operand(|operand| {
            parts += usize::from(module.constant(operand.value).is_none())
        });
    }
    (parts, module.source().len())
}

fn edited(module: &Module, changes: &[Change]) -> Option<Module> {
    let mut editor = Editor::new(module);
    changes
        .iter()
        .flatten()
        .for_each(|(span, text)| editor.replace(*span, text));
    let text: String = editor
        .finish()
        .lines()
        .filter(|line| !line.trim().is_empty())
        .flat_map(|line| [line.trim_end(), "\n"])
        .collect();
    parse(text).ok()
}

fn apply(module: &Module, changes: &[Change]) -> Option<Module> {
    let changed = edited(module, changes)?;
    match flow::repairs(&changed) {
        repairs if repairs.is_empty() => Some(changed),
        repairs => edited(&changed, &[repairs]),
    }
}

fn deletion(span: Span) -> Change {
    vec![(span, String::new())]
}
