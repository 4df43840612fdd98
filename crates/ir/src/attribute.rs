//! Attributes, kept as the text that spells them, so that unknown ones are carried along.

use crate::{Module, Span};

/// A list of attributes. Read it with [`Module::attributes`] or [`Module::attribute`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// `attributes #0 = { ... }`
#[derive(Clone, Copy, Debug)]
pub struct AttributeGroup {
    /// What it holds.
    pub attributes: Attributes,
    /// The whole definition.
    pub span: Span,
}

/// One entry of a list, as stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Entry {
    Plain { name: Span, value: Span, span: Span },
    Group(u32),
}

/// `nounwind`, `align 4`, `memory(argmem: read)` or `"target-cpu"="gfx942"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'m> {
    /// The name, without quotes.
    pub name: &'m str,
    /// The value as written, without quotes or parentheses; empty if there is none.
    pub value: &'m str,
    /// Where the value is.
    pub value_span: Span,
    /// The whole attribute.
    pub span: Span,
}

impl Module {
    fn entries(&self, list: Attributes) -> &[Entry] {
        &self.attribute_entries[list.start as usize..list.end as usize]
    }

    /// The attributes of `list`, with those of the groups that it names.
    pub fn attributes(&self, list: Attributes) -> impl Iterator<Item = Attribute<'_>> {
        let expanded = self.entries(list).iter().flat_map(|entry| match entry {
            Entry::Plain { .. } => std::slice::from_ref(entry),
            Entry::Group(number) => self
                .attribute_groups
                .get(number)
                .map_or(&[][..], |group| self.entries(group.attributes)),
        });
        expanded.filter_map(|entry| match *entry {
            Entry::Plain { name, value, span } => Some(Attribute {
                name: self.text(name),
                value: self.text(value),
                value_span: value,
                span,
            }),
            Entry::Group(_) => None,
        })
    }

    /// The attribute called `name`. As in LLVM, the last one written counts.
    pub fn attribute(&self, list: Attributes, name: &str) -> Option<Attribute<'_>> {
        self.attributes(list)
            .filter(|attribute| attribute.name == name)
            .last()
    }

    /// The offset at which further attributes of `function` can be inserted: before its `section`, `align`
    /// and the like.
    pub fn attributes_end(&self, function: &crate::Function) -> u32 {
        const LATER: [&str; 8] = [
            "section",
            "partition",
            "comdat",
            "align",
            "gc",
            "prefix",
            "prologue",
            "personality",
        ];
        let later = self
            .entries(function.attributes)
            .iter()
            .find_map(|entry| match *entry {
                Entry::Plain { name, span, .. } if LATER.contains(&self.text(name)) => {
                    Some(span.start - 1)
                }
                _ => None,
            });
        later.unwrap_or(function.header.end)
    }
}
