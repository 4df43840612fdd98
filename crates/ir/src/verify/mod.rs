//! The faults for which LLVM's parser or verifier refuses well-formed text.
//!
//! Checked: names, the type of every operand and result, casts, calls, `phi` nodes against their block's
//! predecessors, dominance, orderings, alignments, the visibility of local symbols and the required fields of
//! debug nodes. Not checked: attributes, the rest of metadata, and what depends on LLVM's version, such as the signatures of intrinsics.

mod flow;
mod metadata;
mod typing;

use crate::{GlobalId, InstId, Module, Span};

/// What kind of rule a [`Fault`] breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// A name is undefined or defined twice, or its definition is not complete or consistent.
    Name,
    /// A value has the wrong type.
    Type,
    /// Control flow and values do not agree.
    Flow,
}

/// Something that LLVM refuses in every version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// Its kind.
    pub kind: FaultKind,
    /// Where it is.
    pub span: Span,
    /// What is wrong.
    pub message: String,
    /// The function that holds it.
    pub function: Option<GlobalId>,
    /// The instruction that holds it, where that is known.
    pub inst: Option<InstId>,
}

/// A module without faults: its names are defined, it is well-typed, and it is in SSA form.
#[derive(Clone, Copy, Debug)]
pub struct Verified<'m>(&'m Module);

impl<'m> Verified<'m> {
    /// The module, for as long as it lives.
    pub fn module(self) -> &'m Module {
        self.0
    }
}

impl std::ops::Deref for Verified<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.0
    }
}

impl Module {
    /// The module as [`Verified`], or its faults in the order of the text. Only the first call does any work.
    pub fn verified(&self) -> Result<Verified<'_>, &[Fault]> {
        let faults = self.verdict.get_or_init(|| find_faults(self));
        if faults.is_empty() {
            Ok(Verified(self))
        } else {
            Err(faults)
        }
    }
}

/// Every fault of `module`, in the order of the text.
pub fn verify(module: &Module) -> Vec<Fault> {
    module.verified().err().unwrap_or_default().to_vec()
}

fn find_faults(module: &Module) -> Vec<Fault> {
    let mut faults = module.faults.clone();
    for function in module.definitions() {
        let mut report = |kind, inst: InstId, message| {
            let span = function.insts[inst].span;
            faults.push(Fault {
                kind,
                span,
                message,
                function: Some(function.id),
                inst: Some(inst),
            });
        };
        let mut mistyped = rustc_hash::FxHashSet::default();
        for (id, inst) in &function.insts {
            let Err(message) = typing::check(module, function, inst) else {
                continue;
            };
            // The users of a mistyped value only repeat its fault.
            let mut is_echo = false;
            inst.op
                .for_each_operand(|operand| is_echo |= mistyped.contains(&operand.value));
            if !is_echo {
                mistyped.insert(crate::Value::Inst(id));
                report(FaultKind::Type, id, message);
            }
        }
        flow::check(module, function, |inst, message| {
            report(FaultKind::Flow, inst, message)
        });
    }
    for node in module.metadata.values() {
        faults.extend(metadata::check(module, node).map(|message| Fault {
            kind: FaultKind::Name,
            span: node.span,
            message,
            function: None,
            inst: None,
        }));
    }
    faults.sort_by_key(|fault| fault.span);
    faults
}
