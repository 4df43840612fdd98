//! Chooses the compiler for a module.

use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::or_list;
use wavegate_table::{Legality, Outcome, built_in, built_in_version};
use wavegate_toolchain::Toolchain;

use crate::check::Checker;
use crate::compile::Unit;
use crate::{Error, Result};

/// The codes that say that a compiler is of the wrong age for a module.
const VERSION_MISMATCH: [&str; 3] = [
    codes::UNKNOWN_PROCESSOR,
    codes::UNKNOWN_INTRINSIC,
    codes::WRONG_SIGNATURE,
];

/// The toolchain that the user named, else the first that can read the module and knows its processor and
/// intrinsics.
pub(crate) fn choose(unit: &Unit) -> Result<Toolchain> {
    if let Some(given) = &unit.toolchain {
        return Ok(unit.host.finder().select(given)?);
    }
    let all = unit.host.finder().all();
    let mut reasons = Vec::new();
    for toolchain in &all {
        match unsuitable(unit, toolchain) {
            Ok(None) => return Ok(toolchain.clone()),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Ok(Some(reason)) => reasons.push(format!("\n  {}: {reason}", toolchain.name)),
            Err(error) => reasons.push(format!("\n  {}: {error}", toolchain.name)),
        }
    }
    // If no LLVM at all would do, the fault is the kernel's.
    let found = Checker::of_tables(unit.host, unit.options, unit.options.parsed_llvm()?)
        .diagnostics(&unit.kernel)?;
    if found.iter().any(Diagnostic::is_error) {
        return Err(Error::Refused(found));
    }
    Err(Error::Tool(format!(
        "no compiler here can compile {}; {}{}",
        unit.kernel.name,
        what_would_do(unit),
        reasons.concat()
    )))
}

/// Says which LLVMs know the module's processor and intrinsics.
pub(crate) fn what_would_do(unit: &Unit) -> String {
    let suits = |table: &&'static wavegate_table::Table| {
        wrong_age(unit, table).is_ok_and(|found| found.is_none())
    };
    let columns: Vec<_> = built_in()
        .iter()
        .filter(suits)
        .map(|table| table.compiler().version)
        .collect();
    match columns.is_empty() {
        true => "no measured LLVM knows its processor and intrinsics".to_owned(),
        false => format!(
            "LLVM {} knows its processor and intrinsics, and only one as new as its producer reads its text",
            or_list(columns)
        ),
    }
}

fn wrong_age(unit: &Unit, table: &'static wavegate_table::Table) -> Result<Option<String>> {
    let found =
        Checker::of_tables(unit.host, unit.options, vec![table]).diagnostics(&unit.kernel)?;
    Ok(found
        .into_iter()
        .find(|each| each.is_error() && VERSION_MISMATCH.contains(&each.code))
        .map(|each| each.message))
}

fn unsuitable(unit: &Unit, toolchain: &Toolchain) -> Result<Option<String>> {
    let engine = &toolchain.engine;
    let processor = unit.target.processor;
    let asked = unit.options.parsed_llvm()?;
    let column = unit
        .host
        .with_compiler(engine, None, |worker| worker.identity())?
        .compiler()
        .version;
    if !asked.is_empty() && asked.iter().all(|table| table.compiler().version != column) {
        return Ok(Some(format!("it is LLVM {column}")));
    }
    if let Some(reason) = built_in_version(column)
        .map(|table| wrong_age(unit, table))
        .transpose()?
        .flatten()
    {
        return Ok(Some(reason));
    }
    let job = unit.job(0);
    unit.host.with_compiler(engine, None, |worker| {
        if !worker.knows(processor)? {
            return Ok(Some(format!("it does not know {processor}")));
        }
        let refusal = match engine.is_library() {
            true => worker.print(job.ir.as_bytes())?.err(),
            false => worker
                .compile(&job)?
                .err()
                .filter(|failure| failure.outcome == Outcome::Rejected)
                .map(|failure| failure.message),
        };
        Ok(refusal.map(|refusal| {
            format!(
                "it cannot read the text: {}",
                refusal.lines().next().unwrap_or_default()
            )
        }))
    })
}
