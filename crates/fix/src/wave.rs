//! Settles the wave size that a ported kernel runs in.

use wavegate_amdgpu::analysis::Evaluator;
use wavegate_amdgpu::analysis::ModuleInfo;
use wavegate_amdgpu::analysis::{FunctionInfo as Facts, Uniformity};
use wavegate_check::{FunctionTarget, Locator, codes};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{DirectCopy, Wave};
use wavegate_ir::{InstId, Operand, Value};

use crate::FixRequest;
use crate::rewriter::origin;

/// What follows `llvm.amdgcn.` in the ops whose meaning depends on the wave size.
const DEPENDENT: [&str; 21] = [
    "ballot",
    "inverse.ballot",
    "icmp",
    "fcmp",
    "mbcnt",
    "readlane",
    "writelane",
    "permlane",
    "mov.dpp",
    "update.dpp",
    "ds.swizzle",
    "ds.bpermute",
    "ds.permute",
    "ds.read.tr",
    "ds.load.tr",
    "mfma",
    "smfmac",
    "wmma",
    "swmmac",
    "wave.",
    "wavefrontsize",
];

#[derive(Clone, Copy)]
pub(crate) struct Waves {
    /// The size that gives each lane its slot in a copy.
    pub written: Wave,
    /// Whether `written` is only assumed, because the original target has no such copies.
    pub is_assumed: bool,
    /// The size that the result runs in.
    pub running: Wave,
}

pub(crate) fn settle(subject: &ModuleInfo, request: &FixRequest) -> Result<Waves, Vec<Diagnostic>> {
    let module = subject.module;
    let to = request.to;
    let (from, is_ported) = origin(module, request);
    let size_on = |processor| {
        module
            .kernels()
            .chain(module.definitions())
            .next()
            .map(|first| {
                FunctionTarget::of(module, first)
                    .place(processor, None)
                    .wave
            })
    };
    let runnable = |wave: Option<Wave>, processor: wavegate_gpu::Processor| {
        wave.filter(|wave| processor.waves().contains(wave))
            .unwrap_or(processor.default_wave())
    };
    let original = runnable(size_on(from), from);
    let is_assumed = from.direct_copy() != Some(DirectCopy::WaveAddress);
    let mut running = request.wave.unwrap_or_else(|| runnable(size_on(to), to));
    if is_ported && running != original {
        let dependent = subject.live_functions().flat_map(|body| {
            dependent(body, original, running)
                .into_iter()
                .map(move |found| (body, found))
        });
        let (locator, dependent): (_, Vec<_>) =
            (Locator::new(module, request.name), dependent.collect());
        if !dependent.is_empty() && (request.wave.is_some() || !to.waves().contains(&original)) {
            let refusal = |(body, (id, op)): (&Facts, (InstId, &str))| {
                let error = Diagnostic::error(
                    codes::CANNOT_FIX,
                    format!(
                        "`{op}` was written for {original}, and {to} would run it in {running}"
                    ),
                );
                locator.at_inst(error.with_target(to.name()), body.function, id)
            };
            return Err(dependent.into_iter().map(refusal).collect());
        } else if !dependent.is_empty() {
            running = original;
        }
    }
    let written = match () {
        () if is_assumed => Wave::W64,
        () if from == to => running,
        () => original,
    };
    Ok(Waves {
        written,
        is_assumed,
        running,
    })
}

/// The calls whose result would change with the wave size.
fn dependent<'m>(facts: &Facts<'m>, original: Wave, running: Wave) -> Vec<(InstId, &'m str)> {
    let mut evaluators = [original, running].map(|wave| Evaluator::new(facts, wave));
    let mut is_same = |id: InstId| {
        let operand = Operand {
            value: Value::Inst(id),
            ty: facts.function.insts[id].ty,
            span: facts.function.insts[id].span,
        };
        let [before, after] = evaluators.each_mut().map(|evaluator| {
            evaluator
                .lanes(&operand)
                .filter(|it| !it.is_shifted || it.stride() != Some(0) || it.at(0) != 0)
                .map(|it| {
                    (0..evaluator.threads())
                        .map(|thread| it.at(thread))
                        .collect::<Vec<_>>()
                })
        });
        before
            .zip(after)
            .is_some_and(|(before, after)| before == after)
    };
    let mut found = Vec::new();
    let mut firsts = rustc_hash::FxHashMap::default();
    for (id, inst) in facts.live_insts() {
        let Some((call, name)) = inst
            .as_call()
            .and_then(|call| Some((call, facts.module.callee_name(call)?)))
        else {
            continue;
        };
        let op = name.strip_prefix("llvm.amdgcn.").unwrap_or_default();
        if DEPENDENT.iter().any(|start| op.starts_with(start)) && op != "wave.barrier" {
            found.push((id, name));
        } else if op.starts_with("readfirstlane")
            && call
                .args
                .iter()
                .any(|value| facts.uniformity(value.value) != Uniformity::Uniform)
            && !is_same(id)
        {
            firsts.insert(Value::Inst(id), (id, name));
        }
    }
    // The first lane's id differs, but a use that only takes the original wave's number from it does not.
    for (id, inst) in facts.live_insts() {
        inst.op.for_each_operand(|operand| {
            if firsts.contains_key(&operand.value) && !is_same(id) {
                found.extend(firsts.remove(&operand.value));
            }
        });
    }
    found
}
