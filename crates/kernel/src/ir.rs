//! A kernel in memory: parameters, then a tree of regions of ops.
//!
//! An op is a name with operands and attributes, whether or not this version knows the name, so
//! any text can be held and written back. Nothing here is known to be valid until it is verified.

use wavegate_swizzle::Swizzle;

use crate::attr::{Attr, Attrs};
use crate::decl::Decl;
use crate::types::Type;

/// How deep regions may nest. Every walk recurses, and clang stops at 256 brackets.
pub const MAX_NESTING: usize = 100;

/// A value of one [`Kernel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    fn index(self) -> usize {
        self.0 as usize
    }
}

/// What is known of a value from its definition, beyond its type.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Role {
    Plain,
    /// An integer constant.
    Constant(i128),
    /// A buffer descriptor.
    Descriptor,
    /// A swizzled tile or a view of one, with the allocation that it belongs to.
    Tile(TileRole),
    /// The result of an unknown op, which may be any of the above.
    Unknown,
}

impl Role {
    /// What a message calls a value of this role and type.
    pub fn describe(&self, ty: &Type) -> String {
        match self {
            Self::Descriptor if *ty == Type::DESCRIPTOR => "a buffer descriptor".into(),
            Self::Tile(_) if matches!(ty, Type::Smem(..)) => "a swizzled tile".into(),
            _ => ty.to_string(),
        }
    }
}

/// The allocation behind a tile, and the layout that its author asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TileRole {
    pub allocation: Value,
    pub swizzle: Swizzle,
    pub is_pinned: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ValueData {
    /// With its `%`.
    pub name: String,
    pub ty: Type,
    pub role: Role,
}

/// A kernel parameter.
#[derive(Clone, Debug)]
pub(crate) struct Param {
    pub value: Value,
    pub attrs: Attrs,
    pub line: u32,
}

/// One operation.
#[derive(Clone, Debug, Default)]
pub(crate) struct Op {
    pub name: String,
    /// The declaration of that name, if there is one.
    pub decl: Option<&'static Decl>,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub attrs: Attrs,
    /// Where the author wrote it: free text, usually `file:line:column`.
    pub loc: Option<String>,
    pub regions: Vec<Region>,
    /// Its line in the text that it was read from; 0 if it was built.
    pub line: u32,
}

/// A sequence of ops that another op runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub label: String,
    /// A loop's induction variable, then its carried values.
    pub args: Vec<Value>,
    pub ops: Vec<Op>,
}

impl Region {
    /// Visits every op, each before those inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        for op in &self.ops {
            visit(op);
            op.regions.iter().for_each(|region| region.walk(visit));
        }
    }
}

/// One kernel. It names no target: that is chosen when it is lowered.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) attrs: Attrs,
    pub(crate) params: Vec<Param>,
    pub(crate) body: Region,
    pub(crate) values: Vec<ValueData>,
    /// The file that it was read from, and the line of `kernel @`; empty and 0 if it was built.
    pub(crate) file: String,
    pub(crate) line: u32,
}

impl Kernel {
    /// The name of its symbol.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The type of one of its values.
    pub fn type_of(&self, value: Value) -> &Type {
        &self.data(value).ty
    }

    /// The name of one of its values, with its `%`.
    pub fn name_of(&self, value: Value) -> &str {
        &self.data(value).name
    }

    pub(crate) fn role_of(&self, value: Value) -> &Role {
        &self.data(value).role
    }

    fn data(&self, value: Value) -> &ValueData {
        &self.values[value.index()]
    }

    /// The most threads that a workgroup may have.
    pub fn max_workgroup_size(&self) -> u32 {
        let stated = self.attrs.get("max_workgroup_size").and_then(Attr::int);
        stated.and_then(|size| size.try_into().ok()).unwrap_or(256)
    }

    /// The integers of one of its attributes, which is one or a list.
    pub(crate) fn numbers(&self, key: &str) -> Vec<i128> {
        self.attrs
            .get(key)
            .into_iter()
            .flat_map(|attr| std::iter::once(attr).chain(attr.items()))
            .filter_map(Attr::int)
            .collect()
    }

    /// The fewest and the most AGPRs that it asks for. rocKE writes them as a list, as text, or as one number.
    pub(crate) fn agpr_alloc(&self) -> Option<[u16; 2]> {
        let counts: Option<Vec<u16>> = match self.attrs.get("agpr_alloc")? {
            Attr::Text(text) => text
                .split(',')
                .map(|count| count.trim().parse().ok())
                .collect(),
            Attr::List(items) => items
                .iter()
                .map(|item| item.int()?.try_into().ok())
                .collect(),
            other => Some(vec![other.int()?.try_into().ok()?; 2]),
        };
        counts?
            .try_into()
            .ok()
            .filter(|[least, most]: &[u16; 2]| least <= most)
    }

    pub(crate) fn new_value(&mut self, name: String, ty: Type) -> Value {
        let value = Value(self.values.len() as u32);
        self.values.push(ValueData {
            name,
            ty,
            role: Role::Plain,
        });
        value
    }

    /// Records what the results of `op` are, for the ops that use them.
    pub(crate) fn assign_roles(&mut self, op: &Op) {
        for &result in &op.results {
            let role = op.decl.map_or(Role::Unknown, |decl| (decl.role)(self, op));
            self.values[result.index()].role = role;
        }
    }
}
