//! One call, reduced to what decides whether it compiles.

/// What is known of an operand's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An integer literal, sign-extended; `i1 true` is 1.
    Literal(i64),
    /// Any other constant, or a value that folds to one.
    Constant,
    /// `undef` or `poison`.
    Undefined,
    /// A run-time value that is the same in all lanes.
    Uniform,
    /// A run-time value that LLVM takes to differ by lane.
    Divergent,
    /// A run-time value of which nothing is known.
    Unknown,
    /// Whatever suits the op: for a question that is not about one call, and for metadata.
    Unspecified,
}

impl Operand {
    /// Whether the compiler sees the value.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Literal(_) | Self::Constant | Self::Undefined)
    }
}

/// One argument of a call.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Argument {
    /// Its type as LLVM prints it, such as `<4 x float>` or `ptr addrspace(3)`.
    pub ty: String,
    /// What is known of its value.
    pub operand: Operand,
}

/// A call of an intrinsic.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Usage {
    /// The callee's name without the `@`, with or without its type suffixes.
    pub callee: String,
    /// The result type as LLVM prints it; a struct is spelt out, as in `{ float, i1 }`.
    pub result: String,
    /// The arguments.
    pub arguments: Vec<Argument>,
    /// Whether anything that LLVM keeps uses the result.
    pub result_used: bool,
}

impl Usage {
    /// The value of argument `index`, if it is an integer literal.
    pub fn literal(&self, index: usize) -> Option<i64> {
        match self.arguments.get(index)?.operand {
            Operand::Literal(value) => Some(value),
            _ => None,
        }
    }
}
