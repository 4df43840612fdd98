//! Attribute lists. Any word can be an attribute, so each kind of list says which words end it.

use super::constants::starts_constant;
use super::instructions::starts_instruction;
use super::top::starts_statement;
use super::{Parsed, Parser, Token};
use crate::attribute::Entry;
use crate::{Attributes, Span};

/// What follows a list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Before {
    Type,
    Value,
    /// The next instruction, or the rest of an `invoke`.
    Instruction,
    /// A body, an attachment, a comma or the next statement.
    Statement,
    /// `global`, `constant`, `alias` or `ifunc`.
    Kind,
}

impl Parser<'_> {
    pub(super) fn attributes(&mut self, before: Before) -> Parsed<Attributes> {
        let start = self.module.attribute_entries.len() as u32;
        loop {
            let entry = match self.token {
                Token::Group => Entry::Group(self.sigil_number()?),
                Token::String => self.string_attribute()?,
                Token::Word if !self.ends_attributes(before) => self.word_attribute()?,
                _ => {
                    return Ok(Attributes {
                        start,
                        end: self.module.attribute_entries.len() as u32,
                    });
                }
            };
            self.module.attribute_entries.push(entry);
        }
    }

    fn ends_attributes(&self, before: Before) -> bool {
        let word = self.word();
        match before {
            Before::Type => self.word_is_type(),
            Before::Value => starts_constant(word),
            Before::Instruction => self.starts_line() || word == "to" || starts_instruction(word),
            Before::Statement => starts_statement(word),
            Before::Kind => matches!(word, "global" | "constant" | "alias" | "ifunc"),
        }
    }

    fn string_attribute(&mut self) -> Parsed<Entry> {
        let start = self.span;
        let name = self.string()?;
        let value = if self.eat(b'=')? {
            self.string()?
        } else {
            Span::new(name.end, name.end)
        };
        Ok(Entry::Plain {
            name,
            value,
            span: self.since(start),
        })
    }

    fn word_attribute(&mut self) -> Parsed<Entry> {
        let name = self.advance()?;
        let value = match self.slice(name) {
            _ if self.at(b'(') => {
                let open = self.span;
                self.skip_balanced()?;
                Span::new(open.end, self.previous_end - 1)
            }
            _ if self.eat(b'=')? => self.advance()?,
            "align" | "cc" => self.take(Token::Integer, "a number")?,
            "section" | "partition" | "gc" | "code_model" => self.string()?,
            "prefix" | "prologue" | "personality" => self.typed_operand()?.span,
            _ => Span::new(name.end, name.end),
        };
        Ok(Entry::Plain {
            name,
            value,
            span: self.since(name),
        })
    }

    /// The names and values of `list`, without those of its groups.
    pub(super) fn written(&self, list: Attributes) -> impl Iterator<Item = (&str, &str)> {
        self.module.attribute_entries[list.start as usize..list.end as usize]
            .iter()
            .filter_map(|entry| match *entry {
                Entry::Plain { name, value, .. } => Some((self.slice(name), self.slice(value))),
                Entry::Group(_) => None,
            })
    }
}
