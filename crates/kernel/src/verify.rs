//! Checks a kernel, whatever its target.
//!
//! It checks names, types, the counts of operands, results and regions, each operand against its pattern,
//! attributes, each op's own rule, yields, and that every value is in scope and defined once. It does not
//! check promises, such as alignment, nor anything that depends on run-time values.

use rustc_hash::FxHashSet;
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::words::count;
use wavegate_gpu::MAX_WORKGROUP_LANES;

use crate::attr::Attr;
use crate::codes::{CARRIED_DESCRIPTOR, UNKNOWN_KERNEL_OP};
use crate::decl::{AttrDecl, Decl, View};
use crate::fault::{KernelResult, ensure};
use crate::ir::{Kernel, Op, Param, Region, Value};
use crate::ops::{control, mma};
use crate::types::{MAX_VECTOR, Type};
use crate::{pattern, text};

/// The most elements of an LDS array. It is far beyond any LDS, and keeps every offset within `i32`.
const MAX_LDS_ELEMENTS: u64 = 1 << 24;

const UNKNOWN_OP: &str = "wavegate does not know this op";

/// Every fault of `kernel`, and a warning for each op or attribute that is not known.
pub fn verify(kernel: &Kernel) -> Vec<Diagnostic> {
    let mut verifier = Verifier {
        kernel,
        scope: Scope::default(),
        found: Vec::new(),
    };
    verifier.found.extend(
        check_header(kernel)
            .err()
            .map(|fault| *kernel.at_line(kernel.line, fault)),
    );
    for param in &kernel.params {
        let checked = check_param(kernel, param).and(verifier.scope.define(kernel, &[param.value]));
        verifier.found.extend(
            checked
                .err()
                .map(|fault| *kernel.at_line(param.line, fault)),
        );
    }
    verifier.region(&kernel.body, false);
    // What was carried is no longer known for a descriptor, and its uses are not further faults.
    if verifier
        .found
        .iter()
        .any(|fault| fault.code == CARRIED_DESCRIPTOR.name)
    {
        verifier
            .found
            .retain(|fault| !fault.message.contains(pattern::DESCRIPTOR));
    }
    verifier.found
}

struct Verifier<'a> {
    kernel: &'a Kernel,
    scope: Scope,
    found: Vec<Diagnostic>,
}

impl Verifier<'_> {
    fn report(&mut self, op: &Op, checked: KernelResult) -> bool {
        let fault = checked.err().map(|fault| *self.kernel.in_op(op, fault));
        let is_sound = fault.is_none();
        self.found.extend(fault);
        is_sound
    }

    fn region(&mut self, region: &Region, may_yield: bool) {
        let kernel = self.kernel;
        for (position, op) in region.ops.iter().enumerate() {
            let placement =
                control::check_placement(op, may_yield && position + 1 == region.ops.len());
            let checked = check_regions(op)
                .and_then(|()| check_op(kernel, op))
                .and(self.scope.check(kernel, op))
                .and(placement);
            let is_sound = self.report(op, checked) && op.decl.is_some();
            self.found
                .extend(unknown(op).map(|warning| *kernel.in_op(op, Box::new(warning))));
            for inner in &op.regions {
                let mark = self.scope.mark();
                let defined = self.scope.define(kernel, &inner.args);
                self.report(op, defined);
                self.region(inner, true);
                self.scope.leave(kernel, mark);
                if is_sound && let Err(fault) = control::check_yield(kernel, op, inner) {
                    self.found.push(*fault);
                }
            }
            let defined = self.scope.define(kernel, &op.results);
            self.report(op, defined);
        }
    }
}

/// The values that an op may use.
#[derive(Default)]
pub(crate) struct Scope {
    order: Vec<Value>,
    values: FxHashSet<Value>,
    names: FxHashSet<String>,
}

impl Scope {
    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn define(&mut self, kernel: &Kernel, values: &[Value]) -> KernelResult {
        self.order.extend(values);
        self.values.extend(values);
        for name in values.iter().map(|&value| kernel.name_of(value)) {
            ensure!(
                self.names.insert(name.to_owned()),
                "`{name}` is already defined"
            );
        }
        Ok(())
    }

    pub fn check(&self, kernel: &Kernel, op: &Op) -> KernelResult {
        for operand in &op.operands {
            ensure!(
                self.values.contains(operand),
                "`{}` is used outside the region that defines it",
                kernel.name_of(*operand)
            );
        }
        Ok(())
    }

    pub fn mark(&self) -> usize {
        self.order.len()
    }

    /// Forgets all that was defined since `mark`.
    pub fn leave(&mut self, kernel: &Kernel, mark: usize) {
        for value in self.order.drain(mark..) {
            self.values.remove(&value);
            self.names.remove(kernel.name_of(value));
        }
    }
}

pub(crate) fn check_header(kernel: &Kernel) -> KernelResult {
    let name = &kernel.name;
    ensure!(
        text::is_writable_name(name) && !name.starts_with("llvm."),
        "`{}` cannot be a kernel's name",
        name.escape_debug()
    );
    let within = |attr: &Attr, most: u32| {
        attr.int()
            .is_some_and(|value| (1..=most.into()).contains(&value))
    };
    let list = |attr: &Attr, length, most| {
        attr.items().len() == length && attr.items().iter().all(|item| within(item, most))
    };
    for (key, attr) in &kernel.attrs {
        match key.as_str() {
            "max_workgroup_size" => ensure!(
                within(attr, MAX_WORKGROUP_LANES),
                "`{key}` must be 1 to {MAX_WORKGROUP_LANES}, not {attr}"
            ),
            "waves_per_eu" => ensure!(
                within(attr, 32) || list(attr, 2, 32),
                "`{key}` must be one or two counts of waves, not {attr}"
            ),
            "agpr_alloc" => ensure!(
                kernel.agpr_alloc().is_some(),
                "`{key}` must be the fewest and the most AGPRs, not {attr}"
            ),
            "cluster_dims" => ensure!(
                list(attr, 3, 15) && kernel.numbers(key).iter().product::<i128>() <= 16,
                "`{key}` must be three sizes of 1 to 15 whose product is at most 16, not {attr}"
            ),
            _ => {}
        }
    }
    Ok(())
}

pub(crate) fn check_param(kernel: &Kernel, param: &Param) -> KernelResult {
    let name = kernel.name_of(param.value);
    let ty = kernel.type_of(param.value);
    ensure!(
        text::is_writable_name(name),
        "`{}` cannot be a parameter's name",
        name.escape_debug()
    );
    check_type(ty)?;
    ensure!(
        !matches!(ty, Type::Smem(..)),
        "parameter `{name}` cannot be an LDS array"
    );
    let is_set = |key: &str| param.attrs.get(key) == Some(&Attr::Bool(true));
    ensure!(
        !(is_set("readonly") && is_set("writeonly")),
        "parameter `{name}` cannot be both `readonly` and `writeonly`"
    );
    for (key, attr) in param.attrs.iter().filter(|_| ty.address_space().is_some()) {
        match key.as_str() {
            "align" => check_kind(key, "align", attr)?,
            "dereferenceable" => check_kind(key, "0..9223372036854775807", attr)?,
            "noalias" | "readonly" | "writeonly" => check_kind(key, "bool", attr)?,
            _ => {}
        }
    }
    Ok(())
}

pub(crate) fn check_type(ty: &Type) -> KernelResult {
    match ty {
        Type::Vector(_, length) => ensure!(
            (1..=MAX_VECTOR).contains(length),
            "a vector has 1 to {MAX_VECTOR} elements, not {length}"
        ),
        Type::Smem(element, shape) => {
            let elements = shape
                .iter()
                .try_fold(1_u64, |product, &extent| product.checked_mul(extent));
            ensure!(
                elements.is_some_and(|all| (1..=MAX_LDS_ELEMENTS).contains(&all)),
                "an LDS array has 1 to {MAX_LDS_ELEMENTS} elements, and {ty} does not"
            );
            ensure!(
                element.bytes().is_some(),
                "an LDS array holds whole bytes, not {element}"
            );
        }
        Type::Pointer(pointee, space) => {
            ensure!(
                ty.address_space().is_some(),
                "`{space}` is no address space"
            );
            check_type(pointee)?;
        }
        Type::Other(spelling) => ensure!(false, "`{spelling}` is no type"),
        Type::Scalar(_) => {}
    }
    Ok(())
}

fn check_regions(op: &Op) -> KernelResult {
    let Some(decl) = op.decl else { return Ok(()) };
    ensure!(
        op.regions.len() == decl.regions.len(),
        "takes {}, not {}",
        count(decl.regions.len(), "region"),
        op.regions.len()
    );
    for (region, label) in op.regions.iter().zip(decl.regions) {
        ensure!(
            region.label == *label,
            "expected region `{label}`, found `{}`",
            region.label
        );
    }
    Ok(())
}

/// Refuses a number of operands that `decl` cannot have.
pub(crate) fn check_operand_count(decl: &Decl, given: usize) -> KernelResult {
    let fixed = decl
        .operands
        .iter()
        .filter(|operand| !operand.is_variadic)
        .count();
    let at_least = if fixed < decl.operands.len() {
        "at least "
    } else {
        ""
    };
    ensure!(
        decl.spread(given).is_some(),
        "takes {at_least}{}, not {given}",
        count(fixed, "operand")
    );
    Ok(())
}

/// Checks all of a known op but what is in its regions. The counts come first, so that the rest may index.
pub(crate) fn check_op(kernel: &Kernel, op: &Op) -> KernelResult {
    let Some(decl) = op.decl else { return Ok(()) };
    check_operand_count(decl, op.operands.len())?;
    let declared = if decl.results == ["*"] {
        &[][..]
    } else {
        &decl.results
    };
    ensure!(
        decl.results == ["*"] || op.results.len() == declared.len(),
        "has {}, not {}",
        count(declared.len(), "result"),
        op.results.len()
    );
    op.results
        .iter()
        .try_for_each(|&result| check_type(kernel.type_of(result)))?;

    let view = View { kernel, op, decl };
    let types = |name: &str| {
        view.values(name)
            .first()
            .map(|&value| kernel.type_of(value).clone())
    };
    let operands = decl
        .spread(op.operands.len())
        .into_iter()
        .flatten()
        .map(|operand| (operand.name, operand.pattern));
    let results = declared
        .iter()
        .map(|result| ("result", result.split(" ~ ").next().unwrap_or(result)));
    for ((name, wanted), &value) in operands
        .chain(results)
        .zip(op.operands.iter().chain(&op.results))
    {
        let ty = kernel.type_of(value);
        let role = kernel.role_of(value);
        ensure!(
            pattern::fits(wanted, ty, role, &types),
            "`{name}` must be {}, not {}",
            pattern::describe(wanted, &types),
            role.describe(ty)
        );
    }
    decl.attrs
        .iter()
        .filter(|attr| attr.echo().is_none())
        .try_for_each(|attr| check_attr(&view, attr))?;
    (decl.rule)(&view)?;
    decl.attrs
        .iter()
        .filter(|attr| attr.echo().is_some())
        .try_for_each(|attr| check_attr(&view, attr))
}

fn check_attr(view: &View, declared: &AttrDecl) -> KernelResult {
    let name = declared.name;
    let Some(given) = view.attr(name) else {
        ensure!(
            declared.is_optional || declared.echo().is_some(),
            "attribute `{name}` is missing"
        );
        return Ok(());
    };
    let Some(what) = declared.echo() else {
        return check_kind(name, declared.kind, given);
    };
    let respelt = given
        .text()
        .map_or(given.clone(), |text| Type::parse(text).to_string().into());
    if let Some(expected) = view.echo(what).filter(|_| declared.kind.starts_with('=')) {
        ensure!(
            respelt == expected,
            "attribute `{name}` is {given}, and the types say {expected}"
        );
    }
    Ok(())
}

fn check_kind(name: &str, kind: &str, given: &Attr) -> KernelResult {
    let range = kind
        .split_once("..")
        .and_then(|(low, high)| Some(low.parse().ok()?..=high.parse().ok()?));
    let (is_right, wanted) = match (kind, given) {
        ("any", _) => return Ok(()),
        ("bool", _) => (matches!(given, Attr::Bool(_)), "true or false".to_owned()),
        ("text", _) => (given.text().is_some(), "text".to_owned()),
        ("number", _) => (
            matches!(given, Attr::Int(_) | Attr::Float(_) | Attr::Bool(_)),
            "a number".to_owned(),
        ),
        ("pair", _) => (
            given.items().len() == 2 && given.items().iter().all(|item| item.int().is_some()),
            "two integers".to_owned(),
        ),
        ("align", _) => {
            let value = given.int().and_then(|value| u16::try_from(value).ok());
            (
                value.is_some_and(u16::is_power_of_two),
                "a power of two below 65536".to_owned(),
            )
        }
        _ if range.is_some() => (
            range
                .zip(given.int())
                .is_some_and(|(range, value)| range.contains(&value)),
            kind.replace("..", " to "),
        ),
        _ => {
            let is_given = |choice: &str| choice.parse().map_or(choice.into(), Attr::Int) == *given;
            (
                kind.split('|').any(is_given),
                format!("one of {}", kind.replace('|', ", ")),
            )
        }
    };
    ensure!(is_right, "attribute `{name}` must be {wanted}, not {given}");
    Ok(())
}

/// Whether `found` tells of an op that is not known.
pub fn stops_lowering(found: &Diagnostic) -> bool {
    found.code == UNKNOWN_KERNEL_OP.name && found.message.ends_with(UNKNOWN_OP)
}

/// Whether `op` has a declaration and, if it is a matrix op, a known id.
pub(crate) fn is_known(op: &Op) -> bool {
    op.decl.is_some() && mma::unknown_id(op).is_none()
}

/// The warning for an op that is not known, or for its first attribute that is not.
pub(crate) fn unknown(op: &Op) -> Option<Diagnostic> {
    let Some(decl) = op.decl.filter(|_| is_known(op)) else {
        let message = match mma::unknown_id(op) {
            Some(id) => format!("with the `op_id` `{id}`, {UNKNOWN_OP}"),
            None => UNKNOWN_OP.to_owned(),
        };
        let warning = Diagnostic::warning(UNKNOWN_KERNEL_OP.name, message);
        return Some(
            warning.with_note(
                "a kernel that has it cannot be lowered; its other ops are still checked",
            ),
        );
    };
    if decl.refusal.is_some() {
        return None;
    }
    let key = op
        .attrs
        .keys()
        .find(|key| decl.attrs.iter().all(|attr| attr.name != *key))?;
    Some(Diagnostic::warning(
        UNKNOWN_KERNEL_OP.name,
        format!("wavegate does not know the attribute `{key}`"),
    ))
}
