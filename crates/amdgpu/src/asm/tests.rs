use wavegate_gpu::{DirectCopy, Waitcnt};
use wavegate_ir::RmwOp;

use super::*;
use crate::intrinsic::{Counter, DppControl, LaneOp};

fn with_assembly<T>(call: &str, read: impl Fn(&Module, Assembly) -> T) -> T {
    let text = format!("define void @f(i32 %x, ptr %p, <4 x i32> %d) {{\n{call}\nret void\n}}");
    let module = wavegate_ir::parse(&text).unwrap();
    let function = module.definitions().next().unwrap();
    let (_, _, call) = function.calls().next().unwrap();
    read(&module, Assembly::of(&module, call).unwrap())
}

/// The statements of `template`, in which `$0` is a result, `$1` a register and `$2` the constant 8.
fn statements(template: &str) -> Vec<Statement> {
    let template = wavegate_ir::escape(template);
    let call = format!("call i32 asm \"{template}\", \"=v,v,n\"(i32 %x, i32 8)");
    with_assembly(&call, |_, assembly| assembly.statements)
}

fn only(template: &str) -> Statement {
    let [statement] = statements(template).try_into().unwrap();
    statement
}

#[test]
fn comments_labels_and_pairs_are_told_apart() {
    let found = statements(
        "; start\r\nL${:uid}: V_ADD_F32_e32 $0, /* a\nb */ -|$1|, 1.0 // end\n\t.p2align 4\n\
         v_dual_mov_b32 v0, v1 :: v_dual_mul_f32 v1, v0, v[$2+1]",
    );
    let names: Vec<&str> = found.iter().map(|it| it.name.as_str()).collect();
    let expected = [
        "l0",
        "v_add_f32",
        ".p2align",
        "v_dual_mov_b32",
        "v_dual_mul_f32",
    ];
    assert_eq!(names, expected);
    let source = found[1].operands[1];
    assert!(source.neg && source.abs && source.term == Term::Bound(1));
    assert_eq!(found[1].operands[2].term, Term::Float(1.0));
    assert!(found[4].is_second_of_pair);
    assert!(matches!(
        found[4].operands[2].term,
        Term::Registers {
            first: 9,
            count: 1,
            ..
        }
    ));
}

#[test]
fn waits_are_read_in_every_spelling() {
    let wait = |text| match only(text).kind {
        Kind::Wait(wait) => wait,
        kind => panic!("{kind:?}"),
    };
    let named = Wait::Named(Waitcnt {
        vmcnt: Some(8),
        expcnt: None,
        lgkmcnt: Some(0),
    });
    assert_eq!(wait("s_waitcnt vmcnt($2) & lgkmcnt(0)"), named);
    assert_eq!(wait("s_waitcnt lgkmcnt( 0 ), vmcnt (2 * 4)"), named);
    assert_eq!(wait("s_waitcnt 0xF70 | ${2:c}"), Wait::Encoded(0xF78));
    assert_eq!(wait("s_waitcnt vmcnt($1)"), Wait::Unknown);
    let both = [(Counter::Load, 2), (Counter::Ds, 1)];
    assert_eq!(
        wait("s_wait_loadcnt_dscnt 0x201"),
        Wait::Counters(both.into())
    );
}

#[test]
fn memory_instructions_have_named_operands() {
    let pair = only("ds_read2st64_b32 $0, $1 offset0:1 offset1: $2 + 1");
    assert_eq!(*pair.memory().unwrap().offsets, [256, 9 * 256]);

    let copy = only("buffer_load_dwordx4 $1, s[0:3], 0 offen offset:16 sc1 lds");
    let copy = copy.copy().unwrap();
    assert_eq!(copy.action, Action::CopyToLds(DirectCopy::WaveAddress));
    assert_eq!((copy.size, copy.policy), (16, 16));
    assert_eq!(copy.address.unwrap().term, Term::Bound(1));

    let atomic = only("global_atomic_pk_add_bf16 $0, v[0:1], $1, off sc0");
    let atomic = atomic.memory().unwrap();
    assert_eq!(atomic.action, Action::Atomic(RmwOp::FAdd, AluType::Bf16));
    assert_eq!((atomic.base, atomic.counter()), (None, Counter::Load));
}

#[test]
fn only_what_stays_in_its_half_of_the_wave_is_portable() {
    let is_portable = |text| only(text).properties().is_portable();
    assert!(is_portable("v_pk_fma_f16 $0, $1, $1, $1 op_sel_hi:[1,0,1]"));
    assert!(is_portable(
        "v_add_f32_dpp $0, $1, $1 row_shr:$2 bound_ctrl:0"
    ));
    for text in [
        "v_add_f32 $0, $1, $1 row_bcast:31",
        "v_cmp_lt_f32 vcc, $1, $1",
        "s_mov_b32 $0, exec_lo",
        "v_cvt_pk_fp8_f32 $0, $1, $1",
        "ds_bpermute_b32 $0, $1, $1",
        "v_unheard_of_b32 $0, $1",
    ] {
        assert!(!is_portable(text), "{text}");
    }
}

#[test]
fn lane_patterns_are_encoded_as_the_assembler_does() {
    let dpp = only("v_mov_b32 $0, $1 quad_perm:[1, 0,3,2] bank_mask:0x3");
    assert_eq!(
        dpp.dpp().unwrap().decoded(),
        Some(DppControl::QuadPerm(0xB1))
    );
    for (text, pattern) in [("SWAP,16", 0x401F), ("BITMASK_PERM, \"01pip\"", 0x907)] {
        let swizzle = only(&format!("ds_swizzle_b32 $0, $1 offset:swizzle({text})"));
        assert_eq!(swizzle.kind, Kind::Lanes(LaneOp::Swizzle));
        assert_eq!(swizzle.swizzle_pattern(), Some(pattern));
    }
}

#[test]
fn m0_is_found_in_a_move_or_a_constraint() {
    for call in [
        r#"call void asm "s_mov_b32 m0, $1\0Aglobal_load_lds_dword $0, off", "v,s"(ptr %p, i32 %x)"#,
        r#"call void asm "global_load_lds_dword $0, off", "v,{m0}"(ptr %p, i32 %x)"#,
    ] {
        with_assembly(call, |module, assembly| {
            assert_eq!(module.text(assembly.m0().unwrap().span), "%x");
        });
    }
}

#[test]
fn no_text_makes_the_parser_panic() {
    let pieces = [
        "v_add_f32",
        "ds_",
        "s_waitcnt",
        "ds_swizzle_b32",
        " ",
        ",",
        "$",
        "${",
        "}",
        "$2",
        ":",
        "(",
        ")",
        "[",
        "]",
        "|",
        "-",
        "é",
        "\u{a0}",
        "/*",
        "offset",
        "99999999999999999999",
        "<<",
        "v",
    ];
    let mut state = 1_u64;
    let mut parsed = 0;
    for _ in 0..2000 {
        let mut piece = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            pieces[(state >> 33) as usize % pieces.len()]
        };
        let template: String = (0..12).map(|_| piece()).collect();
        for statement in statements(&template) {
            parsed += usize::from(statement.properties().counter.is_none());
        }
    }
    assert!(parsed > 1000);
}
