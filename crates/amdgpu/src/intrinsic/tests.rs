//! The declarations against the intrinsics that real LLVMs were measured to have.

use wavegate_table::Legality;

use super::*;

fn decoded(call: &str, check: impl Fn(&Module, Intrinsic)) {
    let text = format!(
        "define void @f(i32 %x, float %y, <4 x i32> %v, ptr addrspace(3) %lds) {{\n{call}\nret void\n}}"
    );
    let module = wavegate_ir::parse(&text).unwrap();
    let function = module.definitions().next().unwrap();
    let (_, _, call) = function.calls().next().unwrap();
    check(&module, Intrinsic::of(&module, call).unwrap());
}

#[test]
fn no_measured_intrinsic_is_taken_for_an_overload_of_another() {
    let mut known = 0;
    for table in wavegate_table::built_in() {
        for name in table.names().into_iter().filter(|name| is_intrinsic(name)) {
            match IntrinsicId::of_name(name) {
                Some(IntrinsicId::Matrix(family)) => assert!(name.starts_with(family.name())),
                Some(id) => assert_eq!(id.name(), name),
                None => continue,
            }
            known += 1;
        }
    }
    assert!(known > 3000, "{known}");
}

#[test]
fn the_types_of_an_overload_are_told_from_the_name() {
    let name = |name| IntrinsicId::of_name(name).map(IntrinsicId::name);
    assert_eq!(
        name("llvm.amdgcn.mul.i24.i32").unwrap(),
        "llvm.amdgcn.mul.i24"
    );
    assert_eq!(
        name("llvm.memcpy.inline.p1.p3.i64").unwrap(),
        "llvm.memcpy.inline"
    );
    assert_eq!(name("__ocml_native_exp2_f32").unwrap(), "__ocml_exp2");
    assert_eq!(name("llvm.amdgcn.cvt.f32.fp8.e5m3"), None);
    assert_eq!(name("llvm.amdgcn.s.barrier.unheard.of"), None);
}

#[test]
fn a_copy_has_named_operands_and_counts_as_a_load() {
    let call = "call void @llvm.amdgcn.struct.buffer.load.lds(<4 x i32> %v, ptr addrspace(3) %lds, \
                i32 4, i32 1, i32 %x, i32 2, i32 -8, i32 0)";
    decoded(call, |module, intrinsic| {
        let Intrinsic::Copy(CopyCall {
            source: CopySource::Buffer(address),
            size: 4,
            offset: -8,
            ..
        }) = intrinsic
        else {
            panic!("{intrinsic:?}");
        };
        assert_eq!(module.text(address.voffset.span), "%x");
        assert_eq!(intrinsic.properties(module).counter, Some(Counter::Load));
    });
}

#[test]
fn a_conversion_finds_its_old_value_at_either_end() {
    let calls = [
        "call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %y, float %y, i32 %x, i1 true)",
        "call i32 @llvm.amdgcn.cvt.scalef32.pk.fp4.f32(i32 %x, float %y, float %y, float 1.0, i32 1)",
    ];
    for call in calls {
        decoded(call, |module, intrinsic| {
            let Intrinsic::Convert(conversion) = intrinsic else {
                panic!("{intrinsic:?}");
            };
            assert_eq!(module.text(conversion.old.unwrap().span), "%x");
            assert_eq!(conversion.sources.len(), 2);
            assert_eq!(conversion.result_select, 1);
        });
    }
}

#[test]
fn a_call_that_does_not_fit_its_name_is_unknown_and_not_portable() {
    let call = "call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 %x)";
    decoded(call, |module, intrinsic| {
        assert_eq!(intrinsic.properties(module), Properties::UNKNOWN);
    });
}
