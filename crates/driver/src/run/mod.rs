//! Loads a kernel into the simulator, and runs it.

mod arguments;
mod describe;

pub use arguments::Arguments;
use wavegate_check::FunctionTarget;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::and_list;
use wavegate_gpu::Processor;
use wavegate_ir::{Function, Module, Producer};
pub use wavegate_sim::{
    Allocation, Argument, Control, DEFAULT_LIMIT, Launch, Parameter, Symbol, Threads,
};
use wavegate_sim::{Stop, Target};
use wavegate_table::LlvmVersion;

use self::describe::Describer;
use crate::checker::{self, Checker};
use crate::host::parallelism;
use crate::load::Ir;
use crate::{Artifact, Error, Host, Options, Result, codes};

/// What a run without a hazard has not shown.
pub const NOT_LOOKED_FOR: &str = "not looked for: hazards on paths that these inputs do not take, and races with other kernels or the host";
/// The same when hazards are off.
pub const ONLY_LOOKED_FOR: &str =
    "only accesses outside every array, traps and endless waits were looked for";

/// What to load.
#[derive(Clone, Debug)]
pub struct LoadRequest {
    /// The kernel's name, where the module has several.
    pub kernel: Option<String>,
    /// Whether to refuse what `check` refuses. A kernel that a real compiler has taken needs no check.
    pub checks: bool,
}

/// The result of a run.
#[derive(Clone, Debug)]
pub struct RunOutcome {
    /// The hazards.
    pub diagnostics: Vec<Diagnostic>,
    /// What the kernel printed.
    pub printed: String,
    /// The steps taken, times their active lanes.
    pub lane_steps: u64,
    /// Whether its [`Control`] ended it early, with memory half written.
    pub is_cut_short: bool,
}

/// A kernel that is read, checked and decoded.
pub struct Program {
    ir: Ir,
    decoded: wavegate_sim::Program,
    processor: Processor,
    allow: Vec<String>,
    cores: usize,
}

impl Program {
    /// Loads a kernel that the target can compile. Any other is refused as `check` refuses it.
    pub fn load(
        host: &Host,
        artifact: Artifact,
        options: &Options,
        request: &LoadRequest,
    ) -> Result<Self> {
        let checker = Checker::new(host, options, &[])?;
        let ir = checker.one_module(artifact)?;
        let module = &ir.module;
        let processor = ir.one_target(options)?.processor;
        let findings = if request.checks {
            checker.diagnostics(&ir)?
        } else {
            Vec::new()
        };
        let kernel = choose(module, request.kernel.as_deref())?;
        refuse_if_illegal(module, kernel, findings)?;
        if !wavegate_ir::verify(module).is_empty() {
            return Err(Error::Usage(
                "a module that LLVM's verifier refuses cannot be run".into(),
            ));
        }
        let producer = module
            .producer()
            .filter(|producer| *producer != Producer::Triton);
        let compilers = checker.compilers_of(&ir, producer);
        let newest = compilers
            .all()
            .last()
            .map(|compiler| compiler.compiler().version);
        let wave = options.parsed_wave()?.or(ir.wave);
        let target = Target {
            processor,
            wave: FunctionTarget::of(module, kernel)
                .subtarget(processor, wave)
                .wave,
            is_recent_llvm: newest.is_none_or(|version| version >= LlvmVersion::COPY_WAITS_CHANGED),
        };
        let decoded = wavegate_sim::Program::new(module, kernel, target).map_err(Error::Usage)?;
        Ok(Self {
            ir,
            decoded,
            processor,
            allow: options.allow.clone(),
            cores: parallelism(None),
        })
    }

    /// The kernel's parameters.
    pub fn parameters(&self) -> &[Parameter] {
        self.decoded.parameters()
    }

    /// Whether the kernel may reach memory through a stored address.
    pub fn follows_pointers(&self) -> bool {
        self.decoded.follows_pointers()
    }

    /// `count` threads, or else as many as there are cores and work for.
    pub fn threads(&self, count: Option<usize>) -> Threads {
        count.map_or(Threads::AtMost(self.cores), Threads::Exactly)
    }

    /// Runs the kernel in place.
    pub fn run(&self, launch: &Launch) -> Result<RunOutcome> {
        let describer = Describer::new(&self.ir, self.processor);
        let outcome = self
            .decoded
            .run(&self.ir.module, launch)
            .map_err(|stop| match stop {
                Stop::Launch(message) => Error::Usage(message),
                Stop::NotSimulated(all) => Error::Input(Box::new(describer.not_simulated(&all))),
            })?;
        let mut diagnostics = describer.hazards(&outcome.hazards);
        diagnostics.retain(|diagnostic| !checker::is_allowed(&self.allow, diagnostic));
        Ok(RunOutcome {
            diagnostics,
            printed: outcome.printed,
            lane_steps: outcome.lane_steps,
            is_cut_short: outcome.is_cut_short,
        })
    }
}

/// Whether `error` is that the kernel executed something that is not simulated.
pub fn is_not_simulated(error: &Error) -> bool {
    matches!(error, Error::Input(diagnostic) if diagnostic.is(&wavegate_sim::NOT_SIMULATED))
}

fn refuse_if_illegal(
    module: &Module,
    kernel: &Function,
    mut findings: Vec<Diagnostic>,
) -> Result<()> {
    let is_other_kernel = |name: &str| {
        module
            .kernels()
            .any(|other| other.id != kernel.id && module.name(other.id) == name)
    };
    // A function that nothing defines stops the run only if it is called.
    findings.retain(|found| {
        let is_elsewhere = found.function.as_deref().is_some_and(is_other_kernel);
        found.is_error()
            && found.code != codes::UNDEFINED_FUNCTION
            && (found.code == codes::INVALID_IR || !is_elsewhere)
    });
    if findings.is_empty() {
        Ok(())
    } else {
        Err(Error::Refused(findings))
    }
}

fn choose<'m>(module: &'m Module, name: Option<&str>) -> Result<&'m Function> {
    let is_named = |kernel: &&Function| {
        name.is_none_or(|name| {
            module.name(kernel.id) == name || module.written_name(kernel).as_deref() == Some(name)
        })
    };
    match module.kernels().filter(is_named).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        _ if module.kernels().next().is_none() => {
            Err(Error::Usage("the module has no kernel".into()))
        }
        _ => Err(Error::Usage(format!(
            "name the kernel with --kernel: there are {}",
            and_list(module.kernels().map(|kernel| module.name(kernel.id)))
        ))),
    }
}
