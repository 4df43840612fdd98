//! Builds a kernel op by op. Each op is verified as it is added, and also held to the target if there is one.

use wavegate_diagnostic::{Diagnostic, Severity};
use wavegate_table::{Subtarget, Table};

use crate::attr::{Attr, Attrs, attrs};
use crate::decl::{Decl, View};
use crate::fault::{KernelResult, ensure, invalid, parse_location};
use crate::ir::{Kernel, MAX_NESTING, Op, Param, Region, Value};
use crate::lower::{Goal, rehearse};
use crate::ops::{self, control};
use crate::types::{Scalar, Type};
use crate::verify::{self, Scope};
use crate::{pattern, text};

/// An operand. A number becomes a constant of the type that the op expects there.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "each variant is what it holds")]
pub enum Argument {
    Value(Value),
    Int(i128),
    Float(f64),
}

impl From<Value> for Argument {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

/// A kernel in the making.
pub struct Builder {
    kernel: Kernel,
    /// The ops whose last region is being filled, from the outermost, each with the scope's mark before it.
    open: Vec<(Op, usize)>,
    scope: Scope,
    pub(crate) target: Option<(Subtarget, Vec<&'static Table>)>,
    loc: Option<String>,
}

impl Builder {
    /// Starts a kernel. With a `target`, an op is refused unless one of its tables accepts it there.
    pub fn new(
        name: &str,
        attrs: Attrs,
        target: Option<(Subtarget, Vec<&'static Table>)>,
    ) -> KernelResult<Self> {
        let body = Region {
            label: "entry".into(),
            ..Region::default()
        };
        let kernel = Kernel {
            name: name.into(),
            attrs,
            body,
            ..Kernel::default()
        };
        text::check_attrs(&kernel.attrs)?;
        verify::check_header(&kernel)?;
        Ok(Self {
            kernel,
            open: Vec::new(),
            scope: Scope::default(),
            target,
            loc: None,
        })
    }

    /// Gives the following ops their author's place, as `file:line`.
    pub fn at(&mut self, loc: Option<String>) {
        self.loc = loc;
    }

    /// The type of a value of this kernel.
    pub fn type_of(&self, value: Value) -> &Type {
        self.kernel.type_of(value)
    }

    /// Adds a parameter.
    pub fn param(&mut self, name: &str, ty: Type, attrs: Attrs) -> KernelResult<Value> {
        let name = format!("%{name}");
        let is_taken = self.kernel.values.iter().any(|value| value.name == name);
        let param = Param {
            value: self.kernel.new_value(name.clone(), ty),
            attrs,
            line: 0,
        };
        let checked = (|| {
            ensure!(
                self.open.is_empty(),
                "a parameter cannot be added inside a loop or a branch"
            );
            ensure!(!is_taken, "`{name}` is already defined");
            text::check_attrs(&param.attrs)?;
            verify::check_param(&self.kernel, &param)
        })();
        checked
            .and_then(|()| self.scope.define(&self.kernel, &[param.value]))
            .map_err(|fault| self.here(fault))?;
        self.kernel.params.push(param.clone());
        Ok(param.value)
    }

    /// Adds an op that has no regions. `result` is its type, where the operands do not settle that.
    pub fn op(
        &mut self,
        name: &str,
        arguments: &[Argument],
        attrs: Attrs,
        result: Option<Type>,
    ) -> KernelResult<Vec<Value>> {
        self.op_with_results(name, arguments, attrs, result.as_slice())
    }

    /// The same, for an op that may have any number of results.
    pub fn op_with_results(
        &mut self,
        name: &str,
        arguments: &[Argument],
        attrs: Attrs,
        results: &[Type],
    ) -> KernelResult<Vec<Value>> {
        let mut op = self.start(name, arguments, attrs, results.first())?;
        let decl = op.decl.expect("only a known op is started");
        let types = self
            .result_types(&op, decl, results)
            .map_err(|fault| self.kernel.in_op(&op, fault))?;
        op.results = types.into_iter().map(|ty| self.fresh(name, ty)).collect();
        self.kernel.assign_roles(&op);
        for attr in &decl.attrs {
            let view = View {
                kernel: &self.kernel,
                op: &op,
                decl,
            };
            if let Some(value) = attr
                .echo()
                .and_then(|what| view.echo(what))
                .or(attr.default.clone())
            {
                op.attrs.entry(attr.name.to_owned()).or_insert(value);
            }
        }
        self.check(&op)?;
        if let Some((subtarget, tables)) = &self.target {
            let mut tries = tables.iter().map(|&table| {
                rehearse(
                    &self.kernel,
                    &op,
                    Goal {
                        place: *subtarget,
                        compiler: table,
                    },
                )
            });
            if let Some(Err(fault)) = tries.next()
                && !tries.any(|tried| tried.is_ok())
            {
                return Err(fault);
            }
        }
        let results = op.results.clone();
        let is_yield = name == control::YIELD;
        self.scope.define(&self.kernel, &results)?;
        self.region().ops.push(op);
        if is_yield && let Err(fault) = self.check_yield() {
            self.region().ops.pop();
            return Err(fault);
        }
        Ok(results)
    }

    /// Opens a loop over `bounds`: lower, upper and step. Gives its index, then its carried values.
    pub fn begin_loop(
        &mut self,
        bounds: [Argument; 3],
        initial: &[Argument],
        unroll: bool,
    ) -> KernelResult<Vec<Value>> {
        let mut op = self.start(
            control::FOR,
            &[&bounds, initial].concat(),
            Attrs::new(),
            None,
        )?;
        let types: Vec<Type> = op.operands[2..]
            .iter()
            .map(|&value| self.type_of(value).clone())
            .collect();
        let hints = std::iter::once("index").chain(std::iter::repeat("carried"));
        let args: Vec<Value> = hints
            .zip(&types)
            .map(|(hint, ty)| self.fresh(hint, ty.clone()))
            .collect();
        op.results = types[1..]
            .iter()
            .map(|ty| self.fresh(control::FOR, ty.clone()))
            .collect();
        let spelt = |value: &Value| {
            [
                self.kernel.name_of(*value).into(),
                self.type_of(*value).to_string().into(),
            ]
        };
        let [iv, iv_type] = spelt(&args[0]);
        op.attrs = attrs([("iv", iv), ("iv_type", iv_type)]);
        if unroll || !initial.is_empty() {
            let entries = args[1..]
                .iter()
                .map(spelt)
                .map(|[name, ty]| Attr::Map(attrs([("name", name), ("type", ty)])));
            op.attrs.extend(attrs([
                ("iter_args", Attr::List(entries.collect())),
                ("num_iter_args", Attr::Int(initial.len() as i128)),
                ("unroll", unroll.into()),
                ("elide_trailing_barrier", false.into()),
            ]));
        }
        self.begin(op, args.clone()).map(|()| args)
    }

    /// Opens a branch, which has a second half if `has_else`.
    pub fn begin_if(&mut self, condition: Argument, has_else: bool) -> KernelResult {
        let op = self.start(
            if has_else {
                control::IF_ELSE
            } else {
                control::IF
            },
            &[condition],
            Attrs::new(),
            None,
        )?;
        self.begin(op, Vec::new())
    }

    /// Goes from the first half of a branch to the second.
    pub fn otherwise(&mut self) -> KernelResult {
        if !self.lacks_else() {
            return Err(self.here(invalid(
                "only the first half of an if/else can be followed by a second",
            )));
        }
        self.check_yield()?;
        let (op, mark) = self.open.last_mut().expect("a branch is open");
        self.scope.leave(&self.kernel, *mark);
        op.regions.push(Region {
            label: "else".into(),
            ..Region::default()
        });
        Ok(())
    }

    /// Closes the innermost loop or branch, and gives its results.
    pub fn end(&mut self) -> KernelResult<Vec<Value>> {
        if self.lacks_else() {
            self.otherwise()?;
        }
        self.check_yield()?;
        let (op, mark) = self
            .open
            .pop()
            .ok_or_else(|| self.here(invalid("no loop or branch is open")))?;
        self.scope.leave(&self.kernel, mark);
        self.scope.define(&self.kernel, &op.results)?;
        let results = op.results.clone();
        self.region().ops.push(op);
        Ok(results)
    }

    /// Drops the innermost loop or branch with all that is in it.
    pub fn abandon(&mut self) {
        if let Some((_, mark)) = self.open.pop() {
            self.scope.leave(&self.kernel, mark);
        }
    }

    /// The kernel so far.
    pub fn finish(&self) -> KernelResult<&Kernel> {
        match self.open.last() {
            Some((op, _)) => Err(self.kernel.in_op(op, invalid("is still open"))),
            None => Ok(&self.kernel),
        }
    }

    pub(crate) fn here(&self, mut fault: Box<Diagnostic>) -> Box<Diagnostic> {
        fault.source = self.loc.as_deref().and_then(parse_location);
        self.kernel.at_line(0, fault)
    }

    fn lacks_else(&self) -> bool {
        self.open
            .last()
            .is_some_and(|(op, _)| op.name == control::IF_ELSE && op.regions.len() == 1)
    }

    fn region(&mut self) -> &mut Region {
        self.open
            .last_mut()
            .and_then(|(op, _)| op.regions.last_mut())
            .unwrap_or(&mut self.kernel.body)
    }

    fn fresh(&mut self, hint: &str, ty: Type) -> Value {
        let mut name = format!(
            "%{}_{}",
            hint.rsplit('.').next().unwrap_or(hint),
            self.kernel.values.len()
        );
        while self.scope.has_name(&name) {
            name.push('_');
        }
        self.kernel.new_value(name, ty)
    }

    /// The op with its operands, after the constants that it needs.
    fn start(
        &mut self,
        name: &str,
        arguments: &[Argument],
        attrs: Attrs,
        result: Option<&Type>,
    ) -> KernelResult<Op> {
        let mut op = Op {
            name: name.into(),
            decl: ops::find(name),
            attrs,
            loc: self.loc.clone(),
            ..Op::default()
        };
        let last = self
            .region()
            .ops
            .last()
            .filter(|last| last.name == control::YIELD)
            .cloned();
        if let Some(last) = last {
            control::check_placement(&last, false)
                .map_err(|fault| self.kernel.in_op(&last, fault))?;
        }
        if let Some(warning) = verify::unknown(&op) {
            return Err(self.kernel.in_op(
                &op,
                Box::new(Diagnostic {
                    severity: Severity::Error,
                    ..warning
                }),
            ));
        }
        let decl = op.decl.expect("an unknown op was refused");
        let checked =
            text::check_attrs(&op.attrs).and(verify::check_operand_count(decl, arguments.len()));
        checked.map_err(|fault| self.kernel.in_op(&op, fault))?;
        let declared: Vec<_> = decl
            .spread(arguments.len())
            .into_iter()
            .flatten()
            .zip(arguments)
            .collect();
        let known = |builder: &Self, argument: &Argument| match argument {
            Argument::Value(value) => Some(builder.type_of(*value).clone()),
            _ => None,
        };
        let yielded = self
            .open
            .last()
            .filter(|_| name == control::YIELD)
            .map(|(owner, _)| owner.results.clone());
        for (position, &(operand, argument)) in declared.iter().enumerate() {
            // A number takes its type from the operand of that name, or from one that must be like it.
            let types = |name: &str| {
                let mut peers = declared.iter().filter(|(peer, _)| {
                    peer.name == name || peer.pattern.strip_prefix('=') == Some(name)
                });
                peers
                    .find_map(|(_, argument)| known(self, argument))
                    .or(result.filter(|_| name == "result").cloned())
            };
            let expected = || {
                let of_owner = yielded
                    .as_ref()
                    .and_then(|results| Some(self.type_of(*results.get(position)?).clone()));
                let first_choice = operand
                    .pattern
                    .split('|')
                    .next()
                    .and_then(|choice| pattern::exact(choice, &types));
                let of_peer = types(operand.name).filter(|_| !operand.is_variadic);
                let in_memory = types("ptr")
                    .or(types("smem"))
                    .filter(|_| operand.name == "value")
                    .and_then(|ty| ty.pointee());
                let usual = (operand.pattern == "float").then_some(Scalar::F32.into());
                of_owner
                    .or(of_peer)
                    .or(first_choice)
                    .or(in_memory)
                    .or(usual)
            };
            let value = match *argument {
                Argument::Value(value) => value,
                Argument::Int(number) => {
                    self.constant(Attr::Int(number), expected().unwrap_or(Scalar::I32.into()))?
                }
                Argument::Float(number) => self.constant(
                    Attr::Float(number),
                    expected().unwrap_or(Scalar::F32.into()),
                )?,
            };
            op.operands.push(value);
        }
        Ok(op)
    }

    fn constant(&mut self, number: Attr, ty: Type) -> KernelResult<Value> {
        let element = ty.element().unwrap_or(Scalar::I32);
        let number = number
            .int()
            .filter(|_| element.is_float())
            .map_or(number, |whole| Attr::Float(whole as f64));
        let scalar = self.op(
            "arith.constant",
            &[],
            attrs([("value", number)]),
            Some(element.into()),
        )?[0];
        match ty {
            Type::Vector(..) => {
                Ok(self.op("vector.splat", &[scalar.into()], Attrs::new(), Some(ty))?[0])
            }
            _ => Ok(scalar),
        }
    }

    fn result_types(
        &self,
        op: &Op,
        decl: &'static Decl,
        given: &[Type],
    ) -> KernelResult<Vec<Type>> {
        ensure!(
            decl.regions.is_empty(),
            "has regions, so it is opened and closed"
        );
        if decl.results == ["*"] {
            return Ok(given.to_vec());
        }
        ensure!(
            given.is_empty() || decl.results.len() == 1,
            "takes no result type"
        );
        ensure!(
            given.len() <= 1,
            "takes one result type, not {}",
            given.len()
        );
        let view = View {
            kernel: &self.kernel,
            op,
            decl,
        };
        let types = |name: &str| {
            view.values(name)
                .first()
                .map(|&value| self.type_of(value).clone())
        };
        let usual = |result: &str| pattern::exact(result.rsplit(" ~ ").next()?, &types);
        let found = decl
            .results
            .iter()
            .map(|result| given.first().cloned().or_else(|| usual(result)));
        found.collect::<Option<_>>().ok_or_else(|| {
            invalid("the result's type is not given, and does not follow from the operands")
        })
    }

    fn check(&self, op: &Op) -> KernelResult {
        let checked = verify::check_op(&self.kernel, op).and(self.scope.check(&self.kernel, op));
        checked
            .and(control::check_placement(op, !self.open.is_empty()))
            .map_err(|fault| self.kernel.in_op(op, fault))
    }

    fn begin(&mut self, mut op: Op, args: Vec<Value>) -> KernelResult {
        if self.open.len() >= MAX_NESTING {
            return Err(self.kernel.in_op(
                &op,
                invalid(format!("regions nest more than {MAX_NESTING} deep")),
            ));
        }
        let label = op.decl.map_or("", |decl| decl.regions[0]).to_owned();
        op.regions.push(Region {
            label,
            args,
            ops: Vec::new(),
        });
        self.check(&op)?;
        let mark = self.scope.mark();
        self.scope.define(&self.kernel, &op.regions[0].args)?;
        self.open.push((op, mark));
        Ok(())
    }

    /// Checks how the open region ends. The first half of a branch settles the branch's results.
    fn check_yield(&mut self) -> KernelResult {
        if self.lacks_else() {
            let yielded = control::yielded(self.region()).to_vec();
            let results = yielded
                .iter()
                .map(|&value| self.fresh(control::IF_ELSE, self.type_of(value).clone()))
                .collect();
            self.open.last_mut().expect("a branch is open").0.results = results;
        }
        let Some((op, _)) = self.open.last() else {
            return Ok(());
        };
        op.regions.last().map_or(Ok(()), |region| {
            control::check_yield(&self.kernel, op, region)
        })
    }
}
