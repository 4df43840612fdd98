//! A plain read that races is a hazard only if its value reaches a result, an address or a branch.
//!
//! Triton has every wave load a tile that is smaller than the workgroup, and only the first store it; a
//! pipelined loop reads a tile too many. So such a read gives undefined bits, and its finding waits until
//! they arrive somewhere. A read that ran before the write is found too late for that. Such writes are
//! noted, and the launch is repeated with them foreseen.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavegate_diagnostic::Severity;

use super::Stamp;
use super::global_race::{GLOBAL_RACE, LINE_BYTES, bytes_of_line};
use super::order::Knowledge;
use crate::bits::bits;
use crate::memory::{Data, Span};
use crate::report::{Kind, SiteId};
use crate::wave::Wave;

/// How many writes of one line by one instruction are remembered.
const KEPT_WRITES: usize = 8;

/// The origin of the value of a read that races, or lies beyond LDS. What is reported is the read's own finding.
pub(crate) static RACY_READ: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Error,
    what: "a read that races",
    help: "",
};

/// A line of [`LINE_BYTES`], by its first address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Line {
    Global(u64),
    /// In the workgroup with this number.
    Lds(u32, u64),
}

/// A write that nothing ordered after an earlier read.
pub(crate) struct Overwrite {
    /// The bytes of its line that it changed under the read.
    pub bytes: u64,
    pub stamp: Stamp,
    pub group: u32,
    /// What its wave knew to be over.
    pub known: Arc<Knowledge>,
    pub read: SiteId,
    pub kind: &'static Kind,
}

/// All such writes of a launch.
#[derive(Default)]
pub(crate) struct Overwrites(FxHashMap<Line, Vec<Overwrite>>);

impl Overwrites {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, line: Line, new: Overwrite) {
        let all = self.0.entry(line).or_default();
        let is_same = |old: &&mut Overwrite| {
            (old.stamp, old.group, old.read) == (new.stamp, new.group, new.read)
        };
        if let Some(same) = all.iter_mut().find(is_same) {
            same.bytes |= new.bytes;
            return;
        }
        let is_like = |old: &&Overwrite| {
            old.stamp.site() == new.stamp.site()
                && old.read == new.read
                && old.bytes & new.bytes != 0
        };
        if all.iter().filter(is_like).count() < KEPT_WRITES {
            all.push(new);
        }
    }

    /// Takes in what another thread found, in other workgroups.
    pub fn merge(&mut self, other: Self) {
        for (line, writes) in other.0 {
            self.0.entry(line).or_default().extend(writes);
        }
    }

    /// Calls `meet` with each write of bytes that `span` reads, and the address of their line. `line_at`
    /// names the line at an address.
    pub fn visit(
        &self,
        span: &Span,
        line_at: impl Fn(u64) -> Line,
        mut meet: impl FnMut(&Overwrite, u64, u64),
    ) {
        super::global_race::for_each_line(span, |line, bytes, _| {
            let writes = self.0.get(&line_at(line)).into_iter().flatten();
            for write in writes.filter(|write| write.bytes & bytes != 0) {
                meet(write, line, write.bytes & bytes);
            }
        });
    }
}

impl Overwrite {
    /// Whether `wave`, of the same workgroup, knows that this write has been made.
    pub fn is_known_to(&self, wave: &Wave) -> bool {
        self.stamp.time() < wave.order.known.issued[self.stamp.wave()]
    }
}

/// The line that holds `address`, and the mask of the `length` bytes from there, which lie within it.
pub(crate) fn line_of(address: u64, length: u64) -> (u64, u64) {
    let line = address & !(LINE_BYTES - 1);
    (line, bytes_of_line(line, address, address + length))
}

/// Makes what the lanes of `span` have read of the `bytes` of `line` undefined.
#[cold]
pub(crate) fn undefine(wave: &Wave, span: &Span, line: u64, bytes: u64, data: &mut Data) {
    let origin = wave.origin(&RACY_READ);
    for lane in bits(span.mask) {
        let start = span.address(lane);
        for byte in bits(bytes_of_line(line, start, start + u64::from(span.bytes)) & bytes) {
            let index = (line + byte as u64 - start) as u32;
            data.undefine_byte(span, lane, index, (u8::MAX, origin));
        }
    }
}

/// Makes all that the lanes of `span` have read undefined.
#[cold]
pub(crate) fn undefine_all(wave: &Wave, span: &Span, data: &mut Data) {
    let origin = wave.origin(&RACY_READ);
    for lane in bits(span.mask) {
        for index in 0..span.bytes {
            data.undefine_byte(span, lane, index, (u8::MAX, origin));
        }
    }
}
