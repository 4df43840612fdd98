//! Tells whether a smaller module still fails for the cause of the original.
//!
//! The compiler's words do not suffice: LLVM says "Cannot select" both of a copy that only this target
//! lacks and of a copy of no bytes. So a candidate must also draw no error of `check` that the original
//! does not, on any processor, and must still compile for a processor that compiles the original.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;
use wavegate_diagnostic::Diagnostic;
use wavegate_fuzz::Cause;
use wavegate_gpu::{Processor, Target};
use wavegate_table::{Table, built_in_version};
use wavegate_toolchain::{Failure, Job, Toolchain};

use crate::backend::{BackendFailure, Unit};
use crate::checker::Checker;
use crate::load::Ir;
use crate::{Error, Input, Options, Result};

/// The pipelines under which a failure is looked for, in order.
const PIPELINES: [Pipeline; 3] = [
    Pipeline::code_generation(2),
    Pipeline::code_generation(0),
    Pipeline {
        level: 2,
        optimise: true,
    },
];

/// How many processors are tried as the control.
const CONTROL_ATTEMPTS: usize = 3;

/// What the compiler runs.
#[derive(Clone, Copy)]
pub(super) struct Pipeline {
    pub level: u8,
    /// Whether the middle end runs first.
    pub optimise: bool,
}

impl Pipeline {
    const fn code_generation(level: u8) -> Self {
        Self {
            level,
            optimise: false,
        }
    }
}

/// An error of `check`, without its place: its processor and its code.
type Foreseen = (Option<String>, &'static str);

/// The test that candidates must pass.
pub(super) struct Trial<'a> {
    compiler: Compiler<'a>,
    pub pipeline: Pipeline,
    /// How the original fails.
    pub failure: Failure,
    /// The errors that `check` finds in the original, on all processors.
    foreseen: HashSet<Foreseen>,
    /// A target for which the original compiles.
    control: Option<Target>,
}

impl<'a> Trial<'a> {
    /// Finds out how `original`, the text of `unit` for its target, fails.
    pub fn new(
        unit: &'a Unit<'a>,
        toolchain: &'a Toolchain,
        time: Option<Duration>,
        original: &str,
    ) -> Result<Self> {
        let compiler = Compiler::new(unit, toolchain, time)?;
        let (pipeline, failure) = compiler.first_failure(original)?;
        let foreseen = compiler.foreseen_errors(original)?;
        Ok(Self {
            control: compiler.control(original, pipeline, &foreseen)?,
            compiler,
            pipeline,
            failure,
            foreseen,
        })
    }

    /// Whether `text` fails as the original does, and for no reason of its own.
    pub fn keeps_cause(&self, text: &str) -> Result<bool> {
        let failure = match self.failure_of(text) {
            Ok(Some(failure)) => failure,
            Ok(None) | Err(Error::Input(_)) => return Ok(false),
            Err(error) => return Err(error),
        };
        if Cause::of(&failure) != Cause::of(&self.failure) {
            return Ok(false);
        }
        if !self
            .compiler
            .foreseen_errors(text)?
            .is_subset(&self.foreseen)
        {
            return Ok(false);
        }
        match self.control {
            Some(control) => Ok(self.compiler.run(text, control, self.pipeline)?.is_none()),
            None => Ok(true),
        }
    }

    /// How `text` fails for the target, if it does.
    pub fn failure_of(&self, text: &str) -> Result<Option<Failure>> {
        let target = self.compiler.unit.target;
        let failure = self.compiler.run(text, target, self.pipeline)?;
        Ok(failure.map(BackendFailure::into_failure))
    }
}

/// The compiler of the original, and what is known of it.
struct Compiler<'a> {
    unit: &'a Unit<'a>,
    toolchain: &'a Toolchain,
    time: Option<Duration>,
    table: Option<&'static Table>,
}

impl<'a> Compiler<'a> {
    fn new(unit: &'a Unit<'a>, toolchain: &'a Toolchain, time: Option<Duration>) -> Result<Self> {
        let engine = &toolchain.engine;
        let identity = unit
            .host
            .with_compiler(engine, time, |worker| worker.identity())?;
        Ok(Self {
            unit,
            toolchain,
            time,
            table: built_in_version(identity.compiler().version),
        })
    }

    fn first_failure(&self, text: &str) -> Result<(Pipeline, Failure)> {
        let name = &self.toolchain.name;
        let target = self.unit.target;
        for pipeline in PIPELINES {
            match self.run(text, target, pipeline)? {
                Some(BackendFailure::Failed(failure)) => return Ok((pipeline, failure)),
                Some(BackendFailure::UnknownProcessor(_)) => {
                    return Err(Error::Tool(format!("{name} does not know {target}")));
                }
                None => {}
            }
        }
        Err(Error::Usage(format!(
            "{name} compiles {} for {target}, so there is no failure to keep",
            self.unit.ir.name
        )))
    }

    /// The newest target, of a few of different generations, for which `text` compiles.
    fn control(
        &self,
        text: &str,
        pipeline: Pipeline,
        foreseen: &HashSet<Foreseen>,
    ) -> Result<Option<Target>> {
        let is_refused = |processor: &Processor| {
            let mut refused = foreseen.iter().map(|(target, _)| target.as_deref());
            refused.contains(&Some(processor.name()))
        };
        let mut processors: Vec<Processor> = Processor::all().collect();
        processors.retain(|each| *each != self.unit.target.processor && !each.is_generic());
        processors.retain(|each| !is_refused(each));
        processors.reverse();
        processors.dedup_by_key(|processor| processor.generation());
        for processor in processors.into_iter().take(CONTROL_ATTEMPTS) {
            if self.run(text, processor.into(), pipeline)?.is_none() {
                return Ok(Some(processor.into()));
            }
        }
        Ok(None)
    }

    fn run(
        &self,
        text: &str,
        target: Target,
        pipeline: Pipeline,
    ) -> Result<Option<BackendFailure>> {
        let is_own = target == self.unit.target;
        let candidate = Unit {
            ir: self.parse(text)?,
            target,
            wave: if is_own { self.unit.wave } else { None },
            ..*self.unit
        };
        let job = Job {
            optimise: pipeline.optimise,
            ..candidate.job(pipeline.level)
        };
        Ok(candidate.run(self.toolchain, &job, self.time)?.err())
    }

    fn foreseen_errors(&self, text: &str) -> Result<HashSet<Foreseen>> {
        let everywhere = Options {
            targets: Processor::all().map(|each| each.name().into()).collect(),
            ..Options::default()
        };
        let checker = Checker::of_tables(self.unit.host, &everywhere, Vec::from_iter(self.table));
        let found = checker.diagnostics(&self.parse(text)?)?;
        let errors = found.into_iter().filter(Diagnostic::is_error);
        Ok(errors.map(|error| (error.target, error.code)).collect())
    }

    fn parse(&self, text: &str) -> Result<Ir> {
        Ir::parse(Input::from_text(&self.unit.ir.name, text))
    }
}
