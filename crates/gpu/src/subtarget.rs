//! A processor together with its wave size.

use std::fmt;

use crate::{Processor, Wave};

/// A processor running at one wave size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subtarget {
    /// The processor.
    pub processor: Processor,
    /// The wave size.
    pub wave: Wave,
}

impl Subtarget {
    /// `processor` at its default wave size.
    pub fn default_of(processor: Processor) -> Self {
        Self {
            processor,
            wave: processor.default_wave(),
        }
    }

    /// `processor` at each wave size that it has, the default first.
    pub fn all_of(processor: Processor) -> impl Iterator<Item = Self> {
        processor
            .waves()
            .iter()
            .map(move |&wave| Self { processor, wave })
    }
}

impl fmt::Display for Subtarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.processor, self.wave.lanes())
    }
}
