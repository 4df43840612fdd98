//! Thread ids, and memory behind pointers.

use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Access, Inst, Lowering, Site, Ty, Val};

const PLACE: &str = "ptr: ptr, index: index";
const ORDERING: &str = "ordering: monotonic|acquire|release|acq_rel|seq_cst = monotonic";

pub(super) fn all() -> Vec<Decl> {
    let id = |name, intrinsic: &'static str, doc| {
        op(name, "", "i32", doc)
            .attrs("axis: x|y|z = x")
            .pure(move |lowering, site| {
                lowering.call(&format!("{intrinsic}.{}", site.text("axis")), Ty::I32, &[])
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
    let packed_add = |name, operands| {
        op(
            name,
            operands,
            "=value",
            "Adds a pair atomically, and gives the old pair.",
        )
        .attrs(ORDERING)
        .attrs("elem_type: =elem(value), vec: =count(value)")
        .value(atomic_add)
    };
    vec![
        id(
            "gpu.thread_id",
            "llvm.amdgcn.workitem.id",
            "The thread's index in its workgroup.",
        ),
        id(
            "gpu.block_id",
            "llvm.amdgcn.workgroup.id",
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
            "memref.global_atomic_add_f32",
            "ptr: global, index: index, value: f32",
            "",
            "Adds to element `index` atomically.",
        )
        .effect(atomic_add),
        packed_add(
            "memref.global_atomic_add_pk_f16",
            "ptr: global, index: index, value: vec<f16x2>",
        ),
        packed_add(
            "memref.global_atomic_add_pk_bf16",
            "ptr: global, index: index, value: vec<bf16x2>",
        ),
        op("memref.fence", "", "", "Orders memory accesses.")
            .attrs("ordering: acquire|release|acq_rel|seq_cst, scope: workgroup|agent|system")
            .effect(|lowering, _| {
                lowering.push(
                    Inst::Fence(
                        word(lowering, "ordering").unwrap_or_default(),
                        word(lowering, "scope").unwrap_or_default(),
                    ),
                    Vec::new(),
                );
            }),
        op(
            "tile.global_ptr_add",
            "ptr: ptr, offset: index",
            "=ptr",
            "Adds unsigned bytes, staying in the object.",
        )
        .pure(|lowering, site| {
            lowering.offset(site[0], lowering.resize("zext", site[1], Ty::I64), true)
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
        .pure(|lowering, site| lowering.cast("ptrtoint", site[0], Ty::I64)),
        op(
            "tile.global_addr_of",
            "ptr: global, index: index",
            "i64",
            "The address of element `index`.",
        )
        .rule(has_sized_pointee)
        .pure(|lowering, site| lowering.cast("ptrtoint", pointee_at(lowering, site), Ty::I64)),
    ]
}

/// A text attribute of the current op, for as long as the kernel lives.
fn word<'a>(lowering: &Lowering<'a>, name: &str) -> Option<&'a str> {
    lowering.current().attrs.get(name)?.text()
}

fn access(lowering: &Lowering, site: &Site, ty: Ty) -> Access {
    let is_nontemporal = site.flag("nontemporal");
    if is_nontemporal && !lowering.processor().has_nontemporal_hint() {
        lowering.lacks("`nontemporal` hint");
    }
    let stated = site.optional_int("align").map(|align| align as u32);
    Access {
        pointer: lowering.element(site[0], site[1], ty.element_bytes()),
        align: stated.unwrap_or(ty.element_bytes()),
        is_nontemporal,
    }
}

fn atomic_add(lowering: &Lowering, site: &Site) -> Val {
    let pointer = lowering.element(site[0], site[1], site[2].ty.element_bytes());
    let ordering = word(lowering, "ordering").filter(|_| !site.results.is_empty());
    lowering.emit(
        site[2].ty,
        Inst::AtomicAdd(pointer, site[2], ordering.unwrap_or("monotonic")),
    )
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
