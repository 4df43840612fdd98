//! The predicate, the clamp and the search against their definitions, element by element.

use itertools::iproduct;
use wavegate_gpu::{Processor, Wave};
use wavegate_swizzle::*;

fn powers(range: std::ops::RangeInclusive<u32>) -> impl Iterator<Item = u64> + Clone {
    range.map(|bit| 1 << bit)
}

fn layout(shape: &[u64], bytes: u64, arrangement: Arrangement) -> Layout {
    Layout::new(Tile::new(shape.to_vec(), None, bytes).unwrap(), arrangement).unwrap()
}

fn exchanged(contiguity: u64) -> Source {
    Source {
        contiguity: Some(contiguity),
        mask_alignment: None,
        addressing: Addressing::Exchanged,
    }
}

/// Whether every element stays in its chunk, from the published formula.
fn fits(rows: u64, columns: u64, swizzle: Swizzle, chunk: u64) -> bool {
    iproduct!(0..rows, 0..columns).all(|(row, column)| {
        let mut phase = row / swizzle.per_phase % swizzle.max_phase;
        if swizzle.rotating {
            phase ^= row / (swizzle.per_phase * swizzle.max_phase) % swizzle.max_phase;
        }
        (row * columns + (column ^ (swizzle.vec * phase % columns))) / chunk
            == (row * columns + column) / chunk
    })
}

fn swizzles(columns: u64) -> impl Iterator<Item = Swizzle> {
    iproduct!(powers(0..=5), powers(0..=3), powers(0..=5), [false, true])
        .filter(move |(vec, ..)| *vec <= columns)
        .map(|(vec, per_phase, max_phase, rotating)| Swizzle {
            vec,
            per_phase,
            max_phase,
            rotating,
        })
}

#[test]
fn the_predicate_equals_a_check_of_every_element() {
    let mut checked = 0;
    let mut broken = 0;
    for (rows, columns, chunk) in iproduct!([1, 4, 16, 32], powers(3..=9), powers(5..=8)) {
        for swizzle in swizzles(columns) {
            let found = witness(
                &layout(&[rows, columns], 4, Arrangement::Swizzled(swizzle)),
                chunk,
            )
            .unwrap();
            assert_eq!(
                found.is_none(),
                fits(rows, columns, swizzle, chunk),
                "{rows}x{columns} {swizzle:?} {chunk}"
            );
            broken += usize::from(found.is_some());
            assert!(found.is_none_or(|found| found.offset / chunk != found.chunk_start / chunk));
            checked += 1;
        }
    }
    assert!(checked >= 20_000 && broken >= 1_000, "{checked} {broken}");
}

#[test]
fn every_clamp_is_the_largest_that_fits() {
    let mut checked = 0;
    let mut clamped = 0;
    for ((name, wave), rows, columns, contiguity) in iproduct!(
        [
            ("gfx950", Wave::W64),
            ("gfx942", Wave::W64),
            ("gfx1030", Wave::W32)
        ],
        [4, 32],
        powers(4..=9),
        [1, 4]
    ) {
        let copier = Copier::new(Processor::from_name(name).unwrap(), wave, |_| true);
        for swizzle in swizzles(columns) {
            let given = layout(&[rows, columns], 4, Arrangement::Swizzled(swizzle));
            let plan = copier.plan(&given, exchanged(contiguity), false).unwrap();
            let load_vec = if name == "gfx950" && contiguity == 4 && swizzle.vec >= 4 {
                4
            } else {
                1
            };
            let keeps_rule = |&max_phase: &u64| {
                fits(
                    rows,
                    columns,
                    Swizzle {
                        max_phase,
                        ..swizzle
                    },
                    u64::from(wave.lanes()) * load_vec,
                )
            };
            let largest = powers(0..=swizzle.max_phase.ilog2())
                .filter(keeps_rule)
                .max()
                .unwrap();
            assert_eq!(
                plan.layout.swizzle(),
                Swizzle {
                    max_phase: largest,
                    ..swizzle
                },
                "{name} {given:?}"
            );
            let pinned = copier.plan(&given, exchanged(contiguity), true).unwrap();
            assert_eq!(
                (&pinned.layout, pinned.load_vec.is_some()),
                (&given, largest == swizzle.max_phase)
            );
            clamped += usize::from(largest < swizzle.max_phase);
            checked += 1;
        }
    }
    assert!(checked >= 20_000 && clamped >= 1_000, "{checked} {clamped}");
}

#[test]
fn layouts_place_elements_as_published() {
    let offsets = |layout: Layout, from: u64| {
        (from..from + 8)
            .map(|plain| layout.offset(plain) - from)
            .collect::<Vec<_>>()
    };
    let swizzled = Arrangement::Swizzled(Swizzle::new(2, 1, 4));
    assert_eq!(
        offsets(layout(&[4, 8], 4, swizzled.clone()), 24),
        [6, 7, 4, 5, 2, 3, 0, 1]
    );
    assert_eq!(
        offsets(layout(&[2, 2, 8], 4, swizzled.clone()), 24),
        [2, 3, 0, 1, 6, 7, 4, 5]
    );
    assert_eq!(
        offsets(layout(&[64], 4, swizzled), 24),
        [0, 1, 2, 3, 4, 5, 6, 7]
    );
    let padded = Arrangement::Padded(vec![Padding {
        interval: 4,
        padding: 2,
    }]);
    assert_eq!(
        offsets(layout(&[4, 8], 4, padded), 0),
        [0, 1, 2, 3, 6, 7, 8, 9]
    );
}

#[test]
fn padding_narrows_the_copy_until_no_chunk_holds_a_gap() {
    let copier = Copier::new(Processor::from_name("gfx950").unwrap(), Wave::W64, |_| true);
    let load_vec = |interval| {
        let padded = layout(
            &[64, 64],
            2,
            Arrangement::Padded(vec![Padding {
                interval,
                padding: 8,
            }]),
        );
        copier.plan(&padded, exchanged(8), false).unwrap().load_vec
    };
    assert_eq!(
        [512, 256, 128, 64].map(load_vec),
        [Some(8), Some(2), Some(2), None]
    );
}

#[test]
fn a_chunk_that_is_no_power_of_two_is_an_error() {
    let plain = layout(&[4, 8], 4, Arrangement::Swizzled(Swizzle::NONE));
    assert_eq!(
        witness(&plain, 192).unwrap_err().to_string(),
        "a chunk's size must be a power of two, not 192"
    );
    assert!(witness(&plain, 0).is_err());
}

#[test]
fn the_search_is_never_worse_than_tritons_choice() {
    let mut all = 0;
    let mut fewer = 0;
    let mut computed = 0;
    for name in ["gfx942", "gfx950", "gfx1100", "gfx1201"] {
        let processor = Processor::from_name(name).unwrap();
        let copier = Copier::new(processor, processor.default_wave(), |_| true);
        let mut ops: Vec<_> = processor.matrix_ops().filter(|op| op.m > 4).collect();
        ops.sort_by_key(|op| (op.m, op.k, op.a.bits()));
        ops.dedup_by_key(|op| (op.m, op.k, op.a.bits()));
        for (op, operand, columns, contiguity) in
            iproduct!(ops, [Operand::A, Operand::B], [32, 64, 128, 256], [4, 16])
        {
            let bytes = u64::from(op.a.bits() / 8);
            let tile = Tile::new(vec![128, columns], None, bytes).unwrap();
            let reader = Reader::new(processor, op, operand, None, &tile).unwrap();
            let found = search(&tile, &reader, &copier, exchanged(contiguity / bytes)).unwrap();
            let [best, triton] =
                [&found.best, &found.triton].map(|choice| choice.cost.unwrap().conflicts);
            assert!(best <= triton, "{name} {op:?} {found:?}");
            let again = copier
                .plan(&found.best.plan.layout, exchanged(contiguity / bytes), true)
                .unwrap();
            assert_eq!(
                (again.witness, again.load_vec),
                (None, found.best.plan.load_vec)
            );
            all += 1;
            fewer += usize::from(best < triton);
            computed += usize::from(found.computed.is_some());
        }
    }
    println!(
        "{all} operands: fewer conflicts than Triton's choice for {fewer}; computed addresses help {computed}"
    );
    assert!(fewer > 0);
}

#[test]
fn a_column_of_full_rows_shares_its_banks() {
    let processor = Processor::from_name("gfx942").unwrap();
    let op = processor
        .matrix_op("llvm.amdgcn.mfma.f32.16x16x16f16")
        .unwrap();
    let conflicts = |swizzle| {
        let layout = layout(&[64, 64], 2, Arrangement::Swizzled(swizzle));
        Reader::new(processor, op, Operand::A, None, layout.tile())
            .unwrap()
            .cost(&layout)
            .unwrap()
            .conflicts
    };
    // Four groups of 16 lanes each read 16 rows of 128 bytes.
    assert_eq!(
        [Swizzle::NONE, Swizzle::new(4, 1, 8), Swizzle::new(4, 1, 16)].map(conflicts),
        [60, 4, 0]
    );
}
