//! The host's memory, used in place. All of this crate's `unsafe` code is here.
//!
//! Every read and write checks its bounds against the allocation, so no kernel can reach anything else.
//! Bytes are only ever copied, and no reference to them is made. Threads do overlap when workgroups turn
//! out to share memory; whatever such an attempt read or wrote is then thrown away.

#![expect(
    unsafe_code,
    reason = "kernels work in place on memory that the host owns"
)]

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr;

/// Bytes of the host that a kernel may access, at their own addresses.
#[derive(Clone, Debug)]
pub struct Allocation<'a> {
    start: u64,
    length: u64,
    is_writable: bool,
    /// What reports call it.
    pub name: String,
    /// Whether bytes that hold [`crate::UNWRITTEN_PATTERN`] count as undefined.
    pub may_be_unwritten: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Allocation<'a> {
    /// Bytes that the kernel may read and write.
    pub fn writable(name: impl Into<String>, bytes: &'a mut [u8]) -> Self {
        let start = bytes.as_mut_ptr().expose_provenance() as u64;
        // SAFETY: the slice is borrowed mutably for `'a`.
        unsafe { Self::from_raw(name, start, bytes.len() as u64, true) }
    }

    /// Bytes that the kernel may only read.
    pub fn read_only(name: impl Into<String>, bytes: &'a [u8]) -> Self {
        let start = bytes.as_ptr().expose_provenance() as u64;
        // SAFETY: the slice is borrowed for `'a`, and is never written.
        unsafe { Self::from_raw(name, start, bytes.len() as u64, false) }
    }

    /// The `length` bytes at the address `start`. Allocations may overlap.
    ///
    /// # Safety
    ///
    /// For all of `'a` the bytes must be valid to read, and to write if `is_writable`. No Rust reference to
    /// them may be in use meanwhile.
    pub unsafe fn from_raw(
        name: impl Into<String>,
        start: u64,
        length: u64,
        is_writable: bool,
    ) -> Self {
        Self {
            start,
            length,
            is_writable,
            name: name.into(),
            may_be_unwritten: false,
            borrow: PhantomData,
        }
    }

    /// Its addresses.
    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.length
    }

    /// Fills it with [`crate::UNWRITTEN_PATTERN`], unless it is read-only.
    pub fn mark_unwritten(&self) {
        let block: [u8; 4096] =
            std::array::from_fn(|at| crate::UNWRITTEN_PATTERN[(self.start as usize + at) % 8]);
        let window = self.window();
        for address in self
            .range()
            .step_by(block.len())
            .filter(|_| self.is_writable)
        {
            let length = block.len().min((window.end - address) as usize);
            window.write(address, &block[..length]);
        }
    }

    pub(crate) fn window(&self) -> Window<'a> {
        Window {
            start: self.start,
            end: self.start + self.length,
            is_writable: self.is_writable,
            borrow: PhantomData,
        }
    }
}

/// A run of addresses all of which lie in allocations.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window<'a> {
    start: u64,
    end: u64,
    is_writable: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

impl Window<'_> {
    #[inline(always)]
    pub fn range(&self) -> Range<u64> {
        self.start..self.end
    }

    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// Both as one, if they overlap. It is writable only if both are.
    pub fn union(self, other: Self) -> Option<Self> {
        (self.start < other.end && other.start < self.end).then(|| Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            is_writable: self.is_writable && other.is_writable,
            borrow: PhantomData,
        })
    }

    #[inline(always)]
    pub fn holds(&self, address: u64, length: usize) -> bool {
        address >= self.start && address <= self.end && length as u64 <= self.end - address
    }

    /// Panics unless it holds the bytes.
    #[inline(always)]
    pub fn read(&self, address: u64, into: &mut [u8]) {
        assert!(self.holds(address, into.len()));
        let from = ptr::with_exposed_provenance::<u8>(address as usize);
        // SAFETY: the bytes lie in allocations that are valid to read, of which `into` is no part.
        unsafe { ptr::copy_nonoverlapping(from, into.as_mut_ptr(), into.len()) }
    }

    /// Panics unless it holds the bytes and is writable.
    #[inline(always)]
    pub fn write(&self, address: u64, from: &[u8]) {
        assert!(self.is_writable && self.holds(address, from.len()));
        let into = ptr::with_exposed_provenance_mut::<u8>(address as usize);
        // SAFETY: the bytes lie in allocations that are valid to write, of which `from` is no part.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr(), into, from.len()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_window_holds_exactly_its_own_bytes(
            size in 0..40_usize,
            distance in prop_oneof![-50..50_i64, any::<i64>()],
            length in prop_oneof![0..50_usize, any::<usize>()],
        ) {
            let mut bytes = [0_u8; 140];
            let window = Allocation::writable("", &mut bytes[50..50 + size]).window();
            let address = window.start.wrapping_add_signed(distance);
            let is_inside = distance >= 0 && distance as u128 + length as u128 <= size as u128;
            prop_assert_eq!(window.holds(address, length), is_inside);
            let mut expected = [0; 140];
            if is_inside {
                window.write(address, &vec![1; length]);
                expected[50 + distance as usize..][..length].fill(1);
            }
            prop_assert_eq!(bytes, expected);
        }

        #[test]
        fn a_union_holds_no_byte_that_neither_held(starts in [0..20_u64, 0..20], lengths in [0..20_u64, 0..20]) {
            let [one, other] = [0, 1].map(|side| Window {
                start: starts[side],
                end: starts[side] + lengths[side],
                is_writable: side == 0,
                borrow: PhantomData,
            });
            if let Some(union) = one.union(other) {
                prop_assert!(!union.is_writable());
                for address in 0..40 {
                    prop_assert_eq!(union.holds(address, 1), one.holds(address, 1) || other.holds(address, 1));
                }
            }
        }
    }
}
