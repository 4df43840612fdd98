//! What a kernel prints, and the text of its failed assertions.
//!
//! A message is a list of 64-bit words, as ROCm's device library builds it (`ockl/src/services.cl`): a control
//! word, the format, and the arguments, with each string in place. Where that library is linked in, the words
//! arrive through `hostcall`; where its functions are only declared, `calls` stands in for them.

mod calls;
mod format;
pub(crate) mod hostcall;

pub(crate) use calls::decode;
use rustc_hash::FxHashMap;

use crate::group::Group;
use crate::report::Ran;

/// No more of a launch's output is kept.
const MAX_PRINTED_BYTES: usize = 64 << 20;
/// The bit of the control word that sends a message to standard error.
const TO_STDERR: u64 = 1;

/// A whole message.
pub(crate) struct Message {
    text: String,
    is_error: bool,
}

impl Message {
    /// Its text, if it is what a failed assertion prints.
    pub fn assertion(&self) -> Option<&str> {
        self.is_error.then(|| self.text.trim())
    }
}

#[derive(Default)]
pub(crate) struct Printer {
    pub text: String,
    /// The messages that have begun and not ended, by id.
    open: FxHashMap<u64, Vec<u64>>,
    begun: u64,
}

impl Group<'_> {
    /// Starts a message, and returns its id.
    fn begin_message(&mut self) -> Ran<u64> {
        self.worker.need_order()?;
        self.worker.changes += 1;
        self.worker.printer.begun += 1;
        Ok(self.worker.printer.begun)
    }

    fn append_to_message(&mut self, id: u64, words: impl IntoIterator<Item = u64>) {
        self.worker
            .printer
            .open
            .entry(id)
            .or_default()
            .extend(words);
    }

    /// Prints a message, and returns its length.
    fn end_message(&mut self, id: u64) -> u64 {
        let printer = &mut self.worker.printer;
        let words = printer.open.remove(&id).unwrap_or_default();
        let Some((control, rest)) = words.split_first() else {
            return 0;
        };
        let text = format::format(rest);
        if printer.text.len() < MAX_PRINTED_BYTES {
            printer.text.push_str(&text);
            if printer.text.len() >= MAX_PRINTED_BYTES {
                printer
                    .text
                    .push_str("\n(the rest of what the kernel printed is left out)\n");
            }
        }
        let length = text.len() as u64;
        let last = &mut self.shared.last_message;
        // The first failure is the one that a trap reports.
        if last.as_ref().is_none_or(|last| !last.is_error) {
            *last = Some(Message {
                text,
                is_error: control & TO_STDERR != 0,
            });
        }
        length
    }
}
