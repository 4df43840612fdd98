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
    // Where a generic intrinsic and one of AMDGPU's share a name, the kind that is spelt comes first.
    let is_generic = spelling.starts_with("llvm.") && !spelling.starts_with(Op::AMDGCN);
    let mut by_key = Speller::of_names(names).names;
    by_key.sort_by_key(|(_, name)| name.starts_with(Op::AMDGCN) == is_generic);
    let find = |key: &str| {
        let alias = ALIASES.iter().find(|(alias, _)| *alias == key);
        let key = alias.map_or(key, |(_, own)| own);
        let (_, name) = by_key.iter().find(|(own, _)| own == key)?;
        Some(*name)
    };
    // The builtins for raw buffers take the pointer form of the descriptor.
    let spelling = spelling.replace("amdgcn_raw_buffer_", "amdgcn_raw_ptr_buffer_");
    let mut rest = spelling.as_str();
    loop {
        let key = squeezed(rest);
        if let Some(name) = find(&key) {
            return Some(name);
        }
        // A builtin may name its type by a letter, as C's `sinf` does.
        if spelling.starts_with("__builtin")
            && let Some(name) = key.strip_suffix(['f', 'h', 'l']).and_then(find)
        {
            return Some(name);
        }
        let (shorter, last) = rest.rsplit_once(['.', '_'])?;
        let size = last.strip_prefix(['v', 'p', 'i']).unwrap_or_default();
        if !size.starts_with(|c: char| c.is_ascii_digit()) && !SUFFIXES.contains(&last) {
            return None;
        }
        rest = shorter;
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

/// The intrinsic among `names` that `spelling` may be a slip for.
pub fn suggestion<'a>(names: &BTreeSet<&'a str>, spelling: &str) -> Option<&'a str> {
    Speller::of_names(names).suggestion(spelling)
}

/// Finds the intrinsics that misspelt names stand for.
pub(crate) struct Speller<'a> {
    /// Each name after its squeezed form.
    names: Vec<(String, &'a str)>,
}

impl<'a> Speller<'a> {
    /// How many bytes of a name are looked at.
    const MAX_BYTES: usize = 200;
    /// How many of its last parts may be the types of an overload.
    const MAX_TYPES: usize = 4;
    /// How many letters may be wrong.
    const MAX_EDITS: usize = 3;

    pub fn new(compilers: &[&'a dyn Legality]) -> Self {
        Self::of_names(&intrinsics(compilers))
    }

    fn of_names(names: &BTreeSet<&'a str>) -> Self {
        let names = names.iter().map(|name| (squeezed(name), *name)).collect();
        Self { names }
    }

    pub fn suggestion(&self, spelling: &str) -> Option<&'a str> {
        let spelling = spelling.get(..spelling.len().min(Self::MAX_BYTES))?;
        let dots = spelling.rmatch_indices('.').take(Self::MAX_TYPES);
        let ends = std::iter::once(spelling.len()).chain(dots.map(|(end, _)| end));
        let is_for_target = spelling.contains("amdgcn");
        let mut candidates = Vec::new();
        for (parts_cut, end) in ends.enumerate() {
            let stem = squeezed(&spelling[..end]);
            if stem.len() <= 2 {
                break;
            }
            for (own, name) in &self.names {
                let allowed = (own.len() / 4).clamp(1, Self::MAX_EDITS);
                if let Some(edits) = edits_within(&stem, own, allowed) {
                    let is_other_kind = name.starts_with(Op::AMDGCN) != is_for_target;
                    candidates.push((edits + 2 * parts_cut, is_other_kind, *name));
                }
            }
        }
        candidates.into_iter().min().map(|(_, _, name)| name)
    }
}

/// The number of edits between two words, if it is at most `allowed`.
fn edits_within(one: &str, other: &str, allowed: usize) -> Option<usize> {
    // An edit adds or removes at most two of the letters that a word has, which rules out most pairs quickly.
    let letters = |word: &str| word.bytes().fold(0_u64, |set, it| set | 1 << (it % 64));
    if one.len().abs_diff(other.len()) > allowed
        || (letters(one) ^ letters(other)).count_ones() as usize > 2 * allowed
    {
        return None;
    }
    Some(strsim::osa_distance(one, other)).filter(|&edits| edits <= allowed)
}
