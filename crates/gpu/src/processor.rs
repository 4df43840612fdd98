//! A processor, as a handle into the rows, and its spellings.

use std::fmt;

use crate::rows::{self, ROWS, Row};
use crate::{Family, Fp8Format, Generation, Wave};

/// The most lanes that a workgroup can have, on every processor: LLVM's
/// `getMaxFlatWorkGroupSize`.
pub const MAX_WORKGROUP_LANES: u32 = 1024;

/// A processor as LLVM's `-mcpu` names it. Ordered by number, generic processors last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Processor(u8);

impl Processor {
    /// How many processors there are.
    pub const COUNT: usize = ROWS.len();

    /// Every processor, in order.
    pub fn all() -> impl Iterator<Item = Processor> + Clone {
        (0..Self::COUNT as u8).map(Processor)
    }

    /// The processor with this LLVM name, in any letter case.
    pub fn from_name(name: &str) -> Option<Processor> {
        Self::all().find(|processor| processor.name().eq_ignore_ascii_case(name))
    }

    /// The processor that a triple such as `amdgpu9.42-amd-amdhsa` names. The classic
    /// `amdgcn-amd-amdhsa` names none.
    pub fn from_triple(triple: &str) -> Option<Processor> {
        let version = triple.split('-').next()?.strip_prefix("amdgpu")?;
        // Triton marks a stricter mode of the same processor with a final `s`.
        let version = version.strip_suffix('s').unwrap_or(version);
        Self::all().find(|processor| processor.triple_version() == version)
    }

    /// LLVM's name, such as `gfx942`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The position in [`Processor::all`]. It moves when a row is added, so never store it.
    pub fn index(self) -> usize {
        usize::from(self.0)
    }

    /// The processors that encode instructions like this one.
    pub fn generation(self) -> Generation {
        self.family().generation()
    }

    /// The processors with the same compute unit.
    pub fn family(self) -> Family {
        self.row().family
    }

    /// The products built on it, such as `MI300X`.
    pub fn products(self) -> &'static [&'static str] {
        self.row().products
    }

    /// Whether it stands for several processors, as `gfx11-generic` does.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// The generic processor whose code objects it also loads.
    pub fn generic(self) -> Option<Processor> {
        Processor::from_name(self.row().generic?)
    }

    /// Whether it was never sold, so that later compilers have dropped it.
    pub fn is_retired(self) -> bool {
        self.row().flags & rows::RETIRED != 0
    }

    /// Whether its target id may name `xnack`.
    pub fn has_xnack(self) -> bool {
        self.row().flags & rows::XNACK != 0
    }

    /// Whether its target id may name `sramecc`.
    pub fn has_sramecc(self) -> bool {
        self.row().flags & rows::SRAMECC != 0
    }

    /// The wave sizes that it runs, the default first.
    pub fn waves(self) -> &'static [Wave] {
        self.generation().facts().waves
    }

    /// The wave size that a compiler picks when nothing asks for one.
    pub fn default_wave(self) -> Wave {
        self.waves()[0]
    }

    /// The most LDS that one workgroup can have, in bytes.
    pub fn lds_bytes(self) -> u32 {
        self.family().facts().lds_bytes
    }

    /// The largest stack frame of one lane, in bytes: the most scratch memory that a wave can be
    /// given, shared among its lanes.
    pub fn stack_bytes(self, wave: Wave) -> u32 {
        self.generation().facts().wave_scratch_bytes / wave.lanes()
    }

    /// What the bytes of its fp8 instructions mean, if it has any.
    pub fn fp8_format(self) -> Option<Fp8Format> {
        self.family().facts().fp8
    }

    /// Whether its 8-bit floats are the kind with no infinity and no negative zero, and not the OCP's.
    pub fn has_fnuz_fp8(self) -> bool {
        self.fp8_format() == Some(Fp8Format::Fnuz)
    }

    /// How many lanes `ds_bpermute` reaches: on gfx10 and gfx11, only the lane's own half of a wave64.
    pub fn permute_lanes(self, wave: Wave) -> u32 {
        if self.generation().facts().wave_wide_bpermute {
            wave.lanes()
        } else {
            32
        }
    }

    /// The number by which the device libraries know it: 9402 for gfx942, 11000 for gfx11-generic.
    pub fn isa_version(self) -> u32 {
        let version = self.triple_version();
        let (major, rest) = version.split_once('.').unwrap_or((&version, ""));
        let digit = |at| {
            rest.chars()
                .nth(at)
                .and_then(|digit: char| digit.to_digit(16))
                .unwrap_or(0)
        };
        major.parse().unwrap_or(0) * 1000 + digit(0) * 100 + digit(1)
    }

    /// The triple that carries the processor, as Triton writes it: `amdgpu9.42-amd-amdhsa`.
    pub fn triple(self) -> String {
        format!("amdgpu{}-amd-amdhsa", self.triple_version())
    }

    /// `9.42` for gfx942, and `9.4` for gfx9-4-generic.
    fn triple_version(self) -> String {
        let number = &self.name()["gfx".len()..];
        match number.strip_suffix("-generic") {
            Some(generic) => generic.replace('-', "."),
            None => {
                let (major, rest) = number.split_at(number.len() - 2);
                format!("{major}.{rest}")
            }
        }
    }

    fn row(self) -> &'static Row {
        &ROWS[self.index()]
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_leads_back_to_its_processor() {
        for (index, processor) in Processor::all().enumerate() {
            assert_eq!(processor.index(), index);
            assert_eq!(Processor::from_name(processor.name()), Some(processor));
            assert_eq!(Processor::from_triple(&processor.triple()), Some(processor));
        }
    }

    #[test]
    fn a_generic_processor_covers_only_its_own_members() {
        let generic = |name| {
            Processor::from_name(name)
                .unwrap()
                .generic()
                .map(Processor::name)
        };
        assert_eq!(generic("gfx906"), Some("gfx9-generic"));
        assert_eq!(generic("gfx90a"), None);
        assert_eq!(generic("gfx950"), Some("gfx9-4-generic"));
        assert_eq!(generic("gfx1151"), Some("gfx11-generic"));
        for processor in Processor::all() {
            assert_eq!(
                processor.row().generic.is_some(),
                processor.generic().is_some()
            );
        }
    }

    #[test]
    fn stack_limits_are_those_that_llvm_reports() {
        let limit = |name, wave| Processor::from_name(name).unwrap().stack_bytes(wave);
        assert_eq!(limit("gfx942", Wave::W64), 131_056);
        assert_eq!(limit("gfx1030", Wave::W32), 262_112);
        assert_eq!(limit("gfx1100", Wave::W32), 262_136);
        assert_eq!(limit("gfx1250", Wave::W32), 2_097_144);
    }

    #[test]
    fn triples_are_spelt_as_triton_spells_them() {
        let name = |triple| Processor::from_triple(triple).map(Processor::name);
        assert_eq!(name("amdgpu9.0a-amd-amdhsa"), Some("gfx90a"));
        assert_eq!(name("amdgpu12.50s-amd-amdhsa"), Some("gfx1250"));
        assert_eq!(name("amdgpu9.4-amd-amdhsa"), Some("gfx9-4-generic"));
        assert_eq!(name("amdgcn-amd-amdhsa"), None);
        assert_eq!(name("amdgpu-amd-amdhsa"), None);
    }
}
