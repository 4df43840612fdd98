//! Atomic additions, and the fence.

use wavegate_ir::Ordering;

use super::lds;
use crate::decl::{Decl, op};
use crate::lower::code::{Atomic, Scope};
use crate::lower::{Inst, Lowering, Site, Val};

const ORDERING: &str = "ordering: monotonic|acquire|release|acq_rel|seq_cst = monotonic";

/// Each op has the scope that rocKE's lowering gives it.
pub(super) fn all() -> Vec<Decl> {
    let packed = |name, operands, scope| {
        op(
            name,
            operands,
            "=value",
            "Adds a pair atomically, and gives the old pair.",
        )
        .attrs(ORDERING)
        .attrs("elem_type: =elem(value), vec: =count(value)")
        .value(move |lowering, site| add_to_global(lowering, site, scope))
    };
    vec![
        op(
            "memref.global_atomic_add",
            "ptr: global, index: index, value: i32|f32",
            "=value",
            "Adds to element `index` atomically, and gives what it held.",
        )
        .attrs(ORDERING)
        .attrs("elem_type: =elem(value)")
        .value(|lowering, site| add_to_global(lowering, site, Scope::System)),
        op(
            "memref.global_atomic_add_f32",
            "ptr: global, index: index, value: f32",
            "",
            "Adds to element `index` atomically.",
        )
        .effect(|lowering, site| add_to_global(lowering, site, Scope::Agent)),
        packed(
            "memref.global_atomic_add_pk_f16",
            "ptr: global, index: index, value: vec<f16x2>",
            Scope::Agent,
        ),
        packed(
            "memref.global_atomic_add_pk_bf16",
            "ptr: global, index: index, value: vec<bf16x2>",
            Scope::System,
        ),
        op(
            "tile.lds_atomic_add",
            "smem: smem, indices*: index, value: i32|f32",
            "=value",
            "Adds to an element in LDS atomically, and gives what it held.",
        )
        .attrs(ORDERING)
        .attrs("elem_type: ~elem(value), rank: =len(indices)")
        .rule(lds::has_rank)
        .value(|lowering, site| add(lowering, site, lds::address(lowering, site), Scope::System)),
        op("memref.fence", "", "", "Orders memory accesses.")
            .attrs("ordering: acquire|release|acq_rel|seq_cst, scope: workgroup|agent|system")
            .effect(|lowering, site| {
                let scope = match site.text("scope") {
                    "workgroup" => Scope::Workgroup,
                    "agent" => Scope::Agent,
                    _ => Scope::System,
                };
                lowering.push(Inst::Fence(ordering(site), scope), Vec::new());
            }),
    ]
}

/// An op that does not declare the attribute is monotonic.
fn ordering(site: &Site) -> Ordering {
    let is_declared = site.decl.attrs.iter().any(|attr| attr.name == "ordering");
    Ordering::from_keyword(site.text("ordering"))
        .filter(|_| is_declared)
        .unwrap_or(Ordering::Monotonic)
}

fn add_to_global(lowering: &Lowering, site: &Site, scope: Scope) -> Val {
    let pointer = lowering.element(site[0], site[1], site.last().ty.element_bytes());
    add(lowering, site, pointer, scope)
}

fn add(lowering: &Lowering, site: &Site, pointer: Val, scope: Scope) -> Val {
    let value = site.last();
    let atomic = Atomic {
        pointer,
        value,
        ordering: ordering(site),
        scope,
    };
    lowering.emit(value.ty, Inst::AtomicAdd(atomic))
}
