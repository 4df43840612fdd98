//! What the user asked for, as they spelt it.

use wavegate_target::{Target, Wave};

use crate::{Error, Result};

/// The choices that every job on a kernel takes. The default leaves each to the input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Processors, target ids or products; each entry may be a list with `,` or `;`.
    pub targets: Vec<String>,
    /// 32 or 64, over the function's attribute and the target's default.
    pub wave: Option<u32>,
    /// Columns of the table: `19` to `23`, or `trunk`.
    pub llvm: Vec<String>,
    /// A compiler's name or path.
    pub toolchain: Option<String>,
    /// Arguments for clang, where the input is HIP.
    pub clang_args: Vec<String>,
}

impl Options {
    /// The targets asked for, in order and without repeats. Empty leaves the choice to the input.
    pub fn parsed_targets(&self) -> Result<Vec<Target>> {
        if self.targets.is_empty() {
            return Ok(Vec::new());
        }
        Ok(Target::parse_list(&self.targets.join(","))?)
    }

    /// The wave size asked for.
    pub fn parsed_wave(&self) -> Result<Option<Wave>> {
        let wrong = |lanes| Error::Usage(format!("a wave has 32 or 64 lanes, not {lanes}"));
        self.wave.map(|lanes| Wave::from_lanes(lanes).ok_or_else(|| wrong(lanes))).transpose()
    }
}
