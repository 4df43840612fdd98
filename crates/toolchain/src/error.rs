//! Why a compiler could not be asked. A kernel that fails to compile is a verdict, not an error.

use std::{io, path::PathBuf};

/// Why a compiler could not be asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The worker program did not start.
    #[error("cannot start the worker {}: {source}", program.display())]
    Start {
        /// The program.
        program: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// No temporary file can be made.
    #[error("cannot write in the temporary folder {}, which TMPDIR chooses: {source}", std::env::temp_dir().display())]
    TemporaryFolder {
        /// What the system said.
        source: io::Error,
    },
    /// Something outside ended the compiler, which says nothing of the kernel.
    #[error("{compiler} was killed from outside by {signal}; the machine may be out of memory")]
    Killed {
        /// The compiler's name or path.
        compiler: String,
        /// The signal's name.
        signal: &'static str,
    },
    /// The worker program is something else, or another version.
    #[error("{} is not a worker of wavegate {}", .0.display(), env!("CARGO_PKG_VERSION"))]
    Version(PathBuf),
    /// The compiler cannot be loaded, or cannot do what was asked.
    #[error("cannot use {}: {reason}", path.display())]
    Unusable {
        /// The compiler's library or program.
        path: PathBuf,
        /// The cause.
        reason: String,
    },
    /// A name or path means no compiler.
    #[error("`{given}` is not a compiler that was found here, nor the path of one; {}",
        if known.is_empty() { "none was found".into() } else { format!("there are: {}", known.join(", ")) })]
    NotFound {
        /// What was asked for.
        given: String,
        /// The names of those that were found.
        known: Vec<String>,
    },
    /// The caller's interrupt flag was set.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Fails if `exit`, the shell status of `compiler`, says that something outside ended it.
    pub fn unless_killed(compiler: impl std::fmt::Display, exit: i32) -> Result<(), Self> {
        match crate::job::killing_signal(exit) {
            Some(signal) => Err(Self::Killed {
                compiler: compiler.to_string(),
                signal,
            }),
            None => Ok(()),
        }
    }
}
