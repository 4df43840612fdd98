//! Intrinsics that compute a value from the lane's own operands.

use wavegate_ir::Operand;

use super::{CallSite, NumberFormat};

named! {
    /// A function of floats.
    MathOp {
        Sin = "llvm.sin",
        Cos = "llvm.cos",
        Tan = "llvm.tan",
        Asin = "llvm.asin",
        Acos = "llvm.acos",
        Atan = "llvm.atan",
        Atan2 = "llvm.atan2",
        Sinh = "llvm.sinh",
        Cosh = "llvm.cosh",
        Tanh = "llvm.tanh",
        SinCos = "llvm.sincos",
        Exp = "llvm.exp",
        Exp2 = "llvm.exp2",
        Exp10 = "llvm.exp10",
        Log = "llvm.log",
        Log2 = "llvm.log2",
        Log10 = "llvm.log10",
        Pow = "llvm.pow",
        Powi = "llvm.powi",
        Sqrt = "llvm.sqrt",
        Fabs = "llvm.fabs",
        Floor = "llvm.floor",
        Ceil = "llvm.ceil",
        Trunc = "llvm.trunc",
        Round = "llvm.round",
        RoundEven = "llvm.roundeven",
        Rint = "llvm.rint",
        NearbyInt = "llvm.nearbyint",
        Lround = "llvm.lround",
        Llround = "llvm.llround",
        Lrint = "llvm.lrint",
        Llrint = "llvm.llrint",
        CopySign = "llvm.copysign",
        Canonicalize = "llvm.canonicalize",
        MinNum = "llvm.minnum",
        MaxNum = "llvm.maxnum",
        Minimum = "llvm.minimum",
        Maximum = "llvm.maximum",
        MinimumNum = "llvm.minimumnum",
        MaximumNum = "llvm.maximumnum",
        Fma = "llvm.fma",
        FmulAdd = "llvm.fmuladd",
        Ldexp = "llvm.ldexp",
        Frexp = "llvm.frexp",
        Modf = "llvm.modf",
        IsFpClass = "llvm.is.fpclass",
        FpToSiSat = "llvm.fptosi.sat",
        FpToUiSat = "llvm.fptoui.sat",
        FpTruncRound = "llvm.fptrunc.round",
        SinTurns = "llvm.amdgcn.sin",
        CosTurns = "llvm.amdgcn.cos",
        NativeExp2 = "llvm.amdgcn.exp2",
        NativeLog2 = "llvm.amdgcn.log",
        NativeSqrt = "llvm.amdgcn.sqrt",
        NativeTanh = "llvm.amdgcn.tanh",
        Rcp = "llvm.amdgcn.rcp",
        Rsq = "llvm.amdgcn.rsq",
        RsqClamp = "llvm.amdgcn.rsq.clamp",
        Fract = "llvm.amdgcn.fract",
        FrexpMant = "llvm.amdgcn.frexp.mant",
        FrexpExp = "llvm.amdgcn.frexp.exp",
        Class = "llvm.amdgcn.class",
        Fmed3 = "llvm.amdgcn.fmed3",
        FdivFast = "llvm.amdgcn.fdiv.fast",
        FmulLegacy = "llvm.amdgcn.fmul.legacy",
        FmaLegacy = "llvm.amdgcn.fma.legacy",
        FmadFtz = "llvm.amdgcn.fmad.ftz",
        DivScale = "llvm.amdgcn.div.scale",
        DivFmas = "llvm.amdgcn.div.fmas",
        DivFixup = "llvm.amdgcn.div.fixup",
        TrigPreop = "llvm.amdgcn.trig.preop",
        CvtPkRtz = "llvm.amdgcn.cvt.pkrtz",
        CvtPkNormI16 = "llvm.amdgcn.cvt.pknorm.i16",
        CvtPkNormU16 = "llvm.amdgcn.cvt.pknorm.u16",
        CvtPkU8F32 = "llvm.amdgcn.cvt.pk.u8.f32",
        CvtOffF32I4 = "llvm.amdgcn.cvt.off.f32.i4",
    }
}

named! {
    /// A function of integers.
    IntegerOp {
        Abs = "llvm.abs",
        SMin = "llvm.smin",
        SMax = "llvm.smax",
        UMin = "llvm.umin",
        UMax = "llvm.umax",
        SCmp = "llvm.scmp",
        UCmp = "llvm.ucmp",
        Ctpop = "llvm.ctpop",
        Ctlz = "llvm.ctlz",
        Cttz = "llvm.cttz",
        Bswap = "llvm.bswap",
        BitReverse = "llvm.bitreverse",
        Fshl = "llvm.fshl",
        Fshr = "llvm.fshr",
        SAddSat = "llvm.sadd.sat",
        UAddSat = "llvm.uadd.sat",
        SSubSat = "llvm.ssub.sat",
        USubSat = "llvm.usub.sat",
        SShlSat = "llvm.sshl.sat",
        UShlSat = "llvm.ushl.sat",
        SAddOverflow = "llvm.sadd.with.overflow",
        UAddOverflow = "llvm.uadd.with.overflow",
        SSubOverflow = "llvm.ssub.with.overflow",
        USubOverflow = "llvm.usub.with.overflow",
        SMulOverflow = "llvm.smul.with.overflow",
        UMulOverflow = "llvm.umul.with.overflow",
        VectorReverse = "llvm.vector.reverse",
        MulI24 = "llvm.amdgcn.mul.i24",
        MulU24 = "llvm.amdgcn.mul.u24",
        MulHiI24 = "llvm.amdgcn.mulhi.i24",
        MulHiU24 = "llvm.amdgcn.mulhi.u24",
        AlignBit = "llvm.amdgcn.alignbit",
        AlignByte = "llvm.amdgcn.alignbyte",
        Ubfe = "llvm.amdgcn.ubfe",
        Sbfe = "llvm.amdgcn.sbfe",
        Sffbh = "llvm.amdgcn.sffbh",
        Perm = "llvm.amdgcn.perm",
        BitOp3 = "llvm.amdgcn.bitop3",
        Lerp = "llvm.amdgcn.lerp",
        SadU8 = "llvm.amdgcn.sad.u8",
        SadHiU8 = "llvm.amdgcn.sad.hi.u8",
        SadU16 = "llvm.amdgcn.sad.u16",
        MsadU8 = "llvm.amdgcn.msad.u8",
        CvtPkI16 = "llvm.amdgcn.cvt.pk.i16",
        CvtPkU16 = "llvm.amdgcn.cvt.pk.u16",
        AshrPkI8 = "llvm.amdgcn.ashr.pk.i8.i32",
        AshrPkU8 = "llvm.amdgcn.ashr.pk.u8.i32",
        WholeQuads = "llvm.amdgcn.s.wqm",
        QuadMask = "llvm.amdgcn.s.quadmask",
        BitReplicate = "llvm.amdgcn.s.bitreplicate",
        Prng = "llvm.amdgcn.prng.b32",
    }
}

named! {
    /// A fold over the elements of a vector.
    VectorReduction {
        Add = "llvm.vector.reduce.add",
        Mul = "llvm.vector.reduce.mul",
        And = "llvm.vector.reduce.and",
        Or = "llvm.vector.reduce.or",
        Xor = "llvm.vector.reduce.xor",
        SMin = "llvm.vector.reduce.smin",
        SMax = "llvm.vector.reduce.smax",
        UMin = "llvm.vector.reduce.umin",
        UMax = "llvm.vector.reduce.umax",
        FAdd = "llvm.vector.reduce.fadd",
        FMul = "llvm.vector.reduce.fmul",
        FMin = "llvm.vector.reduce.fmin",
        FMax = "llvm.vector.reduce.fmax",
        FMinimum = "llvm.vector.reduce.fminimum",
        FMaximum = "llvm.vector.reduce.fmaximum",
    }
}

named! {
    /// A dot product. Those of floats are named for the sum's format and the factors'.
    DotOp {
        SDot2 = "llvm.amdgcn.sdot2",
        UDot2 = "llvm.amdgcn.udot2",
        SDot4 = "llvm.amdgcn.sdot4",
        UDot4 = "llvm.amdgcn.udot4",
        SuDot4 = "llvm.amdgcn.sudot4",
        SDot8 = "llvm.amdgcn.sdot8",
        UDot8 = "llvm.amdgcn.udot8",
        SuDot8 = "llvm.amdgcn.sudot8",
        F32F16 = "llvm.amdgcn.fdot2",
        F16F16 = "llvm.amdgcn.fdot2.f16.f16",
        Bf16Bf16 = "llvm.amdgcn.fdot2.bf16.bf16",
        F32Bf16 = "llvm.amdgcn.fdot2.f32.bf16",
        F32Bf16InPlace = "llvm.amdgcn.fdot2c.f32.bf16",
        Fp8Fp8 = "llvm.amdgcn.dot4.f32.fp8.fp8",
        Fp8Bf8 = "llvm.amdgcn.dot4.f32.fp8.bf8",
        Bf8Fp8 = "llvm.amdgcn.dot4.f32.bf8.fp8",
        Bf8Bf8 = "llvm.amdgcn.dot4.f32.bf8.bf8",
    }
}

/// `sum` plus the products of the elements that `a` and `b` pack into 32 bits each.
#[derive(Clone, Copy, Debug)]
pub struct DotCall {
    /// Which one it is.
    pub op: DotOp,
    /// The first factors.
    pub a: Operand,
    /// The second factors.
    pub b: Operand,
    /// What the products are added to.
    pub sum: Operand,
    /// Whether integers of `a` and of `b` are signed.
    pub signed: [bool; 2],
    /// Whether an integer result saturates, or a float result is clamped to 0..=1.
    pub clamp: bool,
}

impl DotOp {
    /// How many products it adds.
    pub fn count(self) -> u32 {
        match self {
            Self::SDot8 | Self::UDot8 | Self::SuDot8 => 8,
            Self::SDot4 | Self::UDot4 | Self::SuDot4 => 4,
            Self::SDot2 | Self::UDot2 => 2,
            _ => self.formats().map_or(0, |[a, ..]| 32 / a.bits()),
        }
    }

    /// The formats of `a`, `b` and the sum; `None` for integers.
    pub fn formats(self) -> Option<[NumberFormat; 3]> {
        use NumberFormat::{Bf8, Bf16, F16, F32, Fp8};
        Some(match self {
            Self::F32F16 => [F16, F16, F32],
            Self::F16F16 => [F16; 3],
            Self::Bf16Bf16 => [Bf16; 3],
            Self::F32Bf16 | Self::F32Bf16InPlace => [Bf16, Bf16, F32],
            Self::Fp8Fp8 => [Fp8, Fp8, F32],
            Self::Fp8Bf8 => [Fp8, Bf8, F32],
            Self::Bf8Fp8 => [Bf8, Fp8, F32],
            Self::Bf8Bf8 => [Bf8, Bf8, F32],
            _ => return None,
        })
    }

    /// Whether its integers are unsigned, and so the range that it saturates to.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::UDot2 | Self::UDot4 | Self::UDot8)
    }

    pub(super) fn decode(self, site: CallSite) -> Option<DotCall> {
        let (a, b, sum, signed, clamp) = match (self, site.args) {
            (Self::SuDot4 | Self::SuDot8, &[a_sign, a, b_sign, b, sum, clamp]) => {
                let signed = [site.flag(a_sign)?, site.flag(b_sign)?];
                (a, b, sum, signed, site.flag(clamp)?)
            }
            (_, &[a, b, sum, clamp]) => (a, b, sum, [!self.is_unsigned(); 2], site.flag(clamp)?),
            (_, &[a, b, sum]) => (a, b, sum, [true; 2], false),
            _ => return None,
        };
        Some(DotCall {
            op: self,
            a,
            b,
            sum,
            signed,
            clamp,
        })
    }
}
