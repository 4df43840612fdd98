//! The names of the codes that other crates raise or look for.

#![expect(missing_docs, reason = "each is documented by its page")]

use crate::{rules, words};

pub const INLINE_ASM: &str = rules::inline_asm::INLINE_ASM.name;
pub const INVALID_IR: &str = rules::invalid_ir::INVALID_IR.name;
pub const LAUNCH_LIMIT: &str = rules::launch_limit::LAUNCH_LIMIT.name;
pub const LDS_LIMIT: &str = rules::lds_limit::LDS_LIMIT.name;
pub const RUNTIME_IMMEDIATE: &str = rules::intrinsic::refusal::RUNTIME_IMMEDIATE.name;
pub const UNDEFINED_FUNCTION: &str = rules::undefined_function::UNDEFINED_FUNCTION.name;
pub const UNKNOWN_INTRINSIC: &str = rules::intrinsic::refusal::UNKNOWN_INTRINSIC.name;
pub const UNKNOWN_PROCESSOR: &str = rules::unknown_processor::UNKNOWN_PROCESSOR.name;
pub const UNMEASURED: &str = words::UNMEASURED.name;
pub const UNSUPPORTED_IMMEDIATE: &str = rules::intrinsic::refusal::UNSUPPORTED_IMMEDIATE.name;
pub const UNSUPPORTED_OP: &str = rules::intrinsic::refusal::UNSUPPORTED_OP.name;
pub const UNSUPPORTED_TYPE: &str = rules::instruction::UNSUPPORTED_TYPE.name;
pub const WAIT_ENCODING: &str = rules::wait_encoding::WAIT_ENCODING.name;
pub const WAVE_SIZE: &str = rules::features::WAVE_SIZE.name;
pub const WRONG_SIGNATURE: &str = rules::intrinsic::refusal::WRONG_SIGNATURE.name;
