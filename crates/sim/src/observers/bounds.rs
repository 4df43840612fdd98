//! Accesses outside every allocation, and writes to read-only ones. Neither touches the host's memory, and
//! both are reported even when hazards are off.

use wavegate_diagnostic::{Code, Example, Severity};

use crate::group::{Finding, Group};
use crate::memory::{Address, Span};
use crate::report::Kind;
use crate::wave::Wave;

/// An address further than this from an allocation is not described by it.
const NEAR: u64 = 1 << 20;
/// An offset below this has probably overflowed a signed 32-bit integer.
const OVERFLOWED: i64 = -(1 << 28);

pub(crate) const OUT_OF_BOUNDS: Code = Code {
    name: "out-of-bounds",
    summary: "an access lies outside its array, the LDS allocation or the stack",
    explanation: "\
        A buffer access beyond its descriptor's range is no hazard: it reads zero and writes nothing.\n\
        A read beyond the LDS allocation is one only if its value reaches a result, an address or a branch.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-@tile = internal addrspace(3) global [100 x i32] poison
+@tile = internal addrspace(3) global [128 x i32] poison
   %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   store i32 %id, ptr addrspace(3) %own
",
    ),
};

pub(crate) const READ_ONLY_WRITE: Code = Code {
    name: "read-only-write",
    summary: "the kernel writes an array or a variable that is read-only",
    explanation: "\
        The write is dropped. NumPy marks an array as read-only if it is a broadcast, or a view of `bytes`.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
-@word = addrspace(1) constant i32 7
+@word = addrspace(1) global i32 7
   store i32 1, ptr addrspace(1) @word
",
    ),
};

static BEYOND: Kind = Kind {
    code: &OUT_OF_BOUNDS,
    severity: Severity::Error,
    what: "",
    help: "mask the lanes that fall outside it",
};

static BEYOND_LDS: Kind = Kind {
    code: &OUT_OF_BOUNDS,
    severity: Severity::Error,
    what: "",
    help: "mask the lanes beyond the end; dynamic LDS is given with --lds",
};

static WRAPPED: Kind = Kind {
    code: &OUT_OF_BOUNDS,
    severity: Severity::Error,
    what: "",
    help: "the offset has probably overflowed 32 bits: widen it to 64 bits before it is multiplied",
};

static STRAY: Kind = Kind {
    code: &OUT_OF_BOUNDS,
    severity: Severity::Error,
    what: "",
    help: "if the kernel reaches an array through a stored address, pass that array in `memory=`",
};

pub(crate) static STACK_OVERFLOW: Kind = Kind {
    code: &OUT_OF_BOUNDS,
    severity: Severity::Error,
    what: "",
    help: "keep less on the stack, or recurse less deeply",
};

static READ_ONLY: Kind = Kind {
    code: &READ_ONLY_WRITE,
    severity: Severity::Error,
    what: "",
    help: "pass an array that can be written, or check the order of the arguments",
};

#[cold]
pub(crate) fn report_outside(
    wave: &Wave,
    group: &mut Group,
    lane: usize,
    address: Address,
    bytes: u32,
    writes: bool,
) {
    let launch = group.launch;
    let (kind, place) = match address {
        Address::Global(address) => {
            let home = launch.home(wave);
            match home.or_else(|| launch.memory.nearest(address, NEAR)) {
                Some(index) => {
                    let (name, offset, size) = launch.memory.describe(index, address);
                    let kind = if offset < OVERFLOWED {
                        &WRAPPED
                    } else {
                        &BEYOND
                    };
                    (
                        kind,
                        format!("at offset {offset} of {name}, which has {size} bytes"),
                    )
                }
                None => (
                    &STRAY,
                    format!("at address {address:#x}, which is in no array"),
                ),
            }
        }
        Address::Lds(at) => (&BEYOND_LDS, beyond_lds(at, launch.lds)),
        Address::Stack(at) => (
            &BEYOND,
            format!("at stack address {at}, beyond every `alloca`"),
        ),
    };
    group.insist(wave, Finding::new(kind, lane), || {
        describe(writes, bytes, &place)
    });
}

/// A read beyond the allocation gives zero and cannot fault (CDNA3 ISA, "Out-of-Range Behavior"). Kernels
/// let idle lanes make one, and select its value away.
#[cold]
pub(crate) fn suspect_read_beyond_lds(wave: &Wave, group: &mut Group, lane: usize, span: &Span) {
    let size = group.launch.lds;
    group.suspect(wave, Finding::new(&BEYOND_LDS, lane), || {
        describe(false, span.bytes, &beyond_lds(span.offsets[lane], size))
    });
}

fn beyond_lds(address: u32, size: u32) -> String {
    format!("at LDS address {address}, and the allocation has {size} bytes")
}

fn describe(writes: bool, bytes: u32, place: &str) -> String {
    let what = if writes { "write" } else { "read" };
    format!("this {what} of {bytes} bytes is {place}")
}

#[cold]
pub(crate) fn report_read_only(
    wave: &Wave,
    group: &mut Group,
    lane: usize,
    index: usize,
    address: u64,
) {
    let (name, offset, _) = group.launch.memory.describe(index, address);
    group.insist(wave, Finding::new(&READ_ONLY, lane), || {
        format!("this writes at offset {offset} of {name}, which is read-only")
    });
}
