//! The declarations of all ops, a file for each kind.

mod arith;
mod buffer;
pub(crate) mod control;
mod copy;
mod global;
mod lanes;
mod lds;
mod math;
mod mma;
mod sync;
pub(crate) mod tile;
mod tile_copy;
mod vector;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::decl::Decl;
use crate::matrix::Matrix;

/// Every op, under the heading of its kind.
pub(crate) static ALL: LazyLock<Vec<(&str, Vec<Decl>)>> = LazyLock::new(|| {
    vec![
        ("Control flow", control::all()),
        ("Arithmetic", arith::all()),
        ("Math", math::all()),
        ("Vectors", vector::all()),
        ("Ids and global memory", global::all()),
        ("LDS", lds::all()),
        ("Buffers", buffer::all()),
        ("Direct copies", copy::all()),
        ("Swizzled tiles", tile::all()),
        ("Waits, barriers and hints", sync::all()),
        ("Matrix instructions", mma::all()),
        ("Across lanes", lanes::all()),
    ]
});

static BY_NAME: LazyLock<FxHashMap<String, &Decl>> = LazyLock::new(|| {
    let mut found: FxHashMap<_, _> = ALL
        .iter()
        .flat_map(|(_, decls)| decls)
        .map(|decl| (decl.name.to_owned(), decl))
        .collect();
    // Older text has an instruction's id as the op's name.
    let mma = found[mma::NAME];
    found.extend(Matrix::all().map(|matrix| (format!("tile.{}", matrix.id()), mma)));
    found
});

pub(crate) fn find(name: &str) -> Option<&'static Decl> {
    BY_NAME.get(name).copied()
}
