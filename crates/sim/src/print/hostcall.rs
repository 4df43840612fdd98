//! The host's side of the hostcall protocol (ROCm's `ockl/src/hostcall_impl.cl`).
//!
//! A wave pops a packet from the free stack, fills it, pushes it on the ready stack and spins until the
//! host has cleared its flag. The host here answers as soon as the packet is pushed. Its doorbell has no
//! mailbox, so the wave sends no interrupt.

use crate::bits::bits;
use crate::group::Group;
use crate::memory::host::Window;
use crate::report::{Ran, not_simulated};

/// A wave holds a packet only while it runs, so this is plenty. Packet 0 stands for none.
const PACKETS: u64 = 64;

/// The fields of `buffer_t`.
const HEADERS: u64 = 0;
const PAYLOADS: u64 = 8;
const DOORBELL: u64 = 16;
const FREE_STACK: u64 = 24;
const READY_STACK: u64 = 32;
const INDEX_MASK: u64 = 40;

/// The fields of `header_t`, and its size.
const NEXT: u64 = 0;
const ACTIVE_MASK: u64 = 8;
const SERVICE: u64 = 16;
const HEADER_BYTES: u64 = 24;

/// A payload has eight words for each of 64 lanes.
const LANE_BYTES: u64 = 64;
const PAYLOAD_BYTES: u64 = 64 * LANE_BYTES;

/// Where the parts of the buffer lie.
const SIGNAL_START: u64 = 64;
const HEADERS_START: u64 = 128;
const PAYLOADS_START: u64 = HEADERS_START + PACKETS * HEADER_BYTES;

const PRINTF_SERVICE: u32 = 2;

/// The fields of a message's descriptor.
const BEGIN: u64 = 1;
const END: u64 = 2;
const LENGTH_SHIFT: u32 = 5;
const ID_SHIFT: u32 = 8;

struct Buffer<'a>(Window<'a>);

impl Buffer<'_> {
    fn get(&self, offset: u64) -> u64 {
        let mut bytes = [0; 8];
        self.0.read(self.0.range().start + offset, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    fn set(&self, offset: u64, value: u64) {
        self.0
            .write(self.0.range().start + offset, &value.to_le_bytes());
    }
}

pub(crate) fn buffer() -> Vec<u8> {
    vec![0; (PAYLOADS_START + PACKETS * PAYLOAD_BYTES) as usize]
}

/// Lays out the bytes of [`buffer`]. An empty window is left alone.
pub(crate) fn initialise(window: Window) {
    if window.range().is_empty() {
        return;
    }
    let start = window.range().start;
    let buffer = Buffer(window);
    buffer.set(HEADERS, start + HEADERS_START);
    buffer.set(PAYLOADS, start + PAYLOADS_START);
    buffer.set(DOORBELL, start + SIGNAL_START);
    buffer.set(FREE_STACK, PACKETS - 1);
    buffer.set(INDEX_MASK, PACKETS - 1);
    for packet in 1..PACKETS {
        buffer.set(HEADERS_START + packet * HEADER_BYTES + NEXT, packet - 1);
    }
}

/// Answers the packet on the ready stack, if there is one.
pub(crate) fn serve(group: &mut Group, window: Window) -> Ran {
    let buffer = Buffer(window);
    let ready = buffer.get(READY_STACK);
    if ready == 0 {
        return Ok(());
    }
    buffer.set(READY_STACK, 0);
    let header = HEADERS_START + ready % PACKETS * HEADER_BYTES;
    let service = buffer.get(header + SERVICE) as u32;
    if service != PRINTF_SERVICE {
        return not_simulated(format!(
            "hostcall service {service}, which is not `printf`,"
        ));
    }
    for lane in bits(buffer.get(header + ACTIVE_MASK)) {
        let words = PAYLOADS_START + ready % PACKETS * PAYLOAD_BYTES + lane as u64 * LANE_BYTES;
        let descriptor = buffer.get(words);
        let id = if descriptor & BEGIN != 0 {
            group.begin_message()?
        } else {
            descriptor >> ID_SHIFT
        };
        let length = descriptor >> LENGTH_SHIFT & 7;
        group.append_to_message(id, (1..=length).map(|word| buffer.get(words + 8 * word)));
        let answer = if descriptor & END != 0 {
            group.end_message(id)
        } else {
            id << ID_SHIFT
        };
        buffer.set(words, answer);
    }
    // The control word, whose lowest bit the wave waits on, follows the service.
    buffer.set(header + SERVICE, service.into());
    Ok(())
}
