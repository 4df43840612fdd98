//! Buffer descriptors: where their fields lie, and which range check word 3 selects.
//!
//! The fields of gfx9 are from the CDNA4 ISA manual, 9.1.5 and 9.1.8. `OOB_SELECT` and gfx125x are as
//! AMD's emulator rocjitsu models them (`addr_calc_buffer.h`, `cdna5/addr_calc.cpp`). The values of
//! word 3 are those of Composable Kernel, rocKE and Triton. What LLVM makes of `flags` is measured.

use crate::Processor;

/// A layout of the 128-bit buffer descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DescriptorFormat {
    /// gfx9: one kind of range check.
    Gfx9,
    /// gfx10: bits 29:28 of word 3 select the range check.
    Gfx10,
    /// gfx11 and gfx120x: as gfx10, with a narrower format field.
    Gfx11,
    /// gfx125x: a 57-bit base and a 45-bit size.
    Gfx1250,
}

/// What an access with an index is checked against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexCheck {
    /// The index must be less than `num_records`.
    Index,
    /// The same, and the access must end within the stride.
    IndexAndStride,
    /// Everything is in range unless `num_records` is 0.
    Unchecked,
    /// The access must end within `num_records` bytes of its record's start; the index is not looked at.
    Offset,
}

/// What happens to accesses through a raw descriptor: stride 0, no index and no swizzle.
/// An access out of range loads zero, and its store is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RangeCheck {
    /// Each dword, or smaller access, is kept if it ends within `num_records` bytes.
    Raw,
    /// As `Raw`, but an access of several dwords that crosses the end keeps one dword fewer.
    RawShortTail,
    /// Everything is in range unless `num_records` is 0.
    Unchecked,
    /// Nothing is in range: the check is against the stride, which is 0.
    AlwaysOut,
    /// The descriptor counts as bound to no buffer, so nothing is in range.
    Unbound,
    /// No source says what the hardware does.
    Unknown,
}

impl DescriptorFormat {
    /// Word 3 for a raw, range-checked buffer: the `flags` of `llvm.amdgcn.make.buffer.rsrc`.
    pub fn raw_word3(self) -> u32 {
        match self {
            Self::Gfx9 => 0x0002_7000,
            Self::Gfx10 | Self::Gfx11 => 0x3101_4000,
            Self::Gfx1250 => 0,
        }
    }

    /// The bits of word 3 that the `flags` of `llvm.amdgcn.make.buffer.rsrc` become.
    pub fn word3_from_flags(self, flags: u32) -> u32 {
        match self {
            Self::Gfx1250 => flags << 28,
            _ => flags,
        }
    }

    /// The range check that word 3 selects for a raw buffer.
    pub fn range_check(self, word3: u32) -> RangeCheck {
        let field = |low: u32, width: u32| word3 >> low & ((1 << width) - 1);
        match self {
            Self::Gfx9 if field(15, 4) == 0 => RangeCheck::Unbound,
            Self::Gfx9 => RangeCheck::Raw,
            Self::Gfx10 if field(12, 7) == 0 => RangeCheck::Unbound,
            Self::Gfx11 if field(12, 6) == 0 => RangeCheck::Unbound,
            Self::Gfx10 | Self::Gfx11 => match field(28, 2) {
                0 if self == Self::Gfx11 => RangeCheck::AlwaysOut,
                0 => RangeCheck::Unknown,
                // Mode 1 tests only the index, which is 0 in a raw access.
                1 | 2 => RangeCheck::Unchecked,
                _ => RangeCheck::Raw,
            },
            Self::Gfx1250 if field(30, 2) != 0 => RangeCheck::Unbound,
            Self::Gfx1250 if field(28, 2) != 0 => RangeCheck::Unknown,
            Self::Gfx1250 => RangeCheck::RawShortTail,
        }
    }

    /// The range check of an indexed access through a descriptor with this word 3, by its `OOB_SELECT`
    /// (RDNA3 ISA manual, 9.4.1, "Range Checking"). gfx9 has no selector, and gfx1250 one of a single bit.
    pub fn index_check(self, word3: u32) -> IndexCheck {
        match self {
            Self::Gfx9 => IndexCheck::Index,
            Self::Gfx10 | Self::Gfx11 => match word3 >> 28 & 3 {
                0 => IndexCheck::IndexAndStride,
                1 => IndexCheck::Index,
                2 => IndexCheck::Unchecked,
                _ => IndexCheck::Offset,
            },
            Self::Gfx1250 if word3 >> 29 & 1 == 1 => IndexCheck::IndexAndStride,
            Self::Gfx1250 => IndexCheck::Index,
        }
    }

    /// What goes wrong with a raw buffer whose word 3 is `word3`, where that is another generation's.
    pub fn misreads(self, word3: u32) -> Option<&'static str> {
        let suits = |other: Self| other.range_check(word3) == RangeCheck::Raw;
        match self.range_check(word3) {
            RangeCheck::AlwaysOut => {
                Some("makes every access out of range: loads give zero, and stores are dropped")
            }
            RangeCheck::Unbound => {
                Some("counts as bound to no buffer: loads give zero, and stores are dropped")
            }
            RangeCheck::Unknown if self == Self::Gfx10 => {
                Some("selects the range check of structured buffers, as gfx9's value does")
            }
            _ if self == Self::Gfx9 && suits(Self::Gfx11) => {
                Some("is in the layout of gfx10 and later, and sets reserved bits")
            }
            _ if self == Self::Gfx1250 && (suits(Self::Gfx9) || suits(Self::Gfx11)) => {
                Some("is in an older layout, and is read as a stride")
            }
            _ => None,
        }
    }

    /// The width of the base address, which starts at bit 0.
    pub fn base_bits(self) -> u32 {
        if self == Self::Gfx1250 { 57 } else { 48 }
    }

    /// The lowest bit and the width of `num_records`.
    pub fn num_records_field(self) -> (u32, u32) {
        if self == Self::Gfx1250 {
            (57, 45)
        } else {
            (64, 32)
        }
    }

    /// The lowest bit and the width of the stride.
    pub fn stride_field(self) -> (u32, u32) {
        if self == Self::Gfx1250 {
            (108, 14)
        } else {
            (48, 14)
        }
    }
}

impl Processor {
    /// The layout of buffer descriptors, where it is known.
    pub fn descriptor_format(self) -> Option<DescriptorFormat> {
        self.generation().facts().descriptor_format
    }
}

#[cfg(test)]
mod tests {
    use super::DescriptorFormat::*;
    use super::*;

    #[test]
    fn the_values_in_use_select_the_raw_check() {
        for (format, word3) in [(Gfx9, 0x2_0000), (Gfx10, 0x3102_7000), (Gfx11, 0x3100_4000)] {
            assert_eq!(format.range_check(word3), RangeCheck::Raw);
            assert_eq!(format.range_check(format.raw_word3()), RangeCheck::Raw);
        }
        let ported = Gfx1250.word3_from_flags(Gfx11.raw_word3());
        assert_eq!(Gfx1250.range_check(ported), RangeCheck::RawShortTail);
    }

    #[test]
    fn other_values_change_the_check() {
        assert_eq!(Gfx11.range_check(Gfx9.raw_word3()), RangeCheck::AlwaysOut);
        assert_eq!(Gfx11.range_check(0x2102_7000), RangeCheck::Unchecked);
        assert_eq!(Gfx9.range_check(0x3100_4000), RangeCheck::Unbound);
    }
}
