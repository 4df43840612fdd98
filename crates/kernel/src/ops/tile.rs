//! Swizzled tiles in LDS: wavegate's own ops, which rocKE does not have.
//!
//! A tile's layout is settled before any op is lowered, since a copy may clamp it and every read must agree.

use rustc_hash::FxHashMap;
use wavegate_ir::BinaryOp;
use wavegate_swizzle::{Arrangement, Layout, Swizzle, Tile};

use super::{sync, tile_copy};
use crate::attr::Attr;
use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure, invalid};
use crate::ir::{Kernel, Op, Role, TileRole, Value};
use crate::lower::code::Scope;
use crate::lower::{Lowering, Site, Ty, Val};

pub(super) const SYNC: &str = "wavegate.tile_sync";
const COPY: &str = "wavegate.tile_copy";

/// What the lowering knows of a kernel's tiles.
#[derive(Default)]
pub(crate) struct Tiles {
    /// Whether there is a copy, which needs the whole workgroup.
    pub has_copies: bool,
    /// The `maxPhase` of each allocation that was clamped.
    clamped: FxHashMap<Value, u64>,
    /// The row and column, in its allocation, at which each view starts. Rows count on through the buffers.
    origins: FxHashMap<Value, [Val; 2]>,
}

pub(super) fn all() -> Vec<Decl> {
    vec![
        op("wavegate.tile_alloc", "", "tile", "A row-major swizzled tile, or several along a first dimension. Unless it is `pinned`, a copy may lower `max_phase`.")
            .attrs("vec: 1..65536, per_phase: 1..65536, max_phase: 1..65536, pinned: bool = false")
            .role(allocation_role)
            .rule(|view| requested_layout(view.kernel, view.op.results[0]).map(drop))
            .value(|lowering, _| lowering.array()),
        op("wavegate.tile_view", "tile: tile, origin*: i32", "tile", "The part of a tile that starts at `origin`, each index of which must be a multiple of the view's extent.")
            .role(|kernel, op| op.operands.first().map_or(Role::Unknown, |&tile| kernel.role_of(tile).clone()))
            .rule(check_view)
            .pure(lower_view),
        op(COPY, "source: global|rsrc, offset: i32, stride: i32, rows: i32, columns: i32, tile: tile", "",
            "The whole workgroup starts to copy `source[offset + row * stride + column]` to each place of the tile, and zero beyond `rows` and `columns`. \
             `vec` promises that `offset`, `stride`, `columns` and the source's address are multiples of that many elements.")
            .attrs("vec: align = 1, route: auto|direct|registers = auto, computed: bool = false")
            .rule(|view| {
                let source = view.ty("source");
let tile = view.ty("tile");
                ensure!(source.pointee().is_none_or(|pointee| Some(pointee) == tile.pointee()), "{source} does not point to the elements of {tile}");
                is_flat(view)
            })
            .copies().effect(tile_copy::lower),
        op(SYNC, "", "", "Waits until the wave's tile copies have landed, then for the workgroup.").effect(|lowering, _| {
            sync::wait_for_async_copies(lowering, 0);
            sync::barrier(lowering, sync::ALL_MEMORY, Scope::Workgroup);
        }),
        op("wavegate.tile_read", "tile: tile, row: i32, column: i32", "bytes ~ pointee(tile)", "Reads consecutive elements of a row. `column` must be a multiple of their number.")
            .rule(check_read)
            .value(lower_read),
    ]
}

fn allocation_role(_: &Kernel, op: &Op) -> Role {
    let number = |name: &str| op.attrs.get(name).and_then(Attr::int).unwrap_or(1) as u64;
    let swizzle = Swizzle::new(number("vec"), number("per_phase"), number("max_phase"));
    Role::Tile(TileRole {
        allocation: op.results[0],
        swizzle,
        is_pinned: op.attrs.get("pinned") == Some(&true.into()),
    })
}

pub(super) fn role(kernel: &Kernel, tile: Value) -> KernelResult<TileRole> {
    match kernel.role_of(tile) {
        Role::Tile(role) => Ok(*role),
        _ => Err(invalid("the tile's allocation is not known")),
    }
}

fn layout_with(kernel: &Kernel, allocation: Value, swizzle: Swizzle) -> KernelResult<Layout> {
    let ty = kernel.type_of(allocation);
    ensure!(
        (2..=3).contains(&ty.shape().len()),
        "a tile has 2 or 3 dimensions, and {ty} does not"
    );
    let rows_and_columns = ty.shape()[ty.shape().len() - 2..].to_vec();
    let bytes = ty.pointee().map_or(0, |element| element.bits() as u64 / 8);
    let layout = Tile::new(rows_and_columns, None, bytes)
        .and_then(|tile| Layout::new(tile, Arrangement::Swizzled(swizzle)));
    layout.map_err(|error| invalid(error.to_string()))
}

/// The layout of one buffer of the allocation that `tile` belongs to, as its author asked for it.
fn requested_layout(kernel: &Kernel, tile: Value) -> KernelResult<Layout> {
    role(kernel, tile).and_then(|role| layout_with(kernel, role.allocation, role.swizzle))
}

/// The same, as it is settled.
pub(super) fn layout(lowering: &Lowering, tile: Value) -> Layout {
    let settled = role(lowering.kernel, tile).and_then(
        |TileRole {
             allocation,
             swizzle,
             ..
         }| {
            let max_phase = lowering
                .tiles
                .borrow()
                .clamped
                .get(&allocation)
                .copied()
                .unwrap_or(swizzle.max_phase);
            layout_with(
                lowering.kernel,
                allocation,
                Swizzle {
                    max_phase,
                    ..swizzle
                },
            )
        },
    );
    settled.expect("the tile was verified")
}

/// Clamps each allocation as far as any of its copies needs, unless it is pinned or a copy is forced to be direct.
pub(crate) fn settle_layouts(lowering: &Lowering) {
    let mut copies = Vec::new();
    lowering.kernel.body.walk(&mut |op| {
        copies.extend(op.decl.filter(|_| op.name == COPY).map(|decl| View {
            kernel: lowering.kernel,
            op,
            decl,
        }))
    });
    let role =
        |copy: &View| role(lowering.kernel, copy.values("tile")[0]).expect("the tile was verified");
    let is_fixing = |copy: &&View| role(copy).is_pinned || copy.text("route") == "direct";
    let fixed: rustc_hash::FxHashSet<Value> = copies
        .iter()
        .filter(is_fixing)
        .map(|copy| role(copy).allocation)
        .collect();
    for copy in copies
        .iter()
        .filter(|copy| !fixed.contains(&role(copy).allocation))
    {
        let max_phase = tile_copy::wanted_max_phase(lowering, copy);
        lowering
            .tiles
            .borrow_mut()
            .clamped
            .insert(role(copy).allocation, max_phase);
    }
}

fn is_flat(view: &View) -> KernelResult {
    ensure!(
        view.ty("tile").shape().len() == 2,
        "{} has several buffers; take a view of one",
        view.ty("tile")
    );
    Ok(())
}

fn check_multiple(view: &View, value: Value, of: u64, what: &str) -> KernelResult {
    if let Role::Constant(number) = view.kernel.role_of(value) {
        ensure!(
            *number >= 0 && number % i128::from(of.max(1)) == 0,
            "{what} must be a multiple of {of}, not {number}"
        );
    }
    Ok(())
}

fn check_view(view: &View) -> KernelResult {
    let whole = view.ty("tile");
    let part = view.ty("result");
    let origin = view.values("origin");
    ensure!(
        origin.len() == whole.shape().len(),
        "{whole} needs an origin of {} indices, not {}",
        whole.shape().len(),
        origin.len()
    );
    ensure!(
        part.shape().len() == 2 && part.pointee() == whole.pointee(),
        "a view has 2 dimensions and its tile's elements, and {part} does not"
    );
    let extents = part.shape().iter().rev().chain(&[1]);
    for ((&extent, &outer), &start) in extents
        .zip(whole.shape().iter().rev())
        .zip(origin.iter().rev())
    {
        ensure!(
            extent.is_power_of_two() && extent <= outer,
            "the extents of {part} must be powers of two that fit in {whole}"
        );
        check_multiple(view, start, extent, "each index of the origin")?;
        ensure!(
            !matches!(view.kernel.role_of(start), Role::Constant(index) if *index >= outer.into()),
            "the origin is outside {whole}"
        );
    }
    Ok(())
}

fn check_read(view: &View) -> KernelResult {
    let tile = view.ty("tile");
    let result = view.ty("result");
    is_flat(view)?;
    ensure!(
        result.element().map(Into::into) == tile.pointee(),
        "the elements of {result} are not those of {tile}"
    );
    ensure!(
        result.count().is_power_of_two() && result.count() <= tile.shape()[1],
        "a read takes a power of two of the {} elements of a row, not {}",
        tile.shape()[1],
        result.count()
    );
    check_multiple(view, view.values("column")[0], result.count(), "`column`")
}

pub(super) fn origin(lowering: &Lowering, tile: Value) -> [Val; 2] {
    lowering
        .tiles
        .borrow()
        .origins
        .get(&tile)
        .copied()
        .unwrap_or([Val::i32(0); 2])
}

fn lower_view(lowering: &Lowering, site: &Site) -> Val {
    let tile = site.values("tile")[0];
    let [row, column] = [2, 1].map(|back| site[site.operands.len() - back]);
    let buffer = if site.operands.len() == 4 {
        lowering.with(BinaryOp::Mul, site[1], site.ty("tile").shape()[1] as i64)
    } else {
        Val::i32(0)
    };
    let [outer_row, outer_column] = origin(lowering, tile);
    let start = [
        lowering.binary(
            BinaryOp::Add,
            lowering.binary(BinaryOp::Add, buffer, outer_row),
            row,
        ),
        lowering.binary(BinaryOp::Add, outer_column, column),
    ];
    lowering
        .tiles
        .borrow_mut()
        .origins
        .insert(site.op.results[0], start);
    site[0]
}

/// What the columns of the allocation's `row` are xored with. The layout is linear, so its basis settles that.
pub(super) fn row_swizzle(lowering: &Lowering, layout: &Layout, row: Val) -> Val {
    let columns = layout.tile().columns();
    let moves = layout
        .basis()
        .filter(|plain| *plain >= columns)
        .map(|plain| (plain / columns, layout.offset(plain) ^ plain));
    let moves: Vec<(u64, u64)> = moves.filter(|&(_, moved)| moved != 0).collect();
    let Some(&(first_row, first_move)) = moves.first() else {
        return Val::i32(0);
    };
    let phase = lowering.with(
        BinaryOp::And,
        row,
        moves.iter().map(|&(row, _)| row).sum::<u64>() as i64,
    );
    lowering.with(
        BinaryOp::Shl,
        lowering.with(BinaryOp::LShr, phase, first_row.ilog2()),
        first_move.ilog2(),
    )
}

/// The offset in elements of the allocation's `row` and `column`.
pub(super) fn offset(lowering: &Lowering, layout: &Layout, row: Val, column: Val) -> Val {
    lowering.binary(
        BinaryOp::Add,
        lowering.with(BinaryOp::Mul, row, layout.tile().columns() as i64),
        lowering.binary(BinaryOp::Xor, column, row_swizzle(lowering, layout, row)),
    )
}

fn lower_read(lowering: &Lowering, site: &Site) -> Val {
    let tile = site.values("tile")[0];
    let ty = site.result();
    let layout = layout(lowering, tile);
    let [first_row, first_column] = origin(lowering, tile);
    let row = lowering.binary(BinaryOp::Add, first_row, site[1]);
    let column = lowering.binary(BinaryOp::Add, first_column, site[2]);
    let length = ty.count().min(layout.run() as u32);
    let read = |start: u32, piece: Ty| {
        let place = lowering.element(
            site[0],
            offset(
                lowering,
                &layout,
                row,
                lowering.with(BinaryOp::Add, column, start),
            ),
            ty.element_bytes(),
        );
        lowering.load(piece, place, piece.bytes().min(16))
    };
    if length == ty.count() {
        return read(0, ty);
    }
    let pieces = (0..ty.count())
        .step_by(length as usize)
        .map(|start| read(start, Ty::Vector(ty.element(), length)));
    lowering.pack(pieces.flat_map(|piece| lowering.elements(piece)).collect())
}
