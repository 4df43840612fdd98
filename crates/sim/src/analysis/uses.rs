//! Drops the steps and moves whose results nothing needs, and notes how each load's results are used.

use rustc_hash::FxHashMap;

use super::Sources;
use crate::code::{Block, Code, Exit, Role, Step};
use crate::register::{RowId, ZERO_ROW};

fn is_pure(step: &Step) -> bool {
    matches!(step.role, Role::Pure | Role::Move)
}

fn blocks(code: &Code) -> impl Iterator<Item = &Block> {
    code.functions.iter().flat_map(|function| &function.blocks)
}

/// From which rows each row is computed.
struct Graph<'c> {
    steps: Vec<&'c [RowId]>,
    phis: FxHashMap<RowId, Vec<RowId>>,
}

impl<'c> Graph<'c> {
    fn new(code: &'c Code, rows: usize) -> Self {
        let mut graph = Self {
            steps: vec![&[]; rows],
            phis: FxHashMap::default(),
        };
        for block in blocks(code) {
            for step in block.steps.iter().filter(|step| is_pure(step)) {
                step.writes
                    .iter()
                    .for_each(|&row| graph.steps[row as usize] = &step.reads);
            }
            for &(to, from) in block.exit.edges().flat_map(|edge| &edge.moves) {
                graph.phis.entry(to).or_default().push(from);
            }
        }
        graph
    }

    /// For each row, whether one of `open` is computed from it.
    fn feeding(&self, mut open: Vec<RowId>) -> Vec<bool> {
        let mut found = vec![false; self.steps.len()];
        while let Some(row) = open.pop() {
            if !std::mem::replace(&mut found[row as usize], true) {
                open.extend(self.steps[row as usize]);
                open.extend(self.phis.get(&row).into_iter().flatten());
            }
        }
        found
    }
}

pub(super) fn prune(code: &mut Code, rows: usize, sources: &Sources) {
    let graph = Graph::new(code, rows);
    let branches = blocks(code).filter(|block| matches!(block.exit, Exit::Branch { .. }));
    let steers = graph.feeding(branches.flat_map(|block| block.exit.reads()).collect());
    let mut needed = vec![ZERO_ROW];
    for block in blocks(code) {
        needed.extend(block.exit.reads());
        needed.extend(
            block
                .steps
                .iter()
                .filter(|step| !is_pure(step))
                .flat_map(|step| &step.reads),
        );
    }
    let is_needed = graph.feeding(needed);
    let any = |set: &[bool], rows: &[RowId]| rows.iter().any(|&row| set[row as usize]);
    code.traits.receives_signals |=
        any(&is_needed, &sources.atomic) || any(&steers, &sources.bypassing);
    code.presets.retain(|(row, _)| is_needed[*row as usize]);
    for block in code
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks)
    {
        block
            .steps
            .retain(|step| !is_pure(step) || any(&is_needed, &step.writes));
        for step in &mut block.steps {
            step.facts.is_used = any(&is_needed, &step.writes);
            step.facts.steers = any(&steers, &step.writes);
        }
        for edge in block.exit.edges_mut() {
            edge.moves
                .retain(|&(to, from)| is_needed[to as usize] && to != from);
        }
        mark_loads_across_barriers(&mut block.steps);
    }
}

fn mark_loads_across_barriers(steps: &mut [Step]) {
    let Some(last) = steps.iter().rposition(|step| step.role == Role::Signal) else {
        return;
    };
    // Going backwards: for each row, whether it is used before the next barrier.
    let mut used = rustc_hash::FxHashSet::default();
    for step in steps[..last].iter_mut().rev() {
        let is_used = step.writes.iter().any(|row| used.contains(row));
        match step.role {
            Role::Signal => used.clear(),
            Role::Move if !is_used => {}
            _ => {
                step.facts.spans_barrier = step.facts.is_used && !is_used;
                used.extend(step.reads.iter().copied());
            }
        }
    }
}
