//! The `wavegate` command, as a library so that the program and the Python wheel run the same code.
//!
//! A command parses its flags, calls the driver and prints. Each has a file in `commands/`.

mod commands;
mod flags;
mod output;
mod progress;
mod terminal;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use wavegate_driver::{Error, Host};

/// How a command ended. Ordered so that the worst of several outcomes is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Done, and no error was found.
    Done = 0,
    /// The kernel has a fault.
    Fault = 1,
    /// Wrong usage, a missing tool, or input that is not well-formed.
    Failed = 2,
}

/// Tells whether an AMD GPU kernel is legal for a target and compiler, before LLVM aborts on it.
#[derive(Parser)]
#[command(name = "wavegate", bin_name = "wavegate", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

const EXIT_CODES: &str =
    "Exit codes: 0 done, 1 the kernel has a fault, 2 wrong usage, a missing tool or bad input.";

/// Runs the command line `args`, whose first item is the program's name, and returns the exit code.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>, host: &Host) -> u8 {
    let exit = panic::catch_unwind(AssertUnwindSafe(|| run(args, host))).unwrap_or_else(|_| {
        terminal::eprint("error: this is a bug in wavegate; please report it with the input\n");
        Exit::Failed
    });
    exit as u8
}

fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>, host: &Host) -> Exit {
    let parsed = Cli::command()
        .try_get_matches_from(args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, wants_json(&matches))));
    match parsed {
        Ok((cli, json)) => cli
            .command
            .run(host)
            .unwrap_or_else(|error| fail(&error, json)),
        Err(usage) => {
            // Nothing can be done about a failure to print the help or the usage error.
            let _ = usage.print();
            if usage.use_stderr() {
                Exit::Failed
            } else {
                Exit::Done
            }
        }
    }
}

fn wants_json(matches: &ArgMatches) -> bool {
    let format = matches
        .subcommand()
        .and_then(|(_, flags)| flags.try_get_raw("format").ok()?);
    format.is_some_and(|mut values| values.any(|value| value == "json"))
}

/// Reports a failed command on standard error, and as JSON too where that was asked for.
fn fail(error: &Error, json: bool) -> Exit {
    terminal::eprint_error(error);
    if json && let Err(unprinted) = terminal::print(wavegate_diagnostic::json(&error.diagnostics()))
    {
        terminal::eprint_error(&unprinted);
    }
    match error {
        Error::Refused(_) => Exit::Fault,
        _ => Exit::Failed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_of_all_commands_are_consistent() {
        Cli::command().debug_assert();
    }
}
