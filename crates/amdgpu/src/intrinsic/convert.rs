//! Conversions to and from narrow floats: `cvt[.scalef32|.scale][.sr][.pkN].TO.FROM`.

use wavegate_ir::Operand;

use super::CallSite;

named! {
    /// A floating-point format, as names spell it. `fp8` and `bf8` are FNUZ or OCP, by target.
    NumberFormat {
        F64 = "f64",
        F32 = "f32",
        F16 = "f16",
        Bf16 = "bf16",
        Fp8 = "fp8",
        Bf8 = "bf8",
        Fp6 = "fp6",
        Bf6 = "bf6",
        Fp4 = "fp4",
    }
}

impl NumberFormat {
    /// The format that `word` spells.
    pub fn of_name(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.name() == word)
    }

    /// The format that an `f8f6f4` matrix instruction names by `code`.
    pub fn of_matrix_code(code: u32) -> Option<Self> {
        let formats = [Self::Fp8, Self::Bf8, Self::Fp6, Self::Bf6, Self::Fp4];
        formats.get(code as usize).copied()
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        match self {
            Self::F64 => 64,
            Self::F32 => 32,
            Self::F16 | Self::Bf16 => 16,
            Self::Fp8 | Self::Bf8 => 8,
            Self::Fp6 | Self::Bf6 => 6,
            Self::Fp4 => 4,
        }
    }
}

/// How a conversion is scaled. Widening multiplies by the scale, and narrowing divides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scaling {
    /// Not at all.
    None,
    /// `scalef32`: by the exponent of an `f32`.
    F32,
    /// `scale`: by an E8M0 byte, which an immediate picks among lanes and bytes.
    Packed,
}

/// The name of a conversion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConversionOp {
    /// The format of the results.
    pub to: NumberFormat,
    /// The format of the sources.
    pub from: NumberFormat,
    /// How many elements each lane converts.
    pub count: u32,
    /// How they are scaled.
    pub scaling: Scaling,
    /// `sr`: whether a random seed decides the rounding.
    pub is_stochastic: bool,
    /// `2xpk16`: whether the elements of two source vectors alternate in the result.
    pub is_interleaved: bool,
}

/// A call of a conversion.
#[derive(Clone, Copy, Debug)]
pub struct ConversionCall<'m> {
    /// What it converts.
    pub op: ConversionOp,
    /// The one or two operands that hold the source elements.
    pub sources: &'m [Operand],
    /// Which run of `count` elements of a packed source is converted.
    pub source_select: u32,
    /// The value whose other elements the result keeps.
    pub old: Option<Operand>,
    /// Which run of `count` elements of `old` is replaced.
    pub result_select: u32,
    /// The scale.
    pub scale: Option<Operand>,
    /// The immediate of [`Scaling::Packed`].
    pub scale_select: u32,
    /// The random bits of a stochastic rounding.
    pub seed: Option<Operand>,
}

impl ConversionOp {
    /// `count` elements, with no scale and rounded to nearest.
    pub fn plain(to: NumberFormat, from: NumberFormat, count: u32) -> Self {
        Self {
            to,
            from,
            count,
            scaling: Scaling::None,
            is_stochastic: false,
            is_interleaved: false,
        }
    }

    pub(super) fn of_name(name: &str) -> Option<Self> {
        Self::of_words(name.strip_prefix("llvm.amdgcn.cvt.")?.split('.'))
    }

    /// From the words that follow `cvt` in an intrinsic's name or a mnemonic.
    pub(crate) fn of_words<'a>(words: impl Iterator<Item = &'a str>) -> Option<Self> {
        let words: Vec<&str> = words.collect();
        let (prefixes, &[to, from]) = words.split_last_chunk()?;
        let to = NumberFormat::of_name(to)?;
        let from = NumberFormat::of_name(from)?;
        let mut op = Self::plain(to, from, 1);
        for &prefix in prefixes {
            match prefix {
                "scalef32" => op.scaling = Scaling::F32,
                "scale" => op.scaling = Scaling::Packed,
                "sr" => op.is_stochastic = true,
                "pk" => op.count = 2,
                "pk8" => op.count = 8,
                "pk16" => op.count = 16,
                "pk32" => op.count = 32,
                "2xpk16" => {
                    op.count = 32;
                    op.is_interleaved = true;
                }
                _ => return None,
            }
        }
        Some(op)
    }

    pub(super) fn name(self) -> String {
        let scaling = match self.scaling {
            Scaling::None => "",
            Scaling::F32 => "scalef32.",
            Scaling::Packed => "scale.",
        };
        let rounding = if self.is_stochastic { "sr." } else { "" };
        let packing = match self.count {
            _ if self.is_interleaved => "2xpk16.".to_owned(),
            1 => String::new(),
            2 => "pk.".to_owned(),
            count => format!("pk{count}."),
        };
        let to = self.to.name();
        let from = self.from.name();
        format!("llvm.amdgcn.cvt.{scaling}{rounding}{packing}{to}.{from}")
    }

    /// Whether the results are narrower than the sources.
    pub fn is_narrowing(self) -> bool {
        self.to.bits() < self.from.bits()
    }

    /// Whether it reads or writes 8-bit floats.
    pub fn has_fp8(self) -> bool {
        self.to.bits() == 8 || self.from.bits() == 8
    }

    pub(super) fn decode(self, site: CallSite) -> Option<ConversionCall> {
        let mut call = ConversionCall {
            op: self,
            sources: &[],
            source_select: 0,
            old: None,
            result_select: 0,
            scale: None,
            scale_select: 0,
            seed: None,
        };
        let mut rest = site.args;
        let is_scaled = self.scaling != Scaling::None;
        let is_pair_or_less = self.count <= 2;

        // The operands are taken from the end, until only the sources are left.
        let has_result_select = match (self.is_narrowing(), is_scaled) {
            (true, true) => is_pair_or_less,
            (true, false) => rest.len() == 4,
            (false, _) => rest.len() == 5,
        };
        if has_result_select {
            call.result_select = site.immediate(*rest.split_off_last()?)?;
            let is_old_last = !is_scaled && self.to.bits() == 8;
            call.old = Some(*if is_old_last {
                rest.split_off_last()?
            } else {
                rest.split_off_first()?
            });
        }
        if self.scaling == Scaling::Packed {
            call.scale_select = site.immediate(*rest.split_off_last()?)?;
        } else if !self.is_narrowing() && is_pair_or_less && rest.len() > 1 {
            call.source_select = site.immediate(*rest.split_off_last()?)?;
        }
        if is_scaled {
            call.scale = Some(*rest.split_off_last()?);
        }
        if self.is_stochastic {
            call.seed = Some(*rest.split_off_last()?);
        }
        call.sources = rest;
        matches!(rest.len(), 1 | 2).then_some(call)
    }
}
