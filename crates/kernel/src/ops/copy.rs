//! Single direct copies from global memory to LDS.

use wavegate_amdgpu::intrinsic::{CopyForm, IntrinsicId};
use wavegate_ir::CastOp;

use super::{global, lds};
use crate::decl::{Decl, op};
use crate::lower::code::LDS;
use crate::lower::{Lowering, Ty, Val};

pub(super) const FROM_BUFFER: &str = "llvm.amdgcn.raw.ptr.buffer.load.lds";
pub(super) const FROM_POINTER: &str = "llvm.amdgcn.global.load.lds";

pub(super) fn all() -> Vec<Decl> {
    let from_buffer = |name, operands, intrinsic, doc| {
        op(name, operands, "", doc)
            .attrs("dwords: 1|3|4, aux: 0..31 = 0")
            .requires(intrinsic)
            .copies()
            .effect(|lowering, site| {
                lowering.own_effect(&[
                    site[0],
                    in_lds(lowering, site[1]),
                    Val::i32(4 * site.int("dwords")),
                    site[2],
                    site[3],
                    Val::i32(0),
                    site.immediate("aux"),
                ]);
            })
    };
    let to_array = "rsrc: rsrc, smem: smem|i64, voffset: i32, soffset: i32";
    vec![
        from_buffer(
            "tile.async_buffer_load_lds",
            to_array,
            FROM_BUFFER,
            "Copies each lane's dwords to its slot at the start of an array, or after an address in LDS.",
        ),
        from_buffer(
            "tile.async_buffer_load_lds_addr",
            "rsrc: rsrc, address: i64, voffset: i32, soffset: i32",
            FROM_BUFFER,
            "Copies each lane's dwords to its slot after the wave's LDS address.",
        ),
        from_buffer(
            "tile.buffer_load_lds_async",
            to_array,
            "llvm.amdgcn.raw.ptr.buffer.load.async.lds",
            "Copies each lane's dwords, and leaves all waiting to `tile.wait_asyncmark`.",
        ),
        op(
            "tile.global_load_lds",
            "ptr: global, offset: i32, address: i64",
            "",
            "Copies each lane's bytes to its slot after the wave's LDS address.",
        )
        .attrs("size_bytes: 1|2|4|12|16, aux: 0..31 = 0")
        .requires(FROM_POINTER)
        .copies()
        .effect(|lowering, site| {
            let source = lowering.offset(
                site[0],
                lowering.cast(CastOp::SExt, site[1], Ty::I64),
                false,
            );
            lowering.own_effect(&[
                source,
                in_lds(lowering, site[2]),
                site.immediate("size_bytes"),
                Val::i32(0),
                site.immediate("aux"),
            ]);
        }),
        op(
            "tile.global_load_async_to_lds",
            "ptr: global, index: index, smem: smem, indices*: index",
            "",
            "Copies each lane's bytes to a place of its own.",
        )
        .attrs("width_bytes: 1|4|8|16, offset_bytes: -8388608..8388607 = 0, cpol: 0..31 = 0")
        .requires("llvm.amdgcn.global.load.async.to.lds.b32")
        .copies()
        .rule(|view| lds::has_rank(view).and(global::has_sized_pointee(view)))
        .effect(|lowering, site| {
            let arguments = [
                global::pointee_at(lowering, site),
                lds::address(lowering, site),
                site.immediate("offset_bytes"),
                site.immediate("cpol"),
            ];
            to_own_place(lowering, site.int("width_bytes") as u32, arguments);
        }),
    ]
}

/// The copy of `bytes` in which each lane has its own LDS pointer.
pub(super) fn to_own_place(lowering: &Lowering, bytes: u32, arguments: [Val; 4]) {
    lowering.effect(
        &IntrinsicId::Copy(CopyForm::LaneAddress { size: bytes }).name(),
        &arguments,
    );
}

fn in_lds(lowering: &Lowering, place: Val) -> Val {
    if place.ty == Ty::I64 {
        lowering.cast(
            CastOp::IntToPtr,
            lowering.cast(CastOp::Trunc, place, Ty::I32),
            Ty::Pointer(LDS),
        )
    } else {
        place
    }
}
