//! One lane's loads and stores, in any address space, with the hazards that they meet.

use std::sync::atomic::Ordering::Relaxed;

use wavegate_ir::space;

use crate::group::Group;
use crate::lds::{Conflict, Writer};
use crate::report::{Access, HazardKind};
use crate::wave::Wave;

/// The flat addresses at which LDS and the stack appear.
pub(crate) const LDS_APERTURE: u64 = 1 << 48;
pub(crate) const STACK_APERTURE: u64 = 2 << 48;

/// A byte address in one kind of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Address {
    Global(u64),
    Lds(u32),
    Stack(u32),
    /// Outside a buffer's range: it reads as zero and takes no write.
    Nowhere,
}

impl Address {
    #[inline]
    pub fn of(space: u32, pointer: u64) -> Self {
        match (space, pointer & !0xFFFF_FFFF) {
            (space::LDS, _) | (space::FLAT, LDS_APERTURE) => Self::Lds(pointer as u32),
            (space::PRIVATE, _) | (space::FLAT, STACK_APERTURE) => Self::Stack(pointer as u32),
            _ => Self::Global(pointer),
        }
    }
}

impl Group<'_> {
    /// The value of `length` bytes, at most 8, and whether it comes from uninitialised LDS.
    #[inline]
    pub fn load(
        &mut self,
        wave: &Wave,
        lane: usize,
        address: Address,
        length: usize,
        is_atomic: bool,
    ) -> (u64, bool) {
        match address {
            Address::Global(at) => {
                if let Some(bytes) = self.global.bytes(at, length, self.number + 1, false) {
                    return (
                        bytes
                            .iter()
                            .rev()
                            .fold(0, |value, byte| value << 8 | u64::from(byte.load(Relaxed))),
                        false,
                    );
                }
            }
            Address::Lds(at) if u64::from(at) + length as u64 <= self.lds.size() => {
                let (value, is_defined, conflict) =
                    self.lds.read(wave, lane, at as usize, length, is_atomic);
                self.conflict(wave.access(lane), "reads", at, conflict);
                self.has_taint |= !is_defined;
                return (value, !is_defined && conflict.is_none());
            }
            Address::Stack(at) if u64::from(at) + length as u64 <= wave.stack_top.into() => {
                let bytes = wave.stacks[lane][at as usize..][..length].iter().rev();
                return bytes.fold((0, false), |sum, byte| {
                    (sum.0 << 8 | u64::from(byte.0), sum.1 | byte.1)
                });
            }
            _ => {}
        }
        self.out_of_bounds(wave.access(lane), "read", address, length);
        (0, false)
    }

    /// Stores the low `length` bytes of `value`. `origin` is the read of uninitialised LDS that it comes from.
    #[inline]
    pub fn store(
        &mut self,
        wave: &mut Wave,
        lane: usize,
        address: Address,
        length: usize,
        (value, origin): (u64, Option<Access>),
        writer: Writer,
    ) {
        match address {
            Address::Global(at) => {
                if let Some(bytes) = self.global.bytes(at, length, self.number + 1, true) {
                    bytes
                        .iter()
                        .zip(value.to_le_bytes())
                        .for_each(|(byte, value)| byte.store(value, Relaxed));
                    if let Some(read) = origin {
                        let message = || {
                            "this stores a value that comes from LDS which nothing has written"
                                .into()
                        };
                        self.report(
                            HazardKind::Uninitialised,
                            wave.access(lane),
                            Some(("read", read)),
                            message,
                        );
                    }
                    return;
                }
            }
            Address::Lds(at) if u64::from(at) + length as u64 <= self.lds.size() => {
                let conflict = self.lds.write(
                    wave,
                    lane,
                    at as usize,
                    length,
                    (value, origin.is_none()),
                    writer,
                );
                return self.conflict(wave.access(lane), "writes", at, conflict);
            }
            Address::Stack(at) if u64::from(at) + length as u64 <= wave.stack_top.into() => {
                let bytes = wave.stacks[lane][at as usize..][..length].iter_mut();
                return bytes
                    .zip(value.to_le_bytes())
                    .for_each(|(byte, value)| *byte = (value, origin.is_some()));
            }
            _ => {}
        }
        self.out_of_bounds(wave.access(lane), "write", address, length);
    }

    #[inline]
    fn conflict(&mut self, access: Access, verb: &str, at: u32, conflict: Option<Conflict>) {
        let Some((kind, what, other)) = conflict else {
            return;
        };
        self.report(kind, access, Some((what, other)), || match kind {
            HazardKind::CopyInFlight => {
                format!("this {verb} LDS address {at} before a wait has covered the copy that writes it")
            }
            _ => {
                format!("this {verb} LDS address {at}, and no barrier orders it after another wave's {what}")
            }
        });
    }

    #[cold]
    fn out_of_bounds(&mut self, access: Access, what: &str, address: Address, length: usize) {
        let global = self.global;
        let lds = self.lds.size();
        let place = || match address {
            Address::Global(at) => match global.nearest(at) {
                Some((array, offset)) => {
                    format!(
                        "at offset {offset} of {}, which has {} bytes",
                        array.name,
                        array.len()
                    )
                }
                None => format!("at address {at:#x}, which is in no array"),
            },
            Address::Lds(at) => format!("at LDS address {at}, and the allocation has {lds} bytes"),
            Address::Stack(at) => format!("at stack address {at}, beyond every `alloca`"),
            Address::Nowhere => String::new(),
        };
        if address != Address::Nowhere {
            self.report(HazardKind::OutOfBounds, access, None, || {
                format!("this {what} of {length} bytes is {}", place())
            });
        }
    }
}
