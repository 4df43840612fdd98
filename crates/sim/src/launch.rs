//! What a launch asks for, and how its arguments become the kernel's.

use std::time::Instant;

use wavegate_ir::{Function, Module, Type, TypeId, align_up, space};

use crate::decode::shape::put_bits;
use crate::float::Format;
use crate::memory::host::Allocation;

/// How many steps one workgroup may take, unless the launch says otherwise.
pub const DEFAULT_LIMIT: u64 = 100_000_000;
/// The most bytes of arguments. HIP allows 4 KiB.
const MAX_ARGUMENT_BYTES: u64 = 1 << 20;

/// The value of one kernel parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// An address, for a pointer or an `i64`. Zero is the null pointer.
    Address(u64),
    /// An integer, with the LLVM type that the user gave it, if any.
    Int(i128, Option<String>),
    /// A float, likewise.
    Float(f64, Option<String>),
    /// The bytes of a value of any type.
    Bytes(Vec<u8>),
    /// The members of a struct, an array or a vector. Those of nested ones may be listed with the others.
    Members(Vec<Argument>),
}

/// The contents that the host gives a `__device__` or `__constant__` variable.
pub struct Symbol<'a> {
    /// Its name, in the IR or in the source.
    pub name: String,
    /// Its first bytes. If they are writable, they receive what the kernel leaves there.
    pub contents: Allocation<'a>,
}

/// How a launch is watched and ended early.
#[derive(Clone, Copy, Default)]
pub struct Control<'a> {
    /// When the run ends, if it has not.
    pub deadline: Option<Instant>,
    /// Told many times a second, on the launching thread, how many workgroups have ended and of how many.
    /// The run ends if it returns false.
    pub watcher: Option<&'a (dyn Fn(u64, u64) -> bool + Sync)>,
}

/// How many threads run workgroups. The result is the same for any number.
#[derive(Clone, Copy, Debug)]
pub enum Threads {
    /// As many as there is work for, up to this number.
    AtMost(usize),
    /// This number, unless there are fewer workgroups.
    Exactly(usize),
}

/// One launch of a program.
pub struct Launch<'a> {
    /// The number of workgroups.
    pub grid: [u32; 3],
    /// The threads of each.
    pub block: [u32; 3],
    /// Dynamic LDS, in bytes.
    pub lds: u32,
    /// One for each parameter.
    pub arguments: Vec<Argument>,
    /// All that the kernel may access, beside its own variables.
    pub memory: Vec<Allocation<'a>>,
    /// The contents of its variables.
    pub symbols: Vec<Symbol<'a>>,
    /// The only workgroups that run, in this order.
    pub workgroups: Option<Vec<[u32; 3]>>,
    /// Whether to look for more than accesses outside every allocation, traps and endless waits.
    pub finds_hazards: bool,
    /// How many steps one workgroup may take. A step is one operation on one register of a wave.
    pub limit: u64,
    /// How many threads may be used.
    pub threads: Threads,
    /// How it is watched and ended early.
    pub control: Control<'a>,
}

impl Launch<'_> {
    /// A launch with no arguments, on one thread, that looks for hazards.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            lds: 0,
            arguments: Vec::new(),
            memory: Vec::new(),
            symbols: Vec::new(),
            workgroups: None,
            finds_hazards: true,
            limit: DEFAULT_LIMIT,
            threads: Threads::AtMost(1),
            control: Control::default(),
        }
    }
}

/// One parameter of a kernel.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// Its name in the IR, with the `%`; empty if it has none.
    pub name: String,
    /// The type of its value, as LLVM spells it.
    pub type_name: String,
    /// The bytes of its value.
    pub size: u64,
    /// Whether its value is a pointer.
    pub is_pointer: bool,
    pub(crate) ty: TypeId,
    pub(crate) offset: u64,
}

/// Where each parameter lies among the kernel's arguments, and where the last ends.
pub(crate) fn parameter_offsets(module: &Module, kernel: &Function) -> (Vec<u64>, u64) {
    let mut end = 0_u64;
    let offsets = kernel.params.iter().map(|param| {
        let ty = param.pointee.unwrap_or(param.ty);
        let written = module
            .attribute(param.attributes, "align")
            .filter(|_| param.pointee.is_some());
        let written = written.and_then(|align| align.value.trim().parse().ok());
        let start = align_up(
            end,
            written
                .or(module.layout(ty).map(|layout| layout.align))
                .unwrap_or(1),
        );
        end = start.saturating_add(module.size_of(ty));
        start
    });
    (offsets.collect(), end)
}

/// A kernel's parameters.
pub(crate) struct Signature {
    name: String,
    pub parameters: Vec<Parameter>,
    size: u64,
}

impl Signature {
    pub fn new(module: &Module, kernel: &Function) -> Result<Self, String> {
        let (offsets, size) = parameter_offsets(module, kernel);
        if size > MAX_ARGUMENT_BYTES {
            return Err(format!(
                "at most {MAX_ARGUMENT_BYTES} bytes of arguments can be simulated"
            ));
        }
        let parameters = kernel.params.iter().zip(offsets).map(|(param, offset)| {
            let ty = param.pointee.unwrap_or(param.ty);
            Parameter {
                name: module.text(param.name).into(),
                type_name: module.type_name(ty),
                size: module.size_of(ty),
                is_pointer: matches!(module.types[ty], Type::Ptr(_)),
                ty,
                offset,
            }
        });
        Ok(Self {
            name: module.name(kernel.id).into(),
            parameters: parameters.collect(),
            size,
        })
    }

    /// The bytes of the explicit arguments. `is_allocated` says whether a bare integer is a good address.
    pub fn bind(
        &self,
        module: &Module,
        arguments: &[Argument],
        is_allocated: &dyn Fn(u64) -> bool,
    ) -> Result<Vec<u8>, String> {
        if arguments.len() != self.parameters.len() {
            return Err(format!(
                "`{}` takes {} arguments, not {}; {self}",
                self.name,
                self.parameters.len(),
                arguments.len()
            ));
        }
        let mut bytes = vec![0; self.size as usize];
        let binder = Binder {
            module,
            is_allocated,
        };
        for (index, (parameter, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            let own = &mut bytes[parameter.offset as usize..][..parameter.size as usize];
            binder.put(own, parameter.ty, argument).map_err(|why| {
                format!(
                    "argument {index} does not fit the type `{}`: {why}; {self}",
                    parameter.type_name
                )
            })?;
        }
        Ok(bytes)
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parameters: Vec<String> = self
            .parameters
            .iter()
            .map(|each| format!("{} {}", each.type_name, each.name))
            .collect();
        write!(f, "the kernel is {}({})", self.name, parameters.join(", "))
    }
}

struct Binder<'a> {
    module: &'a Module,
    is_allocated: &'a dyn Fn(u64) -> bool,
}

impl Binder<'_> {
    /// Writes `argument` as a value of type `ty` at the start of `bytes`.
    fn put(&self, bytes: &mut [u8], ty: TypeId, argument: &Argument) -> Result<(), String> {
        let layout = self.module.layout(ty).ok_or("that type has no size")?;
        match argument {
            Argument::Bytes(own)
                if (layout.stored()..=layout.size).contains(&(own.len() as u64)) =>
            {
                bytes[..own.len()].copy_from_slice(own);
            }
            Argument::Bytes(own) => {
                return Err(format!(
                    "it has {} bytes, and the type {}",
                    own.len(),
                    layout.size
                ));
            }
            Argument::Members(members) => {
                let mut members = members.iter().peekable();
                self.put_members(bytes, ty, &mut members)?;
                if members.next().is_some() {
                    return Err("it has too many members".into());
                }
            }
            scalar => {
                let value = self.scalar(ty, scalar)?;
                put_bits(bytes, (0, layout.bits.min(64) as u32), value as u64);
                if layout.bits > 64 {
                    put_bits(bytes, (64, layout.bits as u32 - 64), (value >> 64) as u64);
                }
            }
        }
        Ok(())
    }

    fn put_members(
        &self,
        bytes: &mut [u8],
        ty: TypeId,
        members: &mut std::iter::Peekable<std::slice::Iter<Argument>>,
    ) -> Result<(), String> {
        let types = &self.module.types;
        for index in 0..types.member_count(ty).ok_or("it is a struct")? {
            let (Some(member), Some(offset)) =
                (types.member(ty, index), self.module.offset_of(ty, index))
            else {
                break;
            };
            let own = bytes
                .get_mut(offset as usize..)
                .filter(|own| own.len() as u64 >= self.module.size_of(member));
            let own = own.ok_or("give its bytes, since its elements share them")?;
            let is_whole = matches!(
                members.peek(),
                Some(Argument::Members(_) | Argument::Bytes(_))
            );
            if types.member_count(member).is_some() && !is_whole {
                self.put_members(own, member, members)?;
            } else {
                let given = members.next().ok_or("it has too few members")?;
                self.put(own, member, given).map_err(|why| {
                    format!(
                        "for a member of type `{}`, {why}",
                        self.module.type_name(member)
                    )
                })?;
            }
        }
        Ok(())
    }

    fn scalar(&self, ty: TypeId, argument: &Argument) -> Result<u128, String> {
        let is_global = matches!(
            self.module.types[ty],
            Type::Ptr(space::FLAT | space::GLOBAL | space::CONSTANT)
        );
        let encode = |kind, value: f64| {
            Format::of(kind)
                .map(|format| format.encode(value).into())
                .ok_or("give its bytes".into())
        };
        match (&self.module.types[ty], argument) {
            (_, Argument::Int(_, Some(given)) | Argument::Float(_, Some(given)))
                if *given != self.module.type_name(ty) =>
            {
                Err(format!("it is of type `{given}`"))
            }
            (_, &Argument::Address(address)) if is_global || ty == TypeId::I64 => {
                Ok(address.into())
            }
            (_, &Argument::Int(value, None)) if is_global => match u64::try_from(value) {
                Ok(address) if (self.is_allocated)(address) => Ok(address.into()),
                _ => Err(format!("the integer {value} is the address of no array")),
            },
            (&Type::Int(128), &Argument::Int(value, _)) => Ok(value as u128),
            (&Type::Int(bits @ ..=127), &Argument::Int(value, _))
                if value >> (bits - 1) == -1 || value >> bits == 0 =>
            {
                Ok(value as u128)
            }
            (Type::Int(_), Argument::Int(value, _)) => Err(format!("{value} is out of range")),
            (&Type::Float(kind), &Argument::Float(value, _)) => encode(kind, value),
            (&Type::Float(kind), &Argument::Int(value, _)) => encode(kind, value as f64),
            (_, Argument::Address(0)) => Err("it is a null pointer".into()),
            (_, Argument::Address(_)) => Err("it is an array".into()),
            (_, Argument::Float(..)) => Err("it is a float".into()),
            _ => Err("it is an integer".into()),
        }
    }
}
