//! LLVM's own reducer, which goes on where wavegate's stops.

use std::fs;
use std::process::{Command, Stdio};

use wavegate_fuzz::Cause;
use wavegate_table::Outcome;
use wavegate_toolchain::{Failure, Job, Toolchain};

/// The test for `llvm-reduce`. Its arguments are the status and the words to expect, then the command.
const INTERESTING: &str = r#"ulimit -c 0; ulimit -t 60
status=$1 words=$2; shift 2
said=$("$@" 2>&1); [ $? = "$status" ] && case $said in *"$words"*) true ;; *) false ;; esac"#;

/// These passes rewrite immediates too, which makes another op of the one that fails.
const SKIPPED_PASSES: &str = "--skip-delta-passes=operands-zero,operands-one";

/// What `llvm-reduce` makes of `job`, if the toolchain has it and `llc`, and `llc` shows the failure.
pub(super) fn run(toolchain: &Toolchain, job: &Job, failure: &Failure) -> Option<String> {
    if !matches!(failure.outcome, Outcome::Crash | Outcome::Error) {
        return None;
    }
    let reducer = toolchain.program("llvm-reduce")?;
    let llc = toolchain.program("llc")?;
    let folder = tempfile::tempdir().ok()?;
    fs::write(folder.path().join("in.ll"), &job.ir).ok()?;

    let mut words = Cause::of(failure).words;
    if !failure.printed.contains(&words) {
        words.clear();
    }
    let status = failure.exit.to_string();
    let mut test = Vec::from(["-c", INTERESTING, "sh", &status, &words, llc.to_str()?]);
    let llc_arguments = job.llc_arguments();
    test.extend(llc_arguments.iter().map(String::as_str));
    test.push("-o=/dev/null");

    let ended = Command::new(reducer)
        .args([SKIPPED_PASSES, "--test=/bin/sh", "-o", "out.ll", "in.ll"])
        .args(test.iter().map(|word| format!("--test-arg={word}")))
        .current_dir(&folder)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status();
    if !ended.ok()?.success() {
        return None;
    }
    fs::read_to_string(folder.path().join("out.ll")).ok()
}
