//! One compilation, and the verdict on it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wavegate_gpu::Processor;
use wavegate_table::{Outcome, Subtarget};

const HSA_TRIPLE: &str = "amdgcn-amd-amdhsa";

/// One module to compile.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Job {
    /// The module as LLVM IR text.
    pub ir: String,
    /// The target triple. Empty stands for `amdgcn-amd-amdhsa`.
    pub triple: String,
    /// LLVM's name of the processor.
    pub processor: String,
    /// Features such as `+wavefrontsize64`, joined by commas, for functions that name none.
    pub features: String,
    /// The optimisation level, 0 to 3.
    pub level: u8,
    /// Whether to run the middle end before code generation, as clang does and `llc` does not.
    pub optimise: bool,
    /// Whether assembly is wanted beside the object.
    pub assembly: bool,
    /// The kernels that must be in the object.
    pub kernels: Vec<String>,
    /// The symbols that the object may leave undefined.
    pub externals: Vec<String>,
    /// Bitcode files from which the functions that the module calls are linked in.
    pub libraries: Vec<PathBuf>,
}

impl Job {
    /// Code generation alone at `-O2`, as `llc` does it.
    pub fn new(ir: String, place: Subtarget, kernels: Vec<String>) -> Self {
        let has_choice = place.processor.waves().len() > 1;
        let features = if has_choice {
            format!("+wavefrontsize{}", place.wave.lanes())
        } else {
            String::new()
        };
        Self {
            ir,
            processor: place.processor.name().into(),
            features,
            level: 2,
            kernels,
            ..Self::default()
        }
    }

    /// The triple to compile for.
    pub fn triple(&self) -> &str {
        if self.triple.is_empty() {
            HSA_TRIPLE
        } else {
            &self.triple
        }
    }

    /// Whether the object is for HSA, the only system whose kernels have a descriptor.
    pub(crate) fn is_for_hsa(&self) -> bool {
        self.triple().split('-').any(|part| part == "amdhsa")
    }

    /// The arguments with which `llc` or `opt` does the same.
    pub fn llc_arguments(&self) -> Vec<String> {
        let features = (!self.features.is_empty()).then(|| format!("-mattr={}", self.features));
        [
            format!("-mtriple={}", self.triple()),
            format!("-mcpu={}", self.processor),
        ]
        .into_iter()
        .chain(features)
        .chain([format!("-O{}", self.level)])
        .collect()
    }

    /// A kernel that every working compiler compiles if it knows `processor`.
    pub(crate) fn control(processor: Processor) -> Self {
        let ir = "define amdgpu_kernel void @control(ptr addrspace(1) %p) {\n  \
                  store i32 1, ptr addrspace(1) %p\n  ret void\n}\n\
                  !llvm.module.flags = !{!0}\n!0 = !{i32 1, !\"amdhsa_code_object_version\", i32 600}\n";
        Self::new(
            ir.into(),
            Subtarget::default_of(processor),
            vec!["control".into()],
        )
    }
}

/// What became of a job.
pub type Verdict = Result<Compiled, Failure>;

/// A sound result.
#[derive(Debug, Clone)]
pub struct Compiled {
    /// The relocatable object.
    pub object: Vec<u8>,
    /// The assembly, if the job asked for it.
    pub assembly: Option<String>,
    /// What the compiler printed.
    pub remarks: String,
}

/// A compilation that failed, whether or not the compiler said so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Failure {
    /// The way in which it failed.
    pub outcome: Outcome,
    /// The compiler's own words where it had any, most telling line first.
    pub message: String,
    /// All that the compiler printed.
    pub printed: String,
    /// The status that a shell would have seen: 128 plus the signal for a crash, 0 for a silent failure.
    pub exit: i32,
}

impl Failure {
    /// Whether the compiler died with no word of why, as it may of memory that an earlier job damaged.
    pub fn is_unexplained(&self) -> bool {
        self.outcome == Outcome::Crash
            && !self.message.contains("LLVM ERROR")
            && !self.message.contains("Assertion")
            && !self.message.contains("UNREACHABLE")
    }

    /// The diagnostic with which the compiler refused the module, if it went on from there and died.
    pub fn diagnostic_before_death(&self) -> Option<&str> {
        crate::judge::printed_errors(&self.printed)
            .next()
            .filter(|_| self.outcome == Outcome::Crash)
    }

    /// Whether the compiler was stopped from outside, by the clock or by someone else.
    pub fn was_killed(&self) -> bool {
        killing_signal(self.exit).is_some()
    }
}

/// The name of the signal behind the shell status `exit`, if it is one that no crash raises.
pub(crate) fn killing_signal(exit: i32) -> Option<&'static str> {
    match exit - 128 {
        libc::SIGKILL => Some("SIGKILL"),
        libc::SIGTERM => Some("SIGTERM"),
        libc::SIGINT => Some("SIGINT"),
        libc::SIGHUP => Some("SIGHUP"),
        libc::SIGXCPU => Some("SIGXCPU"),
        libc::SIGXFSZ => Some("SIGXFSZ"),
        _ => None,
    }
}
