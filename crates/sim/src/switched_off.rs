//! Steps that run after inline assembly has switched lanes off in EXEC, where LLVM cannot see it.

use crate::code::{Block, Exit, Role, Run, Step};
use crate::group::Group;
use crate::report::{Ran, not_simulated};
use crate::wave::Wave;

/// Lets `exec` be the lanes that run, until it is set again.
pub(crate) fn set_exec(wave: &mut Wave, exec: u64) -> Ran {
    let by_control_flow = wave.exec | wave.switched_off;
    if exec & !by_control_flow != 0 {
        return switches_on();
    }
    wave.switched_off = by_control_flow & !exec;
    Ok(())
}

pub(crate) fn switches_on() -> Ran {
    not_simulated("assembly that switches inactive lanes on in EXEC")
}

/// Runs `step` in the lanes that are left.
#[cold]
pub(crate) fn run(step: &Step, run: &Run, wave: &mut Wave, group: &mut Group) -> Ran {
    let by_control_flow = wave.exec;
    let left = by_control_flow & !wave.switched_off;
    if left == 0 {
        return match step.role {
            Role::Load { .. } | Role::Store { .. } => Ok(()),
            // Waits and barriers read no register, and do not look at EXEC.
            Role::Effect if !step.reads.is_empty() => not_simulated("this op while EXEC is zero"),
            _ => run(wave, group),
        };
    }
    wave.exec = left;
    let ran = run(wave, group);
    wave.exec = by_control_flow;
    ran
}

/// LLVM builds branches on its own idea of EXEC, so what they do with another is not known.
#[cold]
pub(crate) fn leave(block: &Block) -> Ran {
    match &block.exit {
        Exit::Branch { cases, .. } if !cases.is_empty() => {
            not_simulated("a branch while assembly has lanes switched off in EXEC")
        }
        _ => Ok(()),
    }
}
