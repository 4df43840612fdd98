//! Turns inline assembly that cannot stay into the IR and the intrinsics that do the same on the
//! original target. The passes then port those like any others.

mod alu;
mod convert;
mod lifter;
mod matrix;
mod memory;

use rustc_hash::FxHashSet;
use wavegate_amdgpu::asm::{Assembly, Kind, Role, Special, Statement, Term};
use wavegate_amdgpu::intrinsic::{Intrinsic, LaneOp};
use wavegate_check::Locator;
use wavegate_diagnostic::Diagnostic;
use wavegate_ir::build::{Ty, Val};
use wavegate_ir::{InlineAsm, Module, Span};

use crate::proof::Proof;
use crate::rewriter::{Rewriter, own_fault};
use crate::{Copies, Fp8, Port, Refusal, Site};
use lifter::Lifter;

/// A module whose assembly has been lifted.
pub(crate) struct Lifted<'a> {
    pub module: Module,
    pub changes: Vec<Diagnostic>,
    locator: Locator<'a>,
    /// Each call that was replaced, in the order of the text.
    edits: Vec<Edit>,
}

struct Edit {
    /// The call in the original.
    span: Span,
    /// The lines that stand for it now.
    lines: std::ops::Range<u32>,
    /// How many lines the text has gained, up to and with this edit.
    shift: i32,
}

impl Lifted<'_> {
    /// Moves `diagnostics` of the lifted module to their places in the original.
    pub fn restore_places(&self, diagnostics: &mut [Diagnostic]) {
        for place in diagnostics.iter_mut().filter_map(|it| it.ir.as_mut()) {
            let begun = self
                .edits
                .partition_point(|edit| edit.lines.start <= place.line);
            match self.edits[..begun].last() {
                Some(edit) if edit.lines.contains(&place.line) => {
                    *place = self.locator.place(edit.span)
                }
                Some(edit) => place.line = place.line.saturating_add_signed(-edit.shift),
                None => {}
            }
        }
    }
}

/// `None` if there is nothing to lift. What cannot be lifted is left for the passes to refuse.
pub(crate) fn lift<'a>(
    module: &'a Module,
    mut port: Port<'a>,
) -> Result<Option<Lifted<'a>>, Refusal> {
    let mut calls = module.definitions().flat_map(|function| function.calls());
    if !calls.any(|(_, _, call)| call.asm().is_some()) {
        return Ok(None);
    }
    if port.is_ported && port.to.waves().contains(&port.original) {
        port.running = port.original;
    }
    let info = port.analyse(module)?;
    let mut r = Rewriter::new(&info, port, Proof::new(&info, port.original));
    let calls = r.open_calls();
    let assemblies: Vec<_> = calls
        .iter()
        .filter_map(|&site| Some((site, site.assembly()?)))
        .collect();
    let reroutes_copies = calls.iter().any(|&site| may_go_through_registers(&r, site));

    // M0 is followed from one call to the next, so its users are lifted all together or not at all.
    let mut lifts_m0 = FxHashSet::default();
    for (site, assembly) in &assemblies {
        if uses_m0(assembly) && must_go(&r, *site, assembly, reroutes_copies) {
            lifts_m0.insert(site.key().0);
        }
    }
    let mut edits: Vec<Edit> = Vec::new();
    let mut m0: Option<(Site, Val)> = None;
    for (site, assembly) in assemblies {
        let is_with_m0 = uses_m0(assembly) && lifts_m0.contains(&site.key().0);
        if !(is_with_m0 || must_go(&r, site, assembly, reroutes_copies)) {
            continue;
        }
        let is_same_block =
            |other: &Site| other.key().0 == site.key().0 && other.inst().block == site.inst().block;
        let known = m0.take().filter(|(setter, _)| is_same_block(setter));
        let mut held = known.map(|(_, value)| value);
        let count = replace(&mut r, site, assembly, &mut held);
        m0 = held.map(|value| (site, value));
        match count {
            Some(count) => {
                let span = site.inst().span;
                let before = edits.last().map_or(0, |edit| edit.shift);
                let start = r.line(site).saturating_add_signed(before);
                edits.push(Edit {
                    span,
                    lines: start..start + count as u32,
                    shift: before + count as i32 - module.text(span).lines().count() as i32,
                });
            }
            None if is_with_m0 && !r.is_illegal(site) => {
                r.refuse(site, "this assembly shares M0 with a copy that must be replaced, in a way that wavegate cannot follow");
            }
            None => {}
        }
    }
    let fixed = r.finish()?;
    if edits.is_empty() {
        return Ok(None);
    }
    Ok(Some(Lifted {
        module: wavegate_ir::parse(fixed.text).map_err(own_fault)?,
        changes: fixed.changes,
        locator: Locator::new(module, port.request.name),
        edits,
    }))
}

fn may_go_through_registers(r: &Rewriter, site: Site) -> bool {
    let size = match site.intrinsic() {
        Some(Intrinsic::Copy(_)) if r.port.request.copies == Copies::Registers => return true,
        Some(Intrinsic::Copy(copy)) => Some(copy.size),
        _ => site
            .assembly()
            .and_then(|it| Some(it.statements.iter().find_map(Statement::copy)?.size)),
    };
    size.is_some_and(|size| !r.port.to.direct_copy_sizes().contains(&size))
}

fn uses_m0(assembly: &Assembly) -> bool {
    let names_m0 = |it: &Statement| {
        it.operands
            .iter()
            .any(|it| it.term == Term::Special(Special::M0))
    };
    assembly
        .statements
        .iter()
        .any(|it| it.copy().is_some() || names_m0(it))
}

/// Whether the target lacks something of `assembly`, or would take it for something else.
fn must_go(r: &Rewriter, site: Site, assembly: &Assembly, reroutes_copies: bool) -> bool {
    let port = &r.port;
    let misreads_fp8 = port.changes_fp8_format() && port.request.fp8 == Fp8::Keep;
    let differs = |statement: &Statement| match &statement.kind {
        _ if statement
            .dpp()
            .is_some_and(|dpp| !port.to.has_dpp_control(dpp.control)) =>
        {
            true
        }
        Kind::Wait(_) => {
            port.changes_generation() || reroutes_copies && leaves_loads(port, statement)
        }
        Kind::Cache(_) => port.changes_generation() || port.changes_cache_encoding(),
        Kind::Memory(memory) => {
            let is_lacking =
                statement.copy().is_some() && !port.to.direct_copy_sizes().contains(&memory.size);
            let has_other_spelling = memory.policy != 0 || statement.copy().is_some();
            is_lacking
                || port.changes_generation()
                || has_other_spelling && port.changes_cache_encoding()
        }
        Kind::Lanes(LaneOp::Bpermute | LaneOp::Permute) => port.changes_generation(),
        Kind::Matrix(_) | Kind::Convert(_) => {
            misreads_fp8 && statement.properties().turns_on_fp8_format
        }
        _ => false,
    };
    let names_agprs = assembly.constraints.iter().any(|it| is_agpr(it.code));
    r.is_illegal(site)
        || names_agprs && !port.to.has_agprs()
        || assembly.statements.iter().any(differs)
}

fn leaves_loads(port: &Port, statement: &Statement) -> bool {
    lifter::waitcnt(port, statement).is_some_and(|wait| wait.vmcnt.is_some_and(|count| count > 0))
}

fn is_agpr(code: &str) -> bool {
    let is_numbered = |rest: &str| rest.starts_with(|c: char| c == '[' || c.is_ascii_digit());
    code == "a"
        || code
            .strip_prefix("{a")
            .is_some_and(|rest| is_numbered(rest.trim_start_matches("gpr")))
}

/// Replaces one call, and gives the number of lines that stand for it. `m0` is what M0 holds, if known.
fn replace(
    r: &mut Rewriter,
    site: Site,
    assembly: &Assembly,
    m0: &mut Option<Val>,
) -> Option<usize> {
    let inst = site.inst();
    let result = r.val(site.result());
    let is_unnamed = *result.ty() != Ty::Void && inst.name.is_empty();
    if is_unnamed
        || assembly.mismatch.is_some()
        || assembly.constraints.iter().any(|it| it.indirect)
    {
        return None;
    }
    let arguments: Vec<Val> = inst.as_call()?.args.iter().map(|&it| r.val(it)).collect();
    let mut asm = InlineAsm {
        constraints: without_agprs(&r.port, assembly),
        ..assembly.source.clone()
    };
    r.start_at(site);
    let port = r.port;
    let mut lifter = Lifter::new(&mut r.builder, &port, r.module, assembly, m0.take());
    let is_lifted = assembly
        .statements
        .iter()
        .all(|statement| lifter.statement(statement).is_some());
    let needs_call = if is_lifted {
        lifter.finish(&result, m0)
    } else {
        None
    };
    let change = match needs_call {
        Some(false) => return Some(r.replace(site, describe(assembly))),
        // Its operands still tie other instructions to this place.
        Some(true) => {
            asm.template.clear();
            describe(assembly)
        }
        None => {
            r.builder.take_instructions();
            asm.template = with_split_barriers(&port, assembly);
            if asm == *assembly.source {
                return None;
            }
            "this assembly is now spelt for the target".into()
        }
    };
    if *result.ty() != Ty::Void {
        r.builder.assign(&result);
    }
    r.builder
        .asm(result.ty().clone(), &asm, &Vec::from_iter(&arguments));
    Some(r.replace(site, change))
}

fn describe(assembly: &Assembly) -> String {
    let mut names: Vec<_> = assembly
        .statements
        .iter()
        .map(|it| format!("`{}`", it.name))
        .collect();
    names.dedup();
    if names.is_empty() {
        return "the operands of this assembly are now in VGPRs, since the target has no AGPRs"
            .into();
    }
    format!(
        "the assembly {} became IR that does the same",
        names.join(", ")
    )
}

/// The constraints, with VGPRs in the place of AGPRs where the target has none.
fn without_agprs(port: &Port, assembly: &Assembly) -> String {
    let texts = assembly.source.constraints.split(',');
    let respelt =
        texts
            .zip(&assembly.constraints)
            .filter_map(|(text, constraint)| match constraint.role {
                _ if port.to.has_agprs() || !is_agpr(constraint.code) => Some(text.to_owned()),
                Role::Clobber => None,
                _ if constraint.code == "a" => Some(text.replace('a', "v")),
                _ => Some(text.to_owned()),
            });
    respelt.collect::<Vec<_>>().join(",")
}

/// The template, with each `s_barrier` as a signal and a wait where the target has only those.
fn with_split_barriers(port: &Port, assembly: &Assembly) -> String {
    let template = &assembly.source.template;
    if !port.to.has_split_waits() {
        return template.clone();
    }
    let respelt = |line: &str| match line.trim() {
        "s_barrier" => "s_barrier_signal -1\n\ts_barrier_wait -1".to_owned(),
        _ => line.to_owned(),
    };
    template
        .split('\n')
        .map(respelt)
        .collect::<Vec<_>>()
        .join("\n")
}
