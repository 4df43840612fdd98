//! Compiling with a real compiler.

use wavegate_driver::compile as driver;

use crate::{Diagnostic, Error, Options};

/// What [`compile`] makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// A linked code object that the runtime can load.
    #[default]
    Hsaco,
    /// A relocatable object.
    Object,
    /// Assembly text.
    Assembly,
}

impl Emit {
    pub(crate) fn inner(self) -> driver::Emit {
        match self {
            Self::Hsaco => driver::Emit::Hsaco,
            Self::Object => driver::Emit::Object,
            Self::Assembly => driver::Emit::Assembly,
        }
    }
}

/// A sound result of [`compile`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// The code object, object or assembly.
    pub bytes: Vec<u8>,
    /// The name of the compiler that was used.
    pub toolchain: String,
    /// What each kernel needs.
    pub kernels: Vec<KernelResources>,
    /// The check's warnings.
    pub diagnostics: Vec<Diagnostic>,
}

/// What one compiled kernel needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelResources {
    /// The kernel's symbol.
    pub name: String,
    /// Scalar registers.
    pub sgprs: u64,
    /// Vector registers.
    pub vgprs: u64,
    /// Accumulation registers.
    pub agprs: u64,
    /// Registers spilled, of either kind.
    pub spills: u64,
    /// Scratch memory of one lane, in bytes.
    pub scratch_bytes: u64,
    /// Static LDS, in bytes.
    pub lds_bytes: u64,
}

/// Checks `ir`, compiles it in a child process, verifies the result and links it.
///
/// The child is the `wavegate` program (see [`Options::worker`]), and is kept for the next call.
///
/// ```
/// let ir = "define amdgpu_kernel void @one(ptr addrspace(1) %p) {
///   store i32 1, ptr addrspace(1) %p
///   ret void
/// }";
/// let options = wavegate::Options::new().target("gfx942").toolchain("rust");
/// # let options = options.worker(wavegate_testkit::built_program());
/// let code = wavegate::compile(ir, &options)?;
/// assert!(code.bytes.starts_with(b"\x7fELF"));
/// assert_eq!(code.kernels[0].name, "one");
/// # Ok::<(), wavegate::Error>(())
/// ```
///
/// # Errors
/// [`ErrorKind::IllegalKernel`](crate::ErrorKind::IllegalKernel) if the check refuses the kernel or the
/// compiler fails in any way, even one that it does not admit.
pub fn compile(ir: &str, options: &Options) -> Result<CodeObject, Error> {
    let artifact = options.artifact(ir)?;
    let compiled = driver::compile(&options.host(), artifact, &options.inner, options.settings)
        .map_err(Error::new)?;
    let resources = |kernel: driver::Resources| KernelResources {
        sgprs: kernel.sgprs,
        vgprs: kernel.vgprs,
        agprs: kernel.agprs,
        spills: kernel.sgpr_spills + kernel.vgpr_spills,
        scratch_bytes: kernel.scratch_bytes,
        lds_bytes: kernel.lds_bytes,
        name: kernel.name,
    };
    Ok(CodeObject {
        bytes: compiled.bytes,
        toolchain: compiled.toolchain,
        kernels: compiled.kernels.into_iter().map(resources).collect(),
        diagnostics: compiled.diagnostics.into_iter().map(Diagnostic).collect(),
    })
}
