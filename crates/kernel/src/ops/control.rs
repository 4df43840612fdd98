//! Loops, branches and their yields.

use wavegate_diagnostic::words::count;

use crate::carried::{Position, refuse_descriptors};
use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure, invalid};
use crate::ir::{Kernel, Op, Region, Role, Value};
use crate::lower::code::Loop;
use crate::lower::{Inst, Lowering, Route, Site, Val};
use crate::types::Type;

pub(crate) const FOR: &str = "scf.for";
pub(crate) const IF: &str = "scf.if";
pub(crate) const IF_ELSE: &str = "scf.if_else";
pub(crate) const YIELD: &str = "scf.yield";

const ZERO_STEP: &str = "its step is 0, so it would never end";

/// The most ops that unrolling may make of one kernel.
const MAX_UNROLLED: u64 = 200_000;

pub(super) fn all() -> Vec<Decl> {
    vec![
        op(FOR, "lower: index, upper: =lower, step: =lower, initial*: any", "*", "Runs its body while the index is below `upper`, signed. The results are the carried values at the end.")
            .attrs("iv: text, iv_type: =type(lower), iter_args?: any, num_iter_args: =len(initial), unroll?: bool, elide_trailing_barrier?: bool")
            .regions(&["body"])
            .rule(check_loop)
            .values(lower_loop),
        op(IF, "condition: i1", "", "Runs its region in the lanes where the condition holds.").regions(&["then"]).effect(|lowering, site| {
            lowering.when(site[0], || _ = lowering.region(&lowering.current().regions[0]));
        }),
        op(IF_ELSE, "condition: i1", "*", "Runs one of its regions in each lane. The results are what that region yields.")
            .regions(&["then", "else"])
            .values(|lowering, site| lowering.either(site[0], || lowering.region(&lowering.current().regions[0]), || lowering.region(&lowering.current().regions[1]))),
        op(YIELD, "values*: any", "", "Ends a loop's body with the next carried values, or half of a branch with its results.").attrs("num: =len(values)"),
        op("cf.return", "", "", "Ends the kernel in the lanes that reach it.").effect(|lowering, _| lowering.push(Inst::Return, Vec::new())),
    ]
}

fn last_yield(region: &Region) -> Option<&Op> {
    region.ops.last().filter(|last| last.name == YIELD)
}

/// What `region` yields.
pub(crate) fn yielded(region: &Region) -> &[Value] {
    last_yield(region).map_or(&[], |last| &last.operands)
}

/// Refuses a yield that is not where a yield may be.
pub(crate) fn check_placement(op: &Op, is_end_of_inner_region: bool) -> KernelResult {
    ensure!(
        op.name != YIELD || is_end_of_inner_region,
        "must be the last op of a loop's body or of a branch"
    );
    Ok(())
}

/// Checks that `region` yields the results of `owner`. The fault is placed at the yield, if there is one.
pub(crate) fn check_yield(kernel: &Kernel, owner: &Op, region: &Region) -> KernelResult {
    let last = last_yield(region);
    let values = yielded(region);
    let label = &region.label;
    let check = || {
        ensure!(
            last.is_none() || !owner.results.is_empty() || owner.name == FOR,
            "has no results, so region `{label}` cannot yield"
        );
        let wanted = count(owner.results.len(), "value");
        ensure!(
            values.len() == owner.results.len(),
            "region `{label}` must yield {wanted}, not {}",
            values.len()
        );
        refuse_descriptors(kernel, values, Position::Yielded(label))?;
        for (position, (&value, &result)) in values.iter().zip(&owner.results).enumerate() {
            let found = kernel.type_of(value);
            let wanted = kernel.type_of(result);
            ensure!(
                found == wanted,
                "region `{label}` must yield {wanted} as value {position}, not {found}"
            );
            ensure!(
                !matches!(found, Type::Smem(..)),
                "region `{label}` cannot yield an LDS array"
            );
        }
        Ok(())
    };
    let place = last.unwrap_or(owner);
    check().map_err(|fault| {
        kernel.in_op(
            &Op {
                name: owner.name.clone(),
                loc: place.loc.clone(),
                line: place.line,
                ..Op::default()
            },
            fault,
        )
    })
}

fn check_loop(view: &View) -> KernelResult {
    let kernel = view.kernel;
    let initial = view.values("initial");
    let args = &view.op.regions[0].args;
    let carried = count(initial.len(), "value");
    ensure!(
        args.len() == initial.len() + 1,
        "carries {carried}, and `iter_args` declares {}",
        args.len().saturating_sub(1)
    );
    ensure!(
        view.op.results.len() == initial.len(),
        "carries {carried}, and has {}",
        count(view.op.results.len(), "result")
    );
    ensure!(
        view.attr("iv_type").is_some(),
        "attribute `iv_type` is missing"
    );
    ensure!(
        *kernel.role_of(view.values("step")[0]) != Role::Constant(0),
        "{ZERO_STEP}"
    );
    refuse_descriptors(kernel, initial, Position::Initial)?;
    for (position, ((&first, &arg), &result)) in initial
        .iter()
        .zip(&args[1..])
        .zip(&view.op.results)
        .enumerate()
    {
        let [first, arg, result] = [first, arg, result].map(|value| kernel.type_of(value));
        ensure!(
            first.element().is_some(),
            "initial value {position} must be a scalar or a vector, not {first}"
        );
        ensure!(
            first == arg && first == result,
            "initial value {position} is {first}, but it is declared {arg} and its result is {result}"
        );
    }
    Ok(())
}

fn lower_loop(lowering: &Lowering, site: &Site) -> Vec<Val> {
    let body = &lowering.current().regions[0];
    let bounds = [site[0], site[1], site[2]];
    let initial = site.operands[3..].to_vec();
    if site[2].literal() == Some(0) {
        lowering.fail(*invalid(ZERO_STEP));
    }
    if let (Route::Unrolled, [Some(lower), Some(upper), Some(step @ 1..)]) =
        (lowering.route, bounds.map(Val::literal))
    {
        return unroll(
            lowering,
            body,
            (lower.into()..upper.into(), step),
            site[0],
            initial,
        );
    }
    let args: Vec<Val> = body.args.iter().map(|&arg| lowering.define(arg)).collect();
    let body = lowering.block(|| lowering.region(body));
    lowering.push(
        Inst::Loop(Loop {
            bounds,
            index: args[0],
            initial,
            body,
            asks_to_unroll: site.flag("unroll"),
        }),
        args[1..].to_vec(),
    );
    args[1..].to_vec()
}

/// Repeats the whole body, barriers and all, for every index that the loop would have.
fn unroll<'a>(
    lowering: &Lowering<'a>,
    body: &'a Region,
    (range, step): (std::ops::Range<i128>, i64),
    like: Val,
    mut carried: Vec<Val>,
) -> Vec<Val> {
    let trips = ((range.end - range.start).max(0) as u128).div_ceil(step as u128);
    let mut size = 1;
    body.walk(&mut |_| size += 1);
    let total = trips * size + u128::from(lowering.unrolled.get());
    if total > MAX_UNROLLED.into() {
        lowering.fail(*invalid(format!(
            "unrolling {trips} trips would make more than {MAX_UNROLLED} ops"
        )));
        return carried;
    }
    lowering.unrolled.set(total as u64);
    for index in range
        .step_by(step as usize)
        .take_while(|_| !lowering.has_failed())
    {
        carried.insert(0, Val::int(like.ty, index as i64));
        lowering.bind(&body.args, &carried);
        carried = lowering.region(body);
    }
    carried
}
