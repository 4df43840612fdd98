//! Places in the text: byte ranges, and their lines and columns.

use std::ops::Range;

/// A range of bytes in a module's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes from `start` up to `end`.
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Self {
        Self::new(self.start, last.end)
    }

    /// The span as an index into the text.
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether it covers no text.
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A position as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LineColumn {
    /// The line, from 1.
    pub line: u32,
    /// The column in characters, from 1.
    pub column: u32,
}

/// Where each line of a text starts.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<u32>,
}

impl LineIndex {
    /// Indexes `text`. A byte-order mark is no part of the first line.
    pub fn new(text: &str) -> Self {
        let ends = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
        let later = ends
            .filter(|&at| !text[at..].starts_with("\r\n"))
            .map(|at| at as u32 + 1);
        Self {
            starts: std::iter::once(content_start(text)).chain(later).collect(),
        }
    }

    /// The position of byte `offset` of the indexed `text`.
    pub fn position(&self, text: &str, offset: u32) -> LineColumn {
        let line = self.starts.partition_point(|&start| start <= offset).max(1);
        let before = text
            .get(self.starts[line - 1] as usize..offset as usize)
            .unwrap_or_default();
        LineColumn {
            line: line as u32,
            column: before.chars().count() as u32 + 1,
        }
    }

    /// The span of `line` (from 1) of the indexed `text`, without its line ending.
    pub fn line(&self, text: &str, line: u32) -> Option<Span> {
        let start = *self.starts.get((line as usize).checked_sub(1)?)?;
        let content = text[start as usize..]
            .split(['\r', '\n'])
            .next()
            .unwrap_or_default();
        Some(Span::new(start, start + content.len() as u32))
    }
}

/// The offset of the first byte after any byte-order mark.
pub(crate) fn content_start(text: &str) -> u32 {
    (text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len()) as u32
}
