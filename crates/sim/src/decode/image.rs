//! Gives every module variable its address and its first contents.

use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_ir::{Constant, GlobalId, GlobalKind, Module, Op, Operand, Value, align_up, space};

use super::shape::{places, put_bits};
use crate::bits::{low_bits, signed};
use crate::memory::host::Allocation;
use crate::memory::{CODE_APERTURE, LDS_APERTURE, STACK_APERTURE};

/// The largest module variable.
const MAX_VARIABLE_BYTES: u64 = 1 << 30;
/// No variable needs more alignment than this.
const MAX_ALIGN: u64 = 4096;

/// A variable in global memory. It keeps its contents from one launch to the next, as on a GPU.
pub(crate) struct Variable {
    pub id: GlobalId,
    /// Its name in the IR.
    pub name: String,
    pub is_writable: bool,
    /// Whether it waits for the host to give it a value.
    pub is_unset: bool,
    /// Its bytes, after `padding` bytes that align them.
    storage: Vec<u8>,
    padding: usize,
}

impl Variable {
    fn new(module: &Module, id: GlobalId, variable: &wavegate_ir::Variable, align: u64) -> Self {
        let size = module.size_of(variable.ty) as usize;
        let align = align.clamp(1, MAX_ALIGN) as usize;
        let mut storage = vec![0; size + align];
        let padding = storage.as_ptr().align_offset(align);
        storage.truncate(padding + size);
        let is_writable = !variable.constant && module.globals[id].address_space != space::CONSTANT;
        let is_unset = is_unset(module, id, variable, is_writable);
        Self {
            id,
            name: module.name(id).into(),
            is_writable,
            is_unset,
            storage,
            padding,
        }
    }

    pub fn allocation(&mut self) -> Allocation<'_> {
        let name = format!("`@{}`", self.name);
        if self.is_writable {
            Allocation::writable(name, self.bytes())
        } else {
            Allocation::read_only(name, self.bytes())
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.storage[self.padding..]
    }
}

/// Clang gives a variable without an initialiser zeros, and marks all as `externally_initialized`. Zeros
/// that no code can change are there only to be replaced by the host.
fn is_unset(
    module: &Module,
    id: GlobalId,
    variable: &wavegate_ir::Variable,
    is_writable: bool,
) -> bool {
    let Some(initializer) = variable.initializer else {
        return true;
    };
    let is_zero = matches!(
        module.constant(initializer.value),
        Some(
            Constant::Zero
                | Constant::Undef
                | Constant::Poison
                | Constant::Int(0)
                | Constant::Float(0)
        )
    );
    let is_for_host = module
        .attribute(variable.qualifiers, "externally_initialized")
        .is_some();
    is_zero && is_for_host && !(is_writable && may_be_written(module, id))
}

/// Whether any function does more with the variable's address than load from it.
fn may_be_written(module: &Module, id: GlobalId) -> bool {
    module.definitions().any(|function| {
        let mut derived = FxHashSet::default();
        let mut named = Vec::new();
        function.insts.iter().any(|(own, inst)| {
            let mut uses_it = false;
            named.clear();
            inst.op.for_each_operand(|operand| {
                module.globals_in(operand, &mut named);
                uses_it |= derived.contains(&operand.value);
            });
            match inst.op {
                _ if !uses_it && !named.contains(&id) => false,
                Op::Load { .. } => false,
                Op::GetElementPtr { .. } | Op::Cast { .. } => !derived.insert(Value::Inst(own)),
                _ => true,
            }
        })
    })
}

pub(crate) fn function_address(id: GlobalId) -> u64 {
    CODE_APERTURE + 256 * u64::from(id.as_u32())
}

pub(crate) struct Image {
    addresses: FxHashMap<GlobalId, u64>,
    /// The kernel, then the functions that it can reach.
    pub functions: Vec<GlobalId>,
    pub variables: Mutex<Vec<Variable>>,
    /// Where each LDS variable starts, in order. The last is dynamic LDS.
    pub lds_starts: Vec<u32>,
    /// The bytes of LDS before the dynamic part.
    pub static_lds: u64,
}

impl Image {
    pub fn new(module: &Module, kernel: GlobalId) -> Result<Self, String> {
        let mut image = Self {
            addresses: FxHashMap::default(),
            functions: vec![kernel],
            variables: Mutex::default(),
            lds_starts: Vec::new(),
            static_lds: 0,
        };
        let mut dynamic = Vec::new();
        let mut variables = Vec::new();
        for id in reached(module, kernel) {
            let global = &module.globals[id];
            let variable = match &global.kind {
                GlobalKind::Variable(variable) => variable,
                GlobalKind::Function(function) => {
                    image.addresses.insert(id, function_address(id));
                    image
                        .functions
                        .extend((function.is_definition() && !function.is_kernel()).then_some(id));
                    continue;
                }
                GlobalKind::Alias(_) | GlobalKind::Undefined => continue,
            };
            let size = module.size_of(variable.ty);
            let align = variable
                .align
                .or(module.layout(variable.ty).map(|layout| layout.align))
                .unwrap_or(1);
            if global.address_space == space::LDS && size == 0 {
                dynamic.push((id, align));
            } else if global.address_space == space::LDS {
                let start = align_up(image.static_lds, align);
                image.addresses.insert(id, start);
                image.lds_starts.push(start as u32);
                image.static_lds = start.saturating_add(size);
            } else if size <= MAX_VARIABLE_BYTES {
                let mut own = Variable::new(module, id, variable, align);
                image.addresses.insert(id, own.bytes().as_ptr() as u64);
                variables.push((own, variable.initializer));
            }
        }
        image.static_lds = align_up(
            image.static_lds,
            dynamic.iter().map(|each| each.1).max().unwrap_or(1),
        );
        image.lds_starts.push(image.static_lds as u32);
        image
            .addresses
            .extend(dynamic.into_iter().map(|(id, _)| (id, image.static_lds)));
        for (variable, initializer) in &mut variables {
            if let Some(initializer) = initializer {
                let unknown = format!("the initial value of `@{}` is not simulated", variable.name);
                image
                    .initialise(module, variable.bytes(), initializer)
                    .ok_or(unknown)?;
            }
        }
        image.variables = Mutex::new(
            variables
                .into_iter()
                .map(|(variable, _)| variable)
                .collect(),
        );
        Ok(image)
    }

    fn initialise(&self, module: &Module, bytes: &mut [u8], value: &Operand) -> Option<()> {
        match module.constant(value.value) {
            Some(Constant::Zero | Constant::Undef | Constant::Poison) => {}
            Some(Constant::Bytes(own)) => bytes.get_mut(..own.len())?.copy_from_slice(own),
            _ => {
                for (place, value) in places(module, value.ty)?
                    .into_iter()
                    .zip(self.constant(module, value)?)
                {
                    put_bits(bytes, place, value);
                }
            }
        }
        Some(())
    }

    /// The values of the registers of a constant. `undef` and `poison` are zero.
    pub fn constant(&self, module: &Module, operand: &Operand) -> Option<Vec<u64>> {
        let widths = || super::shape::widths(module, operand.ty);
        let constant = match operand.value {
            Value::Global(id) => {
                return match &module.globals[id].kind {
                    GlobalKind::Alias(Operand {
                        value: Value::Global(target),
                        ..
                    }) => self.addresses.get(target).map(|&address| vec![address]),
                    _ => self.addresses.get(&id).map(|&address| vec![address]),
                };
            }
            other => module.constant(other)?,
        };
        Some(match constant {
            Constant::Int(value) => [*value as u64, (*value >> 64) as u64]
                .get(..widths()?.len())?
                .to_vec(),
            Constant::Float(bits) => vec![*bits],
            Constant::Zero | Constant::Undef | Constant::Poison => vec![0; widths()?.len()],
            Constant::Aggregate(members) => members
                .iter()
                .map(|member| self.constant(module, member))
                .collect::<Option<Vec<_>>>()?
                .concat(),
            Constant::Splat(member) => self
                .constant(module, member)?
                .into_iter()
                .cycle()
                .take(widths()?.len())
                .collect(),
            Constant::Bytes(bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
            Constant::Expr(op) => {
                let &[width] = &widths()?[..] else {
                    return None;
                };
                vec![self.expression(module, op, operand)? & low_bits(width)]
            }
            Constant::Other => return None,
        })
    }

    fn expression(&self, module: &Module, op: &Op, whole: &Operand) -> Option<u64> {
        let scalar = |operand: &Operand| {
            self.constant(module, operand)
                .filter(|values| values.len() == 1)
                .map(|values| values[0])
        };
        match op {
            Op::Cast { value, .. } => {
                match (
                    module.types.address_space(value.ty),
                    module.types.address_space(whole.ty),
                ) {
                    (Some(from), Some(to)) => Some(cast_pointer(scalar(value)?, from, to)),
                    _ => scalar(value),
                }
            }
            Op::Binary { op, lhs, rhs } => Some(wavegate_ir::analysis::fold_binary(
                *op,
                scalar(lhs)?.into(),
                scalar(rhs)?.into(),
                module.types.int_bits(lhs.ty)?,
            )? as u64),
            Op::GetElementPtr {
                source,
                base,
                indices,
            } => {
                let (fixed, terms) = super::shape::offsets(module, *source, indices)?;
                let term = |sum: u64, (index, scale): (Operand, u64)| {
                    Some(
                        sum.wrapping_add(
                            (signed(scalar(&index)?, module.types.int_bits(index.ty)?) as u64)
                                .wrapping_mul(scale),
                        ),
                    )
                };
                terms
                    .into_iter()
                    .try_fold(scalar(base)?.wrapping_add(fixed), term)
            }
            _ => None,
        }
    }
}

/// `addrspacecast`. The null pointer of LDS and of the stack is all ones.
pub(crate) fn cast_pointer(pointer: u64, from: u32, to: u32) -> u64 {
    const NULL: u64 = 0xFFFF_FFFF;
    match (from, to) {
        (space::LDS | space::PRIVATE, _) if pointer == NULL => 0,
        (space::LDS, _) => LDS_APERTURE | pointer,
        (space::PRIVATE, _) => STACK_APERTURE | pointer,
        (_, space::LDS | space::PRIVATE) if pointer == 0 => NULL,
        (_, space::LDS | space::PRIVATE) => pointer & NULL,
        _ => pointer,
    }
}

/// The globals that `kernel` leads to, in the order of the module.
fn reached(module: &Module, kernel: GlobalId) -> Vec<GlobalId> {
    let mut found = FxHashSet::default();
    let mut open = vec![kernel];
    while let Some(id) = open.pop() {
        let mut add = |operand: &Operand| module.globals_in(operand, &mut open);
        match &module.globals[id].kind {
            _ if !found.insert(id) => {}
            GlobalKind::Function(function) => function
                .insts
                .values()
                .for_each(|inst| inst.op.for_each_operand(&mut add)),
            GlobalKind::Variable(variable) => variable.initializer.iter().for_each(add),
            GlobalKind::Alias(target) => add(target),
            GlobalKind::Undefined => {}
        }
    }
    module
        .globals
        .keys()
        .filter(|id| found.contains(id))
        .collect()
}
