//! Probes of inline assembly: its operands, its registers and its modifiers.

use itertools::{Itertools, iproduct};
use wavegate_table::types::spell;
use wavegate_table::{Argument, AsmProbe, Construct, Operand};

use super::words;
use crate::fragment::{Fragment, Statement};

/// Registers that some generation lacks, other than the numbered ones.
const SPECIAL_REGISTERS: &str = "flat_scratch flat_scratch_lo flat_scratch_hi xnack_mask xnack_mask_lo \
    xnack_mask_hi tba tba_lo tba_hi tma tma_lo tma_hi null vcc vcc_lo vcc_hi exec exec_lo exec_hi m0 vccz execz \
    scc src_vccz src_execz src_scc lds_direct src_lds_direct shared_base shared_limit private_base private_limit \
    src_shared_base src_shared_limit src_private_base src_private_limit pops_exiting_wave_id \
    src_pops_exiting_wave_id src_flat_scratch_base_lo src_flat_scratch_base_hi";
/// The numbered registers at the ends of each generation's files.
const LAST_REGISTERS: &str =
    "s101 s102 s103 s104 s105 s106 s107 v255 v256 a0 a255 a256 ttmp11 ttmp12 ttmp15 ttmp16";
const CLOBBERS: &str = "s101 s102 s103 s104 s105 v255 v256 a0 a255";
/// Instructions that take a tuple, by the tuple that stands for all that start at an odd register.
const ODD_TUPLES: [(&str, &[&str]); 3] = [
    ("v[1:2]", &["ds_write_b64 v0, v[1:2]"]),
    (
        "a[1:2]",
        &[
            "ds_write_b64 v0, a[1:2]",
            "v_mfma_f32_4x4x1f32 a[1:4], v0, v1, a[1:4]",
        ],
    ),
    ("s[1:2]", &["s_mov_b64 s[1:2], 0"]),
];

/// The modifiers of memory instructions, as they are written on a load or on an atomic that returns a value.
const MEMORY_MODIFIERS: &str = "glc slc dlc scc sc0 sc1 nt nv th:TH_LOAD_NT scope:SCOPE_SYS";
/// For each kind of memory instruction, a load.
const LOADS: [(&str, &[&str]); 6] = [
    ("s", &["s_load_dword s0, s[0:1], 0x0"]),
    ("buffer", &["buffer_load_dword v0, off, s[0:3], s4"]),
    ("global", &["global_load_dword v0, v[0:1], off"]),
    ("flat", &["flat_load_dword v0, v[0:1]"]),
    ("scratch", &["scratch_load_dword v0, v1, off"]),
    (
        "image",
        &[
            "image_load v0, v1, s[0:7] dmask:0x1",
            "image_load v0, v2, s[0:7] dmask:0x1",
            "image_load v0, v2, s[0:7] dmask:0x1 dim:SQ_RSRC_IMG_1D",
        ],
    ),
];
/// The controls of DPP, which follow `v_mov_b32_dpp v0, v1`.
const DPP_CONTROLS: &str = "quad_perm:[0,1,2,3] row_shl:1 row_shr:1 row_ror:1 row_mirror row_half_mirror \
    row_bcast:15 wave_shl:1 wave_shr:1 wave_rol:1 wave_ror:1 row_share:1 row_xmask:1 row_newbcast:1 \
    dpp8:[0,1,2,3,4,5,6,7]";
const SDWA_SELECTS: &str = "dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:WORD_1 src1_sel:WORD_1";
/// Other modifiers, each with an instruction that takes it.
const OTHER_MODIFIERS: [(&str, &str, &str); 10] = [
    ("v", "_dpp", "v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3]"),
    ("v", "_sdwa", "v_add_f32_sdwa v0, v1, v2"),
    ("v", "fi", "v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] fi:1"),
    ("buffer", "lds", "buffer_load_dword off, s[0:3], s4 lds"),
    ("buffer", "lds", "buffer_load_dword v0, off, s[0:3], s4 lds"),
    (
        "buffer",
        "addr64",
        "buffer_load_dword v0, v[2:3], s[0:3], s4 addr64",
    ),
    ("global", "lds", "global_load_dword v[0:1], off lds"),
    (
        "global",
        "scale_offset",
        "global_load_dword v0, v1, s[0:1] scale_offset",
    ),
    ("ds", "gds", "ds_add_u32 v0, v1 gds"),
    ("ds", "gds", "ds_gws_sema_v gds"),
];

/// The registers, clobbers and modifiers that a table holds.
pub(super) fn all() -> Vec<Construct> {
    let registers = words(SPECIAL_REGISTERS)
        .chain(words(LAST_REGISTERS))
        .chain(ODD_TUPLES.map(|(tuple, _)| tuple))
        .map(|name| Construct::AsmRegister(name.into()));
    let clobbers = words(CLOBBERS).map(|name| Construct::AsmClobber(name.into()));
    let modifiers = modifier_uses()
        .map(|(prefix, name, _)| Construct::AsmModifier {
            prefix: prefix.into(),
            name: name.into(),
        })
        .unique();
    registers.chain(clobbers).chain(modifiers).collect()
}

/// Each use of a modifier: the prefix of the instruction, the modifier's name, and the statement.
fn modifier_uses() -> impl Iterator<Item = (&'static str, &'static str, String)> {
    let name = |written: &'static str| written.split_once(':').map_or(written, |(name, _)| name);
    let on_loads =
        iproduct!(LOADS, words(MEMORY_MODIFIERS)).flat_map(move |((prefix, loads), written)| {
            let statements = loads.iter().map(move |load| format!("{load} {written}"));
            statements.map(move |statement| (prefix, name(written), statement))
        });
    let dpp = words(DPP_CONTROLS).map(move |written| {
        (
            "v",
            name(written),
            format!("v_mov_b32_dpp v0, v1 {written}"),
        )
    });
    let sdwa = words(SDWA_SELECTS).map(move |written| {
        (
            "v",
            name(written),
            format!("v_add_f32_sdwa v0, v1, v2 {written}"),
        )
    });
    let others = OTHER_MODIFIERS.map(|(prefix, name, statement)| (prefix, name, statement.into()));
    on_loads.chain(dpp).chain(sdwa).chain(others)
}

/// The statements of which one assembles if instructions with this prefix take this modifier.
pub(super) fn modifier(prefix: &str, name: &str) -> Vec<Fragment> {
    modifier_uses()
        .filter(|found| (found.0, found.1) == (prefix, name))
        .map(|(_, _, statement)| Statement::Whole(statement).into())
        .collect()
}

/// The statements of which one assembles if the register `name` exists.
pub(super) fn register(name: &str) -> Vec<Fragment> {
    let statements = match ODD_TUPLES.iter().find(|(tuple, _)| *tuple == name) {
        Some((_, uses)) => uses.iter().map(|&statement| statement.to_owned()).collect(),
        // Any other tuple has a width that these statements may not suit.
        None if name.contains('[') => Vec::new(),
        None => vec![
            format!("s_mov_b32 s0, {name}"),
            format!("s_mov_b64 s[0:1], {name}"),
            format!("v_mov_b32 v0, {name}"),
            format!("v_accvgpr_read_b32 v0, {name}"),
        ],
    };
    statements
        .into_iter()
        .map(|statement| Statement::Whole(statement).into())
        .collect()
}

pub(super) fn clobber(fragment: &mut Fragment, register: &str) {
    fragment.line(format!(
        "call void asm sideeffect \"\", \"~{{{register}}}\"()"
    ));
}

/// An operand of the short type `ty` under the constraint `code`.
pub(super) fn operand(fragment: &mut Fragment, code: &str, ty: &str, is_output: bool) {
    let ty = spell(ty);
    if is_output {
        fragment.keep(
            &ty,
            format!("call {ty} asm sideeffect \"; $0\", \"={code}\"()"),
        );
    } else {
        let value = fragment.operand(&ty, Operand::Uniform);
        fragment.line(format!(
            "call void asm sideeffect \"; $0\", \"{code}\"({ty} {value})"
        ));
    }
}

/// A call of assembly as a user wrote it.
pub(super) fn call(
    fragment: &mut Fragment,
    template: &str,
    constraints: &str,
    result: &str,
    arguments: &[Argument],
) {
    let arguments = arguments
        .iter()
        .map(|argument| {
            let value = fragment.operand(&argument.ty, argument.operand);
            format!("{} {value}", argument.ty)
        })
        .join(", ");
    let template = escaped(template);
    let constraints = escaped(constraints);
    let call =
        format!("call {result} asm sideeffect \"{template}\", \"{constraints}\"({arguments})");
    if result == "void" {
        fragment.line(call);
    } else {
        fragment.keep(result, call);
    }
}

/// `text` as the inside of a string of LLVM IR.
fn escaped(text: &str) -> String {
    text.bytes().map(|byte| format!("\\{byte:02X}")).collect()
}

pub(super) fn usage(fragment: &mut Fragment, probe: AsmProbe) {
    use AsmProbe::*;
    const CARRY: &str = "v_add_co_u32 v0, $0, $1, $1";

    let (result, template, constraints, operand) = match probe {
        DivergentScalar => ("i32", "s_not_b32 $0, $1", "=s,s", "i32"),
        HalfAsWord => ("half", "v_mov_b32 $0, $1", "=v,v", "i32"),
        DoubleAsWord => ("i64", "v_mov_b32 $0, $1", "=v,v", "i32"),
        WordAsDouble => ("i32", "v_sqrt_f64 $0, $1", "=v,v", "double"),
        MissingOperand => ("i32", "v_mov_b32 $0, $2", "=v,v", "i32"),
        LaneMask32 => ("i32", CARRY, "=s,v", "i32"),
        LaneMask64 => ("i64", CARRY, "=s,v", "i32"),
        VccCarry => ("i32", "v_add_co_u32 $0, vcc, $1, $1", "=v,v", "i32"),
        VccLoCarry => ("i32", "v_add_co_u32 $0, vcc_lo, $1, $1", "=v,v", "i32"),
        TwoScalarOperands => ("i32", "v_fma_f32 $0, s0, s1, $1", "=v,v", "i32"),
        Vop3Literal => ("i32", "v_fma_f32 $0, 0x40490fdb, $1, $1", "=v,v", "i32"),
        DivergentToScalarRegister => ("i32", "", "=v,{s20}", "i32"),
        TiedDivergentScalar => ("i32", "", "=s,0", "i32"),
        VgprInScalarInstruction => ("i32", "s_not_b32 $0, $1", "=s,v", "i32"),
        VgprToScalarRegister => {
            let value = fragment.value("call i32 asm sideeffect \"\", \"={v3}\"()");
            return fragment.line(format!(
                "call void asm sideeffect \"\", \"{{s20}}\"(i32 {value})"
            ));
        }
        MemoryOperand => {
            return fragment.line(
                "call void asm sideeffect \"\", \"*m\"(ptr addrspace(1) elementtype(i32) %sink)",
            );
        }
    };
    let value = fragment.typed(operand);
    fragment.keep(
        result,
        format!("call {result} asm \"{template}\", \"{constraints}\"({value})"),
    );
}
