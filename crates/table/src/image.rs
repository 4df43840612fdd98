//! Reduces the immediates of an image op to the few values that are measured.
//!
//! There are hundreds of image ops, and each ends in the same three bit fields: a dmask, a TFE/LWE operand
//! and a cache policy. LLVM looks only at how many channels there are and at which bits are set.

use crate::{Op, Operand, Signature, Subtarget, Usage, types};

/// A dmask with more channels than any data has.
pub const OVERSIZED_DMASK: i64 = 31;
/// The TFE/LWE operands that stand for all: none, a known bit, and a bit that is not known.
pub const TFE_LWE_VALUES: [i64; 3] = [0, 1, 4];
/// The LWE bit of that operand (`parseTexFail` in `SIISelLowering.cpp`).
const LWE: i64 = 2;
/// The bits of the cache policy. The last stands for all higher ones but the sign, which means `volatile`.
pub const POLICY_BITS: [i64; 7] = [1, 2, 4, 8, 16, 32, 64];

/// The dimensions in the names of image ops, as `AMDGPUDimProps` in `IntrinsicsAMDGPU.td` spells them.
const DIMENSIONS: [&str; 8] = [
    "1d",
    "2d",
    "3d",
    "cube",
    "1darray",
    "2darray",
    "2dmsaa",
    "2darraymsaa",
];

/// The name of an image op, taken apart: `llvm.amdgcn.image.sample.c.lz.2d` is `sample`, `c` and `lz`, in `2d`.
#[derive(Clone, Copy, Debug)]
pub struct ImageOp<'a> {
    name: &'a str,
    /// The part of the name that says how an image is addressed.
    pub dimension: &'a str,
}

impl<'a> ImageOp<'a> {
    /// The image op `name`, with or without its types. The ray tracing ops have no dimension, and are none.
    pub fn of(name: &'a str) -> Option<Self> {
        let mut parts = name.strip_prefix("llvm.amdgcn.image.")?.split('.');
        let dimension = parts.find(|part| DIMENSIONS.contains(part))?;
        Some(Self { name, dimension })
    }

    /// Whether `part` is one of the words of its name.
    pub fn has(self, part: &str) -> bool {
        self.name.split('.').any(|own| own == part)
    }

    /// Whether it returns four values of one channel. Unlike other reads, it is not always dropped with no channel.
    pub fn gathers(self) -> bool {
        self.has("gather4") || self.has("msaa")
    }

    /// Whether it takes a sampler, and floats as coordinates.
    pub fn samples(self) -> bool {
        self.has("sample") || self.has("gather4") || self.has("getlod")
    }

    /// Whether it writes to the image.
    pub fn writes(self) -> bool {
        self.has("store") || self.has("atomic")
    }

    /// Whether its first immediate is a dmask.
    pub fn has_dmask(self) -> bool {
        !self.has("atomic")
    }

    /// The op whose finer cases stand for this one's: the same in two dimensions.
    pub fn representative(self) -> String {
        let flat = if self.has("msaa") { ".2dmsaa" } else { ".2d" };
        self.name.replacen(&format!(".{}", self.dimension), flat, 1)
    }
}

/// Which immediate is which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the module's description names them")]
pub struct Fields {
    pub dmask: Option<usize>,
    pub tfe_lwe: usize,
    pub policy: usize,
}

impl Fields {
    /// The fields of the intrinsic `name`, if it is an image op.
    pub fn of(name: &str, signature: &Signature) -> Option<Self> {
        let image = ImageOp::of(name)?;
        let tfe_lwe = signature.parameters.len().checked_sub(2)?;
        let dmask = signature.immediates().next().filter(|_| image.has_dmask());
        Some(Self {
            dmask,
            tfe_lwe,
            policy: tfe_lwe + 1,
        })
    }

    /// Whether the TFE/LWE operand of `usage` may work where the one that was tried failed. That was TFE alone,
    /// with the result in use. Some processors have only LWE, and some atomics compile if their result is not used.
    pub(crate) fn may_work_untried(self, usage: &Usage, subtarget: Subtarget) -> bool {
        let is_unused_atomic = self.dmask.is_none() && !usage.result_used;
        match usage.literal(self.tfe_lwe) {
            Some(LWE) if subtarget.processor.lacks_tfe() => true,
            Some(1..=3) => is_unused_atomic,
            _ => false,
        }
    }

    /// `usage`, a call of `op` on the data type `data`, with measured values that LLVM treats as it does its own.
    /// Of the cache policy it keeps one bit that `fails`, if there is one.
    pub(crate) fn reduce(
        self,
        op: &Op,
        usage: &Usage,
        data: &str,
        fails: impl Fn(i64) -> bool,
    ) -> Usage {
        let mut reduced = usage.clone();
        let mut replace = |position: usize, by: &dyn Fn(i64) -> i64| {
            if let Some(value) = usage.literal(position) {
                reduced.arguments[position].operand = Operand::Literal(by(value));
            }
        };
        let data = types::members(data).map_or(data, |members| members[0]);
        let room = types::short_vector(data).map_or(1, |(length, _)| length);
        let has_tfe_lwe = usage.literal(self.tfe_lwe).is_some_and(|bits| bits != 0);
        let image = ImageOp::of(&op.name);
        let has_data = !image.is_some_and(|image| image.has("nortn"));
        let is_dropped = op.pure
            && !has_tfe_lwe
            && self.dmask.and_then(|position| usage.literal(position)) == Some(0);
        self.dmask.into_iter().for_each(|position| {
            replace(position, &|mask| match (mask as u32).count_ones() {
                0 if !has_tfe_lwe || image.is_some_and(ImageOp::gathers) => 0,
                dmask if has_data && dmask > room => OVERSIZED_DMASK,
                _ => 1,
            });
        });
        replace(self.tfe_lwe, &|bits| {
            TFE_LWE_VALUES[usize::from(bits != 0) + usize::from(bits & !3 != 0)]
        });
        replace(self.policy, &|bits| {
            let highest = POLICY_BITS[POLICY_BITS.len() - 1];
            let bits = bits & (highest - 1)
                | if bits & i64::from(i32::MAX) >= highest {
                    highest
                } else {
                    0
                };
            POLICY_BITS
                .into_iter()
                .find(|&bit| !is_dropped && bits & bit != 0 && fails(bit))
                .unwrap_or(0)
        });
        reduced
    }
}
