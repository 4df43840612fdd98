//! The pages of the codes that other crates raise.

use wavegate_diagnostic::{Code, Example};

pub(crate) const CODES: &[&Code] = &[
    &BAD_INPUT,
    &BARRIER_NOT_REACHED,
    &CANNOT_FIX,
    &CARRIED_DESCRIPTOR,
    &COMPILE_FAILED,
    &COPY_IN_FLIGHT,
    &FIXED,
    &INVALID_KERNEL,
    &LDS_RACE,
    &NOT_SIMULATED,
    &OUT_OF_BOUNDS,
    &STEP_LIMIT,
    &SWIZZLE_CHUNK,
    &TRAP,
    &UNINITIALISED_LDS,
    &UNKNOWN_KERNEL_OP,
];

pub(crate) const BAD_INPUT: Code = Code {
    name: "bad-input",
    summary: "the job could not be done",
    explanation: "\
        The input is not well-formed text of its kind, is for another architecture or names no target, or a file or\n\
        tool is missing. The exit code is 2.",
    example: Example::llvm(
        "check --target gfx942",
        "
-  store i32 %id ptr addrspace(1) %p
+  store i32 %id, ptr addrspace(1) %p
",
    ),
};

pub(crate) const BARRIER_NOT_REACHED: Code = Code {
    name: "barrier-not-reached",
    summary: "a wave ended while others wait at a barrier",
    explanation: "\
        The hardware lets the others go on, but what the missing wave was to write is not there.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
   %first = icmp ult i32 %id, 64
-  br i1 %first, label %meet, label %end
+  br i1 %first, label %meet, label %meet
  meet:
   call void @llvm.amdgcn.s.barrier()
   br label %end
  end:
",
    ),
};

pub(crate) const CANNOT_FIX: Code = Code {
    name: "cannot-fix",
    summary: "`wavegate fix` cannot keep the meaning of this on the target",
    explanation: "\
        A copy has a size that no GPU has, or an op depends on a wave size that the target cannot run. Nothing is written.",
    example: Example::llvm(
        "fix --target gfx942 --llvm 22 -o /dev/null",
        "
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 8, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 4, i32 0, i32 0)
",
    ),
};

pub(crate) const CARRIED_DESCRIPTOR: Code = Code {
    name: "carried-descriptor",
    summary: "a loop or a branch of the kernel IR carries a buffer descriptor",
    explanation: "\
        Build the descriptor before the loop and advance the offset, or rebuild it in the body. The rule is for the\n\
        kernel IR alone: a `phi` of descriptors in LLVM IR is valid.",
    example: Example::kernel_text(
        "check --target gfx942",
        r#"
     %d : vec<i32x4> = tile.buffer_rsrc ( %p, %n )
-    %last : vec<i32x4> = scf.for ( %n, %n, %n, %d ) { iter_args = l:[ { name = s:"%c", type = s:"vec<i32x4>" } ], iv = s:"%i", iv_type = s:"i32" }
+    scf.for ( %n, %n, %n ) { iv = s:"%i", iv_type = s:"i32" }
       region @body {
-        tile.buffer_store_vN ( %c, %i, %n, %i )
-        scf.yield ( %c )
+        tile.buffer_store_vN ( %d, %i, %n, %i )
       }
"#,
    ),
};

pub(crate) const COMPILE_FAILED: Code = Code {
    name: "compile-failed",
    summary: "the real compiler failed in a way that no rule foresaw",
    explanation: "\
        It aborted, hung or reported an error, or its object lacks a kernel, calls nothing, or does not decode.\n\
        `wavegate repro` repeats the compilation at -O0 and -O2.",
    example: Example::llvm(
        "compile --target gfx942 --toolchain rust -o /dev/null",
        r#"
-  call void asm sideeffect "s_nop v0", ""()
+  call void asm sideeffect "s_nop 0", ""()
"#,
    ),
};

pub(crate) const COPY_IN_FLIGHT: Code = Code {
    name: "copy-in-flight",
    summary: "LDS is accessed before a wait covers the direct copy that writes it",
    explanation: "\
        In the simulator a copy lands only when its wave waits for it, so a missing wait always shows.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
 @tile = internal addrspace(3) global [128 x i32] poison
   %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   %from = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
   %global = addrspacecast ptr addrspace(4) %from to ptr addrspace(1)
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %global, ptr addrspace(3) %to, i32 4, i32 0, i32 0)
+  call void @llvm.amdgcn.s.waitcnt(i32 0)
   call void @llvm.amdgcn.s.barrier()
   %r = load volatile i32, ptr addrspace(3) @tile
",
    ),
};

pub(crate) const FIXED: Code = Code {
    name: "fixed",
    summary: "`wavegate fix` changed this",
    explanation: "\
        Each change is a note at its place in the original. For a copy, it says whether that is now synchronous.",
    example: Example::llvm(
        "fix --target gfx942 --llvm 22 -o /dev/null",
        "
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 16, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 4, i32 0, i32 0)
",
    ),
};

pub(crate) const INVALID_KERNEL: Code = Code {
    name: "invalid-kernel",
    summary: "an op of the kernel IR does not fit its declaration",
    explanation: "\
        A count, a type or an attribute is wrong, or a value is used outside its region. No operand is widened implicitly.",
    example: Example::kernel_text(
        "check --target gfx942",
        "
-    %q : ptr<i32,global> = tile.global_ptr_offset ( %p, %n )
+    %wide : i64 = arith.sext ( %n )
+    %q : ptr<i32,global> = tile.global_ptr_offset ( %p, %wide )
",
    ),
};

pub(crate) const LDS_RACE: Code = Code {
    name: "lds-race",
    summary: "two waves access the same LDS, and no barrier orders them",
    explanation: "\
        At least one access is a write. Two atomics, and two stores of the same value, are no race.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
 @tile = internal addrspace(3) global [128 x i32] poison
   %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   store i32 %id, ptr addrspace(3) %own
+  call void @llvm.amdgcn.s.barrier()
   %r = load volatile i32, ptr addrspace(3) @tile
",
    ),
};

pub(crate) const NOT_SIMULATED: Code = Code {
    name: "not-simulated",
    summary: "the kernel executed something that the simulator does not know",
    explanation: "\
        It never guesses a value. The exit code is 2.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-  %r = call i64 @llvm.amdgcn.s.memtime()
+  %r = call i32 @llvm.amdgcn.workgroup.id.x()
",
    ),
};

pub(crate) const OUT_OF_BOUNDS: Code = Code {
    name: "out-of-bounds",
    summary: "an access lies outside every array, the LDS allocation or the stack",
    explanation: "\
        A buffer access beyond its descriptor's range is no hazard: it reads zero and writes nothing.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-@tile = internal addrspace(3) global [100 x i32] poison
+@tile = internal addrspace(3) global [128 x i32] poison
   %own = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   store i32 %id, ptr addrspace(3) %own
",
    ),
};

pub(crate) const STEP_LIMIT: Code = Code {
    name: "step-limit",
    summary: "a workgroup is still running at the limit of steps",
    explanation: "\
        Usually a loop never ends. `--max-steps` sets the limit.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null --max-steps 1000",
        "
   br label %loop
  loop:
-  br i1 true, label %loop, label %end
+  br i1 false, label %loop, label %end
  end:
",
    ),
};

pub(crate) const SWIZZLE_CHUNK: Code = Code {
    name: "swizzle-chunk",
    summary: "a layout moves an element out of the chunk that one direct copy fills",
    explanation: "\
        Where a wave has one LDS address, a copy fills an aligned chunk of lanes x load vector elements, and lanes that\n\
        exchange pointers can only rearrange that chunk. Such a copy compiles, and gives wrong numbers.",
    example: Example::command("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 16").mended_by("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 8"),
};

pub(crate) const TRAP: Code = Code {
    name: "trap",
    summary: "the kernel trapped, or reached `unreachable`",
    explanation: "\
        This is how an assertion fails on a GPU. The run ends there.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
-  call void @llvm.trap()
+  call void @llvm.donothing()
",
    ),
};

pub(crate) const UNINITIALISED_LDS: Code = Code {
    name: "uninitialised-lds",
    summary: "LDS that nothing has written reaches global memory",
    explanation: "\
        On a GPU it holds what an earlier workgroup left. Reading it is no hazard until the value is stored.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 128 --arg null",
        "
 @tile = internal addrspace(3) global i32 poison
 @result = addrspace(1) global i32 0
+  store i32 7, ptr addrspace(3) @tile
   %r = load i32, ptr addrspace(3) @tile
   store i32 %r, ptr addrspace(1) @result
",
    ),
};

pub(crate) const UNKNOWN_KERNEL_OP: Code = Code {
    name: "unknown-kernel-op",
    summary: "wavegate does not know this op or attribute of the kernel IR",
    explanation: "\
        It is kept when the text is read, and `check` warns of it. A kernel with an unknown op cannot be lowered.",
    example: Example::kernel_text(
        "check --target gfx942",
        "
-    %r : i32 = arith.frobnicate ( %n, %n )
+    %r : i32 = arith.add ( %n, %n )
",
    ),
};
