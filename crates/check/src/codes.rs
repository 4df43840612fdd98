//! The names of the codes that other crates raise or look for.

#![expect(missing_docs, reason = "each is documented by its page")]

use crate::{pages, rules, words};

pub const BAD_INPUT: &str = pages::BAD_INPUT.name;
pub const BARRIER_NOT_REACHED: &str = pages::BARRIER_NOT_REACHED.name;
pub const CANNOT_FIX: &str = pages::CANNOT_FIX.name;
pub const CARRIED_DESCRIPTOR: &str = pages::CARRIED_DESCRIPTOR.name;
pub const COMPILE_FAILED: &str = pages::COMPILE_FAILED.name;
pub const COPY_IN_FLIGHT: &str = pages::COPY_IN_FLIGHT.name;
pub const FIXED: &str = pages::FIXED.name;
pub const INLINE_ASM: &str = rules::inline_asm::INLINE_ASM.name;
pub const INVALID_IR: &str = rules::invalid_ir::INVALID_IR.name;
pub const INVALID_KERNEL: &str = pages::INVALID_KERNEL.name;
pub const LAUNCH_LIMIT: &str = rules::launch_limit::LAUNCH_LIMIT.name;
pub const LDS_LIMIT: &str = rules::lds_limit::LDS_LIMIT.name;
pub const LDS_RACE: &str = pages::LDS_RACE.name;
pub const NOT_SIMULATED: &str = pages::NOT_SIMULATED.name;
pub const OUT_OF_BOUNDS: &str = pages::OUT_OF_BOUNDS.name;
pub const RUNTIME_IMMEDIATE: &str = rules::intrinsic::refusal::RUNTIME_IMMEDIATE.name;
pub const STEP_LIMIT: &str = pages::STEP_LIMIT.name;
pub const SWIZZLE_CHUNK: &str = pages::SWIZZLE_CHUNK.name;
pub const TRAP: &str = pages::TRAP.name;
pub const UNDEFINED_FUNCTION: &str = rules::undefined_function::UNDEFINED_FUNCTION.name;
pub const UNINITIALISED_LDS: &str = pages::UNINITIALISED_LDS.name;
pub const UNKNOWN_INTRINSIC: &str = rules::intrinsic::refusal::UNKNOWN_INTRINSIC.name;
pub const UNKNOWN_KERNEL_OP: &str = pages::UNKNOWN_KERNEL_OP.name;
pub const UNKNOWN_PROCESSOR: &str = rules::unknown_processor::UNKNOWN_PROCESSOR.name;
pub const UNMEASURED: &str = words::UNMEASURED.name;
pub const UNSUPPORTED_IMMEDIATE: &str = rules::intrinsic::refusal::UNSUPPORTED_IMMEDIATE.name;
pub const UNSUPPORTED_OP: &str = rules::intrinsic::refusal::UNSUPPORTED_OP.name;
pub const UNSUPPORTED_TYPE: &str = rules::instruction::UNSUPPORTED_TYPE.name;
pub const WAIT_ENCODING: &str = rules::wait_encoding::WAIT_ENCODING.name;
pub const WAVE_SIZE: &str = rules::features::WAVE_SIZE.name;
pub const WRONG_SIGNATURE: &str = rules::intrinsic::refusal::WRONG_SIGNATURE.name;
