//! The codes that only the kernel IR can draw.

use wavegate_diagnostic::{Code, Example};

/// The codes that this crate declares.
pub const CODES: &[&Code] = &[&CARRIED_DESCRIPTOR, &INVALID_KERNEL, &UNKNOWN_KERNEL_OP];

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
