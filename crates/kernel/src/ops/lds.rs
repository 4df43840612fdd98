//! Plain arrays in LDS.

use wavegate_diagnostic::words::count;
use wavegate_ir::{BinaryOp, CastOp};

use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Lowering, Site, Ty, Val};

const PLACE: &str = "smem: smem, indices*: index";
const LOADED: &str =
    "elem_type: ~elem(result), rank: =len(indices), vec: =count(result), align?: align";
const STORED: &str =
    "elem_type: ~elem(value), rank: =len(indices), vec: =count(value), align?: align";

pub(super) fn all() -> Vec<Decl> {
    let load = |name, result, attrs, doc| {
        op(name, PLACE, result, doc)
            .attrs(attrs)
            .rule(has_rank)
            .value(|lowering, site| {
                lowering.load(site.result(), address(lowering, site), align(site))
            })
    };
    let store = |name, operands, attrs, doc| {
        op(name, operands, "", doc)
            .attrs(attrs)
            .rule(has_rank)
            .effect(|lowering, site| {
                lowering.store(site.last(), address(lowering, site), align(site))
            })
    };
    let transposing = |name, result, intrinsic| {
        op(
            name,
            PLACE,
            result,
            "Reads 16-bit elements, transposed across the lanes.",
        )
        .attrs("elem_type: ~elem(result), rank: =len(indices)")
        .rule(has_rank)
        .requires(intrinsic)
        .value(|lowering, site| lowering.own(site.result(), &[address(lowering, site)]))
    };
    vec![
        op(
            "tile.smem_alloc",
            "",
            "smem",
            "An array in LDS, aligned to 16 bytes. Unless it is `exclusive`, it may share space with one that lives at another time.",
        )
        .attrs("exclusive?: bool")
        .value(|lowering, _| lowering.array()),
        store(
            "tile.smem_store",
            "smem: smem, indices*: index, value: scalar bytes",
            "elem_type: ~elem(value), rank: =len(indices)",
            "Stores one element.",
        ),
        store(
            "tile.smem_store_vN",
            "smem: smem, indices*: index, value: bytes",
            STORED,
            "Stores consecutive elements.",
        ),
        store(
            "tile.smem_store_vN_f32",
            "smem: smem, indices*: index, value: of(f32)",
            STORED,
            "Stores f32 values at one of the array's own elements.",
        ),
        load(
            "tile.smem_load_vN",
            "bytes",
            LOADED,
            "Loads consecutive elements.",
        ),
        load(
            "tile.smem_load_vN_f32",
            "of(f32)",
            LOADED,
            "Loads f32 values from one of the array's own elements on.",
        ),
        load(
            "tile.smem_load_v4",
            "vec<f16x4>",
            "elem_type: ~elem(result)",
            "Loads four f16 at a row and a column.",
        ),
        op(
            "tile.smem_addr_of",
            "smem: smem",
            "i64",
            "The array's address.",
        )
        .pure(|lowering, site| {
            lowering.cast(CastOp::ZExt, lowering.cast(CastOp::PtrToInt, site[0], Ty::I32), Ty::I64)
        }),
        op(
            "tile.smem_ptr_add",
            "address: i64, offset: index",
            "i64",
            "Adds bytes to an address.",
        )
        .pure(|lowering, site| {
            lowering.binary(BinaryOp::Add, site[0], lowering.resize(CastOp::SExt, site[1], Ty::I64))
        }),
        transposing(
            "tile.ds_read_tr16_b64",
            "vec<f16x4>|vec<bf16x4>|vec<i16x4>",
            "llvm.amdgcn.ds.read.tr16.b64",
        ),
        transposing(
            "tile.ds_read_tr16_b128",
            "vec<f16x8>|vec<bf16x8>|vec<i16x8>",
            "llvm.amdgcn.ds.load.tr16.b128",
        ),
        op(
            "tile.ds_read_tr_b8",
            PLACE,
            "vec<fp8e4m3x8>|vec<bf8e5m2x8>|vec<i8x8>",
            "Reads 8-bit elements, transposed across the lanes.",
        )
        .attrs("dtype: ~elem(result)")
        .rule(has_rank)
        .requires("llvm.amdgcn.ds.read.tr8.b64")
        .value(|lowering, site| {
            let words = lowering.own(Ty::words(8), &[address(lowering, site)]);
            lowering.cast(CastOp::BitCast, words, site.result())
        }),
        op(
            "tile.smem_store_distributed",
            "smem: smem, values: bytes",
            "",
            "Meant to store each lane's part of an accumulator tile.",
        )
        .refused(
            "rocKE's lowering ignores the layout, and has every lane store element n at index n",
            "work out each element's place, and store it with `tile.smem_store`",
        ),
    ]
}

pub(super) fn has_rank(view: &View) -> KernelResult {
    let ty = view.ty("smem");
    let given = view.values("indices").len();
    ensure!(
        ty.shape().len() == given,
        "{ty} has {}, not {given}",
        count(ty.shape().len(), "dimension")
    );
    Ok(())
}

fn element_bytes(site: &Site) -> u32 {
    site.ty("smem")
        .pointee()
        .map_or(1, |element| (element.bits() / 8) as u32)
}

/// Without a promise, an access is only as aligned as the array's elements. LLVM works out more from the indices.
fn align(site: &Site) -> u32 {
    site.optional_int("align")
        .map_or(element_bytes(site), |align| align as u32)
}

/// The address of the element at `indices` of `smem`.
pub(super) fn address(lowering: &Lowering, site: &Site) -> Val {
    let indices = site
        .values("indices")
        .iter()
        .map(|&index| lowering.resize(CastOp::SExt, lowering.get(index), Ty::I32));
    let flat = indices
        .zip(site.ty("smem").shape())
        .fold(Val::i32(0), |outer, (index, &extent)| {
            lowering.binary(
                BinaryOp::Add,
                lowering.with(BinaryOp::Mul, outer, extent as i64),
                index,
            )
        });
    lowering.element(
        lowering.get(site.values("smem")[0]),
        flat,
        element_bytes(site),
    )
}
