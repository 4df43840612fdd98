//! Debug information: where an instruction was written, and which compiler wrote the module.

use crate::{Function, GlobalId, Inst, Metadata, MetadataId, Module};

/// How many scopes, or inlined frames, are followed.
const MAX_CHAIN: usize = 1000;

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLocation {
    /// The file, as the debug information spells it.
    pub file: String,
    /// The folder that a relative `file` starts from.
    pub directory: String,
    /// From 1.
    pub line: u32,
    /// From 1; 0 if it is not known.
    pub column: u32,
}

/// The LLVM that wrote a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// An upstream release.
    Release(u32),
    /// A vendor's or development snapshot on the way to this release.
    Snapshot(u32),
    /// AMD's compiler, a snapshot on the way to `llvm`, from the ROCm release with this major and minor version.
    Rocm {
        /// LLVM's major version.
        llvm: u32,
        /// ROCm's version.
        release: (u32, u32),
    },
    /// Triton's own LLVM.
    Triton,
}

impl Module {
    /// The places of `inst`, from where it was written out through each call that inlined it. Frames
    /// without a line are left out.
    pub fn frames(&self, inst: &Inst) -> Vec<SourceLocation> {
        let chain = std::iter::successors(inst.location, |&at| self.node_field(at, "inlinedAt"));
        chain
            .take(MAX_CHAIN)
            .filter_map(|at| self.place_of(at))
            .collect()
    }

    /// Where a function or variable was defined.
    pub fn definition_site(&self, id: GlobalId) -> Option<SourceLocation> {
        let node = self.attachment(&self.globals[id].attachments, "dbg")?;
        self.place_of(self.node_field(node, "var").unwrap_or(node))
    }

    /// The name that the author gave to `function`, where debug information keeps it.
    pub fn written_name(&self, function: &Function) -> Option<String> {
        Some(
            self.string_field(
                self.attachment(&self.globals[function.id].attachments, "dbg")?,
                "name",
            )?
            .into(),
        )
    }

    fn place_of(&self, node: MetadataId) -> Option<SourceLocation> {
        let line = self.number_field(node, "line").filter(|&line| line > 0)?;
        let scopes = std::iter::successors(Some(node), |&scope| self.node_field(scope, "scope"));
        let file = scopes
            .take(MAX_CHAIN)
            .find_map(|scope| self.node_field(scope, "file"))?;
        Some(SourceLocation {
            file: self
                .string_field(file, "filename")
                .filter(|name| !name.is_empty() && name != "<unknown>")?
                .into(),
            directory: self
                .string_field(file, "directory")
                .unwrap_or_default()
                .into(),
            line,
            column: self.number_field(node, "column").unwrap_or(0),
        })
    }

    /// The LLVM that wrote the module, by Triton's triple, `llvm.ident` or the debug information.
    pub fn producer(&self) -> Option<Producer> {
        let idents =
            self.named_metadata("llvm.ident")
                .filter_map(|node| match self.field(node, "")? {
                    Metadata::String(span) => Some(self.string(span)),
                    _ => None,
                });
        let units = || {
            self.named_metadata("llvm.dbg.cu")
                .filter_map(|unit| self.string_field(unit, "producer"))
        };
        let has_new_triple = self
            .triple
            .as_ref()
            .is_some_and(|triple| triple.value.starts_with("amdgpu"));
        // A linked device library brings its own ident, which follows the module's.
        match units().chain(idents).next() {
            Some(first) if first.contains("clang version") && !has_new_triple => clang(&first),
            _ => has_new_triple.then_some(Producer::Triton),
        }
    }
}

/// AMD's banner names the branch of its release, as `roc-7.1.1`.
fn rocm_release(banner: &str) -> Option<(u32, u32)> {
    let (_, release) = banner.split_once(" roc-")?;
    let mut numbers = release.split(['.', ' ']).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn clang(banner: &str) -> Option<Producer> {
    let (vendor, rest) = banner.split_once("clang version ")?;
    let version = rest.split(' ').next()?;
    let major = version.split('.').next()?.parse().ok()?;
    if let Some(release) = rocm_release(rest) {
        return Some(Producer::Rocm {
            llvm: major,
            release,
        });
    }
    let is_snapshot = vendor.contains("AMD") || version.contains("git") || version.contains(".0.0");
    Some(if is_snapshot {
        Producer::Snapshot(major)
    } else {
        Producer::Release(major)
    })
}
