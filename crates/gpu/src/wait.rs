//! The operand of `s_waitcnt`, whose fields move between generations.
//!
//! The fields are measured, by assembling each wait with `llvm-mc` 22.

use std::fmt;

use crate::{Generation, Processor};

/// How many operations of each kind may still be in flight after a wait. `None` does not wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Waitcnt {
    /// Vector memory: loads, direct copies and, on gfx9, stores.
    pub vmcnt: Option<u32>,
    /// Exports.
    pub expcnt: Option<u32>,
    /// LDS, scalar memory and messages.
    pub lgkmcnt: Option<u32>,
}

/// Prints as the assembler does, `vmcnt(0) lgkmcnt(1)`, or `no wait`.
impl fmt::Display for Waitcnt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let waits: Vec<String> = [
            ("vmcnt", self.vmcnt),
            ("expcnt", self.expcnt),
            ("lgkmcnt", self.lgkmcnt),
        ]
        .into_iter()
        .filter_map(|(name, count)| Some(format!("{name}({})", count?)))
        .collect();
        if waits.is_empty() {
            f.write_str("no wait")
        } else {
            f.write_str(&waits.join(" "))
        }
    }
}

/// A layout of the operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaitEncoding {
    /// gfx9.
    Gfx9,
    /// gfx10: as gfx9, with two more bits of `lgkmcnt`.
    Gfx10,
    /// gfx11, and the `s_waitcnt` that gfx120x still accepts.
    Gfx11,
}

/// The bits that hold one counter, its lowest bit in the mask's lowest.
#[derive(Clone, Copy)]
struct Field(u16);

impl Field {
    fn positions(self) -> impl Iterator<Item = (usize, u32)> {
        (0..u16::BITS)
            .filter(move |bit| self.0 >> bit & 1 == 1)
            .enumerate()
    }

    /// The value of all ones, which does not wait.
    fn no_wait(self) -> u32 {
        (1 << self.0.count_ones()) - 1
    }

    fn encode(self, count: Option<u32>) -> u16 {
        let value = count.map_or(self.no_wait(), |count| count.min(self.no_wait()));
        self.positions()
            .map(|(from, to)| ((value >> from & 1) as u16) << to)
            .sum()
    }

    fn decode(self, bits: u16) -> Option<u32> {
        let value = self
            .positions()
            .map(|(to, from)| u32::from(bits >> from & 1) << to)
            .sum();
        (value != self.no_wait()).then_some(value)
    }
}

impl WaitEncoding {
    /// Every layout.
    pub const ALL: [WaitEncoding; 3] = [Self::Gfx9, Self::Gfx10, Self::Gfx11];

    /// The generation that brought in this layout.
    pub fn generation(self) -> Generation {
        match self {
            Self::Gfx9 => Generation::Gfx9,
            Self::Gfx10 => Generation::Gfx10,
            Self::Gfx11 => Generation::Gfx11,
        }
    }

    /// The operand for a wait. A count that the counter can never exceed does not wait.
    pub fn encode(self, wait: Waitcnt) -> u16 {
        let [vm, exp, lgkm] = self.fields();
        vm.encode(wait.vmcnt) | exp.encode(wait.expcnt) | lgkm.encode(wait.lgkmcnt)
    }

    /// What an operand waits for. Bits outside the fields are ignored.
    pub fn decode(self, bits: u16) -> Waitcnt {
        let [vmcnt, expcnt, lgkmcnt] = self.fields().map(|field| field.decode(bits));
        Waitcnt {
            vmcnt,
            expcnt,
            lgkmcnt,
        }
    }

    /// The bits that belong to no field.
    pub fn unused_bits(self) -> u16 {
        !self.encode(Waitcnt::default())
    }

    fn fields(self) -> [Field; 3] {
        match self {
            Self::Gfx9 => [0xC00F, 0x0070, 0x0F00],
            Self::Gfx10 => [0xC00F, 0x0070, 0x3F00],
            Self::Gfx11 => [0xFC00, 0x0007, 0x03F0],
        }
        .map(Field)
    }
}

impl Processor {
    /// How `s_waitcnt` is read, or `None` where the instruction is gone or its layout unknown.
    pub fn wait_encoding(self) -> Option<WaitEncoding> {
        self.generation().facts().wait_encoding
    }

    /// Whether each counter has a wait instruction of its own (`s_wait_loadcnt`, `s_wait_dscnt`).
    pub fn has_split_waits(self) -> bool {
        self.generation().facts().split_waits
    }

    /// Whether LLVM waits for all its own memory operations before a barrier, as the hardware needs.
    pub fn drains_before_barrier(self) -> bool {
        self.family().facts().drains_before_barrier
    }

    /// Whether stores to global memory count in `vmcnt` together with loads.
    pub fn stores_count_in_vmcnt(self) -> bool {
        self.generation().facts().stores_count_in_vmcnt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_waits_have_their_known_operands() {
        let operands = |vmcnt, lgkmcnt| {
            WaitEncoding::ALL.map(|layout| {
                layout.encode(Waitcnt {
                    vmcnt,
                    expcnt: None,
                    lgkmcnt,
                })
            })
        };
        assert_eq!(operands(Some(0), None), [0x0F70, 0x3F70, 0x03F7]);
        assert_eq!(operands(None, Some(0)), [0xC07F, 0xC07F, 0xFC07]);
        assert_eq!(operands(Some(17), Some(0)), [0x4071, 0x4071, 0x4407]);
        assert_eq!(operands(Some(64), Some(64)), operands(None, None));
        assert_eq!(
            WaitEncoding::Gfx11.decode(0x0F70).to_string(),
            "vmcnt(3) expcnt(0) lgkmcnt(55)"
        );
    }

    #[test]
    fn decoding_loses_only_unused_bits() {
        for layout in WaitEncoding::ALL {
            for bits in (0..=u16::MAX).step_by(7) {
                assert_eq!(
                    layout.encode(layout.decode(bits)),
                    bits & !layout.unused_bits()
                );
            }
        }
    }
}
