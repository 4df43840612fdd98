//! Every row of `tests/cases/cases.tsv`, through `check` and through the real compilers.

use wavegate_testkit::{Case, cases};

use crate::support::{Folder, in_parallel};

/// Whether `check` is expected to say exactly this of `case` under `llvm`.
fn is_right(case: &Case, llvm: &str, outcome: &str, found: &[(String, String, u64)]) -> bool {
    let lines = |severity: &str| {
        found
            .iter()
            .filter(|each| each.0 == severity)
            .map(|each| each.2)
            .collect::<Vec<_>>()
    };
    let at_line = |lines: Vec<u64>| {
        lines.len() == 1 && case.line.is_none_or(|line| lines[0] == u64::from(line))
    };
    match (case.file.as_str(), outcome) {
        (_, "unknown-target") => found
            .iter()
            .any(|each| each.0 == "error" && each.1 == "unknown-processor"),
        // A latent race and a crash on valid code, which no rule claims to see.
        ("barrier_no_fence.ll" | "dma_barrier_global_form.ll", _) => found.is_empty(),
        ("dma_tbaa_no_wait.ll", _) if llvm < "22" => found.is_empty(),
        ("asm_sgpr_divergent.ll", "ok") => at_line(lines("warning")) && found.len() == 1,
        (_, "ok") if case.verdict == "silent" => at_line(lines("warning")) && found.len() == 1,
        (_, "ok") => found.is_empty(),
        _ => at_line(lines("error")),
    }
}

#[test]
fn check_gives_each_llvms_answer_at_the_right_line() {
    let folder = Folder::new();
    let wrong = in_parallel(&cases(), |case| {
        let answers = case.outcomes.iter().map(|(llvm, outcome)| {
            let ran = folder.run_on(
                &format!("check --format json --target {} --llvm {llvm}", case.target),
                case.path(),
            );
            let found = ran.findings();
            let is_consistent = ran.exit == i32::from(found.iter().any(|each| each.0 == "error"));
            (!is_right(case, llvm, outcome, &found) || !is_consistent)
                .then(|| format!("{} {} {llvm} {outcome}: {found:?}", case.file, case.target))
        });
        answers.flatten().collect::<Vec<_>>()
    });
    assert!(wrong.concat().is_empty(), "{:#?}", wrong.concat());
}

#[test]
fn an_unchecked_compile_gives_a_sound_object_or_a_diagnostic() {
    let wrong = in_parallel(&cases(), |case| {
        let installed = case
            .outcomes
            .iter()
            .filter(|(llvm, _)| llvm == "19" || llvm == "22");
        let answers = installed.map(|(llvm, outcome)| {
            let folder = Folder::new();
            let flags = format!(
                "compile --no-check --format json -o out --target {} --toolchain llvm-{llvm}",
                case.target
            );
            let ran = folder.run_on(&flags, case.path());
            let expected = if outcome == "ok" {
                (0, true, 0)
            } else {
                (1, false, 1)
            };
            ((ran.exit, folder.path("out").exists(), ran.findings().len()) != expected)
                .then(|| format!("{} {} {llvm} {outcome}: {ran:?}", case.file, case.target))
        });
        answers.flatten().collect::<Vec<_>>()
    });
    assert!(wrong.concat().is_empty(), "{:#?}", wrong.concat());
}
