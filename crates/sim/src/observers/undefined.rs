//! Undefined values that reach a result, an address or a branch.
//!
//! Registers, LDS and the stack keep track of their undefined bits, and reading or computing with them is
//! no hazard: real kernels load junk and then select it away.

use wavegate_diagnostic::{Code, Example, Severity};

use super::racy_reads::RACY_READ;
use crate::bits::first_bit;
use crate::group::{Earlier, Finding, Group};
use crate::register::Reg;
use crate::report::{Kind, Origin};
use crate::wave::Wave;

/// What memory holds, in every aligned 8 bytes, until something writes it. In any float format its elements
/// are small and finite, so that it changes no result in which it is multiplied by zero.
pub const UNWRITTEN_PATTERN: [u8; 8] = [0x6E, 0x0B, 0x5D, 0x0A, 0x39, 0x09, 0x47, 0x0C];

pub(crate) const POISON: Code = Code {
    name: "undefined-value",
    summary: "an undefined value reaches a result, an address or a branch",
    explanation: "\
        It comes from an operation that LLVM leaves undefined for these operands, or from memory that\n\
        nothing has written. Another compiler, or another run, may give another value.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
 @result = addrspace(1) global i32 0
   %slot = alloca i32, addrspace(5)
+  store i32 7, ptr addrspace(5) %slot
   %r = load i32, ptr addrspace(5) %slot
   store i32 %r, ptr addrspace(1) @result
",
    ),
};

pub(crate) const UNINITIALISED_LDS: Code = Code {
    name: "uninitialised-lds",
    summary: "LDS that nothing has written reaches a result, an address or a branch",
    explanation: "\
        On a GPU it holds what an earlier workgroup left. Reading it is no hazard until the value is used so.",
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

pub(crate) const UNSET_VARIABLE: Code = Code {
    name: "unset-variable",
    summary: "a `__constant__` or `__device__` variable is read that nothing gave a value",
    explanation: "\
        The host program would fill it, with `hipMemcpyToSymbol`. Here it reads as zero, unless it is given\n\
        with `--global NAME=FILE.npy`, or `globals=` in Python.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 64 --arg null",
        "
-@gain = addrspace(4) externally_initialized global float 0.0
+@gain = addrspace(4) externally_initialized global float 2.0
   %r = load volatile float, ptr addrspace(4) @gain
",
    ),
};

pub(crate) static UNWRITTEN_LDS: Kind = Kind {
    code: &UNINITIALISED_LDS,
    severity: Severity::Error,
    what: "LDS which nothing has written",
    help: "write every element that is read, or select it away",
};

pub(crate) static UNWRITTEN_STACK: Kind = Kind {
    code: &POISON,
    severity: Severity::Warning,
    what: "a local variable which nothing has written",
    help: "give the variable a value on every path before it is read",
};

pub(crate) static UNWRITTEN_MEMORY: Kind = Kind {
    code: &POISON,
    severity: Severity::Warning,
    what: "memory which nothing has written since it was allocated",
    help: "use `torch.zeros` in place of `torch.empty`, write it first, or mask the elements that are not meant",
};

pub(crate) static UNSET: Kind = Kind {
    code: &UNSET_VARIABLE,
    severity: Severity::Warning,
    what: "",
    help: "give its contents with `--global NAME=FILE.npy`, or `globals=` in Python",
};

fn report(
    wave: &Wave,
    group: &mut Group,
    lanes: u64,
    origin: Origin,
    severity: Severity,
    action: &str,
) {
    if lanes == 0 {
        return;
    }
    if std::ptr::eq(origin.kind, &RACY_READ) {
        return group.confirm(wave, origin.site);
    }
    let is_read = [&UNWRITTEN_LDS, &UNWRITTEN_STACK, &UNWRITTEN_MEMORY]
        .iter()
        .any(|&kind| std::ptr::eq(kind, origin.kind));
    let what = if is_read { "read" } else { "origin" };
    let earlier = Earlier {
        what,
        site: origin.site,
        group: None,
        wave: None,
    };
    let finding = Finding {
        severity,
        ..Finding::new(origin.kind, first_bit(lanes)).after(earlier)
    };
    group.observe(wave, finding, || {
        format!("{action} a value that comes from {}", origin.kind.what)
    });
}

/// The running step stores undefined bits of `lanes` to global memory.
pub(crate) fn report_store(wave: &Wave, group: &mut Group, lanes: u64, origin: Origin) {
    report(
        wave,
        group,
        lanes,
        origin,
        origin.kind.severity,
        "this stores",
    );
}

/// What an undefined address or branch leads to may still be discarded, so these two are never certain.
#[inline(always)]
pub(crate) fn check_address(wave: &Wave, group: &mut Group, address: Reg, lanes: u64) {
    if let Some((undefined, origin)) = wave.undefined(address) {
        report(
            wave,
            group,
            undefined & lanes,
            origin,
            Severity::Warning,
            "this address depends on",
        );
    }
}

pub(crate) fn check_branch(wave: &Wave, group: &mut Group, condition: Reg) {
    if let Some((undefined, origin)) = wave.undefined(condition) {
        report(
            wave,
            group,
            undefined & wave.exec,
            origin,
            Severity::Warning,
            "this branches on",
        );
    }
}
