//! The phrases that all rules use for what compilers do.

use wavegate_diagnostic::words::and_list;
use wavegate_diagnostic::{Code, Diagnostic, Example, Severity};
use wavegate_gpu::{Processor, Subtarget, describe};
use wavegate_table::{Answer, Legality, Outcome, built_in};

use crate::compilers::Verdict;

pub(crate) const UNMEASURED: Code = Code {
    name: "unmeasured",
    summary: "the table does not say whether this compiles",
    explanation: "\
        The op, its types or an immediate's value was not measured.\n\
        `--toolchain` asks a real compiler about ops instead.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  %r = call i32 @llvm.read_register.i32(metadata !{!"ttmp7"})
+  %r = call i32 @llvm.read_register.i32(metadata !{!"m0"})
   store i32 %r, ptr addrspace(1) %p
"#,
    ),
};

/// The version of each of `compilers`.
pub(crate) fn versions<'a>(compilers: impl IntoIterator<Item = &'a dyn Legality>) -> Vec<String> {
    let version = |compiler: &dyn Legality| compiler.compiler().version.to_string();
    compilers.into_iter().map(version).collect()
}

/// The versions of the built-in tables that `is_wanted` accepts.
pub(crate) fn built_in_versions(is_wanted: impl Fn(&dyn Legality) -> bool) -> Vec<String> {
    let tables = built_in().iter().map(|table| table as &dyn Legality);
    versions(tables.filter(|table| is_wanted(*table)))
}

/// `LLVM 22`, `LLVM 19, 20 and 21`.
pub(crate) fn llvm(versions: &[String]) -> String {
    format!("LLVM {}", and_list(versions))
}

/// `message`, limited to the failing compilers where the real one may be another.
pub(crate) fn refusal(verdict: &Verdict, message: &str) -> String {
    match verdict.severity {
        Severity::Error => message.to_owned(),
        _ => format!("with {}, {message}", llvm(&verdict.versions())),
    }
}

pub(crate) fn unmeasured(what: &str, subtarget: Subtarget) -> Diagnostic {
    let processor = subtarget.processor;
    let message = format!("it is not known whether {processor} can compile {what}");
    UNMEASURED.warning(message).with_help(
        "`--toolchain` asks a real compiler, and `wavegate compile` tries the whole kernel",
    )
}

/// Notes on how the failing compilers fail, and on the targets and versions with which the same works.
pub(crate) fn behaviour(
    verdict: &Verdict,
    subtarget: Subtarget,
    ask: impl Fn(&dyn Legality, Subtarget) -> Answer,
) -> Vec<String> {
    let mut notes = failures(verdict, |compiler| ask(compiler, subtarget));
    if notes.is_empty() {
        return notes;
    }
    let works = |compiler: &dyn Legality, subtarget| ask(compiler, subtarget) == Answer::Legal;

    let works_on = |processor: &Processor| {
        let mut failing = verdict.concerned.iter();
        failing.any(|compiler| works(compiler.recorded(), Subtarget::default_of(*processor)))
    };
    let processors: Vec<Processor> = Processor::all().filter(works_on).collect();
    if !processors.is_empty() && !processors.contains(&subtarget.processor) {
        notes.push(format!("it works on {}", describe(&processors)));
    }

    let failing = verdict.versions();
    let mut working = built_in_versions(|table| works(table, subtarget));
    working.retain(|version| !failing.contains(version));
    if !working.is_empty() {
        let processor = subtarget.processor;
        notes.push(format!("it works on {processor} with {}", llvm(&working)));
    }
    notes
}

/// One note for each way in which the compilers of `verdict` fail.
fn failures(verdict: &Verdict, ask: impl Fn(&dyn Legality) -> Answer) -> Vec<String> {
    let mut groups: Vec<(Outcome, Vec<&dyn Legality>)> = Vec::new();
    for &compiler in &verdict.concerned {
        let Answer::Illegal(_, outcome) = ask(compiler) else {
            continue;
        };
        match groups.iter_mut().find(|(known, _)| *known == outcome) {
            Some((_, compilers)) => compilers.push(compiler),
            None => groups.push((outcome, vec![compiler])),
        }
    }
    let note = |(outcome, compilers): (Outcome, Vec<&dyn Legality>)| {
        let each = if compilers.len() > 1 { "each of " } else { "" };
        let names = llvm(&versions(compilers));
        format!("{each}{names} {}", outcome.describe())
    };
    groups.into_iter().map(note).collect()
}
