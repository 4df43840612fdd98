//! Translates the cache-policy operands of buffer accesses and direct copies.

use wavegate_amdgpu::intrinsic::{Intrinsic, MemoryCall};

use crate::Port;
use crate::rewriter::Rewriter;

/// The target's bits for the policy `bits` of a load or a store.
pub(super) fn of_load(port: &Port, bits: u32) -> u32 {
    if port.from.cache_encoding() == port.to.cache_encoding() {
        return bits;
    }
    port.to
        .cache_encoding()
        .encode(port.from.cache_encoding().decode(bits))
}

/// The target's bits for the policy `bits` of an atomic.
pub(super) fn of_atomic(port: &Port, bits: u32) -> u32 {
    if !port.changes_cache_encoding() {
        return bits;
    }
    let policy = port.from.cache_encoding().decode_atomic(bits);
    port.to.cache_encoding().encode_atomic(policy)
}

pub(super) fn translate(r: &mut Rewriter) {
    let port = r.port;
    if !port.changes_cache_encoding() {
        return;
    }
    for site in r.open_calls() {
        let (operand, is_atomic) = match site.intrinsic() {
            Some(Intrinsic::Buffer(call)) => {
                (call.policy, !call.op.is_load() && !call.op.is_store())
            }
            Some(Intrinsic::Copy(copy)) => (copy.policy, false),
            Some(Intrinsic::Memory(MemoryCall::ScalarBufferLoad { policy, .. })) => (policy, false),
            _ => continue,
        };
        let Some(old) = r.module.int(operand.value).map(|bits| bits as u32) else {
            continue;
        };
        let new = if is_atomic {
            of_atomic(&port, old)
        } else {
            of_load(&port, old)
        };
        if new != old {
            let change =
                format!("the cache policy of this access was {old:#x}, and is now {new:#x}");
            r.set_operand(site, operand, new, change);
        }
    }
}
