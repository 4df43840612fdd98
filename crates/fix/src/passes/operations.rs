//! Gives a replacement to each op that the target lacks, or that would mean something else there.

use wavegate_amdgpu::asm::Kind;
use wavegate_amdgpu::intrinsic::{
    BufferOp, Control, Dpp, Hint, IntegerOp, Intrinsic, LaneCall, LaneOp, MatrixCall, MatrixFamily,
    MatrixScale, MemoryCall, Query, Scaling, TransposeLoad,
};
use wavegate_gpu::{Fp8Format, MatrixElement, MatrixKind, Wave};
use wavegate_ir::Operand;

use super::{permute, policy};
use crate::proof::Active;
use crate::replace::matrix::{Plan, SCALE_BIAS};
use crate::replace::transpose::Transposition;
use crate::replace::{arithmetic, atomic, convert, shuffle, transpose};
use crate::rewriter::Rewriter;
use crate::{Fp8, Port, Site};

const LANE_MOVE: &str = "a move between lanes";
const ARITHMETIC: &str = "plain arithmetic";
const UNKNOWN_SOURCE: &str =
    "say with `--from` which GPU it was written for, since its meaning depends on that";

pub(super) fn replace(r: &mut Rewriter) {
    let calls = r.open_calls();
    let sets_mode = calls.iter().any(|&site| may_set_mode(site));
    let mut has_other_matrix_ops = false;
    for &site in &calls {
        if let Some(intrinsic) = site.intrinsic() {
            replace_one(r, site, intrinsic, sets_mode);
            has_other_matrix_ops |= matches!(intrinsic, Intrinsic::Matrix(_)) && r.is_settled(site);
        }
    }
    for site in calls {
        let Some(Intrinsic::Hint(hint)) = site.intrinsic() else {
            continue;
        };
        let counts_instructions = matches!(hint, Hint::IglpOpt | Hint::SchedGroupBarrier);
        if counts_instructions && has_other_matrix_ops {
            r.replace(
                site,
                "this scheduling hint is gone with the instructions that it counted",
            );
        } else if r.is_illegal(site) {
            r.replace(site, format!("the hint `{}` is gone", site.callee()));
        }
    }
}

fn may_set_mode(site: Site) -> bool {
    let is_set = |kind: &Kind| matches!(kind, Kind::SetReg(_));
    matches!(
        site.intrinsic(),
        Some(Intrinsic::Control(Control::SetReg { .. }))
    ) || site
        .assembly()
        .is_some_and(|it| it.statements.iter().any(|it| is_set(&it.kind)))
}

fn replace_one<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    intrinsic: Intrinsic<'a>,
    sets_mode: bool,
) {
    let port = r.port;
    let is_illegal = r.is_illegal(site);
    let has_fp8 = intrinsic.properties(r.module).turns_on_fp8_format;
    let misreads_fp8 = has_fp8 && port.changes_fp8_format() && port.request.fp8 == Fp8::Keep;
    let must_go = is_illegal || misreads_fp8;
    match intrinsic {
        Intrinsic::Matrix(call) => matrix(r, site, call, must_go),
        Intrinsic::Lanes(call) => lanes(r, site, call),
        Intrinsic::Convert(call) if must_go => {
            // Only GPUs with the OCP's formats have scaled conversions.
            let is_ocp = call.op.scaling != Scaling::None;
            if let Some(port) = with_fp8(r, site, has_fp8, is_ocp) {
                r.replace_call(site, port, "a conversion in software", (), |code| {
                    convert::convert(code, call, sets_mode)
                });
            }
        }
        Intrinsic::Dot(call) if must_go => {
            if let Some(port) = with_fp8(r, site, has_fp8, true) {
                r.replace_call(site, port, ARITHMETIC, (), |code| {
                    Ok(arithmetic::dot(code, call))
                });
            }
        }
        _ if !is_illegal => {}
        Intrinsic::Memory(MemoryCall::TransposeLoad { load, pointer }) => {
            transposing_read(r, site, load, pointer)
        }
        Intrinsic::Memory(MemoryCall::Atomic { op, pointer, value }) => {
            r.replace_call(site, port, "`atomicrmw`", (), |code| {
                Ok(atomic::on_pointer(code, op, pointer, value))
            });
        }
        Intrinsic::Buffer(call) => {
            if let BufferOp::Atomic(op) = call.op {
                let bits =
                    policy::of_atomic(&port, r.module.int(call.policy.value).unwrap_or(0) as u32);
                r.replace_call(site, port, "a loop of compare-and-swap", (), |code| {
                    atomic::on_buffer(code, call, op, bits)
                });
            }
        }
        Intrinsic::Integer { op, args } => integer(r, site, op, args),
        Intrinsic::Query(query @ (Query::MemTime | Query::MemRealTime)) => {
            let clock = if query == Query::MemTime {
                Query::CycleCounter
            } else {
                Query::SteadyCounter
            };
            let how = format!("`{}`", clock.name());
            r.replace_call(site, port, &how, (), |code| {
                let result = code.result.clone();
                Ok(code.call(result, clock.name(), &[]))
            });
        }
        _ => {}
    }
}

/// What `--fp8 native` means, for the notes that say so.
pub(super) fn native_fp8(port: &Port) -> String {
    let format = if port.to.has_fnuz_fp8() {
        "FNUZ"
    } else {
        "OCP"
    };
    format!(
        "{}'s {format} format of 8-bit floats, so its bytes mean other numbers: quantise the data again",
        port.to
    )
}

/// The port for an op that is to be replaced, with the format of its 8-bit floats. With `is_ocp`, the
/// op has one format on all GPUs. Refuses it if the format is not known.
fn with_fp8<'a>(r: &mut Rewriter<'a>, site: Site, has_fp8: bool, is_ocp: bool) -> Option<Port<'a>> {
    let written = if is_ocp || !has_fp8 {
        Some(Fp8Format::Ocp)
    } else {
        r.port.from.fp8_format()
    };
    let Some(written) = written else {
        r.refuse_op(site, UNKNOWN_SOURCE);
        return None;
    };
    let port = r.port.reading_fp8_as(written);
    if has_fp8 && port.fp8 != written {
        r.note(
            site,
            format!("`{}` now has {}", site.callee(), native_fp8(&port)),
        );
    }
    Some(port)
}

/// Whether the replacements, which are all for wave64, apply. Refuses `site` if not.
fn require_wave64(r: &mut Rewriter, site: Site) -> bool {
    let is_wave64 = r.port.original == Wave::W64 && r.port.running == Wave::W64;
    if !is_wave64 {
        r.refuse_op(
            site,
            "it needs wave64; say with `--from` which GPU it was written for",
        );
    }
    is_wave64
}

/// Whether all lanes that the wave started with run `site`. Refuses it if that is not proved.
fn require_all_lanes<'a>(r: &mut Rewriter<'a>, site: Site<'a>) -> bool {
    let has_all = r.proof.active(site) == Active::All;
    if !has_all {
        r.refuse_op(
            site,
            "its replacement needs every lane, and it lies under a branch that may be divergent; \
            pass the condition through `llvm.amdgcn.readfirstlane` if it is the same in all lanes",
        );
    }
    has_all
}

fn matrix<'a>(r: &mut Rewriter<'a>, site: Site<'a>, mut call: MatrixCall<'a>, must_go: bool) {
    let Port { from, to, .. } = r.port;
    let on = |processor: wavegate_gpu::Processor| processor.matrix_op_in(Wave::W64, call.name);
    let source = on(from).or_else(|| wavegate_gpu::Processor::all().find_map(on));
    let Some(source) = source.filter(|op| op.kind() == MatrixKind::Mfma) else {
        return;
    };
    // On f64, `blgp` shuffles B on gfx90a, and negates the operands on later GPUs.
    let has_other_blgp = source.accumulator == MatrixElement::F64
        && call.blgp != 0
        && r.port.is_ported
        && from.names_lds_in_mnemonic() != to.names_lds_in_mnemonic();
    if !(must_go || has_other_blgp || r.port.is_ported && on(to).is_none()) {
        return;
    }
    if call.family == MatrixFamily::SparseMfma {
        return r.refuse_op(site, "wavegate replaces only dense matrix instructions");
    }
    let has_fp8 = call.has_fp8()
        || call
            .formats
            .is_some_and(|formats| formats.iter().any(|it| it.bits() == 8));
    if !(require_wave64(r, site) && require_all_lanes(r, site)) {
        return;
    }
    let Some(port) = with_fp8(r, site, has_fp8, call.formats.is_some()) else {
        return;
    };
    let is_one = |scale: &MatrixScale| {
        let bytes = r.module.int(scale.value.value);
        bytes.is_some_and(|bytes| (bytes >> (scale.select % 4 * 8)) as u32 & 0xFF == SCALE_BIAS)
    };
    call.scales = call.scales.filter(|scales| !scales.iter().all(is_one));
    let plan = Plan::new(&port, source, &call);
    let how = match plan.instruction() {
        Some(op) => format!("`{}`", op.intrinsic),
        None => "shuffles and plain arithmetic".to_owned(),
    };
    r.replace_call(site, port, &how, (), |code| plan.write(code, &call));
}

fn lanes<'a>(r: &mut Rewriter<'a>, site: Site<'a>, call: LaneCall) {
    let port = r.port;
    let has_other_reach = port.changes_permute_reach() && port.running == Wave::W64;
    match call {
        LaneCall::Bpermute {
            address,
            value,
            fetch_inactive: false,
        } if has_other_reach => {
            permute::replace(r, site, LaneOp::Bpermute, address, value);
        }
        LaneCall::Permute { address, value } if has_other_reach => {
            permute::replace(r, site, LaneOp::Permute, address, value);
        }
        LaneCall::PermlaneSwap {
            lanes,
            first,
            second,
            ..
        } if r.is_illegal(site) => swap(r, site, lanes, [first, second]),
        LaneCall::Dpp { old, value, dpp } if !port.to.has_dpp_control(dpp.control) => {
            dpp_move(r, site, dpp, old, value)
        }
        _ => {}
    }
}

fn swap<'a>(r: &mut Rewriter<'a>, site: Site<'a>, run: u32, [first, second]: [Operand; 2]) {
    if require_wave64(r, site) && require_all_lanes(r, site) {
        r.replace_call(site, r.port, LANE_MOVE, (), |code| {
            shuffle::swap(code, run, first, second)
        });
    }
}

fn dpp_move<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    dpp: Dpp,
    old: Option<Operand>,
    value: Operand,
) {
    if dpp.decoded().is_some() && require_wave64(r, site) {
        let has_all = r.proof.has_every_lane(site);
        r.replace_call(site, r.port, LANE_MOVE, has_all, |code| {
            shuffle::dpp(code, dpp, old, value, has_all)
        });
    }
}

fn transposing_read<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    load: TransposeLoad,
    pointer: Operand,
) {
    let Some(transposition) = Transposition::of(load) else {
        return;
    };
    if !(require_wave64(r, site) && require_all_lanes(r, site)) {
        return;
    }
    let threads = r.proof.threads();
    let address = r.proof.value(site, &pointer);
    let distances = address.and_then(|address| transposition.distances(threads, &address));
    r.replace_call(
        site,
        r.port,
        "a read of LDS for each element",
        &distances,
        |code| transpose::read(code, transposition, pointer, distances.as_deref()),
    );
}

fn integer(r: &mut Rewriter, site: Site, op: IntegerOp, args: &[Operand]) {
    let port = r.port;
    match (op, args) {
        (IntegerOp::BitOp3, &[a, b, c, table]) => {
            if let Some(table) = r.module.int(table.value) {
                r.replace_call(site, port, ARITHMETIC, (), |code| {
                    Ok(arithmetic::bitop3(code, [a, b, c], table as u32))
                });
            }
        }
        (IntegerOp::AshrPkI8 | IntegerOp::AshrPkU8, &[low, high, shift]) => {
            let is_signed = op == IntegerOp::AshrPkI8;
            r.replace_call(site, port, ARITHMETIC, (), |code| {
                Ok(arithmetic::shift_and_pack(
                    code,
                    [low, high, shift],
                    is_signed,
                ))
            });
        }
        (IntegerOp::Prng, &[state]) => r.replace_call(site, port, ARITHMETIC, (), |code| {
            Ok(arithmetic::prng(code, state))
        }),
        _ => {}
    }
}
