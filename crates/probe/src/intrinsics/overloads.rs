//! Which types an overloaded intrinsic is tried with.
//!
//! LLVM says where an intrinsic takes any type, but not which types its back end selects. These rules name
//! the candidates by family; the compiler decides. A type that no rule names is answered as unknown.

use itertools::{Itertools, iproduct};
use wavegate_table::image::ImageOp;
use wavegate_table::{Case, Op, Signature, types};

use super::generic;

const ELEMENTS: [&str; 8] = ["i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"];
const ODD: &str = "i1 i4 i24 i48 i96 i128 i256 f128 v2i1 v32i1 v2i4 v4i4 v8i4 v16i4 v32i4 v32i8 v2i128 \
                   p0 p1 p2 p3 p4 p5 p6 p7 p8 v2p0 v2p1 v2p3 v2p5 v3p1 v3p3 v4p1 v4p3";
/// The results of a load with TFE: the data, and then the status.
const WITH_STATUS: &str =
    "{v4f32+i32} {f32+i32} {v2f32+i32} {v3f32+i32} {f16+i32} {v2f16+i32} {v3f16+i32} {v4f16+i32}";
const INTEGERS_WITH_STATUS: &str =
    "{i8+i32} {i16+i32} {i32+i32} {v2i32+i32} {v3i32+i32} {v4i32+i32}";
const SCALARS: &str = "i8 i16 i32 i64 f16 bf16 f32 f64 v2i16 v2f16 v2bf16 v2i32 v2f32 v4f32 i128";
const POINTERS: &str = "p0 p1 p2 p3 p4 p5 p6 p7 p8";
const FLOAT_MATH: &str = "cos exp2 fract frexp.mant log log.clamp rcp rsq rsq.clamp sin sqrt tanh div.fixup \
                          div.fmas div.scale fmad.ftz fmed3 trig.preop class";
const LANE_OPS: &str = "readfirstlane readlane writelane permlane64 permlane16 permlanex16 mov.dpp mov.dpp8 \
                        update.dpp set.inactive set.inactive.chain.arg softwqm wqm wwm strict.wqm strict.wwm dead \
                        wave.shuffle permlane.bcast permlane.down permlane.up permlane.xor";
/// These compile only in a special function, in structured control flow or with a later link, which a probe cannot give them.
const IN_CONTEXT: [&str; 5] = [
    "end.cf",
    "lds.kernel.id",
    "reloc.constant",
    "init.exec.from.input",
    "set.inactive.chain.arg",
];
/// The operands of each `f8f6f4` format, by its number: for MFMA, then for WMMA.
const FORMAT_WIDTHS: [[&str; 3]; 2] = [["v8i32", "v6i32", "v4i32"], ["v16i32", "v12i32", "v8i32"]];

/// The plain cases of one signature.
#[derive(Debug, Default)]
pub(crate) struct Overloads {
    /// Those that real kernels use. The first is measured on every processor.
    pub usual: Vec<Case>,
    /// The rest.
    pub unusual: Vec<Case>,
}

/// The cases to measure for one signature of the intrinsic `name`.
pub(crate) fn overloads(name: &str, signature: &Signature) -> Overloads {
    let (usual, unusual) = match name.strip_prefix(Op::AMDGCN) {
        Some(op) if op.starts_with("ds.ordered.") => return ordered_count(),
        Some(op) if IN_CONTEXT.contains(&op) => Default::default(),
        _ if signature.slots() == 0 => (vec![String::new()], Vec::new()),
        Some(op) if op.ends_with("f8f6f4") => return formats(op, signature),
        Some(op) if op.contains("wmma") => matrix(op, signature.slots()),
        Some(op) => match ImageOp::of(name) {
            Some(op) => image(op, signature),
            None => by_family(op, signature.slots()),
        },
        None => generic::overloads(name),
    };
    let cases = |list: Vec<String>| {
        let slots = list
            .into_iter()
            .unique()
            .map(|types| types.split_terminator(',').map(str::to_owned).collect_vec());
        slots
            .filter(|types| types.len() == signature.slots())
            .map(Case::plain)
            .collect_vec()
    };
    let usual = cases(usual);
    Overloads {
        unusual: cases(unusual)
            .into_iter()
            .filter(|case| !usual.contains(case))
            .collect(),
        usual,
    }
}

/// The words of `list`. A word names the types of all slots, joined by commas.
pub(super) fn words(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

/// Every pair of a word from each list.
pub(super) fn pairs(first: &str, second: &str) -> Vec<String> {
    iproduct!(words(first), words(second))
        .map(|(a, b)| format!("{a},{b}"))
        .collect()
}

fn vectors(elements: &[&str], lengths: &[u32]) -> Vec<String> {
    iproduct!(elements, lengths)
        .map(|(element, length)| format!("v{length}{element}"))
        .collect()
}

fn any_type() -> Vec<String> {
    [
        words(&ELEMENTS.join(" ")),
        vectors(&ELEMENTS, &[1, 2, 3, 4, 5, 6, 7, 8, 16]),
        words(ODD),
    ]
    .concat()
}

fn by_family(op: &str, slots: usize) -> (Vec<String>, Vec<String>) {
    let among = |list: &str| list.split_whitespace().any(|name| name == op);
    let both = |usual, unusual| (words(usual), words(unusual));
    let is_buffer_atomic = op.contains("buffer.atomic.");
    match op {
        _ if among(FLOAT_MATH) => both("f32 f16 f64 bf16", "v2f16 v2bf16 v2f32 v4f32 v2f64 f128"),
        _ if among(LANE_OPS) => (words("i32 f32 i64"), any_type()),
        _ if is_buffer_atomic && op.contains("atomic.f") => both("f32 f64 v2f16 v2bf16", SCALARS),
        _ if is_buffer_atomic => both("i32 i64", SCALARS),
        "raw.buffer.load"
        | "raw.ptr.buffer.load"
        | "struct.buffer.load"
        | "struct.ptr.buffer.load"
        | "struct.buffer.load.format"
        | "struct.ptr.buffer.load.format" => (
            words("f32 v4f32 f16"),
            [any_type(), words(WITH_STATUS), words(INTEGERS_WITH_STATUS)].concat(),
        ),
        _ if op.contains("buffer.load") || op.contains("buffer.store") => {
            (words("f32 v4f32 f16"), any_type())
        }
        _ if op.contains(".tr") => {
            let usual = match op.rsplit('.').next() {
                Some("b128") => "v8f16 v8i16 v8bf16 v4f16 v4i16 v4bf16",
                Some("b96") => "v3i32",
                _ if op.contains("tr16") => "v4f16 v4i16 v4bf16",
                _ => "v2i32 i32",
            };
            (
                words(usual),
                [
                    vectors(&ELEMENTS, &[2, 4, 8]),
                    words("i32 i64 v3i32 v3f32 v16i8 v12i8"),
                ]
                .concat(),
            )
        }
        _ if op.starts_with("cluster.load") || op.contains("load.monitor") => both(
            "i32 v2i32 v4i32",
            "f32 i64 f64 v2f32 v4f32 i128 v2i64 v2f16 v4f16 v8f16",
        ),
        _ if op.starts_with("wave.reduce.f") => both("f32 f64", SCALARS),
        _ if op.starts_with("flat.atomic.")
            || op.starts_with("global.atomic.")
            || op.starts_with("atomic.") =>
        {
            let data = if op.contains(".f") {
                "f32 f64 v2f16"
            } else {
                "i32 i64"
            };
            let spaces = if op.starts_with("flat") {
                "p0 p1"
            } else {
                "p1 p0 p3"
            };
            let with_data = |(space, ty): (String, String)| match slots {
                1 => space,
                2 => format!("{ty},{space}"),
                _ => format!("{ty},{space},{ty}"),
            };
            let mut usual = iproduct!(words(spaces), words(data))
                .map(with_data)
                .collect_vec();
            usual.extend(
                words(data)
                    .into_iter()
                    .filter(|_| slots == 1 && !op.ends_with("bf16")),
            );
            (usual, Vec::new())
        }
        "ds.fadd" | "ds.fmin" | "ds.fmax" => both("f32 f64 v2f16", ""),
        "addrspacecast.nonnull" => (
            words("p0,p3 p3,p0 p0,p5 p5,p0"),
            pairs("p0 p1 p3 p5", "p0 p1 p3 p4 p5"),
        ),
        "make.buffer.rsrc" if slots == 1 => both("p1 p0", POINTERS),
        "make.buffer.rsrc" => (
            words("p8,p1 p8,p0 p7,p1"),
            pairs("p7 p8 p9 p1", "p0 p1 p3 p4 p5"),
        ),
        "frexp.exp" => (
            words("i32,f32 i32,f64 i16,f16"),
            pairs("i16 i32 i64", "f16 bf16 f32 f64"),
        ),
        "icmp" => (
            words("i64,i32 i32,i32"),
            pairs("i32 i64", "i1 i8 i16 i32 i64 p1"),
        ),
        "fcmp" => (
            words("i64,f32 i32,f32"),
            pairs("i32 i64", "f16 bf16 f32 f64"),
        ),
        "else" | "s.quadmask" | "s.wqm" if slots == 2 => {
            (words("i32,i32 i64,i64"), pairs("i32 i64", "i16 i32 i64"))
        }
        "bitop3" => both("i32 i16", SCALARS),
        "exp" | "exp.row" | "lds.direct.load" => both("f32 i32", SCALARS),
        "exp.compr" => both("v2f16 v2i16", SCALARS),
        "image.bvh.intersect.ray" => (pairs("i32 i64", "v3f32 v3f16"), Vec::new()),
        "ds.append" | "ds.consume" => both("p3 p2", POINTERS),
        "load.to.lds" | "load.async.to.lds" => both("p1 p7 p0", POINTERS),
        _ if op.starts_with("av.")
            || op.starts_with("cooperative.")
            || op.starts_with("s.prefetch") =>
        {
            both("p1 p0 p4", POINTERS)
        }
        _ if slots == 1 => both("i32 i64", SCALARS),
        _ => (Vec::new(), Vec::new()),
    }
}

/// The index counts dwords in its top byte from gfx10 on, and must not before. The last two flags go together.
fn ordered_count() -> Overloads {
    let case = |(release, done, index)| Case {
        selectors: vec![(5, index), (6, release), (7, done)],
        ..Case::plain(Vec::new())
    };
    Overloads {
        usual: iproduct!([1, 0], [1, 0], [0, 1 << 24]).map(case).collect(),
        unusual: Vec::new(),
    }
}

/// Each operand's width must match the format that an immediate names.
fn formats(op: &str, signature: &Signature) -> Overloads {
    let is_wmma = op.starts_with("wmma");
    let widths = FORMAT_WIDTHS[usize::from(is_wmma)];
    let positions = if is_wmma { [0, 2] } else { [3, 4] };
    let mut overloads = Overloads::default();
    for (a, b, format_a, format_b) in iproduct!(0..3, 0..3, 0..5, 0..5) {
        let accumulator = (signature.slots() == 3).then_some("v8f32");
        let types = accumulator
            .into_iter()
            .chain([widths[a], widths[b]])
            .map(str::to_owned)
            .collect();
        let selectors = vec![
            (positions[0], format_a as i64),
            (positions[1], format_b as i64),
        ];
        let is_usual = a == b && format_a == 2 * a && format_b == format_a;
        let list = if is_usual {
            &mut overloads.usual
        } else {
            &mut overloads.unusual
        };
        list.push(Case {
            selectors,
            ..Case::plain(types)
        });
    }
    overloads
}

/// `wmma.f32.16x16x32.f16` names its accumulator, its shape and its inputs, and so how many registers each
/// takes in either wave size and with gfx11's repeated operands.
fn matrix(op: &str, slots: usize) -> (Vec<String>, Vec<String>) {
    let parts: Vec<&str> = op
        .split('.')
        .filter(|part| !part.starts_with("scale"))
        .collect();
    let [kind, result, shape, input, ..] = parts[..] else {
        return Default::default();
    };
    let shape: Vec<u32> = shape
        .split('x')
        .filter_map(|number| number.parse().ok())
        .collect();
    let [m, n, k] = shape[..] else {
        return Default::default();
    };
    let sparse = if kind == "swmmac" { 2 } else { 1 };
    let spellings = if op.contains("bf16") {
        &["i16", "bf16"][..]
    } else {
        &["i16"]
    };
    let mut usual = Vec::new();
    for (&bf16, (lanes, repeated)) in iproduct!(
        spellings,
        [(32, false), (32, true), (64, false), (64, true)]
    ) {
        let vector = |element: &str, length: u32| match element {
            "bf16" => format!("v{length}{bf16}"),
            "f16" | "f32" | "f64" | "i32" => format!("v{length}{element}"),
            packed => match length * if packed.ends_with('4') { 4 } else { 8 } / 32 {
                0 | 1 => "i32".to_owned(),
                dwords => format!("v{dwords}i32"),
            },
        };
        let operand = |rows: u32, depth: u32| {
            vector(
                input,
                if repeated {
                    depth
                } else {
                    rows * depth / lanes
                },
            )
        };
        let results = m * n / lanes
            * if repeated && result.ends_with("16") {
                2
            } else {
                1
            };
        let a = operand(m, k / sparse);
        let b = operand(n, k);
        let d = vector(
            if result != "bf16f32" {
                result
            } else if sparse == 2 {
                "f32"
            } else {
                "bf16"
            },
            results,
        );
        match slots {
            _ if repeated && (sparse == 2 || k != 16) => {}
            4 => usual.extend(
                words("i16 i32 i8 i64 v2i32")
                    .iter()
                    .map(|index| format!("{d},{a},{b},{index}")),
            ),
            3 if result == "bf16f32" => usual.push(format!("{d},{a},{}", vector("f32", results))),
            3 => usual.push(format!("{d},{a},{b}")),
            _ => usual.push(format!("{d},{a}")),
        }
    }
    let slot = |position: usize| {
        usual
            .iter()
            .filter_map(|types| types.split(',').nth(position))
            .unique()
            .join(" ")
    };
    let mut mixed = if slots == 2 {
        pairs(&slot(0), &slot(1))
    } else {
        Vec::new()
    };
    // Front ends also pass 8-bit inputs as they are, and not packed in dwords.
    if slots == 2 && input.ends_with('8') {
        mixed.extend(usual.iter().filter_map(|types| {
            let (accumulator, packed) = types.split_once(',')?;
            let dwords = types::short_vector(packed).map_or(1, |(length, _)| length);
            Some(format!("{accumulator},v{}i8", 4 * dwords))
        }));
    }
    // The first overload must be real somewhere, and gfx125x spells bf16 as such.
    if k > 16 * sparse {
        usual.sort_by_key(|types| types.contains("i16,"));
    }
    (usual, mixed)
}

/// The slots are the data, then bias, gradients and coordinates, then in newer LLVMs the descriptors.
///
/// The op that stands for all dimensions is tried with more types than the others.
fn image(op: ImageOp, signature: &Signature) -> (Vec<String>, Vec<String>) {
    let has = |part| op.has(part);
    let is_representative = matches!(op.dimension, "2d" | "2dmsaa");
    let (wide, narrow) = if op.samples() {
        ("f32", "f16")
    } else {
        ("i32", "i16")
    };
    let mut data = words(match () {
        () if has("nortn") => "-",
        () if has("pk") && has("f16") => "v2f16 v4f16",
        () if has("pk") => "v2bf16 v4bf16",
        () if has("flt") || has("fmin") || has("fmax") => "f32 f64",
        () if has("atomic") => "i32 i64 f32",
        () if op.gathers() => "v4f32 v4f16 v4i32",
        () if is_representative || !op.samples() => {
            "v4f32 f32 v2f32 v3f32 v4f16 f16 v2f16 i32 v2i32 v4i32 v4i16 {v4f32+i32}"
        }
        () => "v4f32 f32 v4f16",
    });
    if is_representative && op.has_dmask() && !has("nortn") {
        let is_usual_read = has("load") || op.representative() == "llvm.amdgcn.image.sample.2d";
        data.extend(words(if op.gathers() {
            "{v4f32+i32} {v4f16+i32}"
        } else {
            "v3f16"
        }));
        if is_usual_read && !op.gathers() {
            data.extend(words(WITH_STATUS));
        }
    }
    // A bias or the gradients come before the coordinates, and may be narrow by themselves.
    let has_two_addresses = has("b") || has("d") || has("cd");
    let spell = |data: &str, first: &str, coordinates: &str| {
        let data = Some(data).filter(|data| *data != "-");
        let first = Some(first).filter(|_| has_two_addresses);
        let all = data
            .into_iter()
            .chain(first)
            .chain([coordinates, "v8i32", "v4i32"]);
        all.take(signature.slots()).join(",")
    };
    let mut others = data
        .iter()
        .map(|data| spell(data, wide, wide))
        .collect_vec();
    others.push(spell(&data[0], narrow, narrow));
    if is_representative {
        others.extend([spell(&data[0], narrow, wide), spell(&data[0], wide, narrow)]);
    }
    (vec![others[0].clone()], others)
}
