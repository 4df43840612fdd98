//! Generates code as `llc` does, and tells what the compiler did.

use std::fmt;
use std::time::Duration;

use wavegate_toolchain::Failure;

use crate::backend::{BackendFailure, choose};
use crate::{Artifact, Host, Options, Result};

/// What code generation did at one level.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// `O0` or `O2`.
    pub level: String,
    /// Whether the object was sound.
    pub ok: bool,
    /// The status that a shell would have seen.
    pub exit: i32,
    /// The compiler's most telling line.
    pub message: String,
}

impl Attempt {
    pub(crate) const LEVELS: [u8; 2] = [0, 2];

    pub(crate) fn new(level: u8, failure: Option<&Failure>) -> Self {
        Self {
            level: format!("O{level}"),
            ok: failure.is_none(),
            exit: failure.map_or(0, |failure| failure.exit),
            message: failure.map(wavegate_fuzz::headline).unwrap_or_default(),
        }
    }
}

/// The result of [`repro`].
#[derive(Clone, Debug)]
pub struct Repro {
    /// The compiler's name.
    pub toolchain: String,
    /// At `O0`, then at `O2`.
    pub attempts: Vec<Attempt>,
}

impl Repro {
    /// Whether the compiler failed at either level.
    pub fn has_failure(&self) -> bool {
        self.attempts.iter().any(|attempt| !attempt.ok)
    }
}

/// The `key=value` lines.
impl fmt::Display for Repro {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for attempt in &self.attempts {
            let level = &attempt.level;
            writeln!(f, "{level}={}", if attempt.ok { "ok" } else { "fail" })?;
            writeln!(f, "{level}-exit={}", attempt.exit)?;
            writeln!(f, "{level}-message={}", attempt.message)?;
        }
        writeln!(f, "compiler_failure={}", self.has_failure())
    }
}

/// Generates code at `O0` and `O2`, as `llc` would, with no check before.
pub fn repro(
    host: &Host,
    artifact: Artifact,
    options: &Options,
    time: Option<Duration>,
) -> Result<Repro> {
    let (unit, toolchain) = choose(host, options, artifact)?;
    let mut attempts = Vec::new();
    for level in Attempt::LEVELS {
        let verdict = unit.run(&toolchain, &unit.job(level), time)?;
        let failure = verdict.err().map(BackendFailure::into_failure);
        attempts.push(Attempt::new(level, failure.as_ref()));
    }
    Ok(Repro {
        toolchain: toolchain.name,
        attempts,
    })
}
