//! Lowers verified kernels to LLVM IR or HIP.
//!
//! Each op's declaration turns it into the instructions of [`code`], asking the table about every intrinsic.
//! The two writers only spell those instructions, so all routes refuse the same kernels in the same words.

mod calls;
pub(crate) mod code;
mod emit;
mod hip;
mod hip_asm;
mod llvm;
mod pool;
mod unknown;

use std::cell::{Cell, RefCell};
use std::ops::{Deref, Index};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use wavegate_check::codes;
use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_gpu::Processor;
use wavegate_table::{Legality, LlvmVersion, Subtarget, Table, built_in};

pub(crate) use code::{Access, Inst, Ty, Val};
use code::{Array, Block, DESCRIPTOR, Form, Function, Statement};

use crate::decl::{Decl, View};
use crate::fault::{KernelResult, invalid};
use crate::ir::{Kernel, Op, Region, Role, Value};
use crate::ops::{control, tile};
use crate::types::Type;
use crate::verify::{is_known, stops_lowering, verify};

/// The LLVM to lower for when none is named and it can compile the kernel.
const USUAL_LLVM: LlvmVersion = LlvmVersion::Release(22);

/// The target and the compiler to lower for.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    /// The processor and the wave size.
    pub place: Subtarget,
    /// The compiler.
    pub compiler: &'a dyn Legality,
}

/// What to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// LLVM IR in which loops stay loops.
    Looped,
    /// LLVM IR in which the body of each loop with constant bounds is repeated.
    Unrolled,
    /// HIP source.
    Hip,
    /// As [`Self::Looped`], with a stand-in for each op that is not known. The result is only fit to be checked.
    ForChecking,
}

/// The result of [`lower`].
#[derive(Clone, Debug)]
pub struct Lowered {
    /// The LLVM IR or the HIP source.
    pub text: String,
    /// For each line of LLVM IR, the line of kernel text that it comes from, or 0.
    pub origins: Vec<u32>,
    /// The verifier's warnings.
    pub warnings: Vec<Diagnostic>,
}

/// The tables to try, in order, when no compiler is named.
pub fn usual_tables(processor: Processor) -> Vec<&'static Table> {
    let rank = |table: &&Table| {
        let version = table.compiler().version;
        (
            table.knows(processor) != Some(true),
            version != USUAL_LLVM,
            version == LlvmVersion::Trunk,
            std::cmp::Reverse(version),
        )
    };
    built_in().iter().sorted_by_key(rank).collect()
}

/// Verifies `kernels`, and lowers them into one module.
pub fn lower(kernels: &[Kernel], goal: Goal, route: Route) -> Result<Lowered, Vec<Diagnostic>> {
    let mut found: Vec<Diagnostic> = kernels.iter().flat_map(verify).collect();
    let duplicates = kernels.iter().duplicates_by(|kernel| &kernel.name);
    found.extend(duplicates.map(|kernel| {
        *kernel.at_line(
            kernel.line,
            invalid(format!("two kernels are named `{}`", kernel.name)),
        )
    }));
    if route != Route::ForChecking {
        for unknown in found.iter_mut().filter(|each| stops_lowering(each)) {
            unknown.severity = Severity::Error;
        }
    }
    if found.iter().any(Diagnostic::is_error) {
        return Err(found);
    }
    let functions = kernels
        .iter()
        .map(|kernel| Lowering::new(kernel, goal, route).function());
    let (functions, faults): (Vec<_>, Vec<_>) = functions.partition_result();
    if !faults.is_empty() {
        found.extend(faults.concat());
        return Err(found);
    }
    let (text, origins) = match route {
        Route::Hip => (hip::write(&functions, goal), Vec::new()),
        _ => llvm::write(&functions, goal.place),
    };
    Ok(Lowered {
        text,
        origins,
        warnings: found,
    })
}

/// Lowers one verified op on its own, for its faults.
pub(crate) fn rehearse(kernel: &Kernel, op: &Op, goal: Goal) -> KernelResult {
    let lowering = Lowering::new(kernel, goal, Route::Looped);
    if lowering.knows_target() {
        lowering.op(op);
    }
    lowering
        .faults
        .take()
        .into_iter()
        .next()
        .map_or(Ok(()), |fault| Err(Box::new(fault)))
}

/// An op with its lowered operands, which it gives by position.
pub(crate) struct Site<'a> {
    view: View<'a>,
    pub operands: Vec<Val>,
    /// The types of its results.
    pub results: Vec<Ty>,
}

impl<'a> Deref for Site<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}

impl Index<usize> for Site<'_> {
    type Output = Val;

    fn index(&self, position: usize) -> &Val {
        &self.operands[position]
    }
}

impl Site<'_> {
    pub fn result(&self) -> Ty {
        self.results[0]
    }

    pub fn last(&self) -> Val {
        self.operands[self.operands.len() - 1]
    }

    /// An integer attribute as an operand.
    pub fn immediate(&self, name: &str) -> Val {
        Val::i32(self.optional_int(name).unwrap_or(self.flag(name).into()))
    }
}

/// The lowering of one kernel. Its state is behind cells so that its calls nest as expressions do.
pub(crate) struct Lowering<'a> {
    pub kernel: &'a Kernel,
    pub goal: Goal<'a>,
    pub route: Route,
    pub tiles: RefCell<tile::Tiles>,
    /// How many ops unrolling has added.
    pub unrolled: Cell<u64>,
    op: Cell<Option<&'a Op>>,
    values: RefCell<FxHashMap<Value, Val>>,
    statements: RefCell<Vec<Statement<'a>>>,
    arrays: RefCell<Vec<Array<'a>>>,
    /// The variable that holds each array, or each pool of arrays.
    variables: RefCell<FxHashMap<Value, Val>>,
    shared_places: FxHashMap<Value, pool::Place>,
    names: RefCell<Vec<String>>,
    faults: RefCell<Vec<Diagnostic>>,
}

impl<'a> Lowering<'a> {
    fn new(kernel: &'a Kernel, goal: Goal<'a>, route: Route) -> Self {
        Self {
            kernel,
            goal,
            route,
            tiles: RefCell::default(),
            unrolled: Cell::default(),
            op: Cell::default(),
            values: RefCell::default(),
            statements: RefCell::default(),
            arrays: RefCell::default(),
            variables: RefCell::default(),
            shared_places: FxHashMap::default(),
            names: RefCell::default(),
            faults: RefCell::default(),
        }
    }

    pub fn processor(&self) -> Processor {
        self.goal.place.processor
    }

    fn knows_target(&self) -> bool {
        let Subtarget { processor, wave } = self.goal.place;
        let version = self.goal.compiler.compiler().version;
        if self.goal.compiler.knows(processor) == Some(false) {
            self.fail(Diagnostic::error(
                codes::UNKNOWN_PROCESSOR,
                format!("LLVM {version} does not know {processor}"),
            ));
        } else if !processor.waves().contains(&wave) {
            self.fail(Diagnostic::error(
                codes::WAVE_SIZE,
                format!("{processor} cannot run {wave}"),
            ));
        } else if self.kernel.attrs.contains_key("cluster_dims") && !processor.has_clusters() {
            self.lacks("clusters of workgroups, which `cluster_dims` asks for");
        }
        !self.has_failed()
    }

    fn function(mut self) -> Result<Function<'a>, Vec<Diagnostic>> {
        let kernel = self.kernel;
        self.shared_places = pool::places(kernel, self.processor().lds_bytes().into());
        let params = kernel
            .params
            .iter()
            .map(|param| (self.define(param.value), param))
            .collect();
        let body = self.knows_target().then(|| {
            tile::settle_layouts(&self);
            self.block(|| self.region(&kernel.body))
        });
        match body.filter(|_| !self.has_failed()) {
            Some(body) => Ok(Function {
                kernel,
                params,
                body,
                arrays: self.arrays.take(),
                names: self.names.take(),
                least_threads: if self.tiles.borrow().has_copies {
                    kernel.max_workgroup_size()
                } else {
                    1
                },
            }),
            None => Err(self.faults.take().into_iter().unique().collect()),
        }
    }

    /// The op that is being lowered.
    pub fn current(&self) -> &'a Op {
        self.op.get().expect("an op is being lowered")
    }

    /// Records a fault of the current op. Lowering goes on, and its result is dropped.
    pub fn fail(&self, fault: Diagnostic) {
        let fault = Box::new(fault.with_target(self.processor().name()));
        self.faults.borrow_mut().push(*match self.op.get() {
            Some(op) => self.kernel.in_op(op, fault),
            None => self.kernel.at_line(self.kernel.line, fault),
        });
    }

    /// Records that the processor has no `what`.
    pub fn lacks(&self, what: &str) {
        self.fail(Diagnostic::error(
            codes::UNSUPPORTED_OP,
            format!("{} has no {what}", self.processor()),
        ));
    }

    pub fn has_failed(&self) -> bool {
        !self.faults.borrow().is_empty()
    }

    fn held(&self, value: Value) -> Ty {
        let ty = self.kernel.type_of(value);
        let held = if *self.kernel.role_of(value) == Role::Descriptor {
            Some(Ty::Pointer(DESCRIPTOR))
        } else {
            Ty::of(ty)
        };
        held.unwrap_or_else(|| {
            self.fail(Diagnostic::error(
                codes::UNSUPPORTED_TYPE,
                format!("{ty} cannot be held; keep such elements packed in integers"),
            ));
            Ty::I32
        })
    }

    fn name(&self, hint: &str) -> usize {
        let words = hint
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()));
        let stem: String = words
            .take(3)
            .map(|word| format!("{:.12}_", word.to_ascii_lowercase()))
            .collect();
        let mut names = self.names.borrow_mut();
        let index = names.len();
        names.push(format!(
            "{}{index}",
            if stem.is_empty() { "v_" } else { &stem }
        ));
        index
    }

    /// A new local, named after the current op's result.
    pub fn local(&self, ty: Ty) -> Val {
        let hint = self
            .current()
            .results
            .first()
            .map_or("", |&result| self.kernel.name_of(result));
        Val {
            ty,
            form: Form::Local(self.name(hint)),
        }
    }

    /// Makes a new local stand for `value`.
    pub fn define(&self, value: Value) -> Val {
        let local = Val {
            ty: self.held(value),
            form: Form::Local(self.name(self.kernel.name_of(value))),
        };
        self.bind(&[value], &[local]);
        local
    }

    pub fn bind(&self, values: &[Value], lowered: &[Val]) {
        self.values
            .borrow_mut()
            .extend(values.iter().copied().zip(lowered.iter().copied()));
    }

    /// What stands for `value`. An op that is rehearsed has operands that were never lowered.
    pub fn get(&self, value: Value) -> Val {
        let known = self.values.borrow().get(&value).copied();
        known.unwrap_or_else(|| self.define(value))
    }

    /// The LDS array that the current op allocates: one, however often the op is repeated.
    pub fn array(&self) -> Val {
        let origin = self.current();
        let value = origin.results[0];
        let place = self
            .shared_places
            .get(&value)
            .copied()
            .unwrap_or(pool::Place {
                pool: value,
                pool_bytes: pool::bytes(self.kernel, value),
                offset: 0,
            });
        let address = *self
            .variables
            .borrow_mut()
            .entry(place.pool)
            .or_insert_with(|| {
                let address = Val {
                    ty: self.held(value),
                    form: Form::Array(self.name(self.kernel.name_of(place.pool))),
                };
                self.arrays.borrow_mut().push(Array {
                    address,
                    bytes: place.pool_bytes,
                    origin,
                });
                address
            });
        self.offset(address, Val::i32(place.offset as i64), true)
    }

    pub fn push(&self, inst: Inst<'a>, results: Vec<Val>) {
        self.statements.borrow_mut().push(Statement {
            inst,
            results,
            origin: self.current(),
        });
    }

    /// Collects what `fill` emits, and the values that it gives.
    pub fn block(&self, fill: impl FnOnce() -> Vec<Val>) -> Block<'a> {
        let outer = self.statements.take();
        let yields = fill();
        Block {
            statements: self.statements.replace(outer),
            yields,
        }
    }

    /// Lowers the ops of `region` in place, and gives what it yields.
    pub fn region(&self, region: &'a Region) -> Vec<Val> {
        region.ops.iter().for_each(|op| self.op(op));
        control::yielded(region)
            .iter()
            .map(|&value| self.get(value))
            .collect()
    }

    fn op(&self, op: &'a Op) {
        let outer = self.op.replace(Some(op));
        match op.decl.filter(|_| is_known(op)) {
            Some(decl) => self.known_op(op, decl),
            None => self.stand_in_for(op),
        }
        self.op.set(outer);
    }

    /// What stands for `value` where the declaration takes `pattern`.
    fn operand(&self, value: Value, pattern: &str) -> Val {
        // An unknown op may have made a descriptor, whose type is spelt as that of four integers.
        let may_be_descriptor = *self.kernel.role_of(value) == Role::Unknown
            && *self.kernel.type_of(value) == Type::DESCRIPTOR;
        if may_be_descriptor && pattern.ends_with("rsrc") {
            return self.opaque(Ty::Pointer(DESCRIPTOR));
        }
        self.get(value)
    }

    fn known_op(&self, op: &'a Op, decl: &'static Decl) {
        let faults = self.faults.borrow().len();
        let declared = decl.spread(op.operands.len()).into_iter().flatten();
        let site = Site {
            view: View {
                kernel: self.kernel,
                op,
                decl,
            },
            operands: op
                .operands
                .iter()
                .zip(declared)
                .map(|(&value, operand)| self.operand(value, operand.pattern))
                .collect(),
            results: op.results.iter().map(|&result| self.held(result)).collect(),
        };
        let is_held = |value: &Value| Ty::of(self.kernel.type_of(*value)).is_some();
        if op.operands.iter().chain(&op.results).all(is_held) {
            self.bind(&op.results, &(decl.lower)(self, &site));
        }
        // One fault of an op is enough, but each op in its regions may have its own.
        if op.regions.is_empty() {
            self.faults.borrow_mut().truncate(faults + 1);
        }
    }
}
