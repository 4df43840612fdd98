//! Masks and integers of any width up to 64 bits.

/// The numbers of the bits of `mask`, from the lowest.
#[inline]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| first_bit(mask));
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// The number of the lowest bit of `mask`; 0 if it has none.
#[inline]
pub(crate) fn first_bit(mask: u64) -> usize {
    mask.trailing_zeros() as usize % 64
}

/// The low `count` bits.
#[inline]
pub(crate) const fn low_bits(count: u32) -> u64 {
    if count >= 64 {
        u64::MAX
    } else {
        (1 << count) - 1
    }
}

/// `value`, of `width` bits, as a signed number.
#[inline]
pub(crate) fn signed(value: u64, width: u32) -> i64 {
    (value << (64 - width)) as i64 >> (64 - width)
}

/// The mask of the lanes for which `holds` is true, in a form that the compiler vectorises.
#[inline(always)]
pub(crate) fn lanes_where(holds: impl Fn(usize) -> bool) -> u64 {
    let mut mask = 0;
    for half in 0..2 {
        let mut own = 0_u32;
        for lane in 0..32 {
            own |= u32::from(holds(32 * half + lane)).wrapping_neg() & (1 << lane);
        }
        mask |= u64::from(own) << (32 * half);
    }
    mask
}
