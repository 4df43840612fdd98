//! Why probing could not go on.

use std::io;
use std::path::PathBuf;

/// Why probing could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The compiler could not be asked.
    #[error(transparent)]
    Toolchain(#[from] wavegate_toolchain::Error),
    /// A file could not be used.
    #[error("cannot use {}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The request cannot be met.
    #[error("{0}")]
    Request(String),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
