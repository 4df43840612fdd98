//! Calls whose fate turns on several operands at once, so that no case with one variation stands for them.
//!
//! A [`Topic`] names those operands for one intrinsic. Each combination of their classes is a [`Shape`], which
//! is probed in several surroundings. Its cell is filled only where all of those agree.

use std::fmt;

use wavegate_amdgpu::intrinsic::{CopyForm, IntrinsicId};

use crate::image::{Fields, ImageOp};
use crate::{Answer, Cause, Op, Operand, Signature, Usage, types};

/// The bit of a cache policy that scales a global access's offset on gfx1250: `CPol::SCAL` in `SIDefines.h`.
const SCALE_OFFSET: i64 = 1 << 11;
/// `hwreg(HW_REG_MODE, 0, 4)`, the rounding mode.
const ROUNDING_MODE: i64 = 0x1801;
/// The predicates `eq` and `ne` of `llvm.amdgcn.icmp`.
const EQUALITIES: [i64; 2] = [32, 33];

/// What the instruction selector can tell of an operand.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    /// It is in a VGPR.
    Divergent,
    /// It is in an SGPR.
    Uniform,
    /// It is the integer 0.
    Zero,
    /// It is any other constant.
    Constant,
}

impl Class {
    /// Every class.
    pub const ALL: [Self; 4] = [Self::Divergent, Self::Uniform, Self::Zero, Self::Constant];

    /// An operand of this class.
    pub fn operand(self) -> Operand {
        match self {
            Self::Divergent => Operand::Divergent,
            Self::Uniform => Operand::Uniform,
            Self::Zero => Operand::Literal(0),
            Self::Constant => Operand::Constant,
        }
    }

    fn of(operand: Operand) -> Option<Self> {
        match operand {
            Operand::Divergent => Some(Self::Divergent),
            Operand::Uniform => Some(Self::Uniform),
            Operand::Literal(0) => Some(Self::Zero),
            Operand::Literal(_) | Operand::Constant => Some(Self::Constant),
            Operand::Undefined | Operand::Unknown | Operand::Unspecified => None,
        }
    }
}

/// One measured combination. It prints as `i64,i1=33:dz`: the overload, the immediate, and a letter for each class.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shape {
    /// The short types in the slots that take part.
    pub types: Vec<String>,
    /// The position and the value of the topic's immediate.
    pub immediate: Option<(usize, i64)>,
    /// The position and the class of each of the topic's operands.
    pub operands: Vec<(usize, Class)>,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.types.join(","))?;
        if let Some((_, value)) = self.immediate {
            write!(f, "={value}")?;
        }
        f.write_str(":")?;
        self.operands.iter().try_for_each(|(_, class)| {
            f.write_str(match class {
                Class::Divergent => "d",
                Class::Uniform => "u",
                Class::Zero => "z",
                Class::Constant => "c",
            })
        })
    }
}

/// A way in which the operands of an intrinsic act together.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// `iglp.opt` with a strategy that does not exist, which is looked up only if there is something to schedule.
    UnknownStrategy,
    /// An interpolation that takes the high half of an operand, which an SGPR or a constant may not have.
    HighHalf,
    /// A direct copy from a 32-bit pointer. No instruction does that, but some operands select one anyway.
    NarrowCopySource,
    /// An image op with TFE or LWE, whose status takes one more register of the data.
    ImageStatus(Fields),
    /// A gather with an empty dmask.
    EmptyGather,
    /// A global access with `scale_offset` in the policy at `policy`. Only the form with a base in SGPRs has it.
    ScaledOffset {
        /// The position of the global pointer.
        pointer: usize,
        /// The position of the cache policy.
        policy: usize,
    },
    /// A write of the float modes, which is dropped if no instruction reads them.
    ModeRegister,
    /// A sparse WMMA with a 64-bit index, which LLVM 22 selects or not by what the other operands are.
    WideIndex,
    /// `s.buffer.load`, which is a vector load if its offset is divergent, and then takes more types.
    ScalarBufferOffset,
    /// A ballot of `false`, which is zero in any type.
    EmptyBallot,
    /// `amdgcn.icmp` of an `i1` with a constant, the ballot of older compilers.
    FlagComparison,
}

impl Topic {
    /// The topics of the overload `types` of the intrinsic `name`.
    pub fn all_of(name: &str, signature: &Signature, types: &[String]) -> Vec<Self> {
        let Some(op) = name.strip_prefix(Op::AMDGCN) else {
            return Vec::new();
        };
        let last_type = types.last().map_or("", String::as_str);
        let mut topics = Vec::from_iter(match op {
            "iglp.opt" => Some(Self::UnknownStrategy),
            "interp.inreg.p10.f16"
            | "interp.inreg.p2.f16"
            | "interp.p10.rtz.f16"
            | "interp.p2.rtz.f16" => Some(Self::HighHalf),
            "s.setreg" => Some(Self::ModeRegister),
            "s.buffer.load" => Some(Self::ScalarBufferOffset),
            "ballot" => Some(Self::EmptyBallot),
            "icmp" if last_type == "i1" => Some(Self::FlagComparison),
            _ if op.starts_with("swmmac.") && matches!(last_type, "i64" | "v2i32") => {
                Some(Self::WideIndex)
            }
            _ => None,
        });
        let is_narrow = matches!(last_type, "p2" | "p3" | "p5" | "p6");
        if is_narrow
            && matches!(
                IntrinsicId::of_name(name),
                Some(IntrinsicId::Copy(CopyForm::AnyPointer { .. }))
            )
        {
            topics.push(Self::NarrowCopySource);
        }
        topics.extend(Fields::of(name, signature).map(Self::ImageStatus));
        if ImageOp::of(name).is_some_and(ImageOp::gathers) {
            topics.push(Self::EmptyGather);
        }
        topics.extend(Self::scaled_offset(signature, types));
        topics
    }

    fn scaled_offset(signature: &Signature, types: &[String]) -> Option<Self> {
        let policy = signature.parameters.len().checked_sub(1)?;
        let last = &signature.parameters[policy];
        if !last.immediate || last.ty != "i32" {
            return None;
        }
        let arguments = signature.instantiate("", types).arguments;
        let pointer = arguments
            .iter()
            .position(|argument| argument.ty == "ptr addrspace(1)")?;
        Some(Self::ScaledOffset { pointer, policy })
    }

    /// Those of an overload's `types` that take part. Of an image op that is the data, whatever the coordinates are.
    pub fn types(self, types: &[String]) -> Vec<String> {
        match self {
            Self::ImageStatus(_) | Self::EmptyGather => types.iter().take(1).cloned().collect(),
            _ => types.to_vec(),
        }
    }

    /// The position of the immediate that takes part, and the values of it that are measured.
    pub fn immediate(self) -> Option<(usize, &'static [i64])> {
        match self {
            Self::UnknownStrategy => Some((0, &[4])),
            Self::HighHalf => Some((3, &[1])),
            Self::ImageStatus(fields) => Some((fields.tfe_lwe, &[1])),
            Self::EmptyGather => Some((0, &[0])),
            Self::ScaledOffset { policy, .. } => Some((policy, &[SCALE_OFFSET])),
            Self::ModeRegister => Some((0, &[ROUNDING_MODE])),
            Self::FlagComparison => Some((2, &EQUALITIES)),
            Self::NarrowCopySource
            | Self::WideIndex
            | Self::ScalarBufferOffset
            | Self::EmptyBallot => None,
        }
    }

    /// The measured value that stands for `value` of the immediate, if that belongs to the topic.
    fn measured_value(self, value: i64) -> Option<i64> {
        let (_, measured) = self.immediate()?;
        let belongs = match self {
            Self::UnknownStrategy => !(0..=3).contains(&value),
            Self::ScaledOffset { .. } => value & SCALE_OFFSET != 0,
            // The field is a register number, a bit offset and a size less one. The float modes are the low byte.
            Self::ModeRegister => value & 63 == 1 && (value >> 6 & 31) + (value >> 11 & 31) < 8,
            _ => return measured.contains(&value).then_some(value),
        };
        belongs.then_some(measured[0])
    }

    /// The positions of the other operands that take part.
    pub fn operands(self, signature: &Signature) -> Vec<usize> {
        match self {
            Self::HighHalf => vec![0, 1, 2],
            Self::NarrowCopySource | Self::FlagComparison => vec![0, 1],
            // What an op writes comes first.
            Self::ImageStatus(_) if !signature.parameters[0].immediate => vec![0],
            Self::ScaledOffset { pointer, .. } => vec![pointer],
            Self::ModeRegister | Self::ScalarBufferOffset => vec![1],
            Self::WideIndex => {
                let parameters = signature.parameters.iter().enumerate();
                let values = parameters.filter(|(_, parameter)| !parameter.immediate);
                values.map(|(position, _)| position).collect()
            }
            Self::EmptyBallot => vec![0],
            Self::UnknownStrategy | Self::ImageStatus(_) | Self::EmptyGather => Vec::new(),
        }
    }

    /// Whether [`Self::operands`] of these classes belong to the topic.
    pub fn covers(self, classes: &[Class]) -> bool {
        match self {
            Self::HighHalf => classes.iter().any(|&class| class != Class::Divergent),
            Self::ModeRegister | Self::ScalarBufferOffset => classes == [Class::Divergent],
            Self::WideIndex => classes.contains(&Class::Divergent),
            Self::EmptyBallot => classes == [Class::Zero],
            Self::FlagComparison => matches!(classes[1], Class::Zero | Class::Constant),
            _ => true,
        }
    }

    /// Whether `answer`, drawn from the cases with one variation, may be wrong for a call of this topic.
    pub(crate) fn doubts(self, answer: Answer, usage: &Usage) -> bool {
        let has_status_member = types::members(&usage.result).is_some();
        match (self, answer) {
            (Self::ImageStatus(_), Answer::Legal) => usage.result != "void" && !has_status_member,
            (Self::ImageStatus(_), Answer::Illegal(Cause::Overload, _)) => has_status_member,
            (Self::ImageStatus(fields), Answer::Illegal(Cause::Immediate(position), _)) => {
                position == fields.tfe_lwe && fields.dmask != Some(0)
            }
            (Self::ScaledOffset { policy, .. }, Answer::Illegal(Cause::Immediate(position), _)) => {
                position == policy
            }
            (
                Self::UnknownStrategy | Self::HighHalf | Self::NarrowCopySource | Self::EmptyGather,
                Answer::Legal,
            )
            | (
                Self::ModeRegister | Self::WideIndex,
                Answer::Illegal(Cause::DivergentOperand(_), _),
            )
            | (
                Self::ScalarBufferOffset | Self::EmptyBallot | Self::FlagComparison,
                Answer::Illegal(Cause::Overload, _),
            )
            | (_, Answer::Unknown(_)) => true,
            _ => false,
        }
    }

    /// The shapes that `usage` may have: none if it is outside the topic, and `None` for one that is never measured.
    pub(crate) fn shapes_of(
        self,
        signature: &Signature,
        types: &[String],
        usage: &Usage,
    ) -> Vec<Option<Shape>> {
        let mut immediate = None;
        if let Some((position, _)) = self.immediate() {
            let Some(value) = usage
                .literal(position)
                .and_then(|value| self.measured_value(value))
            else {
                return Vec::new();
            };
            immediate = Some((position, value));
        }
        let positions = self.operands(signature);
        let operands: Vec<Operand> = positions
            .iter()
            .map(|&position| usage.arguments[position].operand)
            .collect();
        if operands.contains(&Operand::Unspecified) {
            return Vec::new();
        }
        let mut shapes = Vec::new();
        let mut is_covered = false;
        for unknown_as in [Operand::Divergent, Operand::Uniform] {
            let known = |&operand| {
                if operand == Operand::Unknown {
                    unknown_as
                } else {
                    operand
                }
            };
            let classes: Option<Vec<Class>> = operands.iter().map(known).map(Class::of).collect();
            is_covered |= classes.as_ref().is_none_or(|classes| self.covers(classes));
            shapes.push(classes.map(|classes| Shape {
                types: self.types(types),
                immediate,
                operands: positions.iter().copied().zip(classes).collect(),
            }));
        }
        if is_covered { shapes } else { Vec::new() }
    }
}
