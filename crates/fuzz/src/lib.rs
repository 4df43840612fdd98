//! The parts of the fuzzer that touch no file and start no process: it generates kernels, tells failures apart
//! by their cause, and shrinks a module while a test holds.

mod cause;
mod generate;
mod reduce;
mod suppress;

pub use cause::{Cause, headline};
pub use generate::{Generated, Generator};
pub use reduce::reduce;
pub use suppress::{SuppressionError, Suppressions};
