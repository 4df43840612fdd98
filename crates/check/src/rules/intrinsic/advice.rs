//! What an op is for, and what to use where it does not compile.

use wavegate_amdgpu::intrinsic::{BufferOp, ControlOp, IntrinsicId, LaneOp, MathOp, Undeclared};
use wavegate_gpu::{DirectCopy, MatrixKind, Processor};

const USE_ATOMICRMW: &str = "use `atomicrmw`, which becomes a loop where it must";

/// What can be said about one intrinsic.
pub(super) struct Advice<'a> {
    name: &'a str,
    id: Option<IntrinsicId>,
}

impl<'a> Advice<'a> {
    pub fn on(name: &'a str) -> Self {
        Self {
            name,
            id: IntrinsicId::of_name(name),
        }
    }

    /// A clause that says what the op does, where its name may not.
    pub fn meaning(&self) -> &'static str {
        match self.id {
            Some(IntrinsicId::Copy(_)) => ", which loads from global memory straight into LDS",
            _ => "",
        }
    }

    /// Whether its immediates have too many working values to list.
    pub fn has_dpp_control(&self) -> bool {
        matches!(
            self.id,
            Some(IntrinsicId::Lanes(LaneOp::MovDpp | LaneOp::UpdateDpp))
        )
    }

    /// What to use in its place on `processor`.
    pub fn instead(&self, processor: Processor) -> Option<&'static str> {
        let Some(id) = self.id else {
            return Undeclared::of_name(self.name).map(for_undeclared);
        };
        Some(match id {
            IntrinsicId::Copy(_) => for_copy(processor),
            IntrinsicId::Matrix(_) => for_matrix_op(processor),
            IntrinsicId::Lanes(op) => for_lane_op(op)?,
            IntrinsicId::Control(op) => for_control(op)?,
            IntrinsicId::Math(op) => for_math(op)?,
            IntrinsicId::Wait(_) => "use `llvm.amdgcn.s.waitcnt` in this target's encoding",
            IntrinsicId::Dot(_) => "extend the elements, then multiply and add them",
            IntrinsicId::Convert(_) => "convert in software",
            IntrinsicId::Atomic(_)
            | IntrinsicId::Buffer(_, BufferOp::Atomic(_) | BufferOp::CmpSwap) => USE_ATOMICRMW,
            _ => return None,
        })
    }
}

fn for_copy(processor: Processor) -> &'static str {
    match processor.direct_copy() {
        Some(DirectCopy::LaneAddress) => {
            "use `llvm.amdgcn.global.load.async.to.lds.b32` and its kin"
        }
        Some(DirectCopy::WaveAddress) => {
            "use `llvm.amdgcn.global.load.lds`, or load into registers and store to LDS"
        }
        None => "load into registers and store to LDS",
    }
}

fn for_matrix_op(processor: Processor) -> &'static str {
    match processor.matrix_ops().next().map(|op| op.kind()) {
        Some(MatrixKind::Mfma) => {
            "this target has MFMA instructions; `wavegate which mfma --target` lists them"
        }
        Some(MatrixKind::Wmma) => {
            "this target has WMMA instructions; `wavegate which wmma --target` lists them"
        }
        None => "multiply with `llvm.fma`",
    }
}

fn for_lane_op(op: LaneOp) -> Option<&'static str> {
    use LaneOp::*;
    Some(match op {
        MovDpp | UpdateDpp | MovDpp8 => {
            "`llvm.amdgcn.ds.swizzle` or `llvm.amdgcn.ds.bpermute` moves the same lanes on every target"
        }
        Permlane16 | PermlaneX16 | Permlane16Var | PermlaneX16Var | Permlane64 | Permlane16Swap
        | Permlane32Swap | PermlaneBroadcast | PermlaneUp | PermlaneDown | PermlaneXor => {
            "`llvm.amdgcn.ds.bpermute` moves the same lanes on every target"
        }
        Ballot | InverseBallot => "`llvm.amdgcn.ballot.i64` works in both wave sizes",
        _ => return None,
    })
}

fn for_control(op: ControlOp) -> Option<&'static str> {
    use ControlOp::*;
    Some(match op {
        If | Else | IfBreak | Loop | EndCf => {
            "this intrinsic belongs to LLVM's own lowering of branches; write a plain `br`"
        }
        Waitcnt => {
            "wait on each counter by itself, as with `llvm.amdgcn.s.wait.loadcnt` and `s.wait.dscnt`"
        }
        InvalidateL1 | InvalidateL1Sc | InvalidateL1Volatile => {
            "use `fence syncscope(\"agent\") acquire`"
        }
        _ => return None,
    })
}

fn for_math(op: MathOp) -> Option<&'static str> {
    use MathOp::*;
    Some(match op {
        Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10
        | Log | Log2 | Log10 | Pow | SinTurns | CosTurns | NativeExp2 | NativeLog2 | NativeTanh => {
            "call the device library's function, such as `__ocml_sin_f64`, or compute in `float`"
        }
        FmaLegacy => "use `llvm.amdgcn.fmul.legacy` and an `fadd`",
        _ => return None,
    })
}

fn for_undeclared(family: Undeclared) -> &'static str {
    match family {
        Undeclared::Image => "read the data with buffer or global loads",
        Undeclared::OrderedCount => "use `atomicrmw` on global memory",
        Undeclared::Atomic => USE_ATOMICRMW,
    }
}
