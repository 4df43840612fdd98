//! The rules, one file each. A new one is that file, and its name in the two lists here.

mod asm_early_clobber;
mod asm_lane_value;
mod attribute_value;
mod ballot_truncated;
mod convention;
mod copy_address;
mod copy_not_awaited;
mod descriptor_format;
pub(crate) mod features;
pub(crate) mod inline_asm;
pub(crate) mod instruction;
pub(crate) mod intrinsic;
mod invalid_call;
pub(crate) mod invalid_ir;
mod kernel_signature;
pub(crate) mod launch_limit;
mod lds_address;
pub(crate) mod lds_limit;
mod selection;
mod shuffle_distance;
mod stack_limit;
pub(crate) mod undefined_function;
pub(crate) mod unknown_processor;
mod variables;
mod wait_count;
pub(crate) mod wait_encoding;

use wavegate_diagnostic::Code;

use crate::context::Context;
use crate::{tiles, words};

/// A check of verified modules.
pub(crate) struct Rule {
    /// The codes that its file declares.
    codes: &'static [&'static Code],
    pub check: fn(&Context),
}

/// The rules in the order in which they run: first what does not compile, then what compiles and is wrong.
pub(crate) const ALL: &[Rule] = &[
    unknown_processor::RULE,
    features::RULE,
    kernel_signature::RULE,
    convention::RULE,
    attribute_value::RULE,
    intrinsic::RULE,
    instruction::RULE,
    selection::RULE,
    variables::RULE,
    lds_address::RULE,
    lds_limit::RULE,
    stack_limit::RULE,
    invalid_call::RULE,
    undefined_function::RULE,
    inline_asm::RULE,
    launch_limit::RULE,
    asm_lane_value::RULE,
    asm_early_clobber::RULE,
    descriptor_format::RULE,
    wait_encoding::RULE,
    copy_address::RULE,
    copy_not_awaited::RULE,
    wait_count::RULE,
    ballot_truncated::RULE,
    shuffle_distance::RULE,
];

/// The codes that no one rule declares.
const OTHER_CODES: &[&Code] = &[
    &invalid_ir::INVALID_IR,
    &tiles::SWIZZLE_CHUNK,
    &words::UNMEASURED,
];

/// The codes that this crate declares.
pub const CODES: &[&Code] = &{
    let mut codes = [&words::UNMEASURED; code_count()];
    let mut index = 0;
    while let Some(code) = nth_code(index) {
        codes[index] = code;
        index += 1;
    }
    codes
};

const fn code_count() -> usize {
    let mut count = 0;
    while nth_code(count).is_some() {
        count += 1;
    }
    count
}

/// Counts through the rules' codes and then the others, as a constant cannot with iterators.
const fn nth_code(mut index: usize) -> Option<&'static Code> {
    let mut list = 0;
    while list <= ALL.len() {
        let codes = if list < ALL.len() {
            ALL[list].codes
        } else {
            OTHER_CODES
        };
        if index < codes.len() {
            return Some(codes[index]);
        }
        index -= codes.len();
        list += 1;
    }
    None
}
