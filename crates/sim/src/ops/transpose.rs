//! Loads after which the lanes exchange elements. The layouts are those of AMD's emulator rocjitsu
//! (`ds_transpose.h`).

use wavegate_amdgpu::intrinsic::TransposeLoad;
use wavegate_gpu::Wave;

use super::lanewise::any;
use super::{hazards, unknown_form};
use crate::decode::{Decoder, Pick};
use crate::memory::{Pointer, Semantics};
use crate::register::Reg;
use crate::report::Ran;

/// From a lane and an element of its result, to the lane that loaded it and the element there.
type Source = fn(usize, usize) -> (usize, usize);

/// The elements that each lane gets.
pub(super) fn load(
    d: &mut Decoder,
    load: TransposeLoad,
    mut pointer: Pointer,
    semantics: Semantics,
) -> Ran<Vec<Reg>> {
    use TransposeLoad as T;
    let (bytes, source): (u32, Source) = match load {
        T::DsReadTr16 => (8, |lane, index| {
            (lane & !15 | (4 * index + lane % 16 / 4), lane % 4)
        }),
        T::DsReadTr8 => (8, |lane, index| {
            (lane & !15 | (2 * index + lane % 16 / 8), lane % 8)
        }),
        T::DsReadTr6 => (12, |lane, index| (lane & !15 | index, lane % 16)),
        T::DsReadTr4 => (8, |lane, index| (lane & !15 | index, lane % 16)),
        T::DsLoadTr16 | T::GlobalTr16 => (16, |lane, index| (lane & !7 | index, lane % 8)),
        T::GlobalTr8 => (8, |lane, index| (lane & !7 | index, lane % 8)),
        T::DsLoadTr8 => (8, |lane, index| {
            (
                lane & !15 | (index / 4 * 8 + lane % 16 / 8 * 4 + index % 4),
                lane % 8,
            )
        }),
        T::DsLoadTr6 | T::GlobalTr6 => (12, |lane, index| {
            (index / 4 * 8 + lane / 16 * 4 + index % 4, lane % 16)
        }),
        T::DsLoadTr4 | T::GlobalTr4 => (8, |lane, index| {
            (index / 8 * 16 + lane / 16 * 8 + index % 8, lane % 16)
        }),
    };
    let is_cdna = matches!(
        load,
        T::DsReadTr16 | T::DsReadTr8 | T::DsReadTr6 | T::DsReadTr4
    );
    // In wave64 on gfx12 only lanes 0 to 31 load, and each half of the wave gets half of the elements.
    let is_halved = d.target.wave == Wave::W64 && !is_cdna;
    if is_halved {
        if !matches!(load, T::GlobalTr8 | T::GlobalTr16) {
            return unknown_form();
        }
        let lane = d.lane_id();
        pointer = pointer.only_if(any(d, 1, [lane], |[lane]| (lane < 32).into()));
    }
    let width = load.element_bits();
    let loaded = (bytes * 8 / width) as usize;
    let dwords = d.load_dwords(pointer, bytes, semantics);
    let elements = d.repack(&dwords, &vec![32; dwords.len()], &vec![width; loaded]);
    let count = if is_halved { loaded / 2 } else { loaded };
    let element = |index| {
        d.shuffle_fixed(&elements, move |exec, lane| {
            let (from, element) = if is_halved {
                source(lane % 32, lane / 32 * count + index)
            } else {
                source(lane, index)
            };
            if exec >> (from % 64) & 1 == 1 {
                Pick::Lane(element, from % 64)
            } else {
                Pick::Undefined(&hazards::INACTIVE_LANE)
            }
        })
    };
    Ok((0..count).map(element).collect())
}
