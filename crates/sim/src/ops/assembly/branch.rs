//! A branch on SCC over waits and barriers, with which a kernel staggers its waves.

use wavegate_amdgpu::asm::{Kind, Special, Statement, Term};

use super::machine::Machine;
use super::{execute, known};
use crate::ops::unknown_form;
use crate::report::Ran;

/// Decodes `branch` with the statements that it may skip, and takes those off the front of `rest`.
pub(super) fn skip_forward(
    machine: &mut Machine,
    branch: &Statement,
    rest: &mut &[Statement],
) -> Ran {
    let skips_on = match branch.name.as_str() {
        "s_cbranch_scc0" => 0,
        "s_cbranch_scc1" => 1,
        _ => return unknown_form(),
    };
    let target = known(branch.text.split_whitespace().nth(1))?;
    let count = known(rest.iter().position(|each| is_label(each, target)))?;
    let (skipped, after) = rest.split_at(count);
    if !only_synchronises(skipped) {
        return unknown_form();
    }
    *rest = after;
    let scc = machine.dword(Term::Special(Special::Scc))?;
    let first_step = machine.d.step_count();
    for statement in skipped {
        execute(machine, statement)?;
    }
    machine.d.skip_steps_if(first_step, scc, skips_on);
    Ok(())
}

/// A numbered label is named with an `f` after it, for forward.
fn is_label(statement: &Statement, target: &str) -> bool {
    let name = statement.name.as_str();
    matches!(statement.kind, Kind::Label)
        && (name.eq_ignore_ascii_case(target) || target.strip_suffix('f') == Some(name))
}

/// A wait at a barrier can only be skipped together with its signal.
fn only_synchronises(statements: &[Statement]) -> bool {
    let mut has_signalled = false;
    statements.iter().all(|statement| match statement.kind {
        Kind::Barrier | Kind::Wait(_) | Kind::Hint => true,
        Kind::BarrierSignal(_) => {
            has_signalled = true;
            true
        }
        Kind::BarrierWait(_) => has_signalled,
        _ => false,
    })
}
