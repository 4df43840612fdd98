//! Ids, barriers, waits and traps.

use wavegate_amdgpu::intrinsic::{self, Axis, Control, ControlOp, Query};
use wavegate_gpu::Waitcnt;

use super::{hazards, modes, unknown_form};
use crate::counters::Counter;
use crate::decode::Decoder;
use crate::register::Reg;
use crate::report::{Halt, Ran, not_simulated};

/// The number by which a split barrier names that of the cluster.
const CLUSTER_BARRIER: i32 = -3;

pub(super) fn workgroup_id(d: &mut Decoder, axis: Axis) -> Reg {
    d.by_wave(32, &[], move |_, group| group.id[axis as usize].into())
}

pub(super) fn clock(d: &mut Decoder) -> Reg {
    d.by_wave(64, &[], |_, group| group.clock())
}

/// A launch has no clusters here, so each workgroup is a cluster of its own.
pub(super) fn query(d: &mut Decoder, query: Query) -> Ran<Reg> {
    Ok(match query {
        Query::WavefrontSize => d.constant(d.target.wave.lanes().into()),
        Query::WaveId | Query::WaveIdInWorkgroup => d.by_wave(32, &[], |wave, _| wave.index as u64),
        Query::DispatchPtr => d.by_wave(64, &[], |_, group| group.launch.dispatch),
        Query::KernargSegmentPtr => d.by_wave(64, &[], |_, group| group.launch.arguments),
        Query::ImplicitArgPtr => d.by_wave(64, &[], |_, group| group.launch.implicit),
        Query::ClusterIdX => workgroup_id(d, Axis::X),
        Query::ClusterIdY => workgroup_id(d, Axis::Y),
        Query::ClusterIdZ => workgroup_id(d, Axis::Z),
        Query::AllocateVgprs => d.constant(1),
        Query::DispatchId
        | Query::ClusterWorkgroupIdX
        | Query::ClusterWorkgroupIdY
        | Query::ClusterWorkgroupIdZ
        | Query::ClusterWorkgroupFlatId
        | Query::ClusterWorkgroupMaxIdX
        | Query::ClusterWorkgroupMaxIdY
        | Query::ClusterWorkgroupMaxIdZ
        | Query::ClusterWorkgroupMaxFlatId => d.constant(0),
        Query::MemTime | Query::MemRealTime | Query::CycleCounter | Query::SteadyCounter => {
            clock(d)
        }
        Query::QueuePtr | Query::ImplicitBufferPtr | Query::GroupStaticSize | Query::GetPc => {
            return unknown_form();
        }
    })
}

pub(super) fn decode(d: &mut Decoder, call: Control) -> Ran<Vec<Reg>> {
    match call {
        Control::Barrier => barrier(d),
        Control::BarrierSignal { barrier } => signal(d, barrier)?,
        Control::BarrierWait { barrier } => wait_at(d, barrier)?,
        Control::OtherBarrier(ControlOp::ClusterBarrier) => barrier(d),
        Control::Waitcnt { bits, .. } => encoded_wait(d, bits)?,
        Control::Wait { counter, count } => wait(d, counter, count),
        Control::AsyncMark => d.mark_copies(),
        Control::WaitAsyncMark { count } => d.wait_for_marks(count as _),
        Control::GetReg { field } => return Ok(vec![modes::read(d, field)?]),
        Control::SetReg { field, value } => {
            let value = d.scalar(&value)?;
            modes::write(d, field, value)?;
        }
        Control::SendMessage | Control::Cache(_) | Control::DebugTrap => {}
        Control::Trap => return Err(trap()),
        Control::Assume { condition } => {
            let condition = d.scalar(&condition)?;
            assume(d, condition);
        }
        Control::IsConstant { value } => {
            let is_constant = d.module.constant(value.value).is_some();
            return Ok(vec![d.constant(is_constant.into())]);
        }
        Control::Identity { value } => return d.registers(&value),
        Control::OtherBarrier(_) | Control::EndProgram | Control::Structurizer => {
            return unknown_form();
        }
    }
    Ok(Vec::new())
}

fn assume(d: &mut Decoder, condition: Reg) {
    if d.constant_value(condition) == Some(1) {
        return;
    }
    d.effect(&[condition], &[], move |wave, group| {
        let undefined = wave.undefined(condition).map_or(0, |(lanes, _)| lanes);
        let failing = wave.exec & !wave.ballot(condition) & !undefined;
        if failing != 0 {
            let lane = failing.trailing_zeros() as usize;
            group.report(wave, lane, &hazards::FALSE_ASSUME, || {
                "this assumption is false".to_owned()
            });
        }
        Ok(())
    });
}

pub(super) fn trap() -> Halt {
    Halt::trap("the kernel trapped")
}

pub(super) fn barrier(d: &mut Decoder) {
    d.signal_barrier();
    d.wait_at_barrier();
}

pub(super) fn signal(d: &mut Decoder, barrier: i32) -> Ran {
    match barrier {
        Control::WORKGROUP_BARRIER => d.signal_barrier(),
        CLUSTER_BARRIER => {}
        _ => return not_simulated("a named barrier"),
    }
    Ok(())
}

pub(super) fn wait_at(d: &mut Decoder, barrier: i32) -> Ran {
    match barrier {
        Control::WORKGROUP_BARRIER => d.wait_at_barrier(),
        CLUSTER_BARRIER => {}
        _ => return not_simulated("a named barrier"),
    }
    Ok(())
}

pub(super) fn wait(d: &mut Decoder, counter: intrinsic::Counter, count: u32) {
    let counter = match counter {
        intrinsic::Counter::Load => Counter::Memory,
        intrinsic::Counter::Ds => Counter::Lds,
        intrinsic::Counter::Km => Counter::Scalar,
        intrinsic::Counter::Async => Counter::Async,
        intrinsic::Counter::Tensor => Counter::Tensor,
        _ => return,
    };
    d.wait(counter, count.into());
}

/// `s_waitcnt` with its counters by name.
pub(super) fn named_wait(d: &mut Decoder, counts: Waitcnt) {
    if let Some(count) = counts.vmcnt {
        wait(d, intrinsic::Counter::Load, count);
    }
    if let Some(count) = counts.lgkmcnt {
        wait(d, intrinsic::Counter::Ds, count);
        wait(d, intrinsic::Counter::Km, count);
    }
}

/// `s_waitcnt` with its operand as a number.
pub(super) fn encoded_wait(d: &mut Decoder, bits: u16) -> Ran {
    let Some(encoding) = d.target.processor.wait_encoding() else {
        return not_simulated(format!("`s_waitcnt` on {}", d.target.processor));
    };
    named_wait(d, encoding.decode(bits));
    Ok(())
}
