//! C's `printf`, on arguments that each take a 64-bit word.

/// A greater width or precision is cut to this.
const MAX_WIDTH: usize = 4096;
const DEFAULT_PRECISION: usize = 6;

struct Words<'a>(&'a [u64]);

impl Words<'_> {
    fn next(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// A string that ends in a zero, padded to whole words.
    fn string(&mut self) -> String {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        self.0 = self.0.get(bytes.len() / 8 + 1..).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// One conversion, from after its `%`.
#[derive(Default)]
struct Conversion<'a> {
    flags: &'a str,
    is_left: bool,
    width: usize,
    precision: Option<usize>,
    /// The bits of an integer argument.
    bits: u32,
    letter: char,
}

fn take<'a>(text: &mut &'a str, characters: &str) -> &'a str {
    let (taken, rest) = text.split_at(
        text.find(|each| !characters.contains(each))
            .unwrap_or(text.len()),
    );
    *text = rest;
    taken
}

fn number(text: &mut &str, words: &mut Words) -> Option<i64> {
    match text.strip_prefix('*') {
        Some(rest) => {
            *text = rest;
            words.next().map(|word| (word as i32).into())
        }
        None => Some(take(text, "0123456789").parse().unwrap_or(0)),
    }
}

impl<'a> Conversion<'a> {
    fn read(text: &mut &'a str, words: &mut Words) -> Option<Self> {
        let flags = take(text, "-+ #0");
        let width = number(text, words)?;
        let mut precision = None;
        if let Some(rest) = text.strip_prefix('.') {
            *text = rest;
            precision = usize::try_from(number(text, words)?).ok();
        }
        let bits = match take(text, "hlLjzt") {
            "hh" => 8,
            "h" => 16,
            "" => 32,
            _ => 64,
        };
        let letter = text.chars().next()?;
        *text = &text[letter.len_utf8()..];
        Some(Self {
            flags,
            is_left: width < 0 || flags.contains('-'),
            width: (width.unsigned_abs() as usize).min(MAX_WIDTH),
            precision: precision.map(|precision| precision.min(MAX_WIDTH)),
            bits,
            letter,
        })
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match is_negative {
            true => "-",
            false if self.flags.contains('+') => "+",
            false if self.flags.contains(' ') => " ",
            false => "",
        }
    }

    fn pad(&self, prefix: &str, body: &str, allows_zeros: bool) -> String {
        let missing = self
            .width
            .saturating_sub(prefix.len() + body.chars().count());
        if self.is_left {
            format!("{prefix}{body}{:missing$}", "")
        } else if allows_zeros && self.flags.contains('0') {
            format!("{prefix}{:0>missing$}{body}", "")
        } else {
            format!("{:missing$}{prefix}{body}", "")
        }
    }

    fn integer(&self, word: u64) -> String {
        let unsigned = word & crate::bits::low_bits(self.bits);
        let signed = crate::bits::signed(word, self.bits);
        let marked = |mark| {
            if self.flags.contains('#') && unsigned != 0 {
                mark
            } else {
                ""
            }
        };
        let (prefix, digits) = match self.letter {
            'u' => ("", unsigned.to_string()),
            'o' => (marked("0"), format!("{unsigned:o}")),
            'x' | 'X' => (marked("0x"), format!("{unsigned:x}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let body = match self.precision {
            Some(0) if unsigned == 0 => String::new(),
            precision => format!("{digits:0>0$}", precision.unwrap_or(0)),
        };
        self.pad(prefix, &body, self.precision.is_none())
    }

    fn float(&self, value: f64) -> String {
        let size = value.abs();
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION);
        let body = match self.letter.to_ascii_lowercase() {
            _ if value.is_nan() => "nan".into(),
            _ if value.is_infinite() => "inf".into(),
            'f' => format!("{size:.precision$}"),
            'e' => with_exponent(scientific(size, precision)),
            'g' => shortest(size, precision.max(1), self.flags.contains('#')),
            _ => hexadecimal(size),
        };
        self.pad(
            self.sign(value.is_sign_negative()),
            &body,
            value.is_finite(),
        )
    }

    fn apply(&self, words: &mut Words) -> Option<String> {
        let text = match self.letter {
            '%' => "%".into(),
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' => self.integer(words.next()?),
            'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => {
                self.float(f64::from_bits(words.next()?))
            }
            'c' => self.pad("", &char::from(words.next()? as u8).to_string(), false),
            'p' => self.pad("", &format!("{:#x}", words.next()?), false),
            's' => {
                let text: String = words
                    .string()
                    .chars()
                    .take(self.precision.unwrap_or(usize::MAX))
                    .collect();
                self.pad("", &text, false)
            }
            _ => return None,
        };
        Some(if self.letter.is_ascii_uppercase() {
            text.to_ascii_uppercase()
        } else {
            text
        })
    }
}

/// The digits and the exponent of `size`, with `precision` digits after the point.
fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn with_exponent((digits, exponent): (String, i32)) -> String {
    format!("{digits}e{exponent:+03}")
}

/// `%g`.
fn shortest(size: f64, digits: usize, keeps_zeros: bool) -> String {
    let trim = |text: String| match text.contains('.') && !keeps_zeros {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text,
    };
    let (mantissa, exponent) = scientific(size, digits - 1);
    if exponent < -4 || exponent >= digits as i32 {
        return with_exponent((trim(mantissa), exponent));
    }
    trim(format!(
        "{size:.0$}",
        (digits as i32 - 1 - exponent) as usize
    ))
}

/// `%a`, with as many digits as it takes.
fn hexadecimal(size: f64) -> String {
    let bits = size.to_bits();
    let biased = (bits >> 52) as i32;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let digits = format!(
        "{}.{:013x}",
        u8::from(biased != 0),
        bits & crate::bits::low_bits(52)
    );
    format!(
        "0x{}p{exponent:+}",
        digits.trim_end_matches('0').trim_end_matches('.')
    )
}

/// The text of a format and its arguments. A conversion that lacks its argument is printed as it stands.
pub(super) fn format(words: &[u64]) -> String {
    let mut words = Words(words);
    let format = words.string();
    let mut rest = format.as_str();
    let mut text = String::new();
    while let Some((literal, mut after)) = rest.split_once('%') {
        text.push_str(literal);
        let converted = Conversion::read(&mut after, &mut words)
            .and_then(|conversion| conversion.apply(&mut words));
        text.push_str(
            converted
                .as_deref()
                .unwrap_or(&rest[literal.len()..rest.len() - after.len()]),
        );
        rest = after;
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<u64> {
        let mut bytes = text.as_bytes().to_vec();
        bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect()
    }

    #[test]
    fn conversions_print_as_in_c() {
        let float = f64::to_bits;
        let cases: [(&str, &[u64], &str); 8] = [
            ("%d %u %lld", &[0xFFFF_FFFF; 3], "-1 4294967295 4294967295"),
            (
                "[%5d|%-5d|%05d|%+.3d]",
                &[42; 4],
                "[   42|42   |00042|+042]",
            ),
            (
                "%#x %08X %o %c %%",
                &[255, 255, 8, 65],
                "0xff 000000FF 10 A %",
            ),
            (
                "%f %8.2f %.0f",
                &[float(1.5), float(-2.125), float(2.5)],
                "1.500000    -2.12 2",
            ),
            (
                "%e %g %g %g",
                &[float(1234.5), float(1e-5), float(100.0), float(0.0)],
                "1.234500e+03 1e-05 100 0",
            ),
            (
                "%f %F %a",
                &[float(f64::NAN), float(f64::NEG_INFINITY), float(3.0)],
                "nan -INF 0x1.8p+1",
            ),
            ("%*d", &[4, 7], "   7"),
            ("%d and %d %", &[1], "1 and %d %"),
        ];
        for (text, arguments, expected) in cases {
            assert_eq!(format(&[&words(text), arguments].concat()), expected);
        }
        let strings = [
            words("%s=%.2s:%d"),
            words("exactly8"),
            words("abc"),
            vec![3],
        ]
        .concat();
        assert_eq!(format(&strings), "exactly8=ab:3");
    }
}
