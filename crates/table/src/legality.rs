//! The one trait through which rules ask what a compiler accepts.

use std::sync::Arc;

use wavegate_gpu::Processor;

use crate::{Answer, Compiler, Construct, Op, Subtarget, Usage};

/// What one compiler accepts: a built-in table, a table from a file, or a live compiler.
pub trait Legality: Send + Sync {
    /// The compiler that the answers are true of.
    fn compiler(&self) -> &Compiler;

    /// Whether the compiler knows `processor`; `None` if that was not measured.
    fn knows(&self, processor: Processor) -> Option<bool>;

    /// The names of all intrinsics and construct families, sorted.
    fn names(&self) -> Vec<&str>;

    /// The entry of exactly this name.
    fn op(&self, name: &str) -> Option<Arc<Op>>;

    /// Whether this call of an intrinsic compiles at `subtarget`.
    fn call(&self, usage: &Usage, subtarget: Subtarget) -> Answer;

    /// Whether `construct` compiles at `subtarget`.
    fn construct(&self, construct: &Construct, subtarget: Subtarget) -> Answer;

    /// Answers that cost no probe: these, or the table nearest to a live compiler.
    fn recorded(&self) -> &dyn Legality;

    /// The intrinsic that LLVM takes `callee` for: the one of that name, else the overloaded one
    /// whose name is its longest prefix.
    fn resolve(&self, callee: &str) -> Option<Arc<Op>> {
        let overloaded = |op: &Arc<Op>| {
            op.forms.is_empty() || op.forms.iter().any(|form| form.signature.slots() > 0)
        };
        let mut prefixes = callee.rmatch_indices('.').map(|(end, _)| &callee[..end]);
        self.op(callee).or_else(|| {
            prefixes
                .find_map(|prefix| self.op(prefix))
                .filter(overloaded)
        })
    }
}
