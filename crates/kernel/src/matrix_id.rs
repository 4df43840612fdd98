//! The values of `op_id`: each names a matrix instruction, with its formats, signs and scales.

use std::sync::LazyLock;

use itertools::iproduct;
use rustc_hash::FxHashMap;
use wavegate_amdgpu::intrinsic::NumberFormat;
use wavegate_gpu::{MatrixElement, MatrixKind, MatrixOp};

use crate::matrix::{Matrix, stem};
use crate::types::Scalar;

/// The types of the `f8f6f4` formats, in the order of their codes.
const FORMAT_TYPES: [Scalar; 5] = [
    Scalar::Fp8,
    Scalar::Bf8,
    Scalar::Fp6,
    Scalar::Bf6,
    Scalar::Fp4,
];
/// The formats of a WMMA's scales, in the order of `WMMA::MatrixScaleFmt` in LLVM's `SIDefines.h`.
const SCALE_FORMATS: [&str; 3] = ["e8m0", "e5m3", "e4m3"];

/// The ids that rocKE lowers to an intrinsic that no LLVM has, each with the id that does their job.
pub(crate) const WITHOUT_INSTRUCTION: [(&str, &str); 2] = [
    (
        "mfma_f32_16x16x128_fp4",
        "mfma_f32_16x16x128_f8f6f4_fp4e2m1_fp4e2m1",
    ),
    (
        "mfma_f32_16x16x96_fp6",
        "mfma_f32_16x16x128_f8f6f4_fp6e2m3_fp6e2m3",
    ),
];

/// What an id stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub op: &'static MatrixOp,
    pub variant: Variant,
}

/// What an id says beyond the intrinsic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Variant {
    Plain,
    /// Whether the integers of A, and of B, are signed.
    Signs([bool; 2]),
    /// The codes of the formats of A and B, and any scales.
    Formats([u32; 2], Option<Scales>),
}

/// The two scale operands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scales {
    /// The integer that each is packed in.
    pub ty: Scalar,
    /// The codes of their formats.
    pub formats: [u32; 2],
}

static BY_ID: LazyLock<FxHashMap<String, Instruction>> = LazyLock::new(|| {
    let plain = Matrix::all().map(|matrix| (matrix.id(), matrix.0, Variant::Plain));
    let dense = MatrixOp::every()
        .filter(|op| !op.is_sparse() && op.blocks() == 1 && op.is_at_default_wave());
    let narrow = dense.flat_map(|op| {
        narrow_ids(op)
            .into_iter()
            .map(move |(id, variant)| (id, op, variant))
    });
    plain
        .chain(narrow)
        .map(|(id, op, variant)| (id, Instruction { op, variant }))
        .collect()
});

impl Instruction {
    pub fn find(id: &str) -> Option<Self> {
        BY_ID.get(id).copied()
    }

    pub fn scales(self) -> Option<Scales> {
        match self.variant {
            Variant::Formats(_, scales) => scales,
            _ => None,
        }
    }

    /// How many bits of A, and of B, a lane holds.
    pub fn operand_bits(self) -> [u32; 2] {
        let element_bits = match self.variant {
            Variant::Formats(codes, _) => codes.map(|code| FORMAT_TYPES[code as usize].bits()),
            _ => [self.op.a.bits(), self.op.b.bits()],
        };
        element_bits.map(|bits| bits * self.op.operand_len())
    }

    /// The immediates in order, up to the last that is not zero. `scale_select` picks a byte of each scale of an MFMA.
    pub fn immediates(self, scale_select: [u32; 2]) -> Vec<u32> {
        match (self.variant, self.op.kind()) {
            (Variant::Plain, _) => Vec::new(),
            (Variant::Signs(signs), _) => signs.map(u32::from).to_vec(),
            (Variant::Formats(codes, _), MatrixKind::Mfma) => [codes, scale_select].concat(),
            (Variant::Formats([a, b], scales), MatrixKind::Wmma) => {
                let [scale_a, scale_b] = scales.map_or([0, 0], |scales| scales.formats);
                // The zeros are the modifier of C, and the row of lanes from which each scale is read.
                vec![a, b, 0, 0, scale_a, 0, scale_b]
            }
        }
    }
}

/// The ids of `op`, if its elements have 8 bits or fewer.
fn narrow_ids(op: &MatrixOp) -> Vec<(String, Variant)> {
    let stem = stem(op);
    let bits = op.a.bits();
    let word = |element| {
        if element == MatrixElement::Fp8 {
            "fp8"
        } else {
            "bf8"
        }
    };
    match (op.a, op.kind()) {
        _ if op.has_mixed_formats() => format_ids(op, &stem),
        (MatrixElement::Fp8 | MatrixElement::Bf8, kind)
            if kind == MatrixKind::Wmma || op.a != op.b =>
        {
            vec![(
                format!("{stem}_{}_{}", word(op.a), word(op.b)),
                Variant::Plain,
            )]
        }
        (MatrixElement::I4 | MatrixElement::I8, MatrixKind::Wmma) => {
            let signed = format!("{stem}_iu{bits}");
            vec![
                (
                    format!("{signed}_u{bits}_i{bits}"),
                    Variant::Signs([false, true]),
                ),
                (
                    format!("{signed}_i{bits}_u{bits}"),
                    Variant::Signs([true, false]),
                ),
                (
                    format!("{signed}_u{bits}_u{bits}"),
                    Variant::Signs([false, false]),
                ),
                (signed, Variant::Signs([true, true])),
            ]
        }
        _ => Vec::new(),
    }
}

/// The ids of an `f8f6f4` instruction.
fn format_ids(op: &MatrixOp, stem: &str) -> Vec<(String, Variant)> {
    let shape = format!("{}x{}x{}", op.m, op.n, op.k);
    let e8m0 = Scales {
        ty: Scalar::I32,
        formats: [0, 0],
    };
    let word = |code| NumberFormat::of_matrix_code(code).map_or("", NumberFormat::name);
    let mut ids = Vec::new();
    for (a, b) in iproduct!(0..5, 0..5) {
        let variant = |scales| Variant::Formats([a, b], scales);
        let unscaled = format!(
            "{stem}_f8f6f4_{}_{}",
            FORMAT_TYPES[a as usize], FORMAT_TYPES[b as usize]
        );
        let formats = format!("{}_{}", word(a), word(b));
        match (op.kind(), op.scale_block()) {
            (MatrixKind::Mfma, _) => {
                ids.push((unscaled, variant(None)));
                ids.push((
                    format!("mfma_gfx950_f32_{shape}_{formats}_scale_e8m0_e8m0_k32"),
                    variant(Some(e8m0)),
                ));
            }
            (MatrixKind::Wmma, None) => ids.push((unscaled, variant(None))),
            (MatrixKind::Wmma, Some(block)) => {
                for (scale_a, scale_b) in iproduct!(0..3, 0..3) {
                    let scales = Scales {
                        ty: if block == 16 {
                            Scalar::I64
                        } else {
                            Scalar::I32
                        },
                        formats: [scale_a as u32, scale_b as u32],
                    };
                    let suffix = format!(
                        "{}_{}_k{block}",
                        SCALE_FORMATS[scale_a], SCALE_FORMATS[scale_b]
                    );
                    ids.push((
                        format!("{stem}_{formats}_scale_{suffix}"),
                        variant(Some(scales)),
                    ));
                }
            }
        }
    }
    if op.kind() == MatrixKind::Mfma {
        ids.push((format!("{stem}_fp8"), Variant::Formats([0, 0], None)));
        ids.push((
            format!("mfma_scale_f32_{shape}_f8f6f4"),
            Variant::Formats([0, 0], Some(e8m0)),
        ));
    }
    ids
}
