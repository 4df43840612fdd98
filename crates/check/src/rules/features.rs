//! A kernel that asks for a wave size or a feature that its processor lacks.

use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::{Processor, Subtarget};
use wavegate_table::Construct;

use super::Rule;
use crate::context::{Context, Wording};
use crate::subtargets::{Group, added_features, feature_failures};

pub(super) const RULE: Rule = Rule {
    codes: &[&MISSING_FEATURE, &WAVE_SIZE],
    check,
};

pub(crate) const MISSING_FEATURE: Code = Code {
    name: "missing-feature",
    summary: "a kernel asks for a feature that the processor lacks",
    explanation: "\
        LLVM leaves such a kernel out of the object, and reports success.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-define amdgpu_kernel void @k() "target-features"="+gfx11-insts" { ret void }
+define amdgpu_kernel void @k() { ret void }
"#,
    ),
};

pub(crate) const WAVE_SIZE: Code = Code {
    name: "wave-size",
    summary: "the op or the kernel needs the other wave size",
    explanation: "\
        gfx9 runs only wave64 and gfx125x only wave32. gfx10 to gfx120x run both, wave32 by default.",
    example: Example::llvm(
        "check --target gfx1100 --wave 64 --llvm 22",
        "
   %low = icmp ult i32 %id, 7
   %mask = call i32 @llvm.amdgcn.ballot.i32(i1 %low)
   store i32 %mask, ptr addrspace(1) %p
",
    )
    .mended_by("check --target gfx1100 --wave 32 --llvm 22"),
};

fn check(cx: &Context) {
    let mut findings = vec![None; cx.subtargets.groups.len()];
    for kernel in cx.kernels() {
        let group = cx.group(kernel);
        let found = findings[group.index].get_or_insert_with(|| judge(cx, group));
        for (subtarget, diagnostic) in found {
            cx.report_global(kernel.function.id, *subtarget, diagnostic.clone());
        }
    }
}

fn judge(cx: &Context, group: &Group) -> Vec<(Subtarget, Diagnostic)> {
    let mut found = Vec::new();
    for &subtarget in &group.requested {
        let processor = subtarget.processor;
        if !processor.waves().contains(&subtarget.wave) {
            found.push((subtarget, missing_wave_size(cx, subtarget)));
        }
        for feature in added_features(group.target, processor) {
            if let Some(diagnostic) = missing_feature(cx, feature, processor) {
                found.push((subtarget, diagnostic));
            }
        }
    }
    found
}

fn missing_wave_size(cx: &Context, subtarget: Subtarget) -> Diagnostic {
    let Subtarget { processor, wave } = subtarget;
    let usual = Subtarget::default_of(processor);
    let wording = Wording {
        code: &WAVE_SIZE,
        what: &format!("a kernel in {wave}"),
        help: &format!("this processor runs only {}", usual.wave),
    };
    let feature = Construct::Feature(format!("+wavefrontsize{}", wave.lanes()));
    if let Some(finding) = cx.refusal(&feature, usual, wording) {
        return finding.diagnostic;
    }
    let message = format!("{processor} cannot run a kernel in {wave}, though LLVM compiles one");
    WAVE_SIZE.warning(message).with_help(wording.help)
}

fn missing_feature(cx: &Context, feature: &str, processor: Processor) -> Option<Diagnostic> {
    // Clang names dozens of features, so a live compiler is only asked about those that a table doubts.
    if !feature_failures(cx.compilers, feature, processor).any(|fails| fails) {
        return None;
    }
    let wording = Wording {
        code: &MISSING_FEATURE,
        what: &format!("a kernel with the feature `{feature}`"),
        help: "take it out of `target-features`",
    };
    let construct = Construct::Feature(feature.to_owned());
    let finding = cx.refusal(&construct, Subtarget::default_of(processor), wording)?;
    Some(finding.diagnostic)
}

#[cfg(test)]
mod tests {
    use crate::testing::{draws, module_draws};

    #[test]
    fn a_wave_size_that_the_processor_lacks_is_an_error() {
        draws("gfx942/32", "", &["wave-size"]);
        draws("gfx1250/64", "", &["wave-size"]);
        draws("gfx1100/64", "", &[]);
    }

    #[test]
    fn features_count_only_on_the_processor_that_they_were_written_for() {
        let module = r#"define amdgpu_kernel void @k()
            "target-cpu"="gfx1100" "target-features"="+gfx11-insts" { ret void }"#;
        module_draws("gfx942", module, &[]);
        let retargeted = module.replace("gfx1100", "gfx942");
        module_draws("gfx942", &retargeted, &["missing-feature"]);
    }
}
