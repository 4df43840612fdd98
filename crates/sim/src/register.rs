//! A wave's registers: rows of one dword for each lane, as VGPRs are.
//!
//! The decoder numbers rows as it makes them, and `analysis::allocate` then gives each a slot in the
//! register file. A slot always holds all its lanes, and its flags say what else is known of them.

use std::sync::Arc;

use crate::bits::{first_bit, lanes_where};
use crate::report::Origin;

/// One dword for each lane.
pub(crate) type Row = [u32; 64];

/// One scalar of at most 64 bits, zero-extended, for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg {
    pub low: RowId,
    pub high: RowId,
}

/// A row as the decoder numbers it. Exactly one step writes it.
pub(crate) type RowId = u32;

/// The row, and the slot, that always holds zero.
pub(crate) const ZERO_ROW: RowId = 0;

impl Reg {
    pub const ZERO: Self = Self::narrow(ZERO_ROW);

    pub const fn narrow(row: RowId) -> Self {
        Self {
            low: row,
            high: ZERO_ROW,
        }
    }

    /// The register whose dwords are the low dwords of these two.
    pub fn pair(low: Self, high: Self) -> Self {
        Self {
            low: low.low,
            high: high.low,
        }
    }

    /// Whether the upper dword can be other than zero.
    pub fn is_wide(self) -> bool {
        self.high != ZERO_ROW
    }

    pub fn low(self) -> Self {
        Self::narrow(self.low)
    }

    pub fn high(self) -> Self {
        Self::narrow(self.high)
    }

    pub fn rows(self) -> impl Iterator<Item = RowId> {
        std::iter::once(self.low).chain(self.is_wide().then_some(self.high))
    }
}

/// A place in the register file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot {
    pub index: u32,
    /// Whether its values live within one block, so that inactive lanes have nothing to lose.
    pub is_local: bool,
}

/// What is known of a slot.
pub(crate) mod flag {
    /// All lanes hold the same value.
    pub const UNIFORM: u8 = 1;
    /// Some bits may be undefined.
    pub const UNDEFINED: u8 = 2;
    /// It holds the result of a load that may still be in flight.
    pub const LOADED: u8 = 4;
}

/// A row on a cache line of its own.
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Aligned(pub Row);

/// The undefined bits of a row.
#[derive(Clone, Copy)]
pub(crate) struct Undefined {
    pub bits: Row,
    pub origin: Origin,
}

impl Undefined {
    pub fn of_lanes(lanes: u64, bits: u32, origin: Origin) -> Self {
        Self {
            bits: std::array::from_fn(|lane| ((lanes >> lane & 1) as u32).wrapping_neg() & bits),
            origin,
        }
    }

    pub fn lanes(&self) -> u64 {
        lanes_where(|lane| self.bits[lane] != 0)
    }
}

/// The load whose result a slot holds.
#[derive(Clone, Copy)]
pub(crate) struct Loaded {
    pub counter: crate::counters::Counter,
    /// Its number among the operations of that counter.
    pub number: u64,
    /// Its site, if it is inline assembly, for which LLVM adds no wait.
    pub assembly: Option<crate::report::SiteId>,
}

/// A copy of one slot.
#[derive(Clone)]
pub(crate) struct Saved {
    row: Row,
    is_uniform: bool,
    undefined: Option<Box<Undefined>>,
    loaded: Option<Loaded>,
}

/// The register file.
pub(crate) struct Registers {
    pub slots: Arc<[Slot]>,
    pub rows: Vec<Aligned>,
    pub flags: Vec<u8>,
    /// Valid where [`flag::UNDEFINED`] is set.
    undefined: Vec<Option<Box<Undefined>>>,
    /// Valid where [`flag::LOADED`] is set.
    loaded: Vec<Option<Loaded>>,
}

/// The lanes that a write changes: all, or those of a mask.
#[derive(Clone, Copy)]
pub(crate) enum Lanes {
    All,
    Only(u64),
}

impl Registers {
    pub fn new(slots: Arc<[Slot]>, count: usize) -> Self {
        Self {
            slots,
            rows: vec![Aligned([0; 64]); count],
            flags: vec![flag::UNIFORM; count],
            undefined: vec![None; count],
            loaded: vec![None; count],
        }
    }

    #[inline(always)]
    pub fn slot(&self, row: RowId) -> Slot {
        self.slots[row as usize]
    }

    #[inline(always)]
    pub fn row(&self, slot: Slot) -> &Row {
        &self.rows[slot.index as usize].0
    }

    #[inline(always)]
    pub fn flags(&self, slot: Slot) -> u8 {
        self.flags[slot.index as usize]
    }

    #[inline(always)]
    pub fn set_uniform(&mut self, slot: Slot, lanes: Lanes, value: u32) {
        match lanes {
            Lanes::All => {
                self.rows[slot.index as usize].0 = [value; 64];
                self.flags[slot.index as usize] = flag::UNIFORM;
            }
            Lanes::Only(mask) => self.blend(slot, mask, &[value; 64]),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, lanes: Lanes, values: &Row) {
        match lanes {
            Lanes::All => {
                self.rows[slot.index as usize].0 = *values;
                self.flags[slot.index as usize] = 0;
            }
            Lanes::Only(mask) => self.blend(slot, mask, values),
        }
    }

    fn blend(&mut self, slot: Slot, mask: u64, values: &Row) {
        let index = slot.index as usize;
        blend(&mut self.rows[index].0, mask, values);
        self.flags[index] &= flag::UNDEFINED;
        if self.flags[index] != 0
            && let Some(undefined) = &mut self.undefined[index]
        {
            blend(&mut undefined.bits, mask, &[0; 64]);
        }
    }

    #[inline(always)]
    pub fn undefined(&self, slot: Slot) -> Option<&Undefined> {
        if self.flags(slot) & flag::UNDEFINED == 0 {
            return None;
        }
        self.undefined[slot.index as usize].as_deref()
    }

    /// Makes these bits of the lanes of `mask` undefined, beside those that already are.
    pub fn undefine(&mut self, slot: Slot, mask: u64, added: &Undefined) {
        if added.lanes() & mask == 0 {
            return;
        }
        let mut bits = [0; 64];
        blend(&mut bits, mask, &added.bits);
        if let Some(earlier) = self.undefined(slot) {
            bits = std::array::from_fn(|lane| bits[lane] | earlier.bits[lane]);
        }
        let all = Undefined {
            bits,
            origin: added.origin,
        };
        let index = slot.index as usize;
        **self.undefined[index].get_or_insert_with(|| Box::new(all)) = all;
        self.flags[index] |= flag::UNDEFINED;
    }

    #[inline]
    pub fn loaded(&self, slot: Slot) -> Option<Loaded> {
        if self.flags(slot) & flag::LOADED == 0 {
            return None;
        }
        self.loaded[slot.index as usize]
    }

    pub fn mark_loaded(&mut self, slot: Slot, loaded: Loaded) {
        self.flags[slot.index as usize] |= flag::LOADED;
        self.loaded[slot.index as usize] = Some(loaded);
    }

    /// Copies the lanes of `exec`, with all that is known of them.
    #[inline(always)]
    pub fn copy(&mut self, to: Slot, lanes: Lanes, exec: u64, from: Slot) {
        let flags = self.flags(from);
        if flags & !flag::UNIFORM != 0 {
            let saved = self.save(from);
            return self.restore(to, lanes, exec, &saved);
        }
        let values = *self.row(from);
        self.set(to, lanes, &values);
        if matches!(lanes, Lanes::All) {
            self.flags[to.index as usize] = flags;
        }
    }

    pub fn save(&self, slot: Slot) -> Saved {
        Saved {
            row: *self.row(slot),
            is_uniform: self.flags(slot) & flag::UNIFORM != 0,
            undefined: self.undefined(slot).copied().map(Box::new),
            loaded: self.loaded(slot),
        }
    }

    pub fn restore(&mut self, slot: Slot, lanes: Lanes, exec: u64, saved: &Saved) {
        if saved.is_uniform {
            self.set_uniform(slot, lanes, saved.row[0]);
        } else {
            self.set(slot, lanes, &saved.row);
        }
        if let Some(undefined) = &saved.undefined {
            self.undefine(slot, exec, undefined);
        }
        if let Some(loaded) = saved.loaded {
            self.mark_loaded(slot, loaded);
        }
    }

    /// The lanes of `exec` in which the slot holds `value`.
    #[inline(always)]
    pub fn lanes_equal(&self, slot: Slot, exec: u64, value: u32) -> u64 {
        let row = self.row(slot);
        if self.flags(slot) & flag::UNIFORM != 0 {
            return if row[first_bit(exec)] == value {
                exec
            } else {
                0
            };
        }
        lanes_where(|lane| row[lane] == value) & exec
    }
}

vectorised! {
    /// Copies the lanes of `mask`.
    pub(crate) fn blend(row: &mut Row, mask: u64, values: &Row) {
        for half in 0..2 {
            let own = (mask >> (32 * half)) as u32;
            for lane in 0..32 {
                let at = 32 * half + lane;
                let chosen = u32::from(own & (1 << lane) != 0).wrapping_neg();
                row[at] = row[at] & !chosen | values[at] & chosen;
            }
        }
    }
}
