//! Emits calls of intrinsics in the form that the chosen compiler has, and refuses those that it cannot compile.

use wavegate_check::{Compilers, check_usage};
use wavegate_diagnostic::Diagnostic;
use wavegate_ir::CastOp;
use wavegate_table::{Argument, Operand, Signature, Usage};

use super::Lowering;
use super::code::{Form, Inst, Ty, Val};
use super::llvm::result_type;
use crate::types::Scalar;

impl Lowering<'_> {
    /// The signature that the compiler gives `intrinsic`.
    pub fn signature(&self, intrinsic: &str) -> Option<Signature> {
        self.goal
            .compiler
            .recorded()
            .op(intrinsic)?
            .forms
            .first()
            .map(|form| form.signature.clone())
    }

    /// Calls the intrinsic that the current op requires.
    pub fn own(&self, result: Ty, arguments: &[Val]) -> Val {
        self.call(self.required(), result, arguments)
    }

    /// The same, for one with no result.
    pub fn own_effect(&self, arguments: &[Val]) {
        self.effect(self.required(), arguments);
    }

    fn required(&self) -> &'static str {
        self.current()
            .decl
            .and_then(|decl| decl.requires)
            .expect("the declaration names an intrinsic")
    }

    pub fn call(&self, intrinsic: &str, result: Ty, arguments: &[Val]) -> Val {
        self.emit(
            result,
            self.checked_call(intrinsic, Some(result), arguments, true),
        )
    }

    pub fn effect(&self, intrinsic: &str, arguments: &[Val]) {
        self.push(
            self.checked_call(intrinsic, None, arguments, false),
            Vec::new(),
        );
    }

    /// Calls the intrinsic that the current op requires, and drops its result, as some targets need.
    pub fn own_unused(&self, result: Ty, arguments: &[Val]) {
        self.emit(
            result,
            self.checked_call(self.required(), Some(result), arguments, false),
        );
    }

    /// Why the compiler cannot compile this call, if it cannot.
    pub fn refusal(&self, intrinsic: &str, result: Ty, arguments: &[Val]) -> Option<Diagnostic> {
        let arguments: Vec<Val> = arguments
            .iter()
            .zip(self.integer_parameters(intrinsic))
            .map(|(&argument, ty)| retyped(argument, ty))
            .collect();
        self.judge(&self.usage(intrinsic, Some(result), &arguments, true))
    }

    fn judge(&self, usage: &Usage) -> Option<Diagnostic> {
        check_usage(
            &Compilers::exactly(vec![self.goal.compiler]),
            usage,
            self.goal.place,
        )
        .filter(Diagnostic::is_error)
    }

    /// For each parameter, its type if that is an integer.
    fn integer_parameters(&self, intrinsic: &str) -> impl Iterator<Item = Option<Ty>> + use<> {
        let parameters = self
            .signature(intrinsic)
            .map(|signature| signature.parameters)
            .unwrap_or_default();
        let integer = |ty: &str| {
            Scalar::from_name(ty)
                .filter(|each| each.is_integer())
                .map(Ty::Scalar)
        };
        parameters
            .into_iter()
            .map(move |parameter| integer(&parameter.ty))
            .chain(std::iter::repeat(None))
    }

    /// Integers take the width that this compiler's signature has.
    fn checked_call<'b>(
        &self,
        intrinsic: &str,
        result: Option<Ty>,
        arguments: &[Val],
        is_used: bool,
    ) -> Inst<'b> {
        let fit = |(&argument, ty): (&Val, Option<Ty>)| {
            ty.map_or(argument, |ty| {
                self.resize(CastOp::ZExt, retyped(argument, Some(ty)), ty)
            })
        };
        let arguments: Vec<Val> = arguments
            .iter()
            .zip(self.integer_parameters(intrinsic))
            .map(fit)
            .collect();
        let usage = self.usage(intrinsic, result, &arguments, is_used);
        if let Some(error) = self.judge(&usage) {
            self.fail(error);
        }
        Inst::Call {
            intrinsic: intrinsic.to_owned(),
            suffix: usage.callee[intrinsic.len()..].to_owned(),
            arguments,
        }
    }

    fn usage(
        &self,
        intrinsic: &str,
        result: Option<Ty>,
        arguments: &[Val],
        result_used: bool,
    ) -> Usage {
        let argument = |value: &Val| Argument {
            ty: value.ty.to_string(),
            operand: if let Form::Int(number) = value.form {
                Operand::Literal(number)
            } else {
                Operand::Unspecified
            },
        };
        let mut usage = Usage {
            callee: intrinsic.to_owned(),
            result: result_type(intrinsic, result).to_string(),
            arguments: arguments.iter().map(argument).collect(),
            result_used,
        };
        for slot in self
            .signature(intrinsic)
            .and_then(|signature| signature.bind(&usage))
            .unwrap_or_default()
        {
            usage.callee = format!("{}.{slot}", usage.callee);
        }
        usage
    }
}

/// A literal as an unsigned number of type `ty`. Anything else stays as it is.
fn retyped(value: Val, ty: Option<Ty>) -> Val {
    let unused = 64 - value.ty.element().bits();
    value.literal().zip(ty).map_or(value, |(number, ty)| {
        Val::int(ty, ((number as u64) << unused >> unused) as i64)
    })
}
