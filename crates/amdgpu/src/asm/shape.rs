//! What the spelling of an instruction or a register says of it, whether or not it is declared here.

use super::{Constraint, Statement};

/// How the registers start that LLVM knows and [`Term`](super::Term) has no variant for. They are those
/// of `SIRegisterInfo.td`.
const OTHER_REGISTERS: [&str; 10] = [
    "flat_scr",
    "ttmp",
    "xnack",
    "src_",
    "mode",
    "tba",
    "tma",
    "sgpr_null",
    "lds_direct",
    "pc",
];

/// Words in the names of vector instructions whose operands differ in width, though they name one type.
const MIXED_WIDTHS: [&str; 9] = [
    "pk",
    "mix",
    "cmp",
    "cmpx",
    "mfma",
    "wmma",
    "dual",
    "readlane",
    "readfirstlane",
];

impl Constraint<'_> {
    /// Whether it names a register that no AMD GPU has, such as `{eax}`.
    pub fn names_foreign_register(&self) -> bool {
        let Some(name) = self.code.strip_prefix('{') else {
            return false;
        };
        let name = name.to_ascii_lowercase();
        let is_numbered = |file| {
            let rest = name.strip_prefix(file).unwrap_or_default();
            rest.starts_with(|c: char| c == '[' || c.is_ascii_digit())
        };
        let is_own = self.register().is_some()
            || ["v", "s", "a", "vgpr", "sgpr"].into_iter().any(is_numbered)
            || OTHER_REGISTERS.iter().any(|own| name.starts_with(own));
        !is_own
    }
}

impl Statement {
    /// Whether it is an instruction of the scalar unit.
    pub fn is_scalar(&self) -> bool {
        self.name.starts_with("s_")
    }

    /// Whether it is an instruction of the vector ALU.
    pub fn is_vector_alu(&self) -> bool {
        self.name.starts_with("v_")
    }

    /// Whether it is an export, whose target the assembler reads as part of its name.
    pub fn is_export(&self) -> bool {
        matches!(self.name.as_str(), "exp" | "export")
    }

    /// The one width in bits that all VGPR operands of a plain vector instruction have, as in `v_mul_f32`.
    pub fn sole_width(&self) -> Option<u64> {
        let words = self.name.strip_prefix("v_")?.split('_');
        if words.clone().any(|word| MIXED_WIDTHS.contains(&word)) {
            return None;
        }
        let is_type = |word: &&str| {
            let size = word.trim_start_matches(['b', 'f', 'i', 'u', 'p']);
            size.starts_with(|c: char| c.is_ascii_digit())
        };
        let mut types = words.filter(is_type);
        match (types.next(), types.next()) {
            (Some(only), None) => only.get(1..)?.parse().ok(),
            _ => None,
        }
    }
}
