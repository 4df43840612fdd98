//! Shrinks a module while a compiler fails on it in the same way.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use wavegate_fuzz::{Cause, headline};
use wavegate_table::Outcome;
use wavegate_toolchain::{Failure, Job, Toolchain};

use crate::choose::choose;
use crate::compile::Unit;
use crate::{Error, Host, Input, Options, Result};

/// The test for `llvm-reduce`. Its arguments are the file to try, after the command and what it must do.
const INTERESTING: &str = r#"ulimit -c 0; ulimit -t 60
status=$1 words=$2; shift 2
said=$("$@" 2>&1); [ $? = "$status" ] && case $said in *"$words"*) true ;; *) false ;; esac"#;

/// The result of [`reduce`].
#[derive(Clone, Debug)]
pub struct Reduced {
    /// The smallest module that was found.
    pub text: String,
    /// How many lines the input had, as LLVM IR.
    pub lines_before: usize,
    /// The compiler's name.
    pub toolchain: String,
    /// The level at which it fails.
    pub level: u8,
    /// Whether it fails only after the optimiser has run, as under `compile`.
    pub needs_optimiser: bool,
    /// What it says.
    pub message: String,
    /// Whether `llvm-reduce` took part.
    pub used_llvm_reduce: bool,
}

/// Reduces `input`, which must make the compiler fail at `O2` or at `O0`, or else after optimisation.
pub fn reduce(
    host: &Host,
    input: Input,
    options: &Options,
    time: Option<Duration>,
) -> Result<Reduced> {
    let unit = Unit::new(host, input, options)?;
    let toolchain = choose(&unit)?;
    // The text is retargeted once, and every candidate is then for the same target and wave size.
    let own = Options {
        targets: vec![unit.target.to_string()],
        wave: unit.wave.map(|wave| wave.lanes()),
        ..options.clone()
    };
    let fails = |text: &str, (level, optimise): (u8, bool)| {
        let unit = Unit::new(host, Input::from_text(&unit.kernel.name, text), &own)?;
        Ok::<_, Error>(
            unit.run(
                &toolchain,
                &Job {
                    optimise,
                    ..unit.job(level)
                },
                time,
            )?
            .err(),
        )
    };
    let text = unit.job(0).ir;
    let mut attempts = [(2, false), (0, false), (2, true)]
        .into_iter()
        .map(|how| Ok(fails(&text, how)?.map(|failure| (how, failure))));
    let nothing = || {
        Error::Usage(format!(
            "{} compiles {} for {}, so there is no failure to keep",
            toolchain.name, unit.kernel.name, unit.target
        ))
    };
    let (how, failure) = attempts
        .find_map(Result::transpose)
        .unwrap_or_else(|| Err(nothing()))?;
    if failure
        .message
        .starts_with(crate::failure::UNKNOWN_PROCESSOR)
    {
        return Err(Error::Tool(format!(
            "{} does not know {}",
            toolchain.name, unit.target
        )));
    }

    let cause = Cause::of(&failure);
    let still_fails = |text: &str| match fails(text, how) {
        Err(Error::Input(_)) => Ok(false),
        tried => tried.map(|failure| failure.is_some_and(|failure| Cause::of(&failure) == cause)),
    };
    let shrink = |text: String| {
        wavegate_fuzz::reduce(
            Input::from_text(&unit.kernel.name, text).parse()?.module,
            still_fails,
        )
    };
    let lines_before = unit.kernel.module.source().lines().count();
    let mut text = shrink(text)?;
    let further = (!how.1)
        .then(|| {
            with_llvm_reduce(
                &toolchain,
                &Job {
                    ir: text.clone(),
                    ..unit.job(how.0)
                },
                &failure,
            )
        })
        .flatten();
    let used_llvm_reduce = further.is_some();
    if let Some(further) = further
        && still_fails(&further)?
    {
        text = std::cmp::min_by_key(text, shrink(further)?, String::len);
    }
    let message = fails(&text, how)?
        .as_ref()
        .map_or_else(|| headline(&failure), headline);
    Ok(Reduced {
        text,
        lines_before,
        toolchain: toolchain.name,
        level: how.0,
        needs_optimiser: how.1,
        message,
        used_llvm_reduce,
    })
}

/// What `llvm-reduce` makes of `job`, if the toolchain has it and `llc`, and `llc` shows the failure.
fn with_llvm_reduce(toolchain: &Toolchain, job: &Job, failure: &Failure) -> Option<String> {
    let reducer = toolchain.program("llvm-reduce")?;
    let llc = toolchain.program("llc")?;
    let folder = tempfile::tempdir()
        .ok()
        .filter(|_| matches!(failure.outcome, Outcome::Crash | Outcome::Error))?;
    fs::write(folder.path().join("in.ll"), &job.ir).ok()?;
    let words = Some(Cause::of(failure).words)
        .filter(|words| failure.printed.contains(words))
        .unwrap_or_default();
    let test = [
        "-c",
        INTERESTING,
        "sh",
        &failure.exit.to_string(),
        &words,
        llc.to_str()?,
    ]
    .map(str::to_owned)
    .into_iter()
    .chain(job.llc_arguments());
    let mut command = Command::new(reducer);
    command
        .args(["--test=/bin/sh", "-o", "out.ll", "in.ll"])
        .args(
            test.chain(["-o=/dev/null".into()])
                .map(|word| format!("--test-arg={word}")),
        );
    command
        .current_dir(&folder)
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command.status().ok().filter(|status| status.success())?;
    fs::read_to_string(folder.path().join("out.ll")).ok()
}
