//! Calls whose fate turns on more than a probe varies, as the fuzzer found them. Their answer is unknown.

use wavegate_gpu::Family;

use crate::image::{self, Fields};
use crate::{Cause, Op, Operand, Subtarget, Usage};

/// The bit of a cache policy that scales a global access's offset on gfx1250.
const SCALES_OFFSET: i64 = 1 << 11;

#[derive(Clone, Copy)]
pub(crate) struct Doubts<'a> {
    pub op: &'a Op,
    pub usage: &'a Usage,
    pub fields: Option<Fields>,
    pub subtarget: Subtarget,
}

impl Doubts<'_> {
    /// Whether immediate `position` may fail with `value` though it compiled in a probe.
    pub fn immediate_may_fail(self, position: usize, value: i64) -> bool {
        match self.name() {
            // No such scheduling strategy exists.
            "iglp.opt" => !(0..=3).contains(&value),
            // The high half is taken, of an operand that may be in a scalar register.
            "interp.inreg.p10.f16"
            | "interp.inreg.p2.f16"
            | "interp.p10.rtz.f16"
            | "interp.p2.rtz.f16" => {
                value != 0
                    && self.usage.arguments[..position]
                        .iter()
                        .any(|each| each.operand != Operand::Divergent)
            }
            // No instruction copies from a 32-bit pointer, but the selector makes one up for some operands.
            "load.to.lds" | "load.async.to.lds" => ["(2)", "(3)", "(5)", "(6)"]
                .iter()
                .any(|space| self.usage.arguments[0].ty.ends_with(space)),
            // A fault's status needs a member of the result to go to.
            _ if self.is_tfe_lwe(position) => {
                self.enables_tfe()
                    && self.usage.result != "void"
                    && !self.usage.result.starts_with('{')
            }
            _ => image::needs_dmask_bit(&self.op.name) && (position, value) == (0, 0),
        }
    }

    /// Whether the call may compile though a probe failed for `cause`.
    pub fn may_compile(self, cause: Cause) -> bool {
        let arguments = &self.usage.arguments;
        match (cause, self.name()) {
            // An image write with a TFE/LWE operand is malformed or not by the registers that its data is in.
            (Cause::Immediate(position), _) if self.is_tfe_lwe(position) => {
                let has_data = self.fields.is_some_and(|fields| fields.dmask != Some(0));
                let may_fit = match arguments[0].ty.as_str() {
                    "i64" => false,
                    "float" | "half" | "i32" => arguments[0].operand.is_constant(),
                    _ => true,
                };
                has_data && self.enables_tfe() && may_fit
            }
            // A result with a member for the fault's status was only tried without the TFE/LWE operand.
            (Cause::Overload, _) if self.enables_tfe() => self.usage.result.starts_with('{'),
            // Only one of the ways to address global memory has an offset to scale.
            (Cause::Immediate(position), _) => {
                self.subtarget.processor.family() == Family::Cdna5
                    && position + 1 == arguments.len()
                    && arguments.iter().any(|each| each.ty == "ptr addrspace(1)")
                    && self
                        .usage
                        .literal(position)
                        .is_some_and(|policy| policy & SCALES_OFFSET != 0)
            }
            // A write to the low byte of the mode register is dropped if no instruction reads the mode.
            (Cause::DivergentOperand(_), "s.setreg") => self
                .usage
                .literal(0)
                .is_some_and(|field| field & 63 == 1 && (field >> 6 & 31) + (field >> 11 & 31) < 8),
            // LLVM 22 selects an index of two words or not by what the other operands are.
            (Cause::DivergentOperand(_), name) => name.starts_with("swmmac."),
            // An offset that differs by lane makes it a vector load, which takes more types.
            (Cause::Overload, "s.buffer.load") => {
                matches!(arguments[1].operand, Operand::Divergent | Operand::Unknown)
            }
            // A ballot of `false` is zero in any type.
            (Cause::Overload, "ballot") => arguments[0].operand == Operand::Literal(0),
            _ => false,
        }
    }

    fn name(&self) -> &str {
        self.op.name.trim_start_matches("llvm.amdgcn.")
    }

    fn enables_tfe(self) -> bool {
        self.fields
            .is_some_and(|fields| self.usage.literal(fields.tfe_lwe) == Some(1))
    }

    fn is_tfe_lwe(self, position: usize) -> bool {
        self.fields.is_some_and(|fields| fields.tfe_lwe == position)
    }
}
