//! The fragment that stands for a construct.

use wavegate_table::types::{self, spell};
use wavegate_table::{CallKind, Construct, Contents, Extent, KernelTrait, Operand};

use super::{assembly, callers, modules};
use crate::fragment::{Fragment, Statement};

/// The address space of the global data share.
const GDS: u32 = 2;

/// The probes of `construct`, which is legal if one of them compiles. None, if it cannot be probed.
pub(crate) fn fragments(construct: &Construct) -> Vec<Fragment> {
    match construct {
        Construct::AsmRegister(name) => assembly::register(name),
        Construct::AsmModifier { prefix, name } => assembly::modifier(prefix, name),
        Construct::CallFrom {
            intrinsic,
            convention,
            os,
        } => callers::calls(intrinsic, convention, *os),
        _ => fragment(construct).into_iter().collect(),
    }
}

fn fragment(construct: &Construct) -> Option<Fragment> {
    let mut built = Fragment::default();
    let fragment = &mut built;
    match construct {
        Construct::Arithmetic { opcode, ty } => arithmetic(fragment, opcode, &spell(ty)),
        Construct::Cast { opcode, from, to } => {
            let value = fragment.typed(&spell(from));
            fragment.keep(&spell(to), format!("{opcode} {value} to {}", spell(to)));
        }
        Construct::Access { opcode, ty, space } => {
            access(fragment, opcode, &spell(ty), *space, "align 16")
        }
        Construct::Atomic {
            operation,
            ty,
            space,
            aligned,
            system_scope,
        } => {
            let scope = if *system_scope {
                ""
            } else {
                "syncscope(\"agent\")"
            };
            atomic(
                fragment,
                operation,
                &spell(ty),
                *space,
                &format!("{scope} monotonic"),
                if *aligned { 32 } else { 1 },
            );
        }
        Construct::Ordering {
            opcode: "fence",
            ordering,
            scope,
        } => fragment.line(format!("fence {} {ordering}", named(scope))),
        Construct::Ordering {
            opcode,
            ordering,
            scope,
        } => {
            let operation = if *opcode == "atomicrmw" {
                "add"
            } else {
                opcode
            };
            atomic(
                fragment,
                operation,
                "i32",
                1,
                &format!("{} {ordering}", named(scope)),
                4,
            );
        }
        Construct::Variable { space, contents } => {
            let first = if *contents == Contents::Undefined {
                "poison"
            } else {
                "zeroinitializer"
            };
            fragment.definitions.push(format!(
                "@variable = internal addrspace({space}) global [64 x i32] {first}"
            ));
            if *space == GDS {
                // GDS has no plain loads and stores.
                fragment.keep(
                    "i32",
                    "atomicrmw add ptr addrspace(2) @variable, i32 1 monotonic",
                );
            } else {
                read_at_lane(fragment, *space, "@variable");
            }
        }
        Construct::Alloca { space, extent } => alloca(fragment, *space, *extent),
        Construct::Kernel(unusual) => kernel(fragment, *unusual),
        Construct::Call(kind) => call(fragment, *kind),
        Construct::Feature(feature) => {
            fragment.frame.attributes = format!("\"target-features\"=\"{feature}\"");
            fragment.keep("i32", "add i32 %lane, 1");
        }
        Construct::AsmOperand { code, ty, output } => {
            assembly::operand(fragment, code, ty, *output)
        }
        Construct::Asm(probe) => assembly::usage(fragment, *probe),
        Construct::AsmClobber(register) => assembly::clobber(fragment, register),
        Construct::Assembly {
            template,
            constraints,
            result,
            arguments,
        } => {
            assembly::call(fragment, template, constraints, result, arguments);
        }
        Construct::NamedRegister { name, ty, write } => {
            modules::named_register(fragment, name, ty, *write)
        }
        Construct::Module(probe) => modules::property(fragment, *probe),
        Construct::Mnemonic(name) => return Some(Statement::Mnemonic(name.clone()).into()),
        Construct::Attribute { name, value } => return modules::attribute(name, *value),
        Construct::Convention { convention, os } => return callers::convention(convention, *os),
        Construct::AsmRegister(_) | Construct::AsmModifier { .. } | Construct::CallFrom { .. } => {
            return None;
        }
    }
    fragment.alone = construct.depends_on_other_atomics()
        || matches!(
            construct,
            Construct::Variable { .. }
                | Construct::Alloca { .. }
                | Construct::Kernel(_)
                | Construct::Call(_)
                | Construct::Module(_)
                | Construct::Asm(_)
                | Construct::AsmClobber(_)
        );
    Some(built)
}

fn named(scope: &str) -> String {
    format!("syncscope(\"{scope}\")")
}

fn arithmetic(fragment: &mut Fragment, opcode: &str, ty: &str) {
    let first = fragment.typed(ty);
    if opcode == "fneg" {
        return fragment.keep(ty, format!("fneg {first}"));
    }
    let second = fragment.operand(ty, Operand::Divergent);
    let flags = types::vector(ty).map_or("i1".to_owned(), |(length, _)| format!("<{length} x i1>"));
    match opcode {
        "icmp" => fragment.keep(&flags, format!("icmp ult {first}, {second}")),
        "fcmp" => fragment.keep(&flags, format!("fcmp olt {first}, {second}")),
        _ => fragment.keep(ty, format!("{opcode} {first}, {second}")),
    }
}

/// A pointer that differs by lane. One that holds a descriptor has a uniform descriptor, as in real kernels.
fn pointer(fragment: &mut Fragment, space: u32) -> String {
    let ty = spell(&format!("p{space}"));
    let base = fragment.operand(&ty, Operand::Uniform);
    let address = if space == 8 {
        base
    } else {
        fragment.value(format!("getelementptr [32 x i8], {ty} {base}, i32 %lane"))
    };
    format!("{ty} {address}")
}

fn access(fragment: &mut Fragment, opcode: &str, ty: &str, space: u32, tail: &str) {
    let address = pointer(fragment, space);
    let (opcode, comma) = if tail.starts_with("align") {
        (opcode.to_owned(), ",")
    } else {
        (format!("{opcode} atomic"), "")
    };
    if opcode.starts_with("load") {
        fragment.keep(ty, format!("{opcode} {ty}, {address}{comma} {tail}"));
    } else {
        let value = fragment.typed(ty);
        fragment.line(format!("{opcode} {value}, {address}{comma} {tail}"));
    }
}

fn atomic(
    fragment: &mut Fragment,
    operation: &str,
    ty: &str,
    space: u32,
    ordering: &str,
    align: u32,
) {
    if matches!(operation, "load" | "store") {
        return access(
            fragment,
            operation,
            ty,
            space,
            &format!("{ordering}, align {align}"),
        );
    }
    let address = pointer(fragment, space);
    let value = fragment.typed(ty);
    if operation == "cmpxchg" {
        let new = fragment.typed(ty);
        let pair = fragment.value(format!(
            "cmpxchg {address}, {value}, {new} {ordering} monotonic, align {align}"
        ));
        fragment.keep(ty, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
    } else {
        fragment.keep(
            ty,
            format!("atomicrmw {operation} {address}, {value} {ordering}, align {align}"),
        );
    }
}

fn read_at_lane(fragment: &mut Fragment, space: u32, base: &str) {
    let ty = spell(&format!("p{space}"));
    let address = fragment.value(format!("getelementptr i32, {ty} {base}, i32 %lane"));
    fragment.keep("i32", format!("load volatile i32, {ty} {address}"));
}

fn alloca(fragment: &mut Fragment, space: u32, extent: Extent) {
    let count = if extent == Extent::Dynamic {
        fragment.typed("i32")
    } else {
        "i32 64".to_owned()
    };
    if extent == Extent::Late {
        let taken = fragment.typed("i1");
        fragment.line(format!(
            "br {taken}, label %late, label %skip\nskip:\n  ret void\nlate:"
        ));
    }
    let memory = fragment.value(format!("alloca i32, {count}, addrspace({space})"));
    fragment.line(format!(
        "store volatile i32 %lane, ptr addrspace({space}) {memory}"
    ));
    read_at_lane(fragment, space, &memory);
}

fn kernel(fragment: &mut Fragment, unusual: KernelTrait) {
    let (result, parameters) = match unusual {
        KernelTrait::Result => ("i32", ""),
        KernelTrait::Variadic => ("void", "i32 %a, ..."),
        KernelTrait::ByValue => ("void", "ptr addrspace(5) byval(i32) %a"),
        KernelTrait::StructReturn => ("void", "ptr addrspace(1) sret(i32) %a"),
        KernelTrait::PrivateByReference => ("void", "ptr addrspace(5) byref(i32) %a"),
    };
    let returned = if result == "void" { "void" } else { "i32 0" };
    fragment.definitions.push(format!(
        "define amdgpu_kernel {result} @unusual({parameters}) {{ ret {returned} }}"
    ));
}

fn call(fragment: &mut Fragment, kind: CallKind) {
    let stores = "noinline { store volatile i32 1, ptr addrspace(1) %p ret void }";
    let (definition, line) = match kind {
        CallKind::Kernel => (
            format!("define amdgpu_kernel void @callee(ptr addrspace(1) %p) {stores}"),
            "call amdgpu_kernel void @callee(ptr addrspace(1) %sink)",
        ),
        CallKind::Variadic => (
            format!("define void @callee(ptr addrspace(1) %p, ...) {stores}"),
            "call void (ptr addrspace(1), ...) @callee(ptr addrspace(1) %sink, i32 %lane)",
        ),
        CallKind::RunTimeFormat => (
            "declare i32 @printf(ptr addrspace(4), ...)".to_owned(),
            "%printed = call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) %same, i32 %lane)",
        ),
    };
    fragment.definitions.push(definition);
    fragment.line(line);
}
