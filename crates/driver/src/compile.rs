//! Compiles one input with a real compiler.

use std::time::Duration;

use wavegate_check::operating_system;
pub use wavegate_codeobj::Resources;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Target;
use wavegate_ir::Module;
use wavegate_table::Os;
use wavegate_toolchain::{Job, Toolchain};

use crate::backend::{BackendFailure, Refusal, Unit, choose, link_device_libraries, repro_command};
use crate::checker::Checker;
use crate::{Artifact, Error, Host, Options, Result};

/// How far to take a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Emit {
    /// A linked code object.
    #[default]
    Hsaco,
    /// A relocatable object.
    Object,
    /// Assembly text.
    Assembly,
}

/// How to compile.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// 0 to 3.
    pub level: u8,
    /// How far.
    pub emit: Emit,
    /// Whether to check first.
    pub check: bool,
    /// How long the compiler may take, if not the default.
    pub time: Option<Duration>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            level: 2,
            emit: Emit::Hsaco,
            check: true,
            time: None,
        }
    }
}

/// A sound result.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// The code object, object or assembly.
    pub bytes: Vec<u8>,
    /// The target.
    pub target: Target,
    /// The compiler's name.
    pub toolchain: String,
    /// Its version or revision.
    pub llvm: String,
    /// What each kernel needs.
    pub kernels: Vec<Resources>,
    /// The check's warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// Checks, optimises, generates code, judges it and links.
pub fn compile(
    host: &Host,
    artifact: Artifact,
    options: &Options,
    settings: Settings,
) -> Result<Compiled> {
    let Settings {
        level, emit, time, ..
    } = settings;
    if level > 3 {
        let message = format!("the optimisation level is 0 to 3, not {level}");
        return Err(Error::Usage(message));
    }
    let (unit, toolchain) = choose(host, options, artifact)?;
    let diagnostics = if settings.check {
        check_first(&unit, &toolchain, time)?
    } else {
        Vec::new()
    };
    let job = Job {
        triple: system_to_build_for(&unit.ir.module).triple(),
        optimise: true,
        assembly: emit == Emit::Assembly,
        ..link_device_libraries(&unit, &toolchain, level)?
    };
    let identity = host.with_compiler(&toolchain.engine, time, |worker| worker.identity())?;
    let refusal = Refusal {
        unit: &unit,
        compiler: &toolchain.name,
        version: identity.compiler().version,
        command: repro_command(&unit, &toolchain.name),
    };
    let compiled = unit
        .run(&toolchain, &job, time)?
        .map_err(|failure| refusal.of(failure))?;
    let kernels = wavegate_codeobj::resources(&compiled.object).unwrap_or_default();
    let bytes = match emit {
        Emit::Object => compiled.object,
        Emit::Assembly => compiled.assembly.unwrap_or_default().into_bytes(),
        Emit::Hsaco => link(host, &toolchain, &compiled.object, &refusal)?,
    };
    Ok(Compiled {
        bytes,
        target: unit.target,
        toolchain: toolchain.name,
        llvm: identity.build,
        kernels,
        diagnostics,
    })
}

/// The system of the module's triple. Kernels whose triple names none are built for HSA, so that they load.
fn system_to_build_for(module: &Module) -> Os {
    match operating_system(module) {
        Os::Unknown if module.kernels().next().is_some() => Os::Hsa,
        named => named,
    }
}

/// The warnings and notes of the compiler itself, if it foresees no error.
fn check_first(
    unit: &Unit,
    toolchain: &Toolchain,
    time: Option<Duration>,
) -> Result<Vec<Diagnostic>> {
    // A compiler that hangs must meet the caller's limit, and not each probe's.
    let host = unit.host.within(time);
    let found = Checker::of_toolchain(&host, unit.options, toolchain)?.diagnostics(&unit.ir)?;
    if found.iter().any(Diagnostic::is_error) {
        return Err(Error::Refused(found));
    }
    Ok(found)
}

fn link(host: &Host, toolchain: &Toolchain, object: &[u8], refusal: &Refusal) -> Result<Vec<u8>> {
    let Some(linker) = host.finder().linker(toolchain) else {
        let message = "linking needs `ld.lld` or Rust's `rust-lld`; `--emit obj` needs neither";
        return Err(Error::Tool(message.into()));
    };
    wavegate_toolchain::link(&linker, object)?
        .map_err(|message| refusal.of(BackendFailure::of_message(message)))
}
