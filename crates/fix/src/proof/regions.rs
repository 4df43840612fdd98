//! The parts of a function that only some lanes of a wave may run.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_ir::{BlockId, SecondaryMap};

/// The divergent branches of one function, and what they control.
///
/// A branch's region is all that runs between it and its post-dominator, where the lanes reconverge.
pub(super) struct Regions<'a> {
    function: &'a FunctionInfo<'a>,
    post_dominators: SecondaryMap<BlockId, Option<BlockId>>,
    pub branches: Vec<BlockId>,
    is_inside: SecondaryMap<BlockId, bool>,
    is_reconvergence: SecondaryMap<BlockId, bool>,
    /// For each block, the divergent branches that leave a loop which holds it.
    exits: SecondaryMap<BlockId, Vec<BlockId>>,
}

impl<'a> Regions<'a> {
    pub fn new(function: &'a FunctionInfo<'a>) -> Self {
        Self {
            function,
            post_dominators: function.cfg.post_dominators(),
            branches: Vec::new(),
            is_inside: SecondaryMap::new(),
            is_reconvergence: SecondaryMap::new(),
            exits: SecondaryMap::new(),
        }
    }

    /// Records that the terminator of `branch` is divergent.
    pub fn add(&mut self, branch: BlockId) {
        self.branches.push(branch);
        let mut region = self.reached(branch, self.function.successors(branch));
        for &block in &region {
            self.is_inside[block] = true;
        }
        if let Some(end) = self.post_dominators[branch] {
            self.is_reconvergence[end] = true;
        }
        let mut open = vec![branch];
        while let Some(block) = open.pop() {
            if region.remove(&block) {
                self.exits[block].push(branch);
                open.extend(self.function.cfg.predecessors(block));
            }
        }
    }

    /// The blocks of the region of `branch` that `starts` lead to.
    pub fn reached(&self, branch: BlockId, starts: Vec<BlockId>) -> FxHashSet<BlockId> {
        let mut reached = FxHashSet::default();
        let mut open = starts;
        while let Some(block) = open.pop() {
            if Some(block) != self.post_dominators[branch] && reached.insert(block) {
                open.extend(self.function.successors(block));
            }
        }
        reached
    }

    pub fn is_inside(&self, block: BlockId) -> bool {
        self.is_inside[block]
    }

    /// Whether lanes that came by different edges may run the `phi`s of `block` together. At the
    /// header of a loop with one entry and one latch, all have come by the same edge.
    pub fn is_join(&self, block: BlockId) -> bool {
        let predecessors = self.function.cfg.predecessors(block);
        let is_latch = |&&from: &&BlockId| self.function.dominators().dominates(block, from);
        let latches = predecessors.iter().filter(is_latch).count();
        let is_simple_header = predecessors.len() == 2 && latches == 1;
        (self.is_inside[block] || self.is_reconvergence[block]) && !is_simple_header
    }

    /// Whether the lanes at `used` may hold values from different rounds of a loop around `defined`.
    pub fn leaves_divergent_loop(&self, defined: BlockId, used: BlockId) -> bool {
        let mut exits = self.exits[defined].iter();
        defined != used && exits.any(|exit| !self.exits[used].contains(exit))
    }
}
