//! Splits a wave's access into spans that each lie in one memory, and reports the lanes that lie in none.

use wavegate_gpu::DirectCopy;
use wavegate_ir::space;

use super::host::Window;
use super::{Access, Address, Plain, Pointer, Span};
use crate::bits::{bits, first_bit, lanes_where};
use crate::group::Group;
use crate::observers::{address, bounds, undefined};
use crate::register::Row;
use crate::report::Ran;
use crate::wave::Wave;

/// A wide store that is aimed at the idle address is split into pieces at most this far beyond it.
const IDLE_BYTES: u32 = 256;

/// The memory in which a span lies.
#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    /// The region with this index, and its part that holds the span.
    Global(usize, Window<'a>),
    Lds,
    /// Only reads come here. They give zero, and are a hazard if that is used.
    BeyondLds,
    Stack,
}

/// What is done with each span.
pub(super) type Visit<'v> = &'v mut dyn FnMut(&mut Wave, &mut Group, Place, &Span) -> Ran;

vectorised! {
    /// Visits the active lanes of `access`. Returns those whose negative offset a buffer's range check hid.
    pub(super) fn locate(wave: &mut Wave, group: &mut Group, access: &Access, writes: bool, visit: Visit) -> Ran<u64> {
        match &access.pointer {
            Pointer::Plain(plain) => locate_plain(wave, group, plain, access, writes, visit).map(|()| 0),
            Pointer::Buffer(buffer) => buffer.locate(wave, group, access, writes, visit),
        }
    }
}

#[inline(always)]
fn locate_plain(
    wave: &mut Wave,
    group: &mut Group,
    plain: &Plain,
    access: &Access,
    writes: bool,
    visit: Visit,
) -> Ran {
    let mut rest = plain.only_if.map_or(wave.exec, |flag| wave.ballot(flag));
    undefined::check_address(wave, group, plain.address, rest);
    let offset = (plain.offset as u64).wrapping_add(access.offset.into());
    if let Some(exact) = plain.exact {
        address::check_wrapped_pointer(wave, group, plain.address, exact, rest);
    }
    let mut offsets: Row = *wave.row(plain.address);
    while rest != 0 {
        let high = wave.row(plain.address.high())[first_bit(rest)];
        let mask = wave.lanes_equal(plain.address.high(), rest, high.into());
        rest &= !mask;
        let base = u64::from(high) << 32;
        let start = Address::of(plain.space, base);
        let is_global = matches!(start, Address::Global(_));
        if !is_global && offset != 0 {
            let moved = offsets.map(|own| own.wrapping_add(offset as u32));
            if matches!(plain.space, space::FLAT) {
                crate::register::blend(&mut offsets, mask, &moved);
            } else {
                offsets = moved;
            }
        }
        let base = if is_global {
            base.wrapping_add(offset)
        } else {
            0
        };
        let span = Span {
            base,
            offsets: &offsets,
            mask,
            bytes: access.bytes,
            first_row: 0,
        };
        locate_span(wave, group, start, &span, writes, visit)?;
    }
    Ok(())
}

/// Visits the lanes of `span`, which is in the same kind of memory as `kind`.
#[inline(always)]
pub(super) fn locate_span(
    wave: &mut Wave,
    group: &mut Group,
    kind: Address,
    span: &Span,
    writes: bool,
    visit: Visit,
) -> Ran {
    let (place, size) = match kind {
        Address::Global(_) => return locate_global(wave, group, span, writes, visit),
        Address::Lds(_) => (Place::Lds, group.launch.lds),
        Address::Stack(_) => (Place::Stack, wave.stack.top),
    };
    let inside = size
        .checked_sub(span.bytes)
        .map_or(0, |last| span.lanes_within(0, last));
    let mut outside = span.mask & !inside;
    if outside != 0 && writes && matches!(place, Place::Lds) {
        outside &= !span.lanes_within(
            DirectCopy::IDLE_ADDRESS,
            DirectCopy::IDLE_ADDRESS + IDLE_BYTES,
        );
    }
    if outside != 0 {
        let lane = first_bit(outside);
        let address = match place {
            Place::Lds => Address::Lds(span.offsets[lane]),
            _ => Address::Stack(span.offsets[lane]),
        };
        if matches!(place, Place::Lds) && !writes && group.launch.finds_hazards {
            bounds::suspect_read_beyond_lds(wave, group, lane, span);
            let beyond = Span {
                mask: outside,
                ..*span
            };
            visit(wave, group, Place::BeyondLds, &beyond)?;
        } else {
            bounds::report_outside(wave, group, lane, address, span.bytes, writes);
        }
    }
    if inside == 0 {
        return Ok(());
    }
    visit(
        wave,
        group,
        place,
        &Span {
            mask: inside,
            ..*span
        },
    )
}

vectorised! {
    pub(super) fn locate_global(wave: &mut Wave, group: &mut Group, span: &Span, writes: bool, visit: Visit) -> Ran {
        let launch = group.launch;
        let home = launch.home(wave);
        let mut rest = span.mask;
        while rest != 0 {
            let lane = first_bit(rest);
            let address = span.address(lane);
            let holds = |window: &Window| window.holds(address, span.bytes as usize);
            let found = home.or_else(|| launch.memory.find(address));
            let Some(index) = found.filter(|&index| holds(&launch.memory.regions[index].window)) else {
                bounds::report_outside(wave, group, lane, Address::Global(address), span.bytes, writes);
                rest &= rest - 1;
                continue;
            };
            let region = &launch.memory.regions[index];
            let window = if writes { region.writable_at(address).filter(holds) } else { Some(region.window) };
            let Some(window) = window else {
                bounds::report_read_only(wave, group, lane, index, address);
                rest &= rest - 1;
                continue;
            };
            let own = span.offsets[lane];
            let before = (address - window.range().start).min(own.into());
            let after = (window.range().end - u64::from(span.bytes) - address).min((u32::MAX - own).into());
            let mask = rest & span.lanes_within(own - before as u32, own + after as u32);
            rest &= !mask;
            visit(wave, group, Place::Global(index, window), &Span { mask, ..*span })?;
        }
        Ok(())
    }
}

/// Visits lanes whose global addresses have nothing in common.
pub(super) fn locate_each(
    wave: &mut Wave,
    group: &mut Group,
    addresses: &[u64; 64],
    shape: &Span,
    writes: bool,
    visit: Visit,
) -> Ran {
    let offsets = addresses.map(|address| address as u32);
    let mut rest = shape.mask;
    while let Some(lane) = bits(rest).next() {
        let high = addresses[lane] >> 32;
        let mask = rest & lanes_where(|other| addresses[other] >> 32 == high);
        rest &= !mask;
        let span = Span {
            base: high << 32,
            offsets: &offsets,
            mask,
            ..*shape
        };
        locate_global(wave, group, &span, writes, visit)?;
    }
    Ok(())
}
