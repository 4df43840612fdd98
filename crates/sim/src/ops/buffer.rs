//! Buffer descriptors, their range check, and the accesses through them.

use wavegate_gpu::{DescriptorFormat, RangeCheck};
use wavegate_ir::{Operand, RmwOp, space};

use super::{Decoded, Op};
use crate::decode::{Decoder, Pointer};
use crate::lds::Writer;
use crate::memory::Address;
use crate::program::{Reg, low_bits};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// The bit of the cache policy that asks for a swizzled access, before gfx12.
const SWIZZLE: u64 = 8;

/// The operands of one buffer access.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    format: DescriptorFormat,
    descriptor: [Reg; 2],
    pub index: Option<Reg>,
    lane_offset: Reg,
    pub wave_offset: Reg,
    /// The instruction's own offset.
    pub fixed: u32,
}

fn format(d: &Decoder) -> Ran<DescriptorFormat> {
    d.launch.processor.descriptor_format().map_or_else(
        || not_simulated(format!("a buffer descriptor on {}", d.launch.processor)),
        Ok,
    )
}

impl Buffer {
    pub fn at(d: &mut Decoder, descriptor: [Reg; 2], lane_offset: Reg) -> Ran<Self> {
        Ok(Self {
            format: format(d)?,
            descriptor,
            index: None,
            lane_offset,
            wave_offset: d.constant(0),
            fixed: 0,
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
        Ok(Self {
            index,
            wave_offset,
            ..Self::at(d, [low, high], lane_offset)?
        })
    }

    pub fn registers(&self) -> Vec<Reg> {
        [
            self.descriptor[0],
            self.descriptor[1],
            self.lane_offset,
            self.wave_offset,
        ]
        .into_iter()
        .chain(self.index)
        .collect()
    }

    /// The address of the `length` bytes at `offset` in `lane`'s access of `whole` bytes.
    pub fn address(
        &self,
        wave: &Wave,
        lane: usize,
        offset: u64,
        length: u64,
        whole: u64,
    ) -> Ran<Address> {
        let of = |register| wave.get(register)[lane];
        let descriptor =
            u128::from(of(self.descriptor[1])) << 64 | u128::from(of(self.descriptor[0]));
        let field = |(low, width): (u32, u32)| (descriptor >> low) as u64 & low_bits(width);
        let records = field(self.format.num_records_field());
        let stride = field(self.format.stride_field());
        let start = u64::from((of(self.lane_offset) as u32).wrapping_add(self.fixed))
            + of(self.wave_offset);
        let index = self.index.map_or(0, of);
        let end = start + offset + length;
        let is_kept = match self.format.range_check((descriptor >> 96) as u32) {
            RangeCheck::Unbound => false,
            _ if stride != 0 && self.index.is_some() => index < records,
            _ if stride != 0 => {
                return not_simulated("a raw access through a descriptor with a stride");
            }
            RangeCheck::RawShortTail if whole > 4 && start + whole > records => end + 4 <= records,
            RangeCheck::Raw | RangeCheck::RawShortTail => end <= records,
            RangeCheck::Unchecked => records != 0,
            RangeCheck::AlwaysOut => false,
            RangeCheck::Unknown => {
                return not_simulated(format!(
                    "the range check of a descriptor whose word 3 is {:#010x}",
                    descriptor >> 96
                ));
            }
        };
        let address = field((0, self.format.base_bits())) + index * stride + start + offset;
        Ok(if is_kept {
            Address::Global(address)
        } else {
            Address::Nowhere
        })
    }
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    if op.name == "make.buffer.rsrc" {
        return make(d, op).map(Some);
    }
    let Some((_, action)) = op
        .name
        .split_once("buffer.")
        .filter(|(kind, _)| matches!(*kind, "raw." | "raw.ptr." | "struct." | "struct.ptr."))
    else {
        return Ok(None);
    };
    let data = match action {
        "load" => 0,
        "atomic.cmpswap" => 2,
        _ => 1,
    };
    let [descriptor, offsets @ .., _] = op.args.get(data..).unwrap_or_default() else {
        return Err(op.unknown_form());
    };
    if op.literal(d, op.args.len() - 1)? & SWIZZLE != 0 && !d.launch.processor.has_split_waits() {
        return not_simulated("a swizzled buffer access");
    }
    let pointer = Pointer::Buffer(Buffer::of(d, descriptor, offsets)?);
    let update = match action.strip_prefix("atomic.") {
        None if action == "load" => return d.load(pointer, op.ty, false, true).map(Some),
        None if action == "store" => {
            return d
                .store(pointer, op.arg(0)?, Writer::Store)
                .map(|()| Some(Vec::new()));
        }
        None => None,
        Some("cmpswap") => return Ok(Some(vec![d.exchange(pointer, op.arg(1)?, op.arg(0)?)?])),
        Some("swap") => Some(RmwOp::Xchg),
        Some("inc") => Some(RmwOp::UIncWrap),
        Some("dec") => Some(RmwOp::UDecWrap),
        Some(name) => {
            RmwOp::from_keyword(name).or_else(|| RmwOp::from_keyword(name.strip_prefix('s')?))
        }
    };
    update
        .map(|update| d.read_modify_write(update, pointer, op.arg(0)?))
        .transpose()
}

fn make(d: &mut Decoder, op: &Op) -> Ran<Vec<Reg>> {
    let format = format(d)?;
    let inputs = [
        d.scalar(op.arg(0)?)?,
        d.scalar(op.arg(1)?)?,
        d.scalar(op.arg(2)?)?,
        d.scalar(op.arg(3)?)?,
    ];
    let build = move |[base, stride, records, flags]: [u64; 4]| {
        let field =
            |value: u64, (low, width): (u32, u32)| u128::from(value & low_bits(width)) << low;
        let word3 = format.word3_from_flags(flags as u32);
        field(base, (0, format.base_bits()))
            | field(stride, format.stride_field())
            | field(records, format.num_records_field())
            | field(word3.into(), (96, 32))
    };
    let offset =
        (d.module.types.address_space(op.ty) == Some(space::BUFFER_POINTER)).then(|| d.constant(0));
    Ok(offset
        .into_iter()
        .chain([0, 64].map(|shift| d.map(inputs, move |all| (build(all) >> shift) as u64)))
        .collect())
}
