//! A function attribute whose value LLVM cannot read, or that disagrees with another function's.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_diagnostic::{Code, Example};
use wavegate_table::{AttributeValue, Construct, ModuleProbe};

use super::Rule;
use crate::context::{Context, Wording};

pub(super) const RULE: Rule = Rule {
    codes: &[&ATTRIBUTE_VALUE],
    check,
};

pub(crate) const ATTRIBUTE_VALUE: Code = Code {
    name: "attribute-value",
    summary: "a function attribute has a value that LLVM refuses",
    explanation: "\
        The verifier does not look at the numbers in AMDGPU's attributes. Nor does it see that two functions of\n\
        one module set `xnack` or `sramecc` in opposite ways.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="256" { ret void }
+define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="1,256" { ret void }
"#,
    ),
};

/// The features that belong to a whole code object.
const SHARED_FEATURES: [(&str, ModuleProbe); 2] = [
    ("xnack", ModuleProbe::XnackMismatch),
    ("sramecc", ModuleProbe::SrameccMismatch),
];

/// What LLVM's `parseDenormalFPAttributeComponent` takes.
const DENORMAL_MODES: [&str; 5] = ["", "ieee", "preserve-sign", "positive-zero", "dynamic"];

fn check(cx: &Context) {
    let mut accepted = FxHashSet::default();
    for kernel in cx.kernels() {
        let attributes = cx.module.attributes(kernel.function.attributes);
        for attribute in attributes.filter(|it| it.name.starts_with("amdgpu-")) {
            let key = (attribute.name, attribute.value, cx.group(kernel).index);
            if !accepted.contains(&key) && check_value(cx, kernel, attribute.name, attribute.value)
            {
                accepted.insert(key);
            }
        }
    }
    for function in cx.info.live_functions() {
        check_lists(cx, function);
    }
    if cx.subtargets.groups.len() > 1 {
        for (feature, probe) in SHARED_FEATURES {
            check_agreement(cx, feature, probe);
        }
    }
}

/// The attributes that hold a list of words.
fn check_lists(cx: &Context, function: &FunctionInfo) {
    for attribute in cx.module.attributes(function.function.attributes) {
        let (name, text) = (attribute.name, attribute.value);
        let mut items = text.split(',');
        let (probe, help) = match name {
            "target-features" if !text.is_empty() && items.any(str::is_empty) => {
                (ModuleProbe::EmptyFeature, "remove the stray comma")
            }
            "denormal-fp-math" | "denormal-fp-math-f32"
                if !items.all(|mode| DENORMAL_MODES.contains(&mode)) =>
            {
                let help = "the modes are `ieee`, `preserve-sign`, `positive-zero` and `dynamic`";
                (ModuleProbe::UnknownDenormalMode, help)
            }
            _ => continue,
        };
        let wording = Wording {
            code: &ATTRIBUTE_VALUE,
            what: &format!("a function with `\"{name}\"=\"{text}\"`"),
            help,
        };
        cx.refuse_global(function, &Construct::Module(probe), wording);
    }
}

/// Returns whether nothing was found.
fn check_value(cx: &Context, kernel: &FunctionInfo, name: &str, text: &str) -> bool {
    let Some(value) = AttributeValue::of(text) else {
        return true;
    };
    let wording = Wording {
        code: &ATTRIBUTE_VALUE,
        what: &format!("a kernel with `\"{name}\"=\"{text}\"`"),
        help: "LLVM's AMDGPUUsage lists how many integers each attribute takes",
    };
    let name = name.into();
    !cx.refuse_global(kernel, &Construct::Attribute { name, value }, wording)
}

/// Reports each function that sets `feature` otherwise than the first that sets it.
fn check_agreement(cx: &Context, feature: &str, probe: ModuleProbe) {
    for &subtarget in &cx.subtargets.of_module {
        let mut first = None;
        for function in cx.info.live_functions() {
            let features = cx.group(function).target.features(subtarget.processor);
            let Some(own) = features.filter(|it| it.get(1..) == Some(feature)).last() else {
                continue;
            };
            let first = *first.get_or_insert(own);
            let wording = Wording {
                code: &ATTRIBUTE_VALUE,
                what: &format!("a function with `{own}` beside one with `{first}`"),
                help: "give all functions of a module the same setting, or none",
            };
            if own != first
                && let Some(finding) = cx.refusal(&Construct::Module(probe), subtarget, wording)
            {
                cx.report_global(function.function.id, subtarget, finding.diagnostic);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::module_draws;

    #[test]
    fn a_list_has_no_stray_item() {
        let with = |attribute| format!("define void @f() {attribute} {{ ret void }}");
        for sound in [r#""target-features"="""#, r#""denormal-fp-math"="ieee,""#] {
            module_draws("gfx942", &with(sound), &[]);
        }
        for stray in [
            r#""target-features"="+dpp,""#,
            r#""denormal-fp-math"="ieee.ieee""#,
        ] {
            module_draws("gfx942", &with(stray), &["attribute-value"]);
        }
    }

    #[test]
    fn xnack_must_agree_where_the_processor_has_it() {
        let module = r#"define void @f() "target-features"="+xnack" { ret void }
                        define void @g() "target-features"="-xnack" { ret void }"#;
        module_draws("gfx90a", module, &["attribute-value"]);
        module_draws("gfx1100", module, &[]);
        module_draws("gfx90a", &module.replace("-xnack", ""), &[]);
    }
}
