//! A probe's own lines, and the kernel that is built around one or several of them.

use std::collections::BTreeSet;
use std::fmt::Write;

use wavegate_table::{Operand, types};

/// The name of the kernel that holds the fragments.
pub(crate) const KERNEL: &str = "probe";

/// Stands for a prefix that keeps the names of fragments apart, as in `%~x`.
const OWN: &str = "~";

/// The lines that one probe adds to a module.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fragment {
    /// Lines at the top level. Equal ones are written once.
    pub definitions: Vec<String>,
    /// Lines in the kernel.
    pub body: String,
    /// The kernel's attributes.
    pub attributes: String,
    /// Whether it could hide a neighbour's fault, as a call that does not return does.
    pub alone: bool,
    /// Whether assembly is printed too, which shows a malformed instruction that would be encoded as garbage.
    pub is_printed: bool,
    /// If set, the probe is this instruction's bare name in inline assembly, and only its name is judged.
    pub mnemonic: Option<String>,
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

    /// The bytes by which a journal knows it.
    pub fn identity(&self) -> String {
        let mnemonic = self.mnemonic.as_deref().unwrap_or_default();
        [
            &self.definitions.join("\n"),
            &self.body,
            &self.attributes,
            mnemonic,
        ]
        .join("\0")
            + if self.is_printed { "\0" } else { "" }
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

/// A module whose one kernel runs `fragments` in order.
pub(crate) fn module(fragments: &[&Fragment]) -> String {
    let mut definitions = BTreeSet::from(["declare i32 @llvm.amdgcn.workitem.id.x()".to_owned()]);
    let mut body = String::new();
    for (index, fragment) in fragments.iter().enumerate() {
        let own = |text: &str| text.replace(&format!("%{OWN}"), &format!("%p{index}."));
        definitions.extend(fragment.definitions.iter().cloned());
        body += &own(&fragment.body);
    }
    let definitions: String = definitions.into_iter().map(|line| line + "\n").collect();
    let attributes: String = fragments
        .iter()
        .map(|fragment| fragment.attributes.as_str())
        .collect();
    format!(
        "{definitions}\
         define amdgpu_kernel void @{KERNEL}(ptr addrspace(1) %in, ptr addrspace(1) %out, ptr addrspace(4) %same) \
         {attributes} {{\n  \
         %lane = call i32 @llvm.amdgcn.workitem.id.x()\n  \
         %source = getelementptr [512 x i8], ptr addrspace(1) %in, i32 %lane\n  \
         %sink = getelementptr [512 x i8], ptr addrspace(1) %out, i32 %lane\n\
         {body}  ret void\n}}\n\
         !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 600}}\n"
    )
}
