//! Operands: names, literals and constant expressions.

use half::{bf16, f16};

use super::{Parsed, Parser, Token, stop, unescape};
use crate::{
    BinaryOp, CastOp, Constant, FaultKind, FloatKind, Op, Operand, Span, Type, TypeId, Value,
    truncate,
};

/// Whether `word` starts a constant, and so ends the attributes before one.
pub(super) fn starts_constant(word: &str) -> bool {
    let is_literal = matches!(
        word,
        "true"
            | "false"
            | "null"
            | "none"
            | "undef"
            | "poison"
            | "zeroinitializer"
            | "splat"
            | "c"
            | "asm"
            | "blockaddress"
            | "dso_local_equivalent"
            | "no_cfi"
            | "ptrauth"
            | "inf"
            | "nan"
            | "qnan"
            | "snan"
    );
    is_literal || is_expression(word) || word.get(1..3) == Some("0x")
}

fn is_expression(word: &str) -> bool {
    matches!(
        word,
        "getelementptr"
            | "icmp"
            | "fcmp"
            | "select"
            | "extractelement"
            | "insertelement"
            | "shufflevector"
    ) || CastOp::from_keyword(word).is_some()
        || BinaryOp::from_keyword(word).is_some()
}

impl Parser<'_> {
    pub(super) fn typed_operand(&mut self) -> Parsed<Operand> {
        let ty = self.ty()?;
        self.operand(ty)
    }

    /// A value whose type has been read.
    pub(super) fn operand(&mut self, ty: TypeId) -> Parsed<Operand> {
        let start = self.span;
        let value = match self.token {
            Token::Local if self.depth == 0 && self.scope.function.is_some() => self.local()?,
            Token::Global => Value::Global(self.advance().map(|span| self.global(span))?),
            _ => {
                let constant = self.constant(ty)?;
                if !self.fits(&constant, ty) {
                    let text = self.slice(self.since(start));
                    let name = self.module.type_name(ty);
                    let text: String = text.chars().take(40).collect();
                    self.fault(
                        FaultKind::Type,
                        start,
                        format!("`{text}` is not a constant of type `{name}`"),
                    );
                    self.add_constant(Constant::Poison, ty)
                } else {
                    self.add_constant(constant, ty)
                }
            }
        };
        Ok(Operand {
            value,
            ty,
            span: self.since(start),
        })
    }

    pub(super) fn add_constant(&mut self, constant: Constant, ty: TypeId) -> Value {
        let key = match constant {
            Constant::Int(value) => (ty, 0, value),
            Constant::Float(bits) => (ty, 1, bits.into()),
            Constant::Zero => (ty, 2, 0),
            Constant::Undef => (ty, 3, 0),
            Constant::Poison => (ty, 4, 0),
            _ => return Value::Const(self.module.constants.push(constant)),
        };
        Value::Const(
            *self
                .scalars
                .entry(key)
                .or_insert_with(|| self.module.constants.push(constant)),
        )
    }

    fn fits(&self, constant: &Constant, ty: TypeId) -> bool {
        let types = &self.module.types;
        match (constant, &types[ty]) {
            // An identified struct may get its body later in the text.
            (_, Type::Opaque(_)) => true,
            (Constant::Int(_), ty) => matches!(ty, Type::Int(_)),
            (Constant::Float(_), ty) => matches!(ty, Type::Float(_)),
            (Constant::Splat(element), _) => {
                types.vector_len(ty).is_some() && types.scalar(ty) == element.ty
            }
            (Constant::Bytes(bytes), ty) => {
                *ty == Type::Array {
                    len: bytes.len() as u64,
                    element: TypeId::I8,
                }
            }
            (Constant::Aggregate(members), _) => {
                types.member_count(ty) == Some(members.len() as u64)
                    && (0..)
                        .zip(members)
                        .all(|(index, member)| types.member(ty, index) == Some(member.ty))
            }
            _ => true,
        }
    }

    fn constant(&mut self, ty: TypeId) -> Parsed<Constant> {
        let text = self.current();
        let simple = match (self.token, text) {
            (Token::Integer, _) => self.integer(text, 10, ty),
            (Token::Float, _) | (Token::Word, "inf" | "nan" | "qnan" | "snan") => {
                return self.float(ty);
            }
            (Token::Word, "true") => Constant::Int(1),
            (Token::Word, "false") => Constant::Int(0),
            (Token::Word, "undef") => Constant::Undef,
            (Token::Word, "poison") => Constant::Poison,
            (Token::Word, "null" | "none" | "zeroinitializer") => match self.module.types[ty] {
                Type::Int(_) => Constant::Int(0),
                Type::Float(kind) if kind.bits() <= 64 => Constant::Float(0),
                _ => Constant::Zero,
            },
            (Token::Word, _) if text.starts_with("f0x") => return self.float(ty),
            (Token::Word, _) if text.starts_with("u0x") || text.starts_with("s0x") => {
                self.integer(&text[3..], 16, ty)
            }
            _ => return self.nested(Self::compound),
        };
        self.advance().map(|_| simple)
    }

    fn integer(&self, text: &str, radix: u32, ty: TypeId) -> Constant {
        let magnitude = u128::from_str_radix(text.trim_start_matches('-'), radix);
        let value = magnitude.map(|value| {
            if text.starts_with('-') {
                value.wrapping_neg()
            } else {
                value
            }
        });
        match (value, &self.module.types[ty]) {
            (Ok(value), &Type::Int(bits)) if bits <= 128 || !text.starts_with('-') => {
                Constant::Int(truncate(value, bits))
            }
            (_, Type::Int(_)) => Constant::Other,
            _ => Constant::Int(0),
        }
    }

    fn float(&mut self, ty: TypeId) -> Parsed<Constant> {
        let span = self.advance()?;
        let text = self.slice(span);
        let magnitude = text.trim_start_matches(['-', '+']);
        if magnitude.ends_with("nan") && self.at(b'(') {
            self.skip_balanced()?;
        }
        let kind = match self.module.types[ty] {
            Type::Float(kind) if kind.bits() > 64 => return Ok(Constant::Other),
            Type::Float(kind) => kind,
            _ => return Ok(Constant::Float(0)),
        };
        let malformed = || stop(span, "this is not a floating-point number of its type");
        let hex = |digits: &str| u64::from_str_radix(digits, 16).ok();
        if let Some(digits) = ["f0x", "0xH", "0xR"]
            .iter()
            .find_map(|prefix| text.strip_prefix(prefix))
        {
            return hex(digits).map_or_else(malformed, |bits| {
                Ok(Constant::Float(truncate(bits.into(), kind.bits()) as u64))
            });
        }
        let value = match magnitude.strip_prefix("0x") {
            Some(digits) if digits.contains('.') => hex_float(digits),
            Some(digits) => hex(digits).map(f64::from_bits),
            None if magnitude.ends_with("nan") => Some(f64::NAN),
            None => magnitude.parse().ok(),
        };
        let Some(value) = value.map(|value| if text.starts_with('-') { -value } else { value })
        else {
            return malformed();
        };
        Ok(Constant::Float(match kind {
            FloatKind::Half => f16::from_f64(value).to_bits().into(),
            FloatKind::BFloat => bf16::from_f64(value).to_bits().into(),
            FloatKind::Float => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }))
    }

    fn compound(&mut self) -> Parsed<Constant> {
        let members = |parser: &mut Self, close| {
            Ok(Constant::Aggregate(
                parser.list(close, Self::typed_operand)?.into(),
            ))
        };
        if self.eat(b'<')? {
            if !self.eat(b'{')? {
                return members(self, b'>');
            }
            let packed = members(self, b'}')?;
            return self.mark(b'>').map(|_| packed);
        }
        match self.current() {
            "[" => self.advance().and_then(|_| members(self, b']')),
            "{" => self.advance().and_then(|_| members(self, b'}')),
            "c" => {
                let span = self.advance().and_then(|_| self.string())?;
                Ok(Constant::Bytes(unescape(self.slice(span)).into()))
            }
            "splat" => {
                self.advance().and_then(|_| self.mark(b'('))?;
                let element = self.typed_operand()?;
                self.mark(b')').map(|_| Constant::Splat(element))
            }
            "blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth" => self
                .advance()
                .and_then(|_| self.skip_balanced())
                .map(|()| Constant::Other),
            word if is_expression(word) => self.expression().map(|op| Constant::Expr(op.into())),
            _ => self.expected("a value"),
        }
    }

    /// A constant expression: an opcode, then typed operands in parentheses.
    fn expression(&mut self) -> Parsed<Op> {
        let start = self.advance()?;
        let opcode = self.slice(start);
        self.flags()?;
        let predicate = if opcode.ends_with("cmp") {
            self.advance()?
        } else {
            Span::default()
        };
        if self.eat_word("inrange")? {
            self.skip_balanced()?;
        }
        self.mark(b'(')?;
        if let Some(op) = CastOp::from_keyword(opcode) {
            let value = self.typed_operand()?;
            self.keyword("to").and_then(|_| self.ty())?;
            return self.mark(b')').map(|_| Op::Cast { op, value });
        }
        let source = if opcode == "getelementptr" {
            Some(self.ty()?)
        } else {
            None
        };
        if source.is_some() {
            self.mark(b',')?;
        }
        let operands = self.list(b')', |parser| {
            parser
                .eat_word("inrange")
                .and_then(|_| parser.typed_operand())
        })?;
        let predicate = self.slice(predicate);
        let op = match (opcode, &operands[..], source) {
            (_, [base, indices @ ..], Some(source)) => Some(Op::GetElementPtr {
                source,
                base: *base,
                indices: indices.into(),
            }),
            ("icmp", &[lhs, rhs], _) => {
                crate::IntPredicate::from_keyword(predicate).map(|predicate| Op::ICmp {
                    predicate,
                    lhs,
                    rhs,
                })
            }
            ("fcmp", &[lhs, rhs], _) => {
                crate::FloatPredicate::from_keyword(predicate).map(|predicate| Op::FCmp {
                    predicate,
                    lhs,
                    rhs,
                })
            }
            _ => match (BinaryOp::from_keyword(opcode), &operands[..]) {
                (Some(op), &[lhs, rhs]) => Some(Op::Binary { op, lhs, rhs }),
                _ => Op::of_operands(opcode, &operands),
            },
        };
        op.map_or_else(
            || stop(start, format!("these are not the operands of `{opcode}`")),
            Ok,
        )
    }
}

/// `1.8p3`, without its `0x`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.')?;
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    Some(
        mantissa as f64
            * 2_f64.powi(
                exponent
                    .parse::<i32>()
                    .ok()?
                    .checked_sub(4 * fraction.len() as i32)?,
            ),
    )
}
