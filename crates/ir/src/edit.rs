//! Changes a module by editing its text, so that all else keeps its bytes.

use std::fmt::Write;

use crate::{Module, Span};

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
