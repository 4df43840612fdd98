//! From names to [`IntrinsicId`]s, and back.

use std::borrow::Cow;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use wavegate_ir::{Call, Module};

use super::{
    AtomicIntrinsic, Axis, BufferForm, BufferOp, ControlOp, ConversionOp, CopyForm, Counter, DotOp,
    Hint, IntegerOp, LaneOp, MathOp, MatrixFamily, MemoryOp, OcklFunction, OcmlFunction, Query,
    TransposeLoad, VectorReduction, WaveReduction,
};

/// What the name of an intrinsic or a library function stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(
    missing_docs,
    reason = "each variant is described by the type it holds"
)]
pub enum IntrinsicId {
    WorkitemId(Axis),
    WorkgroupId(Axis),
    Query(Query),
    Control(ControlOp),
    Wait(Counter),
    Hint(Hint),
    Lanes(LaneOp),
    WaveReduce(WaveReduction),
    Buffer(BufferForm, BufferOp),
    Copy(CopyForm),
    Memory(MemoryOp),
    Atomic(AtomicIntrinsic),
    TransposeLoad(TransposeLoad),
    Matrix(MatrixFamily),
    Convert(ConversionOp),
    Dot(DotOp),
    Math(MathOp),
    Integer(IntegerOp),
    VectorReduce(VectorReduction),
    Ocml(OcmlFunction),
    Ockl(OcklFunction),
}

static BY_NAME: LazyLock<FxHashMap<Cow<'static, str>, IntrinsicId>> =
    LazyLock::new(|| IntrinsicId::listed().map(|id| (id.name(), id)).collect());

impl IntrinsicId {
    /// What `name` stands for, with or without the types of an overload.
    ///
    /// As in LLVM, the longest declared name wins, so the `.i24` of `mul.i24` is no overload.
    pub fn of_name(name: &str) -> Option<Self> {
        if let Some(function) = OcmlFunction::of_name(name) {
            return Some(Self::Ocml(function));
        }
        let mut base = name;
        loop {
            if let Some(&id) = BY_NAME.get(base) {
                return Some(id);
            }
            match base.rsplit_once('.') {
                Some((shorter, last)) if is_mangled_type(last) => base = shorter,
                _ => break,
            }
        }
        let conversion = ConversionOp::of_name(name).map(Self::Convert);
        conversion.or_else(|| MatrixFamily::of_name(name).map(Self::Matrix))
    }

    /// What the function that `call` names stands for, whatever its operands are.
    pub fn of(module: &Module, call: &Call) -> Option<Self> {
        Self::of_name(module.callee_name(call)?)
    }

    /// The name without the types of an overload: `llvm.amdgcn.readlane`.
    ///
    /// A matrix family gives the start of its names; [`wavegate_gpu::MatrixOp`] has the whole ones.
    pub fn name(self) -> Cow<'static, str> {
        match self {
            Self::WorkitemId(axis) => format!("llvm.amdgcn.workitem.id.{}", axis.name()).into(),
            Self::WorkgroupId(axis) => format!("llvm.amdgcn.workgroup.id.{}", axis.name()).into(),
            Self::Query(query) => query.name().into(),
            Self::Control(op) => op.name().into(),
            Self::Wait(counter) => format!("llvm.amdgcn.s.wait.{}", counter.name()).into(),
            Self::Hint(hint) => hint.name().into(),
            Self::Lanes(op) => op.name().into(),
            Self::WaveReduce(op) => op.name().into(),
            Self::Buffer(form, op) => op.name(form).into(),
            Self::Copy(form) => form.name().into(),
            Self::Memory(op) => op.name().into(),
            Self::Atomic(atomic) => atomic.name().into(),
            Self::TransposeLoad(load) => load.name().into(),
            Self::Matrix(family) => family.name().into(),
            Self::Convert(op) => op.name().into(),
            Self::Dot(op) => op.name().into(),
            Self::Math(op) => op.name().into(),
            Self::Integer(op) => op.name().into(),
            Self::VectorReduce(op) => op.name().into(),
            Self::Ocml(function) => function.name().into(),
            Self::Ockl(function) => function.name().into(),
        }
    }

    /// The name of one overload, from its mangled types: `llvm.amdgcn.readlane.i32`.
    pub fn overload(self, types: &[&str]) -> String {
        let mut name = self.name().into_owned();
        for ty in types {
            name.push('.');
            name.push_str(ty);
        }
        name
    }

    /// Every id whose name is looked up whole. Conversions, matrix ops and the math library have
    /// names that are parsed.
    fn listed() -> impl Iterator<Item = Self> {
        fn each<T: Copy>(all: &[T], id: fn(T) -> IntrinsicId) -> Vec<IntrinsicId> {
            all.iter().copied().map(id).collect()
        }
        let buffer_ops = BufferForm::ALL
            .into_iter()
            .flat_map(|form| BufferOp::all().map(move |op| Self::Buffer(form, op)));
        let families = [
            each(Axis::ALL, Self::WorkitemId),
            each(Axis::ALL, Self::WorkgroupId),
            each(Query::ALL, Self::Query),
            each(ControlOp::ALL, Self::Control),
            each(Counter::ALL, Self::Wait),
            each(Hint::ALL, Self::Hint),
            each(LaneOp::ALL, Self::Lanes),
            each(WaveReduction::ALL, Self::WaveReduce),
            buffer_ops.collect(),
            CopyForm::all().map(Self::Copy).collect(),
            each(MemoryOp::ALL, Self::Memory),
            each(AtomicIntrinsic::ALL, Self::Atomic),
            each(TransposeLoad::ALL, Self::TransposeLoad),
            each(DotOp::ALL, Self::Dot),
            each(MathOp::ALL, Self::Math),
            each(IntegerOp::ALL, Self::Integer),
            each(VectorReduction::ALL, Self::VectorReduce),
            each(OcklFunction::ALL, Self::Ockl),
        ];
        families.into_iter().flatten()
    }
}

/// Whether LLVM reserves `name` for an intrinsic.
pub fn is_intrinsic(name: &str) -> bool {
    name.starts_with("llvm.")
}

/// Whether `name` is that of an intrinsic that only the AMDGPU back end has.
pub fn is_target_intrinsic(name: &str) -> bool {
    name.starts_with("llvm.amdgcn.")
}

/// Whether `name` belongs to ROCm's device libraries, which are linked in after the front end.
pub fn is_device_library(name: &str) -> bool {
    ["__ocml_", "__ockl_", "__oclc_"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// Whether `name` belongs to the device runtime of OpenMP, HIP or a sanitiser, which the compiler's driver
/// links in.
pub fn is_linked_runtime(name: &str) -> bool {
    let prefixes = [
        "__kmpc_",
        "__llvm_omp_",
        "omp_",
        "ompx_",
        "__asan_",
        "__ubsan_",
        // HIP 5's `__syncthreads` calls this function of `hip.bc`.
        "__atomic_work_item_fence",
    ];
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether `word` is a type as LLVM's `getMangledTypeStr` spells it: `i32`, `v4bf16`, `p3`, `sl_i32i32s`.
fn is_mangled_type(word: &str) -> bool {
    let is_sized = ["i", "f", "bf", "p", "v", "nxv", "a"]
        .iter()
        .filter_map(|kind| word.strip_prefix(kind))
        .any(|size| size.starts_with(|c: char| c.is_ascii_digit()));
    is_sized || word.starts_with("sl_") || word == "ppcf128"
}
