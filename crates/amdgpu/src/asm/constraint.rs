//! Constraints, and the operands `$0`, `$1`, ... that they bind.

use wavegate_ir::{Call, InlineAsm, Module, Operand, Type, TypeId};

use super::operand::Term;

/// What one constraint binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A result of the call, or with `*` memory that an argument points to.
    Output,
    /// An argument.
    Input,
    /// Nothing: it names what the assembly overwrites.
    Clobber,
}

/// One entry of the constraints, such as `=&v`, `{m0}` or `~{memory}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constraint<'m> {
    /// What it binds.
    pub role: Role,
    /// Whether the operand is a pointer to the value, which makes even an output an argument.
    pub indirect: bool,
    /// Whether the output may be written before all inputs are read.
    pub early_clobber: bool,
    /// The register class, the register in braces, or the number of the output that it shares.
    pub code: &'m str,
}

impl<'m> Constraint<'m> {
    /// Every constraint of `asm`, in order.
    pub fn list(asm: &'m InlineAsm) -> Vec<Self> {
        if asm.constraints.is_empty() {
            return Vec::new();
        }
        asm.constraints.split(',').map(Self::parse).collect()
    }

    fn parse(text: &'m str) -> Self {
        let code = text.trim_start_matches(['=', '~', '&', '*', '%']);
        let marks = &text[..text.len() - code.len()];
        let role = match marks.chars().next() {
            Some('=') => Role::Output,
            Some('~') => Role::Clobber,
            _ => Role::Input,
        };
        Self {
            role,
            indirect: marks.contains('*'),
            early_clobber: marks.contains('&'),
            code,
        }
    }

    /// Whether it stands for a result of the call, and so for no argument.
    pub fn is_result(&self) -> bool {
        self.role == Role::Output && !self.indirect
    }

    /// The output whose register this input shares.
    pub fn tied_to(&self) -> Option<usize> {
        self.code.parse().ok()
    }

    /// Whether LLVM prints a constant operand as a number, with no register for it. The letters are
    /// those of `SITargetLowering::getConstraintType`.
    pub fn takes_immediate(&self) -> bool {
        let is_letter = |letter| "inIJABC".contains(letter);
        matches!(self.code, "^DA" | "^DB") || self.code.contains(is_letter) && !self.is_named()
    }

    /// The register that it names in braces, in the assembler's spelling: `{m0}`, `{v[2:3]}`.
    pub fn register(&self) -> Option<Term> {
        let name = self.code.strip_prefix('{')?.strip_suffix('}')?;
        Term::of_register(&name.to_ascii_lowercase())
    }

    fn is_named(&self) -> bool {
        self.code.starts_with(['{', '^'])
    }
}

/// One operand of the template.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'m> {
    /// Its constraint.
    pub constraint: Constraint<'m>,
    /// The type of its result or argument.
    pub ty: TypeId,
    /// Its argument; `None` for a result.
    pub argument: Option<Operand>,
}

/// Constraints that do not fit their call, which LLVM refuses on reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mismatch {
    /// How many results the constraints name.
    pub outputs: usize,
    /// How many arguments they name.
    pub inputs: usize,
    /// How many results the call has.
    pub results: usize,
    /// How many arguments it has.
    pub arguments: usize,
}

pub(super) fn bind<'m>(
    module: &Module,
    call: &Call,
    constraints: &[Constraint<'m>],
) -> Result<Vec<Binding<'m>>, Mismatch> {
    let results = match &module.types[call.function_type] {
        Type::Function { result, .. } => match &module.types[*result] {
            Type::Void => &[],
            Type::Struct { fields, .. } => &fields[..],
            _ => std::slice::from_ref(result),
        },
        _ => &[],
    };
    // `!i` is a label of `callbr`.
    let is_operand = |it: &&Constraint| it.role != Role::Clobber && !it.code.starts_with('!');
    let operands = constraints.iter().filter(is_operand);
    let outputs = operands.clone().filter(|it| it.is_result()).count();
    let inputs = operands.clone().count() - outputs;
    if outputs != results.len() || inputs != call.args.len() {
        return Err(Mismatch {
            outputs,
            inputs,
            results: results.len(),
            arguments: call.args.len(),
        });
    }

    let mut results = results.iter();
    let mut arguments = call.args.iter();
    let binding = |&constraint: &Constraint<'m>| {
        let (ty, argument) = if constraint.is_result() {
            (*results.next()?, None)
        } else {
            let argument = *arguments.next()?;
            (argument.ty, Some(argument))
        };
        Some(Binding {
            constraint,
            ty,
            argument,
        })
    };
    Ok(operands.filter_map(binding).collect())
}
