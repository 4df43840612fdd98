//! What is wrong with a kernel, and where.
//!
//! A rule returns a diagnostic that has no place. The builder, the verifier and the lowerings all place it
//! here, which is why they print the same text.

use wavegate_diagnostic::{Diagnostic, Location};

use crate::codes::INVALID_KERNEL;
use crate::ir::{Kernel, Op};

/// The outcome of one rule.
pub type KernelResult<T = ()> = Result<T, Box<Diagnostic>>;

/// The kernel breaks a rule of this IR, whatever the target.
pub(crate) fn invalid(message: impl Into<String>) -> Box<Diagnostic> {
    Box::new(Diagnostic::error(INVALID_KERNEL.name, message))
}

/// Returns an [`invalid`] fault with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::fault::invalid(format!($($message)*)));
        }
    };
}
pub(crate) use ensure;

impl Kernel {
    /// Places a fault of `op`. Its message starts with the op's name.
    pub(crate) fn in_op(&self, op: &Op, mut fault: Box<Diagnostic>) -> Box<Diagnostic> {
        fault.message = format!("{}: {}", op.name, fault.message);
        fault.source = op.loc.as_deref().and_then(parse_location);
        self.at_line(op.line, fault)
    }

    /// Places a fault of the kernel's own line, or of a parameter's.
    pub(crate) fn at_line(&self, line: u32, mut fault: Box<Diagnostic>) -> Box<Diagnostic> {
        fault.ir = (line != 0).then(|| Location::new(&self.file, line, 0));
        fault.function = Some(self.name.clone());
        fault
    }
}

/// Reads `file:line` or `file:line:column`, whatever follows them.
pub(crate) fn parse_location(loc: &str) -> Option<Location> {
    loc.match_indices(':').find_map(|(colon, _)| {
        let mut fields = loc[colon + 1..].split([':', ';']);
        let line = fields.next()?.parse().ok()?;
        let column = fields.next().and_then(|column| column.parse::<u16>().ok());
        Some(Location::new(
            &loc[..colon],
            line,
            column.unwrap_or(0).into(),
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_may_have_drives_columns_and_trailers() {
        assert_eq!(parse_location("a.py:7"), Some(Location::new("a.py", 7, 0)));
        assert_eq!(
            parse_location(r"C:\a.py:7:3:f"),
            Some(Location::new(r"C:\a.py", 7, 3))
        );
        assert_eq!(parse_location("somewhere"), None);
    }
}
