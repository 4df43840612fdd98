//! The names of the codes.

#![expect(missing_docs, reason = "each is documented by its page")]

pub const ADDRESS_SPACE: &str = "address-space";
pub const ASM_EARLY_CLOBBER: &str = "asm-early-clobber";
pub const ASM_LANE_VALUE: &str = "asm-lane-value";
pub const BAD_INPUT: &str = "bad-input";
pub const BARRIER_NOT_REACHED: &str = "barrier-not-reached";
pub const CANNOT_FIX: &str = "cannot-fix";
pub const CARRIED_DESCRIPTOR: &str = "carried-descriptor";
pub const COMPILE_FAILED: &str = "compile-failed";
pub const COPY_IN_FLIGHT: &str = "copy-in-flight";
pub const COPY_LANE_POINTER: &str = "copy-lane-pointer";
pub const COPY_NOT_AWAITED: &str = "copy-not-awaited";
pub const COPY_PACKING: &str = "copy-packing";
pub const DESCRIPTOR_FORMAT: &str = "descriptor-format";
pub const FIXED: &str = "fixed";
pub const INLINE_ASM: &str = "inline-asm";
pub const INVALID_CALL: &str = "invalid-call";
pub const INVALID_IR: &str = "invalid-ir";
pub const INVALID_KERNEL: &str = "invalid-kernel";
pub const KERNEL_SIGNATURE: &str = "kernel-signature";
pub const LDS_INITIALISER: &str = "lds-initialiser";
pub const LDS_LIMIT: &str = "lds-limit";
pub const LDS_RACE: &str = "lds-race";
pub const MISSING_FEATURE: &str = "missing-feature";
pub const NOT_SIMULATED: &str = "not-simulated";
pub const OPERAND_KIND: &str = "operand-kind";
pub const OUT_OF_BOUNDS: &str = "out-of-bounds";
pub const RESULT_USE: &str = "result-use";
pub const RUNTIME_IMMEDIATE: &str = "runtime-immediate";
pub const STACK_LIMIT: &str = "stack-limit";
pub const STEP_LIMIT: &str = "step-limit";
pub const SWIZZLE_CHUNK: &str = "swizzle-chunk";
pub const TRAP: &str = "trap";
pub const UNDEFINED_FUNCTION: &str = "undefined-function";
pub const UNINITIALISED_LDS: &str = "uninitialised-lds";
pub const UNKNOWN_INTRINSIC: &str = "unknown-intrinsic";
pub const UNKNOWN_KERNEL_OP: &str = "unknown-kernel-op";
pub const UNKNOWN_PROCESSOR: &str = "unknown-processor";
pub const UNMEASURED: &str = "unmeasured";
pub const UNSUPPORTED_ATOMIC: &str = "unsupported-atomic";
pub const UNSUPPORTED_IMMEDIATE: &str = "unsupported-immediate";
pub const UNSUPPORTED_OP: &str = "unsupported-op";
pub const UNSUPPORTED_OVERLOAD: &str = "unsupported-overload";
pub const UNSUPPORTED_TYPE: &str = "unsupported-type";
pub const WAIT_ENCODING: &str = "wait-encoding";
pub const WAVE_SIZE: &str = "wave-size";
pub const WRONG_SIGNATURE: &str = "wrong-signature";

/// What `wavegate explain` says of one code.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub code: &'static str,
    pub summary: &'static str,
    pub text: &'static str,
    pub failing: Example,
    pub mended: Example,
}

/// A module, and the arguments of `wavegate` before its path. A command that reads no file has no module.
#[derive(Clone, Debug)]
pub struct Example {
    pub arguments: &'static str,
    pub ir: String,
}

/// Every code, in order.
pub fn all() -> impl Iterator<Item = Explanation> {
    let example = |side: wavegate_diagnostic::Invocation| Example {
        arguments: side.arguments,
        ir: side.input,
    };
    crate::CODES.iter().map(move |code| Explanation {
        code: code.name,
        summary: code.summary,
        text: code.explanation,
        failing: example(code.example.failing()),
        mended: example(code.example.mended()),
    })
}

/// The explanation of `code`.
pub fn find(code: &str) -> Option<Explanation> {
    all().find(|explanation| explanation.code.eq_ignore_ascii_case(code))
}
