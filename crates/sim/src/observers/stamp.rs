//! What is remembered of an access, in one word.

use crate::memory::{Scope, Semantics};
use crate::report::SiteId;
use crate::wave::Wave;

/// How memory is touched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Touch(u8);

impl Touch {
    pub const READ: Self = Self(0);
    pub const WRITE: Self = Self(Self::WRITES);
    /// A direct copy's write to LDS.
    pub const COPY: Self = Self(Self::WRITES | Self::COPIES);

    const WRITES: u8 = 1;
    const CLASS: u8 = 6;
    /// Volatile, or with a cache policy that goes past the caches that are not coherent.
    const BYPASSING: u8 = 2;
    const GROUP_ATOMIC: u8 = 4;
    const DEVICE_ATOMIC: u8 = 6;
    /// It wrote undefined bytes.
    const UNDEFINED: u8 = 8;
    const COPIES: u8 = 16;

    /// An access by the running step. A load that bypasses the cache and decides a branch polls a flag,
    /// and counts as atomic.
    pub fn of(semantics: &Semantics, writes: bool, wave: &Wave) -> Self {
        let class = match semantics.scope {
            _ if semantics.is_guess => Self::DEVICE_ATOMIC,
            Some(Scope::Device) => Self::DEVICE_ATOMIC,
            Some(_) => Self::GROUP_ATOMIC,
            None if !semantics.bypasses_cache => 0,
            None if !writes && wave.step.steers => Self::DEVICE_ATOMIC,
            None => Self::BYPASSING,
        };
        Self(class | u8::from(writes))
    }

    pub fn of_undefined_bytes(self) -> Self {
        Self(self.0 | Self::UNDEFINED)
    }

    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    pub fn is_copy(self) -> bool {
        self.0 & Self::COPIES != 0
    }

    pub fn is_plain(self) -> bool {
        self.0 & Self::CLASS == 0
    }

    /// Whether it is a read whose value is all that matters of it.
    pub fn is_plain_read(self) -> bool {
        self.is_plain() && !self.writes()
    }

    pub fn is_atomic(self) -> bool {
        self.0 & Self::GROUP_ATOMIC != 0
    }

    /// Whether it is atomic only among the waves of one workgroup.
    pub fn has_narrow_scope(self) -> bool {
        self.0 & Self::CLASS == Self::GROUP_ATOMIC
    }

    pub fn wrote_undefined_bytes(self) -> bool {
        self.0 & Self::UNDEFINED != 0
    }

    /// Whether the two need no order: one is atomic, and the other is too or goes straight to memory.
    pub fn commutes_with(self, other: Self) -> bool {
        !self.is_plain() && !other.is_plain() && (self.is_atomic() || other.is_atomic())
    }

    pub fn noun(self) -> &'static str {
        match (self.is_atomic(), self.writes()) {
            _ if self.is_copy() => "copy",
            (true, true) => "atomic",
            (_, true) => "write",
            (_, false) => "read",
        }
    }

    pub fn verb(self) -> &'static str {
        if self.writes() { "writes" } else { "reads" }
    }
}

/// From the highest bits down: the time on its wave's clock (32), the site (22), the [`Touch`] (5) and the
/// wave (5). Zero is no access, and is before everything.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    /// How many sites a program may have.
    pub const SITES: usize = 1 << 22;

    /// An access by the running step.
    pub fn now(wave: &Wave, touch: Touch) -> Self {
        let rest =
            u64::from(wave.step.site.0) << 10 | u64::from(touch.0) << 5 | u64::from(wave.index);
        Self(rest).at(wave.order.time)
    }

    pub fn at(self, time: u32) -> Self {
        Self(u64::from(time) << 32 | self.0 & 0xFFFF_FFFF)
    }

    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub fn time(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub fn wave(self) -> usize {
        self.0 as usize % 32
    }

    #[inline(always)]
    pub fn touch(self) -> Touch {
        Touch((self.0 >> 5) as u8 % 32)
    }

    pub fn site(self) -> SiteId {
        SiteId(self.0 as u32 >> 10)
    }
}
