//! Calls of intrinsics, judged by the table.

use rustc_hash::FxHashMap;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::or_list;
use wavegate_ir::analysis::{Facts, Uniformity};
use wavegate_ir::{Call, Constant, GlobalId, Type, TypeId, Value, sign_extend};
use wavegate_table::{
    Answer, Argument, Cause, Gap, Legality, Op, Operand, Subtarget, Usage, types,
};

use super::advice;
use crate::compilers::Verdict;
use crate::context::{Context, Questions, Site};
use crate::{Compilers, codes, names, words};

/// What follows `llvm.` in intrinsics that never reach instruction selection.
const MARKERS: [&str; 22] = [
    "lifetime.",
    "dbg.",
    "assume",
    "invariant.",
    "experimental.noalias.",
    "experimental.convergence.",
    "is.constant",
    "objectsize",
    "expect",
    "annotation",
    "var.annotation",
    "ptr.annotation",
    "launder.",
    "strip.",
    "fake.use",
    "allow.",
    "pseudoprobe",
    "threadlocal.",
    "ssa.copy",
    "va_start",
    "va_end",
    "va_copy",
];
/// How many working values or overloads a note lists.
const LISTED: usize = 12;

pub(super) fn check(cx: &Context) {
    let mut questions = Questions::new();
    let mut immediates = FxHashMap::default();
    for body in &cx.subject.bodies {
        for (id, _, call) in body.facts.function.calls() {
            let Some(callee) = call.direct_callee() else {
                continue;
            };
            let Some(is_immediate) = immediates
                .entry((callee, call.args.len()))
                .or_insert_with(|| immediates_of(cx, callee, call))
            else {
                continue;
            };
            let operands: Vec<Operand> = call
                .args
                .iter()
                .zip(&*is_immediate)
                .map(|(argument, &fixed)| operand(&body.facts, argument, fixed))
                .collect();
            questions.add(
                (callee, call.function_type, operands, body.facts.is_used(id)),
                Site { body, id },
            );
        }
    }
    for ((callee, _, operands, result_used), sites) in questions.groups() {
        let inst = &sites[0].body.facts.function.insts[sites[0].id];
        let Some(call) = inst.as_call() else { continue };
        let argument = |(given, operand): (&wavegate_ir::Operand, Operand)| Argument {
            ty: spelt_out(cx, given.ty),
            operand,
        };
        let usage = Usage {
            callee: cx.module.name(callee).to_owned(),
            result: spelt_out(cx, inst.ty),
            arguments: call.args.iter().zip(operands).map(argument).collect(),
            result_used,
        };
        for &place in cx.subject.places(sites[0].body) {
            if let Some(found) = judge(cx.compilers, &usage, place) {
                cx.report_all(&sites, place, &found);
            }
        }
    }
}

/// The diagnostic for one call at `place`, if it is not legal there.
pub fn check_usage(compilers: &Compilers, usage: &Usage, place: Subtarget) -> Option<Diagnostic> {
    judge(compilers, usage, place)
        .map(|(diagnostic, _)| diagnostic.with_target(place.processor.name()))
}

/// Which arguments are immediates, or `None` if the callee is no intrinsic that needs checking.
fn immediates_of(cx: &Context, callee: GlobalId, call: &Call) -> Option<Vec<bool>> {
    let name = cx.module.name(callee);
    name.strip_prefix("llvm.")
        .filter(|own| !MARKERS.iter().any(|marker| own.starts_with(marker)))?;
    let mut flags = vec![false; call.args.len()];
    for op in cx
        .compilers
        .all()
        .iter()
        .filter_map(|compiler| compiler.resolve(name))
    {
        let fitting = op
            .forms
            .iter()
            .filter(|form| form.signature.parameters.len() == call.args.len());
        fitting
            .flat_map(|form| form.signature.immediates())
            .for_each(|at| flags[at] = true);
    }
    Some(flags)
}

fn operand(facts: &Facts, argument: &wavegate_ir::Operand, is_immediate: bool) -> Operand {
    let literal = |int| match facts.module.types.int_bits(argument.ty) {
        Some(bits @ 2..) => Operand::Literal(sign_extend(int, bits) as i64),
        _ => Operand::Literal(int as i64),
    };
    match (argument.value, facts.module.constant(argument.value)) {
        (Value::Metadata(_), _) => Operand::Unspecified,
        (_, Some(&Constant::Int(int))) => literal(int),
        (_, Some(Constant::Undef | Constant::Poison)) => Operand::Undefined,
        // The verifier wants an immediate written out, however easily it would fold.
        (Value::Inst(_), _) if is_immediate => Operand::Unknown,
        (value, _) if facts.is_constant(value) => {
            facts.int(value).map_or(Operand::Constant, literal)
        }
        (value, _) => match facts.uniformity(value) {
            Uniformity::Uniform => Operand::Uniform,
            Uniformity::Unknown => Operand::Unknown,
            Uniformity::Divergent => Operand::Divergent,
        },
    }
}

/// A type with an identified struct's members in the place of its name.
fn spelt_out(cx: &Context, ty: TypeId) -> String {
    match &cx.module.types[ty] {
        Type::Struct {
            name: Some(_),
            fields,
            ..
        } => {
            format!(
                "{{ {} }}",
                fields
                    .iter()
                    .map(|&field| cx.module.type_name(field))
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        }
        _ => cx.module.type_name(ty),
    }
}

fn judge(compilers: &Compilers, usage: &Usage, place: Subtarget) -> Option<(Diagnostic, bool)> {
    // A table with only some names has no vote on a call that it cannot match, where others can vote.
    let may_abstain = !compilers.is_certain() && compilers.all().len() > 2;
    let verdict = compilers.judge(place.processor, |compiler| {
        let answer = compiler.call(usage, place);
        let lists_only_the_name = || {
            compiler
                .resolve(&usage.callee)
                .is_some_and(|op| op.forms.iter().all(|form| form.cases.is_empty()))
        };
        (answer != Answer::Unknown(Gap::Op) || !may_abstain || lists_only_the_name())
            .then_some(answer)
    })?;
    let known = verdict
        .concerned
        .iter()
        .rev()
        .find_map(|compiler| compiler.resolve(&usage.callee));
    let mut diagnostic = match verdict.reason {
        Ok((cause, _)) => refusal(&verdict, cause, known.as_deref(), usage, place),
        Err(Gap::Immediate(at)) => words::unmeasured(
            &format!(
                "`{}` with {}",
                usage.callee,
                value_of(known.as_deref(), usage, at)
            ),
            place,
        ),
        Err(_) => words::unmeasured(&format!("this call of `{}`", usage.callee), place),
    };
    diagnostic.notes.splice(
        0..0,
        words::behaviour(&verdict, place, |compiler, place| {
            compiler.call(usage, place)
        }),
    );
    let is_listed = |table: &wavegate_table::Table| table.resolve(&usage.callee).is_some();
    if known.is_none() && !wavegate_table::built_in().iter().any(is_listed) {
        let suggested = names::suggestion(&names::intrinsics(compilers.all()), &usage.callee);
        diagnostic.help = suggested
            .map(|name| format!("did you mean `{name}`?"))
            .or(diagnostic.help);
    }
    diagnostic.llvm = verdict.columns();
    Some((
        diagnostic.with_label(&usage.callee),
        verdict.is_refused_on_reading(),
    ))
}

/// `size 16`, or `322 as operand 3`.
fn value_of(op: Option<&Op>, usage: &Usage, at: usize) -> String {
    let value = usage.literal(at).unwrap_or_default();
    match op.and_then(Op::size_operand) == Some(at) {
        true => format!("size {value}"),
        false if value > 9 => format!("{value} ({value:#x}) as operand {}", at + 1),
        false => format!("{value} as operand {}", at + 1),
    }
}

fn refusal(
    verdict: &Verdict,
    cause: Cause,
    op: Option<&Op>,
    usage: &Usage,
    place: Subtarget,
) -> Diagnostic {
    let name = op.map_or(&usage.callee, |op| &op.name);
    let target = place.processor;
    let listed = |lead: &str, items: Vec<String>| {
        let more = if items.len() > LISTED {
            format!(", among others (`wavegate which {name}`)")
        } else {
            String::new()
        };
        (!items.is_empty()).then(|| format!("{lead} {}{more}", or_list(items.iter().take(LISTED))))
    };
    let mut help = advice::instead(name, place).map(str::to_owned);
    let (code, message) = match cause {
        Cause::NoSuchOp | Cause::UnknownProcessor => (
            codes::UNKNOWN_INTRINSIC,
            format!("there is no intrinsic `{}`", usage.callee),
        ),
        Cause::Signature => {
            help = listed(
                "its signature is",
                op.iter()
                    .flat_map(|op| &op.forms)
                    .take(1)
                    .map(|form| format!("`{}`", form.signature))
                    .collect(),
            );
            let given: Vec<&str> = usage
                .arguments
                .iter()
                .map(|argument| argument.ty.as_str())
                .collect();
            (
                codes::WRONG_SIGNATURE,
                format!(
                    "`{name}` cannot be called as `{} ({})`",
                    usage.result,
                    given.join(", ")
                ),
            )
        }
        Cause::RunTimeImmediate(at) => {
            help = Some("write a literal here; to choose at run time, branch between calls".into());
            (
                codes::RUNTIME_IMMEDIATE,
                format!(
                    "operand {} of `{name}` must be a literal, and is a run-time value",
                    at + 1
                ),
            )
        }
        Cause::Absent => (
            codes::UNSUPPORTED_OP,
            format!("{target} cannot compile `{name}`{}", advice::meaning(name)),
        ),
        Cause::Overload => {
            let spell = |types: &[String]| {
                types
                    .iter()
                    .map(|ty| types::spell(ty))
                    .collect::<Vec<_>>()
                    .join(" with ")
            };
            let mut working: Vec<_> = op
                .iter()
                .flat_map(|op| op.working_overloads(place))
                .filter_map(|case| Some(spell(case.types.as_ref()?)))
                .collect();
            working.dedup();
            help = help
                .filter(|_| !name.starts_with(Op::AMDGCN))
                .or_else(|| listed("here it takes", working));
            let own = op
                .and_then(|op| op.forms.iter().find_map(|form| form.signature.bind(usage)))
                .unwrap_or_default();
            (
                codes::UNSUPPORTED_OVERLOAD,
                format!("{target} cannot compile `{name}` on {}", spell(&own)),
            )
        }
        Cause::Wave => {
            help = Some("use the overload for this wave size, or change the wave size".into());
            (
                codes::WAVE_SIZE,
                format!(
                    "{target} cannot compile `{}` in {}",
                    usage.callee, place.wave
                ),
            )
        }
        Cause::Immediate(at) => {
            let working = op
                .iter()
                .flat_map(|op| op.working_values(at, place))
                .filter(|value| *value >= 0)
                .map(|value| value.to_string());
            help = help
                .filter(|_| name.ends_with(".dpp"))
                .or_else(|| listed("here it takes", working.collect()));
            (
                codes::UNSUPPORTED_IMMEDIATE,
                format!(
                    "{target} cannot compile `{name}` with {}",
                    value_of(op, usage, at)
                ),
            )
        }
        Cause::ResultUsed => {
            help = Some(
                "leave the result unused, or use `atomicrmw`, which becomes a loop where it must"
                    .into(),
            );
            (
                codes::RESULT_USE,
                format!("{target} cannot compile `{name}` when its result is used"),
            )
        }
        Cause::ResultUnused => (
            codes::RESULT_USE,
            format!("{target} cannot compile `{name}` when its result is not used"),
        ),
        Cause::DivergentOperand(at) => {
            help = Some(
                "pass it through `llvm.amdgcn.readfirstlane` if it is the same in all lanes".into(),
            );
            (
                codes::OPERAND_KIND,
                format!(
                    "{target} cannot compile `{name}` when operand {} differs by lane",
                    at + 1
                ),
            )
        }
        Cause::RunTimeOperands => (
            codes::UNSUPPORTED_OP,
            format!("{target} cannot compile `{name}` on run-time values"),
        ),
        Cause::UniformOperands => (
            codes::OPERAND_KIND,
            format!("{target} cannot compile `{name}` when no operand differs by lane"),
        ),
    };
    Diagnostic {
        help,
        ..Diagnostic::new(verdict.severity, code, words::refusal(verdict, &message))
    }
}
