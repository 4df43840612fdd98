//! From the template's text to lines and words.

use std::fmt::Write;

use wavegate_ir::{Constant, Module, sign_extend};

use super::Binding;

/// A template as the assembler would see it, but for the registers that LLVM chooses.
pub(super) struct Expanded {
    /// Constants are numbers here, and every other operand is `$N`.
    pub text: String,
    /// The numbers of all operands that the template names, in order.
    pub named: Vec<usize>,
}

/// Does what `EmitInlineAsmStr` in LLVM's `AsmPrinterInlineAsm.cpp` does.
pub(super) fn expand(module: &Module, template: &str, bindings: &[Binding]) -> Expanded {
    let mut text = String::with_capacity(template.len());
    let mut named = Vec::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let reference;
        (reference, rest) = match after.strip_prefix('{') {
            Some(inner) => inner.split_once('}').unwrap_or((inner, "")),
            None => {
                let end = after.find(|c: char| !c.is_ascii_digit());
                after.split_at(end.unwrap_or(after.len()))
            }
        };
        let (digits, modifier) = reference.split_once(':').unwrap_or((reference, ""));
        let Ok(number) = digits.parse::<usize>() else {
            match modifier {
                "uid" => text.push('0'),
                "comment" => text.push(';'),
                "private" => text.push_str(".L"),
                // Clang writes `$(`, `$|` and `$)` for `{`, `|` and `}` only where there are dialects.
                _ => {
                    rest = rest.strip_prefix('$').unwrap_or(rest);
                    text.push_str("$_");
                }
            }
            continue;
        };
        named.push(number);
        let constant = bindings.get(number).and_then(|it| immediate(module, it));
        // Writing to a string cannot fail.
        let _ = match constant {
            Some(value) if modifier == "n" => write!(text, "{}", value.wrapping_neg()),
            Some(value) => write!(text, "{value}"),
            None => write!(text, "${number}"),
        };
    }
    text.push_str(rest);
    Expanded { text, named }
}

fn immediate(module: &Module, binding: &Binding) -> Option<i64> {
    if !binding.constraint.takes_immediate() {
        return None;
    }
    match *module.constant(binding.argument?.value)? {
        Constant::Int(value) => match module.types.int_bits(binding.ty)? {
            1 => Some(value as i64),
            bits => Some(sign_extend(value, bits) as i64),
        },
        Constant::Float(bits) => Some(bits as i64),
        _ => None,
    }
}

/// The lines of `text` without their comments.
pub(super) fn lines(text: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let line = lines.len() - 1;
        let is_preprocessor = next == '#' && lines[line].is_empty();
        if is_preprocessor || next == ';' || rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(comment) = rest.strip_prefix("/*") {
            rest = comment.split_once("*/").map_or("", |(_, after)| after);
        } else {
            rest = &rest[next.len_utf8()..];
            match next {
                '\n' | '\r' => lines.push(String::new()),
                ' ' | '\t' if lines[line].is_empty() => {}
                _ => lines[line].push(next),
            }
        }
    }
    lines.retain(|line| !line.is_empty());
    lines
}

/// Splits at commas and spaces, but not within brackets or an expression.
pub(super) fn words(text: &str) -> Vec<&str> {
    let bytes = text.as_bytes();
    let mut words = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    let mut at = 0;
    while at < bytes.len() {
        let mut next = at + 1;
        let mut splits = false;
        match bytes[at] {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b',' => splits = depth == 0,
            b' ' | b'\t' => {
                next = text.len() - text[at..].trim_start_matches([' ', '\t']).len();
                splits = depth == 0 && !continues(&text[start..at], &text[next..]);
            }
            _ => {}
        }
        if splits {
            words.push(text[start..at].trim());
            start = next;
        }
        at = next;
    }
    words.push(text[start..].trim());
    words.retain(|word| !word.is_empty());
    words
}

/// Whether the space between `before` and `after` lies within one operand or modifier.
fn continues(before: &str, after: &str) -> bool {
    const OPERATORS: [char; 8] = [':', '+', '*', '/', '%', '<', '>', '^'];
    let ends_with_bar = before.ends_with('|') && !before.trim_start_matches('-').starts_with('|');
    before.ends_with(OPERATORS)
        || before.ends_with(['-', '&'])
        || before == "|"
        || ends_with_bar
        || after.starts_with(OPERATORS)
        || ["- ", "| ", "& "].iter().any(|it| after.starts_with(it))
}
