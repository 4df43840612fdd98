//! Writes lowered kernels as LLVM IR text that LLVM 19 and later read.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use wavegate_diagnostic::Location;
use wavegate_ir::{escape, quote_name};
use wavegate_table::Subtarget;

use super::code::{Access, Block, Form, Function, Inst, Statement, Ty, Val};
use crate::attr::Attr;
use crate::fault::parse_location;
use crate::ir::{Op, Param};
use crate::types::Scalar;

/// The one intrinsic whose result is a struct, and that struct. The lowering holds it as a vector.
pub(crate) const PAIR_INTRINSIC: &str = "llvm.amdgcn.permlane32.swap";
pub(super) const PAIR: &str = "{ i32, i32 }";

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Scalar(Scalar::F16) => f.write_str("half"),
            Self::Scalar(Scalar::Bf16) => f.write_str("bfloat"),
            Self::Scalar(Scalar::F32) => f.write_str("float"),
            Self::Scalar(Scalar::F64) => f.write_str("double"),
            Self::Scalar(integer) => write!(f, "i{}", integer.bits()),
            Self::Vector(element, count) => write!(f, "<{count} x {}>", Self::Scalar(element)),
            Self::Pointer(0) => f.write_str("ptr"),
            Self::Pointer(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

/// The text, and for each of its lines the line of kernel text that it comes from.
pub(super) fn write(functions: &[Function], subtarget: Subtarget) -> (String, Vec<u32>) {
    let mut module = Module::default();
    module
        .lines
        .push(("target triple = \"amdgcn-amd-amdhsa\"".into(), 0));
    let file = module.file(
        functions
            .first()
            .map_or("", |function| &function.kernel.file),
    );
    let unit = module.node(format!("distinct !DICompileUnit(language: DW_LANG_C, file: !{file}, producer: \"wavegate\", emissionKind: LineTablesOnly)"));
    for function in functions {
        let kernel = function.kernel;
        let signature = module.node("!DISubroutineType(types: !{})".into());
        let subprogram = module.node(format!(
            "distinct !DISubprogram(name: \"{}\", scope: !{file}, file: !{file}, line: {}, type: !{signature}, spFlags: DISPFlagDefinition, unit: !{unit})",
            escape(&kernel.name),
            kernel.line
        ));
        Writer {
            module: &mut module,
            function,
            subprogram,
            label: "entry".into(),
            blocks: 0,
        }
        .function(subtarget);
    }
    let version = if subtarget.processor.is_generic() {
        600
    } else {
        500
    };
    let flags = [
        ("Debug Info Version", 3),
        ("amdhsa_code_object_version", version),
    ]
    .map(|(name, value)| module.node(format!("!{{i32 1, !\"{name}\", i32 {value}}}")));
    let named = [
        String::new(),
        format!("!llvm.dbg.cu = !{{!{unit}}}"),
        format!("!llvm.module.flags = !{{!{}, !{}}}", flags[0], flags[1]),
    ];
    let nodes = module
        .nodes
        .iter()
        .enumerate()
        .map(|(number, node)| format!("!{number} = {node}"));
    let tail = std::iter::once(String::new())
        .chain(module.declarations)
        .chain(named)
        .chain(nodes);
    let (lines, origins): (Vec<String>, _) = module
        .lines
        .into_iter()
        .chain(tail.map(|line| (line, 0)))
        .unzip();
    (lines.join("\n") + "\n", origins)
}

#[derive(Default)]
struct Module {
    lines: Vec<(String, u32)>,
    declarations: BTreeSet<String>,
    nodes: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Module {
    /// The number of a metadata node.
    fn node(&mut self, text: String) -> usize {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.nodes.push(text.clone());
            self.nodes.len() - 1
        })
    }

    fn file(&mut self, name: &str) -> usize {
        self.node(format!(
            "!DIFile(filename: \"{}\", directory: \"\")",
            escape(name)
        ))
    }
}

struct Writer<'a> {
    module: &'a mut Module,
    function: &'a Function<'a>,
    subprogram: usize,
    /// The block that is being written, and how many constructs have made blocks.
    label: String,
    blocks: usize,
}

impl Writer<'_> {
    fn function(mut self, subtarget: Subtarget) {
        let function = self.function;
        let kernel = self.function.kernel;
        self.module.lines.push((String::new(), 0));
        for (array, bytes, op) in &function.arrays {
            self.module.lines.push((
                format!(
                    "{} = internal addrspace(3) global [{bytes} x i8] undef, align 16",
                    self.value(*array)
                ),
                op.line,
            ));
        }
        let params = function
            .params
            .iter()
            .map(|(value, param)| {
                format!(
                    "{}{} {}",
                    value.ty,
                    promises(*value, param),
                    self.value(*value)
                )
            })
            .join(", ");
        let mut attributes = vec![
            (
                "amdgpu-flat-work-group-size",
                format!("{},{}", function.least_threads, kernel.max_workgroup_size()),
            ),
            ("target-cpu", subtarget.processor.to_string()),
        ];
        attributes.extend((subtarget.processor.waves().len() > 1).then(|| {
            (
                "target-features",
                format!("+wavefrontsize{}", subtarget.wave.lanes()),
            )
        }));
        for (key, name) in [
            ("waves_per_eu", "amdgpu-waves-per-eu"),
            ("cluster_dims", "amdgpu-cluster-dims"),
        ] {
            attributes.extend(
                kernel
                    .attrs
                    .contains_key(key)
                    .then(|| (name, kernel.numbers(key).iter().join(","))),
            );
        }
        let attributes = attributes
            .iter()
            .map(|(name, value)| format!("\"{name}\"=\"{value}\""))
            .join(" ");
        let head = format!(
            "define amdgpu_kernel void @{}({params}) convergent nounwind {attributes} !dbg !{} {{",
            quote_name(&kernel.name),
            self.subprogram
        );
        self.module
            .lines
            .extend([(head, kernel.line), ("entry:".into(), 0)]);
        self.block(&function.body);
        self.module
            .lines
            .extend([("  ret void".into(), 0), ("}".into(), 0)]);
    }

    fn value(&self, value: Val) -> String {
        match (value.form, value.ty.element()) {
            (Form::Local(index), _) => format!("%{}", self.function.names[index]),
            // The number keeps it apart from the kernels, and from the arrays of other kernels.
            (Form::Array(index), _) => {
                format!("@lds.{}.{}", self.subprogram, self.function.names[index])
            }
            (Form::Int(number), Scalar::I1) => (number != 0).to_string(),
            (Form::Int(number), _) => number.to_string(),
            (Form::Float(number), Scalar::F16) => {
                format!("0xH{:04X}", half::f16::from_f64(number).to_bits())
            }
            (Form::Float(number), Scalar::Bf16) => {
                format!("0xR{:04X}", half::bf16::from_f64(number).to_bits())
            }
            (Form::Float(number), _) => format!("0x{:016X}", number.to_bits()),
            (Form::Zero, _) => "zeroinitializer".into(),
        }
    }

    fn typed(&self, value: Val) -> String {
        format!("{} {}", value.ty, self.value(value))
    }

    /// Writes an instruction at its author's line, or else at its line of kernel text.
    fn line(&mut self, op: &Op, text: String) {
        let own = || Location::new(&self.function.kernel.file, op.line, 0);
        let Location {
            file, line, column, ..
        } = op
            .loc
            .as_deref()
            .and_then(parse_location)
            .unwrap_or_else(own);
        let file = self.module.file(&file);
        let scope = self.module.node(format!(
            "!DILexicalBlockFile(scope: !{}, file: !{file}, discriminator: 0)",
            self.subprogram
        ));
        let subtarget = self.module.node(format!(
            "!DILocation(line: {line}, column: {column}, scope: !{scope})"
        ));
        self.module
            .lines
            .push((format!("  {text}, !dbg !{subtarget}"), op.line));
    }

    fn start(&mut self, label: &str) {
        self.module.lines.push((format!("{label}:"), 0));
        self.label = label.into();
    }

    fn labels<const N: usize>(&mut self, stems: [&str; N]) -> [String; N] {
        self.blocks += 1;
        stems.map(|stem| format!("{stem}.{}", self.blocks))
    }

    fn block(&mut self, block: &Block) {
        block
            .statements
            .iter()
            .for_each(|statement| self.statement(statement));
    }

    fn access(&mut self, access: Access) -> String {
        let hint = access
            .is_nontemporal
            .then(|| format!(", !nontemporal !{}", self.module.node("!{i32 1}".into())));
        format!(
            "{}, align {}{}",
            self.typed(access.pointer),
            access.align,
            hint.unwrap_or_default()
        )
    }

    fn statement(&mut self, statement: &Statement) {
        let op = statement.origin;
        let result = statement.results.first().copied();
        let (name, ty) = result.map_or((String::new(), "void".into()), |result| {
            (self.value(result), result.ty.to_string())
        });
        let text = match &statement.inst {
            Inst::Binary(opcode, a, b) => {
                format!("{opcode} {}, {}", self.typed(*a), self.value(*b))
            }
            Inst::Negate(value) => format!("fneg {}", self.typed(*value)),
            Inst::Compare(predicate, a, b) => {
                format!(
                    "{}cmp {predicate} {}, {}",
                    if a.ty.element().is_float() { 'f' } else { 'i' },
                    self.typed(*a),
                    self.value(*b)
                )
            }
            Inst::Select(condition, a, b) => {
                format!(
                    "select {}",
                    [condition, a, b].map(|value| self.typed(*value)).join(", ")
                )
            }
            Inst::Cast(opcode, value) => format!("{opcode} {} to {ty}", self.typed(*value)),
            Inst::Extract(vector, index) => {
                format!("extractelement {}, i32 {index}", self.typed(*vector))
            }
            Inst::Pack(parts) => {
                return self.pack(
                    op,
                    &name,
                    &ty,
                    parts.iter().map(|part| self.typed(*part)).collect(),
                );
            }
            Inst::Offset(pointer, bytes, is_in_bounds) => {
                format!(
                    "getelementptr {}i8, {}, {}",
                    if *is_in_bounds { "inbounds " } else { "" },
                    self.typed(*pointer),
                    self.typed(*bytes)
                )
            }
            Inst::Load(access) => format!("load {ty}, {}", self.access(*access)),
            Inst::Store(access, value) => {
                format!("store {}, {}", self.typed(*value), self.access(*access))
            }
            Inst::AtomicAdd(pointer, value, ordering) => {
                format!(
                    "atomicrmw fadd {}, {} syncscope(\"agent\") {ordering}, align 4",
                    self.typed(*pointer),
                    self.typed(*value)
                )
            }
            Inst::Fence(ordering, "system") => format!("fence {ordering}"),
            Inst::Fence(ordering, scope) => format!("fence syncscope(\"{scope}\") {ordering}"),
            Inst::Call(intrinsic, suffix, arguments) => {
                let returns = if intrinsic == PAIR_INTRINSIC {
                    PAIR
                } else {
                    &ty
                };
                let types = arguments.iter().map(|argument| argument.ty).join(", ");
                self.module
                    .declarations
                    .insert(format!("declare {returns} @{intrinsic}{suffix}({types})"));
                let call = format!(
                    "call {returns} @{intrinsic}{suffix}({})",
                    arguments
                        .iter()
                        .map(|argument| self.typed(*argument))
                        .join(", ")
                );
                if intrinsic == PAIR_INTRINSIC {
                    self.line(op, format!("{name}.pair = {call}"));
                    (0..2).for_each(|half| {
                        self.line(
                            op,
                            format!("{name}.half{half} = extractvalue {PAIR} {name}.pair, {half}"),
                        )
                    });
                    return self.pack(
                        op,
                        &name,
                        &ty,
                        (0..2)
                            .map(|half| format!("i32 {name}.half{half}"))
                            .collect(),
                    );
                }
                call
            }
            Inst::Return => {
                let [rest] = self.labels(["after.return"]);
                self.line(op, "ret void".into());
                return self.start(&rest);
            }
            Inst::If(condition, then, otherwise) => {
                return self.branch(statement, *condition, then, otherwise.as_ref());
            }
            Inst::Loop {
                bounds,
                index,
                initial,
                body,
                asks_to_unroll,
            } => {
                return self.looped(statement, *bounds, *index, (initial, body), *asks_to_unroll);
            }
        };
        self.line(
            op,
            if result.is_some() {
                format!("{name} = {text}")
            } else {
                text
            },
        );
    }

    fn pack(&mut self, op: &Op, name: &str, ty: &str, parts: Vec<String>) {
        let mut vector = "poison".to_owned();
        for (index, part) in parts.iter().enumerate() {
            let next = if index + 1 == parts.len() {
                name.to_owned()
            } else {
                format!("{name}.{index}")
            };
            self.line(
                op,
                format!("{next} = insertelement {ty} {vector}, {part}, i32 {index}"),
            );
            vector = next;
        }
    }

    fn phi(&mut self, op: &Op, result: Val, edges: [(String, &str); 2]) {
        let edges = edges
            .map(|(value, label)| format!("[ {value}, %{label} ]"))
            .join(", ");
        self.line(
            op,
            format!("{} = phi {} {edges}", self.value(result), result.ty),
        );
    }

    fn branch(
        &mut self,
        statement: &Statement,
        condition: Val,
        then: &Block,
        otherwise: Option<&Block>,
    ) {
        let op = statement.origin;
        let [first, second, join] = self.labels(["then", "else", "join"]);
        self.line(
            op,
            format!(
                "br {}, label %{first}, label %{}",
                self.typed(condition),
                if otherwise.is_some() { &second } else { &join }
            ),
        );
        let mut ends = Vec::new();
        for (label, block) in [(&first, then)]
            .into_iter()
            .chain(otherwise.map(|block| (&second, block)))
        {
            self.start(label);
            self.block(block);
            self.line(op, format!("br label %{join}"));
            ends.push((block, self.label.clone()));
        }
        self.start(&join);
        for (position, &result) in statement.results.iter().enumerate() {
            self.phi(
                op,
                result,
                [0, 1].map(|half| (self.value(ends[half].0.yields[position]), &*ends[half].1)),
            );
        }
    }

    fn looped(
        &mut self,
        statement: &Statement,
        [lower, upper, step]: [Val; 3],
        index: Val,
        (initial, body): (&[Val], &Block),
        asks_to_unroll: bool,
    ) {
        let op = statement.origin;
        let before = self.label.clone();
        let name = self.value(index);
        let [head, inside, latch, done] = self.labels(["loop", "body", "latch", "done"]);
        self.line(op, format!("br label %{head}"));
        self.start(&head);
        self.phi(
            op,
            index,
            [
                (self.value(lower), &before),
                (format!("{name}.next"), &latch),
            ],
        );
        for ((&carried, &first), &next) in statement.results.iter().zip(initial).zip(&body.yields) {
            self.phi(
                op,
                carried,
                [(self.value(first), &before), (self.value(next), &latch)],
            );
        }
        self.line(
            op,
            format!(
                "{name}.more = icmp slt {}, {}",
                self.typed(index),
                self.value(upper)
            ),
        );
        self.line(
            op,
            format!("br i1 {name}.more, label %{inside}, label %{done}"),
        );
        self.start(&inside);
        self.block(body);
        self.line(op, format!("br label %{latch}"));
        self.start(&latch);
        self.line(
            op,
            format!(
                "{name}.next = add nsw {}, {}",
                self.typed(index),
                self.value(step)
            ),
        );
        let hint = asks_to_unroll.then(|| {
            let wish = self.module.node("!{!\"llvm.loop.unroll.enable\"}".into());
            format!(
                ", !llvm.loop !{}",
                self.module.node(format!(
                    "distinct !{{!{}, !{wish}}}",
                    self.module.nodes.len()
                ))
            )
        });
        self.line(op, format!("br label %{head}{}", hint.unwrap_or_default()));
        self.start(&done);
    }
}

/// The attributes of a pointer parameter.
fn promises(value: Val, param: &Param) -> String {
    let promise = |(key, attr): (&String, &Attr)| match (key.as_str(), attr) {
        ("noalias" | "readonly" | "writeonly", Attr::Bool(true)) => Some(format!(" {key}")),
        ("align", Attr::Int(bytes)) => Some(format!(" align {bytes}")),
        ("dereferenceable", Attr::Int(bytes @ 1..)) => Some(format!(" dereferenceable({bytes})")),
        _ => None,
    };
    param
        .attrs
        .iter()
        .filter(|_| matches!(value.ty, Ty::Pointer(_)))
        .filter_map(promise)
        .collect()
}
