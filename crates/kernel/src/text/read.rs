//! Reads kernel text, a line at a time.

use rustc_hash::FxHashMap;

use super::attr::Cursor;
use super::{FORMAT, VERSION, lines};
use crate::attr::{Attr, Attrs};
use crate::ir::{Kernel, MAX_NESTING, Op, Param, Region, Value};
use crate::ops;
use crate::types::Type;

/// Text that is not well-formed kernel text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ReadError {
    /// From 1.
    pub line: u32,
    /// What was expected there.
    pub message: String,
}

/// Reads every document of `text`; there is at least one. `file` is how diagnostics name it.
///
/// # Errors
/// If the grammar is broken, an operand has no definition, or regions nest too deeply.
pub fn read(text: &str, file: &str) -> Result<Vec<Kernel>, ReadError> {
    let lines: Vec<_> = lines(text).collect();
    let mut reader = Reader {
        rest: &lines,
        line: 1,
        kernel: Kernel::default(),
        names: Names::default(),
    };
    let mut kernels = Vec::new();
    while kernels.is_empty() || !reader.rest.is_empty() {
        let kernel = reader.document().map_err(|message| ReadError {
            line: reader.line,
            message,
        })?;
        kernels.push(Kernel {
            file: file.to_owned(),
            ..kernel
        });
    }
    Ok(kernels)
}

type Names = FxHashMap<String, Value>;
type Read<T> = Result<T, String>;

struct Reader<'a> {
    rest: &'a [(u32, &'a str)],
    /// The number of the line taken last.
    line: u32,
    kernel: Kernel,
    /// The latest definition of each name. Whether it is in scope is the verifier's question.
    names: Names,
}

impl<'a> Reader<'a> {
    fn next(&mut self, what: &str) -> Read<&'a str> {
        let Some((&(line, text), rest)) = self.rest.split_first() else {
            return Err(format!("expected {what}, found the end of the text"));
        };
        (self.line, self.rest) = (line, rest);
        Ok(text)
    }

    fn next_starts_with(&self, prefix: &str) -> bool {
        self.rest
            .first()
            .is_some_and(|(_, text)| text.starts_with(prefix))
    }

    /// Takes a line `{prefix}NAME {` and gives the name.
    fn opening(&mut self, prefix: &str, what: &str) -> Read<&'a str> {
        let text = self.next(what)?;
        let name = text
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_suffix('{'));
        name.map(str::trim)
            .ok_or_else(|| Cursor(text).expected(what))
    }

    /// The next line of a block, or `None` at its closing brace.
    fn item(&mut self) -> Read<Option<&'a str>> {
        self.next("`}`").map(|text| (text != "}").then_some(text))
    }

    fn document(&mut self) -> Read<Kernel> {
        self.header()?;
        self.kernel.name = self.opening("kernel @", "`kernel @NAME {`")?.to_owned();
        self.kernel.line = self.line;
        if self.next_starts_with("attrs") {
            let mut cursor = Cursor(&self.next("`attrs`")?["attrs".len()..]);
            self.kernel.attrs = cursor.optional_map()?;
            cursor.expect_end()?;
        }
        self.opening("params", "`params {`")?;
        while let Some(text) = self.item()? {
            self.param(text)?;
        }
        self.kernel.body = self.region(Vec::new(), 0)?;
        if let Some(text) = self.item()? {
            return Err(Cursor(text).expected("the kernel's closing `}`"));
        }
        self.names = Names::default();
        Ok(std::mem::take(&mut self.kernel))
    }

    fn header(&mut self) -> Read<()> {
        let what = format!("`{FORMAT} {VERSION}`");
        let text = self.next(&what)?;
        match text.strip_prefix(FORMAT).map(str::trim) {
            Some(VERSION) => Ok(()),
            Some(other) => Err(format!(
                "version `{other}` of {FORMAT} is not known; only {VERSION} is"
            )),
            None => Err(Cursor(text).expected(&what)),
        }
    }

    fn param(&mut self, text: &str) -> Read<()> {
        let mut cursor = Cursor(text);
        let value = self.definition(&mut cursor)?;
        self.bind(value);
        let attrs = cursor.optional_map()?;
        self.kernel.params.push(Param {
            value,
            attrs,
            line: self.line,
        });
        cursor.expect_end()
    }

    /// `%name : type`.
    fn definition(&mut self, cursor: &mut Cursor<'_>) -> Read<Value> {
        let text = cursor.0.trim_start();
        let parts = text.split_once(" : ").filter(|_| text.starts_with('%'));
        let (name, rest) = parts.ok_or_else(|| cursor.expected("`%name : type`"))?;
        let rest = rest.trim_start();
        let length = type_length(rest).ok_or_else(|| Cursor(rest).expected("a type"))?;
        cursor.0 = &rest[length..];
        Ok(self
            .kernel
            .new_value(name.trim_end().to_owned(), Type::parse(&rest[..length])))
    }

    fn bind(&mut self, value: Value) -> Option<Value> {
        self.names
            .insert(self.kernel.name_of(value).to_owned(), value)
    }

    fn region(&mut self, args: Vec<Value>, depth: usize) -> Read<Region> {
        let label = self.opening("region @", "`region @LABEL {`")?.to_owned();
        if depth > MAX_NESTING {
            return Err(format!("regions nest more than {MAX_NESTING} deep"));
        }
        let shadowed: Vec<_> = args.iter().filter_map(|&arg| self.bind(arg)).collect();
        let mut ops = Vec::new();
        while let Some(text) = self.item()? {
            let mut op = self.op(text)?;
            while self.next_starts_with("region @") {
                let args = self.region_args(&op.attrs, op.regions.is_empty());
                op.regions.push(self.region(args, depth + 1)?);
            }
            self.kernel.assign_roles(&op);
            op.results.iter().for_each(|&result| _ = self.bind(result));
            ops.push(op);
        }
        shadowed.into_iter().for_each(|outer| _ = self.bind(outer));
        Ok(Region { label, args, ops })
    }

    /// The values that a loop declares in its attributes, for its first region.
    fn region_args(&mut self, attrs: &Attrs, first: bool) -> Vec<Value> {
        let induction = (attrs.get("iv"), attrs.get("iv_type"));
        let carried = attrs.get("iter_args").map_or(&[][..], Attr::items);
        let carried = carried
            .iter()
            .map(|entry| (entry.get("name"), entry.get("type")));
        let declared = std::iter::once(induction).chain(carried).filter(|_| first);
        let define = |(name, ty): (Option<&Attr>, Option<&Attr>)| {
            let ty = Type::parse(ty.and_then(Attr::text).unwrap_or_default());
            Some(self.kernel.new_value(name?.text()?.to_owned(), ty))
        };
        declared.filter_map(define).collect()
    }

    fn op(&mut self, text: &str) -> Read<Op> {
        let mut cursor = Cursor(text);
        let results = if text.starts_with('%') {
            self.results(&mut cursor)?
        } else {
            Vec::new()
        };
        let call = cursor
            .0
            .split_once(" (")
            .map(|(name, rest)| (name.trim(), rest));
        let call = call.filter(|(name, _)| !name.is_empty() && !name.contains(char::is_whitespace));
        let (name, rest) = call.ok_or_else(|| cursor.expected("`op.name ( operands )`"))?;
        let (operands, rest) = match rest.strip_prefix(')') {
            Some(rest) => ("", rest),
            None => rest
                .split_once(" )")
                .ok_or("the operands have no closing ` )`")?,
        };
        let operands = self.operands(operands.trim())?;
        cursor.0 = rest;
        let attrs = cursor.optional_map()?;
        let loc = cursor.eat("@loc").then(|| cursor.string()).transpose()?;
        cursor.expect_end()?;
        let decl = ops::find(name);
        let name = name.to_owned();
        Ok(Op {
            name,
            decl,
            operands,
            results,
            attrs,
            loc,
            regions: Vec::new(),
            line: self.line,
        })
    }

    fn results(&mut self, cursor: &mut Cursor<'_>) -> Read<Vec<Value>> {
        let mut results = vec![self.definition(cursor)?];
        while cursor.eat(",") {
            results.push(self.definition(cursor)?);
        }
        if cursor.eat("=") {
            Ok(results)
        } else {
            Err(cursor.expected("`=`"))
        }
    }

    fn operands(&self, text: &str) -> Read<Vec<Value>> {
        let look_up = |name: &str| {
            let value = self.names.get(name.trim()).copied();
            value
                .ok_or_else(|| format!("`{}` is not defined before this line", name.escape_debug()))
        };
        text.split_terminator(", ").map(look_up).collect()
    }
}

/// Where the type that starts `text` ends: at a blank or a comma outside all angle brackets.
fn type_length(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut length = text.len();
    for (position, character) in text.char_indices() {
        match character {
            '<' => depth += 1,
            '>' => depth = depth.checked_sub(1)?,
            ' ' | '\t' | ',' if depth == 0 => {
                length = position;
                break;
            }
            _ => {}
        }
    }
    (depth == 0 && length > 0).then_some(length)
}
