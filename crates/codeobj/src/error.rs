//! Why a file could not be read.

use std::io;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is of no kind that can hold GPU code.
    #[error("this is no code object, offload bundle, executable, library or wheel")]
    UnknownKind,
    /// A part of the file contradicts its format.
    #[error("{part} is damaged: {cause}")]
    Damaged {
        /// The part, such as `an offload bundle`.
        part: &'static str,
        /// What is wrong with it.
        cause: String,
    },
    /// A size or count is past one of [`crate::limits`].
    #[error("{what} is over the limit of {limit}")]
    OverLimit {
        /// What was measured.
        what: &'static str,
        /// The most that is read.
        limit: u64,
    },
    /// The system could not read the file.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn damaged(part: &'static str, cause: impl ToString) -> Self {
        Self::Damaged {
            part,
            cause: cause.to_string(),
        }
    }

    /// Blames a failed read on `part`, unless the system itself failed or a limit was met.
    pub(crate) fn within(self, part: &'static str) -> Self {
        let Self::Io(error) = self else {
            return self;
        };
        match error.downcast::<Self>() {
            Ok(own) => own,
            Err(error) if error.raw_os_error().is_some() => Self::Io(error),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Self::damaged(part, "it is cut short")
            }
            Err(error) => Self::damaged(part, error),
        }
    }
}
