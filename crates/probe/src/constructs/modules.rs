//! Probes of function attributes, named registers and properties of a whole module.

use itertools::{Itertools, iproduct};
use wavegate_table::types::spell;
use wavegate_table::{AttributeValue, Construct, ModuleProbe, Operand, Os};

use super::words;
use crate::fragment::Fragment;

/// The attributes that hold numbers, each with a number that is in its range.
const ATTRIBUTES: [(&str, u32); 10] = [
    ("amdgpu-flat-work-group-size", 64),
    ("amdgpu-waves-per-eu", 2),
    ("amdgpu-num-vgpr", 64),
    ("amdgpu-num-sgpr", 64),
    ("amdgpu-max-num-workgroups", 64),
    ("amdgpu-agpr-alloc", 64),
    ("amdgpu-lds-size", 64),
    ("amdgpu-gds-size", 64),
    ("amdgpu-implicitarg-num-bytes", 256),
    ("amdgpu-cluster-dims", 1),
];
/// The names that `SITargetLowering::getRegisterByName` knows, and some that users try.
const REGISTERS: &str = "m0 exec exec_lo exec_hi flat_scratch flat_scratch_lo flat_scratch_hi vcc vcc_lo \
    scc sp s0 v0";

/// The attributes, registers and properties that a table holds.
pub(super) fn all() -> Vec<Construct> {
    let attributes = iproduct!(ATTRIBUTES, AttributeValue::ALL).map(|((name, _), &value)| {
        Construct::Attribute {
            name: name.into(),
            value,
        }
    });
    let registers =
        iproduct!(words(REGISTERS), ["i32", "i64"], [false, true]).map(|(name, ty, write)| {
            Construct::NamedRegister {
                name: name.into(),
                ty: ty.into(),
                write,
            }
        });
    let properties = ModuleProbe::ALL.iter().copied().map(Construct::Module);
    attributes.chain(registers).chain(properties).collect()
}

/// A kernel with the attribute `name`, if that is one of [`ATTRIBUTES`].
pub(super) fn attribute(name: &str, form: AttributeValue) -> Option<Fragment> {
    let &(_, number) = ATTRIBUTES.iter().find(|(listed, _)| *listed == name)?;
    let numbers = |count| std::iter::repeat_n(number, count).join(",");
    let value = match form {
        AttributeValue::Empty => String::new(),
        AttributeValue::One => numbers(1),
        AttributeValue::Two => numbers(2),
        AttributeValue::Three => numbers(3),
        AttributeValue::Four => numbers(4),
        AttributeValue::Text => "text".to_owned(),
        AttributeValue::OneThenText => format!("{number},text"),
    };
    let mut fragment = Fragment::default();
    fragment.frame.attributes = format!("\"{name}\"=\"{value}\"");
    fragment.keep("i32", "add i32 %lane, 1");
    Some(fragment)
}

pub(super) fn named_register(fragment: &mut Fragment, name: &str, ty: &str, write: bool) {
    let register = format!("metadata !{{!\"{name}\"}}");
    let long = spell(ty);
    if write {
        let value = fragment.operand(&long, Operand::Uniform);
        fragment.line(format!(
            "call void @llvm.write_register.{ty}({register}, {long} {value})"
        ));
    } else {
        fragment.keep(
            &long,
            format!("call {long} @llvm.read_register.{ty}({register})"),
        );
    }
}

pub(super) fn property(fragment: &mut Fragment, probe: ModuleProbe) {
    const LDS: &str = "@lds = addrspace(3) global i32 poison";

    let definitions: &[&str] = match probe {
        ModuleProbe::LdsAddressInInitialiser => &[
            LDS,
            "@table = addrspace(1) global ptr addrspacecast (ptr addrspace(3) @lds to ptr)",
        ],
        ModuleProbe::LdsOffsetInInitialiser => {
            &[LDS, "@table = addrspace(1) global ptr addrspace(3) @lds"]
        }
        ModuleProbe::MixedAbsoluteLds => {
            fragment.line("store volatile i32 1, ptr addrspace(3) @lds");
            fragment.line("store volatile i32 2, ptr addrspace(3) @fixed");
            &[
                LDS,
                "@fixed = addrspace(3) global i32 poison, !absolute_symbol !{i32 64, i32 65}",
            ]
        }
        ModuleProbe::XnackMismatch => return mismatch(fragment, "xnack"),
        ModuleProbe::SrameccMismatch => return mismatch(fragment, "sramecc"),
        ModuleProbe::StepOnResource => &["define void @stepped(ptr addrspace(8) %resource) {\n\
            %next = getelementptr i16, ptr addrspace(8) %resource, i128 8\n\
            call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 5, ptr addrspace(8) %next, i32 0, i32 0, i32 0)\n\
            ret void }"],
        ModuleProbe::OddVectorReturn => &["define <2 x i65> @odd(ptr addrspace(1) %address) {\n\
            %value = load <2 x i65>, ptr addrspace(1) %address\n\
            ret <2 x i65> %value }"],
        ModuleProbe::EmptyFeature => {
            &["define amdgpu_kernel void @featured() \"target-features\"=\",+dpp\" { ret void }"]
        }
        ModuleProbe::UnknownDenormalMode => {
            &["define amdgpu_kernel void @flushing() \"denormal-fp-math\"=\"flush\" { ret void }"]
        }
        ModuleProbe::UnnamedKernelLds => &[
            LDS,
            "define amdgpu_kernel void @0() { store volatile i32 1, ptr addrspace(3) @lds ret void }",
        ],
        ModuleProbe::RegisterBudget => {
            fragment.frame.attributes = "\"amdgpu-num-vgpr\"=\"8\"".into();
            let ty = "<32 x i32>";
            return fragment.keep(ty, format!("call {ty} asm sideeffect \"\", \"=v\"()"));
        }
        ModuleProbe::ShaderLaneSoffset => {
            fragment.frame.convention = "amdgpu_ps".into();
            fragment.frame.os = Os::Mesa;
            let descriptor = fragment.operand("<4 x i32>", Operand::Uniform);
            let arguments = format!("<4 x i32> {descriptor}, i32 0, i32 %lane, i32 0");
            let load = format!("call float @llvm.amdgcn.raw.buffer.load.f32({arguments})");
            return fragment.keep("float", load);
        }
    };
    fragment
        .definitions
        .extend(definitions.iter().map(|&line| line.to_owned()));
}

/// Two kernels that set `feature` in opposite ways.
fn mismatch(fragment: &mut Fragment, feature: &str) {
    fragment.frame.attributes = format!("\"target-features\"=\"+{feature}\"");
    fragment.definitions.push(format!(
        "define amdgpu_kernel void @other() \"target-features\"=\"-{feature}\" {{ ret void }}"
    ));
}
