//! Turns functions into steps.
//!
//! A value is a list of registers, so taking a vector apart or putting one together costs no step. What
//! cannot be simulated becomes a step that stops the run, since it may never be reached.

mod address;
mod convert;
mod exact;
pub(crate) mod image;
mod repack;
pub(crate) mod shape;
mod shuffle;
mod steps;
mod synchronise;

use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use shuffle::Pick;
use wavegate_ir::analysis::Cfg;
use wavegate_ir::{BlockId, GlobalId, Inst, InstId, Module, Op, Operand, TypeId, Value};

use self::image::Image;
use self::repack::Makeup;
use crate::analysis::{self, Sources};
use crate::code::{
    Action, Block, Call, Callee, Code, Edge, Exit, Function, Preset, Role, Step, Traits,
};
use crate::float::Format;
use crate::launch::parameter_offsets;
use crate::observers::Stamp;
use crate::ops::{self, Modes};
use crate::program::Target;
use crate::register::{Reg, RowId, ZERO_ROW};
use crate::report::{Halt, Ran, Site, SiteId, not_simulated};

/// Decodes `kernel` and all that it reaches. `checks_wrapping` adds the steps of `exact`.
pub(crate) fn program(
    module: &Module,
    image: &Image,
    target: Target,
    checks_wrapping: bool,
) -> Result<Code, String> {
    let functions: Vec<_> = image
        .functions
        .iter()
        .filter_map(|&id| module.function(id))
        .collect();
    if functions
        .iter()
        .map(|function| function.insts.len())
        .sum::<usize>()
        >= Stamp::SITES
    {
        return Err(format!(
            "at most {} instructions can be simulated",
            Stamp::SITES
        ));
    }
    let kernel = functions[0];
    let mut decoder = Decoder {
        module,
        function: kernel,
        target,
        modes: Modes::of(module, kernel),
        exchanged_halves: FxHashSet::default(),
        image,
        checks_wrapping,
        indices: (0..)
            .zip(&image.functions)
            .map(|(index, &id)| (id, index))
            .collect(),
        rows: vec![RowInfo {
            width: 0,
            makeup: Makeup::Constant(0),
        }],
        presets: [(Preset::Constant(0), ZERO_ROW)].into_iter().collect(),
        sites: Vec::new(),
        unknown: Vec::new(),
        traits: Traits::default(),
        sources: Sources::default(),
        values: FxHashMap::default(),
        displacements: FxHashMap::default(),
        exacts: FxHashMap::default(),
        exact_phis: FxHashMap::default(),
        atomic_pointers: FxHashSet::default(),
        steps: Vec::new(),
    };
    let functions = functions
        .into_iter()
        .map(|function| decoder.decode_function(function))
        .collect();
    let mut code = Code {
        functions,
        addresses: (0..)
            .zip(&image.functions)
            .map(|(index, &id)| (image::function_address(id), index))
            .collect(),
        presets: decoder
            .presets
            .into_iter()
            .map(|(preset, row)| (row, preset))
            .collect(),
        slots: [].into(),
        slot_count: 0,
        sites: decoder.sites,
        unknown: decoder.unknown,
        traits: decoder.traits,
    };
    analysis::finish(&mut code, decoder.rows.len(), &decoder.sources);
    Ok(code)
}

struct RowInfo {
    /// How many of its low bits can be other than zero.
    width: u32,
    makeup: Makeup,
}

pub(crate) struct Decoder<'m> {
    pub module: &'m Module,
    /// The function that is being decoded.
    pub function: &'m wavegate_ir::Function,
    pub target: Target,
    pub modes: Modes,
    /// The results of `permlane64`.
    pub exchanged_halves: FxHashSet<Reg>,
    image: &'m Image,
    checks_wrapping: bool,
    /// The index of each function.
    indices: FxHashMap<GlobalId, usize>,
    rows: Vec<RowInfo>,
    presets: FxHashMap<Preset, RowId>,
    /// The last is that of the instruction that is being decoded.
    sites: Vec<Site>,
    unknown: Vec<(String, Site)>,
    traits: Traits,
    sources: Sources,
    values: FxHashMap<Value, Vec<Reg>>,
    /// The pointers that are another one plus a constant.
    displacements: FxHashMap<Reg, (Reg, i64)>,
    exacts: FxHashMap<Reg, Reg>,
    exact_phis: FxHashMap<InstId, Reg>,
    /// The pointers through which the function makes atomic updates.
    atomic_pointers: FxHashSet<Value>,
    steps: Vec<Step>,
}

fn rows_of(registers: &[Reg]) -> Vec<RowId> {
    registers
        .iter()
        .flat_map(|register| register.rows())
        .collect()
}

impl<'m> Decoder<'m> {
    fn decode_function(&mut self, function: &'m wavegate_ir::Function) -> Function {
        self.function = function;
        self.values.clear();
        self.exact_phis.clear();
        self.atomic_pointers.clear();
        self.enter(InstId::from_u32(0));
        let parameters = if function.id == self.image.functions[0] {
            self.kernel_parameters();
            Vec::new()
        } else {
            self.parameters()
        };
        for (id, inst) in function.insts.iter() {
            match &inst.op {
                Op::Phi(_) => self.declare_phi(id, inst.ty),
                Op::AtomicRmw { ptr, .. } | Op::CmpXchg { ptr, .. } => {
                    self.atomic_pointers.insert(ptr.value);
                }
                _ => {}
            }
        }
        let cfg = Cfg::new(function);
        let order = cfg.reverse_postorder();
        let positions: FxHashMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
        let joins = cfg.post_dominators();
        let blocks = order.iter().map(|&block| {
            let exit = self.block(block, &positions);
            Block {
                steps: std::mem::take(&mut self.steps),
                exit,
                site: self.site(),
                join: joins[block].and_then(|join| positions.get(&join).copied()),
                only_chooses: false,
            }
        });
        let blocks = blocks.collect();
        let results = self.widths(function.result).unwrap_or_default();
        let results = results
            .iter()
            .map(|width| width.div_ceil(32) as usize)
            .sum();
        Function {
            blocks,
            parameters,
            results,
            slots: 0..0,
        }
    }

    fn declare_phi(&mut self, id: InstId, ty: TypeId) {
        if let Ok(registers) = self.fresh(ty) {
            self.declare_exact_phi(id, ty, &registers);
            self.values.insert(Value::Inst(id), registers);
        }
    }

    fn parameters(&mut self) -> Vec<RowId> {
        let mut rows = Vec::new();
        for (index, param) in (0..).zip(&self.function.params) {
            let Ok(registers) = self.fresh(param.ty) else {
                continue;
            };
            rows.extend(rows_of(&registers));
            self.may_be_addresses(&registers);
            let own = self.copy_if_by_value(param, registers);
            self.values.insert(Value::Param(index), own);
        }
        rows
    }

    fn kernel_parameters(&mut self) {
        let (offsets, _) = parameter_offsets(self.module, self.function);
        for ((index, param), offset) in (0..).zip(&self.function.params).zip(offsets) {
            let offset = offset as u32;
            let registers = if param.pointee.is_some() {
                let [low, high] = [false, true]
                    .map(|is_high| self.preset(Preset::ArgumentAddress { offset, is_high }, 32));
                Ok(vec![Reg::pair(low, high)])
            } else {
                self.argument(offset, param.ty)
            };
            let Ok(registers) = registers else {
                continue;
            };
            let is_pointer = matches!(self.module.types[param.ty], wavegate_ir::Type::Ptr(_));
            if is_pointer && param.pointee.is_none() {
                self.sources
                    .parameters
                    .extend(rows_of(&registers).into_iter().map(|row| (row, index)));
            } else if param.pointee.is_none() && registers.iter().any(|register| register.is_wide())
            {
                self.may_be_addresses(&registers);
            }
            self.values.insert(Value::Param(index), registers);
        }
    }

    fn argument(&mut self, offset: u32, ty: TypeId) -> Ran<Vec<Reg>> {
        self.widths(ty)?;
        let bits = self.module.layout(ty).map_or(0, |layout| layout.bits) as u32;
        let widths: Vec<u32> = (0..bits)
            .step_by(32)
            .map(|start| (bits - start).min(32))
            .collect();
        let dwords: Vec<Reg> = (offset..)
            .step_by(4)
            .zip(&widths)
            .map(|(offset, &width)| self.preset(Preset::Argument { offset, width }, width))
            .collect();
        self.unpack_from_memory(&dwords, &widths, ty)
    }

    fn enter(&mut self, inst: InstId) {
        self.sites.push(Site {
            function: self.function.id,
            inst,
        });
    }

    fn site(&self) -> SiteId {
        SiteId(self.sites.len() as u32 - 1)
    }

    /// The instruction that is being decoded.
    pub fn inst_id(&self) -> InstId {
        self.sites[self.sites.len() - 1].inst
    }

    fn block(&mut self, block: BlockId, positions: &FxHashMap<BlockId, usize>) -> Exit {
        let function = self.function;
        let mut exit = Exit::Return(Vec::new());
        for id in function.blocks[block].insts() {
            let inst = &function.insts[id];
            if matches!(inst.op, Op::Phi(_)) {
                continue;
            }
            self.enter(id);
            let decoded = if inst.op.is_terminator() {
                self.exit(&inst.op, block, positions).map(|own| exit = own)
            } else {
                self.instruction(inst).map(|registers| {
                    let registers = self.with_exact(inst, registers);
                    self.values.insert(Value::Inst(id), registers);
                })
            };
            if let Err(halt) = decoded {
                self.fail(id, inst.ty, halt);
            }
        }
        exit
    }

    /// Adds a step that stops the run. The instruction's users get zero, so that they add no failure.
    fn fail(&mut self, id: InstId, ty: TypeId, halt: Halt) {
        if let Halt::NotSimulated(what) = &halt {
            self.unknown.push((
                what.clone(),
                Site {
                    function: self.function.id,
                    inst: id,
                },
            ));
        }
        if let Ok(widths) = self.widths(ty) {
            self.values
                .insert(Value::Inst(id), vec![Reg::ZERO; widths.len()]);
        }
        self.effect(&[], &[], move |_, _| Err(halt.clone()));
    }

    fn exit(&mut self, op: &Op, from: BlockId, positions: &FxHashMap<BlockId, usize>) -> Ran<Exit> {
        let (on, cases, default) = match op {
            Op::Ret(None) => return Ok(Exit::Return(Vec::new())),
            Op::Ret(Some(value)) => return self.rows_by_type(value).map(Exit::Return),
            Op::Br(to) => (Reg::ZERO, Vec::new(), *to),
            Op::CondBr {
                condition,
                if_true,
                if_false,
            } => (self.scalar(condition)?, vec![(1, *if_true)], *if_false),
            Op::Switch {
                value,
                default,
                cases,
            } => {
                let case = |(case, to): &(Operand, BlockId)| {
                    (self.module.int(case.value).unwrap_or(0) as u64, *to)
                };
                let cases = cases.iter().map(case).collect();
                (self.scalar(value)?, cases, *default)
            }
            Op::Unreachable => return Err(Halt::trap("the kernel reached `unreachable`")),
            other => return not_simulated(format!("`{}`", other.opcode())),
        };
        let mut edge = |to: BlockId| {
            let moves = self.phi_moves(from, to)?;
            Ok(Edge {
                to: positions[&to],
                moves,
                moves_overlap: false,
            })
        };
        let cases = cases
            .into_iter()
            .map(|(value, to)| Ok((value, edge(to)?)))
            .collect::<Ran<_>>()?;
        Ok(Exit::Branch {
            on,
            cases,
            default: edge(default)?,
        })
    }

    fn phi_moves(&mut self, from: BlockId, to: BlockId) -> Ran<Vec<(RowId, RowId)>> {
        let function = self.function;
        let mut moves = Vec::new();
        for id in function.blocks[to].insts() {
            let Op::Phi(incoming) = &function.insts[id].op else {
                break;
            };
            if let Some((operand, _)) = incoming.iter().find(|(_, block)| *block == from) {
                let targets = self.rows_by_type(&Operand {
                    value: Value::Inst(id),
                    ..*operand
                })?;
                moves.extend(targets.into_iter().zip(self.rows_by_type(operand)?));
                moves.extend(self.exact_phi_moves(id, operand)?);
            }
        }
        Ok(moves)
    }

    /// The rows of `operand`, with as many as a fresh value of its type has.
    fn rows_by_type(&mut self, operand: &Operand) -> Ran<Vec<RowId>> {
        let registers = self
            .registers(operand)?
            .into_iter()
            .zip(self.widths(operand.ty)?);
        let rows = |(register, width): (Reg, u32)| {
            [register.low, register.high]
                .into_iter()
                .take(width.div_ceil(32) as usize)
        };
        Ok(registers.flat_map(rows).collect())
    }

    fn instruction(&mut self, inst: &'m Inst) -> Ran<Vec<Reg>> {
        match &inst.op {
            Op::Binary { op, lhs, rhs } => ops::binary(self, *op, lhs, rhs),
            Op::FNeg(value) => ops::negate(self, value),
            Op::ICmp {
                predicate,
                lhs,
                rhs,
            } => ops::compare_ints(self, *predicate, lhs, rhs),
            Op::FCmp {
                predicate,
                lhs,
                rhs,
            } => ops::compare_floats(self, *predicate, lhs, rhs),
            Op::Select {
                condition,
                if_true,
                if_false,
            } => {
                let conditions = self.registers(condition)?;
                let yes = self.registers(if_true)?;
                let no = self.registers(if_false)?;
                let condition = |part: usize| conditions[part * conditions.len() / yes.len()];
                Ok((0..yes.len())
                    .map(|part| self.select(condition(part), yes[part], no[part]))
                    .collect())
            }
            Op::Freeze(value) => self.registers(value),
            Op::Cast { op, value } => self.cast(*op, value, inst.ty),
            Op::ExtractElement { .. }
            | Op::InsertElement { .. }
            | Op::ShuffleVector { .. }
            | Op::ExtractValue { .. }
            | Op::InsertValue { .. } => self.rearrange(&inst.op, inst.ty),
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => self.element_pointer(*source, base, indices),
            Op::Call(call) => self.call(call, inst.ty),
            _ => self.memory(inst),
        }
    }

    fn call(&mut self, call: &'m wavegate_ir::Call, ty: TypeId) -> Ran<Vec<Reg>> {
        let callee = match (&call.callee, self.module.callee(call)) {
            (_, Some(callee)) if callee.is_definition() => {
                if callee.ty != call.function_type || callee.is_kernel() {
                    return not_simulated(format!(
                        "this call of `{}`",
                        self.module.name(callee.id)
                    ));
                }
                Callee::Direct(self.indices[&callee.id])
            }
            (wavegate_ir::Callee::Value(address), None) => Callee::Indirect(self.scalar(address)?),
            _ => return self.library_call(call, ty),
        };
        let mut arguments = Vec::new();
        for argument in &call.args {
            arguments.extend(self.rows_by_type(argument)?);
        }
        let results = self.fresh(ty)?;
        self.may_be_addresses(&results);
        let mut reads = arguments.clone();
        if let Callee::Indirect(address) = callee {
            reads.extend(address.rows());
        }
        let call = Call {
            callee,
            arguments,
            results: rows_of(&results),
        };
        self.push_rows(
            Action::Call(Box::new(call)),
            Role::Effect,
            reads,
            rows_of(&results),
        );
        Ok(results)
    }

    fn library_call(&mut self, call: &'m wavegate_ir::Call, ty: TypeId) -> Ran<Vec<Reg>> {
        if let Some(results) = crate::print::decode(self, call, ty)? {
            return Ok(results);
        }
        if let Some(results) = self.collective(call)? {
            return Ok(results);
        }
        ops::call(self, call, ty)
    }

    pub fn widths(&self, ty: TypeId) -> Ran<Vec<u32>> {
        match shape::widths(self.module, ty) {
            Some(widths) => Ok(widths),
            None => not_simulated(format!("a value of type `{}`", self.module.type_name(ty))),
        }
    }

    /// The width of the elements of `ty`, which must each fit a register.
    pub fn width(&self, ty: TypeId) -> Ran<u32> {
        match self.widths(self.module.types.scalar(ty))?[..] {
            [width] => Ok(width),
            _ => not_simulated(format!("this operation on `{}`", self.module.type_name(ty))),
        }
    }

    pub fn format(&self, ty: TypeId) -> Ran<Format> {
        match self.module.types.float_kind(ty).and_then(Format::of) {
            Some(format) => Ok(format),
            None => not_simulated(format!(
                "floating-point arithmetic on `{}`",
                self.module.type_name(ty)
            )),
        }
    }

    fn row(&mut self, width: u32, makeup: Makeup) -> RowId {
        self.rows.push(RowInfo { width, makeup });
        self.rows.len() as RowId - 1
    }

    /// A new register of `width` bits.
    pub fn register(&mut self, width: u32) -> Reg {
        let low = self.row(width.min(32), Makeup::Whole);
        let high = if width > 32 {
            self.row(width - 32, Makeup::Whole)
        } else {
            ZERO_ROW
        };
        Reg { low, high }
    }

    pub fn fresh(&mut self, ty: TypeId) -> Ran<Vec<Reg>> {
        Ok(self
            .widths(ty)?
            .into_iter()
            .map(|width| self.register(width))
            .collect())
    }

    fn preset(&mut self, preset: Preset, width: u32) -> Reg {
        if let Some(&row) = self.presets.get(&preset) {
            return Reg::narrow(row);
        }
        let makeup = match preset {
            Preset::Constant(value) => Makeup::Constant(value),
            _ => Makeup::Whole,
        };
        let row = self.row(width, makeup);
        self.presets.insert(preset, row);
        Reg::narrow(row)
    }

    pub fn constant(&mut self, value: u64) -> Reg {
        let [low, high] = [value as u32, (value >> 32) as u32]
            .map(|dword| self.preset(Preset::Constant(dword), u32::BITS - dword.leading_zeros()));
        Reg::pair(low, high)
    }

    pub fn constant_value(&self, register: Reg) -> Option<u64> {
        let dword = |row: RowId| match self.rows[row as usize].makeup {
            Makeup::Constant(value) => Some(u64::from(value)),
            _ => None,
        };
        Some(dword(register.low)? | dword(register.high)? << 32)
    }

    pub fn workitem_id(&mut self, axis: usize) -> Reg {
        self.preset(Preset::WorkitemId(axis), 32)
    }

    pub fn lane_id(&mut self) -> Reg {
        self.preset(Preset::LaneId, 6)
    }

    pub fn registers(&mut self, operand: &Operand) -> Ran<Vec<Reg>> {
        if let Some(registers) = self.values.get(&operand.value) {
            return Ok(registers.clone());
        }
        self.widths(operand.ty)?;
        let Some(values) = self.image.constant(self.module, operand) else {
            return not_simulated(format!(
                "the value `{:.60}`",
                self.module.text(operand.span)
            ));
        };
        let registers: Vec<Reg> = values
            .into_iter()
            .map(|value| self.constant(value))
            .collect();
        let mut globals = Vec::new();
        self.module.globals_in(operand, &mut globals);
        if !globals.is_empty() {
            let wide: Vec<Reg> = registers
                .iter()
                .copied()
                .filter(|register| register.is_wide())
                .collect();
            self.sources.variables.extend(rows_of(&wide));
        }
        Ok(registers)
    }

    pub fn scalar(&mut self, operand: &Operand) -> Ran<Reg> {
        match self.registers(operand)?[..] {
            [register] => Ok(register),
            _ => not_simulated(format!(
                "this operation on `{}`",
                self.module.type_name(operand.ty)
            )),
        }
    }

    /// Notes that these registers come from outside the function's own arithmetic, and may hold any address.
    pub(crate) fn may_be_addresses(&mut self, registers: &[Reg]) {
        self.sources.opaque.extend(rows_of(registers));
    }

    pub(crate) fn is_updated_atomically(&self, pointer: &Operand) -> bool {
        self.atomic_pointers.contains(&pointer.value)
    }

    pub(crate) fn traits(&mut self) -> &mut Traits {
        &mut self.traits
    }
}
