//! gfx1250's tensor data mover, which copies a tile between a tensor and LDS, and its barriers in LDS.
//!
//! The descriptor is that of the CDNA5 ISA manual, 10.11, as AMD's emulator rocjitsu reads it (`tensor_dma.h`).

use wavegate_ir::Operand;

use super::unknown_form;
use crate::bits::low_bits;
use crate::counters::Counter;
use crate::decode::Decoder;
use crate::group::Group;
use crate::memory::{Address, Pointer, Semantics};
use crate::register::Reg;
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// The first bit of each of the descriptor's four groups of SGPRs, and the dwords of all.
const GROUPS: [u32; 4] = [0, 128, 384, 512];
const DWORDS: usize = 20;

const MAX_RANK: usize = 5;

/// A descriptor, decoded. Sizes, strides and indices count elements, and dimension 0 is contiguous.
struct Tile {
    lds: u32,
    global: u64,
    element_bytes: u64,
    tensor: [u64; MAX_RANK],
    tile: [u64; MAX_RANK],
    strides: [u64; MAX_RANK],
    /// The rows that a gather names.
    indices: Option<Vec<u64>>,
    /// After how many bytes a load skips how many in LDS.
    padding: Option<(u64, u64)>,
}

/// One row of a tile.
struct Row {
    global: u64,
    /// How many of its bytes lie within the tensor. A load fills the rest with zeros.
    inside: u64,
}

impl Tile {
    /// `None` for a descriptor that is switched off.
    fn of(dwords: &[u32; DWORDS]) -> Ran<Option<Self>> {
        let field = |group: usize, low: u32, width: u32| {
            let low = GROUPS[group] + low;
            let covering = dwords[low as usize / 32..].iter().take(3).rev();
            let joined = covering.fold(0, |all, &dword| all << 32 | u128::from(dword));
            (joined >> (low % 32)) as u64 & low_bits(width)
        };
        if field(0, 0, 2) == 0 {
            return Ok(None);
        }
        let is_gather = field(0, 31, 1) == 1;
        if !is_gather && field(1, 19, 1) == 1 {
            return not_simulated("a tensor copy that iterates");
        }
        let mut tile = Self {
            lds: field(0, 32, 32) as u32,
            global: field(0, 64, 57),
            element_bytes: 1 << field(1, 16, 2),
            tensor: [
                field(1, 48, 32),
                field(1, 80, 32),
                field(2, 0, 32),
                field(2, 32, 32),
                field(3, 48, 32),
            ],
            tile: [
                field(1, 112, 16),
                field(1, 128, 16),
                field(1, 144, 16),
                field(2, 112, 16),
                field(3, 80, 16),
            ],
            strides: [
                1,
                field(1, 160, 48),
                field(1, 208, 48),
                field(2, 64, 48),
                field(3, 0, 48),
            ],
            indices: None,
            padding: (field(1, 20, 1) == 1)
                .then(|| (8 << field(1, 22, 3), 4 * (field(1, 25, 7) + 1))),
        };
        let mut rank = tile
            .tile
            .iter()
            .rposition(|&size| size != 0)
            .map_or(1, |last| last + 1);
        if is_gather {
            let width = if field(0, 30, 1) == 1 { 32 } else { 16 };
            tile.tile[1] = tile.tile[1].min(256 / u64::from(width));
            tile.indices = Some(
                (0..tile.tile[1] as u32)
                    .map(|row| field(2, row * width, width))
                    .collect(),
            );
            rank = 2;
        }
        tile.tile[rank..].fill(1);
        tile.tensor[rank..].fill(1);
        Ok(Some(tile))
    }

    fn row_bytes(&self) -> u64 {
        self.tile[0] * self.element_bytes
    }

    fn rows(&self) -> u64 {
        self.tile[1..].iter().product::<u64>() * u64::from(self.tile[0] != 0)
    }

    fn row(&self, mut number: u64) -> Row {
        let mut row = Row {
            global: self.global,
            inside: self.tile[0].min(self.tensor[0]) * self.element_bytes,
        };
        for dimension in 1..MAX_RANK {
            let mut index = number % self.tile[dimension];
            number /= self.tile[dimension];
            if let (1, Some(indices)) = (dimension, &self.indices) {
                index = indices[index as usize];
            }
            let distance = index.wrapping_mul(self.strides[dimension] * self.element_bytes);
            row.global = row.global.wrapping_add(distance);
            if index >= self.tensor[dimension] {
                row.inside = 0;
            }
        }
        row
    }

    fn load(&self, wave: &mut Wave, group: &mut Group) -> Ran {
        let mut copy = group.start_copy(wave, Counter::Tensor);
        let mut bytes = vec![0; self.row_bytes() as usize];
        let (interval, skipped) = self.padding.unwrap_or((u64::MAX, 0));
        let mut written = 0;
        for number in 0..self.rows() {
            let row = self.row(number);
            bytes.fill(0);
            if row.inside != 0 {
                group.read(
                    wave,
                    Address::Global(row.global),
                    &mut bytes[..row.inside as usize],
                )?;
            }
            let mut rest = &bytes[..];
            while !rest.is_empty() {
                let length = (interval - written % interval).min(rest.len() as u64);
                let offset = written + written / interval * skipped;
                let piece;
                (piece, rest) = rest.split_at(length as usize);
                group.write_copy(
                    wave,
                    &mut copy,
                    self.lds.saturating_add(offset as u32),
                    piece,
                )?;
                written += length;
            }
        }
        wave.issue(copy);
        Ok(())
    }

    /// A store ignores the padding.
    fn store(&self, wave: &mut Wave, group: &mut Group) -> Ran {
        for number in 0..self.rows() {
            let row = self.row(number);
            let lds = self.lds.saturating_add((number * self.row_bytes()) as u32);
            if row.inside != 0 {
                group.move_bytes(
                    wave,
                    Address::Global(row.global),
                    Address::Lds(lds),
                    row.inside as _,
                )?;
            }
        }
        let copy = group.start_copy(wave, Counter::Tensor);
        wave.issue(copy);
        Ok(())
    }
}

pub(super) fn copy(d: &mut Decoder, groups: &[Operand], to_lds: bool) -> Ran {
    let mut registers = Vec::new();
    for group in groups.iter().take(GROUPS.len()) {
        registers.extend(d.split(group, 32)?);
    }
    if registers.len() > DWORDS {
        return unknown_form();
    }
    let lds_bytes = u64::from(d.target.processor.lds_bytes());
    d.effect(&registers.clone(), &[], move |wave, group| {
        let mut dwords = [0; DWORDS];
        for (dword, &register) in dwords.iter_mut().zip(&registers) {
            *dword = wave.first(register) as u32;
        }
        let Some(tile) = Tile::of(&dwords)? else {
            let copy = group.start_copy(wave, Counter::Tensor);
            wave.issue(copy);
            return Ok(());
        };
        if tile.rows().saturating_mul(tile.row_bytes()) > lds_bytes {
            return not_simulated("a tensor copy of a tile that is larger than all LDS");
        }
        group.spend(tile.rows() as _)?;
        if to_lds {
            tile.load(wave, group)
        } else {
            tile.store(wave, group)
        }
    });
    Ok(())
}

/// Arrives `count` times at a barrier in LDS, and gives its old state. Without a count it arrives once,
/// when the wave's asynchronous copies are done.
pub(super) fn arrive(d: &mut Decoder, pointer: Pointer, count: Option<Reg>) -> Ran<Vec<Reg>> {
    let arrivals = count.unwrap_or_else(|| {
        d.wait(Counter::Async, 0);
        d.constant(1)
    });
    let old = d.update(
        pointer,
        8,
        [arrivals; 2],
        Semantics::RELAXED,
        |old, [count, _]| after_arrivals(old, count as u32),
    )?;
    Ok(Vec::from_iter(count.map(|_| old)))
}

/// A barrier holds the arrivals that are pending in bits 0 to 28, its phase above them, and the count that
/// a phase starts with in bits 32 to 47 (CDNA5 ISA, 11.2.2).
fn after_arrivals(state: u64, count: u32) -> u64 {
    const PENDING: u32 = (1 << 29) - 1;
    let mut low = (state as u32).wrapping_sub(count);
    if low >> 28 & 1 == 1 {
        low = low & !PENDING | u32::from((state >> 32) as u16);
    }
    state >> 32 << 32 | u64::from(low)
}
