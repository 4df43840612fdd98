//! A shuffle by a constant distance that the wave does not have, so that each lane reads itself.

use wavegate_amdgpu::analysis::{Evaluator, FunctionInfo};
use wavegate_amdgpu::intrinsic::{Intrinsic, IntrinsicId, LaneCall, LaneOp};
use wavegate_diagnostic::{Code, Diagnostic, Example, Severity};
use wavegate_gpu::{Subtarget, Wave};
use wavegate_ir::{BinaryOp, InstId, Op, Operand, Value, sign_extend};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&SHUFFLE_DISTANCE],
    check,
};

pub(crate) const SHUFFLE_DISTANCE: Code = Code {
    name: "shuffle-distance",
    summary: "a shuffle reaches for a lane that the wave does not have",
    explanation: "\
        Lane numbers wrap round, so in wave32 a step of 32 gives each lane its own value, and a sum doubles.\n\
        In wave64 on gfx10 and gfx11, `ds_bpermute` stays within each half of the wave. A result that only\n\
        goes into a minimum, a maximum or a choice is not reported.",
    example: Example::llvm(
        "check --target gfx1100 --llvm 22",
        "
   %address = shl i32 %id, 2
-  %other = xor i32 %address, 128
+  %other = xor i32 %address, 64
   %theirs = call i32 @llvm.amdgcn.ds.bpermute(i32 %other, i32 %id)
   %sum = add i32 %id, %theirs
   store i32 %sum, ptr addrspace(1) %p
",
    ),
};

/// How many instructions are searched for a distance, or for a use.
const MAX_STEPS: usize = 32;

fn check(cx: &Context) {
    let is_shuffle = |id| {
        use LaneOp::*;
        matches!(
            id,
            IntrinsicId::Lanes(
                Bpermute | BpermuteFetchInactive | Permute | WaveShuffle | Permlane64
            )
        )
    };
    for function in cx.info.live_functions() {
        if !function.calls_any(is_shuffle) || function.reads_wave_size_variable() {
            continue;
        }
        for &subtarget in cx.compiled_for(function) {
            let mut shuffles = Shuffles {
                function,
                subtarget,
                evaluator: Evaluator::new(function, subtarget.wave),
            };
            for (id, intrinsic) in function.live_intrinsics() {
                let site = Site { function, id };
                if let Intrinsic::Lanes(call) = intrinsic
                    && let Some(distance) = shuffles.absent_distance(call)
                    && shuffles.changes_a_result(id)
                    && !cx.has_reported(site, subtarget, Severity::Error)
                {
                    cx.report(site, subtarget, warning(distance, subtarget));
                }
            }
        }
    }
}

fn warning(distance: u32, subtarget: Subtarget) -> Diagnostic {
    let Subtarget { processor, wave } = subtarget;
    let warning = SHUFFLE_DISTANCE.warning(format!(
        "on {processor} in {wave}, this shuffle by {distance} lanes gives each lane its own value"
    ));
    if distance < wave.lanes() {
        warning
            .with_note("here a permute stays within each half of the wave")
            .with_help("exchange the halves with `llvm.amdgcn.permlane64`, or run in wave32")
    } else {
        warning.with_help("start from half the wave size: `__builtin_amdgcn_wavefrontsize() / 2`")
    }
}

/// The shuffles of one function on one subtarget.
struct Shuffles<'a, 'm> {
    function: &'a FunctionInfo<'m>,
    subtarget: Subtarget,
    evaluator: Evaluator<'a, 'm>,
}

impl Shuffles<'_, '_> {
    /// The distance in lanes by which `call` is written to move, if that leaves every value in its lane.
    fn absent_distance(&mut self, call: LaneCall) -> Option<u32> {
        let Subtarget { processor, wave } = self.subtarget;
        let (selector, units_per_lane, reach) = match call {
            LaneCall::Bpermute { address, .. } | LaneCall::Permute { address, .. } => {
                (address, 4, processor.permute_lanes(wave))
            }
            LaneCall::Shuffle { lane, .. } => (lane, 1, wave.lanes()),
            LaneCall::Permlane64 { .. } => return (wave == Wave::W32).then_some(32),
            _ => return None,
        };
        let distance = self.written_distance(selector, units_per_lane, reach)?;
        let sources = self.evaluator.lanes(&selector).filter(|it| it.is_exact())?;
        let reads_itself = |thread: usize| {
            let source = sources.at(thread).div_euclid(units_per_lane);
            (source - thread as i64) % i64::from(reach) == 0
        };
        let threads = self.evaluator.threads();
        (0..threads).all(reads_itself).then_some(distance)
    }

    /// A distance of `reach` lanes or more that is added to a lane's number on the way to `selector`.
    fn written_distance(&self, selector: Operand, units_per_lane: i64, reach: u32) -> Option<u32> {
        let function = self.function;
        let mut open = vec![(selector, units_per_lane)];
        for _ in 0..MAX_STEPS {
            let (operand, units) = open.pop()?;
            let Some(inst) = function.function.definition(function.origin(operand.value)) else {
                continue;
            };
            match inst.op {
                Op::Binary { op, lhs, rhs } => {
                    let bits = function.module.types.int_bits(rhs.ty)?;
                    let constant = function.int(function.origin(rhs.value));
                    match (op, constant.map(|it| sign_extend(it, bits))) {
                        (BinaryOp::Xor | BinaryOp::Add | BinaryOp::Sub, Some(step))
                            if [32, 64].contains(&(step.abs() / i128::from(units)))
                                && step.abs() / i128::from(units) >= reach.into() =>
                        {
                            return Some((step.abs() / i128::from(units)) as u32);
                        }
                        (BinaryOp::Shl, Some(2)) | (BinaryOp::Mul, Some(4)) => open.push((lhs, 1)),
                        _ => open.extend([(lhs, units), (rhs, units)]),
                    }
                }
                Op::Select {
                    if_true, if_false, ..
                } => open.extend([(if_true, units), (if_false, units)]),
                Op::Cast { value, .. } => open.push((value, units)),
                _ => {}
            }
        }
        None
    }

    /// Whether the result of `shuffle` is stored or returned, or goes into arithmetic for which a value
    /// counted twice makes a difference. What a `select` or a `phi` may discard does not count.
    fn changes_a_result(&mut self, shuffle: InstId) -> bool {
        let function = self.function;
        let mut open = vec![(shuffle, false)];
        for _ in 0..MAX_STEPS {
            let Some((id, is_combined)) = open.pop() else {
                break;
            };
            for &user in function.users(id) {
                let inst = &function.function.insts[user];
                if !function.is_inst_live(user) || !self.evaluator.may_enter(inst.block, &|_| true)
                {
                    continue;
                }
                match inst.op {
                    Op::Select { .. } | Op::Phi(_) | Op::ICmp { .. } | Op::FCmp { .. } => {}
                    Op::Store { value, .. } if value.value != Value::Inst(id) => {}
                    Op::Store { ptr, .. } if function.is_stack_slot(ptr.value) => {}
                    Op::Store { .. } | Op::AtomicRmw { .. } => return true,
                    Op::Ret(_) | Op::Call(_) if is_combined => return true,
                    Op::Binary { op, .. } if !matches!(op, BinaryOp::And | BinaryOp::Or) => {
                        open.push((user, true));
                    }
                    Op::Cast { .. }
                    | Op::Freeze(_)
                    | Op::InsertElement { .. }
                    | Op::ExtractElement { .. } => open.push((user, is_combined)),
                    _ => {}
                }
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    const FOUND: &[&str] = &["shuffle-distance"];
    const SUM: &str = "%r = add i32 %theirs, %id";

    /// HIP's `__shfl_xor(id, mask, width)`, whose result `%theirs` goes into `combine`.
    fn shuffle_xor(mask: u32, width: u32, combine: &str) -> String {
        format!(
            "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
             %self = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %low)
             %other = xor i32 %self, {mask}
             %next = add i32 %self, {width}
             %end = and i32 %next, -{width}
             %inside = icmp slt i32 %other, %end
             %lane = select i1 %inside, i32 %other, i32 %self
             %address = shl i32 %lane, 2
             %theirs = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %id)
             {combine}
             store i32 %r, ptr addrspace(1) %p"
        )
    }

    #[test]
    fn a_step_of_32_needs_64_lanes_that_the_permute_reaches() {
        let sum = shuffle_xor(32, 64, SUM);
        draws("gfx942", &sum, &[]);
        draws("gfx1201/64", &sum, &[]);
        draws("gfx1100", &sum, FOUND);
        draws("gfx1100/64", &sum, FOUND);
    }

    #[test]
    fn a_width_that_clamps_the_step_does_not_mend_it() {
        draws("gfx1100", &shuffle_xor(32, 32, SUM), FOUND);
        draws("gfx1100", &shuffle_xor(16, 32, SUM), &[]);
    }

    #[test]
    fn a_maximum_or_a_guarded_scan_is_unharmed() {
        let maximum = "%r = call i32 @llvm.smax.i32(i32 %theirs, i32 %id)";
        draws("gfx1100", &shuffle_xor(32, 64, maximum), &[]);
        let scan = "%sum = add i32 %theirs, %id
                    %upper = icmp uge i32 %self, 32
                    %r = select i1 %upper, i32 %sum, i32 %id";
        draws("gfx1100", &shuffle_xor(32, 64, scan), &[]);
    }
}
