//! A processor that the compiler does not know.

use rustc_hash::FxHashSet;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::Processor;

use super::Rule;
use crate::context::Context;
use crate::{Compilers, words};

pub(super) const RULE: Rule = Rule {
    codes: &[&UNKNOWN_PROCESSOR],
    check,
};

pub(crate) const UNKNOWN_PROCESSOR: Code = Code {
    name: "unknown-processor",
    summary: "this LLVM does not know the processor",
    explanation: "\
        LLVM only warns, compiles for a generic GPU, and then fails on ordinary instructions.",
    example: Example::llvm(
        "check --target gfx950 --llvm 19",
        "
   store i32 %id, ptr addrspace(1) %p
",
    )
    .mended_by("check --target gfx950 --llvm 20"),
};

/// Reports each processor once, at its first function.
fn check(cx: &Context) {
    let mut seen = FxHashSet::default();
    for function in &cx.info.functions {
        for &subtarget in &cx.group(function).requested {
            if seen.insert(subtarget.processor)
                && let Some(error) = judge(cx.compilers, subtarget.processor)
            {
                cx.report_global(function.function.id, subtarget, error);
            }
        }
    }
}

fn judge(compilers: &Compilers, processor: Processor) -> Option<Diagnostic> {
    let all = compilers.all().iter().copied();
    let lacking = words::versions(all.filter(|it| it.knows(processor) == Some(false)));
    let may_be_known = !compilers.is_certain() && lacking.len() < compilers.all().len();
    if lacking.is_empty() || may_be_known {
        return None;
    }
    let names = words::llvm(&lacking);
    let mut error =
        UNKNOWN_PROCESSOR.error(format!("{processor} is not a processor that {names} knows"));
    error.llvm = lacking;
    let knowing = words::built_in_versions(|table| table.knows(processor) == Some(true));
    if !knowing.is_empty() {
        error.help = Some(format!("it is known to {}", words::llvm(&knowing)));
    }
    Some(error)
}

#[cfg(test)]
mod tests {
    use crate::testing::{kernel, module_draws};

    #[test]
    fn a_processor_is_reported_once_for_all_functions() {
        let module = kernel("define void @f() { ret void }", "");
        module_draws("gfx12-5-generic", &module, &["unknown-processor"]);
        module_draws("gfx950", &module, &[]);
    }
}
