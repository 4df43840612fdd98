//! What is known of each instruction's result, from what is known of its operands.

use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_amdgpu::intrinsic::{
    Axis, BufferOp, Control, Intrinsic, LaneCall, OcklFunction, ResultUniformity,
};
use wavegate_ir::{
    BinaryOp, BlockId, Call, CastOp, Constant, Flags, Op, Operand, Type, TypeId, Value,
};

use super::affine::Affine;
use super::solver::{Known, Node, Solver, Unknown, scalar_bits};
use crate::Site;

const DIVERGENT: Known = Err(Unknown::Divergent);

fn known(value: Option<Affine>) -> Known {
    value.ok_or(Unknown::Divergent)
}

impl<'a> Solver<'a> {
    pub(super) fn operand(
        &mut self,
        function: &'a FunctionInfo<'a>,
        block: BlockId,
        operand: &Operand,
    ) -> Known {
        let id = function.function.id;
        if let Some(int) = function.int(operand.value)
            && scalar_bits(function.module, operand.ty).is_some()
        {
            return Ok(Affine::constant(int as u64));
        }
        match (operand.value, function.module.constant(operand.value)) {
            (Value::Inst(inst), _) => {
                let value = self.read(id, Node::Inst(inst))?;
                self.carried(function, value, function.function.insts[inst].block, block)
            }
            (Value::Param(index), _) => self.read(id, Node::Param(index)),
            (Value::Global(variable), _) => Ok(Affine::address_of(variable)),
            (_, Some(Constant::Expr(op))) => {
                self.arithmetic(function, block, op, Flags::default(), operand.ty)
            }
            _ => Ok(Affine::uniform()),
        }
    }

    /// A value from the block `defined`, as the block `used` sees it.
    fn carried(
        &self,
        function: &FunctionInfo,
        value: Affine,
        defined: BlockId,
        used: BlockId,
    ) -> Known {
        let regions = &self.regions[&function.function.id];
        if !value.has_no_unknown() && regions.leaves_divergent_loop(defined, used) {
            return DIVERGENT;
        }
        Ok(value)
    }

    pub(super) fn instruction(&mut self, site: Site<'a>) -> Known {
        let function = site.function;
        let inst = site.inst();
        match &inst.op {
            Op::Phi(incoming) => {
                let is_join = self.regions[&function.function.id].is_join(inst.block);
                if is_join
                    && incoming
                        .iter()
                        .any(|(it, _)| it.value != incoming[0].0.value)
                {
                    return DIVERGENT;
                }
                let choices: Vec<Known> = incoming
                    .iter()
                    .map(|(value, _)| self.operand(function, inst.block, value))
                    .collect();
                self.join(choices, inst.ty)
            }
            Op::Load { ptr, .. } => self.load(site, ptr),
            Op::Call(call) => self.call(site, call),
            // Each lane has a stack of its own, so no uniform pointer leads there.
            Op::Alloca { .. } | Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Other { .. } => {
                DIVERGENT
            }
            op => self.arithmetic(function, inst.block, op, inst.flags, inst.ty),
        }
    }

    fn load(&mut self, site: Site<'a>, pointer: &Operand) -> Known {
        let function = site.function;
        let inst = site.inst();
        let Some(stores) = self
            .graph
            .stores(function, pointer.value)
            .map(<[_]>::to_vec)
        else {
            return self.lane_wise(function, inst.block, &inst.op);
        };
        let mut choices = Vec::new();
        for store in &stores {
            let block = store.inst().block;
            let Op::Store { value, .. } = &store.inst().op else {
                return DIVERGENT;
            };
            let is_partial = self.regions[&function.function.id].is_inside(block);
            if value.ty != inst.ty || is_partial && stores.len() > 1 {
                return DIVERGENT;
            }
            let stored = self.operand(function, block, value);
            choices
                .push(stored.and_then(|stored| self.carried(function, stored, block, inst.block)));
        }
        self.join(choices, inst.ty)
    }

    /// The result of an op of which only this is known: equal operands give equal results.
    fn lane_wise(&mut self, function: &'a FunctionInfo<'a>, block: BlockId, op: &Op) -> Known {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(self.operand(function, block, operand)));
        for operand in operands {
            known(self.threads.uniform_if_all_are(&[&operand?]))?;
        }
        Ok(Affine::uniform())
    }

    fn arithmetic(
        &mut self,
        function: &'a FunctionInfo<'a>,
        block: BlockId,
        op: &Op,
        flags: Flags,
        ty: TypeId,
    ) -> Known {
        let module = function.module;
        let threads = self.threads;
        let mut is_scalar = true;
        op.for_each_operand(|operand| is_scalar &= scalar_bits(module, operand.ty).is_some());
        let (true, Some(bits)) = (is_scalar, scalar_bits(module, ty)) else {
            return self.lane_wise(function, block, op);
        };
        let bits_of = |operand: &Operand| scalar_bits(module, operand.ty).unwrap_or(bits);
        let mut value = |operand: &Operand| self.operand(function, block, operand);
        match op {
            Op::Binary { op, lhs, rhs } => {
                let is_sum = *op == BinaryOp::Or && flags.contains(Flags::DISJOINT);
                let op = if is_sum { BinaryOp::Add } else { *op };
                known(threads.binary(op, &value(lhs)?, &value(rhs)?, bits))
            }
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => known(threads.compare(*predicate, &value(lhs)?, &value(rhs)?, bits_of(lhs))),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => known(threads.select(
                &value(condition)?,
                &value(if_true)?,
                &value(if_false)?,
                bits,
            )),
            Op::Freeze(operand) => value(operand),
            Op::Cast {
                op: CastOp::AddrSpaceCast,
                value: pointer,
            } if bits > bits_of(pointer) => {
                Ok(threads.widened_address(&value(pointer)?, bits_of(pointer), bits))
            }
            Op::Cast { op, value: operand } => known(threads.resized(
                &value(operand)?,
                bits_of(operand),
                bits,
                *op == CastOp::SExt,
            )),
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => {
                let mut address = value(base)?;
                let mut outer: Option<TypeId> = None;
                for index in indices {
                    let is_field =
                        outer.is_some_and(|it| matches!(module.types[it], Type::Struct { .. }));
                    let field = function.int(index.value).unwrap_or(0) as u64;
                    let member = outer.map_or(Some(*source), |it| module.types.member(it, field));
                    let member = member.ok_or(Unknown::Divergent)?;
                    let distance = if is_field {
                        outer
                            .and_then(|it| module.offset_of(it, field))
                            .map(Affine::constant)
                    } else {
                        let count =
                            known(threads.resized(&value(index)?, bits_of(index), bits, true))?;
                        threads.binary(
                            BinaryOp::Mul,
                            &count,
                            &Affine::constant(module.size_of(member)),
                            bits,
                        )
                    };
                    address =
                        known(threads.binary(BinaryOp::Add, &address, &known(distance)?, bits))?;
                    outer = Some(member);
                }
                Ok(address)
            }
            _ => self.lane_wise(function, block, op),
        }
    }

    fn call(&mut self, site: Site<'a>, call: &Call) -> Known {
        let function = site.function;
        let block = site.inst().block;
        let threads = self.threads;
        let Some(intrinsic) = site.intrinsic() else {
            return match function.module.callee(call) {
                Some(callee) if callee.is_definition() && callee.result == site.inst().ty => {
                    self.read(callee.id, Node::Result)
                }
                _ => DIVERGENT,
            };
        };
        match intrinsic {
            Intrinsic::WorkitemId(axis) => self.workitem_id(function, axis),
            Intrinsic::Ockl {
                function: OcklFunction::LocalId,
                args: [axis],
            } => {
                let axis = function
                    .int(axis.value)
                    .and_then(|axis| Axis::ALL.get(axis as usize));
                self.workitem_id(function, *axis.ok_or(Unknown::Divergent)?)
            }
            Intrinsic::Ockl {
                function: OcklFunction::GroupId | OcklFunction::LocalSize | OcklFunction::NumGroups,
                ..
            } => self.lane_wise(function, block, &site.inst().op),
            Intrinsic::Buffer(access) if access.op == BufferOp::Load => {
                self.lane_wise(function, block, &site.inst().op)
            }
            Intrinsic::Control(Control::Identity { value }) => {
                self.operand(function, block, &value)
            }
            Intrinsic::Lanes(LaneCall::Mbcnt {
                is_high,
                mask,
                base,
            }) if function.int(mask.value) == Some(u32::MAX.into()) => {
                let below = threads.each(|thread| {
                    let lane = (thread % threads.lanes) as u64;
                    if is_high {
                        lane.saturating_sub(32)
                    } else {
                        lane.min(32)
                    }
                });
                known(threads.binary(
                    BinaryOp::Add,
                    &self.operand(function, block, &base)?,
                    &below,
                    32,
                ))
            }
            Intrinsic::Lanes(LaneCall::ReadFirstLane { value }) => {
                let has_first_lane = function.function.is_kernel() && block == BlockId::ENTRY;
                match self.operand(function, block, &value) {
                    Ok(value) if threads.is_uniform(&value) => Ok(value),
                    Ok(value) if has_first_lane && value.is_exact() => {
                        Ok(threads.each(|thread| value.offset(threads.first_of_wave(thread))))
                    }
                    Err(Unknown::Unreached) => Err(Unknown::Unreached),
                    _ => Ok(Affine::uniform()),
                }
            }
            other => match other.properties(function.module).result {
                ResultUniformity::Uniform => Ok(Affine::uniform()),
                ResultUniformity::FollowsOperands => {
                    self.lane_wise(function, block, &site.inst().op)
                }
                ResultUniformity::Unknown | ResultUniformity::Divergent => DIVERGENT,
            },
        }
    }

    fn workitem_id(&self, function: &FunctionInfo, axis: Axis) -> Known {
        let shape = self.workgroups.shape(function.function.id);
        shape.id(axis, 0).ok_or(Unknown::Divergent)?;
        let id = |thread: usize| shape.id(axis, thread as u32).unwrap_or(0).into();
        Ok(self.threads.each(id))
    }
}
