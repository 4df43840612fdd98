//! One compiler's table, searched in place, and the tables that are compiled in.

use std::{
    borrow::Cow,
    cmp::Ordering,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use memchr::memmem;
use rustc_hash::FxHashMap;
use wavegate_gpu::Processor;

use crate::{
    Answer, Cause, Compiler, Construct, FormatError, Gap, Header, Legality, LlvmVersion, Op,
    Outcome, Subtarget, Usage, decide,
    image::ImageOp,
    read::{self, HEADER_LINES},
    write::END,
};

/// What precedes each op's name in the text.
const BLOCK: &str = "\nop ";

static UPSTREAM: LazyLock<Vec<Table>> =
    LazyLock::new(|| open_all(include!(concat!(env!("OUT_DIR"), "/llvm.rs"))));
static ROCM: LazyLock<Vec<Table>> =
    LazyLock::new(|| open_all(include!(concat!(env!("OUT_DIR"), "/rocm.rs"))));

fn open_all(texts: &[&'static str]) -> Vec<Table> {
    let open =
        |&text: &&'static str| Table::open(text.into()).expect("a test reads every built-in table");
    let mut tables: Vec<_> = texts.iter().map(open).collect();
    tables.sort_by_key(|table| table.header.compiler.version);
    tables
}

/// The built-in tables of upstream LLVM, from the oldest to the newest. They answer where no compiler is named.
pub fn built_in() -> &'static [Table] {
    &UPSTREAM
}

/// The built-in tables of AMD's LLVM, from the oldest ROCm release to the newest.
pub fn built_in_rocm() -> &'static [Table] {
    &ROCM
}

/// The built-in table of `version`.
pub fn built_in_version(version: LlvmVersion) -> Option<&'static Table> {
    let tables = match version {
        LlvmVersion::Rocm(..) => built_in_rocm(),
        LlvmVersion::Release(_) | LlvmVersion::Trunk => built_in(),
    };
    tables
        .iter()
        .find(|table| table.header.compiler.version == version)
}

/// The built-in table that is most like the compiler of `version`: its own, else the next upstream one.
pub fn nearest_built_in(version: LlvmVersion) -> &'static Table {
    let is_as_new = |table: &&Table| table.header.compiler.version >= version.upstream();
    built_in_version(version)
        .or_else(|| built_in().iter().find(is_as_new))
        .or(built_in().last())
        .expect("there are built-in tables")
}

/// What one compiler was measured to accept.
#[derive(Debug)]
pub struct Table {
    text: Cow<'static, str>,
    header: Header,
    subtargets: Arc<[Option<Subtarget>]>,
    /// The ops looked up so far, also those that were not there.
    read: Mutex<FxHashMap<String, Option<Arc<Op>>>>,
}

impl Table {
    /// Reads a table and checks all of it. A byte order mark and spaces at the ends of lines do not count.
    pub fn parse(text: &str) -> Result<Self, FormatError> {
        let mut clean = String::with_capacity(text.len());
        for line in text.trim_start_matches('\u{feff}').lines() {
            clean += line.trim_end();
            clean.push('\n');
        }
        let table = Self::open(clean.into())?;
        let text = table.text.trim_end();
        let mut offset = 0;
        let mut previous = "";
        for (content, line) in text.split('\n').zip(1..) {
            let fault = |message: &str| {
                Err(FormatError {
                    line,
                    message: message.to_owned(),
                })
            };
            let is_last = offset + content.len() == text.len();
            if let Some(name) = content
                .strip_prefix("op ")
                .map(first_word)
                .filter(|_| !is_last)
            {
                if name <= previous {
                    return fault("the ops are not in sorted order");
                }
                previous = name;
                read::op(&text[offset..], &table.subtargets).map_err(|error| FormatError {
                    line: line + error.line - 1,
                    ..error
                })?;
            } else if is_last && content != END {
                return fault("the table is cut short: its last line is not `end`");
            } else if line > HEADER_LINES && !is_last {
                let continues_op = !previous.is_empty()
                    && (content.starts_with(' ') || content.starts_with("sig "));
                if !continues_op {
                    return fault("expected `op`, `sig` or a row");
                }
            }
            offset += content.len() + 1;
        }
        Ok(table)
    }

    fn open(text: Cow<'static, str>) -> Result<Self, FormatError> {
        let header = read::header(&text)?;
        Ok(Self {
            subtargets: header.subtargets.as_slice().into(),
            text,
            header,
            read: Mutex::default(),
        })
    }

    /// What the table says of itself.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The table's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The lines of op `name`, by binary search over the bytes of the text, whose blocks are sorted.
    fn block(&self, name: &str) -> Option<&str> {
        let next_block = |from: usize| {
            memmem::find(&self.text.as_bytes()[from..], BLOCK.as_bytes())
                .map(|offset| from + offset)
        };
        let mut low = 0;
        let mut high = self.text.len();
        while low < high {
            let middle = low + (high - low) / 2;
            let block = next_block(middle).filter(|&block| block < high);
            match block.map(|block| {
                (
                    first_word(&self.text[block + BLOCK.len()..]).cmp(name),
                    block,
                )
            }) {
                Some((Ordering::Equal, block)) => {
                    return Some(
                        &self.text[block + 1..next_block(block + 1).unwrap_or(self.text.len())],
                    );
                }
                Some((Ordering::Less, block)) => low = block + 1,
                Some((Ordering::Greater, _)) | None => high = middle,
            }
        }
        None
    }

    /// The answer for anything at `subtarget`, if the compiler does not know its processor.
    fn unknown_processor(&self, subtarget: Subtarget) -> Option<Answer> {
        (self.knows(subtarget.processor) == Some(false))
            .then_some(Answer::Illegal(Cause::UnknownProcessor, Outcome::Error))
    }
}

fn first_word(text: &str) -> &str {
    text.split([' ', '\n']).next().unwrap_or_default()
}

impl Legality for Table {
    fn compiler(&self) -> &Compiler {
        &self.header.compiler
    }

    fn knows(&self, processor: Processor) -> Option<bool> {
        if self
            .subtargets
            .iter()
            .flatten()
            .any(|subtarget| subtarget.processor == processor)
        {
            return Some(true);
        }
        self.header
            .lacks
            .iter()
            .any(|name| name == processor.name())
            .then_some(false)
    }

    fn recorded(&self) -> &dyn Legality {
        self
    }

    fn names(&self) -> Vec<&str> {
        memmem::find_iter(self.text.as_bytes(), BLOCK)
            .map(|offset| first_word(&self.text[offset + BLOCK.len()..]))
            .collect()
    }

    fn op(&self, name: &str) -> Option<Arc<Op>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(op) = read.get(name) {
            return op.clone();
        }
        let op = self
            .block(name)
            .and_then(|block| read::op(block, &self.subtargets).ok());
        read.entry(name.to_owned())
            .or_insert(op.map(Arc::new))
            .clone()
    }

    fn call(&self, usage: &Usage, subtarget: Subtarget) -> Answer {
        if let Some(answer) = self.unknown_processor(subtarget) {
            return answer;
        }
        let decide = |op: Arc<Op>| {
            let finer = ImageOp::of(&op.name).and_then(|image| self.op(&image.representative()));
            decide::call(&op, finer.as_ref().unwrap_or(&op), usage, subtarget)
        };
        match self.resolve(&usage.callee).map(decide) {
            // The callee may be an unlisted intrinsic whose name starts with a listed one's.
            None | Some(Answer::Illegal(Cause::Signature, _)) if !self.header.complete => {
                Answer::Unknown(Gap::Op)
            }
            // Its signature was borrowed from another LLVM, and is no longer this one's.
            Some(Answer::Illegal(_, Outcome::Rejected))
                if !self.header.complete
                    && self
                        .resolve(&usage.callee)
                        .is_some_and(|op| !op.works_somewhere()) =>
            {
                Answer::Unknown(Gap::Op)
            }
            None => Answer::Illegal(Cause::NoSuchOp, Outcome::Undefined),
            Some(answer) => answer,
        }
    }

    fn construct(&self, construct: &Construct, subtarget: Subtarget) -> Answer {
        if let Some(answer) = self.unknown_processor(subtarget) {
            return answer;
        }
        let Some(index) = self
            .subtargets
            .iter()
            .position(|&measured| measured == Some(subtarget))
        else {
            return Answer::Unknown(Gap::Subtarget);
        };
        let Some(block) = self.block(&construct.family()) else {
            return Answer::Unknown(Gap::Op);
        };
        let row = read::row_of(block, &construct.case())
            .or_else(|| read::row_of(block, &construct.nearest().case()));
        match row.and_then(|row| Outcome::from_symbol(*row.as_bytes().get(index)?)) {
            None => Answer::Unknown(Gap::Overload),
            Some(outcome) => Answer::of_construct(outcome),
        }
    }
}
