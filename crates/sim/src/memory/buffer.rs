//! Accesses through a buffer descriptor, and their range check.

use wavegate_gpu::{DescriptorFormat, IndexCheck, RangeCheck};
use wavegate_ir::Operand;

use super::locate::{Visit, locate_each, locate_global};
use super::{Access, Span};
use crate::bits::{first_bit, lanes_where, low_bits};
use crate::decode::Decoder;
use crate::group::Group;
use crate::observers::{address, undefined};
use crate::register::{Reg, Row};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// The operands of one buffer access.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    format: DescriptorFormat,
    pub(super) descriptor: [Reg; 2],
    pub index: Option<Reg>,
    lane_offset: Reg,
    /// `soffset`.
    pub wave_offset: Reg,
    /// The instruction's own offset.
    pub fixed: u32,
    pub(super) only_if: Option<Reg>,
    /// What the two offsets would be if no 32-bit arithmetic had wrapped.
    exact: Option<[Reg; 2]>,
}

/// The fields of a descriptor.
struct Descriptor {
    base: u64,
    records: u64,
    stride: u64,
    word3: u32,
}

impl Descriptor {
    #[inline(always)]
    fn new(format: DescriptorFormat, [low, high]: [u64; 2]) -> Self {
        let bits = u128::from(high) << 64 | u128::from(low);
        let field = |(low, width): (u32, u32)| (bits >> low) as u64 & low_bits(width);
        Self {
            base: field((0, format.base_bits())),
            records: field(format.num_records_field()),
            stride: field(format.stride_field()),
            word3: (bits >> 96) as u32,
        }
    }
}

impl Buffer {
    pub fn at(d: &mut Decoder, descriptor: [Reg; 2], lane_offset: Reg) -> Ran<Self> {
        let processor = d.target.processor;
        let Some(format) = processor.descriptor_format() else {
            return not_simulated(format!("a buffer descriptor on {processor}"));
        };
        Ok(Self {
            format,
            descriptor,
            index: None,
            lane_offset,
            wave_offset: Reg::ZERO,
            fixed: 0,
            only_if: None,
            exact: None,
        })
    }

    /// From a descriptor and the operands that follow it: perhaps an index, then both offsets.
    pub fn of(d: &mut Decoder, descriptor: &Operand, offsets: &[Operand]) -> Ran<Self> {
        let (&[low, high], [index @ .., lane_offset, wave_offset]) =
            (&d.split(descriptor, 64)?[..], offsets)
        else {
            return not_simulated("this form of buffer access");
        };
        let index = index.first().map(|index| d.scalar(index)).transpose()?;
        let lane_offset = d.scalar(lane_offset)?;
        let wave_offset = d.scalar(wave_offset)?;
        let offsets = [lane_offset, wave_offset];
        let exact = offsets.iter().any(|&offset| d.exact(offset).is_some());
        let exact = exact.then(|| offsets.map(|offset| d.exact(offset).unwrap_or(offset)));
        Ok(Self {
            index,
            wave_offset,
            exact,
            ..Self::at(d, [low, high], lane_offset)?
        })
    }

    /// The registers that it reads beside the descriptor.
    pub(super) fn other_registers(&self) -> Vec<Reg> {
        let optional = self
            .index
            .into_iter()
            .chain(self.only_if)
            .chain(self.exact.into_iter().flatten());
        [self.lane_offset, self.wave_offset]
            .into_iter()
            .chain(optional)
            .collect()
    }

    /// Where the descriptor or `soffset` differs between lanes, LLVM loops over their values, as this does.
    #[inline(always)]
    pub(super) fn locate(
        &self,
        wave: &mut Wave,
        group: &mut Group,
        access: &Access,
        writes: bool,
        visit: Visit,
    ) -> Ran<u64> {
        let mut rest = self.only_if.map_or(wave.exec, |flag| wave.ballot(flag));
        let scalars = [self.descriptor[0], self.descriptor[1], self.wave_offset];
        undefined::check_address(wave, group, self.lane_offset, rest);
        let mut offsets: Row = *wave.row(self.lane_offset);
        offsets
            .iter_mut()
            .for_each(|offset| *offset = offset.wrapping_add(self.fixed));
        let mut negative = 0;
        while rest != 0 {
            let mut mask = rest;
            let mut values = [0; 3];
            for (value, &register) in values.iter_mut().zip(&scalars) {
                undefined::check_address(wave, group, register, rest);
                *value = wave.lane(register, first_bit(rest));
                mask = wave.lanes_equal(register, mask, *value);
            }
            rest &= !mask;
            let descriptor = Descriptor::new(self.format, [values[0], values[1]]);
            let start = values[2] + u64::from(access.offset);
            let span = Span {
                base: descriptor.base + start,
                offsets: &offsets,
                mask,
                bytes: access.bytes,
                first_row: 0,
            };
            if self.is_structured(&descriptor) {
                self.locate_structured(wave, group, &descriptor, &span, writes, visit)?;
                continue;
            }
            if let Some(exact) = self.exact {
                let offsets = [self.lane_offset, self.wave_offset];
                address::check_wrapped_offset(
                    wave,
                    group,
                    (descriptor.base, descriptor.records),
                    offsets,
                    exact,
                    mask,
                );
            }
            let dropped = self.locate_raw(wave, group, &descriptor, &span, writes, visit)?;
            if dropped != 0 {
                let dropped = Span {
                    mask: dropped,
                    ..span
                };
                let mask = address::negative_lanes(descriptor.records, &dropped);
                negative |= match writes {
                    true => address::lost_stores(group, descriptor.base, &Span { mask, ..span }),
                    false => mask,
                };
            }
        }
        Ok(negative)
    }

    /// With a stride of 0, only the `OOB_SELECT` of gfx10 to gfx120x can make the index count.
    #[inline(always)]
    fn is_structured(&self, descriptor: &Descriptor) -> bool {
        let has_selector = matches!(
            self.format,
            DescriptorFormat::Gfx10 | DescriptorFormat::Gfx11
        );
        let checks_index = || self.format.index_check(descriptor.word3) == IndexCheck::Index;
        descriptor.stride != 0 || self.index.is_some() && has_selector && checks_index()
    }

    fn range_check(&self, descriptor: &Descriptor) -> Ran<RangeCheck> {
        match self.format.range_check(descriptor.word3) {
            RangeCheck::Unknown => not_simulated(format!(
                "the range check of a descriptor whose word 3 is {:#010x}",
                descriptor.word3
            )),
            known => Ok(known),
        }
    }

    /// Visits what is in range, and returns the lanes of which nothing is.
    #[inline(always)]
    fn locate_raw(
        &self,
        wave: &mut Wave,
        group: &mut Group,
        descriptor: &Descriptor,
        span: &Span,
        writes: bool,
        visit: Visit,
    ) -> Ran<u64> {
        let check = self.range_check(descriptor)?;
        let start = span.base - descriptor.base;
        // The lanes for which the first `bytes` bytes end within the buffer.
        let ending_within = |bytes: u32| match check {
            RangeCheck::Raw | RangeCheck::RawShortTail => {
                let last = descriptor.records.checked_sub(start + u64::from(bytes));
                last.map_or(0, |last| {
                    span.lanes_within(0, last.min(u32::MAX.into()) as u32)
                })
            }
            RangeCheck::Unchecked if descriptor.records != 0 => span.mask,
            _ => 0,
        };
        let whole = ending_within(span.bytes);
        if whole != 0 {
            locate_global(
                wave,
                group,
                &Span {
                    mask: whole,
                    ..*span
                },
                writes,
                visit,
            )?;
        }
        let mut dropped = span.mask & !whole;
        if dropped == 0 {
            return Ok(0);
        }
        let margin = if check == RangeCheck::RawShortTail {
            8
        } else {
            4
        };
        for row in 0..(span.bytes / 4).saturating_sub(1) {
            let mask = ending_within(4 * row + margin) & !whole;
            if mask == 0 {
                break;
            }
            dropped &= !mask;
            let base = span.base + u64::from(4 * row);
            let dword = Span {
                base,
                mask,
                bytes: 4,
                first_row: row as usize,
                ..*span
            };
            locate_global(wave, group, &dword, writes, visit)?;
        }
        Ok(dropped)
    }

    fn locate_structured(
        &self,
        wave: &mut Wave,
        group: &mut Group,
        descriptor: &Descriptor,
        span: &Span,
        writes: bool,
        visit: Visit,
    ) -> Ran {
        if self.format.range_check(descriptor.word3) == RangeCheck::Unbound {
            return Ok(());
        }
        let Some(index) = self.index else {
            return not_simulated("a raw access through a descriptor with a stride");
        };
        undefined::check_address(wave, group, index, span.mask);
        let indices = *wave.row(index);
        let has_record = lanes_where(|lane| u64::from(indices[lane]) < descriptor.records);
        let ending_within = |bytes: u64| {
            lanes_where(|lane| {
                span.address(lane) - descriptor.base + u64::from(span.bytes) <= bytes
            })
        };
        let in_range = match self.format.index_check(descriptor.word3) {
            IndexCheck::Index => has_record,
            IndexCheck::IndexAndStride => has_record & ending_within(descriptor.stride),
            IndexCheck::Unchecked if descriptor.records == 0 => 0,
            IndexCheck::Unchecked => u64::MAX,
            IndexCheck::Offset => ending_within(descriptor.records),
        };
        let mask = span.mask & in_range;
        let addresses = std::array::from_fn(|lane| {
            span.address(lane) + u64::from(indices[lane]) * descriptor.stride
        });
        locate_each(
            wave,
            group,
            &addresses,
            &Span { mask, ..*span },
            writes,
            visit,
        )
    }
}
