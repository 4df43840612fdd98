//! Runs one input in the simulator.

use std::sync::atomic::Ordering;

use wavegate_check::{FunctionTarget, Locator};
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::and_list;
use wavegate_ir::{Function, Module, Producer};
use wavegate_sim::{Access, Hazard, HazardKind, Launch, Site, Stop};
pub use wavegate_sim::{Argument, DEFAULT_LIMIT};
use wavegate_table::LlvmVersion;

use crate::checker::Checker;
use crate::host::parallelism;
use crate::{Artifact, Error, Host, Options, Result, codes};

/// One launch.
#[derive(Clone, Debug)]
pub struct RunRequest {
    /// The kernel's name, where the module has several.
    pub kernel: Option<String>,
    /// The number of workgroups.
    pub grid: [u32; 3],
    /// The threads of each.
    pub block: [u32; 3],
    /// Dynamic LDS, in bytes.
    pub lds: u32,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// The arrays that the arguments point to.
    pub arrays: Vec<Vec<u8>>,
    /// How many steps one workgroup may take.
    pub limit: u64,
    /// How many threads may be used.
    pub jobs: Option<usize>,
}

/// The result of a run.
#[derive(Clone, Debug)]
pub struct RunOutcome {
    /// The arrays' last contents.
    pub arrays: Vec<Vec<u8>>,
    /// The hazards.
    pub diagnostics: Vec<Diagnostic>,
    /// The steps taken, times their active lanes.
    pub lane_steps: u64,
}

/// Runs a kernel that the target can compile. Any other is refused as `check` refuses it.
pub fn run(
    host: &Host,
    artifact: Artifact,
    options: &Options,
    request: &RunRequest,
) -> Result<RunOutcome> {
    let checker = Checker::new(host, options, &[])?;
    let source = checker.one_module(artifact)?;
    let module = &source.module;
    let processor = source.one_target(options)?.processor;
    let mut errors = checker.diagnostics(&source)?;
    let kernel = choose(module, request.kernel.as_deref())?;
    let is_elsewhere = |name: &str| {
        module
            .kernels()
            .any(|other| other.id != kernel.id && module.name(other.id) == name)
    };
    // A function that nothing defines stops the run only if it is called.
    errors.retain(|found| {
        found.is_error()
            && found.code != codes::UNDEFINED_FUNCTION
            && (found.code == codes::INVALID_IR
                || !found.function.as_deref().is_some_and(is_elsewhere))
    });
    if !errors.is_empty() {
        return Err(Error::Refused(errors));
    } else if options
        .allow
        .iter()
        .any(|code| code.eq_ignore_ascii_case(codes::INVALID_IR))
        || !wavegate_ir::verify(module).is_empty()
    {
        return Err(Error::Usage(
            "a module that LLVM's verifier refuses cannot be run".into(),
        ));
    }
    let producer = module
        .producer()
        .filter(|producer| *producer != Producer::Triton);
    let newest = checker
        .compilers_of(&source, producer)
        .all()
        .last()
        .map(|compiler| compiler.compiler().version);
    let launch = Launch {
        kernel: kernel.id,
        processor,
        wave: FunctionTarget::of(module, kernel)
            .place(processor, options.parsed_wave()?.or(source.wave))
            .wave,
        is_recent_llvm: newest.is_none_or(|column| column >= LlvmVersion::COPY_WAITS_CHANGED),
        grid: request.grid,
        block: request.block,
        lds: request.lds,
        arguments: &request.arguments,
        arrays: &request.arrays,
        limit: request.limit,
        threads: parallelism(request.jobs),
        interrupt: &host.interrupt,
    };
    let locator = Locator::new(module, &source.name);
    let at = |diagnostic: Diagnostic, site: Site| match module.function(site.function) {
        Some(function) => locator.at_inst(
            diagnostic.with_target(processor.name()),
            function,
            site.inst,
        ),
        None => diagnostic,
    };
    let outcome = wavegate_sim::run(module, &launch).map_err(|stop| match stop {
        Stop::Launch(message) => Error::Usage(message),
        Stop::NotSimulated(what, site) => {
            let mut error = [at(
                Diagnostic::error(codes::NOT_SIMULATED, format!("{what} is not simulated")),
                site,
            )];
            source.finish(&mut error);
            Error::Input(Box::new(error[0].clone()))
        }
    })?;
    if host.interrupt.load(Ordering::Relaxed) {
        return Err(Error::Interrupted);
    }
    let mut diagnostics: Vec<_> = outcome
        .hazards
        .iter()
        .map(|hazard| describe(hazard, &at))
        .collect();
    source.finish(&mut diagnostics);
    diagnostics.retain(|diagnostic| !checker.is_allowed(diagnostic));
    Ok(RunOutcome {
        arrays: outcome.arrays,
        diagnostics,
        lane_steps: outcome.lane_steps,
    })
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

fn describe(hazard: &Hazard, at: &dyn Fn(Diagnostic, Site) -> Diagnostic) -> Diagnostic {
    let (code, help) = match hazard.kind {
        HazardKind::CopyInFlight => (
            codes::COPY_IN_FLIGHT,
            "the wave that issued the copy must wait for it, and before the barrier if others read it",
        ),
        HazardKind::Race => (codes::LDS_RACE, "put a barrier between the two"),
        HazardKind::OutOfBounds => (
            codes::OUT_OF_BOUNDS,
            "mask the lanes beyond the end; dynamic LDS is given with --lds",
        ),
        HazardKind::Uninitialised => (
            codes::UNINITIALISED_LDS,
            "write every element that is read, or select it away",
        ),
        HazardKind::Barrier => (
            codes::BARRIER_NOT_REACHED,
            "every wave of a workgroup must pass the same number of barriers",
        ),
        HazardKind::Trap => (codes::TRAP, "an assertion of the kernel has failed"),
        HazardKind::Endless => (
            codes::STEP_LIMIT,
            "if it does end, raise the limit with --max-steps",
        ),
    };
    let who = |access: Access| format!("wave {}, lane {}", access.wave, access.lane);
    let [x, y, z] = hazard.group;
    let mut diagnostic = Diagnostic::error(
        code,
        format!(
            "{} (workgroup {x},{y},{z}, {})",
            hazard.message,
            who(hazard.at)
        ),
    )
    .with_help(help);
    if let Some((what, other)) = hazard.other {
        let place = at(Diagnostic::error(code, ""), other.site)
            .place()
            .map(ToString::to_string)
            .unwrap_or_default();
        diagnostic
            .notes
            .push(format!("the {what} is at {place}, in {}", who(other)));
    }
    at(diagnostic, hazard.at.site)
}
