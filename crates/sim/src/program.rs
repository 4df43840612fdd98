//! A kernel that is decoded once, and launched many times.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{OnceLock, PoisonError};

use wavegate_diagnostic::Example;
use wavegate_gpu::{MAX_WORKGROUP_LANES, Processor, Wave};
use wavegate_ir::{Function, Module, space};

use crate::code::Code;
use crate::decode::image::{Image, Variable};
use crate::dispatch::{self, Dispatch};
use crate::grid::{self, Ending, Pool, Watch};
use crate::launch::{Launch, Parameter, Signature, Symbol, Threads};
use crate::memory::device::Device;
use crate::memory::host::Allocation;
use crate::observers::address::LARGE_BYTES;
use crate::print::hostcall;
use crate::report::{Halt, Hazard, Stop};

const MAX_GROUPS: u64 = 1 << 30;
const MAX_THREADS: usize = 256;
/// A thread is worth starting for about this many steps.
const STEPS_FOR_A_THREAD: u64 = 20_000;

/// The code of [`Stop::NotSimulated`].
pub const NOT_SIMULATED: wavegate_diagnostic::Code = wavegate_diagnostic::Code {
    name: "not-simulated",
    summary: "the kernel executed something that the simulator does not know",
    explanation: "\
        It never guesses a value. The exit code is 2, and the notes list all else in the kernel that it lacks.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-  %r = call i64 @llvm.amdgcn.s.getpc()
+  %r = call i32 @llvm.amdgcn.workgroup.id.x()
",
    ),
};

/// What a kernel is decoded for.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// The processor.
    pub processor: Processor,
    /// The wave size.
    pub wave: Wave,
    /// Whether the compiler is LLVM 22 or later, whose waits for direct copies differ from earlier ones'.
    pub is_recent_llvm: bool,
}

/// The result of a run.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The first hazard of each code at each instruction, in the order of the program.
    pub hazards: Vec<Hazard>,
    /// What the kernel printed.
    pub printed: String,
    /// The steps taken, times their active lanes.
    pub lane_steps: u64,
    /// Whether it was interrupted or ran out of time, and left memory half written.
    pub is_cut_short: bool,
}

/// Decoded code, with the workgroups that were made for it.
struct Variant {
    code: Code,
    pool: Pool,
}

/// A decoded kernel, with its variables.
pub struct Program {
    target: Target,
    image: Image,
    signature: Signature,
    most_threads: u32,
    is_version_4: bool,
    plain: Variant,
    /// The same with the checks of wrapped offsets, for launches with a large allocation.
    checked: OnceLock<Variant>,
    launches: AtomicU64,
    /// The steps that a workgroup took in the last launch, or else a guess.
    steps_of_a_group: AtomicU64,
    /// Whether its workgroups have been seen to communicate.
    communicates: AtomicBool,
}

impl Program {
    /// Decodes `kernel` of the verified `module`.
    pub fn new(module: &Module, kernel: &Function, target: Target) -> Result<Self, String> {
        if !target.processor.waves().contains(&target.wave) {
            return Err(format!("{} cannot run {}", target.processor, target.wave));
        }
        let signature = Signature::new(module, kernel)?;
        let image = Image::new(module, kernel.id)?;
        let code = crate::decode::program(module, &image, target, false)?;
        let declared = module.attribute(kernel.attributes, "amdgpu-flat-work-group-size");
        let declared =
            declared.and_then(|sizes| sizes.value.rsplit(',').next()?.trim().parse().ok());
        Ok(Self {
            target,
            image,
            signature,
            most_threads: declared
                .unwrap_or(MAX_WORKGROUP_LANES)
                .min(MAX_WORKGROUP_LANES),
            is_version_4: is_version_4(module),
            steps_of_a_group: guess_steps(&code).into(),
            plain: Variant {
                code,
                pool: Pool::default(),
            },
            checked: OnceLock::new(),
            launches: AtomicU64::new(0),
            communicates: AtomicBool::new(false),
        })
    }

    /// The kernel's parameters.
    pub fn parameters(&self) -> &[Parameter] {
        &self.signature.parameters
    }

    /// Whether it may reach memory other than its pointer arguments' own, through a stored address.
    pub fn follows_pointers(&self) -> bool {
        self.plain.code.traits.follows_pointers
    }

    /// Runs the kernel in place. `module` is the one that it was made from.
    pub fn run(&self, module: &Module, launch: &Launch) -> Result<Outcome, Stop> {
        let mut variables = self
            .image
            .variables
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let given = match_symbols(module, &mut variables, &launch.symbols).map_err(Stop::Launch)?;
        let shape = self.check_shape(launch).map_err(Stop::Launch)?;
        let is_allocated = |address: u64| {
            launch
                .memory
                .iter()
                .any(|each| each.window().holds(address, 0))
        };
        let arguments = self
            .signature
            .bind(module, &launch.arguments, &is_allocated)
            .map_err(Stop::Launch)?;
        for &(index, contents) in &given {
            let range = contents.range();
            contents.window().read(
                range.start,
                &mut variables[index].bytes()[..(range.end - range.start) as usize],
            );
            variables[index].is_unset = false;
        }
        if shape.groups == 0 {
            return Ok(Outcome::default());
        }
        let variant = self.variant(module, launch).map_err(Stop::Launch)?;
        let ending = self.dispatch(variant, launch, &shape, arguments, &mut variables);
        for &(index, contents) in &given {
            let range = contents.range();
            if variables[index].is_writable && contents.window().is_writable() {
                contents.window().write(
                    range.start,
                    &variables[index].bytes()[..(range.end - range.start) as usize],
                );
            }
        }
        self.steps_of_a_group
            .store(ending.worker.steps / shape.groups, Relaxed);
        self.communicates
            .fetch_or(ending.was_repeated && ending.halt.is_none(), Relaxed);
        outcome(&variant.code, ending)
    }

    fn variant(&self, module: &Module, launch: &Launch) -> Result<&Variant, String> {
        let is_large = |each: &Allocation| each.range().end - each.range().start >= LARGE_BYTES;
        if !launch.finds_hazards || !launch.memory.iter().any(is_large) {
            return Ok(&self.plain);
        }
        if let Some(checked) = self.checked.get() {
            return Ok(checked);
        }
        let code = crate::decode::program(module, &self.image, self.target, true)?;
        Ok(self.checked.get_or_init(|| Variant {
            code,
            pool: Pool::default(),
        }))
    }

    fn check_shape(&self, launch: &Launch) -> Result<Shape, String> {
        let product = |sizes: [u32; 3]| {
            sizes
                .into_iter()
                .fold(1_u64, |product, size| product.saturating_mul(size.into()))
        };
        let threads = product(launch.block);
        if !(1..=self.most_threads.into()).contains(&threads) {
            return Err(format!(
                "a block of this kernel has 1 to {} threads, not {threads}",
                self.most_threads
            ));
        }
        let groups = launch
            .workgroups
            .as_ref()
            .map_or(product(launch.grid), |chosen| chosen.len() as u64);
        if groups > MAX_GROUPS {
            return Err(format!(
                "at most {MAX_GROUPS} workgroups can be run, not {groups}"
            ));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for id @ [x, y, z] in launch.workgroups.iter().flatten() {
            let [across, down, deep] = launch.grid;
            if *x >= across || *y >= down || *z >= deep {
                return Err(format!(
                    "workgroup {x},{y},{z} is outside the grid of {across},{down},{deep}"
                ));
            } else if !seen.insert(id) {
                return Err(format!("workgroup {x},{y},{z} is named twice"));
            }
        }
        let processor = self.target.processor;
        let lds = self.image.static_lds.saturating_add(launch.lds.into());
        if lds > processor.lds_bytes().into() {
            return Err(format!(
                "this needs {lds} bytes of LDS, and {processor} has {}",
                processor.lds_bytes()
            ));
        }
        Ok(Shape {
            threads: threads as u32,
            groups,
            lds: lds as u32,
        })
    }

    fn dispatch(
        &self,
        variant: &Variant,
        launch: &Launch,
        shape: &Shape,
        mut arguments: Vec<u8>,
        variables: &mut [Variable],
    ) -> Ending {
        let code = &variant.code;
        let mut hostcall_bytes = if code.traits.exchanges {
            hostcall::buffer()
        } else {
            Vec::new()
        };
        let hostcall = Allocation::writable("the hostcall buffer", &mut hostcall_bytes);
        hostcall::initialise(hostcall.window());
        let implicit_offset = arguments.len().next_multiple_of(8);
        arguments.resize(implicit_offset, 0);
        arguments.extend(dispatch::implicit_arguments(
            launch,
            self.is_version_4,
            hostcall.range().start,
        ));
        let packet = dispatch::packet(launch, shape.lds, arguments.as_ptr() as u64);
        let runtime = [
            Allocation::read_only("the kernel's arguments", &arguments),
            Allocation::read_only("the dispatch packet", &packet),
            hostcall,
        ];
        let unset: Vec<bool> = variables.iter().map(|variable| variable.is_unset).collect();
        let variables: Vec<Allocation> = variables.iter_mut().map(Variable::allocation).collect();
        let mut memory = Device::new(launch.memory.iter().chain(&runtime).chain(&variables));
        for (variable, is_unset) in variables.iter().zip(unset) {
            if let Some(index) = memory.find(variable.range().start) {
                memory.regions[index].is_unset = is_unset;
            }
        }
        if let Some(index) = memory
            .find(runtime[2].range().start)
            .filter(|_| code.traits.exchanges)
        {
            memory.regions[index].is_hostcall = true;
            memory.regions[index].is_watched = false;
        }
        let homes = self.homes(code, &arguments, &mut memory);
        let dispatch = Dispatch {
            code,
            image: &self.image,
            target: self.target,
            number: self.launches.fetch_add(1, Relaxed),
            grid: launch.grid,
            block: launch.block,
            threads: shape.threads,
            groups: shape.groups,
            chosen: launch.workgroups.as_deref(),
            lds: shape.lds,
            dispatch: runtime[1].range().start,
            arguments: runtime[0].range().start,
            implicit: runtime[0].range().start + implicit_offset as u64,
            argument_bytes: &arguments,
            memory,
            homes,
            finds_hazards: launch.finds_hazards,
            stores_count_in_vmcnt: self.target.processor.stores_count_in_vmcnt(),
            limit: launch.limit,
            watch: Watch::new(launch.control),
        };
        grid::run(&dispatch, &variant.pool, self.threads(launch, shape))
    }

    /// The region of each pointer parameter. Stops watching those that the kernel only reads.
    fn homes(&self, code: &Code, arguments: &[u8], memory: &mut Device) -> Vec<Option<usize>> {
        let home = |parameter: &Parameter| {
            let bytes = arguments[parameter.offset as usize..]
                .first_chunk()
                .filter(|_| parameter.is_pointer)?;
            memory.find(u64::from_le_bytes(*bytes))
        };
        let homes: Vec<_> = self.parameters().iter().map(home).collect();
        let is_read_only = |index: usize| {
            code.traits
                .read_only_parameters
                .checked_shr(index as u32)
                .unwrap_or(0)
                & 1
                == 1
        };
        // An array may be passed twice, once to be read and once to be written.
        for is_written in [false, true] {
            for (index, home) in homes
                .iter()
                .enumerate()
                .filter(|(index, _)| is_read_only(*index) != is_written)
            {
                if let Some(region) = home.map(|home| &mut memory.regions[home]) {
                    region.is_watched = !is_read_only(index) && !region.writable_parts().is_empty();
                }
            }
        }
        homes
    }

    fn threads(&self, launch: &Launch, shape: &Shape) -> usize {
        let steps = self
            .steps_of_a_group
            .load(Relaxed)
            .saturating_mul(shape.groups);
        let count = match launch.threads {
            Threads::Exactly(count) => count,
            Threads::AtMost(_) if self.communicates.load(Relaxed) => 1,
            Threads::AtMost(count) => count.min((steps / STEPS_FOR_A_THREAD) as usize),
        };
        count.min(shape.groups as usize).clamp(1, MAX_THREADS)
    }
}

struct Shape {
    threads: u32,
    groups: u64,
    lds: u32,
}

fn is_version_4(module: &Module) -> bool {
    let flag = module
        .module_flag("amdhsa_code_object_version")
        .or_else(|| module.module_flag("amdgpu_code_object_version"));
    flag.is_some_and(|version| version < 500)
}

/// The steps of a workgroup of four waves, or very many if the program has a loop or a call.
fn guess_steps(code: &Code) -> u64 {
    let blocks = &code.functions[0].blocks;
    let has_loop = blocks
        .iter()
        .enumerate()
        .any(|(index, block)| block.exit.edges().any(|edge| edge.to <= index));
    if has_loop || code.functions.len() > 1 {
        return STEPS_FOR_A_THREAD;
    }
    4 * blocks
        .iter()
        .map(|block| block.steps.len() as u64 + 1)
        .sum::<u64>()
}

/// Whether `name` is what the source calls a variable whose name in the IR is `mangled`.
fn is_source_name(mangled: &str, name: &str) -> bool {
    let last = name.rsplit("::").next().unwrap_or(name);
    let suffix = format!("{}{last}", last.len());
    let unnested = mangled
        .strip_suffix('E')
        .filter(|_| mangled.starts_with("_ZN"));
    mangled.starts_with("_Z") && unnested.unwrap_or(mangled).ends_with(&suffix)
}

/// The index of the variable that each symbol is for. One that the kernel never uses is left out.
fn match_symbols<'a>(
    module: &Module,
    variables: &mut [Variable],
    symbols: &'a [Symbol<'a>],
) -> Result<Vec<(usize, &'a Allocation<'a>)>, String> {
    let mut matched = Vec::new();
    let all = || {
        module
            .variables()
            .map(|(id, _)| id)
            .filter(|&id| module.globals[id].address_space != space::LDS)
    };
    for Symbol { name, contents } in symbols {
        let exact = all().find(|&id| module.name(id) == name);
        let Some(id) = exact.or_else(|| all().find(|&id| is_source_name(module.name(id), name)))
        else {
            let names: Vec<String> = all().map(|id| format!("`{}`", module.name(id))).collect();
            let known = if names.is_empty() {
                "none".into()
            } else {
                names.join(", ")
            };
            return Err(format!(
                "the module has no variable `{name}`; it has {known}"
            ));
        };
        let Some(index) = variables.iter().position(|variable| variable.id == id) else {
            continue;
        };
        let given = contents.range().end - contents.range().start;
        let size = variables[index].bytes().len() as u64;
        if given > size {
            return Err(format!(
                "the variable `{name}` has {size} bytes, and {given} are given"
            ));
        }
        matched.push((index, contents));
    }
    Ok(matched)
}

fn outcome(code: &Code, ending: Ending) -> Result<Outcome, Stop> {
    if let Some((Halt::NotSimulated(what), site)) = ending.halt {
        let mut all = vec![(what, code.site(site))];
        for unknown in &code.unknown {
            if all.iter().all(|(what, _)| *what != unknown.0) {
                all.push(unknown.clone());
            }
        }
        return Err(Stop::NotSimulated(all));
    }
    let worker = ending.worker;
    Ok(Outcome {
        hazards: worker
            .hazards
            .into_values()
            .map(|(_, hazard)| hazard)
            .collect(),
        printed: worker.printer.text,
        lane_steps: worker.lane_steps,
        is_cut_short: matches!(ending.halt, Some((Halt::Cancelled, _))),
    })
}
