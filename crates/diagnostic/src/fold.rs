//! Folds the repeats of one finding (an unrolled loop, ten targets) for the forms that people read.

use std::collections::{HashMap, HashSet};

use crate::words::and_list;
use crate::{Diagnostic, Location};

/// A finding and its repeats.
pub(crate) struct Folded<'a> {
    pub first: &'a Diagnostic,
    other_targets: Vec<&'a str>,
    /// The distinct places in the IR that come from this one source line.
    pub ir_places: HashSet<Option<&'a Location>>,
}

impl Folded<'_> {
    /// Names the targets beyond that of the first finding.
    pub fn also_on(&self) -> Option<String> {
        (!self.other_targets.is_empty())
            .then(|| format!("the same on {}", and_list(&self.other_targets)))
    }
}

/// Groups findings that say the same about one place but for the target's name, in first-seen order.
pub(crate) fn fold(diagnostics: &[Diagnostic]) -> Vec<Folded<'_>> {
    let mut groups = Vec::new();
    let mut group_of = HashMap::new();
    for diagnostic in diagnostics {
        let Diagnostic {
            code,
            severity,
            message,
            help,
            llvm,
            target,
            function,
            ir,
            ..
        } = diagnostic;
        let for_any_target = |text: &String| match target {
            Some(target) => text.replace(target, ""),
            None => text.clone(),
        };
        let words = (for_any_target(message), help.as_ref().map(for_any_target));
        let place = (ir.as_ref().map(|ir| &ir.file), function, diagnostic.place());
        let index = *group_of
            .entry((code, severity, llvm, words, place))
            .or_insert_with(|| {
                groups.push(Folded {
                    first: diagnostic,
                    other_targets: Vec::new(),
                    ir_places: HashSet::new(),
                });
                groups.len() - 1
            });
        let group = &mut groups[index];
        group.ir_places.insert(ir.as_ref());
        if let Some(name) = target.as_deref()
            && *target != group.first.target
            && !group.other_targets.contains(&name)
        {
            group.other_targets.push(name);
        }
    }
    groups
}
