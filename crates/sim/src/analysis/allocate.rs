//! Gives each row a slot, by a linear scan over the blocks in reverse postorder.
//!
//! Reusing slots keeps a wave's registers in the host's cache. Rows that live within one block have slots
//! of their own, which can be written without regard to inactive lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use crate::code::{Action, Code, Function};
use crate::register::{RowId, Slot, ZERO_ROW};

/// The first and the last position at which a row matters.
#[derive(Clone, Copy)]
struct Life {
    start: usize,
    end: usize,
    /// The block that holds all of it, if one does.
    block: Option<usize>,
}

pub(super) fn allocate(code: &mut Code, rows: usize) {
    let mut slots = vec![Slot::default(); rows];
    let mut is_preset = vec![false; rows];
    let mut count = 1;
    for &(row, _) in &code.presets {
        is_preset[row as usize] = true;
        if row != ZERO_ROW {
            slots[row as usize].index = count;
            count += 1;
        }
    }
    let mut lives = vec![None; rows];
    for function in &mut code.functions {
        let mut own = measure(function, &is_preset, &mut lives);
        own.sort_by_key(|(row, life)| (life.start, *row));
        function.slots = count..scan(&own, count, &mut slots);
        count = function.slots.end;
        place(function, &slots);
    }
    code.slots = slots.into();
    code.slot_count = count as usize;
}

fn measure(
    function: &Function,
    is_preset: &[bool],
    lives: &mut [Option<Life>],
) -> Vec<(RowId, Life)> {
    let mut rows = Vec::new();
    let mut note =
        |row: RowId, position: usize, block: Option<usize>| match &mut lives[row as usize] {
            _ if is_preset[row as usize] => {}
            Some(life) => {
                life.end = position;
                life.block = life.block.filter(|_| life.block == block);
            }
            unseen => {
                rows.push(row);
                *unseen = Some(Life {
                    start: position,
                    end: position,
                    block,
                });
            }
        };
    function
        .parameters
        .iter()
        .for_each(|&row| note(row, 0, None));
    let mut position = 0;
    let mut starts = Vec::new();
    // The first and the last position of each loop.
    let mut loops = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        starts.push(position + 1);
        for step in &block.steps {
            position += 1;
            step.reads
                .iter()
                .chain(&step.writes)
                .for_each(|&row| note(row, position, Some(index)));
        }
        position += 1;
        block
            .exit
            .reads()
            .into_iter()
            .for_each(|row| note(row, position, Some(index)));
        for edge in block.exit.edges() {
            for &(to, from) in &edge.moves {
                note(from, position, Some(index));
                note(to, position, None);
            }
            loops.extend(starts.get(edge.to).map(|&start| (start, position)));
        }
    }
    loops.sort_unstable();
    let extended = |row: RowId| {
        let mut life = lives[row as usize].take()?;
        // What is alive at the head of a loop must survive all of it.
        for &(start, end) in &loops[loops.partition_point(|(start, _)| *start <= life.start)..] {
            if start > life.end {
                break;
            }
            life.end = life.end.max(end);
        }
        Some((row, life))
    };
    rows.into_iter().filter_map(extended).collect()
}

/// Assigns slots from `first` on, and returns the end of those used. No step's result shares one with its input.
fn scan(lives: &[(RowId, Life)], first: u32, slots: &mut [Slot]) -> u32 {
    let mut count = first;
    let mut free: [Vec<u32>; 2] = Default::default();
    let mut taken: BinaryHeap<Reverse<(usize, u32, bool)>> = BinaryHeap::new();
    for &(row, life) in lives {
        while let Some(&Reverse((_, index, is_local))) =
            taken.peek().filter(|top| top.0.0 < life.start)
        {
            free[usize::from(is_local)].push(index);
            taken.pop();
        }
        let is_local = life.block.is_some();
        let index = free[usize::from(is_local)].pop().unwrap_or(count);
        count = count.max(index + 1);
        taken.push(Reverse((life.end, index, is_local)));
        slots[row as usize] = Slot { index, is_local };
    }
    count
}

fn place(function: &mut Function, slots: &[Slot]) {
    for block in &mut function.blocks {
        for step in &mut block.steps {
            if let Action::Map(map) = &mut step.action {
                map.place(slots);
            }
        }
        for edge in block.exit.edges_mut() {
            let mut written = FxHashSet::default();
            edge.moves_overlap = edge.moves.iter().any(|&(to, from)| {
                written.insert(to);
                written.contains(&from)
            });
        }
    }
}
