//! Offsets that went negative or wrapped in 32 bits, where a range check hides it or they land in bounds.
//!
//! An offset can only have wrapped to any purpose if an allocation has 2 GiB or more. For such a launch the
//! decoder also computes each offset in 64 bits (`decode/exact.rs`), and the two are compared here.

use wavegate_diagnostic::{Code, Example, Severity};

use crate::bits::{bits, first_bit};
use crate::group::Group;
use crate::memory::{Data, Span};
use crate::register::Reg;
use crate::report::Kind;
use crate::wave::Wave;

/// From this size on, an allocation has bytes that a signed 32-bit offset cannot reach.
pub(crate) const LARGE_BYTES: u64 = 1 << 31;
/// A descriptor with about this many bytes or more is not meant to mask anything by its size.
const UNBOUNDED_RECORDS: u64 = LARGE_BYTES - 16;
/// Triton masks a lane with the offset `0x80000000`, and other compilers with `0x7FFFFFFF`. An
/// instruction's own offset may be added to either.
const MASKING_OFFSETS: std::ops::Range<u64> = LARGE_BYTES - 16..LARGE_BYTES + 4096;
/// The offsets that count as negative. -1 masks on purpose.
const NEGATIVE_OFFSETS: [u32; 2] = [0xC000_0000, 0xFFFF_FFFE];

pub(crate) const OFFSET_OVERFLOW: Code = Code {
    name: "offset-overflow",
    summary: "an offset is negative in a buffer access, or has wrapped in 32 bits",
    explanation: "\
        A buffer's offset is unsigned, so a negative one is out of range: the load gives zero and the store is\n\
        dropped, with no fault. An offset that has wrapped reaches the wrong element of a large array.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 1 --arg null",
        "
 @words = addrspace(1) global [2 x i32] zeroinitializer
   %second = getelementptr i32, ptr addrspace(1) @words, i32 1
   %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %second, i16 0, i64 2147483646, i32 159744)
-  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 7, ptr addrspace(8) %buffer, i32 -4, i32 0, i32 0)
+  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 7, ptr addrspace(8) %buffer, i32 0, i32 0, i32 0)
",
    ),
};

static NEGATIVE: Kind = Kind {
    code: &OFFSET_OVERFLOW,
    severity: Severity::Warning,
    what: "a buffer load at a negative offset, which gives zero",
    help: "mask the lane if it is not meant; if it is, move the base pointer back, or widen the offset to 64 bits",
};

static WRAPPED: Kind = Kind {
    code: &OFFSET_OVERFLOW,
    severity: Severity::Warning,
    what: "",
    help: "widen the offset to 64 bits before it is multiplied; for a buffer, add the large part to the base",
};

/// Of the lanes that a descriptor of `records` bytes dropped, those whose offset is negative by accident.
pub(crate) fn negative_lanes(records: u64, dropped: &Span) -> u64 {
    if records < UNBOUNDED_RECORDS {
        return 0;
    }
    dropped.lanes_within(NEGATIVE_OFFSETS[0], NEGATIVE_OFFSETS[1])
}

/// Of the `negative` lanes of a store, those that would have written within the allocation at `base`. The
/// others mask on purpose, with an index of -1 or `INT_MAX` that is then scaled to bytes.
pub(crate) fn lost_stores(group: &Group, base: u64, negative: &Span) -> u64 {
    let memory = &group.launch.memory;
    let Some(index) = memory.find(base) else {
        return 0;
    };
    let is_lost = |&lane: &usize| {
        let offset = i64::from(negative.offsets[lane] as i32);
        let meant = negative.base.wrapping_add_signed(offset);
        memory.regions[index].window.holds(meant, 1)
    };
    bits(negative.mask)
        .filter(is_lost)
        .fold(0, |lanes, lane| lanes | 1 << lane)
}

/// The zeros that such lanes load are a hazard only if they are used.
pub(crate) fn undefine_negative(wave: &Wave, lanes: u64, rows: usize, data: &mut Data) {
    for lane in bits(lanes) {
        (0..rows).for_each(|row| data.undefine(row, lane, u32::MAX, wave.origin(&NEGATIVE)));
    }
}

pub(crate) fn report_negative_store(wave: &Wave, group: &mut Group, lanes: u64) {
    group.report(wave, first_bit(lanes), &NEGATIVE, || {
        "this buffer store has a negative offset, so the range check drops it".into()
    });
}

/// Reports a lane that is meant to reach `meant`, if that lies in the same large allocation as `near`.
fn check(wave: &Wave, group: &mut Group, lane: usize, near: u64, meant: u64, fate: &str) {
    let memory = &group.launch.memory;
    let Some(index) = group.launch.home(wave).or_else(|| memory.find(near)) else {
        return;
    };
    let window = memory.regions[index].window;
    if window.holds(meant, 1) && window.range().end - window.range().start >= LARGE_BYTES {
        group.report(wave, lane, &WRAPPED, || {
            let (name, offset, _) = memory.describe(index, meant);
            format!("this is meant to reach offset {offset} of {name}, and {fate}")
        });
    }
}

const HAS_WRAPPED: &str = "its offset has wrapped in 32 bits";

pub(crate) fn check_wrapped_pointer(
    wave: &Wave,
    group: &mut Group,
    address: Reg,
    exact: Reg,
    lanes: u64,
) {
    for lane in bits(lanes) {
        let [address, meant] = [wave.lane(address, lane), wave.lane(exact, lane)];
        if address != meant {
            check(wave, group, lane, address, meant, HAS_WRAPPED);
        }
    }
}

/// `offsets` are a buffer access's `voffset` and `soffset`.
pub(crate) fn check_wrapped_offset(
    wave: &Wave,
    group: &mut Group,
    (base, records): (u64, u64),
    offsets: [Reg; 2],
    exact: [Reg; 2],
    lanes: u64,
) {
    for lane in bits(lanes) {
        let sum =
            |[one, other]: [Reg; 2]| wave.lane(one, lane).wrapping_add(wave.lane(other, lane));
        let meant = sum(exact);
        let is_masked = MASKING_OFFSETS.contains(&wave.lane(offsets[0], lane));
        if (meant as i64) < 0 || is_masked || records < UNBOUNDED_RECORDS {
            continue;
        }
        if meant != sum(offsets) {
            check(wave, group, lane, base, base + meant, HAS_WRAPPED);
        } else if meant >= records {
            check(
                wave,
                group,
                lane,
                base,
                base + meant,
                "the buffer's range check drops it",
            );
        }
    }
}
