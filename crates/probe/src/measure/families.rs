//! Measures the constructs that are no calls of intrinsics, a family at a time.

use itertools::Itertools;
use wavegate_table::{Construct, ModuleProbe, Op, Outcome, Row};

use super::survey::{Grouping, Question, Survey};
use crate::constructs;
use crate::error::Result;

/// A contradiction casts doubt on this many neighbouring cases, and not on the whole of a large family.
const NEIGHBOURHOOD: usize = 10;

/// The entry of one family of constructs.
pub(super) fn family(survey: &mut Survey, constructs: &[Construct]) -> Result<Op> {
    let name = constructs[0].family();
    let count = survey.subtargets.all.len();
    let mut questions = Vec::new();
    let mut probes_of = Vec::new();
    for (index, construct) in constructs.iter().enumerate() {
        let fragments = constructs::fragments(construct);
        // A row says nothing of each single probe behind it, so it can only be checked if there is one.
        let is_usable = survey.trusts_guide() || fragments.len() == 1;
        let row = |op: &Op| {
            // A table leaves out the candidates that its assembler takes nowhere.
            let was_refused =
                matches!(construct, Construct::Mnemonic(name) if !constructs::is_alias(name));
            let refusal = || op.subtargets.iter().map(|_| Some(Outcome::Error)).collect();
            op.constructs
                .get(&construct.case())
                .cloned()
                .or_else(|| was_refused.then(refusal))
        };
        let recorded = survey.recorded(&name, row).filter(|_| is_usable);
        probes_of.push(fragments.len());
        questions.extend(fragments.into_iter().map(|fragment| Question {
            probe: fragment.into(),
            grouping: grouping(construct),
            op: index / NEIGHBOURHOOD,
            base: None,
            hopeful: false,
            is_first: false,
            recorded: recorded.clone(),
        }));
    }
    let mut rows = survey.rows(questions)?.into_iter();
    let mut op = Op {
        name,
        subtargets: survey.subtargets.shared(),
        ..Op::default()
    };
    for (construct, probes) in constructs.iter().zip(probes_of) {
        let own = rows.by_ref().take(probes).collect_vec();
        // `Outcome::Ok` sorts first.
        let best = |index| -> Option<Outcome> { own.iter().filter_map(|row| row.at(index)).min() };
        let row: Row = (0..count).map(best).collect();
        if row.works_somewhere() || !matches!(construct, Construct::Mnemonic(_)) {
            op.constructs.insert(construct.case(), row);
        }
    }
    Ok(op)
}

/// The subtargets that are expected to answer alike for `construct`.
fn grouping(construct: &Construct) -> Grouping {
    match construct {
        Construct::Mnemonic(_)
        | Construct::AsmRegister(_)
        | Construct::AsmModifier { .. }
        | Construct::Feature(_)
        | Construct::Module(ModuleProbe::XnackMismatch | ModuleProbe::SrameccMismatch)
        | Construct::Atomic {
            space: 5,
            aligned: true,
            ..
        } => Grouping::Everywhere,
        Construct::Asm(_) | Construct::Call(_) => Grouping::EquivalenceClass,
        Construct::Atomic {
            space: 0 | 1 | 3 | 7,
            aligned: true,
            ..
        }
        | Construct::AsmOperand { .. }
        | Construct::AsmClobber(_)
        | Construct::Module(_) => Grouping::Family,
        _ => Grouping::Generation,
    }
}
