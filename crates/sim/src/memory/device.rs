//! Global memory: the launch's allocations, by address.

use super::host::{Allocation, Window};

/// Allocations that overlap, as one.
pub(crate) struct Region<'a> {
    pub window: Window<'a>,
    /// Its parts that may be written.
    writable: Vec<Window<'a>>,
    parts: Vec<&'a Allocation<'a>>,
    /// Whether its reads need remembering, since the kernel may write it.
    pub is_watched: bool,
    pub may_be_unwritten: bool,
    /// Whether it is a variable to which nothing gave a value.
    pub is_unset: bool,
    /// Whether it is the buffer through which the kernel calls the host.
    pub is_hostcall: bool,
}

impl<'a> Region<'a> {
    /// The part around `address` that may be written.
    #[inline]
    pub fn writable_at(&self, address: u64) -> Option<Window<'a>> {
        self.writable
            .iter()
            .find(|window| window.holds(address, 1))
            .copied()
    }

    pub fn writable_parts(&self) -> &[Window<'a>] {
        &self.writable
    }

    pub fn add(&mut self, allocation: &'a Allocation<'a>) {
        let window = allocation.window();
        self.parts.push(allocation);
        self.may_be_unwritten |= allocation.may_be_unwritten;
        if !window.is_writable() {
            return;
        }
        self.is_watched = true;
        let merged = self.writable.last().and_then(|last| last.union(window));
        if merged.is_some() {
            self.writable.pop();
        }
        self.writable.push(merged.unwrap_or(window));
    }
}

pub(crate) struct Device<'a> {
    /// By address. None overlaps another.
    pub regions: Vec<Region<'a>>,
}

impl<'a> Device<'a> {
    pub fn new(allocations: impl Iterator<Item = &'a Allocation<'a>>) -> Self {
        let mut allocations: Vec<_> = allocations.collect();
        allocations
            .sort_by_key(|allocation| (allocation.range().start, !allocation.range().is_empty()));
        let mut regions: Vec<Region> = Vec::with_capacity(allocations.len());
        for allocation in allocations {
            let window = allocation.window();
            if let Some(last) = regions.last_mut()
                && let Some(union) = last.window.union(window)
            {
                last.window = union;
                last.add(allocation);
                continue;
            }
            let mut region = Region {
                window,
                writable: Vec::new(),
                parts: Vec::new(),
                is_watched: false,
                may_be_unwritten: false,
                is_unset: false,
                is_hostcall: false,
            };
            region.add(allocation);
            regions.push(region);
        }
        Self { regions }
    }

    /// The index of the region that holds `address`, or that ends there.
    #[inline]
    pub fn find(&self, address: u64) -> Option<usize> {
        let after = self
            .regions
            .partition_point(|region| region.window.range().start <= address);
        after
            .checked_sub(1)
            .filter(|&index| self.regions[index].window.holds(address, 0))
    }

    /// The index of the region nearest to `address`, if it is within `most` bytes.
    pub fn nearest(&self, address: u64, most: u64) -> Option<usize> {
        let distance = |index: &usize| distance(self.regions[*index].window.range(), address);
        (0..self.regions.len())
            .min_by_key(distance)
            .filter(|index| distance(index) <= most)
    }

    /// The name of the region's allocation that is nearest to `address`, the offset in it and its size.
    pub fn describe(&self, index: usize, address: u64) -> (&str, i64, u64) {
        let parts = self.regions[index].parts.iter();
        let nearest = parts.min_by_key(|part| distance(part.range(), address));
        nearest.map_or(("", 0, 0), |part| {
            let range = part.range();
            (
                &part.name,
                address.wrapping_sub(range.start) as i64,
                range.end - range.start,
            )
        })
    }
}

fn distance(range: std::ops::Range<u64>, address: u64) -> u64 {
    range
        .start
        .saturating_sub(address)
        .max(address.saturating_add(1).saturating_sub(range.end))
}
