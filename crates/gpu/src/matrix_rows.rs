//! One row for each matrix instruction whose lane layout is known.
//!
//! The `f8f6f4` rows name their default format. Sparse and most multi-block instructions are absent,
//! as are gfx117x, gfx13 and WMMA in wave64: absence means "layout unknown", never "illegal".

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
        families,
    }
}

#[rustfmt::skip]
pub(crate) const MATRIX_OPS: &[MatrixOp] = &[
    op("llvm.amdgcn.mfma.f32.16x16x16f16", [16, 16, 16], [F16, F16, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.16x16x16bf16.1k", [16, 16, 16], [Bf16, Bf16, F32], Mfma, FROM_CDNA2),
    op("llvm.amdgcn.mfma.f32.32x32x8f16", [32, 32, 8], [F16, F16, F32], Mfma, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.32x32x8bf16.1k", [32, 32, 8], [Bf16, Bf16, F32], Mfma, FROM_CDNA2),
    op("llvm.amdgcn.mfma.f32.4x4x4f16", [4, 4, 4], [F16, F16, F32], MfmaBlocks, FROM_CDNA1),
    op("llvm.amdgcn.mfma.f32.4x4x4bf16.1k", [4, 4, 4], [Bf16, Bf16, F32], MfmaBlocks, FROM_CDNA2),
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
    op("llvm.amdgcn.mfma.f64.16x16x4f64", [16, 16, 4], [F64, F64, F64], MfmaDouble, FROM_CDNA2),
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
