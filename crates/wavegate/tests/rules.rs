//! Calls whose fate turns on several operands at once. Each rule's own tests are in its file.

use crate::support::{Folder, kernel};

/// `check` must say of `body` what LLVM 22 does with it, or that it does not know.
#[track_caller]
fn is_judged_as_by_llvm(target: &str, body: &str) -> bool {
    let folder = Folder::new();
    folder.write("k.ll", kernel("", body));
    let checked = folder.run(&format!("check k.ll -t {target} --llvm 22 --format json"));
    if checked.codes() == ["unmeasured"] {
        return false;
    }
    let compiled = folder.run(&format!("repro k.ll -t {target} --toolchain llvm-22"));
    let fails = compiled.out.contains("O2=fail");
    assert_eq!(checked.exit == 1, fails, "{body}\n{}", checked.out);
    true
}

#[test]
fn what_turns_on_its_neighbours_is_measured_or_unknown() {
    let interpolates = |high| {
        format!(
            "%f = bitcast i32 %id to float
             %r = call float @llvm.amdgcn.interp.p10.rtz.f16(float 3.0, float %f, float %f, i1 {high})
             store float %r, ptr addrspace(1) %p"
        )
    };
    let loads = |offset| {
        format!(
            "%r = call <2 x ptr> @llvm.amdgcn.s.buffer.load.v2p0(<4 x i32> zeroinitializer, i32 {offset}, i32 0)
             store <2 x ptr> %r, ptr addrspace(1) %p"
        )
    };
    let scales =
        "%r = call i32 @llvm.amdgcn.global.load.monitor.b32.i32(ptr addrspace(1) %p, i32 2048)
                  store i32 %r, ptr addrspace(1) %p";
    let samples = "%r = call { <4 x float>, i32 } @llvm.amdgcn.image.load.1d(i32 15, i32 %id, <8 x i32> zeroinitializer, i32 1, i32 0)
                   store { <4 x float>, i32 } %r, ptr addrspace(1) %p";
    let schedules = |level| format!("call void @llvm.amdgcn.iglp.opt(i32 {level})");
    let sets_mode = |field| format!("call void @llvm.amdgcn.s.setreg(i32 {field}, i32 %id)");

    for (target, body) in [
        ("gfx1100", interpolates(false)),
        ("gfx1100", interpolates(true)),
        ("gfx1250", schedules(1)),
        ("gfx1250", loads("%n")),
        ("gfx1250", sets_mode(0x05c1)),
    ] {
        assert!(is_judged_as_by_llvm(target, &body), "{body}");
    }
    for (target, body) in [
        ("gfx1100", samples.to_owned()),
        ("gfx1250", scales.to_owned()),
        ("gfx1250", schedules(4)),
        ("gfx1250", loads("%id")),
        ("gfx1250", sets_mode(0x1801)),
    ] {
        is_judged_as_by_llvm(target, &body);
    }
}
