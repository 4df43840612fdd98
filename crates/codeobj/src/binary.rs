//! What one executable, library or code object holds for each target.

use std::collections::{BTreeMap, BTreeSet};

use crate::code_object::CodeObject;
use crate::error::Result;
use crate::limits::{self, at_most};
use crate::{Body, Resources, TargetId};

/// The GPU code of one executable, library or code object.
#[derive(Clone, Debug, Default)]
pub struct Binary {
    /// The code for each target id.
    pub targets: BTreeMap<TargetId, TargetCode>,
    /// The parts that may hold more code, and could not be opened.
    pub unread: BTreeSet<Unread>,
}

/// All the code of a binary for one target id.
#[derive(Clone, Debug, Default)]
pub struct TargetCode {
    /// The kernels by symbol. Templates repeat one in many code objects.
    pub kernels: BTreeMap<String, Kernel>,
    /// The code object versions, such as 5.
    pub versions: BTreeSet<u8>,
    /// Whether some of the code is still bitcode or SPIR-V, whose kernels are not listed.
    pub has_ir: bool,
}

/// One kernel for one target.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// What its machine code does.
    pub body: Body,
    /// What it needs, if the metadata says.
    pub resources: Option<Resources>,
}

/// A container that could not be opened.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    /// The code is in kpack archives at these paths, from the binary's folder, and none is there.
    Kpack(Vec<String>),
    /// A form that this reader does not know, such as `a compressed bundle of version 9`.
    Form(String),
}

impl Binary {
    /// Whether it has no sign of AMD GPU code.
    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.unread.is_empty()
    }

    /// The targets, from the oldest generation.
    pub fn targets_in_order(&self) -> impl Iterator<Item = (&TargetId, &TargetCode)> {
        let mut targets: Vec<_> = self.targets.iter().collect();
        targets.sort_by_key(|(id, _)| id.major_version().unwrap_or(u32::MAX));
        targets.into_iter()
    }

    /// The symbols of the kernels that do work on some target.
    pub fn working_kernels(&self) -> BTreeSet<&str> {
        let kernels = self.targets.values().flat_map(|code| &code.kernels);
        kernels
            .filter(|(_, kernel)| kernel.body == Body::Works)
            .map(|(name, _)| name.as_str())
            .collect()
    }

    pub(crate) fn add(&mut self, object: CodeObject) -> Result<()> {
        let code = self.code_for(object.target)?;
        code.versions.insert(object.version);
        for (name, kernel) in object.kernels {
            let known = code.kernels.get(&name);
            if known.is_none_or(|known| known.body < kernel.body) {
                code.kernels.insert(name, kernel);
            }
        }
        Ok(())
    }

    pub(crate) fn add_ir(&mut self, target: TargetId) -> Result<()> {
        self.code_for(target)?.has_ir = true;
        Ok(())
    }

    fn code_for(&mut self, target: TargetId) -> Result<&mut TargetCode> {
        let count = self.targets.len() as u64;
        at_most(limits::TARGETS, "the number of targets", count)?;
        Ok(self.targets.entry(target).or_default())
    }
}

impl Kernel {
    /// Whether it only traps, or does nothing though it `works_elsewhere`, on another target.
    pub fn is_stub(&self, works_elsewhere: bool) -> bool {
        match self.body {
            Body::Trap => true,
            Body::Empty | Body::NeverEnds => works_elsewhere,
            Body::Works => false,
        }
    }
}
