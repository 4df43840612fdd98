//! The control-flow graph.

use super::adjacency::{Adjacency, Visit};
use super::dominators::immediate_dominators;
use crate::{BlockId, EntityRef, Function, Op, SecondaryMap};

/// The edges between a function's blocks.
#[derive(Debug)]
pub struct Cfg {
    pub(super) successors: Adjacency<BlockId>,
    pub(super) predecessors: Adjacency<BlockId>,
    /// A node after the last block, to which every return leads.
    pub(super) exit: BlockId,
}

impl Cfg {
    /// The graph of `function`.
    pub fn new(function: &Function) -> Self {
        let exit = BlockId::new(function.blocks.len());
        let mut edges = Vec::with_capacity(function.blocks.len() * 2);
        for block in function.blocks.keys() {
            let terminator = &function.terminator(block).op;
            let successors = terminator.successors();
            if successors.is_empty() && !matches!(terminator, Op::Unreachable) {
                edges.push((block, exit));
            }
            edges.extend(successors.into_iter().map(|successor| (block, successor)));
        }
        let count = exit.index() + 1;
        Self {
            successors: Adjacency::new(count, edges.iter().copied()),
            predecessors: Adjacency::new(count, edges.iter().map(|&(from, to)| (to, from))),
            exit,
        }
    }

    /// The blocks that branch to `block`, in order and once for each edge.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors but for the edges that close loops.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let mut order = Vec::with_capacity(self.exit.index());
        self.successors
            .depth_first(BlockId::ENTRY, |visit| match visit {
                Visit::Leave(block) if block != self.exit => order.push(block),
                _ => {}
            });
        order.reverse();
        order
    }

    /// For each block, the first block on every path from it to a return. Paths that end in
    /// `unreachable` do not count.
    pub fn post_dominators(&self) -> SecondaryMap<BlockId, Option<BlockId>> {
        let mut map = SecondaryMap::new();
        for (block, dominator) in
            immediate_dominators(self.exit, &self.predecessors, &self.successors)
        {
            if dominator != self.exit {
                map[block] = Some(dominator);
            }
        }
        map
    }
}
