//! Shrinks a module while a compiler fails on it for the same cause.

mod llvm_reduce;
mod trial;

use std::time::Duration;

use wavegate_fuzz::headline;
use wavegate_toolchain::Job;

use crate::backend::choose;
use crate::load::Ir;
use crate::{Artifact, Host, Input, Options, Result};
use trial::Trial;

/// The result of [`reduce`].
#[derive(Clone, Debug)]
pub struct Reduced {
    /// The smallest module that was found.
    pub text: String,
    /// How many lines the input had, as LLVM IR.
    pub lines_before: usize,
    /// The compiler's name.
    pub toolchain: String,
    /// The level at which it fails.
    pub level: u8,
    /// Whether it fails only after the optimiser has run, as under `compile`.
    pub needs_optimiser: bool,
    /// What it says.
    pub message: String,
    /// Whether `llvm-reduce` took part.
    pub used_llvm_reduce: bool,
}

/// Reduces `artifact`, which must make the compiler fail at `O2` or at `O0`, or else after optimisation.
pub fn reduce(
    host: &Host,
    artifact: Artifact,
    options: &Options,
    time: Option<Duration>,
) -> Result<Reduced> {
    let (unit, toolchain) = choose(host, options, artifact)?;
    // The text is retargeted once, and every candidate is then for the same target and wave size.
    let original = unit.job(0).ir;
    let trial = Trial::new(&unit, &toolchain, time, &original)?;
    let shrink = |text: String| {
        let ir = Ir::parse(Input::from_text(&unit.ir.name, text))?;
        wavegate_fuzz::reduce(ir.module, |candidate| trial.keeps_cause(candidate))
    };

    let mut text = shrink(original)?;
    let mut used_llvm_reduce = false;
    if !trial.pipeline.optimise {
        let job = Job {
            ir: text.clone(),
            ..unit.job(trial.pipeline.level)
        };
        if let Some(further) = llvm_reduce::run(&toolchain, &job, &trial.failure) {
            used_llvm_reduce = true;
            if trial.keeps_cause(&further)? {
                text = std::cmp::min_by_key(text, shrink(further)?, String::len);
            }
        }
    }
    let last_failure = trial.failure_of(&text)?;
    Ok(Reduced {
        lines_before: unit.ir.module.source().lines().count(),
        toolchain: toolchain.name.clone(),
        level: trial.pipeline.level,
        needs_optimiser: trial.pipeline.optimise,
        message: headline(last_failure.as_ref().unwrap_or(&trial.failure)),
        used_llvm_reduce,
        text,
    })
}
