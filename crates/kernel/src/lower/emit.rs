//! Emits single instructions. Integer literals are folded, so that unrolled loops have constant indices.

use wavegate_amdgpu::intrinsic::LaneOp;
use wavegate_ir::{BinaryOp, CastOp, InlineAsm, IntPredicate};

use super::Lowering;
use super::code::{Access, Inst, LDS, Predicate, Ty, Val};

impl<'a> Lowering<'a> {
    pub fn emit(&self, ty: Ty, inst: Inst<'a>) -> Val {
        let result = self.local(ty);
        self.push(inst, vec![result]);
        result
    }

    pub fn binary(&self, opcode: BinaryOp, a: Val, b: Val) -> Val {
        use BinaryOp::{Add, And, LShr, Mul, SDiv, Shl, Sub, Xor};

        let folded = match (opcode, a.literal(), b.literal()) {
            (Add, Some(a), Some(b)) => Some(a.wrapping_add(b)),
            (Sub, Some(a), Some(b)) => Some(a.wrapping_sub(b)),
            (Mul, Some(a), Some(b)) => Some(a.wrapping_mul(b)),
            (SDiv, Some(a), Some(b)) => a.checked_div(b),
            (Add | Xor | Shl | LShr, _, Some(0)) | (Mul, _, Some(1)) => return a,
            (Add, Some(0), _) | (Mul | And, _, Some(0)) => return b,
            _ => None,
        };
        match folded {
            Some(value) => Val::int(a.ty, value),
            None => self.emit(a.ty, Inst::Binary(opcode, a, b)),
        }
    }

    /// `a` with an integer constant of its type.
    pub fn with(&self, opcode: BinaryOp, a: Val, number: impl Into<i64>) -> Val {
        self.binary(opcode, a, Val::int(a.ty, number.into()))
    }

    pub fn compare(&self, predicate: impl Into<Predicate>, a: Val, b: Val) -> Val {
        self.emit(Ty::I1, Inst::Compare(predicate.into(), a, b))
    }

    pub fn select(&self, condition: Val, a: Val, b: Val) -> Val {
        self.emit(a.ty, Inst::Select(condition, a, b))
    }

    /// An `i1` that says whether `value` is not zero.
    pub fn truth(&self, value: Val) -> Val {
        if value.ty == Ty::I1 {
            value
        } else {
            self.compare(IntPredicate::Ne, value, Val::zero(value.ty))
        }
    }

    pub fn cast(&self, opcode: CastOp, value: Val, to: Ty) -> Val {
        match (opcode, value.literal()) {
            _ if value.ty == to => value,
            (CastOp::Trunc | CastOp::SExt, Some(number)) if value.ty != Ty::I1 => {
                Val::int(to, number)
            }
            (CastOp::BitCast, _) => self.emit(to, Inst::Cast(opcode, value)),
            _ if matches!(to, Ty::Vector(..)) => self.each([value], |[element]| {
                self.cast(opcode, element, Ty::Scalar(to.element()))
            }),
            _ => self.emit(to, Inst::Cast(opcode, value)),
        }
    }

    /// An integer in the width of `to`, by `extension` where that is wider.
    pub fn resize(&self, extension: CastOp, value: Val, to: Ty) -> Val {
        let narrows = value.ty.element().bits() > to.element().bits();
        self.cast(if narrows { CastOp::Trunc } else { extension }, value, to)
    }

    pub fn extract(&self, vector: Val, index: u32) -> Val {
        self.emit(
            Ty::Scalar(vector.ty.element()),
            Inst::Extract(vector, index),
        )
    }

    /// The elements of a vector; a scalar is its own.
    pub fn elements(&self, value: Val) -> Vec<Val> {
        match value.ty {
            Ty::Vector(_, count) => (0..count).map(|index| self.extract(value, index)).collect(),
            _ => vec![value],
        }
    }

    pub fn pack(&self, parts: Vec<Val>) -> Val {
        self.emit(
            Ty::Vector(parts[0].ty.element(), parts.len() as u32),
            Inst::Pack(parts),
        )
    }

    /// `work` on scalars, or on each element of vectors of one length.
    pub fn each<const N: usize>(&self, values: [Val; N], work: impl Fn([Val; N]) -> Val) -> Val {
        match values[0].ty {
            Ty::Vector(_, count) => self.pack(
                (0..count)
                    .map(|index| work(values.map(|value| self.extract(value, index))))
                    .collect(),
            ),
            _ => work(values),
        }
    }

    pub fn offset(&self, pointer: Val, bytes: Val, is_in_bounds: bool) -> Val {
        if bytes.literal() == Some(0) {
            pointer
        } else {
            self.emit(
                pointer.ty,
                Inst::Offset {
                    pointer,
                    bytes,
                    is_in_bounds,
                },
            )
        }
    }

    /// The address of element `index`, which is signed.
    pub fn element(&self, pointer: Val, index: Val, element_bytes: u32) -> Val {
        let offset_ty = if pointer.ty == Ty::Pointer(LDS) {
            Ty::I32
        } else {
            Ty::I64
        };
        let index = self.resize(CastOp::SExt, index, offset_ty);
        self.offset(
            pointer,
            self.with(BinaryOp::Mul, index, element_bytes),
            false,
        )
    }

    pub fn load(&self, ty: Ty, pointer: Val, align: u32) -> Val {
        self.emit(ty, Inst::Load(Access::plain(pointer, align)))
    }

    pub fn store(&self, value: Val, pointer: Val, align: u32) {
        self.push(
            Inst::Store(Access::plain(pointer, align), value),
            Vec::new(),
        );
    }

    /// Inline assembly, and its outputs.
    pub fn inline_asm(&self, asm: InlineAsm, outputs: &[Ty], inputs: &[Val]) -> Vec<Val> {
        let results: Vec<Val> = outputs.iter().map(|&ty| self.local(ty)).collect();
        self.push(Inst::Asm(asm, inputs.to_vec()), results.clone());
        results
    }

    /// The same, for assembly that has side effects.
    pub fn asm(
        &self,
        template: &str,
        constraints: &str,
        outputs: &[Ty],
        inputs: &[Val],
    ) -> Vec<Val> {
        let asm = InlineAsm {
            template: template.into(),
            constraints: constraints.into(),
            side_effects: true,
        };
        self.inline_asm(asm, outputs, inputs)
    }

    pub fn when(&self, condition: Val, then: impl FnOnce()) {
        let then = self.block(|| {
            then();
            Vec::new()
        });
        self.push(Inst::If(condition, then, None), Vec::new());
    }

    /// A branch, whose results are what the half that ran gives.
    pub fn either(
        &self,
        condition: Val,
        then: impl FnOnce() -> Vec<Val>,
        otherwise: impl FnOnce() -> Vec<Val>,
    ) -> Vec<Val> {
        let then = self.block(then);
        let otherwise = self.block(otherwise);
        let results: Vec<Val> = then
            .yields
            .iter()
            .map(|value| self.local(value.ty))
            .collect();
        self.push(Inst::If(condition, then, Some(otherwise)), results.clone());
        results
    }

    /// The lane's number in its wave.
    pub fn lane(&self) -> Val {
        let low = self.call(
            LaneOp::MbcntLo.name(),
            Ty::I32,
            &[Val::i32(-1), Val::i32(0)],
        );
        match self.goal.place.wave.lanes() {
            32 => low,
            _ => self.call(LaneOp::MbcntHi.name(), Ty::I32, &[Val::i32(-1), low]),
        }
    }
}
