//! The target-independent intrinsics that are measured.
//!
//! The C API cannot describe their derived types, so their signatures are written here. A signature that
//! the compiler refuses to declare is left out. Of all other such intrinsics only the name is recorded.

use super::overloads::{pairs, words};

const FLOATS: &str =
    "f32 f16 bf16 f64 f128 v2f16 v2bf16 v2f32 v2f64 v4f16 v4bf16 v4f32 v4f64 v2f128";
const INTEGERS: &str = "i32 i1 i8 i16 i24 i48 i64 i96 i128 i256 v2i1 v2i8 v2i16 v2i32 v2i64 v4i1 v4i8 v4i16 \
                        v4i32 v4i64 v4i4 v2i128";
const VECTORS: &str = "v4i32 v2i1 v2i8 v2i16 v2i32 v2i64 v4i1 v4i8 v4i16 v4i64";
const FLOAT_VECTORS: &str = "v4f32 v2f16 v2bf16 v2f32 v2f64 v4f16 v4bf16 v4f64";
const LENGTHS: &str = "i64 i32 i16";
const POINTERS: &str = "p1 p0 p3 p4 p5 p7";

enum Types {
    Each(&'static str),
    Pairs(&'static str, &'static str),
    /// Each vector with its element type before it.
    Reduced(&'static str),
    /// Each type with its `i1` counterpart before it.
    Flagged(&'static str),
    /// Two pointers and a length.
    Transfer,
}
use Types::*;

/// Names, signatures and types.
#[rustfmt::skip]
const FAMILIES: &[(&str, &[&str], Types)] = &[
    ("sqrt sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10 fabs floor ceil trunc rint \
      nearbyint round roundeven canonicalize arithmetic.fence", &["$0 ($0)"], Each(FLOATS)),
    ("pow atan2 copysign minnum maxnum minimum maximum minimumnum maximumnum", &["$0 ($0, $0)"], Each(FLOATS)),
    ("fma fmuladd", &["$0 ($0, $0, $0)"], Each(FLOATS)),
    ("sincos sincospi modf", &["{ $0, $0 } ($0)"], Each(FLOATS)),
    ("powi", &["$0 ($0, $1)"], Pairs(FLOATS, "i32")),
    ("ldexp", &["$0 ($0, $1)"], Each(EXPONENTS)),
    ("frexp", &["{ $0, $1 } ($0)"], Each(EXPONENTS)),
    ("is.fpclass", &["? ($0, i32)"], Each(FLOATS)),
    ("lround llround lrint llrint", &["$0 ($1)"], Pairs("i32 i64", "f32 f16 bf16 f64 f128")),
    ("fptosi.sat fptoui.sat", &["$0 ($1)"], Pairs("i32 i8 i16 i24 i64 i128", "f32 f16 bf16 f64 f128")),
    ("bitreverse bswap ctpop", &["$0 ($0)"], Each(INTEGERS)),
    ("abs ctlz cttz", &["$0 ($0, i1)"], Each(INTEGERS)),
    ("smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat clmul pdep pext expect",
        &["$0 ($0, $0)"], Each(INTEGERS)),
    ("fshl fshr", &["$0 ($0, $0, $0)"], Each(INTEGERS)),
    ("smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix udiv.fix sdiv.fix.sat udiv.fix.sat",
        &["$0 ($0, $0, i32)"], Each("i32 i8 i16 i64 i128")),
    ("sadd.with.overflow uadd.with.overflow ssub.with.overflow usub.with.overflow smul.with.overflow \
      umul.with.overflow", &["{ $0, ? } ($0, $0)"], Each(INTEGERS)),
    ("scmp ucmp", &["$0 ($1, $1)"], Pairs("i32 i8", "i32 i8 i16 i64 i128")),
    ("vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or vector.reduce.xor \
      vector.reduce.smax vector.reduce.smin vector.reduce.umax vector.reduce.umin", &["$0 ($1)"], Reduced(VECTORS)),
    ("vector.reduce.fmax vector.reduce.fmin vector.reduce.fmaximum vector.reduce.fminimum",
        &["$0 ($1)"], Reduced(FLOAT_VECTORS)),
    ("vector.reduce.fadd vector.reduce.fmul", &["$0 ($0, $1)"], Reduced(FLOAT_VECTORS)),
    ("vector.reverse", &["$0 ($0)"], Each("v4i32 v2i32 v2f32 v4f32 v2f16 v4f16 v2i16 v4i16 v4i8")),
    ("memcpy memmove memcpy.inline", &["void ($0, $1, $2, i1)"], Transfer),
    ("memset memset.inline", &["void ($0, i8, $1, i1)"], Pairs(POINTERS, LENGTHS)),
    ("masked.load", &["$1 ($2, $0, $1)", "$1 ($2, imm i32, $0, $1)"], Flagged(MASKED)),
    ("masked.store", &["void ($1, $2, $0)", "void ($1, $2, imm i32, $0)"], Flagged(MASKED)),
    ("masked.gather", &["$1 ($2, $0, $1)", "$1 ($2, imm i32, $0, $1)"], Flagged(GATHERED)),
    ("masked.scatter", &["void ($1, $2, $0)", "void ($1, $2, imm i32, $0)"], Flagged(GATHERED)),
    ("ptrmask", &["$0 ($0, $1)"], Each("p1,i64 p0,i64 p4,i64 p3,i32 p5,i32 p6,i32 p7,i32 p8,i128")),
    ("prefetch", &["void ($0, i32, i32, i32)"], Each("p1 p0 p3 p4 p5 p6 p7")),
    ("stacksave thread.pointer sponentry addressofreturnaddress stackaddress", &["$0 ()"], Each("p5 p0 p1")),
    ("stackrestore", &["void ($0)"], Each("p5 p0 p1")),
    ("frameaddress returnaddress", &["$0 (i32)", "ptr (i32)"], Each("p5 p0 p1")),
    ("trap debugtrap donothing sideeffect reset.fpenv reset.fpmode", &["void ()"], Each("")),
    ("ubsantrap", &["void (i8)"], Each("")),
    ("readcyclecounter readsteadycounter", &["i64 ()"], Each("")),
    ("get.rounding", &["i32 ()"], Each("")),
    ("set.rounding", &["void (i32)"], Each("")),
    ("get.fpenv get.fpmode vscale get.dynamic.area.offset", &["$0 ()"], Each("i32 i64")),
    ("set.fpenv set.fpmode", &["void ($0)"], Each("i32 i64")),
    ("convert.from.fp16", &["$0 (i16)"], Each("f32 f64")),
    ("convert.to.fp16", &["i16 ($0)"], Each("f32 f64")),
    ("fptrunc.round", &["$0 ($1, metadata)"], Each(NARROWINGS)),
    ("clear_cache", &["void (ptr, ptr)"], Each("")),
];
/// The same for the constrained floats, without [`CONSTRAINED`]. The last operand says how exceptions behave,
/// and one before it may give the rounding mode or the predicate.
#[rustfmt::skip]
const CONSTRAINED_FAMILIES: &[(&str, &[&str], Types)] = &[
    ("fadd fsub fmul fdiv", &["$0 ($0, $0, metadata, metadata)"], Each(STRICT)),
    ("fma fmuladd", &["$0 ($0, $0, $0, metadata, metadata)"], Each(STRICT)),
    ("sqrt", &["$0 ($0, metadata, metadata)"], Each(STRICT)),
    ("frem pow atan2", &["$0 ($0, $0, metadata, metadata)"], Each(STRICT_SCALARS)),
    ("sin cos tan exp exp2 log log2 log10 rint nearbyint", &["$0 ($0, metadata, metadata)"], Each(STRICT_SCALARS)),
    ("ceil floor round roundeven trunc", &["$0 ($0, metadata)"], Each(STRICT_SCALARS)),
    ("maxnum minnum maximum minimum", &["$0 ($0, $0, metadata)"], Each(STRICT_SCALARS)),
    ("fcmp fcmps", &["? ($0, $0, metadata, metadata)"], Each(STRICT_SCALARS)),
    ("ldexp", &["$0 ($0, $1, metadata, metadata)"], Each(EXPONENTS)),
    ("fptrunc", &["$0 ($1, metadata, metadata)"], Each(NARROWINGS)),
    ("fpext", &["$0 ($1, metadata)"], Each(WIDENINGS)),
    ("sitofp uitofp", &["$0 ($1, metadata, metadata)"], Pairs(STRICT_SCALARS, "i32 i64")),
    ("fptosi fptoui", &["$0 ($1, metadata)"], Pairs("i32 i64", STRICT_SCALARS)),
];
const CONSTRAINED: &str = "llvm.experimental.constrained.";
const STRICT_SCALARS: &str = "f32 f16 f64";
const STRICT: &str = "f32 f16 bf16 f64 v2f16 v2f32 v2f64 v4f16 v4f32 v4f64";
const NARROWINGS: &str =
    "f16,f32 bf16,f32 f32,f64 f16,f64 v2f16,v2f32 v2f32,v2f64 v4f16,v4f32 v4f32,v4f64";
const WIDENINGS: &str = "f32,f16 f32,bf16 f64,f32 f64,f16 v2f32,v2f16 v2f64,v2f32 v2f64,v2f16 v4f32,v4f16 \
                         v4f64,v4f32 v4f64,v4f16";
const EXPONENTS: &str = "f32,i32 f16,i32 f16,i16 bf16,i32 f64,i32 f128,i32 f32,i16 f32,i64 f64,i64 v2f16,v2i32 \
                         v2f16,v2i16 v2f32,v2i32 v2f64,v2i32 v4f16,v4i32 v4f32,v4i32 v4f64,v4i32 \
                         v4f16,v4i16 f16,i8 bf16,i16";
const MASKED: &str = "v4f32,p1 v4i32,p1 v4f16,p1 v4bf16,p1 v4i16,p1 v4i8,p1 v2f32,p1 v2i32,p1 v2f16,p1 v2f64,p1 \
                      v2i64,p1 v4f32,p0 v4i32,p0 v4f32,p3 v4i32,p3 v4f16,p3";
const GATHERED: &str = "v2f32,v2p1 v2i32,v2p1 v2f16,v2p1 v2f32,v2p0 v2f32,v2p3";

fn family(name: &str) -> Option<&'static (&'static str, &'static [&'static str], Types)> {
    let (families, name) = match name.strip_prefix(CONSTRAINED) {
        Some(name) => (CONSTRAINED_FAMILIES, name),
        None => (FAMILIES, name.strip_prefix("llvm.")?),
    };
    families
        .iter()
        .find(|(names, ..)| names.split_whitespace().any(|own| own == name))
}

/// The signatures that some LLVM gives to `name`.
pub(super) fn signatures(name: &str) -> &'static [&'static str] {
    family(name).map_or(&[], |(_, signatures, _)| signatures)
}

/// The usual and the unusual overloads of `name`.
pub(super) fn overloads(name: &str) -> (Vec<String>, Vec<String>) {
    let before = |list, first: fn(u32, &str) -> String| {
        let with_first = |types: String| {
            let (length, rest) = wavegate_table::types::short_vector(&types)?;
            Some(format!("{},{types}", first(length, rest)))
        };
        words(list).into_iter().filter_map(with_first).collect()
    };
    let all: Vec<String> = match family(name).map(|(.., types)| types) {
        None => Vec::new(),
        Some(Each(list)) => words(list),
        Some(Pairs(first, second)) => pairs(first, second),
        Some(Reduced(list)) => before(list, |_, element| element.to_owned()),
        Some(Flagged(list)) => before(list, |length, _| format!("v{length}i1")),
        Some(Transfer) => pairs(&pairs(POINTERS, POINTERS).join(" "), LENGTHS),
    };
    (all.iter().take(1).cloned().collect(), all)
}

/// Whether `name` is a constrained float op, which only a `strictfp` function may call.
pub(crate) fn is_constrained(name: &str) -> bool {
    name.starts_with(CONSTRAINED)
}

/// The metadata string that `callee` takes as its last operand, or as an earlier one.
pub(super) fn metadata(callee: &str, is_last: bool) -> Option<&'static str> {
    match callee.strip_prefix(CONSTRAINED) {
        Some(_) if is_last => Some("fpexcept.strict"),
        Some(op) if op.starts_with("fcmp") => Some("olt"),
        Some(_) => Some("round.tonearest"),
        None => callee
            .starts_with("llvm.fptrunc.round")
            .then_some("round.upward"),
    }
}
