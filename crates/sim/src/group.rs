//! Runs one workgroup: its waves take turns, and meet at barriers.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use crate::global::Global;
use crate::lds::Lds;
use crate::program::{Function, low_bits};
use crate::report::{Access, Halt, Hazard, HazardKind, Ran, Site, Stop};
use crate::wave::{Runner, Turn};

/// What all waves of a workgroup share. One thread uses it for one workgroup after another.
pub(crate) struct Group<'a> {
    pub global: &'a Global,
    pub lds: Lds,
    /// Its position in the grid, and its number in the order of x, y, z.
    pub id: [u32; 3],
    pub number: u32,
    /// Whether uninitialised LDS has been read, so that registers must be tracked.
    pub has_taint: bool,
    /// How many copies have been issued.
    pub copies: u32,
    /// The first hazard of each kind at each instruction, with the number of its workgroup.
    pub hazards: FxHashMap<(Site, HazardKind), (u32, Hazard)>,
    pub lane_steps: u64,
    steps: u64,
    limit: u64,
    interrupt: &'a AtomicBool,
}

/// What every workgroup starts from.
pub(crate) struct Start<'a> {
    pub kernel: &'a Function,
    pub arguments: &'a [u64],
    pub threads: u32,
    pub lds_bytes: u32,
}

impl<'a> Group<'a> {
    pub fn new(global: &'a Global, limit: u64, interrupt: &'a AtomicBool) -> Self {
        let (lds, hazards) = Default::default();
        Self {
            global,
            lds,
            id: [0; 3],
            number: 0,
            has_taint: false,
            copies: 0,
            hazards,
            lane_steps: 0,
            steps: 0,
            limit,
            interrupt,
        }
    }

    pub fn report(
        &mut self,
        kind: HazardKind,
        at: Access,
        other: Option<(&'static str, Access)>,
        message: impl FnOnce() -> String,
    ) {
        let number = self.number;
        let group = self.id;
        self.hazards.entry((at.site, kind)).or_insert_with(|| {
            (
                number,
                Hazard {
                    kind,
                    message: message(),
                    group,
                    at,
                    other,
                },
            )
        });
    }

    #[inline]
    pub fn spend(&mut self, steps: usize, exec: u64) -> Ran {
        self.steps += steps as u64;
        self.lane_steps += steps as u64 * u64::from(exec.count_ones());
        if self.steps > self.limit {
            return Err(Halt::Hazard(
                HazardKind::Endless,
                format!("this workgroup is still running after {} steps", self.limit),
            ));
        }
        Ok(())
    }

    /// Whether all work should end.
    pub fn is_cancelled(&self) -> bool {
        self.interrupt.load(Relaxed) || self.global.is_shared.load(Relaxed)
    }

    /// Runs the workgroup. Returns whether the launch can go on after it.
    pub fn run<'p>(&mut self, runners: &mut [Runner<'p>], start: &Start<'p>) -> Result<bool, Stop> {
        self.lds.reset(start.lds_bytes);
        (self.has_taint, self.copies, self.steps) = (false, 0, 0);
        let mut turns = vec![Turn::Over; runners.len()];
        for runner in runners.iter_mut() {
            let lanes = (start.threads - u32::from(runner.wave.index) * runner.wave.size as u32)
                .min(runner.wave.size as u32);
            if let Err(halt) = runner.start(start.kernel, low_bits(lanes), start.arguments) {
                return self.halt(runner, halt);
            }
        }
        while turns.iter().any(|turn| *turn != Turn::Ended) && !self.is_cancelled() {
            for index in 0..runners.len() {
                let others = (0..runners.len())
                    .filter(|&other| other != index && turns[other] != Turn::Ended);
                let arrived = others
                    .map(|other| runners[other].wave.signalled)
                    .min()
                    .unwrap_or(u32::MAX);
                let own = &runners[index].wave;
                let absent = (0..runners.len()).find(|&other| {
                    turns[other] == Turn::Ended && runners[other].wave.signalled < own.signalled
                });
                if let Some(absent) =
                    absent.filter(|_| turns[index] != Turn::Ended && own.passed < own.signalled)
                {
                    self.barrier_missed(
                        own.access(own.exec.trailing_zeros() as usize),
                        &runners[absent],
                    );
                }
                // A wave that has ended counts as never arriving, until that has been reported.
                let ended = (0..runners.len())
                    .filter(|&other| turns[other] == Turn::Ended)
                    .map(|other| runners[other].wave.signalled.max(own.signalled));
                let arrived = ended.fold(arrived, u32::min);
                match runners[index].take_turn(self, arrived) {
                    Ok(turn) => turns[index] = turn,
                    Err(halt) => return self.halt(&runners[index], halt),
                }
            }
        }
        Ok(true)
    }

    fn barrier_missed(&mut self, at: Access, absent: &Runner) {
        let message = || {
            format!(
                "wave {} ended without reaching this barrier",
                absent.wave.index
            )
        };
        self.report(
            HazardKind::Barrier,
            at,
            Some(("end", absent.wave.access(0))),
            message,
        );
    }

    fn halt(&mut self, runner: &Runner, halt: Halt) -> Result<bool, Stop> {
        match halt {
            Halt::NotSimulated(what) => Err(Stop::NotSimulated(what, runner.wave.site)),
            Halt::Hazard(kind, message) => {
                self.report(
                    kind,
                    runner
                        .wave
                        .access(runner.wave.exec.trailing_zeros() as usize % 64),
                    None,
                    || message,
                );
                Ok(false)
            }
        }
    }
}
