//! One line of a template.

use wavegate_gpu::{MatrixOp, Processor, Wave};

use super::expression::evaluate;
use super::{Action, AsmOperand, Kind, MemoryInstruction, Modifier, Term, template};
use crate::intrinsic::{Dpp, DppControl};

/// One instruction, label or directive.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// All of it, without comments. Constant operands are numbers here.
    pub text: String,
    /// Its first word, as written.
    pub mnemonic: String,
    /// The mnemonic in lower case, and without the suffix that picks an encoding.
    pub name: String,
    /// Its operands, destinations first.
    pub operands: Vec<AsmOperand>,
    /// Its modifiers. The label of a branch is among them.
    pub modifiers: Vec<Modifier>,
    /// Whether it follows `::`, and so reads its sources before the statement before it writes.
    pub is_second_of_pair: bool,
    /// What it is.
    pub kind: Kind,
}

/// `mnemonic` without the suffix that picks an encoding.
pub fn without_encoding(mnemonic: &str) -> &str {
    let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"];
    suffixes.iter().fold(mnemonic, |name, suffix| {
        name.strip_suffix(suffix).unwrap_or(name)
    })
}

impl Statement {
    /// Adds the labels of `line`, and then its instruction or its pair of them.
    pub(super) fn parse_line(mut line: &str, statements: &mut Vec<Self>) {
        while let Some((label, rest)) = line.split_once(':')
            && !label.trim_end().contains(char::is_whitespace)
        {
            statements.push(Self::bare(label.trim_end(), Kind::Label));
            line = rest.trim_start();
        }
        let halves = line.split("::").map(str::trim);
        for (position, text) in halves.filter(|text| !text.is_empty()).enumerate() {
            let mut statement = Self::parse(text);
            statement.is_second_of_pair = position > 0;
            statements.push(statement);
        }
    }

    fn bare(text: &str, kind: Kind) -> Self {
        let mnemonic = text.split([' ', '\t', ',']).next().unwrap_or_default();
        Self {
            text: text.to_owned(),
            mnemonic: mnemonic.to_owned(),
            name: without_encoding(&mnemonic.to_ascii_lowercase()).to_owned(),
            operands: Vec::new(),
            modifiers: Vec::new(),
            is_second_of_pair: false,
            kind,
        }
    }

    fn parse(text: &str) -> Self {
        let mut statement = Self::bare(text, Kind::Directive);
        let mut rest = text[statement.mnemonic.len()..].to_ascii_lowercase();
        let is_assignment = rest.trim_start().starts_with('=');
        if is_assignment || text.starts_with('.') || statement.name.contains(['$', '=', '\\']) {
            return statement;
        }
        if statement.name == "s_waitcnt" && rest.contains("cnt") {
            rest = rest.replace('&', " ").replace(" (", "(");
        }
        for word in template::words(&rest) {
            match AsmOperand::parse(word) {
                Some(operand) => statement.operands.push(operand),
                None => statement.modifiers.push(Modifier::parse(word)),
            }
        }
        statement.kind = Kind::of(&statement);
        statement
    }

    /// Whether it is an instruction, and no label or directive.
    pub fn is_instruction(&self) -> bool {
        !matches!(self.kind, Kind::Label | Kind::Directive)
    }

    /// Whether binding `number` is one of its operands.
    pub fn names(&self, number: usize) -> bool {
        self.operands.iter().any(|it| it.bound() == Some(number))
    }

    /// The modifier called `name`.
    pub fn modifier(&self, name: &str) -> Option<&Modifier> {
        self.modifiers.iter().find(|it| it.name == name)
    }

    /// Whether it has the modifier `name`.
    pub fn has(&self, name: &str) -> bool {
        self.modifier(name).is_some()
    }

    /// The value of the modifier `name`, or `default` without one. `None` if that is no constant.
    pub fn int_or(&self, name: &str, default: i64) -> Option<i64> {
        self.modifier(name).map_or(Some(default), Modifier::int)
    }

    /// The list of flags in the modifier `name`, the first in bit 0, or `default` without one.
    pub fn flags_or(&self, name: &str, default: u32) -> Option<u32> {
        let Some(modifier) = self.modifier(name) else {
            return Some(default);
        };
        // The operands that a short list leaves out keep their defaults.
        let given = modifier.list()?.len().min(8);
        Some(default >> given << given | modifier.packed(1)?)
    }

    /// Its last operand, if that is an integer.
    pub fn immediate(&self) -> Option<i64> {
        match self.operands.last()?.term {
            Term::Int(value) => Some(value),
            _ => None,
        }
    }

    /// Its memory instruction.
    pub fn memory(&self) -> Option<&MemoryInstruction> {
        match &self.kind {
            Kind::Memory(memory) => Some(memory),
            _ => None,
        }
    }

    /// Its memory instruction, if that is a direct copy to LDS.
    pub fn copy(&self) -> Option<&MemoryInstruction> {
        self.memory()
            .filter(|memory| matches!(memory.action, Action::CopyToLds(_)))
    }

    /// Whether its first source comes from another lane, by DPP or DPP8.
    pub fn has_dpp(&self) -> bool {
        let is_control = |name: &str| {
            matches!(name, "quad_perm" | "dpp8")
                || name.starts_with("row_")
                || name.starts_with("wave_")
        };
        self.modifiers.iter().any(|it| is_control(&it.name))
    }

    /// Its DPP modifiers, where they are constants. DPP8 is `self.modifier("dpp8")?.packed(3)`.
    pub fn dpp(&self) -> Option<Dpp> {
        let control = self.modifiers.iter().find_map(dpp_control)?;
        Some(Dpp {
            control: control.bits(),
            row_mask: self.int_or("row_mask", 15)? as u32,
            bank_mask: self.int_or("bank_mask", 15)? as u32,
            // `bound_ctrl:0` sets the bit too.
            bound_control: self.has("bound_ctrl"),
        })
    }

    /// The layout of its matrix instruction. A mnemonic has the words of the intrinsic's name, but may
    /// add the number of blocks, and leave out `1k` or `scale`.
    pub fn matrix_op(&self, processor: Processor, wave: Wave) -> Option<&'static MatrixOp> {
        let is_blocks = |word: &&str| matches!(*word, "2b" | "4b" | "16b");
        let words = self.name.strip_prefix("v_")?.split('_');
        let spelling: String = words.filter(|word| !is_blocks(word)).collect();
        let spellings = [
            spelling.clone(),
            format!("{spelling}1k"),
            spelling.replacen("mfma", "mfmascale", 1),
        ];
        spellings.iter().find_map(|spelling| {
            processor.matrix_ops_in(wave).find(|op| {
                let words = op.intrinsic.split('.').skip(2);
                words.collect::<String>() == *spelling
            })
        })
    }

    /// The pattern of a `ds_swizzle_b32`. The macros are those of `parseSwizzleMacro` in LLVM's
    /// `AMDGPUAsmParser.cpp`.
    pub fn swizzle_pattern(&self) -> Option<u16> {
        let Some(offset) = self.modifier("offset") else {
            return Some(0);
        };
        let Some(arguments) = offset.arguments("swizzle") else {
            return offset.int()?.try_into().ok();
        };
        let number = |word| u16::try_from(evaluate(word)?).ok().filter(|&it| it <= 32);
        let bitmask = |and: u16, or: u16, xor: u16| and | or << 5 | xor << 10;
        Some(match *arguments {
            ["swap", size] => bitmask(31, 0, number(size)?),
            ["reverse", size] => bitmask(31, 0, number(size)?.checked_sub(1)?),
            ["broadcast", size, lane] => bitmask(32 - number(size)?, number(lane)?, 0),
            ["quad_perm", a, b, c, d] => {
                0x8000 | number(a)? | number(b)? << 2 | number(c)? << 4 | number(d)? << 6
            }
            ["bitmask_perm", mask] => {
                let letters = mask.trim_matches('"');
                let field = |set: &str| {
                    let bits = letters.chars().map(|letter| set.contains(letter));
                    bits.fold(0, |all, bit| (all << 1 | u16::from(bit)) & 31)
                };
                bitmask(field("pi"), field("1"), field("i"))
            }
            _ => return None,
        })
    }
}

fn dpp_control(modifier: &Modifier) -> Option<DppControl> {
    let amount = || u32::try_from(modifier.int()?).ok().filter(|&it| it < 16);
    Some(match modifier.name.as_str() {
        "quad_perm" => DppControl::QuadPerm(modifier.packed(2)? & 0xFF),
        "row_shl" => DppControl::RowShl(amount()?),
        "row_shr" => DppControl::RowShr(amount()?),
        "row_ror" => DppControl::RowRor(amount()?),
        "wave_shl" => DppControl::WaveShl,
        "wave_rol" => DppControl::WaveRol,
        "wave_shr" => DppControl::WaveShr,
        "wave_ror" => DppControl::WaveRor,
        "row_mirror" => DppControl::RowMirror,
        "row_half_mirror" => DppControl::RowHalfMirror,
        "row_bcast" if modifier.int()? == 15 => DppControl::RowBcast15,
        "row_bcast" => DppControl::RowBcast31,
        "row_share" | "row_newbcast" => DppControl::RowShare(amount()?),
        "row_xmask" => DppControl::RowXmask(amount()?),
        _ => return None,
    })
}
