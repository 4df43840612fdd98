//! Integer expressions, with the precedence of `getGNUBinOpPrecedence` in LLVM's `AsmParser.cpp`.

/// Deeper nesting than this is not evaluated.
const MAX_DEPTH: u32 = 64;

/// The binary operators, from the weakest to the strongest.
const LEVELS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["<<", ">>", "*", "/", "%"]];

/// The value of `text`, if all of it is an expression of literals.
pub(super) fn evaluate(text: &str) -> Option<i64> {
    let mut parser = Parser { rest: text };
    let value = parser.binary(0, 0)?;
    parser.rest.trim().is_empty().then_some(value)
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn binary(&mut self, level: usize, depth: u32) -> Option<i64> {
        let Some(operators) = LEVELS.get(level) else {
            return self.unary(depth);
        };
        let mut value = self.binary(level + 1, depth)?;
        while let Some(&operator) = operators.iter().find(|operator| self.eat(operator)) {
            let rhs = self.binary(level + 1, depth)?;
            value = match operator {
                "+" => value.wrapping_add(rhs),
                "-" => value.wrapping_sub(rhs),
                "|" => value | rhs,
                "&" => value & rhs,
                "^" => value ^ rhs,
                "<<" => value.checked_shl(rhs.try_into().ok()?)?,
                ">>" => (value as u64).checked_shr(rhs.try_into().ok()?)? as i64,
                "*" => value.wrapping_mul(rhs),
                "/" => value.checked_div(rhs)?,
                _ => value.checked_rem(rhs)?,
            };
        }
        Some(value)
    }

    fn unary(&mut self, depth: u32) -> Option<i64> {
        if depth > MAX_DEPTH {
            None
        } else if self.eat("-") {
            self.unary(depth + 1).map(i64::wrapping_neg)
        } else if self.eat("~") {
            self.unary(depth + 1).map(|value| !value)
        } else if self.eat("+") {
            self.unary(depth + 1)
        } else if self.eat("(") {
            let value = self.binary(0, depth + 1)?;
            self.eat(")").then_some(value)
        } else {
            self.literal()
        }
    }

    fn literal(&mut self) -> Option<i64> {
        let text = self.rest.trim_start();
        let end = text.find(|c: char| !c.is_ascii_alphanumeric());
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        let (digits, radix) = match word.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&word[2..], 16),
            [b'0', b'b' | b'B', ..] => (&word[2..], 2),
            [b'0', _, ..] => (&word[1..], 8),
            _ => (word, 10),
        };
        let value = u64::from_str_radix(digits, radix).ok()?;
        Some(value as i64)
    }
}
