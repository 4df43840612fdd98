//! Ids, barriers, waits, traps, and the hints that change no value.

use wavegate_ir::{CastOp, space};

use super::{Decoded, Op};
use crate::copies::Counter;
use crate::decode::Decoder;
use crate::memory::Address;
use crate::program::{Action, low_bits};
use crate::report::{Halt, HazardKind, Ran, not_simulated};

const HINTS: [&str; 22] = [
    "lifetime.",
    "dbg.",
    "assume",
    "invariant.end",
    "experimental.noalias.",
    "donothing",
    "sideeffect",
    "prefetch",
    "fake.use",
    "sched.",
    "iglp.opt",
    "s.setprio",
    "s.sleep",
    "s.nop",
    "wave.barrier",
    "s.wait.dscnt",
    "s.wait.kmcnt",
    "s.wait.storecnt",
    "s.wait.loadcnt",
    "s.wait.expcnt",
    "s.prefetch.",
    "global.prefetch",
];

/// The operand of `s_setreg` that names bit 23 of the mode register.
const OVERFLOW_MODE: u64 = 1 | 23 << 6;

pub(super) fn decode(d: &mut Decoder, op: &Op) -> Decoded {
    let lanes = u64::from(d.launch.wave.lanes());
    let [across, down, _] = d.launch.block.map(u64::from);
    let axis = op
        .name
        .bytes()
        .last()
        .map_or(0, |letter| usize::from(letter.saturating_sub(b'x')).min(2));
    let value = match op.name {
        "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => {
            d.by_lane(&[], move |wave, _, lane| {
                let thread = u64::from(wave.index) * lanes + lane as u64;
                [
                    thread % across,
                    thread / across % down,
                    thread / across / down,
                ][axis]
            })
        }
        // Without clusters, each workgroup is a cluster of its own.
        "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" | "cluster.id.x"
        | "cluster.id.y" | "cluster.id.z" => {
            d.by_lane(&[], move |_, group, _| group.id[axis].into())
        }
        "wave.id" => d.by_lane(&[], |wave, _, _| wave.index.into()),
        "wavefrontsize" => d.constant(lanes),
        "dispatch.ptr" => d.constant(d.image.dispatch),
        "kernarg.segment.ptr" => d.constant(d.image.arguments),
        "implicitarg.ptr" => d.constant(d.image.implicit),
        "is.constant" => d.constant(d.module.constant(op.arg(0)?.value).is_some().into()),
        "is.shared" => d.each([op.arg(0)?], |[at]| {
            matches!(Address::of(space::FLAT, at), Address::Lds(_)).into()
        })?[0],
        "is.private" => d.each([op.arg(0)?], |[at]| {
            matches!(Address::of(space::FLAT, at), Address::Stack(_)).into()
        })?[0],
        "addrspacecast.nonnull" => {
            return d.cast(CastOp::AddrSpaceCast, op.arg(0)?, op.ty).map(Some);
        }
        "expect"
        | "expect.with.probability"
        | "launder.invariant.group"
        | "strip.invariant.group"
        | "arithmetic.fence"
        | "canonicalize" => {
            return d.registers(op.arg(0)?).map(Some);
        }
        _ => return Ok(effect(d, op)?.then(Vec::new)),
    };
    Ok(Some(vec![value]))
}

/// Whether `op` is one with no result that this file knows.
fn effect(d: &mut Decoder, op: &Op) -> Ran<bool> {
    let is_workgroup =
        |d: &Decoder| Ok::<_, Halt>(op.literal(d, 0)? == low_bits(d.width(op.arg(0)?.ty)?));
    match op.name {
        "s.barrier" => barrier(d),
        "s.barrier.signal" if is_workgroup(d)? => signal(d),
        "s.barrier.wait" if is_workgroup(d)? => d.push(Action::Wait, &[], &[]),
        "s.waitcnt" => encoded_wait(d, op.literal(d, 0)?)?,
        "s.wait.asynccnt" => wait(d, Counter::Async, op.literal(d, 0)?),
        "asyncmark" => d.on_copies(|copies, _, _| copies.mark()),
        "wait.asyncmark" => {
            let open = op.literal(d, 0)? as usize;
            d.on_copies(move |copies, epoch, lds| copies.wait_for_marks(open, epoch, lds));
        }
        "s.setreg" if op.literal(d, 0)? == OVERFLOW_MODE => {
            let value = d.scalar(op.arg(1)?)?;
            d.effect(&[value], move |wave, _| {
                wave.saturates = wave.first(value) & 1 == 1;
                Ok(())
            });
        }
        "trap" | "ubsantrap" => return Err(trap()),
        name => return Ok(HINTS.iter().any(|hint| name.starts_with(hint))),
    }
    Ok(true)
}

pub(super) fn trap() -> Halt {
    Halt::Hazard(HazardKind::Trap, "the kernel trapped".into())
}

pub(super) fn wait(d: &mut Decoder, counter: Counter, open: u64) {
    d.on_copies(move |copies, epoch, lds| copies.wait(counter, open, epoch, lds));
}

/// `s_waitcnt` with its operand as a number.
pub(super) fn encoded_wait(d: &mut Decoder, bits: u64) -> Ran {
    let Some(encoding) = d.launch.processor.wait_encoding() else {
        return not_simulated(format!("`s_waitcnt` on {}", d.launch.processor));
    };
    encoding
        .decode(bits as u16)
        .vmcnt
        .into_iter()
        .for_each(|open| wait(d, Counter::Memory, open.into()));
    Ok(())
}

pub(super) fn barrier(d: &mut Decoder) {
    signal(d);
    d.push(Action::Wait, &[], &[]);
}

fn signal(d: &mut Decoder) {
    let drains = d.launch.processor.drains_before_barrier();
    d.effect(&[], move |wave, group| {
        wave.copies
            .land_tracked(|_| drains, wave.signalled, &mut group.lds);
        wave.signalled += 1;
        Ok(())
    });
}
