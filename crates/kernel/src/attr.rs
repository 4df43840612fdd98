//! Attributes: the values of an op that are known when the kernel is built.

use std::collections::BTreeMap;

/// Attributes by name, in the order that the text form writes them.
pub type Attrs = BTreeMap<String, Attr>;

/// The value of one attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Attr {
    /// `i:-3`.
    Int(i128),
    /// The digits of an integer beyond [`Attr::Int`]: the text form has no bound.
    HugeInt(String),
    /// `f:1e-05`.
    Float(f64),
    /// `b:true`.
    Bool(bool),
    /// `s:"x"`.
    Text(String),
    /// `l:[ i:1, i:2 ]`.
    List(Vec<Attr>),
    /// `{ name = s:"%a" }`.
    Map(Attrs),
}

impl Attr {
    /// The integer, if it is one.
    pub fn int(&self) -> Option<i128> {
        if let Self::Int(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    /// The string, if it is one.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Attr] {
        if let Self::List(items) = self {
            items
        } else {
            &[]
        }
    }

    /// An entry of a map.
    pub fn get(&self, key: &str) -> Option<&Attr> {
        if let Self::Map(map) = self {
            map.get(key)
        } else {
            None
        }
    }
}

impl From<i128> for Attr {
    fn from(value: i128) -> Self {
        Self::Int(value)
    }
}

impl From<bool> for Attr {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Attr {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Attr {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

/// Attributes from pairs.
pub fn attrs<const N: usize>(pairs: [(&str, Attr); N]) -> Attrs {
    pairs
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value))
        .collect()
}
