//! What is worked out once for a decoded program: which steps matter, where addresses come from, and the
//! slot of each row.

mod allocate;
mod choices;
mod provenance;
mod uses;

use crate::code::Code;
use crate::register::RowId;

/// The rows whose origin the steps do not show.
#[derive(Default)]
pub(crate) struct Sources {
    /// Those of the kernel's pointer parameters, with the parameter's index.
    pub parameters: Vec<(RowId, u32)>,
    /// The addresses of variables.
    pub variables: Vec<RowId>,
    /// Those that may hold any address.
    pub opaque: Vec<RowId>,
    /// The results of atomics.
    pub atomic: Vec<RowId>,
    /// The results of loads that bypass the cache.
    pub bypassing: Vec<RowId>,
}

/// Makes `code`, which has `rows` rows, ready to run.
pub(crate) fn finish(code: &mut Code, rows: usize, sources: &Sources) {
    uses::prune(code, rows, sources);
    provenance::trace(code, rows, sources);
    code.functions.iter_mut().for_each(choices::mark);
    allocate::allocate(code, rows);
}
