//! What the spelling of an instruction or a register says of it, whether or not it is declared here.

use super::{AsmOperand, Constraint, Statement, Term};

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

/// How the names of the instructions start that write a carry or a condition as their second operand.
const CARRY_WRITERS: [&str; 11] = [
    "v_add_co_",
    "v_addc_co_",
    "v_sub_co_",
    "v_subb_co_",
    "v_subrev_co_",
    "v_subbrev_co_",
    "v_mad_u64_u32",
    "v_mad_i64_i32",
    "v_mad_co_",
    "v_div_scale_f32",
    "v_div_scale_f64",
];

/// Words in the names of vector instructions whose scalar operands select lanes or scale a matrix.
const OWN_SCALAR_OPERANDS: [&str; 6] = ["lane", "mfma", "wmma", "interp", "dual", "movrel"];

/// The floats that need no literal (`AMDGPUOperandSyntax`, "iconst" and "fconst"), beside their negations.
const INLINE_FLOATS: [f32; 6] = [0.0, 0.5, 1.0, 2.0, 4.0, 0.159_154_94];

/// Whether `term`, as an operand of 32 bits, is a number that is no inline constant.
fn is_literal(term: Term) -> bool {
    let bits = match term {
        Term::Int(value) => value as u32,
        Term::Float(value) => (value as f32).to_bits(),
        _ => return false,
    };
    !(-16..=64).contains(&(bits as i32)) && !INLINE_FLOATS.contains(&f32::from_bits(bits).abs())
}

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

    /// The words of its operands that may name a register for which [`Term`] has no variant.
    pub fn other_registers(&self) -> impl Iterator<Item = &str> {
        let operands = &self.text[self.mnemonic.len()..];
        let words = operands.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_register = |word: &&str| {
            matches!(*word, "vccz" | "execz")
                || OTHER_REGISTERS.iter().any(|start| word.starts_with(start))
        };
        words
            .filter(is_register)
            .filter(|_| self.kind != super::Kind::Branch)
    }

    /// The positions of the operands that hold one bit for each lane.
    pub fn lane_mask_operands(&self) -> impl Iterator<Item = usize> {
        let count = self.operands.len();
        let writes_carry = CARRY_WRITERS
            .iter()
            .any(|start| self.name.starts_with(start));
        let reads_carry =
            writes_carry && self.name.contains("_co_") && !self.name.starts_with("v_mad");
        let masks = [
            (0, self.name.starts_with("v_cmp_") && count == 3),
            (1, writes_carry && count >= 4),
            (3, self.name.starts_with("v_cndmask_") && count == 4),
            (4, reads_carry && count == 5),
        ];
        masks
            .into_iter()
            .filter(|(_, is_mask)| *is_mask)
            .map(|(position, _)| position)
    }

    /// The sources of an ordinary VALU instruction, without its lane masks.
    pub fn vector_sources(&self) -> impl Iterator<Item = &AsmOperand> {
        let is_ordinary = self.is_vector_alu()
            && !OWN_SCALAR_OPERANDS
                .iter()
                .any(|word| self.name.contains(word));
        let is_source = move |position| {
            is_ordinary && position > 0 && self.lane_mask_operands().all(|mask| mask != position)
        };
        let operands = self.operands.iter().enumerate();
        operands
            .filter(move |(position, _)| is_source(*position))
            .map(|(_, operand)| operand)
    }

    /// Whether it is a 32-bit instruction that needs the VOP3 encoding, and has a literal.
    pub fn has_vop3_literal(&self) -> bool {
        let has_own_literal = ["ak_", "mk_"].iter().any(|word| self.name.contains(word));
        let is_vop3 = self.mnemonic.ends_with("_e64")
            || self.vector_sources().count() == 3 && !has_own_literal;
        is_vop3
            && self.sole_width() == Some(32)
            && self.vector_sources().any(|it| is_literal(it.term))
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
