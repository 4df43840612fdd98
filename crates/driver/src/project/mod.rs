//! Checks many inputs at once: files, folders and compilation databases.

mod database;
mod folder;
mod plan;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use wavegate_diagnostic::Diagnostic;

pub use plan::{Selection, SkipReason, Skipped};

use crate::check::{self, Checker, Report};
use crate::host::parallelism;
use crate::load::Content;
use crate::{Artifact, Error, Result};
use plan::{Item, Plan};

/// The stack of each thread, which must hold the readers at their limit of nesting.
const STACK_BYTES: usize = 16 << 20;

/// What was found in one file.
#[derive(Debug)]
pub struct FileReport {
    /// Its path.
    pub name: String,
    /// Whether it is HIP source.
    pub is_hip: bool,
    /// The result.
    pub report: Report,
}

/// What was found in a [`Selection`].
#[derive(Debug)]
pub struct ProjectReport {
    /// Each input, in the order in which it was named.
    pub files: Vec<FileReport>,
    /// The files that were passed over.
    pub skipped: Vec<Skipped>,
}

impl ProjectReport {
    /// All findings, if everything could be checked.
    pub fn into_diagnostics(self) -> Result<Vec<Diagnostic>> {
        let mut all = Vec::new();
        for file in self.files {
            all.extend(file.report.into_diagnostics()?);
        }
        Ok(all)
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// How many files are done.
    pub done: usize,
    /// How many there are.
    pub total: usize,
    /// The file that was last started.
    pub file: &'a str,
}

/// Whether a file called `path` can hold GPU code.
pub fn is_kernel_file(path: &Path) -> bool {
    folder::is_candidate(path)
}

/// Checks each input of `selection`, on `jobs` threads or on one for each core. A run of several files
/// tells `progress` of each.
pub fn check(
    checker: &Checker,
    selection: &Selection,
    jobs: Option<usize>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<ProjectReport> {
    let Plan { mut items, skipped } = Plan::of(selection);
    let files = match items.len() {
        1 => vec![check_only(checker, items.remove(0), jobs)?],
        _ => on_threads(jobs, || check_all(checker, items, progress))?,
    };
    checker.host.stop_if_interrupted()?;
    Ok(ProjectReport { files, skipped })
}

/// One file needs threads only for the targets of HIP, and starting them would double the time of a small one.
fn check_only(checker: &Checker, item: Item, jobs: Option<usize>) -> Result<FileReport> {
    let loaded = Loaded::of(checker, item);
    if loaded.is_hip() {
        return on_threads(jobs, || loaded.check(checker));
    }
    Ok(loaded.check(checker))
}

fn check_all(
    checker: &Checker,
    items: Vec<Item>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<FileReport> {
    let total = items.len();
    let done = AtomicUsize::new(0);
    let check = |item: Item| {
        progress(Progress {
            done: done.load(Ordering::Relaxed),
            total,
            file: &item.path.to_string_lossy(),
        });
        let report = Loaded::of(checker, item).check(checker);
        done.fetch_add(1, Ordering::Relaxed);
        report
    };
    // Files differ too much in size to be dealt out in batches.
    items.into_par_iter().with_max_len(1).map(check).collect()
}

fn on_threads<T: Send>(jobs: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(parallelism(jobs))
        .stack_size(STACK_BYTES)
        .build()
        .map_err(|error| Error::Tool(format!("cannot start threads: {error}")))?;
    Ok(pool.install(work))
}

/// An input that has been read.
struct Loaded {
    name: String,
    artifact: Result<Artifact>,
}

impl Loaded {
    fn of(checker: &Checker, item: Item) -> Self {
        Self {
            name: item.path.display().to_string(),
            artifact: item.load(checker.host, checker.options),
        }
    }

    fn is_hip(&self) -> bool {
        matches!(self.artifact, Ok(Artifact(Content::Hip(_))))
    }

    fn check(self, checker: &Checker) -> FileReport {
        FileReport {
            is_hip: self.is_hip(),
            name: self.name,
            report: match self.artifact {
                Ok(artifact) => check::check(checker, artifact),
                Err(error) => error.into(),
            },
        }
    }
}
