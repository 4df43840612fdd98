//! The allow-list: what no pass has rewritten stays only if it means the same on both targets.

use wavegate_amdgpu::asm::{Kind, Statement, Wait};
use wavegate_amdgpu::intrinsic::{BufferOp, Control, Intrinsic, LaneCall, MemoryCall, Properties};

use crate::rewriter::Rewriter;
use crate::{Fp8, Port, Site};

/// The id of the register MODE in `hwreg()`.
const MODE: u32 = 1;
/// Its bits that every generation shares: the rounding and denormal modes, and FP16_OVFL.
const SHARED_MODE_BITS: u64 = 0xFF | 1 << 23;
/// `MSG_INTERRUPT`, by which the device libraries wake the host on every generation.
const INTERRUPT: u128 = 1;

pub(super) fn refuse_the_rest(r: &mut Rewriter) {
    let port = r.port;
    if !port.is_ported {
        return;
    }
    for site in r.open_calls() {
        // `check` says best what is wrong with these.
        if r.is_illegal(site) {
            continue;
        }
        if let Some(intrinsic) = site.intrinsic() {
            let mut properties = intrinsic.properties(r.module);
            properties.turns_on_generation &= !is_translated(&port, site, intrinsic);
            properties.turns_on_fp8_format &= may_name_fp8(site.callee());
            judge(r, site, &format!("`{}`", site.callee()), properties);
        }
        for statement in site.assembly().iter().flat_map(|it| &it.statements) {
            let what = format!("the assembly `{}`", statement.text);
            let is_lacking = statement
                .dpp()
                .is_some_and(|dpp| !port.to.has_dpp_control(dpp.control));
            let has_policy = statement.memory().is_some_and(|it| it.policy != 0)
                || matches!(statement.kind, Kind::Cache(_));
            if r.is_settled(site) {
                break;
            } else if is_lacking || has_policy && port.changes_cache_encoding() {
                r.refuse(
                    site,
                    format!(
                        "{what} has a modifier that {} lacks; write it with intrinsics",
                        port.to
                    ),
                );
            } else {
                judge(r, site, &what, statement_properties(statement));
            }
        }
    }
}

fn judge(r: &mut Rewriter, site: Site, what: &str, properties: Properties) {
    let Port { from, to, .. } = r.port;
    let has_other_fp8 = properties.turns_on_fp8_format && r.port.changes_fp8_format();
    if properties.turns_on_generation && r.port.changes_generation() {
        r.refuse(
            site,
            format!("{what} is not known to mean the same on {to} as on {from}"),
        );
    } else if has_other_fp8 && r.port.request.fp8 == Fp8::Native {
        r.note(
            site,
            format!("{what} now has {}", super::operations::native_fp8(&r.port)),
        );
    } else if has_other_fp8 {
        r.refuse(site, format!("{what} may have 8-bit floats, whose format differs between {from} and {to}; `--fp8 native` accepts that"));
    }
}

/// Whether what differs between the generations in `intrinsic` has been seen to, or does not concern this call.
fn is_translated(port: &Port, site: Site, intrinsic: Intrinsic) -> bool {
    match intrinsic {
        Intrinsic::Control(Control::GetReg { field } | Control::SetReg { field, .. }) => {
            is_shared_field(field)
        }
        Intrinsic::Control(Control::SendMessage) => {
            let message = site.inst().as_call().and_then(|call| call.args.first());
            message.and_then(|it| site.function.int(it.value)) == Some(INTERRUPT)
        }
        Intrinsic::Buffer(call) => {
            use BufferOp::{LoadFormat, StoreFormat, TypedLoad, TypedStore};
            let is_formatted = matches!(call.op, LoadFormat | StoreFormat | TypedLoad | TypedStore);
            !is_formatted || port.from.descriptor_format() == port.to.descriptor_format()
        }
        Intrinsic::Control(Control::Waitcnt { .. } | Control::Wait { .. })
        | Intrinsic::Copy(_)
        | Intrinsic::Memory(
            MemoryCall::MakeBufferRsrc { .. } | MemoryCall::ScalarBufferLoad { .. },
        )
        | Intrinsic::Lanes(LaneCall::Bpermute { .. } | LaneCall::Permute { .. }) => true,
        _ => false,
    }
}

fn statement_properties(statement: &Statement) -> Properties {
    let mut properties = statement.properties();
    match statement.kind {
        Kind::Branch
            if statement.name == "s_branch" || statement.name.starts_with("s_cbranch_") =>
        {
            Properties::default()
        }
        Kind::GetReg(Some(field)) | Kind::SetReg(Some(field)) if is_shared_field(field) => {
            Properties::default()
        }
        Kind::Wait(Wait::Named(wait))
            if wait.vmcnt.is_none() && wait.lgkmcnt.is_none_or(|count| count == 0) =>
        {
            Properties::default()
        }
        _ => {
            properties.turns_on_fp8_format &=
                may_name_fp8(&statement.name) || !statement.is_instruction();
            properties
        }
    }
}

/// Whether the `hwreg()` operand `field` names only bits that all generations share.
fn is_shared_field(field: u32) -> bool {
    let offset = field >> 6 & 31;
    let size = (field >> 11 & 31) + 1;
    let bits = ((1_u64 << size) - 1) << offset;
    field & 63 == MODE && bits & !SHARED_MODE_BITS == 0
}

/// Every op on 8-bit floats says so in its name, so an unknown op that does not has none.
fn may_name_fp8(name: &str) -> bool {
    name.contains("fp8") || name.contains("f8")
}
