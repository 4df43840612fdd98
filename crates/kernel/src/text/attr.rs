//! Attributes in the text form, in both directions.

use std::fmt::{self, Write};

use crate::attr::{Attr, Attrs};

/// How deep lists and maps may nest.
const MAX_DEPTH: usize = 32;

impl fmt::Display for Attr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "i:{value}"),
            Self::HugeInt(digits) => write!(f, "i:{digits}"),
            Self::Float(value) => write!(f, "f:{}", python_repr(*value)),
            Self::Bool(value) => write!(f, "b:{value}"),
            Self::Text(text) => write!(f, "s:{}", Quoted(text)),
            Self::List(items) => {
                let items: Vec<String> = items.iter().map(Attr::to_string).collect();
                write!(f, "l:[ {} ]", items.join(", "))
            }
            Self::Map(map) => Map(map).fmt(f),
        }
    }
}

/// Prints a map with its braces.
pub(super) struct Map<'a>(pub &'a Attrs);

impl fmt::Display for Map<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('{')?;
        for (position, (key, value)) in self.0.iter().enumerate() {
            write!(
                f,
                "{} {key} = {value}",
                if position == 0 { "" } else { "," }
            )?;
        }
        f.write_str(" }")
    }
}

/// Prints a string with its quotes and the format's four escapes.
pub(super) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '\\' | '"' => write!(f, "\\{character}")?,
                '\n' => f.write_str("\\n")?,
                '\t' => f.write_str("\\t")?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}

/// Python's `repr`: Rust's shortest digits, with a signed exponent of at least two digits.
fn python_repr(value: f64) -> String {
    let text = format!("{value:?}").to_lowercase();
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(magnitude) => format!("{digits}e-{magnitude:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}

/// The unread rest of one line.
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Takes `token` if it comes next, after any blanks.
    pub fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0
            .strip_prefix(token)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.expected(&format!("`{token}`")))
        }
    }

    pub fn expect_end(&self) -> Result<(), String> {
        if self.0.trim().is_empty() {
            Ok(())
        } else {
            Err(self.expected("the end of the line"))
        }
    }

    /// The complaint that something else comes next.
    pub fn expected(&self, what: &str) -> String {
        match self.0.trim().chars().take(24).collect::<String>().as_str() {
            "" => format!("expected {what}, found the end of the line"),
            found => format!("expected {what}, found `{}`", found.escape_debug()),
        }
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self
            .0
            .split_at(self.0.find(|c| !keep(c)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// A map if one comes next, else an empty one.
    pub fn optional_map(&mut self) -> Result<Attrs, String> {
        if self.eat("{") {
            self.map(0)
        } else {
            Ok(Attrs::new())
        }
    }

    fn map(&mut self, depth: usize) -> Result<Attrs, String> {
        let entries = self.sequence("}", |cursor| {
            let key = cursor.key()?;
            cursor.expect("=")?;
            Ok((key.to_owned(), cursor.attr(depth)?))
        })?;
        Ok(entries.into_iter().collect())
    }

    fn key(&mut self) -> Result<&'a str, String> {
        self.0 = self.0.trim_start();
        if !self
            .0
            .starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            return Err(self.expected("an attribute name"));
        }
        Ok(self.take_while(|c| c.is_ascii_alphanumeric() || c == '_'))
    }

    fn sequence<T>(
        &mut self,
        close: &str,
        item: impl Fn(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn attr(&mut self, depth: usize) -> Result<Attr, String> {
        if depth >= MAX_DEPTH {
            Err(format!("attributes nest more than {MAX_DEPTH} deep"))
        } else if self.eat("i:") {
            self.word("an integer", parse_integer)
        } else if self.eat("f:") {
            self.word("a number", |word| word.parse().ok().map(Attr::Float))
        } else if self.eat("b:") {
            self.word("`true` or `false`", |word| {
                word.parse().ok().map(Attr::Bool)
            })
        } else if self.eat("s:") {
            self.string().map(Attr::Text)
        } else if self.eat("l:") {
            self.expect("[")?;
            self.sequence("]", |cursor| cursor.attr(depth + 1))
                .map(Attr::List)
        } else if self.eat("{") {
            self.map(depth + 1).map(Attr::Map)
        } else {
            Err(self.expected("a value that starts with `i:`, `f:`, `b:`, `s:`, `l:` or `{`"))
        }
    }

    fn word(&mut self, what: &str, parse: fn(&str) -> Option<Attr>) -> Result<Attr, String> {
        let before = Cursor(self.0);
        parse(self.take_while(|c| !", \t}]".contains(c))).ok_or_else(|| before.expected(what))
    }

    pub fn string(&mut self) -> Result<String, String> {
        self.expect("\"")?;
        let mut text = String::new();
        let mut characters = self.0.chars();
        while let Some(character) = characters.next() {
            match character {
                '"' => {
                    self.0 = characters.as_str();
                    return Ok(text);
                }
                '\\' => text.extend(characters.next().map(|escaped| match escaped {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                })),
                other => text.push(other),
            }
        }
        Err("a string has no closing quote".to_owned())
    }
}

fn parse_integer(word: &str) -> Option<Attr> {
    let digits = word.strip_prefix('-').unwrap_or(word);
    let is_decimal = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    word.parse()
        .ok()
        .map(Attr::Int)
        .or_else(|| is_decimal.then(|| Attr::HugeInt(word.to_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_python_does() {
        let reprs = "0.0 -0.0 1.5 0.0001 1e-05 1.5e-07 9999999999999998.0 1e+16 1.25e+300 5e-324 inf -inf nan";
        for repr in reprs.split(' ') {
            assert_eq!(python_repr(repr.parse().unwrap()), repr);
        }
    }
}
