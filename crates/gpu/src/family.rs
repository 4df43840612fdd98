//! Families: processors with the same compute unit.
//!
//! Each has one [`FamilyFacts`], with no defaults, for what differs within a generation.

use std::fmt;

use crate::Generation;

/// Processors with the same compute unit: matrix instructions, LDS and direct copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "each variant is the family's name")]
pub enum Family {
    Gcn5,
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
    Rdna1,
    Rdna2,
    Rdna3,
    Rdna3_5,
    Gfx117,
    Rdna4,
    Cdna5,
    Gfx13,
}

/// What the bytes of `fp8` and `bf8` mean. The intrinsics have the same names for both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fp8Format {
    /// No infinity and no negative zero: `0x80` is the only NaN.
    Fnuz,
    /// The Open Compute Project's E4M3 and E5M2.
    Ocp,
}

/// What holds for every processor of a family. Each field names its source.
pub(crate) struct FamilyFacts {
    /// AMD's name for the family, or its number where there is no name yet.
    pub name: &'static str,
    pub generation: Generation,
    /// The most LDS of one workgroup. Measured, from LLVM's "local memory exceeds limit". Where
    /// versions differ it is the largest, so that no valid kernel is refused.
    pub lds_bytes: u32,
    /// The number of LDS banks, as Triton's AMD back end models them.
    pub lds_banks: Option<u32>,
    /// The bytes a lane of a direct copy. Measured with `llc` 22.
    pub direct_copy_sizes: &'static [u32],
    /// The format of its fp8 instructions, if it has any. Triton's AMD back end takes FNUZ
    /// for CDNA3 alone.
    pub fp8: Option<Fp8Format>,
    /// Whether LLVM waits for every counter before `s_barrier`. Measured with `llc` 22.
    pub drains_before_barrier: bool,
    /// Whether assembly spells the cache policy `sc0`, `nt` and `sc1`, and a direct copy
    /// `global_load_lds_*`. Measured with `llvm-mc` 22.
    pub gfx940_spellings: bool,
    /// Whether it has `ds_read_b64_tr_b16` and `ds_read_b64_tr_b8`. Measured with `llc` 22.
    pub transposes_mfma_operands: bool,
    /// Whether it has accumulation registers. Measured, by the `a` constraint of inline assembly.
    pub agprs: bool,
    /// Whether image ops have LWE and no TFE. `SITargetLowering::lowerImage` refuses TFE from gfx90a on.
    pub lacks_tfe: bool,
    /// Whether DPP has `row_share`, which CDNA calls `row_newbcast`. Measured with `llvm-mc` 22.
    pub dpp_row_share: bool,
}

const KIB: u32 = 1024;

const GCN5: FamilyFacts = FamilyFacts {
    name: "GCN5",
    generation: Generation::Gfx9,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: None,
    drains_before_barrier: true,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: false,
};

const CDNA1: FamilyFacts = FamilyFacts {
    name: "CDNA1",
    generation: Generation::Gfx9,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: None,
    drains_before_barrier: true,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: true,
    lacks_tfe: false,
    dpp_row_share: false,
};

const CDNA2: FamilyFacts = FamilyFacts {
    name: "CDNA2",
    generation: Generation::Gfx9,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: None,
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: true,
    lacks_tfe: true,
    dpp_row_share: true,
};

const CDNA3: FamilyFacts = FamilyFacts {
    name: "CDNA3",
    generation: Generation::Gfx9,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: Some(Fp8Format::Fnuz),
    drains_before_barrier: false,
    gfx940_spellings: true,
    transposes_mfma_operands: false,
    agprs: true,
    lacks_tfe: true,
    dpp_row_share: true,
};

const CDNA4: FamilyFacts = FamilyFacts {
    name: "CDNA4",
    generation: Generation::Gfx9,
    lds_bytes: 160 * KIB,
    lds_banks: Some(64),
    direct_copy_sizes: &[1, 2, 4, 12, 16],
    fp8: Some(Fp8Format::Ocp),
    drains_before_barrier: false,
    gfx940_spellings: true,
    transposes_mfma_operands: true,
    agprs: true,
    lacks_tfe: true,
    dpp_row_share: true,
};

const RDNA1: FamilyFacts = FamilyFacts {
    name: "RDNA1",
    generation: Generation::Gfx10,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: None,
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const RDNA2: FamilyFacts = FamilyFacts {
    name: "RDNA2",
    generation: Generation::Gfx10,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[1, 2, 4],
    fp8: None,
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const RDNA3: FamilyFacts = FamilyFacts {
    name: "RDNA3",
    generation: Generation::Gfx11,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[],
    fp8: None,
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const RDNA3_5: FamilyFacts = FamilyFacts {
    name: "RDNA3.5",
    generation: Generation::Gfx11,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[],
    fp8: None,
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const GFX117: FamilyFacts = FamilyFacts {
    name: "gfx117x",
    generation: Generation::Gfx11,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[],
    fp8: Some(Fp8Format::Ocp),
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const RDNA4: FamilyFacts = FamilyFacts {
    name: "RDNA4",
    generation: Generation::Gfx12,
    lds_bytes: 64 * KIB,
    lds_banks: Some(32),
    direct_copy_sizes: &[],
    fp8: Some(Fp8Format::Ocp),
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const CDNA5: FamilyFacts = FamilyFacts {
    name: "CDNA5",
    generation: Generation::Gfx1250,
    lds_bytes: 320 * KIB,
    lds_banks: Some(64),
    direct_copy_sizes: &[1, 4, 8, 16],
    fp8: Some(Fp8Format::Ocp),
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

const GFX13: FamilyFacts = FamilyFacts {
    name: "gfx13",
    generation: Generation::Gfx13,
    // LLVM 23 stops at 64 KiB, and trunk at this.
    lds_bytes: 192 * KIB,
    lds_banks: None,
    direct_copy_sizes: &[],
    fp8: Some(Fp8Format::Ocp),
    drains_before_barrier: false,
    gfx940_spellings: false,
    transposes_mfma_operands: false,
    agprs: false,
    lacks_tfe: false,
    dpp_row_share: true,
};

impl Family {
    /// AMD's name for the family, or its number where there is no name yet.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    /// The generation that the family belongs to.
    pub const fn generation(self) -> Generation {
        self.facts().generation
    }

    pub(crate) const fn facts(self) -> &'static FamilyFacts {
        match self {
            Family::Gcn5 => &GCN5,
            Family::Cdna1 => &CDNA1,
            Family::Cdna2 => &CDNA2,
            Family::Cdna3 => &CDNA3,
            Family::Cdna4 => &CDNA4,
            Family::Rdna1 => &RDNA1,
            Family::Rdna2 => &RDNA2,
            Family::Rdna3 => &RDNA3,
            Family::Rdna3_5 => &RDNA3_5,
            Family::Gfx117 => &GFX117,
            Family::Rdna4 => &RDNA4,
            Family::Cdna5 => &CDNA5,
            Family::Gfx13 => &GFX13,
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
