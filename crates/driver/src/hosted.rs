//! Judges what a DSL's own code generator made of a module, as a worker's result is judged.

use wavegate_table::{Legality, LlvmVersion, built_in_version};

use crate::backend::{BackendFailure, Refusal, Unit};
use crate::checker::Checker;
use crate::{Artifact, Host, Options, Result};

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

/// Refuses `artifact` at its line unless the result is sound.
pub fn judge(host: &Host, artifact: Artifact, options: &Options, ending: &Ending) -> Result<()> {
    let ir = Checker::new(host, options, &[])?.one_module(artifact)?;
    let unit = Unit::new(host, options, ir)?;
    let verdict = wavegate_toolchain::judge_hosted(
        &unit.expectations(),
        ending.object,
        ending.died,
        ending.printed,
    );
    let nearest = options.parsed_llvm()?.pop();
    let refusal = Refusal {
        unit: &unit,
        compiler: ending.host,
        version: nearest.map_or(LlvmVersion::Trunk, |table| table.compiler().version),
        command: None,
    };
    verdict.map_err(|failure| refusal.of(BackendFailure::Failed(failure)))
}

/// The revision of LLVM that the `trunk` table was measured from.
pub fn trunk_build() -> Option<&'static str> {
    built_in_version(LlvmVersion::Trunk).map(|table| table.compiler().build.as_str())
}
