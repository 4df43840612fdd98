//! A call's arguments as the table is asked about them.

use smallvec::SmallVec;
use wavegate_amdgpu::analysis::{FunctionInfo, Uniformity};
use wavegate_ir::{Call, Constant, Module, Type, TypeId, Value, sign_extend};
use wavegate_table::{Argument, Operand};

/// What is known of each argument of a call.
pub(crate) type Operands = SmallVec<[Operand; 8]>;

/// What is known of the value of `argument`.
pub(crate) fn operand(function: &FunctionInfo, argument: &wavegate_ir::Operand) -> Operand {
    let module = function.module;
    let value = argument.value;
    if let Value::Metadata(_) = value {
        return Operand::Unspecified;
    }
    if let Some(Constant::Undef | Constant::Poison) = module.constant(value) {
        return Operand::Undefined;
    }
    if let Some(int) = function.int(value) {
        return Operand::Literal(match module.types.int_bits(argument.ty) {
            Some(bits @ 2..) => sign_extend(int, bits) as i64,
            _ => int as i64,
        });
    }
    if function.is_constant(value) {
        return Operand::Constant;
    }
    match function.uniformity(value) {
        Uniformity::Uniform => Operand::Uniform,
        Uniformity::Unknown => Operand::Unknown,
        Uniformity::Divergent => Operand::Divergent,
    }
}

/// The arguments of `call` with their types.
pub(crate) fn arguments(module: &Module, call: &Call, operands: &[Operand]) -> Vec<Argument> {
    let argument = |(given, &operand): (&wavegate_ir::Operand, &Operand)| Argument {
        ty: spelt_out(module, given.ty),
        operand,
    };
    call.args.iter().zip(operands).map(argument).collect()
}

/// A type with an identified struct's members in the place of its name.
pub(crate) fn spelt_out(module: &Module, ty: TypeId) -> String {
    let Type::Struct {
        name: Some(_),
        fields,
        ..
    } = &module.types[ty]
    else {
        return module.type_name(ty);
    };
    let members: Vec<String> = fields.iter().map(|&it| module.type_name(it)).collect();
    format!("{{ {} }}", members.join(", "))
}
