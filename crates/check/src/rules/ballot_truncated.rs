//! A ballot of 64 lanes of which only the low 32 bits are used.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{Evaluator, FunctionInfo, UsedBits};
use wavegate_amdgpu::intrinsic::{Intrinsic, IntrinsicId, LaneCall, LaneOp};
use wavegate_diagnostic::{Code, Example, Severity};
use wavegate_gpu::Wave;
use wavegate_ir::{InstId, Operand, TypeId, Value};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&BALLOT_TRUNCATED],
    check,
};

pub(crate) const BALLOT_TRUNCATED: Code = Code {
    name: "ballot-truncated",
    summary: "only the low 32 bits of a 64-lane ballot are used",
    explanation: "\
        Code for 32 lanes keeps a ballot in an `unsigned`. In wave64 that drops the votes of lanes 32 to 63.\n\
        Nothing is reported where those lanes cannot vote, or where the upper half is used too.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
   %odd = trunc i32 %id to i1
   %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
-  %low = trunc i64 %votes to i32
-  store i32 %low, ptr addrspace(1) %p
+  store i64 %votes, ptr addrspace(1) %p
",
    ),
};

const LOW_HALF: u64 = u32::MAX as u64;

/// A call that gives one bit for each lane.
struct Ballot {
    id: InstId,
    /// The `i1` that is voted on, where the call has one.
    condition: Option<Operand>,
    /// What is compared. Ballots of the same values have the same bits.
    subject: (Value, Option<Value>),
}

fn check(cx: &Context) {
    let is_ballot = |id| {
        matches!(
            id,
            IntrinsicId::Lanes(LaneOp::Ballot | LaneOp::ICmp | LaneOp::FCmp)
        )
    };
    for function in cx.info.live_functions() {
        let subtargets = cx.compiled_for(function).iter();
        let in_wave64 = subtargets.filter(|it| it.wave == Wave::W64);
        if !function.calls_any(is_ballot)
            || in_wave64.clone().next().is_none()
            || function.reads_wave_size_variable()
        {
            continue;
        }
        let warning = BALLOT_TRUNCATED
            .warning("this ballot has 64 lanes, and only its low 32 bits are used")
            .with_note("the votes of lanes 32 to 63 are lost")
            .with_help("keep it in 64 bits, and count it with `popcountll`");
        for id in truncated(function) {
            let site = Site { function, id };
            for &subtarget in in_wave64.clone() {
                if !cx.has_reported(site, subtarget, Severity::Error) {
                    cx.report(site, subtarget, warning.clone());
                }
            }
        }
    }
}

fn truncated(function: &FunctionInfo) -> Vec<InstId> {
    let intrinsics = function.live_intrinsics();
    let mut ballots: Vec<Ballot> = intrinsics
        .filter_map(|(id, intrinsic)| Ballot::of(function, id, intrinsic))
        .collect();

    // `read_exec_lo` and `read_exec_hi` each take one half of a ballot of their own.
    let mut used_bits = UsedBits::new(function);
    let mut used_by_subject = FxHashMap::default();
    for ballot in &ballots {
        let mut used = used_bits.of(ballot.id);
        if function.function.insts[ballot.id].ty == TypeId::I32 {
            used &= LOW_HALF;
        }
        *used_by_subject.entry(ballot.subject).or_insert(0) |= used;
    }
    // Fewer bits than the whole half are picked on purpose.
    ballots.retain(|ballot| used_by_subject[&ballot.subject] == LOW_HALF);

    let mut evaluator = Evaluator::new(function, Wave::W64);
    let is_upper = |thread: usize| thread % 64 >= 32;
    ballots.retain(|ballot| {
        let block = function.function.insts[ballot.id].block;
        evaluator.threads() > 32
            && evaluator.may_enter(block, &is_upper)
            && (ballot.condition).is_none_or(|it| evaluator.may_be(&it, true, &is_upper))
    });
    ballots.iter().map(|ballot| ballot.id).collect()
}

impl Ballot {
    fn of(function: &FunctionInfo, id: InstId, intrinsic: Intrinsic) -> Option<Self> {
        let origin = |operand: Operand| function.origin(operand.value);
        let (condition, subject) = match intrinsic {
            Intrinsic::Lanes(LaneCall::Ballot { condition }) => {
                (Some(condition), (origin(condition), None))
            }
            Intrinsic::Lanes(LaneCall::ICmp { lhs, rhs, .. } | LaneCall::FCmp { lhs, rhs, .. }) => {
                (None, (origin(lhs), Some(origin(rhs))))
            }
            _ => return None,
        };
        Some(Self {
            id,
            condition,
            subject,
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    const FOUND: &[&str] = &["ballot-truncated"];
    const TRUNCATE: &str = "%low = trunc i64 %votes to i32
                            store i32 %low, ptr addrspace(1) %p";

    fn voting(condition: &str, uses: &str) -> String {
        format!(
            "%wide = zext i32 %id to i64
             %vote = {condition}
             %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
             {uses}"
        )
    }

    #[test]
    fn a_truncation_matters_only_in_wave64() {
        let body = voting("icmp ult i32 %id, %n", TRUNCATE);
        draws("gfx942", &body, FOUND);
        draws("gfx1100/64", &body, FOUND);
        draws("gfx1100", &body, &[]);
    }

    #[test]
    fn a_truncation_is_found_after_llvm_has_merged_it_into_another_mask() {
        let uses = "%bit = shl i64 -1, %wide
                    %cut = and i64 %bit, 4294967295
                    %below = xor i64 %cut, 4294967295
                    %mine = and i64 %votes, %below
                    store i64 %mine, ptr addrspace(1) %p";
        draws("gfx942", &voting("icmp ult i32 %id, %n", uses), FOUND);
    }

    #[test]
    fn both_halves_may_be_taken_apart() {
        let uses = format!(
            "{TRUNCATE}
             %again = call i64 @llvm.amdgcn.ballot.i64(i1 %vote)
             %high = lshr i64 %again, 32
             store i64 %high, ptr addrspace(1) %p"
        );
        draws("gfx942", &voting("icmp ult i32 %id, %n", &uses), &[]);
    }

    #[test]
    fn nothing_is_lost_where_the_upper_lanes_do_not_vote() {
        draws("gfx942", &voting("icmp ult i32 %id, 32", TRUNCATE), &[]);
        let guarded = format!(
            "%first = icmp ult i32 %id, 32
             br i1 %first, label %vote.now, label %end
             vote.now: {} br label %end
             end:",
            voting("icmp ult i32 %id, %n", TRUNCATE)
        );
        draws("gfx942", &guarded, &[]);
    }
}
