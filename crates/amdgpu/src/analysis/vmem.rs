//! The operations that count in `vmcnt`, and what LLVM makes of the ordinary loads among them.
//!
//! The fates are those that `llc` 22 shows for loads between a direct copy and a wait.

use rustc_hash::FxHashMap;
use wavegate_gpu::Processor;
use wavegate_ir::{BinaryOp, Flags, Inst, InstId, Op, Operand, Type, Value, sign_extend, space};

use super::{FunctionInfo, Uniformity};
use crate::intrinsic::{BufferCall, BufferOp, Counter, Hint, Intrinsic};

/// The most bytes that one instruction loads for a lane.
const MAX_LOAD_BYTES: u64 = 16;
/// How many steps of address arithmetic are followed.
const MAX_ADDRESS_STEPS: usize = 8;

/// What becomes of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fate {
    /// It keeps its place among the others.
    Fixed,
    /// The scheduler may issue it before a direct copy that precedes it in its region.
    Movable,
    /// It becomes part of a wider load.
    Merged,
    /// It becomes a scalar load, which has another counter.
    Scalar,
    /// It moves into the conditional block that uses it.
    Sunk,
    /// Nothing uses it.
    Deleted,
}

/// An instruction that counts in `vmcnt`.
#[derive(Clone, Copy, Debug)]
pub struct VmemOp {
    /// How many operations it stands for.
    pub count: u32,
    /// What becomes of it.
    pub fate: Fate,
}

/// The operations of one function on one processor.
pub struct VmemOps {
    ops: FxHashMap<InstId, VmemOp>,
    /// For each instruction, the number of the run of instructions within which the scheduler moves loads.
    regions: Vec<u32>,
}

/// Where an ordinary load reads, but for a constant offset.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Pointer(Value),
    Buffer {
        descriptor: Value,
        index: Option<Value>,
        voffset: Option<Value>,
        soffset: Value,
    },
}

struct Load {
    id: InstId,
    offset: i64,
    bytes: u64,
}

impl VmemOps {
    /// Analyses `info`.
    pub fn new(info: &FunctionInfo, processor: Processor) -> Self {
        let mut ops = FxHashMap::default();
        let mut regions = Vec::new();
        let mut neighbours = FxHashMap::<_, Vec<Load>>::default();
        let mut region = 0;
        for (id, inst) in &info.function.insts {
            regions.push(region);
            region += u32::from(ends_region(info, inst));
            let Some((base, offset)) = ordinary_load(info, inst) else {
                let count = fixed_count(info, id, processor);
                if count > 0 && info.is_inst_live(id) {
                    let fate = Fate::Fixed;
                    ops.insert(id, VmemOp { count, fate });
                }
                continue;
            };
            let bytes = info.module.size_of(inst.ty);
            let fate = fate_alone(info, id, base);
            if fate == Fate::Movable {
                let load = Load { id, offset, bytes };
                neighbours.entry((region, base)).or_default().push(load);
            }
            let count = bytes.div_ceil(MAX_LOAD_BYTES).min(64) as u32;
            ops.insert(id, VmemOp { count, fate });
        }
        for id in neighbours.into_values().flat_map(merged) {
            ops.entry(id).and_modify(|op| op.fate = Fate::Merged);
        }
        Self { ops, regions }
    }

    /// The operation that `id` is.
    pub fn get(&self, id: InstId) -> Option<VmemOp> {
        self.ops.get(&id).copied()
    }

    /// Whether `later` follows `first` with nothing between them that stops the scheduler.
    pub fn may_overtake(&self, later: InstId, first: InstId) -> bool {
        let region = |id: InstId| self.regions[id.as_u32() as usize];
        first < later && region(first) == region(later)
    }
}

/// Whether no load moves across `inst`.
fn ends_region<'m>(info: &FunctionInfo<'m>, inst: &'m Inst) -> bool {
    match &inst.op {
        Op::Call(call) => match (call.asm(), info.intrinsic(inst)) {
            (Some(asm), _) => asm.side_effects,
            (_, Some(Intrinsic::Hint(hint))) => !hint.is_debug_info() && hint != Hint::NoAliasScope,
            (_, Some(Intrinsic::Control(_)) | None) => true,
            (_, Some(_)) => false,
        },
        Op::Fence(_) => true,
        op => op.is_terminator(),
    }
}

fn is_vector_memory(info: &FunctionInfo, pointer: &Operand) -> bool {
    matches!(
        info.module.types.address_space(pointer.ty),
        Some(space::FLAT | space::GLOBAL | space::CONSTANT | space::BUFFER_POINTER)
    )
}

/// The address of `inst`, if it is a load that is neither volatile nor atomic.
fn ordinary_load<'m>(info: &FunctionInfo<'m>, inst: &'m Inst) -> Option<(Base, i64)> {
    /// The bit of a buffer intrinsic's `aux` operand that makes it volatile.
    const VOLATILE: u128 = 1 << 31;
    if let Op::Load { ptr, atomic, .. } = &inst.op {
        if atomic.is_some() || inst.flags.contains(Flags::VOLATILE) || !is_vector_memory(info, ptr)
        {
            return None;
        }
        let (base, offset) = split_constant(info, ptr.value);
        return Some((Base::Pointer(base?), offset));
    }
    let Intrinsic::Buffer(BufferCall {
        op: BufferOp::Load,
        address,
        policy,
        ..
    }) = info.intrinsic(inst)?
    else {
        return None;
    };
    let (voffset, offset) = split_constant(info, address.voffset.value);
    let base = Base::Buffer {
        descriptor: address.descriptor.value,
        index: address.index.map(|index| index.value),
        voffset,
        soffset: address.soffset.value,
    };
    (info.int(policy.value)? & VOLATILE == 0).then_some((base, offset))
}

/// `address` as a value, if it is no constant, plus a number of bytes.
fn split_constant(info: &FunctionInfo, mut address: Value) -> (Option<Value>, i64) {
    let mut offset = 0_i64;
    for _ in 0..MAX_ADDRESS_STEPS {
        if let Some(int) = info.int(address) {
            return (None, offset.wrapping_add(int as i64));
        }
        let definition = info.function.definition(address);
        let Some((base, step)) = definition.and_then(|inst| constant_step(info, inst)) else {
            break;
        };
        address = base;
        offset = offset.wrapping_add(step);
    }
    (Some(address), offset)
}

fn constant_step(info: &FunctionInfo, inst: &Inst) -> Option<(Value, i64)> {
    let module = info.module;
    let signed = |operand: &Operand| {
        let bits = module.types.int_bits(operand.ty)?;
        Some(sign_extend(info.int(operand.value)?, bits) as i64)
    };
    match &inst.op {
        Op::Binary { op, lhs, rhs } => {
            let is_sum = *op == BinaryOp::Add || inst.flags.contains(Flags::DISJOINT);
            is_sum.then_some((lhs.value, signed(rhs)?))
        }
        Op::GetElementPtr {
            source,
            base,
            indices,
        } => {
            let (first, inner) = indices.split_first()?;
            let mut ty = *source;
            let mut step = signed(first)?.wrapping_mul(module.size_of(ty) as i64);
            for index in inner {
                let index = signed(index)? as u64;
                let member = module.types.member(ty, index)?;
                step = step.wrapping_add_unsigned(match module.types[ty] {
                    Type::Struct { .. } => module.offset_of(ty, index)?,
                    _ => index.wrapping_mul(module.size_of(member)),
                });
                ty = member;
            }
            Some((base.value, step))
        }
        _ => None,
    }
}

/// How many operations `id` counts for, if it is no ordinary load.
fn fixed_count(info: &FunctionInfo, id: InstId, processor: Processor) -> u32 {
    let counts = |counter| match counter {
        Some(Counter::Load) => true,
        Some(Counter::Store) => processor.stores_count_in_vmcnt(),
        _ => false,
    };
    if let Some(assembly) = info.assembly(id) {
        let statements = assembly.statements.iter();
        return statements
            .filter(|it| counts(it.properties().counter))
            .count() as u32;
    }
    let inst = &info.function.insts[id];
    let counter = match &inst.op {
        Op::Load { ptr, .. } | Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => {
            is_vector_memory(info, ptr).then_some(Counter::Load)
        }
        Op::Store { ptr, .. } => is_vector_memory(info, ptr).then_some(Counter::Store),
        _ => info
            .intrinsic(inst)
            .and_then(|it| it.properties(info.module).counter),
    };
    counts(counter).into()
}

/// The fate of the ordinary load `id`, whatever its neighbours are.
fn fate_alone(info: &FunctionInfo, id: InstId, base: Base) -> Fate {
    if !info.is_inst_live(id) {
        Fate::Deleted
    } else if matches!(base, Base::Pointer(pointer) if is_scalar_load(info, id, pointer)) {
        Fate::Scalar
    } else if is_sunk(info, id) {
        Fate::Sunk
    } else {
        Fate::Movable
    }
}

/// Whether all lanes of `id` read one address, in memory that the kernel cannot have written.
fn is_scalar_load(info: &FunctionInfo, id: InstId, mut pointer: Value) -> bool {
    let module = info.module;
    let Op::Load { ptr, .. } = &info.function.insts[id].op else {
        return false;
    };
    if info.uniformity(ptr.value) != Uniformity::Uniform {
        return false;
    }
    for _ in 0..MAX_ADDRESS_STEPS {
        if let Some(Op::GetElementPtr { base, .. }) =
            info.function.definition(pointer).map(|it| &it.op)
        {
            pointer = base.value;
        }
    }
    let is_restrict = matches!(pointer, Value::Param(index)
        if module.attribute(info.function.params[index as usize].attributes, "noalias").is_some());
    is_restrict || module.types.address_space(ptr.ty) == Some(space::CONSTANT)
}

/// Whether only one conditional successor of its block uses `id`, and no store can be in the way.
fn is_sunk(info: &FunctionInfo, id: InstId) -> bool {
    /// How many later instructions are searched for a store.
    const MAX_SEARCHED: u32 = 1000;
    let function = info.function;
    let home = function.insts[id].block;
    let mut users = info.users(id).iter().map(|&user| &function.insts[user]);
    let Some(target) = users.clone().next().map(|user| user.block) else {
        return false;
    };
    let last = function.blocks[home].last.as_u32();
    let may_store = |later| {
        let inst = &function.insts[InstId::from_u32(later)];
        match &inst.op {
            Op::Store { ptr, .. } | Op::AtomicRmw { ptr, .. } => is_vector_memory(info, ptr),
            Op::Fence(_) | Op::CmpXchg { .. } => true,
            Op::Call(_) => info
                .intrinsic(inst)
                .is_some_and(|it| it.properties(info.module).global.writes),
            _ => false,
        }
    };
    target != home
        && info.cfg.predecessors(target) == [home]
        && info.successors(home).len() > 1
        && users.all(|user| user.block == target && !matches!(user.op, Op::Phi(_)))
        && last - id.as_u32() < MAX_SEARCHED
        && !(id.as_u32()..last).any(may_store)
}

/// Those of `loads`, which have one base, that join the load just below them.
fn merged(mut loads: Vec<Load>) -> Vec<InstId> {
    loads.sort_by_key(|load| load.offset);
    let mut merged = Vec::new();
    let mut run_end = None;
    let mut run_bytes = 0_u64;
    for load in loads {
        run_bytes = run_bytes.saturating_add(load.bytes);
        if run_end == Some(load.offset) && run_bytes <= MAX_LOAD_BYTES {
            merged.push(load.id);
        } else {
            run_bytes = load.bytes;
        }
        run_end = load.offset.checked_add_unsigned(load.bytes);
    }
    merged
}
