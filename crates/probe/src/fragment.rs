//! A probe's own lines, and the kernel that is built around one or several of them.

use std::collections::BTreeSet;
use std::fmt::Write;

use wavegate_table::{Operand, Os, Subtarget, types};
use wavegate_toolchain::{Engine, Job};

/// The name of the function that holds the fragments.
const FUNCTION: &str = "probe";
pub(crate) const KERNEL_CONVENTION: &str = "amdgpu_kernel";

/// Stands for a prefix that keeps the names of fragments apart, as in `%~x`.
const OWN: &str = "~";

/// The function around a fragment. Only fragments with equal frames share a module.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Frame {
    pub convention: String,
    pub os: Os,
    pub attributes: String,
    /// The symbols that the object may leave undefined.
    pub externals: Vec<String>,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            convention: KERNEL_CONVENTION.into(),
            os: Os::Hsa,
            attributes: String::new(),
            externals: Vec::new(),
        }
    }
}

/// A probe that is one line for the assembler.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Statement {
    /// An instruction's bare name. Only the name is judged.
    Mnemonic(String),
    /// An instruction with its operands.
    Whole(String),
}

impl Statement {
    pub fn text(&self) -> &str {
        match self {
            Self::Mnemonic(text) | Self::Whole(text) => text,
        }
    }
}

impl From<Statement> for Fragment {
    fn from(statement: Statement) -> Self {
        Self {
            statement: Some(statement),
            ..Self::default()
        }
    }
}

/// The lines that one probe adds to a module.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fragment {
    /// Lines at the top level. Equal ones are written once.
    pub definitions: Vec<String>,
    /// Lines in the kernel.
    pub body: String,
    pub frame: Frame,
    /// Whether it could hide a neighbour's fault, as a call that does not return does.
    pub alone: bool,
    /// Whether assembly is printed too, which shows a malformed instruction that would be encoded as garbage.
    pub is_printed: bool,
    /// If set, the probe is this and nothing else.
    pub statement: Option<Statement>,
    values: usize,
}

impl Fragment {
    /// Adds a line to the kernel.
    pub fn line(&mut self, line: impl AsRef<str>) {
        let _ = writeln!(self.body, "  {}", line.as_ref());
    }

    /// Adds an instruction, and returns the name of its result.
    pub fn value(&mut self, instruction: impl AsRef<str>) -> String {
        self.values += 1;
        let name = format!("%{OWN}{}", self.values);
        self.line(format!("{name} = {}", instruction.as_ref()));
        name
    }

    /// A value of type `ty`, in LLVM's spelling, that is to the compiler what `kind` says.
    pub fn operand(&mut self, ty: &str, kind: Operand) -> String {
        match kind {
            _ if ty == "metadata" => "!{!\"agent\"}".to_owned(),
            Operand::Literal(value) if ty == "i1" => (value != 0).to_string(),
            Operand::Literal(0) if types::int_bits(ty).is_none() => "zeroinitializer".to_owned(),
            Operand::Literal(value) => value.to_string(),
            Operand::Constant => constant(ty),
            Operand::Undefined => "poison".to_owned(),
            Operand::Uniform => {
                let offset = self.values * 256;
                let address = self.value(format!(
                    "getelementptr i8, ptr addrspace(4) %same, i32 {offset}"
                ));
                self.value(format!("load {ty}, ptr addrspace(4) {address}, align 128"))
            }
            Operand::Divergent | Operand::Unknown | Operand::Unspecified => self.value(format!(
                "load volatile {ty}, ptr addrspace(1) %source, align 128"
            )),
        }
    }

    /// A per-lane value with its type before it.
    pub fn typed(&mut self, ty: &str) -> String {
        format!("{ty} {}", self.operand(ty, Operand::Divergent))
    }

    /// Adds an instruction whose result, of type `ty`, the compiler must keep.
    pub fn keep(&mut self, ty: &str, instruction: impl AsRef<str>) {
        let value = self.value(instruction);
        self.line(format!(
            "store volatile {ty} {value}, ptr addrspace(1) %sink, align 128"
        ));
    }

    /// Whether `engine` can be asked about it. Triton's code generator compiles every module for HSA.
    pub fn suits(&self, engine: &Engine) -> bool {
        self.frame.os == Os::Hsa || !matches!(engine, Engine::Triton(_))
    }

    /// The bytes by which a journal knows it.
    pub fn identity(&self) -> String {
        let Self {
            definitions,
            body,
            frame,
            is_printed,
            statement,
            ..
        } = self;
        format!("{definitions:?}{body}{frame:?}{is_printed}{statement:?}")
    }
}

/// A constant that no identity of arithmetic makes special.
fn constant(ty: &str) -> String {
    if let Some((_, element)) = types::vector(ty) {
        return format!("splat ({element} {})", constant(element));
    }
    match ty {
        "i1" => "true".to_owned(),
        "half" | "bfloat" | "float" | "double" => "3.0".to_owned(),
        _ if ty.starts_with('i') => "3".to_owned(),
        _ if ty.starts_with("ptr")
            && !ty.ends_with("(7)")
            && !ty.ends_with("(8)")
            && !ty.ends_with("(9)") =>
        {
            format!("inttoptr (i32 256 to {ty})")
        }
        _ => "zeroinitializer".to_owned(),
    }
}

/// The job that compiles `fragments`, which have one frame, in one function.
pub(crate) fn job(fragments: &[&Fragment], subtarget: Subtarget) -> Job {
    let frame = &fragments[0].frame;
    let kernels = match frame.convention.as_str() {
        KERNEL_CONVENTION => vec![FUNCTION.into()],
        _ => Vec::new(),
    };
    Job {
        triple: frame.os.triple(),
        externals: frame.externals.clone(),
        assembly: fragments.iter().any(|fragment| fragment.is_printed),
        ..Job::new(module(fragments), subtarget, kernels)
    }
}

/// A module whose one function runs `fragments` in order.
///
/// They can use `%lane` and the pointers `%source` and `%sink`, which are divergent, and `%count` and the
/// pointer `%same`, which are uniform.
pub(crate) fn module(fragments: &[&Fragment]) -> String {
    let Frame {
        convention,
        attributes,
        ..
    } = &fragments[0].frame;
    let mut definitions = BTreeSet::from(["declare i32 @llvm.amdgcn.workitem.id.x()".to_owned()]);
    let mut body = String::new();
    for (index, fragment) in fragments.iter().enumerate() {
        definitions.extend(fragment.definitions.iter().cloned());
        body += &fragment
            .body
            .replace(&format!("%{OWN}"), &format!("%p{index}."));
    }
    let definitions: String = definitions.into_iter().map(|line| line + "\n").collect();
    // Any other function gets its uniform arguments by `inreg`, and may have no work-item id.
    let (inreg, lane_parameter, lane_line) = if convention.ends_with("_kernel") {
        ("", "", "%lane = call i32 @llvm.amdgcn.workitem.id.x()")
    } else {
        ("inreg", ", i32 %lane", "")
    };
    format!(
        "{definitions}\
         define {convention} void @{FUNCTION}(ptr addrspace(1) {inreg} %in, ptr addrspace(1) {inreg} %out, \
         ptr addrspace(4) {inreg} %same, i32 {inreg} %count{lane_parameter}) {attributes} {{\n  \
         {lane_line}\n  \
         %source = getelementptr [512 x i8], ptr addrspace(1) %in, i32 %lane\n  \
         %sink = getelementptr [512 x i8], ptr addrspace(1) %out, i32 %lane\n\
         {body}  ret void\n}}\n\
         !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 600}}\n"
    )
}
