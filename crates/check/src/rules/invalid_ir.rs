//! What every LLVM refuses on reading. No other rule runs on such a module.

use wavegate_amdgpu::analysis::own_processors;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_ir::{Fault, Module};

use crate::{CheckRequest, Locator, words};

pub(crate) const INVALID_IR: Code = Code {
    name: "invalid-ir",
    summary: "LLVM's parser or verifier refuses the module",
    explanation: "\
        A name is undefined, a value has the wrong type, or a `phi` does not match its block. No other rule runs until\n\
        these are mended.",
    example: Example::llvm(
        "check --target gfx942",
        "
-  store i64 %id, ptr addrspace(1) %p
+  store i32 %id, ptr addrspace(1) %p
",
    ),
};

/// One error for each fault and processor.
pub(crate) fn report(module: &Module, faults: &[Fault], request: &CheckRequest) -> Vec<Diagnostic> {
    let own = own_processors(module);
    let processors = match request.processors {
        [] => &own[..own.len().min(1)],
        given => given,
    };
    let locator = Locator::new(module, request.name);
    let mut found = Vec::new();
    for fault in faults {
        let mut error = placed_error(module, &locator, fault);
        error.llvm = words::versions(request.compilers.all().iter().copied());
        for processor in processors {
            found.push(error.clone().with_target(processor.name()));
        }
        if processors.is_empty() {
            found.push(error);
        }
    }
    found
}

fn placed_error(module: &Module, locator: &Locator, fault: &Fault) -> Diagnostic {
    let error = INVALID_IR
        .error(&fault.message)
        .with_note("LLVM refuses this on reading, for any target");
    let function = fault.function.and_then(|id| module.function(id));
    if let (Some(function), Some(inst)) = (function, fault.inst) {
        return locator.at_inst(error, function, inst);
    }
    Diagnostic {
        function: fault.function.map(|id| module.name(id).to_owned()),
        ..error.at(locator.place(fault.span))
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn a_use_before_its_definition_is_refused_in_dead_code_too() {
        let body = "%a = add i32 %b, 1 \n %b = add i32 %n, 1";
        draws("gfx942", body, &["invalid-ir"]);
    }

    #[test]
    fn a_phi_names_the_predecessors_of_its_block() {
        let body = "br label %b \n b: %v = phi i32 [ 0, %b ]";
        draws("gfx942", body, &["invalid-ir"]);
    }
}
