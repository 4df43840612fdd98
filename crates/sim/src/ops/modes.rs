//! The wave's MODE register: whether denormals are flushed, and whether narrow floats saturate.
//!
//! The fields are those of the CDNA4 ISA manual, 3.5. A kernel starts with the denormal modes of its
//! attributes. Only the bits that some `s_setreg` of the module writes are looked at while it runs.

use wavegate_amdgpu::asm::{Assembly, Kind};
use wavegate_amdgpu::intrinsic::{Control, Intrinsic};
use wavegate_ir::{Call, Function, Module};

use super::{lanewise, unknown_form};
use crate::bits::low_bits;
use crate::decode::Decoder;
use crate::float::Format;
use crate::register::Reg;
use crate::report::{Ran, not_simulated};

/// The number of MODE in `hwreg()`.
const MODE_REGISTER: u32 = 1;
/// The number of gfx12's `SCHED_MODE`, which changes no value.
const SCHEDULING_REGISTER: u32 = 26;

const ROUNDING: u32 = 0xF;
/// Where the two bits of `FP_DENORM` for `f32` begin, and those for `f16` and `f64`.
const SINGLE_DENORMALS: u32 = 4;
const OTHER_DENORMALS: u32 = 6;
const KEEPS_INPUTS: u32 = 1;
const KEEPS_RESULTS: u32 = 2;
/// `DX10_CLAMP` and `IEEE`, which compute kernels start with before gfx12.
const CLAMP_AND_IEEE: u32 = 3 << 8;
const FP16_OVFL: u32 = 1 << 23;

/// What is known of MODE before a run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Modes {
    /// Its value at the start. A wave keeps the bits in which it differs from this.
    initial: u32,
    /// The bits that the module may change.
    written: u32,
}

impl Modes {
    pub fn of(module: &Module, kernel: &Function) -> Self {
        let [single, other] = denormal_modes(module, kernel);
        let calls = module.definitions().flat_map(Function::calls);
        Self {
            initial: single << SINGLE_DENORMALS | other << OTHER_DENORMALS,
            written: calls.fold(0, |all, (_, _, call)| all | written_bits(module, call)),
        }
    }
}

/// The operand of `s_getreg` and `s_setreg`.
struct Field {
    register: u32,
    offset: u32,
    mask: u32,
}

impl Field {
    fn of(encoded: u32) -> Self {
        let offset = encoded >> 6 & 31;
        let size = (encoded >> 11 & 31) + 1;
        Self {
            register: encoded & 63,
            offset,
            mask: (low_bits(size) << offset) as u32,
        }
    }
}

fn written_bits(module: &Module, call: &Call) -> u32 {
    let mode_bits = |encoded| match Field::of(encoded) {
        field if field.register == MODE_REGISTER => field.mask,
        _ => 0,
    };
    if let Some(Intrinsic::Control(Control::SetReg { field, .. })) = Intrinsic::of(module, call) {
        return mode_bits(field);
    }
    let statements = Assembly::of(module, call).map(|assembly| assembly.statements);
    let mut bits = 0;
    for statement in statements.unwrap_or_default() {
        if let Kind::SetReg(Some(field)) = statement.kind {
            bits |= mode_bits(field);
        }
    }
    bits
}

/// `FP_DENORM` for `f32`, and for the other formats. Both spellings name the results' mode first.
fn denormal_modes(module: &Module, kernel: &Function) -> [u32; 2] {
    let attribute = |name| Some(module.attribute(kernel.attributes, name)?.value);
    let mut single = attribute("denormal-fp-math-f32");
    let mut other = attribute("denormal-fp-math");
    // Since LLVM 23: `denormal_fpenv(ieee, float: preservesign|ieee)`.
    for part in attribute("denormal_fpenv")
        .unwrap_or_default()
        .split_terminator(',')
    {
        match part.split_once(':') {
            Some((_, mode)) => single = Some(mode),
            None => other = Some(part),
        }
    }
    [single.or(other), other].map(|mode| {
        let mode = mode.unwrap_or_default();
        let (results, inputs) = mode.split_once([',', '|']).unwrap_or((mode, mode));
        let keeps = |word: &str| u32::from(!word.contains("preserve") && !word.contains("zero"));
        (keeps(inputs) * KEEPS_INPUTS) | (keeps(results) * KEEPS_RESULTS)
    })
}

fn initial_value(d: &Decoder) -> u32 {
    let is_gfx12 = d.target.processor.has_split_waits();
    d.modes.initial | if is_gfx12 { 0 } else { CLAMP_AND_IEEE }
}

/// `s_setreg`
pub(super) fn write(d: &mut Decoder, field: u32, value: Reg) -> Ran {
    let field = Field::of(field);
    match field.register {
        MODE_REGISTER => {}
        SCHEDULING_REGISTER if d.target.processor.has_split_waits() => return Ok(()),
        _ => return unknown_form(),
    }
    let initial = initial_value(d);
    d.effect(&[value], &[], move |wave, _| {
        let bits = (wave.first(value) as u32) << field.offset;
        wave.mode = wave.mode & !field.mask | (bits ^ initial) & field.mask;
        if wave.mode & ROUNDING != 0 {
            return not_simulated("a rounding mode other than to nearest");
        }
        Ok(())
    });
    Ok(())
}

/// `s_getreg`
pub(super) fn read(d: &mut Decoder, field: u32) -> Ran<Reg> {
    let field = Field::of(field);
    if field.register != MODE_REGISTER {
        return unknown_form();
    }
    let initial = initial_value(d);
    let changes = d.mode();
    Ok(lanewise::any(d, 32, [changes], move |[changes]| {
        let mode = initial ^ changes as u32;
        ((mode & field.mask) >> field.offset).into()
    }))
}

/// Whether `FP16_OVFL` is set, if it ever may be. A finite result that is too large for `f16` or for an
/// 8-bit float is then the largest number.
pub(super) fn saturates(d: &mut Decoder) -> Option<Reg> {
    (d.modes.written & FP16_OVFL != 0).then(|| {
        let changes = d.mode();
        lanewise::field(d, changes, FP16_OVFL.trailing_zeros(), 1)
    })
}

/// `value` as an arithmetic instruction reads it.
pub(super) fn input(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    flush_unless(d, KEEPS_INPUTS, format, value)
}

/// `value` as an arithmetic instruction writes it.
pub(super) fn result(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    flush_unless(d, KEEPS_RESULTS, format, value)
}

fn flush_unless(d: &mut Decoder, keeps: u32, format: Format, value: Reg) -> Reg {
    let bit = match format {
        Format::Single | Format::BFloat => keeps << SINGLE_DENORMALS,
        Format::Half | Format::Double => keeps << OTHER_DENORMALS,
        Format::Small(_) => return value,
    };
    let Modes { initial, written } = d.modes;
    if written & bit == 0 {
        let is_kept = initial & bit != 0;
        return if is_kept {
            value
        } else {
            flush(d, format, value)
        };
    }
    let changes = d.mode();
    let is_kept = lanewise::any(d, 1, [changes], move |[changes]| {
        ((initial ^ changes as u32) & bit != 0).into()
    });
    let flushed = flush(d, format, value);
    d.select(is_kept, value, flushed)
}

/// `value`, or a zero of its sign if it is denormal.
pub(super) fn flush(d: &mut Decoder, format: Format, value: Reg) -> Reg {
    let exponent = format.exponent_mask();
    let sign = format.sign_bit();
    if format == Format::Double {
        return lanewise::any(d, 64, [value], move |[bits]| {
            if bits & exponent == 0 {
                bits & sign
            } else {
                bits
            }
        });
    }
    lanewise::words(d, format.bits(), [value], move |[bits]| {
        let is_denormal = bits & exponent as u32 == 0;
        if is_denormal {
            bits & sign as u32
        } else {
            bits
        }
    })
}
