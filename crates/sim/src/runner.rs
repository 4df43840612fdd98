//! A wave's way through the program: calls, branches, and the stack by which its lanes reconverge.

use smallvec::SmallVec;

use crate::bits::low_bits;
use crate::code::{Action, Block, Call, Callee, Code, Edge, Exit, Preset, Step};
use crate::counters::Counters;
use crate::dispatch::Dispatch;
use crate::group::Group;
use crate::observers::order::Order;
use crate::observers::progress::{ENDLESS, Polls};
use crate::observers::{undefined, waits};
use crate::register::{Lanes, Reg, RowId, Saved, Slot, flag};
use crate::report::{Halt, Origin, Ran};
use crate::switched_off;
use crate::wave::Wave;

/// How many blocks a wave runs before the next has its turn, so that one may wait for another in a loop.
const TURN: u32 = 20_000;
/// How many rows the frames of one wave may hold, which bounds recursion.
const MAX_SAVED_ROWS: usize = 1 << 19;

/// Some lanes on their way to the block at which they meet the others.
struct Path {
    block: usize,
    step: usize,
    mask: u64,
    until: Option<usize>,
}

struct Frame {
    function: usize,
    /// How many of the wave's paths are its callers'.
    outer_paths: usize,
    /// The lanes that called.
    entered: u64,
    /// The lanes that have not returned.
    live: u64,
    /// The lanes that have already made the call at which it stands. Those of an indirect call take
    /// turns, one callee after another.
    have_called: u64,
    stack_top: u32,
    /// The values of an earlier call of the same function that has not returned.
    suspended: Vec<Saved>,
    /// The lanes that have returned, with their results.
    returned: SmallVec<[(u64, Vec<Saved>); 1]>,
}

/// How a turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    Over,
    AtBarrier,
    Ended,
}

/// A wave with its place in the program.
pub(crate) struct Runner {
    pub wave: Wave,
    pub turn: Turn,
    /// The launch for which its preset rows are set.
    launch: Option<u64>,
    frames: Vec<Frame>,
    paths: Vec<Path>,
    /// The size of all frames, in rows.
    saved_rows: usize,
    guesses: Vec<Guess>,
}

/// Lanes that an undefined condition has sent on their way to the block `join`.
struct Guess {
    join: usize,
    lanes: u64,
    origin: Origin,
}

impl Runner {
    pub fn new(code: &Code, size: usize) -> Self {
        let mut wave = Wave::new(code, size);
        for &(row, preset) in &code.presets {
            if let Preset::Constant(value) = preset {
                let slot = wave.registers.slot(row);
                wave.registers.set_uniform(slot, Lanes::All, value);
            }
        }
        Self {
            wave,
            turn: Turn::Ended,
            launch: None,
            frames: Vec::new(),
            paths: Vec::new(),
            saved_rows: 0,
            guesses: Vec::new(),
        }
    }

    /// Puts wave `index` at the start of the kernel. Nothing of an earlier workgroup stays visible.
    pub fn start(&mut self, dispatch: &Dispatch, index: u8) {
        if self.launch != Some(dispatch.number) || self.wave.index != index {
            self.launch = Some(dispatch.number);
            self.wave.index = index;
            self.set_presets(dispatch);
        }
        let code = dispatch.code;
        let wave = &mut self.wave;
        let first = code.functions[0].slots.start as usize;
        wave.registers.flags[first..].fill(0);
        if code.traits.shuffles {
            wave.registers.rows[first..]
                .iter_mut()
                .for_each(|row| row.0 = [0; 64]);
        }
        let size = wave.size as u32;
        wave.live = low_bits((dispatch.threads - u32::from(index) * size).min(size));
        wave.exec = wave.live;
        wave.switched_off = 0;
        wave.m0 = 0;
        wave.mode = 0;
        wave.calls.clear();
        wave.stack.top = 0;
        wave.counters = Counters::default();
        wave.is_watched = false;
        wave.order = Order::new(index);
        wave.polls = Polls::default();
        self.turn = Turn::Over;
        self.frames.clear();
        self.paths.clear();
        self.saved_rows = 0;
        self.guesses.clear();
        self.push_frame(0, Vec::new());
    }

    fn set_presets(&mut self, dispatch: &Dispatch) {
        let first_thread = u32::from(self.wave.index) * self.wave.size as u32;
        let registers = &mut self.wave.registers;
        let [across, down, _] = dispatch.block;
        for &(row, preset) in &dispatch.code.presets {
            let slot = registers.slot(row);
            match preset {
                Preset::Constant(_) => {}
                Preset::Argument { offset, width } => {
                    let value = dispatch.argument_dword(offset) & low_bits(width) as u32;
                    registers.set_uniform(slot, Lanes::All, value);
                }
                Preset::ArgumentAddress { offset, is_high } => {
                    let address = dispatch.arguments + u64::from(offset);
                    let half = if is_high { address >> 32 } else { address };
                    registers.set_uniform(slot, Lanes::All, half as u32);
                }
                Preset::WorkitemId(axis) => {
                    let ids = std::array::from_fn(|lane| {
                        let thread = first_thread + lane as u32;
                        match axis {
                            0 => thread % across,
                            1 => thread / across % down,
                            _ => thread / across / down,
                        }
                    });
                    registers.set(slot, Lanes::All, &ids);
                }
                Preset::LaneId => {
                    registers.set(slot, Lanes::All, &std::array::from_fn(|lane| lane as u32));
                }
            }
        }
    }

    fn push_frame(&mut self, function: usize, suspended: Vec<Saved>) {
        self.frames.push(Frame {
            function,
            outer_paths: self.paths.len(),
            entered: self.wave.exec,
            live: self.wave.exec,
            have_called: 0,
            stack_top: self.wave.stack.top,
            suspended,
            returned: SmallVec::new(),
        });
        self.paths.push(Path {
            block: 0,
            step: 0,
            mask: self.wave.exec,
            until: None,
        });
    }

    /// Runs until the wave waits, ends or has had its turn. `arrived` is the least number of barriers that
    /// any other wave still running has signalled.
    pub fn take_turn(&mut self, group: &mut Group, arrived: u32) -> Ran {
        self.turn = take_turn(self, group, arrived)?;
        Ok(())
    }

    fn save(&self, rows: &[RowId]) -> Vec<Saved> {
        let registers = &self.wave.registers;
        rows.iter()
            .map(|&row| registers.save(registers.slot(row)))
            .collect()
    }

    fn restore(
        &mut self,
        rows: impl Iterator<Item = RowId>,
        saved: &[Saved],
        lanes: Option<Lanes>,
    ) {
        let wave = &mut self.wave;
        for (row, saved) in rows.zip(saved) {
            let slot = wave.registers.slot(row);
            let lanes = lanes.unwrap_or(wave.lanes_of(slot));
            wave.registers.restore(slot, lanes, wave.exec, saved);
        }
    }

    /// Enters the function that `call` names. The caller's path stays at the call until it returns.
    fn call(&mut self, call: &Call, group: &mut Group) -> Ran {
        let code = group.launch.code;
        let index = match call.callee {
            Callee::Direct(index) => index,
            Callee::Indirect(address) => {
                undefined::check_address(&self.wave, group, address, self.wave.exec);
                let first = self.wave.first(address);
                self.wave.exec = self.wave.lanes_equal(address, self.wave.exec, first);
                let fits = |&index: &usize| {
                    let function = &code.functions[index];
                    function.parameters.len() == call.arguments.len()
                        && function.results == call.results.len()
                };
                code.addresses
                    .get(&first)
                    .copied()
                    .filter(fits)
                    .ok_or_else(|| {
                        Halt::trap(format!(
                            "this calls {first:#x}, where no function of this type is"
                        ))
                    })?
            }
        };
        waits::drain(&mut self.wave, group);
        let function = &code.functions[index];
        let mut suspended = Vec::new();
        if self
            .frames
            .iter()
            .rev()
            .any(|frame| frame.function == index)
        {
            let slots = function.slots.clone().map(|index| Slot {
                index,
                is_local: false,
            });
            suspended.extend(slots.map(|slot| self.wave.registers.save(slot)));
        }
        self.saved_rows += suspended.len() + 1;
        if self.saved_rows > MAX_SAVED_ROWS {
            return Err(Halt::Hazard(
                &ENDLESS,
                "these calls nest deeper than can be simulated".into(),
            ));
        }
        let arguments = self.save(&call.arguments);
        self.restore(
            function.parameters.iter().copied(),
            &arguments,
            Some(Lanes::All),
        );
        self.wave.calls.push(self.wave.step.site);
        self.push_frame(index, suspended);
        Ok(())
    }

    /// Leaves a function from which all lanes have returned.
    fn leave_function(&mut self, group: &mut Group) {
        let code = group.launch.code;
        let Some(frame) = self.frames.pop() else {
            return;
        };
        waits::drain(&mut self.wave, group);
        let (Some(caller), Some(path)) = (self.frames.last_mut(), self.paths.last_mut()) else {
            return;
        };
        self.wave.calls.pop();
        self.wave.stack.top = frame.stack_top;
        self.saved_rows -= frame.suspended.len() + 1;
        for (index, saved) in code.functions[frame.function]
            .slots
            .clone()
            .zip(&frame.suspended)
        {
            let slot = Slot {
                index,
                is_local: false,
            };
            self.wave
                .registers
                .restore(slot, Lanes::All, u64::MAX, saved);
        }
        let step = &code.functions[caller.function].blocks[path.block].steps[path.step];
        let active = path.mask & caller.live;
        caller.have_called |= frame.entered;
        if caller.have_called == active {
            caller.have_called = 0;
            path.step += 1;
        }
        for (mask, results) in &frame.returned {
            self.wave.exec = *mask;
            let lanes = (*mask != active).then_some(Lanes::Only(*mask));
            self.restore(step.writes.iter().copied(), results, lanes);
        }
    }

    #[inline(always)]
    fn move_phis(&mut self, edge: &Edge, from: usize) {
        let wave = &mut self.wave;
        if wave.polls.is_spinning() && edge.to <= from {
            let changes = |&(to, from): &(RowId, RowId)| {
                wave.differs(wave.registers.slot(to), wave.registers.slot(from))
            };
            if edge.moves.iter().any(changes) {
                wave.polls.has_moved = true;
            }
        }
        if edge.moves_overlap {
            let sources: Vec<RowId> = edge.moves.iter().map(|each| each.1).collect();
            let saved = self.save(&sources);
            return self.restore(edge.moves.iter().map(|each| each.0), &saved, None);
        }
        for &(to, from) in &edge.moves {
            let to = wave.registers.slot(to);
            let from = wave.registers.slot(from);
            wave.registers.copy(to, wave.lanes_of(to), wave.exec, from);
        }
    }

    #[inline(always)]
    fn leave_block(&mut self, block: &Block, index: usize, group: &mut Group) {
        let exec = self.wave.exec;
        let (on, cases, default) = match &block.exit {
            Exit::Branch { on, cases, default } => (*on, cases, default),
            Exit::Return(rows) => return self.return_lanes(rows),
        };
        if self.wave.is_watched {
            waits::use_rows(&mut self.wave, group, &[on.low]);
        }
        if (self.wave.flags(on) | self.wave.flags(on.high())) & flag::UNDEFINED != 0 {
            self.branch_on_undefined(block, on, group);
        }
        let mut rest = exec;
        let mut ways = SmallVec::<[(&Edge, u64); 2]>::new();
        for (value, edge) in cases {
            let mask = self.wave.lanes_equal(on, rest, *value);
            if mask != 0 {
                rest &= !mask;
                ways.push((edge, mask));
            }
        }
        if rest != 0 {
            ways.push((default, rest));
        }
        for &(edge, mask) in &ways {
            self.wave.exec = mask;
            self.move_phis(edge, index);
            if !self.guesses.is_empty() {
                self.undefine_guessed(edge);
            }
        }
        match (&ways[..], self.paths.last_mut()) {
            ([(edge, _)], Some(path)) => {
                path.block = edge.to;
                path.step = 0;
            }
            _ => self.diverge(block, exec, &mut ways),
        }
    }

    #[cold]
    fn branch_on_undefined(&mut self, block: &Block, on: Reg, group: &mut Group) {
        let (Some(join), true) = (block.join, block.only_chooses) else {
            return undefined::check_branch(&self.wave, group, on);
        };
        if let Some((lanes, origin)) = self.wave.undefined(on) {
            let lanes = lanes & self.wave.exec;
            self.guesses.push(Guess {
                join,
                lanes,
                origin,
            });
        }
    }

    /// Makes what the active lanes have just brought along `edge` undefined, if their way was a guess.
    #[cold]
    fn undefine_guessed(&mut self, edge: &Edge) {
        let wave = &mut self.wave;
        for guess in self
            .guesses
            .iter_mut()
            .filter(|guess| guess.join == edge.to)
        {
            for &(row, _) in &edge.moves {
                wave.undefine(Reg::narrow(row), guess.lanes, guess.origin);
            }
            guess.lanes &= !wave.exec;
        }
        self.guesses.retain(|guess| guess.lanes != 0);
    }

    fn return_lanes(&mut self, rows: &[RowId]) {
        let exec = self.wave.exec;
        let results = self.save(rows);
        if let Some(frame) = self.frames.last_mut() {
            frame.live &= !exec;
            frame.returned.push((exec, results));
        }
        if self.frames.len() == 1 {
            self.wave.live &= !exec;
        }
    }

    /// Sends the lanes their different ways. The earliest block runs first, as register allocation assumes.
    fn diverge(&mut self, block: &Block, exec: u64, ways: &mut [(&Edge, u64)]) {
        let Some(mut until) = self.paths.pop().map(|path| path.until) else {
            return;
        };
        if let Some(join) = block.join.filter(|&join| Some(join) != until) {
            self.paths.push(Path {
                block: join,
                step: 0,
                mask: exec,
                until,
            });
            until = Some(join);
        }
        ways.sort_by_key(|(edge, _)| std::cmp::Reverse(edge.to));
        for same in ways.chunk_by(|one, other| one.0.to == other.0.to) {
            let mask = same.iter().fold(0, |all, (_, mask)| all | mask);
            self.paths.push(Path {
                block: same[0].0.to,
                step: 0,
                mask,
                until,
            });
        }
    }
}

vectorised! {
    fn take_turn(runner: &mut Runner, group: &mut Group, arrived: u32) -> Ran<Turn> {
        let code = group.launch.code;
        for _ in 0..TURN {
            let Some(frame) = runner.frames.last() else {
                return Ok(Turn::Ended);
            };
            let Some(path) = runner.paths[frame.outer_paths..].last_mut() else {
                runner.leave_function(group);
                continue;
            };
            if path.mask & frame.live == 0 || Some(path.block) == path.until {
                runner.paths.pop();
                continue;
            }
            let wave = &mut runner.wave;
            let index = path.block;
            let block = &code.functions[frame.function].blocks[index];
            wave.exec = path.mask & frame.live;
            let rest = &block.steps[path.step..];
            let stop = run_steps(rest, wave, group, arrived)?;
            let done = stop.unwrap_or(rest.len());
            path.step += done;
            if stop.is_none() {
                wave.step.site = block.site;
                if wave.switched_off != 0 {
                    switched_off::leave(block)?;
                }
            }
            group.count_steps(done + 1, wave.exec)?;
            match rest.get(done).map(|step| &step.action) {
                None => runner.leave_block(block, index, group),
                Some(Action::Call(call)) => {
                    wave.exec &= !frame.have_called;
                    runner.call(call, group)?;
                }
                Some(Action::Wait) => return Ok(Turn::AtBarrier),
                Some(_) => break,
            }
            if std::mem::take(&mut runner.wave.polls.should_yield) {
                break;
            }
        }
        Ok(Turn::Over)
    }
}

/// Runs steps up to a call, or a barrier that others have yet to reach, and returns its position.
#[inline(always)]
fn run_steps(
    steps: &[Step],
    wave: &mut Wave,
    group: &mut Group,
    arrived: u32,
) -> Ran<Option<usize>> {
    for (position, step) in steps.iter().enumerate() {
        let mut loaded = None;
        if wave.is_watched {
            loaded = waits::before_step(wave, group, step);
        }
        match &step.action {
            Action::Map(map) => map.run(wave),
            Action::Run(run) => {
                wave.step = step.facts;
                match wave.switched_off {
                    0 => run(wave, group)?,
                    _ => switched_off::run(step, run, wave, group)?,
                }
            }
            Action::Wait if arrived >= wave.order.signalled => group.pass_barrier(wave),
            Action::Until(holds) => {
                wave.step = step.facts;
                if !holds(wave, group) {
                    return Ok(Some(position));
                }
            }
            Action::Wait | Action::Call(_) => {
                wave.step = step.facts;
                return Ok(Some(position));
            }
        }
        if let Some(loaded) = loaded {
            for &row in &step.writes {
                wave.registers.mark_loaded(wave.registers.slot(row), loaded);
            }
        }
    }
    Ok(None)
}
