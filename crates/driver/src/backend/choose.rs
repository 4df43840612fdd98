//! Chooses the compiler for a module.

use std::fmt::Write;

use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::or_list;
use wavegate_table::{Legality, LlvmVersion, Outcome, Table, built_in, built_in_version};
use wavegate_toolchain::{Toolchain, Worker};

use super::unit::Unit;
use crate::checker::Checker;
use crate::load::{Ir, KernelText};
use crate::{Artifact, Error, Host, Options, Result, codes};

/// The codes that say that a compiler is too old or too new for a module.
const VERSION_MISMATCH: [&str; 3] = [
    codes::UNKNOWN_PROCESSOR,
    codes::UNKNOWN_INTRINSIC,
    codes::WRONG_SIGNATURE,
];

/// The module of `artifact`, and its compiler: the one that the user named, else the first that can read
/// the module and knows its processor and intrinsics.
pub(crate) fn choose<'a>(
    host: &'a Host,
    options: &'a Options,
    artifact: Artifact,
) -> Result<(Unit<'a>, Toolchain)> {
    options.validate()?;
    let mut lowered_for = None;
    let ir = artifact.into_module(host, options, |text| {
        let (ir, toolchain) = lower(host, options, text)?;
        lowered_for = toolchain;
        Ok(ir)
    })?;
    let unit = Unit::new(host, options, ir)?;
    let toolchain = match (lowered_for, &options.toolchain) {
        (Some(toolchain), _) => toolchain,
        (None, Some(given)) => host.finder().select(given)?,
        (None, None) => first_suitable(&unit)?,
    };
    Ok((unit, toolchain))
}

/// Lowers kernel text. If the user named no compiler, that chooses one: the first that takes the kernels.
fn lower(host: &Host, options: &Options, text: &KernelText) -> Result<(Ir, Option<Toolchain>)> {
    text.one_target(options)?;
    if options.toolchain.is_none() {
        let installed = host.finder().all();
        for toolchain in installed {
            let Ok(checker) = Checker::of_toolchain(host, options, &toolchain) else {
                continue;
            };
            let version = checker.compilers(None).all()[0].compiler().version;
            if is_asked(options, version)?
                && let Ok(ir) = checker.lower_to_ir(text)
            {
                return Ok((ir, Some(toolchain)));
            }
        }
    }
    let ir = Checker::new(host, options, &[])?.lower_to_ir(text)?;
    Ok((ir, None))
}

/// Whether `--llvm` leaves room for a compiler of `version`.
fn is_asked(options: &Options, version: LlvmVersion) -> Result<bool> {
    let asked = options.parsed_llvm()?;
    Ok(asked.is_empty() || asked.iter().any(|each| each.compiler().version == version))
}

fn first_suitable(unit: &Unit) -> Result<Toolchain> {
    let installed = unit.host.finder().all();
    let mut reasons = String::new();
    for toolchain in installed {
        let reason = match why_unsuitable(unit, &toolchain) {
            Ok(None) => return Ok(toolchain),
            Ok(Some(reason)) => reason,
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => error.to_string(),
        };
        let _ = write!(reasons, "\n  {}: {reason}", toolchain.name);
    }
    // If no LLVM at all would do, the fault is the kernel's.
    let found = unit.check_with(unit.options.parsed_llvm()?)?;
    if found.iter().any(Diagnostic::is_error) {
        return Err(Error::Refused(found));
    }
    Err(Error::Tool(format!(
        "no compiler here can compile {}; {}{reasons}",
        unit.ir.name,
        what_would_do(unit),
    )))
}

/// Says which LLVMs know the module's processor and intrinsics.
pub(super) fn what_would_do(unit: &Unit) -> String {
    let versions: Vec<LlvmVersion> = built_in()
        .iter()
        .filter(|table| matches!(version_mismatch(unit, table), Ok(None)))
        .map(|table| table.compiler().version)
        .collect();
    if versions.is_empty() {
        return "no measured LLVM knows its processor and intrinsics".to_owned();
    }
    format!(
        "LLVM {} knows its processor and intrinsics, and only one as new as its producer reads its text",
        or_list(versions)
    )
}

/// What the compiler of `table` does not know of the module.
fn version_mismatch(unit: &Unit, table: &'static Table) -> Result<Option<String>> {
    let mut found = unit.check_with(vec![table])?.into_iter();
    let mismatch = found.find(|each| each.is_error() && VERSION_MISMATCH.contains(&each.code));
    Ok(mismatch.map(|error| error.message))
}

fn why_unsuitable(unit: &Unit, toolchain: &Toolchain) -> Result<Option<String>> {
    let processor = unit.target.processor;
    unit.host.with_compiler(&toolchain.engine, None, |worker| {
        let version = worker.identity()?.compiler().version;
        if !is_asked(unit.options, version)? {
            return Ok(Some(format!("it is LLVM {version}")));
        }
        if let Some(table) = built_in_version(version)
            && let Some(mismatch) = version_mismatch(unit, table)?
        {
            return Ok(Some(mismatch));
        }
        if !worker.knows(processor)? {
            return Ok(Some(format!("it does not know {processor}")));
        }
        let Some(refusal) = refusal_to_read(unit, worker)? else {
            return Ok(None);
        };
        let first_line = refusal.lines().next().unwrap_or_default();
        Ok(Some(format!("it cannot read the text: {first_line}")))
    })
}

/// The words with which the compiler's parser or verifier refuses the module.
fn refusal_to_read(unit: &Unit, worker: &mut Worker) -> Result<Option<String>> {
    let job = unit.job(0);
    if worker.engine().is_library() {
        return Ok(worker.print(job.ir.as_bytes())?.err());
    }
    Ok(match worker.compile(&job)? {
        Err(failure) if failure.outcome == Outcome::Rejected => Some(failure.message),
        _ => None,
    })
}
