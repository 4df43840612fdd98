//! The constructs that a table holds.

use itertools::iproduct;
use wavegate_table::types::int_bits;
use wavegate_table::{AsmProbe, CallKind, Construct, Contents, Extent, KernelTrait};

use super::{assembly, callers, modules, words};

const INTEGERS: &str = "i1 i8 i16 i24 i32 i48 i64 i96 i128 i256";
const INTEGER_VECTORS: &str = "v2i1 v2i8 v2i16 v2i32 v2i64 v4i1 v4i8 v4i16 v4i32 v4i64 v4i4 v2i128";
/// Without `x86_fp80` and `ppc_fp128`, on which LLVM reads beyond its own tables and answers at random.
const FLOATS: &str = "f16 bf16 f32 f64 f128";
const FLOAT_VECTORS: &str = "v2f16 v2bf16 v2f32 v2f64 v4f16 v4bf16 v4f32 v4f64 v2f128";
const POINTERS: &str = "p0 p1 p2 p3 p4 p5 p6 p7 p8 p9";
const POINTER_VECTORS: &str = "v2p0 v2p1 v2p2 v2p3 v2p4 v2p5 v2p6 v2p7 v2p8 v2p9 v2p999";
const SPACES: std::ops::RangeInclusive<u32> = 0..=9;
const INTEGER_UPDATES: &str =
    "add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
const FLOAT_UPDATES: &str = "fadd fsub fmax fmin fmaximum fminimum";
const SCOPES: [&str; 12] = [
    "singlethread",
    "wavefront",
    "workgroup",
    "cluster",
    "agent",
    "one-as",
    "singlethread-one-as",
    "wavefront-one-as",
    "workgroup-one-as",
    "cluster-one-as",
    "agent-one-as",
    Construct::OTHER_SCOPE,
];
/// Both wave sizes, and the features for whose lack some LLVM removes a function.
const FEATURES: &str = "+wavefrontsize32 +wavefrontsize64 +gfx8-insts +gfx9-insts +gfx10-insts +gfx10-3-insts \
    +gfx11-insts +gfx12-insts +gfx1250-insts +gfx90a-insts +gfx940-insts +gfx950-insts +dpp +16-bit-insts \
    +dot1-insts +dot2-insts +dot3-insts +dot4-insts +dot5-insts +dot6-insts +dot7-insts +dot8-insts +dot9-insts \
    +dot10-insts +extended-image-insts +image-insts +s-memrealtime +s-memtime-inst +gws +mai-insts";
const REGISTER_TYPES: &str = "i1 i8 i16 i24 i32 i64 i96 i128 i256 f16 bf16 f32 f64 p0 p1 p3 p4 p5 p8 v2i8 v3i8 v4i8 \
    v8i8 v16i8 v2i16 v3i16 v4i16 v8i16 v16i16 v2f16 v3f16 v4f16 v8f16 v16f16 v2bf16 v4bf16 v8bf16 v16bf16 v1i32 v2i32 \
    v3i32 v4i32 v6i32 v8i32 v16i32 v32i32 v1f32 v2f32 v3f32 v4f32 v8f32 v16f32 v32f32 v2i64 v3i64 v4i64 v8i64 v2f64 v3f64 v4f64 v8f64";
/// Letters that name a register class on PTX or x86, and letters that demand a constant.
const OTHER_CODES: &str = "b c d e f h l q x y D N Q R S Y i n I J A B C m";

/// Every construct but the mnemonics.
pub(crate) fn all() -> Vec<Construct> {
    let mut all = [
        arithmetic(),
        casts(),
        accesses(),
        atomics(),
        orderings(),
        asm_operands(),
        assembly::all(),
        callers::all(),
        modules::all(),
    ]
    .concat();
    all.extend(
        iproduct!(SPACES, Contents::ALL)
            .map(|(space, &contents)| Construct::Variable { space, contents }),
    );
    all.extend(
        iproduct!(SPACES, Extent::ALL).map(|(space, &extent)| Construct::Alloca { space, extent }),
    );
    all.extend(KernelTrait::ALL.iter().copied().map(Construct::Kernel));
    all.extend(CallKind::ALL.iter().copied().map(Construct::Call));
    all.extend(AsmProbe::ALL.iter().copied().map(Construct::Asm));
    all.extend(words(FEATURES).map(|feature| Construct::Feature(feature.into())));
    all
}

fn arithmetic() -> Vec<Construct> {
    let on_integers = words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor icmp");
    let on_floats = words("fadd fsub fmul fdiv frem fneg fcmp");
    (iproduct!(on_integers, words(INTEGERS).chain(words(INTEGER_VECTORS))))
        .chain(iproduct!(
            on_floats,
            words(FLOATS).chain(words(FLOAT_VECTORS))
        ))
        .map(|(opcode, ty)| Construct::Arithmetic {
            opcode,
            ty: ty.into(),
        })
        .collect()
}

fn casts() -> Vec<Construct> {
    let width = |ty: &str| int_bits(&ty.trim_start_matches('b').replace('f', "i"));
    let widening =
        iproduct!(words(FLOATS), words(FLOATS)).filter(|(from, to)| width(from) < width(to));
    let numeric = iproduct!(words(INTEGERS), words(FLOATS)).flat_map(|(int, float)| {
        [
            ("sitofp", int, float),
            ("uitofp", int, float),
            ("fptosi", float, int),
            ("fptoui", float, int),
        ]
    });
    let spaces = iproduct!(words(POINTERS), words(POINTERS)).filter(|(from, to)| from != to);

    (widening.flat_map(|(narrow, wide)| [("fpext", narrow, wide), ("fptrunc", wide, narrow)]))
        .chain(numeric)
        .chain(spaces.map(|(from, to)| ("addrspacecast", from, to)))
        .map(|(opcode, from, to)| Construct::Cast {
            opcode,
            from: from.into(),
            to: to.into(),
        })
        .collect()
}

fn accesses() -> Vec<Construct> {
    let types = [
        INTEGERS,
        INTEGER_VECTORS,
        FLOATS,
        FLOAT_VECTORS,
        POINTERS,
        POINTER_VECTORS,
        "f80 ppcf128 p999",
    ]
    .into_iter()
    .flat_map(words);
    iproduct!(
        ["load", "store"],
        types,
        SPACES.chain([Construct::OTHER_SPACE])
    )
    .map(|(opcode, ty, space)| Construct::Access {
        opcode,
        ty: ty.into(),
        space,
    })
    .collect()
}

fn atomics() -> Vec<Construct> {
    let integers = || words("i8 i16 i32 i64 i128");
    let floats = || words("f16 bf16 f32 f64 f128 v2f16 v2bf16 v2f32 v4f16 v4f32");
    let moves = iproduct!(
        ["load", "store", "xchg"],
        integers().chain(words("f16 bf16 f32 f64 f128 p0 p1 p3"))
    );
    let forms = moves
        .chain(iproduct!(["cmpxchg"], integers().chain(words("p0 p1 p3"))))
        .chain(iproduct!(words(INTEGER_UPDATES), integers()))
        .chain(iproduct!(words(FLOAT_UPDATES), floats()));
    // The scope decides between an instruction and a loop only where memory can be remote.
    let is_distinct = |space: u32, aligned: bool, system_scope: bool| match (aligned, system_scope)
    {
        (true, false) => true,
        (true, true) => matches!(space, 0 | 1 | 7),
        (false, false) => matches!(space, 0 | 1 | 3 | 5),
        (false, true) => false,
    };
    iproduct!(forms, SPACES, [true, false], [false, true])
        .filter(|&(_, space, aligned, system_scope)| is_distinct(space, aligned, system_scope))
        .map(
            |((operation, ty), space, aligned, system_scope)| Construct::Atomic {
                operation,
                ty: ty.into(),
                space,
                aligned,
                system_scope,
            },
        )
        .collect()
}

fn orderings() -> Vec<Construct> {
    let valid = [
        ("fence", "acquire release acq_rel seq_cst"),
        ("load", "unordered monotonic acquire seq_cst"),
        ("store", "unordered monotonic release seq_cst"),
        ("atomicrmw", "monotonic acquire release acq_rel seq_cst"),
        ("cmpxchg", "monotonic acquire release acq_rel seq_cst"),
    ];
    let uses = valid
        .into_iter()
        .flat_map(|(opcode, orderings)| words(orderings).map(move |each| (opcode, each)));
    iproduct!(uses, SCOPES.into_iter().chain([""]))
        .map(|((opcode, ordering), scope)| Construct::Ordering {
            opcode,
            ordering,
            scope: scope.into(),
        })
        .collect()
}

fn asm_operands() -> Vec<Construct> {
    let operands = iproduct!(words("v s a r"), words(REGISTER_TYPES))
        .chain(iproduct!(words(OTHER_CODES), ["i32"]));
    iproduct!(operands, [true, false])
        .map(|((code, ty), output)| Construct::AsmOperand {
            code: code.into(),
            ty: ty.into(),
            output,
        })
        .collect()
}
