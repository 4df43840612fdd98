//! Lists a libLLVM's intrinsics.
//!
//! The C API has no count of intrinsics and no description of their types. But ids are dense and
//! sorted by target, and a signature instantiated with types that nothing else uses shows its slots.

use super::context::Context;
use crate::Intrinsic;

/// The prefix of the intrinsics of the GPUs before GCN. The `amdgcn` back end still lowers some of them.
const R600: &str = "llvm.r600.";
const AMDGCN: &str = "llvm.amdgcn.";
/// More slots than any intrinsic has.
const SLOTS: u32 = 8;

/// The target-independent intrinsics, which come first, and the `amdgcn` ones.
pub(super) fn list(context: &Context) -> Vec<Intrinsic> {
    let mut list: Vec<Intrinsic> = Vec::new();
    for id in 1.. {
        let mut length = 0;
        // SAFETY: other targets follow `r600`, so the loop ends before the ids do.
        let name = unsafe {
            let start = (context.api.LLVMIntrinsicGetName)(id, &mut length);
            String::from_utf8_lossy(std::slice::from_raw_parts(start, length)).into_owned()
        };
        let is_target_independent = list.last().is_none_or(|last| last.signature.is_none());
        if name.starts_with(AMDGCN) || name.starts_with(R600) {
            let signature = Some(signature(context, id));
            list.push(Intrinsic { name, signature });
        } else if list.last().is_some_and(|last| last.name.starts_with(R600)) {
            break;
        } else if is_target_independent && !name.starts_with("llvm.aarch64.") {
            list.push(Intrinsic {
                name,
                signature: None,
            });
        }
    }
    list
}

/// A type that differs between two instantiations, and is no slot, is derived from one.
fn signature(context: &Context, id: u32) -> String {
    let first = instantiate(context, id, 32);
    let second = instantiate(context, id, 64);
    let split = |text: &str| -> Vec<String> {
        text.split_inclusive([',', '(', ')', '{', '}'])
            .map(str::to_owned)
            .collect()
    };
    let merge = |(piece, other): (String, String)| {
        let ty = piece.trim_matches([' ', ',', '(', ')', '{', '}']);
        if piece == other {
            piece
        } else {
            piece.replace(ty, "?")
        }
    };
    split(&first)
        .into_iter()
        .zip(split(&second))
        .map(merge)
        .collect()
}

/// The function type with `$0`, `$1`, ... in the place of vectors of `bits`-wide integers.
fn instantiate(context: &Context, id: u32, bits: u32) -> String {
    let api = context.api;
    let length = |slot: u32| bits * 30 + 48 * slot;
    // SAFETY: the types belong to the context, and there are as many as the intrinsic can ask for.
    let text = unsafe {
        let element = (api.LLVMIntTypeInContext)(context.raw, bits);
        let slots: Vec<_> = (0..SLOTS)
            .map(|slot| (api.LLVMVectorType)(element, length(slot)))
            .collect();
        let count = if (api.LLVMIntrinsicIsOverloaded)(id) != 0 {
            slots.len()
        } else {
            0
        };
        api.take((api.LLVMPrintTypeToString)((api.LLVMIntrinsicGetType)(
            context.raw,
            id,
            slots.as_ptr(),
            count,
        )))
    };
    (0..SLOTS).fold(text, |text, slot| {
        text.replace(
            &format!("<{} x i{bits}>", length(slot)),
            &format!("${slot}"),
        )
    })
}
