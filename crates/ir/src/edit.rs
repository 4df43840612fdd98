//! Changes a module by editing its text, so that all else keeps its bytes.

use std::fmt::Write;

use crate::build::{Line, Written};
use crate::{Inst, Module, Span};

/// Two different edits of the same text, which is a bug of whoever made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("two edits overlap at line {line}")]
pub struct Overlap {
    /// The line, from 1, at which the later one starts.
    pub line: u32,
}

/// Collects replacements in one module's text.
#[derive(Debug)]
pub struct Editor<'m> {
    module: &'m Module,
    edits: Vec<(Span, String)>,
}

impl<'m> Editor<'m> {
    /// An editor with no edit.
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            edits: Vec::new(),
        }
    }

    /// Replaces `span`. Of two edits that overlap, the one that starts first stands.
    pub fn replace(&mut self, span: Span, text: impl Into<String>) {
        self.edits.push((span, text.into()));
    }

    /// Inserts `text` at byte `offset`, after earlier insertions there.
    pub fn insert(&mut self, offset: u32, text: impl Into<String>) {
        self.replace(Span::new(offset, offset), text);
    }

    /// Adds a line at the end.
    pub fn append(&mut self, line: &str) {
        self.insert(self.module.source().len() as u32, format!("{line}\n"));
    }

    /// Puts `instructions` before `inst`.
    pub fn insert_before(&mut self, inst: &Inst, instructions: &[Line]) {
        if !instructions.is_empty() {
            self.insert(inst.span.start, joined(instructions) + "\n  ");
        }
    }

    /// Puts `instructions` in the place of `inst`. With none, its line goes too, if it stands alone there.
    pub fn replace_inst(&mut self, inst: &Inst, instructions: &[Line]) {
        let source = self.module.source();
        let mut span = inst.span;
        let before = source[..span.start as usize].trim_end_matches([' ', '\t']);
        let ends_line = source[span.end as usize..].starts_with(['\r', '\n']);
        if instructions.is_empty() && before.ends_with('\n') && ends_line {
            let previous_line = &before[..before.len() - 1];
            span.start = previous_line.trim_end_matches('\r').len() as u32;
        }
        self.replace(span, joined(instructions));
    }

    /// Adds at the end what a builder has written at the top level.
    pub fn append_written(&mut self, written: &Written) {
        let definitions = written.definitions.iter().map(Line::to_string);
        let declarations = written.declarations.iter().cloned();
        for line in declarations
            .chain(definitions)
            .chain(written.metadata.clone())
        {
            self.append(&line);
        }
    }

    /// The edited text, unless two edits overlap. The same replacement made twice counts once.
    pub fn finish_without_overlap(mut self) -> Result<String, Overlap> {
        self.edits.sort_by_key(|(span, _)| *span);
        for pair in self.edits.windows(2) {
            let later = pair[1].0;
            if later.start < pair[0].0.end && pair[0] != pair[1] {
                let line = self.module.position(later).line;
                return Err(Overlap { line });
            }
        }
        Ok(self.finish())
    }

    /// The edited text. New lines end as the text's first does.
    pub fn finish(mut self) -> String {
        let source = self.module.source();
        let is_crlf = source
            .split_once('\n')
            .is_some_and(|(first, _)| first.ends_with('\r'));
        self.edits.sort_by_key(|(span, _)| *span);
        let mut text = String::with_capacity(source.len());
        let mut copied = 0;
        for (span, mut new) in self.edits {
            if (span.start as usize) < copied {
                continue;
            }
            text += &source[copied..span.start as usize];
            copied = span.end as usize;
            if span.start as usize == source.len() && !text.is_empty() && !text.ends_with('\n') {
                new.insert(0, '\n');
            }
            text += &if is_crlf {
                new.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                new
            };
        }
        text + &source[copied..]
    }
}

/// The lines, to start where an instruction starts: after its indentation.
fn joined(instructions: &[Line]) -> String {
    let lines: Vec<String> = instructions.iter().map(Line::to_string).collect();
    lines.join("\n").trim_start().to_owned()
}

/// `text` as it stands between the quotes of an LLVM string.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for byte in text.bytes() {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "\\{byte:02X}");
        }
    }
    escaped
}

/// `name` as it stands after `%` or `@`: in quotes unless it needs none.
pub fn quote_name(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| !c.is_ascii_digit())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-$._".contains(c));
    if is_plain {
        name.to_owned()
    } else {
        format!("\"{}\"", escape(name))
    }
}
