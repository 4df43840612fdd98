//! Changes that take an instruction away, and give its users something else.

use rustc_hash::FxHashMap;
use wavegate_ir::{Function, Inst, Module, Span, Value};

use super::{Change, deletion};

/// The text of each use of each value in `function`.
pub(super) fn uses(function: &Function) -> FxHashMap<Value, Vec<Span>> {
    let mut uses = FxHashMap::<_, Vec<_>>::default();
    for inst in function.insts.values() {
        inst.op
            .for_each_operand(|operand| uses.entry(operand.value).or_default().push(operand.span));
    }
    uses
}

/// What `change` makes of each instruction but the terminators, given its uses. The last comes first, since
/// it is the likeliest to have none.
fn for_each(
    module: &Module,
    change: impl Fn(&Function, &Inst, &[Span]) -> Option<Change>,
) -> Vec<Change> {
    let mut changes = Vec::new();
    for function in module.definitions() {
        let uses = uses(function);
        let inner = function
            .insts
            .iter()
            .filter(|(id, inst)| function.blocks[inst.block].last != *id);
        changes.extend(inner.filter_map(|(id, inst)| {
            change(
                function,
                inst,
                uses.get(&Value::Inst(id)).map_or(&[], Vec::as_slice),
            )
        }));
    }
    changes.reverse();
    changes
}

fn replaced(inst: &Inst, uses: &[Span], by: &str) -> Change {
    deletion(inst.span)
        .into_iter()
        .chain(uses.iter().map(|&span| (span, by.to_owned())))
        .collect()
}

/// Users get zero.
pub(super) fn deletions(module: &Module) -> Vec<Change> {
    for_each(module, |_, inst, uses| {
        let ty = module.type_name(inst.ty);
        Some(replaced(
            inst,
            uses,
            if ty.starts_with("ptr") {
                "null"
            } else if ty.starts_with('i') {
                "0"
            } else {
                "zeroinitializer"
            },
        ))
    })
}

/// Users get the first operand of the same type.
pub(super) fn forwardings(module: &Module) -> Vec<Change> {
    for_each(module, |_, inst, uses| {
        let mut first = None;
        inst.op.for_each_operand(|operand| {
            first = first.or((operand.ty == inst.ty).then_some(operand.span))
        });
        Some(replaced(inst, uses, module.text(first?)))
    })
}

/// Users get a new parameter of the kernel, which is uniform.
pub(super) fn parameters_for_values(module: &Module) -> Vec<Change> {
    for_each(module, |function, inst, uses| {
        let first = function
            .params
            .first()
            .filter(|_| function.is_kernel() && !uses.is_empty())?;
        let name = format!("%given{}", inst.span.start);
        let mut change = replaced(inst, uses, &name);
        change.push((
            Span::new(first.span.start, first.span.start),
            format!("{} {name}, ", module.type_name(inst.ty)),
        ));
        Some(change)
    })
}

/// Users get a load from the stack, which differs by lane and needs no operand.
pub(super) fn loads_for_values(module: &Module) -> Vec<Change> {
    for_each(module, |_, inst, uses| {
        let load = format!(
            "{} = load volatile {}, ptr addrspace(5) null",
            module.text(inst.name),
            module.type_name(inst.ty)
        );
        (!uses.is_empty()).then(|| vec![(inst.span, load)])
    })
}
