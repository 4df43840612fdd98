//! Plans the LDS layout of a tile for a target and compiler.

use serde::{Deserialize, Serialize};
use wavegate_check::tiles;
use wavegate_diagnostic::words::or_list;
use wavegate_diagnostic::{Diagnostic, Location};
use wavegate_gpu::{MatrixOp, Processor};
use wavegate_swizzle::{
    Addressing, Arrangement, Choice, Copier, Layout, Operand, Reader, Source, Swizzle, Tile,
};
pub use wavegate_swizzle::{Cost, Padding, Witness};
use wavegate_table::Subtarget;

use crate::checker::Checker;
use crate::{Error, Host, Options, Result, codes, source};

/// A tile and its layout or its use. The fields are the flags of `wavegate swizzle`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(missing_docs, reason = "the command's help describes each")]
pub struct SwizzleRequest {
    pub shape: Vec<u64>,
    pub dtype: String,
    pub order: Option<Vec<usize>>,
    pub allocation: Option<Vec<u64>>,
    pub vec: Option<u64>,
    pub per_phase: Option<u64>,
    pub max_phase: Option<u64>,
    pub rotating: bool,
    pub padding: Vec<(u64, u64)>,
    pub load_vec: Option<u64>,
    pub mask_alignment: Option<u64>,
    pub computed: bool,
    pub pinned: bool,
    pub direct: bool,
    pub operand: Option<String>,
    pub mma: Option<String>,
    pub k_width: Option<u64>,
}

/// A layout, and how a tile gets into it.
#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    /// All 1 for a padded layout.
    #[serde(flatten)]
    pub swizzle: Swizzle,
    /// The gaps.
    pub padding: Vec<Padding>,
    /// The layout in words.
    #[serde(skip)]
    pub layout: String,
    /// `direct` or `registers`.
    pub copy: &'static str,
    /// The elements a lane of a direct copy.
    pub load_vec: Option<u64>,
    /// Why.
    pub reason: String,
    /// The element that made the layout or the route change.
    pub witness: Option<Witness>,
    /// The modelled cost of the operand's reads, if there is an operand and the lane groups are known.
    pub reads: Option<Cost>,
}

/// The answer to a [`SwizzleRequest`].
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The processor.
    pub target: &'static str,
    /// The plan.
    #[serde(flatten)]
    pub plan: Planned,
    /// The LDS that the tile takes.
    pub lds_bytes: u64,
    /// After a search: Triton's choice, clamped.
    pub triton: Option<Planned>,
    /// After a search: no swizzle.
    pub plain: Option<Planned>,
    /// After a search: a better layout for a copy whose lanes compute their source addresses.
    pub computed: Option<Planned>,
    /// Warnings.
    pub diagnostics: Vec<Diagnostic>,
    /// The picture.
    #[serde(skip)]
    pub svg: String,
}

impl From<wavegate_swizzle::Error> for Error {
    fn from(error: wavegate_swizzle::Error) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<Choice> for Planned {
    fn from(Choice { plan, cost }: Choice) -> Self {
        Self {
            swizzle: plan.layout.swizzle(),
            padding: plan.layout.paddings().to_vec(),
            layout: plan.layout.arrangement().to_string(),
            copy: if plan.load_vec.is_some() {
                "direct"
            } else {
                "registers"
            },
            load_vec: plan.load_vec,
            reason: plan.reason,
            witness: plan.witness,
            reads: cost,
        }
    }
}

impl SwizzleRequest {
    fn tile(&self) -> Result<Tile> {
        let view = Tile::new(
            self.shape.clone(),
            self.order.clone(),
            element_bytes(&self.dtype)?,
        )?;
        Ok(self
            .allocation
            .as_ref()
            .map_or(Ok(view.clone()), |whole| view.allocation(whole))?)
    }

    fn layout(&self, tile: &Tile) -> Result<Option<Layout>> {
        let arrangement = match (
            self.vec,
            self.per_phase,
            self.max_phase,
            self.padding.is_empty(),
        ) {
            (Some(vec), Some(per_phase), Some(max_phase), true) => Arrangement::Swizzled(Swizzle {
                vec,
                per_phase,
                max_phase,
                rotating: self.rotating,
            }),
            (None, None, None, false) if !self.rotating => Arrangement::Padded(
                self.padding
                    .iter()
                    .map(|&(interval, padding)| Padding { interval, padding })
                    .collect(),
            ),
            (None, None, None, true) if !(self.rotating || self.pinned || self.direct) => {
                return Ok(None);
            }
            _ => {
                return Err(Error::Usage(
                    "give a layout as all of vec, per-phase and max-phase, or as padding alone"
                        .into(),
                ));
            }
        };
        Ok(Some(Layout::new(tile.clone(), arrangement)?))
    }

    fn source(&self) -> Source {
        let addressing = if self.computed {
            Addressing::Computed
        } else {
            Addressing::Exchanged
        };
        Source {
            contiguity: self.load_vec,
            mask_alignment: self.mask_alignment,
            addressing,
        }
    }

    fn reader(&self, place: Subtarget, tile: &Tile) -> Result<Option<Reader>> {
        let operand = match (self.operand.as_deref(), &self.mma) {
            (None, None) if self.k_width.is_none() => return Ok(None),
            (Some("a" | "A"), Some(_)) => Operand::A,
            (Some("b" | "B"), Some(_)) => Operand::B,
            _ => {
                return Err(Error::Usage(
                    "give the operand, a or b, together with its instruction's shape, such as 16x16x16"
                        .into(),
                ));
            }
        };
        let op = matrix_op(
            place.processor,
            self.mma.as_deref().unwrap_or_default(),
            tile,
        )?;
        if op.wave() != place.wave {
            return Err(Error::Usage(format!(
                "the lane layout of `{}` is known only in {}",
                op.intrinsic,
                op.wave()
            )));
        }
        Ok(Some(Reader::new(
            place.processor,
            op,
            operand,
            self.k_width,
            tile,
        )?))
    }
}

/// The size of a type such as `f16`, `bfloat16`, `i8` or `fp8e4m3`.
fn element_bytes(dtype: &str) -> Result<u64> {
    let name = dtype.to_ascii_lowercase();
    let (kind, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
    match (
        ["f", "fp", "float", "bf", "bfloat", "i", "int", "u", "uint"].contains(&kind),
        rest,
    ) {
        (true, "16") => Ok(2),
        (true, "32") => Ok(4),
        (true, "64") => Ok(8),
        (true, _) if rest == "8" || rest.starts_with("8e") || rest.starts_with("8_e") => Ok(1),
        _ => Err(Error::Usage(format!(
            "`{dtype}` is no element type of 1 to 8 bytes, such as fp8, i8, f16, bf16, f32 or f64"
        ))),
    }
}

/// The instruction of shape `mma`. One for other elements will do: a tile may be narrowed once it is read.
fn matrix_op(processor: Processor, mma: &str, tile: &Tile) -> Result<&'static MatrixOp> {
    let shape = |op: &MatrixOp| format!("{}x{}x{}", op.m, op.n, op.k);
    let named = processor
        .matrix_ops()
        .filter(|op| shape(op).eq_ignore_ascii_case(mma));
    named
        .min_by_key(|op| u64::from(op.a.bits() / 8) != tile.element_bytes())
        .ok_or_else(|| {
            let shapes: std::collections::BTreeSet<_> = processor.matrix_ops().map(shape).collect();
            Error::Usage(match shapes.is_empty() {
                true => format!("no matrix instruction is known for {processor}"),
                false => {
                    format!(
                        "no {mma} matrix instruction is known for {processor}; choose {}",
                        or_list(shapes)
                    )
                }
            })
        })
}

fn copier(host: &Host, options: &Options) -> Result<(Subtarget, Copier)> {
    let place = options.one_subtarget()?;
    if !place.processor.waves().contains(&place.wave) {
        return Err(Error::Usage(format!(
            "{} cannot run {}",
            place.processor, place.wave
        )));
    }
    let checker = Checker::new(host, options, &[])?;
    let copier = tiles::copier(&checker.compilers(None), place);
    checker.take_error().map(|()| (place, copier))
}

/// Plans the given layout, or searches for one for the given operand.
pub fn plan(host: &Host, request: &SwizzleRequest, options: &Options) -> Result<Report> {
    let (place, copier) = copier(host, options)?;
    let tile = request.tile()?;
    let source = request.source();
    let given = request.layout(&tile)?;
    let reader = request.reader(place, &tile)?;
    let (best, [triton, plain, computed]) = match (&given, reader) {
        (Some(layout), _) => {
            if request.direct {
                copier.force(layout, source)?.map_err(|refusal| {
                    Error::Refused(vec![tiles::refusal(&copier, layout, &refusal)])
                })?;
            }
            let plan = copier.plan(layout, source, request.pinned)?;
            (
                Choice {
                    cost: reader.and_then(|reader| reader.cost(&plan.layout)),
                    plan,
                },
                [None, None, None],
            )
        }
        (None, Some(reader)) => {
            let found = wavegate_swizzle::search(&tile, &reader, &copier, source)?;
            (
                found.best,
                [Some(found.triton), Some(found.plain), found.computed],
            )
        }
        (None, None) => {
            return Err(Error::Usage(
                "give a layout (vec, per-phase and max-phase, or padding), or an operand and its instruction"
                    .into(),
            ));
        }
    };
    let plan = &best.plan;
    let limit = place.processor.lds_bytes();
    let before = match (&given, &plain) {
        (Some(layout), _) => plan
            .witness
            .as_ref()
            .map(|witness| ("As given", layout, None, Some(witness))),
        (None, plain) => plain
            .as_ref()
            .map(|plain| ("No swizzle", &plain.plan.layout, plain.plan.load_vec, None)),
    };
    let panels: Vec<_> = before
        .into_iter()
        .chain([("Planned", &plan.layout, plan.load_vec, None)])
        .collect();
    let lds_bytes = plan.layout.bytes();
    let too_large = (lds_bytes > limit.into()).then(|| {
        let message = format!(
            "the tile takes {lds_bytes} bytes, and {} has {limit} bytes of LDS",
            place.processor
        );
        Diagnostic::warning(codes::LDS_LIMIT, message).with_target(place.processor.name())
    });
    Ok(Report {
        target: place.processor.name(),
        svg: wavegate_swizzle::svg(&copier, &panels),
        lds_bytes,
        diagnostics: too_large.into_iter().collect(),
        plan: best.into(),
        triton: triton.map(Planned::from),
        plain: plain.map(Planned::from),
        computed: computed.map(Planned::from),
    })
}

/// Refuses a direct copy that a DSL has made at `place`, if it breaks the chunk rule.
pub fn vet(
    host: &Host,
    request: &SwizzleRequest,
    options: &Options,
    place: Location,
) -> Result<()> {
    let (_, copier) = copier(host, options)?;
    let Some(layout) = request.layout(&request.tile()?)? else {
        return Ok(());
    };
    let Some(refusal) = copier.fault(&layout, request.load_vec.unwrap_or(1))? else {
        return Ok(());
    };
    let source = (place.line > 0).then(|| source::quoted(place, ""));
    Err(Error::Refused(vec![Diagnostic {
        source,
        ..tiles::refusal(&copier, &layout, &refusal)
    }]))
}
