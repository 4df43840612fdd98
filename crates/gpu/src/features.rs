//! Small abilities that only some processors have, and that no intrinsic stands for.

use crate::{Family, Generation, Processor};

impl Processor {
    /// Whether workgroups can be launched in clusters.
    pub fn has_clusters(self) -> bool {
        self.generation() >= Generation::Gfx1250
    }

    /// Whether a memory instruction has a bit of its own that marks it non-temporal.
    pub fn has_nontemporal_hint(self) -> bool {
        matches!(self.family(), Family::Cdna3 | Family::Cdna4)
    }

    /// The DPP control by which each lane reads the lane whose index is its own xor `mask`, which is below 16.
    pub fn dpp_xor_control(self, mask: u32) -> Option<u32> {
        const ON_GFX9: [(u32, u32); 6] = [
            (1, 0xB1),
            (2, 0x4E),
            (3, 0x1B),
            (7, 0x141),
            (8, 0x128),
            (15, 0x140),
        ];
        match self.generation() {
            Generation::Gfx9 => ON_GFX9
                .iter()
                .find(|entry| entry.0 == mask)
                .map(|entry| entry.1),
            _ => Some(0x160 + mask),
        }
    }
}
