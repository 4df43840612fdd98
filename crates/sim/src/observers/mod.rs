//! The observers, each of which looks for one kind of hazard among a wave's accesses, barriers and waits.

pub(crate) mod address;
pub(crate) mod bounds;
pub(crate) mod global_race;
pub(crate) mod lds_race;
pub(crate) mod order;
pub(crate) mod progress;
pub(crate) mod racy_reads;
mod stamp;
pub(crate) mod undefined;
pub(crate) mod waits;

pub(crate) use stamp::{Stamp, Touch};
use wavegate_diagnostic::Code;

pub(crate) const CODES: &[&Code] = &[
    &address::OFFSET_OVERFLOW,
    &bounds::OUT_OF_BOUNDS,
    &bounds::READ_ONLY_WRITE,
    &global_race::GLOBAL_RACE,
    &lds_race::COPY_IN_FLIGHT,
    &lds_race::LDS_IN_FLIGHT,
    &lds_race::LDS_RACE,
    &progress::BARRIER_NOT_REACHED,
    &progress::DEADLOCK,
    &progress::STEP_LIMIT,
    &progress::TRAP,
    &undefined::POISON,
    &undefined::UNINITIALISED_LDS,
    &undefined::UNSET_VARIABLE,
    &waits::LOAD_IN_FLIGHT,
];
