//! What to ask about instructions, definitions and inline assembly, and the kernel that asks it.

mod assembly;
mod build;
mod callers;
mod list;
mod mnemonics;
mod modules;

pub(crate) use build::fragments;
pub(crate) use list::all;
pub(crate) use mnemonics::{is_alias, mnemonics};

fn words(list: &'static str) -> impl Iterator<Item = &'static str> + Clone {
    list.split_whitespace()
}
