//! The edges of a graph that never changes, in two allocations.

use crate::EntityRef;

/// For each node, the nodes that it has an edge to.
#[derive(Debug)]
pub(super) struct Adjacency<N> {
    /// Where each node's edges start in `targets`, and last where they all end.
    starts: Vec<u32>,
    targets: Vec<N>,
}

impl<N: EntityRef> Adjacency<N> {
    /// The graph of `count` nodes with these edges, which keep their order.
    pub fn new(count: usize, edges: impl DoubleEndedIterator<Item = (N, N)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        for (from, _) in edges.clone() {
            starts[from.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        // Each entry is now the end of its node's edges, and moves to their start as they are filled in.
        let mut targets = vec![N::new(0); total as usize];
        for (from, to) in edges.rev() {
            starts[from.index()] -= 1;
            targets[starts[from.index()] as usize] = to;
        }
        Self { starts, targets }
    }

    pub fn node_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn of(&self, node: N) -> &[N] {
        let start = self.starts[node.index()] as usize;
        let end = self.starts[node.index() + 1] as usize;
        &self.targets[start..end]
    }

    /// Walks depth first from `root`.
    pub fn depth_first(&self, root: N, mut visit: impl FnMut(Visit<N>)) {
        let mut is_seen = vec![false; self.node_count()];
        is_seen[root.index()] = true;
        visit(Visit::Enter {
            node: root,
            parent: root,
        });
        let mut stack = vec![(root, self.of(root).iter())];
        while let Some((parent, edges)) = stack.last_mut() {
            let parent = *parent;
            let Some(&node) = edges.find(|node| !is_seen[node.index()]) else {
                visit(Visit::Leave(parent));
                stack.pop();
                continue;
            };
            is_seen[node.index()] = true;
            visit(Visit::Enter { node, parent });
            stack.push((node, self.of(node).iter()));
        }
    }
}

/// A step of a depth-first walk. The root is its own parent.
pub(super) enum Visit<N> {
    Enter { node: N, parent: N },
    Leave(N),
}
