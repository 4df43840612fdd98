//! What each LLVM was measured to accept on each target, and the questions that rules ask about it.
//!
//! A [`Table`] holds one compiler's outcomes. It is text, searched in place, so start-up parses nothing
//! but a header. This crate knows the format and how to read an answer from the measured cases; it
//! does not know how they were measured.

mod answer;
mod axes;
mod case;
mod construct;
mod construct_kinds;
mod decide;
pub mod image;
mod legality;
mod op;
mod read;
pub mod shape;
mod signature;
mod table;
pub mod types;
mod usage;
mod write;

pub use answer::{Answer, Cause, Gap, Outcome};
pub use axes::{Compiler, LlvmVersion, Subtarget};
pub use case::{Case, Variation};
pub use construct::Construct;
pub use construct_kinds::{
    AsmProbe, AttributeValue, CallKind, Contents, Extent, KernelTrait, ModuleProbe, Os,
};
pub use legality::Legality;
pub use op::{Form, Op, Row};
pub use read::FormatError;
pub use signature::{Parameter, Signature};
pub use table::{Table, built_in, built_in_rocm, built_in_version, nearest_built_in};
pub use usage::{Argument, Operand, Usage};
pub use write::{Header, write};
