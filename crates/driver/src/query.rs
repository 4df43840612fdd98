//! Answers whether one op works on one target, with no module.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use wavegate_check::{Compilers, check_usage, codes, names};
use wavegate_diagnostic::Diagnostic;
use wavegate_table::{Answer, Legality, Operand, Subtarget, Usage, built_in, types};

use crate::checker::Checker;
use crate::{Error, Host, Options, Result};

/// The name of every intrinsic that some built-in table has.
pub(crate) static NAMES: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
    names::intrinsics(
        &built_in()
            .iter()
            .map(|table| table as &dyn Legality)
            .collect::<Vec<_>>(),
    )
});

/// An op, and what a use of it fixes.
#[derive(Clone, Debug, Default)]
pub struct Question {
    /// An intrinsic, a clang builtin or a ROCDL name.
    pub op: String,
    /// The bytes a lane, for a direct copy.
    pub size: Option<u32>,
    /// The overloaded types, in either spelling. Without them any overload will do.
    pub types: Vec<String>,
}

/// The intrinsic that `spelling` names.
pub fn resolve(spelling: &str) -> Result<&'static str> {
    names::exact(&NAMES, spelling).ok_or_else(|| unknown_op(spelling))
}

pub(crate) fn unknown_op(spelling: &str) -> Error {
    let near = names::suggestion(&NAMES, spelling)
        .map(|name| format!("; did you mean `{name}`?"))
        .unwrap_or_default();
    Error::Usage(format!("no measured LLVM has an op `{spelling}`{near}"))
}

/// Why the op does not work on the one target of `options`, or `None` if it does. With no compiler named,
/// it works if any measured one compiles it. What was not measured is an error, never a guess.
pub fn refusal(host: &Host, question: &Question, options: &Options) -> Result<Option<Diagnostic>> {
    let name = resolve(&question.op)?;
    let place = options.one_subtarget()?;
    if !place.processor.waves().contains(&place.wave) {
        let error = Diagnostic::error(
            codes::WAVE_SIZE,
            format!("{} cannot run {}", place.processor, place.wave),
        );
        return Ok(Some(error.with_target(place.processor.name())));
    }
    let checker = Checker::new(host, options, &[])?;
    let compilers = checker.compilers(None);
    let mut answers = Vec::new();
    for &compiler in compilers
        .all()
        .iter()
        .filter(|compiler| compilers.is_certain() || compiler.knows(place.processor) != Some(false))
    {
        let lacks = |code, what: String| {
            let error = Diagnostic::error(
                code,
                format!("LLVM {} does not know {what}", compiler.compiler().version),
            );
            Some(Diagnostic {
                llvm: vec![compiler.compiler().version.to_string()],
                ..error.with_target(place.processor.name())
            })
        };
        answers.push(match usage(compiler, name, question, place)? {
            _ if compiler.knows(place.processor) == Some(false) => {
                lacks(codes::UNKNOWN_PROCESSOR, place.processor.to_string())
            }
            None if compiler.op(name).is_none() => {
                lacks(codes::UNKNOWN_INTRINSIC, format!("`{name}`"))
            }
            None => Some(Diagnostic::warning(
                codes::UNMEASURED,
                format!("`{name}` was not measured"),
            )),
            Some(usage) => check_usage(&Compilers::exactly(vec![compiler]), &usage, place),
        });
    }
    checker.take_error()?;
    if !compilers.is_certain() && answers.contains(&None) {
        return Ok(None);
    }
    let telling = answers
        .into_iter()
        .flatten()
        .max_by_key(|found| (found.is_error(), found.code != codes::UNKNOWN_INTRINSIC));
    match telling {
        Some(unknown) if !unknown.is_error() => Err(Error::Usage(unknown.message)),
        refusal => Ok(refusal),
    }
}

/// The call of `name` that best meets `question` with `compiler`.
fn usage(
    compiler: &dyn Legality,
    name: &str,
    question: &Question,
    place: Subtarget,
) -> Result<Option<Usage>> {
    let Some(op) = compiler.op(name) else {
        return Ok(None);
    };
    let suffix = question
        .op
        .split_once(
            name.trim_start_matches("llvm.")
                .trim_start_matches("amdgcn."),
        )
        .map_or("", |(_, suffix)| suffix);
    let in_name = suffix
        .split('.')
        .filter(|ty| !ty.is_empty())
        .map(str::to_owned);
    let given: Vec<String> = if question.types.is_empty() {
        in_name.collect()
    } else {
        question
            .types
            .iter()
            .map(|ty| types::shorten(ty.trim()))
            .collect()
    };
    if question.size.is_some() && op.size_operand().is_none() && !op.forms.is_empty() {
        return Err(Error::Usage(format!("`{name}` has no size operand")));
    }
    let mut candidates = Vec::new();
    for form in &op.forms {
        let measured = form
            .overloads()
            .filter_map(|(case, _)| case.types.clone())
            .filter(|types| types.starts_with(&given));
        for slots in measured.chain((given.len() == form.signature.slots()).then(|| given.clone()))
        {
            let mut usage = form.signature.instantiate(name, &slots);
            if let Some((at, size)) = op.size_operand().zip(question.size) {
                usage.arguments[at].operand = Operand::Literal(size.into());
            }
            candidates.push(usage);
        }
    }
    if candidates.is_empty() && !given.is_empty() && !op.forms.is_empty() {
        return Err(Error::Usage(format!(
            "`{name}` was not measured with the types {}",
            given.join(", ")
        )));
    }
    let rank = |usage: &Usage| match compiler.recorded().call(usage, place) {
        Answer::Legal => 0,
        Answer::Illegal(wavegate_table::Cause::Overload, _) => 2,
        Answer::Illegal(..) => 1,
        Answer::Unknown(_) => 3,
    };
    Ok(candidates.into_iter().min_by_key(rank))
}
