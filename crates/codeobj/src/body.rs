//! Tells from a kernel's machine code whether it does any work.
//!
//! Encodings are from the "Microcode Formats" chapter of each ISA guide, and opcodes from LLVM's
//! `SOPInstructions.td`.

/// What a kernel's machine code does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Body {
    /// It traps before it does anything.
    Trap,
    /// It ends before it does anything.
    Empty,
    /// It has a trap and no end, as when it prints a message and aborts.
    NeverEnds,
    /// Anything else.
    Works,
}

/// A kernel that has run this many instructions is taken to work.
const MAX_PROLOGUE: usize = 32;
/// The `s_trap` id of `llvm.trap`, from "Trap Handler ABI" in AMDGPUUsage.
const LLVM_TRAP: u32 = 2;
/// The source operand that stands for a literal in the next word.
const LITERAL: u32 = 0xff;
/// The bits that start a SOPP instruction, whose opcode is in bits 16 to 22.
const SOPP: u32 = 0xbf80_0000;
/// The bits that start a SOP1 instruction, whose opcode is in bits 8 to 15.
const SOP1: u32 = 0xbe80_0000;
/// With these two, LLVM starts every gfx1250 kernel.
const GLOBAL_WB: u32 = 0xee0b_007c;
const V_NOP: u32 = 0x7e00_0000;

/// The opcodes that a kernel with no work can hold.
struct Opcodes {
    s_endpgm: u32,
    s_trap: u32,
    s_branch: u32,
    s_cbranch_execnz: u32,
    /// `s_nop`, the waits and the hints.
    idle: &'static [u32],
    /// `s_mov_b32` and `s_mov_b64`.
    s_mov: [u32; 2],
    /// The upper half of the instruction's first word.
    s_setreg_imm32_b32: u32,
    /// The top six bits of a scalar memory instruction.
    smem: u32,
}

const GFX8: Opcodes = Opcodes {
    s_endpgm: 1,
    s_trap: 18,
    s_branch: 2,
    s_cbranch_execnz: 9,
    idle: &[0, 12],
    s_mov: [0, 1],
    s_setreg_imm32_b32: 0xba00,
    smem: 0b11_0000,
};

const GFX10: Opcodes = Opcodes {
    idle: &[0, 12, 32, 33],
    s_mov: [3, 4],
    s_setreg_imm32_b32: 0xba80,
    smem: 0b11_1101,
    ..GFX8
};

const GFX11: Opcodes = Opcodes {
    s_endpgm: 48,
    s_trap: 16,
    s_branch: 32,
    s_cbranch_execnz: 38,
    idle: &[0, 4, 5, 7, 8, 9, 71],
    s_mov: [0, 1],
    s_setreg_imm32_b32: 0xb980,
    smem: 0b11_1101,
};

impl Body {
    /// Judges the kernel that starts at `code`. Hand-written assembly often states no `size`.
    pub(crate) fn of(code: &[u8], size: Option<usize>, major_version: Option<u32>) -> Self {
        let opcodes = match major_version {
            Some(8 | 9) => &GFX8,
            Some(10 | 13) => &GFX10,
            Some(11 | 12) => &GFX11,
            _ => return Self::Works,
        };
        let (words, _) = code.as_chunks::<4>();
        if let Some(body) = opcodes.walk_prologue(words) {
            return body;
        }
        match size.and_then(|size| words.get(..size / 4)) {
            Some(words) if opcodes.never_ends(words) => Self::NeverEnds,
            _ => Self::Works,
        }
    }
}

impl Opcodes {
    /// Follows the instructions that have no effect, to see whether an end or a trap comes first.
    fn walk_prologue(&self, words: &[[u8; 4]]) -> Option<Body> {
        let mut at = 0;
        for _ in 0..MAX_PROLOGUE {
            let word = u32::from_le_bytes(*words.get(at)?);
            if word == sopp(self.s_endpgm, 0) {
                return Some(Body::Empty);
            }
            if word == sopp(self.s_trap, LLVM_TRAP) {
                return Some(Body::Trap);
            }
            at += self.words_to_next(word)?;
        }
        None
    }

    /// How far the next instruction to run is, if `word` starts one with no effect outside the wave.
    fn words_to_next(&self, word: u32) -> Option<usize> {
        let has_literal = |operand: u32| operand & 0xff == LITERAL;
        if word >> 23 == SOPP >> 23 {
            let opcode = word >> 16 & 0x7f;
            // A wave starts with some lane active, so `s_cbranch_execnz` is taken.
            if opcode == self.s_branch || opcode == self.s_cbranch_execnz {
                let forward = usize::try_from(word as i16).ok()?;
                return Some(1 + forward);
            }
            return self.idle.contains(&opcode).then_some(1);
        }
        if word >> 23 == SOP1 >> 23 {
            let is_move = self.s_mov.contains(&(word >> 8 & 0xff));
            return is_move.then_some(1 + usize::from(has_literal(word)));
        }
        let is_sop2 = word >> 30 == 0b10 && word >> 28 != 0b1011;
        if is_sop2 {
            return Some(1 + usize::from(has_literal(word) || has_literal(word >> 8)));
        }
        // The scalar loads have the lowest opcodes, below the stores and the atomics.
        let is_scalar_load = word >> 26 == self.smem && word >> 18 & 0xff <= 4;
        if is_scalar_load || word >> 16 == self.s_setreg_imm32_b32 {
            return Some(2);
        }
        match word {
            GLOBAL_WB => Some(3),
            V_NOP => Some(1),
            _ => None,
        }
    }

    fn never_ends(&self, words: &[[u8; 4]]) -> bool {
        let end = sopp(self.s_endpgm, 0).to_le_bytes();
        let trap = sopp(self.s_trap, LLVM_TRAP).to_le_bytes();
        !words.iter().rev().any(|&word| word == end) && words.contains(&trap)
    }
}

fn sopp(opcode: u32, immediate: u32) -> u32 {
    SOPP | opcode << 16 | immediate
}
