//! Each rule beyond its cases: what it must find, and what it must leave alone.

use crate::support::{Folder, kernel};

const TILE: &str = "@t = internal addrspace(3) global [4096 x i32] poison";
const SINE: &str =
    "%x = load double, ptr addrspace(1) %p\n%r = call double @llvm.sin.f64(double %x)";

#[track_caller]
fn finds(flags: &str, top: &str, body: &str, expected: &[&str]) {
    let folder = Folder::new();
    folder.write("k.ll", kernel(top, body));
    let ran = folder.run(&format!("check k.ll --format json {flags}"));
    assert_eq!(ran.codes(), expected, "{}", ran.out);
}

#[test]
fn what_llvm_deletes_or_folds_draws_no_error() {
    let flags = "-t gfx942 --llvm 22";
    let store = "store double %r, ptr addrspace(1) %p";
    finds(
        flags,
        "",
        &format!("{SINE}\n{store}"),
        &["unsupported-overload"],
    );
    finds(
        flags,
        "",
        &format!("{SINE}\n%twice = fadd double %r, %r"),
        &[],
    );
    finds(
        flags,
        "",
        &format!("%r = call double @llvm.sin.f64(double 1.0)\n{store}"),
        &[],
    );
    finds(flags, "", &format!("ret void\ndead:\n{SINE}\n{store}"), &[]);
    finds(
        flags,
        "",
        &format!(
            "%c = icmp eq i32 1, 2\nbr i1 %c, label %a, label %b\na:\n{SINE}\n{store}\nbr label %b\nb:"
        ),
        &[],
    );
    let helper =
        format!("define internal void @f(ptr addrspace(1) %p) {{ {SINE} {store} ret void }}");
    finds(flags, &helper, "", &[]);
    finds(
        flags,
        &helper,
        "call void @f(ptr addrspace(1) %p)",
        &["unsupported-overload"],
    );
}

#[test]
fn the_verifier_refuses_dead_code_too() {
    finds(
        "-t gfx942 --llvm 22",
        "",
        "ret void\ndead:\ncall void @llvm.amdgcn.s.sleep(i32 %n)",
        &["runtime-immediate"],
    );
    finds(
        "-t gfx942",
        "",
        "%a = add i32 %b, 1\n%b = add i32 %n, 1",
        &["invalid-ir"],
    );
    finds(
        "-t gfx942",
        "",
        "br label %b\nb:\n%v = phi i32 [ 0, %b ]",
        &["invalid-ir"],
    );
}

#[test]
fn a_misspelt_intrinsic_gets_a_suggestion() {
    let folder = Folder::new();
    folder.write(
        "k.ll",
        kernel("", "%r = call i32 @llvm.amdgcn.readfirstlain.i32(i32 %id)"),
    );
    folder
        .run("check k.ll -t gfx942")
        .says(1, "did you mean `llvm.amdgcn.readfirstlane`?");
}

#[test]
fn lds_is_counted_through_calls_and_for_each_kernel() {
    let half = |name| format!("@{name} = internal addrspace(3) global [10000 x i32] poison ");
    let top = half("a")
        + &half("b")
        + "define void @f() { store volatile i32 0, ptr addrspace(3) @b ret void }";
    finds(
        "-t gfx942 --llvm 22",
        &top,
        "store volatile i32 0, ptr addrspace(3) @a",
        &[],
    );
    finds(
        "-t gfx942 --llvm 22",
        &top,
        "store volatile i32 0, ptr addrspace(3) @a\ncall void @f()",
        &["lds-limit"],
    );
}

#[test]
fn a_wave_size_that_the_processor_lacks_is_an_error() {
    finds("-t gfx942 --wave 32 --llvm 22", "", "", &["wave-size"]);
    finds("-t gfx1250 --wave 64 --llvm 22", "", "", &["wave-size"]);
    finds("-t gfx1100 --wave 64 --llvm 22", "", "", &[]);
}

#[test]
fn inline_assembly_is_judged_by_counts_widths_and_names() {
    let call = |result: &str, rest: &str| format!("%r = call {result} asm sideeffect {rest}");
    for (result, rest, is_legal) in [
        (
            "i32",
            r#""v_mov_b32_e32 $0, $1 ; a comment", "=v,v"(i32 %id)"#,
            true,
        ),
        (
            "i32",
            r#""top${:uid}:\0AV_MOV_B32 $0, $1", "=v,i"(i32 4)"#,
            true,
        ),
        ("i64", r#""v_lshlrev_b64 $0, $1, 1", "=v,v"(i32 %id)"#, true),
        ("i32", r#""v_mov_b32 $0, $1", "=v"(i32 %id)"#, false),
        ("i32", r#""v_mov_b32 $0, $3", "=v,v"(i32 %id)"#, false),
        ("i64", r#""v_mov_b32 $0, $1", "=v,v"(i32 %id)"#, false),
        ("i32", r#""v_mov_b32 $0, $1", "=v,i"(i32 %id)"#, false),
        ("i32", r#""mov $0, $1", "={eax},r"(i32 %n)"#, false),
        ("i32", r#""v_frobnicate_b32 $0", "=v"()"#, false),
    ] {
        finds(
            "-t gfx942 --llvm 22",
            "",
            &call(result, rest),
            if is_legal { &[] } else { &["inline-asm"] },
        );
    }
}

#[test]
fn assembly_without_an_effect_is_judged_by_its_constraints_alone() {
    let flags = "-t gfx942 --llvm 22";
    finds(
        flags,
        "",
        r#"%r = call i32 asm "v_frobnicate_b32 $0", "=v"()"#,
        &[],
    );
    finds(
        flags,
        "",
        r#"%r = call i32 asm "v_frobnicate_b32 $0", "=v,~{memory}"()"#,
        &["inline-asm"],
    );
    finds(
        flags,
        "",
        r#"%r = call i32 asm "v_mov_b32 $0, 0", "=l"()"#,
        &["inline-asm"],
    );
}

#[test]
fn a_descriptor_is_judged_as_llvm_builds_it() {
    let with = |flags: u32| {
        format!(
            "%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 64, i32 {flags})\n\
             call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 0, ptr addrspace(8) %d, i32 %id, i32 0, i32 0)"
        )
    };
    finds(
        "-t gfx1250,gfx1030,gfx1201 --llvm 22",
        "",
        &with(0x3102_7000),
        &[],
    );
    finds(
        "-t gfx1201,gfx1250,gfx950 --llvm 22",
        "",
        &with(0x2_7000),
        &["descriptor-format"],
    );
    finds(
        "-t gfx942 --llvm 22",
        "",
        &with(0x3101_4000),
        &["descriptor-format"],
    );
}

#[test]
fn a_copy_in_assembly_needs_its_own_wait_and_another_buffer_needs_none() {
    let body = |between: &str, first: u32| {
        format!(
            "%to = ptrtoint ptr addrspace(3) @t to i32\n\
             call void asm sideeffect \"global_load_lds_dword $0, off\", \"v,{{m0}}\"(ptr addrspace(1) %p, i32 %to)\n{between}\n\
             %i = add i32 %id, {first}\n%at = getelementptr i32, ptr addrspace(3) @t, i32 %i\n\
             %v = load i32, ptr addrspace(3) %at\nstore i32 %v, ptr addrspace(1) %p"
        )
    };
    let flags = "-t gfx942 --llvm 22";
    let barrier = "fence syncscope(\"workgroup\") release\ncall void @llvm.amdgcn.s.barrier()";
    finds(flags, TILE, &body("", 0), &["copy-not-awaited"]);
    finds(flags, TILE, &body(barrier, 0), &["copy-not-awaited"]);
    finds(
        flags,
        TILE,
        &body("call void @llvm.amdgcn.s.waitcnt(i32 49279)", 0),
        &["copy-not-awaited"],
    );
    finds(
        flags,
        TILE,
        &body("call void asm sideeffect \"s_waitcnt vmcnt(0)\", \"\"()", 0),
        &[],
    );
    finds(flags, TILE, &body(barrier, 2048), &[]);
}

#[test]
fn an_immediate_is_judged_by_the_overloads_that_were_tried_with_it() {
    let moves = |control| {
        format!(
            "%h = uitofp i32 %id to half
             %r = call half @llvm.amdgcn.update.dpp.f16(half %h, half %h, i32 {control}, i32 15, i32 15, i1 false)
             store half %r, ptr addrspace(1) %p"
        )
    };
    finds("-t gfx942 --llvm 22", "", &moves(0x142), &[]);
    finds(
        "-t gfx1100 --llvm 22",
        "",
        &moves(0x142),
        &["unsupported-immediate"],
    );
}

#[test]
fn what_turns_on_its_neighbours_is_unknown() {
    let flags = "-t gfx1250 --llvm 22";
    let global = "%g = atomicrmw nand ptr addrspace(1) %p, i32 1 monotonic";
    let stack = "%q = inttoptr i32 %id to ptr addrspace(5)\n%s = atomicrmw nand ptr addrspace(5) %q, i32 1 monotonic";
    finds(flags, "", stack, &["unsupported-atomic"]);
    finds(flags, "", &format!("{global}\n{stack}"), &["unmeasured"]);
    finds(
        flags,
        "",
        "store i200 1, ptr addrspace(4) null",
        &["unmeasured"],
    );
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
