//! Rewrites a module for a target, by the smallest edits of its text.
//!
//! `wave` settles the wave size. `copy` picks each direct copy's route and `routes` writes it. `waits`
//! translates the kernel's own waits and `cover` adds those that the compiler no longer will. The caller
//! checks the result.

mod copy;
mod cover;
mod descriptor;
mod header;
mod retarget;
mod rewriter;
mod routes;
mod waits;
mod wave;

use wavegate_check::Compilers;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Wave};
use wavegate_ir::Module;

pub use header::header;
pub use retarget::retarget;
use rewriter::Rewriter;

/// Which copies are rewritten, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Copies {
    /// Those that are not legal, by the best route.
    #[default]
    Auto,
    /// All, as inline assembly.
    Assembly,
    /// All, through registers.
    Registers,
}

/// What to rewrite a module for.
#[derive(Clone, Copy)]
pub struct FixRequest<'a> {
    /// The name under which diagnostics cite the module.
    pub name: &'a str,
    /// The processor that it is to run on.
    pub to: Processor,
    /// The processor that it was written for, if not its own.
    pub from: Option<Processor>,
    /// The wave size that it is to run in, if that is not left open.
    pub wave: Option<Wave>,
    /// Which copies to rewrite.
    pub copies: Copies,
    /// The compilers.
    pub compilers: &'a Compilers<'a>,
}

/// A rewritten module.
#[derive(Clone, Debug)]
pub struct Fixed {
    /// Its text.
    pub text: String,
    /// A note for each change, at its place in the original.
    pub changes: Vec<Diagnostic>,
    /// The errors of the original that no change concerns.
    pub left: Vec<Diagnostic>,
}

/// Rewrites `module`, or says what cannot be rewritten.
pub fn fix(module: &Module, request: &FixRequest) -> Result<Fixed, Vec<Diagnostic>> {
    let checking = |wave| wavegate_check::CheckRequest {
        name: request.name,
        processors: std::slice::from_ref(&request.to),
        wave,
        compilers: request.compilers,
    };
    let Ok(verified) = module.verified() else {
        return Err(wavegate_check::check(module, &checking(None)));
    };
    let wave = Some(request.to.default_wave());
    let subject = wavegate_check::analyse(verified, request.compilers, |_| wave);
    let waves = wave::settle(&subject, request)?;
    let mut errors = wavegate_check::check(module, &checking(Some(waves.running)));
    errors.retain(Diagnostic::is_error);
    let mut rewriter = Rewriter::new(module, request, waves, errors);
    let routes: Vec<_> = subject
        .functions
        .iter()
        .map(|body| copy::rewrite(&mut rewriter, body))
        .collect();
    let unwatched = routes
        .iter()
        .flatten()
        .filter_map(|copy| copy.route.counter())
        .collect();
    for (body, copies) in subject.functions.iter().zip(&routes) {
        waits::translate(&mut rewriter, body, &unwatched);
        cover::add_waits(&mut rewriter, body, copies);
        descriptor::translate(&mut rewriter, body);
    }
    rewriter.finish()
}
