//! The ways to reach a compiler. Everything here runs in the worker.

mod library;
mod phantom;
pub(crate) mod program;
mod triton;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wavegate_table::{Compiler, LlvmVersion};

use crate::Job;
use crate::protocol::Output;

/// A compiler, and how it is reached.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Engine {
    /// A libLLVM, through its C API.
    Library(PathBuf),
    /// Triton's `libtriton_amd_codegen`.
    Triton(PathBuf),
    /// The program `llc`.
    Llc(PathBuf),
    /// The program `clang`.
    Clang(PathBuf),
}

impl Engine {
    /// The compiler's file.
    pub fn path(&self) -> &Path {
        match self {
            Self::Library(path) | Self::Triton(path) | Self::Llc(path) | Self::Clang(path) => path,
        }
    }

    /// How the compiler is reached, in a word or two.
    pub fn manner(&self) -> &'static str {
        match self {
            Self::Library(_) => "libLLVM",
            Self::Triton(_) => "Triton's code generator",
            Self::Llc(_) => "llc",
            Self::Clang(_) => "clang",
        }
    }

    /// Whether it can list its intrinsics and print a module.
    pub fn is_library(&self) -> bool {
        matches!(self, Self::Library(_))
    }

    /// Whether it honours [`Job::libraries`].
    pub fn links_bitcode(&self) -> bool {
        matches!(self, Self::Library(_) | Self::Clang(_))
    }
}

/// What a compiler says of itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// LLVM's major version, or `None` for a snapshot that only tells its revision.
    pub major: Option<u32>,
    /// The full version, or the revision.
    pub build: String,
    /// The ROCm release that ships it, if it is AMD's.
    pub rocm: Option<String>,
}

impl Identity {
    /// The same, as a table records it.
    pub fn compiler(&self) -> Compiler {
        let of_rocm = |release: &String| {
            Some(Compiler {
                version: format!("rocm-{release}").parse().ok()?,
                build: format!("{} of ROCm {release}", self.build),
            })
        };
        self.rocm
            .as_ref()
            .and_then(of_rocm)
            .unwrap_or_else(|| Compiler {
                version: self.major.map_or(LlvmVersion::Trunk, LlvmVersion::Release),
                build: self.build.clone(),
            })
    }
}

/// An intrinsic, as the compiler lists it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intrinsic {
    /// Its name without type suffixes.
    pub name: String,
    /// For an `amdgcn` intrinsic, its types in the notation of a table's signatures, with no immediate marked.
    pub signature: Option<String>,
}

/// A loaded compiler. An `Err` is the reason why it cannot do what was asked, whatever the input.
///
/// A thread may stop for good inside any method, so none holds a lock while the compiler runs.
pub(crate) trait Backend: Send + Sync {
    fn identity(&self) -> Identity;

    fn compile(&self, job: &Job) -> Result<Output, String>;

    fn print(&self, _module: &[u8]) -> Result<Result<String, String>, String> {
        Err("it cannot print a module".into())
    }

    fn intrinsics(&self) -> Result<Vec<Intrinsic>, String> {
        Err("it cannot list its intrinsics".into())
    }
}

pub(crate) fn load(engine: &Engine) -> Result<Box<dyn Backend>, String> {
    Ok(match engine {
        Engine::Library(path) => Box::new(library::Library::load(path)?),
        Engine::Triton(path) => Box::new(triton::Triton::load(path)?),
        Engine::Llc(path) => Box::new(program::Program::load(path, false)?),
        Engine::Clang(path) => Box::new(program::Program::load(path, true)?),
    })
}

/// Declares a struct of C functions and the code that finds them in a shared library.
macro_rules! c_functions {
    ($api:ident { $(fn $name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case, reason = "the fields have the names of the C functions")]
        pub(super) struct $api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $api {
            /// Loads the library for good.
            pub(super) fn load(path: &std::path::Path) -> Result<Self, String> {
                // SAFETY: the user named this library as a compiler, and the worker exists to run it.
                let library = unsafe { libloading::Library::new(path) }.map_err(|error| error.to_string())?;
                let library = Box::leak(Box::new(library));
                Ok(Self {$(
                    // SAFETY: the field has the type that the library's header declares.
                    $name: *unsafe { library.get(stringify!($name).as_bytes()) }
                        .map_err(|_| $crate::backend::lacks(stringify!($name)))?,
                )*})
            }
        }
    };
}
use c_functions;

const NO_BACK_END: &str = "it was built without the AMDGPU back end";

fn lacks(function: &str) -> String {
    if function.contains("AMDGPU") {
        NO_BACK_END.into()
    } else {
        format!("it has no function `{function}`")
    }
}

fn c_string(text: &str) -> Result<std::ffi::CString, String> {
    std::ffi::CString::new(text).map_err(|error| error.to_string())
}
