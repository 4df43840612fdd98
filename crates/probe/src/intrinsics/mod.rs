//! What to ask about intrinsics: which there are, with which types, and with which immediates.

mod catalog;
mod generic;
mod immediates;
mod overloads;

use wavegate_table::image::ImageOp;
use wavegate_table::{Case, Operand, Signature, Usage, Variation, types};

pub(crate) use catalog::{Entry, catalog, names_in};
pub(crate) use generic::is_constrained;
pub(crate) use immediates::{coarse_values, dense_values, has_dmask};
pub(crate) use overloads::overloads;

use crate::fragment::Fragment;

/// Calls after which LLVM drops the rest of the block, or that it treats by their place in the kernel.
const POSITIONAL: [&str; 10] = [
    "endpgm",
    "trap",
    "unreachable",
    "kill",
    "cs.chain",
    "init.",
    "demote",
    "amdgcn.if",
    "amdgcn.else",
    "loop",
];

/// The call that one case of the intrinsic `name` stands for.
pub(crate) fn usage(
    name: &str,
    signature: &Signature,
    plain: &Case,
    variation: Option<Variation>,
) -> Usage {
    let slots = plain.types.as_deref().unwrap_or_default();
    let mut usage = signature.instantiate(name, slots);
    usage.callee = slots.iter().fold(usage.callee, |callee, ty| {
        format!("{callee}.{}", types::mangled(ty))
    });
    usage.result_used &= variation != Some(Variation::Unused);
    for (position, (parameter, argument)) in signature
        .parameters
        .iter()
        .zip(&mut usage.arguments)
        .enumerate()
    {
        argument.operand = match variation {
            Some(Variation::Immediate(varied, value)) if varied == position => {
                Operand::Literal(value)
            }
            _ if parameter.immediate => {
                let selected = plain
                    .selectors
                    .iter()
                    .find(|(selector, _)| *selector == position);
                Operand::Literal(selected.map_or_else(
                    || immediates::default(name, signature, slots, position),
                    |selector| selector.1,
                ))
            }
            Some(Variation::Constant) => Operand::Constant,
            Some(Variation::Lane(varied)) if varied == position => Operand::Divergent,
            Some(Variation::Uniform | Variation::Lane(_)) => Operand::Uniform,
            _ if is_scalar_by_design(name, signature, position, &argument.ty) => Operand::Uniform,
            _ => Operand::Divergent,
        };
    }
    usage
}

/// Whether operand `position` is a descriptor or scalar offset, for which a per-lane value costs a loop.
pub(crate) fn is_scalar_by_design(
    name: &str,
    signature: &Signature,
    position: usize,
    ty: &str,
) -> bool {
    let is_descriptor = matches!(ty, "ptr addrspace(8)" | "<4 x i32>" | "<8 x i32>");
    let own = &signature.parameters[position].ty;
    if name.contains(".image.") {
        return is_descriptor && own != "$0";
    }
    if name.ends_with(".s.setreg") {
        return true;
    }
    let operands = signature
        .parameters
        .iter()
        .rposition(|parameter| !parameter.immediate);
    name.contains("buffer.")
        && !name.contains("make.")
        && (is_descriptor && own != "$0" || operands == Some(position))
}

/// The lines that make the call `usage`.
pub(crate) fn fragment(usage: &Usage) -> Fragment {
    fragment_with(usage, |_, _| None)
}

/// The same, with each operand for whose position `given` makes a value.
pub(crate) fn fragment_with(
    usage: &Usage,
    given: impl Fn(&mut Fragment, usize) -> Option<String>,
) -> Fragment {
    let Usage {
        callee,
        result,
        arguments,
        result_used,
    } = usage;
    let mut fragment = Fragment::default();
    fragment.alone = POSITIONAL.iter().any(|word| callee.contains(word));
    let writes_image = ImageOp::of(callee).is_some_and(ImageOp::writes);
    fragment.is_printed = writes_image
        && arguments
            .len()
            .checked_sub(2)
            .and_then(|position| usage.literal(position))
            .is_some_and(|tfe_lwe| tfe_lwe != 0);
    fragment.definitions.push(declaration(usage));
    let mut values = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        let word = generic::metadata(callee, position + 1 == arguments.len());
        let value = match word.filter(|_| argument.ty == "metadata") {
            Some(word) => format!("!\"{word}\""),
            None => given(&mut fragment, position)
                .unwrap_or_else(|| fragment.operand(&argument.ty, argument.operand)),
        };
        values.push(format!("{} {value}", argument.ty));
    }
    let mut call = format!("call {result} @\"{callee}\"({})", values.join(", "));
    if is_constrained(callee) {
        fragment.frame.attributes = "strictfp".into();
        call += " strictfp";
    }
    match result.as_str() {
        "void" => fragment.line(call),
        _ if *result_used && result != "token" => fragment.keep(result, call),
        _ => drop(fragment.value(call)),
    }
    fragment
}

fn declaration(usage: &Usage) -> String {
    let parameters: Vec<&str> = usage
        .arguments
        .iter()
        .map(|argument| argument.ty.as_str())
        .collect();
    let callee = &usage.callee;
    // The kernel around every fragment declares this one itself, and equal lines are written once.
    let name = if callee == "llvm.amdgcn.workitem.id.x" {
        callee.clone()
    } else {
        format!("\"{callee}\"")
    };
    format!(
        "declare {} @{name}({})",
        usage.result,
        parameters.join(", ")
    )
}
