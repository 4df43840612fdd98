//! Ports a module to a target by edits of its text, and keeps its meaning or refuses.
//!
//! 1. `lift` turns inline assembly that cannot stay into intrinsics, and the module is parsed again.
//! 2. `passes` settle the wave size, and then translate, replace or refuse each op that would change its
//!    meaning or that the target lacks. They ask `proof` about lanes, and take code from `replace`.
//!
//! The caller checks the result.

mod codes;
mod header;
mod lift;
mod passes;
mod port;
mod proof;
mod replace;
mod report;
mod retarget;
mod rewriter;
mod site;

use wavegate_check::Compilers;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Wave};
use wavegate_ir::Module;

pub use codes::CODES;
pub use header::header;
use port::Port;
pub use retarget::retarget;
use site::Site;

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

/// What the bytes of 8-bit floats mean in the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fp8 {
    /// What they meant on the original target.
    #[default]
    Keep,
    /// What the target's own instructions take them for, if it has any.
    Native,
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
    /// What 8-bit floats are to mean.
    pub fp8: Fp8,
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

/// What keeps a module from being rewritten.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// What has no replacement, or would change its meaning.
    pub obstacles: Vec<Diagnostic>,
    /// The errors of the original that no change concerns.
    pub left: Vec<Diagnostic>,
}

impl From<Diagnostic> for Refusal {
    fn from(obstacle: Diagnostic) -> Self {
        Self {
            obstacles: vec![obstacle],
            left: Vec::new(),
        }
    }
}

/// Rewrites `module`, or says all that cannot be rewritten.
pub fn fix(module: &Module, request: &FixRequest) -> Result<Fixed, Refusal> {
    let port = Port::new(module, request);
    let Some(lifted) = lift::lift(module, port)? else {
        return passes::run(module, port).map(report::folded);
    };
    match passes::run(&lifted.module, port) {
        Ok(mut fixed) => {
            lifted.restore_places(&mut fixed.changes);
            lifted.restore_places(&mut fixed.left);
            fixed.changes.splice(..0, lifted.changes);
            Ok(report::folded(fixed))
        }
        Err(mut refusal) => {
            lifted.restore_places(&mut refusal.obstacles);
            lifted.restore_places(&mut refusal.left);
            Err(refusal)
        }
    }
}
