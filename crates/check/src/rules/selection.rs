//! Uses of types and operands for which instruction selection has no pattern, though each part has one.

use wavegate_amdgpu::analysis::{FunctionInfo, Uniformity, convention, is_shader};
use wavegate_amdgpu::intrinsic::Intrinsic;
use wavegate_ir::{Op, space};
use wavegate_table::{Construct, ModuleProbe};

use super::Rule;
use super::instruction::{ADDRESS_SPACE, UNSUPPORTED_TYPE};
use super::intrinsic::refusal::OPERAND_KIND;
use crate::context::{Context, Site, Wording};

pub(super) const RULE: Rule = Rule { codes: &[], check };

fn check(cx: &Context) {
    let types = &cx.module.types;
    let has_resources = types
        .ids()
        .any(|ty| types.address_space(ty) == Some(space::BUFFER_DESCRIPTOR));
    for function in cx.info.live_functions() {
        check_result(cx, function);
        if has_resources {
            check_steps_on_resources(cx, function);
        }
        if is_shader(function.function) || convention(function.function) == "amdgpu_gfx" {
            check_scalar_offsets(cx, function);
        }
    }
}

fn check_result(cx: &Context, function: &FunctionInfo) {
    let result = function.function.result;
    let types = &cx.module.types;
    let is_odd = |bits: u32| bits > 64 && !bits.is_multiple_of(8);
    let is_loaded = || {
        let mut insts = function.live_insts();
        insts.any(|(_, inst)| matches!(inst.op, Op::Load { .. }) && inst.ty == result)
    };
    if types.vector_len(result).is_some()
        && types.int_bits(result).is_some_and(is_odd)
        && is_loaded()
    {
        let wording = Wording {
            code: &UNSUPPORTED_TYPE,
            what: &format!(
                "a function that loads and returns {}",
                cx.module.type_name(result)
            ),
            help: "widen the elements to a power of two, or return them through memory",
        };
        cx.refuse_global(
            function,
            &Construct::Module(ModuleProbe::OddVectorReturn),
            wording,
        );
    }
}

fn check_steps_on_resources<'m>(cx: &Context, function: &'m FunctionInfo<'m>) {
    for (id, inst) in function.live_insts() {
        let Op::GetElementPtr { base, indices, .. } = &inst.op else {
            continue;
        };
        let is_resource = cx.module.types.address_space(base.ty) == Some(space::BUFFER_DESCRIPTOR);
        let steps = || indices.iter().map(|index| function.int(index.value));
        if is_resource && steps().all(|step| step.is_some()) && steps().any(|step| step != Some(0))
        {
            let wording = Wording {
                code: &ADDRESS_SPACE,
                what: "a `getelementptr` on a buffer resource",
                help: "add to the access's offset, or cast the resource to address space 7",
            };
            cx.refuse(
                Site { function, id },
                &Construct::Module(ModuleProbe::StepOnResource),
                wording,
            );
        }
    }
}

/// In a kernel LLVM loops over the values of a divergent `soffset`, and in a shader it does not
/// (`SIInstrInfo::legalizeOperands`).
fn check_scalar_offsets<'m>(cx: &Context, function: &'m FunctionInfo<'m>) {
    for (id, intrinsic) in function.live_intrinsics() {
        if let Intrinsic::Buffer(call) = intrinsic
            && function.uniformity(call.address.soffset.value) == Uniformity::Divergent
        {
            let wording = Wording {
                code: &OPERAND_KIND,
                what: "a buffer access in a shader whose `soffset` differs by lane",
                help: "add it to `voffset`, or pass it through `llvm.amdgcn.readfirstlane`",
            };
            cx.refuse(
                Site { function, id },
                &Construct::Module(ModuleProbe::ShaderLaneSoffset),
                wording,
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::module_draws;

    #[test]
    fn only_a_shader_needs_a_uniform_soffset() {
        let module = r#"target triple = "amdgcn-mesa-mesa3d"
            define amdgpu_ps float @s(<4 x i32> inreg %d, i32 %lane) {
              %v = call float @llvm.amdgcn.raw.buffer.load.f32(<4 x i32> %d, i32 0, i32 %lane, i32 0)
              ret float %v
            }"#;
        module_draws("gfx900", module, &["operand-kind"]);
        module_draws("gfx900", &module.replace("amdgpu_ps ", ""), &[]);
        module_draws(
            "gfx900",
            &module.replace(", i32 %lane)", ", i32 inreg %lane)"),
            &[],
        );
    }
}
