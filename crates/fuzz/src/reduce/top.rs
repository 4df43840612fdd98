//! Changes outside the instructions: globals, parameters, attributes and metadata.

use rustc_hash::FxHashSet;
use wavegate_ir::{Module, Span, Value};

use super::{Change, deletion, values};

fn lines(module: &Module) -> impl Iterator<Item = (Span, &str)> {
    module
        .source()
        .split_inclusive('\n')
        .scan(0, |start, line| {
            let span = Span::new(*start, *start + line.trim_end().len() as u32);
            let text = line.trim();
            *start += line.len() as u32;
            Some((span, text))
        })
}

/// The part of `span` from the first of `marks` that no string holds.
fn tail(module: &Module, span: Span, marks: &[&str]) -> Option<Span> {
    let text = module.text(span);
    let is_outside_strings = |at: &usize| text[..*at].matches('"').count().is_multiple_of(2);
    let at = marks
        .iter()
        .filter_map(|mark| {
            text.match_indices(mark)
                .map(|found| found.0)
                .find(is_outside_strings)
        })
        .min()?;
    Some(Span::new(span.start + at as u32, span.end))
}

/// Drops every comment; and, as one change, every node, attachment and debug record.
pub(super) fn all_metadata(module: &Module) -> Vec<Change> {
    let comments = lines(module).filter_map(|(span, _)| tail(module, span, &[";"]));
    let nodes = lines(module)
        .filter(|(_, text)| {
            text.starts_with('!') || text.starts_with("#dbg_") || text.contains("@llvm.dbg.")
        })
        .map(|(span, _)| span);
    let owners = module
        .definitions()
        .flat_map(|function| function.insts.values().map(|inst| inst.span))
        .chain(module.variables().map(|(id, _)| module.globals[id].span));
    let attached = owners.filter_map(|span| tail(module, span, &[", !"]));
    let on_functions = module.functions().flat_map(|function| {
        module.globals[function.id]
            .attachments
            .iter()
            .map(|attachment| attachment.span)
    });
    vec![
        comments.flat_map(deletion).collect(),
        nodes
            .chain(attached)
            .chain(on_functions)
            .flat_map(deletion)
            .collect(),
    ]
}

/// Drops a function or a variable that no other function names.
pub(super) fn globals(module: &Module) -> Vec<Change> {
    let mut named = FxHashSet::default();
    for function in module.definitions() {
        let mut found: Vec<_> = function
            .calls()
            .filter_map(|(.., call)| call.direct_callee())
            .collect();
        function.insts.values().for_each(|inst| {
            inst.op
                .for_each_operand(|operand| module.globals_in(operand, &mut found))
        });
        named.extend(found.into_iter().filter(|&id| id != function.id));
    }
    module
        .globals
        .iter()
        .filter(|(id, global)| !named.contains(id) && !global.span.is_empty())
        .map(|(_, global)| deletion(global.span))
        .collect()
}

/// Drops a kernel's parameter that is not used, with one comma.
pub(super) fn parameters(module: &Module) -> Vec<Change> {
    let mut changes = Vec::new();
    for function in module.kernels() {
        let uses = values::uses(function);
        let params = &function.params;
        for (index, param) in params
            .iter()
            .enumerate()
            .filter(|(index, _)| !uses.contains_key(&Value::Param(*index as u32)))
        {
            changes.push(deletion(
                match (params.get(index + 1), index.checked_sub(1)) {
                    (Some(next), _) => Span::new(param.span.start, next.span.start),
                    (None, Some(before)) => Span::new(params[before].span.end, param.span.end),
                    (None, None) => param.span,
                },
            ));
        }
    }
    changes
}

/// Drops a reference to an attribute group, or the attributes of a parameter.
pub(super) fn attributes(module: &Module) -> Vec<Change> {
    let references = lines(module)
        .filter(|(_, text)| !text.starts_with("attributes"))
        .filter_map(|(span, _)| {
            let rest = tail(module, span, &[" #"])?;
            let digits = module.text(rest)[2..]
                .bytes()
                .take_while(u8::is_ascii_digit)
                .count();
            Some(deletion(Span::new(
                rest.start,
                rest.start + 2 + digits as u32,
            )))
        });
    let params = module
        .functions()
        .flat_map(|function| &function.params)
        .filter(|param| !param.span.is_empty());
    let bare = params.map(|param| {
        vec![(
            param.span,
            format!("{} {}", module.type_name(param.ty), module.text(param.name))
                .trim_end()
                .to_owned(),
        )]
    });
    references.chain(bare).collect()
}

/// Drops one attribute of a group.
pub(super) fn attribute_entries(module: &Module) -> Vec<Change> {
    let entries = module
        .attribute_groups
        .values()
        .flat_map(|group| module.attributes(group.attributes));
    entries
        .map(|entry| {
            deletion(Span::new(
                entry.span.start.saturating_sub(1),
                entry.span.end,
            ))
        })
        .collect()
}

/// Drops one line that is neither code nor the triple.
pub(super) fn other_lines(module: &Module) -> Vec<Change> {
    let used: FxHashSet<&str> = lines(module)
        .filter(|(_, text)| !text.starts_with("attributes"))
        .flat_map(|(_, text)| text.split([' ', ',']))
        .collect();
    let is_spare = |text: &str| match text.strip_prefix("attributes ") {
        Some(group) => !used.contains(group.split(' ').next().unwrap_or_default()),
        None => {
            text.contains(" = type ")
                || [
                    "!",
                    "$",
                    "source_filename",
                    "target datalayout",
                    "module asm",
                    "uselistorder",
                ]
                .iter()
                .any(|start| text.starts_with(start))
        }
    };
    lines(module)
        .filter(|(_, text)| is_spare(text))
        .map(|(span, _)| deletion(span))
        .collect()
}
