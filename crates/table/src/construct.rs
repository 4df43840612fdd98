//! Everything that is measured and is no call of an intrinsic, and its name in a table.
//!
//! Rules describe what they find as a [`Construct`], and the prober builds a kernel from the same value.
//! Types are in the short spelling.

use crate::types::{nearest, nearest_space};
use crate::{
    Argument, AsmProbe, AttributeValue, CallKind, Contents, Extent, KernelTrait, ModuleProbe, Os,
};

/// An instruction, definition or attribute, reduced to what decides whether it compiles.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[expect(
    missing_docs,
    reason = "the fields are named as in LLVM's language reference"
)]
pub enum Construct {
    /// A unary, binary or comparing instruction on run-time values.
    Arithmetic { opcode: &'static str, ty: String },
    /// A conversion of a run-time value.
    Cast {
        opcode: &'static str,
        from: String,
        to: String,
    },
    /// A `load` or `store` that is not atomic.
    Access {
        opcode: &'static str,
        ty: String,
        space: u32,
    },
    /// An atomic `load`, `store` or `cmpxchg`, or an `atomicrmw` by the name of its operation.
    Atomic {
        operation: &'static str,
        ty: String,
        space: u32,
        aligned: bool,
        system_scope: bool,
    },
    /// The ordering and the scope's name on a `fence` or on an atomic instruction.
    Ordering {
        opcode: &'static str,
        ordering: &'static str,
        scope: String,
    },
    /// A module variable that a kernel reads; in GDS, with an atomic.
    Variable { space: u32, contents: Contents },
    /// An `alloca` whose memory is used.
    Alloca { space: u32, extent: Extent },
    /// A kernel with an unusual signature.
    Kernel(KernelTrait),
    /// An unusual call.
    Call(CallKind),
    /// A kernel with this entry in `target-features`, such as `+wavefrontsize32`.
    Feature(String),
    /// An operand of inline assembly under one constraint code, such as `v` or `{m0}`.
    AsmOperand {
        code: String,
        ty: String,
        output: bool,
    },
    /// A way in which inline assembly uses its operands.
    Asm(AsmProbe),
    /// An instruction's name in inline assembly, without an encoding suffix.
    Mnemonic(String),
    /// A register as inline assembly spells it: `flat_scratch_lo`, `null`, `ttmp12`, `s104`, `a0` or `v256`.
    /// `v[1:2]`, `a[1:2]` and `s[1:2]` stand for every tuple that starts at an odd register.
    AsmRegister(String),
    /// A modifier without its value, such as `glc` or `row_bcast`, or an encoding such as `_sdwa`, on the
    /// instructions whose names start with `prefix` and `_`. It is legal if one such instruction takes it.
    AsmModifier { prefix: String, name: String },
    /// A register in a kernel's clobber list, such as `s103`.
    AsmClobber(String),
    /// A whole call of inline assembly, with its strings unescaped. Only a live compiler can answer it.
    Assembly {
        template: String,
        constraints: String,
        /// The result type as LLVM prints it.
        result: String,
        arguments: Vec<Argument>,
    },
    /// `llvm.read_register` or `llvm.write_register` on the register of this name.
    NamedRegister {
        name: String,
        ty: String,
        write: bool,
    },
    /// A module whose only function has this calling convention, such as `amdgpu_ps` or `ccc`.
    Convention { convention: String, os: Os },
    /// A call of an intrinsic, named without type suffixes, that works only in some kinds of function or under
    /// some systems. Where this has an answer, it holds in place of the intrinsic's own rows, which are a kernel's.
    CallFrom {
        intrinsic: String,
        convention: String,
        os: Os,
    },
    /// A kernel with an attribute such as `amdgpu-flat-work-group-size`, whose value has this form.
    Attribute { name: String, value: AttributeValue },
    /// A property of a whole module.
    Module(ModuleProbe),
}

impl Construct {
    /// The scope that stands for every name that LLVM does not know.
    pub const OTHER_SCOPE: &'static str = "other";
    /// The address space that stands for all that AMDGPU does not define, and treats as global memory.
    pub const OTHER_SPACE: u32 = 999;

    /// `mnemonic` without the suffix that picks an encoding, as [`Construct::Mnemonic`] holds it.
    pub fn without_encoding(mnemonic: &str) -> &str {
        ["_dpp", "_sdwa", "_e32", "_e64"]
            .iter()
            .fold(mnemonic, |name, suffix| {
                name.strip_suffix(suffix).unwrap_or(name)
            })
    }

    /// Whether another atomic in the function can make this one compile. Where LLVM moves an update of the stack to
    /// flat memory, it expands the result only if it has to split the block for an earlier atomic.
    pub fn depends_on_other_atomics(&self) -> bool {
        matches!(self, Self::Atomic { operation, space: 5, aligned: true, .. } if !["load", "store"].contains(operation))
    }

    /// The name of its entry in a table.
    pub fn family(&self) -> String {
        match self {
            Self::Arithmetic { opcode, .. }
            | Self::Cast { opcode, .. }
            | Self::Access { opcode, .. } => (*opcode).to_owned(),
            Self::Atomic { operation, .. } => format!("atomic.{operation}"),
            Self::Ordering { opcode, .. } => format!("syncscope.{opcode}"),
            Self::Variable { .. } => "variable".to_owned(),
            Self::Alloca { .. } => "alloca".to_owned(),
            Self::Kernel(_) => "kernel".to_owned(),
            Self::Call(_) => "call".to_owned(),
            Self::Feature(_) => "feature".to_owned(),
            Self::AsmOperand { output, .. } => {
                if *output { "asm.output" } else { "asm.input" }.to_owned()
            }
            Self::Asm(_) => "asm.use".to_owned(),
            Self::Mnemonic(name) => format!(
                "asm.mnemonic.{}",
                name.split('_').next().unwrap_or_default()
            ),
            Self::AsmRegister(_) => "asm.register".to_owned(),
            Self::AsmModifier { .. } => "asm.modifier".to_owned(),
            Self::AsmClobber(_) => "asm.clobber".to_owned(),
            Self::Assembly { .. } => "asm.call".to_owned(),
            Self::NamedRegister { write: false, .. } => "register.read".to_owned(),
            Self::NamedRegister { write: true, .. } => "register.write".to_owned(),
            Self::Convention { .. } => "convention".to_owned(),
            Self::CallFrom { intrinsic, .. } => format!("caller.{intrinsic}"),
            Self::Attribute { .. } => "attribute".to_owned(),
            Self::Module(_) => "module".to_owned(),
        }
    }

    /// The name of its case within that entry.
    pub fn case(&self) -> String {
        match self {
            Self::Arithmetic { ty, .. } => ty.clone(),
            Self::Cast { from, to, .. } => format!("{from},{to}"),
            Self::Access { ty, space, .. } => format!("{ty},p{space}"),
            Self::Atomic {
                ty,
                space,
                aligned,
                system_scope,
                ..
            } => {
                let alignment = if *aligned { "" } else { ",unaligned" };
                format!(
                    "{ty},p{space}{alignment}{}",
                    if *system_scope { ",system" } else { "" }
                )
            }
            Self::Ordering {
                ordering, scope, ..
            } => format!("{ordering},{scope}"),
            Self::Variable { space, contents } => format!("p{space},{}", contents.word()),
            Self::Alloca { space, extent } => format!("p{space},{}", extent.word()),
            Self::Kernel(unusual) => unusual.word().to_owned(),
            Self::Call(kind) => kind.word().to_owned(),
            Self::Feature(name)
            | Self::Mnemonic(name)
            | Self::AsmRegister(name)
            | Self::AsmClobber(name) => name.clone(),
            Self::AsmModifier { prefix, name } => format!("{prefix},{name}"),
            Self::Assembly { .. } => "-".to_owned(),
            Self::NamedRegister { name, ty, .. } => format!("{name},{ty}"),
            Self::Convention { convention, os } | Self::CallFrom { convention, os, .. } => {
                format!("{convention},{}", os.word())
            }
            Self::Attribute { name, value } => format!("{name},{}", value.word()),
            Self::Module(probe) => probe.word().to_owned(),
            Self::AsmOperand { code, ty, .. } => format!("{code},{ty}"),
            Self::Asm(probe) => probe.word().to_owned(),
        }
    }

    /// The construct that answers for this one where this one was not measured.
    pub(crate) fn nearest(&self) -> Self {
        let mut near = self.clone();
        match &mut near {
            Self::Arithmetic { ty, .. } => *ty = nearest(ty),
            Self::Access { ty, space, .. } => {
                *ty = nearest(ty);
                *space = nearest_space(*space);
            }
            Self::Cast { from, to, .. } => {
                for ty in [from, to] {
                    *ty =
                        nearest(crate::types::short_vector(ty).map_or(ty, |(_, element)| element));
                }
            }
            Self::Atomic {
                space,
                aligned,
                system_scope,
                ..
            } => {
                // An under-aligned atomic is a library call in any memory but the lane's own.
                *space = if *aligned || *space == 5 { *space } else { 1 };
                *system_scope = false;
            }
            Self::Ordering { scope, .. } => *scope = Self::OTHER_SCOPE.to_owned(),
            // The stages of the graphics pipeline differ only in the registers that they are given.
            Self::CallFrom { convention, .. } => match convention.as_str() {
                "amdgpu_vs" | "amdgpu_gs" | "amdgpu_es" | "amdgpu_hs" | "amdgpu_ls" => {
                    *convention = "amdgpu_ps".to_owned()
                }
                "amdgpu_cs_chain_preserve" => *convention = "amdgpu_cs_chain".to_owned(),
                "fastcc" | "coldcc" => *convention = "ccc".to_owned(),
                _ => {}
            },
            _ => {}
        }
        near
    }
}
