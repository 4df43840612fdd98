//! Copies from global memory straight into LDS, as the hardware does them.
//!
//! The addresses and lane strides are from the CDNA4 ISA manual, 9.1.9; that older processors agree
//! is assumed. gfx125x is as AMD's emulator rocjitsu models it. Spellings are measured with `llvm-mc`.

use crate::Processor;

/// How a direct copy finds each lane's place in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DirectCopy {
    /// The wave shares one LDS address, and each lane writes [`DirectCopy::lane_stride`] bytes
    /// after the one before. The copy counts in `vmcnt`.
    WaveAddress,
    /// Each lane has its own LDS address. The copy counts in `asynccnt`.
    LaneAddress,
}

impl DirectCopy {
    /// The LDS address by which Triton makes a lane idle.
    pub const IDLE_ADDRESS: u32 = 0x7FFF_FFFF;

    /// The distance in LDS between neighbouring lanes of a [`DirectCopy::WaveAddress`] copy of
    /// `size` bytes a lane, or `None` if no hardware has that size.
    pub const fn lane_stride(size: u32) -> Option<u32> {
        match size {
            1 | 2 | 4 => Some(4),
            12 | 16 => Some(16),
            _ => None,
        }
    }

    /// How many bytes each lane of a [`DirectCopy::WaveAddress`] copy writes: less than a dword
    /// is extended with zeros.
    pub const fn written_bytes(size: u32) -> u32 {
        if size < 4 { 4 } else { size }
    }

    /// Whether copies of `size` bytes a lane can fill a stretch of LDS without gaps or overruns.
    pub fn packs_densely(self, size: u32) -> bool {
        match self {
            Self::WaveAddress => Self::lane_stride(size) == Some(size),
            // Sources disagree on whether a one-byte copy overwrites a whole dword.
            Self::LaneAddress => size >= 4,
        }
    }
}

impl Processor {
    /// The kind of direct copy that the hardware has, if any is known.
    pub fn direct_copy(self) -> Option<DirectCopy> {
        self.generation().facts().direct_copy
    }

    /// Whether the copy from a pointer is spelt `global_load_lds_dword`, and not `global_load_dword ... lds`.
    pub fn names_lds_in_mnemonic(self) -> bool {
        self.family().facts().gfx940_spellings
    }

    /// The assembly of a [`DirectCopy::WaveAddress`] copy, whose address is spelt by `operands`. `policy`
    /// holds the bits of the intrinsic's cache policy.
    pub fn copy_instruction(
        self,
        is_buffer: bool,
        size: u32,
        operands: &str,
        offset: i32,
        policy: u32,
    ) -> String {
        let kind = match size {
            1 => "ubyte",
            2 => "ushort",
            4 => "dword",
            12 => "dwordx3",
            _ => "dwordx4",
        };
        let hints = if self.names_lds_in_mnemonic() {
            &[(1, " sc0"), (2, " nt"), (16, " sc1")][..]
        } else {
            &[(1, " glc"), (2, " slc")]
        };
        let hints: String = hints
            .iter()
            .filter(|(bit, _)| policy & bit != 0)
            .map(|(_, hint)| *hint)
            .collect();
        let rest = match offset {
            0 => format!("{operands}{hints}"),
            _ => format!("{operands} offset:{offset}{hints}"),
        };
        match (is_buffer, self.names_lds_in_mnemonic()) {
            (true, _) => format!("buffer_load_{kind} {rest} lds"),
            (false, true) => format!("global_load_lds_{kind} {rest}"),
            (false, false) => format!("global_load_{kind} {rest} lds"),
        }
    }

    /// The bytes a lane that the hardware can copy directly. A compiler may accept fewer.
    pub fn direct_copy_sizes(self) -> &'static [u32] {
        self.family().facts().direct_copy_sizes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_sizes_can_fill_a_tile() {
        let dense = |name| -> Vec<u32> {
            let processor = Processor::from_name(name).unwrap();
            let sizes = processor.direct_copy_sizes().iter().copied();
            sizes
                .filter(|&size| processor.direct_copy().unwrap().packs_densely(size))
                .collect()
        };
        assert_eq!(dense("gfx942"), [4]);
        assert_eq!(dense("gfx950"), [4, 16]);
        assert_eq!(dense("gfx1250"), [4, 8, 16]);
        assert!(dense("gfx1100").is_empty());
    }
}
