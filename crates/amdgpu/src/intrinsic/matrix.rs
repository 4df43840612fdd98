//! Matrix instructions. Their shapes, element types and lane layouts are in `wavegate-gpu`.

use wavegate_ir::{Operand, Type};

use super::{CallSite, NumberFormat};

named! {
    /// A family of matrix intrinsics, by the start of their names.
    MatrixFamily {
        Mfma = "llvm.amdgcn.mfma.",
        SparseMfma = "llvm.amdgcn.smfmac.",
        Wmma = "llvm.amdgcn.wmma.",
        SparseWmma = "llvm.amdgcn.swmmac.",
    }
}

/// D = A x B + C. A modifier that the intrinsic lacks has the value that changes nothing.
#[derive(Clone, Copy, Debug)]
pub struct MatrixCall<'m> {
    /// Its family.
    pub family: MatrixFamily,
    /// The callee's whole name, by which `wavegate-gpu` finds its layout.
    pub name: &'m str,
    /// A.
    pub a: Operand,
    /// B.
    pub b: Operand,
    /// C.
    pub c: Operand,
    /// Whether integers of A and of B are signed.
    pub signed: [bool; 2],
    /// Whether an integer result saturates.
    pub clamp: bool,
    /// Whether A, B and C are negated.
    pub negate: [bool; 3],
    /// Whether C's absolute value is taken, before any negation.
    pub absolute_c: bool,
    /// `op_sel` of a WMMA with 16-bit results: on gfx11, whether they lie in the high halves.
    pub high_half: bool,
    /// MFMA's `cbsz`: one block of A is broadcast to each group of `1 << cbsz` blocks.
    pub cbsz: u32,
    /// MFMA's `abid`: which block that is.
    pub abid: u32,
    /// MFMA's `blgp`: a shuffle of B's lanes. For f64 on gfx942 and gfx950, it negates A, B and C.
    pub blgp: u32,
    /// The formats of A and B, where immediates give them (`f8f6f4`).
    pub formats: Option<[NumberFormat; 2]>,
    /// The scales of A and B.
    pub scales: Option<[MatrixScale; 2]>,
    /// Where the elements of a sparse A belong.
    pub sparsity: Option<Sparsity>,
}

/// The scales of one operand of a scaled matrix instruction.
#[derive(Clone, Copy, Debug)]
pub struct MatrixScale {
    /// The bytes.
    pub value: Operand,
    /// For MFMA, which byte counts. For WMMA, which half of the wave.
    pub select: u32,
    /// WMMA's format of a scale: 0 is E8M0, 1 is E5M3 and 2 is E4M3.
    pub format: u32,
}

/// The index operand of a sparse matrix instruction.
#[derive(Clone, Copy, Debug)]
pub struct Sparsity {
    /// Two bits for each element of A: its place among four.
    pub indices: Operand,
}

impl MatrixFamily {
    /// Whether it is WMMA, dense or sparse.
    pub fn is_wmma(self) -> bool {
        matches!(self, Self::Wmma | Self::SparseWmma)
    }

    pub(super) fn of_name(name: &str) -> Option<Self> {
        let mut families = Self::ALL.iter().copied();
        families.find(|family| name.starts_with(family.name()))
    }

    pub(super) fn decode(self, site: CallSite) -> Option<MatrixCall> {
        match self {
            Self::Mfma | Self::SparseMfma => self.decode_mfma(site),
            Self::Wmma => self.decode_wmma(site),
            Self::SparseWmma => self.decode_sparse_wmma(site),
        }
    }

    fn plain(self, site: CallSite, [a, b, c]: [Operand; 3]) -> MatrixCall {
        MatrixCall {
            family: self,
            name: site.name,
            a,
            b,
            c,
            signed: [true; 2],
            clamp: false,
            negate: [false; 3],
            absolute_c: false,
            high_half: false,
            cbsz: 0,
            abid: 0,
            blgp: 0,
            formats: None,
            scales: None,
            sparsity: None,
        }
    }

    fn decode_mfma(self, site: CallSite) -> Option<MatrixCall> {
        let (&data, modifiers) = site.args.split_first_chunk()?;
        let mut call = self.plain(site, data);
        match (self, modifiers) {
            (Self::SparseMfma, &[indices, cbsz, abid]) => {
                call.sparsity = Some(Sparsity { indices });
                call.cbsz = site.immediate(cbsz)?;
                call.abid = site.immediate(abid)?;
            }
            (Self::Mfma, &[cbsz, abid, blgp]) => {
                call.cbsz = site.immediate(cbsz)?;
                call.abid = site.immediate(abid)?;
                call.blgp = site.immediate(blgp)?;
            }
            (Self::Mfma, &[a_format, b_format, a_byte, a_scale, b_byte, b_scale]) => {
                let scale = |select, value| {
                    Some(MatrixScale {
                        value,
                        select: site.immediate(select)?,
                        format: 0,
                    })
                };
                call.formats = Some([format(site, a_format)?, format(site, b_format)?]);
                // LLVM selects the instruction without scales when both are the constant 0.
                let is_unscaled = [a_scale, b_scale].map(|it| site.immediate(it)) == [Some(0); 2];
                if !is_unscaled {
                    call.scales = Some([scale(a_byte, a_scale)?, scale(b_byte, b_scale)?]);
                }
            }
            _ => return None,
        }
        Some(call)
    }

    /// The forms of WMMA differ in which immediates they have, and those are told apart by their types.
    fn decode_wmma(self, site: CallSite) -> Option<MatrixCall> {
        let is_int = |operand: Operand, bits| site.module.types[operand.ty] == Type::Int(bits);
        let (a, b, prefixes, rest) = match *site.args {
            [a_flag, a, b_flag, b, ref rest @ ..] if is_int(a_flag, 1) => {
                (a, b, Some([a_flag, b_flag]), rest)
            }
            [a_format, a, b_format, b, ref rest @ ..] if site.name.contains(".f8f6f4") => {
                (a, b, Some([a_format, b_format]), rest)
            }
            [a, b, ref rest @ ..] => (a, b, None, rest),
            _ => return None,
        };
        let (c_modifier, c, rest) = match *rest {
            [modifier, c, ref rest @ ..] if is_int(modifier, 16) => {
                (site.immediate(modifier)?, c, rest)
            }
            [c, ref rest @ ..] => (0, c, rest),
            _ => return None,
        };
        let mut call = self.plain(site, [a, b, c]);
        call.negate[2] = c_modifier & 1 != 0;
        call.absolute_c = c_modifier & 2 != 0;
        match prefixes {
            Some(flags) if is_int(flags[0], 1) => call.take_flags(site, flags)?,
            Some([a, b]) => call.formats = Some([format(site, a)?, format(site, b)?]),
            None => {}
        }
        let scale = |select, format, value| {
            Some(MatrixScale {
                value,
                select: site.immediate(select)?,
                format: site.immediate(format)?,
            })
        };
        // The two flags that are passed over only hint that A or B will be used again.
        match *rest {
            [] | [_, _] => {}
            [clamp] | [_, _, clamp] if call.is_integer(site) => call.clamp = site.flag(clamp)?,
            [op_sel] => call.high_half = site.flag(op_sel)?,
            [a_half, a_format, a, b_half, b_format, b, _, _] => {
                call.scales = Some([scale(a_half, a_format, a)?, scale(b_half, b_format, b)?]);
            }
            _ => return None,
        }
        Some(call)
    }

    fn decode_sparse_wmma(self, site: CallSite) -> Option<MatrixCall> {
        let (data, indices, flags, rest) = match *site.args {
            [a_flag, a, b_flag, b, c, indices, ref rest @ ..]
                if site.module.types[a_flag.ty] == Type::Int(1) =>
            {
                ([a, b, c], indices, Some([a_flag, b_flag]), rest)
            }
            [a, b, c, indices, ref rest @ ..] => ([a, b, c], indices, None, rest),
            _ => return None,
        };
        let mut call = self.plain(site, data);
        call.sparsity = Some(Sparsity { indices });
        if let Some(flags) = flags {
            call.take_flags(site, flags)?;
        }
        if let [clamp] | [_, _, clamp] = *rest {
            call.clamp = site.flag(clamp)?;
        }
        Some(call)
    }
}

impl MatrixCall<'_> {
    /// Whether A or B has 8-bit floats whose format the target decides.
    pub fn has_fp8(&self) -> bool {
        self.formats.is_none() && (self.name.contains(".fp8") || self.name.contains(".bf8"))
    }

    fn is_integer(&self, site: CallSite) -> bool {
        site.module.types.int_bits(self.c.ty) == Some(32)
    }

    /// The flags before A and B give the signs of integers, and negate floats.
    fn take_flags(&mut self, site: CallSite, [a, b]: [Operand; 2]) -> Option<()> {
        let flags = [site.flag(a)?, site.flag(b)?];
        if self.is_integer(site) {
            self.signed = flags;
        } else {
            self.negate[..2].copy_from_slice(&flags);
        }
        Some(())
    }
}

fn format(site: CallSite, code: Operand) -> Option<NumberFormat> {
    NumberFormat::of_matrix_code(site.immediate(code)?)
}
