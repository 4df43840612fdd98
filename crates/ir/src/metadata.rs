//! Metadata. Every node has one shape, a kind and a list of fields, so unknown kinds need no code.

use std::borrow::Cow;

use cranelift_entity::entity_impl;

use crate::{Module, Operand, Span};

/// A metadata node of one module. It is not the number in the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MetadataId(u32);
entity_impl!(MetadataId, "node");

/// `!{...}` or `!DIKind(...)`.
#[derive(Clone, Debug, Default)]
pub struct MetadataNode {
    /// `DILocation`, `DIFile` and so on; empty for a tuple.
    pub kind: Span,
    /// Its fields, in order.
    pub fields: Box<[MetadataField]>,
    /// Its text, without the `!N =` before it.
    pub span: Span,
}

/// One element of a node.
#[derive(Clone, Copy, Debug)]
pub struct MetadataField {
    /// The name before the colon; empty in a tuple.
    pub key: Span,
    /// The value.
    pub value: Metadata,
}

/// The value of a field.
#[derive(Clone, Copy, Debug)]
pub enum Metadata {
    /// Another node.
    Node(MetadataId),
    /// A string, without its quotes. [`Module::string`] decodes it.
    String(Span),
    /// A constant or global.
    Value(Operand),
    /// Anything else, as written: a number, `null`, `DW_TAG_member`, flags.
    Text(Span),
}

/// `!tbaa !3` on an instruction or a global.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// The name, without its `!`.
    pub name: Span,
    /// The node attached.
    pub node: MetadataId,
    /// Name and node, without the comma before them.
    pub span: Span,
}

impl Module {
    /// The node that `attachments` give for `name` (`"tbaa"`).
    pub fn attachment(&self, attachments: &[Attachment], name: &str) -> Option<MetadataId> {
        attachments
            .iter()
            .find(|attachment| self.text(attachment.name) == name)
            .map(|found| found.node)
    }

    /// The nodes listed by the named metadata `name` (`"llvm.ident"`).
    pub fn named_metadata(&self, name: &str) -> impl Iterator<Item = MetadataId> {
        let lists = self
            .named_nodes
            .iter()
            .filter(move |(span, _)| self.text(*span) == name);
        lists
            .flat_map(|(_, list)| &self.metadata[*list].fields)
            .filter_map(|field| match field.value {
                Metadata::Node(node) => Some(node),
                _ => None,
            })
    }

    /// The field `key` of a specialised node. The empty key gives a tuple's first element.
    pub fn field(&self, node: MetadataId, key: &str) -> Option<Metadata> {
        self.metadata[node]
            .fields
            .iter()
            .find(|field| self.text(field.key) == key)
            .map(|field| field.value)
    }

    /// The field `key`, if it is a node.
    pub fn node_field(&self, node: MetadataId, key: &str) -> Option<MetadataId> {
        match self.field(node, key)? {
            Metadata::Node(found) => Some(found),
            _ => None,
        }
    }

    /// The field `key`, if it is a string.
    pub fn string_field(&self, node: MetadataId, key: &str) -> Option<Cow<'_, str>> {
        match self.field(node, key)? {
            Metadata::String(span) => Some(self.string(span)),
            _ => None,
        }
    }

    /// The field `key`, if it is a number.
    pub fn number_field(&self, node: MetadataId, key: &str) -> Option<u32> {
        match self.field(node, key)? {
            Metadata::Text(span) => self.text(span).parse().ok(),
            _ => None,
        }
    }

    /// The value of the integer module flag `name` (`"amdhsa_code_object_version"`).
    pub fn module_flag(&self, name: &str) -> Option<u128> {
        self.named_metadata("llvm.module.flags").find_map(|flag| {
            match &*self.metadata[flag].fields {
                [_, key, value] => match (key.value, value.value) {
                    (Metadata::String(key), Metadata::Value(value)) if self.text(key) == name => {
                        self.int(value.value)
                    }
                    _ => None,
                },
                _ => None,
            }
        })
    }
}
