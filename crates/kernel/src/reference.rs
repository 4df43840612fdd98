//! Writes the op reference and the Python methods from the declarations. A test keeps both files current.

use itertools::Itertools;

use crate::attr::Attr;
use crate::decl::{AttrDecl, Decl};
use crate::matrix::Matrix;
use crate::{ops, pattern};

/// The name of the op's Python method, if it has one of its own. Ops with regions are `with` blocks.
fn method(decl: &Decl) -> Option<String> {
    let (dialect, name) = decl
        .name
        .split_once('.')
        .filter(|_| decl.regions.is_empty())?;
    Some(match name {
        _ if dialect == "vector" => format!("vector_{name}"),
        "and" | "or" | "not" | "yield" | "return" => format!("{name}_"),
        _ => name.to_owned(),
    })
}

fn given_attrs(decl: &Decl) -> impl Iterator<Item = &AttrDecl> {
    decl.attrs.iter().filter(|attr| attr.echo().is_none())
}

fn python_literal(attr: &Attr) -> String {
    match attr {
        Attr::Bool(value) => if *value { "True" } else { "False" }.to_owned(),
        _ => attr
            .text()
            .map_or(attr.int().unwrap_or(0).to_string(), |text| {
                format!("\"{text}\"")
            }),
    }
}

/// `docs/kernel-ops.md`.
pub fn markdown() -> String {
    let code = |text: String| {
        if text.is_empty() {
            text
        } else {
            format!("`{}`", text.replace('|', "\\|"))
        }
    };
    let mut page = format!(
        "# The ops of the kernel IR\n\nGenerated from the declarations in `crates/kernel/src/ops/`. [kernel.md](kernel.md) explains the IR.\n\n\
         In a type, `a|b` is either and `a b` is both. `=a` is the type of operand `a`, `elem(a)` its element, `mask(a)` the same\n\
         shape of `i1` and `pointee(a)` what it points to; `of(f16)` is a scalar or vector of f16. After `~` stands the builder's\n\
         usual choice. `name*` takes any number of operands, and `name?` is optional. Attributes that only repeat the types are\n\
         left out. `wavegate which` shows where a required intrinsic works. A pure op reads nothing but its operands.\n\n\
         | Word | Meaning |\n|---|---|\n{}",
        pattern::CLASSES
            .iter()
            .map(|(word, meaning, _)| format!("| `{word}` | {meaning} |\n"))
            .join("")
    );
    for (heading, decls) in ops::ALL.iter() {
        page += &format!(
            "\n## {heading}\n\n| Op | Operands | Results | Attributes | Meaning |\n|---|---|---|---|---|\n"
        );
        for decl in decls {
            let operands = decl.operands.iter().map(|each| {
                format!(
                    "{}{}: {}",
                    each.name,
                    if each.is_variadic { "*" } else { "" },
                    each.pattern
                )
            });
            let attrs = given_attrs(decl).map(|attr| {
                let default = attr
                    .default
                    .as_ref()
                    .map(|default| format!(" = {}", python_literal(default)))
                    .unwrap_or_default();
                format!(
                    "{}{}: {}{default}",
                    attr.name,
                    if attr.is_optional { "?" } else { "" },
                    attr.kind
                )
            });
            let requires = decl
                .requires
                .map(|intrinsic| format!(" Requires `{intrinsic}`."))
                .unwrap_or_default();
            let cells = [
                decl.name.into(),
                operands.format(", ").to_string(),
                decl.results.join(", "),
                attrs.format(", ").to_string(),
            ]
            .map(code);
            let refusal = decl
                .refusal
                .map(|reason| format!(" Refused: {reason}."))
                .unwrap_or_default();
            page += &format!(
                "| {} | {}{requires}{refusal}{} |\n",
                cells.join(" | "),
                decl.doc,
                if decl.is_pure { " Pure." } else { "" }
            );
        }
    }
    page + &format!(
        "\n## Values of `op_id`\n\n{}.\n\n[kernel.md](kernel.md#matrix-instructions) has the ids with signs, mixed formats and scales.\n",
        Matrix::all()
            .map(|matrix| format!("`{}`", matrix.id()))
            .join(", ")
    )
}

/// `python/wavegate/kernel/_ops.py`.
pub fn python() -> String {
    let methods: String = ops::ALL
        .iter()
        .flat_map(|(_, decls)| decls)
        .filter_map(|decl| Some(python_method(decl, &method(decl)?)))
        .collect();
    format!(
        "\"\"\"One method for each op. Generated from the declarations in `crates/kernel/src/ops/`.\"\"\"\n\n\
         # fmt: off\nfrom collections.abc import Sequence\nfrom typing import Literal\n\n\
         from ._core import Core\nfrom ._types import Type\nfrom ._value import Operand, Value\n\n\nclass Ops(Core):{methods}"
    )
}

fn python_method(decl: &Decl, name: &str) -> String {
    let is_spread = decl.operands.len() == 1 && decl.operands[0].is_variadic;
    let operands = decl
        .operands
        .iter()
        .map(|operand| match operand.is_variadic {
            true if is_spread => format!("*{}: Operand", operand.name),
            true if operand.pattern == "any" => format!("{}: Sequence[Operand] = ()", operand.name),
            true => format!("{}: Sequence[Operand]", operand.name),
            false => format!("{}: Operand", operand.name),
        });
    let result = decl.results.first().and_then(|result| {
        match (
            result.contains(" ~ "),
            pattern::exact(result, &|_| Some(crate::Type::DESCRIPTOR)),
        ) {
            _ if *result == "*" => Some("type: Type | Sequence[Type] = ()"),
            (true, _) => Some("type: Type | None = None"),
            (false, found) => found.is_none().then_some("type: Type"),
        }
    });
    let attrs = given_attrs(decl).map(|attr| {
        let ty = match attr.kind {
            "bool" => "bool".to_owned(),
            "text" => "str".to_owned(),
            "number" => "float".to_owned(),
            "pair" => "Sequence[int]".to_owned(),
            choices if choices.contains('|') => {
                format!(
                    "Literal[{}]",
                    choices
                        .split('|')
                        .map(|choice| python_literal(
                            &choice.parse().map_or(choice.into(), Attr::Int)
                        ))
                        .join(", ")
                )
            }
            _ => "int".to_owned(),
        };
        match (&attr.default, attr.is_optional) {
            (Some(default), _) => format!("{}: {ty} = {}", attr.name, python_literal(default)),
            (None, true) => format!("{}: {ty} | None = None", attr.name),
            (None, false) => format!("{}: {ty}", attr.name),
        }
    });
    let keywords: Vec<String> = result.map(str::to_owned).into_iter().chain(attrs).collect();
    let star = (!keywords.is_empty() && !is_spread).then(|| "*".to_owned());
    let parameters = ["self".to_owned()]
        .into_iter()
        .chain(operands)
        .chain(star)
        .chain(keywords)
        .join(", ");
    let arguments = decl
        .operands
        .iter()
        .map(|operand| {
            format!(
                "{}{}",
                if operand.is_variadic { "*" } else { "" },
                operand.name
            )
        })
        .join(", ");
    let passed = result
        .map(|_| "type")
        .into_iter()
        .chain(given_attrs(decl).map(|attr| attr.name))
        .map(|name| format!(", {name}={name}"))
        .join("");
    let call = format!("self.op(\"{}\", [{arguments}]{passed})", decl.name);
    let (returns, body) = match decl.results.len() {
        0 => ("None", call),
        1 if decl.results != ["*"] => ("Value", format!("return {call}[0]")),
        _ => ("tuple[Value, ...]", format!("return {call}")),
    };
    format!(
        "\n    def {name}({parameters}) -> {returns}:\n        \"\"\"{}\"\"\"\n        {body}\n",
        decl.doc
    )
}
