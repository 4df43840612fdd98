//! The names of direct copies.

use wavegate_amdgpu::intrinsic::{CopyForm, IntrinsicId};

/// The copy of `size` bytes a lane in which each lane has its own LDS address.
pub fn lane_address_intrinsic(size: u32) -> String {
    IntrinsicId::Copy(CopyForm::LaneAddress { size })
        .name()
        .into()
}
