//! Gives every module variable an address, and fills the memory that a launch provides.

use rustc_hash::{FxHashMap, FxHashSet};
use wavegate_ir::{Constant, GlobalId, GlobalKind, Module, Op, Operand, Value, align_up, space};

use super::shape::cells;
use crate::Launch;
use crate::global::{MAX_ARRAYS, address_of};
use crate::memory::{LDS_APERTURE, STACK_APERTURE};
use crate::program::{low_bits, signed};

/// The largest module variable.
const MAX_VARIABLE_BYTES: u64 = 1 << 28;

pub(crate) struct Image {
    addresses: FxHashMap<GlobalId, u64>,
    /// The functions that the kernel can reach.
    pub functions: Vec<GlobalId>,
    /// The arrays that follow the caller's, with their names.
    pub arrays: Vec<(String, Vec<u8>)>,
    /// Where each LDS variable starts, in order.
    pub lds_starts: Vec<u32>,
    pub lds_bytes: u32,
    pub dispatch: u64,
    pub arguments: u64,
    pub implicit: u64,
}

impl Image {
    pub fn new(module: &Module, launch: &Launch, arguments: &[u64]) -> Result<Self, String> {
        let first = launch.arrays.len();
        let (explicit, implicit_at) = kernel_arguments(module, launch, arguments);
        let mut image = Self {
            addresses: FxHashMap::default(),
            functions: Vec::new(),
            arrays: vec![
                ("the dispatch packet".into(), Vec::new()),
                ("the kernel's arguments".into(), explicit),
            ],
            lds_starts: Vec::new(),
            lds_bytes: 0,
            dispatch: address_of(first),
            arguments: address_of(first + 1),
            implicit: address_of(first + 1) + implicit_at,
        };
        let mut end = 0;
        let mut dynamic = Vec::new();
        let mut variables = Vec::new();
        for id in reached(module, launch.kernel) {
            let (global, GlobalKind::Variable(variable)) =
                (&module.globals[id], &module.globals[id].kind)
            else {
                image.functions.extend(
                    module
                        .function(id)
                        .filter(|function| function.is_definition())
                        .map(|_| id),
                );
                continue;
            };
            let size = module.size_of(variable.ty);
            let align = variable
                .align
                .or(module.layout(variable.ty).map(|layout| layout.align))
                .unwrap_or(1);
            if global.address_space == space::LDS && size == 0 {
                dynamic.push((id, align));
            } else if global.address_space == space::LDS {
                image.addresses.insert(id, align_up(end, align));
                image.lds_starts.push(align_up(end, align) as u32);
                end = align_up(end, align).saturating_add(size);
            } else if let Some(first_value) =
                variable.initializer.filter(|_| size <= MAX_VARIABLE_BYTES)
            {
                image
                    .addresses
                    .insert(id, address_of(first + image.arrays.len()));
                variables.push((id, image.arrays.len(), first_value));
                image
                    .arrays
                    .push((format!("`@{}`", global.name), vec![0; size as usize]));
            }
        }
        end = align_up(end, dynamic.iter().map(|each| each.1).max().unwrap_or(1));
        image.lds_starts.push(end as u32);
        image
            .addresses
            .extend(dynamic.into_iter().map(|(id, _)| (id, end)));
        let total = end.saturating_add(launch.lds.into());
        let most = launch.processor.lds_bytes();
        image.lds_bytes = u32::try_from(total)
            .ok()
            .filter(|total| *total <= most)
            .ok_or(format!(
                "this needs {total} bytes of LDS, and {} has {most}",
                launch.processor
            ))?;
        if first + image.arrays.len() > MAX_ARRAYS {
            return Err(format!(
                "at most {MAX_ARRAYS} arrays and variables can be simulated"
            ));
        }
        image.arrays[0].1 = dispatch_packet(launch, image.lds_bytes, image.arguments);
        for (id, index, first_value) in variables {
            let mut bytes = std::mem::take(&mut image.arrays[index].1);
            if !matches!(
                module.constant(first_value.value),
                Some(Constant::Zero | Constant::Undef | Constant::Poison)
            ) {
                let unknown = || {
                    format!(
                        "the initial value of `@{}` is not simulated",
                        module.name(id)
                    )
                };
                let values = image.constant(module, &first_value).ok_or_else(unknown)?;
                for ((offset, length), value) in cells(module, first_value.ty)
                    .ok_or_else(unknown)?
                    .into_iter()
                    .zip(values)
                {
                    bytes[offset as usize..][..length]
                        .copy_from_slice(&value.to_le_bytes()[..length]);
                }
            }
            image.arrays[index].1 = bytes;
        }
        Ok(image)
    }

    /// The values of the registers of a constant. `undef` and `poison` are zero.
    pub fn constant(&self, module: &Module, operand: &Operand) -> Option<Vec<u64>> {
        let widths = || super::shape::widths(module, operand.ty);
        let constant = match operand.value {
            Value::Global(id) => return self.addresses.get(&id).map(|&address| vec![address]),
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

fn put(bytes: &mut [u8], offset: usize, length: usize, value: u64) {
    bytes[offset..][..length].copy_from_slice(&value.to_le_bytes()[..length]);
}

fn dimensions(launch: &Launch) -> u64 {
    (0..3)
        .rfind(|&axis| launch.grid[axis] > 1 || launch.block[axis] > 1)
        .unwrap_or(0) as u64
        + 1
}

/// HSA's kernel dispatch packet.
fn dispatch_packet(launch: &Launch, lds_bytes: u32, arguments: u64) -> Vec<u8> {
    let mut bytes = vec![0; 64];
    put(&mut bytes, 2, 2, dimensions(launch));
    for axis in 0..3 {
        put(&mut bytes, 4 + 2 * axis, 2, launch.block[axis].into());
        put(
            &mut bytes,
            12 + 4 * axis,
            4,
            u64::from(launch.block[axis]) * u64::from(launch.grid[axis]),
        );
    }
    put(&mut bytes, 28, 4, lds_bytes.into());
    put(&mut bytes, 40, 8, arguments);
    bytes
}

/// The explicit arguments, then the implicit ones of code object version 5, and where those start.
fn kernel_arguments(module: &Module, launch: &Launch, arguments: &[u64]) -> (Vec<u8>, u64) {
    let mut bytes = Vec::new();
    for (param, value) in module
        .function(launch.kernel)
        .iter()
        .flat_map(|kernel| &kernel.params)
        .zip(arguments)
    {
        let size = module.size_of(param.ty).clamp(1, 8);
        bytes.resize(align_up(bytes.len() as u64, size) as usize, 0);
        bytes.extend(&value.to_le_bytes()[..size as usize]);
    }
    let start = bytes.len().next_multiple_of(8);
    bytes.resize(start + 256, 0);
    for axis in 0..3 {
        put(&mut bytes, start + 4 * axis, 4, launch.grid[axis].into());
        put(
            &mut bytes,
            start + 12 + 2 * axis,
            2,
            launch.block[axis].into(),
        );
    }
    put(&mut bytes, start + 64, 2, dimensions(launch));
    put(&mut bytes, start + 120, 4, launch.lds.into());
    (bytes, start as u64)
}
