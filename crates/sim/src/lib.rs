//! Runs LLVM IR for AMD GPUs wave by wave, and reports the hazards that a GPU would hide.
//!
//! A [`Program`] is a kernel decoded once into steps over whole registers, and then launched many times on
//! the host's own memory. `decode` handles the language and `ops` what each op computes; `runner` follows a
//! wave, `group` a workgroup and `grid` the launch; `memory` moves bytes, and `observers` look for hazards.
//! This crate shares no code with the rules or the rewrites, so that it can test them.

#![deny(unsafe_code)]

/// Compiles a function also for AVX-512 and for AVX2, and chooses when it is called.
macro_rules! vectorised {
    ($($function:tt)*) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $($function)*
    };
}

mod analysis;
mod bits;
mod code;
mod counters;
mod decode;
mod dispatch;
mod float;
mod grid;
mod group;
mod lanewise;
mod launch;
mod memory;
mod observers;
mod ops;
mod print;
mod program;
mod register;
mod report;
mod runner;
mod switched_off;
mod wave;

pub use launch::{Argument, Control, DEFAULT_LIMIT, Launch, Parameter, Symbol, Threads};
pub use memory::host::Allocation;
pub use observers::undefined::UNWRITTEN_PATTERN;
pub use program::{NOT_SIMULATED, Outcome, Program, Target};
pub use report::{Hazard, Kind, Related, Site, Stop};
use wavegate_diagnostic::Code;

/// The lists of the codes that a run can report.
pub const CODES: [&[&Code]; 3] = [observers::CODES, ops::CODES, &[&NOT_SIMULATED]];
