//! The cache-policy operand (`aux`) of buffer loads, stores and direct copies.
//!
//! The bits are as LLVM's IntrinsicsAMDGPU.td lists them. The scope that each stands for is the one
//! for which LLVM sets it on an atomic load, as the memory model of AMDGPUUsage prescribes.

use crate::Processor;

/// Among whom an access is coherent: it passes every cache that is not shared so widely.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CacheScope {
    /// It may stay in the nearest cache.
    #[default]
    Wave,
    /// The waves of a workgroup.
    Workgroup,
    /// The whole GPU.
    Device,
    /// The host and other GPUs too.
    System,
}

/// What a cache-policy operand asks for, whatever the generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CachePolicy {
    /// Among whom the access is coherent.
    pub scope: CacheScope,
    /// A hint that the data is not used again. It changes no result.
    pub nontemporal: bool,
    /// Whether the buffer is swizzled, so that LLVM must not merge accesses.
    pub swizzled: bool,
    /// Whether LLVM treats the access as volatile.
    pub volatile: bool,
}

/// A layout of the operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CacheEncoding {
    /// `glc` and `slc`, as on gfx900 to gfx90a and gfx11. `glc` serves the device and the system.
    Glc,
    /// gfx10, where a load needs `dlc` too to pass the L1.
    GlcDlc,
    /// CDNA3 and CDNA4: the scope in `sc0` and `sc1`, and `nt`.
    Sc,
    /// gfx12 and later: the fields `th` and `scope`.
    ThScope,
}

const GLC: u32 = 1;
const SLC: u32 = 1 << 1;
const DLC: u32 = 1 << 2;
const SC0: u32 = GLC;
const SC1: u32 = 1 << 4;
const TH_MASK: u32 = 0b111;
const TH_NT: u32 = 1;
const SCOPE_SHIFT: u32 = 3;
const VOLATILE: u32 = 1 << 31;

/// The scopes in the order of a two-bit field. gfx12's second is a shader engine, which holds a workgroup.
const SCOPES: [CacheScope; 4] = [
    CacheScope::Wave,
    CacheScope::Workgroup,
    CacheScope::Device,
    CacheScope::System,
];

impl CacheEncoding {
    /// What `bits` asks for. Other hints, such as gfx11's `dlc`, are dropped.
    pub fn decode(self, bits: u32) -> CachePolicy {
        let has = |mask: u32| bits & mask == mask;
        let scope = match self {
            Self::Glc if has(GLC) => CacheScope::System,
            Self::GlcDlc if has(GLC | DLC) => CacheScope::System,
            Self::GlcDlc if has(GLC) => CacheScope::Workgroup,
            Self::Glc | Self::GlcDlc => CacheScope::Wave,
            Self::Sc => SCOPES[usize::from(has(SC1)) * 2 + usize::from(has(SC0))],
            Self::ThScope => SCOPES[(bits >> SCOPE_SHIFT & 3) as usize],
        };
        let nontemporal = match self {
            Self::ThScope => bits & TH_MASK == TH_NT,
            _ => has(SLC),
        };
        CachePolicy {
            scope,
            nontemporal,
            swizzled: has(self.swizzle_bit()),
            volatile: has(VOLATILE),
        }
    }

    /// The operand for `policy`. A scope that the layout lacks becomes the next wider one.
    pub fn encode(self, policy: CachePolicy) -> u32 {
        let mut bits = match (self, policy.scope) {
            (_, CacheScope::Wave) => 0,
            (Self::Glc, _) | (Self::GlcDlc, CacheScope::Workgroup) => GLC,
            (Self::GlcDlc, _) => GLC | DLC,
            (Self::Sc, CacheScope::Workgroup) => SC0,
            (Self::Sc, CacheScope::Device) => SC1,
            (Self::Sc, CacheScope::System) => SC0 | SC1,
            (Self::ThScope, scope) => (scope as u32) << SCOPE_SHIFT,
        };
        if policy.nontemporal {
            bits |= if self == Self::ThScope { TH_NT } else { SLC };
        }
        if policy.swizzled {
            bits |= self.swizzle_bit();
        }
        if policy.volatile {
            bits |= VOLATILE;
        }
        bits
    }

    /// What the `bits` of an atomic ask for. Before gfx12 an atomic is always coherent on the device.
    pub fn decode_atomic(self, bits: u32) -> CachePolicy {
        let policy = self.decode(bits & !GLC);
        CachePolicy {
            scope: match self {
                Self::Sc if bits & SC1 != 0 => CacheScope::System,
                _ => policy.scope.max(CacheScope::Device),
            },
            nontemporal: bits & SLC != 0,
            ..policy
        }
    }

    /// The operand of an atomic. Bit 0 asks for the old value, and is left to LLVM.
    pub fn encode_atomic(self, policy: CachePolicy) -> u32 {
        let scope = match (self, policy.scope) {
            (Self::ThScope, scope) => scope,
            (Self::Sc, CacheScope::System) => CacheScope::Device,
            _ => CacheScope::Wave,
        };
        let others = CachePolicy {
            scope,
            nontemporal: false,
            ..policy
        };
        self.encode(others) | if policy.nontemporal { SLC } else { 0 }
    }

    fn swizzle_bit(self) -> u32 {
        if self == Self::ThScope {
            1 << 6
        } else {
            1 << 3
        }
    }
}

impl Processor {
    /// How its cache-policy operands are read.
    pub fn cache_encoding(self) -> CacheEncoding {
        if self.family().facts().gfx940_spellings {
            return CacheEncoding::Sc;
        }
        self.generation().facts().cache_encoding
    }
}

#[cfg(test)]
mod tests {
    use super::CacheEncoding::*;
    use super::*;

    #[test]
    fn a_policy_is_never_narrowed_by_an_encoding() {
        for encoding in [Glc, GlcDlc, Sc, ThScope] {
            for bits in 0..32 {
                let policy = Sc.decode(bits | VOLATILE);
                let again = encoding.decode(encoding.encode(policy));
                assert!(again.scope >= policy.scope);
                assert_eq!(
                    CachePolicy {
                        scope: policy.scope,
                        ..again
                    },
                    policy
                );
            }
        }
    }

    #[test]
    fn an_atomic_keeps_its_scope_and_never_asks_for_the_old_value() {
        assert_eq!(ThScope.encode_atomic(Sc.decode_atomic(SC0)), 0b10_000);
        assert_eq!(ThScope.encode_atomic(Sc.decode_atomic(SC1 | SLC)), 0b11_010);
        assert_eq!(Sc.encode_atomic(ThScope.decode_atomic(0b11_001)), SC1);
        assert_eq!(Glc.encode_atomic(Sc.decode_atomic(SC1)), 0);
    }

    #[test]
    fn cdna3s_device_scope_moves_to_the_field_of_gfx12() {
        assert_eq!(ThScope.encode(Sc.decode(SC1 | SLC)), 0b10_001);
        assert_eq!(ThScope.encode(Sc.decode(1 << 3)), 1 << 6);
    }
}
