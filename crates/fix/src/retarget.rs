//! Gives a module's text the target that it is compiled for.

use wavegate_check::FunctionTarget;
use wavegate_gpu::{Processor, Wave};
use wavegate_ir::{Editor, Module};

/// The triple that every LLVM knows.
const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// Edits the triple and the target attributes, with every line in its place. A function written for another
/// processor loses its features, and `wave` replaces each function's own size.
pub fn retarget(editor: &mut Editor, module: &Module, processor: Processor, wave: Option<Wave>) {
    if let Some(own) = &module.triple {
        editor.replace(own.span, TRIPLE);
    }
    for function in module.functions() {
        let setting = FunctionTarget::of(module, function);
        let cpu = module
            .attribute(function.attributes, "target-cpu")
            .filter(|cpu| !cpu.value.is_empty());
        let is_foreign = cpu.is_some_and(|cpu| cpu.value != processor.name());
        cpu.into_iter()
            .filter(|_| is_foreign)
            .for_each(|cpu| editor.replace(cpu.value_span, processor.name()));
        if let Some(features) = module.attribute(function.attributes, "target-features") {
            let kept = setting.features(processor).filter(|feature| {
                !is_foreign && (wave.is_none() || !feature.contains("wavefrontsize"))
            });
            let size = wave.map(|wave| format!("+wavefrontsize{}", wave.lanes()));
            let list = kept.chain(size.as_deref()).collect::<Vec<_>>().join(",");
            if list != features.value {
                editor.replace(features.span, format!("\"target-features\"=\"{list}\""));
            }
        }
    }
}
