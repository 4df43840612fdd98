//! The two axes of the table: which compiler, and which processor at which wave size.

use std::{cmp::Ordering, fmt, str::FromStr};

pub use wavegate_gpu::Subtarget;

/// The name that `--llvm` gives to a table.
///
/// Versions sort from oldest to newest. A ROCm release sorts right after the upstream release of the same number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LlvmVersion {
    /// An upstream release, by its major version.
    Release(u32),
    /// AMD's patched LLVM, by the major and minor version of the ROCm release that ships it.
    Rocm(u32, u32),
    /// A development snapshot.
    Trunk,
}

/// The first ROCm release to ship each LLVM major version, as `amdclang --version` gives it.
const ROCM_BASES: [((u32, u32), u32); 4] = [((6, 2), 18), ((6, 4), 19), ((7, 0), 20), ((7, 2), 22)];

impl LlvmVersion {
    /// From this release on, a release fence waits for direct copies, and `!tbaa` hides an access from them.
    pub const COPY_WAITS_CHANGED: Self = Self::Release(22);
    /// Before this release, a direct copy from a pointer compiles alone and crashes LLVM among other instructions.
    pub const POINTER_COPIES_MENDED: Self = Self::Release(20);

    /// The upstream release that this version is, or whose number it carries.
    pub fn upstream(self) -> Self {
        let Self::Rocm(major, minor) = self else {
            return self;
        };
        let base = ROCM_BASES
            .iter()
            .rfind(|(first, _)| *first <= (major, minor));
        Self::Release(base.map_or(17, |&(_, llvm)| llvm))
    }

    fn sort_key(self) -> (u64, Option<(u32, u32)>) {
        match self {
            Self::Release(major) => (major.into(), None),
            Self::Rocm(major, minor) => (self.upstream().sort_key().0, Some((major, minor))),
            Self::Trunk => (u64::MAX, None),
        }
    }
}

impl Ord for LlvmVersion {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for LlvmVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for LlvmVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Release(major) => write!(f, "{major}"),
            Self::Rocm(major, minor) => write!(f, "rocm-{major}.{minor}"),
            Self::Trunk => f.write_str("trunk"),
        }
    }
}

impl FromStr for LlvmVersion {
    type Err = String;

    /// A ROCm release may have its patch level, which does not count: `rocm-7.1.1` is `rocm-7.1`.
    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let version = match lower.strip_prefix("rocm-") {
            Some(release) => {
                let numbers: Result<Vec<u32>, _> = release.split('.').map(str::parse).collect();
                match numbers.as_deref() {
                    Ok(&[major, minor] | &[major, minor, _]) => Some(Self::Rocm(major, minor)),
                    _ => None,
                }
            }
            None if lower == "trunk" => Some(Self::Trunk),
            None => lower.parse().ok().map(Self::Release),
        };
        version.ok_or_else(|| {
            format!("`{text}` is neither a major version, `trunk` nor a release like `rocm-7.2`")
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rocm_releases_sort_by_their_upstream_number() {
        let names = [
            "19", "rocm-6.4", "20", "rocm-7.0", "rocm-7.1", "21", "22", "rocm-7.2", "23", "trunk",
        ];
        let versions = names.map(|name| name.parse::<LlvmVersion>().unwrap());
        assert!(versions.is_sorted());
        assert_eq!(versions.map(|version| version.to_string()), names);
        assert_eq!("ROCm-7.1.1".parse(), Ok(LlvmVersion::Rocm(7, 1)));
        assert!("rocm-7".parse::<LlvmVersion>().is_err());
    }
}
