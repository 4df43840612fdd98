//! Dominators, by the simple algorithm of Lengauer and Tarjan (TOPLAS 1979).
//!
//! It takes O(E log N) on any graph. The iterative algorithm that graph libraries offer is quadratic
//! in a kernel's early exits and in the depth of its loops.

use super::Cfg;
use super::adjacency::{Adjacency, Visit};
use crate::{BlockId, EntityRef, SecondaryMap};

/// Answers in constant time whether every path to one block leads through another.
#[derive(Debug)]
pub struct Dominators {
    nodes: SecondaryMap<BlockId, TreeNode>,
}

/// A block in the dominator tree. Its subtree has the preorder numbers `number..number + size`.
#[derive(Clone, Copy, Debug, Default)]
struct TreeNode {
    parent: Option<BlockId>,
    number: u32,
    /// 0 for an unreachable block.
    size: u32,
}

impl Dominators {
    /// The dominators of `cfg`.
    pub fn new(cfg: &Cfg) -> Self {
        let tree = immediate_dominators(BlockId::ENTRY, &cfg.successors, &cfg.predecessors);
        let mut nodes = SecondaryMap::<BlockId, TreeNode>::with_capacity(cfg.exit.index() + 1);
        nodes[BlockId::ENTRY].size = 1;
        for &(block, parent) in tree.iter().rev() {
            nodes[block].size += 1;
            nodes[block].parent = Some(parent);
            // For now, the number counts from the parent's children.
            let earlier_siblings = nodes[parent].size - u32::from(parent == BlockId::ENTRY);
            nodes[block].number = earlier_siblings;
            nodes[parent].size += nodes[block].size;
        }
        for &(block, parent) in &tree {
            nodes[block].number += nodes[parent].number + 1;
        }
        Self { nodes }
    }

    /// Whether some path leads from the entry to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block].size > 0
    }

    /// The last other block on every path to `block`.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].parent
    }

    /// Whether `block` is reachable, and every path to it leads through `dominator`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let outer = self.nodes[dominator];
        let subtree = outer.number..outer.number + outer.size;
        self.is_reachable(block) && subtree.contains(&self.nodes[block].number)
    }
}

/// A reachable node. All its fields but `block` are preorder numbers of the depth-first walk.
#[derive(Clone, Copy)]
struct Vertex {
    block: BlockId,
    parent: usize,
    semidominator: usize,
    dominator: usize,
    /// Its ancestor in the forest of finished vertices.
    ancestor: Option<usize>,
    /// The vertex with the least semidominator between it and `ancestor`.
    label: usize,
    /// The list of vertices whose semidominator it is, and the link in such a list.
    bucket: Option<usize>,
    next_in_bucket: Option<usize>,
}

/// Each node that `root` reaches with its immediate dominator, which comes earlier in the list.
pub(super) fn immediate_dominators(
    root: BlockId,
    successors: &Adjacency<BlockId>,
    predecessors: &Adjacency<BlockId>,
) -> Vec<(BlockId, BlockId)> {
    let mut numbers = vec![None; successors.node_count()];
    let mut vertices = Vec::with_capacity(successors.node_count());
    successors.depth_first(root, |visit| {
        let Visit::Enter { node, parent } = visit else {
            return;
        };
        let number = vertices.len();
        numbers[node.index()] = Some(number);
        vertices.push(Vertex {
            block: node,
            parent: numbers[parent.index()].unwrap_or(number),
            semidominator: number,
            dominator: number,
            ancestor: None,
            label: number,
            bucket: None,
            next_in_bucket: None,
        });
    });

    let mut path = Vec::new();
    for current in (1..vertices.len()).rev() {
        let Vertex { block, parent, .. } = vertices[current];
        let mut semidominator = current;
        for predecessor in predecessors.of(block) {
            if let Some(number) = numbers[predecessor.index()] {
                let least = evaluate(&mut vertices, number, &mut path);
                semidominator = semidominator.min(vertices[least].semidominator);
            }
        }
        vertices[current].semidominator = semidominator;
        vertices[current].next_in_bucket = vertices[semidominator].bucket.replace(current);
        vertices[current].ancestor = Some(parent);

        let mut waiting = vertices[parent].bucket.take();
        while let Some(vertex) = waiting {
            let least = evaluate(&mut vertices, vertex, &mut path);
            let is_bypassed = vertices[least].semidominator < vertices[vertex].semidominator;
            vertices[vertex].dominator = if is_bypassed { least } else { parent };
            waiting = vertices[vertex].next_in_bucket;
        }
    }

    let mut tree = Vec::with_capacity(vertices.len());
    for current in 1..vertices.len() {
        let mut dominator = vertices[current].dominator;
        if dominator != vertices[current].semidominator {
            dominator = vertices[dominator].dominator;
            vertices[current].dominator = dominator;
        }
        tree.push((vertices[current].block, vertices[dominator].block));
    }
    tree
}

/// The paper's EVAL: the vertex with the least semidominator above `start` in the forest. It
/// compresses that path, for which `path` is scratch space.
fn evaluate(vertices: &mut [Vertex], start: usize, path: &mut Vec<(usize, usize)>) -> usize {
    let mut vertex = start;
    while let Some(ancestor) = vertices[vertex].ancestor
        && vertices[ancestor].ancestor.is_some()
    {
        path.push((vertex, ancestor));
        vertex = ancestor;
    }
    while let Some((vertex, ancestor)) = path.pop() {
        let above = vertices[ancestor].label;
        let own = vertices[vertex].label;
        if vertices[above].semidominator < vertices[own].semidominator {
            vertices[vertex].label = above;
        }
        vertices[vertex].ancestor = vertices[ancestor].ancestor;
    }
    vertices[start].label
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse;

    /// Whether a path leads from the entry to `goal` without passing `avoided`.
    fn reaches(cfg: &Cfg, goal: BlockId, avoided: Option<BlockId>) -> bool {
        let mut seen: Vec<BlockId> = avoided.into_iter().collect();
        let mut open = vec![BlockId::ENTRY];
        while let Some(block) = open.pop() {
            if seen.contains(&block) {
                continue;
            }
            if block == goal {
                return true;
            }
            seen.push(block);
            open.extend(cfg.successors.of(block));
        }
        false
    }

    #[test]
    fn random_graphs_agree_with_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let count = random.usize(2..14);
            let mut text = String::from("define void @f(i1 %c) {\n");
            for block in 0..count {
                let [first, second] = [(); 2].map(|()| random.usize(1..count));
                text += &match random.u8(..8) {
                    0 => format!("b{block}: ret void\n"),
                    _ => format!("b{block}: br i1 %c, label %b{first}, label %b{second}\n"),
                };
            }
            let module = parse(text + "}").unwrap();
            let function = module.definitions().next().unwrap();
            let cfg = Cfg::new(function);
            let dominators = Dominators::new(&cfg);
            for block in function.blocks.keys() {
                for other in function.blocks.keys() {
                    let expected = reaches(&cfg, block, None) && !reaches(&cfg, block, Some(other));
                    assert_eq!(dominators.dominates(other, block), expected);
                }
            }
        }
    }
}
