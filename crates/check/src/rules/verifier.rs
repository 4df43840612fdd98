//! What every LLVM refuses on reading. No other rule runs on such a module.

use wavegate_diagnostic::Diagnostic;
use wavegate_ir::{Module, verify};

use crate::{CheckRequest, Locator, codes, own_processors};

pub(crate) fn check(module: &Module, request: &CheckRequest) -> Vec<Diagnostic> {
    let locator = Locator::new(module, request.name);
    let mut found = Vec::new();
    let faults = verify(module);
    let own = if request.processors.is_empty() && !faults.is_empty() {
        own_processors(module)
    } else {
        Vec::new()
    };
    for fault in faults {
        let error = Diagnostic::error(codes::INVALID_IR, fault.message)
            .with_note("LLVM refuses this on reading, for any target");
        let mut error = match (
            fault.function.and_then(|id| module.function(id)),
            fault.inst,
        ) {
            (Some(function), Some(inst)) => locator.at_inst(error, function, inst),
            _ => Diagnostic {
                function: fault.function.map(|id| module.name(id).to_owned()),
                ..error.at(locator.place(fault.span))
            },
        };
        error.llvm = request
            .compilers
            .all()
            .iter()
            .map(|compiler| compiler.compiler().version.to_string())
            .collect();
        let targets = request
            .processors
            .iter()
            .chain(own.first())
            .map(|processor| Some(processor.name().to_owned()));
        let none = (request.processors.is_empty() && own.is_empty()).then_some(None);
        found.extend(targets.chain(none).map(|target| Diagnostic {
            target,
            ..error.clone()
        }));
    }
    found
}
