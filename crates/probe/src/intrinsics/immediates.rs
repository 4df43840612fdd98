//! The values that probes give to immediates.

use wavegate_table::image::{
    FAULT_CONTROLS, Fields, POLICY_BITS, TOO_MANY_CHANNELS, needs_a_channel,
};
use wavegate_table::{Signature, types};

/// The value of immediate `at` in the plain case. Zero suits nearly all.
pub(super) fn default(name: &str, signature: &Signature, slots: &[String], at: usize) -> i64 {
    let is_first = signature.immediates().next() == Some(at);
    let op = name
        .trim_start_matches("llvm.")
        .trim_start_matches("amdgcn.");
    match op {
        _ if signature.size_operand(name) == Some(at) => 4,
        _ if is_first && has_channel_mask(name) => channel_mask(name, slots),
        _ if op.contains("tbuffer") && is_first => 1,
        _ if op.starts_with("masked.") => 16,

        "icmp" => 32,
        "fcmp" | "s.nop" | "s.sleep" | "sched.group.barrier" => 1,
        "bitop3" => 0xE8,
        "is.fpclass" => 3,
        "s.sendmsg" | "s.sendmsghalt" => 1,
        "s.sendmsg.rtn" => 128,
        "s.getreg" => 0x1801,
        "s.setreg" => 0x1804,
        _ if op.starts_with("s.barrier.") && !op.contains("leave") => -1,
        _ if op.contains(".fix") => 2,
        _ => 0,
    }
}

pub(crate) fn has_channel_mask(name: &str) -> bool {
    name.contains(".image.") && !name.contains(".atomic.")
}

/// One channel for each element of the data; the ops that return four values of one channel take one.
fn channel_mask(name: &str, slots: &[String]) -> i64 {
    let data = slots.first().map_or("", |ty| {
        types::members(ty).map_or(ty.as_str(), |members| members[0])
    });
    match types::short_vector(data) {
        _ if needs_a_channel(name) => 1,
        Some((length, _)) => (1 << length.min(4)) - 1,
        None => 1,
    }
}

/// The values that every immediate is tried with.
pub(crate) fn coarse_values(name: &str, signature: &Signature, at: usize) -> Vec<i64> {
    let image = Fields::of(name, signature);
    let values: &[i64] = match signature.parameters[at].ty.as_str() {
        _ if image.is_some_and(|fields| fields.channels == Some(at)) => &[0, 1, TOO_MANY_CHANNELS],
        _ if image.is_some_and(|fields| fields.fault_control == at) => &FAULT_CONTROLS,
        _ if image.is_some_and(|fields| fields.policy == at) => &POLICY_BITS,
        _ if name.contains(".image.") => &[],
        _ if signature.size_operand(name) == Some(at) || is_dpp_control(name, signature, at) => {
            return dense_values(name, signature, at);
        }
        _ => &[
            -4096,
            -1,
            0,
            1,
            2,
            3,
            4,
            7,
            8,
            16,
            31,
            255,
            4095,
            4096,
            65535,
            1 << 24,
        ],
    };
    fitting(&signature.parameters[at].ty, values.iter().copied())
}

/// The values that an immediate is tried with once one of the coarse ones has failed.
pub(crate) fn dense_values(name: &str, signature: &Signature, at: usize) -> Vec<i64> {
    if name.contains(".image.") {
        return Vec::new();
    }
    let around_powers = (5..25).flat_map(|bit| [(1 << bit) - 1, 1 << bit]);
    let mut values: Vec<i64> = (-4..=20)
        .chain(around_powers)
        .chain([-4096, -4097, -2048, -2049, 24])
        .collect();
    match name.rsplit_once("amdgcn.").map_or("", |(_, op)| op) {
        _ if is_dpp_control(name, signature, at) => values.extend(0x100..=0x170),
        _ if signature.size_operand(name) == Some(at) => {
            values.retain(|value| matches!(value, -1..=20 | 32 | 4096))
        }
        "icmp" => values.extend(32..=42),
        _ => {}
    }
    fitting(&signature.parameters[at].ty, values.into_iter())
}

fn is_dpp_control(name: &str, signature: &Signature, at: usize) -> bool {
    name.ends_with(".dpp") && signature.immediates().next() == Some(at)
}

fn fitting(ty: &str, values: impl Iterator<Item = i64>) -> Vec<i64> {
    let range = match types::int_bits(ty) {
        None => 0..0,
        Some(1) => 0..2,
        Some(bits) => -1 << (bits.min(63) - 1)..1 << (bits.min(63) - 1),
    };
    values.filter(|value| range.contains(value)).collect()
}
