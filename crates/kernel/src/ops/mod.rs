//! The declarations of all ops, a file for each kind.

mod arith;
mod assembly;
mod atomic;
mod buffer;
pub(crate) mod control;
mod copy;
mod global;
mod lanes;
mod lds;
mod math;
pub(crate) mod mma;
mod narrow;
pub(crate) mod sync;
pub(crate) mod tile;
mod tile_copy;
mod vector;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::decl::Decl;

/// Every op, under the heading of its kind.
pub(crate) static ALL: LazyLock<Vec<(&str, Vec<Decl>)>> = LazyLock::new(|| {
    vec![
        ("Control flow", control::all()),
        ("Arithmetic", arith::all()),
        ("8-bit numbers", narrow::all()),
        ("Math", math::all()),
        ("Vectors", vector::all()),
        ("Ids and global memory", global::all()),
        ("LDS", lds::all()),
        ("Atomics", atomic::all()),
        ("Buffers", buffer::all()),
        ("Direct copies", copy::all()),
        ("Swizzled tiles", tile::all()),
        ("Waits, barriers and hints", sync::all()),
        ("Matrix instructions", mma::all()),
        ("Across lanes", lanes::all()),
        ("Inline assembly and the execution mask", assembly::all()),
    ]
});

static BY_NAME: LazyLock<FxHashMap<&str, &Decl>> = LazyLock::new(|| {
    let decls = ALL.iter().flat_map(|(_, decls)| decls);
    decls.map(|decl| (decl.name, decl)).collect()
});

pub(crate) fn find(name: &str) -> Option<&'static Decl> {
    // Older text has an instruction's id as the op's name.
    let is_id = || name.strip_prefix("tile.").is_some_and(mma::is_id);
    BY_NAME
        .get(name)
        .copied()
        .or_else(|| is_id().then(|| BY_NAME[mma::NAME]))
}

#[cfg(test)]
mod tests {
    use wavegate_amdgpu::intrinsic::IntrinsicId;

    use super::*;

    #[test]
    fn every_required_intrinsic_is_declared() {
        let decls = ALL.iter().flat_map(|(_, decls)| decls);
        let mut names: Vec<_> = decls.filter_map(|decl| decl.requires).collect();
        names.retain(|name| IntrinsicId::of_name(name).is_none());
        assert_eq!(names, [""; 0]);
    }
}
