//! Measures the [`Shape`]s of an intrinsic, each in several surroundings.

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::{Itertools, iproduct};
use wavegate_table::image::ImageOp;
use wavegate_table::shape::{Class, Shape, Topic};
use wavegate_table::{Case, Form, Op, Operand, Outcome, Row, Usage, Variation, types};

use super::survey::{Cells, Grouping, Question, Survey};
use crate::error::Result;
use crate::fragment::Fragment;
use crate::intrinsics;

/// Adds the rows of their shapes to `ops`, whose other cases have been measured.
pub(super) fn add_to(survey: &mut Survey, ops: &mut [Op]) -> Result<()> {
    let mut owners = Vec::new();
    let mut questions = Vec::new();
    for (number, op) in ops.iter().enumerate() {
        let is_own_representative =
            ImageOp::of(&op.name).is_none_or(|image| image.representative() == op.name);
        let Some(form) = op.forms.first().filter(|_| is_own_representative) else {
            continue;
        };
        // Where overloads share a shape, the one that works most widely stands for them.
        let reach = |row: &Row| {
            (0..op.subtargets.len())
                .filter(|&index| row.at(index) == Some(Outcome::Ok))
                .count()
        };
        let overloads = form
            .overloads()
            .sorted_by_cached_key(|(_, row)| Reverse(reach(row)));
        let mut seen = HashSet::new();
        for (plain, _) in overloads.filter(|(case, _)| case.selectors.is_empty()) {
            let slots = plain.types.as_deref().unwrap_or_default();
            for topic in Topic::all_of(&op.name, &form.signature, slots) {
                let base = wanted(op, form, plain, topic);
                if base.iter().all(Option::is_none) {
                    continue;
                }
                for shape in shapes(form, slots, topic) {
                    let name = shape.to_string();
                    if !seen.insert(name.clone()) {
                        continue;
                    }
                    let recorded =
                        survey.recorded(&op.name, |entry| entry.constructs.get(&name).cloned());
                    let fragments = surroundings(op, form, plain, topic, &shape);
                    owners.push((number, name, fragments.len()));
                    questions.extend(fragments.into_iter().map(|fragment| Question {
                        probe: fragment.into(),
                        grouping: match topic {
                            Topic::FlagComparison | Topic::EmptyBallot => Grouping::Wave,
                            _ => Grouping::Generation,
                        },
                        op: number,
                        base: Some(base.clone()),
                        hopeful: false,
                        is_first: false,
                        recorded: recorded.clone(),
                    }));
                }
            }
        }
    }
    let count = survey.subtargets.all.len();
    let mut rows = survey.rows(questions)?.into_iter();
    for (number, name, probes) in owners {
        let own = rows.by_ref().take(probes).collect_vec();
        let agreed = |index| {
            let outcomes: Vec<Outcome> =
                own.iter().map(|row| row.at(index)).collect::<Option<_>>()?;
            let all_alike = outcomes.iter().map(|outcome| outcome.is_ok()).all_equal();
            outcomes.first().copied().filter(|_| all_alike)
        };
        ops[number]
            .constructs
            .insert(name, (0..count).map(agreed).collect::<Row>());
    }
    Ok(())
}

/// The outcome of the overload `plain`, at the subtargets where `topic` could overturn it.
fn wanted(op: &Op, form: &Form, plain: &Case, topic: Topic) -> Cells {
    let uniform = form.cases.get(&plain.varied(Variation::Uniform));
    let cell = |index: usize| {
        let outcome = form.cases[plain].at(index)?;
        let op_works = op.works_at(op.subtargets[index]?) == Some(true);
        let is_wanted = match topic {
            Topic::WideIndex => !outcome.is_ok() && uniform?.at(index)?.is_ok(),
            Topic::ScalarBufferOffset | Topic::EmptyBallot | Topic::FlagComparison => {
                op_works && !outcome.is_ok()
            }
            Topic::ImageStatus(_) if types::members(plain.types.as_ref()?.first()?).is_some() => {
                op_works
            }
            _ => outcome.is_ok(),
        };
        is_wanted.then_some(outcome)
    };
    (0..op.subtargets.len()).map(cell).collect()
}

/// Every shape of one overload under `topic`.
fn shapes(form: &Form, slots: &[String], topic: Topic) -> Vec<Shape> {
    let arguments = form.signature.instantiate("", slots).arguments;
    let positions = topic.operands(&form.signature);
    let classes_of = |&position: &usize| {
        let is_integer = types::int_bits(&arguments[position].ty).is_some();
        Class::ALL
            .into_iter()
            .filter(move |&class| is_integer || class != Class::Zero)
    };
    let combinations = positions
        .iter()
        .map(classes_of)
        .multi_cartesian_product()
        .filter(|classes| topic.covers(classes))
        .collect_vec();
    let immediates = match topic.immediate() {
        Some((position, values)) => values
            .iter()
            .map(|&value| Some((position, value)))
            .collect(),
        None => vec![None],
    };
    iproduct!(immediates, combinations)
        .map(|(immediate, classes)| Shape {
            types: topic.types(slots),
            immediate,
            operands: positions.iter().copied().zip(classes).collect(),
        })
        .collect()
}

/// Probes that all have `shape`, and differ in what it leaves open.
fn surroundings(op: &Op, form: &Form, plain: &Case, topic: Topic, shape: &Shape) -> Vec<Fragment> {
    let with_others = |variation| {
        let mut usage = intrinsics::usage(&op.name, &form.signature, plain, variation);
        for &(position, class) in &shape.operands {
            usage.arguments[position].operand = class.operand();
        }
        if let Some((position, value)) = shape.immediate {
            usage.arguments[position].operand = Operand::Literal(value);
        }
        usage
    };
    let first = with_others(None);
    let replaced = |position: usize, value: i64| {
        let mut usage: Usage = first.clone();
        usage.arguments[position].operand = Operand::Literal(value);
        usage
    };
    let mut usages = vec![first.clone(), with_others(Some(Variation::Uniform))];
    // A float's or a vector's zero is an inline constant, which the usual constant is not.
    for &(position, class) in &shape.operands {
        if class == Class::Constant && types::int_bits(&first.arguments[position].ty).is_none() {
            usages.push(replaced(position, 0));
        }
    }
    if let Topic::ImageStatus(fields) = topic
        && let Some(position) = fields.dmask
    {
        let narrower = [1, 3, 7]
            .into_iter()
            .filter(|&dmask| Some(dmask) < first.literal(position));
        usages.extend(narrower.map(|dmask| replaced(position, dmask)));
    }
    let mut fragments = usages
        .iter()
        .unique()
        .map(intrinsics::fragment)
        .collect_vec();
    match topic {
        Topic::UnknownStrategy | Topic::ModeRegister => {
            let mut busy = intrinsics::fragment(&first);
            let address = busy.operand("ptr addrspace(3)", Operand::Divergent);
            let loaded = busy.value(format!("load float, ptr addrspace(3) {address}"));
            busy.keep("float", format!("fmul float {loaded}, {loaded}"));
            fragments.push(busy);
        }
        Topic::ScaledOffset { pointer, .. } if shape.operands == [(pointer, Class::Divergent)] => {
            for stride in [1, 4, 8, 16] {
                fragments.push(intrinsics::fragment_with(&first, |fragment, position| {
                    let address =
                        format!("getelementptr [{stride} x i8], ptr addrspace(1) %in, i32 %lane");
                    (position == pointer).then(|| fragment.value(address))
                }));
            }
        }
        _ => {}
    }
    fragments
}
