//! Spells LLVM's inline assembly as clang reads it.

use itertools::Itertools;
use wavegate_amdgpu::asm::{Constraint, Role};
use wavegate_ir::InlineAsm;

/// The `asm` statement that writes the variables `outputs` and reads the expressions `inputs`.
pub(super) fn statement(asm: &InlineAsm, outputs: &[String], inputs: &[String]) -> String {
    let constraints = Constraint::list(asm);
    let with_role = |role| {
        constraints
            .iter()
            .filter(move |constraint| constraint.role == role)
    };
    let outputs = with_role(Role::Output)
        .zip(outputs)
        .map(|(constraint, variable)| {
            let marks = if constraint.early_clobber { "=&" } else { "=" };
            format!(
                "{}({variable})",
                literal(&format!("{marks}{}", constraint.code))
            )
        });
    let inputs = with_role(Role::Input)
        .zip(inputs)
        .map(|(constraint, value)| format!("{}({value})", literal(constraint.code)));
    let clobbers = with_role(Role::Clobber)
        .map(|constraint| literal(constraint.code.trim_matches(['{', '}'])));
    format!(
        "__asm__{}({} : {} : {} : {})",
        if asm.side_effects {
            " __volatile__"
        } else {
            ""
        },
        literal(&template(&asm.template)),
        outputs.format(", "),
        inputs.format(", "),
        clobbers.format(", ")
    )
}

/// `text` as a string literal of C++.
pub(super) fn literal(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' | ..b' ' | 0x7F.. => format!("\\{byte:03o}"),
        _ => char::from(byte).to_string(),
    };
    format!("\"{}\"", text.bytes().map(escaped).join(""))
}

/// LLVM's template in GCC's syntax, which has `%` for `$` and gives `{`, `|` and `}` a meaning.
fn template(mut rest: &str) -> String {
    let mut spelt = String::new();
    while let Some(position) = rest.find(['$', '%', '{', '|', '}']) {
        spelt += &rest[..position];
        let (special, after) = rest[position..].split_at(1);
        rest = after;
        if special != "$" {
            spelt.extend(["%", special]);
        } else if let Some(after) = rest.strip_prefix('$') {
            spelt.push('$');
            rest = after;
        } else if let Some((inside, after)) =
            rest.strip_prefix('{').and_then(|rest| rest.split_once('}'))
        {
            let (number, modifier) = inside.split_once(':').unwrap_or((inside, ""));
            spelt.extend(if modifier == "uid" {
                ["%=", "", ""]
            } else {
                ["%", modifier, number]
            });
            rest = after;
        } else {
            spelt.push('%');
        }
    }
    spelt + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_keeps_its_text_and_its_operands() {
        assert_eq!(
            template("v_add_f32 $0, |${1}|, ${2:c} ; 5% $$ L${:uid}"),
            "v_add_f32 %0, %|%1%|, %c2 ; 5%% $ L%="
        );
        assert_eq!(literal("a\"\\\n\té"), "\"a\\042\\134\\n\\011\\303\\251\"");
    }
}
