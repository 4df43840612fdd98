//! What the waits of a function wait for.

use wavegate_gpu::{Processor, WaitEncoding, Waitcnt};
use wavegate_ir::InstId;

use super::FunctionInfo;
use crate::asm::{Kind, Statement, Wait};
use crate::intrinsic::{Control, Counter, Intrinsic, MemoryCall};

/// How an instruction waits for direct copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CopyWait {
    /// Until at most so many operations are left on `vmcnt`, which gfx12 calls `loadcnt`.
    Vmcnt(u32),
    /// In another way, or perhaps: it waits for asynchronous copies, or calls code that is not seen.
    Other,
}

impl FunctionInfo<'_> {
    /// Whether `id` is a barrier or a half of one, as an intrinsic or in assembly.
    pub fn is_barrier(&self, id: InstId) -> bool {
        if let Some(assembly) = self.assembly(id) {
            let mut kinds = assembly.statements.iter().map(|it| &it.kind);
            return kinds.any(|it| {
                matches!(
                    it,
                    Kind::Barrier | Kind::BarrierSignal(_) | Kind::BarrierWait(_)
                )
            });
        }
        let intrinsic = self.intrinsic(&self.function.insts[id]);
        matches!(intrinsic, Some(Intrinsic::Control(control)) if control.is_barrier())
    }

    /// How `id` waits for direct copies on `processor`; `None` if it surely does not.
    pub fn copy_wait(&self, id: InstId, processor: Processor) -> Option<CopyWait> {
        let inst = &self.function.insts[id];
        inst.as_call()?;
        if let Some(assembly) = self.assembly(id) {
            let statements = assembly.statements.iter();
            return statements
                .filter_map(|it| of_statement(it, processor))
                .min();
        }
        match self.intrinsic(inst) {
            Some(Intrinsic::Control(control)) => match control {
                Control::Waitcnt { bits, .. } => of_bits(bits, processor),
                Control::Wait { counter, count } => of_counter(counter, count),
                Control::WaitAsyncMark { .. } => Some(CopyWait::Other),
                _ => None,
            },
            Some(Intrinsic::Memory(MemoryCall::LdsBarrierArrive { count: None, .. })) | None => {
                Some(CopyWait::Other)
            }
            Some(_) => None,
        }
    }
}

fn of_statement(statement: &Statement, processor: Processor) -> Option<CopyWait> {
    let Kind::Wait(wait) = &statement.kind else {
        return None;
    };
    match wait {
        Wait::Named(wait) => wait.vmcnt.map(CopyWait::Vmcnt),
        Wait::Encoded(bits) => of_bits(*bits, processor),
        Wait::Counters(counters) => {
            let counters = counters.iter();
            counters
                .filter_map(|&(counter, count)| of_counter(counter, count))
                .min()
        }
        Wait::Unknown => Some(CopyWait::Other),
    }
}

fn of_bits(bits: u16, processor: Processor) -> Option<CopyWait> {
    match processor.wait_encoding() {
        Some(encoding) => encoding.decode(bits).vmcnt.map(CopyWait::Vmcnt),
        None => Some(CopyWait::Other),
    }
}

fn of_counter(counter: Counter, count: u32) -> Option<CopyWait> {
    match counter {
        Counter::Load => Some(CopyWait::Vmcnt(count)),
        Counter::Async => Some(CopyWait::Other),
        _ => None,
    }
}

/// The encoding in which the `s_waitcnt` operand `bits` is a wait that people write, if in `own` it is
/// none and means something else.
pub fn foreign_wait(bits: u16, own: WaitEncoding) -> Option<WaitEncoding> {
    let encodings = WaitEncoding::ALL.into_iter();
    let likeliest = encodings.min_by_key(|&encoding| oddness(bits, encoding))?;
    let is_foreign = oddness(bits, own) >= 2 && oddness(bits, likeliest) <= 1;
    // What it means there is compared as `own` can say it: a count that is never exceeded is no wait.
    let meant = own.decode(own.encode(likeliest.decode(bits)));
    (is_foreign && meant != own.decode(bits)).then_some(likeliest)
}

/// How unlike a kernel's wait `bits` is. Kernels wait for zero or for one counter's value, never on
/// exports alone, and keep few LDS accesses in flight.
fn oddness(bits: u16, encoding: WaitEncoding) -> u32 {
    let Waitcnt {
        vmcnt,
        expcnt,
        lgkmcnt,
    } = encoding.decode(bits);
    let exceeds = |count: Option<u32>, limit| count.is_some_and(|count| count > limit);
    let waits_for_all = [vmcnt, expcnt, lgkmcnt] == [Some(0); 3];
    let waits_for_exports = expcnt.is_some() && !waits_for_all;
    let stray_bits = bits & encoding.unused_bits();
    let has_stray_bits = stray_bits != 0 && stray_bits != encoding.unused_bits();
    u32::from(exceeds(vmcnt, 0))
        + u32::from(exceeds(lgkmcnt, 0))
        + u32::from(exceeds(lgkmcnt, 15))
        + 2 * u32::from(waits_for_exports)
        + u32::from(has_stray_bits)
        // Whoever waits for everything writes 0.
        + 2 * u32::from(waits_for_all && bits != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usual_waits() -> impl Iterator<Item = Waitcnt> {
        let vmcnts = (0..48).map(Some).chain([None]);
        vmcnts.flat_map(|vmcnt| {
            [Some(0), None].map(|lgkmcnt| Waitcnt {
                vmcnt,
                expcnt: None,
                lgkmcnt,
            })
        })
    }

    #[test]
    fn no_wait_that_a_kernel_needs_is_foreign_in_its_own_encoding() {
        for own in WaitEncoding::ALL {
            for wait in usual_waits() {
                assert_eq!(foreign_wait(own.encode(wait), own), None, "{wait}");
            }
        }
    }

    #[test]
    fn a_constant_of_gfx10_means_the_same_on_gfx9() {
        for wait in usual_waits() {
            let bits = WaitEncoding::Gfx10.encode(wait);
            assert_eq!(foreign_wait(bits, WaitEncoding::Gfx9), None, "{wait}");
        }
    }

    #[test]
    fn the_usual_constants_are_told_apart() {
        for bits in [0x0F70, 0xC07F, 0x0070] {
            let found = foreign_wait(bits, WaitEncoding::Gfx11);
            assert_eq!(found, Some(WaitEncoding::Gfx9), "{bits:#x}");
        }
        for bits in [0x03F7, 0xFC07, 0x0007] {
            let found = foreign_wait(bits, WaitEncoding::Gfx9);
            assert_eq!(found, Some(WaitEncoding::Gfx11), "{bits:#x}");
        }
    }
}
