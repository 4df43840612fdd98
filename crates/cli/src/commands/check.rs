//! `wavegate check`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use wavegate_diagnostic::words::count;
use wavegate_diagnostic::{Diagnostic, Severity, concise, human, json, sarif};
use wavegate_driver::check::{Checker, Report, Status, check};
use wavegate_driver::{Artifact, Error, Host, Result, codes};
use wavegate_gpu::Processor;

use crate::flags::KernelFlags;
use crate::{Exit, terminal};

/// The files that are checked in a folder.
const EXTENSIONS: [&str; 6] = ["ll", "bc", "hip", "mlir", "ckdsl", "ckir"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Files (.ll, .bc, .hip, .mlir, or kernel text), folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A table from `wavegate measure` to answer from
    #[arg(long, value_name = "FILE")]
    table: Vec<PathBuf>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    deny_warnings: bool,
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

/// For each kernel's name, whether it runs on each processor.
type Grid = Vec<(String, Vec<(Processor, Status)>)>;

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let options = args.kernel.options();
    let checker = Checker::new(host, &options, &args.table)?;
    let mut exit = Exit::Done;
    let mut all = Vec::new();
    let mut grid = Grid::new();
    let files: Vec<Result<PathBuf>> = args.paths.iter().flat_map(|path| files_in(path)).collect();
    let has_several = files.len() > 1;
    for file in files {
        let prefix = file
            .as_ref()
            .ok()
            .filter(|_| has_several)
            .map(|file| format!("{}: ", file.display()));
        let report = file
            .and_then(|file| Artifact::load(host, &file, &options))
            .map_or_else(Report::from, |artifact| check(&checker, artifact));
        all.extend(report.diagnostics);
        for row in report.kernels {
            grid.push((prefix.clone().unwrap_or_default() + &row.name, row.cells));
        }
        for failure in report.failures {
            exit = Exit::Failed;
            terminal::eprint_error(&failure);
            if matches!(args.format, Format::Json | Format::Sarif) {
                all.extend(failure.diagnostics());
            }
        }
    }
    terminal::print(match args.format {
        Format::Human => {
            human(&all, terminal::style()) + &where_they_run(&grid, &all) + &summary(&all)
        }
        Format::Concise => concise(&all),
        Format::Json => json(&all),
        Format::Sarif => sarif(&all, |code| {
            codes::find(code).map(|explanation| explanation.summary)
        }),
    })?;
    let least = if args.deny_warnings {
        Severity::Warning
    } else {
        Severity::Error
    };
    Ok(exit.max(
        if all.iter().any(|diagnostic| diagnostic.severity >= least) {
            Exit::Fault
        } else {
            Exit::Done
        },
    ))
}

/// `path`, or the kernels below it in sorted order, without hidden and ignored files.
fn files_in(path: &Path) -> Vec<Result<PathBuf>> {
    if !path.is_dir() {
        return vec![Ok(path.to_owned())];
    }
    let is_kernel = |file: &Path| {
        file.is_file()
            && file.extension().is_some_and(|own| {
                EXTENSIONS
                    .iter()
                    .any(|known| own.eq_ignore_ascii_case(known))
            })
    };
    let entries = ignore::WalkBuilder::new(path)
        .parents(false)
        .sort_by_file_path(Path::cmp)
        .build();
    let files = entries.map(|entry| {
        entry
            .map(ignore::DirEntry::into_path)
            .map_err(|error| Error::read(path, std::io::Error::other(error)))
    });
    let files: Vec<_> = files
        .filter(|file| file.as_deref().map_or(true, is_kernel))
        .collect();
    match files.is_empty() {
        true => {
            vec![Err(Error::Usage(format!(
                "{} holds no .{} file",
                path.display(),
                EXTENSIONS.join(", .")
            )))]
        }
        false => files,
    }
}

fn where_they_run(grid: &Grid, all: &[Diagnostic]) -> String {
    let refused = all
        .iter()
        .filter_map(|diagnostic| Processor::from_name(diagnostic.target.as_deref()?));
    let mut processors: Vec<Processor> = grid
        .iter()
        .flat_map(|row| &row.1)
        .map(|cell| cell.0)
        .chain(refused)
        .collect();
    processors.sort_unstable();
    processors.dedup();
    if processors.len() < 2 || grid.is_empty() {
        return String::new();
    }
    let line = |first: &str, cell: &dyn Fn(Processor) -> &'static str| {
        std::iter::once(first.replace(char::is_control, " "))
            .chain(processors.iter().map(|&each| cell(each).to_owned()))
            .collect()
    };
    let rows = grid.iter().map(|(name, cells)| {
        line(name, &|processor| {
            cells
                .iter()
                .find(|cell| cell.0 == processor)
                .map_or("-", |cell| cell.1.as_str())
        })
    });
    terminal::columns(
        &std::iter::once(line("kernel", &Processor::name))
            .chain(rows)
            .collect::<Vec<_>>(),
    )
}

fn summary(all: &[Diagnostic]) -> String {
    let of = |severity: Severity| {
        (
            all.iter()
                .filter(|diagnostic| diagnostic.severity == severity)
                .count(),
            severity.as_str(),
        )
    };
    let counts = [Severity::Error, Severity::Warning, Severity::Note].map(of);
    let parts: Vec<String> = counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    if parts.is_empty() {
        String::new()
    } else {
        format!("{}; `wavegate explain CODE` says more\n", parts.join(", "))
    }
}
