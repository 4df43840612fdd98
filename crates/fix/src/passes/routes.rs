//! Writes a direct copy by each route. All write the same bytes: each lane's at its slot in the original wave.

use wavegate_amdgpu::intrinsic::{
    Axis, BufferForm, BufferOp, CopyCall, CopyForm, CopySource, IntrinsicId, LaneOp, Query,
};
use wavegate_gpu::{CacheScope, DescriptorFormat, DirectCopy, Wave};
use wavegate_ir::build::{Builder, Synchronization, Ty, Val};
use wavegate_ir::{BinaryOp, CastOp, Flags, InlineAsm, IntPredicate, Op, Operand, Ordering, space};

use super::copy::Route;
use super::policy;
use crate::replace::{dwords_type, lane_number, word};
use crate::rewriter::Rewriter;
use crate::{Port, Site};

const LDS: Ty = Ty::Ptr(space::LDS);
/// The offsets that every form of the instruction can hold.
const ENCODABLE: std::ops::RangeInclusive<i32> = 0..=2047;
/// Where the sizes of a workgroup along x and y lie in `hsa_kernel_dispatch_packet_t`.
const SIZE_OFFSETS: [(Axis, i32); 2] = [(Axis::Y, 6), (Axis::X, 4)];

/// The operands of a copy.
#[derive(Clone)]
struct Operands {
    /// A pointer; or a descriptor, perhaps an index, and both offsets.
    source: Vec<Val>,
    /// The spelling of a buffer source.
    form: Option<BufferForm>,
    lds: Val,
    size: u32,
    offset: i32,
    /// The cache policy, in the target's encoding.
    policy: u32,
    has_slots: bool,
    /// What each lane's LDS address is known to be a multiple of.
    align: u32,
}

/// The intrinsic that the compiler tracks for the source of `copy`.
pub(super) fn tracked_form(copy: &CopyCall) -> CopyForm {
    match copy.source {
        CopySource::Pointer(_) => CopyForm::Global { is_async: false },
        CopySource::Buffer(address) => CopyForm::Buffer {
            form: address.form,
            is_async: false,
        },
    }
}

/// Whether the LDS pointer may be the address by which Triton makes a lane idle.
pub(super) fn has_idle_lanes(site: Site, copy: &CopyCall) -> bool {
    let function = site.function;
    let is_idle = |pointer: &Operand| {
        let idle = Val::address(space::LDS, DirectCopy::IDLE_ADDRESS);
        function.module.text(pointer.span) == idle.text()
    };
    match function
        .function
        .definition(copy.lds.value)
        .map(|inst| &inst.op)
    {
        Some(Op::Select {
            if_true, if_false, ..
        }) => is_idle(if_true) || is_idle(if_false),
        _ => is_idle(&copy.lds),
    }
}

/// Writes the instructions of `copy`.
pub(super) fn write<'a>(r: &mut Rewriter<'a>, site: Site<'a>, copy: &CopyCall, route: Route) {
    let port = r.port;
    let (source, form) = match copy.source {
        CopySource::Pointer(pointer) => (vec![pointer], None),
        CopySource::Buffer(at) => {
            let operands = [
                Some(at.descriptor),
                at.index,
                Some(at.voffset),
                Some(at.soffset),
            ];
            (operands.into_iter().flatten().collect(), Some(at.form))
        }
    };
    let mut operands = Operands {
        source: source.into_iter().map(|operand| r.val(operand)).collect(),
        form,
        lds: r.val(copy.lds),
        size: copy.size,
        offset: copy.offset,
        policy: policy::of_load(
            &port,
            site.function.int(copy.policy.value).unwrap_or(0) as u32,
        ),
        has_slots: copy.kind == DirectCopy::WaveAddress,
        align: 1,
    };
    let is_direct = matches!(route, Route::Builtin | Route::Assembly);
    let mut is_busy = None;
    if has_idle_lanes(site, copy) && !is_direct {
        is_busy = Some(is_not_idle(&mut r.builder, &operands.lds));
    }
    if operands.has_slots && !(is_direct && port.copy_wave() == port.running) {
        find_slot(r, site, copy, &mut operands, &mut is_busy);
        if is_direct {
            let lane = lane_number(&mut r.builder, port.running);
            operands.lds = stepped(&mut r.builder, &operands.lds, &lane, -stride(copy.size));
        }
    }
    let write = |builder: &mut Builder, operands: Operands| match route {
        Route::Builtin => tracked(builder, tracked_form(copy), operands),
        Route::Assembly => assembly(builder, &port, operands),
        Route::Async => asynchronous(builder, &operands),
        Route::Registers => registers(builder, &port, &operands),
    };
    match is_busy {
        Some(is_busy) => only_if(r, &is_busy, operands, write),
        None => write(&mut r.builder, operands),
    }
}

/// Ends a run of copies through registers. The kernel waits only for loads before its barrier, so the
/// stores must be done by then.
pub(super) fn complete_stores(r: &mut Rewriter) {
    r.builder
        .fence(Synchronization::new(Ordering::Release, "workgroup"));
}

fn stride(size: u32) -> i32 {
    DirectCopy::lane_stride(size).unwrap_or(size) as i32
}

fn is_not_idle(builder: &mut Builder, pointer: &Val) -> Val {
    let idle = Val::address(space::LDS, DirectCopy::IDLE_ADDRESS);
    builder.icmp(IntPredicate::Ne, pointer, &idle)
}

/// Makes `operands.lds` the place of this lane's bytes, before the copy's offset.
fn find_slot<'a>(
    r: &mut Rewriter<'a>,
    site: Site<'a>,
    copy: &CopyCall,
    operands: &mut Operands,
    is_busy: &mut Option<Val>,
) {
    let stride = stride(copy.size);
    let step = r.proof.step_from_first_lane(site, &copy.lds);
    let base_align = r.proof.alignment(site, &copy.lds, step.is_some());
    // Through a pointer, the hardware drops the low two bits of the base.
    let must_round = operands.form.is_none() && base_align < 4;
    let align = if operands.form.is_none() {
        base_align.max(4)
    } else {
        base_align
    };
    operands.align = 1 << (align | stride as u32 | copy.offset as u32).trailing_zeros();

    let mut remaining = stride - step.unwrap_or(0);
    if remaining == 0 && !must_round {
        return;
    }
    let slot = slot_number(r);
    let builder = &mut r.builder;
    let mut pointer = operands.lds.clone();
    if step.is_none() {
        let address = builder.cast(CastOp::PtrToInt, &pointer, Ty::I32);
        let first = first_lane(builder, &address);
        pointer = builder.cast(CastOp::IntToPtr, &first, LDS);
        if let Some(is_busy) = is_busy {
            let is_wave_busy = is_not_idle(builder, &pointer);
            *is_busy = builder.binary(BinaryOp::And, is_busy, &is_wave_busy);
        }
    }
    if must_round {
        pointer = stepped(builder, &pointer, &slot, remaining - stride);
        remaining = stride;
        let address = builder.cast(CastOp::PtrToInt, &pointer, Ty::I32);
        let excess = builder.binary_int(BinaryOp::And, &address, 3);
        pointer = stepped(builder, &pointer, &excess, -1);
    }
    operands.lds = stepped(builder, &pointer, &slot, remaining);
}

/// `pointer`, moved by `count` times `bytes`.
fn stepped(builder: &mut Builder, pointer: &Val, count: &Val, bytes: i32) -> Val {
    if bytes == 0 {
        return pointer.clone();
    }
    let distance = builder.binary_int(BinaryOp::Mul, count, bytes);
    builder.offset(pointer, &distance)
}

/// An offset or a pointer, plus `bytes`.
fn moved(builder: &mut Builder, value: &Val, bytes: i32) -> Val {
    match value.ty() {
        _ if bytes == 0 => value.clone(),
        Ty::Ptr(_) => builder.offset(value, &Val::i32(bytes)),
        _ => builder.binary_int(BinaryOp::Add, value, bytes),
    }
}

fn as_global(builder: &mut Builder, pointer: &Val) -> Val {
    if *pointer.ty() != Ty::Ptr(space::FLAT) {
        return pointer.clone();
    }
    builder.cast(CastOp::AddrSpaceCast, pointer, Ty::Ptr(space::GLOBAL))
}

/// The thread's place in the original wave.
fn slot_number(r: &mut Rewriter) -> Val {
    let wave = r.port.copy_wave();
    let running = r.port.running;
    if wave == running {
        return lane_number(&mut r.builder, wave);
    }
    let number = match wave {
        Wave::W32 => lane_number(&mut r.builder, running),
        Wave::W64 => {
            r.uses_thread_ids = true;
            thread_number(&mut r.builder)
        }
    };
    r.builder
        .binary_int(BinaryOp::And, &number, wave.lanes() - 1)
}

/// The thread's place in its workgroup.
fn thread_number(builder: &mut Builder) -> Val {
    let id = |builder: &mut Builder, axis| {
        builder.call(Ty::I32, &IntrinsicId::WorkitemId(axis).name(), &[])
    };
    let packet = builder.call(Ty::Ptr(space::CONSTANT), Query::DispatchPtr.name(), &[]);
    let mut number = id(builder, Axis::Z);
    for (axis, offset) in SIZE_OFFSETS {
        let at = moved(builder, &packet, offset);
        let size = builder.load(Ty::I16, &at, 2);
        let size = builder.cast(CastOp::ZExt, &size, Ty::I32);
        let rows = builder.binary(BinaryOp::Mul, &number, &size);
        let own = id(builder, axis);
        number = builder.binary(BinaryOp::Add, &rows, &own);
    }
    number
}

fn first_lane(builder: &mut Builder, value: &Val) -> Val {
    if value.is_constant() {
        return value.clone();
    }
    builder.call_overload(Ty::I32, LaneOp::ReadFirstLane.name(), &[&Ty::I32], &[value])
}

/// Puts what `write` writes in a function that idle lanes leave at once, so that no block must be split.
fn only_if(
    r: &mut Rewriter,
    condition: &Val,
    copy: Operands,
    write: impl FnOnce(&mut Builder, Operands),
) {
    let arguments: Vec<&Val> = [condition, &copy.lds]
        .into_iter()
        .chain(&copy.source)
        .collect();
    let parameter =
        |(index, argument): (usize, &&Val)| Val::local(argument.ty().clone(), &format!("p{index}"));
    let parameters: Vec<Val> = arguments.iter().enumerate().map(parameter).collect();
    let inside = Operands {
        lds: parameters[1].clone(),
        source: parameters[2..].to_vec(),
        ..copy.clone()
    };
    let header = r.header("copy", Ty::Void, &parameters);
    r.builder.define(&header, |builder| {
        builder.when(&parameters[0], |builder| write(builder, inside));
        builder.ret(None);
    });
    r.builder.call(Ty::Void, &header.name, &arguments);
}

fn tracked(builder: &mut Builder, form: CopyForm, copy: Operands) {
    let source = as_global(builder, &copy.source[0]);
    let size = word(copy.size);
    let last = [Val::i32(copy.offset), word(copy.policy)];
    let arguments: Vec<&Val> = [&source, &copy.lds, &size]
        .into_iter()
        .chain(&copy.source[1..])
        .chain(&last)
        .collect();
    builder.call(Ty::Void, &IntrinsicId::Copy(form).name(), &arguments);
}

fn registers(builder: &mut Builder, port: &Port, copy: &Operands) {
    // gfx125x drops one dword too many of an access that crosses the end, so there each dword goes alone.
    let by_dword =
        copy.form.is_some() && port.to.descriptor_format() == Some(DescriptorFormat::Gfx1250);
    let piece = if by_dword {
        copy.size.min(4)
    } else {
        copy.size
    };
    let ty = if piece < 4 {
        Ty::Int(piece * 8)
    } else {
        dwords_type(piece / 4)
    };
    for start in (0..copy.size).step_by(piece as usize) {
        let offset = copy.offset.wrapping_add(start as i32);
        let mut value = load(builder, port, copy, ty.clone(), offset);
        if copy.has_slots && piece < 4 {
            value = builder.cast(CastOp::ZExt, &value, Ty::I32);
        }
        let to = moved(builder, &copy.lds, offset);
        builder.store(&value, &to, 1 << (copy.align | start).trailing_zeros());
    }
}

fn load(builder: &mut Builder, port: &Port, copy: &Operands, ty: Ty, offset: i32) -> Val {
    let Some(form) = copy.form else {
        let from = moved(builder, &copy.source[0], offset);
        let is_coherent = port.to.cache_encoding().decode(copy.policy).scope > CacheScope::Wave;
        let flags = if is_coherent {
            Flags::VOLATILE
        } else {
            Flags::default()
        };
        return builder.load_with(flags, ty, &from, copy.size.min(4));
    };
    let mut arguments = copy.source.clone();
    let voffset = arguments.len() - 2;
    arguments[voffset] = moved(builder, &arguments[voffset], offset);
    arguments.push(word(copy.policy));
    let name = IntrinsicId::Buffer(form, BufferOp::Load).name();
    builder.call_overload(ty.clone(), &name, &[&ty], &Vec::from_iter(&arguments))
}

fn asynchronous(builder: &mut Builder, copy: &Operands) {
    let pointer = as_global(builder, &copy.source[0]);
    let pieces: &[(u32, i32)] = if copy.size == 12 {
        &[(8, 0), (4, 8)]
    } else {
        &[(copy.size, 0)]
    };
    for &(size, start) in pieces {
        let name = IntrinsicId::Copy(CopyForm::LaneAddress { size }).name();
        let offset = Val::i32(copy.offset.wrapping_add(start));
        builder.call(
            Ty::Void,
            &name,
            &[&pointer, &copy.lds, &offset, &word(copy.policy)],
        );
    }
}

/// M0 is bound as an input, so the compiler knows of it. The wait states after a scalar register is written
/// are the assembly's own business: one after a scalar instruction, five after a vector one.
fn assembly(builder: &mut Builder, port: &Port, mut copy: Operands) {
    copy.source[0] = as_global(builder, &copy.source[0]);
    if !ENCODABLE.contains(&copy.offset) {
        let lane_part = copy.source.len().saturating_sub(2);
        copy.source[lane_part] = moved(builder, &copy.source[lane_part], copy.offset);
        copy.lds = moved(builder, &copy.lds, copy.offset);
        copy.offset = 0;
    }
    let address = builder.cast(CastOp::PtrToInt, &copy.lds, Ty::I32);
    let m0 = first_lane(builder, &address);
    let (mut arguments, constraints, addressing) = match &copy.source[..] {
        [descriptor, offsets @ .., soffset] if !offsets.is_empty() => {
            let (lane, addressing) = match offsets {
                [voffset] => (voffset.clone(), "$0, $1, $2 offen"),
                _ => (builder.pack(Ty::I32, offsets), "$0, $1, $2 idxen offen"),
            };
            let descriptor = scalar_descriptor(builder, descriptor);
            (
                vec![lane, descriptor, first_lane(builder, soffset)],
                "v,s,s",
                addressing,
            )
        }
        pointer => (pointer.to_vec(), "v", "$0, off"),
    };
    arguments.push(m0);
    let is_buffer = copy.form.is_some();
    let instruction =
        port.to
            .copy_instruction(is_buffer, copy.size, addressing, copy.offset, copy.policy);
    let asm = InlineAsm {
        template: format!("s_nop 4\n\t{instruction}"),
        constraints: format!("{constraints},{{m0}},~{{memory}}"),
        side_effects: true,
    };
    builder.asm(Ty::Void, &asm, &Vec::from_iter(&arguments));
}

fn scalar_descriptor(builder: &mut Builder, descriptor: &Val) -> Val {
    let mut words = descriptor.clone();
    if let Ty::Ptr(_) = descriptor.ty() {
        let bits = builder.cast(CastOp::PtrToInt, descriptor, Ty::Int(128));
        words = builder.bitcast(&bits, dwords_type(4));
    }
    let words = builder.unpack(&words);
    let words: Vec<Val> = words.iter().map(|word| first_lane(builder, word)).collect();
    builder.pack(Ty::I32, &words)
}
