//! Metadata nodes and attachments.

use super::{Parsed, Parser, Token, stop};
use crate::{Attachment, Metadata, MetadataField, MetadataId, MetadataNode, Span};

impl Parser<'_> {
    /// `!7 = ...`
    pub(super) fn node_definition(&mut self) -> Parsed<()> {
        let start = self.span;
        let number = self.sigil_number()?;
        self.mark(b'=')?;
        let id = self.numbered_node(number, start);
        if self
            .nodes
            .insert(number, (id, None))
            .is_some_and(|(_, first_use)| first_use.is_none())
        {
            return stop(start, format!("`!{number}` is defined twice"));
        }
        self.module.metadata[id] = self.node_body()?;
        Ok(())
    }

    /// `!name = !{...}`
    pub(super) fn named_definition(&mut self) -> Parsed<()> {
        let name = self.advance()?;
        self.mark(b'=')?;
        let node = self.node()?;
        self.module
            .named_nodes
            .push((Span::new(name.start + 1, name.end), node));
        Ok(())
    }

    /// `!name NODE`
    pub(super) fn attachment(&mut self) -> Parsed<Attachment> {
        let name = self.take(Token::MetadataName, "metadata")?;
        Ok(Attachment {
            name: Span::new(name.start + 1, name.end),
            node: self.node()?,
            span: self.since(name),
        })
    }

    /// What follows the type `metadata` in a call.
    pub(super) fn metadata_argument(&mut self) -> Parsed<Option<MetadataId>> {
        if self.word_is_type() || self.token == Token::Local || self.at(b'<') {
            return self.opaque_value().map(|_| None);
        }
        Ok(match self.field_value(true)? {
            Metadata::Node(node) => Some(node),
            _ => None,
        })
    }

    fn numbered_node(&mut self, number: u32, used_at: Span) -> MetadataId {
        let nodes = &mut self.module.metadata;
        self.nodes
            .entry(number)
            .or_insert_with(|| (nodes.push(MetadataNode::default()), Some(used_at)))
            .0
    }

    fn node(&mut self) -> Parsed<MetadataId> {
        if self.token == Token::MetadataNumber {
            let span = self.span;
            return self
                .sigil_number()
                .map(|number| self.numbered_node(number, span));
        }
        let node = self.nested(Self::node_body)?;
        Ok(self.module.metadata.push(node))
    }

    fn node_body(&mut self) -> Parsed<MetadataNode> {
        let start = self.span;
        self.eat_word("distinct")?;
        let is_tuple = self.token != Token::MetadataName;
        let kind = if is_tuple {
            self.mark(b'!')?
        } else {
            self.advance()?
        };
        self.mark(if is_tuple { b'{' } else { b'(' })?;
        let fields = self.list(if is_tuple { b'}' } else { b')' }, |parser| {
            let key = if parser.token == Token::Label {
                parser.advance()?
            } else {
                Span::new(0, 1)
            };
            Ok(MetadataField {
                key: Span::new(key.start, key.end - 1),
                value: parser.field_value(is_tuple)?,
            })
        })?;
        Ok(MetadataNode {
            kind: Span::new(kind.start + 1, kind.end),
            fields: fields.into(),
            span: self.since(start),
        })
    }

    fn field_value(&mut self, in_tuple: bool) -> Parsed<Metadata> {
        match self.token {
            Token::MetadataNumber | Token::MetadataName => self.node().map(Metadata::Node),
            Token::String => self.string().map(Metadata::String),
            Token::Mark if self.at(b'!') && self.peek().0 == Some(Token::String) => self
                .advance()
                .and_then(|_| self.string())
                .map(Metadata::String),
            _ if self.at(b'!') || self.word() == "distinct" => self.node().map(Metadata::Node),
            _ if in_tuple && self.word() != "null" => {
                self.nested(Self::typed_operand).map(Metadata::Value)
            }
            _ => self.opaque_value().map(Metadata::Text),
        }
    }

    /// Everything up to the next comma or closing bracket.
    fn opaque_value(&mut self) -> Parsed<Span> {
        let start = self.span;
        let mut in_vector = 0;
        loop {
            in_vector += i32::from(self.at(b'<')) - i32::from(self.at(b'>'));
            self.skip_balanced()?;
            if (self.at(b',') && in_vector <= 0) || self.at(b')') || self.at(b'}') {
                return Ok(self.since(start));
            }
        }
    }
}
