//! The types that each instruction takes.

use crate::{
    CastOp, Constant, Function, GlobalKind, Inst, Module, Op, Operand, Ordering, RmwOp, Type,
    TypeId, Value,
};

type Checked = Result<(), String>;

pub(super) fn check(module: &Module, function: &Function, inst: &Inst) -> Checked {
    let checker = Checker { module, function };
    let mut result = Ok(());
    inst.op.for_each_operand(|operand| {
        if result.is_ok() {
            result = checker.operand(operand);
        }
    });
    result.and_then(|()| checker.operation(&inst.op, inst.ty))
}

struct Checker<'m> {
    module: &'m Module,
    function: &'m Function,
}

fn require(holds: bool, message: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(message.to_owned())
    }
}

impl Checker<'_> {
    /// The type that a use states must be the value's own.
    fn operand(&self, operand: &Operand) -> Checked {
        let module = self.module;
        let own = match operand.value {
            Value::Param(index) => self.function.params[index as usize].ty,
            Value::Inst(id) => self.function.insts[id].ty,
            Value::Global(id) => {
                let global = &module.globals[id];
                let stated = &module.types[operand.ty];
                if *stated == Type::Ptr(global.address_space)
                    || matches!(global.kind, GlobalKind::Undefined)
                {
                    return Ok(());
                }
                let name = module.text(operand.span);
                let space = global.address_space;
                let stated = module.type_name(operand.ty);
                return Err(format!(
                    "`{name}` points into address space {space}, but is used as `{stated}`"
                ));
            }
            Value::Const(id) => return self.constant(&module.constants[id], operand.ty),
            Value::Metadata(_) => operand.ty,
        };
        if own == operand.ty {
            return Ok(());
        }
        let [own, stated] = [own, operand.ty].map(|ty| module.type_name(ty));
        Err(format!(
            "`{}` has type `{own}`, but is used as `{stated}`",
            module.text(operand.span)
        ))
    }

    fn constant(&self, constant: &Constant, ty: TypeId) -> Checked {
        let Constant::Expr(op) = constant else {
            return Ok(());
        };
        let mut result = self.operation(op, ty);
        op.for_each_operand(|operand| result = result.clone().and_then(|()| self.operand(operand)));
        result
    }

    fn expect(&self, operand: &Operand, holds: bool, wanted: &str) -> Checked {
        if holds {
            return Ok(());
        }
        let text = self.module.text(operand.span);
        let ty = self.module.type_name(operand.ty);
        Err(format!(
            "`{}` has type `{ty}`, but {wanted} is needed here",
            text.chars().take(40).collect::<String>()
        ))
    }

    fn exactly(&self, operand: &Operand, ty: TypeId) -> Checked {
        if operand.ty == ty {
            Ok(())
        } else {
            self.expect(operand, false, &format!("`{}`", self.module.type_name(ty)))
        }
    }

    fn integer(&self, operand: &Operand) -> Checked {
        self.expect(
            operand,
            self.module.types.int_bits(operand.ty).is_some(),
            "an integer",
        )
    }

    fn float(&self, operand: &Operand) -> Checked {
        self.expect(
            operand,
            self.module.types.float_kind(operand.ty).is_some(),
            "a floating-point value",
        )
    }

    fn vector(&self, operand: &Operand) -> Checked {
        self.expect(
            operand,
            self.module.types.vector_len(operand.ty).is_some(),
            "a vector",
        )
    }

    fn index(&self, operand: &Operand) -> Checked {
        self.expect(
            operand,
            matches!(self.module.types[operand.ty], Type::Int(_)),
            "an integer",
        )
    }

    fn access(&self, ptr: &Operand, ty: TypeId, align: Option<u64>, is_atomic: bool) -> Checked {
        self.expect(
            ptr,
            matches!(self.module.types[ptr.ty], Type::Ptr(_)),
            "a pointer",
        )?;
        let bits = self
            .module
            .layout(ty)
            .ok_or("memory holds only types that have a size")?
            .bits;
        require(
            align.is_none_or(u64::is_power_of_two),
            "an alignment is a power of two",
        )?;
        require(
            !is_atomic || (bits >= 8 && bits.is_power_of_two()),
            "an atomic access has a power of two of whole bytes",
        )?;
        let is_aggregate = matches!(
            self.module.types[ty],
            Type::Struct { .. } | Type::Array { .. }
        );
        require(
            !(is_atomic && is_aggregate),
            "a struct or array cannot be accessed atomically",
        )
    }

    fn operation(&self, op: &Op, ty: TypeId) -> Checked {
        let types = &self.module.types;
        match op {
            Op::Binary { op, lhs, rhs } => if op.is_float() {
                self.float(lhs)
            } else {
                self.integer(lhs)
            }
            .and_then(|()| self.exactly(rhs, lhs.ty)),
            Op::FNeg(lhs) | Op::FCmp { lhs, .. } => self.float(lhs),
            Op::ICmp { lhs, .. } if types.address_space(lhs.ty).is_none() => self.integer(lhs),
            Op::Cast { op, value } => self.cast(*op, value.ty, ty),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => {
                let length = types.vector_len(condition.ty);
                let fits = types.scalar(condition.ty) == TypeId::I1
                    && (length.is_none() || length == types.vector_len(ty));
                self.expect(condition, fits, "`i1`")
                    .and_then(|()| self.exactly(if_false, if_true.ty))
            }
            Op::ExtractElement { vector, index } => {
                self.vector(vector).and_then(|()| self.index(index))
            }
            Op::InsertElement {
                vector,
                element,
                index,
            } => self
                .vector(vector)
                .and_then(|()| self.index(index))
                .and_then(|()| self.exactly(element, types.scalar(ty))),
            Op::ShuffleVector { lhs, rhs, mask } => self.shuffle(lhs, rhs, mask),
            Op::InsertValue {
                aggregate,
                element,
                indices,
            } => self.exactly(
                element,
                types
                    .nested_member(aggregate.ty, indices)
                    .ok_or("these indices name no member")?,
            ),
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => self.address(*source, base, indices),
            Op::Alloca {
                allocated, count, ..
            } => {
                require(
                    self.module.layout(*allocated).is_some(),
                    "this type has no size",
                )?;
                count.as_ref().map_or(Ok(()), |count| self.index(count))
            }
            Op::Load { ptr, align, atomic } => {
                let releases = atomic.is_some_and(|atomic| {
                    matches!(atomic.ordering, Ordering::Release | Ordering::AcqRel)
                });
                require(!releases, "a load cannot release")?;
                require(
                    atomic.is_none() || align.is_some(),
                    "an atomic load needs an alignment",
                )?;
                self.access(ptr, ty, *align, atomic.is_some())
            }
            Op::Store {
                value,
                ptr,
                align,
                atomic,
            } => {
                let acquires = atomic.is_some_and(|atomic| {
                    matches!(atomic.ordering, Ordering::Acquire | Ordering::AcqRel)
                });
                require(!acquires, "a store cannot acquire")?;
                require(
                    atomic.is_none() || align.is_some(),
                    "an atomic store needs an alignment",
                )?;
                self.access(ptr, value.ty, *align, atomic.is_some())
            }
            Op::AtomicRmw {
                op,
                ptr,
                value,
                align,
                atomic,
            } => {
                require(
                    atomic.ordering != Ordering::Unordered,
                    "`atomicrmw` cannot be unordered",
                )?;
                self.access(ptr, value.ty, *align, true)?;
                match op {
                    RmwOp::Xchg => Ok(()),
                    _ if op.is_float() => self.float(value),
                    _ => self.integer(value),
                }
            }
            Op::CmpXchg {
                ptr,
                expected,
                new,
                align,
                atomic,
                failure,
            } => {
                require(
                    atomic.ordering != Ordering::Unordered,
                    "`cmpxchg` cannot be unordered",
                )?;
                let may_fail_so = matches!(
                    failure,
                    Ordering::Monotonic | Ordering::Acquire | Ordering::SeqCst
                );
                require(
                    may_fail_so,
                    "the ordering on failure is `monotonic`, `acquire` or `seq_cst`",
                )?;
                self.expect(
                    new,
                    matches!(types[new.ty], Type::Int(_) | Type::Ptr(_)),
                    "an integer or a pointer",
                )?;
                self.exactly(expected, new.ty)
                    .and_then(|()| self.access(ptr, new.ty, *align, true))
            }
            Op::Fence(atomic) => require(
                !matches!(atomic.ordering, Ordering::Unordered | Ordering::Monotonic),
                "a fence must acquire or release",
            ),
            Op::Call(call) => self.call(call),
            Op::Ret(Some(value)) => self.exactly(value, self.function.result),
            Op::Ret(None) => require(
                self.function.result == TypeId::VOID,
                "this function must return a value",
            ),
            Op::CondBr { condition, .. } => self.exactly(condition, TypeId::I1),
            Op::Switch { value, cases, .. } => {
                let mut seen = rustc_hash::FxHashSet::default();
                let is_new = |case: &Operand| {
                    matches!(case.value, Value::Const(_)) && seen.insert(case.value)
                };
                require(
                    cases.iter().map(|case| &case.0).all(is_new),
                    "the cases of a `switch` are distinct constants",
                )?;
                self.index(value).and_then(|()| {
                    cases
                        .iter()
                        .try_for_each(|(case, _)| self.exactly(case, value.ty))
                })
            }
            _ => Ok(()),
        }
    }

    fn shuffle(&self, lhs: &Operand, rhs: &Operand, mask: &Operand) -> Checked {
        self.vector(lhs)
            .and_then(|()| self.vector(mask))
            .and_then(|()| self.exactly(rhs, lhs.ty))?;
        let limit = 2 * u128::from(self.module.types.vector_len(lhs.ty).unwrap_or(0));
        let in_range = |index: &Operand| {
            self.module
                .int(index.value)
                .is_none_or(|index| index < limit)
        };
        let fits = match self.module.constant(mask.value) {
            Some(Constant::Aggregate(indices)) => indices.iter().all(in_range),
            Some(Constant::Splat(index)) => in_range(index),
            other => other.is_some(),
        };
        require(
            fits && self.module.types.scalar(mask.ty) == TypeId::I32,
            "a shuffle's mask holds `i32` constants within its operands",
        )
    }

    fn address(&self, source: TypeId, base: &Operand, indices: &[Operand]) -> Checked {
        let types = &self.module.types;
        self.expect(base, types.address_space(base.ty).is_some(), "a pointer")?;
        indices.iter().try_for_each(|index| self.integer(index))?;
        let step =
            |ty: TypeId, index: &Operand| match (&types[ty], self.module.constant(index.value)) {
                (Type::Struct { .. }, Some(Constant::Int(field))) => {
                    types.member(ty, u64::try_from(*field).ok()?)
                }
                (Type::Struct { .. }, Some(Constant::Splat(field))) => {
                    types.member(ty, self.module.int(field.value)? as u64)
                }
                (Type::Struct { .. }, Some(Constant::Aggregate(same))) => {
                    types.member(ty, self.module.int(same.first()?.value)? as u64)
                }
                (Type::Struct { .. }, other) if other != Some(&Constant::Zero) => None,
                _ => types.member(ty, 0),
            };
        require(
            indices.iter().skip(1).try_fold(source, step).is_some(),
            "these indices name no member",
        )
    }

    fn call(&self, call: &crate::Call) -> Checked {
        let module = self.module;
        let Type::Function {
            params, variadic, ..
        } = &module.types[call.function_type]
        else {
            return Ok(());
        };
        let count_fits =
            call.args.len() == params.len() || (*variadic && call.args.len() > params.len());
        require(
            count_fits,
            "the number of arguments is not that of the call's type",
        )?;
        call.args
            .iter()
            .zip(params)
            .try_for_each(|(argument, &ty)| self.exactly(argument, ty))?;
        // Only an intrinsic must be called as it is declared.
        let declared = call
            .direct_callee()
            .and_then(|id| module.function(id))
            .filter(|callee| {
                callee.ty != call.function_type
                    && !callee.header.is_empty()
                    && module.name(callee.id).starts_with("llvm.")
            });
        declared.map_or(Ok(()), |callee| {
            let [declared, called] = [callee.ty, call.function_type].map(|ty| module.type_name(ty));
            Err(format!(
                "`{}` is declared as `{declared}`, but called as `{called}`",
                module.name(callee.id)
            ))
        })
    }

    fn cast(&self, op: CastOp, from: TypeId, to: TypeId) -> Checked {
        let types = &self.module.types;
        let ints = (types.int_bits(from), types.int_bits(to));
        let floats = (
            types.float_kind(from).map(|kind| kind.bits()),
            types.float_kind(to).map(|kind| kind.bits()),
        );
        let spaces = (types.address_space(from), types.address_space(to));
        let widens = |pair: (Option<u32>, Option<u32>)| pair.0.is_some() && pair.0 < pair.1;
        let bits = |ty| {
            self.module
                .layout(ty)
                .filter(|_| types.vector_len(ty).is_some() || types.member_count(ty).is_none())
                .map(|l| l.bits)
        };
        let fits = match op {
            CastOp::Trunc => widens((ints.1, ints.0)),
            CastOp::ZExt | CastOp::SExt => widens(ints),
            CastOp::FpTrunc => widens((floats.1, floats.0)),
            CastOp::FpExt => widens(floats),
            CastOp::FpToUi | CastOp::FpToSi => floats.0.is_some() && ints.1.is_some(),
            CastOp::UiToFp | CastOp::SiToFp => ints.0.is_some() && floats.1.is_some(),
            CastOp::PtrToInt | CastOp::PtrToAddr => spaces.0.is_some() && ints.1.is_some(),
            CastOp::IntToPtr => ints.0.is_some() && spaces.1.is_some(),
            CastOp::AddrSpaceCast => {
                spaces.0.is_some() && spaces.1.is_some() && spaces.0 != spaces.1
            }
            CastOp::BitCast => {
                spaces.0 == spaces.1 && bits(from).is_some() && bits(from) == bits(to)
            }
        };
        if fits && (op == CastOp::BitCast || types.vector_len(from) == types.vector_len(to)) {
            return Ok(());
        }
        Err(format!(
            "`{}` cannot make `{}` of `{}`",
            op.keyword(),
            self.module.type_name(to),
            self.module.type_name(from)
        ))
    }
}
