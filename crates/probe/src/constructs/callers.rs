//! Probes of calling conventions, and of the intrinsics that work only in some kinds of function.

use itertools::iproduct;
use wavegate_table::{Construct, Os};

use super::words;
use crate::fragment::{Fragment, Frame, KERNEL_CONVENTION};

const CONVENTIONS: &str = "amdgpu_kernel spir_kernel ccc fastcc coldcc spir_func amdgpu_gfx amdgpu_ps amdgpu_vs \
    amdgpu_gs amdgpu_es amdgpu_hs amdgpu_ls amdgpu_cs amdgpu_cs_chain amdgpu_cs_chain_preserve";

/// The kinds of function in which each intrinsic of [`CALLS`] is tried. No shader compiles under HSA.
const CALLERS: [(&str, &[Os]); 6] = [
    (KERNEL_CONVENTION, Os::ALL),
    ("ccc", Os::ALL),
    ("amdgpu_gfx", &[Os::Pal, Os::Unknown]),
    ("amdgpu_ps", &[Os::Pal, Os::Mesa, Os::Unknown]),
    ("amdgpu_cs", &[Os::Pal, Os::Mesa, Os::Unknown]),
    ("amdgpu_cs_chain", &[Os::Pal, Os::Unknown]),
];

/// Intrinsics that read what only some callers are given, with their result type and their arguments.
/// `SITargetLowering::LowerINTRINSIC_WO_CHAIN` and `lowerTRAP` look at the convention or the triple for each.
const CALLS: [(&str, &str, &str); 14] = [
    (
        "amdgcn.dispatch.ptr amdgcn.queue.ptr amdgcn.kernarg.segment.ptr amdgcn.implicitarg.ptr \
         amdgcn.implicit.buffer.ptr",
        "ptr addrspace(4)",
        "",
    ),
    ("amdgcn.dispatch.id", "i64", ""),
    (
        "amdgcn.workitem.id.x amdgcn.workitem.id.y amdgcn.workitem.id.z amdgcn.workgroup.id.x \
         amdgcn.workgroup.id.y amdgcn.workgroup.id.z amdgcn.lds.kernel.id",
        "i32",
        "",
    ),
    (
        "r600.read.local.size.x r600.read.local.size.y r600.read.local.size.z r600.read.global.size.x \
         r600.read.global.size.y r600.read.global.size.z r600.read.ngroups.x r600.read.ngroups.y \
         r600.read.ngroups.z",
        "i32",
        "",
    ),
    ("amdgcn.reloc.constant", "i32", "metadata !{!\"relocated\"}"),
    ("amdgcn.init.exec.from.input", "void", "i32 %count, i32 0"),
    ("amdgcn.init.exec", "void", "i64 -1"),
    ("amdgcn.init.whole.wave", "i1", ""),
    ("amdgcn.set.inactive.chain.arg", "i32", "i32 1, i32 %lane"),
    ("amdgcn.is.shared amdgcn.is.private", "i1", "ptr %~flat"),
    ("amdgcn.ps.live", "i1", ""),
    ("amdgcn.kill amdgcn.wqm.demote", "void", "i1 %~odd"),
    ("trap debugtrap", "void", ""),
    ("returnaddress", "ptr", "i32 0"),
];

/// The tail call between shaders, which takes a lane mask and ends its function.
const CHAIN: &str = "amdgcn.cs.chain";

/// The conventions, and the calls from them, that a table holds.
pub(super) fn all() -> Vec<Construct> {
    let conventions =
        iproduct!(words(CONVENTIONS), Os::ALL).map(|(convention, &os)| Construct::Convention {
            convention: convention.into(),
            os,
        });
    let names = CALLS
        .iter()
        .flat_map(|(names, ..)| words(names))
        .chain([CHAIN]);
    let callers = CALLERS
        .iter()
        .flat_map(|&(convention, systems)| systems.iter().map(move |&os| (convention, os)));
    let calls = iproduct!(names, callers).map(|(name, (convention, os))| Construct::CallFrom {
        intrinsic: format!("llvm.{name}"),
        convention: convention.into(),
        os,
    });
    conventions.chain(calls).collect()
}

/// A module with nothing but one function of this convention.
pub(super) fn convention(convention: &str, os: Os) -> Option<Fragment> {
    let is_listed = words(CONVENTIONS).any(|listed| listed == convention);
    is_listed.then(|| {
        let mut fragment = Fragment::default();
        fragment.frame = Frame {
            convention: convention.into(),
            os,
            ..Frame::default()
        };
        fragment.keep("i32", "add i32 %lane, 1");
        fragment
    })
}

/// The calls of `intrinsic` in a function of the convention `caller`, of which one must compile. There are none
/// unless it is [`CHAIN`] or one of [`CALLS`].
pub(super) fn calls(intrinsic: &str, caller: &str, os: Os) -> Vec<Fragment> {
    let name = intrinsic.strip_prefix("llvm.").unwrap_or_default();
    if name == CHAIN {
        return ["i32", "i64"]
            .iter()
            .filter_map(|mask| chain(mask, caller, os))
            .collect();
    }
    let listed = CALLS
        .iter()
        .find(|(names, ..)| words(names).any(|listed| listed == name));
    let call =
        listed.and_then(|(_, result, arguments)| call(intrinsic, result, arguments, caller, os));
    call.into_iter().collect()
}

fn chain(mask: &str, caller: &str, os: Os) -> Option<Fragment> {
    let signature = format!("void (ptr, {mask}, i32, i32, i32, ...)");
    let arguments = format!("ptr @next, {mask} -1, i32 inreg %count, i32 %lane, i32 0");
    let mut fragment = function(caller, os)?;
    fragment.frame.externals.push("next".into());
    fragment
        .definitions
        .push("declare amdgpu_cs_chain void @next(i32 inreg, i32)".into());
    fragment.line(format!("call {signature} @llvm.{CHAIN}({arguments})"));
    fragment.line("unreachable\nafter:");
    Some(fragment)
}

/// A function that compiles wherever its convention does.
fn function(caller: &str, os: Os) -> Option<Fragment> {
    let mut fragment = convention(caller, os)?;
    if os == Os::Pal {
        // LLVM crashes on a module for PAL that has no entry point, whatever else it holds.
        let entry = "define amdgpu_cs void @entry() { ret void }";
        fragment.definitions.push(entry.into());
    }
    Some(fragment)
}

fn call(intrinsic: &str, result: &str, arguments: &str, caller: &str, os: Os) -> Option<Fragment> {
    let mut fragment = function(caller, os)?;
    fragment.line("%~odd = trunc i32 %lane to i1");
    fragment.line("%~flat = load volatile ptr, ptr addrspace(1) %source");
    // From LLVM 19 on, an intrinsic needs no declaration.
    let call = format!("call {result} @{intrinsic}({arguments})");
    if result == "void" {
        fragment.line(call);
    } else {
        fragment.keep(result, call);
    }
    if intrinsic == "llvm.amdgcn.reloc.constant" {
        fragment.frame.externals.push("relocated".into());
    }
    Some(fragment)
}
