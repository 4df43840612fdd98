//! Judges what a DSL's own code generator made of a module, as a worker's result is judged.

use wavegate_table::{Legality, LlvmVersion, built_in_version};

use crate::compile::Unit;
use crate::{Host, Input, Options, Result, failure};

/// How a host's code generation ended.
#[derive(Clone, Debug)]
pub struct Ending<'a> {
    /// The host's name.
    pub host: &'a str,
    /// The object or code object, where there is one that can be read.
    pub object: Option<&'a [u8]>,
    /// The shell status with which its process died, if it did.
    pub died: Option<i32>,
    /// What it printed, and the message of any exception.
    pub printed: &'a str,
}

/// Refuses `input` at its line unless the result is sound.
pub fn judge(host: &Host, input: Input, options: &Options, ending: &Ending) -> Result<()> {
    let unit = Unit::new(host, input, options)?;
    let verdict = wavegate_toolchain::judge_hosted(
        &unit.expectations(),
        ending.object,
        ending.died,
        ending.printed,
    );
    verdict
        .map_err(|failed| failure::refusal(&unit, ending.host, LlvmVersion::Trunk, &failed, None))
}

/// The revision of LLVM that the `trunk` table was measured from.
pub fn trunk_build() -> Option<&'static str> {
    built_in_version(LlvmVersion::Trunk).map(|table| table.compiler().build.as_str())
}
