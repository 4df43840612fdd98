//! Writes lowered kernels as HIP source that needs no header.
//!
//! Integers are unsigned, and are cast where a sign matters. An intrinsic is declared under its LLVM name,
//! as Composable Kernel does, so that both routes ask the compiler for the very same calls.

use std::collections::BTreeSet;

use itertools::Itertools;
use wavegate_amdgpu::intrinsic::{ControlOp, IntrinsicId, LaneOp, MemoryOp};
use wavegate_ir::{BinaryOp, CastOp, FloatPredicate, InlineAsm, IntPredicate, Ordering};

use super::code::{
    Access, Atomic, Block, DESCRIPTOR, Form, Function, Inst, Loop, Predicate, Scope, Statement, Ty,
    Val,
};
use super::{Goal, hip_asm};
use crate::attr::Attr;
use crate::types::Scalar;

const PRELUDE: &str = include_str!("prelude.hip");
/// The words that cannot name a kernel, beside those in the prelude.
const RESERVED: &str = include_str!("reserved.txt");

pub(super) fn write(functions: &[Function], goal: Goal) -> String {
    let mut types = BTreeSet::new();
    let mut intrinsics = BTreeSet::new();
    let mut kernels = String::new();
    for (number, function) in functions.iter().enumerate() {
        let writer = Writer {
            function,
            types: &mut types,
            intrinsics: &mut intrinsics,
            text: &mut kernels,
            depth: 0,
        };
        writer.function(number);
    }
    let processor = goal.place.processor;
    let wave = goal.place.wave;
    let flag = if wave == processor.default_wave() {
        String::new()
    } else {
        format!(" Compile it with -mwavefrontsize{}.", wave.lanes())
    };
    format!(
        "// Lowered by wavegate for {processor} in {wave}, and for the clang of LLVM {}.{flag}\n\
         #if defined(__HIP_DEVICE_COMPILE__) && !defined(__{}__)\n#error \"this was lowered for {processor}\"\n#endif\n\
         {PRELUDE}{}\n{}{kernels}",
        goal.compiler.compiler().version,
        processor.name().replace('-', "_"),
        types.iter().map(|(_, line)| line).join(""),
        intrinsics.iter().join(""),
    )
}

/// Whether `name` can stand in the source as it is, and is none of the names that are made here.
fn is_plain(name: &str) -> bool {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let mut taken = [PRELUDE, RESERVED]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let is_made = [
        "llvm_",
        "kernel_at_",
        "u8",
        "u16",
        "u32",
        "u64",
        "f16",
        "bf16",
        "f32",
        "f64",
    ]
    .iter()
    .any(|start| name.starts_with(start));
    is_identifier && !is_made && !name.contains("__") && !taken.any(|word| word == name)
}

struct Writer<'a> {
    function: &'a Function<'a>,
    /// Each `typedef`, after whether it builds on another.
    types: &'a mut BTreeSet<(bool, String)>,
    intrinsics: &'a mut BTreeSet<String>,
    text: &'a mut String,
    depth: usize,
}

impl Writer<'_> {
    fn function(mut self, number: usize) {
        let function = self.function;
        let kernel = self.function.kernel;
        let mut params = Vec::new();
        for (value, param) in &function.params {
            let is_set = |key: &str| param.attrs.get(key) == Some(&Attr::Bool(true));
            let pointee = kernel
                .type_of(param.value)
                .pointee()
                .and_then(|ty| Ty::of(&ty))
                .unwrap_or(Ty::I8);
            params.push(match value.ty {
                Ty::Pointer(0 | 1) => {
                    let constant = if is_set("readonly") { "const " } else { "" };
                    let alone = if is_set("noalias") {
                        "__restrict__ "
                    } else {
                        ""
                    };
                    format!(
                        "{constant}{} *{alone}{}_given",
                        self.ty(pointee),
                        self.value(*value)
                    )
                }
                _ => format!("{} {}", self.ty(value.ty), self.value(*value)),
            });
        }
        let mut attributes = vec![format!(
            "global, amdgpu_flat_work_group_size({}, {})",
            function.least_threads,
            kernel.max_workgroup_size()
        )];
        for (key, name) in [
            ("waves_per_eu", "amdgpu_waves_per_eu"),
            ("cluster_dims", "cluster_dims"),
        ] {
            attributes.extend(
                kernel
                    .attrs
                    .contains_key(key)
                    .then(|| format!("{name}({})", kernel.numbers(key).iter().join(", "))),
            );
        }
        if let Some([least, most]) = kernel.agpr_alloc() {
            self.line(format!(
                "// clang has no attribute for `agpr_alloc` ({least} to {most}), so LLVM chooses."
            ));
        }
        let name = if is_plain(&kernel.name) {
            kernel.name.clone()
        } else {
            format!("kernel_at_{number}")
        };
        let head = format!(
            "extern \"C\" __attribute__(({}))\nvoid {name}({})",
            attributes.join(", "),
            params.join(", ")
        );
        self.line(String::new());
        if name != kernel.name {
            self.line(format!(
                "{head} __asm__(\"{}\");",
                kernel
                    .name
                    .bytes()
                    .map(|byte| format!("\\{byte:03o}"))
                    .join("")
            ));
        }
        self.line(format!(
            "{head} {{\n#pragma clang fp contract(off)\n#ifdef __HIP_DEVICE_COMPILE__"
        ));
        self.depth = 1;
        for array in &function.arrays {
            let Form::Array(index) = array.address.form else {
                continue;
            };
            let bytes = array.bytes;
            self.line(format!(
                "__attribute__((shared, aligned(16))) char {}[{bytes}];",
                function.names[index]
            ));
        }
        for &(value, _) in function
            .params
            .iter()
            .filter(|(value, _)| matches!(value.ty, Ty::Pointer(0 | 1)))
        {
            let ty = self.ty(value.ty);
            let name = self.value(value);
            self.line(format!("{ty} {name} = ({ty}){name}_given;"));
        }
        function
            .body
            .statements
            .iter()
            .for_each(|statement| self.statement(statement));
        self.depth = 0;
        self.line("#endif\n}".into());
    }

    fn line(&mut self, text: String) {
        self.text
            .extend(["  ".repeat(self.depth), text, "\n".into()]);
    }

    fn ty(&mut self, ty: Ty) -> String {
        match ty {
            Ty::Scalar(Scalar::I1) => "bool".into(),
            Ty::Scalar(element) if element.is_float() => element.to_string(),
            Ty::Scalar(element) => format!("u{}", element.bits()),
            Ty::Vector(element, count) => {
                let element = self.ty(if element == Scalar::I1 {
                    Ty::I8
                } else {
                    Ty::Scalar(element)
                });
                self.types.insert((
                    false,
                    format!(
                        "typedef {element} {element}x{count} __attribute__((ext_vector_type({count})));\n"
                    ),
                ));
                format!("{element}x{count}")
            }
            Ty::Pointer(DESCRIPTOR) => "__amdgpu_buffer_rsrc_t".into(),
            Ty::Pointer(space) => format!("{}_ptr", space_name(space)),
            Ty::Scope => "int".into(),
        }
    }

    fn value(&mut self, value: Val) -> String {
        let ty = self.ty(value.ty);
        match value.form {
            Form::Local(index) => self.function.names[index].clone(),
            Form::Array(index) => format!("(({ty}){})", self.function.names[index]),
            Form::Int(number) if value.ty == Ty::I1 => (number != 0).to_string(),
            Form::Int(number) if value.ty == Ty::I32 => format!("{}u", number as u32),
            Form::Int(number) => format!("{ty}({}ul)", number as u64),
            Form::Float(number) if number.is_nan() => format!("{ty}(__builtin_nan(\"\"))"),
            Form::Float(number) if number.is_infinite() => {
                format!(
                    "{ty}({}__builtin_inf())",
                    if number < 0.0 { "-" } else { "" }
                )
            }
            Form::Float(number) => format!("{ty}({number:?})"),
            Form::Zero => format!("{ty}{{}}"),
            Form::AgentScope => "__MEMORY_SCOPE_DEVICE".into(),
        }
    }

    fn signed(&mut self, value: Val) -> String {
        match value.ty.element().bits() {
            1 => format!("-i8({})", self.value(value)),
            bits => format!("i{bits}({})", self.value(value)),
        }
    }

    fn list(&mut self, values: &[Val]) -> String {
        values.iter().map(|value| self.value(*value)).join(", ")
    }

    /// The addresses by which `ty` is accessed. C++ pads a vector to a power of two, so any other goes by element.
    fn places(&mut self, access: Access, ty: Ty) -> Vec<String> {
        let (piece, pieces) = if ty.count().is_power_of_two() {
            (ty, 1)
        } else {
            (Ty::Scalar(ty.element()), ty.count())
        };
        let align = if pieces == 1 {
            access.align
        } else {
            access.align.min(piece.bytes())
        };
        let name = self.ty(piece);
        let pointer = self.value(access.pointer);
        self.types.insert((
            true,
            format!(
                "typedef {name} {name}_at{align} __attribute__((aligned({align}), may_alias));\n"
            ),
        ));
        let Ty::Pointer(space) = access.pointer.ty else {
            return Vec::new();
        };
        let address = format!(
            "({} {name}_at{align} *){pointer}",
            space_name(space).to_uppercase()
        );
        (0..pieces)
            .map(|index| {
                if index == 0 {
                    address.clone()
                } else {
                    format!("({address} + {index})")
                }
            })
            .collect()
    }

    fn statement(&mut self, statement: &Statement) {
        let result = statement.results.first().copied();
        let ty = result.map_or("void".into(), |result| self.ty(result.ty));
        let text = match &statement.inst {
            Inst::Binary(opcode, a, b) => self.binary(*opcode, *a, *b),
            Inst::Negate(value) => format!("-{}", self.value(*value)),
            Inst::Compare(predicate, a, b) => self.compare(*predicate, *a, *b),
            Inst::Select(condition, a, b) => {
                format!(
                    "{} ? {} : {}",
                    self.value(*condition),
                    self.value(*a),
                    self.value(*b)
                )
            }
            Inst::Cast(CastOp::BitCast, value) => {
                format!("__builtin_bit_cast({ty}, {})", self.value(*value))
            }
            Inst::Cast(CastOp::SExt | CastOp::SiToFp, value) => {
                format!("{ty}({})", self.signed(*value))
            }
            Inst::Cast(CastOp::FpToSi, value) => format!("i32({})", self.value(*value)),
            Inst::Cast(CastOp::Trunc, value) if ty == "bool" => {
                format!("{} & 1", self.value(*value))
            }
            Inst::Cast(CastOp::PtrToInt | CastOp::IntToPtr, value) => {
                format!("({ty})(u64){}", self.value(*value))
            }
            Inst::Cast(_, value) => format!("{ty}({})", self.value(*value)),
            Inst::Extract(vector, index) => format!("{}[{index}]", self.value(*vector)),
            Inst::Pack(parts) => format!("{{{}}}", self.list(parts)),
            Inst::Offset {
                pointer,
                bytes,
                is_in_bounds: true,
            } => {
                format!("{} + {}", self.value(*pointer), self.signed(*bytes))
            }
            // Adding to a pointer would promise to stay in its object.
            Inst::Offset { pointer, bytes, .. } => {
                format!(
                    "({ty})((u64){} + {})",
                    self.value(*pointer),
                    self.signed(*bytes)
                )
            }
            Inst::Load(access) => {
                let load = |place: &String| {
                    if access.is_nontemporal {
                        format!("__builtin_nontemporal_load({place})")
                    } else {
                        format!("*{place}")
                    }
                };
                match &self.places(*access, statement.results[0].ty)[..] {
                    [only] => load(only),
                    places => format!("{{{}}}", places.iter().map(load).join(", ")),
                }
            }
            Inst::Store(access, value) => {
                let places = self.places(*access, value.ty);
                let value = self.value(*value);
                let store = |(index, place): (usize, &String)| {
                    let part = if places.len() == 1 {
                        value.clone()
                    } else {
                        format!("{value}[{index}]")
                    };
                    if access.is_nontemporal {
                        format!("__builtin_nontemporal_store({part}, {place})")
                    } else {
                        format!("*{place} = {part}")
                    }
                };
                places.iter().enumerate().map(store).join("; ")
            }
            Inst::AtomicAdd(atomic) => self.atomic_add(atomic),
            Inst::Fence(ordering, scope) => {
                format!(
                    "__builtin_amdgcn_fence({}, \"{}\")",
                    memory_order(*ordering),
                    scope.name()
                )
            }
            Inst::Call {
                intrinsic,
                suffix,
                arguments,
            } => self.call(intrinsic, suffix, &ty, arguments),
            Inst::Asm(asm, inputs) => return self.asm(asm, &statement.results, inputs),
            Inst::Return => "return".into(),
            Inst::If(condition, then, otherwise) => {
                self.declare(&statement.results);
                let head = format!("if ({}) {{", self.value(*condition));
                for (head, block) in [(head, then)]
                    .into_iter()
                    .chain(otherwise.iter().map(|block| ("} else {".into(), block)))
                {
                    self.block(head, block, &statement.results);
                }
                return self.line("}".into());
            }
            Inst::Loop(Loop {
                bounds: [lower, upper, step],
                index,
                initial,
                body,
                asks_to_unroll,
            }) => {
                for (&carried, &first) in statement.results.iter().zip(initial) {
                    let declaration = format!(
                        "{} {} = {};",
                        self.ty(carried.ty),
                        self.value(carried),
                        self.value(first)
                    );
                    self.line(declaration);
                }
                let [name, lower, step] = [index, lower, step].map(|value| self.value(*value));
                let head = format!(
                    "for ({} {name} = {lower}; {}; {name} += {step}) {{",
                    self.ty(index.ty),
                    self.compare(IntPredicate::Slt.into(), *index, *upper)
                );
                self.text
                    .extend(asks_to_unroll.then_some("#pragma unroll\n"));
                self.block(head, body, &statement.results);
                return self.line("}".into());
            }
        };
        let named = result.map(|result| format!("{ty} {} = ", self.value(result)));
        self.line(format!("{}{text};", named.unwrap_or_default()));
    }

    fn declare(&mut self, variables: &[Val]) {
        for &variable in variables {
            let declaration = format!("{} {};", self.ty(variable.ty), self.value(variable));
            self.line(declaration);
        }
    }

    fn asm(&mut self, asm: &InlineAsm, outputs: &[Val], inputs: &[Val]) {
        self.declare(outputs);
        let outputs = outputs
            .iter()
            .map(|&output| self.value(output))
            .collect_vec();
        let inputs = inputs.iter().map(|&input| self.value(input)).collect_vec();
        self.line(hip_asm::statement(asm, &outputs, &inputs) + ";");
    }

    fn atomic_add(&mut self, atomic: &Atomic) -> String {
        let scope = match atomic.scope {
            Scope::Wavefront => "WAVEFRONT",
            Scope::Workgroup => "WORKGROUP",
            Scope::Agent => "AGENT",
            Scope::System => "SYSTEM",
        };
        let order = memory_order(atomic.ordering);
        let arguments = self.list(&[atomic.pointer, atomic.value]);
        format!("atomic_add_to<{order}, __HIP_MEMORY_SCOPE_{scope}>({arguments})")
    }

    /// Writes `block`, and assigns what it yields to `results`, all at once.
    fn block(&mut self, head: String, block: &Block, results: &[Val]) {
        self.line(head);
        self.depth += 1;
        block
            .statements
            .iter()
            .for_each(|statement| self.statement(statement));
        let is_crossed = block.yields.iter().any(|value| results.contains(value));
        let pairs: Vec<_> = results
            .iter()
            .zip(&block.yields)
            .map(|(&result, &value)| (self.value(result), self.value(value)))
            .collect();
        for (result, value) in pairs.iter().filter(|_| is_crossed) {
            self.line(format!("auto {result}_next = {value};"));
        }
        for (result, value) in &pairs {
            self.line(if is_crossed {
                format!("{result} = {result}_next;")
            } else {
                format!("{result} = {value};")
            });
        }
        self.depth -= 1;
    }

    fn binary(&mut self, opcode: BinaryOp, a: Val, b: Val) -> String {
        let operator = match opcode {
            BinaryOp::Add | BinaryOp::FAdd => "+",
            BinaryOp::Sub | BinaryOp::FSub => "-",
            BinaryOp::Mul | BinaryOp::FMul => "*",
            BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::FDiv => "/",
            BinaryOp::URem | BinaryOp::SRem => "%",
            BinaryOp::And => "&",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::Shl => "<<",
            BinaryOp::LShr => ">>",
            BinaryOp::AShr | BinaryOp::FRem => {
                unreachable!("no op is lowered to `{}`", opcode.keyword())
            }
        };
        match (opcode, a.ty) {
            (BinaryOp::SDiv | BinaryOp::SRem, _) => {
                format!("{} {operator} {}", self.signed(a), self.signed(b))
            }
            // C++ would widen these to a signed `int`, whose overflow is undefined.
            (_, Ty::Scalar(Scalar::I8 | Scalar::I16)) => {
                format!("u32({}) {operator} {}", self.value(a), self.value(b))
            }
            _ => format!("{} {operator} {}", self.value(a), self.value(b)),
        }
    }

    fn compare(&mut self, predicate: Predicate, a: Val, b: Val) -> String {
        use {FloatPredicate as Float, IntPredicate as Int};

        let is_signed = matches!(
            predicate,
            Predicate::Int(Int::Slt | Int::Sle | Int::Sgt | Int::Sge)
        );
        let [a, b] = [a, b].map(|value| {
            if is_signed {
                self.signed(value)
            } else {
                self.value(value)
            }
        });
        let operator = match predicate {
            Predicate::Float(Float::Ord) => return format!("!__builtin_isunordered({a}, {b})"),
            Predicate::Float(Float::Uno) => return format!("__builtin_isunordered({a}, {b})"),
            Predicate::Float(Float::One) => return format!("{a} < {b} || {a} > {b}"),
            Predicate::Int(Int::Eq) | Predicate::Float(Float::Oeq) => "==",
            Predicate::Int(Int::Ne) => "!=",
            Predicate::Int(Int::Slt | Int::Ult) | Predicate::Float(Float::Olt) => "<",
            Predicate::Int(Int::Sle | Int::Ule) | Predicate::Float(Float::Ole) => "<=",
            Predicate::Int(Int::Sgt | Int::Ugt) | Predicate::Float(Float::Ogt) => ">",
            Predicate::Int(Int::Sge | Int::Uge) | Predicate::Float(Float::Oge) => ">=",
            Predicate::Float(other) => unreachable!("no op compares by `{}`", other.keyword()),
        };
        format!("{a} {operator} {b}")
    }

    fn call(&mut self, intrinsic: &str, suffix: &str, result: &str, arguments: &[Val]) -> String {
        let has_scope = arguments.iter().any(|argument| argument.ty == Ty::Scope);
        if has_scope || IntrinsicId::of_name(intrinsic).is_some_and(has_usual_builtin) {
            let pointee = if has_scope {
                self.ty(Ty::words(16))
            } else {
                "void".into()
            };
            let cast = match arguments.first().map(|first| first.ty) {
                Some(Ty::Pointer(_)) => format!("({pointee} *)"),
                _ => String::new(),
            };
            let name = intrinsic.trim_start_matches("llvm.").replace('.', "_");
            return format!("__builtin_{name}({cast}{})", self.list(arguments));
        }
        let symbol = format!("{intrinsic}{suffix}");
        let types = arguments
            .iter()
            .map(|argument| self.ty(argument.ty))
            .join(", ");
        let name = symbol.replace('.', "_");
        self.intrinsics.insert(format!(
            "__attribute__((device)) {result} {name}({types}) __asm__(\"{symbol}\");\n"
        ));
        format!("{name}({})", self.list(arguments))
    }
}

/// Whether the intrinsic is called through clang's builtin: for its types, or because that is the usual spelling.
fn has_usual_builtin(id: IntrinsicId) -> bool {
    matches!(
        id,
        IntrinsicId::WorkitemId(_)
            | IntrinsicId::WorkgroupId(_)
            | IntrinsicId::Control(ControlOp::Trap | ControlOp::Barrier)
            | IntrinsicId::Memory(MemoryOp::MakeBufferRsrc)
            | IntrinsicId::Lanes(LaneOp::Permlane32Swap)
    )
}

fn space_name(space: u32) -> &'static str {
    match space {
        1 => "in_global",
        3 => "in_lds",
        4 => "in_constant",
        _ => "in_any",
    }
}

fn memory_order(ordering: Ordering) -> &'static str {
    match ordering {
        Ordering::Unordered | Ordering::Monotonic => "__ATOMIC_RELAXED",
        Ordering::Acquire => "__ATOMIC_ACQUIRE",
        Ordering::Release => "__ATOMIC_RELEASE",
        Ordering::AcqRel => "__ATOMIC_ACQ_REL",
        Ordering::SeqCst => "__ATOMIC_SEQ_CST",
    }
}
