//! Why a call could not do its job.

use std::fmt;

use crate::Diagnostic;

/// Why a call could not do its job. It prints as the command would.
#[derive(Debug)]
pub struct Error(wavegate_driver::Error);

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The kernel has a fault, or the compiler failed on it.
    IllegalKernel,
    /// The text is not LLVM IR for an AMD GPU.
    Input,
    /// The options name something unknown, or ask what was not measured.
    Usage,
    /// A compiler, the worker or a file cannot be used.
    Tool,
}

impl Error {
    pub(crate) fn new(inner: wavegate_driver::Error) -> Self {
        Self(inner)
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        use wavegate_driver::Error::*;
        match self.0 {
            Refused(_) => ErrorKind::IllegalKernel,
            Input(_) => ErrorKind::Input,
            Usage(_) => ErrorKind::Usage,
            Io { .. } | Tool(_) | Interrupted => ErrorKind::Tool,
        }
    }

    /// The same failure as diagnostics, of which there is at least one.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.0.diagnostics().into_iter().map(Diagnostic).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}
