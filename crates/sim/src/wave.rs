//! One wave: its registers, and the stack by which its lanes part and meet again.

use wavegate_ir::BlockId;

use crate::copies::Copies;
use crate::group::Group;
use crate::program::{Action, Block, Edge, Exit, Function, Lanes, Program, Reg, Step, bits};
use crate::report::{Access, Halt, HazardKind, Ran, Site};

/// How many blocks a wave runs before the next has its turn, so that one may wait for another in a loop.
const TURN: u32 = 20_000;
/// How many registers the frames of one wave may hold, which bounds recursion.
const MAX_REGISTERS: usize = 1 << 19;

/// What is known of a register beside its values.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shadow {
    /// The lanes whose value comes from uninitialised LDS.
    pub tainted: u64,
    /// The read that it came from.
    pub origin: Option<Site>,
    /// The number of the memory operation that loaded it, which its first use waits for.
    pub load: u64,
}

/// Some lanes on their way to the block at which they meet the others.
struct Path {
    block: BlockId,
    step: usize,
    mask: u64,
    until: Option<BlockId>,
}

struct Frame<'p> {
    function: &'p Function,
    base: usize,
    paths: Vec<Path>,
    /// The lanes that have not returned.
    live: u64,
    stack_top: u32,
    results: &'p [Reg],
}

/// The state that steps see.
pub(crate) struct Wave {
    pub index: u8,
    pub size: usize,
    /// The active lanes.
    pub exec: u64,
    pub site: Site,
    pub copies: Copies,
    /// How many barriers it has signalled, and how many it has passed.
    pub signalled: u32,
    pub passed: u32,
    pub m0: u32,
    /// Whether a conversion to 8 bits gives the largest number for what is too large.
    pub saturates: bool,
    /// Each lane's stack, as bytes and whether they are uninitialised LDS.
    pub stacks: Vec<Vec<(u8, bool)>>,
    pub stack_top: u32,
    registers: Vec<Lanes>,
    shadows: Vec<Shadow>,
    base: usize,
}

impl Wave {
    #[inline]
    pub fn get(&self, register: Reg) -> &Lanes {
        &self.registers[self.base + register as usize]
    }

    #[inline]
    pub fn shadow(&mut self, register: Reg) -> &mut Shadow {
        &mut self.shadows[self.base + register as usize]
    }

    /// Sets the active lanes of `register`.
    #[inline]
    pub fn set(&mut self, register: Reg, values: &Lanes) {
        let target = &mut self.registers[self.base + register as usize];
        match self.exec {
            u64::MAX => *target = *values,
            0xFFFF_FFFF => target[..32].copy_from_slice(&values[..32]),
            some => bits(some).for_each(|lane| target[lane] = values[lane]),
        }
    }

    /// Sets the active lanes of `register` to a function of the same lane of `inputs`.
    #[inline]
    pub fn map<const N: usize>(
        &mut self,
        register: Reg,
        inputs: [Reg; N],
        function: impl Fn([u64; N]) -> u64,
    ) {
        let inputs = inputs.map(|input| self.get(input));
        let mut values = [0; 64];
        for (lane, value) in values[..self.size].iter_mut().enumerate() {
            *value = function(std::array::from_fn(|input| inputs[input][lane]));
        }
        self.set(register, &values);
    }

    /// Says which active lanes of `register` come from the uninitialised read at `origin`.
    pub fn taint(&mut self, register: Reg, lanes: u64, origin: Option<Site>) {
        let exec = self.exec;
        let shadow = self.shadow(register);
        shadow.tainted = shadow.tainted & !exec | lanes & exec;
        shadow.origin = origin.filter(|_| lanes & exec != 0).or(shadow.origin);
    }

    /// The value in the first active lane, which is what a scalar operand gets.
    pub fn first(&self, register: Reg) -> u64 {
        self.get(register)[self.exec.trailing_zeros() as usize % 64]
    }

    pub fn access(&self, lane: usize) -> Access {
        Access {
            site: self.site,
            wave: self.index,
            lane: lane as u8,
        }
    }
}

/// How a turn ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    Over,
    Waiting,
    Ended,
}

/// A wave with its place in the program.
pub(crate) struct Runner<'p> {
    pub wave: Wave,
    program: &'p Program,
    frames: Vec<Frame<'p>>,
    moved: Vec<(Lanes, Shadow)>,
}

impl<'p> Runner<'p> {
    pub fn new(program: &'p Program, index: u8, size: usize, site: Site) -> Self {
        let wave = Wave {
            index,
            size,
            exec: 0,
            site,
            copies: Copies::default(),
            signalled: 0,
            passed: 0,
            m0: 0,
            saturates: false,
            stacks: vec![Vec::new(); size],
            stack_top: 0,
            registers: Vec::new(),
            shadows: Vec::new(),
            base: 0,
        };
        Self {
            wave,
            program,
            frames: Vec::new(),
            moved: Vec::new(),
        }
    }

    /// Puts the lanes of `mask` at the start of `kernel`. Nothing of an earlier workgroup stays visible.
    pub fn start(&mut self, kernel: &'p Function, mask: u64, arguments: &[u64]) -> Ran {
        let wave = &mut self.wave;
        (
            wave.copies,
            wave.signalled,
            wave.passed,
            wave.stack_top,
            wave.exec,
        ) = (Copies::default(), 0, 0, 0, mask);
        (wave.m0, wave.saturates) = (0, false);
        wave.stacks.iter_mut().for_each(Vec::clear);
        self.frames.clear();
        self.enter(kernel, &[])?;
        kernel
            .parameters
            .iter()
            .zip(arguments)
            .for_each(|(&register, &value)| self.wave.registers[register as usize] = [value; 64]);
        Ok(())
    }

    fn enter(&mut self, function: &'p Function, results: &'p [Reg]) -> Ran {
        let wave = &mut self.wave;
        let base = self
            .frames
            .last()
            .map_or(0, |frame| frame.base + frame.function.registers);
        let end = base + function.registers;
        if end > MAX_REGISTERS {
            return Err(Halt::Hazard(
                HazardKind::Endless,
                "these calls nest deeper than can be simulated".into(),
            ));
        }
        wave.registers
            .resize(end.max(wave.registers.len()), [0; 64]);
        wave.registers[base..end].fill([0; 64]);
        wave.shadows.truncate(base);
        wave.shadows.resize(end, Shadow::default());
        function
            .constants
            .iter()
            .for_each(|&(register, value)| wave.registers[base + register as usize] = [value; 64]);
        wave.base = base;
        let paths = vec![Path {
            block: BlockId::ENTRY,
            step: 0,
            mask: wave.exec,
            until: None,
        }];
        self.frames.push(Frame {
            function,
            base,
            paths,
            live: wave.exec,
            stack_top: wave.stack_top,
            results,
        });
        Ok(())
    }

    /// Runs until the wave waits, ends or has had its turn. `arrived` is the least number of barriers that
    /// any other wave still running has signalled.
    pub fn take_turn(&mut self, group: &mut Group, arrived: u32) -> Ran<Turn> {
        for _ in 0..TURN {
            let Some(frame) = self.frames.last_mut() else {
                return Ok(Turn::Ended);
            };
            let Some(path) = frame.paths.last_mut() else {
                self.wave.stack_top = frame.stack_top;
                self.frames.pop();
                self.wave
                    .copies
                    .land_at_call(self.wave.signalled, &mut group.lds);
                continue;
            };
            if path.mask & frame.live == 0 || Some(path.block) == path.until {
                frame.paths.pop();
                continue;
            }
            let (wave, block): (_, &'p Block) =
                (&mut self.wave, &frame.function.blocks[&path.block]);
            (wave.exec, wave.base) = (path.mask & frame.live, frame.base);
            group.spend(block.steps.len() - path.step + 1, wave.exec)?;
            let call = loop {
                let Some(step) = block.steps.get(path.step) else {
                    break None;
                };
                wave.site = step.site;
                match &step.action {
                    Action::Run(run) => execute(wave, group, step, run)?,
                    Action::Wait if arrived < wave.signalled => return Ok(Turn::Waiting),
                    Action::Wait => wave.passed = wave.signalled,
                    Action::Call {
                        callee,
                        arguments,
                        results,
                    } => break Some((callee, arguments, results)),
                }
                path.step += 1;
            };
            if let Some((callee, arguments, results)) = call {
                path.step += 1;
                wave.copies.land_at_call(wave.signalled, &mut group.lds);
                let callee = &self.program[callee];
                self.take(arguments.iter().copied());
                self.enter(callee, results)?;
                self.put(callee.parameters.iter().copied());
            } else {
                wave.site = block.site;
                self.leave(block);
            }
        }
        Ok(Turn::Over)
    }

    fn take(&mut self, sources: impl Iterator<Item = Reg>) {
        self.moved.clear();
        self.moved
            .extend(sources.map(|source| (*self.wave.get(source), *self.wave.shadow(source))));
    }

    fn put(&mut self, targets: impl Iterator<Item = Reg>) {
        for (target, (values, shadow)) in targets.zip(&self.moved) {
            self.wave.set(target, values);
            self.wave.taint(target, shadow.tainted, shadow.origin);
            self.wave.shadow(target).load = shadow.load;
        }
    }

    fn leave(&mut self, block: &'p Block) {
        let exec = self.wave.exec;
        let depth = self.frames.len() - 1;
        let (on, cases, default) = match &block.exit {
            Exit::Branch { on, cases, default } => (*on, cases, default),
            Exit::Return(values) => {
                self.frames[depth].live &= !exec;
                self.take(values.iter().copied());
                self.wave.base = self.frames[depth.saturating_sub(1)].base;
                return self.put(self.frames[depth].results.iter().copied());
            }
        };
        let (mut rest, mut ways): (_, smallvec::SmallVec<[(&Edge, u64); 2]>) =
            (exec, Default::default());
        for (value, edge) in cases {
            let values = self.wave.get(on);
            let mask = values.iter().enumerate().fold(0, |mask, (lane, own)| {
                mask | u64::from(own == value) << lane
            }) & rest;
            rest &= !mask;
            ways.push((edge, mask));
        }
        ways.push((default, rest));
        ways.retain(|way| way.1 != 0);
        for &(edge, mask) in &ways {
            self.wave.exec = mask;
            self.take(edge.moves.iter().map(|each| each.1));
            self.put(edge.moves.iter().map(|each| each.0));
        }
        let paths = &mut self.frames[depth].paths;
        let Some(mut until) = paths.pop().map(|path| path.until) else {
            return;
        };
        if let Some(join) = block
            .join
            .filter(|&join| ways.len() > 1 && Some(join) != until)
        {
            paths.push(Path {
                block: join,
                step: 0,
                mask: exec,
                until,
            });
            until = Some(join);
        }
        let first = paths.len();
        for (edge, mask) in ways.into_iter().rev() {
            match paths[first..].iter_mut().find(|path| path.block == edge.to) {
                Some(same) => same.mask |= mask,
                None => paths.push(Path {
                    block: edge.to,
                    step: 0,
                    mask,
                    until,
                }),
            }
        }
    }
}

#[inline]
fn execute(wave: &mut Wave, group: &mut Group, step: &Step, run: &crate::program::Run) -> Ran {
    if wave.copies.any_in_flight() {
        let newest = step
            .reads
            .iter()
            .map(|&read| wave.shadow(read).load)
            .max()
            .unwrap_or(0);
        wave.copies
            .land_loads_through(newest, wave.signalled, &mut group.lds);
    }
    run(wave, group)?;
    if group.has_taint && !step.derived.is_empty() {
        let exec = wave.exec;
        let sources = step
            .reads
            .iter()
            .map(|&read| *wave.shadow(read))
            .filter(|shadow| shadow.tainted & exec != 0);
        let (lanes, origin) = sources.fold((0, None), |sum, shadow| {
            (sum.0 | shadow.tainted, shadow.origin)
        });
        step.derived
            .iter()
            .for_each(|&register| wave.taint(register, lanes, origin));
    }
    Ok(())
}
