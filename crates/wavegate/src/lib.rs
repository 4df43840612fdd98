//! Tells whether an AMD GPU kernel is legal for a target and compiler, before LLVM aborts on it.
//!
//! [`check`] and [`supports`] answer from tables that were measured from real compilers, and need no LLVM.
//! [`compile`] runs a real compiler in a child process.
//!
//! ```
//! let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %p, ptr addrspace(3) %tile) {
//!   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %tile, i32 4, i32 0, i32 0)
//!   ret void
//! }";
//! let found = wavegate::check(ir, &wavegate::Options::new().target("gfx942").target("gfx1151").llvm("22"))?;
//! assert_eq!(found.len(), 1);
//! assert_eq!((found[0].code(), found[0].target()), ("unsupported-op", Some("gfx1151")));
//! assert_eq!(found[0].ir().map(|place| place.line), Some(2));
//! # Ok::<(), wavegate::Error>(())
//! ```

mod compile;
mod diagnostic;
mod error;
pub mod kernel;
mod options;

pub use compile::{CodeObject, Emit, KernelResources, compile};
pub use diagnostic::{Diagnostic, Location, Severity};
pub use error::{Error, ErrorKind};
pub use options::Options;
use wavegate_driver::check::Checker;
use wavegate_driver::query::{self, Question};

/// Every finding on `ir`, which is LLVM IR or kernel text. A faulty kernel is a finding, not an error.
///
/// # Errors
/// If the text is not LLVM IR for an AMD GPU, or the options name something unknown.
pub fn check(ir: &str, options: &Options) -> Result<Vec<Diagnostic>, Error> {
    let host = options.host();
    let checker = Checker::new(&host, &options.inner, &[]).map_err(Error::new)?;
    let report = wavegate_driver::check::check(&checker, options.artifact(ir)?);
    let found = report.into_diagnostics().map_err(Error::new)?;
    Ok(found.into_iter().map(Diagnostic).collect())
}

/// An op, and what a use of it fixes.
#[derive(Clone, Debug)]
pub struct Op(Question);

impl Op {
    /// An intrinsic, a clang builtin or a ROCDL name.
    pub fn new(name: impl Into<String>) -> Self {
        Self(Question {
            op: name.into(),
            ..Question::default()
        })
    }

    /// The bytes a lane of a direct copy.
    pub fn size(mut self, bytes: u32) -> Self {
        self.0.size = Some(bytes);
        self
    }

    /// The types of an overload, as `v8f32` or `<8 x float>`. Without them any overload will do.
    pub fn types(mut self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.0.types = types.into_iter().map(Into::into).collect();
        self
    }
}

/// Whether `op` compiles for the one target of `options`. If they name no compiler, any measured one will do.
///
/// ```
/// use wavegate::{Op, Options, supports};
///
/// let wide = Op::new("__builtin_amdgcn_global_load_lds").size(16);
/// assert!(supports(&wide, &Options::new().target("mi355x"))?);
/// assert!(!supports(&wide, &Options::new().target("mi300x"))?);
/// # Ok::<(), wavegate::Error>(())
/// ```
///
/// # Errors
/// If the op or the target is unknown, or the answer was not measured.
pub fn supports(op: &Op, options: &Options) -> Result<bool, Error> {
    query::refusal(&options.host(), &op.0, &options.inner)
        .map(|refusal| refusal.is_none())
        .map_err(Error::new)
}
