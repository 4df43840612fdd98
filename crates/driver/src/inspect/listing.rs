//! A binary's targets and kernels, as `inspect` reports them.

use std::collections::BTreeSet;

use serde::Serialize;
use wavegate_codeobj::{Binary, Resources, TargetCode, TargetId};

use wavegate_diagnostic::demangle;

/// One executable, library or code object with AMD GPU code.
#[derive(Debug, Serialize)]
pub struct BinaryListing {
    /// Its path, which for a wheel's member goes on inside the wheel.
    pub path: String,
    /// The targets that it has code for.
    pub targets: Vec<TargetListing>,
}

/// A binary's code for one target id.
#[derive(Debug, Serialize)]
pub struct TargetListing {
    /// Such as `gfx90a:xnack-`.
    pub target: String,
    /// The distinct kernel names over all of its code objects.
    pub kernel_count: usize,
    /// Those that only trap, or do nothing though they work on another target.
    pub stub_count: usize,
    /// Such as 5 for code object v5.
    pub code_object_versions: Vec<u8>,
    /// Whether some of the code is bitcode or SPIR-V, whose kernels are not counted.
    pub has_ir: bool,
    /// Each kernel, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<KernelListing>>,
}

/// One kernel for one target id.
#[derive(Debug, Serialize)]
pub struct KernelListing {
    /// Its symbol.
    pub name: String,
    /// Its C++ name.
    pub demangled: String,
    /// Whether it counts as a stub.
    pub stub: bool,
    /// What it needs; `None` if its code object has no metadata for it.
    pub resources: Option<Resources>,
}

impl BinaryListing {
    pub(super) fn of(path: String, binary: &Binary, lists_kernels: bool) -> Self {
        let working = binary.working_kernels();
        let mut targets = Vec::new();
        for (id, code) in binary.targets_in_order() {
            targets.push(TargetListing::of(id, code, &working, lists_kernels));
        }
        Self { path, targets }
    }
}

impl TargetListing {
    fn of(id: &TargetId, code: &TargetCode, working: &BTreeSet<&str>, lists_kernels: bool) -> Self {
        let mut stub_count = 0;
        let mut kernels = Vec::new();
        for (name, kernel) in &code.kernels {
            let stub = kernel.is_stub(working.contains(name.as_str()));
            stub_count += usize::from(stub);
            if lists_kernels {
                kernels.push(KernelListing {
                    name: name.clone(),
                    demangled: demangle(name),
                    stub,
                    resources: kernel.resources.clone(),
                });
            }
        }
        Self {
            target: id.to_string(),
            kernel_count: code.kernels.len(),
            stub_count,
            code_object_versions: code.versions.iter().copied().collect(),
            has_ir: code.has_ir,
            kernels: lists_kernels.then_some(kernels),
        }
    }
}
