//! Intrinsics, library functions and inline assembly. Each file decodes one kind, and says `None` to the rest.

mod assembly;
pub(crate) mod buffer;
mod control;
mod copy;
mod cross_lane;
mod integer;
mod math;
mod matrix;
mod microscale;
mod narrow;
mod transfer;

use wavegate_ir::{Call, Operand, TypeId};

use crate::decode::Decoder;
use crate::program::Reg;
use crate::report::{Halt, Ran, not_simulated};

/// The registers of a call's result, or `None` if the op is of another kind.
type Decoded = Ran<Option<Vec<Reg>>>;

/// A call of something that the module does not define.
pub(crate) struct Op<'a> {
    /// The whole name.
    pub callee: &'a str,
    /// The name without `llvm.`, `amdgcn.` and the types of an overload.
    pub name: &'a str,
    pub args: &'a [Operand],
    pub ty: TypeId,
}

impl Op<'_> {
    pub fn arg(&self, index: usize) -> Ran<&Operand> {
        self.args.get(index).ok_or_else(|| self.unknown_form())
    }

    /// The value of an immediate, zero-extended.
    pub fn literal(&self, decoder: &Decoder, index: usize) -> Ran<u64> {
        decoder
            .module
            .int(self.arg(index)?.value)
            .map(|value| value as u64)
            .ok_or_else(|| self.unknown_form())
    }

    pub fn unknown_form(&self) -> Halt {
        Halt::NotSimulated(format!("this form of `{}`", self.callee))
    }
}

pub(crate) fn decode(decoder: &mut Decoder, call: &Call, ty: TypeId) -> Ran<Vec<Reg>> {
    if let Some(asm) = call.asm() {
        return assembly::decode(decoder, asm, &call.args, ty);
    }
    let Some(callee) = decoder.module.callee_name(call) else {
        return not_simulated("an indirect call");
    };
    let name = match callee.strip_prefix("__ocml_") {
        Some(function) => function
            .rsplit_once('_')
            .map_or(function, |(name, _)| name)
            .trim_start_matches("native_"),
        None => without_types(
            callee
                .strip_prefix("llvm.")
                .unwrap_or_default()
                .trim_start_matches("amdgcn."),
        ),
    };
    let op = Op {
        callee,
        name,
        args: &call.args,
        ty,
    };
    let kinds = [
        control::decode,
        matrix::decode,
        narrow::decode,
        copy::decode,
        buffer::decode,
        cross_lane::decode,
        transfer::decode,
        math::decode,
        integer::decode,
    ];
    for kind in kinds {
        if let Some(registers) = kind(decoder, &op)? {
            let fits = registers.len() == decoder.widths(ty)?.len();
            return if fits {
                Ok(registers)
            } else {
                Err(op.unknown_form())
            };
        }
    }
    not_simulated(format!("`{callee}`"))
}

fn without_types(mut name: &str) -> &str {
    let is_type = |word: &str| {
        let size = ["v", "p", "i", "f", "bf1"]
            .iter()
            .find_map(|start| word.strip_prefix(start));
        size.is_some_and(|size| size.starts_with(|c: char| c.is_ascii_digit()))
    };
    // In these, the last word is part of the name.
    let is_whole = |name: &str| matches!(name, "mul.i24" | "mulhi.i24");
    while let Some((shorter, _)) = name
        .rsplit_once('.')
        .filter(|(_, last)| is_type(last) && !is_whole(name))
    {
        name = shorter;
    }
    name
}
