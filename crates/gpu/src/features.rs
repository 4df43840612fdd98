//! Small abilities that only some processors have, and that no intrinsic stands for.

use crate::Processor;

impl Processor {
    /// Whether workgroups can be launched in clusters.
    pub fn has_clusters(self) -> bool {
        self.generation().facts().clusters
    }

    /// Whether a memory instruction has a bit of its own that marks it non-temporal.
    pub fn has_nontemporal_hint(self) -> bool {
        self.family().facts().gfx940_spellings
    }

    /// Whether DPP has `row_xmask`, and lacks `row_bcast` and the whole-wave shifts.
    pub fn has_dpp_row_xmask(self) -> bool {
        self.generation().facts().dpp_row_xmask
    }

    /// Whether its image ops have LWE and no TFE.
    pub fn lacks_tfe(self) -> bool {
        self.family().facts().lacks_tfe
    }

    /// Whether it has accumulation registers.
    pub fn has_agprs(self) -> bool {
        self.family().facts().agprs
    }

    /// Whether it has this DPP control. The values are those of LLVM's `DppCtrl`, in SIDefines.h.
    pub fn has_dpp_control(self, control: u32) -> bool {
        match control {
            // quad_perm, row_shl, row_shr, row_ror and the mirrors.
            0..=0xFF | 0x101..=0x10F | 0x111..=0x11F | 0x121..=0x12F | 0x140 | 0x141 => true,
            // The whole-wave shifts and rotations, and row_bcast.
            0x130 | 0x134 | 0x138 | 0x13C | 0x142 | 0x143 => !self.has_dpp_row_xmask(),
            0x150..=0x15F => self.family().facts().dpp_row_share,
            0x160..=0x16F => self.has_dpp_row_xmask(),
            _ => false,
        }
    }

    /// The DPP control by which each lane reads the lane whose index is its own xor `mask`, which is below 16.
    pub fn dpp_xor_control(self, mask: u32) -> Option<u32> {
        const ROW_XMASK: u32 = 0x160;
        if self.has_dpp_row_xmask() {
            return Some(ROW_XMASK + mask);
        }
        match mask {
            1 => Some(0xB1),   // quad_perm:[1,0,3,2]
            2 => Some(0x4E),   // quad_perm:[2,3,0,1]
            3 => Some(0x1B),   // quad_perm:[3,2,1,0]
            7 => Some(0x141),  // row_half_mirror
            8 => Some(0x128),  // row_ror:8
            15 => Some(0x140), // row_mirror
            _ => None,
        }
    }
}
