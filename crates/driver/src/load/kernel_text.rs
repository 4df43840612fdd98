//! Kernel text, and its lowering for one target and one compiler.

use std::sync::Arc;

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Target;
use wavegate_kernel::{Goal, Kernel, Route};
use wavegate_table::{Legality, Subtarget};

use super::ir::{Ir, Origin, Provenance, numbered, only_target};
use crate::{Error, Input, Options, Result, source};

/// Kernel text that has been read.
#[derive(Debug)]
pub(crate) struct KernelText {
    pub name: String,
    pub kernels: Vec<Kernel>,
    lines: Arc<[String]>,
}

/// What kernel text was lowered to.
pub(crate) struct Lowering {
    /// LLVM IR or HIP source, under the name of the kernel text.
    pub output: Input,
    pub origin: Origin,
    target: Target,
}

impl KernelText {
    pub fn read(input: &Input) -> Result<Self> {
        let kernels = wavegate_kernel::read(&input.text, &input.name)
            .map_err(|error| Error::input(input.location(error.line, 0), error.message))?;
        Ok(Self {
            name: input.name.clone(),
            kernels,
            lines: input.text.lines().map(str::to_owned).collect(),
        })
    }

    /// `found`, with the lines that they cite.
    pub fn quoted(&self, mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
        for place in found.iter_mut().filter_map(|each| each.ir.as_mut()) {
            place.text = numbered(&self.lines, place.line).cloned();
        }
        source::quote_sources(&mut found, &self.name);
        found
    }

    /// The target of a job that takes just one. Kernel text has none of its own.
    pub fn one_target(&self, options: &Options) -> Result<Target> {
        only_target(&options.parsed_targets()?, &self.name)
    }

    /// Lowers for the first of `compilers` that takes the kernels. If none does, the first's reasons count.
    pub fn lower(
        &self,
        compilers: &[&dyn Legality],
        target: Target,
        options: &Options,
        route: Route,
    ) -> Result<Lowering> {
        let processor = target.processor;
        let place = Subtarget {
            processor,
            wave: options.parsed_wave()?.unwrap_or(processor.default_wave()),
        };
        let mut first_reasons = None;
        for &compiler in compilers {
            match wavegate_kernel::lower(&self.kernels, Goal { place, compiler }, route) {
                Ok(lowered) => {
                    let origin = Origin {
                        version: compiler.compiler().version,
                        warnings: self.quoted(lowered.warnings),
                        text: self.lines.clone(),
                        lines: lowered.origins,
                    };
                    return Ok(Lowering {
                        output: Input::from_text(&self.name, lowered.text),
                        origin,
                        target,
                    });
                }
                Err(reasons) => first_reasons = first_reasons.or(Some(reasons)),
            }
        }
        let reasons = first_reasons.unwrap_or_default();
        Err(Error::Refused(self.quoted(reasons)))
    }
}

impl Lowering {
    /// Parses the result of a lowering to LLVM IR.
    pub fn into_ir(self) -> Result<Ir> {
        Ok(Ir {
            targets: vec![self.target],
            ..Ir::parse_as(self.output, Provenance::Lowered(self.origin))?
        })
    }
}
