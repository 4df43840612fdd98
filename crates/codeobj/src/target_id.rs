//! The target that code was built for, and the GPUs that load it.

use std::fmt;

use wavegate_gpu::{Processor, Target};

/// The name under which HIP bundles SPIR-V, which the runtime compiles for whatever GPU it finds.
const SPIRV: &str = "amdgcnspirv";

/// A target id as a binary states it. Unlike a [`Target`], it can name any processor.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TargetId {
    /// Such as `gfx90a` or `gfx11-generic`.
    pub processor: String,
    /// The mode that the code needs; `None` if it runs in both.
    pub sramecc: Option<bool>,
    /// The mode that the code needs; `None` if it runs in both.
    pub xnack: Option<bool>,
}

impl TargetId {
    /// Reads `gfx90a:sramecc+:xnack-`.
    pub(crate) fn parse(text: &str) -> Self {
        let mut parts = text.split(':');
        let mut id = Self {
            processor: parts.next().unwrap_or_default().to_owned(),
            sramecc: None,
            xnack: None,
        };
        for setting in parts {
            match setting {
                "sramecc+" => id.sramecc = Some(true),
                "sramecc-" => id.sramecc = Some(false),
                "xnack+" => id.xnack = Some(true),
                "xnack-" => id.xnack = Some(false),
                _ => {}
            }
        }
        id
    }

    /// The target id at the end of a bundle entry's id or of `amdhsa.target`, such as
    /// `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. `None` for the host and for other makers' GPUs.
    pub(crate) fn after_triple(text: &str) -> Option<Self> {
        if text.ends_with(SPIRV) {
            return Some(Self::parse(SPIRV));
        }
        let start = text.find("-gfx")?;
        Some(Self::parse(&text[start + 1..]))
    }

    /// Whether the code is SPIR-V.
    pub fn is_spirv(&self) -> bool {
        self.processor == SPIRV
    }

    /// Whether the code is for a family of processors.
    pub fn is_generic(&self) -> bool {
        self.processor.ends_with("-generic")
    }

    /// Whether the code is for `processor` or its family. Every member of a generic processor joined
    /// it at version 1 ("Generic Processor Versioning" in AMDGPUUsage), so the version decides nothing.
    pub fn suits(&self, processor: Processor) -> bool {
        let is_named = |processor: Processor| processor.name() == self.processor;
        is_named(processor) || processor.generic().is_some_and(is_named)
    }

    /// The loader's rule, from "Target ID" in AMDGPUUsage. A mode that `gpu` leaves out may be either.
    pub fn loads_on(&self, gpu: Target) -> bool {
        let agrees = |needed: Option<bool>, given: Option<bool>| match (needed, given) {
            (Some(needed), Some(given)) => needed == given,
            _ => true,
        };
        self.suits(gpu.processor)
            && agrees(self.sramecc, gpu.sramecc)
            && agrees(self.xnack, gpu.xnack)
    }

    /// The processor's major version: 9 for gfx90a and gfx9-4-generic, 11 for gfx1100.
    pub(crate) fn major_version(&self) -> Option<u32> {
        let number = self.processor.strip_prefix("gfx")?;
        let major = match number.split_once('-') {
            Some((major, _)) => major,
            None => number.get(..number.len().checked_sub(2)?)?,
        };
        major.parse().ok()
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.processor)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if let Some(is_on) = setting {
                write!(f, ":{name}{}", if is_on { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn loads(code: &str, gpu: &str) -> bool {
        TargetId::parse(code).loads_on(gpu.parse().unwrap())
    }

    #[test]
    fn the_processor_must_be_the_same_or_its_generic_one() {
        assert!(loads("gfx1100", "gfx1100"));
        assert!(!loads("gfx1100", "gfx1101"));
        assert!(loads("gfx11-generic", "gfx1151"));
        assert!(!loads("gfx9-generic", "gfx90a"));
    }

    #[test]
    fn a_named_mode_must_match() {
        assert!(loads("gfx90a", "gfx90a:xnack+"));
        assert!(loads("gfx90a:xnack-", "gfx90a:xnack-"));
        assert!(loads("gfx90a:xnack-", "gfx90a"));
        assert!(!loads("gfx90a:sramecc+:xnack-", "gfx90a:xnack+"));
    }

    #[test]
    fn an_id_is_found_after_any_triple() {
        let id = |text| TargetId::after_triple(text).map(|id| id.to_string());
        assert_eq!(
            id("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-").unwrap(),
            "gfx90a:xnack-"
        );
        assert_eq!(id("hip-amdgcn-amd-amdhsa-gfx906").unwrap(), "gfx906");
        assert_eq!(id("host-x86_64-unknown-linux-gnu-"), None);
    }
}
