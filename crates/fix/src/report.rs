//! Folds the notes of a port, so that an unrolled loop is reported once.

use rustc_hash::FxHashMap;
use wavegate_diagnostic::Diagnostic;

use crate::Fixed;

/// Up to so many equal changes with no source line are each reported at their line of IR.
const MAX_UNFOLDED: usize = 4;

/// `fixed` with its changes in the order of the text, and equal ones at one source line as one.
pub(crate) fn folded(mut fixed: Fixed) -> Fixed {
    let key = |change: &Diagnostic| {
        let line = change
            .source
            .as_ref()
            .map(|place| (place.file.clone(), place.line));
        (change.message.clone(), change.function.clone(), line)
    };
    let mut counts = FxHashMap::<_, usize>::default();
    for change in &fixed.changes {
        *counts.entry(key(change)).or_default() += 1;
    }
    fixed
        .changes
        .sort_by_key(|change| change.ir.as_ref().map(|place| place.line));
    fixed.changes.retain_mut(|change| {
        let key = key(change);
        let Some(&count) = counts.get(&key) else {
            return false;
        };
        if change.source.is_some() && count > 1 {
            change.message += &format!(" ({count} times from this line)");
        } else if count > MAX_UNFOLDED {
            change.message += &format!(" ({count} times in this function)");
        } else {
            return true;
        }
        counts.remove(&key);
        true
    });
    fixed
}
