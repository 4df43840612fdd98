//! One workgroup: its waves take turns, and meet at barriers.

use std::cell::Cell;
use std::collections::BTreeMap;

use wavegate_diagnostic::Severity;

use crate::bits::first_bit;
use crate::dispatch::Dispatch;
use crate::grid::{HazardKey, Worker};
use crate::memory::lds::Lds;
use crate::observers::order::GroupOrder;
use crate::observers::progress::{self, ENDLESS};
use crate::report::{Halt, Hazard, Kind, Ran, Related, SiteId};
use crate::runner::{Runner, Turn};
use crate::wave::Wave;

/// What the waves of a workgroup share.
#[derive(Default)]
pub(crate) struct Shared {
    /// Its position in the launch's order.
    pub number: u32,
    pub lds: Lds,
    pub order: GroupOrder,
    /// How many copies it has issued.
    pub copies: u32,
    /// How many steps it has taken, but for those in which it waited for other workgroups.
    pub steps: u64,
    /// Whether it has read the clock since this was last cleared.
    pub has_read_clock: Cell<bool>,
    /// The last text that it printed, which may be that of a failed assertion.
    pub last_message: Option<crate::print::Message>,
    /// How many grid-wide barriers it has reached.
    pub grid_barriers: u64,
    /// The number of a barrier and the value that is reduced over it, for even and odd barriers.
    pub reductions: [Option<(u32, u32)>; 2],
    /// The findings at reads whose values have not yet reached anything.
    suspicions: BTreeMap<HazardKey, Hazard>,
}

/// What a step sees beyond its own wave.
pub(crate) struct Group<'a> {
    pub launch: &'a Dispatch<'a>,
    /// Its position in the grid.
    pub id: [u32; 3],
    pub shared: &'a mut Shared,
    pub worker: &'a mut Worker,
}

/// An earlier event that a hazard involves.
#[derive(Clone, Copy)]
pub(crate) struct Earlier {
    pub what: &'static str,
    pub site: SiteId,
    /// The number of its workgroup, if that is another.
    pub group: Option<u32>,
    pub wave: Option<u8>,
}

/// A hazard before its message is written.
#[derive(Clone, Copy)]
pub(crate) struct Finding {
    pub kind: &'static Kind,
    pub severity: Severity,
    pub lane: usize,
    pub earlier: Option<Earlier>,
}

impl Finding {
    pub fn new(kind: &'static Kind, lane: usize) -> Self {
        Self {
            kind,
            severity: kind.severity,
            lane,
            earlier: None,
        }
    }

    pub fn after(self, earlier: Earlier) -> Self {
        Self {
            earlier: Some(earlier),
            ..self
        }
    }

    fn key(&self, wave: &Wave) -> HazardKey {
        let call = wave.calls.last().copied();
        (wave.step.site, call, self.kind.code.name, self.severity)
    }
}

impl Group<'_> {
    /// Reports a hazard of the running step, unless it has had one of this kind or hazards are off.
    pub fn report(
        &mut self,
        wave: &Wave,
        lane: usize,
        kind: &'static Kind,
        message: impl FnOnce() -> String,
    ) {
        self.observe(wave, Finding::new(kind, lane), message);
    }

    /// As [`Group::report`], with more detail.
    pub fn observe(&mut self, wave: &Wave, finding: Finding, message: impl FnOnce() -> String) {
        if self.launch.finds_hazards {
            self.insist(wave, finding, message);
        }
    }

    /// Reports a hazard even when hazards are off.
    pub fn insist(&mut self, wave: &Wave, finding: Finding, message: impl FnOnce() -> String) {
        let key = finding.key(wave);
        if !self.worker.hazards.contains_key(&key) {
            let hazard = self.hazard(wave, finding, message());
            self.worker
                .hazards
                .insert(key, (self.shared.number, hazard));
        }
    }

    /// Keeps a finding at the running step, a read, until [`Group::confirm`] is called with its site.
    pub fn suspect(&mut self, wave: &Wave, finding: Finding, message: impl FnOnce() -> String) {
        let key = finding.key(wave);
        if !self.shared.suspicions.contains_key(&key) {
            let hazard = self.hazard(wave, finding, message());
            self.shared.suspicions.insert(key, hazard);
        }
    }

    /// Reports what was suspected of the read at `site`, whose value the running step uses.
    pub fn confirm(&mut self, wave: &Wave, site: SiteId) {
        let used_at = Some(self.launch.code.site(wave.step.site));
        let own = self
            .shared
            .suspicions
            .iter()
            .filter(|(key, _)| key.0 == site);
        for (&key, hazard) in own {
            let entry = self.worker.hazards.entry(key);
            entry.or_insert_with(|| {
                (
                    self.shared.number,
                    Hazard {
                        used_at,
                        ..hazard.clone()
                    },
                )
            });
        }
    }

    fn hazard(&self, wave: &Wave, finding: Finding, message: String) -> Hazard {
        let launch = self.launch;
        let code = launch.code;
        let related = |earlier: Earlier| Related {
            what: earlier.what,
            site: code.site(earlier.site),
            group: earlier.group.map(|number| launch.group_id(number)),
            wave: earlier.wave,
        };
        let callers = wave.calls.iter().rev().map(|&call| code.site(call));
        Hazard {
            kind: finding.kind,
            severity: finding.severity,
            message,
            site: code.site(wave.step.site),
            callers: callers.collect(),
            group: self.id,
            wave: wave.index,
            lane: finding.lane as u8,
            related: finding.earlier.map(related),
            used_at: None,
        }
    }

    /// A clock that rises with the workgroup's steps.
    pub fn clock(&self) -> u64 {
        self.shared.has_read_clock.set(true);
        self.shared.steps
    }

    /// Counts work that takes as long as `steps` steps.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Ran {
        self.shared.steps = self.shared.steps.saturating_add(steps);
        if self.shared.steps > self.launch.limit {
            return Err(self.endless());
        }
        self.worker.spend(self.launch, steps)
    }

    #[inline]
    pub fn count_steps(&mut self, steps: usize, exec: u64) -> Ran {
        self.worker.lane_steps += steps as u64 * u64::from(exec.count_ones());
        self.spend(steps as u64)
    }

    #[cold]
    fn endless(&self) -> Halt {
        let limit = self.launch.limit;
        Halt::Hazard(
            &ENDLESS,
            format!("this workgroup is still running after {limit} steps"),
        )
    }
}

/// A workgroup that has started.
#[derive(Default)]
pub(crate) struct Workgroup {
    pub shared: Shared,
    pub runners: Vec<Runner>,
}

/// Why a workgroup does not go on.
pub(crate) enum Pause {
    Ended,
    /// It waits in a loop for global memory to change. `has_moved` says whether its registers change meanwhile.
    Stalled {
        has_moved: bool,
    },
    /// The launch is over. A hazard that ends it has been reported.
    Halted(Halt, SiteId),
}

impl Workgroup {
    pub fn start(&mut self, launch: &Dispatch, number: u32) {
        let shared = &mut self.shared;
        shared.number = number;
        shared.lds.reset(launch.lds, launch.finds_hazards);
        shared.order.reset();
        shared.copies = 0;
        shared.steps = 0;
        shared.grid_barriers = 0;
        shared.last_message = None;
        shared.reductions = [None; 2];
        shared.suspicions.clear();
        let size = launch.target.wave.lanes();
        let waves = launch.threads.div_ceil(size) as usize;
        self.runners
            .resize_with(waves, || Runner::new(launch.code, size as usize));
        for (index, runner) in self.runners.iter_mut().enumerate() {
            runner.start(launch, index as u8);
        }
    }

    /// Runs until it ends or has to wait for another workgroup.
    pub fn run(&mut self, launch: &Dispatch, worker: &mut Worker) -> Pause {
        let mut group = Group {
            launch,
            id: launch.group_id(self.shared.number),
            shared: &mut self.shared,
            worker,
        };
        let runners = &mut self.runners[..];
        let mut watch = progress::Watch::new(&group);
        while runners.iter().any(|runner| runner.turn != Turn::Ended) {
            for index in 0..runners.len() {
                if let Err(halt) = take_turn(runners, index, &mut group) {
                    return halted(&runners[index].wave, &mut group, halt);
                }
            }
            if let Some(pause) = watch.after_round(runners, &mut group) {
                return pause;
            }
        }
        Pause::Ended
    }
}

fn take_turn(runners: &mut [Runner], index: usize, group: &mut Group) -> Ran {
    if runners[index].turn == Turn::Ended {
        return Ok(());
    }
    // A barrier waits only for the waves that have not ended.
    let arrived = runners
        .iter()
        .enumerate()
        .filter(|(other, runner)| *other != index && runner.turn != Turn::Ended)
        .map(|(_, runner)| runner.wave.order.signalled)
        .min();
    let runner = &mut runners[index];
    runner.take_turn(group, arrived.unwrap_or(u32::MAX))?;
    if runner.turn == Turn::Ended {
        group.end_wave(&mut runner.wave);
    }
    Ok(())
}

fn halted(wave: &Wave, group: &mut Group, halt: Halt) -> Pause {
    if let Halt::Hazard(kind, message) = &halt {
        let assertion = group
            .shared
            .last_message
            .as_ref()
            .and_then(|last| last.assertion());
        let message = match assertion {
            Some(text) if std::ptr::eq(*kind, &progress::TRAPPED) => format!("{message}: {text}"),
            _ => message.clone(),
        };
        group.insist(wave, Finding::new(kind, first_bit(wave.exec)), || message);
    }
    Pause::Halted(halt, wave.step.site)
}
