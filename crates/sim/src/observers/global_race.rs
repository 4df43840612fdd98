//! Races in global memory, between waves and between workgroups.
//!
//! Each line of 64 bytes that was touched keeps a list of accesses, each with the mask of its bytes. An
//! allocation that the kernel cannot write has none. The same lists tell whether the workgroups that ran on
//! different threads were independent.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wavegate_diagnostic::{Code, Example, Severity};

use super::order::{Knowledge, LaunchOrder};
use super::racy_reads::{self, Line, Overwrite, Overwrites};
use super::{Stamp, Touch};
use crate::bits::{bits, first_bit, low_bits};
use crate::group::{Earlier, Finding, Group};
use crate::memory::{Data, Span};
use crate::report::{Kind, Ran};
use crate::wave::Wave;

pub(super) const LINE_BYTES: u64 = 64;
const PAGE_LINES: u64 = 64;
/// How many unordered reads or atomics of the same bytes are remembered.
const KEPT_ACCESSES: usize = 4;

pub(crate) const GLOBAL_RACE: Code = Code {
    name: "global-race",
    summary: "two waves access the same global memory, and nothing orders them",
    explanation: "\
        At least one access is a write. Within a workgroup, a barrier orders them. Between workgroups, the\n\
        first must release and the second acquire, at device scope, through one atomic. Two atomics, and two\n\
        stores of the same value, are no race. Nor is a read whose value reaches no result, address or branch.",
    example: Example::llvm(
        "run --target gfx942 --grid 2 --block 1 --arg null",
        r#"
 @total = addrspace(1) global i32 0
   %group = call i32 @llvm.amdgcn.workgroup.id.x()
-  store i32 %group, ptr addrspace(1) @total
+  %old = atomicrmw add ptr addrspace(1) @total, i32 %group syncscope("agent") monotonic
"#,
    ),
};

static BETWEEN_WAVES: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Error,
    what: "no barrier orders it with another wave's",
    help: "put a barrier between the two: `__syncthreads()`, or `tl.debug_barrier()` in Triton",
};

static BETWEEN_GROUPS: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Error,
    what: "nothing orders it with another workgroup's",
    help: "give each workgroup its own elements, update them with an atomic, or split the kernel in two",
};

static NOT_RELEASED: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Error,
    what: "the hand-over has no release wide enough for the other's",
    help: "make the writer's atomic a release and the reader's an acquire, both at device (`agent`) scope, \
           with a barrier before the release if other waves wrote",
};

static NOT_ACQUIRED: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Error,
    what: "no acquire at device scope orders it with another workgroup's",
    help: "make the atomic that waits an acquire at device (`agent`) scope, or put such a fence after it",
};

static NARROW_ATOMIC: Kind = Kind {
    code: &GLOBAL_RACE,
    severity: Severity::Warning,
    what: "its scope, or that of the other, is too narrow to order it with another workgroup's",
    help: "give both atomics device (`agent`) scope",
};

#[derive(Clone, Copy, Default)]
struct Record {
    /// The bytes of its line that it touched. A record with none is unused.
    bytes: u64,
    stamp: Stamp,
    group: u32,
    /// The index of the line's next record, or 0.
    next: u32,
}

/// The accesses that one thread has seen.
#[derive(Default)]
pub(crate) struct Shadow {
    /// The first record of each line of a page lies at the page's index plus the line's number.
    records: Vec<Record>,
    pages: FxHashMap<u64, u32>,
    /// The pages that were last used, by the low bits of their numbers.
    recent: [Option<(u64, u32)>; 16],
}

/// An access on its way through the lines that it touches.
struct Visit<'a> {
    stamp: Stamp,
    group: u32,
    known: &'a Knowledge,
    graph: &'a mut LaunchOrder,
    /// Which bytes of a line a store by some lanes changes.
    changed: &'a dyn Fn(u64, u64) -> u64,
    /// Whether it met an access that would need an order, even if the values are equal.
    is_shared: bool,
    races: Vec<Race>,
}

/// An access that nothing orders with the running one.
#[derive(Clone, Copy)]
struct Race {
    kind: &'static Kind,
    other: Stamp,
    group: u32,
    line: u64,
    /// The bytes of the line that are at stake.
    bytes: u64,
}

impl Race {
    fn new(kind: &'static Kind, earlier: &Record, line: u64, bytes: u64) -> Self {
        Self {
            kind,
            other: earlier.stamp,
            group: earlier.group,
            line,
            bytes,
        }
    }
}

impl Visit<'_> {
    /// Why `earlier` is not known to come first, if it is not.
    fn disorder(&mut self, earlier: &Record) -> Option<&'static Kind> {
        let stamp = earlier.stamp;
        // A read is over once it was issued, and a write that bypasses the cache needs no write-back.
        let needs_release = stamp.touch().writes() && stamp.touch().is_plain();
        let known = self.known;
        if earlier.group == self.group {
            let is_issued = stamp.time() < known.issued[stamp.wave()];
            let is_released = stamp.time() < known.released[stamp.wave()];
            return match (is_issued, is_released) {
                (false, _) => Some(&BETWEEN_WAVES),
                (true, false) if needs_release => Some(&BETWEEN_WAVES),
                _ => None,
            };
        }
        let mut holds = |root| self.graph.holds(root, earlier.group, stamp);
        let touch = self.stamp.touch();
        // Only a plain read can find a stale line in its own cache.
        let needs_acquire = needs_release && touch.is_plain() && !touch.writes();
        let needed = match (needs_release, needs_acquire) {
            (false, _) => known.remote_issued,
            (true, false) => known.remote_released,
            (true, true) => known.remote_acquired,
        };
        if holds(needed) {
            None
        } else if holds(known.remote_released) {
            Some(&NOT_ACQUIRED)
        } else if holds(known.remote_issued) {
            Some(&NOT_RELEASED)
        } else {
            Some(&BETWEEN_GROUPS)
        }
    }

    /// Judges the access of the bytes `shared` of `line`, which `earlier` touched too. Returns whether the
    /// new access stands for the earlier one from now on.
    fn meet(&mut self, earlier: &Record, line: u64, shared: u64, lanes: u64) -> bool {
        let touch = self.stamp.touch();
        let other = earlier.stamp.touch();
        let is_same_group = earlier.group == self.group;
        let conflicts = touch.writes() || other.writes();
        self.is_shared |= conflicts && !is_same_group;
        if !conflicts || touch.commutes_with(other) {
            let is_narrow = touch.has_narrow_scope() || other.has_narrow_scope();
            if conflicts && !is_same_group && is_narrow && self.disorder(earlier).is_some() {
                self.races
                    .push(Race::new(&NARROW_ATOMIC, earlier, line, shared));
            }
            return touch == other && is_same_group && self.disorder(earlier).is_none();
        }
        let Some(kind) = self.disorder(earlier) else {
            return touch.writes() && (touch.is_plain() || !other.is_plain());
        };
        let differing = if touch.writes() {
            (self.changed)(lanes, line) & shared
        } else {
            shared
        };
        if differing != 0 {
            self.races.push(Race::new(kind, earlier, line, differing));
        }
        // Of equal stores the newest is kept, so that a wave may read back what it wrote itself.
        touch.writes() && other.writes()
    }
}

impl Shadow {
    #[inline(always)]
    fn first_record(&mut self, line: u64) -> usize {
        let number = line / LINE_BYTES;
        let page = number / PAGE_LINES;
        let way = page as usize % self.recent.len();
        let start = match self.recent[way] {
            Some((recent, start)) if recent == page => start,
            _ => {
                let start = self.page(page);
                self.recent[way] = Some((page, start));
                start
            }
        };
        start as usize + (number % PAGE_LINES) as usize
    }

    fn page(&mut self, page: u64) -> u32 {
        *self.pages.entry(page).or_insert_with(|| {
            let start = self.records.len();
            self.records
                .resize(start + PAGE_LINES as usize, Record::default());
            start as u32
        })
    }

    /// Notes that `lanes` touch `bytes` of `line`.
    #[inline(always)]
    fn touch(&mut self, visit: &mut Visit, line: u64, bytes: u64, lanes: u64) {
        let first = self.first_record(line);
        let record = &mut self.records[first];
        if record.bytes == 0 && record.next == 0 {
            *record = Record {
                bytes,
                stamp: visit.stamp,
                group: visit.group,
                next: 0,
            };
        } else {
            self.touch_again(visit, first, line, bytes, lanes);
        }
    }

    fn touch_again(&mut self, visit: &mut Visit, first: usize, line: u64, bytes: u64, lanes: u64) {
        let mut same = None;
        let mut unused = None;
        let mut peers = 0;
        let mut index = first;
        loop {
            let record = &mut self.records[index];
            let shared = record.bytes & bytes;
            if record.stamp == visit.stamp && record.group == visit.group {
                same = Some(index);
            } else if shared != 0 {
                peers += usize::from(record.stamp.touch() == visit.stamp.touch());
                let is_surplus =
                    peers >= KEPT_ACCESSES && record.stamp.touch() == visit.stamp.touch();
                if visit.meet(record, line, shared, lanes) || is_surplus {
                    record.bytes &= !bytes;
                }
            }
            if record.bytes == 0 {
                unused = Some(index);
            }
            match record.next {
                0 => break,
                next => index = next as usize,
            }
        }
        if let Some(same) = same {
            self.records[same].bytes |= bytes;
            return;
        }
        let new = Record {
            bytes,
            stamp: visit.stamp,
            group: visit.group,
            next: 0,
        };
        match unused {
            Some(unused) => {
                self.records[unused] = Record {
                    next: self.records[unused].next,
                    ..new
                }
            }
            None => {
                self.records[index].next = self.records.len() as u32;
                self.records.push(new);
            }
        }
    }

    /// The bytes of a line that were touched, and those that were written.
    fn summary(&self, first: u32) -> (u64, u64) {
        let next =
            |record: &&Record| (record.next != 0).then(|| &self.records[record.next as usize]);
        let records = std::iter::successors(Some(&self.records[first as usize]), next);
        records.fold((0, 0), |(touched, written), record| {
            let own = if record.stamp.touch().writes() {
                record.bytes
            } else {
                0
            };
            (touched | record.bytes, written | own)
        })
    }

    /// Whether one thread touched what another wrote.
    pub fn any_conflict(shadows: &[&Self]) -> bool {
        let mut holders: FxHashMap<u64, smallvec::SmallVec<[(&Self, u32); 1]>> =
            FxHashMap::default();
        for &shadow in shadows {
            for (&page, &start) in &shadow.pages {
                holders.entry(page).or_default().push((shadow, start));
            }
        }
        let has_conflict = |pages: &[(&Self, u32)], line: u32| {
            let (mut touched, mut written) = (0, 0);
            pages.iter().any(|(shadow, start)| {
                let own = shadow.summary(start + line);
                let conflicts = own.0 & written | own.1 & touched != 0;
                touched |= own.0;
                written |= own.1;
                conflicts
            })
        };
        let mut shared = holders.values().filter(|pages| pages.len() > 1);
        shared.any(|pages| (0..PAGE_LINES as u32).any(|line| has_conflict(pages, line)))
    }
}

/// The mask of the bytes of `line` that lie in `start..end`.
#[inline(always)]
pub(crate) fn bytes_of_line(line: u64, start: u64, end: u64) -> u64 {
    let up_to = |address: u64| low_bits(address.saturating_sub(line).min(LINE_BYTES) as u32);
    up_to(end) & !up_to(start)
}

/// Calls `touch` with each line that `span` touches, its bytes there and the lanes that may touch them.
#[inline(always)]
pub(super) fn for_each_line(span: &Span, mut touch: impl FnMut(u64, u64, u64)) {
    if let Some(run) = span.contiguous() {
        let start = span.base + u64::from(run.start);
        let end = span.base + u64::from(run.end);
        for line in (start & !(LINE_BYTES - 1)..end).step_by(LINE_BYTES as usize) {
            touch(line, bytes_of_line(line, start, end), span.mask);
        }
        return;
    }
    let mut open: Option<(u64, u64, u64)> = None;
    for lane in bits(span.mask) {
        let start = span.address(lane);
        let end = start + u64::from(span.bytes);
        let mut line = start & !(LINE_BYTES - 1);
        while line < end {
            let bytes = bytes_of_line(line, start, end);
            match &mut open {
                Some(same) if same.0 == line => *same = (line, same.1 | bytes, same.2 | 1 << lane),
                _ => {
                    if let Some(done) = open.replace((line, bytes, 1 << lane)) {
                        touch(done.0, done.1, done.2);
                    }
                }
            }
            line += LINE_BYTES;
        }
    }
    if let Some(done) = open {
        touch(done.0, done.1, done.2);
    }
}

/// Notes an access, and returns those that it races with. `changed` gives the bytes of a line that the
/// stores of some lanes change.
#[inline(always)]
fn observe(
    wave: &Wave,
    group: &mut Group,
    span: &Span,
    touch: Touch,
    changed: &dyn Fn(u64, u64) -> u64,
) -> Ran<Vec<Race>> {
    let worker = &mut *group.worker;
    let mut visit = Visit {
        stamp: Stamp::now(wave, touch),
        group: group.shared.number,
        known: &wave.order.known,
        graph: &mut worker.order,
        changed,
        is_shared: false,
        races: Vec::new(),
    };
    for_each_line(span, |line, bytes, lanes| {
        worker.shadow.touch(&mut visit, line, bytes, lanes)
    });
    let Visit {
        is_shared, races, ..
    } = visit;
    if is_shared {
        group.worker.need_order()?;
    }
    Ok(if group.launch.finds_hazards {
        races
    } else {
        Vec::new()
    })
}

/// Notes a read of allocation `index`, which gave `data`.
pub(crate) fn read(
    wave: &Wave,
    group: &mut Group,
    index: usize,
    span: &Span,
    touch: Touch,
    data: &mut Data,
) -> Ran {
    let mut races = observe(wave, group, span, touch, &|_, _| 0)?;
    if touch.is_plain_read() {
        if let Some(foreseen) = group.worker.foreseen() {
            add_foreseen(wave, group.shared.number, span, &foreseen, &mut races);
        }
        for race in &races {
            racy_reads::undefine(wave, span, race.line, race.bytes, data);
        }
    }
    report(wave, group, index, span, touch, &races);
    Ok(())
}

/// Notes a write of allocation `index`. `changed` is as for [`observe`].
pub(crate) fn write(
    wave: &Wave,
    group: &mut Group,
    index: usize,
    span: &Span,
    touch: Touch,
    changed: &dyn Fn(u64, u64) -> u64,
) -> Ran {
    let races = observe(wave, group, span, touch, changed)?;
    if races.is_empty() {
        return Ok(());
    }
    let (overtaken, races): (Vec<Race>, Vec<Race>) = races
        .iter()
        .partition(|race| race.other.touch().is_plain_read());
    if group.worker.seeks_overwrites() {
        let known = Arc::new(wave.order.known.clone());
        for race in overtaken {
            let overwrite = Overwrite {
                bytes: race.bytes,
                stamp: Stamp::now(wave, touch),
                group: group.shared.number,
                known: known.clone(),
                read: race.other.site(),
                kind: race.kind,
            };
            group
                .worker
                .overwrites
                .add(Line::Global(race.line), overwrite);
        }
    }
    report(wave, group, index, span, touch, &races);
    Ok(())
}

/// Adds the writes still to come that nothing orders after the running read, of workgroup `group`.
#[cold]
fn add_foreseen(
    wave: &Wave,
    group: u32,
    span: &Span,
    foreseen: &Overwrites,
    races: &mut Vec<Race>,
) {
    foreseen.visit(span, Line::Global, |write, line, bytes| {
        let is_same_group = write.group == group;
        let is_unordered = if is_same_group {
            wave.order.time >= write.known.issued[usize::from(wave.index)]
                && !write.is_known_to(wave)
        } else {
            // What the writer will know of other workgroups does not exist yet.
            write.read == wave.step.site && !std::ptr::eq(write.kind, &BETWEEN_WAVES)
        };
        if is_unordered {
            races.push(Race {
                kind: if is_same_group {
                    &BETWEEN_WAVES
                } else {
                    write.kind
                },
                other: write.stamp,
                group: write.group,
                line,
                bytes,
            });
        }
    });
}

/// Reports the first of the gravest of `races`.
fn report(wave: &Wave, group: &mut Group, index: usize, span: &Span, touch: Touch, races: &[Race]) {
    let Some(race) = races.iter().rev().max_by_key(|race| race.kind.severity) else {
        return;
    };
    let lane = span.first_lane_at(race.line + first_bit(race.bytes) as u64);
    let what = race.other.touch().noun();
    let other = Earlier {
        what,
        site: race.other.site(),
        group: (race.group != group.shared.number).then_some(race.group),
        wave: Some(race.other.wave() as u8),
    };
    let memory = &group.launch.memory;
    let message = || {
        let (name, offset, _) = memory.describe(index, span.address(lane));
        format!(
            "this {} offset {offset} of {name}, and {} {what}",
            touch.verb(),
            race.kind.what
        )
    };
    let finding = Finding::new(race.kind, lane).after(other);
    if touch.is_plain_read() {
        group.suspect(wave, finding, message);
    } else {
        group.observe(wave, finding, message);
    }
}
