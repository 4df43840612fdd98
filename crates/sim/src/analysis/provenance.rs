//! Which of the kernel's pointer parameters each address is derived from.
//!
//! An access that is derived from one parameter must stay within that parameter's array, even where another
//! array lies next to it in the host's memory. And reads of an array that is never written cannot race.

use super::Sources;
use crate::code::{Code, Role};
use crate::register::RowId;

/// A bit for each parameter, and the three below.
type Origins = u64;

/// Any address at all: a 64-bit value from memory, a parameter or a call.
const OPAQUE: Origins = 1 << 63;
const VARIABLE: Origins = 1 << 62;
/// Something narrower that was loaded.
const LOADED: Origins = 1 << 61;
const PARAMETERS: Origins = LOADED - 1;

fn of(origins: &[Origins], rows: &[RowId]) -> Origins {
    rows.iter().fold(0, |all, &row| all | origins[row as usize])
}

fn origins(code: &Code, rows: usize, sources: &Sources) -> Vec<Origins> {
    let mut origins = vec![0; rows];
    for &(row, index) in &sources.parameters {
        origins[row as usize] |= if index < PARAMETERS.count_ones() {
            1 << index
        } else {
            OPAQUE
        };
    }
    sources
        .variables
        .iter()
        .for_each(|&row| origins[row as usize] |= VARIABLE);
    sources
        .opaque
        .iter()
        .for_each(|&row| origins[row as usize] |= OPAQUE);
    for function in &code.functions {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (index, block) in function.blocks.iter().enumerate() {
                for step in &block.steps {
                    let own = match step.role {
                        Role::Load { .. } | Role::Store { .. } => LOADED,
                        _ => of(&origins, &step.reads),
                    };
                    step.writes
                        .iter()
                        .for_each(|&row| origins[row as usize] |= own);
                }
                for edge in block.exit.edges() {
                    for &(to, from) in &edge.moves {
                        let added = origins[from as usize] & !origins[to as usize];
                        origins[to as usize] |= added;
                        has_changed |= added != 0 && edge.to <= index;
                    }
                }
            }
        }
    }
    origins
}

pub(super) fn trace(code: &mut Code, rows: usize, sources: &Sources) {
    let origins = origins(code, rows, sources);
    let mut written = 0;
    let blocks = code
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks);
    for step in blocks.flat_map(|block| &mut block.steps) {
        let is_store = matches!(step.role, Role::Store { .. });
        if is_store || step.role == Role::Effect {
            written |= of(&origins, &step.reads);
            code.traits.follows_pointers |= !is_store && of(&origins, &step.reads) & OPAQUE != 0;
        }
        let (Role::Load { pointer } | Role::Store { pointer }) = step.role else {
            continue;
        };
        let own = of(&origins, &step.reads[..pointer.into()]);
        if own & (OPAQUE | VARIABLE) == 0 && (own & PARAMETERS).is_power_of_two() {
            step.facts.home = Some(own.trailing_zeros() as u8);
        }
        let is_anywhere = own & (PARAMETERS | VARIABLE) == 0 && own != 0;
        code.traits.follows_pointers |= is_anywhere || own & OPAQUE != 0;
        if is_anywhere && is_store {
            written = PARAMETERS;
        }
    }
    code.traits.read_only_parameters = PARAMETERS & !written;
}
