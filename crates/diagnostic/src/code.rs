//! The kinds of finding, each with the page that `wavegate explain` prints.
//!
//! A crate declares a [`Code`] in the file that raises it, and lists its codes in one `CODES`.

use crate::{Diagnostic, Severity};

/// One kind of finding.
#[derive(Clone, Copy, Debug)]
pub struct Code {
    /// The stable name, such as `unsupported-op`.
    pub name: &'static str,
    /// One line, in lower case and with no full stop.
    pub summary: &'static str,
    /// A few sentences on the cause, with their line breaks.
    pub explanation: &'static str,
    /// An input that draws this code and no other, and the same input mended.
    pub example: Example,
}

impl Code {
    /// A finding of this kind.
    pub fn finding(&self, severity: Severity, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(severity, self.name, message)
    }

    /// A [`Severity::Error`] of this kind.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        self.finding(Severity::Error, message)
    }

    /// A [`Severity::Warning`] of this kind.
    pub fn warning(&self, message: impl Into<String>) -> Diagnostic {
        self.finding(Severity::Warning, message)
    }

    /// A [`Severity::Note`] of this kind.
    pub fn note(&self, message: impl Into<String>) -> Diagnostic {
        self.finding(Severity::Note, message)
    }
}

/// A failing and a mended input, written as one diff.
///
/// The first column of each line is `-` (only in the failing input), `+` (only in the mended one) or a
/// space. Lines that are indented after that column go inside a kernel, and the others before it.
#[derive(Clone, Copy, Debug)]
pub struct Example {
    arguments: &'static str,
    mended_arguments: &'static str,
    kernel: Kernel,
    diff: &'static str,
}

/// One side of an [`Example`].
#[derive(Clone, Debug)]
pub struct Invocation {
    /// The arguments of `wavegate` before the file's path.
    pub arguments: &'static str,
    /// The file's text; empty for a command that reads none.
    pub input: String,
}

/// The text around the indented lines of an example.
#[derive(Clone, Copy, Debug)]
struct Kernel {
    start: &'static str,
    end: &'static str,
}

const LLVM_KERNEL: Kernel = Kernel {
    start: "define amdgpu_kernel void @k(ptr addrspace(1) %p) {\n  \
            %id = call i32 @llvm.amdgcn.workitem.id.x()\n",
    end: "  ret void\n}\n",
};

const KERNEL_TEXT: Kernel = Kernel {
    start: "ckdsl.ir v1\nkernel @k {\n  params {\n    %p : ptr<i32,global>\n    %n : i32\n  }\n  \
            region @entry {\n",
    end: "  }\n}\n",
};

impl Example {
    /// An example in LLVM IR. Its kernel has the global pointer `%p` and the thread's index `%id`.
    pub const fn llvm(arguments: &'static str, diff: &'static str) -> Self {
        Self {
            arguments,
            mended_arguments: arguments,
            kernel: LLVM_KERNEL,
            diff,
        }
    }

    /// An example in kernel text. Its kernel has the global pointer `%p` and the `i32` `%n`.
    pub const fn kernel_text(arguments: &'static str, diff: &'static str) -> Self {
        Self {
            kernel: KERNEL_TEXT,
            ..Self::llvm(arguments, diff)
        }
    }

    /// An example of a command that reads no file.
    pub const fn command(arguments: &'static str) -> Self {
        Self::llvm(arguments, "")
    }

    /// Gives the mended side other arguments.
    pub const fn mended_by(self, mended_arguments: &'static str) -> Self {
        Self {
            mended_arguments,
            ..self
        }
    }

    /// The side that draws the code.
    pub fn failing(&self) -> Invocation {
        Invocation {
            arguments: self.arguments,
            input: self.input_without('+'),
        }
    }

    /// The side that draws nothing.
    pub fn mended(&self) -> Invocation {
        Invocation {
            arguments: self.mended_arguments,
            input: self.input_without('-'),
        }
    }

    fn input_without(&self, marker: char) -> String {
        let mut outside = String::new();
        let mut inside = String::new();
        for line in self.diff.lines() {
            if line.is_empty() || line.starts_with(marker) {
                continue;
            }
            let text = &line[1..];
            let part = if text.starts_with(' ') {
                &mut inside
            } else {
                &mut outside
            };
            part.push_str(text);
            part.push('\n');
        }
        if inside.is_empty() {
            return outside;
        }
        [&outside, self.kernel.start, &inside, self.kernel.end].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_gives_both_sides_with_indented_lines_inside_the_kernel() {
        let example = Example::llvm("check", "\n @g = x\n-  old\n+  new\n").mended_by("fix");
        let failing = example.failing();
        assert!(failing.input.starts_with("@g = x\ndefine "));
        assert!(failing.input.ends_with("\n  old\n  ret void\n}\n"));
        let mended = example.mended();
        assert_eq!(mended.arguments, "fix");
        assert_eq!(mended.input, failing.input.replace("old", "new"));
    }
}
