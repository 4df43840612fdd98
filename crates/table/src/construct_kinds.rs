//! The small sets of values by which constructs of one family differ, each with its word in a table.

macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$each:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum $name { $($(#[$each])* $variant,)* }

        impl $name {
            /// Every value.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            pub(crate) fn word(self) -> &'static str {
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
        /// A 32-bit value under `s`, where the instruction writes a lane mask.
        LaneMask32 = "lane-mask-32",
        /// A 64-bit value under `s`, where the instruction writes a lane mask.
        LaneMask64 = "lane-mask-64",
        /// `vcc` where the instruction writes a lane mask.
        VccCarry = "vcc-carry",
        /// `vcc_lo` where the instruction writes a lane mask.
        VccLoCarry = "vcc-lo-carry",
        /// Two different SGPRs as sources of one VALU instruction, which both use the constant bus.
        TwoScalarOperands = "two-scalar-operands",
        /// A 32-bit literal in an instruction that only has the VOP3 encoding.
        Vop3Literal = "vop3-literal",
        /// An output in a named VGPR that feeds an input in a named SGPR.
        VgprToScalarRegister = "vgpr-to-named-sgpr",
        /// A divergent value that feeds an input in a named SGPR.
        DivergentToScalarRegister = "per-lane-to-named-sgpr",
        /// An indirect memory operand, `*m`.
        MemoryOperand = "memory-operand",
        /// A divergent input that is tied to an `=s` output, with an empty template.
        TiedDivergentScalar = "tied-per-lane-scalar",
        /// A value under `v` as a source of a scalar instruction.
        VgprInScalarInstruction = "vgpr-in-scalar-instruction",
    }
}

named! {
    /// The operating system in a target triple.
    Os {
        /// `amdhsa`.
        Hsa = "amdhsa",
        /// `amdpal`.
        Pal = "amdpal",
        /// `mesa3d`.
        Mesa = "mesa3d",
        /// Any other, or none.
        Unknown = "unknown",
    }
}

impl Os {
    /// The system that `triple` names in its third part.
    pub fn of_triple(triple: &str) -> Self {
        let name = triple.split('-').nth(2).unwrap_or_default();
        let named = Self::ALL.iter().find(|os| name.starts_with(os.word()));
        named.copied().unwrap_or(Self::Unknown)
    }

    /// A triple with this system.
    pub fn triple(self) -> String {
        format!("amdgcn-amd-{}", self.word())
    }
}

named! {
    /// The form of the value of a function attribute that holds numbers.
    AttributeValue {
        /// No text.
        Empty = "empty",
        /// One integer.
        One = "one",
        /// Two integers and a comma.
        Two = "two",
        /// Three integers.
        Three = "three",
        /// Four integers or more.
        Four = "four",
        /// Something else, from the first part on.
        Text = "text",
        /// An integer, a comma, and then something else.
        OneThenText = "one-then-text",
    }
}

impl AttributeValue {
    /// The form of `value`, or `None` if it has none that is measured.
    pub fn of(value: &str) -> Option<Self> {
        // LLVM also reads signs and other bases, each attribute in its own way. Such a value is not judged.
        let is_decimal = |part: &&str| part.parse::<u16>().is_ok() && !part.starts_with('+');
        let is_text = |part: &str| part.starts_with(char::is_alphabetic);
        let parts: Vec<&str> = value.split(',').collect();
        let integers = parts.iter().copied().take_while(is_decimal).count();
        match (integers, parts.get(integers)) {
            _ if value.is_empty() => Some(Self::Empty),
            (1, None) => Some(Self::One),
            (2, None) => Some(Self::Two),
            (3, None) => Some(Self::Three),
            (_, None) => Some(Self::Four),
            (0, Some(part)) if is_text(part) => Some(Self::Text),
            (1, Some(part)) if is_text(part) => Some(Self::OneThenText),
            _ => None,
        }
    }
}

named! {
    /// A property of a whole module or function, each measured with one small module.
    ModuleProbe {
        /// A global's initialiser holds the flat address of an LDS variable.
        LdsAddressInInitialiser = "lds-address-in-initialiser",
        /// A global's initialiser holds the LDS address of an LDS variable, with no cast.
        LdsOffsetInInitialiser = "lds-offset-in-initialiser",
        /// A kernel uses LDS variables with and without `!absolute_symbol`.
        MixedAbsoluteLds = "mixed-absolute-lds",
        /// One function has `+xnack` and another `-xnack`.
        XnackMismatch = "xnack-mismatch",
        /// One function has `+sramecc` and another `-sramecc`.
        SrameccMismatch = "sramecc-mismatch",
        /// A `getelementptr` with a constant offset on a buffer resource, `ptr addrspace(8)`.
        StepOnResource = "step-on-resource",
        /// A function loads and returns a vector of integers that are wider than 64 bits and no whole bytes.
        OddVectorReturn = "odd-vector-return",
        /// One assembly operand needs more VGPRs than `amdgpu-num-vgpr` leaves.
        RegisterBudget = "register-budget",
        /// A shader gives a buffer load a divergent `soffset`.
        ShaderLaneSoffset = "shader-lane-soffset",
        /// `target-features` has an empty item.
        EmptyFeature = "empty-feature",
        /// `denormal-fp-math` names no mode.
        UnknownDenormalMode = "unknown-denormal-mode",
        /// A kernel without a name uses LDS.
        UnnamedKernelLds = "unnamed-kernel-lds",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_names_its_system_in_the_third_part() {
        assert_eq!(Os::of_triple("amdgcn--amdpal"), Os::Pal);
        assert_eq!(Os::of_triple("amdgpu9.42-amd-amdhsa"), Os::Hsa);
        assert_eq!(Os::of_triple("amdgcn-mesa-mesa3d"), Os::Mesa);
        assert_eq!(Os::of_triple("amdgcn"), Os::Unknown);
    }

    #[test]
    fn an_attribute_value_in_another_base_has_no_form() {
        assert_eq!(AttributeValue::of("1,256"), Some(AttributeValue::Two));
        assert_eq!(AttributeValue::of("1,x"), Some(AttributeValue::OneThenText));
        assert_eq!(AttributeValue::of("0x40"), None);
    }
}
