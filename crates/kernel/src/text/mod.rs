//! The text form: rocKE's `ckdsl.ir v1`.
//!
//! Reading checks the grammar and that operands are defined, and nothing else, so that ops, types
//! and attributes of a newer rocKE are kept. What rocKE writes is written back byte for byte.

mod attr;
mod read;
mod write;

pub use read::{ReadError, read};

use crate::attr::Attrs;
use crate::fault::{KernelResult, ensure};

/// The first word of every document.
const FORMAT: &str = "ckdsl.ir";
/// The only version of it.
const VERSION: &str = "v1";

/// The lines that mean something, trimmed, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// Whether `text` claims to be kernel text, of any version.
pub fn is_kernel_text(text: &str) -> bool {
    lines(text)
        .next()
        .is_some_and(|(_, line)| line.starts_with(FORMAT))
}

/// Whether the text form can hold `name` as a kernel's or a value's, and read it back.
pub(crate) fn is_writable_name(name: &str) -> bool {
    let separators = [" : ", " = ", ", ", " ( ", " )"];
    let padded = format!("{name} ");
    !name.is_empty()
        && name.trim() == name
        && !name.contains(char::is_control)
        && !separators
            .iter()
            .any(|separator| padded.contains(separator))
}

/// Refuses attributes that the text form cannot hold and read back.
pub(crate) fn check_attrs(attrs: &Attrs) -> KernelResult {
    let text = attr::Map(attrs).to_string();
    let read = attr::Cursor(&text).optional_map();
    ensure!(
        read.is_ok_and(|read| read.keys().eq(attrs.keys())),
        "an attribute's name is not an identifier, or its value nests too deeply"
    );
    Ok(())
}
