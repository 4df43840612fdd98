//! Moves the bytes of a span, and tells the observers.

use super::host::Window;
use super::locate::Place;
use super::span::{gather, scatter};
use super::{Data, Span, lds};
use crate::bits::{bits, first_bit, lanes_where, low_bits};
use crate::group::Group;
use crate::observers::undefined::{
    self, UNSET, UNWRITTEN_MEMORY, UNWRITTEN_PATTERN, UNWRITTEN_STACK,
};
use crate::observers::{Touch, global_race, racy_reads};
use crate::report::Ran;
use crate::wave::Wave;

pub(super) fn load(
    wave: &Wave,
    group: &mut Group,
    place: Place,
    span: &Span,
    touch: Touch,
    data: &mut Data,
) -> Ran {
    match place {
        Place::Global(index, window) => {
            return load_global(wave, group, index, &window, span, touch, data);
        }
        Place::Lds => lds::load(wave, group, span, touch, data),
        Place::BeyondLds => racy_reads::undefine_all(wave, span, data),
        Place::Stack => wave.stack.load(span, wave.origin(&UNWRITTEN_STACK), data),
    }
    Ok(())
}

pub(super) fn store(
    wave: &mut Wave,
    group: &mut Group,
    place: Place,
    span: &Span,
    touch: Touch,
    data: &Data,
) -> Ran {
    match place {
        Place::Global(index, window) => {
            return store_global(wave, group, index, window, span, touch, data);
        }
        Place::Lds => lds::store(wave, group, span, touch, None, data),
        Place::BeyondLds => {}
        Place::Stack => {
            wave.polls.has_moved = true;
            wave.stack.store(span, data);
        }
    }
    Ok(())
}

fn is_observed(group: &Group) -> bool {
    group.launch.finds_hazards || group.worker.is_one_of_several()
}

fn load_global(
    wave: &Wave,
    group: &mut Group,
    index: usize,
    window: &Window,
    span: &Span,
    touch: Touch,
    data: &mut Data,
) -> Ran {
    let memory = &group.launch.memory;
    let region = &memory.regions[index];
    gather(window, span, data);
    if region.is_watched && is_observed(group) {
        global_race::read(wave, group, index, span, touch, data)?;
    }
    if region.may_be_unwritten && group.launch.finds_hazards {
        undefine_unwritten(wave, window, span, data);
    }
    if region.is_unset {
        let lane = first_bit(span.mask);
        group.report(wave, lane, &UNSET, || {
            let (name, ..) = memory.describe(index, span.address(lane));
            format!("this reads {name}, to which neither the module nor the launch gives a value")
        });
    }
    Ok(())
}

fn store_global(
    wave: &Wave,
    group: &mut Group,
    index: usize,
    mut window: Window,
    span: &Span,
    touch: Touch,
    data: &Data,
) -> Ran {
    let launch = group.launch;
    let region = &launch.memory.regions[index];
    if !region.is_watched {
        // Its reads were not noted, so other threads may have made some.
        group.worker.need_order()?;
    }
    if !region.is_hostcall {
        if !data.is_defined()
            && let Some((lanes, origin)) = data.undefined_lanes(span)
        {
            undefined::report_store(wave, group, lanes, origin);
        }
        if is_observed(group) {
            let changed = |lanes, line| changed_bytes(&window, span, data, lanes, line);
            global_race::write(wave, group, index, span, touch, &changed)?;
        }
    }
    group.worker.before_write(launch, index, span);
    if !wave.polls.is_spinning()
        || bits(span.mask).any(|lane| changed_by_lane(&window, span, data, lane) != 0)
    {
        group.worker.changes += 1;
    }
    scatter(&mut window, span, data);
    Ok(())
}

/// A bit for each of `lane`'s bytes that a store changes.
fn changed_by_lane(window: &Window, span: &Span, data: &Data, lane: usize) -> u64 {
    let mut old = [0; 16];
    window.read(span.address(lane), &mut old[..span.bytes as usize]);
    let differs = |&index: &u32| old[index as usize] != data.byte(span, lane, index);
    (0..span.bytes)
        .filter(differs)
        .fold(0, |mask, index| mask | 1 << index)
}

/// The bytes of `line` that the stores of `lanes` change.
fn changed_bytes(window: &Window, span: &Span, data: &Data, lanes: u64, line: u64) -> u64 {
    bits(lanes).fold(0, |mask, lane| {
        let distance = span.address(lane).wrapping_sub(line) as i64;
        match distance {
            0..64 => mask | changed_by_lane(window, span, data, lane) << distance,
            -15..0 => mask | changed_by_lane(window, span, data, lane) >> -distance,
            _ => mask,
        }
    })
}

vectorised! {
    /// Marks the dwords that were loaded from an aligned 8 bytes that still hold the pattern.
    fn undefine_unwritten(wave: &Wave, window: &Window, span: &Span, data: &mut Data) {
        let width = span.bytes.min(4);
        let pattern = u64::from_le_bytes(UNWRITTEN_PATTERN);
        let mask = low_bits(8 * width) as u32;
        for (row, start) in span.rows().zip((0..).step_by(4)) {
            let mut suspects = 0;
            for shift in (0..64).step_by(8 * width as usize) {
                suspects |= lanes_where(|lane| data.rows[row][lane] == (pattern >> shift) as u32 & mask);
            }
            for lane in bits(suspects & span.mask) {
                if is_unwritten(window, span.address(lane) + start) {
                    data.undefine(row, lane, mask, wave.origin(&UNWRITTEN_MEMORY));
                }
            }
        }
    }
}

fn is_unwritten(window: &Window, address: u64) -> bool {
    let start = (address & !7).max(window.range().start);
    let end = ((address | 7) + 1).min(window.range().end);
    let mut found = [0; 8];
    let found = &mut found[..(end - start) as usize];
    window.read(start, found);
    found.len() >= 4 && *found == UNWRITTEN_PATTERN[start as usize % 8..][..found.len()]
}
