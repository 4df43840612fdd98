//! Types.

use super::{MAX_NESTING, Parsed, Parser, Token, stop, too_deep};
use crate::{FloatKind, Span, Type, TypeId};

/// The widest integer that LLVM has.
const MAX_INT_BITS: u32 = 1 << 23;

/// The type that one word spells. A byte type, `b8`, is read as the integer of its width.
fn simple_type(word: &str) -> Option<Type> {
    Some(match word {
        "void" => Type::Void,
        "ptr" => Type::Ptr(0),
        "label" => Type::Label,
        "metadata" => Type::Metadata,
        "token" => Type::Token,
        _ => match word
            .strip_prefix(['i', 'b'])
            .and_then(|bits| bits.parse().ok())
        {
            Some(bits) => Type::Int(bits),
            None => Type::Float(FloatKind::from_keyword(word)?),
        },
    })
}

impl Parser<'_> {
    pub(super) fn word_is_type(&self) -> bool {
        simple_type(self.word()).is_some() || (self.word() == "target" && self.peek().1 == b"(")
    }

    pub(super) fn intern(&mut self, ty: Type) -> TypeId {
        self.module.types.intern(ty)
    }

    pub(super) fn ty(&mut self) -> Parsed<TypeId> {
        let mut ty = match self.word() {
            "i32" => self.advance().map(|_| TypeId::I32)?,
            "float" => self.advance().map(|_| TypeId::F32)?,
            _ => self.base_type()?,
        };
        for _ in 0..MAX_NESTING {
            ty = if self.at(b'*') || (self.word() == "addrspace" && self.peek().1 == b"(") {
                // The typed pointers of older LLVMs are read as LLVM still reads them.
                let space = self.address_space()?.unwrap_or(0);
                self.mark(b'*')?;
                self.intern(Type::Ptr(space))
            } else if self.eat(b'(')? {
                let (params, variadic) = self.nested(|parser| parser.parameters(Self::ty))?;
                self.intern(Type::Function {
                    result: ty,
                    params: params.into(),
                    variadic,
                })
            } else {
                return Ok(ty);
            };
        }
        too_deep(self.span)
    }

    /// A parameter list after its `(`, and whether it ends in `...`.
    pub(super) fn parameters<T>(
        &mut self,
        mut each: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<(Vec<T>, bool)> {
        let items = self.list(b')', |parser| match parser.token {
            Token::Ellipsis => parser.advance().map(|_| None),
            _ => each(parser).map(Some),
        })?;
        let variadic = items.iter().any(Option::is_none);
        Ok((items.into_iter().flatten().collect(), variadic))
    }

    /// An optional `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Parsed<Option<u32>> {
        if !self.eat_word("addrspace")? {
            return Ok(None);
        }
        self.mark(b'(')?;
        let space = match self.current() {
            "\"A\"" => self
                .advance()
                .map(|_| self.module.data_layout.alloca_space)?,
            "\"G\"" => self.advance().map(|_| 1)?,
            "\"P\"" => self.advance().map(|_| 0)?,
            _ => self.number()?,
        };
        self.mark(b')').map(|_| Some(space))
    }

    fn base_type(&mut self) -> Parsed<TypeId> {
        let ty = match (self.token, self.current()) {
            (Token::Local, _) => return self.advance().map(|span| self.named_type(span)),
            (Token::Word, "target") => self.nested(Self::target_type)?,
            (Token::Mark, "{" | "[" | "<") => self.nested(Self::aggregate_type)?,
            _ => match (self.span, self.one_of("a type", simple_type)?) {
                (_, Type::Ptr(_)) => Type::Ptr(self.address_space()?.unwrap_or(0)),
                (span, Type::Int(bits)) if bits == 0 || bits > MAX_INT_BITS => {
                    return stop(span, format!("an integer has 1 to {MAX_INT_BITS} bits"));
                }
                (_, ty) => ty,
            },
        };
        Ok(self.intern(ty))
    }

    pub(super) fn named_type(&mut self, span: Span) -> TypeId {
        let name = self.name(span);
        let types = &mut self.module.types;
        self.named_types
            .entry(name.clone())
            .or_insert_with(|| (types.intern(Type::Opaque(name.into())), Some(span)))
            .0
    }

    pub(super) fn aggregate_type(&mut self) -> Parsed<Type> {
        let start = self.span;
        let is_array = self.eat(b'[')?;
        let packed = !is_array && self.eat(b'<')?;
        if !is_array && self.eat(b'{')? {
            let fields = self.list(b'}', Self::ty)?.into();
            if packed {
                self.mark(b'>')?;
            }
            return Ok(Type::Struct {
                name: None,
                fields,
                packed,
            });
        }
        let scalable = self.eat_word("vscale")? && self.keyword("x").map(|_| true)?;
        let len: u64 = self.number()?;
        self.keyword("x")?;
        let element = self.ty()?;
        self.mark(if is_array { b']' } else { b'>' })?;
        let is_scalar = matches!(
            self.module.types[element],
            Type::Int(_) | Type::Float(_) | Type::Ptr(_)
        );
        match u32::try_from(len) {
            _ if is_array => Ok(Type::Array { len, element }),
            Ok(len @ 1..) if is_scalar => Ok(Type::Vector {
                len,
                element,
                scalable,
            }),
            _ => stop(
                start,
                "a vector has at least one element, of an integer, float or pointer type",
            ),
        }
    }

    fn target_type(&mut self) -> Parsed<Type> {
        self.advance()?;
        self.mark(b'(')?;
        let name = self.string()?;
        let mut types = Vec::new();
        let mut integers = Vec::new();
        while self.eat(b',')? {
            if self.token == Token::Integer {
                integers.push(self.number()?)
            } else {
                types.push(self.ty()?)
            }
        }
        self.mark(b')')?;
        Ok(Type::Target {
            name: self.slice(name).into(),
            types: types.into(),
            integers: integers.into(),
        })
    }
}
