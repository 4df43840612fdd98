//! Instructions.

use super::attributes::Before;
use super::{Parsed, Parser, Token, stop, unescape_text};
use crate::{
    Atomic, BinaryOp, BlockId, Call, Callee, CastOp, Constant, Flags, FloatPredicate, InlineAsm,
    Inst, IntPredicate, Op, Operand, Ordering, RmwOp, Span, Type, TypeId, Value,
};

const OTHER_OPCODES: &str = "ret br switch indirectbr invoke callbr resume unreachable fneg freeze icmp fcmp select \
    phi extractelement insertelement shufflevector extractvalue insertvalue getelementptr alloca load store \
    atomicrmw cmpxchg fence call tail musttail notail va_arg landingpad";

/// Whether `word` starts an instruction.
pub(super) fn starts_instruction(word: &str) -> bool {
    OTHER_OPCODES.split(' ').any(|opcode| opcode == word)
        || BinaryOp::from_keyword(word).is_some()
        || CastOp::from_keyword(word).is_some()
}

impl Parser<'_> {
    pub(super) fn instruction(&mut self, block: BlockId) -> Parsed<Inst> {
        let start = self.span;
        let name = if self.token == Token::Local {
            self.advance()?
        } else {
            Span::default()
        };
        if !name.is_empty() {
            self.mark(b'=')?;
        }
        if matches!(self.word(), "tail" | "musttail" | "notail") {
            self.advance()?;
        }
        let opcode = self.take(
            Token::Word,
            "an instruction (a block must end in `ret`, `br` or the like)",
        )?;
        let flags = self.flags()?;
        let (op, ty) = self.operation(opcode, flags)?;
        let mut location = None;
        let mut attachments = Vec::new();
        while self.eat(b',')? {
            let attachment = self.attachment()?;
            if self.slice(attachment.name) == "dbg" {
                location = Some(attachment.node)
            } else {
                attachments.push(attachment)
            }
        }
        Ok(Inst {
            op,
            ty,
            flags,
            block,
            span: self.since(start),
            name,
            location,
            attachments: attachments.into(),
        })
    }

    pub(super) fn flags(&mut self) -> Parsed<Flags> {
        let mut flags = Flags::default();
        while let Some(flag) = Flags::from_keyword(self.word()) {
            flags = flags | flag;
            self.advance()?;
        }
        Ok(flags)
    }

    /// Passes a comma, unless an attachment follows it.
    fn more(&mut self) -> Parsed<bool> {
        Ok(self.at(b',') && self.peek().0 != Some(Token::MetadataName) && self.eat(b',')?)
    }

    fn next_operand(&mut self) -> Parsed<Operand> {
        self.mark(b',').and_then(|_| self.typed_operand())
    }

    /// `TYPE a, b`
    fn two_operands(&mut self) -> Parsed<(Operand, Operand)> {
        let lhs = self.typed_operand()?;
        self.mark(b',')?;
        Ok((lhs, self.operand(lhs.ty)?))
    }

    fn trailing<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Box<[T]>> {
        let mut items = Vec::new();
        while self.more()? {
            items.push(item(self)?);
        }
        Ok(items.into())
    }

    /// `element`, or a vector of it as long as `like`.
    fn shaped_like(&mut self, element: TypeId, like: TypeId) -> TypeId {
        match self.module.types[like] {
            Type::Vector { len, scalable, .. } => self.intern(Type::Vector {
                len,
                element,
                scalable,
            }),
            _ => element,
        }
    }

    fn operation(&mut self, opcode: Span, flags: Flags) -> Parsed<(Op, TypeId)> {
        let word = self.slice(opcode);
        if let Some(op) = BinaryOp::from_keyword(word) {
            let (lhs, rhs) = self.two_operands()?;
            return Ok((Op::Binary { op, lhs, rhs }, lhs.ty));
        }
        if let Some(op) = CastOp::from_keyword(word) {
            let value = self.typed_operand()?;
            self.keyword("to")?;
            return Ok((Op::Cast { op, value }, self.ty()?));
        }
        Ok(match word {
            "call" => self.call().map(|(call, ty)| (Op::Call(call.into()), ty))?,
            "fneg" => self
                .typed_operand()
                .map(|value| (Op::FNeg(value), value.ty))?,
            "freeze" => self
                .typed_operand()
                .map(|value| (Op::Freeze(value), value.ty))?,
            "icmp" => {
                let predicate = self.one_of("a condition", IntPredicate::from_keyword)?;
                let (lhs, rhs) = self.two_operands()?;
                (
                    Op::ICmp {
                        predicate,
                        lhs,
                        rhs,
                    },
                    self.shaped_like(TypeId::I1, lhs.ty),
                )
            }
            "fcmp" => {
                let predicate = self.one_of("a condition", FloatPredicate::from_keyword)?;
                let (lhs, rhs) = self.two_operands()?;
                (
                    Op::FCmp {
                        predicate,
                        lhs,
                        rhs,
                    },
                    self.shaped_like(TypeId::I1, lhs.ty),
                )
            }
            "select" | "extractelement" | "insertelement" | "shufflevector" => {
                self.on_elements(opcode)?
            }
            "phi" => self.phi()?,
            "extractvalue" => {
                let aggregate = self.typed_operand()?;
                let indices = self.trailing(Self::number)?;
                let Some(ty) = self.module.types.nested_member(aggregate.ty, &indices) else {
                    return stop(opcode, "these indices name no member of the aggregate");
                };
                (Op::ExtractValue { aggregate, indices }, ty)
            }
            "insertvalue" => {
                let aggregate = self.typed_operand()?;
                let element = self.next_operand()?;
                (
                    Op::InsertValue {
                        aggregate,
                        element,
                        indices: self.trailing(Self::number)?,
                    },
                    aggregate.ty,
                )
            }
            "getelementptr" => {
                let source = self.ty()?;
                let base = self.next_operand()?;
                let indices = self.trailing(Self::typed_operand)?;
                let scalar = self.module.types.scalar(base.ty);
                let vector = indices
                    .iter()
                    .find(|index| self.module.types.vector_len(index.ty).is_some());
                let ty = vector.map_or(base.ty, |index| self.shaped_like(scalar, index.ty));
                (
                    Op::GetElementPtr {
                        source,
                        base,
                        indices,
                    },
                    ty,
                )
            }
            "alloca" => self.alloca()?,
            "load" | "store" | "atomicrmw" | "cmpxchg" | "fence" => self.access(word, flags)?,
            "ret" | "br" | "switch" | "unreachable" => (self.terminator(word)?, TypeId::VOID),
            "va_arg" | "resume" | "indirectbr" | "invoke" | "callbr" | "landingpad" => {
                self.rarity(word)?
            }
            _ => return stop(opcode, format!("`{word}` is not an instruction")),
        })
    }

    fn on_elements(&mut self, opcode: Span) -> Parsed<(Op, TypeId)> {
        let word = self.slice(opcode);
        let a = self.typed_operand()?;
        let b = self.next_operand()?;
        let scalar = self.module.types.scalar(a.ty);
        if word == "extractelement" {
            return Ok((
                Op::ExtractElement {
                    vector: a,
                    index: b,
                },
                scalar,
            ));
        }
        let c = self.next_operand()?;
        let ty = match word {
            "select" => b.ty,
            "insertelement" => a.ty,
            _ => self.shaped_like(scalar, c.ty),
        };
        Op::of_operands(word, &[a, b, c]).map_or_else(
            || stop(opcode, "expected three operands"),
            |op| Ok((op, ty)),
        )
    }

    fn phi(&mut self) -> Parsed<(Op, TypeId)> {
        let ty = self.ty()?;
        let mut incoming = Vec::new();
        while if incoming.is_empty() {
            self.at(b'[')
        } else {
            self.more()?
        } {
            let value = self.mark(b'[').and_then(|_| self.operand(ty))?;
            incoming.push((value, self.mark(b',').and_then(|_| self.block_reference())?));
            self.mark(b']')?;
        }
        Ok((Op::Phi(incoming.into()), ty))
    }

    fn alloca(&mut self) -> Parsed<(Op, TypeId)> {
        let allocated = self.ty()?;
        let mut count = None;
        let mut align = None;
        let mut space = 0;
        while self.more()? {
            match self.word() {
                "align" => align = Some(self.advance().and_then(|_| self.number())?),
                "addrspace" => space = self.address_space()?.unwrap_or(0),
                _ => count = Some(self.typed_operand()?),
            }
        }
        Ok((
            Op::Alloca {
                allocated,
                count,
                align,
            },
            self.intern(Type::Ptr(space)),
        ))
    }

    fn access(&mut self, word: &str, flags: Flags) -> Parsed<(Op, TypeId)> {
        let if_atomic = |parser: &mut Self| {
            flags
                .contains(Flags::ATOMIC)
                .then(|| parser.atomic())
                .transpose()
        };
        Ok(match word {
            "load" => {
                let ty = self.ty()?;
                let ptr = self.next_operand()?;
                let atomic = if_atomic(self)?;
                (
                    Op::Load {
                        ptr,
                        atomic,
                        align: self.align()?,
                    },
                    ty,
                )
            }
            "store" => {
                let value = self.typed_operand()?;
                let ptr = self.next_operand()?;
                let atomic = if_atomic(self)?;
                (
                    Op::Store {
                        value,
                        ptr,
                        atomic,
                        align: self.align()?,
                    },
                    TypeId::VOID,
                )
            }
            "atomicrmw" => {
                let op = self.one_of("an atomic operation", RmwOp::from_keyword)?;
                let ptr = self.typed_operand()?;
                let value = self.next_operand()?;
                let atomic = self.atomic()?;
                (
                    Op::AtomicRmw {
                        op,
                        ptr,
                        value,
                        atomic,
                        align: self.align()?,
                    },
                    value.ty,
                )
            }
            "cmpxchg" => {
                let ptr = self.typed_operand()?;
                let expected = self.next_operand()?;
                let new = self.next_operand()?;
                let atomic = self.atomic()?;
                let failure = self.one_of("an ordering", Ordering::from_keyword)?;
                let ty = self.intern(Type::Struct {
                    name: None,
                    fields: [new.ty, TypeId::I1].into(),
                    packed: false,
                });
                (
                    Op::CmpXchg {
                        ptr,
                        expected,
                        new,
                        atomic,
                        failure,
                        align: self.align()?,
                    },
                    ty,
                )
            }
            _ => (Op::Fence(self.atomic()?), TypeId::VOID),
        })
    }

    fn atomic(&mut self) -> Parsed<Atomic> {
        let mut scope = Span::default();
        if self.eat_word("syncscope")? {
            scope = self.mark(b'(').and_then(|_| self.string())?;
            self.mark(b')')?;
        }
        Ok(Atomic {
            scope,
            ordering: self.one_of("an ordering", Ordering::from_keyword)?,
        })
    }

    fn align(&mut self) -> Parsed<Option<u64>> {
        self.more()?
            .then(|| self.keyword("align").and_then(|_| self.number()))
            .transpose()
    }

    fn label(&mut self) -> Parsed<BlockId> {
        self.keyword("label").and_then(|_| self.block_reference())
    }

    fn terminator(&mut self, word: &str) -> Parsed<Op> {
        Ok(match word {
            "ret" => match self.ty()? {
                TypeId::VOID => Op::Ret(None),
                ty => Op::Ret(Some(self.operand(ty)?)),
            },
            "br" if self.word() == "label" => Op::Br(self.label()?),
            "br" => Op::CondBr {
                condition: self.typed_operand()?,
                if_true: self.mark(b',').and_then(|_| self.label())?,
                if_false: self.mark(b',').and_then(|_| self.label())?,
            },
            "switch" => {
                let value = self.typed_operand()?;
                let default = self.mark(b',').and_then(|_| self.label())?;
                self.mark(b'[')?;
                let mut cases = Vec::new();
                while !self.eat(b']')? {
                    cases.push((
                        self.typed_operand()?,
                        self.mark(b',').and_then(|_| self.label())?,
                    ));
                }
                Op::Switch {
                    value,
                    default,
                    cases: cases.into(),
                }
            }
            _ => Op::Unreachable,
        })
    }

    fn rarity(&mut self, word: &str) -> Parsed<(Op, TypeId)> {
        let opcode = OTHER_OPCODES
            .split(' ')
            .find(|opcode| *opcode == word)
            .unwrap_or_default();
        let mut operands = Vec::new();
        let mut successors = Vec::new();
        let mut ty = TypeId::VOID;
        match word {
            "invoke" | "callbr" => {
                let (call, result) = self.call()?;
                Op::Call(call.into()).for_each_operand(|operand| operands.push(*operand));
                ty = result;
                successors.push(self.keyword("to").and_then(|_| self.label())?);
                if self.eat_word("unwind")? {
                    successors.push(self.label()?);
                }
            }
            "landingpad" => {
                ty = self.ty()?;
                self.eat_word("cleanup")?;
                while self.eat_word("catch")? || self.eat_word("filter")? {
                    operands.push(self.typed_operand()?);
                }
            }
            _ => operands.push(self.typed_operand()?),
        }
        if word == "va_arg" {
            ty = self.mark(b',').and_then(|_| self.ty())?;
        } else if matches!(word, "indirectbr" | "callbr") {
            self.eat(b',').and_then(|_| self.mark(b'['))?;
            successors.extend(self.list(b']', Self::label)?);
        }
        let terminator = !matches!(word, "va_arg" | "landingpad");
        Ok((
            Op::Other {
                opcode,
                operands: operands.into(),
                successors: successors.into(),
                terminator,
            },
            ty,
        ))
    }

    fn call(&mut self) -> Parsed<(Call, TypeId)> {
        let result_attributes = self.attributes(Before::Type)?;
        let space = self
            .written(result_attributes)
            .find(|(name, _)| *name == "addrspace")
            .and_then(|(_, n)| n.parse().ok());
        let written = self.ty()?;
        let callee = if self.word() == "asm" {
            Callee::Asm(self.inline_asm()?.into())
        } else {
            let ty = space.map_or(TypeId::PTR, |space| self.intern(Type::Ptr(space)));
            Callee::Value(self.operand(ty)?)
        };
        self.mark(b'(')?;
        let (arguments, _) = self.parameters(Self::argument)?;
        let (args, arg_syntax): (Vec<Operand>, Vec<_>) = arguments.into_iter().unzip();
        let attributes = self.attributes(Before::Instruction)?;
        let mut bundled = Vec::new();
        if self.eat(b'[')? {
            let bundle = |parser: &mut Self| {
                parser
                    .string()
                    .and_then(|_| parser.mark(b'('))
                    .and_then(|_| parser.list(b')', Self::argument))
            };
            bundled.extend(
                self.list(b']', bundle)?
                    .into_iter()
                    .flatten()
                    .map(|(operand, _)| operand),
            );
        }
        let (function_type, result) = match self.module.types[written] {
            Type::Function { result, .. } => (written, result),
            _ => (
                self.intern(Type::Function {
                    result: written,
                    params: args.iter().map(|arg| arg.ty).collect(),
                    variadic: false,
                }),
                written,
            ),
        };
        let args = args.into();
        let arg_syntax = arg_syntax.into();
        let bundled = bundled.into();
        Ok((
            Call {
                callee,
                args,
                arg_syntax,
                bundled,
                function_type,
                result_attributes,
                attributes,
            },
            result,
        ))
    }

    fn argument(&mut self) -> Parsed<(Operand, (crate::Attributes, Span))> {
        let start = self.span;
        let ty = self.ty()?;
        let (attributes, value) = match self.module.types[ty] {
            Type::Metadata => (
                crate::Attributes::default(),
                Value::Metadata(self.metadata_argument()?),
            ),
            Type::Label => (
                crate::Attributes::default(),
                self.advance()
                    .map(|_| self.add_constant(Constant::Other, ty))?,
            ),
            _ => {
                let attributes = self.attributes(Before::Value)?;
                return Ok((self.operand(ty)?, (attributes, self.since(start))));
            }
        };
        Ok((
            Operand {
                value,
                ty,
                span: self.since(start),
            },
            (attributes, self.since(start)),
        ))
    }

    fn inline_asm(&mut self) -> Parsed<InlineAsm> {
        self.advance()?;
        let mut side_effects = false;
        while matches!(
            self.word(),
            "sideeffect" | "alignstack" | "inteldialect" | "unwind"
        ) {
            side_effects |= self.word() == "sideeffect";
            self.advance()?;
        }
        let template = self.string()?;
        let constraints = self.mark(b',').and_then(|_| self.string())?;
        let [template, constraints] =
            [template, constraints].map(|span| unescape_text(self.slice(span)).into_owned());
        Ok(InlineAsm {
            template,
            constraints,
            side_effects,
        })
    }
}
