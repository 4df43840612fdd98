//! A or B of an MFMA, as dwords and the lanes that hold them.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::intrinsic::{MatrixCall, NumberFormat};
use wavegate_gpu::{MatrixElement, MatrixOp, MfmaBroadcast};
use wavegate_ir::BinaryOp;
use wavegate_ir::build::{Ty, Val};

use crate::port::Port;
use crate::replace::code::{Code, Obstacle};
use crate::replace::lanes::{LANES, Wanted};
use crate::replace::minifloat::{Minifloat, floats_of_pair};

/// The bits of a `float` that count in xf32.
const XF32_BITS: u32 = !0x1FFF;

/// The elements of a factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    /// A float of at most 8 bits.
    Narrow(NumberFormat),
    Other(MatrixElement),
}

impl Element {
    pub fn of(element: MatrixElement) -> Self {
        match element {
            MatrixElement::Fp8 => Self::Narrow(NumberFormat::Fp8),
            MatrixElement::Bf8 => Self::Narrow(NumberFormat::Bf8),
            other => Self::Other(other),
        }
    }

    fn bits(self) -> u32 {
        match self {
            Self::Narrow(format) => format.bits(),
            Self::Other(element) => element.bits(),
        }
    }

    /// The type in which plain arithmetic reads it.
    pub fn for_arithmetic(self) -> MatrixElement {
        match self {
            Self::Narrow(_) => MatrixElement::F16,
            Self::Other(MatrixElement::Xf32) => MatrixElement::F32,
            Self::Other(element) => element,
        }
    }

    /// Whether the target's matrix instructions on `held` read all its values exactly. A matrix unit
    /// may flush subnormals, so no value may become one.
    pub fn fits(self, port: &Port, held: MatrixElement) -> bool {
        match (self, held) {
            (Self::Narrow(_), MatrixElement::Bf16) => true,
            (Self::Narrow(format), MatrixElement::F16) => {
                Minifloat::of(format, port.fp8).is_some_and(Minifloat::is_normal_in_half)
            }
            (Self::Narrow(_), _) => {
                self == Self::of(held) && port.to.fp8_format() == Some(port.fp8)
            }
            (Self::Other(own), _) => own == held || self.for_arithmetic() == held,
        }
    }
}

/// Which factor it is, with the operands that make its lanes read others.
#[derive(Clone, Copy)]
pub(super) enum Side {
    A(MfmaBroadcast),
    B(MfmaBroadcast),
}

/// A row of A or a column of B, in one of the instruction's blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Line {
    pub block: u32,
    pub index: u32,
}

/// A factor in a type that the target can multiply. A *word* is the number of a dword along k.
pub(super) struct Factor {
    pub element: MatrixElement,
    pub registers: Vec<Val>,
    holders: FxHashMap<(Line, u32), Wanted>,
    /// For each group of lanes that has a share of k, the word in each of its registers.
    pub words_by_group: Vec<Vec<u32>>,
}

impl Factor {
    pub fn new(
        code: &mut Code,
        source: &MatrixOp,
        call: &MatrixCall,
        side: Side,
        element: Element,
        held: MatrixElement,
    ) -> Result<Self, Obstacle> {
        let operand = code.argument(match side {
            Side::A(_) => call.a,
            Side::B(_) => call.b,
        });
        let dwords = code.dwords(&operand);
        if (dwords.len() as u32) * 32 < source.operand_len() * element.bits() {
            return Err("its operand is too short for its format".into());
        }
        let registers = converted(code, &dwords, source.operand_len(), element, held);
        let word_in = |lane: u32, register: usize| {
            let first_bit = register as u32 * 32;
            let index = first_bit / held.bits();
            let (_, k) = match call.formats {
                Some(_) => source.mixed_operand_position(lane, index, element.bits()),
                None => source.operand_position(lane, index),
            };
            (k * held.bits() + first_bit % held.bits()) / 32
        };
        let mut holders = FxHashMap::default();
        for own in 0..LANES {
            let lane = match side {
                Side::A(broadcast) => broadcast.a_lane(source, own),
                Side::B(broadcast) => broadcast.b_lane(own),
            };
            let lane = lane.ok_or("its `cbsz`, `abid` or `blgp` has no meaning")?;
            let line = Line {
                block: source.block(own),
                index: source.operand_position(own, 0).0,
            };
            for register in 0..registers.len() {
                holders.insert(
                    (line, word_in(own, register)),
                    Wanted::Dword { lane, register },
                );
            }
        }
        let first_lanes = (0..LANES).step_by((source.m * source.blocks()) as usize);
        let words_by_group = first_lanes
            .map(|lane| {
                (0..registers.len())
                    .map(|register| word_in(lane, register))
                    .collect()
            })
            .collect();
        Ok(Self {
            element: held,
            registers,
            holders,
            words_by_group,
        })
    }

    pub fn holder(&self, line: Line, word: u32) -> Wanted {
        self.holders[&(line, word)]
    }
}

/// The first `count` elements of `dwords`, as dwords of `held`.
fn converted(
    code: &mut Code,
    dwords: &[Val],
    count: u32,
    element: Element,
    held: MatrixElement,
) -> Vec<Val> {
    let narrow = match element {
        Element::Narrow(format) if held.bits() == 16 => Minifloat::of(format, code.port.fp8),
        _ => None,
    };
    let Some(narrow) = narrow else {
        let mut dwords = dwords[..(count * held.bits() / 32) as usize].to_vec();
        if element == Element::Other(MatrixElement::Xf32) {
            for dword in &mut dwords {
                *dword = code.op_with(BinaryOp::And, dword, XF32_BITS);
            }
        }
        return dwords;
    };
    let pair = |index| {
        let halves = narrow.widen_pair(code, dwords, index);
        if held == MatrixElement::F16 {
            return halves;
        }
        // No value has more bits than a bf16, so the top of its `float` is exact.
        let floats = floats_of_pair(code, &halves, NumberFormat::F16);
        let [low, high] = floats.map(|float| code.bitcast(&float, Ty::I32));
        let low = code.binary_int(BinaryOp::LShr, &low, 16);
        let high = code.binary_int(BinaryOp::And, &high, -0x1_0000);
        code.op(BinaryOp::Or, &low, &high)
    };
    (0..count).step_by(2).map(pair).collect()
}

/// The row of A and the column of B that element `index` of a lane's D is made from.
pub(super) fn lines_of_result(source: &MatrixOp, lane: u32, index: u32) -> [Line; 2] {
    let block = source.result_block(lane, index);
    let (row, column) = source.result_position(lane, index);
    [row, column].map(|index| Line { block, index })
}
