//! One instruction, with the function that holds it.

use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo};
use wavegate_amdgpu::asm::Assembly;
use wavegate_amdgpu::intrinsic::Intrinsic;
use wavegate_ir::{BlockId, GlobalId, Inst, InstId, Operand, Value};

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub function: &'a FunctionInfo<'a>,
    pub id: InstId,
}

impl<'a> Site<'a> {
    /// Every instruction that LLVM keeps.
    pub fn all(info: &'a ModuleInfo<'a>) -> impl Iterator<Item = Self> {
        info.live_functions().flat_map(|function| {
            let insts = function.live_insts();
            insts.map(move |(id, _)| Self { function, id })
        })
    }

    /// Every call, dead ones too.
    pub fn calls(info: &'a ModuleInfo<'a>) -> impl Iterator<Item = Self> {
        info.functions.iter().flat_map(|function| {
            let calls = function.function.calls();
            calls.map(move |(id, ..)| Self { function, id })
        })
    }

    pub fn start_of(function: &'a FunctionInfo<'a>, block: BlockId) -> Self {
        let id = function.function.blocks[block].first;
        Self { function, id }
    }

    pub fn key(self) -> (GlobalId, InstId) {
        (self.function.function.id, self.id)
    }

    pub fn inst(self) -> &'a Inst {
        &self.function.function.insts[self.id]
    }

    pub fn is_live(self) -> bool {
        self.function.is_live && self.function.is_inst_live(self.id)
    }

    /// Its result, as later instructions name it.
    pub fn result(self) -> Operand {
        Operand {
            value: Value::Inst(self.id),
            ty: self.inst().ty,
            span: self.inst().name,
        }
    }

    pub fn intrinsic(self) -> Option<Intrinsic<'a>> {
        Intrinsic::of(self.function.module, self.inst().as_call()?)
    }

    pub fn assembly(self) -> Option<&'a Assembly<'a>> {
        self.function.assembly(self.id)
    }

    /// The name of the function that it calls.
    pub fn callee(self) -> &'a str {
        let call = self.inst().as_call();
        let name = call.and_then(|call| self.function.module.callee_name(call));
        name.unwrap_or_default()
    }

    /// What may run next in its function.
    pub fn successors(self) -> Vec<Self> {
        let inst = self.inst();
        if !inst.op.is_terminator() {
            let id = InstId::from_u32(self.id.as_u32() + 1);
            return vec![Self { id, ..self }];
        }
        let blocks = self.function.successors(inst.block).into_iter();
        blocks
            .map(|block| Self::start_of(self.function, block))
            .collect()
    }
}
