//! Divides a text into the modules that it holds, by the look of its lines and without parsing it.

use std::ops::Range;

/// What LLVM's pass managers print before each state. Source: `StandardInstrumentations.cpp`.
const PASS_MARKER: &str = "*** IR Dump ";
/// What MLIR and Triton print before each dump.
const MLIR_MARKER: &str = "// -----//";
/// What `clang-offload-bundler` prints around each module of a text bundle.
const BUNDLE_MARKER: &str = "; __CLANG_OFFLOAD_BUNDLE____";

/// A run of lines that holds at most one module, or one function of a dump.
#[derive(Debug, Default)]
pub(super) struct Section<'t> {
    /// The words of the pass manager's marker, such as `After InstCombinePass on k`.
    pub state: Option<&'t str>,
    /// The bytes from the first line of IR to the last.
    pub bytes: Range<usize>,
    /// The numbers of those two lines, or 0 if there is no IR.
    pub first_line: u32,
    pub last_line: u32,
    pub module_id: Option<&'t str>,
    pub source_filename: Option<&'t str>,
    /// The whole `target triple` line.
    pub triple: Option<&'t str>,
    data_layout: Option<&'t str>,
    /// Each line that starts a function.
    pub definitions: Vec<&'t str>,
    /// Each line that defines an attribute group.
    pub attribute_groups: Vec<&'t str>,
    has_entities: bool,
    is_in_function: bool,
    /// Whether text that is no IR stands before the first line of IR.
    pub has_text_above: bool,
    /// Whether such text has come since the last line of IR.
    has_text_below: bool,
}

/// What a line outside a function is.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Header(Header),
    Definition,
    AttributeGroup,
    /// Any other statement of a module.
    Entity,
    /// It opens a body and is no `define`. In a module that is a typing error, which must not be passed over.
    OtherOpening,
    /// A comment, or nothing.
    Blank,
    /// No IR.
    Text,
}

/// The lines that a module starts with.
#[derive(Clone, Copy, PartialEq)]
enum Header {
    ModuleId,
    SourceFilename,
    DataLayout,
    Triple,
}

/// The sections of `text`, of which there is at least one. Each marker starts a new one.
pub(super) fn split(text: &str) -> Vec<Section<'_>> {
    let mut sections = Vec::new();
    let mut section = Section::default();
    let mut end = 0;
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let bytes = end..end + line.len();
        end = bytes.end;
        // Nearly every line is an instruction.
        if section.is_in_function && line.starts_with("  ") && !line.trim_end().ends_with('}') {
            section.extend(bytes, number);
            continue;
        }
        let line = line.trim();
        if is_marker(line) {
            sections.push(std::mem::take(&mut section));
            section.state = state_of(line);
            continue;
        }
        let kind = classify(line);
        if let Line::Header(header) = kind
            && section.is_ended_by(header)
        {
            sections.push(std::mem::take(&mut section));
        }
        section.add(line, kind, bytes, number);
    }
    sections.push(section);
    sections
}

impl<'t> Section<'t> {
    pub fn has_ir(&self) -> bool {
        self.first_line > 0
    }

    pub fn has_header(&self) -> bool {
        let headers = [
            self.module_id,
            self.source_filename,
            self.triple,
            self.data_layout,
        ];
        headers.iter().any(Option::is_some)
    }

    /// Whether it is a whole module. A pass over one function or loop prints only that.
    pub fn is_module(&self) -> bool {
        self.has_header() || (self.state.is_none() && !self.definitions.is_empty())
    }

    fn header(&mut self, header: Header) -> &mut Option<&'t str> {
        match header {
            Header::ModuleId => &mut self.module_id,
            Header::SourceFilename => &mut self.source_filename,
            Header::DataLayout => &mut self.data_layout,
            Header::Triple => &mut self.triple,
        }
    }

    /// Whether a line of the kind `header` belongs to the next module.
    fn is_ended_by(&mut self, header: Header) -> bool {
        let is_repeated = self.header(header).is_some();
        self.has_entities && (is_repeated || self.has_text_below || self.state.is_some())
    }

    fn add(&mut self, line: &'t str, kind: Line, bytes: Range<usize>, number: u32) {
        match kind {
            Line::Header(header) => *self.header(header) = Some(line),
            _ if self.is_in_function => self.is_in_function = !closes_body(line),
            Line::Definition => {
                self.definitions.push(line);
                self.is_in_function = !closes_body(line);
            }
            Line::OtherOpening => self.is_in_function = true,
            Line::AttributeGroup => self.attribute_groups.push(line),
            Line::Entity => {}
            Line::Blank => return,
            Line::Text if self.has_ir() => return self.has_text_below = true,
            Line::Text => return self.has_text_above = true,
        }
        self.has_entities |= !matches!(kind, Line::Header(_));
        self.extend(bytes, number);
    }

    /// Takes in a line of IR, and with it any text since the last, which the parser then refuses.
    fn extend(&mut self, bytes: Range<usize>, number: u32) {
        if !self.has_ir() {
            self.first_line = number;
            self.bytes.start = bytes.start;
        }
        self.last_line = number;
        self.bytes.end = bytes.end;
        self.has_text_below = false;
    }
}

fn is_marker(line: &str) -> bool {
    state_of(line).is_some() || line.starts_with(MLIR_MARKER) || line.starts_with(BUNDLE_MARKER)
}

/// Machine IR has a `#` before the marker, and LLVM IR a `;` or nothing.
fn state_of(line: &str) -> Option<&str> {
    let words = line
        .trim_start_matches([';', '#', ' '])
        .strip_prefix(PASS_MARKER)?;
    words.split(" ***").next()
}

fn classify(line: &str) -> Line {
    let starts = |word| line.starts_with(word);
    match line.bytes().next() {
        None => Line::Blank,
        Some(b';') if starts("; ModuleID = ") => Line::Header(Header::ModuleId),
        Some(b';') => Line::Blank,
        Some(b'!' | b'@' | b'$' | b'^') if line.contains('=') => Line::Entity,
        Some(b'%') if line.contains("= type") => Line::Entity,
        _ if starts("define ") && line.contains('@') => Line::Definition,
        _ if starts("declare ") && line.contains('@') => Line::Entity,
        _ if starts("attributes #") => Line::AttributeGroup,
        _ if starts("source_filename =") => Line::Header(Header::SourceFilename),
        _ if starts("target datalayout =") => Line::Header(Header::DataLayout),
        _ if starts("target triple =") => Line::Header(Header::Triple),
        _ if starts("module asm ") || starts("uselistorder") => Line::Entity,
        _ if line.ends_with('{') && line.contains(" @") && !is_mlir(line) => Line::OtherOpening,
        _ => Line::Text,
    }
}

/// Whether `line` starts with an op of a dialect, such as `tt.func`, or with `module`.
fn is_mlir(line: &str) -> bool {
    let word = line.split(' ').next().unwrap_or(line);
    word.contains('.') || word == "module"
}

/// Whether `line` ends with the brace of a function, and not with that of a struct or of metadata.
fn closes_body(line: &str) -> bool {
    let code = line.split(';').next().unwrap_or(line).trim_end();
    code == "}"
        || code.ends_with("ret void }")
        || (code.starts_with("define ") && code.ends_with('}'))
}
