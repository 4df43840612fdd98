//! Writes a kernel exactly as rocKE's serializer would.

use std::fmt::{self, Formatter};

use super::attr::{Map, Quoted};
use super::{FORMAT, VERSION};
use crate::attr::Attrs;
use crate::ir::{Kernel, Op, Region, Value};

/// The text form.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{FORMAT} {VERSION}\nkernel @{} {{", self.name)?;
        if !self.attrs.is_empty() {
            writeln!(f, "  attrs {}", Map(&self.attrs))?;
        }
        writeln!(f, "  params {{")?;
        for param in &self.params {
            write!(f, "    {}", self.definition(param.value))?;
            write_attrs(f, &param.attrs)?;
            writeln!(f)?;
        }
        writeln!(f, "  }}")?;
        self.write_region(f, &self.body, 2)?;
        writeln!(f, "}}")
    }
}

impl Kernel {
    fn definition(&self, value: Value) -> String {
        format!("{} : {}", self.name_of(value), self.type_of(value))
    }

    fn write_region(&self, f: &mut Formatter<'_>, region: &Region, indent: usize) -> fmt::Result {
        writeln!(f, "{:indent$}region @{} {{", "", region.label)?;
        region
            .ops
            .iter()
            .try_for_each(|op| self.write_op(f, op, indent + 2))?;
        writeln!(f, "{:indent$}}}", "")
    }

    fn write_op(&self, f: &mut Formatter<'_>, op: &Op, indent: usize) -> fmt::Result {
        write!(f, "{:indent$}", "")?;
        if !op.results.is_empty() {
            let results: Vec<String> = op.results.iter().map(|&v| self.definition(v)).collect();
            write!(f, "{} = ", results.join(", "))?;
        }
        let operands: Vec<&str> = op
            .operands
            .iter()
            .map(|&value| self.name_of(value))
            .collect();
        write!(f, "{} ( {} )", op.name, operands.join(", "))?;
        write_attrs(f, &op.attrs)?;
        if let Some(loc) = &op.loc {
            write!(f, " @loc {}", Quoted(loc))?;
        }
        writeln!(f)?;
        op.regions
            .iter()
            .try_for_each(|region| self.write_region(f, region, indent + 2))
    }
}

fn write_attrs(f: &mut Formatter<'_>, attrs: &Attrs) -> fmt::Result {
    if attrs.is_empty() {
        Ok(())
    } else {
        write!(f, " {}", Map(attrs))
    }
}
