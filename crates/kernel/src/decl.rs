//! The declaration of one op.
//!
//! Operands are `name: pattern`, and `name*` takes any number. Results are patterns, or `pattern ~ usual`
//! where the builder has a usual choice; `*` leaves them to the op's rule. See [`crate::pattern`].
//!
//! An attribute is `name: kind`, `name: kind = default` or the optional `name?: kind`. A kind is `bool`,
//! `text`, `number`, `pair` (of integers), `any`, a range `1..8`, or choices `a|b`. A kind such as `=count(result)` repeats what
//! the types say: the builder writes it and the verifier compares it. With `~` in place of `=` it is not compared.

use std::fmt;

use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;

use crate::attr::Attr;
use crate::fault::KernelResult;
use crate::ir::{Kernel, Op, Role, Value};
use crate::lower::{Lowering, Site, Val};
use crate::types::Type;

type Lower = Box<dyn Fn(&Lowering, &Site) -> Vec<Val> + Send + Sync>;

pub(crate) struct Decl {
    pub name: &'static str,
    pub doc: &'static str,
    pub operands: Vec<OperandDecl>,
    pub results: Vec<&'static str>,
    pub attrs: Vec<AttrDecl>,
    /// The labels of its regions.
    pub regions: &'static [&'static str],
    /// Whether it only computes its results, so that it may be left out where they are not used.
    pub is_pure: bool,
    /// Whether it may store or carry an operand, so that the value can turn up again anywhere.
    pub keeps_operands: bool,
    /// Whether it is a direct copy, which writes LDS some time after it has run.
    pub is_copy: bool,
    /// The intrinsic whose entry in the table says where the op works.
    pub requires: Option<&'static str>,
    /// Why it is never lowered.
    pub refusal: Option<&'static str>,
    /// What the patterns cannot say. It runs only once they hold.
    pub rule: fn(&View) -> KernelResult,
    /// What its results are. It runs before the op is verified.
    pub role: fn(&Kernel, &Op) -> Role,
    pub lower: Lower,
}

pub(crate) struct OperandDecl {
    pub name: &'static str,
    pub pattern: &'static str,
    pub is_variadic: bool,
}

pub(crate) struct AttrDecl {
    pub name: &'static str,
    pub kind: &'static str,
    pub default: Option<Attr>,
    pub is_optional: bool,
}

impl AttrDecl {
    /// What it repeats, such as `count(result)`.
    pub fn echo(&self) -> Option<&'static str> {
        self.kind.strip_prefix(['=', '~'])
    }
}

fn items(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split_terminator(", ")
}

fn named(item: &'static str) -> (&'static str, &'static str) {
    item.split_once(": ")
        .expect("a declaration names each operand and attribute")
}

/// Starts the declaration of an op.
pub(crate) fn op(
    name: &'static str,
    operands: &'static str,
    results: &'static str,
    doc: &'static str,
) -> Decl {
    let operand = |(name, pattern): (&'static str, _)| OperandDecl {
        name: name.trim_end_matches('*'),
        pattern,
        is_variadic: name.ends_with('*'),
    };
    Decl {
        name,
        doc,
        operands: items(operands).map(named).map(operand).collect(),
        results: items(results).collect(),
        attrs: Vec::new(),
        regions: &[],
        is_pure: false,
        keeps_operands: items(operands).any(|operand| operand.starts_with("value")),
        is_copy: false,
        requires: None,
        refusal: None,
        rule: |_| Ok(()),
        role: |_, _| Role::Plain,
        lower: Box::new(|_, _| Vec::new()),
    }
}

impl Decl {
    pub fn attrs(mut self, list: &'static str) -> Self {
        self.attrs
            .extend(items(list).map(named).map(|(name, rest)| {
                let (kind, default) = rest
                    .split_once(" = ")
                    .map_or((rest, None), |(kind, default)| (kind, Some(default)));
                let literal = |word: &str| {
                    word.parse()
                        .map(Attr::Int)
                        .or(word.parse().map(Attr::Bool))
                        .unwrap_or(word.into())
                };
                AttrDecl {
                    name: name.trim_end_matches('?'),
                    kind,
                    default: default.map(literal),
                    is_optional: name.ends_with('?'),
                }
            }));
        self
    }

    pub fn regions(self, regions: &'static [&'static str]) -> Self {
        Self { regions, ..self }
    }

    pub fn requires(self, intrinsic: &'static str) -> Self {
        Self {
            requires: Some(intrinsic),
            ..self
        }
    }

    pub fn keeps_operands(self) -> Self {
        Self {
            keeps_operands: true,
            ..self
        }
    }

    pub fn copies(self) -> Self {
        Self {
            is_copy: true,
            ..self
        }
    }

    /// Ends the declaration of an op whose meaning rocKE leaves open. It is read and verified, and never lowered.
    pub fn refused(self, reason: &'static str, help: &'static str) -> Self {
        let decl = self.values(move |lowering, site| {
            let message = format!("its meaning is open: {reason}");
            lowering.fail(Diagnostic::error(codes::UNSUPPORTED_OP, message).with_help(help));
            site.results.iter().map(|&ty| Val::zero(ty)).collect()
        });
        Self {
            refusal: Some(reason),
            ..decl
        }
    }

    pub fn rule(self, rule: fn(&View) -> KernelResult) -> Self {
        Self { rule, ..self }
    }

    pub fn role(self, role: fn(&Kernel, &Op) -> Role) -> Self {
        Self { role, ..self }
    }

    /// Ends the declaration of an op that computes one value from its operands alone.
    pub fn pure(self, lower: impl Fn(&Lowering, &Site) -> Val + Send + Sync + 'static) -> Self {
        Self {
            is_pure: true,
            ..self.value(lower)
        }
    }

    /// Ends the declaration of an op whose one result depends on memory or on other lanes.
    pub fn value(self, lower: impl Fn(&Lowering, &Site) -> Val + Send + Sync + 'static) -> Self {
        self.values(move |lowering, site| vec![lower(lowering, site)])
    }

    /// Ends the declaration of an op with no result.
    pub fn effect<T>(self, lower: impl Fn(&Lowering, &Site) -> T + Send + Sync + 'static) -> Self {
        self.values(move |lowering, site| {
            lower(lowering, site);
            Vec::new()
        })
    }

    /// Ends the declaration of any op.
    pub fn values(
        self,
        lower: impl Fn(&Lowering, &Site) -> Vec<Val> + Send + Sync + 'static,
    ) -> Self {
        Self {
            lower: Box::new(lower),
            ..self
        }
    }

    /// The declaration of each of `count` operands, or `None` if the op cannot have that many.
    pub fn spread(&self, count: usize) -> Option<impl Iterator<Item = &OperandDecl>> {
        let fixed = self
            .operands
            .iter()
            .filter(|operand| !operand.is_variadic)
            .count();
        let more = count
            .checked_sub(fixed)
            .filter(|&more| more == 0 || fixed < self.operands.len())?;
        Some(self.operands.iter().flat_map(move |operand| {
            std::iter::repeat_n(operand, if operand.is_variadic { more } else { 1 })
        }))
    }
}

impl fmt::Debug for Decl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An op whose counts are those of its declaration.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub kernel: &'a Kernel,
    pub op: &'a Op,
    pub decl: &'static Decl,
}

impl<'a> View<'a> {
    /// The operands of this name; `result` names the results.
    pub fn values(&self, name: &str) -> &'a [Value] {
        let Some(position) = self
            .decl
            .operands
            .iter()
            .position(|operand| operand.name == name)
        else {
            return &self.op.results;
        };
        let variadic = self
            .decl
            .operands
            .iter()
            .position(|operand| operand.is_variadic);
        let many = self.op.operands.len() + 1 - self.decl.operands.len();
        match variadic {
            Some(variadic) if variadic == position => &self.op.operands[position..][..many],
            Some(variadic) if variadic < position => &self.op.operands[position + many - 1..][..1],
            _ => &self.op.operands[position..][..1],
        }
    }

    pub fn ty(&self, name: &str) -> &'a Type {
        self.kernel.type_of(self.values(name)[0])
    }

    pub fn attr(&self, name: &str) -> Option<&'a Attr> {
        self.op.attrs.get(name).or_else(|| {
            self.decl
                .attrs
                .iter()
                .find(|attr| attr.name == name)?
                .default
                .as_ref()
        })
    }

    pub fn optional_int(&self, name: &str) -> Option<i64> {
        self.attr(name)?.int().map(|value| value as i64)
    }

    pub fn int(&self, name: &str) -> i64 {
        self.optional_int(name).unwrap_or(0)
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.attr(name).and_then(Attr::text).unwrap_or_default()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.attr(name) == Some(&Attr::Bool(true))
    }

    /// The value of an attribute that repeats `what`, if there is one.
    pub fn echo(&self, what: &str) -> Option<Attr> {
        let (function, name) = what.strip_suffix(')')?.split_once('(')?;
        match function {
            "len" => Some(Attr::Int(self.values(name).len() as i128)),
            "type" => Some(self.ty(name).to_string().into()),
            "elem" => self.ty(name).element().map(|element| element.name().into()),
            "count" => Some(Attr::Int(self.ty(name).count().into())),
            _ => Some(self.ty(name).bits() / 32)
                .filter(|&dwords| dwords > 0)
                .map(|dwords| Attr::Int(dwords as i128)),
        }
    }
}
