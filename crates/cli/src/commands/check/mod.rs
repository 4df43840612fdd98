//! `wavegate check`.

mod grid;
mod json;
mod summary;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::ValueEnum;
use wavegate_diagnostic::{Diagnostic, Severity, concise, human, sarif};
use wavegate_driver::check::Checker;
use wavegate_driver::project::{self, Progress, ProjectReport, Selection};
use wavegate_driver::{Error, Host, Options, Result, codes};

use crate::flags::KernelFlags;
use crate::{Exit, progress, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files (.ll, .bc, .hip, .cu, .cpp, .mlir, or kernel text), folders, a compile_commands.json, or - for
    /// standard input
    #[arg(value_name = "PATH", required_unless_present_any = ["build", "clang_args"])]
    paths: Vec<PathBuf>,
    /// A build folder with a compile_commands.json: check its HIP files, or those among PATH
    #[arg(long, short = 'p', value_name = "FOLDER")]
    build: Option<PathBuf>,
    /// Pass over C++ files that are named and have no device code, as in a folder
    #[arg(long)]
    skip_host_code: bool,
    /// A table from `wavegate measure` to answer from
    #[arg(long, value_name = "FILE")]
    table: Vec<PathBuf>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
    /// How many files or targets are checked at once [default: one for each core]
    #[arg(long, short)]
    jobs: Option<usize>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    kernel: KernelFlags,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    /// With the source line, notes and help
    #[default]
    Human,
    /// One line each
    Concise,
    /// One entry for each place and target
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let mut options = args.kernel.options();
    let mut selection = Selection {
        paths: args.paths,
        build: args.build,
        skip_host_code: args.skip_host_code,
    };
    if selection.paths.is_empty() {
        selection.paths = take_trailing_files(&mut options);
    }
    if selection.paths.is_empty() && selection.build.is_none() {
        let message = "name a file or folder to check, before the `--`";
        return Err(Error::Usage(message.into()));
    }
    let checker = Checker::new(host, &options, &args.table)?;
    let mut report = check_with_progress(&checker, &selection, args.jobs)?;

    let is_for_programs = matches!(args.format, Format::Json | Format::Sarif);
    let mut exit = Exit::Done;
    let mut found = Vec::new();
    let checked = summary::what_was_checked(&report);
    for file in &mut report.files {
        found.append(&mut file.report.diagnostics);
        for failure in &file.report.failures {
            exit = Exit::Failed;
            terminal::eprint_error(failure);
            if is_for_programs {
                found.extend(failure.diagnostics());
            }
        }
    }
    print(args.format, &found, &report, &checked)?;

    let least = if args.deny_warnings {
        Severity::Warning
    } else {
        Severity::Error
    };
    if found.iter().any(|each| each.severity >= least) {
        exit = exit.max(Exit::Fault);
    }
    Ok(exit)
}

/// pre-commit puts the files after all other arguments, and so after those for clang.
fn take_trailing_files(options: &mut Options) -> Vec<PathBuf> {
    let words = &mut options.clang_args;
    let is_input = |word: &&String| {
        let path = Path::new(word);
        project::is_kernel_file(path) && path.is_file()
    };
    let mut first = words.len() - words.iter().rev().take_while(is_input).count();
    if first < words.len() && words[..first].last().is_some_and(|flag| flag == "-include") {
        first += 1;
    }
    words.drain(first..).map(PathBuf::from).collect()
}

fn check_with_progress(
    checker: &Checker,
    selection: &Selection,
    jobs: Option<usize>,
) -> Result<ProjectReport> {
    let bar = LazyLock::new(progress::bar);
    project::check(checker, selection, jobs, &|progress: Progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.file.replace(char::is_control, " "));
    })
}

/// `checked` says what was checked. It stays out of the forms that programs read.
fn print(
    format: Format,
    found: &[Diagnostic],
    report: &ProjectReport,
    checked: &str,
) -> Result<()> {
    match format {
        Format::Human => {
            let findings = human(found, terminal::style());
            let grid = grid::where_kernels_run(report);
            terminal::print(findings + &grid + checked + &summary::counts(found))
        }
        Format::Json => terminal::print_json(&json::Report::new(found, report)),
        Format::Concise => {
            terminal::print(concise(found))?;
            terminal::eprint(checked);
            Ok(())
        }
        Format::Sarif => {
            let summary = |code: &str| codes::find(code).map(|explanation| explanation.summary);
            terminal::print(sarif(found, summary))?;
            terminal::eprint(checked);
            Ok(())
        }
    }
}
