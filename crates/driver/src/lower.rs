//! Lowers kernel text, and starts the builder that writes it.

use wavegate_diagnostic::Diagnostic;
pub use wavegate_kernel::Route;
use wavegate_kernel::{Attrs, Builder, Kernel, usual_tables};

use crate::checker::Checker;
use crate::load::KernelText;
use crate::{Error, Host, Input, Options, Result, source};

/// The result of [`lower`].
#[derive(Clone, Debug)]
pub struct Lowered {
    /// LLVM IR or HIP source.
    pub text: String,
    /// The LLVM that it is for.
    pub llvm: String,
    /// Warnings and notes.
    pub diagnostics: Vec<Diagnostic>,
}

/// Lowers kernel text by `route`. Whatever the route, it refuses all that `check` refuses.
pub fn lower(host: &Host, input: &Input, options: &Options, route: Route) -> Result<Lowered> {
    let checker = Checker::new(host, options, &[])?;
    let text = KernelText::read(input)?;
    if options.parsed_llvm()?.len() > 1 {
        let message = "a kernel is lowered for one LLVM at a time";
        return Err(Error::Usage(message.into()));
    }
    let looped = checker.lower(&text, Route::Looped)?;
    let llvm = looped.origin.version.to_string();
    let diagnostics = checker.diagnostics(&looped.into_ir()?)?;
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Error::Refused(diagnostics));
    }
    Ok(Lowered {
        text: checker.lower(&text, route)?.output.text,
        llvm,
        diagnostics,
    })
}

/// Reads kernel text, and writes it as rocKE would. Unknown ops and attributes are kept.
pub fn rewrite(input: &Input) -> Result<String> {
    let text = KernelText::read(input)?;
    Ok(text.kernels.iter().map(Kernel::to_string).collect())
}

/// Starts a kernel, for the one target of `options` if they name any.
pub fn builder(name: &str, attrs: Attrs, options: &Options) -> Result<Builder> {
    let mut tables = options.parsed_llvm()?;
    if options.targets.is_empty() {
        return Builder::new(name, attrs, None).map_err(refused);
    }
    let subtarget = options.one_subtarget()?;
    if tables.is_empty() {
        tables = usual_tables(subtarget.processor);
    }
    Builder::new(name, attrs, Some((subtarget, tables))).map_err(refused)
}

/// The error for a fault that the builder found.
pub fn refused(fault: Box<Diagnostic>) -> Error {
    let mut found = vec![*fault];
    source::quote_sources(&mut found, "");
    Error::Refused(found)
}
