//! Reads LLVM IR text by recursive descent. This file holds the cursor; each part of the grammar has its own.

mod attributes;
mod body;
mod constants;
mod instructions;
mod lexer;
mod metadata;
mod top;
mod types;

use std::borrow::Cow;
use std::str::FromStr;

use lexer::Token;
use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use crate::span::content_start;
use crate::{ConstId, Fault, FaultKind, LineColumn, LineIndex, MetadataId, Module, Span, TypeId};

/// The longest text that is read.
pub const MAX_BYTES: usize = 1 << 30;
/// How deeply types, constants and metadata may nest.
pub const MAX_NESTING: usize = 200;

/// Why a text is not LLVM IR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", position.line, position.column)]
pub struct SyntaxError {
    /// What is wrong.
    pub message: String,
    /// Where.
    pub position: LineColumn,
    /// The text of that line.
    pub line: String,
}

/// Reads a module.
pub fn parse(text: impl Into<String>) -> Result<Module, SyntaxError> {
    let text = text.into();
    if text.len() > MAX_BYTES {
        let message = format!("the text is over the limit of {} MiB", MAX_BYTES >> 20);
        return Err(SyntaxError {
            message,
            position: LineColumn { line: 1, column: 1 },
            line: String::new(),
        });
    }
    match Parser::new(&text).module() {
        Ok(module) => Ok(Module {
            source: text,
            ..module
        }),
        Err(stop) => {
            let lines = LineIndex::new(&text);
            let position = lines.position(&text, stop.at);
            let line = lines
                .line(&text, position.line)
                .map_or("", |span| &text[span.range()]);
            Err(SyntaxError {
                message: stop.message,
                position,
                line: line.to_owned(),
            })
        }
    }
}

struct Stop {
    at: u32,
    message: String,
}

type Parsed<T> = Result<T, Box<Stop>>;

struct Parser<'t> {
    text: &'t str,
    lexer: Lexer<'t, Token>,
    token: Token,
    span: Span,
    /// Where the token before the current one ends.
    previous_end: u32,
    depth: usize,
    /// The number that the next unnamed global takes.
    numbered_globals: u32,
    module: Module,
    /// Each identified struct, with its first use while it has no definition.
    named_types: FxHashMap<Cow<'t, str>, (TypeId, Option<Span>)>,
    /// Each numbered node, with its first use while it has no definition.
    nodes: FxHashMap<u32, (MetadataId, Option<Span>)>,
    scalars: FxHashMap<(TypeId, u8, u128), ConstId>,
    scope: body::Scope<'t>,
}

impl<'t> Parser<'t> {
    fn new(text: &'t str) -> Self {
        let mut lexer = Token::lexer(text.as_bytes());
        lexer.bump(content_start(text) as usize);
        Self {
            text,
            lexer,
            token: Token::End,
            span: Span::default(),
            previous_end: 0,
            depth: 0,
            numbered_globals: 0,
            module: Module::default(),
            named_types: FxHashMap::default(),
            nodes: FxHashMap::default(),
            scalars: FxHashMap::default(),
            scope: body::Scope::default(),
        }
    }

    /// Moves on, and returns the span of the token that was current.
    fn advance(&mut self) -> Parsed<Span> {
        let passed = self.span;
        let next = self.lexer.next();
        let range = self.lexer.span();
        self.previous_end = passed.end;
        self.span = Span::new(range.start as u32, range.end as u32);
        match next {
            Some(Ok(token)) => self.token = token,
            None => (self.token, self.span) = (Token::End, Span::new(passed.end, passed.end)),
            Some(Err(())) => {
                let rest = self.text.get(range.start..).unwrap_or_default();
                // The lexer takes the `2x` of `[2x i32]` for the start of a label, and cannot go back.
                let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
                if after_digits.len() < rest.len() && after_digits.starts_with('x') {
                    let end = self.text.len() - after_digits.len();
                    self.lexer = Token::lexer(self.text.as_bytes());
                    self.lexer.bump(end);
                    self.token = Token::Integer;
                    self.span.end = end as u32;
                    return Ok(passed);
                }
                let message = match rest.trim_start_matches(['%', '@']).starts_with('"') {
                    true => "this string never ends; the text may be cut short".to_owned(),
                    false => {
                        format!(
                            "unexpected character {:?} in LLVM IR",
                            rest.chars().next().unwrap_or(' ')
                        )
                    }
                };
                return stop(self.span, message);
            }
        }
        Ok(passed)
    }

    fn current(&self) -> &'t str {
        self.slice(self.span)
    }

    fn slice(&self, span: Span) -> &'t str {
        &self.text[span.range()]
    }

    /// The current word, or nothing if the token is no word.
    fn word(&self) -> &'t str {
        if self.token == Token::Word {
            self.current()
        } else {
            ""
        }
    }

    fn at(&self, mark: u8) -> bool {
        self.token == Token::Mark && self.text.as_bytes()[self.span.start as usize] == mark
    }

    /// The kind and the text of the token after the current one.
    fn peek(&self) -> (Option<Token>, &'t [u8]) {
        let mut ahead = self.lexer.clone();
        (ahead.next().and_then(Result::ok), ahead.slice())
    }

    fn starts_line(&self) -> bool {
        self.text.as_bytes()[self.previous_end as usize..self.span.start as usize].contains(&b'\n')
    }

    fn eat(&mut self, mark: u8) -> Parsed<bool> {
        if self.at(mark) {
            self.advance().map(|_| true)
        } else {
            Ok(false)
        }
    }

    fn eat_word(&mut self, word: &str) -> Parsed<bool> {
        if self.word() == word {
            self.advance().map(|_| true)
        } else {
            Ok(false)
        }
    }

    fn mark(&mut self, mark: u8) -> Parsed<Span> {
        if self.at(mark) {
            self.advance()
        } else {
            self.expected(&format!("`{}`", char::from(mark)))
        }
    }

    fn keyword(&mut self, word: &str) -> Parsed<Span> {
        if self.word() == word {
            self.advance()
        } else {
            self.expected(&format!("`{word}`"))
        }
    }

    fn take(&mut self, token: Token, what: &str) -> Parsed<Span> {
        if self.token == token {
            self.advance()
        } else {
            self.expected(what)
        }
    }

    /// A word that `read` knows.
    fn one_of<T>(&mut self, what: &str, read: impl Fn(&str) -> Option<T>) -> Parsed<T> {
        let Some(value) = read(self.word()) else {
            return self.expected(what);
        };
        self.advance().map(|_| value)
    }

    fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let span = self.take(Token::Integer, "a number")?;
        self.slice(span)
            .parse()
            .or_else(|_| stop(span, "this number is out of range"))
    }

    /// The number after the sigil of the current token.
    fn sigil_number(&mut self) -> Parsed<u32> {
        let span = self.advance()?;
        self.slice(span)[1..]
            .parse()
            .or_else(|_| stop(span, "this number is out of range"))
    }

    /// A string's span, without its quotes.
    fn string(&mut self) -> Parsed<Span> {
        self.take(Token::String, "a string")
            .map(|span| Span::new(span.start + 1, span.end - 1))
    }

    /// The name in a token that starts with a sigil.
    fn name(&self, span: Span) -> Cow<'t, str> {
        unquote(&self.slice(span)[1..])
    }

    fn since(&self, start: Span) -> Span {
        Span::new(start.start, self.previous_end.max(start.start))
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.at(close) {
            if !items.is_empty() && !self.eat(b',')? {
                return self.expected(&format!("`,` or `{}`", char::from(close)));
            }
            items.push(item(self)?);
        }
        self.advance().map(|_| items)
    }

    /// Skips one token, or a whole bracketed group.
    fn skip_balanced(&mut self) -> Parsed<()> {
        let mut open = 0_usize;
        loop {
            match (self.token, self.current()) {
                (Token::End, _) => return self.expected("a closing bracket"),
                (Token::Mark, "(" | "[" | "{") => open += 1,
                (Token::Mark, ")" | "]" | "}") if open == 0 => return self.expected("a value"),
                (Token::Mark, ")" | "]" | "}") => open -= 1,
                _ => {}
            }
            self.advance()?;
            if open == 0 {
                return Ok(());
            }
        }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_NESTING {
            return too_deep(self.span);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        if self.token == Token::End {
            return stop(
                self.span,
                format!("expected {what}, but the text ends here; it may be cut short"),
            );
        }
        let found: String = self.current().chars().take(40).collect();
        stop(
            self.span,
            format!(
                "expected {what}, found `{}`",
                found.lines().next().unwrap_or_default()
            ),
        )
    }

    fn fault(&mut self, kind: FaultKind, span: Span, message: String) {
        self.module.faults.push(Fault {
            kind,
            span,
            message,
            function: self.scope.function,
            inst: None,
        });
    }
}

fn stop<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(Stop {
        at: span.start,
        message: message.into(),
    }))
}

fn too_deep<T>(span: Span) -> Parsed<T> {
    stop(
        span,
        format!("this nests deeper than the limit of {MAX_NESTING} levels"),
    )
}

fn unquote(name: &str) -> Cow<'_, str> {
    name.strip_prefix('"')
        .and_then(|name| name.strip_suffix('"'))
        .map_or(name.into(), unescape_text)
}

/// The bytes of a string with its `\XX` and `\\` escapes decoded.
fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let digits = after
            .get(..2)
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let (byte, length) = match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => (byte, 2),
            None => (b'\\', usize::from(after.starts_with('\\'))),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    bytes
}

pub(crate) fn unescape_text(text: &str) -> Cow<'_, str> {
    if text.contains('\\') {
        String::from_utf8_lossy(&unescape(text)).into_owned().into()
    } else {
        text.into()
    }
}
