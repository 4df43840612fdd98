//! What to ask about instructions, definitions and inline assembly, and the kernel that asks it.

mod build;
mod list;
mod mnemonics;

pub(crate) use build::fragment;
pub(crate) use list::all;
pub(crate) use mnemonics::mnemonics;
