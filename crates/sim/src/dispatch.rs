//! A launch as its waves see it, and the memory that the runtime would provide for it.

use crate::code::Code;
use crate::decode::image::Image;
use crate::grid::Watch;
use crate::launch::Launch;
use crate::memory::device::Device;
use crate::memory::{LDS_APERTURE, STACK_APERTURE};
use crate::program::Target;
use crate::wave::Wave;

pub(crate) const PACKET_BYTES: usize = 64;
const IMPLICIT_BYTES: usize = 256;

pub(crate) struct Dispatch<'a> {
    pub code: &'a Code,
    pub image: &'a Image,
    pub target: Target,
    /// Tells the launches of one program apart.
    pub number: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The threads of a workgroup.
    pub threads: u32,
    /// How many workgroups run.
    pub groups: u64,
    pub chosen: Option<&'a [[u32; 3]]>,
    /// The bytes of LDS, static and dynamic.
    pub lds: u32,
    /// The addresses of the dispatch packet, and of the explicit and implicit arguments.
    pub dispatch: u64,
    pub arguments: u64,
    pub implicit: u64,
    pub argument_bytes: &'a [u8],
    pub memory: Device<'a>,
    /// The region that each parameter points into.
    pub homes: Vec<Option<usize>>,
    pub finds_hazards: bool,
    pub stores_count_in_vmcnt: bool,
    pub limit: u64,
    pub watch: Watch<'a>,
}

impl Dispatch<'_> {
    pub fn waves(&self) -> usize {
        self.threads.div_ceil(self.target.wave.lanes()) as usize
    }

    /// The position in the grid of the workgroup that is `number` in the launch's order.
    pub fn group_id(&self, number: u32) -> [u32; 3] {
        let [across, down, _] = self.grid;
        match self.chosen {
            Some(chosen) => chosen[number as usize],
            None => [
                number % across,
                number / across % down,
                number / across / down,
            ],
        }
    }

    /// The implicit arguments follow the explicit ones, so that a dword never reaches beyond the end.
    pub fn argument_dword(&self, offset: u32) -> u32 {
        u32::from_le_bytes(std::array::from_fn(|byte| {
            self.argument_bytes[offset as usize + byte]
        }))
    }

    /// The region to which the running step's access belongs, if that is known.
    #[inline(always)]
    pub fn home(&self, wave: &Wave) -> Option<usize> {
        self.homes[usize::from(wave.step.home?)]
    }
}

fn put(bytes: &mut [u8], offset: usize, length: usize, value: u64) {
    bytes[offset..][..length].copy_from_slice(&value.to_le_bytes()[..length]);
}

fn dimensions(launch: &Launch) -> u64 {
    let last = (0..3).rfind(|&axis| launch.grid[axis] > 1 || launch.block[axis] > 1);
    last.unwrap_or(0) as u64 + 1
}

/// HSA's kernel dispatch packet (HSA Platform System Architecture 1.2, 2.9.6).
pub(crate) fn packet(launch: &Launch, lds_bytes: u32, arguments: u64) -> [u8; PACKET_BYTES] {
    let mut bytes = [0; PACKET_BYTES];
    put(&mut bytes, 2, 2, dimensions(launch));
    for axis in 0..3 {
        let threads = u64::from(launch.block[axis]);
        put(&mut bytes, 4 + 2 * axis, 2, threads);
        put(
            &mut bytes,
            12 + 4 * axis,
            4,
            threads * u64::from(launch.grid[axis]),
        );
    }
    put(&mut bytes, 28, 4, lds_bytes.into());
    put(&mut bytes, 40, 8, arguments);
    bytes
}

/// The implicit arguments (LLVM's `AMDGPUHSAMetadataStreamer.cpp`, `emitHiddenKernelArgs`). Before code object
/// version 5 they are only the grid's offsets, which are zero, and some pointers.
pub(crate) fn implicit_arguments(
    launch: &Launch,
    is_version_4: bool,
    hostcall: u64,
) -> [u8; IMPLICIT_BYTES] {
    let mut bytes = [0; IMPLICIT_BYTES];
    if is_version_4 {
        put(&mut bytes, 24, 8, hostcall);
        return bytes;
    }
    for axis in 0..3 {
        put(&mut bytes, 4 * axis, 4, launch.grid[axis].into());
        put(&mut bytes, 12 + 2 * axis, 2, launch.block[axis].into());
    }
    put(&mut bytes, 64, 2, dimensions(launch));
    put(&mut bytes, 80, 8, hostcall);
    put(&mut bytes, 120, 4, launch.lds.into());
    put(&mut bytes, 192, 4, STACK_APERTURE >> 32);
    put(&mut bytes, 196, 4, LDS_APERTURE >> 32);
    bytes
}
