//! Finds the branches that only choose values, as those within the device library's `tanh` do.
//!
//! If the condition of one is undefined, so are the values that it chooses, and nothing else is harmed.

use crate::code::{Block, Exit, Function, Role};

/// A larger region is not looked into.
const MAX_BLOCKS: usize = 64;

pub(super) fn mark(function: &mut Function) {
    for index in 0..function.blocks.len() {
        function.blocks[index].only_chooses = only_chooses(&function.blocks, index);
    }
}

/// Whether all ways from block `start` reach its join, with no loop and no effect.
fn only_chooses(blocks: &[Block], start: usize) -> bool {
    let Some(join) = blocks[start].join else {
        return false;
    };
    let mut region = vec![start];
    let mut done = 0;
    while let Some(&index) = region.get(done) {
        done += 1;
        let block = &blocks[index];
        let is_quiet = || {
            let mut roles = block.steps.iter().map(|step| step.role);
            roles.all(|role| matches!(role, Role::Pure | Role::Move | Role::Load { .. }))
        };
        if matches!(block.exit, Exit::Return(_))
            || region.len() > MAX_BLOCKS
            || index != start && !is_quiet()
        {
            return false;
        }
        for edge in block.exit.edges() {
            if edge.to <= index {
                return false;
            } else if edge.to != join && !region.contains(&edge.to) {
                region.push(edge.to);
            }
        }
    }
    true
}
