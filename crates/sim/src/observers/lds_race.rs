//! Races in LDS, and accesses that meet a copy or another access still in flight.
//!
//! Each cell of LDS remembers its last write and two reads. Cells are as large as the accesses so far
//! allow, so that a lane's access usually touches one.

use std::ops::Range;
use std::sync::Arc;

use wavegate_diagnostic::{Code, Example, Severity};

use super::order::{END_OF_TIME, Knowledge};
use super::racy_reads::{self, Line, Overwrite};
use super::{Stamp, Touch};
use crate::bits::{bits, first_bit};
use crate::counters::Copy;
use crate::group::{Earlier, Finding, Group};
use crate::memory::{Data, Span};
use crate::report::Kind;
use crate::wave::Wave;

/// Cells start with 16 bytes, the most that one instruction moves.
const WIDEST_CELL_BITS: u32 = 4;

pub(crate) const LDS_RACE: Code = Code {
    name: "lds-race",
    summary: "two waves access the same LDS, and no barrier or atomic orders them",
    explanation: "\
        At least one access is a write. Two atomics, and two stores of the same value, are no race. Nor is a\n\
        read whose value reaches no result, address or branch.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        r#"
 @tile = internal addrspace(3) global [128 x i32] poison
   %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   store i32 %id, ptr addrspace(3) %own
   fence syncscope("workgroup") release
+  call void @llvm.amdgcn.s.barrier()
   %r = load volatile i32, ptr addrspace(3) @tile
"#,
    ),
};

pub(crate) const LDS_IN_FLIGHT: Code = Code {
    name: "lds-in-flight",
    summary: "an LDS access is still in flight when its wave lets another go on",
    explanation: "\
        A bare barrier or a relaxed atomic waits for no counter, and on this target LLVM adds no wait. AMD's\n\
        manuals ask for one; whether the hardware can really reorder the two accesses is disputed.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        r#"
 @tile = internal addrspace(3) global [128 x i32] poison
   %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   store i32 %id, ptr addrspace(3) %own
+  fence syncscope("workgroup") release
   call void @llvm.amdgcn.s.barrier()
   %r = load volatile i32, ptr addrspace(3) @tile
"#,
    ),
};

pub(crate) const COPY_IN_FLIGHT: Code = Code {
    name: "copy-in-flight",
    summary: "LDS is accessed before a wait covers the direct copy that writes it",
    explanation: "\
        In the simulator a copy lands only when its wave waits for it, so a missing wait always shows.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
 @tile = internal addrspace(3) global [128 x i32] poison
   %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   %from = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
   %global = addrspacecast ptr addrspace(4) %from to ptr addrspace(1)
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %global, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
+  call void @llvm.amdgcn.s.waitcnt(i32 0)
   call void @llvm.amdgcn.s.barrier()
   %r = load volatile i32, ptr addrspace(3) @tile
",
    ),
};

static RACE: Kind = Kind {
    code: &LDS_RACE,
    severity: Severity::Error,
    what: "",
    help: "put a barrier between the two",
};

static UNWAITED_ACCESS: Kind = Kind {
    code: &LDS_IN_FLIGHT,
    severity: Severity::Warning,
    what: "",
    help: "put a release fence of workgroup scope, or a wait for LDS, before the barrier or the atomic",
};

static UNWAITED_COPY: Kind = Kind {
    code: &COPY_IN_FLIGHT,
    severity: Severity::Error,
    what: "",
    help: "the wave that issued the copy must wait for it, and before the barrier if others read it",
};

#[derive(Clone, Copy, Default)]
struct Cell {
    write: Stamp,
    /// The last read, and the last by another wave than that one's.
    reads: [Stamp; 2],
}

/// An access that nothing orders with the running one.
#[derive(Clone, Copy)]
pub(crate) struct Conflict {
    kind: &'static Kind,
    other: Stamp,
    /// The line of the bytes that are at stake, and their mask.
    line: u64,
    bytes: u64,
}

/// What a read met.
#[derive(Default)]
pub(crate) struct Reading {
    pub conflicts: Vec<Conflict>,
    /// The lanes that read bytes which are unwritten or undefined.
    pub suspect: u64,
}

pub(crate) struct Shadow {
    cells: Vec<Cell>,
    /// A cell has two to this power of bytes.
    cell_bits: u32,
}

impl Default for Shadow {
    fn default() -> Self {
        Self {
            cells: Vec::new(),
            cell_bits: WIDEST_CELL_BITS,
        }
    }
}

#[inline(always)]
fn is_complete(earlier: Stamp, known: &Knowledge) -> bool {
    earlier.time() < known.completed[earlier.wave()]
}

fn is_in_flight(stamp: Stamp) -> bool {
    stamp.time() >= END_OF_TIME
}

/// The hazard of an access that comes after `earlier`, where one of them writes.
fn judge(earlier: Stamp, touch: Touch, known: &Knowledge) -> Option<&'static Kind> {
    if is_in_flight(earlier) {
        Some(&UNWAITED_COPY)
    } else if is_complete(earlier, known) || earlier.touch().commutes_with(touch) {
        None
    } else if earlier.time() < known.issued[earlier.wave()] {
        (!earlier.touch().is_copy()).then_some(&UNWAITED_ACCESS)
    } else {
        Some(&RACE)
    }
}

/// Adds a conflict over the cell at `addresses`.
fn note(conflicts: &mut Vec<Conflict>, kind: &'static Kind, other: Stamp, addresses: Range<u32>) {
    let (line, bytes) = racy_reads::line_of(addresses.start.into(), addresses.len() as u64);
    match conflicts.last_mut() {
        Some(last) if (last.other, last.line) == (other, line) => last.bytes |= bytes,
        _ => conflicts.push(Conflict {
            kind,
            other,
            line,
            bytes,
        }),
    }
}

#[inline(always)]
fn addresses_of(cell: u32, cell_bits: u32) -> Range<u32> {
    cell << cell_bits..(cell + 1) << cell_bits
}

impl Shadow {
    pub fn reset(&mut self, bytes: u32) {
        self.cells.clear();
        let count = bytes.next_multiple_of(1 << WIDEST_CELL_BITS) >> self.cell_bits;
        self.cells.resize(count as usize, Cell::default());
    }

    /// Splits the cells until the accesses of `span` cover whole ones.
    #[inline(always)]
    fn fit(&mut self, span: &Span) {
        let needed = span.alignment().trailing_zeros();
        if needed < self.cell_bits {
            self.split(needed);
        }
    }

    #[cold]
    fn split(&mut self, cell_bits: u32) {
        let parts = 1 << (self.cell_bits - cell_bits);
        self.cells = self
            .cells
            .iter()
            .flat_map(|&cell| std::iter::repeat_n(cell, parts))
            .collect();
        self.cell_bits = cell_bits;
    }

    #[inline(always)]
    fn cells_of(&self, bytes: Range<u32>) -> Range<usize> {
        (bytes.start >> self.cell_bits) as usize..(bytes.end >> self.cell_bits) as usize
    }

    /// The last write of the byte at `address`.
    pub fn last_write(&self, address: u32) -> Stamp {
        self.cells[(address >> self.cell_bits) as usize].write
    }

    #[inline(always)]
    pub fn read(&mut self, wave: &Wave, span: &Span, touch: Touch) -> Reading {
        self.fit(span);
        // A constant count unrolls the loop over a lane's cells.
        match span.bytes >> self.cell_bits {
            1 => self.read_cells(wave, span, touch, 1),
            2 => self.read_cells(wave, span, touch, 2),
            4 => self.read_cells(wave, span, touch, 4),
            count => self.read_cells(wave, span, touch, count as usize),
        }
    }

    /// Each lane of `span` reads `count` cells.
    #[inline(always)]
    fn read_cells(&mut self, wave: &Wave, span: &Span, touch: Touch, count: usize) -> Reading {
        let stamp = Stamp::now(wave, touch);
        let known = &wave.order.known;
        let cell_bits = self.cell_bits;
        let mut reading = Reading::default();
        let all_cells = &mut self.cells[..];
        // Neighbouring cells mostly have the same write.
        let mut harmless = None;
        for lane in bits(span.mask) {
            let first = span.offsets[lane] >> cell_bits;
            for (index, cell) in (first..).zip(&mut all_cells[first as usize..][..count]) {
                let write = cell.write;
                if Some(write) != harmless {
                    let is_defined = !write.is_none() && !write.touch().wrote_undefined_bytes();
                    if is_defined && is_complete(write, known) {
                        harmless = Some(write);
                    } else {
                        reading.meet(write, touch, known, lane, addresses_of(index, cell_bits));
                    }
                }
                if cell.reads[0].wave() != stamp.wave() {
                    cell.reads[1] = cell.reads[0];
                }
                cell.reads[0] = stamp;
            }
        }
        reading
    }

    /// Notes a write, which belongs to the copy `copy` if there is one. `is_unchanged` says whether a lane
    /// writes to these addresses what they already hold.
    #[inline(always)]
    pub fn write(
        &mut self,
        wave: &Wave,
        span: &Span,
        touch: Touch,
        copy: Option<u32>,
        is_unchanged: &dyn Fn(usize, Range<u32>) -> bool,
    ) -> Vec<Conflict> {
        self.fit(span);
        let now = Stamp::now(wave, touch);
        let stamp = copy.map_or(now, |id| now.at(END_OF_TIME | id));
        let known = &wave.order.known;
        let cell_bits = self.cell_bits;
        let mut conflicts = Vec::new();
        let all_cells = &mut self.cells[..];
        let count = (span.bytes >> cell_bits) as usize;
        for lane in bits(span.mask) {
            let first = span.offsets[lane] >> cell_bits;
            for (index, cell) in (first..).zip(&mut all_cells[first as usize..][..count]) {
                let [first, second] = cell.reads;
                if is_complete(cell.write, known)
                    & is_complete(first, known)
                    & is_complete(second, known)
                {
                    cell.write = stamp;
                    continue;
                }
                let addresses = addresses_of(index, cell_bits);
                let is_unchanged = is_unchanged(lane, addresses.clone());
                cell.overwrite(stamp, known, is_unchanged, addresses, &mut conflicts);
            }
        }
        conflicts
    }

    /// From now on `copy` counts as a write made at `time`, and complete.
    pub fn land(&mut self, copy: &Copy, time: u32) {
        for bytes in &copy.bytes {
            let cells = self.cells_of(bytes.clone());
            for cell in self.cells.get_mut(cells).unwrap_or_default() {
                if cell.write.time() == END_OF_TIME | copy.id {
                    cell.write = cell.write.at(time);
                }
            }
        }
    }
}

impl Reading {
    #[cold]
    fn meet(
        &mut self,
        write: Stamp,
        touch: Touch,
        known: &Knowledge,
        lane: usize,
        addresses: Range<u32>,
    ) {
        match judge(write, touch, known) {
            Some(kind) => note(&mut self.conflicts, kind, write, addresses),
            None if write.is_none() || write.touch().wrote_undefined_bytes() => {
                self.suspect |= 1 << lane
            }
            None => {}
        }
    }
}

impl Cell {
    /// Writes a cell whose earlier accesses are not all known to be complete.
    #[cold]
    fn overwrite(
        &mut self,
        stamp: Stamp,
        known: &Knowledge,
        is_unchanged: bool,
        addresses: Range<u32>,
        conflicts: &mut Vec<Conflict>,
    ) {
        let touch = stamp.touch();
        let write = self.write;
        let is_copy = is_in_flight(stamp);
        let is_equal = is_unchanged && !write.is_none();
        let is_repeat = is_equal && !is_in_flight(write);
        // The copies of one wave land in order.
        let follows_copy =
            is_copy && is_in_flight(write) && (is_equal || write.wave() == stamp.wave());
        // A repeated store changes nothing that a reader could see, so the first one stands for it.
        let is_silent = is_repeat && !is_copy;
        let is_defined = !touch.wrote_undefined_bytes() && !write.touch().wrote_undefined_bytes();
        if !is_silent || !is_complete(write, known) || !is_defined {
            self.write = stamp;
        }
        let writes = (!is_repeat && !follows_copy).then_some(write);
        let reads = self.reads.into_iter().filter(|_| !is_silent);
        for earlier in writes.into_iter().chain(reads) {
            if let Some(kind) = judge(earlier, touch, known) {
                note(conflicts, kind, earlier, addresses.clone());
            }
        }
    }
}

/// Judges a read that gave `data`, and that met `conflicts` or may meet a foreseen write.
#[cold]
pub(crate) fn judge_read(
    wave: &Wave,
    group: &mut Group,
    span: &Span,
    touch: Touch,
    mut conflicts: Vec<Conflict>,
    data: &mut Data,
) {
    if touch.is_plain_read() {
        if let Some(foreseen) = group.worker.foreseen() {
            let number = group.shared.number;
            let read = Stamp::now(wave, touch);
            foreseen.visit(
                span,
                |line| Line::Lds(number, line),
                |write, line, bytes| {
                    let kind = judge(read, write.stamp.touch(), &write.known);
                    if let Some(kind) = kind.filter(|_| !write.is_known_to(wave)) {
                        let other = write.stamp;
                        conflicts.push(Conflict {
                            kind,
                            other,
                            line,
                            bytes,
                        });
                    }
                },
            );
        }
        for conflict in &conflicts {
            racy_reads::undefine(wave, span, conflict.line, conflict.bytes, data);
        }
    }
    report(wave, group, span, touch, &conflicts);
}

/// Judges a write that met `conflicts`.
#[cold]
pub(crate) fn judge_write(
    wave: &Wave,
    group: &mut Group,
    span: &Span,
    touch: Touch,
    conflicts: &[Conflict],
) {
    let is_overtaken = |conflict: &&Conflict| conflict.other.touch().is_plain_read();
    let (overtaken, conflicts): (Vec<Conflict>, Vec<Conflict>) =
        conflicts.iter().partition(is_overtaken);
    if group.worker.seeks_overwrites() {
        let number = group.shared.number;
        let known = Arc::new(wave.order.known.clone());
        for conflict in overtaken {
            let overwrite = Overwrite {
                bytes: conflict.bytes,
                stamp: Stamp::now(wave, touch),
                group: number,
                known: known.clone(),
                read: conflict.other.site(),
                kind: conflict.kind,
            };
            group
                .worker
                .overwrites
                .add(Line::Lds(number, conflict.line), overwrite);
        }
    }
    report(wave, group, span, touch, &conflicts);
}

/// Reports the first of the gravest of `conflicts`.
fn report(wave: &Wave, group: &mut Group, span: &Span, touch: Touch, conflicts: &[Conflict]) {
    let Some(conflict) = conflicts
        .iter()
        .rev()
        .max_by_key(|conflict| conflict.kind.severity)
    else {
        return;
    };
    let Conflict {
        kind,
        other,
        line,
        bytes,
    } = *conflict;
    let lane = span.first_lane_at(line + first_bit(bytes) as u64);
    let what = other.touch().noun();
    let message = || {
        let access = format!("this {} LDS address {}", touch.verb(), span.offsets[lane]);
        if is_in_flight(other) {
            format!("{access} before a wait has covered the copy that writes it")
        } else if kind.severity == Severity::Error {
            format!("{access}, and no barrier orders it with another wave's {what}")
        } else {
            format!("{access}, and no wait keeps it apart from another wave's {what}")
        }
    };
    let finding = Finding::new(kind, lane).after(Earlier {
        what,
        site: other.site(),
        group: None,
        wave: Some(other.wave() as u8),
    });
    if touch.is_plain_read() {
        group.suspect(wave, finding, message);
    } else {
        group.observe(wave, finding, message);
    }
}
