//! Measures a compiler into a table file.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wavegate_gpu::Processor;
use wavegate_probe::{Journal, Plan};
pub use wavegate_probe::{Measured, Progress, Shard};

use crate::host::parallelism;
use crate::load::read_table;
use crate::toolchains::newest_library;
use crate::{Error, Host, Options, Result, write_file};

/// What to measure.
#[derive(Debug, Clone)]
pub struct MeasureRequest {
    /// The compiler's name or path.
    pub toolchain: String,
    /// The libLLVM that supplies the names, where the compiler is none.
    pub names_from: Option<String>,
    /// The targets; none means all.
    pub targets: Vec<String>,
    /// Parts of the names of the ops; none means all.
    pub ops: Vec<String>,
    /// The part of the ops.
    pub shard: Shard,
    /// Whether every cell is probed.
    pub exhaustive: bool,
    /// A table to borrow rows from.
    pub from: Option<PathBuf>,
    /// How many workers.
    pub jobs: Option<usize>,
    /// A journal to use and keep. Otherwise one lies beside the output until that is written.
    pub journal: Option<PathBuf>,
}

/// Measures, and writes the table to `output`. A run that was cut short goes on where it stopped.
pub fn measure(
    host: &Host,
    request: &MeasureRequest,
    output: &Path,
    progress: Progress,
) -> Result<Measured> {
    let targets = Options {
        targets: request.targets.clone(),
        ..Options::default()
    }
    .parsed_targets()?;
    let asked = |processor: &Processor| {
        targets.is_empty() || targets.iter().any(|target| target.processor == *processor)
    };
    let engine = host.finder().select(&request.toolchain)?.engine;
    let catalog = match &request.names_from {
        Some(given) => Some(host.finder().select(given)?.engine),
        None if engine.is_library() => Some(engine.clone()),
        None => newest_library(host)?,
    };
    let catalog = catalog
        .filter(|catalog| catalog.is_library())
        .ok_or_else(|| {
            Error::Tool(format!(
                "{} cannot list its intrinsics; name a libLLVM with --names-from",
                request.toolchain
            ))
        })?;
    let plan = Plan {
        launcher: host.launcher.clone(),
        engine,
        catalog,
        limits: host.probe_limits(),
        processors: Processor::all().filter(asked).collect(),
        ops: request.ops.clone(),
        shard: request.shard,
        exhaustive: request.exhaustive,
        guide: request
            .from
            .as_deref()
            .map(read_table)
            .transpose()?
            .map(Arc::new),
        workers: parallelism(request.jobs),
    };
    let mut beside = output.as_os_str().to_owned();
    beside.push(".journal");
    let journal = request.journal.clone().unwrap_or_else(|| beside.into());
    let measured =
        wavegate_probe::measure(&plan, Journal::open(&journal)?, progress).map_err(Error::from);
    if let Ok(measured) = &measured {
        write_file(output, measured.table.as_bytes())?;
    }
    let is_spent = measured.is_ok() || fs::metadata(&journal).is_ok_and(|file| file.len() == 0);
    if is_spent && request.journal.is_none() {
        fs::remove_file(&journal).map_err(|error| Error::write(&journal, error))?;
    }
    measured
}

/// Joins the tables of all the shards of one measurement into `output`.
pub fn merge(parts: &[PathBuf], complete: bool, output: &Path) -> Result<()> {
    let tables = parts
        .iter()
        .map(|path| read_table(path))
        .collect::<Result<Vec<_>>>()?;
    write_file(output, wavegate_probe::merge(&tables, complete)?.as_bytes())
}
