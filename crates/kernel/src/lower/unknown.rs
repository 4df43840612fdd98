//! Stands in for an op that is not known, so that the rest of its kernel can be checked.
//!
//! The stand-in is whatever brings no fault on other ops: it uses its operands, waits for all memory, and gives
//! values that are uniform and not constant. It is never compiled or run.

use wavegate_ir::CastOp;

use super::Lowering;
use super::code::{Access, Inst, Ty, Val};
use crate::ir::{Op, Value};
use crate::ops::sync;

const GLOBAL: u32 = 1;

impl<'a> Lowering<'a> {
    pub(super) fn stand_in_for(&self, op: &'a Op) {
        for &operand in &op.operands {
            if self.can_hold(operand) {
                let access = self.nowhere();
                self.push(Inst::Store(access, self.get(operand)), Vec::new());
            }
        }
        sync::wait_for_everything(self);
        for region in &op.regions {
            self.bind_opaque(&region.args);
            self.when(self.opaque(Ty::I1), || _ = self.region(region));
        }
        self.bind_opaque(&op.results);
    }

    /// A uniform value of which nothing else is known.
    pub(super) fn opaque(&self, ty: Ty) -> Val {
        self.emit(ty, Inst::Load(self.nowhere()))
    }

    fn bind_opaque(&self, values: &[Value]) {
        for &value in values {
            if let Some(ty) = Ty::of(self.kernel.type_of(value)).filter(|_| self.can_hold(value)) {
                self.bind(&[value], &[self.opaque(ty)]);
            }
        }
    }

    /// The verifier does not look at the types of an unknown op.
    fn can_hold(&self, value: Value) -> bool {
        let ty = self.kernel.type_of(value);
        crate::verify::check_type(ty).is_ok() && Ty::of(ty).is_some()
    }

    fn nowhere(&self) -> Access {
        let address = Val::int(Ty::I64, 1 << 32);
        let pointer = self.cast(CastOp::IntToPtr, address, Ty::Pointer(GLOBAL));
        Access {
            is_volatile: true,
            ..Access::plain(pointer, 16)
        }
    }
}
