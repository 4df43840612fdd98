//! Calls of AMD GPU intrinsics. The table supplies signatures and candidate types, not whether they compile.

use fastrand::Rng;
use itertools::Itertools;
use wavegate_table::{Op, Variation};

use super::draft::{Draft, Piece};

/// Whether a call can be made from its signature alone.
pub(super) fn is_callable(op: &Op) -> bool {
    op.forms.first().is_some_and(|form| {
        let signature = form.signature.to_string();
        form.overloads().next().is_some()
            && !["metadata", "token", "target("]
                .iter()
                .any(|word| signature.contains(word))
    })
}

/// A call of `op`. One that `is_plainest` has the first overload that works anywhere, per-lane operands and
/// immediates of zero.
pub(super) fn call(draft: &mut Draft, rng: &mut Rng, op: &Op, is_plainest: bool) -> Piece {
    let form = &op.forms[0];
    let is_usual = is_plainest || rng.u8(..5) > 0;
    let mut overloads = form
        .overloads()
        .filter(|(_, row)| !is_usual || row.works_somewhere())
        .map(|(case, _)| case)
        .collect_vec();
    overloads.extend(
        form.overloads()
            .map(|(case, _)| case)
            .take(usize::from(overloads.is_empty())),
    );
    let simplest = overloads.iter().copied().min_by_key(|case| {
        case.types
            .iter()
            .flatten()
            .filter(|ty| *ty != "i32")
            .count()
    });
    let case = simplest
        .filter(|_| is_plainest)
        .unwrap_or(overloads[rng.usize(..overloads.len())]);
    let slots = case.types.clone().unwrap_or_default();
    let usage = form.signature.instantiate(&op.name, &slots);

    let pairs = || form.signature.parameters.iter().zip(&usage.arguments);
    let types = pairs()
        .filter(|(parameter, _)| !parameter.immediate)
        .map(|(_, argument)| &*argument.ty)
        .collect_vec();
    let operands = if is_plainest {
        types.iter().map(|ty| draft.per_lane(ty)).collect()
    } else {
        draft.operands(rng, &types)
    };
    let mut arguments = Vec::new();
    let mut operands = operands.into_iter();
    for (position, (parameter, argument)) in pairs().enumerate() {
        let selected = case
            .selectors
            .iter()
            .find(|selector| selector.0 == position)
            .map(|selector| selector.1);
        let value = match parameter.immediate.then(|| {
            selected.unwrap_or_else(|| {
                if is_plainest {
                    0
                } else {
                    immediate(rng, op, position)
                }
            })
        }) {
            Some(number) if argument.ty == "i1" => (number & 1 == 1).to_string(),
            Some(number) => number.to_string(),
            None => operands.next().unwrap_or_default(),
        };
        arguments.push(format!("{} {value}", argument.ty));
    }
    let callee = format!(
        "@{}{}",
        op.name,
        slots
            .iter()
            .map(|ty| format!(".{}", wavegate_table::types::mangled(ty)))
            .join("")
    );
    let rest = if form.signature.variadic { ", ..." } else { "" };
    let parameters = format!(
        "{}{rest}",
        usage
            .arguments
            .iter()
            .map(|argument| &argument.ty)
            .join(", ")
    );
    draft
        .declarations
        .insert(format!("declare {} {callee}({parameters})", usage.result));
    let ty = if rest.is_empty() {
        usage.result.clone()
    } else {
        format!("{} ({parameters})", usage.result)
    };
    Piece {
        op: op.name.clone(),
        text: format!("call {ty} {callee}({})", arguments.join(", ")),
        ty: usage.result.clone(),
        has_effect: !op.pure && !is_plainest,
    }
}

/// Mostly a small number; else one of a byte, or one near a value that was measured.
fn immediate(rng: &mut Rng, op: &Op, position: usize) -> i64 {
    let measured = op.forms[0]
        .cases
        .keys()
        .filter_map(|case| match case.variation {
            Some(Variation::Immediate(at, value @ 0..0x7FFF)) if at == position => Some(value),
            _ => None,
        });
    match rng.u8(..16) {
        0..7 => 0,
        7..12 => rng.i64(0..5),
        12 | 13 => rng.i64(0..17),
        14 => rng.i64(0..128),
        _ => rng.choice(measured.collect_vec()).unwrap_or(0) + rng.i64(0..2),
    }
}
