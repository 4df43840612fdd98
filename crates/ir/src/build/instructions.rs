//! One method of [`Builder`] for each instruction. Operands of the wrong type are a bug of the caller.

use std::fmt;

use super::{Builder, Label, Ty, Val, comma_separated};
use crate::{
    BinaryOp, CastOp, Flags, FloatPredicate, InlineAsm, IntPredicate, Ordering, RmwOp, escape,
    quote_name,
};

/// The ordering and scope of a new atomic operation or fence.
#[derive(Clone, Copy, Debug)]
pub struct Synchronization<'a> {
    ordering: Ordering,
    scope: &'a str,
}

impl<'a> Synchronization<'a> {
    /// `scope` is the name in `syncscope("...")`, or empty for the system scope.
    pub fn new(ordering: Ordering, scope: &'a str) -> Self {
        Self { ordering, scope }
    }
}

impl fmt::Display for Synchronization<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scope.is_empty() {
            write!(f, "syncscope(\"{}\") ", escape(self.scope))?;
        }
        f.write_str(self.ordering.keyword())
    }
}

/// Arithmetic and conversions.
impl Builder<'_> {
    /// `add`, `fmul` and the like.
    pub fn binary(&mut self, op: BinaryOp, lhs: &Val, rhs: &Val) -> Val {
        self.binary_with(op, Flags::default(), lhs, rhs)
    }

    /// The same, with flags such as `nsw`.
    pub fn binary_with(&mut self, op: BinaryOp, flags: Flags, lhs: &Val, rhs: &Val) -> Val {
        debug_assert_eq!(lhs.ty(), rhs.ty());
        let text = format!("{}{flags} {lhs}, {}", op.keyword(), rhs.text());
        self.value(lhs.ty().clone(), text)
    }

    /// An integer operation whose second operand is a constant.
    pub fn binary_int(&mut self, op: BinaryOp, lhs: &Val, rhs: impl Into<i64>) -> Val {
        self.binary(op, lhs, &Val::int(lhs.ty().clone(), rhs.into()))
    }

    /// `fneg`
    pub fn fneg(&mut self, value: &Val) -> Val {
        self.value(value.ty().clone(), format!("fneg {value}"))
    }

    /// `freeze`
    pub fn freeze(&mut self, value: &Val) -> Val {
        self.value(value.ty().clone(), format!("freeze {value}"))
    }

    /// `icmp`
    pub fn icmp(&mut self, predicate: IntPredicate, lhs: &Val, rhs: &Val) -> Val {
        self.compare("icmp", predicate.keyword(), lhs, rhs)
    }

    /// `fcmp`
    pub fn fcmp(&mut self, predicate: FloatPredicate, lhs: &Val, rhs: &Val) -> Val {
        self.compare("fcmp", predicate.keyword(), lhs, rhs)
    }

    fn compare(&mut self, opcode: &str, predicate: &str, lhs: &Val, rhs: &Val) -> Val {
        debug_assert_eq!(lhs.ty(), rhs.ty());
        let text = format!("{opcode} {predicate} {lhs}, {}", rhs.text());
        self.value(lhs.ty().with_scalar(Ty::I1), text)
    }

    /// `select`
    pub fn select(&mut self, condition: &Val, if_true: &Val, if_false: &Val) -> Val {
        debug_assert_eq!(if_true.ty(), if_false.ty());
        let text = format!("select {condition}, {if_true}, {if_false}");
        self.value(if_true.ty().clone(), text)
    }

    /// `zext`, `fptrunc` and the like.
    pub fn cast(&mut self, op: CastOp, value: &Val, to: Ty) -> Val {
        let text = format!("{} {value} to {to}", op.keyword());
        self.value(to, text)
    }

    /// `bitcast`, unless `value` has the type already.
    pub fn bitcast(&mut self, value: &Val, to: Ty) -> Val {
        debug_assert_eq!(value.ty().bits(), to.bits());
        if *value.ty() == to && self.next_result.is_none() {
            return value.clone();
        }
        self.cast(CastOp::BitCast, value, to)
    }
}

/// Vectors and structs.
impl Builder<'_> {
    /// `extractelement`
    pub fn extract_element(&mut self, vector: &Val, index: &Val) -> Val {
        let text = format!("extractelement {vector}, {index}");
        self.value(vector.ty().scalar().clone(), text)
    }

    /// `insertelement`
    pub fn insert_element(&mut self, vector: &Val, element: &Val, index: &Val) -> Val {
        debug_assert_eq!(vector.ty().scalar(), element.ty());
        let text = format!("insertelement {vector}, {element}, {index}");
        self.value(vector.ty().clone(), text)
    }

    /// `shufflevector`
    pub fn shuffle(&mut self, lhs: &Val, rhs: &Val, mask: &[u32]) -> Val {
        debug_assert_eq!(lhs.ty(), rhs.ty());
        let ty = Ty::vector(mask.len() as u32, lhs.ty().scalar().clone());
        let mask: Vec<Val> = mask.iter().map(|&index| Val::i32(index)).collect();
        let mask = Val::vector(Ty::I32, &mask);
        self.value(ty, format!("shufflevector {lhs}, {rhs}, {mask}"))
    }

    /// A vector of `elements`, which have the type `element`.
    pub fn pack(&mut self, element: Ty, elements: &[Val]) -> Val {
        let mut result = self.next_result.take();
        let mut vector = Val::poison(Ty::vector(elements.len() as u32, element));
        for (index, element) in elements.iter().enumerate() {
            if index + 1 == elements.len() {
                self.next_result = result.take();
            }
            vector = self.insert_element(&vector, element, &Val::i32(index as i64));
        }
        vector
    }

    /// The elements of a vector. A scalar is its own one element.
    pub fn unpack(&mut self, value: &Val) -> Vec<Val> {
        let Some(len) = value.ty().vector_len() else {
            return vec![value.clone()];
        };
        (0..len)
            .map(|index| self.extract_element(value, &Val::i32(index)))
            .collect()
    }

    /// `extractvalue` of a member of the type `member`.
    pub fn extract_value(&mut self, member: Ty, aggregate: &Val, index: u32) -> Val {
        self.value(member, format!("extractvalue {aggregate}, {index}"))
    }

    /// `insertvalue`
    pub fn insert_value(&mut self, aggregate: &Val, member: &Val, index: u32) -> Val {
        let text = format!("insertvalue {aggregate}, {member}, {index}");
        self.value(aggregate.ty().clone(), text)
    }
}

/// Memory.
impl Builder<'_> {
    /// `pointer` plus `bytes`, which may leave its object.
    pub fn offset(&mut self, pointer: &Val, bytes: &Val) -> Val {
        self.getelementptr(Flags::default(), Ty::I8, pointer, &[bytes])
    }

    /// `getelementptr` of a scalar pointer.
    pub fn getelementptr(&mut self, flags: Flags, source: Ty, base: &Val, indices: &[&Val]) -> Val {
        let indices = comma_separated(indices);
        let text = format!("getelementptr{flags} {source}, {base}, {indices}");
        self.value(base.ty().clone(), text)
    }

    /// `load`
    pub fn load(&mut self, ty: Ty, pointer: &Val, align: u32) -> Val {
        self.load_with(Flags::default(), ty, pointer, align)
    }

    /// The same, which may be `volatile`.
    pub fn load_with(&mut self, flags: Flags, ty: Ty, pointer: &Val, align: u32) -> Val {
        let text = format!("load{flags} {ty}, {pointer}, align {align}");
        self.value(ty, text)
    }

    /// `store`
    pub fn store(&mut self, value: &Val, pointer: &Val, align: u32) {
        self.store_with(Flags::default(), value, pointer, align);
    }

    /// The same, which may be `volatile`.
    pub fn store_with(&mut self, flags: Flags, value: &Val, pointer: &Val, align: u32) {
        self.effect(format!("store{flags} {value}, {pointer}, align {align}"));
    }

    /// `atomicrmw`
    pub fn atomic_rmw(
        &mut self,
        op: RmwOp,
        pointer: &Val,
        value: &Val,
        synchronization: Synchronization,
        align: u32,
    ) -> Val {
        let op = op.keyword();
        let text = format!("atomicrmw {op} {pointer}, {value} {synchronization}, align {align}");
        self.value(value.ty().clone(), text)
    }

    /// `cmpxchg`, which is `monotonic` where it fails.
    pub fn cmpxchg(
        &mut self,
        pointer: &Val,
        expected: &Val,
        new: &Val,
        synchronization: Synchronization,
    ) -> Val {
        debug_assert_eq!(expected.ty(), new.ty());
        let text = format!("cmpxchg {pointer}, {expected}, {new} {synchronization} monotonic");
        self.value(Ty::structure([new.ty().clone(), Ty::I1]), text)
    }

    /// `fence`
    pub fn fence(&mut self, synchronization: Synchronization) {
        self.effect(format!("fence {synchronization}"));
    }
}

/// Calls. One that returns `void` gives a value that must not be used.
impl Builder<'_> {
    /// Calls the function `name`, and declares it unless it is defined or declared already.
    pub fn call(&mut self, result: Ty, name: &str, arguments: &[&Val]) -> Val {
        let callee = quote_name(name);
        if !self.has_global(name) {
            let params = comma_separated(arguments.iter().map(|argument| argument.ty()));
            self.declarations
                .insert(format!("declare {result} @{callee}({params})"));
        }
        let text = format!("call {result} @{callee}({})", comma_separated(arguments));
        self.value(result, text)
    }

    /// Calls the intrinsic `name` in its overload for the types `overload`.
    pub fn call_overload(
        &mut self,
        result: Ty,
        name: &str,
        overload: &[&Ty],
        arguments: &[&Val],
    ) -> Val {
        let suffix: String = overload
            .iter()
            .flat_map(|ty| [".".into(), ty.mangled()])
            .collect();
        self.call(result, &format!("{name}{suffix}"), arguments)
    }

    /// Calls inline assembly.
    pub fn asm(&mut self, result: Ty, asm: &InlineAsm, arguments: &[&Val]) -> Val {
        let text = format!(
            "call {result} asm {}\"{}\", \"{}\"({})",
            if asm.side_effects { "sideeffect " } else { "" },
            escape(&asm.template),
            escape(&asm.constraints),
            comma_separated(arguments)
        );
        self.value(result, text)
    }
}

/// Control flow.
impl Builder<'_> {
    /// `phi`
    pub fn phi(&mut self, ty: Ty, incoming: &[(&Val, &Label)]) -> Val {
        debug_assert!(incoming.iter().all(|(value, _)| *value.ty() == ty));
        let edges = incoming
            .iter()
            .map(|(value, block)| format!("[ {}, {block} ]", value.text()));
        let text = format!("phi {ty} {}", comma_separated(edges));
        self.value(ty, text)
    }

    /// `br` with one target.
    pub fn br(&mut self, target: &Label) {
        self.effect(format!("br label {target}"));
    }

    /// `br` on a condition.
    pub fn cond_br(&mut self, condition: &Val, if_true: &Label, if_false: &Label) {
        self.effect(format!("br {condition}, label {if_true}, label {if_false}"));
    }

    /// `ret`
    pub fn ret(&mut self, value: Option<&Val>) {
        match value {
            Some(value) => self.effect(format!("ret {value}")),
            None => self.effect("ret void".into()),
        }
    }

    /// Runs the instructions of `then` only where `condition` holds, and goes on in a new block.
    pub fn when(&mut self, condition: &Val, then: impl FnOnce(&mut Self)) {
        let taken = self.fresh_label();
        let join = self.fresh_label();
        self.cond_br(condition, &taken, &join);
        self.start_block(&taken);
        then(self);
        self.br(&join);
        self.start_block(&join);
    }
}
