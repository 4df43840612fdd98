//! The `wavegate` program, used as its users do.

mod agreement;
mod cases;
mod check;
mod compile;
mod inputs;
mod manual;
mod measure;
mod queries;
mod rules;
mod support;
mod swizzle;
