//! What stays the same when one fault of a compiler shows in different modules.

use itertools::Itertools;
use wavegate_table::Outcome;
use wavegate_toolchain::Failure;

/// The way in which a compiler failed, and its words without the names and numbers of one module.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cause {
    /// The way.
    pub outcome: Outcome,
    /// The words.
    pub words: String,
}

/// The most telling line of `failure`, without what differs from run to run.
pub fn headline(failure: &Failure) -> String {
    let mut lines = failure.message.lines();
    let first = lines.next().unwrap_or_default();
    let line = lines
        .find(|line| line.contains("Assertion") || line.contains("UNREACHABLE"))
        .unwrap_or(first);
    let is_address = |word: &&str| word.starts_with("0x") && word.len() > 11;
    line.split_whitespace()
        .filter(|word| !is_address(word))
        .join(" ")
        .chars()
        .take(400)
        .collect()
}

impl Cause {
    /// The cause of `failure`. A compiler that dies after a diagnostic has refused the module first.
    pub fn of(failure: &Failure) -> Self {
        let (outcome, line) = failure
            .diagnostic_before_death()
            .map_or((failure.outcome, headline(failure)), |line| {
                (Outcome::Error, line.to_owned())
            });
        // A diagnostic starts with a place and its function's type, and a node ends in its operands.
        let line = line
            .split_once("in function ")
            .and_then(|(_, rest)| rest.split_once("): "))
            .map_or(&*line, |(_, rest)| rest);
        let line = match line
            .split_once("Cannot select: ")
            .and_then(|(_, node)| node.split_once(" = "))
        {
            Some((_, node)) => format!(
                "Cannot select: {}",
                node.split([' ', '<']).next().unwrap_or(node)
            ),
            None => line
                .split(['<', '#'])
                .find(|part| part.contains(' '))
                .unwrap_or(line)
                .to_owned(),
        };
        let is_own = |word: &&str| {
            word.starts_with("gfx")
                || word.contains(':') && word.contains(|c: char| c.is_ascii_digit())
                || word.starts_with(|c: char| c.is_ascii_digit() || c == '(')
        };
        Self {
            outcome,
            words: line.split(' ').filter(|word| !is_own(word)).join(" "),
        }
    }

    /// Whether the compiler refused in an orderly way, which is no fault of its own.
    pub fn is_clean_diagnostic(&self) -> bool {
        matches!(self.outcome, Outcome::Error | Outcome::Rejected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_belongs_to_one_module_is_left_out() {
        let words = |message: &str| {
            Cause::of(&Failure {
                outcome: Outcome::Crash,
                message: message.into(),
                printed: String::new(),
                exit: 134,
            })
            .words
        };
        assert_eq!(
            words(
                "LLVM ERROR: Cannot select: 0x7f36b830a4b0: v2f64 = FMAD_FTZ # D:1 0x7f36b83086d0"
            ),
            "Cannot select: FMAD_FTZ"
        );
        assert_eq!(
            words("<unknown>:0:0: in function k void (ptr addrspace(1), float): no TFE"),
            "no TFE"
        );
        assert_eq!(
            words("gfx942 cannot decode the instruction 0xd045c006 in `k`"),
            "cannot decode the instruction in `k`"
        );
        assert!(
            words("LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.mov.dpp8").ends_with("dpp8")
        );
    }
}
