//! Candidates for the names of instructions, taken from the compiler's own file.
//!
//! No API lists them, but the assembler's tables hold them as text. Whatever looks like one is offered to
//! the assembler, which decides.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use wavegate_table::Construct;

use crate::error::{Error, Result};

/// What the names of AMD GPU instructions start with.
const PREFIXES: [&str; 12] = [
    "v_", "s_", "ds_", "buffer_", "tbuffer_", "global_", "flat_", "scratch_", "image_", "tensor_",
    "cluster_", "lds_",
];
/// One name from the table that the assembler searches, and one from the table of its opcodes. The opcodes
/// keep the older spellings that the assembler takes as aliases.
const LANDMARKS: [&str; 2] = ["v_readfirstlane_b32", "V_READFIRSTLANE_B32"];
/// These instructions have an older spelling, with no `_` between the shape and the types.
const SPARSE_MFMA: &str = "v_smfmac_";
/// How far from a landmark its table can reach.
const REACH: usize = 1 << 20;
/// The parts that an opcode's name adds to its mnemonic.
const VARIANTS: [&str; 22] = [
    "offset", "offen", "idxen", "bothen", "addr64", "saddr", "sv", "svs", "st", "tfe", "vbuffer",
    "imm", "sgpr", "pseudo", "term", "v1", "v2", "v3", "v4", "v5", "v8", "v16",
];

/// Names that only a `MnemonicAlias` gives. They become comparisons in the assembler's code, and are in neither table.
const ALIASES: &str = "v_accvgpr_read v_accvgpr_write ds_subrev_u32 ds_subrev_u64 ds_subrev_rtn_u32 \
    ds_subrev_rtn_u64 image_atomic_max_num_flt image_atomic_min_num_flt ds_load_b64_tr_b4 ds_load_b96_tr_b6 \
    ds_load_b64_tr_b8 ds_load_b128_tr_b16 ds_load_tr_b64 ds_load_tr_b128 global_load_b64_tr_b4 \
    global_load_b96_tr_b6 global_load_b64_tr_b8 global_load_b128_tr_b16";

/// Whether `name` is a candidate though the compiler's file does not hold it.
pub(crate) fn is_alias(name: &str) -> bool {
    super::words(ALIASES).any(|alias| alias == name) || name.starts_with(SPARSE_MFMA)
}

/// The candidates in the compiler's file `library`.
pub(crate) fn mnemonics(library: &Path) -> Result<Vec<Construct>> {
    let bytes = fs::read(library).map_err(|source| Error::File {
        path: library.into(),
        source,
    })?;
    let mut names = BTreeSet::new();
    for (landmark, is_opcode) in LANDMARKS.into_iter().zip([false, true]) {
        let in_name = |byte: &u8| {
            byte.is_ascii_digit()
                || *byte == b'_'
                || if is_opcode {
                    byte.is_ascii_uppercase()
                } else {
                    byte.is_ascii_lowercase()
                }
        };
        for offset in memchr::memmem::find_iter(&bytes, landmark) {
            let table = &bytes[offset.saturating_sub(REACH)..bytes.len().min(offset + REACH)];
            for word in table
                .split(|byte| !in_name(byte))
                .filter(|word| word.len() > 3)
            {
                names.extend(mnemonic(
                    &String::from_utf8_lossy(word).to_ascii_lowercase(),
                    is_opcode,
                ));
            }
        }
    }
    let older_spelling = |name: &String| {
        let (result, rest) = name.strip_prefix(SPARSE_MFMA)?.split_once('_')?;
        Some(format!("{SPARSE_MFMA}{result}_{}", rest.replace('_', "")))
    };
    let older: Vec<String> = names.iter().filter_map(older_spelling).collect();
    names.extend(older);
    names.extend(super::words(ALIASES).map(str::to_owned));
    Ok(names.into_iter().map(Construct::Mnemonic).collect())
}

fn mnemonic(word: &str, is_opcode: bool) -> Option<String> {
    PREFIXES.iter().find(|prefix| word.starts_with(**prefix))?;
    let parts = word.split('_').filter(|part| !part.is_empty());
    let own: Vec<&str> = parts
        .take_while(|part| !(is_opcode && VARIANTS.contains(part)))
        .collect();
    let name = own.join("_");
    (own.len() > 1).then(|| Construct::without_encoding(&name).to_owned())
}
