//! An earlier table, whose rows spare a measurement most of its probes.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use wavegate_gpu::Processor;
use wavegate_table::{Compiler, Form, Legality, Op, Outcome, Row, Subtarget, Table};

/// A table to start from.
#[derive(Clone, Copy)]
pub(super) struct Guide<'a> {
    table: &'a Table,
    /// Whether it is of the compiler that is being measured, so that its rows need no check.
    pub is_trusted: bool,
}

impl<'a> Guide<'a> {
    pub fn new(table: &'a Table, measured: &Compiler) -> Self {
        Self {
            table,
            is_trusted: table.compiler() == measured,
        }
    }

    /// The cells, at each of `subtargets`, of the row that `find` picks in the entry `name`.
    pub fn cells(
        self,
        name: &str,
        subtargets: &[Subtarget],
        find: impl FnOnce(&Op) -> Option<Row>,
    ) -> Option<Vec<Option<Outcome>>> {
        let op = self.table.op(name)?;
        let row = find(&op)?;
        let cell = |&subtarget| row.at(op.index_of(subtarget)?);
        Some(subtargets.iter().map(cell).collect())
    }

    /// A number that processors share if the table has the same overloads working on them.
    pub fn fingerprint(self, processor: Processor) -> u64 {
        let mut hasher = FxHasher::default();
        for name in self.table.names() {
            let Some(op) = self.table.op(name).filter(|op| op.is_target_specific()) else {
                continue;
            };
            let Some(index) = op.index_of(Subtarget::default_of(processor)) else {
                processor.name().hash(&mut hasher);
                break;
            };
            for (_, row) in op.forms.iter().flat_map(Form::overloads) {
                (row.at(index) == Some(Outcome::Ok)).hash(&mut hasher);
            }
        }
        hasher.finish()
    }
}
