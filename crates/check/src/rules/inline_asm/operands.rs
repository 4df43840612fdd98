//! Registers, modifiers and operands that the assembler takes only in some generations or wave sizes.

use itertools::Itertools;
use wavegate_amdgpu::asm::{AsmOperand, RegisterFile, Special, Statement, Term};
use wavegate_ir::{TypeId, Value};
use wavegate_table::{AsmProbe, Construct, Operand};

use super::AsmCall;
use crate::context::Finding;

/// Where the value of a source comes from, if that is a scalar register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ScalarSource {
    Argument(Value),
    Numbered(u32),
}

impl AsmCall<'_, '_> {
    pub(super) fn missing_register(&self, statement: &Statement) -> Option<Finding> {
        let numbered = statement
            .operands
            .iter()
            .flat_map(|it| standing_for(it.term));
        let named = statement.other_registers().map(str::to_ascii_lowercase);
        numbered.chain(named).find_map(|name| {
            let what = match name.split_once('[') {
                Some(_) => format!(
                    "a tuple that starts at an odd register, in `{}`",
                    statement.text
                ),
                None => format!("`{}`, which names a register that it lacks", statement.text),
            };
            let help = "leave the choice of registers to LLVM, with the constraints `v` and `s`";
            self.refusal(Construct::AsmRegister(name), &what, help)
        })
    }

    pub(super) fn missing_modifier(&self, statement: &Statement) -> Option<Finding> {
        let (prefix, _) = statement.name.split_once('_')?;
        let encoding = ["_dpp", "_sdwa"]
            .into_iter()
            .filter(|it| statement.mnemonic.ends_with(it));
        let modifiers = statement.modifiers.iter().map(|it| it.name.as_str());
        encoding.chain(modifiers).find_map(|name| {
            let construct = Construct::AsmModifier {
                prefix: prefix.into(),
                name: name.into(),
            };
            let what = format!("`{}` on `{}`", name.trim_start_matches('_'), statement.name);
            let help = "modifiers differ by generation; an intrinsic lets LLVM choose them";
            self.refusal(construct, &what, help)
        })
    }

    pub(super) fn wrong_lane_mask(&self, statement: &Statement) -> Option<Finding> {
        statement.lane_mask_operands().find_map(|position| {
            let term = statement.operands[position].term;
            let (probe, bits) = match (term, self.scalar_bits(term)) {
                (Term::Special(Special::Vcc), _) => (AsmProbe::VccCarry, 64),
                (Term::Special(Special::VccLo), _) => (AsmProbe::VccLoCarry, 32),
                (_, Some(32)) => (AsmProbe::LaneMask32, 32),
                (_, Some(64)) => (AsmProbe::LaneMask64, 64),
                _ => return None,
            };
            let wave = self.subtarget.wave;
            self.refusal(
                Construct::Asm(probe),
                &format!("a lane mask of {bits} bits in `{}` in {wave}", statement.mnemonic),
                "a lane mask has 32 bits and is `vcc_lo` in wave32, and has 64 and is `vcc` in wave64",
            )
        })
    }

    pub(super) fn vector_in_scalar(&self, statement: &Statement) -> Option<Finding> {
        let is_vector = |operand: &AsmOperand| match operand.term {
            Term::Registers { file, .. } => file != RegisterFile::Sgpr,
            Term::Bound(number) => self.register_class(number) == Some("v"),
            _ => false,
        };
        if !statement.is_scalar() || !statement.operands.iter().any(is_vector) {
            return None;
        }
        self.refusal(
            Construct::Asm(AsmProbe::VgprInScalarInstruction),
            &format!("a VGPR in the scalar instruction `{}`", statement.mnemonic),
            "bind the operand with `s`",
        )
    }

    /// Before gfx10, the constant bus carries one scalar value to a VALU instruction, and VOP3 has no literal.
    pub(super) fn crowded_constant_bus(&self, statement: &Statement) -> Option<Finding> {
        let mnemonic = &statement.mnemonic;
        let sources = statement
            .vector_sources()
            .filter_map(|it| self.scalar_source(it.term));
        let (probe, what) = if sources.unique().count() > 1 {
            (
                AsmProbe::TwoScalarOperands,
                format!("two scalar operands in `{mnemonic}`"),
            )
        } else if statement.has_vop3_literal() {
            (
                AsmProbe::Vop3Literal,
                format!("a literal in `{mnemonic}`, a VOP3 instruction"),
            )
        } else {
            return None;
        };
        self.refusal(Construct::Asm(probe), &what, "bind the operand with `v`")
    }

    /// `v` or `s`, if binding `number` is certain to be printed as a register of that class.
    fn register_class(&self, number: usize) -> Option<&str> {
        let binding = self.assembly.bindings.get(self.assembly.home(number))?;
        let is_constant = self.argument(number).is_some_and(|it| it.is_constant());
        (!is_constant && binding.ty != TypeId::I1).then_some(binding.constraint.code)
    }

    /// The width of `term`, if it is in SGPRs.
    fn scalar_bits(&self, term: Term) -> Option<u64> {
        match term {
            Term::Registers {
                file: RegisterFile::Sgpr,
                count,
                ..
            } => Some(32 * u64::from(count)),
            Term::Bound(number) if self.register_class(number) == Some("s") => Some(
                self.cx
                    .module
                    .layout(self.assembly.bindings[number].ty)?
                    .bits,
            ),
            _ => None,
        }
    }

    fn scalar_source(&self, term: Term) -> Option<ScalarSource> {
        self.scalar_bits(term)?;
        match term {
            Term::Registers { first, .. } => Some(ScalarSource::Numbered(first)),
            Term::Bound(number) if self.argument(number) == Some(Operand::Uniform) => Some(
                ScalarSource::Argument(self.assembly.argument(number)?.value),
            ),
            _ => None,
        }
    }
}

/// The measured registers that stand for `term`: one near the end of its file, and one for its alignment.
fn standing_for(term: Term) -> Vec<String> {
    let Term::Registers { file, first, count } = term else {
        return Vec::from_iter((term == Term::Special(Special::Null)).then(|| "null".to_owned()));
    };
    let last = first + count - 1;
    let (letter, end) = match file {
        RegisterFile::Sgpr => ('s', (last > 101).then(|| last.min(107))),
        RegisterFile::Vgpr => ('v', (last > 255).then_some(256)),
        RegisterFile::Agpr => ('a', Some(if last > 255 { 256 } else { 0 })),
    };
    // gfx950's transposing reads of 96 bits take any register.
    let is_odd_tuple = count > 1 && count != 3 && first % 2 == 1;
    let tuple = is_odd_tuple.then(|| format!("{letter}[1:2]"));
    end.map(|end| format!("{letter}{end}"))
        .into_iter()
        .chain(tuple)
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn operands_and_modifiers_are_judged_by_generation_and_wave_size() {
        for (template, constraints, takes, refuses) in [
            ("s_mov_b32 flat_scratch_lo, 4", "", "gfx942", "gfx1100"),
            ("s_mov_b32 s104, 4", "", "gfx1030", "gfx942"),
            (
                "v_mov_b32_sdwa v0, v1 src0_sel:BYTE_1",
                "",
                "gfx1030",
                "gfx1100",
            ),
            (
                "global_load_dword v0, v[2:3], off glc",
                "",
                "gfx90a",
                "gfx942",
            ),
            ("ds_write_b64 v0, v[3:4]", "", "gfx908", "gfx90a"),
            ("v_cmp_eq_u32 vcc, v0, v1", "", "gfx1100/64", "gfx1100"),
            ("v_add_co_u32 v0, s2, v1, v2", "", "gfx1100", "gfx1100/64"),
            ("v_fma_f32 v0, s0, s1, v1", "", "gfx1030", "gfx942"),
            ("v_bfi_b32 v0, 0x1234, v1, v2", "", "gfx1030", "gfx942"),
            ("", "~{s103}", "gfx1030", "gfx942"),
        ] {
            let call = format!(r#"call void asm sideeffect "{template}", "{constraints}"()"#);
            draws(takes, &call, &[]);
            draws(refuses, &call, &["inline-asm"]);
        }
    }

    #[test]
    fn the_constant_bus_takes_one_register_twice_and_any_inline_constant() {
        for template in [
            "v_fma_f32 v0, s0, s0, v1",
            "v_fma_f32 v0, 0x3f800000, -4.0, v1",
            "v_fmaak_f32 v0, v1, v2, 0x1234",
            "v_addc_co_u32 v0, s[2:3], v1, v2, s[4:5]",
            "v_readlane_b32 s0, v1, s2",
        ] {
            draws(
                "gfx942",
                &format!(r#"call void asm sideeffect "{template}", ""()"#),
                &[],
            );
        }
    }
}
