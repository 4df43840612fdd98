//! Writes a kernel around one subject, with operands of many shapes.

use fastrand::Rng;
use wavegate_table::types::vector;

#[derive(Default)]
pub struct Writer {
    pub top: String,
    parameters: String,
    body: String,
    names: usize,
}

pub fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

impl Writer {
    pub fn value(&mut self, instruction: String) -> String {
        self.names += 1;
        self.body += &format!("  %v{} = {instruction}\n", self.names);
        format!("%v{}", self.names)
    }

    /// A kernel argument, a load at the lane's index, the lane's id or a constant.
    pub fn operand(&mut self, rng: &mut Rng, ty: &str) -> String {
        match rng.u8(..10) {
            0..3 => {
                self.names += 1;
                self.parameters += &format!(", {ty} %a{}", self.names);
                format!("%a{}", self.names)
            }
            3 if ty == "i32" => self.value(format!("shl i32 %id, {}", rng.u8(..5))),
            4 | 5 if !ty.contains("ptr") => constant(rng, ty),
            _ => self.loaded(ty),
        }
    }

    pub fn loaded(&mut self, ty: &str) -> String {
        let position = self.value(format!(
            "getelementptr [256 x i8], ptr addrspace(1) %in, i32 %id, i32 {}",
            self.names * 4096
        ));
        self.value(format!("load {ty}, ptr addrspace(1) {position}"))
    }

    /// The module, with `subject` as its last step. A result of type `ty` is usually stored.
    pub fn finish(mut self, rng: &mut Rng, ty: &str, subject: String) -> String {
        if ty == "void" {
            self.body += &format!("  {subject} ; subject\n");
        } else {
            let result = self.value(subject + " ; subject");
            if rng.u8(..8) > 0 {
                self.body += &format!(
                    "  %to = getelementptr {ty}, ptr addrspace(1) %out, i32 %id\n  store {ty} {result}, ptr addrspace(1) %to\n"
                );
            }
        }
        let Self {
            top,
            parameters,
            body,
            ..
        } = self;
        format!(
            "{top}define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out{parameters}) {{\n  \
             %id = tail call i32 @llvm.amdgcn.workitem.id.x()\n{body}  ret void\n}}\n\
             !llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 600}}\n"
        )
    }
}

fn constant(rng: &mut Rng, ty: &str) -> String {
    match vector(ty) {
        Some((length, element)) => format!(
            "<{}>",
            (0..length)
                .map(|_| format!("{element} {}", constant(rng, element)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        None if ty == "i1" => rng.bool().to_string(),
        None if ty.starts_with('i') => rng.u8(2..8).to_string(),
        None if ty == "fp128" => "0xL00000000000000004000400000000000".into(),
        None => pick(rng, "0.5 2.5 -7.0").into(),
    }
}
