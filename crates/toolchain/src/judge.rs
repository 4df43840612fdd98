//! The one judgement of a compilation. A compiler's own claim of success proves nothing.

use std::collections::HashSet;

use object::{Object, ObjectSymbol};
use wavegate_table::Outcome;

use crate::protocol::Output;
use crate::{Compiled, Failure, Job, Verdict};

/// How a compiler's work on a job ended.
pub(crate) enum Ending {
    Finished(Output),
    /// With this shell status.
    Died(i32),
    /// After this long, by this signal.
    TimedOut {
        seconds: u64,
        signal: i32,
    },
}

/// A result is sound if there was no error, every kernel is present, nothing is undefined and the
/// code decodes. `printed` is what the compiler wrote to its standard streams.
pub(crate) fn judge(job: &Job, ending: Ending, printed: String) -> Verdict {
    let fail = |outcome, message: String, exit| {
        Err(Failure {
            outcome,
            message,
            printed: printed.clone(),
            exit,
        })
    };
    let output = match ending {
        Ending::Died(exit)
        | Ending::Finished(Output {
            died: Some(exit), ..
        }) => {
            return Err(death(exit, &printed));
        }
        Ending::Finished(output) => output,
        Ending::TimedOut { seconds, signal } => {
            return fail(
                Outcome::Hang,
                format!("the compiler did not finish in {seconds} s"),
                128 + signal,
            );
        }
    };
    if let Some(refusal) = output.refusal {
        return fail(Outcome::Rejected, refusal.trim().into(), 1);
    }
    let errors: Vec<_> = match output.errors.is_empty() {
        true => printed_errors(&printed).collect(),
        false => output.errors.iter().map(|error| error.trim()).collect(),
    };
    if !errors.is_empty() {
        return fail(Outcome::Error, errors.join("\n"), 1);
    }
    let Ok(object) = object::File::parse(&*output.object) else {
        return fail(Outcome::Dropped, "the compiler wrote no object".into(), 0);
    };
    let names = |undefined| {
        let symbols = object
            .symbols()
            .filter(move |symbol| symbol.is_undefined() == undefined);
        symbols
            .filter_map(|symbol| symbol.name().ok())
            .filter(|name| !name.is_empty())
    };
    let suffix = if job.is_for_hsa() { ".kd" } else { "" };
    let described: HashSet<_> = names(false)
        .filter_map(|name| name.strip_suffix(suffix))
        .collect();
    if let Some(kernel) = job
        .kernels
        .iter()
        .find(|kernel| !described.contains(kernel.as_str()))
    {
        return fail(
            Outcome::Dropped,
            format!("kernel `{kernel}` is not in the object"),
            0,
        );
    }
    let allowed: HashSet<_> = job.externals.iter().map(String::as_str).collect();
    let is_missing = |name: &&str| !allowed.contains(name) && !is_linker_defined(name);
    if let Some(symbol) = names(true).find(is_missing) {
        return fail(
            Outcome::Undefined,
            format!("undefined symbol `{symbol}`"),
            0,
        );
    }
    if let Some(instruction) = output.undecodable {
        return fail(
            Outcome::Undecodable,
            format!("{} cannot decode {instruction}", job.processor),
            0,
        );
    }
    Ok(Compiled {
        object: output.object,
        assembly: output.assembly,
        remarks: printed,
    })
}

/// Whether `ld.lld` defines `symbol` for an object that refers to it, as the address sanitizer's do.
///
/// Source: `addReservedSymbols`, `addStartEndSymbols` and `addStartStopSymbols` in `lld/ELF/Writer.cpp`.
fn is_linker_defined(symbol: &str) -> bool {
    const RESERVED: [&str; 10] = [
        "_DYNAMIC",
        "_GLOBAL_OFFSET_TABLE_",
        "__dso_handle",
        "__ehdr_start",
        "__fini_array_end",
        "__fini_array_start",
        "__init_array_end",
        "__init_array_start",
        "__preinit_array_end",
        "__preinit_array_start",
    ];
    RESERVED.contains(&symbol) || symbol.starts_with("__start_") || symbol.starts_with("__stop_")
}

/// The same judgement on what a DSL's own code generator did with the module of `job`: the object, if this
/// step makes one; the status with which it died, if it did; and what it printed.
pub fn judge_hosted(
    job: &Job,
    object: Option<&[u8]>,
    died: Option<i32>,
    printed: &str,
) -> Result<(), Failure> {
    if object.is_none() && died.is_none() && printed_errors(printed).next().is_none() {
        return Ok(());
    }
    let output = Output {
        died,
        object: object.unwrap_or_default().to_vec(),
        ..Output::default()
    };
    judge(job, Ending::Finished(output), printed.into()).map(drop)
}

/// The errors that a compiler prints before it carries on.
pub(crate) fn printed_errors(printed: &str) -> impl Iterator<Item = &str> {
    printed
        .lines()
        .filter(|line| line.starts_with("error: ") || line.contains(": error: "))
}

fn death(exit: i32, printed: &str) -> Failure {
    let fatal = printed
        .find("LLVM ERROR: ")
        .or_else(|| printed.find("error in backend: "))
        .map(|at| printed[at..].trim());
    let (outcome, message) = match (printed_errors(printed).next(), fatal) {
        (_, Some(fatal)) if fatal.contains("Broken module found") => {
            (Outcome::Rejected, printed.trim().into())
        }
        (Some(error), None) if exit == 1 && is_refusal(error) => {
            (Outcome::Rejected, printed.trim().into())
        }
        (Some(_), None) if exit == 1 => (Outcome::Error, printed.trim().into()),
        (_, Some(fatal)) => (Outcome::Crash, fatal.into()),
        _ => (
            Outcome::Crash,
            format!("the compiler {}\n{}", manner_of_death(exit), printed)
                .trim()
                .into(),
        ),
    };
    Failure {
        outcome,
        message,
        printed: printed.into(),
        exit,
    }
}

/// Whether a program's error comes from its parser or verifier.
fn is_refusal(error: &str) -> bool {
    ["<stdin>:", "-:"]
        .iter()
        .any(|input| error.contains(&format!(" {input}")) || error.starts_with(input))
        || ["cannot be verified", "invalid LLVM IR input"]
            .iter()
            .any(|words| error.contains(words))
}

fn manner_of_death(exit: i32) -> String {
    match exit - 128 {
        libc::SIGSEGV => "died of a segmentation fault".into(),
        libc::SIGABRT => "aborted".into(),
        libc::SIGKILL => "was killed".into(),
        signal if signal > 0 => format!("died of signal {signal}"),
        _ => format!("exited with status {exit}"),
    }
}
