//! Checks a launch against its kernel, and runs the grid.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;

use wavegate_gpu::{MAX_WORKGROUP_LANES, Processor, Wave};
use wavegate_ir::{Function, GlobalId, InstId, Module, Param, Type, space};

use crate::decode::{self, Image};
use crate::float::Format;
use crate::global::{Global, address_of};
use crate::group::{Group, Start};
use crate::program::{Program, low_bits};
use crate::report::{Hazard, Site, Stop};
use crate::wave::Runner;

/// How many steps one workgroup may take, unless the launch says otherwise.
pub const DEFAULT_LIMIT: u64 = 100_000_000;
const MAX_GROUPS: u64 = 1 << 30;
const STACK_BYTES: usize = 16 << 20;

/// The value of one kernel parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// A pointer to the array with this index.
    Array(usize),
    /// A null pointer.
    Null,
    /// An integer, with the LLVM type that the user gave it, if any.
    Int(i128, Option<String>),
    /// A float, likewise.
    Float(f64, Option<String>),
}

/// One launch of a kernel.
#[derive(Clone, Debug)]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: GlobalId,
    /// The processor.
    pub processor: Processor,
    /// The wave size.
    pub wave: Wave,
    /// Whether the compiler is LLVM 22 or later, whose waits for direct copies differ from earlier ones'.
    pub is_recent_llvm: bool,
    /// The number of workgroups.
    pub grid: [u32; 3],
    /// The threads of each.
    pub block: [u32; 3],
    /// Dynamic LDS, in bytes.
    pub lds: u32,
    /// One for each parameter.
    pub arguments: &'a [Argument],
    /// The arrays' first contents.
    pub arrays: &'a [Vec<u8>],
    /// How many steps one workgroup may take. A step is one operation on one register of a wave.
    pub limit: u64,
    /// How many threads may be used.
    pub threads: usize,
    /// Setting this ends the run early.
    pub interrupt: &'a AtomicBool,
}

/// The result of a run.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The arrays' last contents.
    pub arrays: Vec<Vec<u8>>,
    /// The first hazard of each kind at each instruction.
    pub hazards: Vec<Hazard>,
    /// The steps taken, times their active lanes.
    pub lane_steps: u64,
}

/// Runs a kernel of the verified `module`.
pub fn run(module: &Module, launch: &Launch) -> Result<Outcome, Stop> {
    let kernel = module
        .function(launch.kernel)
        .ok_or_else(|| Stop::Launch("there is no such kernel".into()))?;
    let (threads, groups) = check_shape(module, kernel, launch).map_err(Stop::Launch)?;
    let arguments = bind(module, kernel, launch).map_err(Stop::Launch)?;
    let image = Image::new(module, launch, &arguments).map_err(Stop::Launch)?;
    let program = decode::program(module, launch, &image);
    let start = Start {
        kernel: &program[&launch.kernel],
        arguments: &arguments,
        threads,
        lds_bytes: image.lds_bytes,
    };
    let name = |index| {
        launch
            .arguments
            .iter()
            .position(|each| *each == Argument::Array(index))
            .map_or_else(String::new, |at| format!("argument {at}"))
    };
    let attempt = |workers: usize| {
        let given = launch
            .arrays
            .iter()
            .enumerate()
            .map(|(index, bytes)| (name(index), bytes.as_slice()));
        let global = Global::new(
            given.chain(
                image
                    .arrays
                    .iter()
                    .map(|(name, bytes)| (name.clone(), bytes.as_slice())),
            ),
            workers > 1,
        );
        let result = run_grid(&program, &start, launch, &global, (groups, workers));
        let arrays = || {
            global.arrays[..launch.arrays.len()]
                .iter()
                .map(|array| array.contents())
                .collect()
        };
        let outcome = || {
            result.map(|(hazards, lane_steps)| Outcome {
                arrays: arrays(),
                hazards,
                lane_steps,
            })
        };
        let is_repeatable = workers == 1 || !global.is_shared.load(Relaxed);
        is_repeatable.then(outcome)
    };
    attempt(launch.threads.clamp(1, groups as usize))
        .or_else(|| attempt(1))
        .expect("one thread shares nothing")
}

fn run_grid(
    program: &Program,
    start: &Start,
    launch: &Launch,
    global: &Global,
    (groups, workers): (u64, usize),
) -> Result<(Vec<Hazard>, u64), Stop> {
    let next = AtomicU64::new(0);
    let lanes = launch.wave.lanes();
    let work = || {
        let site = Site {
            function: launch.kernel,
            inst: InstId::from_u32(0),
        };
        let mut runners: Vec<_> = (0..start.threads.div_ceil(lanes))
            .map(|index| Runner::new(program, index as u8, lanes as usize, site))
            .collect();
        let mut group = Group::new(global, launch.limit, launch.interrupt);
        let [across, down, _] = launch.grid;
        while let Some(number) = Some(next.fetch_add(1, Relaxed))
            .filter(|&number| number < groups && !group.is_cancelled())
        {
            group.number = number as u32;
            group.id = [
                group.number % across,
                group.number / across % down,
                group.number / across / down,
            ];
            match group.run(&mut runners, start) {
                Ok(true) => {}
                // Which other workgroups have run by now depends on the threads, so one thread does it again.
                _ if workers > 1 => global.is_shared.store(true, Relaxed),
                ended => return ended.map(|_| group),
            }
        }
        Ok(group)
    };
    let done: Vec<_> = thread::scope(|scope| {
        let spawn = |_| {
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, work)
        };
        let others: Vec<_> = (1..workers).flat_map(spawn).collect();
        let joined = others.into_iter().map(|other| {
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        std::iter::once(work()).chain(joined).collect()
    });
    let mut first = BTreeMap::new();
    let mut lane_steps = 0;
    for group in done {
        let group = group?;
        lane_steps += group.lane_steps;
        for (key, found) in group.hazards {
            if first
                .get(&key)
                .is_none_or(|earlier: &(u32, Hazard)| earlier.0 > found.0)
            {
                first.insert(key, found);
            }
        }
    }
    Ok((
        first.into_values().map(|found| found.1).collect(),
        lane_steps,
    ))
}

/// The threads of a workgroup, and the number of workgroups.
fn check_shape(module: &Module, kernel: &Function, launch: &Launch) -> Result<(u32, u64), String> {
    let product = |sizes: [u32; 3]| {
        sizes
            .into_iter()
            .fold(1_u64, |product, size| product.saturating_mul(size.into()))
    };
    let threads = product(launch.block);
    let groups = product(launch.grid);
    let declared = module.attribute(kernel.attributes, "amdgpu-flat-work-group-size");
    let most = declared
        .and_then(|sizes| sizes.value.rsplit(',').next()?.trim().parse().ok())
        .unwrap_or(MAX_WORKGROUP_LANES)
        .min(MAX_WORKGROUP_LANES);
    if !(1..=most.into()).contains(&threads) {
        return Err(format!(
            "a block of this kernel has 1 to {most} threads, not {threads}"
        ));
    } else if !(1..=MAX_GROUPS).contains(&groups) {
        return Err(format!(
            "a grid has 1 to {MAX_GROUPS} workgroups, not {groups}"
        ));
    } else if !launch.processor.waves().contains(&launch.wave) {
        return Err(format!("{} cannot run {}", launch.processor, launch.wave));
    }
    Ok((threads as u32, groups))
}

/// The value of each parameter's register.
fn bind(module: &Module, kernel: &Function, launch: &Launch) -> Result<Vec<u64>, String> {
    let name = module.name(kernel.id);
    let parameters = kernel
        .params
        .iter()
        .map(|param| format!("{} {}", module.type_name(param.ty), module.text(param.name)));
    let signature = format!(
        "the kernel is {name}({})",
        parameters.collect::<Vec<_>>().join(", ")
    );
    if launch.arguments.len() != kernel.params.len() {
        return Err(format!(
            "`{name}` takes {} arguments, not {}; {signature}",
            kernel.params.len(),
            launch.arguments.len()
        ));
    }
    let value = |param: &Param, argument: &Argument| match (&module.types[param.ty], argument) {
        (_, Argument::Int(_, Some(ty)) | Argument::Float(_, Some(ty)))
            if *ty != module.type_name(param.ty) =>
        {
            None
        }
        (Type::Ptr(space::FLAT | space::GLOBAL | space::CONSTANT), Argument::Array(index))
            if *index < launch.arrays.len() =>
        {
            Some(address_of(*index))
        }
        (Type::Ptr(space::FLAT | space::GLOBAL | space::CONSTANT), Argument::Null) => Some(0),
        (&Type::Int(bits @ ..=64), &Argument::Int(value, _))
            if (-1 << (bits - 1)..1 << bits).contains(&value) =>
        {
            Some(value as u64 & low_bits(bits))
        }
        (&Type::Float(kind), &Argument::Float(value, _)) => Some(Format::of(kind)?.encode(value)),
        (&Type::Float(kind), &Argument::Int(value, None)) => {
            Some(Format::of(kind)?.encode(value as f64))
        }
        _ => None,
    };
    let bound =
        kernel
            .params
            .iter()
            .zip(launch.arguments)
            .enumerate()
            .map(|(index, (param, argument))| {
                value(param, argument).ok_or_else(|| {
                    format!(
                        "argument {index} does not fit the type `{}`; {signature}",
                        module.type_name(param.ty)
                    )
                })
            });
    bound.collect()
}
