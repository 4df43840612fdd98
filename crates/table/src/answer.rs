//! What a compiler did with a probe, and the three answers drawn from that.

/// What a compiler did with one probe.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// A sound object.
    Ok,
    /// The process aborted or took a signal.
    Crash,
    /// The back end reported an error.
    Error,
    /// The parser or the verifier refused the module.
    Rejected,
    /// Success, but the object calls a function that does not exist.
    Undefined,
    /// Success, but the object holds an instruction that the target cannot decode.
    Undecodable,
    /// Success, but the kernel is not in the object.
    Dropped,
    /// The compiler did not finish.
    Hang,
}

/// Each outcome's character in a table, and its description after the compiler's name.
const OUTCOMES: [(Outcome, u8, &str); 8] = [
    (Outcome::Ok, b'+', "compiles this"),
    (Outcome::Crash, b'x', "aborts here"),
    (Outcome::Error, b'e', "reports an error here"),
    (Outcome::Rejected, b'v', "refuses this in its verifier"),
    (
        Outcome::Undefined,
        b'u',
        "emits a call to a function that does not exist",
    ),
    (
        Outcome::Undecodable,
        b'd',
        "emits an instruction that this target cannot decode",
    ),
    (
        Outcome::Dropped,
        b'k',
        "leaves the kernel out of the object",
    ),
    (Outcome::Hang, b't', "never finishes compiling this"),
];

impl Outcome {
    /// The character that stands for this outcome in a table.
    pub fn symbol(self) -> u8 {
        OUTCOMES[self as usize].1
    }

    /// The outcome that `symbol` stands for.
    pub fn from_symbol(symbol: u8) -> Option<Self> {
        OUTCOMES
            .iter()
            .find(|entry| entry.1 == symbol)
            .map(|entry| entry.0)
    }

    /// What the compiler does, worded to follow its name: "LLVM 22 *aborts here*".
    pub fn describe(self) -> &'static str {
        OUTCOMES[self as usize].2
    }

    /// Whether the object was sound.
    pub fn is_ok(self) -> bool {
        self == Self::Ok
    }
}

/// Whether one compiler accepts one construct at one subtarget.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Answer {
    /// It yields a sound object.
    Legal,
    /// It fails, for this cause and in this way.
    Illegal(Cause, Outcome),
    /// The measurements do not settle it.
    Unknown(Gap),
}

impl Answer {
    /// The answer for a construct whose probe had this outcome.
    pub fn of_construct(outcome: Outcome) -> Self {
        if outcome.is_ok() {
            Self::Legal
        } else {
            Self::Illegal(Cause::Absent, outcome)
        }
    }
}

/// Why a construct fails. Operands are counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// This compiler does not know the processor.
    UnknownProcessor,
    /// This compiler has no intrinsic of that name.
    NoSuchOp,
    /// The call's types fit none of the intrinsic's signatures.
    Signature,
    /// This operand must be a literal, and is not.
    RunTimeImmediate(usize),
    /// The op works in no form on this processor.
    Absent,
    /// The op works here, but not with these types.
    Overload,
    /// The op works with these types at the processor's other wave size.
    Wave,
    /// The op works here, but not with this operand's value.
    Immediate(usize),
    /// The op works here only if its result is not used.
    ResultUsed,
    /// The op works here only if its result is used.
    ResultUnused,
    /// This operand must be the same in all lanes.
    DivergentOperand(usize),
    /// The op works here only with operands that are constants.
    RunTimeOperands,
    /// The op fails here when no operand differs by lane.
    UniformOperands,
}

/// What was not measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gap {
    /// The processor, or its wave size.
    Subtarget,
    /// The op.
    Op,
    /// These types.
    Overload,
    /// This operand's value.
    Immediate(usize),
    /// The answer turns on whether operands are constant or uniform, which is not known.
    Operands,
}
