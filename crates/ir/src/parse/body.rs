//! A function's body: its blocks, and the names of its values.

use std::borrow::Cow;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Parsed, Parser, Token, stop, unquote};
use crate::{
    Block, BlockId, Constant, EntityRef, FaultKind, Function, GlobalId, InstId, Span, TypeId, Value,
};

#[derive(PartialEq, Eq, Hash)]
enum Name<'t> {
    Number(u32),
    Text(Cow<'t, str>),
}

impl<'t> Name<'t> {
    fn of(text: &'t str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Text(unquote(text)), Self::Number)
    }
}

#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(BlockId),
}

/// The names of the function that is being read.
#[derive(Default)]
pub(super) struct Scope<'t> {
    pub function: Option<GlobalId>,
    names: FxHashMap<Name<'t>, Local>,
    next_number: u32,
    /// The uses that are resolved at the end. Until then a block is its index here, and a value is a
    /// parameter counted down from `u32::MAX`.
    pending: Vec<Span>,
}

impl<'t> Parser<'t> {
    pub(super) fn local(&mut self) -> Parsed<Value> {
        let span = self.advance()?;
        if let Some(&Local::Value(value)) = self.scope.names.get(&Name::of(&self.slice(span)[1..]))
        {
            return Ok(value);
        }
        Ok(Value::Param(u32::MAX - self.defer(span)))
    }

    /// `%name`, as a block.
    pub(super) fn block_reference(&mut self) -> Parsed<BlockId> {
        self.take(Token::Local, "a block's name")
            .map(|span| BlockId::from_u32(self.defer(span)))
    }

    fn defer(&mut self, span: Span) -> u32 {
        self.scope.pending.push(span);
        self.scope.pending.len() as u32 - 1
    }

    /// Binds `text`, or the next number if it is empty. Returns the number if it is one.
    fn bind(&mut self, text: &'t str, span: Span, local: Local) -> Option<u32> {
        let name = if text.is_empty() {
            Name::Number(self.scope.next_number)
        } else {
            Name::of(text)
        };
        let number = if let Name::Number(number) = name {
            Some(number)
        } else {
            None
        };
        let goes_back = number.is_some_and(|number| number < self.scope.next_number);
        self.scope.next_number = number
            .map_or(0, |number| number.saturating_add(1))
            .max(self.scope.next_number);
        if self.scope.names.insert(name, local).is_some() {
            self.fault(FaultKind::Name, span, format!("`%{text}` is defined twice"));
        } else if goes_back {
            self.fault(
                FaultKind::Name,
                span,
                format!("`%{text}` comes after a value with a higher number"),
            );
        }
        number
    }

    fn bind_value(&mut self, name: Span, value: Value) {
        self.bind(
            self.slice(name).get(1..).unwrap_or_default(),
            name,
            Local::Value(value),
        );
    }

    pub(super) fn body(&mut self, function: &mut Function) -> Parsed<()> {
        // The size of the last function is a fair guess, and a wrong one costs no more than that function did.
        let guess = self.scope.names.len();
        let names = FxHashMap::with_capacity_and_hasher(guess, FxBuildHasher);
        self.scope = Scope {
            function: Some(function.id),
            names,
            ..Scope::default()
        };
        function.insts.reserve(guess);
        for (index, param) in (0..).zip(&function.params) {
            self.bind_value(param.name, Value::Param(index));
        }
        self.mark(b'{')?;
        while function.blocks.is_empty() || !self.at(b'}') {
            if self.word() == "uselistorder" {
                self.skip_line()?
            } else {
                self.block(function)?
            }
        }
        self.advance()?;
        function.insts.shrink_to_fit();
        self.resolve(function)?;
        self.scope.function = None;
        Ok(())
    }

    fn block(&mut self, function: &mut Function) -> Parsed<()> {
        let id = function.blocks.next_key();
        let first = function.insts.next_key();
        let label = if self.token == Token::Label {
            self.advance()?
        } else {
            Span::new(0, 1)
        };
        let label = Span::new(label.start, label.end - 1);
        let number = self.bind(self.slice(label), label, Local::Block(id));
        loop {
            while self.token == Token::DebugRecord {
                self.advance().and_then(|_| self.skip_balanced())?;
            }
            let inst = self.instruction(id)?;
            if inst.ty != TypeId::VOID {
                self.bind_value(inst.name, Value::Inst(function.insts.next_key()));
            } else if !inst.name.is_empty() {
                self.fault(
                    FaultKind::Type,
                    inst.span,
                    "an instruction with no result cannot have a name".into(),
                );
            }
            let is_last = inst.op.is_terminator();
            let last: InstId = function.insts.push(inst);
            if is_last {
                function.blocks.push(Block {
                    label,
                    number,
                    first,
                    last,
                });
                return Ok(());
            }
        }
    }

    fn resolve(&mut self, function: &mut Function) -> Parsed<()> {
        let pending = std::mem::take(&mut self.scope.pending);
        let find = |parser: &Self, span: Span| {
            parser
                .scope
                .names
                .get(&Name::of(&parser.slice(span)[1..]))
                .copied()
        };
        let params = function.params.len() as u32;
        let mut missing_block = None;
        for inst in function.insts.values_mut() {
            inst.op
                .for_each_block_mut(|block| match find(self, pending[block.index()]) {
                    Some(Local::Block(found)) => *block = found,
                    _ => missing_block = missing_block.or(Some(pending[block.index()])),
                });
            inst.op.for_each_operand_mut(|operand| {
                if !matches!(operand.value, Value::Param(index) if index >= params) {
                    return;
                }
                operand.value = match find(self, operand.span) {
                    Some(Local::Value(value)) => value,
                    _ => {
                        self.fault(
                            FaultKind::Name,
                            operand.span,
                            format!("`{}` is never defined", self.slice(operand.span)),
                        );
                        self.add_constant(Constant::Poison, operand.ty)
                    }
                };
            });
        }
        missing_block.map_or(Ok(()), |span| {
            stop(span, format!("there is no block `{}`", self.slice(span)))
        })
    }
}
