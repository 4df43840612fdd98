//! One module on its way to one target.

use std::time::Duration;

use wavegate_check::operating_system;
use wavegate_diagnostic::Diagnostic;
use wavegate_fix::retarget;
use wavegate_gpu::{Processor, Target, Wave};
use wavegate_ir::{Editor, GlobalId, Linkage};
use wavegate_table::{Outcome, Table};
use wavegate_toolchain::{Compiled, Failure, Job, Toolchain};

use crate::checker::Checker;
use crate::load::Ir;
use crate::{Host, Options, Result};

/// The module flag that selects the version of the code object.
pub(super) const CODE_OBJECT_VERSION: &str = "amdhsa_code_object_version";

/// Generic processors exist from code object v6 on. Source: "Generic Processor Versioning" in LLVM's
/// `AMDGPUUsage.rst`.
const GENERIC_CODE_OBJECT: &str = "!llvm.module.flags = !{!999999999}\n\
    !999999999 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}";

/// What LLVM and clang print, as a mere warning, of a processor that they do not know.
const UNKNOWN_PROCESSOR_WARNINGS: [&str; 2] = ["not a recognized processor", "unknown target CPU"];

/// One module on its way to one target.
pub(crate) struct Unit<'a> {
    pub host: &'a Host,
    pub options: &'a Options,
    pub ir: Ir,
    pub target: Target,
    /// The wave size that overrides each function's own.
    pub wave: Option<Wave>,
}

/// Why a compiler gave no sound object.
#[derive(Clone, Debug)]
pub(crate) enum BackendFailure {
    /// It does not know the processor, whatever else it then did.
    UnknownProcessor(Processor),
    /// It failed on the module.
    Failed(Failure),
}

impl BackendFailure {
    /// An orderly failure of which only `message` is known.
    pub fn of_message(message: String) -> Self {
        Self::Failed(orderly_failure(message))
    }

    /// The same as the toolchain describes its failures.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Failed(failure) => failure,
            Self::UnknownProcessor(processor) => orderly_failure(format!(
                "this compiler does not know the processor {processor}"
            )),
        }
    }
}

fn orderly_failure(message: String) -> Failure {
    Failure {
        outcome: Outcome::Error,
        message,
        printed: String::new(),
        exit: 1,
    }
}

impl<'a> Unit<'a> {
    pub fn new(host: &'a Host, options: &'a Options, ir: Ir) -> Result<Self> {
        Ok(Self {
            host,
            options,
            target: ir.one_target(options)?,
            wave: options.parsed_wave()?.or(ir.wave),
            ir,
        })
    }

    /// The errors that some built-in `tables` foresee, with the other findings.
    pub fn check_with(&self, tables: Vec<&'static Table>) -> Result<Vec<Diagnostic>> {
        Checker::of_tables(self.host, self.options, tables).diagnostics(&self.ir)
    }

    /// Code generation alone, as `llc` does it.
    pub fn job(&self, level: u8) -> Job {
        self.job_of(self.retargeted(), level)
    }

    /// The edits that give the module its target, with every line in its place.
    pub(super) fn retargeted(&self) -> Editor<'_> {
        let module = &self.ir.module;
        let processor = self.target.processor;
        let mut editor = Editor::new(module);
        retarget(&mut editor, module, processor, self.wave);
        // Each compiler supplies its own layout, and older ones cannot read a newer one.
        if let Some(layout) = &module.data_layout_text {
            editor.replace(layout.statement, "");
        }
        if processor.is_generic() && module.module_flag(CODE_OBJECT_VERSION).is_none() {
            editor.append(GENERIC_CODE_OBJECT);
        }
        editor
    }

    /// Code generation for the text that `editor` gives.
    pub(super) fn job_of(&self, editor: Editor, level: u8) -> Job {
        let mut features = self.target.features();
        if let Some(wave) = self.wave {
            features.push(format!("+wavefrontsize{}", wave.lanes()));
        }
        Job {
            ir: editor.finish(),
            features: features.join(","),
            level,
            ..self.expectations()
        }
    }

    /// A job with no text, which says what a sound object of this module holds.
    pub fn expectations(&self) -> Job {
        let module = &self.ir.module;
        // A name that starts with this byte is a symbol as it stands. Source: "Identifiers" in the LangRef.
        let symbol = |id| module.name(id).trim_start_matches('\u{1}').to_owned();
        let is_kept = |id: &GlobalId| !module.globals[*id].linkage.is_discardable();
        let is_left_to_loader = |id: &GlobalId| {
            module.function(*id).is_none() || module.globals[*id].linkage == Linkage::ExternWeak
        };
        let kernels = module.kernels().map(|kernel| kernel.id).filter(is_kept);
        let externals = module.globals.keys().filter(is_left_to_loader);
        Job {
            triple: operating_system(module).triple(),
            processor: self.target.processor.name().into(),
            kernels: kernels.map(symbol).collect(),
            externals: externals.map(symbol).collect(),
            ..Job::default()
        }
    }

    /// Runs `job`. A processor that the compiler does not know is a failure, whatever else it then does.
    pub fn run(
        &self,
        toolchain: &Toolchain,
        job: &Job,
        time: Option<Duration>,
    ) -> Result<Result<Compiled, BackendFailure>> {
        let processor = self.target.processor;
        self.host.with_compiler(&toolchain.engine, time, |worker| {
            let verdict = worker.compile(job)?;
            let is_unknown = match &verdict {
                Ok(compiled) => warns_of_processor(&compiled.remarks),
                Err(failure) if warns_of_processor(&failure.printed) => true,
                Err(failure) if failure.was_killed() => false,
                // The warning comes once in a worker's life, so a control kernel decides.
                Err(_) => worker.lacks(processor)?,
            };
            if is_unknown {
                return Ok(Err(BackendFailure::UnknownProcessor(processor)));
            }
            Ok(verdict.map_err(BackendFailure::Failed))
        })
    }
}

fn warns_of_processor(printed: &str) -> bool {
    UNKNOWN_PROCESSOR_WARNINGS
        .iter()
        .any(|warning| printed.contains(warning))
}
