//! The functions of ROCm's device libraries: OCML for math, OCKL for the rest.

use super::{MathOp, WaveReduction};

named! {
    /// A function of the math library. A call adds its type to the name: `__ocml_sin_f32`.
    OcmlFunction {
        Sin = "__ocml_sin",
        Cos = "__ocml_cos",
        Tan = "__ocml_tan",
        Asin = "__ocml_asin",
        Acos = "__ocml_acos",
        Atan = "__ocml_atan",
        Atan2 = "__ocml_atan2",
        Sinh = "__ocml_sinh",
        Cosh = "__ocml_cosh",
        Tanh = "__ocml_tanh",
        Exp = "__ocml_exp",
        Exp2 = "__ocml_exp2",
        Exp10 = "__ocml_exp10",
        Log = "__ocml_log",
        Log2 = "__ocml_log2",
        Log10 = "__ocml_log10",
        Pow = "__ocml_pow",
        Sqrt = "__ocml_sqrt",
        Fabs = "__ocml_fabs",
        Floor = "__ocml_floor",
        Ceil = "__ocml_ceil",
        Trunc = "__ocml_trunc",
        Round = "__ocml_round",
        Rint = "__ocml_rint",
        Fma = "__ocml_fma",
        Ldexp = "__ocml_ldexp",
        NearbyInt = "__ocml_nearbyint",
        CopySign = "__ocml_copysign",
        FMin = "__ocml_fmin",
        FMax = "__ocml_fmax",
        Pown = "__ocml_pown",
        Powr = "__ocml_powr",
        FmulAdd = "__ocml_fmuladd",
        Mad = "__ocml_mad",
        Rsqrt = "__ocml_rsqrt",
        Recip = "__ocml_recip",
        Asinh = "__ocml_asinh",
        Acosh = "__ocml_acosh",
        Atanh = "__ocml_atanh",
        Cbrt = "__ocml_cbrt",
        Rcbrt = "__ocml_rcbrt",
        Erf = "__ocml_erf",
        Erfc = "__ocml_erfc",
        Erfinv = "__ocml_erfinv",
        Expm1 = "__ocml_expm1",
        Log1p = "__ocml_log1p",
        Logb = "__ocml_logb",
        Ilogb = "__ocml_ilogb",
        Hypot = "__ocml_hypot",
        Fmod = "__ocml_fmod",
        Remainder = "__ocml_remainder",
        Fdim = "__ocml_fdim",
        Nextafter = "__ocml_nextafter",
        Tgamma = "__ocml_tgamma",
        Lgamma = "__ocml_lgamma",
        Sinpi = "__ocml_sinpi",
        Cospi = "__ocml_cospi",
        J0 = "__ocml_j0",
        J1 = "__ocml_j1",
        Y0 = "__ocml_y0",
        Y1 = "__ocml_y1",
        HalfTowardZero = "__ocml_cvtrtz_f16",
        HalfDownward = "__ocml_cvtrtn_f16",
        HalfUpward = "__ocml_cvtrtp_f16",
        IsNan = "__ocml_isnan",
        IsInf = "__ocml_isinf",
        IsFinite = "__ocml_isfinite",
        SignBit = "__ocml_signbit",
    }
}

impl OcmlFunction {
    /// The `native_` forms are the same functions, computed less exactly.
    pub(super) fn of_name(name: &str) -> Option<Self> {
        const PREFIX: &str = "__ocml_";
        let (function, ty) = name.strip_prefix(PREFIX)?.rsplit_once('_')?;
        if !matches!(ty, "f16" | "2f16" | "f32" | "f64") {
            return None;
        }
        let function = function.strip_prefix("native_").unwrap_or(function);
        let mut functions = Self::ALL.iter().copied();
        functions.find(|own| &own.name()[PREFIX.len()..] == function)
    }

    /// The intrinsic that computes the same function.
    pub(super) fn as_intrinsic(self) -> Option<MathOp> {
        Some(match self {
            Self::Sin => MathOp::Sin,
            Self::Cos => MathOp::Cos,
            Self::Tan => MathOp::Tan,
            Self::Asin => MathOp::Asin,
            Self::Acos => MathOp::Acos,
            Self::Atan => MathOp::Atan,
            Self::Atan2 => MathOp::Atan2,
            Self::Sinh => MathOp::Sinh,
            Self::Cosh => MathOp::Cosh,
            Self::Tanh => MathOp::Tanh,
            Self::Exp => MathOp::Exp,
            Self::Exp2 => MathOp::Exp2,
            Self::Exp10 => MathOp::Exp10,
            Self::Log => MathOp::Log,
            Self::Log2 => MathOp::Log2,
            Self::Log10 => MathOp::Log10,
            Self::Pow => MathOp::Pow,
            Self::Sqrt => MathOp::Sqrt,
            Self::Fabs => MathOp::Fabs,
            Self::Floor => MathOp::Floor,
            Self::Ceil => MathOp::Ceil,
            Self::Trunc => MathOp::Trunc,
            Self::Round => MathOp::Round,
            Self::Rint => MathOp::Rint,
            Self::Fma => MathOp::Fma,
            Self::Ldexp => MathOp::Ldexp,
            Self::NearbyInt => MathOp::NearbyInt,
            Self::CopySign => MathOp::CopySign,
            Self::FMin => MathOp::MinNum,
            Self::FMax => MathOp::MaxNum,
            Self::Pown => MathOp::Powi,
            Self::Powr => MathOp::Pow,
            Self::FmulAdd => MathOp::FmulAdd,
            Self::Mad => MathOp::FmulAdd,
            _ => return None,
        })
    }
}

named! {
    /// A function of the kernel library.
    OcklFunction {
        LocalId = "__ockl_get_local_id",
        GroupId = "__ockl_get_group_id",
        GlobalId = "__ockl_get_global_id",
        LocalSize = "__ockl_get_local_size",
        EnqueuedLocalSize = "__ockl_get_enqueued_local_size",
        NumGroups = "__ockl_get_num_groups",
        GlobalSize = "__ockl_get_global_size",
        GlobalOffset = "__ockl_get_global_offset",
        WorkDim = "__ockl_get_work_dim",
        LocalLinearId = "__ockl_get_local_linear_id",
        GlobalLinearId = "__ockl_get_global_linear_id",
        Lane = "__ockl_lane_u32",
        ActiveLane = "__ockl_activelane_u32",
        WaveAny = "__ockl_wfany_i32",
        WaveAll = "__ockl_wfall_i32",
        WaveSame = "__ockl_wfsame_i32",
        WorkgroupAdd = "__ockl_wgred_add_i32",
        WorkgroupAnd = "__ockl_wgred_and_i32",
        WorkgroupOr = "__ockl_wgred_or_i32",
        GridSync = "__ockl_grid_sync",
        GridIsValid = "__ockl_grid_is_valid",
        Clz32 = "__ockl_clz_u32",
        Clz64 = "__ockl_clz_u64",
        Ctz32 = "__ockl_ctz_u32",
        Ctz64 = "__ockl_ctz_u64",
        Popcount32 = "__ockl_popcount_u32",
        Popcount64 = "__ockl_popcount_u64",
        Mul24I32 = "__ockl_mul24_i32",
        Mul24U32 = "__ockl_mul24_u32",
        MulHiI32 = "__ockl_mul_hi_i32",
        MulHiU32 = "__ockl_mul_hi_u32",
        MulHiI64 = "__ockl_mul_hi_i64",
        MulHiU64 = "__ockl_mul_hi_u64",
        FDot2 = "__ockl_fdot2",
        SDot2 = "__ockl_sdot2",
        UDot2 = "__ockl_udot2",
        SDot4 = "__ockl_sdot4",
        UDot4 = "__ockl_udot4",
        SDot8 = "__ockl_sdot8",
        UDot8 = "__ockl_udot8",
        CycleCounter = "__ockl_cyclectr_u64",
        SteadyCounter = "__ockl_steadyctr_u64",
        PrintfBegin = "__ockl_printf_begin",
        PrintfAppendArgs = "__ockl_printf_append_args",
        PrintfAppendString = "__ockl_printf_append_string_n",
        FprintfStdoutBegin = "__ockl_fprintf_stdout_begin",
        FprintfStderrBegin = "__ockl_fprintf_stderr_begin",
        FprintfAppendArgs = "__ockl_fprintf_append_args",
        FprintfAppendString = "__ockl_fprintf_append_string_n",
        WaveAddI32 = "__ockl_wfred_add_i32",
        WaveAddU32 = "__ockl_wfred_add_u32",
        WaveAddI64 = "__ockl_wfred_add_i64",
        WaveAddU64 = "__ockl_wfred_add_u64",
        WaveAddF32 = "__ockl_wfred_add_f32",
        WaveAddF64 = "__ockl_wfred_add_f64",
        WaveMinI32 = "__ockl_wfred_min_i32",
        WaveMinU32 = "__ockl_wfred_min_u32",
        WaveMinI64 = "__ockl_wfred_min_i64",
        WaveMinU64 = "__ockl_wfred_min_u64",
        WaveMinF32 = "__ockl_wfred_min_f32",
        WaveMinF64 = "__ockl_wfred_min_f64",
        WaveMaxI32 = "__ockl_wfred_max_i32",
        WaveMaxU32 = "__ockl_wfred_max_u32",
        WaveMaxI64 = "__ockl_wfred_max_i64",
        WaveMaxU64 = "__ockl_wfred_max_u64",
        WaveMaxF32 = "__ockl_wfred_max_f32",
        WaveMaxF64 = "__ockl_wfred_max_f64",
        WaveAndI32 = "__ockl_wfred_and_i32",
        WaveAndU32 = "__ockl_wfred_and_u32",
        WaveAndI64 = "__ockl_wfred_and_i64",
        WaveAndU64 = "__ockl_wfred_and_u64",
        WaveOrI32 = "__ockl_wfred_or_i32",
        WaveOrU32 = "__ockl_wfred_or_u32",
        WaveOrI64 = "__ockl_wfred_or_i64",
        WaveOrU64 = "__ockl_wfred_or_u64",
        WaveXorI32 = "__ockl_wfred_xor_i32",
        WaveXorU32 = "__ockl_wfred_xor_u32",
        WaveXorI64 = "__ockl_wfred_xor_i64",
        WaveXorU64 = "__ockl_wfred_xor_u64",
    }
}

impl OcklFunction {
    /// The fold that a `wfred` function computes over the wave.
    pub fn wave_reduction(self) -> Option<WaveReduction> {
        Some(match self {
            Self::WaveAddI32 | Self::WaveAddU32 | Self::WaveAddI64 | Self::WaveAddU64 => {
                WaveReduction::Add
            }
            Self::WaveAndI32 | Self::WaveAndU32 | Self::WaveAndI64 | Self::WaveAndU64 => {
                WaveReduction::And
            }
            Self::WaveOrI32 | Self::WaveOrU32 | Self::WaveOrI64 | Self::WaveOrU64 => {
                WaveReduction::Or
            }
            Self::WaveXorI32 | Self::WaveXorU32 | Self::WaveXorI64 | Self::WaveXorU64 => {
                WaveReduction::Xor
            }
            Self::WaveMinI32 | Self::WaveMinI64 => WaveReduction::Min,
            Self::WaveMaxI32 | Self::WaveMaxI64 => WaveReduction::Max,
            Self::WaveMinU32 | Self::WaveMinU64 => WaveReduction::UMin,
            Self::WaveMaxU32 | Self::WaveMaxU64 => WaveReduction::UMax,
            Self::WaveAddF32 | Self::WaveAddF64 => WaveReduction::FAdd,
            Self::WaveMinF32 | Self::WaveMinF64 => WaveReduction::FMin,
            Self::WaveMaxF32 | Self::WaveMaxF64 => WaveReduction::FMax,
            _ => return None,
        })
    }

    /// Whether its result comes from the lanes of the wave.
    pub fn crosses_lanes(self) -> bool {
        let is_vote = matches!(self, Self::WaveAny | Self::WaveAll | Self::WaveSame);
        is_vote || matches!(self, Self::Lane | Self::ActiveLane) || self.wave_reduction().is_some()
    }

    /// Whether it is a step of `printf`.
    pub fn is_printf(self) -> bool {
        matches!(
            self,
            Self::PrintfBegin
                | Self::PrintfAppendArgs
                | Self::PrintfAppendString
                | Self::FprintfStdoutBegin
                | Self::FprintfStderrBegin
                | Self::FprintfAppendArgs
                | Self::FprintfAppendString
        )
    }
}
