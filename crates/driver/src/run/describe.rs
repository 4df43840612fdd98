//! Turns what a run found into diagnostics at the user's own lines.

use std::collections::HashMap;

use itertools::Itertools;
use wavegate_check::Locator;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Processor;
use wavegate_sim::{Hazard, NOT_SIMULATED, Related, Site};

use crate::load::Ir;

/// Without source lines to fold them by, no more hazards of one cause in one function are shown.
const MAX_UNPLACED: usize = 4;

pub(super) struct Describer<'a> {
    ir: &'a Ir,
    locator: Locator<'a>,
    processor: Processor,
}

impl<'a> Describer<'a> {
    pub fn new(ir: &'a Ir, processor: Processor) -> Self {
        Self {
            ir,
            locator: Locator::new(&ir.module, &ir.name),
            processor,
        }
    }

    fn at(&self, diagnostic: Diagnostic, site: Site) -> Diagnostic {
        let diagnostic = diagnostic.with_target(self.processor.name());
        let mut placed = match self.ir.module.function(site.function) {
            Some(function) => self.locator.at_inst(diagnostic, function, site.inst),
            None => diagnostic,
        };
        self.ir.finish(std::slice::from_mut(&mut placed));
        placed
    }

    /// The line that a diagnostic at `site` would show.
    fn place(&self, site: Site) -> String {
        let placed = self.at(NOT_SIMULATED.error(""), site);
        placed.place().map(ToString::to_string).unwrap_or_default()
    }

    /// The file, line and column of `site` and of each call that inlined it, from the innermost.
    fn frames(&self, site: Site) -> Vec<String> {
        let module = &self.ir.module;
        let frames = module
            .function(site.function)
            .map(|function| module.frames(&function.insts[site.inst]));
        let spell = |frame: wavegate_ir::SourceLocation| {
            wavegate_diagnostic::Location::new(frame.file, frame.line, frame.column).to_string()
        };
        frames.into_iter().flatten().map(spell).collect()
    }

    /// The calls that lead to the line `shown` of `site`, inlined or not, from the innermost.
    fn callers(&self, site: Site, calls: &[Site], shown: &str) -> Vec<String> {
        let mut all = self.frames(site);
        for &call in calls {
            let frames = self.frames(call);
            all.extend(if frames.is_empty() {
                vec![self.place(call)]
            } else {
                frames
            });
        }
        let own = all
            .iter()
            .position(|frame| frame == shown)
            .map_or(0, |position| position + 1);
        all.split_off(own).into_iter().dedup().collect()
    }

    fn related(&self, related: &Related) -> String {
        let place = self.place(related.site);
        let mut note = format!("the {} is at {place}", related.what);
        for caller in self.callers(related.site, &[], &place) {
            note += &format!(", called from {caller}");
        }
        match (related.group, related.wave) {
            (Some([x, y, z]), Some(wave)) => {
                format!("{note}, in workgroup {x},{y},{z}, wave {wave}")
            }
            (None, Some(wave)) => format!("{note}, in wave {wave}"),
            (_, None) => note,
        }
    }

    fn hazard(&self, hazard: &Hazard) -> Diagnostic {
        let Hazard {
            kind,
            message,
            group: [x, y, z],
            wave,
            lane,
            ..
        } = hazard;
        let message = format!("{message} (workgroup {x},{y},{z}, wave {wave}, lane {lane})");
        let mut diagnostic = kind
            .code
            .finding(hazard.severity, message)
            .with_help(kind.help);
        diagnostic
            .notes
            .extend(hazard.related.iter().map(|related| self.related(related)));
        let used = |site| format!("its value is used at {}", self.place(site));
        diagnostic.notes.extend(hazard.used_at.map(used));
        let callers = self.callers(hazard.site, &hazard.callers, &self.place(hazard.site));
        if !callers.is_empty() {
            diagnostic
                .notes
                .push(format!("called from {}", callers.join(", from ")));
        }
        self.at(diagnostic, hazard.site)
    }

    /// Folds the hazards of one cause that come from the same lines, as those of an unrolled loop do.
    pub fn hazards(&self, hazards: &[Hazard]) -> Vec<Diagnostic> {
        let mut folded: Vec<(Diagnostic, usize)> = Vec::new();
        let mut shown: HashMap<_, Vec<usize>> = HashMap::new();
        for hazard in hazards {
            let frames = self.frames(hazard.site);
            let most = if frames.is_empty() { MAX_UNPLACED } else { 1 };
            let callers: Vec<_> = hazard
                .callers
                .iter()
                .flat_map(|&call| self.frames(call))
                .collect();
            let key = (
                hazard.kind.code.name,
                hazard.severity,
                hazard.site.function,
                frames,
                callers,
            );
            let same = shown.entry(key).or_default();
            match same.get(most - 1) {
                Some(&last) => folded[last].1 += 1,
                None => {
                    same.push(folded.len());
                    folded.push((self.hazard(hazard), 0));
                }
            }
        }
        let counted = |(diagnostic, repeats): (Diagnostic, usize)| match repeats {
            0 => diagnostic,
            1 => diagnostic.with_note("the same at one more instruction"),
            _ => diagnostic.with_note(format!("the same at {repeats} more instructions")),
        };
        folded.into_iter().map(counted).collect()
    }

    /// The first of `all` is what the kernel executed.
    pub fn not_simulated(&self, all: &[(String, Site)]) -> Diagnostic {
        let (what, site) = &all[0];
        let mut diagnostic = NOT_SIMULATED.error(format!("{what} is not simulated"));
        let other =
            |(what, site): &(String, Site)| format!("nor is {what} at {}", self.place(*site));
        diagnostic.notes.extend(all[1..].iter().map(other));
        self.at(diagnostic, *site)
    }
}
