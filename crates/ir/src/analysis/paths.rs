//! Follows every path that leaves an instruction.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::Facts;
use crate::{BlockId, InstId};

/// The instructions that come next on the open paths, each with its path's state.
///
/// A path ends unless the caller [extends](Paths::extend_past) it. No block is entered twice in one state.
#[derive(Debug)]
pub struct Paths<'a, State> {
    facts: &'a Facts<'a>,
    open: Vec<(InstId, State)>,
    entered: FxHashSet<(BlockId, State)>,
}

impl<'a, State: Copy + Eq + Hash> Paths<'a, State> {
    /// The paths that start after `start`.
    pub fn after(facts: &'a Facts<'a>, start: InstId, state: State) -> Self {
        let mut paths = Self {
            facts,
            open: Vec::new(),
            entered: FxHashSet::default(),
        };
        paths.extend_past(start, state);
        paths
    }

    /// Goes on after `id`, in `state`.
    pub fn extend_past(&mut self, id: InstId, state: State) {
        let function = self.facts.function;
        let block = function.insts[id].block;
        if id != function.blocks[block].last {
            self.open.push((InstId::from_u32(id.as_u32() + 1), state));
            return;
        }
        for successor in self.facts.successors(block) {
            if self.entered.insert((successor, state)) {
                self.open.push((function.blocks[successor].first, state));
            }
        }
    }
}

impl<State> Iterator for Paths<'_, State> {
    type Item = (InstId, State);

    fn next(&mut self) -> Option<Self::Item> {
        self.open.pop()
    }
}
