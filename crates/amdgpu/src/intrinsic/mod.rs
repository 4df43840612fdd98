//! Intrinsics and device library functions, each family declared once.
//!
//! - An [`IntrinsicId`] is what a *name* stands for, whatever the types of its overload. Code that
//!   writes IR gets the name back from it.
//! - An [`Intrinsic`] is what a *call* does, with its operands by name and its immediates as numbers.
//! - Its [`Properties`] say what analyses need: memory, counters, uniformity, and which facts of a
//!   target its meaning turns on.
//!
//! Operand orders are those of LLVM's `IntrinsicsAMDGPU.td`, in every version from 19 on.

mod arithmetic;
mod control;
mod convert;
mod id;
mod lanes;
mod library;
mod matrix;
mod memory;
mod properties;
#[cfg(test)]
mod tests;
mod undeclared;

use wavegate_ir::{Call, Module, Operand};

pub use arithmetic::{DotCall, DotOp, IntegerOp, MathOp, VectorReduction};
pub use control::{Axis, Control, ControlOp, Counter, Hint, Query};
pub use convert::{ConversionCall, ConversionOp, NumberFormat, Scaling};
pub use id::{
    IntrinsicId, is_device_library, is_intrinsic, is_linked_runtime, is_target_intrinsic,
};
pub use lanes::{Dpp, DppControl, LaneCall, LaneOp, WaveReduction};
pub use library::{OcklFunction, OcmlFunction};
pub use matrix::{MatrixCall, MatrixFamily, MatrixScale, Sparsity};
pub use memory::{
    AtomicIntrinsic, BufferAddress, BufferCall, BufferForm, BufferOp, CopyCall, CopyForm,
    CopySource, MemoryCall, MemoryOp, TransposeLoad,
};
pub use properties::{Access, Properties, ResultUniformity};
pub use undeclared::{PRINTF, Undeclared, is_never_selected};

/// A call of an intrinsic, or of a device library function that the module only declares.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Intrinsic<'m> {
    /// The work-item's place in its workgroup.
    WorkitemId(Axis),
    /// The workgroup's place in the grid.
    WorkgroupId(Axis),
    /// Another value that the launch or the hardware gives.
    Query(Query),
    /// A barrier, a wait, a trap, or something else that steers the wave or the compiler.
    Control(Control),
    /// Something that changes no value, and may be left out.
    Hint(Hint),
    /// An op that reads other lanes, or the lane's own number.
    Lanes(LaneCall),
    /// A load, store or atomic through a buffer descriptor.
    Buffer(BufferCall),
    /// A direct copy from global memory to LDS.
    Copy(CopyCall),
    /// Any other op on memory or pointers.
    Memory(MemoryCall<'m>),
    /// MFMA, WMMA, or a sparse form of them.
    Matrix(MatrixCall<'m>),
    /// A conversion to or from a narrow float.
    Convert(ConversionCall<'m>),
    /// A dot product of packed elements.
    Dot(DotCall),
    /// A function of floats, element by element.
    Math { op: MathOp, args: &'m [Operand] },
    /// A function of integers, element by element.
    Integer { op: IntegerOp, args: &'m [Operand] },
    /// A fold over the elements of `vector`. Sums and products of floats begin with `start`.
    VectorReduce {
        op: VectorReduction,
        start: Option<Operand>,
        vector: Operand,
    },
    /// A function of the math library for which LLVM has no intrinsic. The others are [`Self::Math`].
    Ocml {
        function: OcmlFunction,
        args: &'m [Operand],
    },
    /// A function of the kernel library.
    Ockl {
        function: OcklFunction,
        args: &'m [Operand],
    },
    /// A name that is not declared here, or a call whose operands do not fit its name. `is_generic`
    /// holds for the intrinsics that LLVM has on every target.
    Unknown { is_generic: bool },
}

impl<'m> Intrinsic<'m> {
    /// What `call` does. `None` for inline assembly, an indirect call, and a call of an ordinary
    /// function or of a library function whose body is in the module.
    pub fn of(module: &'m Module, call: &'m Call) -> Option<Self> {
        let name = module.callee_name(call)?;
        if !is_intrinsic(name) {
            let is_declared_only = !module.callee(call)?.is_definition();
            if !(is_declared_only && is_device_library(name)) {
                return None;
            }
        }
        let site = CallSite {
            module,
            name,
            args: &call.args,
        };
        let decoded = IntrinsicId::of_name(name).and_then(|id| site.decode(id));
        Some(decoded.unwrap_or_else(|| Self::Unknown {
            is_generic: is_intrinsic(name) && !is_target_intrinsic(name),
        }))
    }
}

/// A call that is being decoded.
#[derive(Clone, Copy)]
struct CallSite<'m> {
    module: &'m Module,
    name: &'m str,
    args: &'m [Operand],
}

impl<'m> CallSite<'m> {
    fn decode(self, id: IntrinsicId) -> Option<Intrinsic<'m>> {
        let args = self.args;
        Some(match id {
            IntrinsicId::WorkitemId(axis) => Intrinsic::WorkitemId(axis),
            IntrinsicId::WorkgroupId(axis) => Intrinsic::WorkgroupId(axis),
            IntrinsicId::Query(query) => Intrinsic::Query(query),
            IntrinsicId::Control(op) => Intrinsic::Control(op.decode(self)?),
            IntrinsicId::Wait(counter) => Intrinsic::Control(counter.decode(self)?),
            IntrinsicId::Hint(hint) => Intrinsic::Hint(hint),
            IntrinsicId::Lanes(op) => Intrinsic::Lanes(op.decode(self)?),
            IntrinsicId::WaveReduce(op) => Intrinsic::Lanes(LaneCall::Reduce {
                op,
                value: *args.first()?,
            }),
            IntrinsicId::Buffer(form, op) => Intrinsic::Buffer(op.decode(form, self)?),
            IntrinsicId::Copy(form) => Intrinsic::Copy(form.decode(self)?),
            IntrinsicId::Memory(op) => Intrinsic::Memory(op.decode(self)?),
            IntrinsicId::Atomic(atomic) => Intrinsic::Memory(atomic.decode(self)?),
            IntrinsicId::TransposeLoad(load) => Intrinsic::Memory(MemoryCall::TransposeLoad {
                load,
                pointer: *args.first()?,
            }),
            IntrinsicId::Matrix(family) => Intrinsic::Matrix(family.decode(self)?),
            IntrinsicId::Convert(op) => Intrinsic::Convert(op.decode(self)?),
            IntrinsicId::Dot(op) => Intrinsic::Dot(op.decode(self)?),
            IntrinsicId::Math(op) => Intrinsic::Math { op, args },
            IntrinsicId::Integer(op) => Intrinsic::Integer { op, args },
            IntrinsicId::VectorReduce(op) => {
                let (&vector, start) = args.split_last()?;
                let start = start.first().copied();
                Intrinsic::VectorReduce { op, start, vector }
            }
            IntrinsicId::Ocml(function) => match function.as_intrinsic() {
                Some(op) => Intrinsic::Math { op, args },
                None => Intrinsic::Ocml { function, args },
            },
            IntrinsicId::Ockl(function) => Intrinsic::Ockl { function, args },
        })
    }

    /// The low 32 bits of an operand that must be a literal.
    fn immediate(self, operand: Operand) -> Option<u32> {
        self.module.int(operand.value).map(|value| value as u32)
    }

    /// A literal `i1`.
    fn flag(self, operand: Operand) -> Option<bool> {
        self.immediate(operand).map(|value| value != 0)
    }
}
