//! The [`Properties`] of statements, which are those of the intrinsics for the same instructions.

use wavegate_gpu::DirectCopy;

use super::{Action, AluOp, Assembly, Kind, MemoryInstruction, Segment, Statement, Term, Wait};
use crate::intrinsic::{Access, Counter, LaneOp, Properties, ResultUniformity, Scaling};

impl Statement {
    /// Its properties. The uniformity of a result turns on its register: see [`Assembly::properties`].
    pub fn properties(&self) -> Properties {
        let mut properties = Properties::default();
        match &self.kind {
            Kind::Unknown | Kind::Directive | Kind::Branch => return Properties::UNKNOWN,
            Kind::Label
            | Kind::Hint
            | Kind::Barrier
            | Kind::BarrierSignal(_)
            | Kind::BarrierWait(_)
            | Kind::Trap
            | Kind::EndProgram
            | Kind::Clock => {}
            Kind::Wait(Wait::Counters(counters)) => {
                properties.turns_on_generation = counters.iter().any(|&(_, count)| count != 0);
            }
            Kind::Wait(_) | Kind::Cache(_) | Kind::GetReg(_) | Kind::SetReg(_) => {
                properties.turns_on_generation = true;
            }
            Kind::Memory(memory) => properties = memory.properties(),
            Kind::Lanes(op) => {
                properties.crosses_lanes = true;
                properties.turns_on_wave_size = *op != LaneOp::Swizzle;
                let is_permute = matches!(
                    op,
                    LaneOp::Bpermute | LaneOp::BpermuteFetchInactive | LaneOp::Permute
                );
                properties.turns_on_generation = is_permute;
                if is_permute || *op == LaneOp::Swizzle {
                    properties.counter = Some(Counter::Ds);
                }
            }
            Kind::Matrix(family) => {
                properties.crosses_lanes = true;
                properties.needs_all_lanes = true;
                properties.turns_on_wave_size = true;
                properties.turns_on_generation = family.is_wmma() || self.has("blgp");
                properties.turns_on_fp8_format =
                    ["_fp8", "_bf8"].iter().any(|it| self.name.contains(it));
            }
            Kind::Convert(op) => {
                properties.turns_on_fp8_format = op.has_fp8();
                properties.crosses_lanes = op.scaling == Scaling::Packed;
                properties.turns_on_wave_size = properties.crosses_lanes;
            }
            Kind::Alu(alu) => {
                properties.turns_on_wave_size = alu.has_lane_mask();
                properties.crosses_lanes = alu.has_lane_mask();
                // gfx10 and later have no destination for `v_cmpx` but EXEC.
                properties.turns_on_generation = alu.op == AluOp::CmpX;
            }
        }
        if self.has_dpp() {
            let stays_in_half = self.dpp().is_some_and(|dpp| !dpp.turns_on_wave_size());
            properties.crosses_lanes = true;
            properties.turns_on_wave_size |= !(stays_in_half || self.has("dpp8"));
        }
        for operand in &self.operands {
            match operand.term {
                Term::Special(special) if special.is_lane_mask() => {
                    properties.crosses_lanes = true;
                    properties.turns_on_wave_size = true;
                }
                Term::Other => properties.turns_on_generation = true,
                _ => {}
            }
        }
        properties
    }
}

impl MemoryInstruction {
    fn properties(&self) -> Properties {
        let mut properties = Properties {
            counter: Some(self.counter()),
            turns_on_generation: self.policy != 0,
            ..Properties::default()
        };
        let access = match self.action {
            Action::Load => Access::READ,
            Action::Store => Access::WRITE,
            Action::Atomic(..) | Action::CmpSwap => Access::BOTH,
            Action::TransposeLoad(_) => {
                properties.crosses_lanes = true;
                properties.needs_all_lanes = true;
                properties.turns_on_wave_size = true;
                Access::READ
            }
            Action::CopyToLds(kind) => {
                properties.lds = Access::WRITE;
                properties.turns_on_wave_size = kind == DirectCopy::WaveAddress;
                Access::READ
            }
            Action::StoreFromLds => {
                properties.lds = Access::READ;
                Access::WRITE
            }
        };
        match self.segment {
            Segment::Lds => properties.lds = access,
            Segment::Flat => {
                properties.global = access;
                properties.lds = access;
                properties.private = access;
            }
            _ => properties.global = access,
        }
        properties
    }
}

impl Assembly<'_> {
    /// What all its statements may do together. `counter` is set where they agree on one.
    pub fn properties(&self) -> Properties {
        let mut all = Properties::default();
        let mut counters = Vec::new();
        for each in self.statements.iter().map(Statement::properties) {
            all.global.add(each.global);
            all.lds.add(each.lds);
            all.private.add(each.private);
            all.crosses_lanes |= each.crosses_lanes;
            all.turns_on_wave_size |= each.turns_on_wave_size;
            all.turns_on_generation |= each.turns_on_generation;
            all.turns_on_fp8_format |= each.turns_on_fp8_format;
            all.needs_all_lanes |= each.needs_all_lanes;
            counters.extend(each.counter);
        }
        counters.dedup();
        if let [only] = *counters {
            all.counter = Some(only);
        }
        let is_scalar = |number| self.is_scalar(number);
        all.result = if (0..self.result_count()).all(is_scalar) {
            ResultUniformity::Uniform
        } else if self.statements.is_empty() {
            ResultUniformity::FollowsOperands
        } else {
            ResultUniformity::Unknown
        };
        all
    }
}
