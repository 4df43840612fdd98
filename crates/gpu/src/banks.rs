//! LDS banks, and the groups of lanes that a read serves together.
//!
//! AMD's manuals do not list the groups. These are published measurements of one product in each
//! of four families (MI300X, MI350X, W7900 and RX 9070 XT); the others are unknown.

use crate::{Family, Processor, Wave};

/// The width of one bank.
pub const BANK_BYTES: u32 = 4;

/// The groups of a 16-byte read among the first 32 lanes, on CDNA3 and RDNA3.
const PAIRED_QUADS: [u64; 4] = [0x00F0_000F, 0x000F_00F0, 0xF000_0F00, 0x0F00_F000];
/// The same on CDNA4.
const FOURFOLD_QUADS: [u64; 2] = [0x0FF0_F00F, 0xF00F_0FF0];

impl Processor {
    /// The number of LDS banks, if known. Only lanes that hit different dwords of one bank conflict.
    pub fn lds_banks(self) -> Option<u32> {
        self.family().facts().lds_banks
    }

    /// Whether an MFMA operand with elements of `bytes` can be read from LDS by transposing reads.
    pub fn transposes_mfma_operands(self, bytes: u64) -> bool {
        self.family().facts().transposes_mfma_operands && bytes <= 2
    }

    /// The lane masks of the groups in which an LDS read of `bytes` a lane (4, 8 or 16) is
    /// served, or `None` where they are not known. Only lanes of one group can conflict.
    pub fn lds_read_groups(self, wave: Wave, bytes: u32) -> Option<Vec<u64>> {
        use Family::{Cdna3, Cdna4, Rdna3, Rdna4};
        if self.is_generic() || wave != self.default_wave() {
            return None;
        }
        let repeat = |groups: &[u64], period: u32| {
            let starts = (0..wave.lanes()).step_by(period as usize);
            starts
                .flat_map(|start| groups.iter().map(move |group| group << start))
                .collect()
        };
        let runs = |lanes: u32| repeat(&[u64::MAX >> (64 - lanes)], lanes);
        match (self.family(), bytes) {
            (Cdna3 | Rdna3, 16) => Some(repeat(&PAIRED_QUADS, 32)),
            (Cdna4, 16) => Some(repeat(&FOURFOLD_QUADS, 32)),
            (Cdna3 | Cdna4 | Rdna3 | Rdna4, 4 | 8 | 16) => {
                Some(runs(self.lds_banks()? * BANK_BYTES / bytes))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_split_the_wave_into_single_passes_over_the_banks() {
        let mut known = 0;
        for processor in Processor::all() {
            let wave = processor.default_wave();
            for bytes in [4, 8, 16] {
                let Some(groups) = processor.lds_read_groups(wave, bytes) else {
                    continue;
                };
                known += 1;
                assert_eq!(groups.iter().sum::<u64>(), u64::MAX >> (64 - wave.lanes()));
                for group in groups {
                    assert_eq!(
                        group.count_ones() * bytes,
                        processor.lds_banks().unwrap() * BANK_BYTES
                    );
                }
            }
        }
        assert!(known >= 12);
    }

    #[test]
    fn what_was_not_measured_is_unknown() {
        let groups = |name, wave| {
            Processor::from_name(name)
                .unwrap()
                .lds_read_groups(wave, 16)
        };
        assert_eq!(groups("gfx90a", Wave::W64), None);
        assert_eq!(groups("gfx1100", Wave::W64), None);
        assert_eq!(groups("gfx9-4-generic", Wave::W64), None);
    }
}
