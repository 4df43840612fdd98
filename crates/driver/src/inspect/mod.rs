//! `inspect`: what GPU code finished binaries hold, and whether a target loads it.

mod listing;
mod verdict;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use wavegate_codeobj::{Binary, Found};
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::Target;

pub use listing::{BinaryListing, KernelListing, TargetListing};

use crate::codes::own::NO_CODE_FOR_TARGET;
use crate::{Error, Options, Result};

/// What was found below some paths.
#[derive(Debug, Default, Serialize)]
pub struct Inspection {
    /// What the targets cannot load, and what could not be opened.
    pub diagnostics: Vec<Diagnostic>,
    /// The binaries that hold AMD GPU code.
    pub binaries: Vec<BinaryListing>,
    /// The paths of the binaries that hold none.
    pub without_gpu_code: Vec<String>,
    /// The files that could not be read. One does not stop the others.
    #[serde(skip)]
    pub failures: Vec<Error>,
    /// Whether there is GPU code, and every target certainly loads each binary.
    #[serde(skip)]
    pub loads_everywhere: bool,
}

impl Inspection {
    /// The first failure if nothing else was found. Otherwise the failures become diagnostics.
    pub fn unless_all_failed(mut self) -> Result<Self> {
        let found_nothing = self.binaries.is_empty() && self.without_gpu_code.is_empty();
        if found_nothing && !self.failures.is_empty() {
            return Err(self.failures.remove(0));
        }
        self.report_failures();
        Ok(self)
    }

    /// Moves the failures among the diagnostics, for reports that programs read.
    pub fn report_failures(&mut self) {
        for failure in self.failures.drain(..) {
            self.diagnostics.extend(failure.diagnostics());
        }
    }
}

/// What to ask of the binaries.
#[derive(Clone, Debug, Default)]
pub struct InspectOptions {
    /// The GPUs that should load them, as [`Options::targets`].
    pub targets: Vec<String>,
    /// Whether to list each kernel.
    pub kernels: bool,
    /// Codes that are not reported.
    pub allow: Vec<String>,
}

/// Reads each of `paths`: a binary, a wheel or a folder.
pub fn inspect(paths: &[PathBuf], wanted: &InspectOptions) -> Result<Inspection> {
    let options = Options {
        targets: wanted.targets.clone(),
        allow: wanted.allow.clone(),
        ..Options::default()
    };
    options.validate()?;
    let mut inspector = Inspector {
        targets: options.parsed_targets()?,
        lists_kernels: wanted.kernels,
        seen: HashSet::new(),
        inspection: Inspection::default(),
    };
    for path in paths {
        if path.is_dir() {
            inspector.add_folder(path);
        } else {
            inspector.add_named_file(path);
        }
    }

    let mut inspection = inspector.inspection;
    let is_refusal = |found: &Diagnostic| found.is(&NO_CODE_FOR_TARGET);
    inspection.loads_everywhere =
        !inspection.binaries.is_empty() && !inspection.diagnostics.iter().any(is_refusal);
    let is_allowed = |code: &str| {
        wanted
            .allow
            .iter()
            .any(|name| name.eq_ignore_ascii_case(code))
    };
    inspection
        .diagnostics
        .retain(|found| !is_allowed(found.code));
    Ok(inspection)
}

struct Inspector {
    targets: Vec<Target>,
    lists_kernels: bool,
    /// The files met in folders, since a library usually has several links beside it.
    seen: HashSet<PathBuf>,
    inspection: Inspection,
}

impl Inspector {
    fn add_named_file(&mut self, path: &Path) {
        if path.exists() && !path.is_file() {
            let cause = io::Error::other("it is no regular file");
            return self.inspection.failures.push(Error::read(path, cause));
        }
        self.add_file(path, wavegate_codeobj::read_file(path));
    }

    /// Built files are usually hidden from version control, so no ignore rule applies here.
    fn add_folder(&mut self, folder: &Path) {
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false).sort_by_file_path(Path::cmp);
        let mut files = Vec::new();
        for entry in walk.build() {
            match entry {
                Ok(entry) => files.push(entry.into_path()),
                Err(error) => {
                    let failure = Error::read(folder, io::Error::other(error));
                    self.inspection.failures.push(failure);
                }
            }
        }
        files.retain(|path| path.is_file());
        // A library goes by its own name, and not by that of a link to it.
        files.sort_by_cached_key(|path| path.is_symlink());
        for path in files {
            let is_new = path.canonicalize().is_ok_and(|real| self.seen.insert(real));
            if !is_new {
                continue;
            }
            match wavegate_codeobj::read_file(&path) {
                Err(wavegate_codeobj::Error::UnknownKind) => {}
                read => self.add_file(&path, read),
            }
        }
    }

    fn add_file(&mut self, path: &Path, read: Result<Vec<Found>, wavegate_codeobj::Error>) {
        let file = path.display().to_string();
        let found = match read {
            Ok(found) => found,
            Err(error) => return self.add_failure(&file, error),
        };
        for Found { member, binary } in found {
            let name = match member {
                Some(member) => format!("{file}/{member}"),
                None => file.clone(),
            };
            // SARIF must point at a file that exists, which a wheel's member is not.
            let place = Location {
                found_at: Some(file.clone()),
                ..Location::new(&name, 0, 0)
            };
            match binary {
                Ok(binary) => self.add_binary(place, &binary),
                Err(error) => self.add_failure(&name, error),
            }
        }
    }

    fn add_binary(&mut self, place: Location, binary: &Binary) {
        if binary.is_empty() {
            return self.inspection.without_gpu_code.push(place.file);
        }
        let mut findings = verdict::unread_containers(binary);
        for &target in &self.targets {
            findings.extend(verdict::on_target(binary, target));
        }
        let placed = findings.into_iter().map(|found| found.at(place.clone()));
        self.inspection.diagnostics.extend(placed);
        let listing = BinaryListing::of(place.file, binary, self.lists_kernels);
        self.inspection.binaries.push(listing);
    }

    fn add_failure(&mut self, name: &str, error: wavegate_codeobj::Error) {
        let failure = match error {
            wavegate_codeobj::Error::Io(source) => Error::read(Path::new(name), source),
            other => Error::input(Location::new(name, 0, 0), other.to_string()),
        };
        self.inspection.failures.push(failure);
    }
}
