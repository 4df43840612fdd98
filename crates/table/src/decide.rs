//! Reads the answer for one call out of an intrinsic's measured cases.
//!
//! A call is illegal only if a case like it failed and no measured way out might apply to it. Where
//! one might, the answer is unknown.

use crate::image::{Fields, ImageOp};
use crate::shape::{Shape, Topic};
use crate::{
    Answer, Case, Cause, Form, Gap, Op, Operand, Outcome, Subtarget, Usage, Variation, types,
};

/// The answer for `usage`, a call of `op`, at `subtarget`. The entry `finer` holds the op's shapes.
pub(crate) fn call(op: &Op, finer: &Op, usage: &Usage, subtarget: Subtarget) -> Answer {
    if op.forms.is_empty() {
        return Answer::Unknown(Gap::Op);
    }
    let Some((form, mut types)) = op
        .forms
        .iter()
        .find_map(|form| Some((form, form.signature.bind(usage)?)))
    else {
        return Answer::Illegal(Cause::Signature, Outcome::Rejected);
    };
    let is_literal = |&position: &usize| {
        matches!(
            usage.arguments[position].operand,
            Operand::Literal(_) | Operand::Constant | Operand::Unspecified
        )
    };
    if let Some(operand) = form
        .signature
        .immediates()
        .find(|position| !is_literal(position))
    {
        return Answer::Illegal(Cause::RunTimeImmediate(operand), Outcome::Rejected);
    }
    let Some(index) = op.index_of(subtarget) else {
        return Answer::Unknown(Gap::Subtarget);
    };
    if !op.is_target_specific() && !form.cases.contains_key(&Case::plain(types.clone())) {
        // A funnel shift divides by its width, unless that is a power of two.
        let divides =
            |bits: u32| op.name.starts_with("llvm.fsh") && bits > 64 && !bits.is_power_of_two();
        let nearest = |ty: &String| {
            types::nearest(if types::int_bits(ty).is_some_and(divides) {
                "i96"
            } else {
                ty
            })
        };
        types = types.iter().map(nearest).collect();
    }
    let moves_data = types.len() == 1 && form.cases.contains_key(&Case::plain(vec!["v2p3".into()]));
    if moves_data && !form.cases.contains_key(&Case::plain(types.clone())) {
        types = vec![types::with_usual_pointers(&types[0])];
    }
    let fields = Fields::of(&op.name, &form.signature);
    let reduced = fields.map(|fields| {
        let row = |bit| {
            form.cases.get(&Case::of_any_overload(Variation::Immediate(
                fields.policy,
                bit,
            )))
        };
        let fails = |bit| {
            row(bit)
                .and_then(|row| row.at(index))
                .is_some_and(|outcome| !outcome.is_ok())
        };
        fields.reduce(op, usage, types.first().map_or("", String::as_str), fails)
    });
    let untried_tfe_lwe = fields
        .filter(|fields| fields.may_work_untried(usage, subtarget))
        .map(|fields| fields.tfe_lwe);
    let usage = reduced.as_ref().unwrap_or(usage);
    let topics = Topic::all_of(&op.name, &form.signature, &types);
    let question = Question {
        op,
        finer,
        form,
        usage,
        subtarget,
        index,
        plain: select(form, types, usage, index),
    };
    let answer = topics.into_iter().fold(question.answer(), |answer, topic| {
        question.by_shape(topic, answer)
    });
    match answer {
        Answer::Illegal(_, Outcome::Rejected) => answer,
        _ if op.pure && !usage.result_used && usage.result != "void" => Answer::Legal,
        Answer::Illegal(Cause::Immediate(position), _) if untried_tfe_lwe == Some(position) => {
            Answer::Unknown(Gap::Immediate(position))
        }
        _ => answer,
    }
}

/// The plain case for these types whose selectors `usage` meets, preferring one that compiles.
fn select(form: &Form, types: Vec<String>, usage: &Usage, index: usize) -> Case {
    let first = Case::plain(types);
    let same_types = form
        .cases
        .range(&first..)
        .take_while(|(case, _)| case.types == first.types);
    let meets = |&(position, value): &(usize, i64)| {
        usage.literal(position).is_none_or(|given| given == value)
    };
    let candidates =
        same_types.filter(|(case, _)| case.variation.is_none() && case.selectors.iter().all(meets));
    let best = candidates.min_by_key(|(_, row)| row.at(index) != Some(Outcome::Ok));
    best.map_or_else(|| first.clone(), |(case, _)| case.clone())
}

struct Question<'a> {
    op: &'a Op,
    finer: &'a Op,
    form: &'a Form,
    usage: &'a Usage,
    subtarget: Subtarget,
    index: usize,
    plain: Case,
}

impl Question<'_> {
    fn answer(&self) -> Answer {
        let overload = match self.cell(&self.plain) {
            None => self.unmeasured_overload(),
            Some(Outcome::Ok) => self.working_overload(),
            Some(failure) => self.failing_overload(failure),
        };
        self.with_immediates(overload, None)
    }

    /// `answer`, or what the call's shape under `topic` was measured to do where that casts doubt on it.
    fn by_shape(&self, topic: Topic, answer: Answer) -> Answer {
        let types = self.plain.types.as_deref().unwrap_or_default();
        let shapes = topic.shapes_of(&self.form.signature, types, self.usage);
        let is_refused = matches!(answer, Answer::Illegal(_, Outcome::Rejected));
        if shapes.is_empty() || is_refused {
            return answer;
        }
        if let (Topic::ScalarBufferOffset, Answer::Illegal(Cause::Immediate(policy), _)) =
            (topic, answer)
        {
            // The cache policies were tried on the scalar load, which has fewer than the vector load.
            return Answer::Unknown(Gap::Immediate(policy));
        }
        if !topic.doubts(answer, self.usage) {
            return answer;
        }
        let position = topic.immediate().map(|(position, _)| position);
        let cell = |shape: &Option<Shape>| {
            let row = self.finer.constructs.get(&shape.as_ref()?.to_string())?;
            row.at(self.index)
        };
        let outcomes: Vec<Option<Outcome>> = shapes.iter().map(cell).collect();
        let is_settled = outcomes.iter().all(|&outcome| outcome == outcomes[0])
            && self.op.works_at(self.subtarget) == Some(true);
        match (outcomes[0].filter(|_| is_settled), answer) {
            (Some(Outcome::Ok), _) => self.with_immediates(Answer::Legal, position),
            (Some(_), Answer::Illegal(..)) | (None, Answer::Unknown(_)) => answer,
            (Some(failure), _) => {
                Answer::Illegal(position.map_or(Cause::Overload, Cause::Immediate), failure)
            }
            (None, Answer::Legal) => {
                Answer::Unknown(position.map_or(Gap::Operands, Gap::Immediate))
            }
            (None, Answer::Illegal(..)) => Answer::Unknown(Gap::Operands),
        }
    }

    /// The answer for the whole call, from that for its `overload` and from each immediate that is not `settled`.
    fn with_immediates(&self, overload: Answer, settled: Option<usize>) -> Answer {
        let immediates: Vec<_> = self
            .form
            .signature
            .immediates()
            .filter(|&position| Some(position) != settled)
            .map(|position| self.immediate(position))
            .collect();
        if let Some(&refused) = immediates
            .iter()
            .find(|answer| matches!(answer, Answer::Illegal(_, Outcome::Rejected)))
        {
            return refused;
        } else if matches!(overload, Answer::Illegal(..)) {
            return overload;
        }
        let illegal = immediates
            .iter()
            .find(|answer| matches!(answer, Answer::Illegal(..)));
        let unknown = || {
            [&overload]
                .into_iter()
                .chain(&immediates)
                .find(|answer| **answer != Answer::Legal)
        };
        illegal.or_else(unknown).copied().unwrap_or(Answer::Legal)
    }

    fn cell(&self, case: &Case) -> Option<Outcome> {
        self.form.cases.get(case)?.at_or_refused(self.index)
    }

    fn varied(&self, variation: Variation) -> Option<Outcome> {
        self.cell(&self.plain.varied(variation))
    }

    /// The operands that are values: neither `immarg` nor metadata.
    fn operands(&self) -> impl Iterator<Item = (usize, Operand)> {
        let pairs = self
            .form
            .signature
            .parameters
            .iter()
            .zip(&self.usage.arguments)
            .enumerate();
        pairs
            .filter(|(_, (parameter, argument))| !parameter.immediate && argument.ty != "metadata")
            .map(|(position, (_, argument))| (position, argument.operand))
    }

    fn all_constant(&self) -> bool {
        self.operands().all(|(_, operand)| operand.is_constant())
    }

    fn all_uniform(&self) -> bool {
        self.operands()
            .all(|(_, operand)| operand.is_constant() || operand == Operand::Uniform)
    }

    fn result_unused(&self) -> bool {
        !self.usage.result_used && self.usage.result != "void"
    }

    /// Types that were not tried here fail if the op is absent, and are otherwise unknown.
    fn unmeasured_overload(&self) -> Answer {
        if self.form.cases.is_empty() {
            return Answer::Unknown(Gap::Op);
        }
        if self.works_by_parts() {
            return Answer::Legal;
        }
        let works_elsewhere = self.form.overloads().any(|(_, row)| row.works_somewhere());
        let failure = self
            .form
            .overloads()
            .filter_map(|(_, row)| row.at(self.index))
            .min();
        let folds = self.operands().any(|(_, operand)| operand.is_constant())
            && self.form.cases.iter().any(|(case, row)| {
                case.variation == Some(Variation::Constant)
                    && row.at(self.index) == Some(Outcome::Ok)
            });
        match failure {
            Some(failure)
                if works_elsewhere && self.op.works_at(self.subtarget) == Some(false) && !folds =>
            {
                self.unless_an_immediate_helps(Cause::Absent, failure)
            }
            _ => Answer::Unknown(Gap::Overload),
        }
    }

    /// Whether this is an image op that works here, and its two-dimensional form takes both its data and its
    /// coordinates. LLVM lowers the two apart (`SITargetLowering::lowerImage`).
    fn works_by_parts(&self) -> bool {
        let types = self.plain.types.as_deref().unwrap_or_default();
        let Some((data, coordinates)) = types.split_first() else {
            return false;
        };
        if ImageOp::of(&self.op.name).is_none() || self.op.works_at(self.subtarget) != Some(true) {
            return false;
        }
        let working = self.finer.working_overloads(self.subtarget);
        let parts = || {
            working
                .iter()
                .filter_map(|case| case.types.as_deref()?.split_first())
        };
        parts().any(|(own, _)| own == data) && parts().any(|(_, own)| own == coordinates)
    }

    fn working_overload(&self) -> Answer {
        let failed = |variation| self.varied(variation).filter(|outcome| !outcome.is_ok());
        if let Some(failure) = failed(Variation::Unused).filter(|_| self.result_unused()) {
            return Answer::Illegal(Cause::ResultUnused, failure);
        }
        if self.all_constant() {
            // Whether a constant is selected can turn on its value, and only one value was tried.
            return failed(Variation::Constant)
                .map_or(Answer::Legal, |_| Answer::Unknown(Gap::Operands));
        }
        match failed(Variation::Uniform) {
            Some(failure)
                if self
                    .operands()
                    .all(|(_, operand)| operand == Operand::Uniform) =>
            {
                Answer::Illegal(Cause::UniformOperands, failure)
            }
            Some(_) if self.all_uniform() => Answer::Unknown(Gap::Operands),
            _ => self.divergent_operands(),
        }
    }

    /// Judges each operand that may differ by lane by the case in which only it does.
    fn divergent_operands(&self) -> Answer {
        let mut answer = Answer::Legal;
        for (position, operand) in self.operands() {
            match (
                operand,
                self.varied(Variation::Lane(position))
                    .filter(|outcome| !outcome.is_ok()),
            ) {
                (Operand::Divergent, Some(failure)) => {
                    return Answer::Illegal(Cause::DivergentOperand(position), failure);
                }
                (Operand::Unknown, Some(_)) => answer = Answer::Unknown(Gap::Operands),
                _ => {}
            }
        }
        answer
    }

    fn failing_overload(&self, failure: Outcome) -> Answer {
        let works = |variation| self.varied(variation) == Some(Outcome::Ok);
        if works(Variation::Unused) && self.result_unused() {
            return Answer::Legal;
        }
        if works(Variation::Uniform) {
            let answer = self.divergent_operands();
            let blamed = self.operands().any(|(position, _)| {
                self.varied(Variation::Lane(position))
                    .is_some_and(|outcome| !outcome.is_ok())
            });
            return match answer {
                Answer::Legal if !blamed && !self.all_uniform() => Answer::Unknown(Gap::Operands),
                _ => answer,
            };
        }
        // An integer or undefined operand can turn the call into other instructions. So can a clamp's bounds,
        // and a finite factor of a legacy product (`GCNTTIImpl::canSimplifyLegacyMulToMul`).
        let folds_floats = self.op.name.ends_with("fmed3") || self.op.name.ends_with(".legacy");
        let simplifies = |operand| {
            matches!(operand, Operand::Literal(_) | Operand::Undefined)
                || operand == Operand::Constant && folds_floats
        };
        let some_constant = self.operands().any(|(_, operand)| simplifies(operand));
        match self.varied(Variation::Constant) {
            Some(Outcome::Ok) if self.all_constant() => return Answer::Legal,
            Some(Outcome::Ok) if some_constant => return Answer::Unknown(Gap::Operands),
            None if failure != Outcome::Rejected
                && self.operands().next().is_some()
                && self.all_constant() =>
            {
                return Answer::Unknown(Gap::Operands);
            }
            _ => {}
        }
        let cause = if works(Variation::Unused) {
            Cause::ResultUsed
        } else {
            self.cause_of_failure(failure)
        };
        self.unless_an_immediate_helps(cause, failure)
    }

    fn cause_of_failure(&self, failure: Outcome) -> Cause {
        let row = &self.form.cases[&self.plain];
        let works_in = |subtarget| {
            self.op.index_of(subtarget).and_then(|index| row.at(index)) == Some(Outcome::Ok)
        };
        let others_work = self.op.works_at(self.subtarget) == Some(true);
        let selector = self.plain.selectors.first().filter(|_| {
            self.op
                .working_overloads(self.subtarget)
                .iter()
                .any(|case| case.types == self.plain.types)
        });
        if Subtarget::all_of(self.subtarget.processor).any(works_in) {
            Cause::Wave
        } else if let Some(&(position, _)) = selector {
            Cause::Immediate(position)
        } else if others_work || (failure == Outcome::Rejected && self.form.signature.slots() > 0) {
            Cause::Overload
        } else if self.varied(Variation::Constant) == Some(Outcome::Ok) && !row.works_somewhere() {
            Cause::RunTimeOperands
        } else {
            Cause::Absent
        }
    }

    /// A failure, unless the call has an immediate with which even a failing overload was seen to
    /// compile, as an image load does with an empty dmask.
    fn unless_an_immediate_helps(&self, cause: Cause, failure: Outcome) -> Answer {
        for position in self.form.signature.immediates() {
            let Some(value) = self.usage.literal(position) else {
                continue;
            };
            if self.varied(Variation::Immediate(position, value)) == Some(Outcome::Ok) {
                return Answer::Legal;
            }
            let folds = |(case, row): (&Case, &crate::Row)| {
                row.at(self.index).is_some_and(|outcome| !outcome.is_ok())
                    && self.cell(&case.varied(Variation::Immediate(position, value)))
                        == Some(Outcome::Ok)
            };
            // A comparison with no such predicate is undefined, and so never selected.
            let is_undefined = self.op.name.ends_with(".icmp") && !(32..=41).contains(&value)
                || self.op.name.ends_with(".fcmp") && !(0..=15).contains(&value);
            let empties = value == 0
                && self.op.pure
                && ImageOp::of(&self.op.name).is_some()
                && self.form.signature.immediates().next() == Some(position);
            if is_undefined
                || self.form.overloads().any(folds)
                || empties
                    && !self.form.overloads().any(|(case, _)| {
                        self.cell(&case.varied(Variation::Immediate(position, 0)))
                            .is_some()
                    })
            {
                return Answer::Unknown(Gap::Immediate(position));
            }
        }
        Answer::Illegal(cause, failure)
    }

    /// Judges by this overload's own values, else by those for any overload, else by what the others agree on.
    fn immediate(&self, position: usize) -> Answer {
        let Some(value) = self.usage.literal(position) else {
            return Answer::Legal;
        };
        let own = self.sweep(&self.plain, position);
        let exact = own.iter().any(|&(tried, _)| tried == value);
        let any = Case::of_any_overload(Variation::Unused);
        let tried = if exact || own.len() > 1 {
            own
        } else {
            self.sweep(&any, position)
        };
        if !tried.is_empty() {
            return self.among(&tried, position, value);
        }
        let others = self
            .form
            .overloads()
            .filter(|(_, row)| row.at(self.index) == Some(Outcome::Ok));
        let sweeps = others
            .map(|(case, _)| self.sweep(case, position))
            .filter(|tried| tried.len() > 1);
        let answers = sweeps.map(|tried| self.among(&tried, position, value));
        let agreed = |one, other| {
            if one == other {
                one
            } else {
                Answer::Unknown(Gap::Immediate(position))
            }
        };
        answers.reduce(agreed).unwrap_or(Answer::Legal)
    }

    /// A value that was not tried is legal between two that work, illegal beyond the last one that works
    /// if all tried there fail, and otherwise unknown.
    fn among(&self, tried: &[(i64, Outcome)], position: usize, value: i64) -> Answer {
        let (below, above) = tried.split_at(tried.partition_point(|&(tried, _)| tried < value));
        let all_fail = |side: &[(i64, Outcome)]| side.iter().all(|(_, outcome)| !outcome.is_ok());
        match (below.last(), above.first()) {
            (_, Some(&(next, Outcome::Ok))) if next == value => Answer::Legal,
            (_, Some(&(next, failure))) if next == value => {
                Answer::Illegal(Cause::Immediate(position), failure)
            }
            (None | Some((_, Outcome::Ok)), None | Some((_, Outcome::Ok))) => Answer::Legal,
            (Some(&(_, failure)), _)
                if !failure.is_ok() && value > 0 && self.is_closed(tried, above) =>
            {
                Answer::Illegal(Cause::Immediate(position), failure)
            }
            (_, Some(&(_, failure)))
                if !failure.is_ok() && value < 0 && self.is_closed(tried, below) =>
            {
                Answer::Illegal(Cause::Immediate(position), failure)
            }
            _ if all_fail(tried) => Answer::Unknown(Gap::Overload),
            _ => Answer::Unknown(Gap::Immediate(position)),
        }
    }

    /// Whether the working values form a small closed set: nothing `beyond` works, and neither does
    /// any large value, as one would if the compiler only looked at some of the bits.
    fn is_closed(&self, tried: &[(i64, Outcome)], beyond: &[(i64, Outcome)]) -> bool {
        const LARGE: i64 = 1 << 12;
        let large = || tried.iter().filter(|(value, _)| *value >= LARGE);
        large().next().is_some() && large().chain(beyond).all(|(_, outcome)| !outcome.is_ok())
    }

    /// The values tried here for immediate `position` of `overload`, in order.
    fn sweep(&self, overload: &Case, position: usize) -> Vec<(i64, Outcome)> {
        let bound = |value| overload.varied(Variation::Immediate(position, value));
        let cases = self.form.cases.range(bound(i64::MIN)..=bound(i64::MAX));
        cases
            .filter_map(|(case, row)| match case.variation {
                Some(Variation::Immediate(_, value)) => {
                    // Where the op is absent no value was tried, but one that the verifier takes elsewhere it takes here.
                    let elsewhere = || {
                        row.works_somewhere()
                            .then_some(Outcome::Ok)
                            .filter(|_| self.cell(&self.plain) != Some(Outcome::Ok))
                    };
                    Some((value, row.at_or_refused(self.index).or_else(elsewhere)?))
                }
                _ => None,
            })
            .collect()
    }
}
