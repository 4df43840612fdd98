//! The patterns by which a declaration says which types an operand or a result takes.
//!
//! `a|b` is either, and `a b` is both. A word is a type, one of [`CLASSES`], `of(f16)` for any scalar or
//! vector of that element, or a type made from another operand's: `=a`, `elem(a)`, `mask(a)`, `pointee(a)`.

use crate::ir::Role;
use crate::types::{Scalar, Type};

type Test = fn(&Type, &Role) -> bool;

fn holds(ty: &Type, test: impl Fn(Scalar) -> bool) -> bool {
    ty.element().is_some_and(test)
}

/// Each class's word, what it means, and its test.
pub(crate) const CLASSES: [(&str, &str, Test); 14] = [
    ("any", "a value of any type", |_, _| true),
    ("data", "a scalar or a vector", |ty, _| {
        ty.element().is_some()
    }),
    ("scalar", "a scalar", |ty, _| matches!(ty, Type::Scalar(_))),
    ("vector", "a vector", |ty, _| matches!(ty, Type::Vector(..))),
    ("bits", "of integers or i1", |ty, _| {
        holds(ty, Scalar::is_integer)
    }),
    ("int", "of integers", |ty, _| {
        holds(ty, |element| element.is_integer() && element != Scalar::I1)
    }),
    ("float", "of f16, bf16, f32 or f64", |ty, _| {
        holds(ty, Scalar::is_float)
    }),
    ("bytes", "of whole-byte elements", |ty, _| {
        holds(ty, |element| element.bytes().is_some())
    }),
    (
        "index",
        "an integer of 8 to 64 bits",
        |ty, _| matches!(ty, Type::Scalar(each) if each.is_integer() && *each != Scalar::I1),
    ),
    ("ptr", "a pointer", |ty, _| ty.address_space().is_some()),
    ("global", "a pointer to global memory", |ty, _| {
        ty.address_space() == Some(1)
    }),
    (
        "smem",
        "an LDS array that is not a swizzled tile",
        |ty, role| matches!(ty, Type::Smem(..)) && !matches!(role, Role::Tile(_)),
    ),
    ("tile", "a tile from wavegate.tile_alloc", |ty, role| {
        matches!(ty, Type::Smem(..)) && *role != Role::Plain
    }),
    ("rsrc", DESCRIPTOR, |ty, role| {
        *ty == Type::DESCRIPTOR && *role != Role::Plain
    }),
];

/// What a buffer operand must be.
pub(crate) const DESCRIPTOR: &str = "a descriptor from tile.buffer_rsrc";

/// The types of an op's operands, by name.
pub(crate) type Operands<'a> = &'a dyn Fn(&str) -> Option<Type>;

/// The one type that `pattern` allows, if there is just one and it is known.
pub(crate) fn exact(pattern: &str, operands: Operands) -> Option<Type> {
    if pattern.contains(['|', ' ']) {
        return None;
    }
    match pattern
        .strip_suffix(')')
        .and_then(|call| call.split_once('('))
    {
        Some(("elem", name)) => operands(name)?.element().map(Type::from),
        Some(("mask", name)) => Some(operands(name)?.with_element(Scalar::I1)),
        Some(("pointee", name)) => operands(name)?.pointee(),
        Some(_) => None,
        None if pattern == "rsrc" => Some(Type::DESCRIPTOR),
        None => match pattern.strip_prefix('=') {
            Some(name) => operands(name),
            None => Some(Type::parse(pattern)).filter(|ty| !matches!(ty, Type::Other(_))),
        },
    }
}

fn element_of(word: &str) -> Option<Scalar> {
    Scalar::from_name(word.strip_prefix("of(")?.strip_suffix(')')?)
}

/// Whether a value of this type and role fits. A descriptor is spelt as four integers, and is none.
pub(crate) fn fits(pattern: &str, ty: &Type, role: &Role, operands: Operands) -> bool {
    let is = |word: &str| match (
        CLASSES.iter().find(|class| class.0 == word),
        element_of(word),
    ) {
        _ if *role == Role::Descriptor => {
            word == "rsrc" && *ty == Type::DESCRIPTOR || word == "any"
        }
        (Some((.., test)), _) => test(ty, role),
        (_, Some(element)) => ty.element() == Some(element),
        _ => exact(word, operands).as_ref() == Some(ty),
    };
    pattern.split('|').any(|choice| choice.split(' ').all(is))
}

/// `pattern` in words.
pub(crate) fn describe(pattern: &str, operands: Operands) -> String {
    let word = |word: &str| match (
        CLASSES.iter().find(|class| class.0 == word),
        element_of(word),
    ) {
        (Some((_, meaning, _)), _) => (*meaning).to_owned(),
        (_, Some(element)) => format!("of {element}"),
        _ => exact(word, operands).map_or(word.to_owned(), |ty| ty.to_string()),
    };
    let choice = |choice: &str| choice.split(' ').map(word).collect::<Vec<_>>().join(" ");
    pattern
        .split('|')
        .map(choice)
        .collect::<Vec<_>>()
        .join(" or ")
}
