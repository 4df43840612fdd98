//! A function whose calling convention does not compile under the module's triple.

use wavegate_amdgpu::analysis::convention;
use wavegate_diagnostic::{Code, Example};
use wavegate_ir::{Function, Module};
use wavegate_table::{Construct, Os};

use super::Rule;
use crate::context::{Context, Wording};
use crate::words;

pub(super) const RULE: Rule = Rule {
    codes: &[&CALLING_CONVENTION],
    check,
};

pub(crate) const CALLING_CONVENTION: Code = Code {
    name: "calling-convention",
    summary: "a function's calling convention does not compile under the module's triple",
    explanation: "\
        HSA has no graphics shaders. Under PAL, LLVM crashes on a module with no entry point and no PAL metadata.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_ps void @shader() { ret void }
+define amdgpu_kernel void @k() { ret void }
",
    ),
};

fn check(cx: &Context) {
    let has_pal_metadata = cx.os == Os::Pal && has_pal_metadata(cx.module);
    for info in cx.info.live_functions() {
        let function = info.function;
        let name = convention(function);
        let is_plain = is_plain(function);
        if function.is_kernel() || is_plain && (cx.os != Os::Pal || has_pal_metadata) {
            continue;
        }
        let construct = Construct::Convention {
            convention: name.into(),
            os: cx.os,
        };
        let what = &format!(
            "a function with the convention `{name}` for `{}`",
            cx.os.triple()
        );
        let help = match is_plain {
            true => "give the module an entry point, or the triple `amdgcn-amd-amdhsa`",
            false => {
                "use `amdgpu_kernel` or the default convention; shaders need the triple of PAL or Mesa"
            }
        };
        let code = &CALLING_CONVENTION;
        for &subtarget in cx.compiled_for(info) {
            let Some(verdict) = cx.verdict(&construct, subtarget) else {
                continue;
            };
            let refusal = cx.refusal(&construct, subtarget, Wording { code, what, help });
            let unmeasured = || words::unmeasured(what, subtarget);
            let diagnostic = refusal
                .filter(|_| verdict.reason.is_ok())
                .map_or_else(unmeasured, |it| it.diagnostic);
            cx.report_global(function.id, subtarget, diagnostic);
        }
    }
}

/// Whether `function` is called as C functions are.
fn is_plain(function: &Function) -> bool {
    matches!(convention(function), "ccc" | "fastcc" | "coldcc")
}

/// Whether LLVM has something to put in PAL's note: what the module holds, or what an entry point adds.
fn has_pal_metadata(module: &Module) -> bool {
    let names = ["amdgpu.pal.metadata", "amdgpu.pal.metadata.msgpack"];
    let is_given = names
        .iter()
        .any(|name| module.named_metadata(name).next().is_some());
    is_given || !module.definitions().all(is_plain)
}

#[cfg(test)]
mod tests {
    use crate::testing::module_draws;

    fn under(os: &str, functions: &str) -> String {
        format!("target triple = \"amdgcn-amd-{os}\"\n{functions}")
    }

    #[test]
    fn a_shader_needs_a_graphics_triple() {
        let shader = "define amdgpu_ps void @s() { ret void }";
        module_draws("gfx1100", &under("amdpal", shader), &[]);
        module_draws("gfx1100", &under("amdhsa", shader), &["calling-convention"]);
    }

    #[test]
    fn a_module_for_pal_needs_an_entry_point() {
        let function = "define void @f() { ret void }";
        module_draws(
            "gfx1100",
            &under("amdpal", function),
            &["calling-convention"],
        );
        let both = format!("{function} define amdgpu_cs void @s() {{ ret void }}");
        module_draws("gfx1100", &under("amdpal", &both), &[]);
    }
}
