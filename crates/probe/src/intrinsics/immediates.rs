//! The values that probes give to immediates.

use wavegate_table::image::{Fields, ImageOp, OVERSIZED_DMASK, POLICY_BITS, TFE_LWE_VALUES};
use wavegate_table::{Signature, types};

/// The value of immediate `position` in the plain case. Zero suits nearly all.
pub(super) fn default(name: &str, signature: &Signature, slots: &[String], position: usize) -> i64 {
    let is_first = signature.immediates().next() == Some(position);
    let op = name
        .trim_start_matches("llvm.")
        .trim_start_matches("amdgcn.");
    match op {
        _ if signature.size_operand(name) == Some(position) => 4,
        _ if is_first && has_dmask(name) => default_dmask(name, slots),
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

pub(crate) fn has_dmask(name: &str) -> bool {
    ImageOp::of(name).is_some_and(ImageOp::has_dmask)
}

/// One channel for each element of the data; the ops that return four values of one channel take one.
fn default_dmask(name: &str, slots: &[String]) -> i64 {
    let data = slots.first().map_or("", |ty| {
        types::members(ty).map_or(ty.as_str(), |members| members[0])
    });
    match types::short_vector(data) {
        _ if ImageOp::of(name).is_some_and(ImageOp::gathers) => 1,
        Some((length, _)) => (1 << length.min(4)) - 1,
        None => 1,
    }
}

/// The values that every immediate is tried with.
pub(crate) fn coarse_values(name: &str, signature: &Signature, position: usize) -> Vec<i64> {
    let image = Fields::of(name, signature);
    let values: &[i64] = match signature.parameters[position].ty.as_str() {
        _ if image.is_some_and(|fields| fields.dmask == Some(position)) => &[0, 1, OVERSIZED_DMASK],
        _ if image.is_some_and(|fields| fields.tfe_lwe == position) => &TFE_LWE_VALUES,
        _ if image.is_some_and(|fields| fields.policy == position) => &POLICY_BITS,
        _ if name.contains(".image.") => &[],
        _ if signature.size_operand(name) == Some(position)
            || is_dpp_control(name, signature, position) =>
        {
            return dense_values(name, signature, position);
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
    fitting(&signature.parameters[position].ty, values.iter().copied())
}

/// The values that an immediate is tried with once one of the coarse ones has failed.
pub(crate) fn dense_values(name: &str, signature: &Signature, position: usize) -> Vec<i64> {
    if name.contains(".image.") {
        return Vec::new();
    }
    let around_powers = (5..25).flat_map(|bit| [(1 << bit) - 1, 1 << bit]);
    let mut values: Vec<i64> = (-4..=20)
        .chain(around_powers)
        .chain([-4096, -4097, -2048, -2049, 24])
        .collect();
    match name.rsplit_once("amdgcn.").map_or("", |(_, op)| op) {
        _ if is_dpp_control(name, signature, position) => values.extend(0x100..=0x170),
        _ if signature.size_operand(name) == Some(position) => {
            values.retain(|value| matches!(value, -1..=20 | 32 | 4096))
        }
        "icmp" => values.extend(32..=42),
        _ => {}
    }
    fitting(&signature.parameters[position].ty, values.into_iter())
}

fn is_dpp_control(name: &str, signature: &Signature, position: usize) -> bool {
    name.ends_with(".dpp") && signature.immediates().next() == Some(position)
}

fn fitting(ty: &str, values: impl Iterator<Item = i64>) -> Vec<i64> {
    let range = match types::int_bits(ty) {
        None => 0..0,
        Some(1) => 0..2,
        Some(bits) => -1 << (bits.min(63) - 1)..1 << (bits.min(63) - 1),
    };
    values.filter(|value| range.contains(value)).collect()
}
