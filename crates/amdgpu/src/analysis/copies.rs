//! The direct copies of a function, whether intrinsics or inline assembly make them.

use std::ops::Range;

use wavegate_gpu::DirectCopy;
use wavegate_ir::{GlobalId, GlobalKind, InstId, Operand};

use super::{Evaluator, FunctionInfo, Lanes};
use crate::asm::{Action, Assembly, Kind};
use crate::intrinsic::{Intrinsic, IntrinsicId};

/// Where a direct copy writes LDS.
#[derive(Clone, Copy, Debug)]
pub struct LdsCopy {
    /// The call.
    pub inst: InstId,
    /// How it finds each lane's place in LDS.
    pub kind: DirectCopy,
    /// The LDS address: a pointer, or the integer that assembly puts in M0.
    pub lds: Operand,
    /// The bytes a lane.
    pub size: u32,
    /// What is added to the address.
    pub offset: i32,
    /// Whether LLVM leaves all waiting to the kernel.
    pub is_untracked: bool,
}

/// How a read meets the bytes of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    /// No thread reads a copied byte.
    None,
    /// Threads read what their own wave copies.
    WithinWaves,
    /// Some thread reads what another wave copies.
    AcrossWaves,
}

impl Evaluator<'_, '_> {
    /// How a read of `bytes` a lane at `read` meets `copy`, if both addresses are known.
    pub fn overlap(&mut self, copy: &LdsCopy, read: &Lanes, bytes: u64) -> Option<Overlap> {
        let written = self.lanes(&copy.lds)?;
        if written.variable? != read.variable? {
            // All arrays of dynamic LDS start at one address.
            let is_dynamic = |it: &Lanes| it.variable.is_some_and(|id| self.is_dynamic_lds(id));
            return (!is_dynamic(&written) || !is_dynamic(read)).then_some(Overlap::None);
        }
        if written.is_shifted || read.is_shifted {
            return None;
        }
        let mut waves = Vec::new();
        for first in (0..self.threads()).step_by(self.wave_lanes) {
            let threads = first..self.threads().min(first + self.wave_lanes);
            waves.push((threads.clone(), copy.bytes_written(&written, threads)));
        }
        let mut overlap = Overlap::None;
        for (threads, own) in &waves {
            for thread in threads.clone() {
                let start = read.at(thread).saturating_sub(copy.offset.into());
                let end = start.saturating_add_unsigned(bytes);
                let meets = |range: &Range<i64>| start < range.end && end > range.start;
                if meets(own) {
                    overlap = Overlap::WithinWaves;
                } else if waves.iter().any(|(_, other)| meets(other)) {
                    return Some(Overlap::AcrossWaves);
                }
            }
        }
        Some(overlap)
    }

    fn is_dynamic_lds(&self, id: GlobalId) -> bool {
        let module = self.info.module;
        matches!(&module.globals[id].kind, GlobalKind::Variable(it) if module.size_of(it.ty) == 0)
    }
}

impl LdsCopy {
    /// The bytes that the wave of `threads` writes at `address`, before the copy's offset.
    fn bytes_written(&self, address: &Lanes, threads: Range<usize>) -> Range<i64> {
        match self.kind {
            DirectCopy::WaveAddress => {
                let stride = DirectCopy::lane_stride(self.size).unwrap_or(self.size);
                let start = address.at(threads.start);
                start..start.saturating_add(i64::from(stride) * threads.len() as i64)
            }
            DirectCopy::LaneAddress => {
                let addresses = threads.map(|thread| address.at(thread));
                let start = addresses.clone().min().unwrap_or(0);
                let last = addresses.max().unwrap_or(0);
                start..last.saturating_add(self.size.into())
            }
        }
    }
}

impl FunctionInfo<'_> {
    /// The live copies that are still in flight after their call, and whose LDS address is known.
    pub fn copies(&self) -> &[LdsCopy] {
        self.copies.get_or_init(|| self.find_copies())
    }

    fn find_copies(&self) -> Vec<LdsCopy> {
        if !self.has_assembly() && !self.calls_any(|id| matches!(id, IntrinsicId::Copy(_))) {
            return Vec::new();
        }
        let copy = |(id, inst)| match self.intrinsic(inst) {
            Some(Intrinsic::Copy(call)) => Some(LdsCopy {
                inst: id,
                kind: call.kind,
                lds: call.lds,
                size: call.size,
                offset: call.offset,
                is_untracked: call.is_async,
            }),
            _ => in_assembly(id, self.assembly(id)?),
        };
        self.live_insts().filter_map(copy).collect()
    }
}

fn in_assembly(inst: InstId, assembly: &Assembly) -> Option<LdsCopy> {
    let statements = &assembly.statements;
    if statements.iter().any(|it| matches!(it.kind, Kind::Wait(_))) {
        return None;
    }
    let mut accesses = statements.iter().filter_map(|it| it.memory());
    let (kind, memory) = accesses.find_map(|memory| match memory.action {
        Action::CopyToLds(kind) => Some((kind, memory)),
        _ => None,
    })?;
    let lds = match kind {
        DirectCopy::WaveAddress => assembly.m0()?,
        DirectCopy::LaneAddress => assembly.argument(memory.lds?.bound()?)?,
    };
    Some(LdsCopy {
        inst,
        kind,
        lds,
        size: memory.size,
        offset: memory.offsets.first().copied().unwrap_or(0),
        is_untracked: true,
    })
}
