//! Writes a direct copy by each route. All write the same bytes: each lane's at its slot in the original wave.

use wavegate_amdgpu::analysis::{FunctionInfo as Facts, Uniformity};
use wavegate_amdgpu::intrinsic::{BufferAddress, CopyCall, CopySource as Source};
use wavegate_gpu::{DescriptorFormat, DirectCopy, Wave};
use wavegate_ir::{Module, Op, Operand, space};

use crate::copy::Route;
use crate::rewriter::{Rewriter, type_of, value_of};

const LDS: &str = "ptr addrspace(3)";
const GLOBAL: &str = "ptr addrspace(1)";
/// The offsets that every form of the instruction can hold.
const ENCODABLE: std::ops::RangeInclusive<i32> = 0..=2047;

/// The operands of a copy as text, each with its type.
struct Operands {
    /// A pointer; or a descriptor, perhaps an index, and both offsets.
    source: Vec<String>,
    lds: String,
    size: u32,
    offset: i32,
    policy: u32,
}

/// The name, after `llvm.amdgcn.`, of the intrinsic that the compiler tracks for this source.
pub(crate) fn builtin(module: &Module, copy: &CopyCall) -> String {
    match copy.source {
        Source::Pointer(_) => "global.load.lds".into(),
        Source::Buffer(BufferAddress {
            descriptor, index, ..
        }) => {
            buffer_op(
                module.types.address_space(descriptor.ty).is_some(),
                index.is_some(),
            ) + ".lds"
        }
    }
}

fn buffer_op(is_pointer: bool, has_index: bool) -> String {
    format!(
        "{}{}.buffer.load",
        if has_index { "struct" } else { "raw" },
        if is_pointer { ".ptr" } else { "" }
    )
}

/// Whether the LDS pointer may be the address by which Triton makes a lane idle.
pub(crate) fn has_idle_lanes(facts: &Facts, copy: &CopyCall) -> bool {
    let is_idle = |operand: &Operand| {
        facts
            .module
            .text(operand.span)
            .contains(&DirectCopy::IDLE_ADDRESS.to_string())
    };
    matches!(facts.function.definition(copy.lds.value).map(|inst| &inst.op), Some(Op::Select { if_true, if_false, .. }) if is_idle(if_true) || is_idle(if_false))
}

/// Adds the lines of `copy`. `pointer_step` is how its LDS pointer differs from lane to lane, if that is known.
pub(crate) fn write(
    r: &mut Rewriter,
    facts: &Facts,
    copy: &CopyCall,
    route: Route,
    pointer_step: Option<i64>,
) {
    let source = match copy.source {
        Source::Pointer(pointer) => vec![pointer],
        Source::Buffer(BufferAddress {
            descriptor,
            index,
            voffset: lane_offset,
            soffset: wave_offset,
            ..
        }) => [descriptor]
            .into_iter()
            .chain(index)
            .chain([lane_offset, wave_offset])
            .collect(),
    };
    // The bits of the cache policy are only hints, and mean other things in another generation.
    let is_same_policy = r.from.generation() == r.request.to.generation() && !r.waves.is_assumed;
    let policy = facts
        .int(copy.policy.value)
        .filter(|_| is_same_policy)
        .unwrap_or(0) as u32;
    let mut operands = Operands {
        source: source.iter().map(|each| r.typed(each)).collect(),
        lds: r.typed(&copy.lds),
        size: copy.size,
        offset: copy.offset,
        policy,
    };
    let is_uniform =
        pointer_step == Some(0) || facts.uniformity(copy.lds.value) == Uniformity::Uniform;
    let is_strided = copy.kind == DirectCopy::WaveAddress;
    let is_masked = has_idle_lanes(facts, copy);
    let by_lane = |r: &mut Rewriter, mut operands: Operands, is_uniform: bool| {
        if is_strided {
            operands.lds = lane_address(r, &operands, is_uniform, pointer_step);
        }
        if route == Route::Async {
            asynchronous(r, &operands)
        } else {
            registers(r, &operands, is_strided)
        }
    };
    match route {
        Route::Builtin | Route::Assembly => {
            if r.waves.written != r.waves.running {
                operands.lds = lane_address(r, &operands, is_uniform, pointer_step);
                let lane = lane_number(r, r.waves.running);
                operands.lds = step(r, &operands.lds, &lane, -stride(operands.size));
            }
            if let [pointer] = &mut operands.source[..] {
                *pointer = as_global(r, pointer);
            }
            if route == Route::Assembly {
                assembly(r, operands)
            } else {
                tracked(r, &builtin(facts.module, copy), &operands)
            }
        }
        _ if is_masked => unless_idle(r, operands, |r, operands| by_lane(r, operands, true)),
        _ => by_lane(r, operands, is_uniform),
    }
}

fn stride(size: u32) -> i64 {
    DirectCopy::lane_stride(size).unwrap_or(size).into()
}

/// `pointer`, moved by `count` times `bytes`.
fn step(r: &mut Rewriter, pointer: &str, count: &str, bytes: i64) -> String {
    let distance = r.value("i32", format!("mul {count}, {bytes}"));
    r.value(
        type_of(pointer),
        format!("getelementptr i8, {pointer}, {distance}"),
    )
}

fn moved(r: &mut Rewriter, value: &str, bytes: i32) -> String {
    match type_of(value) {
        _ if bytes == 0 => value.to_owned(),
        "i32" => r.value("i32", format!("add {value}, {bytes}")),
        ty => r.value(ty, format!("getelementptr i8, {value}, i32 {bytes}")),
    }
}

fn as_global(r: &mut Rewriter, pointer: &str) -> String {
    if type_of(pointer) == "ptr" {
        r.value(GLOBAL, format!("addrspacecast {pointer} to {GLOBAL}"))
    } else {
        pointer.to_owned()
    }
}

/// The thread's place in a wave of size `wave`.
fn lane_number(r: &mut Rewriter, wave: Wave) -> String {
    let number = if wave <= r.waves.running {
        let low = r.call("i32", "amdgcn.mbcnt.lo", &["i32 -1", "i32 0"]);
        if r.waves.running == Wave::W64 {
            r.call("i32", "amdgcn.mbcnt.hi", &["i32 -1", &low])
        } else {
            low
        }
    } else {
        r.uses_thread_ids = true;
        let packet = r.call("ptr addrspace(4)", "amdgcn.dispatch.ptr", &[]);
        let mut number = r.call("i32", "amdgcn.workitem.id.z", &[]);
        for (axis, size_at) in [("y", 6), ("x", 4)] {
            let at = moved(r, &packet, size_at);
            let size = r.value("i16", format!("load i16, {at}, align 2"));
            let size = r.value("i32", format!("zext {size} to i32"));
            let rows = r.value("i32", format!("mul {number}, {}", value_of(&size)));
            let id = r.call("i32", &format!("amdgcn.workitem.id.{axis}"), &[]);
            number = r.value("i32", format!("add {rows}, {}", value_of(&id)));
        }
        number
    };
    if wave == r.waves.running {
        number
    } else {
        r.value("i32", format!("and {number}, {}", wave.lanes() - 1))
    }
}

fn first_lane(r: &mut Rewriter, value: &str) -> String {
    if value_of(value).starts_with('%') {
        r.call("i32", "amdgcn.readfirstlane.i32", &[value])
    } else {
        value.to_owned()
    }
}

/// Where this lane's bytes go, before the copy's offset. The base is the first lane's pointer.
fn lane_address(
    r: &mut Rewriter,
    copy: &Operands,
    is_uniform: bool,
    pointer_step: Option<i64>,
) -> String {
    let slot = lane_number(r, r.waves.written);
    let mut base = copy.lds.clone();
    let mut bytes = stride(copy.size);
    match pointer_step.filter(|_| r.waves.written != r.waves.running) {
        _ if is_uniform => {}
        // The original wave's first lane is out of reach, and its pointer follows from this one's.
        Some(own) => bytes -= own,
        None if r.waves.written < r.waves.running => {}
        None => {
            let address = r.value("i32", format!("ptrtoint {base} to i32"));
            let first = first_lane(r, &address);
            base = r.value(LDS, format!("inttoptr {first} to {LDS}"));
        }
    }
    if copy.size < 4 && copy.source.len() == 1 {
        base = r.call(LDS, "ptrmask.p3.i32", &[&base, "i32 -4"]);
    }
    step(r, &base, &slot, bytes)
}

/// Puts the lines of `write` in a function that idle lanes leave at once, so that no block must be split.
fn unless_idle(r: &mut Rewriter, copy: Operands, write: impl FnOnce(&mut Rewriter, Operands)) {
    let arguments: Vec<&str> = copy
        .source
        .iter()
        .chain([&copy.lds])
        .map(String::as_str)
        .collect();
    let mut parameters: Vec<String> = arguments
        .iter()
        .enumerate()
        .map(|(at, each)| format!("{} %p{at}", type_of(each)))
        .collect();
    let name = r.name();
    let list = parameters.join(", ");
    let lds = parameters.pop().unwrap_or_default();
    let test = format!(
        "%idle = icmp eq {lds}, inttoptr (i32 {} to {LDS})",
        DirectCopy::IDLE_ADDRESS
    );
    write(
        r,
        Operands {
            source: parameters,
            lds,
            ..copy
        },
    );
    let body = r.take_lines().join("\n  ");
    r.define(format!(
        "define internal void @{name}({list}) alwaysinline convergent {{\n  {test}\n  br i1 %idle, label %done, label %copy\n\
         copy:\n  {body}\n  br label %done\ndone:\n  ret void\n}}"
    ));
    r.line(format!("call void @{name}({})", arguments.join(", ")));
}

fn tracked(r: &mut Rewriter, op: &str, copy: &Operands) {
    let [size, offset, policy] =
        [copy.size as i32, copy.offset, copy.policy as i32].map(|value| format!("i32 {value}"));
    let all = [&copy.source[0], &copy.lds, &size]
        .into_iter()
        .chain(&copy.source[1..])
        .chain([&offset, &policy]);
    r.call(
        "void",
        &format!("amdgcn.{op}"),
        &all.map(String::as_str).collect::<Vec<_>>(),
    );
}

fn registers(r: &mut Rewriter, copy: &Operands, extends: bool) {
    // gfx125x drops one dword too many of an access that crosses the end, so there each dword goes alone.
    let by_dword = copy.source.len() > 1
        && r.request.to.descriptor_format() == Some(DescriptorFormat::Gfx1250);
    let piece = if by_dword {
        copy.size.min(4)
    } else {
        copy.size
    };
    let (ty, short) = if piece <= 4 {
        (format!("i{}", piece * 8), format!("i{}", piece * 8))
    } else {
        (
            format!("<{} x i32>", piece / 4),
            format!("v{}i32", piece / 4),
        )
    };
    for offset in (0..copy.size)
        .step_by(piece as usize)
        .map(|start| copy.offset.wrapping_add(start as i32))
    {
        let mut value = match &copy.source[..] {
            [descriptor, index @ .., lane_offset, wave_offset] => {
                let lane_offset = moved(r, lane_offset, offset);
                let policy = format!("i32 {}", copy.policy);
                let all = [descriptor]
                    .into_iter()
                    .chain(index)
                    .chain([&lane_offset, wave_offset, &policy])
                    .map(String::as_str)
                    .collect::<Vec<_>>();
                r.call(
                    &ty,
                    &format!(
                        "amdgcn.{}.{short}",
                        buffer_op(descriptor.starts_with("ptr"), !index.is_empty())
                    ),
                    &all,
                )
            }
            pointer => {
                let from = moved(r, &pointer[0], offset);
                r.value(&ty, format!("load {ty}, {from}, align {}", piece.min(4)))
            }
        };
        if extends && piece < 4 {
            value = r.value("i32", format!("zext {value} to i32"));
        }
        let to = moved(r, &copy.lds, offset);
        r.line(format!(
            "store {value}, {to}, align {}",
            if extends && offset % 4 == 0 { 4 } else { 1 }
        ));
    }
    // The kernel waits only for memory loads before its barrier, so the store must be done by then.
    r.line("fence syncscope(\"workgroup\") release");
}

fn asynchronous(r: &mut Rewriter, copy: &Operands) {
    let pointer = as_global(r, &copy.source[0]);
    let pieces: &[(u32, i32)] = if copy.size == 12 {
        &[(8, 0), (4, 8)]
    } else {
        &[(copy.size, 0)]
    };
    for (bytes, start) in pieces {
        let name = format!("amdgcn.global.load.async.to.lds.b{}", bytes * 8);
        r.call(
            "void",
            &name,
            &[
                &pointer,
                &copy.lds,
                &format!("i32 {}", copy.offset.wrapping_add(*start)),
                "i32 0",
            ],
        );
    }
}

/// M0 is bound as an input, so the compiler knows of it. The wait states after a scalar register is written
/// are the assembly's own business: one after a scalar instruction, five after a vector one.
fn assembly(r: &mut Rewriter, mut copy: Operands) {
    if !ENCODABLE.contains(&copy.offset) {
        let lane_part = copy.source.len().saturating_sub(2);
        copy.source[lane_part] = moved(r, &copy.source[lane_part], copy.offset);
        (copy.lds, copy.offset) = (moved(r, &copy.lds, copy.offset), 0);
    }
    let address = r.value("i32", format!("ptrtoint {} to i32", copy.lds));
    let m0 = first_lane(r, &address);
    let to = r.request.to;
    let (arguments, constraints, addressing) = match &copy.source[..] {
        [descriptor, index @ .., lane_offset, wave_offset] => {
            let lane = index.first().map_or(lane_offset.clone(), |index| {
                vector(r, &[index.clone(), lane_offset.clone()])
            });
            let modes = if index.is_empty() {
                "offen"
            } else {
                "idxen offen"
            };
            (
                vec![
                    lane,
                    scalar_descriptor(r, descriptor),
                    first_lane(r, wave_offset),
                    m0,
                ],
                "v,s,s",
                format!("$0, $1, $2 {modes}"),
            )
        }
        pointer => (vec![pointer[0].clone(), m0], "v", "$0, off".to_owned()),
    };
    let instruction = to.copy_instruction(
        arguments.len() > 2,
        copy.size,
        &addressing,
        copy.offset,
        copy.policy,
    );
    r.line(format!(
        "call void asm sideeffect \"s_nop 4\\0A\\09{instruction}\", \"{constraints},{{m0}},~{{memory}}\"({})",
        arguments.join(", ")
    ));
}

fn vector(r: &mut Rewriter, elements: &[String]) -> String {
    let ty = format!("<{} x i32>", elements.len());
    elements
        .iter()
        .enumerate()
        .fold(format!("{ty} poison"), |vector, (at, element)| {
            r.value(&ty, format!("insertelement {vector}, {element}, i32 {at}"))
        })
}

fn scalar_descriptor(r: &mut Rewriter, descriptor: &str) -> String {
    let mut words = descriptor.to_owned();
    if type_of(descriptor) == format!("ptr addrspace({})", space::BUFFER_DESCRIPTOR) {
        let bits = r.value("i128", format!("ptrtoint {descriptor} to i128"));
        words = r.value("<4 x i32>", format!("bitcast {bits} to <4 x i32>"));
    }
    let word = |at| {
        let word = r.value("i32", format!("extractelement {words}, i32 {at}"));
        first_lane(r, &word)
    };
    let words: Vec<String> = (0..4).map(word).collect();
    vector(r, &words)
}
