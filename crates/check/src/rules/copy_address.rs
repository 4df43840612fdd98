//! A direct copy whose bytes do not land where the kernel takes them to be.

use rustc_hash::FxHashSet;
use wavegate_amdgpu::analysis::{Evaluator, FunctionInfo, LdsCopy, Uniformity};
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{BlockId, GlobalId, IntPredicate, Op};

use super::Rule;
use crate::context::{Context, Site};

pub(super) const RULE: Rule = Rule {
    codes: &[&COPY_LANE_POINTER, &COPY_PACKING],
    check,
};

pub(crate) const COPY_LANE_POINTER: Code = Code {
    name: "copy-lane-pointer",
    summary: "the LDS pointer of a direct copy differs by lane",
    explanation: "\
        The hardware takes one address for the wave and adds a fixed stride for each lane. LLVM passes it the first\n\
        active lane's pointer. A pointer that steps by exactly that stride gives the same bytes, and draws no warning.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [256 x i32] poison
-  %to = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 %id
+  %to = getelementptr [4 x i32], ptr addrspace(3) @tile, i32 0
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
",
    ),
};

pub(crate) const COPY_PACKING: Code = Code {
    name: "copy-packing",
    summary: "the pieces of a 1-, 2- or 12-byte direct copy are taken to be packed",
    explanation: "\
        Each lane's 1 or 2 bytes fill a dword of LDS, and each lane's 12 bytes take 16.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 2, i32 0, i32 0)
-  %at = getelementptr i16, ptr addrspace(3) @tile, i32 %id
+  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   %r = load i16, ptr addrspace(3) %at
   store i16 %r, ptr addrspace(1) %p
",
    ),
};

fn check(cx: &Context) {
    for function in cx.info.live_functions() {
        let is_intrinsic_with_m0 = |copy: &&LdsCopy| {
            copy.kind == DirectCopy::WaveAddress && function.assembly(copy.inst).is_none()
        };
        let copies = function.copies();
        for &subtarget in cx.compiled_for(function) {
            let has_m0_copies = subtarget.processor.direct_copy() == Some(DirectCopy::WaveAddress);
            if copies.is_empty() || !has_m0_copies {
                continue;
            }
            let mut addresses = Addresses {
                function,
                evaluator: Evaluator::new(function, subtarget.wave),
                read_strides: None,
            };
            for copy in copies.iter().filter(is_intrinsic_with_m0) {
                if let Some(warning) = addresses.judge(copy) {
                    let id = copy.inst;
                    cx.report(Site { function, id }, subtarget, warning);
                }
            }
        }
    }
}

/// The addresses of one function in one wave size.
struct Addresses<'a, 'm> {
    function: &'a FunctionInfo<'m>,
    evaluator: Evaluator<'a, 'm>,
    /// Each variable with the strides at which it is read, once that is asked.
    read_strides: Option<FxHashSet<(GlobalId, i64)>>,
}

impl Addresses<'_, '_> {
    fn judge(&mut self, copy: &LdsCopy) -> Option<Diagnostic> {
        let size = i64::from(copy.size);
        let stride = i64::from(DirectCopy::lane_stride(copy.size)?);
        let lds = self.evaluator.lanes(&copy.lds)?;
        if self.evaluator.threads() == 1 {
            return None;
        }
        if size != stride
            && (lds.stride() == Some(size) || lds.variable.is_some_and(|it| self.is_read(it, size)))
        {
            let warning = COPY_PACKING.warning(format!(
                "this copy puts each lane's {size} bytes {stride} bytes apart, and the kernel takes them to be packed"
            ));
            let help = "copy 4 or 16 bytes a lane, or read with the copy's stride";
            return Some(warning.with_help(help));
        }
        // A pointer that steps as the hardware does gives the same bytes as the wave's own.
        let is_sound = lds.stride() == Some(0) || lds.stride() == Some(stride);
        let block = self.function.function.insts[copy.inst].block;
        if is_sound || may_run_in_one_lane(self.function, block) {
            return None;
        }
        let message =
            "the LDS pointer of this copy differs by lane, and only the first lane's is used";
        let note = format!("lane n writes {stride} * n bytes after that address");
        let help = "pass the wave's base address, and choose each lane's source to get the layout";
        Some(
            COPY_LANE_POINTER
                .warning(message)
                .with_note(note)
                .with_help(help),
        )
    }

    /// Whether neighbouring lanes read `variable` at addresses `stride` bytes apart.
    fn is_read(&mut self, variable: GlobalId, stride: i64) -> bool {
        let strides = self.read_strides.get_or_insert_with(|| {
            let reads = self.function.live_insts().filter_map(|(_, inst)| {
                let Op::Load { ptr, .. } = &inst.op else {
                    return None;
                };
                let read = self.evaluator.lanes(ptr)?;
                read.variable.zip(read.stride())
            });
            reads.collect()
        });
        strides.contains(&(variable, stride))
    }
}

/// Whether `block` is entered on a test that singles out a lane.
fn may_run_in_one_lane(function: &FunctionInfo, block: BlockId) -> bool {
    function.cfg.predecessors(block).iter().any(|&from| {
        let Op::CondBr { condition, .. } = &function.function.terminator(from).op else {
            return false;
        };
        let test = function.function.definition(condition.value);
        let Some(Op::ICmp { predicate, .. }) = test.map(|inst| &inst.op) else {
            return false;
        };
        matches!(predicate, IntPredicate::Eq | IntPredicate::Ne)
            && function.uniformity(condition.value) != Uniformity::Uniform
    })
}

#[cfg(test)]
mod tests {
    use crate::testing::{TILE, kernel, module_draws};

    fn copying_to(element: &str) -> String {
        let body = format!(
            "%to = getelementptr {element}, ptr addrspace(3) @tile, i32 %id
             call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) %to, i32 4, i32 0, i32 0)"
        );
        kernel(TILE, &body)
    }

    #[test]
    fn a_pointer_may_step_as_the_hardware_does() {
        module_draws("gfx942", &copying_to("i32"), &[]);
        module_draws("gfx942", &copying_to("i64"), &["copy-lane-pointer"]);
    }
}
