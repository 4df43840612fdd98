//! Direct copies from global memory to LDS.
//!
//! The bytes move at once, and stay marked as in flight until a wait covers them.

use wavegate_gpu::DirectCopy;

use super::buffer::Buffer;
use super::{Decoded, Op};
use crate::copies::{Copy, Counter};
use crate::decode::{Decoder, Pointer};
use crate::lds::Writer;
use crate::memory::Address;
use crate::program::{Reg, bits};
use crate::report::{Ran, not_simulated};

const IDLE: u32 = DirectCopy::IDLE_ADDRESS;

/// Where in LDS a copy writes.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    /// After the first active lane's pointer, by the lane's stride.
    Wave(Reg),
    /// The same, after the address in M0.
    M0,
    /// At each lane's own pointer.
    Lane(Reg),
}

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let is_tracked = !op.name.contains("async");
    let (source, destination, size, offset) = match op.name.replace(".async", "").as_str() {
        "global.load.lds" | "load.to.lds" => (
            d.pointer(op.arg(0)?)?,
            Destination::Wave(d.scalar(op.arg(1)?)?),
            op.literal(d, 2)?,
            op.literal(d, 3)?,
        ),
        "raw.buffer.load.lds"
        | "raw.ptr.buffer.load.lds"
        | "struct.buffer.load.lds"
        | "struct.ptr.buffer.load.lds" => {
            let [descriptor, lds, _, offsets @ .., _, _] = op.args else {
                return Err(op.unknown_form());
            };
            let source = Pointer::Buffer(Buffer::of(d, descriptor, offsets)?);
            (
                source,
                Destination::Wave(d.scalar(lds)?),
                op.literal(d, 2)?,
                op.literal(d, op.args.len() - 2)?,
            )
        }
        other => match other
            .strip_prefix("global.load.to.lds.b")
            .and_then(|bits| bits.parse::<u64>().ok())
        {
            Some(bits) => (
                d.pointer(op.arg(0)?)?,
                Destination::Lane(d.scalar(op.arg(1)?)?),
                bits / 8,
                op.literal(d, 2)?,
            ),
            None => return Ok(None),
        },
    };
    copy(
        d,
        source,
        destination,
        (size as u32, offset as i32),
        is_tracked,
    )
    .map(|()| Some(Vec::new()))
}

/// Copies `size` bytes a lane. `offset` moves both addresses.
pub(super) fn copy(
    d: &mut Decoder,
    mut source: Pointer,
    destination: Destination,
    (size, offset): (u32, i32),
    is_tracked: bool,
) -> Ran {
    let (counter, stride, written, pointer) = match (destination, DirectCopy::lane_stride(size)) {
        (Destination::Lane(pointer), _) => (Counter::Async, 0, size, Some(pointer)),
        (_, None) => {
            return not_simulated(format!(
                "a direct copy of {size} bytes a lane, which no GPU has,"
            ));
        }
        (Destination::Wave(pointer), Some(stride)) => (
            Counter::Memory,
            stride,
            DirectCopy::written_bytes(size),
            Some(pointer),
        ),
        (Destination::M0, Some(stride)) => (
            Counter::Memory,
            stride,
            DirectCopy::written_bytes(size),
            None,
        ),
    };
    let mut skipped = i64::from(offset) as u64;
    if let Pointer::Buffer(buffer) = &mut source {
        (buffer.fixed, skipped) = (offset as u32, 0);
    }
    // Through a plain pointer, the hardware drops the low two bits of M0.
    let kept_bits = if matches!(source, Pointer::Plain { .. }) && stride != 0 {
        !3
    } else {
        !0
    };
    d.effect(
        &[source.registers(), Vec::from_iter(pointer)].concat(),
        move |wave, group| {
            group.copies += 1;
            let mut copy = Copy {
                id: group.copies,
                counter,
                is_tracked,
                bytes: Vec::new(),
            };
            for lane in bits(wave.exec) {
                let base = match destination {
                    Destination::Wave(pointer) => wave.first(pointer) as u32,
                    Destination::M0 => wave.m0,
                    Destination::Lane(pointer) => wave.get(pointer)[lane] as u32,
                };
                if base == IDLE
                    || pointer.is_some_and(|pointer| wave.get(pointer)[lane] == u64::from(IDLE))
                {
                    continue;
                }
                let start = (base & kept_bits)
                    .wrapping_add_signed(offset)
                    .wrapping_add(lane as u32 * stride);
                for piece in (0..size).step_by(4) {
                    let length = size.min(4) as usize;
                    let (value, _) = group.load(
                        wave,
                        lane,
                        source.address(
                            wave,
                            lane,
                            skipped.wrapping_add(piece.into()),
                            length,
                            size.into(),
                        )?,
                        length,
                        false,
                    );
                    group.store(
                        wave,
                        lane,
                        Address::Lds(start.wrapping_add(piece)),
                        written.min(4) as usize,
                        (value, None),
                        Writer::Copy(copy.id),
                    );
                }
                let inside = |at: u32| u64::from(at).min(group.lds.size()) as u32;
                copy.bytes
                    .push(inside(start)..inside(start.saturating_add(written)));
            }
            wave.copies.issue(copy);
            Ok(())
        },
    );
    Ok(())
}
