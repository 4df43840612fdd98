//! Calls whose answer the table does not have. Each rule's own tests are in its file.

use crate::support::{Folder, kernel};

#[track_caller]
fn finds(flags: &str, top: &str, body: &str, expected: &[&str]) {
    let folder = Folder::new();
    folder.write("k.ll", kernel(top, body));
    let ran = folder.run(&format!("check k.ll --format json {flags}"));
    assert_eq!(ran.codes(), expected, "{}", ran.out);
}

#[test]
fn what_turns_on_its_neighbours_is_unknown() {
    let flags = "-t gfx1250 --llvm 22";
    finds(flags, "", "call void @llvm.amdgcn.iglp.opt(i32 1)", &[]);
    finds(
        flags,
        "",
        "call void @llvm.amdgcn.iglp.opt(i32 4)",
        &["unmeasured"],
    );
    let interpolates = |high| {
        format!(
            "%f = bitcast i32 %id to float
             %r = call float @llvm.amdgcn.interp.p10.rtz.f16(float 3.0, float %f, float %f, i1 {high})
             store float %r, ptr addrspace(1) %p"
        )
    };
    finds("-t gfx1100 --llvm 22", "", &interpolates(false), &[]);
    finds(
        "-t gfx1100 --llvm 22",
        "",
        &interpolates(true),
        &["unmeasured"],
    );
    let loads = |offset| {
        format!(
            "%r = call <2 x ptr> @llvm.amdgcn.s.buffer.load.v2p0(<4 x i32> zeroinitializer, i32 {offset}, i32 0)
             store <2 x ptr> %r, ptr addrspace(1) %p"
        )
    };
    finds(flags, "", &loads("%n"), &["unsupported-overload"]);
    finds(flags, "", &loads("%id"), &["unmeasured"]);
    let scales =
        "%r = call i32 @llvm.amdgcn.global.load.monitor.b32.i32(ptr addrspace(1) %p, i32 2048)";
    finds(
        flags,
        "",
        &format!("{scales}\nstore i32 %r, ptr addrspace(1) %p"),
        &["unmeasured"],
    );
    let samples = "%r = call { <4 x float>, i32 } @llvm.amdgcn.image.load.1d(i32 15, i32 %id, <8 x i32> zeroinitializer, i32 1, i32 0)
                   store { <4 x float>, i32 } %r, ptr addrspace(1) %p";
    finds("-t gfx1100 --llvm 22", "", samples, &["unmeasured"]);
    let sets_mode = |field| format!("call void @llvm.amdgcn.s.setreg(i32 {field}, i32 %id)");
    finds(flags, "", &sets_mode(0x1801), &["unmeasured"]);
    finds(flags, "", &sets_mode(0x05c1), &["operand-kind"]);
}
