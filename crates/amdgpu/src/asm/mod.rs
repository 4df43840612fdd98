//! Inline assembly, parsed once: its constraints, its statements, and what each statement is.
//!
//! Parsing never fails. What is not understood is [`Kind::Unknown`], whose properties assume the worst.
//! Whether a target has an instruction is not known here.

mod alu;
mod constraint;
mod expression;
mod kind;
mod memory;
mod operand;
mod properties;
mod shape;
mod statement;
mod template;
#[cfg(test)]
mod tests;

use wavegate_ir::{Call, InlineAsm, Module, Operand};

pub use alu::{Alu, AluOp, AluType, Condition};
pub use constraint::{Binding, Constraint, Mismatch, Role};
pub use kind::{CacheOp, Kind, Wait};
pub use memory::{Action, MemoryInstruction, Segment};
pub use operand::{AsmOperand, Modifier, RegisterFile, Special, Term};
pub use statement::{Statement, without_encoding};

/// A call of inline assembly.
#[derive(Clone, Debug)]
pub struct Assembly<'m> {
    /// Its text.
    pub source: &'m InlineAsm,
    /// All its constraints, clobbers too.
    pub constraints: Vec<Constraint<'m>>,
    /// The operands `$0`, `$1`, ..., results first. Empty if there is a `mismatch`.
    pub bindings: Vec<Binding<'m>>,
    /// How the constraints fail to fit the call.
    pub mismatch: Option<Mismatch>,
    /// The number of each operand that the template names, as often as it does.
    pub named: Vec<usize>,
    /// Its statements.
    pub statements: Vec<Statement>,
}

impl<'m> Assembly<'m> {
    /// The assembly that `call` calls.
    pub fn of(module: &Module, call: &'m Call) -> Option<Self> {
        let source = call.asm()?;
        let constraints = Constraint::list(source);
        let bound = constraint::bind(module, call, &constraints);
        let mismatch = bound.as_ref().err().copied();
        let bindings = bound.unwrap_or_default();
        let expanded = template::expand(module, &source.template, &bindings);
        let mut statements = Vec::new();
        for line in template::lines(&expanded.text) {
            Statement::parse_line(&line, &mut statements);
        }
        Some(Self {
            source,
            constraints,
            bindings,
            mismatch,
            named: expanded.named,
            statements,
        })
    }

    /// How many results it has. They are its first bindings.
    pub fn result_count(&self) -> usize {
        let results = self.bindings.iter().filter(|it| it.argument.is_none());
        results.count()
    }

    /// Whether it has `~{memory}`, so that LLVM moves no access across it.
    pub fn clobbers_memory(&self) -> bool {
        self.constraints.iter().any(|it| it.code == "{memory}")
    }

    /// Whether LLVM keeps it when its results are not used.
    pub fn has_effect(&self) -> bool {
        let has_indirect = self.constraints.iter().any(|it| it.indirect);
        self.source.side_effects || has_indirect || self.clobbers_memory()
    }

    /// Whether it has macros, conditions or repeats, so that its statements are not the instructions
    /// that run.
    pub fn has_macros(&self) -> bool {
        let directives = [".macro", ".if", ".irp", ".rept", ".include"];
        let is_macro = |name: &str| directives.iter().any(|it| name.starts_with(it));
        self.statements.iter().any(|it| is_macro(&it.name))
    }

    /// The binding whose register binding `number` uses: the result that it is tied to, or itself.
    pub fn home(&self, number: usize) -> usize {
        let tied = self
            .bindings
            .get(number)
            .and_then(|it| it.constraint.tied_to());
        tied.unwrap_or(number)
    }

    /// The argument that the register of binding `number` holds at the start: its own, or for a result
    /// that of the input that is tied to it.
    pub fn argument(&self, number: usize) -> Option<Operand> {
        self.bindings.get(number)?.argument.or_else(|| {
            let mut bindings = self.bindings.iter();
            let tied = bindings.find(|it| it.constraint.tied_to() == Some(number))?;
            tied.argument
        })
    }

    /// Whether binding `number` lies in scalar registers, by its own constraint or a tied result's.
    pub fn is_scalar(&self, number: usize) -> bool {
        let Some(binding) = self.bindings.get(self.home(number)) else {
            return false;
        };
        match binding.constraint.register() {
            Some(Term::Registers { file, .. }) => file == RegisterFile::Sgpr,
            Some(_) => true,
            None => binding.constraint.code == "s",
        }
    }

    /// The argument that it puts in M0, by a move or by a constraint.
    pub fn m0(&self) -> Option<Operand> {
        let m0 = Term::Special(Special::M0);
        let moved = self.statements.iter().find_map(|statement| {
            match (&statement.kind, &statement.operands[..]) {
                (Kind::Alu(alu), [to, from]) if alu.op == AluOp::Mov && to.term == m0 => {
                    from.bound()
                }
                _ => None,
            }
        });
        let is_in_m0 = |it: &Binding| it.argument.is_some() && it.constraint.register() == Some(m0);
        self.argument(moved.or_else(|| self.bindings.iter().position(is_in_m0))?)
    }
}
