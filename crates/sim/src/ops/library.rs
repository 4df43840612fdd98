//! The functions of ROCm's device libraries, for a module into which they have not been linked.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use wavegate_amdgpu::intrinsic::{Axis, DotOp, IntegerOp, OcklFunction, OcmlFunction};
use wavegate_ir::{BinaryOp, Operand, TypeId};

use super::cast::{self, Int};
use super::dot::{self, Dot};
use super::lanewise::{self, any};
use super::{arithmetic, control, cross_lane, exactly, integer, math, unknown_form};
use crate::decode::Decoder;
use crate::float::{Direction, Format};
use crate::register::Reg;
use crate::report::Ran;

pub(super) fn ocml(
    d: &mut Decoder,
    function: OcmlFunction,
    args: &[Operand],
    ty: TypeId,
) -> Ran<Vec<Reg>> {
    let Some(first) = args.first() else {
        return unknown_form();
    };
    let format = d.format(first.ty)?;
    let width = d.width(ty)?;
    lanewise::each(d, args, |d, inputs| {
        if let Some(test) = to_integer(function) {
            return Ok(any(d, width, exactly(inputs)?, move |[a]| {
                test(format.decode(a)) as u64
            }));
        }
        if let (Some(direction), &[a]) = (direction(function), inputs) {
            return Ok(cast::directed(d, format, Format::Half, direction, a));
        }
        Ok(match (unary(function), binary(function), inputs) {
            (Some(function), _, &[a]) => {
                math::exactly_rounded(d, format, [a], move |[a]| function(a))
            }
            (_, Some(function), &[a, b]) => {
                math::exactly_rounded(d, format, [a, b], move |[a, b]| function(a, b))
            }
            (_, _, &[a, b]) if function == OcmlFunction::Nextafter => {
                any(d, width, [a, b], move |[a, b]| next_after(format, a, b))
            }
            _ => return unknown_form(),
        })
    })
}

fn direction(function: OcmlFunction) -> Option<Direction> {
    match function {
        OcmlFunction::HalfTowardZero => Some(Direction::TowardZero),
        OcmlFunction::HalfUpward => Some(Direction::Upward),
        OcmlFunction::HalfDownward => Some(Direction::Downward),
        _ => None,
    }
}

fn to_integer(function: OcmlFunction) -> Option<fn(f64) -> i32> {
    Some(match function {
        OcmlFunction::IsNan => |a| a.is_nan().into(),
        OcmlFunction::IsInf => |a| a.is_infinite().into(),
        OcmlFunction::IsFinite => |a| a.is_finite().into(),
        OcmlFunction::SignBit => |a| a.is_sign_negative().into(),
        OcmlFunction::Ilogb => libm::ilogb,
        _ => return None,
    })
}

fn unary(function: OcmlFunction) -> Option<fn(f64) -> f64> {
    Some(match function {
        OcmlFunction::Rsqrt => |a| a.sqrt().recip(),
        OcmlFunction::Recip => f64::recip,
        OcmlFunction::Asinh => libm::asinh,
        OcmlFunction::Acosh => libm::acosh,
        OcmlFunction::Atanh => libm::atanh,
        OcmlFunction::Cbrt => libm::cbrt,
        OcmlFunction::Rcbrt => |a| libm::cbrt(a).recip(),
        OcmlFunction::Erf => libm::erf,
        OcmlFunction::Erfc => libm::erfc,
        OcmlFunction::Erfinv => inverse_erf,
        OcmlFunction::Expm1 => libm::expm1,
        OcmlFunction::Log1p => libm::log1p,
        OcmlFunction::Logb => |a| match a.abs() {
            0.0 => f64::NEG_INFINITY,
            magnitude if magnitude.is_finite() => libm::ilogb(a).into(),
            other => other,
        },
        OcmlFunction::Tgamma => libm::tgamma,
        OcmlFunction::Lgamma => libm::lgamma,
        OcmlFunction::Sinpi => sin_pi,
        OcmlFunction::Cospi => |a| sin_pi(0.5 - libm::remainder(a, 2.0).abs()),
        OcmlFunction::J0 => libm::j0,
        OcmlFunction::J1 => libm::j1,
        OcmlFunction::Y0 => libm::y0,
        OcmlFunction::Y1 => libm::y1,
        _ => return None,
    })
}

fn binary(function: OcmlFunction) -> Option<fn(f64, f64) -> f64> {
    Some(match function {
        OcmlFunction::Hypot => libm::hypot,
        OcmlFunction::Fmod => libm::fmod,
        OcmlFunction::Remainder => libm::remainder,
        OcmlFunction::Fdim => libm::fdim,
        _ => return None,
    })
}

/// The argument is reduced first, so that a whole number gives exactly zero.
fn sin_pi(half_turns: f64) -> f64 {
    let reduced = libm::remainder(half_turns, 2.0);
    let nearest = reduced.abs().min(1.0 - reduced.abs());
    libm::sin(nearest * PI).copysign(reduced)
}

/// By Newton's method, which nears the root from below since `erf` is concave there.
fn inverse_erf(value: f64) -> f64 {
    let target = value.abs();
    if !(0.0..1.0).contains(&target) {
        return if target == 1.0 {
            value * f64::INFINITY
        } else {
            f64::NAN
        };
    }
    let mut root = 0.0_f64;
    for _ in 0..64 {
        let missing = if target < 0.5 {
            target - libm::erf(root)
        } else {
            libm::erfc(root) - (1.0 - target)
        };
        let step = missing / (FRAC_2_SQRT_PI * libm::exp(-root * root));
        root += step;
        if step <= root * f64::EPSILON {
            break;
        }
    }
    root.copysign(value)
}

fn next_after(format: Format, from: u64, towards: u64) -> u64 {
    let [start, goal] = [from, towards].map(|bits| format.decode(bits));
    if start.is_nan() || goal.is_nan() {
        format.encode(f64::NAN)
    } else if start == goal {
        towards
    } else if start == 0.0 {
        towards & format.sign_bit() | 1
    } else if (start < goal) == (start > 0.0) {
        from + 1
    } else {
        from - 1
    }
}

pub(super) fn ockl(
    d: &mut Decoder,
    function: OcklFunction,
    args: &[Operand],
    ty: TypeId,
) -> Ran<Vec<Reg>> {
    use OcklFunction as F;
    if let (Some(op), [value]) = (function.wave_reduction(), args) {
        return Ok(vec![cross_lane::reduce(d, op, value)?]);
    }
    if let (Some(op), [operands @ .., clamp]) = (dot_product(function), args) {
        let inputs = dot::operands(d, operands)?;
        let signed = [!op.is_unsigned(); 2];
        let [plain, clamped] =
            [false, true].map(|clamp| Dot { op, signed, clamp }.apply(d, inputs));
        let clamp = d.scalar(clamp)?;
        return Ok(vec![d.select(clamp, clamped, plain)]);
    }
    let width = d.width(ty)?;
    let inputs = args
        .iter()
        .map(|arg| d.scalar(arg))
        .collect::<Ran<Vec<_>>>()?;
    let result = match (function, &inputs[..]) {
        (F::LocalId | F::GroupId | F::GlobalId | F::GlobalOffset, &[axis]) => {
            by_axis(d, function, axis, 0)
        }
        (F::LocalSize | F::EnqueuedLocalSize | F::NumGroups | F::GlobalSize, &[axis]) => {
            by_axis(d, function, axis, 1)
        }
        (F::WorkDim, []) => d.by_wave(32, &[], |_, group| {
            let is_used =
                |&axis: &usize| group.launch.grid[axis] > 1 || group.launch.block[axis] > 1;
            (0..3).rfind(is_used).map_or(1, |axis| axis as u64 + 1)
        }),
        (F::LocalLinearId, []) => linear_id(d, F::LocalId, F::LocalSize),
        (F::GlobalLinearId, []) => linear_id(d, F::GlobalId, F::GlobalSize),
        (F::Lane, []) => d.lane_id(),
        (F::ActiveLane, []) => d.by_lane(32, &[], |wave, _, lane| {
            (wave.exec & ((1 << lane) - 1)).count_ones().into()
        }),
        (F::WaveAny | F::WaveAll | F::WaveSame, &[vote]) => {
            d.by_wave(1, &[vote], move |wave, _| {
                let votes = wave.ballot(vote);
                u64::from(match function {
                    F::WaveAny => votes != 0,
                    F::WaveAll => votes == wave.exec,
                    _ => votes == 0 || votes == wave.exec,
                })
            })
        }
        (F::Clz32 | F::Clz64, _) => integer::apply(d, IntegerOp::Ctlz, width, &inputs)?,
        (F::Ctz32 | F::Ctz64, _) => integer::apply(d, IntegerOp::Cttz, width, &inputs)?,
        (F::Popcount32 | F::Popcount64, _) => integer::apply(d, IntegerOp::Ctpop, width, &inputs)?,
        (F::Mul24I32, _) => integer::apply(d, IntegerOp::MulI24, width, &inputs)?,
        (F::Mul24U32, _) => integer::apply(d, IntegerOp::MulU24, width, &inputs)?,
        (F::MulHiI32 | F::MulHiI64, &[a, b]) => {
            integer::multiply_high(d, Int::new(width, true), [a, b])
        }
        (F::MulHiU32 | F::MulHiU64, &[a, b]) => {
            integer::multiply_high(d, Int::new(width, false), [a, b])
        }
        (F::CycleCounter | F::SteadyCounter, []) => control::clock(d),
        _ => return unknown_form(),
    };
    // Callers declare the ids with 32 bits or with 64.
    Ok(vec![lanewise::field(d, result, 0, width)])
}

fn dot_product(function: OcklFunction) -> Option<DotOp> {
    Some(match function {
        OcklFunction::FDot2 => DotOp::F32F16,
        OcklFunction::SDot2 => DotOp::SDot2,
        OcklFunction::UDot2 => DotOp::UDot2,
        OcklFunction::SDot4 => DotOp::SDot4,
        OcklFunction::UDot4 => DotOp::UDot4,
        OcklFunction::SDot8 => DotOp::SDot8,
        OcklFunction::UDot8 => DotOp::UDot8,
        _ => return None,
    })
}

/// An id or a size along the axis in `axis`, or `beyond` if there is no such axis.
fn by_axis(d: &mut Decoder, function: OcklFunction, axis: Reg, beyond: u64) -> Reg {
    if let Some(&axis) = d
        .constant_value(axis)
        .and_then(|it| Axis::ALL.get(it as usize))
    {
        return along(d, function, axis);
    }
    let [x, y, z] = [Axis::X, Axis::Y, Axis::Z].map(|axis| along(d, function, axis));
    any(d, 64, [axis, x, y, z], move |[axis, values @ ..]| {
        values.get(axis as usize).copied().unwrap_or(beyond)
    })
}

fn along(d: &mut Decoder, function: OcklFunction, axis: Axis) -> Reg {
    let index = axis as usize;
    match function {
        OcklFunction::LocalId => d.workitem_id(index),
        OcklFunction::GlobalId => {
            let first = d.by_wave(64, &[], move |_, group| {
                u64::from(group.id[index]) * u64::from(group.launch.block[index])
            });
            let local = d.workitem_id(index);
            arithmetic::int_binary(d, BinaryOp::Add, 64, first, local)
        }
        _ => d.by_wave(64, &[], move |_, group| {
            let groups = u64::from(group.launch.grid[index]);
            let threads = u64::from(group.launch.block[index]);
            match function {
                OcklFunction::GroupId => group.id[index].into(),
                OcklFunction::NumGroups => groups,
                OcklFunction::GlobalSize => groups * threads,
                OcklFunction::GlobalOffset => 0,
                _ => threads,
            }
        }),
    }
}

fn linear_id(d: &mut Decoder, id: OcklFunction, size: OcklFunction) -> Reg {
    let mut linear = along(d, id, Axis::Z);
    for axis in [Axis::Y, Axis::X] {
        let [id, size] = [id, size].map(|function| along(d, function, axis));
        linear = arithmetic::int_binary(d, BinaryOp::Mul, 64, linear, size);
        linear = arithmetic::int_binary(d, BinaryOp::Add, 64, linear, id);
    }
    linear
}
