//! Rewrites one input for a target.

use wavegate_diagnostic::Diagnostic;
use wavegate_fix::FixRequest;
pub use wavegate_fix::{Copies, Fp8};
use wavegate_gpu::Target;

use crate::checker::Checker;
use crate::load::{Content, Ir};
use crate::{Artifact, Error, Host, Options, Result};

/// The advice where clang refuses HIP for the target, so that there is no IR to rewrite.
const NAME_THE_SOURCE: &str = "name the target that the source was written for, as in `--from gfx942`; \
    it is compiled for that one, and then rewritten";

/// How to rewrite.
#[derive(Clone, Debug, Default)]
pub struct FixOptions {
    /// The target that the kernel was written for, if not its own.
    pub from: Option<String>,
    /// Which copies to rewrite.
    pub copies: Copies,
    /// What 8-bit floats are to mean.
    pub fp8: Fp8,
}

/// A module that passes `check`.
#[derive(Debug)]
pub struct Fixed {
    ir: Ir,
    /// The target.
    pub target: Target,
    /// A note for each change.
    pub changes: Vec<Diagnostic>,
}

impl Fixed {
    /// The result, as LLVM IR.
    pub fn text(&self) -> &str {
        self.ir.module.source()
    }

    /// The result for another job, under the input's name, and the changes.
    pub fn into_parts(self) -> (Artifact, Vec<Diagnostic>) {
        (self.ir.into(), self.changes)
    }
}

/// Rewrites `artifact`, and checks the result.
pub fn fix(host: &Host, artifact: Artifact, options: &Options, how: &FixOptions) -> Result<Fixed> {
    let checker = Checker::new(host, options, &[])?;
    let source = read_original(&checker, artifact, how)?;
    let target = source.one_target(options)?;
    let from = match &how.from {
        Some(from) => Some(from.parse::<Target>()?),
        None => source.targets.first().copied(),
    };
    // The compiler stays the original's, though the triple that told of it may be gone from the result.
    let producer = source.module.producer();
    let request = FixRequest {
        name: &source.name,
        to: target.processor,
        from: from.map(|from| from.processor),
        wave: options.parsed_wave()?,
        copies: how.copies,
        fp8: how.fp8,
        compilers: &checker.compilers_of(&source, producer),
    };
    let result = wavegate_fix::fix(&source.module, &request);
    checker.take_error()?;
    let placed = |mut diagnostics: Vec<Diagnostic>| {
        source.finish(&mut diagnostics);
        diagnostics
    };
    let not_allowed = |errors: Vec<Diagnostic>| {
        let mut errors = placed(errors);
        errors.retain(|error| !checker.is_allowed(error));
        errors
    };
    let fixed = result.map_err(|refusal| {
        Error::Refused([placed(refusal.obstacles), not_allowed(refusal.left)].concat())
    })?;

    let ir = source.rewritten(fixed.text, target)?;
    let mut errors = checker.diagnostics_as(&ir, producer)?;
    errors.retain(Diagnostic::is_error);
    if errors.is_empty() {
        return Ok(Fixed {
            ir,
            target,
            changes: placed(fixed.changes),
        });
    }
    let left = not_allowed(fixed.left);
    Err(Error::Refused(if left.is_empty() { errors } else { left }))
}

/// The module to rewrite. HIP is compiled for the target that it was written for.
fn read_original(checker: &Checker, artifact: Artifact, how: &FixOptions) -> Result<Ir> {
    let Some(from) = &how.from else {
        let is_hip = matches!(artifact.0, Content::Hip(_));
        return match checker.one_module(artifact) {
            Err(Error::Refused(faults)) if is_hip => {
                let advised = faults
                    .into_iter()
                    .map(|fault| fault.with_help(NAME_THE_SOURCE));
                Err(Error::Refused(advised.collect()))
            }
            other => other,
        };
    };
    let written_for = Options {
        targets: vec![from.clone()],
        wave: None,
        ..checker.options.clone()
    };
    artifact.into_module(checker.host, &written_for, |text| checker.lower_to_ir(text))
}
