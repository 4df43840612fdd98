//! The first step of every job on a kernel: tells what an input is, once, and reads it as that.
//!
//! Bitcode, HIP and MLIR become LLVM IR text through the user's own tools.

mod bitcode;
mod dump;
mod hip;
mod ir;
mod kernel_text;
mod mlir;
mod table;
mod tools;

use std::path::Path;

pub(crate) use dump::Dump;
pub use dump::Excerpt;
pub(crate) use hip::{
    BuildCommand, CXX_EXTENSIONS, HIP_EXTENSIONS, HipSource, Sketch, Translation, flags,
    has_extension,
};
pub(crate) use ir::Ir;
pub(crate) use kernel_text::{KernelText, Lowering};
pub(crate) use table::read_table;

use crate::input::read_bytes;
use crate::{Host, Input, Options, Result};

/// An input whose kind is known, read as far as is possible with no target and no compiler chosen.
#[derive(Debug)]
pub struct Artifact(pub(crate) Content);

/// What an [`Artifact`] holds.
#[derive(Debug)]
pub(crate) enum Content {
    /// LLVM IR, as it was given or as a tool made it of bitcode or MLIR.
    Ir(Box<Ir>),
    /// LLVM IR among other text.
    Dump(Dump),
    /// HIP source, whose IR turns on the target.
    Hip(HipSource),
    /// Kernel text, whose IR turns on the target and the compiler.
    KernelText(KernelText),
}

impl Artifact {
    /// Reads the file `path`, or standard input for `-`.
    pub fn load(host: &Host, path: &Path, options: &Options) -> Result<Self> {
        let bytes = read_bytes(path)?;
        if hip::is_hip(path, options) {
            return Ok(HipSource::new(path, bytes).into());
        }
        if bitcode::is_bitcode(&bytes) {
            let name = path.display().to_string();
            return Ok(bitcode::read(host, &name, &bytes, options)?.into());
        }
        let input = Input::from_bytes(path, bytes)?;
        if wavegate_kernel::is_kernel_text(&input.text) {
            Self::of_kernel_text(input)
        } else if mlir::is_mlir(path, &input.text) {
            Ok(mlir::read(host, &input, options)?.into())
        } else {
            Self::of_llvm_text(input)
        }
    }

    /// Reads LLVM IR or kernel text that the caller already holds.
    pub fn from_text(name: impl Into<String>, text: impl Into<String>) -> Result<Self> {
        let input = Input::from_text(name, text);
        if wavegate_kernel::is_kernel_text(&input.text) {
            Self::of_kernel_text(input)
        } else {
            Self::of_llvm_text(input)
        }
    }

    fn of_kernel_text(input: Input) -> Result<Self> {
        Ok(Self(Content::KernelText(KernelText::read(&input)?)))
    }

    fn of_llvm_text(input: Input) -> Result<Self> {
        Ok(match dump::read(input)? {
            dump::Text::Module(ir) => (*ir).into(),
            dump::Text::Dump(dump) => Self(Content::Dump(dump)),
        })
    }

    /// The module of a job that takes just one. HIP is compiled for its first target, and kernel text is
    /// given to `lower`.
    pub(crate) fn into_module(
        self,
        host: &Host,
        options: &Options,
        lower: impl FnOnce(&KernelText) -> Result<Ir>,
    ) -> Result<Ir> {
        match self.0 {
            Content::Ir(ir) => Ok(*ir),
            Content::Dump(dump) => dump.only_module(options),
            Content::Hip(source) => source.compile(host, source.targets(options)?[0], options),
            Content::KernelText(text) => lower(&text),
        }
    }
}

impl From<HipSource> for Artifact {
    fn from(source: HipSource) -> Self {
        Self(Content::Hip(source))
    }
}

impl From<Ir> for Artifact {
    fn from(ir: Ir) -> Self {
        Self(Content::Ir(Box::new(ir)))
    }
}
