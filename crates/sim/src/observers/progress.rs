//! Kernels that never end: deadlocks, endless loops and traps.
//!
//! A wave polls when it uses the result of an atomic or volatile access. One that finds the same values at
//! the same addresses again is spinning, and lets others run. If all that can run are spinning and neither
//! memory nor a register changes, nothing ever will.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;
use smallvec::SmallVec;
use wavegate_diagnostic::{Code, Example, Severity};
use wavegate_gpu::MAX_WORKGROUP_LANES;

use crate::bits::first_bit;
use crate::dispatch::Dispatch;
use crate::grid::Worker;
use crate::group::{Earlier, Finding, Group, Pause, Workgroup};
use crate::report::{Halt, Kind, SiteId};
use crate::runner::{Runner, Turn};
use crate::wave::Wave;

/// After this many fruitless rounds of its waves, a workgroup lets others run.
const ROUNDS_BEFORE_STALL: u32 = 4;
/// After this many rounds in which nothing changed, nothing will.
const ROUNDS_BEFORE_DEADLOCK: u32 = 8;
/// A poll takes about as long as this many steps.
pub(crate) const POLL_STEPS: u64 = 32;
/// A compute unit holds two workgroups of the largest size (CDNA3 ISA guide, 3.6.4: 32 waves of 64).
const LANES_PER_COMPUTE_UNIT: u32 = 2 * MAX_WORKGROUP_LANES;

pub(crate) const DEADLOCK: Code = Code {
    name: "deadlock",
    summary: "waves wait in a loop for a change that nothing can make",
    explanation: "\
        The lanes of a wave leave a loop together, so one that has won a lock cannot release it while\n\
        the others still spin. Workgroups can wait only for those that the GPU holds at the same time.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
 @lock = addrspace(1) global i32 0
-  br i1 true, label %spin, label %end
+  %first = icmp eq i32 %id, 0
+  br i1 %first, label %spin, label %end
  spin:
   %old = atomicrmw xchg ptr addrspace(1) @lock, i32 1 acquire
   %won = icmp eq i32 %old, 0
   br i1 %won, label %unlock, label %spin
  unlock:
   store atomic i32 0, ptr addrspace(1) @lock release, align 4
   br label %end
  end:
",
    ),
};

pub(crate) const BARRIER_NOT_REACHED: Code = Code {
    name: "barrier-not-reached",
    summary: "waves wait at a barrier for one that waits in a loop for them",
    explanation: "\
        A barrier waits for every wave that has not ended. A wave that ends early is no fault.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
 @flag = addrspace(1) global i32 0
   %first = icmp ult i32 %id, 64
   br i1 %first, label %set, label %spin
  set:
-  call void @llvm.amdgcn.s.barrier()
   store atomic i32 1, ptr addrspace(1) @flag release, align 4
   br label %end
  spin:
   %seen = load atomic i32, ptr addrspace(1) @flag acquire, align 4
   %done = icmp ne i32 %seen, 0
   br i1 %done, label %end, label %spin
  end:
",
    ),
};

pub(crate) const STEP_LIMIT: Code = Code {
    name: "step-limit",
    summary: "a workgroup is still running at the limit of steps",
    explanation: "\
        Usually a loop never ends. `--max-steps` sets the limit.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null --max-steps 1000",
        "
   br label %loop
  loop:
-  br i1 true, label %loop, label %end
+  br i1 false, label %loop, label %end
  end:
",
    ),
};

pub(crate) const TRAP: Code = Code {
    name: "trap",
    summary: "the kernel trapped, or reached `unreachable`",
    explanation: "\
        This is how an assertion fails on a GPU. The run ends there.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-  call void @llvm.trap()
+  call void @llvm.donothing()
",
    ),
};

pub(crate) static TRAPPED: Kind = Kind {
    code: &TRAP,
    severity: Severity::Error,
    what: "",
    help: "an assertion of the kernel has failed",
};

pub(crate) static ENDLESS: Kind = Kind {
    code: &STEP_LIMIT,
    severity: Severity::Error,
    what: "",
    help: "if it does end, raise the limit with --max-steps",
};

static NOBODY_WRITES: Kind = Kind {
    code: &DEADLOCK,
    severity: Severity::Error,
    what: "",
    help: "check who is to write the value that it waits for, and what that word holds at the launch",
};

static LANES_WAIT: Kind = Kind {
    code: &DEADLOCK,
    severity: Severity::Error,
    what: "",
    help: "the lanes of a wave leave a loop together: let one lane take the lock for its wave",
};

static NOT_RESIDENT: Kind = Kind {
    code: &DEADLOCK,
    severity: Severity::Error,
    what: "",
    help: "launch no more workgroups than the GPU holds at once, or wait only for earlier ones",
};

static BARRIER_MISSED: Kind = Kind {
    code: &BARRIER_NOT_REACHED,
    severity: Severity::Error,
    what: "",
    help: "every wave that has not ended must reach the barrier before any goes on",
};

/// A wave's last fruitless poll.
#[derive(Clone, Copy)]
struct Spin {
    site: SiteId,
    lane: usize,
    is_global: bool,
    /// Whether lanes that made the same poll before have left the loop.
    has_lost_lanes: bool,
}

struct Poll {
    site: SiteId,
    /// A hash of the lanes, addresses and values.
    found: u64,
    /// Every lane that has made it.
    lanes: u64,
}

/// What one wave has polled.
#[derive(Default)]
pub(crate) struct Polls {
    last: SmallVec<[Poll; 2]>,
    spin: Option<Spin>,
    /// Whether it has polled in vain in this round.
    has_spun: bool,
    /// Whether its turn should end with this block.
    pub should_yield: bool,
    /// Whether a value that a loop carries, or the stack, has changed while it spins.
    pub has_moved: bool,
}

impl Polls {
    #[inline(always)]
    pub fn is_spinning(&self) -> bool {
        self.spin.is_some()
    }
}

/// Notes that the running step polled and saw `found`.
pub(crate) fn poll(wave: &mut Wave, found: impl Hash, is_global: bool) {
    let mut hasher = FxHasher::default();
    (wave.exec, found).hash(&mut hasher);
    let found = hasher.finish();
    let site = wave.step.site;
    let polls = &mut wave.polls;
    let Some(last) = polls.last.iter_mut().find(|last| last.site == site) else {
        return polls.last.push(Poll {
            site,
            found,
            lanes: wave.exec,
        });
    };
    last.lanes |= wave.exec;
    if std::mem::replace(&mut last.found, found) != found {
        polls.spin = None;
        return;
    }
    let has_lost_lanes = last.lanes != wave.exec;
    polls.spin = Some(Spin {
        site,
        lane: first_bit(wave.exec),
        is_global,
        has_lost_lanes,
    });
    polls.has_spun = true;
    polls.should_yield = true;
}

/// Watches the rounds of one workgroup's waves.
pub(crate) struct Watch {
    changes: (u64, u64),
    /// The workgroup's steps when memory last changed.
    steps: u64,
    fruitless_rounds: u32,
    /// Rounds since then in which a wave polled in vain and no register changed either.
    still_rounds: u32,
    has_moved: bool,
}

fn changes(group: &Group) -> (u64, u64) {
    (group.worker.changes, group.shared.lds.changes)
}

impl Watch {
    pub fn new(group: &Group) -> Self {
        Self {
            changes: changes(group),
            steps: group.shared.steps,
            fruitless_rounds: 0,
            still_rounds: 0,
            has_moved: false,
        }
    }

    /// Says after each round whether the workgroup should stop.
    pub fn after_round(&mut self, runners: &mut [Runner], group: &mut Group) -> Option<Pause> {
        let mut has_spun = false;
        let mut polls_global = false;
        let mut has_moved = group.shared.has_read_clock.take();
        let is_spinning = runners.iter().any(|runner| runner.wave.polls.is_spinning());
        group.shared.lds.counts_changes = is_spinning;
        if !is_spinning {
            return None;
        }
        for runner in runners.iter_mut() {
            let polls = &mut runner.wave.polls;
            let spun = std::mem::take(&mut polls.has_spun);
            has_spun |= spun;
            polls_global |= spun && polls.spin.is_some_and(|spin| spin.is_global);
            // A wave that used up its turn without polling is at work.
            has_moved |= std::mem::take(&mut polls.has_moved) || runner.turn == Turn::Over && !spun;
        }
        if changes(group) != self.changes {
            let fruitless_rounds = self.fruitless_rounds;
            let is_only_lds = group.worker.changes == self.changes.0;
            *self = Self::new(group);
            if !is_only_lds {
                return None;
            }
            self.fruitless_rounds = fruitless_rounds;
            has_moved = true;
        }
        self.has_moved |= has_moved;
        if has_moved {
            self.still_rounds = 0;
        }
        if !has_spun {
            return None;
        }
        self.fruitless_rounds += 1;
        self.still_rounds += u32::from(!has_moved && !polls_global);
        if polls_global && self.fruitless_rounds >= ROUNDS_BEFORE_STALL {
            group.shared.steps = self.steps;
            return Some(Pause::Stalled {
                has_moved: self.has_moved,
            });
        }
        (self.still_rounds >= ROUNDS_BEFORE_DEADLOCK).then(|| {
            let (halt, site) = report_deadlock(runners, group, 0);
            Pause::Halted(halt, site)
        })
    }
}

/// Watches the rounds of the workgroups that wait for global memory.
pub(crate) struct Stalls {
    changes: u64,
    /// The launch's steps at the last progress.
    steps: u64,
    still_rounds: u32,
    has_progressed: bool,
    has_moved: bool,
}

impl Stalls {
    pub fn new(worker: &Worker) -> Self {
        Self {
            changes: worker.changes,
            steps: worker.steps,
            still_rounds: 0,
            has_progressed: false,
            has_moved: false,
        }
    }

    /// A workgroup has started or ended.
    pub fn note_progress(&mut self) {
        self.has_progressed = true;
    }

    pub fn note_stall(&mut self, has_moved: bool) {
        self.has_moved |= has_moved;
    }

    /// Says after each round whether the wait is hopeless. A loop that counts its tries may give up
    /// in the end, and so gets as many steps as a workgroup does.
    pub fn is_deadlock(&mut self, launch: &Dispatch, worker: &Worker) -> bool {
        if self.has_progressed || worker.changes != self.changes {
            *self = Self::new(worker);
            return false;
        }
        let has_moved = std::mem::take(&mut self.has_moved);
        self.still_rounds = if has_moved { 0 } else { self.still_rounds + 1 };
        self.still_rounds >= ROUNDS_BEFORE_DEADLOCK || worker.steps - self.steps > launch.limit
    }
}

/// The most workgroups of this launch that the GPU can hold at once. Registers may allow fewer.
pub(crate) fn resident_groups(launch: &Dispatch) -> usize {
    let processor = launch.target.processor;
    let lanes = launch.waves() as u32 * launch.target.wave.lanes();
    let by_lds = processor
        .lds_bytes()
        .checked_div(launch.lds)
        .unwrap_or(u32::MAX);
    let on_each = (LANES_PER_COMPUTE_UNIT / lanes).min(by_lds).max(1);
    (on_each * processor.nearest_device().compute_units) as usize
}

pub(crate) fn report_grid_deadlock(
    workgroup: &mut Workgroup,
    launch: &Dispatch,
    worker: &mut Worker,
    unstarted: u64,
) -> (Halt, SiteId) {
    let id = launch.group_id(workgroup.shared.number);
    let mut group = Group {
        launch,
        id,
        shared: &mut workgroup.shared,
        worker,
    };
    report_deadlock(&mut workgroup.runners, &mut group, unstarted)
}

fn report_deadlock(runners: &mut [Runner], group: &mut Group, unstarted: u64) -> (Halt, SiteId) {
    let running = |runner: &&Runner| runner.turn != Turn::Ended;
    let spinning = |runner: &Runner| Some((runner.wave.index, runner.wave.polls.spin?));
    let Some((index, spin)) = runners.iter().filter(running).find_map(spinning) else {
        return (Halt::Cancelled, SiteId::default());
    };
    let signalled = runners[usize::from(index)].wave.order.signalled;
    // A wave that waits at the same barrier as the others of its launch is only keeping its leader company.
    let blocked = runners.iter().find(|runner| {
        runner.turn == Turn::AtBarrier
            && runner.wave.order.signalled > signalled
            && group.launch.groups == 1
    });
    let loops = Earlier {
        what: "loop",
        site: spin.site,
        group: None,
        wave: Some(index),
    };
    let message = "this waits for a change that nothing can make";
    if let Some(blocked) = blocked.filter(|_| !spin.has_lost_lanes) {
        let finding = Finding::new(&BARRIER_MISSED, first_bit(blocked.wave.exec)).after(loops);
        let message = format!("wave {index} never reaches this barrier: it waits in a loop");
        group.insist(&blocked.wave, finding, || message.clone());
        return (Halt::Hazard(&BARRIER_MISSED, message), spin.site);
    }
    let (kind, message) = if spin.has_lost_lanes {
        (
            &LANES_WAIT,
            format!("{message}: other lanes have left the loop, and wait for these"),
        )
    } else if unstarted > 0 {
        (
            &NOT_RESIDENT,
            format!("{message}: {unstarted} workgroups cannot start until others end"),
        )
    } else {
        (&NOBODY_WRITES, message.to_owned())
    };
    let wave = &mut runners[usize::from(index)].wave;
    wave.step.site = spin.site;
    group.insist(wave, Finding::new(kind, spin.lane), || message.clone());
    (Halt::Hazard(kind, message), spin.site)
}
