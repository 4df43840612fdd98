//! A workgroup's LDS.

use std::ops::Range;

use super::span::{Data, Span, gather, scatter};
use crate::bits::bits;
use crate::group::Group;
use crate::observers::Touch;
use crate::observers::lds_race::{self, Shadow};
use crate::observers::undefined::UNWRITTEN_LDS;
use crate::report::Origin;
use crate::wave::Wave;

#[derive(Default)]
pub(crate) struct Lds {
    pub bytes: Vec<u8>,
    pub shadow: Shadow,
    /// The undefined bits of each byte, where its last write says that it has some.
    undefined: Vec<Option<(u8, Origin)>>,
    /// A count that rises when a byte changes, as long as `counts_changes` is set.
    pub changes: u64,
    pub counts_changes: bool,
}

impl Lds {
    pub fn reset(&mut self, size: u32, finds_hazards: bool) {
        self.bytes.clear();
        self.bytes.resize(size as usize, 0);
        self.shadow.reset(if finds_hazards { size } else { 0 });
        self.counts_changes = false;
    }

    /// Whether `lane` writes to `addresses` what they already hold.
    fn is_unchanged(
        bytes: &[u8],
        span: &Span,
        data: &Data,
        lane: usize,
        mut addresses: Range<u32>,
    ) -> bool {
        addresses.all(|at| bytes[at as usize] == data.byte(span, lane, at - span.offsets[lane]))
    }

    /// Marks what the lanes of `span` have read of unwritten or undefined bytes.
    #[cold]
    fn undefine_read(&self, wave: &Wave, span: &Span, data: &mut Data) {
        for lane in bits(span.mask) {
            for index in 0..span.bytes {
                let address = span.offsets[lane] + index;
                let write = self.shadow.last_write(address);
                let undefined = if write.is_none() {
                    Some((u8::MAX, wave.origin(&UNWRITTEN_LDS)))
                } else if write.touch().wrote_undefined_bytes() {
                    self.undefined[address as usize]
                } else {
                    None
                };
                if let Some(undefined) = undefined {
                    data.undefine_byte(span, lane, index, undefined);
                }
            }
        }
    }

    #[cold]
    fn undefine_written(&mut self, span: &Span, data: &Data) {
        self.undefined
            .resize(self.undefined.len().max(self.bytes.len()), None);
        for lane in bits(span.mask) {
            for index in 0..span.bytes {
                self.undefined[(span.offsets[lane] + index) as usize] =
                    data.undefined_byte(span, lane, index);
            }
        }
    }
}

vectorised! {
    pub(super) fn load(wave: &Wave, group: &mut Group, span: &Span, touch: Touch, data: &mut Data) {
        let lds = &mut group.shared.lds;
        gather(&lds.bytes[..], span, data);
        if !group.launch.finds_hazards {
            return;
        }
        let reading = lds.shadow.read(wave, span, touch);
        // A race goes first, since it is why the bytes are not written yet.
        if !reading.conflicts.is_empty() || !group.worker.seeks_overwrites() {
            lds_race::judge_read(wave, group, span, touch, reading.conflicts, data);
        }
        if reading.suspect != 0 {
            group.shared.lds.undefine_read(wave, &Span { mask: reading.suspect, ..*span }, data);
        }
    }
}

vectorised! {
    /// `copy` is the id of the copy that writes, if one does.
    pub(super) fn store(wave: &Wave, group: &mut Group, span: &Span, touch: Touch, copy: Option<u32>, data: &Data) {
        let lds = &mut group.shared.lds;
        let mut touch = touch;
        let mut conflicts = Vec::new();
        if group.launch.finds_hazards {
            if !data.is_defined() {
                touch = touch.of_undefined_bytes();
                lds.undefine_written(span, data);
            }
            let is_unchanged = |lane, addresses| Lds::is_unchanged(&lds.bytes, span, data, lane, addresses);
            conflicts = lds.shadow.write(wave, span, touch, copy, &is_unchanged);
        }
        if lds.counts_changes {
            let changes = |lane: usize| {
                let start = span.offsets[lane];
                !Lds::is_unchanged(&lds.bytes, span, data, lane, start..start + span.bytes)
            };
            lds.changes += u64::from(bits(span.mask).any(changes));
        }
        scatter(&mut lds.bytes[..], span, data);
        if !conflicts.is_empty() {
            lds_race::judge_write(wave, group, span, touch, &conflicts);
        }
    }
}
