//! The one writer of new IR text: a whole module, or instructions and functions for an existing one.
//!
//! Values carry their types, so a result's type is worked out and a callee is declared from its call.
//!
//! ```
//! use wavegate_ir::BinaryOp;
//! use wavegate_ir::build::{Builder, Header, Ty, Val};
//!
//! let x = Val::local(Ty::I32, "x");
//! let mut builder = Builder::new();
//! builder.define(&Header::new("bits", Ty::I32, &[x.clone()]), |builder| {
//!     let odd = builder.binary(BinaryOp::Or, &x, &Val::i32(1));
//!     let count = builder.call(Ty::I32, "llvm.ctpop.i32", &[&odd]);
//!     builder.ret(Some(&count));
//! });
//! assert!(builder.finish().text().contains("declare i32 @llvm.ctpop.i32(i32)"));
//! ```

mod instructions;
mod value;

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::FxHashMap;

pub use instructions::Synchronization;
use value::comma_separated;
pub use value::{Ty, Val};

use crate::{Inst, Module, quote_name};

/// One line of new text.
#[derive(Clone, Debug)]
pub struct Line {
    /// The text, without indentation or the debug location.
    text: String,
    is_instruction: bool,
    location: Option<Node>,
    /// What was last given to [`Builder::set_origin`]; 0 for a label.
    pub origin: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_instruction {
            f.write_str("  ")?;
        }
        f.write_str(&self.text)?;
        match self.location {
            Some(location) => write!(f, ", !dbg {location}"),
            None => Ok(()),
        }
    }
}

/// A numbered metadata node. It prints as `!7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(pub u32);

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "!{}", self.0)
    }
}

/// The name of a block. It prints as `%loop`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(String);

impl Label {
    /// The block called `name`.
    pub fn new(name: &str) -> Self {
        Self(quote_name(name))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

/// The first line of a function's definition.
#[derive(Clone, Debug)]
pub struct Header {
    /// The name, without its `@`.
    pub name: String,
    /// The type that it returns.
    pub result: Ty,
    /// Each parameter, with its attributes.
    pub params: Vec<(Val, Vec<String>)>,
    /// The linkage and calling convention.
    pub keywords: Vec<&'static str>,
    /// The function attributes, as they are spelt.
    pub attributes: Vec<String>,
    /// Its `DISubprogram`.
    pub subprogram: Option<Node>,
}

impl Header {
    /// A function with external linkage and no attributes.
    pub fn new(name: &str, result: Ty, params: &[Val]) -> Self {
        Self {
            name: name.to_owned(),
            result,
            params: params
                .iter()
                .map(|param| (param.clone(), Vec::new()))
                .collect(),
            keywords: Vec::new(),
            attributes: Vec::new(),
            subprogram: None,
        }
    }

    /// A function that is always inlined, and may hold cross-lane ops.
    pub fn inlined(name: &str, result: Ty, params: &[Val]) -> Self {
        Self {
            keywords: vec!["internal"],
            attributes: vec!["alwaysinline".into(), "convergent".into()],
            ..Self::new(name, result, params)
        }
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("define")?;
        for keyword in &self.keywords {
            write!(f, " {keyword}")?;
        }
        let params = self.params.iter().map(|(param, attributes)| {
            let attributes: String = attributes.iter().flat_map(|each| [each, " "]).collect();
            format!("{} {attributes}{}", param.ty(), param.text())
        });
        let name = quote_name(&self.name);
        write!(f, " {} @{name}({})", self.result, comma_separated(params))?;
        for attribute in &self.attributes {
            write!(f, " {attribute}")?;
        }
        match self.subprogram {
            Some(subprogram) => write!(f, " !dbg {subprogram}"),
            None => Ok(()),
        }
    }
}

/// Writes instructions, functions, variables and metadata.
#[derive(Debug, Default)]
pub struct Builder<'m> {
    /// The module that the text is for, whose globals are not declared again.
    existing: Option<&'m Module>,
    /// The start of every fresh name.
    prefix: String,
    names_made: usize,
    next_result: Option<String>,
    location: Option<Node>,
    origin: u32,
    current_block: Option<Label>,
    /// The instructions of the function that is being defined, or else those for the existing module.
    body: Vec<Line>,
    definitions: Vec<Line>,
    defined: BTreeSet<String>,
    declarations: BTreeSet<String>,
    named_metadata: Vec<String>,
    nodes: Vec<(Node, String)>,
    nodes_by_text: FxHashMap<String, Node>,
}

/// What a [`Builder`] has written at the top level.
#[derive(Clone, Debug)]
pub struct Written {
    /// The functions, variables and other statements, in the order in which they were finished.
    pub definitions: Vec<Line>,
    /// The declaration of every callee that needs one, sorted.
    pub declarations: Vec<String>,
    /// The named metadata, then the numbered nodes.
    pub metadata: Vec<String>,
}

impl Written {
    /// All of it, with the definitions first and an empty line between the parts.
    pub fn text(&self) -> String {
        let mut lines: Vec<String> = self.definitions.iter().map(Line::to_string).collect();
        for part in [&self.declarations, &self.metadata] {
            lines.push(String::new());
            lines.extend_from_slice(part);
        }
        lines.join("\n") + "\n"
    }
}

impl<'m> Builder<'m> {
    /// A builder of a new module.
    pub fn new() -> Self {
        Self {
            prefix: "v".into(),
            ..Self::default()
        }
    }

    /// A builder of text for `module`. Its names start with `stem` and a number that `module` does not use.
    pub fn for_module(module: &'m Module, stem: &str) -> Self {
        let mut number = 0;
        while module.source().contains(&format!("{stem}{number}.")) {
            number += 1;
        }
        Self {
            existing: Some(module),
            prefix: format!("{stem}{number}."),
            ..Self::default()
        }
    }

    /// A name that nothing else has, for a value, a block or a function.
    pub fn fresh_name(&mut self) -> String {
        self.names_made += 1;
        format!("{}{}", self.prefix, self.names_made)
    }

    /// A value with a fresh name: a parameter, or a result that is defined later with [`Self::assign`].
    pub fn fresh_value(&mut self, ty: Ty) -> Val {
        Val::local(ty, &self.fresh_name())
    }

    /// A block with a fresh name.
    pub fn fresh_label(&mut self) -> Label {
        Label::new(&self.fresh_name())
    }

    /// Makes `result` the result of the next instruction that has one.
    pub fn assign(&mut self, result: &Val) -> &mut Self {
        self.next_result = Some(result.text().to_owned());
        self
    }

    /// Gives the instructions from now on this `!dbg` location.
    pub fn set_location(&mut self, location: Option<Node>) {
        self.location = location;
    }

    /// Gives the instructions from now on the `!dbg` location of `inst`, of the existing module.
    pub fn set_location_of(&mut self, inst: &Inst) {
        self.location = self.existing.and_then(|module| location_of(module, inst));
    }

    /// Marks the lines from now on, so that the caller can map them back to its own input.
    pub fn set_origin(&mut self, origin: u32) {
        self.origin = origin;
    }

    /// Starts a block.
    pub fn start_block(&mut self, label: &Label) {
        self.body.push(unindented(format!("{}:", label.0), 0));
        self.current_block = Some(label.clone());
    }

    /// The block that was last started in this function.
    pub fn current_block(&self) -> Option<&Label> {
        self.current_block.as_ref()
    }

    /// Attaches `node` to the last instruction, as `!kind`.
    pub fn attach(&mut self, kind: &str, node: Node) {
        if let Some(line) = self.body.last_mut() {
            line.text += &format!(", !{kind} {node}");
        }
    }

    /// Takes the instructions that were written outside any [`Self::define`], for an [`Editor`](crate::Editor).
    pub fn take_instructions(&mut self) -> Vec<Line> {
        std::mem::take(&mut self.body)
    }

    /// Defines a function, whose instructions `write_body` writes. It may be called in the middle of another.
    pub fn define(&mut self, header: &Header, write_body: impl FnOnce(&mut Self)) {
        self.defined.insert(header.name.clone());
        let first = unindented(format!("{header} {{"), self.origin);
        let outer_body = std::mem::replace(&mut self.body, vec![first]);
        let outer_block = self.current_block.take();
        let outer_location = self.location.take();
        let outer_result = self.next_result.take();
        write_body(self);
        self.definitions.append(&mut self.body);
        self.definitions.push(unindented("}".into(), 0));
        self.body = outer_body;
        self.current_block = outer_block;
        self.location = outer_location;
        self.next_result = outer_result;
    }

    /// Whether this builder has defined, or the existing module has, a global called `name`.
    pub fn has_global(&self, name: &str) -> bool {
        self.defined.contains(name)
            || self
                .existing
                .is_some_and(|module| module.find_global(name).is_some())
    }

    /// Defines a variable with internal linkage, and returns its address.
    pub fn variable(&mut self, name: &str, space: u32, initializer: &Val, align: u32) -> Val {
        let address = Val::global(space, name);
        self.defined.insert(name.to_owned());
        self.statement(format!(
            "{} = internal addrspace({space}) global {initializer}, align {align}",
            address.text()
        ));
        address
    }

    /// Adds a top-level line as it is: a `target triple`, a comment or an empty line.
    pub fn statement(&mut self, text: impl Into<String>) {
        self.definitions.push(unindented(text.into(), self.origin));
    }

    /// The metadata node with this text, which is added if it is new.
    pub fn node(&mut self, text: impl Into<String>) -> Node {
        let text = text.into();
        if let Some(&node) = self.nodes_by_text.get(&text) {
            return node;
        }
        let node = self.next_node();
        self.nodes.push((node, text.clone()));
        self.nodes_by_text.insert(text, node);
        node
    }

    /// The number that the next new node gets, for a node that names itself.
    pub fn next_node(&self) -> Node {
        match self.nodes.last() {
            Some((last, _)) => Node(last.0 + 1),
            None => Node(self.existing.map_or(0, first_free_node)),
        }
    }

    /// Adds `!name = !{nodes}`.
    pub fn named_metadata(&mut self, name: &str, nodes: &[Node]) {
        self.named_metadata
            .push(format!("!{name} = !{{{}}}", comma_separated(nodes)));
    }

    /// All that was written at the top level.
    pub fn finish(self) -> Written {
        let mut metadata = self.named_metadata;
        metadata.extend(
            self.nodes
                .iter()
                .map(|(node, text)| format!("{node} = {text}")),
        );
        Written {
            definitions: self.definitions,
            declarations: self.declarations.into_iter().collect(),
            metadata,
        }
    }

    /// Adds an instruction that has no result.
    fn effect(&mut self, text: String) {
        self.body.push(Line {
            text,
            is_instruction: true,
            location: self.location,
            origin: self.origin,
        });
    }

    /// Adds an instruction whose result has the type `ty`.
    fn value(&mut self, ty: Ty, text: String) -> Val {
        if ty == Ty::Void {
            self.effect(text);
            return Val::poison(ty);
        }
        let result = match self.next_result.take() {
            Some(name) => Val::new(ty, name),
            None => self.fresh_value(ty),
        };
        self.effect(format!("{} = {text}", result.text()));
        result
    }
}

fn unindented(text: String, origin: u32) -> Line {
    Line {
        text,
        is_instruction: false,
        location: None,
        origin,
    }
}

/// The number in `inst`'s `!dbg`. A location that is written in place has none.
fn location_of(module: &Module, inst: &Inst) -> Option<Node> {
    inst.location?;
    let (_, after) = module.text(inst.span).rsplit_once("!dbg")?;
    leading_number(after.trim_start().strip_prefix('!')?).map(Node)
}

fn first_free_node(module: &Module) -> u32 {
    let numbers = module
        .source()
        .split('!')
        .skip(1)
        .filter_map(leading_number);
    numbers.max().map_or(0, |last| last.saturating_add(1))
}

fn leading_number(text: &str) -> Option<u32> {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BinaryOp, CastOp, Editor, IntPredicate, Ordering, parse, space};

    fn assert_valid(text: String) {
        let module = parse(text.clone()).expect(&text);
        assert_eq!(module.verified().err(), None, "{text}");
    }

    #[test]
    fn a_function_with_a_loop_and_a_branch_verifies() {
        let out = Val::local(Ty::Ptr(space::GLOBAL), "out put");
        let mut builder = Builder::new();
        let header = Header::new("k", Ty::Void, std::slice::from_ref(&out));
        builder.define(&header, |builder| {
            let [entry, head, done] = ["entry", "head", "done"].map(Label::new);
            builder.start_block(&entry);
            builder.br(&head);
            builder.start_block(&head);
            let next = builder.fresh_value(Ty::I32);
            let index = builder.phi(Ty::I32, &[(&Val::i32(0), &entry), (&next, &head)]);
            builder
                .assign(&next)
                .binary(BinaryOp::Add, &index, &Val::i32(1));
            let more = builder.icmp(IntPredicate::Ult, &next, &Val::i32(8));
            builder.cond_br(&more, &head, &done);
            builder.start_block(&done);
            builder.when(&more, |builder| {
                let half = builder.cast(CastOp::UiToFp, &index, Ty::F16);
                let pair = builder.pack(Ty::F16, &[half, Val::float(Ty::F16, 0.5)]);
                let twice = builder.shuffle(&pair, &pair, &[1, 0, 3, 2]);
                let at = builder.offset(&out, &index);
                builder.store(&twice, &at, 8);
            });
            builder.fence(Synchronization::new(Ordering::Release, "agent"));
            builder.ret(None);
        });
        assert_valid(builder.finish().text());
    }

    #[test]
    fn an_edit_keeps_the_location_and_declares_only_what_is_new() {
        let text = "declare void @old()\ndefine void @f() {\n  call void @old(), !dbg !4\n  ret void\n}\n\
                    !4 = !DILocation(line: 1, scope: !4)\n";
        let module = parse(text.to_owned()).unwrap();
        let (_, call, _) = module.definitions().next().unwrap().calls().next().unwrap();
        let mut builder = Builder::for_module(&module, "new");
        builder.set_location_of(call);
        builder.call(Ty::Void, "old", &[]);
        builder.call(Ty::I32, "other", &[&Val::bool(true)]);
        assert_eq!(builder.node("!{}"), Node(5));
        let mut editor = Editor::new(&module);
        editor.replace_inst(call, &builder.take_instructions());
        editor.append_written(&builder.finish());
        let edited = editor.finish_without_overlap().unwrap();
        assert!(edited.contains("\n  %new0.1 = call i32 @other(i1 true), !dbg !4\n  ret"));
        assert_valid(edited);
    }
}
