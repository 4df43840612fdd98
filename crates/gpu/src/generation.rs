//! Generations: processors that encode instructions, waits and buffer descriptors alike.
//!
//! Each has one [`GenerationFacts`], with no defaults: a new generation does not build until every
//! field is answered. What nobody knows is `None`, and the rules that need it stay silent.

use std::fmt;

use crate::{CacheEncoding, DescriptorFormat, DirectCopy, WaitEncoding, Wave};

/// Processors that encode instructions, waits and buffer descriptors alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    /// GCN5 and CDNA1 to CDNA4.
    Gfx9,
    /// RDNA1 and RDNA2.
    Gfx10,
    /// RDNA3 and its successors numbered gfx11.
    Gfx11,
    /// RDNA4: gfx120x only.
    Gfx12,
    /// CDNA5: gfx125x, whose descriptors and copies differ from gfx120x.
    Gfx1250,
    /// gfx13, of which little is published.
    Gfx13,
}

/// What holds for every processor of a generation. Each field names its source.
pub(crate) struct GenerationFacts {
    /// The name used in messages.
    pub name: &'static str,
    /// The wave sizes, the default first. Measured: for any other, `llc` leaves the kernel out.
    pub waves: &'static [Wave],
    /// The most scratch memory of one wave. Measured, from LLVM's "stack frame size exceeds limit".
    pub wave_scratch_bytes: u32,
    /// The layout of a buffer descriptor. The `buffer` module has the sources.
    pub descriptor_format: Option<DescriptorFormat>,
    /// The layout of `s_waitcnt`; `None` also where the instruction is gone. Measured with `llvm-mc`.
    pub wait_encoding: Option<WaitEncoding>,
    /// Whether each counter has a wait instruction of its own. Measured with `llvm-mc`.
    pub split_waits: bool,
    /// Whether stores count in `vmcnt`. CDNA4 ISA, 4.5; later ones have `vscnt` or `storecnt`.
    pub stores_count_in_vmcnt: bool,
    /// How a direct copy addresses LDS; `None` also where there is none. The `copy` module has the
    /// sources.
    pub direct_copy: Option<DirectCopy>,
    /// Whether `ds_bpermute` crosses the halves of a wave64. LLVM's
    /// `GCNSubtarget::supportsWaveWideBPermute`.
    pub wave_wide_bpermute: bool,
    /// Whether DPP has `row_xmask`, in place of the broadcasts and whole-wave
    /// shifts. Measured with `llvm-mc`.
    pub dpp_row_xmask: bool,
    /// Whether workgroups can be launched in clusters. Measured: elsewhere, LLVM drops the use of a
    /// cluster id.
    pub clusters: bool,
    /// The layout of a cache policy, unless the family has its own. The `cache` module has the sources.
    pub cache_encoding: CacheEncoding,
}

/// The size that a `WAVESIZE` field of `bits` bits can state, in units of `unit_bytes`.
const fn scratch_field(bits: u32, unit_bytes: u32) -> u32 {
    ((1 << bits) - 1) * unit_bytes
}

const GFX9: GenerationFacts = GenerationFacts {
    name: "gfx9",
    waves: &[Wave::W64],
    wave_scratch_bytes: scratch_field(13, 1024),
    descriptor_format: Some(DescriptorFormat::Gfx9),
    wait_encoding: Some(WaitEncoding::Gfx9),
    split_waits: false,
    stores_count_in_vmcnt: true,
    direct_copy: Some(DirectCopy::WaveAddress),
    wave_wide_bpermute: true,
    dpp_row_xmask: false,
    clusters: false,
    cache_encoding: CacheEncoding::Glc,
};

const GFX10: GenerationFacts = GenerationFacts {
    name: "gfx10",
    waves: &[Wave::W32, Wave::W64],
    wave_scratch_bytes: scratch_field(13, 1024),
    descriptor_format: Some(DescriptorFormat::Gfx10),
    wait_encoding: Some(WaitEncoding::Gfx10),
    split_waits: false,
    stores_count_in_vmcnt: false,
    direct_copy: Some(DirectCopy::WaveAddress),
    wave_wide_bpermute: false,
    dpp_row_xmask: true,
    clusters: false,
    cache_encoding: CacheEncoding::GlcDlc,
};

const GFX11: GenerationFacts = GenerationFacts {
    name: "gfx11",
    waves: &[Wave::W32, Wave::W64],
    wave_scratch_bytes: scratch_field(15, 256),
    descriptor_format: Some(DescriptorFormat::Gfx11),
    wait_encoding: Some(WaitEncoding::Gfx11),
    split_waits: false,
    stores_count_in_vmcnt: false,
    direct_copy: None,
    wave_wide_bpermute: false,
    dpp_row_xmask: true,
    clusters: false,
    cache_encoding: CacheEncoding::Glc,
};

const GFX12: GenerationFacts = GenerationFacts {
    name: "gfx120x",
    waves: &[Wave::W32, Wave::W64],
    wave_scratch_bytes: scratch_field(18, 256),
    descriptor_format: Some(DescriptorFormat::Gfx11),
    wait_encoding: Some(WaitEncoding::Gfx11),
    split_waits: true,
    stores_count_in_vmcnt: false,
    direct_copy: None,
    wave_wide_bpermute: true,
    dpp_row_xmask: true,
    clusters: false,
    cache_encoding: CacheEncoding::ThScope,
};

const GFX1250: GenerationFacts = GenerationFacts {
    name: "gfx125x",
    waves: &[Wave::W32],
    wave_scratch_bytes: scratch_field(18, 256),
    descriptor_format: Some(DescriptorFormat::Gfx1250),
    wait_encoding: None,
    split_waits: true,
    stores_count_in_vmcnt: false,
    direct_copy: Some(DirectCopy::LaneAddress),
    wave_wide_bpermute: true,
    dpp_row_xmask: true,
    clusters: true,
    cache_encoding: CacheEncoding::ThScope,
};

/// No manual is published, so all of this is what LLVM 23 does.
const GFX13: GenerationFacts = GenerationFacts {
    name: "gfx13",
    waves: &[Wave::W32, Wave::W64],
    wave_scratch_bytes: scratch_field(18, 256),
    descriptor_format: None,
    wait_encoding: None,
    split_waits: true,
    stores_count_in_vmcnt: false,
    direct_copy: None,
    wave_wide_bpermute: false,
    dpp_row_xmask: true,
    clusters: true,
    cache_encoding: CacheEncoding::ThScope,
};

impl Generation {
    /// The name used in messages.
    pub const fn name(self) -> &'static str {
        self.facts().name
    }

    pub(crate) const fn facts(self) -> &'static GenerationFacts {
        match self {
            Generation::Gfx9 => &GFX9,
            Generation::Gfx10 => &GFX10,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx12 => &GFX12,
            Generation::Gfx1250 => &GFX1250,
            Generation::Gfx13 => &GFX13,
        }
    }
}

impl fmt::Display for Generation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
