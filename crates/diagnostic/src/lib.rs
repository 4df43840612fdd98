//! The one diagnostic type of wavegate, and the forms in which it is printed.
//!
//! This crate knows no rule and reads no file: whoever makes a [`Diagnostic`] supplies the words
//! and the quoted line, so the command, the Rust API and Python all print the same text.

mod code;
mod concise;
mod demangle;
mod fold;
mod human;
mod json;
mod sarif;
pub mod words;

use std::fmt;

use serde::Serialize;

pub use code::{Code, Example, Invocation};
pub use concise::concise;
pub use demangle::demangle;
pub use human::{Style, human};
pub use json::{JSON_VERSION, json, versioned_json};
pub use sarif::sarif;

/// How sure and how grave a finding is. Ordered from least to most grave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The compiler is not known, and only some versions fail.
    Note,
    /// It compiles and is very likely wrong, or the answer is unknown.
    Warning,
    /// The compiler will fail or emit a broken object.
    Error,
}

impl Severity {
    /// The word that users see.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A place in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Location {
    /// The path as the user, or the debug information, spells it.
    pub file: String,
    /// From 1; 0 means the file as a whole.
    pub line: u32,
    /// From 1; 0 means the line as a whole.
    pub column: u32,
    /// The folder that a relative `file` starts from, where debug information names one.
    #[serde(skip)]
    pub directory: Option<String>,
    /// The path at which a source file was found, which may be beside the input.
    #[serde(skip)]
    pub found_at: Option<String>,
    /// The text of the line, for the human form to quote.
    #[serde(skip)]
    pub text: Option<String>,
}

impl Location {
    /// A place with no text to quote.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self {
            file: file.into(),
            line,
            column,
            ..Self::default()
        }
    }

    #[cfg(test)]
    fn with_text(mut self, line: impl Into<String>) -> Self {
        self.text = Some(line.into());
        self
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, self.column) {
            (0, _) => write!(f, "{}", self.file),
            (line, 0) => write!(f, "{}:{line}", self.file),
            (line, column) => write!(f, "{}:{line}:{column}", self.file),
        }
    }
}

/// One finding, at one place, for one target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Diagnostic {
    /// The stable name of the kind of finding, such as `unsupported-op`.
    pub code: &'static str,
    /// How grave it is.
    pub severity: Severity,
    /// What is wrong, in lower case and with no full stop.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Facts that explain it.
    pub notes: Vec<String>,
    /// The words beside the carets. The human form adds the function's name to them.
    #[serde(skip)]
    pub label: Option<String>,
    /// The processor that it concerns.
    pub target: Option<String>,
    /// The LLVM versions that it concerns.
    pub llvm: Vec<String>,
    /// The function that holds it.
    pub function: Option<String>,
    /// Its place in the input.
    pub ir: Option<Location>,
    /// The user's own source line, where there is debug information.
    pub source: Option<Location>,
    /// The library lines that were inlined at `source`, innermost first.
    pub inlined_from: Vec<Location>,
}

impl Diagnostic {
    /// A finding with no place yet.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            code,
            severity,
            message: message.into(),
            help: None,
            notes: Vec::new(),
            label: None,
            target: None,
            llvm: Vec::new(),
            function: None,
            ir: None,
            source: None,
            inlined_from: Vec::new(),
        }
    }

    /// A [`Severity::Error`].
    pub fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    /// A [`Severity::Warning`].
    pub fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, code, message)
    }

    /// Says what to do about it.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds a fact that explains it.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the words beside the carets.
    pub fn with_label(mut self, label: impl Into<String>) -> Self {
        self.label = Some(label.into());
        self
    }

    /// Names the processor that it concerns.
    pub fn with_target(mut self, target: impl Into<String>) -> Self {
        self.target = Some(target.into());
        self
    }

    /// Names the function that holds it.
    pub fn in_function(mut self, function: impl Into<String>) -> Self {
        self.function = Some(function.into());
        self
    }

    /// Places it in the input.
    pub fn at(mut self, ir: Location) -> Self {
        self.ir = Some(ir);
        self
    }

    /// Whether it is of the kind `code`.
    pub fn is(&self, code: &Code) -> bool {
        self.code == code.name
    }

    /// Whether the compiler will fail.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The place to show first: the user's source line, else the input's.
    pub fn place(&self) -> Option<&Location> {
        self.source.as_ref().or(self.ir.as_ref())
    }
}

/// The human form, without colour.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(human(std::slice::from_ref(self), Style::Plain).trim_end())
    }
}
