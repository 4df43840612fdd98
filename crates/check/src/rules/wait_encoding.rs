//! An `s_waitcnt` constant in another generation's encoding.

use wavegate_amdgpu::analysis::foreign_wait;
use wavegate_amdgpu::intrinsic::{Control, ControlOp, Intrinsic, IntrinsicId};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::Processor;

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&WAIT_ENCODING],
    check,
};

pub(crate) const WAIT_ENCODING: Code = Code {
    name: "wait-encoding",
    summary: "an s_waitcnt constant is in another generation's encoding",
    explanation: "\
        The counters moved in gfx11. A constant from the other layout compiles, and waits for something else.",
    example: Example::llvm(
        "check --target gfx1100 --llvm 22",
        "
-  call void @llvm.amdgcn.s.waitcnt(i32 3952)
+  call void @llvm.amdgcn.s.waitcnt(i32 1015)
",
    ),
};

fn check(cx: &Context) {
    for function in cx.info.live_functions() {
        if !function.calls_any(|id| id == IntrinsicId::Control(ControlOp::Waitcnt)) {
            continue;
        }
        for (id, intrinsic) in function.live_intrinsics() {
            let Intrinsic::Control(Control::Waitcnt { bits, .. }) = intrinsic else {
                continue;
            };
            for &subtarget in cx.compiled_for(function) {
                if let Some(warning) = judge(bits, subtarget.processor) {
                    cx.report(Site { function, id }, subtarget, warning);
                }
            }
        }
    }
}

fn judge(bits: u16, processor: Processor) -> Option<Diagnostic> {
    let own = processor.wait_encoding()?;
    let other = foreign_wait(bits, own)?;
    let here = own.decode(bits);
    let meant = other.decode(bits);
    let generation = other.generation();
    let warning = WAIT_ENCODING.warning(format!(
        "on {processor} the wait {bits:#06x} means `{here}`; it is {generation}'s way to write `{meant}`"
    ));
    let mended = own.encode(meant);
    Some(warning.with_help(format!("write {mended:#06x} ({mended})")))
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn a_constant_that_means_the_same_in_both_encodings_is_sound() {
        let vmcnt_1_of_gfx10 = "call void @llvm.amdgcn.s.waitcnt(i32 16241)";
        draws("gfx942", vmcnt_1_of_gfx10, &[]);
        draws("gfx1100", vmcnt_1_of_gfx10, &["wait-encoding"]);
    }
}
