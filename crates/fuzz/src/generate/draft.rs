//! A kernel in the making: its operands, and the control flow around each piece.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use wavegate_table::types::vector;

/// An op's name, its result's type, and its instruction.
pub(super) struct Piece {
    pub op: String,
    pub ty: String,
    pub text: String,
    /// Whether it does anything but give its result, so that it matters even if that is not used.
    pub has_effect: bool,
}

#[derive(Clone)]
pub(super) struct Draft {
    pub ops: Vec<String>,
    pub declarations: BTreeSet<String>,
    parameters: Vec<String>,
    body: String,
    /// The block that is being written.
    label: String,
    /// The results that later pieces may use, with their types.
    results: Vec<(String, String)>,
    names: usize,
}

pub(super) fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split_whitespace().collect_vec())
        .expect("a list of choices is not empty")
}

impl Draft {
    pub fn new() -> Self {
        Self {
            ops: Vec::new(),
            declarations: BTreeSet::from(["declare i32 @llvm.amdgcn.workitem.id.x()".to_owned()]),
            parameters: Vec::new(),
            body: String::new(),
            label: "entry".into(),
            results: Vec::new(),
            names: 0,
        }
    }

    pub fn text(&self) -> String {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"\n@lds = internal addrspace(3) global [4096 x i8] poison, align 256\n{}\n\
             define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %n{}) {{\nentry:\n  \
             %id = call i32 @llvm.amdgcn.workitem.id.x()\n{}  ret void\n}}\n\
             !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 600}}\n",
            self.declarations.iter().join("\n"),
            self.parameters.concat(),
            self.body
        )
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.body += &format!("  {text}\n");
    }

    fn value(&mut self, instruction: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn start(&mut self, label: &str) {
        self.body += &format!("{label}:\n");
        self.label = label.into();
    }

    /// A place of the lane's own behind `pointer`.
    fn address(&mut self, pointer: &str) -> String {
        self.value(format!(
            "getelementptr [512 x i8], ptr addrspace(1) {pointer}, i32 %id, i32 {}",
            self.names << 20
        ))
    }

    /// A value of type `ty` that differs by lane.
    pub fn per_lane(&mut self, ty: &str) -> String {
        let address = self.address("%in");
        self.value(format!("load {ty}, ptr addrspace(1) {address}"))
    }

    /// One operand of each type, not all of them constants: LLVM would only fold such a piece.
    pub fn operands(&mut self, rng: &mut Rng, types: &[&str]) -> Vec<String> {
        let mut operands = types.iter().map(|ty| self.operand(rng, ty)).collect_vec();
        if !operands.is_empty() && !operands.iter().any(|operand| operand.starts_with('%')) {
            let position = rng.usize(..operands.len());
            operands[position] = self.per_lane(types[position]);
        }
        operands
    }

    /// An earlier result, a constant, or a uniform or per-lane value.
    fn operand(&mut self, rng: &mut Rng, ty: &str) -> String {
        let earlier = rng.choice(
            self.results
                .iter()
                .filter(|result| result.0 == ty)
                .collect_vec(),
        );
        match (rng.u8(..10), earlier) {
            (0..3, Some((_, name))) => name.clone(),
            (0..6, _) if ty == "ptr addrspace(3)" => self.value(format!(
                "getelementptr i32, {ty} @lds, i32 {}",
                pick(rng, "0 64 %n %id")
            )),
            (3 | 4, _) if !ty.contains("ptr") => constant(rng, ty),
            (2 | 5 | 6, _) => {
                let name = self.name("%a");
                self.parameters.push(format!(", {ty} {name}"));
                name
            }
            (7, _) if ty == "i32" => self.value(format!(
                "{} i32 %id, {}",
                pick(rng, "add shl xor"),
                rng.u8(1..6)
            )),
            _ => self.per_lane(ty),
        }
    }

    /// Adds what `make` writes: as it is, under a branch or in a loop. Its result is stored, unless
    /// it would be compiled all the same.
    pub fn piece(&mut self, rng: &mut Rng, make: impl FnOnce(&mut Self, &mut Rng) -> Piece) {
        let shape = rng.u8(..5);
        let before = self.label.clone();
        let [inside, after, index] = ["inside", "after", "%i"].map(|stem| self.name(stem));
        let bound = pick(rng, "%n %id");
        match shape {
            0 => {
                let condition = self.value(format!("icmp ult i32 {bound}, {}", 1000 - self.names));
                self.line(format!(
                    "br i1 {condition}, label %{inside}, label %{after}"
                ));
                self.start(&inside);
            }
            1 => {
                self.line(format!("br label %{inside}"));
                self.start(&inside);
                self.line(format!(
                    "{index} = phi i32 [ 0, %{before} ], [ {index}.next, %{inside} ]"
                ));
            }
            _ => {}
        }
        let Piece {
            op,
            ty,
            text,
            has_effect,
        } = make(self, rng);
        self.ops.push(op);
        let mut result = if ty == "void" {
            None
        } else {
            Some(self.value(text.clone()))
        };
        if result.is_none() {
            self.line(text);
        }
        match shape {
            0 => {
                self.line(format!("br label %{after}"));
                self.start(&after);
                result = result.map(|name| {
                    self.value(format!(
                        "phi {ty} [ {name}, %{inside} ], [ zeroinitializer, %{before} ]"
                    ))
                });
            }
            1 => {
                self.line(format!("{index}.next = add i32 {index}, 1"));
                let more = self.value(format!("icmp ult i32 {index}.next, {bound}"));
                self.line(format!("br i1 {more}, label %{inside}, label %{after}"));
                self.start(&after);
            }
            _ => {}
        }
        if let Some(name) = result.filter(|_| !has_effect || rng.u8(..4) > 0) {
            let address = self.address("%out");
            self.line(format!("store {ty} {name}, ptr addrspace(1) {address}"));
            self.results.push((ty, name));
        }
    }
}

fn constant(rng: &mut Rng, ty: &str) -> String {
    match vector(ty) {
        Some((length, element)) => {
            format!(
                "<{}>",
                (0..length)
                    .map(|_| format!("{element} {}", constant(rng, element)))
                    .join(", ")
            )
        }
        None if ty == "i1" => rng.bool().to_string(),
        None if ty.starts_with('i') => rng.u8(2..8).to_string(),
        None if ty == "fp128" => "0xL00000000000000004000800000000000".into(),
        None => pick(rng, "0.25 3.0 -6.5").into(),
    }
}
