//! Everything that is measured and is no call of an intrinsic, and its name in a table.
//!
//! Rules describe what they find as a [`Construct`], and the prober builds a kernel from the same value.
//! Types are in the short spelling.

use crate::types::nearest;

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
    /// A module variable that a kernel reads.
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
}

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$each])* $variant,)* }

        impl $name {
            /// Every value.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }
    };
}

named! {
    /// What a variable holds at first.
    Contents {
        /// `undef` or `poison`.
        Undefined = "undefined",
        /// Any other value.
        Initialised = "initialised",
    }
}

named! {
    /// How the size of an `alloca` is known.
    Extent {
        /// A constant, in the entry block.
        Fixed = "fixed",
        /// A constant, in a block that runs conditionally.
        Late = "late",
        /// A run-time value.
        Dynamic = "dynamic",
    }
}

named! {
    /// What is unusual about a kernel's signature.
    KernelTrait {
        /// It returns a value.
        Result = "result",
        /// It takes `...`.
        Variadic = "variadic",
        /// A parameter is `byval`.
        ByValue = "byval",
        /// A parameter is `sret`.
        StructReturn = "sret",
        /// A parameter is `byref` in private memory.
        PrivateByReference = "private-byref",
    }
}

named! {
    /// What is unusual about a call.
    CallKind {
        /// The callee is a kernel, and the call has the kernel convention.
        Kernel = "kernel",
        /// The callee is a function that takes `...`.
        Variadic = "variadic",
        /// `printf` with a format that is not a constant.
        RunTimeFormat = "run-time-format",
    }
}

named! {
    /// A use of operands in inline assembly.
    AsmProbe {
        /// A per-lane value under `s`, read by a scalar instruction.
        DivergentScalar = "per-lane-scalar",
        /// A 16-bit value under `v`, where the instruction takes 32 bits.
        HalfAsWord = "16-as-32",
        /// A 64-bit value under `v`, where the instruction takes 32 bits.
        DoubleAsWord = "64-as-32",
        /// A 32-bit value under `v`, where the instruction writes 64 bits.
        WordAsDouble = "32-as-64",
        /// `$N` beyond the last operand.
        MissingOperand = "missing-operand",
    }
}

impl Construct {
    /// The scope that stands for every name that LLVM does not know.
    pub const OTHER_SCOPE: &'static str = "other";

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
            Self::Feature(name) | Self::Mnemonic(name) => name.clone(),
            Self::AsmOperand { code, ty, .. } => format!("{code},{ty}"),
            Self::Asm(probe) => probe.word().to_owned(),
        }
    }

    /// The construct that answers for this one where this one was not measured.
    pub(crate) fn nearest(&self) -> Self {
        let mut near = self.clone();
        match &mut near {
            Self::Arithmetic { ty, .. } | Self::Access { ty, .. } => *ty = nearest(ty),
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
            _ => {}
        }
        near
    }
}
