//! One row for each matrix instruction whose lane layout is known.
//!
//! The `f8f6f4` rows name their default format. Absent are gfx117x and gfx13, which have no
//! published layouts, and gfx125x's 32x16 and sparse instructions, on which AMD's manual and emulator
//! disagree in part. Absence means "layout unknown", never "illegal".

use crate::Family::{self, *};
use crate::MatrixElement::{self, *};
use crate::MatrixOp;
use crate::matrix::LaneLayout::{self, *};

const FROM_CDNA1: &[Family] = &[Cdna1, Cdna2, Cdna3, Cdna4];
const FROM_CDNA2: &[Family] = &[Cdna2, Cdna3, Cdna4];
const FROM_CDNA3: &[Family] = &[Cdna3, Cdna4];

const fn op(
    intrinsic: &'static str,
    [m, n, k]: [u32; 3],
    [a, b, accumulator]: [MatrixElement; 3],
    layout: LaneLayout,
    families: &'static [Family],
) -> MatrixOp {
    MatrixOp {
        intrinsic,
        m,
        n,
        k,
        a,
        b,
        accumulator,
        layout,
        wave: families[0].generation().facts().waves[0],
        blocks: 1,
        is_sparse: false,
        families,
    }
}

const fn blocks(blocks: u32, op: MatrixOp) -> MatrixOp {
    MatrixOp { blocks, ..op }
}

const fn sparse(op: MatrixOp) -> MatrixOp {
    MatrixOp {
        is_sparse: true,
        ..op
    }
}

/// The dense instructions that kernels are tiled with.
#[rustfmt::skip]
pub(crate) const COMMON_OPS: &[MatrixOp] = &[
    op("llvm.amdgcn.mfma.f32.16x16x16f16", [16, 16, 16], [F16, F16, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.16x16x16bf16.1k", [16, 16, 16], [Bf16, Bf16, F32], Mfma, FROM_CDNA2),
    op("llvm.amdgcn.mfma.f32.32x32x8f16", [32, 32, 8], [F16, F16, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.32x32x8bf16.1k", [32, 32, 8], [Bf16, Bf16, F32], Mfma, FROM_CDNA2),
    blocks(16, op("llvm.amdgcn.mfma.f32.4x4x4f16", [4, 4, 4], [F16, F16, F32], Mfma, FROM_CDNA1)),
    blocks(16, op("llvm.amdgcn.mfma.f32.4x4x4bf16.1k", [4, 4, 4], [Bf16, Bf16, F32], Mfma, FROM_CDNA2)),
    op("llvm.amdgcn.mfma.f32.16x16x32.f16", [16, 16, 32], [F16, F16, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.f32.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8", [16, 16, 32], [Fp8, Fp8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.16x16x32.fp8.bf8", [16, 16, 32], [Fp8, Bf8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.16x16x32.bf8.fp8", [16, 16, 32], [Bf8, Fp8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.16x16x32.bf8.bf8", [16, 16, 32], [Bf8, Bf8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.i32.16x16x32.i8", [16, 16, 32], [I8, I8, I32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.32x32x16.f16", [32, 32, 16], [F16, F16, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.f32.32x32x16.bf16", [32, 32, 16], [Bf16, Bf16, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.f32.32x32x16.fp8.fp8", [32, 32, 16], [Fp8, Fp8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.32x32x16.fp8.bf8", [32, 32, 16], [Fp8, Bf8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.32x32x16.bf8.fp8", [32, 32, 16], [Bf8, Fp8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.f32.32x32x16.bf8.bf8", [32, 32, 16], [Bf8, Bf8, F32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.i32.32x32x16.i8", [32, 32, 16], [I8, I8, I32], Mfma, FROM_CDNA3),
    op("llvm.amdgcn.mfma.i32.16x16x16i8", [16, 16, 16], [I8, I8, I32], Mfma, &[Cdna1, Cdna2]),
    op("llvm.amdgcn.mfma.i32.32x32x8i8", [32, 32, 8], [I8, I8, I32], Mfma, &[Cdna1, Cdna2]),
    op("llvm.amdgcn.mfma.i32.16x16x64.i8", [16, 16, 64], [I8, I8, I32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.i32.32x32x32.i8", [32, 32, 32], [I8, I8, I32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.f32.16x16x4f32", [16, 16, 4], [F32, F32, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.32x32x2f32", [32, 32, 2], [F32, F32, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f64.16x16x4f64", [16, 16, 4], [F64, F64, F64], Mfma, FROM_CDNA2),
    op("llvm.amdgcn.wmma.f32.16x16x16.f16", [16, 16, 16], [F16, F16, F32], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.f32.16x16x16.bf16", [16, 16, 16], [Bf16, Bf16, F32], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.i32.16x16x16.iu8", [16, 16, 16], [I8, I8, I32], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.f32.16x16x16.f16", [16, 16, 16], [F16, F16, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x16.bf16", [16, 16, 16], [Bf16, Bf16, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.i32.16x16x16.iu8", [16, 16, 16], [I8, I8, I32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x16.fp8.fp8", [16, 16, 16], [Fp8, Fp8, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x16.fp8.bf8", [16, 16, 16], [Fp8, Bf8, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x16.bf8.fp8", [16, 16, 16], [Bf8, Fp8, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x16.bf8.bf8", [16, 16, 16], [Bf8, Bf8, F32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x32.f16", [16, 16, 32], [F16, F16, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x64.fp8.fp8", [16, 16, 64], [Fp8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x64.fp8.bf8", [16, 16, 64], [Fp8, Bf8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x64.bf8.fp8", [16, 16, 64], [Bf8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x64.bf8.bf8", [16, 16, 64], [Bf8, Bf8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.i32.16x16x64.iu8", [16, 16, 64], [I8, I8, I32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.mfma.scale.f32.16x16x128.f8f6f4", [16, 16, 128], [Fp8, Fp8, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.mfma.scale.f32.32x32x64.f8f6f4", [32, 32, 64], [Fp8, Fp8, F32], Mfma, &[Cdna4]),
    op("llvm.amdgcn.wmma.f32.16x16x128.fp8.fp8", [16, 16, 128], [Fp8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x128.fp8.bf8", [16, 16, 128], [Fp8, Bf8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x128.bf8.fp8", [16, 16, 128], [Bf8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x128.bf8.bf8", [16, 16, 128], [Bf8, Bf8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x128.f8f6f4", [16, 16, 128], [Fp8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.scale.f32.16x16x128.f8f6f4", [16, 16, 128], [Fp8, Fp8, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f32.16x16x4.f32", [16, 16, 4], [F32, F32, F32], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x16.f16", [16, 16, 16], [F16, F16, F16], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.bf16.16x16x16.bf16", [16, 16, 16], [Bf16, Bf16, Bf16], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.f16.16x16x16.f16.tied", [16, 16, 16], [F16, F16, F16], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.bf16.16x16x16.bf16.tied", [16, 16, 16], [Bf16, Bf16, Bf16], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.f16.16x16x16.f16", [16, 16, 16], [F16, F16, F16], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.bf16.16x16x16.bf16", [16, 16, 16], [Bf16, Bf16, Bf16], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.f16.16x16x32.f16", [16, 16, 32], [F16, F16, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.bf16.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, Bf16], Wmma, &[Cdna5]),
];

/// The multi-block and sparse instructions, and those of rare types.
#[rustfmt::skip]
pub(crate) const OTHER_OPS: &[MatrixOp] = &[
    blocks(2, op("llvm.amdgcn.mfma.f32.32x32x1f32", [32, 32, 1], [F32, F32, F32], Mfma, FROM_CDNA1)),
    blocks(2, op("llvm.amdgcn.mfma.f32.32x32x4f16", [32, 32, 4], [F16, F16, F32], Mfma, FROM_CDNA1)),
    blocks(2, op("llvm.amdgcn.mfma.f32.32x32x4bf16.1k", [32, 32, 4], [Bf16, Bf16, F32], Mfma, FROM_CDNA2)),
    blocks(2, op("llvm.amdgcn.mfma.f32.32x32x2bf16", [32, 32, 2], [Bf16, Bf16, F32], Mfma, &[Cdna1, Cdna2])),
    blocks(2, op("llvm.amdgcn.mfma.i32.32x32x4i8", [32, 32, 4], [I8, I8, I32], Mfma, FROM_CDNA1)),
    blocks(4, op("llvm.amdgcn.mfma.f32.16x16x1f32", [16, 16, 1], [F32, F32, F32], Mfma, FROM_CDNA1)),
    blocks(4, op("llvm.amdgcn.mfma.f32.16x16x4f16", [16, 16, 4], [F16, F16, F32], Mfma, FROM_CDNA1)),
    blocks(4, op("llvm.amdgcn.mfma.f32.16x16x4bf16.1k", [16, 16, 4], [Bf16, Bf16, F32], Mfma, FROM_CDNA2)),
    blocks(4, op("llvm.amdgcn.mfma.f32.16x16x2bf16", [16, 16, 2], [Bf16, Bf16, F32], Mfma, &[Cdna1, Cdna2])),
    blocks(4, op("llvm.amdgcn.mfma.i32.16x16x4i8", [16, 16, 4], [I8, I8, I32], Mfma, FROM_CDNA1)),
    blocks(16, op("llvm.amdgcn.mfma.f32.4x4x1f32", [4, 4, 1], [F32, F32, F32], Mfma, FROM_CDNA1)),
    blocks(16, op("llvm.amdgcn.mfma.f32.4x4x2bf16", [4, 4, 2], [Bf16, Bf16, F32], Mfma, &[Cdna1, Cdna2])),
    blocks(16, op("llvm.amdgcn.mfma.i32.4x4x4i8", [4, 4, 4], [I8, I8, I32], Mfma, FROM_CDNA1)),
    blocks(4, op("llvm.amdgcn.mfma.f64.4x4x4f64", [4, 4, 4], [F64, F64, F64], Mfma, FROM_CDNA2)),
    op("llvm.amdgcn.mfma.f32.32x32x4bf16", [32, 32, 4], [Bf16, Bf16, F32], Mfma, &[Cdna1, Cdna2]),
    op("llvm.amdgcn.mfma.f32.32x32x4.xf32", [32, 32, 4], [Xf32, Xf32, F32], Mfma, &[Cdna3]),
    op("llvm.amdgcn.mfma.f32.16x16x8bf16", [16, 16, 8], [Bf16, Bf16, F32], Mfma, &[Cdna1, Cdna2]),
    op("llvm.amdgcn.mfma.f32.16x16x8.xf32", [16, 16, 8], [Xf32, Xf32, F32], Mfma, &[Cdna3]),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x32.f16", [16, 16, 32], [F16, F16, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.i32.16x16x64.i8", [16, 16, 64], [I8, I8, I32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.fp8.fp8", [16, 16, 64], [Fp8, Fp8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.fp8.bf8", [16, 16, 64], [Fp8, Bf8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.bf8.fp8", [16, 16, 64], [Bf8, Fp8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.bf8.bf8", [16, 16, 64], [Bf8, Bf8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x16.f16", [32, 32, 16], [F16, F16, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x16.bf16", [32, 32, 16], [Bf16, Bf16, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.i32.32x32x32.i8", [32, 32, 32], [I8, I8, I32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.fp8.fp8", [32, 32, 32], [Fp8, Fp8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.fp8.bf8", [32, 32, 32], [Fp8, Bf8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.bf8.fp8", [32, 32, 32], [Bf8, Fp8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.bf8.bf8", [32, 32, 32], [Bf8, Bf8, F32], Mfma, FROM_CDNA3)),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.f16", [16, 16, 64], [F16, F16, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x64.bf16", [16, 16, 64], [Bf16, Bf16, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.i32.16x16x128.i8", [16, 16, 128], [I8, I8, I32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x128.fp8.fp8", [16, 16, 128], [Fp8, Fp8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x128.fp8.bf8", [16, 16, 128], [Fp8, Bf8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x128.bf8.fp8", [16, 16, 128], [Bf8, Fp8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.16x16x128.bf8.bf8", [16, 16, 128], [Bf8, Bf8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.f16", [32, 32, 32], [F16, F16, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x32.bf16", [32, 32, 32], [Bf16, Bf16, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.i32.32x32x64.i8", [32, 32, 64], [I8, I8, I32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x64.fp8.fp8", [32, 32, 64], [Fp8, Fp8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x64.fp8.bf8", [32, 32, 64], [Fp8, Bf8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x64.bf8.fp8", [32, 32, 64], [Bf8, Fp8, F32], Mfma, &[Cdna4])),
    sparse(op("llvm.amdgcn.smfmac.f32.32x32x64.bf8.bf8", [32, 32, 64], [Bf8, Bf8, F32], Mfma, &[Cdna4])),
    op("llvm.amdgcn.wmma.i32.16x16x16.iu4", [16, 16, 16], [I4, I4, I32], WmmaRepeated, &[Rdna3, Rdna3_5]),
    op("llvm.amdgcn.wmma.i32.16x16x16.iu4", [16, 16, 16], [I4, I4, I32], Wmma, &[Rdna4]),
    op("llvm.amdgcn.wmma.i32.16x16x32.iu4", [16, 16, 32], [I4, I4, I32], Wmma, &[Rdna4]),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.f16", [16, 16, 32], [F16, F16, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f16.16x16x32.f16", [16, 16, 32], [F16, F16, F16], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.bf16.16x16x32.bf16", [16, 16, 32], [Bf16, Bf16, Bf16], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.fp8.fp8", [16, 16, 32], [Fp8, Fp8, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.fp8.bf8", [16, 16, 32], [Fp8, Bf8, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.bf8.fp8", [16, 16, 32], [Bf8, Fp8, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.f32.16x16x32.bf8.bf8", [16, 16, 32], [Bf8, Bf8, F32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.i32.16x16x32.iu8", [16, 16, 32], [I8, I8, I32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.i32.16x16x32.iu4", [16, 16, 32], [I4, I4, I32], Wmma, &[Rdna4])),
    sparse(op("llvm.amdgcn.swmmac.i32.16x16x64.iu4", [16, 16, 64], [I4, I4, I32], Wmma, &[Rdna4])),
    op("llvm.amdgcn.wmma.f16.16x16x64.fp8.fp8", [16, 16, 64], [Fp8, Fp8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x64.fp8.bf8", [16, 16, 64], [Fp8, Bf8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x64.bf8.fp8", [16, 16, 64], [Bf8, Fp8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x64.bf8.bf8", [16, 16, 64], [Bf8, Bf8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x128.fp8.fp8", [16, 16, 128], [Fp8, Fp8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x128.fp8.bf8", [16, 16, 128], [Fp8, Bf8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x128.bf8.fp8", [16, 16, 128], [Bf8, Fp8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f16.16x16x128.bf8.bf8", [16, 16, 128], [Bf8, Bf8, F16], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.f64.16x16x4.f64", [16, 16, 4], [F64, F64, F64], Wmma, &[Cdna5]),
    op("llvm.amdgcn.wmma.scale16.f32.16x16x128.f8f6f4", [16, 16, 128], [Fp8, Fp8, F32], Wmma, &[Cdna5]),
];
