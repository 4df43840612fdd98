//! Thread ids, and memory behind pointers.

use wavegate_amdgpu::intrinsic::{Axis, IntrinsicId};
use wavegate_ir::CastOp;

use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Access, Inst, Lowering, Site, Ty, Val};

const PLACE: &str = "ptr: ptr, index: index";

pub(super) fn all() -> Vec<Decl> {
    let id = |name, intrinsic: fn(Axis) -> IntrinsicId, doc| {
        op(name, "", "i32", doc)
            .attrs("axis: x|y|z = x")
            .pure(move |lowering, site| {
                let axis = Axis::ALL
                    .iter()
                    .find(|axis| axis.name() == site.text("axis"));
                let axis = *axis.expect("the declaration lists the axes");
                lowering.call(&intrinsic(axis).name(), Ty::I32, &[])
            })
    };
    let load = |name, result, attrs, doc| {
        op(name, PLACE, result, doc)
            .attrs(attrs)
            .value(|lowering, site| {
                lowering.emit(
                    site.result(),
                    Inst::Load(access(lowering, site, site.result())),
                )
            })
    };
    let store = |name, operands, attrs, doc| {
        op(name, operands, "", doc)
            .attrs(attrs)
            .rule(is_writable)
            .effect(|lowering, site| {
                lowering.push(
                    Inst::Store(access(lowering, site, site[2].ty), site[2]),
                    Vec::new(),
                )
            })
    };
    vec![
        id(
            "gpu.thread_id",
            IntrinsicId::WorkitemId,
            "The thread's index in its workgroup.",
        ),
        id(
            "gpu.block_id",
            IntrinsicId::WorkgroupId,
            "The workgroup's index in the grid.",
        ),
        op("tile.lane_id", "", "i32", "The lane's index in its wave.")
            .pure(|lowering, _| lowering.lane()),
        load(
            "memref.global_load_typed",
            "scalar bytes ~ pointee(ptr)",
            "align?: align, elem_type: =elem(result)",
            "Loads element `index`.",
        ),
        load(
            "memref.global_load",
            "f16",
            "align?: align, elem_type: =elem(result)",
            "Loads f16 element `index`.",
        ),
        load(
            "memref.global_load_vN",
            "bytes",
            "align?: align, elem_type: =elem(result), vec: =count(result), nontemporal?: bool",
            "Loads the elements from `index` on.",
        ),
        store(
            "memref.global_store_typed",
            "ptr: ptr, index: index, value: scalar bytes",
            "align?: align, elem_type: =elem(value)",
            "Stores element `index`.",
        ),
        store(
            "memref.global_store",
            "ptr: ptr, index: index, value: f16",
            "align?: align, elem_type: =elem(value)",
            "Stores f16 element `index`.",
        ),
        store(
            "memref.global_store_vN",
            "ptr: ptr, index: index, value: bytes",
            "align?: align, elem_type: =elem(value), vec: =count(value), nontemporal?: bool",
            "Stores the elements from `index` on.",
        ),
        op(
            "memref.cooperative_global_store",
            "ptr: global, indices: vector int, values: vector bytes",
            "",
            "Each lane stores each of its values at the element that the index of the same number names.",
        )
        .attrs("vec: =count(values)")
        .rule(|view| {
            let [indices, values] = ["indices", "values"].map(|name| view.ty(name));
            ensure!(indices.count() == values.count(), "{indices} and {values} differ in length");
            Ok(())
        })
        .effect(|lowering, site| {
            let bytes = site[2].ty.element_bytes();
            for (index, value) in lowering.elements(site[1]).into_iter().zip(lowering.elements(site[2])) {
                lowering.store(value, lowering.element(site[0], index, bytes), bytes);
            }
        }),
        op("tile.av_load_b128", "ptr: ptr", "vec<i32x4>", "Loads 16 bytes as the whole device sees them.")
            .requires("llvm.amdgcn.av.load.b128")
            .value(|lowering, site| lowering.own(site.result(), &[site[0], Val::AGENT_SCOPE])),
        op("tile.av_store_b128", "ptr: ptr, value: vec<i32x4>", "", "Stores 16 bytes for the whole device to see.")
            .requires("llvm.amdgcn.av.store.b128")
            .rule(is_writable)
            .effect(|lowering, site| lowering.own_effect(&[site[0], site[1], Val::AGENT_SCOPE])),
        op(
            "tile.global_ptr_add",
            "ptr: ptr, offset: index",
            "=ptr",
            "Adds unsigned bytes, staying in the object.",
        )
        .pure(|lowering, site| {
            lowering.offset(site[0], lowering.resize(CastOp::ZExt, site[1], Ty::I64), true)
        }),
        op(
            "tile.global_ptr_offset",
            "ptr: global, offset: i64",
            "=ptr",
            "Adds bytes, which may be negative, with no promise to stay in the object.",
        )
        .pure(|lowering, site| lowering.offset(site[0], site[1], false)),
        op(
            "tile.global_ptr_to_i64",
            "ptr: global",
            "i64",
            "The pointer's address.",
        )
        .pure(|lowering, site| lowering.cast(CastOp::PtrToInt, site[0], Ty::I64)),
        op(
            "tile.global_addr_of",
            "ptr: global, index: index",
            "i64",
            "The address of element `index`.",
        )
        .rule(has_sized_pointee)
        .pure(|lowering, site| lowering.cast(CastOp::PtrToInt, pointee_at(lowering, site), Ty::I64)),
    ]
}

fn access(lowering: &Lowering, site: &Site, ty: Ty) -> Access {
    let is_nontemporal = site.flag("nontemporal");
    if is_nontemporal && !lowering.processor().has_nontemporal_hint() {
        lowering.lacks("`nontemporal` hint");
    }
    let stated = site.optional_int("align").map(|align| align as u32);
    let pointer = lowering.element(site[0], site[1], ty.element_bytes());
    Access {
        is_nontemporal,
        ..Access::plain(pointer, stated.unwrap_or(ty.element_bytes()))
    }
}

fn is_writable(view: &View) -> KernelResult {
    ensure!(
        view.ty("ptr").address_space() != Some(4),
        "cannot store through {}",
        view.ty("ptr")
    );
    Ok(())
}

fn pointee_bits(view: &View) -> u128 {
    view.ty("ptr").pointee().map_or(0, |pointee| pointee.bits())
}

pub(super) fn has_sized_pointee(view: &View) -> KernelResult {
    ensure!(
        pointee_bits(view) > 0 && pointee_bits(view).is_multiple_of(8),
        "the elements of {} are not whole bytes",
        view.ty("ptr")
    );
    Ok(())
}

/// The address of the element that the first two operands name.
pub(super) fn pointee_at(lowering: &Lowering, site: &Site) -> Val {
    lowering.element(site[0], site[1], (pointee_bits(site) / 8) as u32)
}
