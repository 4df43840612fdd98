//! The two axes of the table: which compiler, and which processor at which wave size.

use std::{fmt, str::FromStr};

pub use wavegate_gpu::Subtarget;

/// The name that `--llvm` gives to a table. Versions sort from oldest to newest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LlvmVersion {
    /// A release, by its major version.
    Release(u32),
    /// A development snapshot.
    Trunk,
}

impl LlvmVersion {
    /// From this release on, a release fence waits for direct copies, and `!tbaa` hides an access from them.
    pub const COPY_WAITS_CHANGED: Self = Self::Release(22);
    /// Before this release, a direct copy from a pointer compiles alone and crashes LLVM among other instructions.
    pub const POINTER_COPIES_MENDED: Self = Self::Release(20);
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(major) => write!(f, "{major}"),
            Self::Trunk => f.write_str("trunk"),
        }
    }
}

impl FromStr for LlvmVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("trunk") {
            return Ok(Self::Trunk);
        }
        text.parse()
            .map(Self::Release)
            .map_err(|_| format!("`{text}` is neither a major version nor `trunk`"))
    }
}

/// The compiler that a set of answers is true of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Compiler {
    /// Its version.
    pub version: LlvmVersion,
    /// Its exact build: a full version or a revision.
    pub build: String,
}
