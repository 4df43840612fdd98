//! Global memory: separate arrays, far apart in the address space.
//!
//! Workgroups run on several threads only while they are independent. Each dword remembers which
//! workgroup used it, and the first that is shared with a writer ends that attempt.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32};

/// Each array lies in the middle of a slot of this many address bits.
const SLOT_BITS: u32 = 36;
const MIDDLE: u64 = 1 << (SLOT_BITS - 1);
/// How many arrays fit below the 48 bits of a buffer descriptor's base.
pub(crate) const MAX_ARRAYS: usize = 4000;
/// The owner of a dword that several workgroups have read. Any other is twice the workgroup, plus one if it wrote.
const SHARED: u32 = u32::MAX - 1;

pub(crate) struct Array {
    pub name: String,
    bytes: Box<[AtomicU8]>,
    owners: Box<[AtomicU32]>,
}

impl Array {
    pub fn len(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub fn contents(&self) -> Vec<u8> {
        self.bytes.iter().map(|byte| byte.load(Relaxed)).collect()
    }
}

pub(crate) struct Global {
    pub arrays: Vec<Array>,
    /// Set once one workgroup has touched what another wrote.
    pub is_shared: AtomicBool,
}

/// The address of array number `index`.
pub(crate) fn address_of(index: usize) -> u64 {
    (index as u64 + 1) << SLOT_BITS | MIDDLE
}

impl Global {
    /// `watched` says whether workgroups will run at the same time.
    pub fn new<'a>(arrays: impl Iterator<Item = (String, &'a [u8])>, watched: bool) -> Self {
        let array = |(name, bytes): (String, &[u8])| Array {
            name,
            bytes: bytes.iter().copied().map(AtomicU8::new).collect(),
            owners: (0..if watched { bytes.len().div_ceil(4) } else { 0 })
                .map(|_| AtomicU32::new(0))
                .collect(),
        };
        Self {
            arrays: arrays.map(array).collect(),
            is_shared: AtomicBool::new(false),
        }
    }

    /// The array nearest to `address`, and the offset from its start.
    pub fn nearest(&self, address: u64) -> Option<(&Array, i64)> {
        let index = ((address >> SLOT_BITS) as usize).checked_sub(1)?;
        Some((
            self.arrays.get(index)?,
            address.wrapping_sub(address_of(index)) as i64,
        ))
    }

    /// The `length` bytes at `address`, if an array holds them. `group` counts from 1.
    #[inline]
    pub fn bytes(
        &self,
        address: u64,
        length: usize,
        group: u32,
        writes: bool,
    ) -> Option<&[AtomicU8]> {
        let (array, offset) = self.nearest(address)?;
        let start = usize::try_from(offset).ok()?;
        let bytes = array.bytes.get(start..start + length)?;
        for owner in array
            .owners
            .get(start / 4..(start + length).div_ceil(4))
            .unwrap_or_default()
        {
            let own = group << 1;
            let claim = |old: u32| match old {
                _ if old == own | 1 || !writes && (old == own || old == SHARED) => None,
                _ if old == 0 || old == own => Some(own | u32::from(writes)),
                _ if !writes && old & 1 == 0 => Some(SHARED),
                _ => {
                    self.is_shared.store(true, Relaxed);
                    None
                }
            };
            let _ = owner.fetch_update(Relaxed, Relaxed, claim);
        }
        Some(bytes)
    }
}
