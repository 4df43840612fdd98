//! Turns the paths and the database that the user named into a list of inputs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::database::{self, Entry};
use super::folder;
use crate::input::read_bytes;
use crate::load::{BuildCommand, CXX_EXTENSIONS, HIP_EXTENSIONS, HipSource, has_extension};
use crate::source::{from_here, normalised};
use crate::{Artifact, Error, Host, Options, Result};

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Files, folders and compilation databases. With `build`, HIP among them is looked up there.
    pub paths: Vec<PathBuf>,
    /// A build folder, or its compilation database.
    pub build: Option<PathBuf>,
    /// Whether a file that is named is passed over if it has no device code, as one in a folder is.
    pub skip_host_code: bool,
}

/// A file that was passed over.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    /// Its path.
    pub path: String,
    /// Why.
    pub reason: SkipReason,
}

/// Why a file was passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SkipReason {
    /// It is C++ with no sign of a kernel.
    NoDeviceCode,
    /// The database compiles it for the host alone.
    HostOnly,
    /// The database does not compile it.
    NotInDatabase,
}

impl SkipReason {
    /// Every reason.
    pub const ALL: [Self; 3] = [Self::NoDeviceCode, Self::HostOnly, Self::NotInDatabase];

    /// The words that follow "skipped 2 files".
    pub fn describe(self) -> &'static str {
        match self {
            Self::NoDeviceCode => "with no device code",
            Self::HostOnly => "compiled for the host alone",
            Self::NotInDatabase => "that the build does not compile",
        }
    }
}

/// One input that is still to be read.
pub(super) struct Item {
    /// Its path, from here.
    pub path: PathBuf,
    /// The project's command for it, if it has one; or what already stands in the way.
    command: Result<Option<BuildCommand>>,
}

impl Item {
    pub fn load(self, host: &Host, options: &Options) -> Result<Artifact> {
        let Some(command) = self.command? else {
            return Artifact::load(host, &self.path, options);
        };
        let source = HipSource::new(&self.path, read_bytes(&self.path)?);
        Ok(source.built_by(command, normalised(&self.path)).into())
    }
}

/// The inputs of one run.
#[derive(Default)]
pub(super) struct Plan {
    pub items: Vec<Item>,
    pub skipped: Vec<Skipped>,
}

impl Plan {
    pub fn of(selection: &Selection) -> Self {
        let mut plan = Self::default();
        match &selection.build {
            Some(build) => plan.add_build(build, selection),
            None => {
                for path in &selection.paths {
                    plan.add_path(path, selection.skip_host_code);
                }
            }
        }
        plan
    }

    fn add_path(&mut self, path: &Path, skip_host_code: bool) {
        if database::is_database(path) {
            self.add_build(path, &Selection::default());
        } else if path.is_dir() {
            self.add_folder(path);
        } else if skip_host_code && folder::is_host_code(path) {
            self.skip(path, SkipReason::NoDeviceCode);
        } else {
            self.add(path, Ok(None));
        }
    }

    fn add_folder(&mut self, path: &Path) {
        let before = self.items.len();
        for file in folder::files_in(path) {
            match file {
                Ok(file) if folder::is_host_code(&file) => {
                    self.skip(&file, SkipReason::NoDeviceCode)
                }
                Ok(file) => self.add(&file, Ok(None)),
                Err(error) => self.add(path, Err(error)),
            }
        }
        if self.items.len() == before {
            let message = format!(
                "{} holds no .{} file, and no C++ with device code",
                path.display(),
                folder::EXTENSIONS.join(", .")
            );
            self.add(path, Err(Error::Usage(message)));
        }
    }

    /// Adds the entries of the database `build`: all, or those at and below the selected paths.
    fn add_build(&mut self, build: &Path, selection: &Selection) {
        let mut entries = match database::read(build) {
            Ok(entries) => entries,
            Err(error) => return self.add(build, Err(error)),
        };
        let before = self.items.len();
        let built: HashSet<PathBuf> = entries.iter().map(|entry| entry.file.clone()).collect();
        if !selection.paths.is_empty() {
            let wanted: Vec<PathBuf> = selection
                .paths
                .iter()
                .map(|path| normalised(path))
                .collect();
            entries.retain(|entry| wanted.iter().any(|path| entry.file.starts_with(path)));
        }
        self.add_entries(entries);
        for path in &selection.paths {
            self.add_unbuilt(path, &built);
        }
        if self.items.len() == before && !selection.skip_host_code {
            let among = if selection.paths.is_empty() {
                ""
            } else {
                " among those paths"
            };
            let message = format!("{} compiles no HIP file{among}", build.display());
            self.add(build, Err(Error::Usage(message)));
        }
    }

    /// A file that several targets of a build compile alike is checked once.
    fn add_entries(&mut self, entries: Vec<Entry>) {
        let mut commands = HashSet::new();
        let mut host_only = Vec::new();
        let mut checked = HashSet::new();
        for Entry { file, command } in entries {
            match command {
                Ok(None) => host_only.push(file),
                Ok(Some(command)) if !commands.insert((file.clone(), command.clone())) => {}
                command => {
                    self.add(&from_here(&file), command);
                    checked.insert(file);
                }
            }
        }
        for file in host_only {
            if checked.insert(file.clone()) {
                self.skip(&from_here(&file), SkipReason::HostOnly);
            }
        }
    }

    /// Adds what lies at or below `path` and is not among the files that are `built`. Only HIP needs a build.
    fn add_unbuilt(&mut self, path: &Path, built: &HashSet<PathBuf>) {
        let files = if path.is_dir() {
            folder::files_in(path)
        } else {
            vec![Ok(path.to_owned())]
        };
        for file in files {
            match file {
                Ok(file) if built.contains(&normalised(&file)) => {}
                Ok(file) if is_source(&file) && file.exists() => {
                    self.skip(&file, SkipReason::NotInDatabase);
                }
                Ok(file) => self.add(&file, Ok(None)),
                Err(error) => self.add(path, Err(error)),
            }
        }
    }

    fn add(&mut self, path: &Path, command: Result<Option<BuildCommand>>) {
        let path = path.to_owned();
        self.items.push(Item { path, command });
    }

    fn skip(&mut self, path: &Path, reason: SkipReason) {
        let path = path.display().to_string();
        self.skipped.push(Skipped { path, reason });
    }
}

fn is_source(path: &Path) -> bool {
    has_extension(path, &HIP_EXTENSIONS) || has_extension(path, &CXX_EXTENSIONS)
}
