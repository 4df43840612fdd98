//! Follows the registers of one call of assembly through its statements.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::asm::{AsmOperand, Assembly, CacheOp, Kind, Special, Statement, Term, Wait};
use wavegate_amdgpu::intrinsic::{ControlOp, IntrinsicId, LaneOp, MatrixFamily};
use wavegate_gpu::Waitcnt;
use wavegate_ir::build::{Builder, Synchronization, Ty, Val};
use wavegate_ir::{CastOp, Module, Ordering};

use crate::Port;
use crate::replace::{Code, word};

/// A method gives `None` for what it cannot lift.
pub(super) struct Lifter<'c, 'm> {
    pub code: Code<'c, 'm>,
    module: &'c Module,
    assembly: &'c Assembly<'c>,
    /// What statements have written to the register of each binding.
    written: FxHashMap<usize, Val>,
    pub m0: Option<Val>,
    /// Whether it has written something that stays in its place.
    pub has_effect: bool,
}

/// What `statement` waits for, if it is `s_waitcnt`.
pub(super) fn waitcnt(port: &Port, statement: &Statement) -> Option<Waitcnt> {
    match statement.kind {
        Kind::Wait(Wait::Named(wait)) => Some(wait),
        Kind::Wait(Wait::Encoded(bits)) => Some(port.wait_encoding().decode(bits)),
        _ => None,
    }
}

impl<'c, 'm> Lifter<'c, 'm> {
    pub fn new(
        builder: &'c mut Builder<'m>,
        port: &'c Port<'c>,
        module: &'c Module,
        assembly: &'c Assembly<'c>,
        m0: Option<Val>,
    ) -> Self {
        let is_in_m0 = |it: &&wavegate_amdgpu::asm::Binding| {
            it.constraint.register() == Some(Term::Special(Special::M0))
        };
        let bound = assembly
            .bindings
            .iter()
            .find(is_in_m0)
            .and_then(|it| it.argument);
        Self {
            code: Code::new(builder, port, &[], &[], Ty::Void),
            module,
            assembly,
            written: FxHashMap::default(),
            m0: bound.map(|argument| Val::of(module, &argument)).or(m0),
            has_effect: false,
        }
    }

    /// What `operand` holds, in the type in which it was given or written.
    pub fn held(&self, operand: &AsmOperand) -> Option<Val> {
        if operand.sext || operand.high_half.is_some() {
            return None;
        }
        match operand.term {
            Term::Bound(number) => {
                let written = self.written.get(&self.assembly.home(number)).cloned();
                written.or_else(|| Some(Val::of(self.module, &self.assembly.argument(number)?)))
            }
            Term::Special(Special::M0) => self.m0.clone(),
            Term::Special(Special::Null) => Some(word(0)),
            Term::Int(value) => Some(word(value as u32)),
            Term::Float(value) => Some(Val::float(Ty::F32, value)),
            _ => None,
        }
    }

    /// The bits of `operand` as a `ty`. It must have no modifier.
    pub fn read(&mut self, operand: &AsmOperand, ty: Ty) -> Option<Val> {
        if operand.neg || operand.abs {
            return None;
        }
        if operand.term == Term::Int(0) {
            return Some(Val::zero(ty));
        }
        let value = self.held(operand)?;
        self.reinterpreted(&value, ty)
    }

    /// The old contents of a destination that is only partly written.
    pub fn read_destination(&mut self, operand: &AsmOperand, ty: Ty) -> Val {
        self.read(operand, ty.clone()).unwrap_or(Val::zero(ty))
    }

    /// The low bits of the registers that hold `value`, as a `ty`.
    pub fn reinterpreted(&mut self, value: &Val, ty: Ty) -> Option<Val> {
        if *value.ty() == ty {
            return Some(value.clone());
        }
        let has = value.ty().bits()?;
        let needs = ty.bits()?;
        match (value.ty(), &ty) {
            (Ty::Ptr(_), Ty::Ptr(_)) if has == needs => {
                Some(self.code.cast(CastOp::AddrSpaceCast, value, ty))
            }
            _ if has == 1 || needs == 1 => None,
            _ => {
                let dwords = self.code.dwords(value);
                let dwords = dwords.get(..needs.div_ceil(32) as usize)?;
                Some(self.code.joined(dwords, ty))
            }
        }
    }

    pub fn write(&mut self, operand: &AsmOperand, value: Val) -> Option<()> {
        match operand.term {
            _ if operand.high_half.is_some() => return None,
            Term::Bound(number) => drop(self.written.insert(self.assembly.home(number), value)),
            Term::Special(Special::M0) => self.m0 = Some(value),
            _ => return None,
        }
        Some(())
    }

    pub fn effect(&mut self, id: IntrinsicId, arguments: &[&Val]) {
        self.has_effect = true;
        self.code.intrinsic(id, Ty::Void, arguments);
    }

    pub fn statement(&mut self, statement: &Statement) -> Option<()> {
        let control = IntrinsicId::Control;
        match &statement.kind {
            _ if statement.is_second_of_pair => return None,
            Kind::Hint => {}
            Kind::Barrier => self.effect(control(ControlOp::Barrier), &[]),
            Kind::BarrierSignal(barrier) => {
                self.effect(control(ControlOp::BarrierSignal), &[&Val::i32(*barrier)])
            }
            Kind::BarrierWait(barrier) => {
                self.effect(
                    control(ControlOp::BarrierWait),
                    &[&Val::int(Ty::I16, (*barrier).into())],
                );
            }
            Kind::Wait(Wait::Counters(counters)) => {
                for &(counter, count) in counters {
                    self.effect(
                        IntrinsicId::Wait(counter),
                        &[&Val::int(Ty::I16, count.into())],
                    );
                }
            }
            Kind::Wait(_) => {
                let port = self.code.port;
                let bits = port.wait_encoding().encode(waitcnt(port, statement)?);
                self.effect(control(ControlOp::Waitcnt), &[&Val::i32(bits)]);
            }
            Kind::Cache(op) => {
                let ordering = if *op == CacheOp::Invalidate {
                    Ordering::Acquire
                } else {
                    Ordering::Release
                };
                let is_device_only = statement.has("sc1") && !statement.has("sc0");
                self.has_effect = true;
                self.code.fence(Synchronization::new(
                    ordering,
                    if is_device_only { "agent" } else { "" },
                ));
            }
            Kind::Memory(memory) => self.memory(memory)?,
            Kind::Lanes(op) => self.lanes(statement, *op)?,
            Kind::Matrix(MatrixFamily::Mfma) => self.mfma(statement)?,
            Kind::Convert(op) => self.conversion(statement, *op)?,
            Kind::Alu(alu) => self.alu(statement, alu)?,
            _ => return None,
        }
        Some(())
    }

    fn lanes(&mut self, statement: &Statement, op: LaneOp) -> Option<()> {
        let id = IntrinsicId::Lanes(op);
        let (to, sources) = statement.operands.split_first()?;
        let sources = sources
            .iter()
            .map(|it| self.read(it, Ty::I32))
            .collect::<Option<Vec<Val>>>()?;
        let result = match (op, &sources[..]) {
            (LaneOp::ReadFirstLane, [value]) => self.code.overloaded(id, &[value]),
            (LaneOp::ReadLane, [value, lane]) => self.code.overloaded(id, &[value, lane]),
            (LaneOp::MbcntLo | LaneOp::MbcntHi, [mask, base]) => {
                self.code.intrinsic(id, Ty::I32, &[mask, base])
            }
            (LaneOp::Swizzle, [value]) => {
                let pattern = Val::i32(statement.swizzle_pattern()?);
                self.code.intrinsic(id, Ty::I32, &[value, &pattern])
            }
            (LaneOp::Bpermute | LaneOp::Permute, [address, value]) => {
                let offset = statement.int_or("offset", 0)? as u32;
                let address = self
                    .code
                    .op_with(wavegate_ir::BinaryOp::Add, address, offset);
                self.code.intrinsic(id, Ty::I32, &[&address, value])
            }
            (LaneOp::Permlane16Swap | LaneOp::Permlane32Swap, [second]) => {
                let first = self.read(to, Ty::I32)?;
                let off = Val::bool(false);
                let pair = Ty::structure([Ty::I32, Ty::I32]);
                let pair = self.code.intrinsic(id, pair, &[&first, second, &off, &off]);
                let second = self.code.extract_value(Ty::I32, &pair, 1);
                self.write(&statement.operands[1], second)?;
                self.code.extract_value(Ty::I32, &pair, 0)
            }
            _ => return None,
        };
        self.write(to, result)
    }

    /// Defines `result`, and says whether the call must stay instead, with an empty template.
    pub fn finish(mut self, result: &Val, m0: &mut Option<Val>) -> Option<bool> {
        *m0 = self.m0.take();
        let count = self.assembly.result_count();
        if count == 0 {
            return Some(!self.has_effect);
        }
        if self.written.is_empty() {
            return Some(true);
        }
        let mut members = Vec::new();
        for (number, binding) in self.assembly.bindings[..count].iter().enumerate() {
            let ty = Ty::of(self.module, binding.ty);
            members.push(match self.held(&AsmOperand::plain(Term::Bound(number))) {
                Some(value) => self.reinterpreted(&value, ty)?,
                None => Val::undef(ty),
            });
        }
        if let [only] = &members[..] {
            self.code.assign(result).bitcast(only, result.ty().clone());
            return Some(false);
        }
        let mut aggregate = Val::poison(result.ty().clone());
        for (index, member) in (0..).zip(&members) {
            if index + 1 == count as u32 {
                self.code.assign(result);
            }
            aggregate = self.code.insert_value(&aggregate, member, index);
        }
        Some(false)
    }
}
