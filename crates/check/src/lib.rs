//! The rules: what a module may not ask of a target and a compiler, and what compiles but is wrong.
//!
//! Each rule is a file in `rules/`. It learns what compiles only through [`Compilers`], and what the
//! hardware does only from `wavegate-gpu`. Nothing here reads a file or starts a process.

pub mod codes;
mod compilers;
mod context;
pub mod copies;
pub mod descriptors;
mod function_target;
pub mod lanes;
mod locate;
mod module_info;
pub mod names;
mod pages;
mod rules;
pub mod tiles;
mod words;

use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{Processor, Wave};
use wavegate_ir::Module;

pub use compilers::Compilers;
use context::Context;
pub use function_target::{FunctionTarget, foreign_architecture, own_processors};
pub use locate::Locator;
pub use module_info::{FunctionInfo, ModuleInfo};
pub use pages::CODES;
pub use rules::calls::DEVICE_LIBRARIES;
pub use rules::intrinsic::check_usage;
pub use rules::wait_encoding::foreign_wait;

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
    let mut found = rules::verifier::check(module, request);
    if found.is_empty() {
        // Which code is kept turns on the wave size only in a module that asks for it.
        let group = if module.find_global(module_info::WAVE_SIZE).is_some() {
            1
        } else {
            usize::MAX
        };
        let groups = request
            .processors
            .chunks(group)
            .chain(request.processors.is_empty().then_some(&[][..]));
        for processors in groups {
            let request = CheckRequest {
                processors,
                ..*request
            };
            let subject = ModuleInfo::new(module, &request);
            let context = Context::new(&subject, &request);
            rules::ALL.iter().for_each(|rule| rule(&context));
            found.extend(context.finish());
        }
    }
    found.sort_by_key(|diagnostic| diagnostic.ir.as_ref().map(|place| place.line));
    found
}
