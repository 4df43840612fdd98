//! The two little languages of inline assembly: its constraints and its statements.

use crate::InlineAsm;

/// What one constraint binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A result of the call, or with `*` memory that an argument points to.
    Output,
    /// An argument.
    Input,
    /// Nothing: it names what the assembly overwrites.
    Clobber,
}

/// One entry of the constraints, such as `=&v`, `{m0}` or `~{memory}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constraint<'a> {
    /// What it binds.
    pub role: Role,
    /// Whether the operand is a pointer to the value, which makes even an output an argument.
    pub indirect: bool,
    /// Whether the output may be written before all inputs are read.
    pub early_clobber: bool,
    /// The register class, the register in braces, or the number of the output that it shares.
    pub code: &'a str,
}

impl<'a> Constraint<'a> {
    fn parse(text: &'a str) -> Self {
        let code = text.trim_start_matches(['=', '~', '&', '*', '%']);
        let marks = &text[..text.len() - code.len()];
        let role = match marks.chars().next() {
            Some('=') => Role::Output,
            Some('~') => Role::Clobber,
            _ => Role::Input,
        };
        Self {
            role,
            indirect: marks.contains('*'),
            early_clobber: marks.contains('&'),
            code,
        }
    }
}

/// One instruction of the template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement<'a> {
    /// Its first word.
    pub mnemonic: &'a str,
    /// The rest, split at commas and spaces: operands, then modifiers.
    pub words: Vec<&'a str>,
}

impl InlineAsm {
    /// The constraints. Those that are no clobber are `$0`, `$1`, ... in order.
    pub fn constraint_list(&self) -> Vec<Constraint<'_>> {
        self.constraints
            .split(',')
            .filter(|_| !self.constraints.is_empty())
            .map(Constraint::parse)
            .collect()
    }

    /// The statements, without labels and comments. Directives are among them.
    pub fn statements(&self) -> impl Iterator<Item = Statement<'_>> {
        self.template.lines().filter_map(|line| {
            let code = line.split(';').next()?.split("//").next()?;
            let mut words = code
                .split([',', ' ', '\t'])
                .filter(|word| !word.is_empty())
                .skip_while(|word| word.ends_with(':'));
            Some(Statement {
                mnemonic: words.next().filter(|word| !word.starts_with('#'))?,
                words: words.collect(),
            })
        })
    }

    /// The numbers of the operands that the template names.
    pub fn operands_named(&self) -> impl Iterator<Item = usize> {
        self.template
            .split("$$")
            .flat_map(|part| part.split('$').skip(1))
            .filter_map(leading_number)
    }
}

impl Statement<'_> {
    /// The operand that `word` is as a whole: 2 for `$2` and for `${2:x}`.
    pub fn operand(word: &str) -> Option<usize> {
        let rest = word.strip_prefix('$')?;
        leading_number(rest)
            .filter(|_| rest.starts_with('{') || rest.bytes().all(|byte| byte.is_ascii_digit()))
    }
}

fn leading_number(text: &str) -> Option<usize> {
    text.trim_start_matches('{')
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}
