//! Vector and scalar ALU instructions, whose mnemonics are `v_` or `s_`, an operation, and types.

use smallvec::SmallVec;

named! {
    /// A type at the end of a mnemonic.
    AluType {
        B16 = "b16", B32 = "b32", B64 = "b64",
        I4 = "i4", I8 = "i8", I16 = "i16", I24 = "i24", I32 = "i32", I64 = "i64",
        U4 = "u4", U8 = "u8", U16 = "u16", U24 = "u24", U32 = "u32", U64 = "u64",
        Iu4 = "iu4", Iu8 = "iu8",
        F16 = "f16", Bf16 = "bf16", F32 = "f32", F64 = "f64",
    }
}

impl AluType {
    /// The type that `word` spells.
    pub fn of_name(word: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == word)
    }

    /// Its width.
    pub fn bits(self) -> u32 {
        let digits = self.name().trim_start_matches(char::is_alphabetic);
        digits.parse().unwrap_or_default()
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        self.name().starts_with('i')
    }
}

named! {
    /// An operation, as a mnemonic spells it. [`ALIASES`] has the spellings of other generations.
    AluOp {
        Mov = "mov", MovK = "movk", Swap = "swap", CndMask = "cndmask", CSelect = "cselect",
        Add = "add", Sub = "sub", SubRev = "subrev", AddK = "addk", MulK = "mulk",
        AddCarryOut = "add_co", SubCarryOut = "sub_co", SubRevCarryOut = "subrev_co",
        AddCarry = "addc_co", SubBorrow = "subb_co",
        Add3 = "add3", AddLshl = "add_lshl", LshlAdd = "lshl_add", LshlOr = "lshl_or", Xad = "xad",
        Lshl1Add = "lshl1_add", Lshl2Add = "lshl2_add", Lshl3Add = "lshl3_add", Lshl4Add = "lshl4_add",
        Mul = "mul", MulLo = "mul_lo", MulHi = "mul_hi", MulLegacy = "mul_legacy",
        Mad = "mad", Mac = "mac", Fma = "fma", Fmac = "fmac", FmaMk = "fmamk", FmaAk = "fmaak",
        FmaMix = "fma_mix", FmaMixLo = "fma_mixlo", FmaMixHi = "fma_mixhi",
        Min = "min", Max = "max", Min3 = "min3", Max3 = "max3", Med3 = "med3",
        MinMax = "minmax", MaxMin = "maxmin",
        Minimum = "minimum", Maximum = "maximum", Minimum3 = "minimum3", Maximum3 = "maximum3",
        Abs = "abs",
        And = "and", Or = "or", Xor = "xor", Xnor = "xnor", Nand = "nand", Nor = "nor", Not = "not",
        AndNot = "andn2", OrNot = "orn2", AndOr = "and_or", Or3 = "or3", Xor3 = "xor3", BitOp3 = "bitop3",
        Lshl = "lshl", Lshr = "lshr", Ashr = "ashr",
        LshlRev = "lshlrev", LshrRev = "lshrrev", AshrRev = "ashrrev",
        Bfe = "bfe", Bfi = "bfi", Bfm = "bfm", BfRev = "bfrev", Bcnt = "bcnt", Bcnt1 = "bcnt1",
        Ffbh = "ffbh", Ffbl = "ffbl", Sext = "sext",
        AlignBit = "alignbit", AlignByte = "alignbyte", Perm = "perm", Lerp = "lerp",
        Sad = "sad", SadHi = "sad_hi", Msad = "msad", Pack = "pack", PackLowLow = "pack_ll",
        PackLowHigh = "pack_lh", PackHighLow = "pack_hl", PackHighHigh = "pack_hh",
        BitSet0 = "bitset0", BitSet1 = "bitset1", BitCmp0 = "bitcmp0", BitCmp1 = "bitcmp1",
        Exp = "exp", Log = "log", Rcp = "rcp", Rsq = "rsq", Sqrt = "sqrt", Sin = "sin", Cos = "cos",
        Tanh = "tanh", Fract = "fract", Trunc = "trunc", Ceil = "ceil", Floor = "floor",
        RoundEven = "rndne", Ldexp = "ldexp", FrexpMant = "frexp_mant", FrexpExp = "frexp_exp",
        Cvt = "cvt", CvtPk = "cvt_pk", CvtPkRtz = "cvt_pkrtz", CvtPkNorm = "cvt_pknorm",
        CvtOff = "cvt_off", CvtByte0 = "cvt_f32_ubyte0", CvtByte1 = "cvt_f32_ubyte1",
        CvtByte2 = "cvt_f32_ubyte2", CvtByte3 = "cvt_f32_ubyte3",
        Dot2 = "dot2", Dot2InPlace = "dot2c", Dot4 = "dot4", Dot4InPlace = "dot4c",
        Dot8 = "dot8", Dot8InPlace = "dot8c",
        Cmp = "cmp", CmpK = "cmpk", CmpX = "cmpx",
        AndSaveExec = "and_saveexec", OrSaveExec = "or_saveexec",
        Prng = "prng",
    }
}

/// Other spellings of the same operations, from the `MnemonicAlias`es of LLVM's instruction tables.
const ALIASES: &[(&str, AluOp)] = &[
    ("accvgpr_read", AluOp::Mov),
    ("accvgpr_write", AluOp::Mov),
    ("accvgpr_mov", AluOp::Mov),
    ("add_nc", AluOp::Add),
    ("sub_nc", AluOp::Sub),
    ("subrev_nc", AluOp::SubRev),
    ("addk_co", AluOp::AddK),
    ("addc", AluOp::AddCarry),
    ("add_co_ci", AluOp::AddCarry),
    ("subb", AluOp::SubBorrow),
    ("sub_co_ci", AluOp::SubBorrow),
    ("mad_co", AluOp::Mad),
    ("mul_dx9_zero", AluOp::MulLegacy),
    ("madmk", AluOp::FmaMk),
    ("madak", AluOp::FmaAk),
    ("mad_mix", AluOp::FmaMix),
    ("mad_mixlo", AluOp::FmaMixLo),
    ("mad_mixhi", AluOp::FmaMixHi),
    ("min_num", AluOp::Min),
    ("max_num", AluOp::Max),
    ("min3_num", AluOp::Min3),
    ("max3_num", AluOp::Max3),
    ("med3_num", AluOp::Med3),
    ("minmax_num", AluOp::MinMax),
    ("maxmin_num", AluOp::MaxMin),
    ("and_not1", AluOp::AndNot),
    ("or_not1", AluOp::OrNot),
    ("brev", AluOp::BfRev),
    ("clz", AluOp::Ffbh),
    ("cls", AluOp::Ffbh),
    ("flbit", AluOp::Ffbh),
    ("ctz", AluOp::Ffbl),
    ("ff1", AluOp::Ffbl),
    ("rcp_iflag", AluOp::Rcp),
    ("cvt_pk_rtz", AluOp::CvtPkRtz),
    ("cvt_pk_norm", AluOp::CvtPkNorm),
    ("dot2acc", AluOp::Dot2InPlace),
];

named! {
    /// The condition of a comparison. Those that begin with `n` also hold for NaN.
    Condition {
        False = "f", Lt = "lt", Eq = "eq", Le = "le", Gt = "gt", Lg = "lg", Ge = "ge", Ordered = "o",
        Unordered = "u", Nge = "nge", Nlg = "nlg", Ngt = "ngt", Nle = "nle", Neq = "neq", Nlt = "nlt",
        True = "tru", Ne = "ne", Class = "class",
    }
}

/// An ALU instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alu {
    /// Its operation.
    pub op: AluOp,
    /// Its types: the result's first, and then the sources' where they differ.
    pub types: SmallVec<[AluType; 2]>,
    /// Whether the scalar unit runs it, once for the wave.
    pub is_scalar: bool,
    /// `v_pk_`: whether each operand holds two elements.
    pub is_packed: bool,
    /// What a comparison asks.
    pub condition: Option<Condition>,
}

impl Alu {
    pub(super) fn of_name(name: &str) -> Option<Self> {
        let (unit, rest) = name.split_once('_')?;
        let rest = rest.strip_prefix("dual_").unwrap_or(rest);
        let is_packed = rest.starts_with("pk_");
        let mut stem = rest.strip_prefix("pk_").unwrap_or(rest);

        let mut types = SmallVec::new();
        while let Some((shorter, last)) = stem.rsplit_once('_')
            && let Some(ty) = AluType::of_name(last)
        {
            types.insert(0, ty);
            stem = shorter;
        }
        let mut condition = None;
        if let Some((compare @ ("cmp" | "cmpk" | "cmpx"), word)) = stem.split_once('_') {
            condition = Some(*Condition::ALL.iter().find(|it| it.name() == word)?);
            stem = compare;
        }
        let own = AluOp::ALL.iter().map(|&op| (op.name(), op));
        let mut spellings = own.chain(ALIASES.iter().copied());
        let (_, op) = spellings.find(|(spelling, _)| *spelling == stem)?;
        if types.is_empty() {
            let is_byte = stem.starts_with("cvt_");
            types.push(if is_byte { AluType::F32 } else { AluType::B32 });
        }
        matches!(unit, "v" | "s").then_some(Self {
            op,
            types,
            is_scalar: unit == "s",
            is_packed,
            condition,
        })
    }

    /// The type of its result. That of a comparison's operands.
    pub fn result_type(&self) -> AluType {
        self.types[0]
    }

    /// The type of its sources, or of the factors of a multiply-add.
    pub fn source_type(&self) -> AluType {
        self.types[self.types.len() - 1]
    }

    /// Whether it reads or writes a mask with one bit for each lane.
    pub fn has_lane_mask(&self) -> bool {
        let has_carry = matches!(
            self.op,
            AluOp::AddCarryOut
                | AluOp::SubCarryOut
                | AluOp::SubRevCarryOut
                | AluOp::AddCarry
                | AluOp::SubBorrow
        );
        let is_wide_mad = self.op == AluOp::Mad && self.result_type().bits() == 64;
        match self.op {
            AluOp::AndSaveExec | AluOp::OrSaveExec => true,
            _ if self.is_scalar => false,
            AluOp::Cmp | AluOp::CmpX | AluOp::CndMask => true,
            _ => has_carry || is_wide_mad,
        }
    }

    /// The width that every operand has, as in `v_mul_f32`; `None` where they may differ.
    pub fn sole_width(&self) -> Option<u32> {
        let is_mixed = matches!(
            self.op,
            AluOp::FmaMix | AluOp::FmaMixLo | AluOp::FmaMixHi | AluOp::Cmp | AluOp::CmpX
        );
        (self.types.len() == 1 && !self.is_packed && !is_mixed).then(|| self.types[0].bits())
    }
}
