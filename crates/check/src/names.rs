//! The spellings of an op: intrinsic, clang builtin and ROCDL name.

use std::collections::BTreeSet;

use wavegate_table::{Legality, Op};

/// What the spellings put before an op's own name.
const PREFIXES: [&str; 8] = [
    "@",
    "__builtin_amdgcn_",
    "__builtin_",
    "fx.",
    "rocdl.",
    "llvm.",
    "amdgcn.",
    "int_amdgcn_",
];
/// Names that differ by more than punctuation, as the other spelling and the intrinsic's, both squeezed.
const ALIASES: [(&str, &str); 8] = [
    ("barrier", "sbarrier"),
    ("bufferloadtolds", "rawptrbufferloadlds"),
    ("rawptrbufferloadtolds", "rawptrbufferloadlds"),
    ("globalloadtolds", "globalloadlds"),
    ("waitcnt", "swaitcnt"),
    ("readexec", "ballot"),
    ("uicmp", "icmp"),
    ("sicmp", "icmp"),
];
/// What builtins add to a name to pick an overload.
const SUFFIXES: [&str; 17] = [
    "gfx12", "w32", "w64", "f32", "f64", "f16", "bf16", "i32", "i64", "u32", "u64", "b8", "b16",
    "b32", "b64", "b96", "b128",
];

fn squeezed(name: &str) -> String {
    let lower = name.trim().to_ascii_lowercase();
    let own = PREFIXES.iter().fold(lower.as_str(), |rest, prefix| {
        rest.strip_prefix(prefix).unwrap_or(rest)
    });
    own.replace(['.', '_'], "")
}

/// The names of all intrinsics of `compilers`.
pub fn intrinsics<'a>(compilers: &[&'a dyn Legality]) -> BTreeSet<&'a str> {
    compilers
        .iter()
        .flat_map(|compiler| compiler.names())
        .filter(|name| name.starts_with("llvm."))
        .collect()
}

/// The one intrinsic that `spelling` names as a whole, with or without the types of an overload.
pub fn exact<'a>(names: &BTreeSet<&'a str>, spelling: &str) -> Option<&'a str> {
    if let Some(name) = names.get(spelling.trim_start_matches('@')) {
        return Some(name);
    }
    let is_generic = spelling.starts_with("llvm.") && !spelling.starts_with(Op::AMDGCN);
    let mut by_key: Vec<(String, &str)> =
        names.iter().map(|name| (squeezed(name), *name)).collect();
    by_key.sort_by_key(|(_, name)| name.starts_with(Op::AMDGCN) == is_generic);
    let find = |key: &str| {
        let key = ALIASES
            .iter()
            .find(|(alias, _)| *alias == key)
            .map_or(key, |(_, own)| own);
        by_key
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, name)| *name)
    };
    // The builtins for raw buffers take the pointer form of the descriptor.
    let mut rest = spelling.replace("amdgcn_raw_buffer_", "amdgcn_raw_ptr_buffer_");
    loop {
        let key = squeezed(&rest);
        let lettered = || {
            key.strip_suffix(['f', 'h', 'l'])
                .filter(|_| spelling.starts_with("__builtin"))
                .and_then(find)
        };
        if let Some(name) = find(&key).or_else(lettered) {
            return Some(name);
        }
        let (shorter, last) = rest.rsplit_once(['.', '_'])?;
        let is_type = last.starts_with(['v', 'p', 'i'])
            && last[1..].starts_with(|c: char| c.is_ascii_digit());
        if !is_type && !SUFFIXES.contains(&last) {
            return None;
        }
        rest = shorter.to_owned();
    }
}

/// The intrinsics whose name holds `part`, in any spelling.
pub fn containing<'a>(names: &BTreeSet<&'a str>, part: &str) -> Vec<&'a str> {
    let key = squeezed(part);
    names
        .iter()
        .copied()
        .filter(|name| squeezed(name).contains(&key))
        .collect()
}

/// The intrinsic that `spelling` may be a slip for.
pub fn suggestion<'a>(names: &BTreeSet<&'a str>, spelling: &str) -> Option<&'a str> {
    let spelling = spelling.get(..spelling.len().min(200))?;
    // The name may be followed by any number of types.
    let stems = std::iter::once(spelling).chain(
        spelling
            .rmatch_indices('.')
            .map(|(end, _)| &spelling[..end])
            .take(4),
    );
    let stems: Vec<String> = stems.map(squeezed).filter(|stem| stem.len() > 2).collect();
    let distance = |name: &str| {
        let own = squeezed(name);
        let near = stems
            .iter()
            .enumerate()
            .filter(|(_, stem)| stem.len().abs_diff(own.len()) <= 3);
        let scored = near
            .map(|(cut, stem)| (strsim::osa_distance(stem, &own), cut))
            .filter(|&(edits, _)| edits <= (own.len() / 4).clamp(1, 3));
        scored.map(|(edits, cut)| edits + 2 * cut).min()
    };
    let is_other_kind = |name: &str| name.starts_with(Op::AMDGCN) != spelling.contains("amdgcn");
    names
        .iter()
        .filter_map(|name| Some((distance(name)?, is_other_kind(name), *name)))
        .min()
        .map(|best| best.2)
}
