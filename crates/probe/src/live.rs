//! Answers from a live compiler, which is asked only about what one module uses.

use std::sync::{Arc, Mutex, PoisonError};

use wavegate_gpu::Processor;
use wavegate_table::{
    Answer, Argument, Cause, Compiler, Construct, Gap, Legality, Op, Operand, Outcome, Subtarget,
    Table, Usage, nearest_built_in,
};
use wavegate_toolchain::Worker;

use crate::error::{Error, Result};
use crate::fragment::Fragment;
use crate::prober::Prober;
use crate::{Journal, constructs, intrinsics};

/// The [`Legality`] of the compiler in one worker.
///
/// Whether something compiles is always the compiler's own answer. The nearest built-in table only
/// supplies names and the reason for a failure.
#[derive(Debug)]
pub struct Live {
    compiler: Compiler,
    reference: &'static Table,
    state: Mutex<(Prober, Option<Error>)>,
}

impl Live {
    /// Questions `worker`, and keeps its answers in `journal` under `build`, which must tell it from every other.
    pub fn new(worker: Worker, compiler: Compiler, build: &str, journal: Journal) -> Self {
        let reference = nearest_built_in(compiler.version);
        Self {
            compiler,
            reference,
            state: Mutex::new((Prober::new(worker, Arc::new(journal), build), None)),
        }
    }

    /// The first failure to ask the compiler. From then on, all answers were unknown.
    pub fn take_error(&self) -> Result<()> {
        self.state
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .1
            .take()
            .map_or(Ok(()), Err)
    }

    fn outcome(&self, fragment: Fragment, subtarget: Subtarget) -> Option<Outcome> {
        let (prober, error) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if error.is_some() || !fragment.suits(prober.worker.engine()) {
            return None;
        }
        prober
            .confirmed(&fragment.into(), subtarget)
            .map_err(|failure| *error = Some(failure))
            .ok()
    }

    /// The outcome of the probe of `construct` that fares best.
    fn best_outcome(&self, construct: &Construct, subtarget: Subtarget) -> Option<Outcome> {
        constructs::fragments(construct)
            .into_iter()
            .map(|fragment| self.outcome(fragment, subtarget))
            .min()?
    }

    /// The answer for `call`, a [`Construct::Assembly`] with these fields.
    fn assembly(
        &self,
        call: &Construct,
        constraints: &str,
        result: &str,
        arguments: &[Argument],
        subtarget: Subtarget,
    ) -> Answer {
        // An indirect operand needs the type behind its pointer, and a label needs a `callbr`.
        let has_plain_types =
            is_plain(result) && arguments.iter().all(|argument| is_plain(&argument.ty));
        if constraints.contains(['*', '!']) || !has_plain_types {
            return Answer::Unknown(Gap::Op);
        }
        let is_exact = |argument: &Argument| {
            matches!(
                argument.operand,
                Operand::Literal(_) | Operand::Uniform | Operand::Divergent
            )
        };
        match self.best_outcome(call, subtarget) {
            Some(Outcome::Ok) => Answer::Legal,
            // The rest of the user's module may define the symbol, and assembly may hold bytes that are data.
            None | Some(Outcome::Undefined | Outcome::Undecodable) => Answer::Unknown(Gap::Op),
            Some(_) if !arguments.iter().all(is_exact) => Answer::Unknown(Gap::Operands),
            Some(failure) => Answer::of_construct(failure),
        }
    }

    fn call_outcome(
        &self,
        usage: &Usage,
        unknown_as: Operand,
        subtarget: Subtarget,
    ) -> Option<Outcome> {
        let mut usage = usage.clone();
        for argument in usage
            .arguments
            .iter_mut()
            .filter(|argument| argument.operand == Operand::Unknown)
        {
            argument.operand = unknown_as;
        }
        self.outcome(intrinsics::fragment(&usage), subtarget)
    }
}

/// Whether a probe can spell this text from the user's module as it stands.
fn is_plain(text: &str) -> bool {
    !text.contains(['"', '\\', '%', '\n', '\0'])
}

impl Legality for Live {
    fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    fn knows(&self, processor: Processor) -> Option<bool> {
        let control =
            |processor| self.outcome(Fragment::default(), Subtarget::default_of(processor));
        match control(processor)? {
            Outcome::Ok => Some(true),
            // A compiler that fails on the oldest processor too is broken, which is no fault of a kernel.
            _ if Processor::all().next().and_then(control)?.is_ok() => Some(false),
            outcome => {
                let message = format!(
                    "LLVM {} compiles no kernel at all: it {}",
                    self.compiler.build,
                    outcome.describe()
                );
                self.state.lock().unwrap_or_else(PoisonError::into_inner).1 =
                    Some(Error::Request(message));
                None
            }
        }
    }

    fn recorded(&self) -> &dyn Legality {
        self.reference
    }

    fn names(&self) -> Vec<&str> {
        self.reference.names()
    }

    fn op(&self, name: &str) -> Option<Arc<Op>> {
        self.reference.op(name)
    }

    fn call(&self, usage: &Usage, subtarget: Subtarget) -> Answer {
        let measured = self.reference.call(usage, subtarget);
        let types = usage
            .arguments
            .iter()
            .map(|argument| &argument.ty)
            .chain([&usage.result]);
        let is_probeable = |ty: &String| is_plain(ty) && ty != "metadata" && ty != "token";
        let is_variadic = self
            .resolve(&usage.callee)
            .is_some_and(|op| op.forms.iter().any(|form| form.signature.variadic));
        if !is_plain(&usage.callee) || !types.into_iter().all(is_probeable) || is_variadic {
            return if measured == Answer::Legal {
                measured
            } else {
                Answer::Unknown(Gap::Op)
            };
        }
        // Calls that differ only in the value of an ordinary constant share one probe, if that compiles.
        let mut general = usage.clone();
        for form in self
            .resolve(&usage.callee)
            .iter()
            .flat_map(|op| &op.forms)
            .filter(|form| form.signature.bind(usage).is_some())
        {
            for (argument, parameter) in
                general.arguments.iter_mut().zip(&form.signature.parameters)
            {
                if !parameter.immediate && matches!(argument.operand, Operand::Literal(_)) {
                    argument.operand = Operand::Uniform;
                }
            }
        }
        if self.call_outcome(&general, Operand::Divergent, subtarget) == Some(Outcome::Ok) {
            return Answer::Legal;
        }
        let failure = match self.call_outcome(usage, Operand::Divergent, subtarget) {
            None => return Answer::Unknown(Gap::Subtarget),
            Some(Outcome::Ok) => return Answer::Legal,
            Some(failure) => failure,
        };
        // The probe has its own constants, and takes what is not known for per-lane.
        let has_own_values = usage
            .arguments
            .iter()
            .any(|argument| argument.operand == Operand::Constant);
        match measured {
            _ if self.call_outcome(usage, Operand::Uniform, subtarget) == Some(Outcome::Ok) => {
                Answer::Unknown(Gap::Operands)
            }
            Answer::Legal if has_own_values && failure != Outcome::Undefined => {
                Answer::Unknown(Gap::Operands)
            }
            Answer::Unknown(Gap::Op)
                if failure != Outcome::Undefined && !usage.callee.starts_with(Op::AMDGCN) =>
            {
                measured
            }
            Answer::Illegal(cause, _) if cause != Cause::UnknownProcessor => {
                Answer::Illegal(cause, failure)
            }
            _ if failure == Outcome::Undefined => Answer::Illegal(Cause::NoSuchOp, failure),
            _ if failure == Outcome::Rejected => Answer::Illegal(Cause::Signature, failure),
            _ => Answer::Illegal(Cause::Absent, failure),
        }
    }

    fn construct(&self, construct: &Construct, subtarget: Subtarget) -> Answer {
        if !is_plain(&construct.case()) {
            return Answer::Unknown(Gap::Op);
        }
        if let Construct::Assembly {
            constraints,
            result,
            arguments,
            ..
        } = construct
        {
            return self.assembly(construct, constraints, result, arguments, subtarget);
        }
        self.best_outcome(construct, subtarget)
            .map_or(Answer::Unknown(Gap::Op), Answer::of_construct)
    }
}
