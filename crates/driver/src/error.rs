//! Why a job could not be done.

use std::io;
use std::path::Path;

use wavegate_diagnostic::{Diagnostic, Location, Style, human};

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Only [`Error::Refused`] is the kernel's fault.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request makes no sense: an unknown target, a missing flag.
    #[error("{0}")]
    Usage(String),
    /// A file could not be read or written.
    #[error("cannot {action} {path}: {source}")]
    Io {
        /// `read` or `write`.
        action: &'static str,
        /// The path as given.
        path: String,
        /// What the system said.
        source: io::Error,
    },
    /// The input is not well-formed text of its kind.
    #[error("{0}")]
    Input(Box<Diagnostic>),
    /// A tool is missing or does not work.
    #[error("{0}")]
    Tool(String),
    /// The user asked for the job to stop.
    #[error("interrupted")]
    Interrupted,
    /// The kernel has a fault.
    #[error("{}", human(.0, Style::Plain).trim_end())]
    Refused(Vec<Diagnostic>),
}

impl Error {
    /// A failure to read `path`.
    pub fn read(path: &Path, source: io::Error) -> Self {
        Self::Io {
            action: "read",
            path: path.display().to_string(),
            source,
        }
    }

    /// A failure to write `path`.
    pub fn write(path: &Path, source: io::Error) -> Self {
        Self::Io {
            action: "write",
            path: path.display().to_string(),
            source,
        }
    }

    /// Input that is not well-formed at `place`.
    pub fn input(place: Location, message: impl Into<String>) -> Self {
        Self::Input(Box::new(
            Diagnostic::error(crate::codes::BAD_INPUT, message).at(place),
        ))
    }

    /// Input that is not well-formed, at no one line of the file `name`.
    pub fn in_file(name: &str, message: impl Into<String>) -> Self {
        Self::input(Location::new(name, 0, 0), message)
    }

    /// The input `name` has no target of its own, and none was given.
    pub fn no_target(name: &str) -> Self {
        let help =
            "name one with --target, such as `--target gfx942`; `wavegate targets` lists them";
        let error = Diagnostic::error(crate::codes::BAD_INPUT, "the input names no target");
        Self::Input(Box::new(
            error.at(Location::new(name, 0, 0)).with_help(help),
        ))
    }

    /// A job for one target was given `count`.
    pub fn several_targets(count: usize) -> Self {
        Self::Usage(format!(
            "this takes one target, not {count}; name it with --target"
        ))
    }

    /// There is no diagnostic code `code`.
    pub fn unknown_code(code: &str) -> Self {
        Self::Usage(format!(
            "there is no code `{code}`; `wavegate explain` lists them"
        ))
    }

    /// The same failure as diagnostics, for reports that programs read.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let plain = || Diagnostic::error(crate::codes::BAD_INPUT, self.to_string());
        match self {
            Self::Refused(diagnostics) => diagnostics.clone(),
            Self::Input(diagnostic) => vec![(**diagnostic).clone()],
            Self::Io { path, .. } => vec![plain().at(Location::new(path, 0, 0))],
            Self::Usage(_) | Self::Tool(_) | Self::Interrupted => vec![plain()],
        }
    }
}

impl From<wavegate_gpu::TargetError> for Error {
    fn from(error: wavegate_gpu::TargetError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<wavegate_toolchain::Error> for Error {
    fn from(error: wavegate_toolchain::Error) -> Self {
        match error {
            wavegate_toolchain::Error::Interrupted => Self::Interrupted,
            other => Self::Tool(other.to_string()),
        }
    }
}

impl From<wavegate_probe::Error> for Error {
    fn from(error: wavegate_probe::Error) -> Self {
        match error {
            wavegate_probe::Error::Toolchain(error) => error.into(),
            other => Self::Tool(other.to_string()),
        }
    }
}
