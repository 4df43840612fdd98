//! Writes lowered kernels as LLVM IR text that LLVM 19 and later read.

use std::fmt;

use itertools::Itertools;
use wavegate_diagnostic::Location;
use wavegate_ir::build::{self, Builder, Header, Label, Node, Synchronization};
use wavegate_ir::{BinaryOp, Flags, IntPredicate, RmwOp, escape};
use wavegate_table::Subtarget;

use super::code::{
    Access, Atomic, Block, Form, Function, Inst, LDS, Loop, Predicate, Statement, Ty, Val,
    returns_pair,
};
use super::pool::ALIGN;
use crate::attr::Attr;
use crate::fault::parse_location;
use crate::ir::{Op, Param};
use crate::types::Scalar;

/// What rocKE promises of a float atomic on global memory, so that LLVM selects one instruction and not a loop.
const FLOAT_ATOMIC_PROMISES: [&str; 3] = [
    "amdgpu.no.fine.grained.memory",
    "amdgpu.no.remote.memory",
    "amdgpu.ignore.denormal.mode",
];

impl From<Ty> for build::Ty {
    fn from(ty: Ty) -> Self {
        match ty {
            Ty::Scalar(Scalar::F16) => Self::F16,
            Ty::Scalar(Scalar::Bf16) => Self::BF16,
            Ty::Scalar(Scalar::F32) => Self::F32,
            Ty::Scalar(Scalar::F64) => Self::F64,
            Ty::Scalar(integer) => Self::Int(integer.bits()),
            Ty::Vector(element, count) => Self::vector(count, Ty::Scalar(element).into()),
            Ty::Pointer(space) => Self::Ptr(space),
            Ty::Scope => Self::metadata(),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        build::Ty::from(*self).fmt(f)
    }
}

/// The result type of a call of `intrinsic` that the lowering holds as `result`.
pub(super) fn result_type(intrinsic: &str, result: Option<Ty>) -> build::Ty {
    if returns_pair(intrinsic) {
        return build::Ty::structure([build::Ty::I32, build::Ty::I32]);
    }
    result.map_or(build::Ty::Void, build::Ty::from)
}

/// The text, and for each of its lines the line of kernel text that it comes from.
pub(super) fn write(functions: &[Function], subtarget: Subtarget) -> (String, Vec<u32>) {
    let mut builder = Builder::new();
    builder.statement("target triple = \"amdgcn-amd-amdhsa\"");
    let name = functions
        .first()
        .map_or("", |function| &function.kernel.file);
    let file = file_node(&mut builder, name);
    let unit = builder.node(format!(
        "distinct !DICompileUnit(language: DW_LANG_C, file: {file}, producer: \"wavegate\", \
         emissionKind: LineTablesOnly)"
    ));
    for function in functions {
        let kernel = function.kernel;
        let signature = builder.node("!DISubroutineType(types: !{})");
        let subprogram = builder.node(format!(
            "distinct !DISubprogram(name: \"{}\", scope: {file}, file: {file}, line: {}, type: {signature}, \
             spFlags: DISPFlagDefinition, unit: {unit})",
            escape(&kernel.name),
            kernel.line
        ));
        let mut writer = Writer {
            function,
            subprogram,
            constructs: 0,
        };
        writer.function(&mut builder, subtarget);
    }
    // A generic processor needs version 6 of the code object.
    let version = if subtarget.processor.is_generic() {
        600
    } else {
        500
    };
    let flags = [
        ("Debug Info Version", 3),
        ("amdhsa_code_object_version", version),
    ]
    .map(|(name, value)| builder.node(format!("!{{i32 1, !\"{name}\", i32 {value}}}")));
    builder.named_metadata("llvm.dbg.cu", &[unit]);
    builder.named_metadata("llvm.module.flags", &flags);

    let written = builder.finish();
    let text = written.text();
    let mut origins = written
        .definitions
        .iter()
        .map(|line| line.origin)
        .collect_vec();
    origins.resize(text.lines().count(), 0);
    (text, origins)
}

fn file_node(builder: &mut Builder, name: &str) -> Node {
    let name = escape(name);
    builder.node(format!("!DIFile(filename: \"{name}\", directory: \"\")"))
}

struct Writer<'a> {
    function: &'a Function<'a>,
    subprogram: Node,
    /// How many loops and branches have made blocks.
    constructs: usize,
}

impl Writer<'_> {
    fn function(&mut self, builder: &mut Builder, subtarget: Subtarget) {
        let function = self.function;
        let kernel = function.kernel;
        builder.set_origin(0);
        builder.statement("");
        for array in &function.arrays {
            let contents = build::Val::undef(build::Ty::array(array.bytes, build::Ty::I8));
            builder.set_origin(array.origin.line);
            builder.variable(&self.name(array.address), LDS, &contents, ALIGN as u32);
        }
        let param = |&(value, param): &(Val, &Param)| (self.value(value), promises(value, param));
        let header = Header {
            name: kernel.name.clone(),
            result: build::Ty::Void,
            params: function.params.iter().map(param).collect(),
            keywords: vec!["amdgpu_kernel"],
            attributes: self.attributes(subtarget),
            subprogram: Some(self.subprogram),
        };
        builder.set_origin(kernel.line);
        builder.define(&header, |builder| {
            builder.start_block(&Label::new("entry"));
            self.block(builder, &function.body);
            builder.set_location(None);
            builder.set_origin(0);
            builder.ret(None);
        });
    }

    fn attributes(&self, subtarget: Subtarget) -> Vec<String> {
        let kernel = self.function.kernel;
        let threads = format!(
            "{},{}",
            self.function.least_threads,
            kernel.max_workgroup_size()
        );
        let mut pairs = vec![
            ("amdgpu-flat-work-group-size", threads),
            ("target-cpu", subtarget.processor.to_string()),
        ];
        if subtarget.processor.waves().len() > 1 {
            pairs.push((
                "target-features",
                format!("+wavefrontsize{}", subtarget.wave.lanes()),
            ));
        }
        for (key, name) in [
            ("waves_per_eu", "amdgpu-waves-per-eu"),
            ("cluster_dims", "amdgpu-cluster-dims"),
        ] {
            if kernel.attrs.contains_key(key) {
                pairs.push((name, kernel.numbers(key).iter().join(",")));
            }
        }
        if let Some([least, most]) = kernel.agpr_alloc() {
            pairs.push(("amdgpu-agpr-alloc", format!("{least},{most}")));
        }
        let mut attributes = vec!["convergent".to_owned(), "nounwind".to_owned()];
        attributes.extend(
            pairs
                .iter()
                .map(|(name, value)| format!("\"{name}\"=\"{value}\"")),
        );
        attributes
    }

    /// The name of a local or of an array.
    fn name(&self, value: Val) -> String {
        match value.form {
            Form::Local(index) => self.function.names[index].clone(),
            // The number keeps it apart from the kernels, and from the arrays of other kernels.
            Form::Array(index) => {
                format!("lds.{}.{}", self.subprogram.0, self.function.names[index])
            }
            _ => unreachable!("a constant has no name"),
        }
    }

    fn value(&self, value: Val) -> build::Val {
        let ty = value.ty.into();
        match value.form {
            Form::Local(_) => build::Val::local(ty, &self.name(value)),
            Form::Array(_) => build::Val::global(LDS, &self.name(value)),
            Form::Int(number) => build::Val::int(ty, number),
            Form::Float(number) => build::Val::float(ty, number),
            Form::Zero => build::Val::zero(ty),
            Form::AgentScope => build::Val::metadata_tuple("agent"),
        }
    }

    /// A step on the way to `result`, named after it.
    fn step(&self, result: Val, ty: build::Ty, suffix: impl fmt::Display) -> build::Val {
        build::Val::local(ty, &format!("{}.{suffix}", self.name(result)))
    }

    /// Puts the next instructions at the line of the author of `op`, or else at its line of kernel text.
    fn locate(&self, builder: &mut Builder, op: &Op) {
        let written = op.loc.as_deref().and_then(parse_location);
        let Location {
            file, line, column, ..
        } = written.unwrap_or_else(|| Location::new(&self.function.kernel.file, op.line, 0));
        let file = file_node(builder, &file);
        let scope = builder.node(format!(
            "!DILexicalBlockFile(scope: {}, file: {file}, discriminator: 0)",
            self.subprogram
        ));
        let location = builder.node(format!(
            "!DILocation(line: {line}, column: {column}, scope: {scope})"
        ));
        builder.set_location(Some(location));
        builder.set_origin(op.line);
    }

    fn labels<const N: usize>(&mut self, stems: [&str; N]) -> [Label; N] {
        self.constructs += 1;
        stems.map(|stem| Label::new(&format!("{stem}.{}", self.constructs)))
    }

    fn block(&mut self, builder: &mut Builder, block: &Block) {
        for statement in &block.statements {
            self.locate(builder, statement.origin);
            match &statement.inst {
                Inst::Pack(parts) => {
                    let parts = parts.iter().map(|&part| self.value(part)).collect_vec();
                    self.pack(builder, statement.results[0], &parts);
                }
                Inst::Call {
                    intrinsic,
                    suffix,
                    arguments,
                } => {
                    self.call(builder, statement, (intrinsic, suffix), arguments);
                }
                Inst::Asm(asm, arguments) => self.asm(builder, &statement.results, asm, arguments),
                Inst::Return => {
                    let [rest] = self.labels(["after.return"]);
                    builder.ret(None);
                    builder.start_block(&rest);
                }
                Inst::If(condition, then, otherwise) => {
                    self.branch(builder, statement, *condition, then, otherwise.as_ref());
                }
                Inst::Loop(looped) => self.looped(builder, statement, looped),
                _ => self.instruction(builder, statement),
            }
        }
    }

    /// Writes a statement that is one instruction.
    fn instruction(&self, builder: &mut Builder, statement: &Statement) {
        let value = |value: &Val| self.value(*value);
        let result = statement.results.first().map(value);
        let ty = result
            .as_ref()
            .map_or(build::Ty::Void, |result| result.ty().clone());
        if let Some(result) = &result {
            builder.assign(result);
        }
        match &statement.inst {
            Inst::Binary(opcode, a, b) => _ = builder.binary(*opcode, &value(a), &value(b)),
            Inst::Negate(a) => _ = builder.fneg(&value(a)),
            Inst::Compare(Predicate::Int(predicate), a, b) => {
                _ = builder.icmp(*predicate, &value(a), &value(b))
            }
            Inst::Compare(Predicate::Float(predicate), a, b) => {
                _ = builder.fcmp(*predicate, &value(a), &value(b))
            }
            Inst::Select(condition, a, b) => {
                _ = builder.select(&value(condition), &value(a), &value(b))
            }
            Inst::Cast(opcode, a) => _ = builder.cast(*opcode, &value(a), ty),
            Inst::Extract(vector, index) => {
                _ = builder.extract_element(&value(vector), &build::Val::i32(*index))
            }
            Inst::Offset {
                pointer,
                bytes,
                is_in_bounds,
            } => {
                let flags = if *is_in_bounds {
                    Flags::INBOUNDS
                } else {
                    Flags::default()
                };
                builder.getelementptr(flags, build::Ty::I8, &value(pointer), &[&value(bytes)]);
            }
            Inst::Load(access) => {
                builder.load_with(
                    access_flags(access),
                    ty,
                    &value(&access.pointer),
                    access.align,
                );
                attach_hint(builder, access);
            }
            Inst::Store(access, stored) => {
                builder.store_with(
                    access_flags(access),
                    &value(stored),
                    &value(&access.pointer),
                    access.align,
                );
                attach_hint(builder, access);
            }
            Inst::AtomicAdd(atomic) => self.atomic_add(builder, atomic),
            Inst::Fence(ordering, scope) => {
                builder.fence(Synchronization::new(*ordering, scope.name()))
            }
            Inst::Pack(_)
            | Inst::Call { .. }
            | Inst::Asm(..)
            | Inst::Return
            | Inst::If(..)
            | Inst::Loop(_) => {
                unreachable!("`block` writes those that take several instructions")
            }
        }
    }

    fn atomic_add(&self, builder: &mut Builder, atomic: &Atomic) {
        let is_float = atomic.value.ty.element().is_float();
        builder.atomic_rmw(
            if is_float { RmwOp::FAdd } else { RmwOp::Add },
            &self.value(atomic.pointer),
            &self.value(atomic.value),
            Synchronization::new(atomic.ordering, atomic.scope.name()),
            atomic.value.ty.bytes(),
        );
        if is_float && atomic.pointer.ty != Ty::Pointer(LDS) {
            let empty = builder.node("!{}");
            for promise in FLOAT_ATOMIC_PROMISES {
                builder.attach(promise, empty);
            }
        }
    }

    fn call(
        &self,
        builder: &mut Builder,
        statement: &Statement,
        (intrinsic, suffix): (&str, &str),
        arguments: &[Val],
    ) {
        let result = statement.results.first().copied();
        let ty = result_type(intrinsic, result.map(|result| result.ty));
        let callee = format!("{intrinsic}{suffix}");
        let arguments = arguments
            .iter()
            .map(|&argument| self.value(argument))
            .collect_vec();
        let arguments = arguments.iter().collect_vec();
        match result {
            Some(result) if returns_pair(intrinsic) => {
                let pair = self.step(result, ty.clone(), "pair");
                builder.assign(&pair).call(ty, &callee, &arguments);
                let halves = [0, 1].map(|index| {
                    let half = self.step(result, build::Ty::I32, format_args!("half{index}"));
                    builder
                        .assign(&half)
                        .extract_value(build::Ty::I32, &pair, index)
                });
                self.pack(builder, result, &halves);
            }
            Some(result) => {
                _ = builder
                    .assign(&self.value(result))
                    .call(ty, &callee, &arguments)
            }
            None => _ = builder.call(ty, &callee, &arguments),
        }
    }

    fn asm(
        &self,
        builder: &mut Builder,
        results: &[Val],
        asm: &wavegate_ir::InlineAsm,
        arguments: &[Val],
    ) {
        let arguments = arguments
            .iter()
            .map(|&argument| self.value(argument))
            .collect_vec();
        let arguments = arguments.iter().collect_vec();
        match *results {
            [] => _ = builder.asm(build::Ty::Void, asm, &arguments),
            [only] => {
                _ = builder
                    .assign(&self.value(only))
                    .asm(only.ty.into(), asm, &arguments)
            }
            [first, ..] => {
                let ty = build::Ty::structure(results.iter().map(|result| result.ty.into()));
                let outputs = self.step(first, ty.clone(), "outputs");
                builder.assign(&outputs).asm(ty, asm, &arguments);
                for (&result, index) in results.iter().zip(0..) {
                    builder.assign(&self.value(result)).extract_value(
                        result.ty.into(),
                        &outputs,
                        index,
                    );
                }
            }
        }
    }

    fn pack(&self, builder: &mut Builder, result: Val, parts: &[build::Val]) {
        let mut vector = build::Val::poison(result.ty.into());
        for (index, part) in parts.iter().enumerate() {
            let next = if index + 1 == parts.len() {
                self.value(result)
            } else {
                self.step(result, result.ty.into(), index)
            };
            vector =
                builder
                    .assign(&next)
                    .insert_element(&vector, part, &build::Val::i32(index as i64));
        }
    }

    fn phi(&self, builder: &mut Builder, result: Val, edges: [(build::Val, &Label); 2]) {
        let edges = edges.each_ref().map(|(value, label)| (value, *label));
        builder
            .assign(&self.value(result))
            .phi(result.ty.into(), &edges);
    }

    fn branch(
        &mut self,
        builder: &mut Builder,
        statement: &Statement,
        condition: Val,
        then: &Block,
        otherwise: Option<&Block>,
    ) {
        let [first, second, join] = self.labels(["then", "else", "join"]);
        let if_false = if otherwise.is_some() { &second } else { &join };
        builder.cond_br(&self.value(condition), &first, if_false);
        let mut ends = Vec::new();
        for (label, block) in [(&first, Some(then)), (&second, otherwise)] {
            let Some(block) = block else { continue };
            builder.start_block(label);
            self.block(builder, block);
            self.locate(builder, statement.origin);
            builder.br(&join);
            ends.push((block, current_block(builder)));
        }
        builder.start_block(&join);
        for (position, &result) in statement.results.iter().enumerate() {
            let edge = |half: usize| (self.value(ends[half].0.yields[position]), &ends[half].1);
            self.phi(builder, result, [edge(0), edge(1)]);
        }
    }

    fn looped(&mut self, builder: &mut Builder, statement: &Statement, looped: &Loop) {
        let [lower, upper, step] = looped.bounds.map(|bound| self.value(bound));
        let index = self.value(looped.index);
        let next = self.step(looped.index, index.ty().clone(), "next");
        let more = self.step(looped.index, build::Ty::I1, "more");
        let before = current_block(builder);
        let [head, body, latch, done] = self.labels(["loop", "body", "latch", "done"]);
        builder.br(&head);

        builder.start_block(&head);
        self.phi(
            builder,
            looped.index,
            [(lower, &before), (next.clone(), &latch)],
        );
        for (position, &carried) in statement.results.iter().enumerate() {
            let initial = self.value(looped.initial[position]);
            let yielded = self.value(looped.body.yields[position]);
            self.phi(builder, carried, [(initial, &before), (yielded, &latch)]);
        }
        builder
            .assign(&more)
            .icmp(IntPredicate::Slt, &index, &upper);
        builder.cond_br(&more, &body, &done);

        builder.start_block(&body);
        self.block(builder, &looped.body);
        self.locate(builder, statement.origin);
        builder.br(&latch);

        builder.start_block(&latch);
        builder
            .assign(&next)
            .binary_with(BinaryOp::Add, Flags::NSW, &index, &step);
        builder.br(&head);
        if looped.asks_to_unroll {
            let wish = builder.node("!{!\"llvm.loop.unroll.enable\"}");
            let itself = builder.next_node();
            let identity = builder.node(format!("distinct !{{{itself}, {wish}}}"));
            builder.attach("llvm.loop", identity);
        }
        builder.start_block(&done);
    }
}

fn current_block(builder: &Builder) -> Label {
    let label = builder
        .current_block()
        .expect("a kernel starts with a block");
    label.clone()
}

fn access_flags(access: &Access) -> Flags {
    if access.is_volatile {
        Flags::VOLATILE
    } else {
        Flags::default()
    }
}

fn attach_hint(builder: &mut Builder, access: &Access) {
    if access.is_nontemporal {
        let one = builder.node("!{i32 1}");
        builder.attach("nontemporal", one);
    }
}

/// The attributes of a pointer parameter.
fn promises(value: Val, param: &Param) -> Vec<String> {
    if !matches!(value.ty, Ty::Pointer(_)) {
        return Vec::new();
    }
    let promise = |(key, attr): (&String, &Attr)| match (key.as_str(), attr) {
        ("noalias" | "readonly" | "writeonly", Attr::Bool(true)) => Some(key.clone()),
        ("align", Attr::Int(bytes)) => Some(format!("align {bytes}")),
        ("dereferenceable", Attr::Int(bytes @ 1..)) => Some(format!("dereferenceable({bytes})")),
        _ => None,
    };
    param.attrs.iter().filter_map(promise).collect()
}
