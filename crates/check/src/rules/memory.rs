//! Module variables, and the LDS and stack that a kernel needs.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_diagnostic::Diagnostic;
use wavegate_ir::{BlockId, Constant, GlobalId, GlobalKind, InstId, Op, space};
use wavegate_table::{Construct, Contents, Subtarget};

use crate::context::{Context, Site};
use crate::{FunctionInfo, codes};

/// How deep a chain of calls is followed to add up its frames.
const MAX_CALL_DEPTH: usize = 200;

pub(super) fn check(cx: &Context) {
    variables(cx);
    let lds_bytes = |id: GlobalId| match &cx.module.globals[id].kind {
        GlobalKind::Variable(variable) if cx.module.globals[id].address_space == space::LDS => {
            cx.module.size_of(variable.ty)
        }
        _ => 0,
    };
    let all_lds = cx
        .module
        .globals
        .keys()
        .map(lds_bytes)
        .fold(0, u64::saturating_add);
    let mut stacks = FxHashMap::default();
    for kernel in cx
        .subject
        .kept()
        .filter(|body| body.facts.function.is_kernel())
    {
        let (stack, largest) = stack(cx, kernel, &mut stacks, 0);
        for &place in cx.subject.places(kernel) {
            if all_lds > place.processor.lds_bytes().into() {
                lds(cx, kernel, place, lds_bytes);
            }
            let limit = place.processor.stack_bytes(place.wave);
            if let Some((_, site)) = largest.filter(|_| stack > limit.into()) {
                let message = format!(
                    "this needs a stack of {stack} bytes a lane, and {} has {limit} in {}",
                    place.processor, place.wave
                );
                cx.report(
                    site,
                    place,
                    Diagnostic::error(codes::STACK_LIMIT, message)
                        .with_help("keep the large array in global memory"),
                );
            }
        }
    }
}

fn variables(cx: &Context) {
    let used: FxHashSet<GlobalId> = cx
        .subject
        .kept()
        .flat_map(|body| &body.uses)
        .copied()
        .collect();
    let mut places: Vec<Subtarget> = cx.subject.place_sets.iter().flatten().copied().collect();
    places.sort_unstable();
    places.dedup_by_key(|place| place.processor);
    let mut answers = FxHashMap::default();
    for (id, variable) in cx.module.variables() {
        let space = cx.module.globals[id].address_space;
        let is_undefined = |first: wavegate_ir::Operand| {
            matches!(
                cx.module.constant(first.value),
                Some(Constant::Undef | Constant::Poison)
            )
        };
        let contents = if variable.initializer.is_none_or(is_undefined) {
            Contents::Undefined
        } else {
            Contents::Initialised
        };
        let is_lds_with_value =
            matches!(space, space::LDS | space::REGION) && contents == Contents::Initialised;
        if !(used.contains(&id) || is_lds_with_value && cx.subject.keeps(id)) {
            continue;
        }
        for &place in &places {
            let found = answers.entry((space, contents, place)).or_insert_with(|| {
                let (code, what, help) = match is_lds_with_value {
                    true => (
                        codes::LDS_INITIALISER,
                        "an LDS variable with an initial value".into(),
                        "declare it `poison`, and fill it in the kernel",
                    ),
                    false => (
                        codes::ADDRESS_SPACE,
                        format!("a module variable in address space {space}"),
                        "use address space 1, 3 or 4",
                    ),
                };
                cx.judge_known(
                    &Construct::Variable { space, contents },
                    place,
                    code,
                    &what,
                    help,
                )
            });
            found
                .iter()
                .for_each(|(diagnostic, _)| cx.report_global(id, place, diagnostic.clone()));
        }
    }
}

/// Padding is left out, so the sum is never more than LLVM's.
fn lds(cx: &Context, kernel: &FunctionInfo, place: Subtarget, bytes: impl Fn(GlobalId) -> u64) {
    let reached = cx.subject.reached_from([kernel.facts.function.id]);
    let total = reached
        .iter()
        .map(|&id| bytes(id))
        .fold(0, u64::saturating_add);
    let limit = place.processor.lds_bytes();
    let Some(&largest) = reached
        .iter()
        .max_by_key(|&&id| (bytes(id), id))
        .filter(|_| total > limit.into())
    else {
        return;
    };
    let name = cx.module.name(kernel.facts.function.id);
    let mut error = Diagnostic::error(
        codes::LDS_LIMIT,
        format!(
            "`{name}` needs {total} bytes of LDS, and {} has {limit}",
            place.processor
        ),
    )
    .with_label(format!("{} bytes", bytes(largest)))
    .with_help("use smaller tiles or fewer stages")
    .in_function(name);
    // Generators give a variable no line of its own, so its first use stands for it.
    let users = std::iter::once(kernel).chain(
        cx.subject
            .kept()
            .filter(|body| reached.contains(&body.facts.function.id)),
    );
    let first_use = users
        .filter(|body| body.uses.contains(&largest))
        .find_map(|body| {
            let names_it = |inst: &wavegate_ir::Inst| {
                cx.module
                    .text(inst.span)
                    .contains(cx.module.text(cx.module.globals[largest].name_span))
            };
            let (id, _) = body
                .facts
                .kept()
                .find(|(_, inst)| inst.location.is_some() && names_it(inst))?;
            cx.locator
                .at_inst(error.clone(), body.facts.function, id)
                .source
        });
    error = cx.locator.at_global(error, largest);
    error.source = error.source.or(first_use);
    cx.push(place, error);
}

type Stack<'a> = (u64, Option<(u64, Site<'a>)>);

/// The least stack of `body` with its deepest chain of calls, and the largest `alloca` on that chain.
fn stack<'a>(
    cx: &Context<'a>,
    body: &'a FunctionInfo<'a>,
    done: &mut FxHashMap<GlobalId, Stack<'a>>,
    depth: usize,
) -> Stack<'a> {
    let facts = &body.facts;
    let module = cx.module;
    if let Some(&known) = done.get(&facts.function.id) {
        return known;
    }
    done.insert(facts.function.id, (0, None));
    let size = |id: InstId| match &facts.function.insts[id].op {
        Op::Alloca {
            allocated, count, ..
        } if facts.is_kept(id) => {
            let count =
                count.map_or(Some(1), |count| u64::try_from(facts.int(count.value)?).ok())?;
            Some((
                module.size_of(*allocated).saturating_mul(count),
                Site { body, id },
            ))
        }
        _ => None,
    };
    let allocas = || {
        facts.function.blocks[BlockId::ENTRY]
            .insts()
            .filter_map(size)
    };
    let largest = allocas().max_by_key(|(bytes, _)| *bytes);
    // Variables with marked lifetimes may share their memory.
    let may_share = body
        .uses
        .iter()
        .any(|&id| module.name(id).starts_with("llvm.lifetime."));
    let own = if may_share {
        largest.map_or(0, |(bytes, _)| bytes)
    } else {
        allocas()
            .map(|(bytes, _)| bytes)
            .fold(0, u64::saturating_add)
    };
    let callees = body
        .uses
        .iter()
        .filter(|_| depth < MAX_CALL_DEPTH)
        .filter_map(|&id| cx.subject.body(id));
    let (below, deepest) = callees
        .map(|callee| stack(cx, callee, done, depth + 1))
        .max_by_key(|(bytes, _)| *bytes)
        .unwrap_or((0, None));
    let total = (
        own.saturating_add(below),
        largest
            .into_iter()
            .chain(deepest)
            .max_by_key(|(bytes, _)| *bytes),
    );
    done.insert(facts.function.id, total);
    total
}
