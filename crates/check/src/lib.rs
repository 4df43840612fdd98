//! The rules: what a module may not ask of a target and a compiler, and what compiles but is wrong.
//!
//! Each rule is a file in `rules/`, with its codes and their pages. It learns what compiles only through
//! [`Compilers`], what an op means only from `wavegate-amdgpu`, and what the hardware does only from
//! `wavegate-gpu`. Nothing here reads a file or starts a process.

pub mod codes;
mod compilers;
mod context;
mod locate;
pub mod names;
mod rules;
mod subtargets;
#[cfg(test)]
mod testing;
pub mod tiles;
mod usage;
mod words;

use wavegate_amdgpu::analysis::{Assumptions, ModuleInfo, asks_wave_size};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Wave};
use wavegate_ir::{Function, Module, Verified};

pub use compilers::Compilers;
use context::Context;
pub use context::operating_system;
pub use locate::Locator;
pub use rules::CODES;
pub use rules::intrinsic::check_usage;
pub use rules::launch_limit::{Launch, check_launch};
use subtargets::Subtargets;
pub use wavegate_amdgpu::analysis::{FunctionTarget, foreign_architecture, own_processors};

/// What to check a module against.
#[derive(Clone, Copy)]
pub struct CheckRequest<'a> {
    /// The name under which diagnostics cite the module.
    pub name: &'a str,
    /// The processors. If there are none, each function is checked for its own.
    pub processors: &'a [Processor],
    /// The wave size, over each function's own.
    pub wave: Option<Wave>,
    /// The compilers.
    pub compilers: &'a Compilers<'a>,
}

/// Every finding on `module`, in the order of its text and then of the processors.
pub fn check(module: &Module, request: &CheckRequest) -> Vec<Diagnostic> {
    let mut found = match module.verified() {
        Err(faults) => rules::invalid_ir::report(module, faults, request),
        Ok(module) if request.processors.len() > 1 && asks_wave_size(&module) => {
            let each = request.processors.chunks(1).map(|processors| CheckRequest {
                processors,
                ..*request
            });
            each.flat_map(|one| apply_rules(module, &one)).collect()
        }
        Ok(module) => apply_rules(module, request),
    };
    found.sort_by_key(|diagnostic| diagnostic.ir.as_ref().map(|place| place.line));
    found
}

/// The analyses of `module` as `compilers` see it, where each function runs in the size that `wave` gives.
pub fn analyse<'m>(
    module: Verified<'m>,
    compilers: &Compilers,
    wave: impl Fn(&Function) -> Option<Wave>,
) -> ModuleInfo<'m> {
    let assumptions = Assumptions {
        wave: &wave,
        is_pure: &|name| compilers.is_pure(name),
    };
    ModuleInfo::new(module, assumptions)
}

fn apply_rules(module: Verified, request: &CheckRequest) -> Vec<Diagnostic> {
    let subtargets = Subtargets::new(&module, request);
    let info = analyse(module, request.compilers, |function| {
        Some(subtargets.of(function).requested.first()?.wave)
    });
    let context = Context::new(&info, &subtargets, request);
    for rule in rules::ALL {
        (rule.check)(&context);
    }
    context.finish()
}
