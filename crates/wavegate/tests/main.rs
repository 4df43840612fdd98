//! The `wavegate` program, used as its users do.

mod agreement;
mod binaries;
mod cases;
mod check;
mod compile;
mod fuzz;
mod inputs;
mod inspect;
mod kernel_text;
mod manual;
mod measure;
mod misjudged;
mod projects;
mod promises;
mod queries;
mod rules;
mod snapshots;
mod support;
mod swizzle;
