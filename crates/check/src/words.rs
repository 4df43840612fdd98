//! The phrases that all rules use for what compilers do.

use wavegate_diagnostic::words::and_list;
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_gpu::{Processor, describe};
use wavegate_table::{Answer, Legality, Subtarget, built_in};

use crate::codes;
use crate::compilers::Verdict;

/// `LLVM 22`, `LLVM 19, 20 and 21`.
pub(crate) fn llvm(columns: &[String]) -> String {
    format!("LLVM {}", and_list(columns))
}

/// `message`, limited to the failing compilers where the real one may be another.
pub(crate) fn refusal(verdict: &Verdict, message: &str) -> String {
    match verdict.severity {
        Severity::Error => message.to_owned(),
        _ => format!("with {}, {message}", llvm(&verdict.columns())),
    }
}

pub(crate) fn unmeasured(what: &str, place: Subtarget) -> Diagnostic {
    Diagnostic::warning(
        codes::UNMEASURED,
        format!(
            "it is not known whether {} can compile {what}",
            place.processor
        ),
    )
    .with_help("`--toolchain` asks a real compiler, and `wavegate compile` tries the whole kernel")
}

/// Notes on how the failing compilers fail, and on the targets and versions with which the same works.
pub(crate) fn behaviour(
    verdict: &Verdict,
    place: Subtarget,
    ask: impl Fn(&dyn Legality, Subtarget) -> Answer,
) -> Vec<String> {
    let mut failures: Vec<(_, Vec<String>)> = Vec::new();
    for compiler in &verdict.concerned {
        let Answer::Illegal(_, outcome) = ask(*compiler, place) else {
            continue;
        };
        let column = compiler.compiler().version.to_string();
        match failures.iter_mut().find(|(known, _)| *known == outcome) {
            Some((_, columns)) => columns.push(column),
            None => failures.push((outcome, vec![column])),
        }
    }
    let said = |(outcome, columns): &(wavegate_table::Outcome, Vec<String>)| {
        format!(
            "{}{} {}",
            if columns.len() > 1 { "each of " } else { "" },
            llvm(columns),
            outcome.describe()
        )
    };
    let mut notes: Vec<String> = failures.iter().map(said).collect();
    if notes.is_empty() {
        return notes;
    }
    let works = |compiler: &dyn Legality, place| ask(compiler, place) == Answer::Legal;
    let elsewhere = |other: &Processor| {
        verdict
            .concerned
            .iter()
            .any(|compiler| works(compiler.recorded(), Subtarget::default_of(*other)))
    };
    let processors: Vec<Processor> = Processor::all().filter(elsewhere).collect();
    if !processors.is_empty() && !processors.contains(&place.processor) {
        notes.push(format!("it works on {}", describe(&processors)));
    }
    let failing = verdict.columns();
    let versions = built_in()
        .iter()
        .filter(|table| works(*table, place))
        .map(|table| table.compiler().version.to_string());
    let versions: Vec<String> = versions
        .filter(|column| !failing.contains(column))
        .collect();
    notes.extend(
        (!versions.is_empty())
            .then(|| format!("it works on {} with {}", place.processor, llvm(&versions))),
    );
    notes
}
