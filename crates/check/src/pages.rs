//! The page of every code.

use wavegate_diagnostic::{Code, Example};

/// The codes that this crate declares.
pub const CODES: &[&Code] = &[
    &ADDRESS_SPACE,
    &ASM_EARLY_CLOBBER,
    &ASM_LANE_VALUE,
    &BAD_INPUT,
    &BARRIER_NOT_REACHED,
    &CANNOT_FIX,
    &CARRIED_DESCRIPTOR,
    &COMPILE_FAILED,
    &COPY_IN_FLIGHT,
    &COPY_LANE_POINTER,
    &COPY_NOT_AWAITED,
    &COPY_PACKING,
    &DESCRIPTOR_FORMAT,
    &FIXED,
    &INLINE_ASM,
    &INVALID_CALL,
    &INVALID_IR,
    &INVALID_KERNEL,
    &KERNEL_SIGNATURE,
    &LDS_INITIALISER,
    &LDS_LIMIT,
    &LDS_RACE,
    &MISSING_FEATURE,
    &NOT_SIMULATED,
    &OPERAND_KIND,
    &OUT_OF_BOUNDS,
    &RESULT_USE,
    &RUNTIME_IMMEDIATE,
    &STACK_LIMIT,
    &STEP_LIMIT,
    &SWIZZLE_CHUNK,
    &TRAP,
    &UNDEFINED_FUNCTION,
    &UNINITIALISED_LDS,
    &UNKNOWN_INTRINSIC,
    &UNKNOWN_KERNEL_OP,
    &UNKNOWN_PROCESSOR,
    &UNMEASURED,
    &UNSUPPORTED_ATOMIC,
    &UNSUPPORTED_IMMEDIATE,
    &UNSUPPORTED_OP,
    &UNSUPPORTED_OVERLOAD,
    &UNSUPPORTED_TYPE,
    &WAIT_ENCODING,
    &WAVE_SIZE,
    &WRONG_SIGNATURE,
];

const ADDRESS_SPACE: Code = Code {
    name: "address-space",
    summary: "an access, cast, variable or alloca in an address space that cannot have it",
    explanation: "\
        Global memory is address space 1, LDS 3, constants 4 and the stack 5; flat pointers, in 0, reach all of them.\n\
        A cast between LDS or the stack and any space but 0 compiles on newer LLVMs and yields poison: that is a warning.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %slot = alloca i32
-  store volatile i32 %id, ptr %slot
+  %slot = alloca i32, addrspace(5)
+  store volatile i32 %id, ptr addrspace(5) %slot
",
    ),
};

const ASM_EARLY_CLOBBER: Code = Code {
    name: "asm-early-clobber",
    summary: "inline assembly writes an output before it has read an input",
    explanation: "\
        Unless an output is marked `&`, LLVM may give it the register of an input.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  %r = call i32 asm "v_not_b32 $0, $1\0Av_xor_b32 $0, $0, $1", "=v,v"(i32 %id)
+  %r = call i32 asm "v_not_b32 $0, $1\0Av_xor_b32 $0, $0, $1", "=&v,v"(i32 %id)
   store i32 %r, ptr addrspace(1) %p
"#,
    ),
};

const ASM_LANE_VALUE: Code = Code {
    name: "asm-lane-value",
    summary: "a per-lane value is bound to a scalar register",
    explanation: "\
        A scalar register holds one value for the wave. From LLVM 23 on, all lanes silently get the first lane's.",
    example: Example::llvm(
        "check --target gfx942 --llvm 23",
        r#"
-  %r = call i32 asm "v_not_b32 $0, $1", "=v,s"(i32 %id)
+  %r = call i32 asm "v_not_b32 $0, $1", "=v,v"(i32 %id)
   store i32 %r, ptr addrspace(1) %p
"#,
    ),
};

const BAD_INPUT: Code = Code {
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

const BARRIER_NOT_REACHED: Code = Code {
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

const CANNOT_FIX: Code = Code {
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

const CARRIED_DESCRIPTOR: Code = Code {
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

const COMPILE_FAILED: Code = Code {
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

const COPY_IN_FLIGHT: Code = Code {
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

const COPY_LANE_POINTER: Code = Code {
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

const COPY_NOT_AWAITED: Code = Code {
    name: "copy-not-awaited",
    summary: "LDS is read before a direct copy has landed",
    explanation: "\
        The wave that issues a copy must wait for it before it reads the bytes, and before the barrier after which\n\
        other waves do. LLVM adds no wait for async copies or inline assembly, none before a bare barrier, none at a\n\
        fence before release 22, and from 22 on none before a read that has `!tbaa`.",
    example: Example::llvm(
        "check --target gfx1250 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   %to = getelementptr i32, ptr addrspace(3) @tile, i32 %id
   call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %p, ptr addrspace(3) %to, i32 0, i32 0)
+  call void @llvm.amdgcn.s.wait.asynccnt(i16 0)
   %r = load i32, ptr addrspace(3) %to
   store i32 %r, ptr addrspace(1) %p
",
    ),
};

const COPY_PACKING: Code = Code {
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

const DESCRIPTOR_FORMAT: Code = Code {
    name: "descriptor-format",
    summary: "a buffer descriptor has another generation's word 3",
    explanation: "\
        Word 3 selects the range check. With gfx9's value, every load on gfx11 and gfx120x gives zero. On gfx1250\n\
        LLVM keeps only the low four bits of the flags, so older constants are harmless there unless packed by hand.",
    example: Example::llvm(
        "check --target gfx1100 --llvm 22",
        "
-  %d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 256, i32 159744)
+  %d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %p, i16 0, i64 256, i32 822165504)
   call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %id, ptr addrspace(8) %d, i32 0, i32 0, i32 0)
",
    ),
};

const FIXED: Code = Code {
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

const INLINE_ASM: Code = Code {
    name: "inline-asm",
    summary: "inline assembly that the target's assembler or register allocator refuses",
    explanation: "\
        Checked: the number of operands, constraint letters and the types that they can hold, the width of operands of\n\
        plain vector instructions, and each mnemonic. Other operands and modifiers are left to `wavegate compile`.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  %r = call float asm "sin.approx.f32 $0, $1;", "=f,f"(float 1.0)
+  %r = call float asm "v_sin_f32 $0, $1", "=v,v"(float 1.0)
   store float %r, ptr addrspace(1) %p
"#,
    ),
};

const INVALID_CALL: Code = Code {
    name: "invalid-call",
    summary: "a call that a GPU cannot make",
    explanation: "\
        Only the host can start a kernel, and `printf` needs its format at compile time. A call of a null pointer\n\
        compiles, and is a warning.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_kernel void @inner() { ret void }
+define void @inner() { ret void }
-  call amdgpu_kernel void @inner()
+  call void @inner()
",
    ),
};

const INVALID_IR: Code = Code {
    name: "invalid-ir",
    summary: "LLVM's parser or verifier refuses the module",
    explanation: "\
        A name is undefined, a value has the wrong type, or a `phi` does not match its block. No other rule runs until\n\
        these are mended.",
    example: Example::llvm(
        "check --target gfx942",
        "
-  store i64 %id, ptr addrspace(1) %p
+  store i32 %id, ptr addrspace(1) %p
",
    ),
};

const INVALID_KERNEL: Code = Code {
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

const KERNEL_SIGNATURE: Code = Code {
    name: "kernel-signature",
    summary: "a kernel's signature is one that the host cannot call",
    explanation: "\
        A kernel returns nothing, and takes fixed parameters that are neither `byval` nor `sret`.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_kernel i32 @k() { ret i32 0 }
+define amdgpu_kernel void @k() { ret void }
",
    ),
};

const LDS_INITIALISER: Code = Code {
    name: "lds-initialiser",
    summary: "an LDS variable has an initial value",
    explanation: "\
        Nothing fills LDS before a kernel starts, not even with zeros.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-@sum = internal addrspace(3) global i32 0
+@sum = internal addrspace(3) global i32 poison
   store volatile i32 %id, ptr addrspace(3) @sum
",
    ),
};

const LDS_LIMIT: Code = Code {
    name: "lds-limit",
    summary: "a kernel needs more LDS than a workgroup can have",
    explanation: "\
        Every LDS variable that the kernel or its callees use counts. Dynamic LDS is set at launch, and is not seen here.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [24576 x i32] poison
   store volatile i32 %id, ptr addrspace(3) @tile
",
    )
    .mended_by("check --target gfx950 --llvm 22"),
};

const LDS_RACE: Code = Code {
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

const MISSING_FEATURE: Code = Code {
    name: "missing-feature",
    summary: "a kernel asks for a feature that the processor lacks",
    explanation: "\
        LLVM leaves such a kernel out of the object, and reports success.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-define amdgpu_kernel void @k() "target-features"="+gfx11-insts" { ret void }
+define amdgpu_kernel void @k() { ret void }
"#,
    ),
};

const NOT_SIMULATED: Code = Code {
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

const OPERAND_KIND: Code = Code {
    name: "operand-kind",
    summary: "an op compiles only with uniform operands, or only with per-lane ones",
    explanation: "\
        LLVM drops an exchange of a value that all lanes share, so that compiles even where the instruction is missing.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %id)
+  %group = call i32 @llvm.amdgcn.workgroup.id.x()
+  %r = call i32 @llvm.amdgcn.permlane64.i32(i32 %group)
   store i32 %r, ptr addrspace(1) %p
",
    ),
};

const OUT_OF_BOUNDS: Code = Code {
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

const RESULT_USE: Code = Code {
    name: "result-use",
    summary: "an op compiles only if its result is not used",
    explanation: "\
        gfx908 has buffer atomics on floats that return nothing.",
    example: Example::llvm(
        "check --target gfx908 --llvm 22",
        "
   %d = load ptr addrspace(8), ptr addrspace(1) %p
   %old = call float @llvm.amdgcn.raw.ptr.buffer.atomic.fadd.f32(float 1.0, ptr addrspace(8) %d, i32 %id, i32 0, i32 0)
-  store float %old, ptr addrspace(1) %p
",
    ),
};

const RUNTIME_IMMEDIATE: Code = Code {
    name: "runtime-immediate",
    summary: "an operand that must be a literal is a run-time value",
    explanation: "\
        The value becomes bits of the instruction. LLVM's verifier refuses it even where it would fold.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  call void @llvm.amdgcn.s.sleep(i32 %id)
+  call void @llvm.amdgcn.s.sleep(i32 1)
",
    ),
};

const STACK_LIMIT: Code = Code {
    name: "stack-limit",
    summary: "a kernel's stack is larger than a lane can have",
    explanation: "\
        The limit is the most scratch memory of a wave, divided among its lanes. The frames of callees count.",
    example: Example::llvm(
        "check --target gfx90a --llvm 22",
        "
-  %array = alloca [40000 x i32], addrspace(5)
+  %array = alloca [4000 x i32], addrspace(5)
   %at = getelementptr i32, ptr addrspace(5) %array, i32 %id
   store volatile i32 %id, ptr addrspace(5) %at
",
    ),
};

const STEP_LIMIT: Code = Code {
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

const SWIZZLE_CHUNK: Code = Code {
    name: "swizzle-chunk",
    summary: "a layout moves an element out of the chunk that one direct copy fills",
    explanation: "\
        Where a wave has one LDS address, a copy fills an aligned chunk of lanes x load vector elements, and lanes that\n\
        exchange pointers can only rearrange that chunk. Such a copy compiles, and gives wrong numbers.",
    example: Example::command("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 16").mended_by("swizzle -t gfx942 --shape 64x128 --dtype f32 --direct --vec 8 --per-phase 1 --max-phase 8"),
};

const TRAP: Code = Code {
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

const UNDEFINED_FUNCTION: Code = Code {
    name: "undefined-function",
    summary: "a function is called and not defined",
    explanation: "\
        A GPU has no C library. The device libraries' `__ocml_` and `__ockl_` functions are linked later, and draw no\n\
        error. Where you link other modules too, as with `-fgpu-rdc`, allow this code.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-declare float @sinf(float)
+declare float @__ocml_sin_f32(float)
-  %r = call float @sinf(float 1.0)
+  %r = call float @__ocml_sin_f32(float 1.0)
   store float %r, ptr addrspace(1) %p
",
    ),
};

const UNINITIALISED_LDS: Code = Code {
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

const UNKNOWN_INTRINSIC: Code = Code {
    name: "unknown-intrinsic",
    summary: "this LLVM has no intrinsic of that name",
    explanation: "\
        LLVM takes it for an ordinary function, and emits a call to a symbol that does not exist.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-declare void @llvm.amdgcn.s.barier()
-  call void @llvm.amdgcn.s.barier()
+  call void @llvm.amdgcn.s.barrier()
",
    ),
};

const UNKNOWN_KERNEL_OP: Code = Code {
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

const UNKNOWN_PROCESSOR: Code = Code {
    name: "unknown-processor",
    summary: "this LLVM does not know the processor",
    explanation: "\
        LLVM only warns, compiles for a generic GPU, and then fails on ordinary instructions.",
    example: Example::llvm(
        "check --target gfx950 --llvm 19",
        "
   store i32 %id, ptr addrspace(1) %p
",
    )
    .mended_by("check --target gfx950 --llvm 20"),
};

const UNMEASURED: Code = Code {
    name: "unmeasured",
    summary: "the table does not say whether this compiles",
    explanation: "\
        The op, its types or an immediate's value was not measured, or the function is a graphics shader.\n\
        `--toolchain` asks a real compiler about ops instead.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-define amdgpu_ps void @shader() { ret void }
+define amdgpu_kernel void @k() { ret void }
",
    ),
};

const UNSUPPORTED_ATOMIC: Code = Code {
    name: "unsupported-atomic",
    summary: "an atomic operation, alignment or scope that the target cannot do",
    explanation: "\
        Atomics of more than 64 bits and under-aligned ones would need a runtime library. Scope names differ from CUDA's.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  fence syncscope("block") release
+  fence syncscope("workgroup") release
"#,
    ),
};

const UNSUPPORTED_IMMEDIATE: Code = Code {
    name: "unsupported-immediate",
    summary: "the op exists here, but not with this value",
    explanation: "\
        The sizes of direct copies and the DPP controls are the usual cases. `wavegate which` lists the sizes.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
-  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 16, i32 0, i32 0)
+  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
",
    ),
};

const UNSUPPORTED_OP: Code = Code {
    name: "unsupported-op",
    summary: "the target, with this LLVM, has no such operation",
    explanation: "\
        The module passes LLVM's verifier. Instruction selection then aborts, or emits another target's instruction.",
    example: Example::llvm(
        "check --target gfx1151 --llvm 22",
        "
 @tile = internal addrspace(3) global [1024 x i32] poison
   call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) @tile, i32 4, i32 0, i32 0)
",
    ).mended_by("check --target gfx942 --llvm 22"),
};

const UNSUPPORTED_OVERLOAD: Code = Code {
    name: "unsupported-overload",
    summary: "the op exists here, but not for these types",
    explanation: "\
        An overloaded intrinsic accepts any type in the verifier, and only some in instruction selection.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
   %x = load double, ptr addrspace(1) %p
-  %r = call double @llvm.sin.f64(double %x)
+  %r = call double @llvm.sqrt.f64(double %x)
   store double %r, ptr addrspace(1) %p
",
    ),
};

const UNSUPPORTED_TYPE: Code = Code {
    name: "unsupported-type",
    summary: "arithmetic or a conversion on a type that needs a runtime library",
    explanation: "\
        `fp128` can be loaded and stored, and little else.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %x = load fp128, ptr addrspace(1) %p
-  %r = fmul fp128 %x, %x
-  store fp128 %r, ptr addrspace(1) %p
+  %x = load double, ptr addrspace(1) %p
+  %r = fmul double %x, %x
+  store double %r, ptr addrspace(1) %p
",
    ),
};

const WAIT_ENCODING: Code = Code {
    name: "wait-encoding",
    summary: "an s_waitcnt constant is in another generation's encoding",
    explanation: "\
        The counters moved in gfx11. A constant from the other layout compiles, and waits for something else.",
    example: Example::llvm(
        "check --target gfx1100 --llvm 22",
        "
-  call void @llvm.amdgcn.s.waitcnt(i32 3952)
+  call void @llvm.amdgcn.s.waitcnt(i32 1015)
",
    ),
};

const WAVE_SIZE: Code = Code {
    name: "wave-size",
    summary: "the op or the kernel needs the other wave size",
    explanation: "\
        gfx9 runs only wave64 and gfx125x only wave32. gfx10 to gfx120x run both, wave32 by default.",
    example: Example::llvm(
        "check --target gfx1100 --wave 64 --llvm 22",
        "
   %low = icmp ult i32 %id, 7
   %mask = call i32 @llvm.amdgcn.ballot.i32(i1 %low)
   store i32 %mask, ptr addrspace(1) %p
",
    )
    .mended_by("check --target gfx1100 --wave 32 --llvm 22"),
};

const WRONG_SIGNATURE: Code = Code {
    name: "wrong-signature",
    summary: "the call's types fit no signature of the intrinsic",
    explanation: "\
        Signatures change between releases: `make.buffer.rsrc` takes its size as `i64` from LLVM 22 on.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  call void @llvm.amdgcn.s.sleep(i64 1)
+  call void @llvm.amdgcn.s.sleep(i32 1)
",
    ),
};
