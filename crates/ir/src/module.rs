//! The module, its globals, and the functions and blocks inside them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::attribute::Entry;
use crate::parse::unescape_text;
use crate::types::keywords;
use crate::{
    Attachment, AttributeGroup, Attributes, Call, ConstId, Constant, DataLayout, Fault, Inst,
    InstId, Layout, LineColumn, LineIndex, MetadataId, MetadataNode, Operand, Span, TypeId, Types,
    Value,
};

/// A parsed module together with its text. To change one, edit the text and parse it again.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) source: String,
    /// `source_filename`
    pub source_filename: Option<StringField>,
    /// `target triple`
    pub triple: Option<StringField>,
    /// `target datalayout`
    pub data_layout_text: Option<StringField>,
    /// The module's data layout; AMD GPUs' own where it gives none.
    pub data_layout: DataLayout,
    /// The strings of `module asm`, in order.
    pub module_asm: Vec<StringField>,
    /// Every type used.
    pub types: Types,
    /// Every constant used.
    pub constants: PrimaryMap<ConstId, Constant>,
    /// Functions, variables and aliases, in the order of their first mention.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Every metadata node.
    pub metadata: PrimaryMap<MetadataId, MetadataNode>,
    /// The attribute groups, by number.
    pub attribute_groups: BTreeMap<u32, AttributeGroup>,
    pub(crate) attribute_entries: Vec<Entry>,
    pub(crate) named_nodes: Vec<(Span, MetadataId)>,
    pub(crate) global_ids: FxHashMap<Box<str>, GlobalId>,
    pub(crate) layouts: SecondaryMap<TypeId, Option<Layout>>,
    /// The faults met while names and literals were resolved.
    pub(crate) faults: Vec<Fault>,
    /// Every fault, once the verifier has run.
    pub(crate) verdict: OnceLock<Vec<Fault>>,
    pub(crate) lines: OnceLock<LineIndex>,
}

/// A quoted string at the top level of a module.
#[derive(Clone, Debug)]
pub struct StringField {
    /// The string, with escapes decoded.
    pub value: String,
    /// Its text, without the quotes.
    pub span: Span,
    /// The whole statement.
    pub statement: Span,
}

impl Module {
    /// The text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The text of `span`.
    pub fn text(&self, span: Span) -> &str {
        &self.source[span.range()]
    }

    /// The text of `span`, with `\XX` escapes decoded.
    pub fn string(&self, span: Span) -> Cow<'_, str> {
        unescape_text(self.text(span))
    }

    /// The index of the text's lines, built on first use.
    pub fn lines(&self) -> &LineIndex {
        self.lines.get_or_init(|| LineIndex::new(&self.source))
    }

    /// The line and column at which `span` starts.
    pub fn position(&self, span: Span) -> LineColumn {
        self.lines().position(&self.source, span.start)
    }

    /// The global called `name`, given without its `@`.
    pub fn find_global(&self, name: &str) -> Option<GlobalId> {
        self.global_ids.get(name).copied()
    }

    /// The function that `id` is.
    pub fn function(&self, id: GlobalId) -> Option<&Function> {
        match &self.globals[id].kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// Every function, declared or defined.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.globals.keys().filter_map(|id| self.function(id))
    }

    /// Every function with a body, in the order of the text.
    pub fn definitions(&self) -> impl Iterator<Item = &Function> {
        let mut defined: Vec<_> = self
            .functions()
            .filter(|function| function.is_definition())
            .collect();
        defined.sort_by_key(|function| self.globals[function.id].span);
        defined.into_iter()
    }

    /// Every kernel with a body, in the order of the text.
    pub fn kernels(&self) -> impl Iterator<Item = &Function> {
        self.definitions().filter(|function| function.is_kernel())
    }

    /// Every global variable.
    pub fn variables(&self) -> impl Iterator<Item = (GlobalId, &Variable)> {
        self.globals
            .iter()
            .filter_map(|(id, global)| match &global.kind {
                GlobalKind::Variable(variable) => Some((id, variable)),
                _ => None,
            })
    }

    /// The name of a global, without its `@`.
    pub fn name(&self, id: GlobalId) -> &str {
        &self.globals[id].name
    }

    /// The name of the function that `call` calls directly.
    pub fn callee_name(&self, call: &Call) -> Option<&str> {
        call.direct_callee().map(|id| self.name(id))
    }

    /// The function that `call` calls, by its own name or an alias's.
    pub fn callee(&self, call: &Call) -> Option<&Function> {
        let mut id = call.direct_callee()?;
        for _ in 0..crate::MAX_NESTING {
            match self.globals[id].kind {
                GlobalKind::Alias(Operand {
                    value: Value::Global(next),
                    ..
                }) => id = next,
                _ => break,
            }
        }
        self.function(id)
    }

    /// The constant that `value` is.
    pub fn constant(&self, value: Value) -> Option<&Constant> {
        match value {
            Value::Const(id) => Some(&self.constants[id]),
            _ => None,
        }
    }

    /// The integer literal that `value` is, zero-extended. Nothing is folded.
    pub fn int(&self, value: Value) -> Option<u128> {
        match self.constant(value)? {
            Constant::Int(int) => Some(*int),
            _ => None,
        }
    }

    /// Adds to `found` the globals that `operand` names, also deep in a constant.
    pub fn globals_in(&self, operand: &Operand, found: &mut Vec<GlobalId>) {
        match (operand.value, self.constant(operand.value)) {
            (Value::Global(id), _) => found.push(id),
            (_, Some(Constant::Aggregate(members))) => members
                .iter()
                .for_each(|member| self.globals_in(member, found)),
            (_, Some(Constant::Splat(member))) => self.globals_in(member, found),
            (_, Some(Constant::Expr(op))) => {
                op.for_each_operand(|inner| self.globals_in(inner, found))
            }
            _ => {}
        }
    }

    /// A type in LLVM's spelling.
    pub fn type_name(&self, ty: TypeId) -> String {
        self.types.display(ty).to_string()
    }
}

/// A function, variable or alias of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct GlobalId(u32);
entity_impl!(GlobalId, "global");

/// Anything named with `@`.
#[derive(Clone, Debug)]
pub struct Global {
    /// The name, decoded and without its `@`.
    pub name: Box<str>,
    /// The name where it is defined or declared, else where it is first used.
    pub name_span: Span,
    /// The whole definition or declaration; empty if there is none.
    pub span: Span,
    /// Who else can see it.
    pub linkage: Linkage,
    /// The address space that its address points into.
    pub address_space: u32,
    /// Its metadata, `!dbg` too.
    pub attachments: Box<[Attachment]>,
    /// What it is.
    pub kind: GlobalKind,
}

/// What a global is.
#[derive(Clone, Debug)]
pub enum GlobalKind {
    /// A function. An intrinsic called without a declaration is one, with a call's type.
    Function(Box<Function>),
    /// A variable or constant.
    Variable(Variable),
    /// An `alias` or `ifunc` of this constant.
    Alias(Operand),
    /// A name that is used and never defined, which is a fault.
    Undefined,
}

keywords! {
    /// How a global links.
    Linkage {
        External = "external", Private = "private", Internal = "internal",
        AvailableExternally = "available_externally", LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr",
        Weak = "weak", WeakOdr = "weak_odr", Common = "common", Appending = "appending", ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether LLVM's optimiser deletes such a global when nothing uses it.
    pub fn is_discardable(self) -> bool {
        matches!(
            self,
            Self::Private
                | Self::Internal
                | Self::AvailableExternally
                | Self::LinkOnce
                | Self::LinkOnceOdr
        )
    }
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The type of its contents.
    pub ty: TypeId,
    /// Its first contents; `None` if it is only declared.
    pub initializer: Option<Operand>,
    /// Whether it is `constant` and not `global`.
    pub constant: bool,
    /// The alignment written.
    pub align: Option<u64>,
    /// Keywords that have no field: visibility, `unnamed_addr`, `externally_initialized`.
    pub qualifiers: Attributes,
}

/// A function. Without blocks it is a declaration.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its entry in [`Module::globals`], which holds its name, linkage and span.
    pub id: GlobalId,
    /// Its function type.
    pub ty: TypeId,
    /// The type it returns.
    pub result: TypeId,
    /// Its parameters.
    pub params: Vec<Param>,
    /// The calling convention (`amdgpu_kernel`, `amdgpu_ps`, `fastcc`), if one is written.
    pub calling_convention: Option<Box<str>>,
    /// What stands before the result type: linkage, visibility, convention, the result's attributes.
    pub result_attributes: Attributes,
    /// What stands after the parameters: function attributes, `align`, `section`, `comdat`.
    pub attributes: Attributes,
    /// From `define` or `declare` to the end of the attributes; empty for an intrinsic that is not declared.
    pub header: Span,
    /// Its blocks, in the order of the text.
    pub blocks: PrimaryMap<BlockId, Block>,
    /// Its instructions, in the order of the text.
    pub insts: PrimaryMap<InstId, Inst>,
}

impl Function {
    /// Whether it has a body.
    pub fn is_definition(&self) -> bool {
        !self.blocks.is_empty()
    }

    /// Whether the host can launch it.
    pub fn is_kernel(&self) -> bool {
        matches!(
            self.calling_convention.as_deref(),
            Some("amdgpu_kernel" | "spir_kernel")
        )
    }

    /// Every call, in the order of the text.
    pub fn calls(&self) -> impl Iterator<Item = (InstId, &Inst, &Call)> {
        self.insts
            .iter()
            .filter_map(|(id, inst)| Some((id, inst, inst.as_call()?)))
    }

    /// The instruction that ends `block`.
    pub fn terminator(&self, block: BlockId) -> &Inst {
        &self.insts[self.blocks[block].last]
    }

    /// The instruction whose result `value` is.
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        match value {
            Value::Inst(id) => Some(&self.insts[id]),
            _ => None,
        }
    }
}

/// A parameter of a function.
#[derive(Clone, Debug)]
pub struct Param {
    /// Its type.
    pub ty: TypeId,
    /// Its name with the `%`; empty if none is written.
    pub name: Span,
    /// Its attributes.
    pub attributes: Attributes,
    /// The type in `byref(...)` or `byval(...)`.
    pub pointee: Option<TypeId>,
    /// All its text.
    pub span: Span,
}

/// A block of one function. Ids rise in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

impl BlockId {
    /// The block at which a function starts.
    pub const ENTRY: Self = Self(0);
}

/// A basic block: a run of instructions, of which the last is the only terminator.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its label, without the colon; empty if none is written.
    pub label: Span,
    /// The number that names it, written or implied; `None` if it has a name.
    pub number: Option<u32>,
    /// Its first instruction.
    pub first: InstId,
    /// Its terminator.
    pub last: InstId,
}

impl Block {
    /// Its instructions, in order.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> + use<> {
        (self.first.as_u32()..=self.last.as_u32()).map(InstId::from_u32)
    }

    /// How an instruction refers to it: `%loop`, `%3`.
    pub fn reference(&self, module: &Module) -> String {
        match self.number {
            Some(number) => format!("%{number}"),
            None => format!("%{}", module.text(self.label)),
        }
    }
}
