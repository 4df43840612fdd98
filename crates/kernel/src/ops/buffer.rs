//! Buffer descriptors, and accesses through them. Each is one raw access, so the range check masks a tail.

use wavegate_ir::CastOp;

use crate::decl::{Decl, op};
use crate::fault::{KernelResult, ensure};
use crate::ir::Role;
use crate::lower::{Lowering, Site, Ty, Val};
use crate::types::Type;

const LOAD: &str = "llvm.amdgcn.raw.ptr.buffer.load";
const POLICY: &str = "cachepolicy?: 0..31";

macro_rules! place {
    ($($value:literal)?) => {
        concat!("rsrc: rsrc, voffset: i32, soffset: i32", $(", value: ", $value)?)
    };
}

pub(super) fn all() -> Vec<Decl> {
    let load = |name, result, attrs| {
        op(
            name,
            place!(),
            result,
            "Loads at `voffset + soffset` bytes; what is out of range is zero.",
        )
        .attrs(attrs)
        .attrs(POLICY)
        .requires(LOAD)
        .rule(|view| check_width(view.ty("result")))
        .value(|lowering, site| {
            load(
                lowering,
                site.result(),
                [site[0], site[1], site[2], site.immediate("cachepolicy")],
            )
        })
    };
    let store = |name, operands, attrs| {
        op(
            name,
            operands,
            "",
            "Stores at `voffset + soffset` bytes; what is out of range is dropped.",
        )
        .attrs(attrs)
        .attrs(POLICY)
        .requires("llvm.amdgcn.raw.ptr.buffer.store")
        .rule(|view| check_width(view.ty("value")))
        .effect(|lowering, site| {
            lowering.own_effect(&[
                lowering.cast(CastOp::BitCast, site[3], Ty::words(site[3].ty.bytes())),
                site[0],
                site[1],
                site[2],
                site.immediate("cachepolicy"),
            ])
        })
    };
    vec![
        op(
            "tile.buffer_rsrc",
            "ptr: global, num_bytes: i32|i64",
            "rsrc",
            "A raw descriptor, with the target's word 3. It cannot be carried.",
        )
        .requires("llvm.amdgcn.make.buffer.rsrc")
        .role(|_, _| Role::Descriptor)
        .pure(descriptor),
        load(
            "tile.buffer_load_vN",
            "bytes",
            "elem_type: =elem(result), dwords: =dwords(result)",
        ),
        load(
            "tile.buffer_load",
            "scalar bytes",
            "elem_type: =elem(result)",
        ),
        load("tile.buffer_load_f16", "f16", ""),
        load("tile.buffer_load_bf16", "bf16", ""),
        load("tile.buffer_load_f16_d16", "f16", ""),
        load(
            "tile.buffer_load_vN_f16",
            "vector of(f16)",
            "dwords: =dwords(result)",
        ),
        load(
            "tile.buffer_load_vN_bf16",
            "vector of(bf16)",
            "dwords: =dwords(result)",
        ),
        store("tile.buffer_store_vN", place!("bytes"), ""),
        store("tile.buffer_store_f16", place!("f16"), ""),
        store("tile.buffer_store_bf16", place!("bf16"), ""),
        store("tile.buffer_store_f32", place!("f32"), ""),
        store(
            "tile.buffer_store_vN_f16",
            place!("of(f16)"),
            "dwords: =dwords(value)",
        ),
        store(
            "tile.buffer_store_vN_bf16",
            place!("of(bf16)"),
            "dwords: =dwords(value)",
        ),
        store(
            "tile.buffer_store_vN_f32",
            place!("of(f32)"),
            "dwords: =dwords(value)",
        ),
        op(
            "tile.buffer_atomic_fadd_f32",
            place!("f32"),
            "",
            "Adds atomically at `voffset + soffset` bytes.",
        )
        .attrs("cachepolicy: 0..31 = 0")
        .requires("llvm.amdgcn.raw.ptr.buffer.atomic.fadd")
        .effect(|lowering, site| {
            lowering.own_unused(
                Ty::F32,
                &[
                    site[3],
                    site[0],
                    site[1],
                    site[2],
                    site.immediate("cachepolicy"),
                ],
            )
        }),
    ]
}

fn check_width(ty: &Type) -> KernelResult {
    let bytes = ty.bits() / 8;
    ensure!(
        [1, 2, 4, 8, 16].contains(&bytes),
        "one access moves 1, 2, 4, 8 or 16 bytes, and {ty} has {bytes}"
    );
    Ok(())
}

/// Loads `ty` with the descriptor, the two offsets and the cache policy in `arguments`.
pub(super) fn load(lowering: &Lowering, ty: Ty, arguments: [Val; 4]) -> Val {
    lowering.cast(
        CastOp::BitCast,
        lowering.call(LOAD, Ty::words(ty.bytes()), &arguments),
        ty,
    )
}

fn descriptor(lowering: &Lowering, site: &Site) -> Val {
    let word3 = lowering
        .processor()
        .descriptor_format()
        .map(|format| format.raw_word3());
    if word3.is_none() {
        lowering.lacks("known layout of buffer descriptors");
    }
    lowering.own(
        site.result(),
        &[
            site[0],
            Val::i32(0),
            lowering.cast(CastOp::ZExt, site[1], Ty::I64),
            Val::i32(word3.unwrap_or(0)),
        ],
    )
}
