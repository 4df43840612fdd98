//! Gives every function its new target, and drops the attributes that no longer hold.

use wavegate_amdgpu::analysis::FunctionTarget;
use wavegate_ir::Span;

use crate::rewriter::Rewriter;

/// The starts of the promises that the computation of a lane's slot breaks.
const THREAD_ID_PROMISES: [&str; 2] = ["amdgpu-no-workitem-id-", "amdgpu-no-dispatch-ptr"];
const AGPR_ATTRIBUTES: [&str; 2] = ["amdgpu-agpr-alloc", "amdgpu-no-agpr"];

pub(super) fn retarget(r: &mut Rewriter) {
    let module = r.module;
    let to = r.port.to;
    let running = r.port.running;
    let differs = |function| {
        FunctionTarget::of(module, function)
            .subtarget(to, None)
            .wave
            != running
    };
    let wave = module.definitions().any(differs).then_some(running);
    if r.port.is_ported || wave.is_some() {
        crate::retarget(&mut r.editor, module, to, wave);
        for function in module.definitions() {
            let lacks = |name| module.attribute(function.attributes, name).is_none();
            let end = module.attributes_end(function);
            if lacks("target-cpu") {
                r.editor.insert(end, format!(" \"target-cpu\"=\"{to}\""));
            }
            if wave.is_some() && lacks("target-features") {
                let lanes = running.lanes();
                r.editor.insert(
                    end,
                    format!(" \"target-features\"=\"+wavefrontsize{lanes}\""),
                );
            }
        }
        r.note_module(format!("the target is now {to}, in {running}"));
    }

    let mut dropped = Vec::new();
    if r.uses_thread_ids {
        dropped.extend(THREAD_ID_PROMISES);
    }
    if r.port.is_ported && !to.has_agprs() {
        dropped.extend(AGPR_ATTRIBUTES);
    }
    for function in module.definitions() {
        for attribute in module.attributes(function.attributes) {
            if dropped
                .iter()
                .any(|start| attribute.name.starts_with(start))
            {
                let Span { start, end } = attribute.span;
                let has_space = module.source()[..start as usize].ends_with(' ');
                r.editor
                    .replace(Span::new(start - u32::from(has_space), end), "");
            }
        }
    }
}
