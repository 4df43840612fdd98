//! Where a command's product goes, and where its report then goes.

use std::path::Path;

use wavegate_driver::{Error, Result, is_standard_stream, keep_apart};

use crate::flags::Format;
use crate::terminal;

/// The `-o` of a command that makes a product of one input, and reports on it.
pub struct Output<'a>(&'a Path);

impl<'a> Output<'a> {
    /// Refuses a `path` that is the input, or that the report in `format` needs. `product` names what is made.
    pub fn new(path: &'a Path, input: &Path, format: Format, product: &str) -> Result<Self> {
        if is_standard_stream(path) && format == Format::Json {
            return Err(Error::Usage(format!(
                "the {product} and the JSON report cannot both go to standard output"
            )));
        }
        keep_apart(input, path)?;
        Ok(Self(path))
    }

    /// The path as given.
    pub fn name(&self) -> String {
        self.0.display().to_string()
    }

    /// Writes the product, whole or not at all.
    pub fn write(&self, product: impl AsRef<[u8]>) -> Result<()> {
        terminal::write_output(Some(self.0), product)
    }

    /// Prints a report for people: on standard output, unless the product is there.
    pub fn report(&self, text: String) -> Result<()> {
        if is_standard_stream(self.0) {
            terminal::eprint(text);
            return Ok(());
        }
        terminal::print(text)
    }
}
