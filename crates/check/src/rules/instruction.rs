//! Instructions, judged by the table for their types, address spaces and orderings.

use wavegate_amdgpu::analysis::FunctionInfo;
use wavegate_diagnostic::{Code, Diagnostic, Example};
use wavegate_gpu::Subtarget;
use wavegate_ir::{
    Atomic, BlockId, CastOp, Inst, Module, Op, Operand, Ordering, Type, TypeId, Value, space,
};
use wavegate_table::types::spell;
use wavegate_table::{Construct, Extent};

use super::Rule;
use super::intrinsic::refusal::UNSUPPORTED_OP;
use crate::context::{Answers, Context, Finding, Site, Wording};
use crate::words;

pub(super) const RULE: Rule = Rule {
    codes: &[&ADDRESS_SPACE, &UNSUPPORTED_ATOMIC, &UNSUPPORTED_TYPE],
    check,
};

pub(crate) const ADDRESS_SPACE: Code = Code {
    name: "address-space",
    summary: "an access, cast, variable or alloca in an address space that cannot have it",
    explanation: "\
        Global memory is address space 1, LDS 3, constants 4 and the stack 5; flat pointers, in 0, reach all of them.\n\
        A cast between LDS or the stack and any space but 0 compiles on newer LLVMs and yields poison: that is a warning.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %slot = alloca i32
-  store volatile i32 %id, ptr %slot
+  %slot = alloca i32, addrspace(5)
+  store volatile i32 %id, ptr addrspace(5) %slot
",
    ),
};

pub(crate) const UNSUPPORTED_ATOMIC: Code = Code {
    name: "unsupported-atomic",
    summary: "an atomic operation, alignment or scope that the target cannot do",
    explanation: "\
        Atomics of more than 64 bits and under-aligned ones would need a runtime library. Scope names differ from CUDA's.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        r#"
-  fence syncscope("block") release
+  fence syncscope("workgroup") release
"#,
    ),
};

pub(crate) const UNSUPPORTED_TYPE: Code = Code {
    name: "unsupported-type",
    summary: "arithmetic or a conversion on a type that needs a runtime library",
    explanation: "\
        `fp128` can be loaded and stored, and little else.",
    example: Example::llvm(
        "check --target gfx942 --llvm 22",
        "
-  %x = load fp128, ptr addrspace(1) %p
-  %r = fmul fp128 %x, %x
-  store fp128 %r, ptr addrspace(1) %p
+  %x = load double, ptr addrspace(1) %p
+  %r = fmul double %x, %x
+  store double %r, ptr addrspace(1) %p
",
    ),
};

/// A [`Construct`] with its types as ids, which is cheap to compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question<'m> {
    Arithmetic {
        opcode: &'static str,
        ty: TypeId,
    },
    Cast {
        op: CastOp,
        from: TypeId,
        to: TypeId,
    },
    Access {
        opcode: &'static str,
        ty: TypeId,
        space: u32,
    },
    Atomic {
        operation: &'static str,
        ty: TypeId,
        space: u32,
        aligned: bool,
        system_scope: bool,
    },
    Ordering {
        opcode: &'static str,
        ordering: Ordering,
        scope: &'m str,
    },
    Alloca {
        space: u32,
        extent: Extent,
    },
}

/// A load, a store or an atomic update.
struct Access {
    /// The opcode, or the operation of an `atomicrmw`.
    operation: &'static str,
    ty: TypeId,
    pointer: Operand,
    align: Option<u64>,
    atomic: Option<Atomic>,
}

fn check(cx: &Context) {
    let mut answers = Answers::new();
    for function in &cx.info.functions {
        let mut has_update = false;
        for (id, inst) in &function.function.insts {
            let is_update = matches!(inst.op, Op::AtomicRmw { .. } | Op::CmpXchg { .. });
            let follows_update = is_update && has_update;
            has_update |= is_update;
            let mut ask = |question| {
                let key = (question, follows_update);
                answers.report(cx, Site { function, id }, key, |_, subtarget| {
                    judge(cx, question, follows_update, subtarget)
                });
            };
            if let Some(access) = Access::of(inst) {
                if !is_kernel_argument(function, access.pointer) {
                    access.ask(cx.module, inst.op.opcode(), ask);
                }
            } else if let Some(question) = Question::of(function, inst) {
                ask(question);
            }
        }
    }
}

impl Access {
    fn of(inst: &Inst) -> Option<Self> {
        let (ty, pointer, align, atomic) = match inst.op {
            Op::Load { ptr, align, atomic } => (inst.ty, ptr, align, atomic),
            Op::Store {
                value,
                ptr,
                align,
                atomic,
            } => (value.ty, ptr, align, atomic),
            Op::AtomicRmw {
                value,
                ptr,
                align,
                atomic,
                ..
            }
            | Op::CmpXchg {
                new: value,
                ptr,
                align,
                atomic,
                ..
            } => (value.ty, ptr, align, Some(atomic)),
            _ => return None,
        };
        let operation = match inst.op {
            Op::AtomicRmw { op, .. } => op.keyword(),
            _ => inst.op.opcode(),
        };
        Some(Self {
            operation,
            ty,
            pointer,
            align,
            atomic,
        })
    }

    fn ask<'m>(self, module: &'m Module, opcode: &'static str, mut ask: impl FnMut(Question<'m>)) {
        let space = module.types.address_space(self.pointer.ty).unwrap_or(0);
        let Some(Atomic { ordering, scope }) = self.atomic else {
            let ty = first_leaf(module, self.ty);
            return ask(Question::Access { opcode, ty, space });
        };
        let scope = module.text(scope);
        let bytes = module.layout(self.ty).map_or(0, |layout| layout.stored());
        ask(Question::Atomic {
            operation: self.operation,
            ty: self.ty,
            space,
            aligned: self.align.is_none_or(|align| align >= bytes),
            system_scope: matches!(scope, "" | "one-as"),
        });
        // LLVM rewrites atomics on the stack and through buffers before it looks at their scope. Those
        // through buffers get fences.
        let is_ordered = !matches!(ordering, Ordering::Unordered | Ordering::Monotonic);
        let opcode = match space {
            ..space::PRIVATE => opcode,
            space::BUFFER_POINTER if is_ordered => "fence",
            _ => return,
        };
        ask(Question::Ordering {
            opcode,
            ordering,
            scope,
        });
    }
}

/// Whether `pointer` is a `byref` parameter in no known address space. LLVM reads it from the kernel's arguments.
fn is_kernel_argument(function: &FunctionInfo, pointer: Operand) -> bool {
    let module = function.module;
    let Value::Param(index) = pointer.value else {
        return false;
    };
    let parameter = &function.function.params[index as usize];
    module.types.address_space(pointer.ty) > Some(space::BUFFER_DESCRIPTOR)
        && module.attribute(parameter.attributes, "byref").is_some()
}

/// LLVM accesses an aggregate member by member, so its first stands for it.
fn first_leaf(module: &Module, mut ty: TypeId) -> TypeId {
    while matches!(module.types[ty], Type::Struct { .. } | Type::Array { .. }) {
        ty = module.types.member(ty, 0).unwrap_or(TypeId::I8);
    }
    ty
}

impl<'m> Question<'m> {
    /// The question that `inst` raises, if it is no [`Access`].
    fn of(function: &FunctionInfo<'m>, inst: &Inst) -> Option<Self> {
        let module = function.module;
        let is_integer = |operand: Operand| module.types.int_bits(operand.ty).is_some();
        let arithmetic = |operand: Operand| Self::Arithmetic {
            opcode: inst.op.opcode(),
            ty: operand.ty,
        };
        Some(match inst.op {
            // LLVM turns a division by a constant into other instructions.
            Op::Binary { rhs, .. } if function.is_constant(rhs.value) && is_integer(rhs) => {
                return None;
            }
            Op::Binary { lhs, .. } | Op::FNeg(lhs) | Op::FCmp { lhs, .. } => arithmetic(lhs),
            Op::ICmp { lhs, .. } if is_integer(lhs) => arithmetic(lhs),
            Op::Cast { op, value } if !only_moves_bits(op) => Self::Cast {
                op,
                from: value.ty,
                to: inst.ty,
            },
            Op::Fence(Atomic { ordering, scope }) => Self::Ordering {
                opcode: "fence",
                ordering,
                scope: module.text(scope),
            },
            Op::Alloca { count, .. } => {
                let extent = if count.is_some_and(|count| !function.is_constant(count.value)) {
                    Extent::Dynamic
                } else if inst.block == BlockId::ENTRY {
                    Extent::Fixed
                } else {
                    Extent::Late
                };
                let space = module.types.address_space(inst.ty).unwrap_or(0);
                Self::Alloca { space, extent }
            }
            _ => return None,
        })
    }

    fn construct(self, cx: &Context) -> Construct {
        match self {
            Self::Arithmetic { opcode, ty } => Construct::Arithmetic {
                opcode,
                ty: cx.short_type(ty),
            },
            Self::Cast { op, from, to } => Construct::Cast {
                opcode: op.keyword(),
                from: cx.short_type(from),
                to: cx.short_type(to),
            },
            Self::Access { opcode, ty, space } => Construct::Access {
                opcode,
                ty: cx.short_type(ty),
                space,
            },
            Self::Atomic {
                operation,
                ty,
                space,
                aligned,
                system_scope,
            } => Construct::Atomic {
                operation,
                ty: cx.short_type(ty),
                space,
                aligned,
                system_scope,
            },
            Self::Ordering {
                opcode,
                ordering,
                scope,
            } => Construct::Ordering {
                opcode,
                ordering: ordering.keyword(),
                scope: scope.into(),
            },
            Self::Alloca { space, extent } => Construct::Alloca { space, extent },
        }
    }

    /// The code of its failure, and the help.
    fn advice(self) -> (&'static Code, &'static str) {
        match self {
            Self::Cast {
                op: CastOp::AddrSpaceCast,
                ..
            } => (
                &ADDRESS_SPACE,
                "cast only to and from flat pointers, in address space 0",
            ),
            Self::Access { .. } => (
                &ADDRESS_SPACE,
                "use global (1), LDS (3) or private (5) memory, and a type of whole dwords",
            ),
            Self::Alloca {
                space: space::PRIVATE,
                ..
            } => (&UNSUPPORTED_OP, "allocate a fixed size in the entry block"),
            Self::Alloca { .. } => (
                &ADDRESS_SPACE,
                "add `addrspace(5)`, and cast the result where a flat pointer is needed",
            ),
            Self::Atomic { .. } => (
                &UNSUPPORTED_ATOMIC,
                "use a naturally aligned value of at most 64 bits in global memory or LDS",
            ),
            Self::Ordering { .. } => (
                &UNSUPPORTED_ATOMIC,
                "the usual scopes are `wavefront`, `workgroup` and `agent`; none means the system",
            ),
            Self::Arithmetic { .. } | Self::Cast { .. } => (
                &UNSUPPORTED_TYPE,
                "there is no runtime library on a GPU; compute in a narrower type",
            ),
        }
    }
}

fn only_moves_bits(op: CastOp) -> bool {
    use CastOp::*;
    matches!(
        op,
        Trunc | ZExt | SExt | BitCast | PtrToAddr | PtrToInt | IntToPtr
    )
}

fn judge(
    cx: &Context,
    question: Question,
    follows_update: bool,
    subtarget: Subtarget,
) -> Option<Finding> {
    let failure = failure(cx, question, follows_update, subtarget);
    if failure.as_ref().is_some_and(|it| it.diagnostic.is_error()) {
        return failure;
    }
    let lost = lost_pointer(cx.module, question, subtarget);
    lost.map(Finding::from).or(failure)
}

fn failure(
    cx: &Context,
    question: Question,
    follows_update: bool,
    subtarget: Subtarget,
) -> Option<Finding> {
    let construct = question.construct(cx);
    let verdict = cx.verdict(&construct, subtarget)?;
    let what = &describe(&construct);
    let is_doubtful =
        verdict.is_crash() && may_not_crash(cx, &construct, follows_update, subtarget);
    if verdict.reason.is_err() || is_doubtful {
        let mut warning = words::unmeasured(what, subtarget);
        warning.llvm = verdict.versions();
        return Some(warning.into());
    }
    let (code, help) = question.advice();
    cx.refusal(&construct, subtarget, Wording { code, what, help })
}

/// Whether the probe of `construct` crashed for a reason that need not hold for this instruction.
fn may_not_crash(
    cx: &Context,
    construct: &Construct,
    follows_update: bool,
    subtarget: Subtarget,
) -> bool {
    match *construct {
        // A narrow store goes another way through the back end than a dword.
        Construct::Access {
            opcode: "store",
            space: space::CONSTANT_32,
            ref ty,
        } if matches!(ty.as_str(), "i8" | "i16") => true,
        // Where constant memory takes a dword, other types work or not by how their alignment splits them.
        Construct::Access {
            opcode,
            space: space @ (space::CONSTANT | space::CONSTANT_32),
            ..
        } => {
            let ty = "i32".into();
            let dword = Construct::Access { opcode, ty, space };
            cx.verdict(&dword, subtarget).is_none()
        }
        _ => follows_update && construct.depends_on_other_atomics(),
    }
}

fn describe(construct: &Construct) -> String {
    match construct {
        Construct::Arithmetic { opcode, ty } => format!("`{opcode}` on {}", spell(ty)),
        Construct::Cast { opcode, from, to } => {
            format!("`{opcode}` from {} to {}", spell(from), spell(to))
        }
        Construct::Access { opcode, ty, space } => {
            format!("a `{opcode}` of {} in address space {space}", spell(ty))
        }
        Construct::Atomic {
            operation,
            ty,
            space,
            aligned,
            ..
        } => {
            let alignment = if *aligned { "" } else { "under-aligned " };
            let ty = spell(ty);
            format!("an {alignment}atomic `{operation}` of {ty} in address space {space}")
        }
        Construct::Ordering {
            opcode,
            ordering,
            scope,
        } => format!("`{opcode} {ordering}` in the scope \"{scope}\""),
        Construct::Alloca {
            space,
            extent: Extent::Fixed,
        } => format!("an `alloca` in address space {space}"),
        Construct::Alloca { space, .. } => format!("a dynamic `alloca` in address space {space}"),
        other => other.family(),
    }
}

/// A cast between two kinds of memory that share no addresses, which newer LLVMs turn into poison.
fn lost_pointer(module: &Module, question: Question, subtarget: Subtarget) -> Option<Diagnostic> {
    let Question::Cast {
        op: CastOp::AddrSpaceCast,
        from,
        to,
    } = question
    else {
        return None;
    };
    let from = module.types.address_space(from)?;
    let to = module.types.address_space(to)?;
    let is_segment = |space| matches!(space, space::REGION | space::LDS | space::PRIVATE);
    if from == space::FLAT || to == space::FLAT || !(is_segment(from) || is_segment(to)) {
        return None;
    }
    let processor = subtarget.processor;
    let message = format!(
        "on {processor} a pointer cast from address space {from} to {to} points to nothing"
    );
    let help = "copy the data; the two kinds of memory share no address";
    Some(ADDRESS_SPACE.warning(message).with_help(help))
}

#[cfg(test)]
mod tests {
    use crate::testing::draws;

    #[test]
    fn an_update_of_the_stack_is_unknown_after_another_atomic() {
        let global = "%g = atomicrmw nand ptr addrspace(1) %p, i32 1 monotonic";
        let stack = "%q = inttoptr i32 %id to ptr addrspace(5)
                     %s = atomicrmw nand ptr addrspace(5) %q, i32 1 monotonic";
        draws("gfx1250", stack, &["unsupported-atomic"]);
        draws("gfx1250", &format!("{global}\n{stack}"), &["unmeasured"]);
    }

    #[test]
    fn a_store_to_constant_memory_is_unknown_where_a_dword_works() {
        let body = "store i200 1, ptr addrspace(4) null";
        draws("gfx1250", body, &["unmeasured"]);
    }
}
