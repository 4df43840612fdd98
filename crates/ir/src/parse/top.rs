//! The statements at the top level of a module.

use super::attributes::Before;
use super::{Parsed, Parser, Token, stop, unescape_text};
use crate::{
    AttributeGroup, Attributes, DataLayout, FaultKind, Function, Global, GlobalId, GlobalKind,
    Linkage, Module, Op, Param, PrimaryMap, Span, StringField, Type, Variable, layout,
};

/// Whether `word` starts a statement.
pub(super) fn starts_statement(word: &str) -> bool {
    matches!(
        word,
        "define"
            | "declare"
            | "attributes"
            | "target"
            | "source_filename"
            | "module"
            | "uselistorder"
            | "uselistorder_bb"
    )
}

impl Parser<'_> {
    pub(super) fn module(mut self) -> Parsed<Module> {
        self.advance()?;
        while self.token != Token::End {
            self.statement()?;
        }
        let undefined = self
            .named_types
            .values()
            .filter_map(|entry| entry.1)
            .chain(self.nodes.values().filter_map(|entry| entry.1));
        if let Some(span) = undefined.min() {
            return stop(
                span,
                format!(
                    "`{}` is never defined; the text may be cut short",
                    self.slice(span)
                ),
            );
        }
        self.declare_undefined();
        self.module.layouts = match layout::of_all(&self.module.types) {
            Ok(layouts) => layouts,
            Err(message) => return stop(Span::default(), message),
        };
        Ok(self.module)
    }

    fn statement(&mut self) -> Parsed<()> {
        let start = self.span;
        match (self.token, self.word()) {
            (Token::MetadataNumber, _) => self.node_definition()?,
            (Token::MetadataName, _) => self.named_definition()?,
            (Token::Global, _) => self.variable()?,
            (Token::Local, _) => self.type_definition()?,
            (Token::Comdat | Token::Summary, _) | (_, "uselistorder" | "uselistorder_bb") => {
                self.skip_line()?
            }
            (_, "define" | "declare") => self.function()?,
            (_, "attributes") => self.attribute_group()?,
            (_, "source_filename") => {
                self.advance().and_then(|_| self.mark(b'='))?;
                self.module.source_filename = Some(self.string_field(start)?);
            }
            (_, "module") => {
                self.advance().and_then(|_| self.keyword("asm"))?;
                if self.at(b'(') {
                    self.skip_balanced()?;
                }
                while self.token == Token::String {
                    let field = self.string_field(start)?;
                    self.module.module_asm.push(field);
                }
            }
            (_, "target") => self.target()?,
            _ => {
                return self.expected("LLVM IR: `define`, `declare`, a global, a type or metadata");
            }
        }
        Ok(())
    }

    pub(super) fn skip_line(&mut self) -> Parsed<()> {
        loop {
            self.skip_balanced()?;
            if self.token == Token::End || self.starts_line() {
                return Ok(());
            }
        }
    }

    fn string_field(&mut self, start: Span) -> Parsed<StringField> {
        let span = self.string()?;
        Ok(StringField {
            value: unescape_text(self.slice(span)).into(),
            span,
            statement: self.since(start),
        })
    }

    fn target(&mut self) -> Parsed<()> {
        let start = self.advance()?;
        let is_triple = self.one_of("`triple` or `datalayout`", |word| {
            matches!(word, "triple" | "datalayout").then(|| word == "triple")
        })?;
        self.mark(b'=')?;
        let field = self.string_field(start)?;
        if is_triple {
            self.module.triple = Some(field);
        } else {
            self.module.data_layout = DataLayout::parse(&field.value);
            self.module.data_layout_text = Some(field);
        }
        Ok(())
    }

    fn attribute_group(&mut self) -> Parsed<()> {
        let start = self.advance()?;
        if self.token != Token::Group {
            return self.expected("`#` and a number");
        }
        let number = self.sigil_number()?;
        self.mark(b'=').and_then(|_| self.mark(b'{'))?;
        let attributes = self.attributes(Before::Statement)?;
        self.mark(b'}')?;
        self.module.attribute_groups.insert(
            number,
            AttributeGroup {
                attributes,
                span: self.since(start),
            },
        );
        Ok(())
    }

    fn type_definition(&mut self) -> Parsed<()> {
        let span = self.advance()?;
        self.mark(b'=').and_then(|_| self.keyword("type"))?;
        let name = self.name(span);
        let mut id = self.named_type(span);
        if self.named_types[&name].1.is_none() {
            return stop(
                span,
                format!("the type `{}` is defined twice", self.slice(span)),
            );
        }
        if self.at(b'{') || (self.at(b'<') && self.peek().1 == b"{") {
            if let Type::Struct { fields, packed, .. } = self.aggregate_type()? {
                self.module.types.define(
                    id,
                    Type::Struct {
                        name: Some(name.clone().into()),
                        fields,
                        packed,
                    },
                );
            }
        } else if !self.eat_word("opaque")? {
            id = self.ty()?;
        }
        self.named_types.insert(name, (id, None));
        Ok(())
    }

    /// The global named at `span`, which is added as undefined if it is new.
    pub(super) fn global(&mut self, span: Span) -> GlobalId {
        let mut name = self.name(span);
        if name.is_empty() {
            // A global with an empty name takes the next number.
            name = self.numbered_globals.to_string().into();
        }
        self.module.find_global(&name).unwrap_or_else(|| {
            let id = self.module.globals.push(Global {
                name: name.clone().into(),
                name_span: span,
                span: Span::default(),
                linkage: Linkage::External,
                address_space: 0,
                attachments: Box::default(),
                kind: GlobalKind::Undefined,
            });
            self.module.global_ids.insert(name.into(), id);
            id
        })
    }

    /// Starts the definition of the global named by the current token, whose qualifiers are `qualifiers`.
    fn begin_global(&mut self, span: Span, qualifiers: &[Attributes]) -> GlobalId {
        let id = self.global(span);
        if !matches!(self.module.globals[id].kind, GlobalKind::Undefined) {
            self.fault(
                FaultKind::Name,
                span,
                format!("`{}` is defined or declared twice", self.slice(span)),
            );
        }
        let written = || qualifiers.iter().flat_map(|&list| self.written(list));
        let linkage = written().find_map(|(name, _)| Linkage::from_keyword(name));
        let space = written()
            .find(|(name, _)| *name == "addrspace")
            .map(|(_, value)| value.parse().unwrap_or(1));
        let is_local = written().any(|(name, _)| matches!(name, "internal" | "private"));
        if is_local && written().any(|(name, _)| matches!(name, "hidden" | "protected")) {
            let message = format!(
                "`{}` has local linkage, and so can have no visibility",
                self.slice(span)
            );
            self.fault(FaultKind::Name, span, message);
        }
        if let Ok(number) = self.module.name(id).parse::<u32>() {
            self.numbered_globals = number.saturating_add(1);
        }
        let global = &mut self.module.globals[id];
        global.name_span = span;
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.address_space = space.unwrap_or(0);
        id
    }

    fn variable(&mut self) -> Parsed<()> {
        let start = self.advance()?;
        self.mark(b'=')?;
        let qualifiers = self.attributes(Before::Kind)?;
        let id = self.begin_global(start, &[qualifiers]);
        let word = self.take(Token::Word, "`global` or `constant`")?;
        let ty = self.ty()?;
        let is_declared = self
            .written(qualifiers)
            .any(|(name, _)| matches!(name, "external" | "extern_weak"));
        let mut kind = match self.slice(word) {
            "alias" | "ifunc" => {
                self.mark(b',')?;
                let target = if self.word_is_type() {
                    self.typed_operand()?
                } else {
                    self.operand(crate::TypeId::PTR)?
                };
                self.module.globals[id].address_space =
                    self.module.types.address_space(target.ty).unwrap_or(0);
                GlobalKind::Alias(target)
            }
            word => {
                let initializer = if is_declared {
                    None
                } else {
                    Some(self.operand(ty)?)
                };
                GlobalKind::Variable(Variable {
                    ty,
                    initializer,
                    constant: word == "constant",
                    align: None,
                    qualifiers,
                })
            }
        };
        let mut attachments = Vec::new();
        while self.eat(b',')? {
            match &mut kind {
                _ if self.token == Token::MetadataName => attachments.push(self.attachment()?),
                GlobalKind::Variable(variable) if self.eat_word("align")? => {
                    variable.align = Some(self.number()?)
                }
                _ => drop(self.attributes(Before::Statement)?),
            }
        }
        self.attributes(Before::Statement)?;
        self.finish_global(id, start, attachments, kind);
        Ok(())
    }

    fn finish_global(
        &mut self,
        id: GlobalId,
        start: Span,
        attachments: Vec<crate::Attachment>,
        kind: GlobalKind,
    ) {
        let span = self.since(start);
        let global = &mut self.module.globals[id];
        (global.span, global.attachments, global.kind) = (span, attachments.into(), kind);
    }

    fn function(&mut self) -> Parsed<()> {
        let start = self.advance()?;
        let mut attachments = Vec::new();
        while self.token == Token::MetadataName {
            attachments.push(self.attachment()?);
        }
        let result_attributes = self.attributes(Before::Type)?;
        let result = self.ty()?;
        let name = self.take(Token::Global, "the function's name")?;
        self.mark(b'(')?;
        let (params, variadic) = self.parameters(Self::parameter)?;
        let attributes = self.attributes(Before::Statement)?;
        let id = self.begin_global(name, &[result_attributes, attributes]);
        let is_convention = |word: &&str| {
            word.ends_with("cc")
                || word.starts_with("amdgpu_")
                || word.starts_with("spir_")
                || word.starts_with("ptx_")
        };
        let convention = self
            .written(result_attributes)
            .find_map(|attribute| match attribute {
                ("cc", "91") => Some("amdgpu_kernel"),
                (word, _) => Some(word).filter(is_convention),
            });
        let mut function = Function {
            id,
            calling_convention: convention.map(Into::into),
            ty: self.intern(Type::Function {
                result,
                params: params.iter().map(|param| param.ty).collect(),
                variadic,
            }),
            result,
            params,
            result_attributes,
            attributes,
            header: self.since(start),
            blocks: PrimaryMap::new(),
            insts: PrimaryMap::new(),
        };
        if self.slice(start) == "define" {
            while self.token == Token::MetadataName {
                attachments.push(self.attachment()?);
            }
            self.body(&mut function)?;
        }
        self.finish_global(
            id,
            start,
            attachments,
            GlobalKind::Function(function.into()),
        );
        Ok(())
    }

    fn parameter(&mut self) -> Parsed<Param> {
        let start = self.span;
        let ty = self.ty()?;
        let resume = (self.lexer.clone(), self.token, self.span);
        let attributes = self.attributes(Before::Value)?;
        let mut pointee = None;
        if self
            .written(attributes)
            .any(|(name, _)| matches!(name, "byref" | "byval"))
        {
            let end = (self.lexer.clone(), self.token, self.span);
            let previous_end = self.previous_end;
            (self.lexer, self.token, self.span) = resume;
            while !matches!(self.word(), "byref" | "byval") && self.span.start < previous_end {
                self.advance()?;
            }
            pointee = Some(
                self.advance()
                    .and_then(|_| self.mark(b'('))
                    .and_then(|_| self.ty())?,
            );
            ((self.lexer, self.token, self.span), self.previous_end) = (end, previous_end);
        }
        let name = if self.token == Token::Local {
            self.advance()?
        } else {
            Span::default()
        };
        Ok(Param {
            ty,
            name,
            attributes,
            pointee,
            span: self.since(start),
        })
    }

    /// Declares each intrinsic that is only called, as LLVM does. Any other undefined name is a fault.
    fn declare_undefined(&mut self) {
        let is_undefined =
            |module: &Module, id| matches!(module.globals[id].kind, GlobalKind::Undefined);
        let undefined: Vec<GlobalId> = self
            .module
            .globals
            .keys()
            .filter(|&id| is_undefined(&self.module, id))
            .collect();
        let mut called = rustc_hash::FxHashMap::default();
        for inst in self
            .module
            .functions()
            .flat_map(|function| function.insts.values())
            .take_while(|_| !undefined.is_empty())
        {
            if let Op::Call(call) = &inst.op {
                called.extend(
                    call.direct_callee()
                        .map(|id| (id, (call.function_type, inst.ty))),
                );
            }
        }
        for id in undefined {
            let span = self.module.globals[id].name_span;
            let Some(&(ty, result)) = called
                .get(&id)
                .filter(|_| self.module.name(id).starts_with("llvm."))
            else {
                self.fault(
                    FaultKind::Name,
                    span,
                    format!("`{}` is neither defined nor declared", self.slice(span)),
                );
                continue;
            };
            self.module.globals[id].kind = GlobalKind::Function(Box::new(Function {
                id,
                ty,
                result,
                params: Vec::new(),
                calling_convention: None,
                result_attributes: Attributes::default(),
                attributes: Attributes::default(),
                header: Span::default(),
                blocks: PrimaryMap::new(),
                insts: PrimaryMap::new(),
            }));
        }
    }
}
