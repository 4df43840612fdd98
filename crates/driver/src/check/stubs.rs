//! Finds the kernels that a source compiles away on one target, and keeps on another.

use std::collections::{HashMap, HashSet};

use wavegate_amdgpu::intrinsic::{Control, Intrinsic};
use wavegate_check::Locator;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::{and_list, count};
use wavegate_gpu::Processor;
use wavegate_ir::{BlockId, Function, Inst, Module, Op, Value};

use super::kernels::{KernelRow, Status};
use crate::codes::own::STUB_KERNEL;
use crate::load::Ir;

/// A kernel that does no work on one processor. That is worth a word only if it does on another.
#[derive(Debug)]
pub(super) struct Idle {
    kernel: String,
    processor: Processor,
    warning: Diagnostic,
}

/// The kernels of `ir`, which is for `processor`, that only trap or are empty.
pub(super) fn idle_kernels(ir: &Ir, processor: Processor) -> Vec<Idle> {
    let module = &ir.module;
    let locator = Locator::new(module, &ir.name);
    let mut warnings = Vec::new();
    let mut kernels = Vec::new();
    for kernel in module.kernels() {
        let fate = if always_traps(module, kernel) {
            "only traps"
        } else if is_empty(module, kernel) {
            "is empty"
        } else {
            continue;
        };
        let warning = STUB_KERNEL
            .warning(format!("this kernel {fate} on {processor}"))
            .with_target(processor.name())
            .with_help("make sure that the host code never launches it there");
        warnings.push(locator.at_global(warning, kernel.id));
        kernels.push(module.name(kernel.id).to_owned());
    }
    ir.finish(&mut warnings);
    let idle = |(kernel, warning)| Idle {
        kernel,
        processor,
        warning,
    };
    kernels.into_iter().zip(warnings).map(idle).collect()
}

/// Marks in `rows` each of `idle` that works on another processor, and warns of it. The instances of one
/// template share a warning.
pub(super) fn warn(idle: Vec<Idle>, rows: &mut [KernelRow]) -> Vec<Diagnostic> {
    let idle_cells: HashSet<(String, Processor)> = idle
        .iter()
        .map(|each| (each.kernel.clone(), each.processor))
        .collect();
    let mut rows: HashMap<String, &mut KernelRow> =
        rows.iter_mut().map(|row| (row.name.clone(), row)).collect();
    let mut warnings: Vec<(Diagnostic, usize)> = Vec::new();
    let mut index_of_place = HashMap::new();
    for stub in idle {
        let Some(row) = rows.get_mut(&stub.kernel) else {
            continue;
        };
        let working: Vec<Processor> = row
            .cells
            .iter()
            .filter(|(_, status)| *status == Status::Ok)
            .map(|(processor, _)| *processor)
            .filter(|processor| !idle_cells.contains(&(stub.kernel.clone(), *processor)))
            .collect();
        if working.is_empty() {
            continue;
        }
        row.mark_stub(stub.processor);
        let place = stub.warning.source.clone().ok_or(stub.kernel);
        let key = (place, stub.warning.message.clone());
        let index = *index_of_place.entry(key).or_insert_with(|| {
            let note = format!("it does real work on {}", and_list(working));
            warnings.push((stub.warning.with_note(note), 0));
            warnings.len() - 1
        });
        warnings[index].1 += 1;
    }
    let with_instances = |(warning, instances): (Diagnostic, usize)| match instances {
        1 => warning,
        _ => warning.with_note(format!(
            "the same holds for {} of this template",
            count(instances - 1, "other instance")
        )),
    };
    warnings.into_iter().map(with_instances).collect()
}

/// Whether some path traps and none returns. A trap behind a condition is no stub.
fn always_traps(module: &Module, kernel: &Function) -> bool {
    let mut traps = false;
    let mut open = vec![BlockId::ENTRY];
    let mut seen = HashSet::new();
    while let Some(block) = open.pop() {
        if !seen.insert(block) {
            continue;
        }
        for id in kernel.blocks[block].insts() {
            let inst = &kernel.insts[id];
            match (&inst.op, intrinsic(module, inst)) {
                (Op::Ret(_), _) | (_, Some(Intrinsic::Control(Control::EndProgram))) => {
                    return false;
                }
                (Op::Unreachable, _) | (_, Some(Intrinsic::Control(Control::Trap))) => {
                    traps = true;
                    break;
                }
                (op, _) => open.extend(op.successors()),
            }
        }
    }
    traps
}

/// Whether nothing that it does can be seen outside it.
fn is_empty(module: &Module, kernel: &Function) -> bool {
    kernel.insts.values().all(|inst| match &inst.op {
        Op::Store { ptr, .. } => is_on_stack(kernel, ptr.value),
        Op::Call(_) => matches!(
            intrinsic(module, inst),
            Some(
                Intrinsic::WorkitemId(_)
                    | Intrinsic::WorkgroupId(_)
                    | Intrinsic::Query(_)
                    | Intrinsic::Hint(_)
            )
        ),
        Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Other { .. } => false,
        _ => true,
    })
}

fn intrinsic<'m>(module: &'m Module, inst: &'m Inst) -> Option<Intrinsic<'m>> {
    Intrinsic::of(module, inst.as_call()?)
}

/// Without optimisation, clang stores each parameter to an `alloca` through a cast.
fn is_on_stack(function: &Function, pointer: Value) -> bool {
    let op_of = |value| function.definition(value).map(|inst| &inst.op);
    match op_of(pointer) {
        Some(Op::Cast { value, .. }) => matches!(op_of(value.value), Some(Op::Alloca { .. })),
        op => matches!(op, Some(Op::Alloca { .. })),
    }
}
