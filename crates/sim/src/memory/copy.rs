//! Direct copies from global memory to LDS.
//!
//! The bytes move at once, and stay marked as in flight until a wait covers them.

use wavegate_gpu::DirectCopy;

use super::locate::{locate, locate_span};
use super::{Access, Address, Data, Pointer, Semantics, Span, lds, transfer};
use crate::bits::bits;
use crate::code::Role;
use crate::counters::{Copy, Counter};
use crate::decode::Decoder;
use crate::group::Group;
use crate::observers::{Touch, address, undefined};
use crate::register::{Reg, Row};
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// Where in LDS a copy writes.
#[derive(Clone, Copy)]
pub(crate) enum Destination {
    /// After the first active lane's pointer, by the lane's stride.
    Wave(Reg),
    /// The same, after the address in M0.
    M0,
    /// At each lane's own pointer.
    Lane(Reg),
}

struct CopyToLds {
    source: Access,
    destination: Destination,
    counter: Counter,
    /// The distance between lanes' slots, and the bytes written to each.
    stride: u32,
    written: u32,
    offset: i32,
    /// The bits of the LDS address that count.
    kept_bits: u32,
    is_tracked: bool,
}

impl Decoder<'_> {
    /// Copies `size` bytes a lane. `offset` moves both addresses.
    pub fn copy_to_lds(
        &mut self,
        source: Pointer,
        destination: Destination,
        size: u32,
        offset: i32,
        is_tracked: bool,
    ) -> Ran {
        let (counter, stride, written) = match (destination, DirectCopy::lane_stride(size)) {
            (Destination::Lane(_), _) if matches!(size, 1 | 4 | 8 | 16) => {
                (Counter::Async, 0, size)
            }
            (Destination::Wave(_) | Destination::M0, Some(stride)) => {
                (Counter::Memory, stride, DirectCopy::written_bytes(size))
            }
            _ => {
                return not_simulated(format!(
                    "a direct copy of {size} bytes a lane, which no GPU has,"
                ));
            }
        };
        // Through a plain pointer, the hardware drops the low two bits of M0.
        let kept_bits = if matches!(source, Pointer::Plain(_)) && stride != 0 {
            !3
        } else {
            !0
        };
        let (mut reads, rows) = source.registers();
        if let Destination::Wave(pointer) | Destination::Lane(pointer) = destination {
            reads.push(pointer);
        }
        let source = Access {
            pointer: source.offset(offset.into()),
            offset: 0,
            bytes: size,
            semantics: Semantics::PLAIN,
        };
        let copy = CopyToLds {
            source,
            destination,
            counter,
            stride,
            written,
            offset,
            kept_bits,
            is_tracked,
        };
        self.push_run(
            Role::Load { pointer: rows },
            &reads,
            &[],
            move |wave, group| copy.run(wave, group),
        );
        Ok(())
    }
}

impl CopyToLds {
    /// Each lane's LDS address, and the lanes that are not idle.
    fn destinations(&self, wave: &Wave, group: &mut Group) -> (Row, u64) {
        let (bases, idle) = match self.destination {
            Destination::M0 => ([wave.m0; 64], 0),
            Destination::Wave(pointer) | Destination::Lane(pointer) => {
                undefined::check_address(wave, group, pointer, wave.exec);
                let is_each = matches!(self.destination, Destination::Lane(_));
                let bases = if is_each {
                    *wave.row(pointer)
                } else {
                    [wave.first(pointer) as u32; 64]
                };
                (
                    bases,
                    wave.lanes_equal(pointer, wave.exec, DirectCopy::IDLE_ADDRESS.into()),
                )
            }
        };
        let is_all_idle = self.stride != 0 && bases[0] == DirectCopy::IDLE_ADDRESS;
        let addresses = std::array::from_fn(|lane| {
            (bases[lane] & self.kept_bits)
                .wrapping_add_signed(self.offset)
                .wrapping_add(lane as u32 * self.stride)
        });
        (addresses, if is_all_idle { 0 } else { wave.exec & !idle })
    }

    fn run(&self, wave: &mut Wave, group: &mut Group) -> Ran {
        let mut copy = Copy {
            is_tracked: self.is_tracked,
            ..group.start_copy(wave, self.counter)
        };
        let (offsets, mask) = self.destinations(wave, group);
        let mut data = Data::new();
        let exec = std::mem::replace(&mut wave.exec, mask);
        let negative = locate(
            wave,
            group,
            &self.source,
            false,
            &mut |wave, group, place, span| {
                transfer::load(wave, group, place, span, Touch::READ, &mut data)
            },
        );
        wave.exec = exec;
        address::undefine_negative(
            wave,
            negative?,
            self.written.div_ceil(4) as usize,
            &mut data,
        );
        let span = Span {
            base: 0,
            offsets: &offsets,
            mask,
            bytes: self.written,
            first_row: 0,
        };
        write_span(wave, group, &mut copy, &span, &data)?;
        wave.issue(copy);
        Ok(())
    }
}

/// Writes a span of LDS as a part of `copy`.
pub(super) fn write_span(
    wave: &mut Wave,
    group: &mut Group,
    copy: &mut Copy,
    span: &Span,
    data: &Data,
) -> Ran {
    locate_span(
        wave,
        group,
        Address::Lds(0),
        span,
        true,
        &mut |wave, group, _, span| {
            lds::store(wave, group, span, Touch::COPY, Some(copy.id), data);
            for lane in bits(span.mask) {
                copy.cover(span.offsets[lane]..span.offsets[lane] + span.bytes);
            }
            Ok(())
        },
    )
}

impl Group<'_> {
    /// A copy that has written nothing yet, and for which LLVM adds no wait.
    pub fn start_copy(&mut self, _: &Wave, counter: Counter) -> Copy {
        self.shared.copies += 1;
        Copy {
            id: self.shared.copies,
            counter,
            is_tracked: false,
            bytes: Vec::new(),
        }
    }
}
