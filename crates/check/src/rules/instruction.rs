//! Instructions, judged by the table for their types, address spaces and orderings.

use wavegate_diagnostic::Diagnostic;
use wavegate_ir::analysis::Facts;
use wavegate_ir::{Atomic, BlockId, CastOp, Inst, Module, Op, Operand, Type, TypeId, space};
use wavegate_table::types::spell;
use wavegate_table::{Construct, Extent, Subtarget};

use crate::context::{Context, Questions, Site};
use crate::{codes, words};

/// A [`Construct`] with its types as ids, which is cheap to compare.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key<'m> {
    Arithmetic(&'static str, TypeId),
    Cast(&'static str, TypeId, TypeId),
    Access(&'static str, TypeId, u32),
    Atomic(&'static str, TypeId, u32, bool, bool),
    Ordering(&'static str, &'static str, &'m str),
    Alloca(u32, Extent),
}

pub(super) fn check(cx: &Context) {
    let mut questions = Questions::new();
    for body in &cx.subject.bodies {
        let mut has_update = false;
        for (id, inst) in &body.facts.function.insts {
            let is_update = matches!(inst.op, Op::AtomicRmw { .. } | Op::CmpXchg { .. });
            keys(&body.facts, inst, |key| {
                questions.add((key, is_update && has_update), Site { body, id })
            });
            has_update |= is_update;
        }
    }
    for ((key, follows_update), sites) in questions.groups() {
        let construct = construct(cx, &key);
        for &place in cx.subject.places(sites[0].body) {
            let (code, help) = advice(&construct);
            let found = cx.judge(&construct, place, code, || describe(&construct));
            let found = found.map(|(mut diagnostic, on_reading)| {
                if is_doubtful(cx, &construct, follows_update, place) {
                    diagnostic = words::unmeasured(&describe(&construct), place);
                }
                (
                    Diagnostic {
                        help: diagnostic.help.clone().or(Some(help.into())),
                        ..diagnostic
                    },
                    on_reading,
                )
            });
            let is_error = found
                .as_ref()
                .is_some_and(|(diagnostic, _)| diagnostic.is_error());
            let lost = lost_pointer(cx.module, &key, place)
                .filter(|_| !is_error)
                .map(|warning| (warning, false));
            lost.or(found)
                .iter()
                .for_each(|found| cx.report_all(&sites, place, found));
        }
    }
}

/// Whether the probe of `construct` crashed for a reason that need not hold for this instruction.
fn is_doubtful(
    cx: &Context,
    construct: &Construct,
    follows_update: bool,
    place: Subtarget,
) -> bool {
    let crashes = |construct| {
        cx.verdict(construct, place)
            .is_some_and(|verdict| verdict.is_crash())
    };
    match *construct {
        // Where constant memory takes a dword, other types work or not by how their alignment splits them.
        Construct::Access {
            opcode,
            space: space @ (space::CONSTANT | space::CONSTANT_32),
            ..
        } => {
            crashes(construct)
                && cx
                    .verdict(
                        &Construct::Access {
                            opcode,
                            ty: "i32".into(),
                            space,
                        },
                        place,
                    )
                    .is_none()
        }
        _ => follows_update && construct.depends_on_other_atomics() && crashes(construct),
    }
}

fn keys<'m>(facts: &Facts<'m>, inst: &Inst, mut add: impl FnMut(Key<'m>)) {
    let module = facts.module;
    let opcode = inst.op.opcode();
    let space_of = |pointer: &Operand| module.types.address_space(pointer.ty).unwrap_or(0);
    let mut access =
        |operation, ty: TypeId, ptr: &Operand, align: Option<u64>, atomic: Option<Atomic>| {
            let Some(atomic) = atomic else {
                return add(Key::Access(opcode, leaf(module, ty), space_of(ptr)));
            };
            let scope = module.text(atomic.scope);
            let bytes = module.layout(ty).map_or(0, |layout| layout.stored());
            add(Key::Atomic(
                operation,
                ty,
                space_of(ptr),
                align.is_none_or(|align| align >= bytes),
                matches!(scope, "" | "one-as"),
            ));
            // Atomics on the stack and through buffers are rewritten before their scope is looked at; the second into fences.
            if space_of(ptr) < space::PRIVATE {
                add(Key::Ordering(opcode, atomic.ordering.keyword(), scope));
            } else if space_of(ptr) == space::BUFFER_POINTER
                && !["unordered", "monotonic"].contains(&atomic.ordering.keyword())
            {
                add(Key::Ordering("fence", atomic.ordering.keyword(), scope));
            }
        };
    match &inst.op {
        Op::Load { ptr, align, atomic } => access(opcode, inst.ty, ptr, *align, *atomic),
        Op::Store {
            value,
            ptr,
            align,
            atomic,
        } => access(opcode, value.ty, ptr, *align, *atomic),
        Op::AtomicRmw {
            op,
            ptr,
            align,
            atomic,
            ..
        } => access(op.keyword(), inst.ty, ptr, *align, Some(*atomic)),
        Op::CmpXchg {
            ptr,
            new,
            align,
            atomic,
            ..
        } => access(opcode, new.ty, ptr, *align, Some(*atomic)),
        Op::Fence(atomic) => add(Key::Ordering(
            opcode,
            atomic.ordering.keyword(),
            module.text(atomic.scope),
        )),
        // LLVM turns a division by a constant into other instructions.
        Op::Binary { rhs, .. }
            if facts.is_constant(rhs.value) && module.types.int_bits(rhs.ty).is_some() => {}
        Op::Binary { lhs, .. } | Op::FNeg(lhs) | Op::FCmp { lhs, .. } => {
            add(Key::Arithmetic(opcode, lhs.ty))
        }
        Op::ICmp { lhs, .. } if module.types.int_bits(lhs.ty).is_some() => {
            add(Key::Arithmetic(opcode, lhs.ty))
        }
        Op::Cast {
            op: CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::BitCast | CastOp::PtrToAddr,
            ..
        } => {}
        Op::Cast {
            op: CastOp::PtrToInt | CastOp::IntToPtr,
            ..
        } => {}
        Op::Cast { value, .. } => add(Key::Cast(opcode, value.ty, inst.ty)),
        Op::Alloca { count, .. } => {
            let extent = match count.is_none_or(|count| facts.is_constant(count.value)) {
                false => Extent::Dynamic,
                true if inst.block == BlockId::ENTRY => Extent::Fixed,
                true => Extent::Late,
            };
            add(Key::Alloca(
                module.types.address_space(inst.ty).unwrap_or(0),
                extent,
            ));
        }
        _ => {}
    }
}

/// LLVM accesses an aggregate member by member, so its first stands for it.
fn leaf(module: &Module, mut ty: TypeId) -> TypeId {
    while matches!(module.types[ty], Type::Struct { .. } | Type::Array { .. }) {
        ty = module.types.member(ty, 0).unwrap_or(TypeId::I8);
    }
    ty
}

fn construct(cx: &Context, key: &Key) -> Construct {
    match *key {
        Key::Arithmetic(opcode, ty) => Construct::Arithmetic {
            opcode,
            ty: cx.short(ty),
        },
        Key::Cast(opcode, from, to) => Construct::Cast {
            opcode,
            from: cx.short(from),
            to: cx.short(to),
        },
        Key::Access(opcode, ty, space) => Construct::Access {
            opcode,
            ty: cx.short(ty),
            space,
        },
        Key::Atomic(operation, ty, space, aligned, system_scope) => Construct::Atomic {
            operation,
            ty: cx.short(ty),
            space,
            aligned,
            system_scope,
        },
        Key::Ordering(opcode, ordering, scope) => Construct::Ordering {
            opcode,
            ordering,
            scope: scope.into(),
        },
        Key::Alloca(space, extent) => Construct::Alloca { space, extent },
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
            format!(
                "an {}atomic `{operation}` of {} in address space {space}",
                if *aligned { "" } else { "under-aligned " },
                spell(ty)
            )
        }
        Construct::Ordering {
            opcode,
            ordering,
            scope,
        } => {
            format!("`{opcode} {ordering}` in the scope \"{scope}\"")
        }
        Construct::Alloca {
            space,
            extent: Extent::Fixed,
        } => format!("an `alloca` in address space {space}"),
        Construct::Alloca { space, .. } => format!("a dynamic `alloca` in address space {space}"),
        other => other.family(),
    }
}

fn advice(construct: &Construct) -> (&'static str, &'static str) {
    match construct {
        Construct::Cast {
            opcode: "addrspacecast",
            ..
        } => (
            codes::ADDRESS_SPACE,
            "cast only to and from flat pointers, in address space 0",
        ),
        Construct::Access { .. } => (
            codes::ADDRESS_SPACE,
            "use global (1), LDS (3) or private (5) memory, and a type of whole dwords",
        ),
        Construct::Alloca {
            space: space::PRIVATE,
            ..
        } => (
            codes::UNSUPPORTED_OP,
            "allocate a fixed size in the entry block",
        ),
        Construct::Alloca { .. } => (
            codes::ADDRESS_SPACE,
            "add `addrspace(5)`, and cast the result where a flat pointer is needed",
        ),
        Construct::Atomic { .. } => (
            codes::UNSUPPORTED_ATOMIC,
            "use a naturally aligned value of at most 64 bits in global memory or LDS",
        ),
        Construct::Ordering { .. } => (
            codes::UNSUPPORTED_ATOMIC,
            "the usual scopes are `wavefront`, `workgroup` and `agent`; none means the system",
        ),
        _ => (
            codes::UNSUPPORTED_TYPE,
            "there is no runtime library on a GPU; compute in a narrower type",
        ),
    }
}

/// A cast between two kinds of memory that share no addresses, which newer LLVMs turn into poison.
fn lost_pointer(module: &Module, key: &Key, place: Subtarget) -> Option<Diagnostic> {
    let Key::Cast("addrspacecast", from, to) = *key else {
        return None;
    };
    let spaces = [
        module.types.address_space(from)?,
        module.types.address_space(to)?,
    ];
    let is_apart = |own: &u32| matches!(*own, space::REGION | space::LDS | space::PRIVATE);
    (spaces.iter().any(is_apart) && !spaces.contains(&space::FLAT)).then(|| {
        let message = format!(
            "on {} a pointer cast from address space {} to {} points to nothing",
            place.processor, spaces[0], spaces[1]
        );
        Diagnostic::warning(codes::ADDRESS_SPACE, message)
            .with_help("copy the data; the two kinds of memory share no address")
    })
}
