//! A direct copy whose bytes do not land where the kernel takes them to be.

use rustc_hash::FxHashMap;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::DirectCopy;
use wavegate_ir::analysis::{Facts, Uniformity};
use wavegate_ir::{BlockId, IntPredicate, Op};

use crate::codes;
use crate::context::{Context, Site};
use crate::copies::CopyCall;
use crate::lanes::Evaluator;

pub(super) fn check(cx: &Context) {
    for body in cx.subject.kept().filter(|body| {
        body.uses
            .iter()
            .any(|&id| cx.module.name(id).contains(".lds"))
    }) {
        let facts = &body.facts;
        let copies = facts.kept().filter_map(|(id, inst)| {
            Some((id, inst.block, CopyCall::of(cx.module, inst.as_call()?)?))
        });
        let copies: Vec<_> = copies
            .filter(|(.., copy)| copy.kind == DirectCopy::WaveAddress)
            .collect();
        for &place in cx
            .subject
            .places(body)
            .iter()
            .filter(|place| place.processor.direct_copy() == Some(DirectCopy::WaveAddress))
        {
            let mut evaluator = Evaluator::new(facts, place.wave);
            let mut read_strides = FxHashMap::default();
            for &(id, block, copy) in &copies {
                let (Some(stride), Some(lds)) = (
                    DirectCopy::lane_stride(copy.size),
                    evaluator.lanes(&copy.lds),
                ) else {
                    continue;
                };
                let size = copy.size;
                let is_read_as_packed =
                    lds.variable
                        .filter(|_| size != stride)
                        .is_some_and(|variable| {
                            *read_strides.entry((variable, size)).or_insert_with(|| {
                                let reads = facts.kept().filter_map(|(_, inst)| {
                                    if let Op::Load { ptr, .. } = &inst.op {
                                        evaluator.lanes(ptr)
                                    } else {
                                        None
                                    }
                                });
                                reads
                                    .filter(|read| read.variable == Some(variable))
                                    .any(|read| read.stride() == Some(i64::from(size)))
                            })
                        });
                // A pointer that steps as the hardware does gives the same bytes as the wave's own.
                let differs = lds.values.len() > 1
                    && !matches!(lds.stride(), Some(step) if step == 0 || step == i64::from(stride));
                let warning = if is_read_as_packed
                    || size != stride && lds.stride() == Some(i64::from(size))
                {
                    let message = format!(
                        "this copy puts each lane's {size} bytes {stride} bytes apart, and the kernel takes them to be packed"
                    );
                    Diagnostic::warning(codes::COPY_PACKING, message)
                        .with_help("copy 4 or 16 bytes a lane, or read with the copy's stride")
                } else if differs && !may_run_in_one_lane(facts, block) {
                    Diagnostic::warning(
                        codes::COPY_LANE_POINTER,
                        "the LDS pointer of this copy differs by lane, and only the first lane's is used",
                    )
                    .with_note(format!("lane n writes {stride} * n bytes after that address"))
                    .with_help(
                        "pass the wave's base address, and choose each lane's source to get the layout",
                    )
                } else {
                    continue;
                };
                cx.report(Site { body, id }, place, warning);
            }
        }
    }
}

/// Whether `block` is entered on a test that singles out a lane.
fn may_run_in_one_lane(facts: &Facts, block: BlockId) -> bool {
    facts.cfg.predecessors(block).iter().any(|&from| {
        let Op::CondBr { condition, .. } = &facts.function.terminator(from).op else {
            return false;
        };
        let test = facts
            .function
            .definition(condition.value)
            .map(|inst| &inst.op);
        matches!(
            test,
            Some(Op::ICmp {
                predicate: IntPredicate::Eq | IntPredicate::Ne,
                ..
            })
        ) && facts.uniformity(condition.value) != Uniformity::Uniform
    })
}
