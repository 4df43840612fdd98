//! What the user asked for, as they spelt it.

use wavegate_diagnostic::words::or_list;
use wavegate_gpu::{Target, Wave};
use wavegate_table::{Legality, Subtarget, Table, built_in, built_in_rocm, built_in_version};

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
    /// Codes that are not reported.
    pub allow: Vec<String>,
}

impl Options {
    /// The targets asked for, in order and without repeats. Empty leaves the choice to the input.
    pub fn parsed_targets(&self) -> Result<Vec<Target>> {
        if self.targets.is_empty() {
            return Ok(Vec::new());
        }
        Ok(Target::parse_list(&self.targets.join(","))?)
    }

    /// The processor and wave size of a job that has no input to take them from.
    pub(crate) fn one_subtarget(&self) -> Result<Subtarget> {
        let [Target { processor, .. }] = self.parsed_targets()?[..] else {
            return Err(Error::Usage("name exactly one target".into()));
        };
        Ok(Subtarget {
            processor,
            wave: self.parsed_wave()?.unwrap_or(processor.default_wave()),
        })
    }

    /// Refuses what makes no sense, before any work is done.
    pub fn validate(&self) -> Result<()> {
        self.parsed_targets()
            .and(self.parsed_wave())
            .and(self.parsed_llvm())?;
        match self
            .allow
            .iter()
            .find(|code| crate::codes::find(code).is_none())
        {
            Some(code) => Err(Error::unknown_code(code)),
            None => Ok(()),
        }
    }

    /// The built-in tables asked for, from the oldest LLVM.
    pub(crate) fn parsed_llvm(&self) -> Result<Vec<&'static Table>> {
        let table = |text: &String| {
            // The minor version of an upstream release does not count.
            let name = text.trim();
            let major = name.split('.').next().unwrap_or(name);
            let version = name.parse().or_else(|_| major.parse()).ok();
            version.and_then(built_in_version).ok_or_else(|| {
                let tables = built_in().iter().chain(built_in_rocm());
                let known = or_list(tables.map(|table| table.compiler().version));
                Error::Usage(format!(
                    "LLVM `{text}` was not measured; choose {known}, or ask it with --toolchain"
                ))
            })
        };
        let mut tables = self.llvm.iter().map(table).collect::<Result<Vec<_>>>()?;
        tables.sort_by_key(|table| table.compiler().version);
        tables.dedup_by_key(|table| table.compiler().version);
        Ok(tables)
    }

    /// The wave size asked for.
    pub fn parsed_wave(&self) -> Result<Option<Wave>> {
        let wrong = |lanes| Error::Usage(format!("a wave has 32 or 64 lanes, not {lanes}"));
        self.wave
            .map(|lanes| Wave::from_lanes(lanes).ok_or_else(|| wrong(lanes)))
            .transpose()
    }
}
