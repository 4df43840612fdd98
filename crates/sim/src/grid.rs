//! Runs the workgroups of a launch, with a result that does not depend on the number of threads.
//!
//! The order of reference is that of one thread: workgroups start in order, and each runs until it ends or
//! waits for another. Several threads give the same result while no workgroup touches what another writes.
//! They try, keeping what they overwrite; if workgroups turn out to communicate, all is undone and one thread
//! runs the launch again. A launch in which a write overtakes a read is undone and repeated likewise.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use wavegate_diagnostic::Severity;

use crate::bits::bits;
use crate::dispatch::Dispatch;
use crate::group::{Pause, Workgroup};
use crate::launch::Control;
use crate::memory::Span;
use crate::memory::undo::{Keeper, Undo};
use crate::observers::global_race::Shadow;
use crate::observers::order::LaunchOrder;
use crate::observers::progress::{self, Stalls};
use crate::observers::racy_reads::Overwrites;
use crate::print::Printer;
use crate::report::{Halt, Hazard, Ran, SiteId};

/// How many steps a thread takes between looks at the time and at other threads.
const STEPS_BETWEEN_LOOKS: u64 = 20_000;

/// A hazard's site, the call that led there, its code and its severity.
pub(crate) type HazardKey = (SiteId, Option<SiteId>, &'static str, Severity);

/// How often a launch's watcher is told of it.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Keeps a launch's [`Control`] informed.
pub(crate) struct Watch<'a> {
    control: Control<'a>,
    launcher: ThreadId,
    last_told: Mutex<Instant>,
    /// The workgroups that have ended.
    done: AtomicU64,
    has_stopped: AtomicBool,
}

impl<'a> Watch<'a> {
    pub fn new(control: Control<'a>) -> Self {
        Self {
            control,
            launcher: thread::current().id(),
            last_told: Mutex::new(Instant::now()),
            done: AtomicU64::new(0),
            has_stopped: AtomicBool::new(false),
        }
    }

    fn should_stop(&self, groups: u64) -> bool {
        let now = Instant::now();
        let mut stops = self.control.deadline.is_some_and(|deadline| now > deadline);
        if let Some(watcher) = self.control.watcher
            && thread::current().id() == self.launcher
        {
            let mut last_told = self
                .last_told
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            if now - *last_told > WATCH_INTERVAL {
                *last_told = now;
                stops |= !watcher(self.done.load(Relaxed), groups);
            }
        }
        self.has_stopped.fetch_or(stops, Relaxed) || stops
    }
}

/// What the threads of one attempt share.
#[derive(Default)]
pub(crate) struct Attempt {
    next_group: AtomicU64,
    is_abandoned: AtomicBool,
}

/// What lets a launch be repeated, and what an earlier try has taught.
#[derive(Clone, Default)]
struct Repetition {
    /// The memory as it was before the launch, if that may be needed.
    undo: Option<Arc<Undo>>,
    foreseen: Option<Arc<Overwrites>>,
}

impl Repetition {
    fn restore(&self, launch: &Dispatch) {
        if let Some(undo) = &self.undo {
            undo.restore(&launch.memory);
        }
        launch.watch.done.store(0, Relaxed);
    }

    fn worker(&self, attempt: Option<Arc<Attempt>>) -> Worker {
        Worker {
            attempt,
            repetition: self.clone(),
            ..Worker::default()
        }
    }
}

/// What one thread keeps over all the workgroups that it runs.
#[derive(Default)]
pub(crate) struct Worker {
    /// The first hazard of each code at each instruction, with the number of its workgroup.
    pub hazards: BTreeMap<HazardKey, (u32, Hazard)>,
    pub steps: u64,
    pub lane_steps: u64,
    /// A count that rises whenever global memory changes.
    pub changes: u64,
    /// How many times a workgroup has reached a grid-wide barrier.
    pub grid_arrivals: u64,
    pub shadow: Shadow,
    pub order: LaunchOrder,
    pub overwrites: Overwrites,
    pub printer: Printer,
    /// What it shares with other threads, if there are any.
    attempt: Option<Arc<Attempt>>,
    repetition: Repetition,
    keeper: Keeper,
    next_look: u64,
}

impl Worker {
    pub fn is_one_of_several(&self) -> bool {
        self.attempt.is_some()
    }

    /// Ends an attempt on several threads, since the order of workgroups matters from here on.
    pub fn need_order(&self) -> Ran {
        match &self.attempt {
            Some(_) => Err(Halt::Cancelled),
            None => Ok(()),
        }
    }

    /// The writes that overtook a read when the launch first ran.
    #[inline]
    pub fn foreseen(&self) -> Option<Arc<Overwrites>> {
        self.repetition.foreseen.clone()
    }

    /// Whether the writes that overtake a read are still to be found.
    pub fn seeks_overwrites(&self) -> bool {
        self.repetition.foreseen.is_none()
    }

    /// To be called before `span` is written to allocation `index`.
    #[inline]
    pub fn before_write(&mut self, launch: &Dispatch, index: usize, span: &Span) {
        let Some(undo) = &self.repetition.undo else {
            return;
        };
        let mut keep = |start: u64, length: u64| {
            self.keeper
                .keep(undo, &launch.memory, index, start..start + length);
        };
        match span.contiguous() {
            Some(run) => keep(span.address(0), run.len() as u64),
            None => bits(span.mask).for_each(|lane| keep(span.address(lane), span.bytes.into())),
        }
    }

    #[inline]
    pub fn spend(&mut self, launch: &Dispatch, steps: u64) -> Ran {
        self.steps += steps;
        if self.steps < self.next_look {
            return Ok(());
        }
        self.look_up(launch)
    }

    #[cold]
    fn look_up(&mut self, launch: &Dispatch) -> Ran {
        self.next_look = self.steps + STEPS_BETWEEN_LOOKS;
        let is_abandoned = self
            .attempt
            .as_ref()
            .is_some_and(|attempt| attempt.is_abandoned.load(Relaxed));
        if is_abandoned || launch.watch.should_stop(launch.groups) {
            return Err(Halt::Cancelled);
        }
        Ok(())
    }
}

/// Workgroups that have ended, whose memory the next ones use.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Workgroup>>);

impl Pool {
    fn take(&self) -> Workgroup {
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        spare.pop().unwrap_or_default()
    }

    fn give(&self, workgroup: Workgroup, most: usize) {
        let mut spare = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if spare.len() < most {
            spare.push(workgroup);
        }
    }
}

/// How a launch ended.
pub(crate) struct Ending {
    /// All that the threads found, as one's.
    pub worker: Worker,
    pub halt: Option<(Halt, SiteId)>,
    /// Whether its workgroups communicate, so that it had to be repeated on one thread.
    pub was_repeated: bool,
}

pub(crate) fn run(launch: &Dispatch, pool: &Pool, threads: usize) -> Ending {
    let may_race = launch.finds_hazards && (launch.groups > 1 || launch.waves() > 1);
    let mut repetition = Repetition {
        undo: (may_race || threads > 1).then(Arc::default),
        foreseen: None,
    };
    let first = run_once(launch, pool, threads, &repetition);
    if first.worker.overwrites.is_empty() || matches!(first.halt, Some((Halt::Cancelled, _))) {
        return first;
    }
    repetition.restore(launch);
    repetition.foreseen = Some(Arc::new(first.worker.overwrites));
    let threads = if first.was_repeated { 1 } else { threads };
    Ending {
        was_repeated: first.was_repeated,
        ..run_once(launch, pool, threads, &repetition)
    }
}

fn run_once(launch: &Dispatch, pool: &Pool, threads: usize, repetition: &Repetition) -> Ending {
    if threads > 1
        && let Some(worker) = run_apart(launch, pool, threads, repetition)
    {
        return Ending {
            worker,
            halt: None,
            was_repeated: false,
        };
    }
    let mut worker = repetition.worker(None);
    let halt = run_in_order(launch, pool, &mut worker).err();
    Ending {
        worker,
        halt,
        was_repeated: threads > 1,
    }
}

/// Runs each workgroup on any thread, or changes nothing if they are not independent.
fn run_apart(
    launch: &Dispatch,
    pool: &Pool,
    threads: usize,
    repetition: &Repetition,
) -> Option<Worker> {
    let attempt = Arc::new(Attempt::default());
    let work = || {
        let mut worker = repetition.worker(Some(attempt.clone()));
        let mut workgroup = pool.take();
        loop {
            let number = attempt.next_group.fetch_add(1, Relaxed);
            if number >= launch.groups || attempt.is_abandoned.load(Relaxed) {
                break;
            }
            workgroup.start(launch, number as u32);
            match workgroup.run(launch, &mut worker) {
                Pause::Ended => drop(launch.watch.done.fetch_add(1, Relaxed)),
                _ => attempt.is_abandoned.store(true, Relaxed),
            }
        }
        pool.give(workgroup, threads);
        worker
    };
    let workers: Vec<Worker> = thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        let others: Vec<_> = (1..threads)
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, work))
            .collect();
        let joined = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        std::iter::once(work()).chain(joined).collect()
    });
    let shadows: Vec<&Shadow> = workers.iter().map(|worker| &worker.shadow).collect();
    if attempt.is_abandoned.load(Relaxed) || Shadow::any_conflict(&shadows) {
        repetition.restore(launch);
        return None;
    }
    workers.into_iter().reduce(merge)
}

fn merge(mut all: Worker, other: Worker) -> Worker {
    all.steps += other.steps;
    all.lane_steps += other.lane_steps;
    all.overwrites.merge(other.overwrites);
    for (key, found) in other.hazards {
        if all
            .hazards
            .get(&key)
            .is_none_or(|earlier| earlier.0 > found.0)
        {
            all.hazards.insert(key, found);
        }
    }
    all
}

fn run_in_order(launch: &Dispatch, pool: &Pool, worker: &mut Worker) -> Result<(), (Halt, SiteId)> {
    let most_resident = progress::resident_groups(launch);
    let mut numbers = 0..launch.groups;
    let mut stalled: Vec<Workgroup> = Vec::new();
    let mut stalls = Stalls::new(worker);
    loop {
        // Starting as many again as are waiting keeps a grid-wide barrier from taking quadratic time.
        let room = stalled.len().max(1).min(most_resident - stalled.len());
        let mut has_started = false;
        let mut turns = std::mem::take(&mut stalled).into_iter();
        let mut fresh = numbers.by_ref().take(room);
        loop {
            let mut workgroup = match (turns.next(), &mut fresh) {
                (Some(waiting), _) => waiting,
                (None, fresh) => {
                    let Some(number) = fresh.next() else {
                        break;
                    };
                    has_started = true;
                    let mut workgroup = pool.take();
                    workgroup.start(launch, number as u32);
                    workgroup
                }
            };
            match workgroup.run(launch, worker) {
                Pause::Ended => {
                    launch.watch.done.fetch_add(1, Relaxed);
                    stalls.note_progress();
                    pool.give(workgroup, 1);
                }
                Pause::Stalled { has_moved } => {
                    stalls.note_stall(has_moved);
                    stalled.push(workgroup);
                }
                Pause::Halted(halt, site) => return Err((halt, site)),
            }
        }
        if has_started {
            stalls.note_progress();
        }
        let unstarted = numbers.end - numbers.start;
        match stalled.first_mut() {
            None if unstarted == 0 => return Ok(()),
            Some(first) if stalls.is_deadlock(launch, worker) => {
                return Err(progress::report_grid_deadlock(
                    first, launch, worker, unstarted,
                ));
            }
            _ => {}
        }
    }
}
