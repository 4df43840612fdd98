//! The codes of all crates, as `wavegate explain` lists them.

pub(crate) mod own;

use std::collections::BTreeMap;

pub use wavegate_check::codes::*;
use wavegate_diagnostic::{Code, Invocation};

pub(crate) const BAD_INPUT: &str = own::BAD_INPUT.name;
pub(crate) const COMPILE_FAILED: &str = own::COMPILE_FAILED.name;

/// The list of each crate that declares codes.
const LISTS: &[&[&Code]] = &[
    wavegate_check::CODES,
    wavegate_fix::CODES,
    wavegate_kernel::CODES,
    own::CODES,
    wavegate_sim::CODES[0],
    wavegate_sim::CODES[1],
    wavegate_sim::CODES[2],
];

/// What `wavegate explain` says of one code.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The code's name.
    pub code: &'static str,
    /// One line.
    pub summary: &'static str,
    /// A few sentences on the cause.
    pub text: &'static str,
    /// An input that draws the code.
    pub failing: Example,
    /// The same input, mended.
    pub mended: Example,
}

/// One run of `wavegate`.
#[derive(Clone, Debug)]
pub struct Example {
    /// The arguments before the module's path.
    pub arguments: &'static str,
    /// The module; empty for a command that reads no file.
    pub ir: String,
}

/// Every code, by name.
pub fn all() -> impl Iterator<Item = Explanation> {
    let by_name: BTreeMap<&str, &Code> = declared().map(|code| (code.name, code)).collect();
    by_name.into_values().map(explain)
}

/// The explanation of the code called `name`.
pub fn find(name: &str) -> Option<Explanation> {
    declared()
        .find(|code| code.name.eq_ignore_ascii_case(name))
        .map(explain)
}

fn declared() -> impl Iterator<Item = &'static Code> {
    LISTS.iter().copied().flatten().copied()
}

fn explain(code: &Code) -> Explanation {
    let example = |side: Invocation| Example {
        arguments: side.arguments,
        ir: side.input,
    };
    Explanation {
        code: code.name,
        summary: code.summary,
        text: code.explanation,
        failing: example(code.example.failing()),
        mended: example(code.example.mended()),
    }
}
