//! The lanes of one access that lie in one memory, and the data that they move.

use std::ops::Range;

use super::host::Window;
use crate::bits::{bits, lanes_where};
use crate::register::{Row, Undefined};
use crate::report::Origin;

/// Each lane of `mask` touches `bytes` bytes at `base` plus its offset.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    pub base: u64,
    pub offsets: &'a Row,
    pub mask: u64,
    pub bytes: u32,
    /// The row of [`Data`] that holds each lane's first dword.
    pub first_row: usize,
}

impl Span<'_> {
    #[inline(always)]
    pub fn address(&self, lane: usize) -> u64 {
        self.base.wrapping_add(self.offsets[lane].into())
    }

    /// The first lane that touches `address`.
    pub fn first_lane_at(&self, address: u64) -> usize {
        let touches = |&lane: &usize| address.wrapping_sub(self.address(lane)) < self.bytes.into();
        bits(self.mask).find(touches).unwrap_or_default()
    }

    /// The offsets that it covers, if its lanes are the first ones and follow each other without a gap.
    #[inline(always)]
    pub fn contiguous(&self) -> Option<Range<u32>> {
        let start = self.offsets[0];
        let end = start.checked_add(self.mask.count_ones() * self.bytes)?;
        if self.mask & self.mask.wrapping_add(1) != 0
            || self.offsets[1] != start.wrapping_add(self.bytes)
        {
            return None;
        }
        let follow =
            lanes_where(|lane| self.offsets[lane] == start.wrapping_add(lane as u32 * self.bytes));
        (self.mask & !follow == 0).then_some(start..end)
    }

    /// A number whose lowest set bit divides the size and every offset.
    #[inline(always)]
    pub fn alignment(&self) -> u32 {
        let mut all = self.bytes;
        for half in 0..2 {
            let own = (self.mask >> (32 * half)) as u32;
            for lane in 0..32 {
                all |= self.offsets[32 * half + lane]
                    & u32::from(own & (1 << lane) != 0).wrapping_neg();
            }
        }
        all
    }

    /// The lanes whose offset lies in `first..=last`.
    #[inline(always)]
    pub fn lanes_within(&self, first: u32, last: u32) -> u64 {
        self.mask & lanes_where(|lane| self.offsets[lane].wrapping_sub(first) <= last - first)
    }

    pub fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.bytes.div_ceil(4) as usize
    }
}

/// Up to four dwords for each lane.
#[repr(align(64))]
pub(crate) struct Data {
    pub rows: [Row; 4],
    pub undefined: [Option<Box<Undefined>>; 4],
}

impl Data {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            rows: [[0; 64]; 4],
            undefined: Default::default(),
        }
    }

    #[inline(always)]
    pub fn is_defined(&self) -> bool {
        self.undefined.iter().all(Option::is_none)
    }

    /// Byte `index` of `lane`'s part of `span`.
    pub fn byte(&self, span: &Span, lane: usize, index: u32) -> u8 {
        (self.rows[span.first_row + index as usize / 4][lane] >> (index % 4 * 8)) as u8
    }

    /// The undefined bits of that byte, if it has any.
    pub fn undefined_byte(&self, span: &Span, lane: usize, index: u32) -> Option<(u8, Origin)> {
        let undefined = self.undefined[span.first_row + index as usize / 4].as_ref()?;
        let bits = (undefined.bits[lane] >> (index % 4 * 8)) as u8;
        (bits != 0).then_some((bits, undefined.origin))
    }

    pub fn undefine(&mut self, row: usize, lane: usize, bits: u32, origin: Origin) {
        let undefined = self.undefined[row].get_or_insert_with(|| {
            Box::new(Undefined {
                bits: [0; 64],
                origin,
            })
        });
        undefined.bits[lane] |= bits;
    }

    pub fn undefine_byte(
        &mut self,
        span: &Span,
        lane: usize,
        index: u32,
        (bits, origin): (u8, Origin),
    ) {
        self.undefine(
            span.first_row + index as usize / 4,
            lane,
            u32::from(bits) << (index % 4 * 8),
            origin,
        );
    }

    /// The lanes of `span` that have an undefined bit.
    pub fn undefined_lanes(&self, span: &Span) -> Option<(u64, Origin)> {
        let rows = self.undefined[span.rows()].iter().flatten();
        rows.map(|undefined| (undefined.lanes() & span.mask, undefined.origin))
            .find(|(lanes, _)| *lanes != 0)
    }
}

/// A memory whose bytes follow each other. Its caller has checked the bounds.
pub(crate) trait Linear {
    fn read(&self, address: u64, into: &mut [u8]);
    fn write(&mut self, address: u64, from: &[u8]);
}

impl Linear for Window<'_> {
    #[inline(always)]
    fn read(&self, address: u64, into: &mut [u8]) {
        Window::read(self, address, into);
    }

    #[inline(always)]
    fn write(&mut self, address: u64, from: &[u8]) {
        Window::write(self, address, from);
    }
}

impl Linear for [u8] {
    #[inline(always)]
    fn read(&self, address: u64, into: &mut [u8]) {
        into.copy_from_slice(&self[address as usize..][..into.len()]);
    }

    #[inline(always)]
    fn write(&mut self, address: u64, from: &[u8]) {
        self[address as usize..][..from.len()].copy_from_slice(from);
    }
}

vectorised! {
    /// Reads each lane's bytes into `data`.
    pub(crate) fn gather<M: Linear + ?Sized>(memory: &M, span: &Span, data: &mut Data) {
        let rows = &mut data.rows[span.first_row..];
        match span.bytes {
            1 => gather_sized::<M, 1, 1>(memory, span, rows),
            2 => gather_sized::<M, 2, 1>(memory, span, rows),
            4 => gather_sized::<M, 4, 1>(memory, span, rows),
            8 => gather_sized::<M, 8, 2>(memory, span, rows),
            12 => gather_sized::<M, 12, 3>(memory, span, rows),
            _ => gather_sized::<M, 16, 4>(memory, span, rows),
        }
    }
}

vectorised! {
    /// Writes each lane's bytes from `data`, the highest lane last.
    pub(crate) fn scatter<M: Linear + ?Sized>(memory: &mut M, span: &Span, data: &Data) {
        let rows = &data.rows[span.first_row..];
        match span.bytes {
            1 => scatter_sized::<M, 1, 1>(memory, span, rows),
            2 => scatter_sized::<M, 2, 1>(memory, span, rows),
            4 => scatter_sized::<M, 4, 1>(memory, span, rows),
            8 => scatter_sized::<M, 8, 2>(memory, span, rows),
            12 => scatter_sized::<M, 12, 3>(memory, span, rows),
            _ => scatter_sized::<M, 16, 4>(memory, span, rows),
        }
    }
}

/// How many lanes `span` has, if they are a whole wave that touches one run of bytes.
#[inline(always)]
fn whole_wave(span: &Span) -> Option<usize> {
    let lanes = span.mask.count_ones() as usize;
    (lanes.is_multiple_of(32) && span.contiguous().is_some()).then_some(lanes)
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain loops are vectorised")]
fn gather_sized<M: Linear + ?Sized, const BYTES: usize, const ROWS: usize>(
    memory: &M,
    span: &Span,
    rows: &mut [Row],
) {
    let rows = &mut rows[..ROWS];
    let mut put = |lane: usize, bytes: &[u8; BYTES]| {
        for row in 0..ROWS {
            let mut dword = [0; 4];
            dword[..BYTES.min(4)].copy_from_slice(&bytes[4 * row..][..BYTES.min(4)]);
            rows[row][lane] = u32::from_le_bytes(dword);
        }
    };
    if let Some(lanes) = whole_wave(span) {
        for half in 0..(lanes / 32).min(2) {
            let mut all = [[0; BYTES]; 32];
            memory.read(span.address(32 * half), all.as_flattened_mut());
            for lane in 0..32 {
                put(32 * half + lane, &all[lane]);
            }
        }
        return;
    }
    for lane in bits(span.mask) {
        let mut own = [0; BYTES];
        memory.read(span.address(lane), &mut own);
        put(lane, &own);
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "plain loops are vectorised")]
fn scatter_sized<M: Linear + ?Sized, const BYTES: usize, const ROWS: usize>(
    memory: &mut M,
    span: &Span,
    rows: &[Row],
) {
    let rows = &rows[..ROWS];
    let take = |lane: usize, bytes: &mut [u8; BYTES]| {
        for row in 0..ROWS {
            bytes[4 * row..][..BYTES.min(4)]
                .copy_from_slice(&rows[row][lane].to_le_bytes()[..BYTES.min(4)]);
        }
    };
    if let Some(lanes) = whole_wave(span) {
        for half in 0..(lanes / 32).min(2) {
            let mut all = [[0; BYTES]; 32];
            for lane in 0..32 {
                take(32 * half + lane, &mut all[lane]);
            }
            memory.write(span.address(32 * half), all.as_flattened());
        }
        return;
    }
    for lane in bits(span.mask) {
        let mut own = [0; BYTES];
        take(lane, &mut own);
        memory.write(span.address(lane), &own);
    }
}
