//! Turns functions into steps.
//!
//! A value is a list of registers, so taking a vector apart or putting one together costs no step. What
//! cannot be simulated becomes a step that stops the run, since it may never be reached.

mod access;
mod arithmetic;
mod convert;
mod image;
mod shape;

use rustc_hash::FxHashMap;
use wavegate_ir::analysis::Cfg;
use wavegate_ir::{BlockId, Inst, InstId, Module, Op, Operand, TypeId, Value};

pub(crate) use access::Pointer;
pub(crate) use image::Image;

use crate::Launch;
use crate::copies::Copies;
use crate::float::Format;
use crate::group::Group;
use crate::lds::Lds;
use crate::program::{Action, Block, Edge, Exit, Function, Program, Reg, Step};
use crate::report::{Halt, HazardKind, Ran, Site, not_simulated};
use crate::wave::Wave;

pub(crate) fn program(module: &Module, launch: &Launch, image: &Image) -> Program {
    let decode = |function: &wavegate_ir::Function| {
        let site = Site {
            function: function.id,
            inst: InstId::from_u32(0),
        };
        let (function_out, values, constants, steps) = Default::default();
        (
            function.id,
            Decoder {
                module,
                launch,
                image,
                source: function,
                function: function_out,
                values,
                constants,
                steps,
                site,
            }
            .function(),
        )
    };
    image
        .functions
        .iter()
        .filter_map(|&id| module.function(id))
        .map(decode)
        .collect()
}

pub(crate) struct Decoder<'a> {
    pub module: &'a Module,
    pub launch: &'a Launch<'a>,
    pub image: &'a Image,
    source: &'a wavegate_ir::Function,
    function: Function,
    values: FxHashMap<Value, Vec<Reg>>,
    constants: FxHashMap<u64, Reg>,
    steps: Vec<Step>,
    site: Site,
}

impl Decoder<'_> {
    fn function(mut self) -> Function {
        let source = self.source;
        let cfg = Cfg::new(self.source);
        let parameters = (0..)
            .zip(&source.params)
            .map(|(index, param)| (Value::Param(index), param.ty));
        let phis = source
            .insts
            .iter()
            .filter(|(_, inst)| matches!(inst.op, Op::Phi(_)))
            .map(|(id, inst)| (Value::Inst(id), inst.ty));
        for (value, ty) in parameters.chain(phis) {
            let Ok(registers) = self.fresh(ty) else {
                continue;
            };
            self.function.parameters.extend(
                registers
                    .iter()
                    .filter(|_| matches!(value, Value::Param(_))),
            );
            self.values.insert(value, registers);
        }
        let joins = cfg.post_dominators();
        for block in cfg.reverse_postorder() {
            let mut exit = Exit::Return(Vec::new());
            for id in source.blocks[block].insts() {
                let inst = &source.insts[id];
                self.site.inst = id;
                let decoded = match inst.op {
                    Op::Phi(_) => Ok(()),
                    _ if inst.op.is_terminator() => {
                        self.exit(&inst.op, block).map(|own| exit = own)
                    }
                    _ => self
                        .instruction(inst)
                        .map(|registers| drop(self.values.insert(Value::Inst(id), registers))),
                };
                if let Err(halt) = decoded {
                    self.effect(&[], move |_, _| Err(halt.clone()));
                }
            }
            let decoded = Block {
                steps: std::mem::take(&mut self.steps),
                exit,
                site: self.site,
                join: joins[block],
            };
            self.function.blocks.insert(block, decoded);
        }
        self.function
    }

    fn exit(&mut self, op: &Op, from: BlockId) -> Ran<Exit> {
        let (on, cases, default) = match op {
            Op::Ret(value) => {
                return Ok(Exit::Return(
                    value
                        .as_ref()
                        .map_or(Ok(Vec::new()), |value| self.registers(value))?,
                ));
            }
            Op::Br(to) => (0, Vec::new(), *to),
            Op::CondBr {
                condition,
                if_true,
                if_false,
            } => (self.scalar(condition)?, vec![(1, *if_true)], *if_false),
            Op::Switch {
                value,
                default,
                cases,
            } => (
                self.scalar(value)?,
                cases
                    .iter()
                    .map(|(case, to)| (self.module.int(case.value).unwrap_or(0) as u64, *to))
                    .collect(),
                *default,
            ),
            Op::Unreachable => {
                return Err(Halt::Hazard(
                    HazardKind::Trap,
                    "the kernel reached `unreachable`".into(),
                ));
            }
            other => return not_simulated(format!("`{}`", other.opcode())),
        };
        let cases = cases
            .into_iter()
            .map(|(value, to)| Ok((value, self.edge(from, to)?)))
            .collect::<Ran<_>>()?;
        Ok(Exit::Branch {
            on,
            cases,
            default: self.edge(from, default)?,
        })
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> Ran<Edge> {
        let source = self.source;
        let mut moves = Vec::new();
        for id in source.blocks[to].insts() {
            let Op::Phi(incoming) = &source.insts[id].op else {
                break;
            };
            if let Some((operand, _)) = incoming.iter().find(|(_, block)| *block == from) {
                let targets = self.registers(&Operand {
                    value: Value::Inst(id),
                    ..*operand
                })?;
                moves.extend(targets.into_iter().zip(self.registers(operand)?));
            }
        }
        Ok(Edge { to, moves })
    }

    fn instruction(&mut self, inst: &Inst) -> Ran<Vec<Reg>> {
        match &inst.op {
            Op::Binary { op, lhs, rhs } => self.binary(*op, lhs, rhs),
            Op::FNeg(value) => self.negate(value),
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => self.compare_ints(*predicate, lhs, rhs),
            Op::FCmp {
                predicate,
                lhs,
                rhs,
            } => self.compare_floats(*predicate, lhs, rhs),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => {
                let conditions = self.registers(condition)?;
                let yes = self.registers(if_true)?;
                let no = self.registers(if_false)?;
                Ok((0..yes.len())
                    .map(|part| {
                        self.select(
                            conditions[part * conditions.len() / yes.len()],
                            yes[part],
                            no[part],
                        )
                    })
                    .collect())
            }
            Op::Freeze(value) => self.registers(value),
            Op::Cast { op, value } => self.cast(*op, value, inst.ty),
            Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::ShuffleVector { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. } => self.rearrange(&inst.op, inst.ty),
            Op::Call(call) => match self
                .module
                .callee(call)
                .filter(|callee| callee.is_definition())
            {
                Some(callee)
                    if callee.ty == call.function_type
                        && callee.params.iter().all(|param| param.pointee.is_none()) =>
                {
                    let arguments = call
                        .args
                        .iter()
                        .map(|argument| self.registers(argument))
                        .collect::<Ran<Vec<_>>>()?
                        .concat();
                    let results = self.fresh(inst.ty)?;
                    self.push(
                        Action::Call {
                            callee: callee.id,
                            arguments,
                            results: results.clone(),
                        },
                        &[],
                        &[],
                    );
                    Ok(results)
                }
                _ => crate::ops::decode(self, call, inst.ty),
            },
            _ => self.memory(inst),
        }
    }

    pub fn widths(&self, ty: TypeId) -> Ran<Vec<u32>> {
        shape::widths(self.module, ty).map_or_else(
            || not_simulated(format!("a value of type `{}`", self.module.type_name(ty))),
            Ok,
        )
    }

    /// The width of the elements of `ty`, which must each fit a register.
    pub fn width(&self, ty: TypeId) -> Ran<u32> {
        match self.widths(self.module.types.scalar(ty))?[..] {
            [width] => Ok(width),
            _ => not_simulated(format!("this operation on `{}`", self.module.type_name(ty))),
        }
    }

    pub fn format(&self, ty: TypeId) -> Ran<Format> {
        let format = self.module.types.float_kind(ty).and_then(Format::of);
        format.map_or_else(
            || {
                not_simulated(format!(
                    "floating-point arithmetic on `{}`",
                    self.module.type_name(ty)
                ))
            },
            Ok,
        )
    }

    pub fn register(&mut self) -> Reg {
        self.function.registers += 1;
        self.function.registers as Reg - 1
    }

    pub fn fresh(&mut self, ty: TypeId) -> Ran<Vec<Reg>> {
        Ok(self.widths(ty)?.iter().map(|_| self.register()).collect())
    }

    pub fn constant(&mut self, value: u64) -> Reg {
        self.constants.get(&value).copied().unwrap_or_else(|| {
            let register = self.register();
            self.constants.insert(value, register);
            self.function.constants.push((register, value));
            register
        })
    }

    pub fn registers(&mut self, operand: &Operand) -> Ran<Vec<Reg>> {
        if let Some(registers) = self.values.get(&operand.value) {
            return Ok(registers.clone());
        }
        let values = self.image.constant(self.module, operand);
        let values = values.map_or_else(
            || {
                not_simulated(format!(
                    "the value `{:.60}`",
                    self.module.text(operand.span)
                ))
            },
            Ok,
        )?;
        Ok(values
            .into_iter()
            .map(|value| self.constant(value))
            .collect())
    }

    pub fn scalar(&mut self, operand: &Operand) -> Ran<Reg> {
        match self.registers(operand)?[..] {
            [register] => Ok(register),
            _ => not_simulated(format!(
                "this operation on `{}`",
                self.module.type_name(operand.ty)
            )),
        }
    }

    pub fn push(&mut self, action: Action, reads: &[Reg], derived: &[Reg]) {
        self.steps.push(Step {
            action,
            site: self.site,
            reads: reads.into(),
            derived: derived.into(),
        });
    }

    /// Adds a step that looks after the taint of whatever it writes.
    pub fn effect(
        &mut self,
        reads: &[Reg],
        run: impl Fn(&mut Wave, &mut Group) -> Ran + Send + Sync + 'static,
    ) {
        self.push(Action::Run(Box::new(run)), reads, &[]);
    }

    /// Adds a step on the wave's copies. It is given the number of barriers that the wave has signalled.
    pub fn on_copies(&mut self, run: impl Fn(&mut Copies, u32, &mut Lds) + Send + Sync + 'static) {
        self.effect(&[], move |wave, group| {
            run(&mut wave.copies, wave.signalled, &mut group.lds);
            Ok(())
        });
    }

    /// A new register, in which each lane has `function` of its own `inputs`.
    pub fn map<const N: usize>(
        &mut self,
        inputs: [Reg; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Reg {
        let result = self.register();
        let run = move |wave: &mut Wave, _: &mut Group| {
            wave.map(result, inputs, &function);
            Ok(())
        };
        self.push(Action::Run(Box::new(run)), &inputs, &[result]);
        result
    }

    /// [`Decoder::map`] on each element of `operands`. A scalar operand goes with every element.
    pub fn each<const N: usize>(
        &mut self,
        operands: [&Operand; N],
        function: impl Fn([u64; N]) -> u64 + Send + Sync + Clone + 'static,
    ) -> Ran<Vec<Reg>> {
        let all = operands
            .iter()
            .map(|operand| self.width(operand.ty).and_then(|_| self.registers(operand)))
            .collect::<Ran<Vec<_>>>()?;
        let elements = 0..all.iter().map(Vec::len).max().unwrap_or(0);
        Ok(elements
            .map(|element| {
                self.map(
                    std::array::from_fn(|input| all[input][element % all[input].len()]),
                    function.clone(),
                )
            })
            .collect())
    }

    /// A new register, in which each lane has `function` of the wave's state and its own number.
    pub fn by_lane(
        &mut self,
        reads: &[Reg],
        function: impl Fn(&Wave, &Group, usize) -> u64 + Send + Sync + 'static,
    ) -> Reg {
        let result = self.register();
        let run = move |wave: &mut Wave, group: &mut Group| {
            let values = std::array::from_fn(|lane| {
                if lane < wave.size {
                    function(wave, group, lane)
                } else {
                    0
                }
            });
            wave.set(result, &values);
            Ok(())
        };
        self.push(Action::Run(Box::new(run)), reads, &[result]);
        result
    }
}
