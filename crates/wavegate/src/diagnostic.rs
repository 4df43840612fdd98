//! Findings.

use std::fmt;

/// One finding, at one place, for one target. It prints as the command's human form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(pub(crate) wavegate_diagnostic::Diagnostic);

/// How grave a finding is, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// The compiler is not known, and only some versions fail.
    Note,
    /// It compiles and is very likely wrong, or the answer is unknown.
    Warning,
    /// The compiler will fail or emit a broken object.
    Error,
}

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location<'a> {
    /// The file's name.
    pub file: &'a str,
    /// From 1; 0 means the file as a whole.
    pub line: u32,
    /// From 1; 0 means the line as a whole.
    pub column: u32,
}

fn location(place: &wavegate_diagnostic::Location) -> Location<'_> {
    Location {
        file: &place.file,
        line: place.line,
        column: place.column,
    }
}

impl Diagnostic {
    /// The stable name of its kind, which `wavegate explain` describes.
    pub fn code(&self) -> &str {
        self.0.code
    }

    /// How grave it is.
    pub fn severity(&self) -> Severity {
        match self.0.severity {
            wavegate_diagnostic::Severity::Note => Severity::Note,
            wavegate_diagnostic::Severity::Warning => Severity::Warning,
            wavegate_diagnostic::Severity::Error => Severity::Error,
        }
    }

    /// What is wrong. The words may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The processor that it concerns.
    pub fn target(&self) -> Option<&str> {
        self.0.target.as_deref()
    }

    /// The LLVM versions that it concerns.
    pub fn llvm(&self) -> &[String] {
        &self.0.llvm
    }

    /// The function that holds it.
    pub fn function(&self) -> Option<&str> {
        self.0.function.as_deref()
    }

    /// Its place in the IR.
    pub fn ir(&self) -> Option<Location<'_>> {
        self.0.ir.as_ref().map(location)
    }

    /// The author's own line, where there is debug information.
    pub fn source(&self) -> Option<Location<'_>> {
        self.0.source.as_ref().map(location)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
