//! Lowers the copy of a tile, by the route that the swizzle planner chooses.
//!
//! Threads take the tile's places in LDS in order, a load vector each, and work out which element belongs there.

use wavegate_amdgpu::intrinsic::{Axis, IntrinsicId, LaneOp};
use wavegate_check::{Compilers, tiles};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{BinaryOp, IntPredicate};
use wavegate_swizzle::{Addressing, Copier, Layout, Refusal, Source};
use wavegate_table::LlvmVersion;

use super::{buffer, copy, tile};
use crate::decl::View;
use crate::lower::code::{DESCRIPTOR, Loop};
use crate::lower::{Inst, Lowering, Site, Ty, Val};

/// The widest load into registers.
const REGISTER_BYTES: u64 = 16;
/// A buffer offset that is beyond the end of every buffer.
const OUT_OF_RANGE: i32 = -16;
/// A copy with more rounds than this is a loop.
const MAX_REPEATS: u64 = 16;

fn copier(lowering: &Lowering) -> Copier {
    tiles::copier(
        &Compilers::exactly(vec![lowering.goal.compiler]),
        lowering.goal.place,
    )
}

fn source(view: &View) -> Source {
    Source {
        contiguity: Some((view.int("vec") as u64).min(view.ty("tile").shape()[1])),
        mask_alignment: None,
        addressing: if view.flag("computed") {
            Addressing::Computed
        } else {
            Addressing::Exchanged
        },
    }
}

/// Why this op cannot copy directly with `load_vec`, whatever the swizzle.
fn obstacle(lowering: &Lowering, view: &View, layout: &Layout, load_vec: u64) -> Option<String> {
    let columns = view.ty("tile").shape()[1];
    let lanes = lowering.goal.place.wave.lanes();
    let version = lowering.goal.compiler.compiler().version;
    match copier(lowering).chunk(load_vec) {
        None => view.ty("source").address_space().is_none().then(|| {
            format!(
                "{} copies directly only from a pointer",
                lowering.processor()
            )
        }),
        Some(_)
            if view.ty("source").address_space().is_some()
                && version < LlvmVersion::POINTER_COPIES_MENDED =>
        {
            Some(format!(
                "LLVM {version} crashes on direct copies from a pointer"
            ))
        }
        Some(chunk) if columns < chunk && columns < layout.tile().columns() => Some(format!(
            "the view's rows of {columns} elements are apart, and a copy fills {chunk}"
        )),
        Some(_) => (!lowering.kernel.max_workgroup_size().is_multiple_of(lanes))
            .then(|| format!("the workgroup is not whole waves of {lanes}")),
    }
}

/// The `maxPhase` that this copy would like its tile to have.
pub(super) fn wanted_max_phase(lowering: &Lowering, view: &View) -> u64 {
    let layout = tile::layout(lowering, view.values("tile")[0]);
    let plan = copier(lowering)
        .plan(&layout, source(view), false)
        .ok()
        .filter(|_| view.text("route") == "auto");
    let direct = plan.filter(|plan| {
        plan.load_vec
            .is_some_and(|load_vec| obstacle(lowering, view, &layout, load_vec).is_none())
    });
    direct
        .map_or(layout.swizzle(), |plan| plan.layout.swizzle())
        .max_phase
}

/// The load vector of a direct copy, or `None` for one through registers.
fn direct_load_vec(lowering: &Lowering, view: &View, layout: &Layout) -> Option<u64> {
    let forced = copier(lowering)
        .force(layout, source(view))
        .ok()
        .filter(|_| view.text("route") != "registers")?;
    let forced = forced.and_then(|load_vec| {
        obstacle(lowering, view, layout, load_vec)
            .map_or(Ok(load_vec), |why| Err(Refusal::NoCopy(why)))
    });
    if let (Err(refusal), "direct") = (&forced, view.text("route")) {
        lowering.fail(tiles::refusal(&copier(lowering), layout, refusal));
    }
    forced.ok()
}

pub(super) fn lower(lowering: &Lowering, site: &Site) {
    lowering.tiles.borrow_mut().has_copies = true;
    let layout = tile::layout(lowering, site.values("tile")[0]);
    let direct = direct_load_vec(lowering, site, &layout);
    let in_registers = || {
        source(site)
            .contiguity
            .unwrap_or(1)
            .min(layout.run())
            .min(REGISTER_BYTES / layout.tile().element_bytes())
    };
    let copy = TileCopy {
        lowering,
        site,
        layout: &layout,
        load_vec: direct.unwrap_or_else(in_registers),
        route: direct.and(lowering.processor().direct_copy()),
    };

    let threads = u64::from(lowering.kernel.max_workgroup_size());
    let thread = lowering.call(&IntrinsicId::WorkitemId(Axis::X).name(), Ty::I32, &[]);
    let slots = site.ty("tile").shape().iter().product::<u64>() / copy.load_vec;
    let round = |first: Val, is_full: bool| match lowering.binary(BinaryOp::Add, thread, first) {
        slot if is_full => copy.fill(slot),
        slot => lowering.when(
            lowering.compare(IntPredicate::Ult, slot, Val::i32(slots as i64)),
            || copy.fill(slot),
        ),
    };
    if slots / threads <= MAX_REPEATS {
        (0..slots)
            .step_by(threads as usize)
            .for_each(|first| round(Val::i32(first as i64), first + threads <= slots));
    } else {
        let index = lowering.local(Ty::I32);
        let bounds = [0, slots, threads].map(|bound| Val::i32(bound as i64));
        let body = lowering.block(|| {
            round(index, slots.is_multiple_of(threads));
            Vec::new()
        });
        lowering.push(
            Inst::Loop(Loop {
                bounds,
                index,
                initial: Vec::new(),
                body,
                asks_to_unroll: false,
            }),
            Vec::new(),
        );
    }
}

struct TileCopy<'a, 'k> {
    lowering: &'a Lowering<'k>,
    site: &'a Site<'a>,
    layout: &'a Layout,
    load_vec: u64,
    route: Option<DirectCopy>,
}

impl TileCopy<'_, '_> {
    /// Fills the view's load vector number `slot`, counted in the order of LDS.
    fn fill(&self, slot: Val) {
        let lowering = self.lowering;
        let site = self.site;
        let [source, offset, stride, rows, columns, array] =
            [0, 1, 2, 3, 4, 5].map(|position| site[position]);
        let width = site.ty("tile").shape()[1];
        let [first_row, first_column] = tile::origin(lowering, site.values("tile")[0]);
        let element = self.layout.tile().element_bytes() as u32;
        let place = lowering.with(BinaryOp::Mul, slot, self.load_vec as i64);
        let row = lowering.with(BinaryOp::LShr, place, width.ilog2());
        let outer_row = lowering.binary(BinaryOp::Add, first_row, row);
        // A swizzle is its own inverse.
        let column = lowering.with(
            BinaryOp::And,
            lowering.binary(
                BinaryOp::Xor,
                place,
                tile::row_swizzle(lowering, self.layout, outer_row),
            ),
            width as i64 - 1,
        );
        let in_lds = lowering.with(
            BinaryOp::Mul,
            tile::offset(
                lowering,
                self.layout,
                outer_row,
                lowering.binary(BinaryOp::Add, first_column, column),
            ),
            element,
        );
        let is_inside = lowering.binary(
            BinaryOp::And,
            lowering.compare(IntPredicate::Slt, row, rows),
            lowering.compare(IntPredicate::Slt, column, columns),
        );
        let index = lowering.binary(
            BinaryOp::Add,
            lowering.binary(
                BinaryOp::Add,
                offset,
                lowering.binary(BinaryOp::Mul, row, stride),
            ),
            column,
        );

        let bytes = self.load_vec as u32 * element;
        let zero = Val::i32(0);
        let ty = Ty::words(bytes);
        let own_place = lowering.offset(array, in_lds, true);
        let wave_place = || {
            let first = lowering.binary(
                BinaryOp::Sub,
                in_lds,
                lowering.with(BinaryOp::Mul, lowering.lane(), bytes),
            );
            lowering.offset(
                array,
                lowering.call(LaneOp::ReadFirstLane.name(), Ty::I32, &[first]),
                true,
            )
        };
        let or_zeros = |copy: &dyn Fn()| {
            let run = |work: &dyn Fn()| {
                work();
                Vec::new()
            };
            lowering.either(
                is_inside,
                || run(copy),
                || run(&|| lowering.store(Val::zero(ty), own_place, bytes)),
            );
        };
        let pointer = || lowering.element(source, index, element);
        let masked = || {
            lowering.select(
                is_inside,
                lowering.with(BinaryOp::Mul, index, element),
                Val::i32(OUT_OF_RANGE),
            )
        };
        match (self.route, source.ty == Ty::Pointer(DESCRIPTOR)) {
            (Some(_), true) => lowering.effect(
                copy::FROM_BUFFER,
                &[
                    source,
                    wave_place(),
                    Val::i32(bytes),
                    masked(),
                    zero,
                    zero,
                    zero,
                ],
            ),
            (Some(DirectCopy::WaveAddress), false) => {
                let wave_place = wave_place();
                or_zeros(&|| {
                    lowering.effect(
                        copy::FROM_POINTER,
                        &[pointer(), wave_place, Val::i32(bytes), zero, zero],
                    )
                });
            }
            (Some(DirectCopy::LaneAddress), false) => or_zeros(&|| {
                copy::to_own_place(lowering, bytes, [pointer(), own_place, zero, zero])
            }),
            (None, true) => lowering.store(
                buffer::load(lowering, ty, [source, masked(), zero, zero]),
                own_place,
                bytes,
            ),
            (None, false) => lowering.store(
                lowering.either(
                    is_inside,
                    || vec![lowering.load(ty, pointer(), bytes)],
                    || vec![Val::zero(ty)],
                )[0],
                own_place,
                bytes,
            ),
        }
    }
}
