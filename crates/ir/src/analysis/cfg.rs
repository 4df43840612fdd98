//! The control-flow graph and its dominators.

use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, Reversed, Walker};

use crate::{BlockId, EntityRef, Function, SecondaryMap};

/// The edges between a function's blocks.
#[derive(Debug)]
pub struct Cfg {
    /// A node for each block, and a last one to which every exit leads.
    graph: DiGraph<(), ()>,
    predecessors: SecondaryMap<BlockId, Vec<BlockId>>,
}

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}

impl Cfg {
    /// The graph of `function`.
    pub fn new(function: &Function) -> Self {
        let (mut graph, mut predecessors) = (DiGraph::new(), SecondaryMap::<_, Vec<_>>::new());
        let exit = (0..=function.blocks.len())
            .map(|_| graph.add_node(()))
            .last()
            .unwrap_or_default();
        for block in function.blocks.keys() {
            let successors = function.terminator(block).op.successors();
            if successors.is_empty() && function.terminator(block).op != crate::Op::Unreachable {
                graph.add_edge(node(block), exit, ());
            }
            for successor in successors {
                graph.add_edge(node(block), node(successor), ());
                predecessors[successor].push(block);
            }
        }
        Self {
            graph,
            predecessors,
        }
    }

    /// The blocks that branch to `block`, in order and once for each edge.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block]
    }

    /// The reachable blocks, each before its successors but for the edges that close loops.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        let nodes = DfsPostOrder::new(&self.graph, node(BlockId::ENTRY)).iter(&self.graph);
        let mut order: Vec<_> = nodes.filter_map(|node| self.block(node)).collect();
        order.reverse();
        order
    }

    /// For each block, the first block on every way from it to an exit. Ways that end in `unreachable` do not count.
    pub fn post_dominators(&self) -> SecondaryMap<BlockId, Option<BlockId>> {
        let tree = simple_fast(
            Reversed(&self.graph),
            NodeIndex::new(self.graph.node_count() - 1),
        );
        let mut map = SecondaryMap::new();
        for block in self
            .graph
            .node_indices()
            .filter_map(|node| self.block(node))
        {
            map[block] = tree
                .immediate_dominator(node(block))
                .and_then(|node| self.block(node));
        }
        map
    }

    fn block(&self, node: NodeIndex) -> Option<BlockId> {
        (node.index() + 1 < self.graph.node_count()).then(|| BlockId::new(node.index()))
    }
}

/// Answers in constant time whether every way to one block leads through another.
#[derive(Debug)]
pub struct Dominators {
    /// When a walk of the dominator tree enters and leaves each block; both 0 if it is unreachable.
    times: SecondaryMap<BlockId, (u32, u32)>,
}

impl Dominators {
    /// The dominators of `cfg`.
    pub fn new(cfg: &Cfg) -> Self {
        let tree = simple_fast(&cfg.graph, node(BlockId::ENTRY));
        let mut children = SecondaryMap::<BlockId, Vec<BlockId>>::new();
        for (child, parent) in cfg
            .graph
            .node_indices()
            .filter_map(|n| Some((cfg.block(n)?, cfg.block(tree.immediate_dominator(n)?)?)))
        {
            children[parent].push(child);
        }
        let (mut times, mut stack, mut clock) = (
            SecondaryMap::<_, (u32, u32)>::new(),
            vec![BlockId::ENTRY],
            0,
        );
        while let Some(block) = stack.pop() {
            clock += 1;
            if times[block].0 == 0 {
                times[block].0 = clock;
                stack.push(block);
                stack.extend(&children[block]);
            } else {
                times[block].1 = clock;
            }
        }
        Self { times }
    }

    /// Whether some way leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.times[block].0 > 0
    }

    /// Whether every way to `block` leads through `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let outer = self.times[dominator];
        let inner = self.times[block];
        outer.0 <= inner.0 && inner.1 <= outer.1
    }
}
