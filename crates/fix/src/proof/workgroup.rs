//! The shape of the workgroups that a module's kernels are launched in.

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{FunctionInfo, ModuleInfo, most_threads};
use wavegate_amdgpu::intrinsic::{Axis, Intrinsic, OcklFunction};
use wavegate_ir::{GlobalId, Metadata, Producer};

/// How the threads of a workgroup are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// These sizes along x, y and z.
    Fixed([u32; 3]),
    /// Any number of threads along x. A kernel that never reads its y or z is taken to have no other size.
    Row,
    Unknown,
}

impl Shape {
    /// The id along `axis` of the thread with this number.
    pub fn id(self, axis: Axis, thread: u32) -> Option<u32> {
        match (self, axis) {
            (Self::Fixed([x, ..]), Axis::X) => Some(thread % x),
            (Self::Fixed([x, y, _]), Axis::Y) => Some(thread / x % y),
            (Self::Fixed([x, y, z]), Axis::Z) => Some(thread / x / y % z),
            (Self::Row, Axis::X) => Some(thread),
            (Self::Row, _) => Some(0),
            (Self::Unknown, _) => None,
        }
    }

    fn threads(self) -> Option<u32> {
        match self {
            Self::Fixed(sizes) => Some(sizes.iter().product()),
            Self::Row | Self::Unknown => None,
        }
    }
}

/// The workgroups of one module.
pub(super) struct Workgroups {
    of_kernels: FxHashMap<GlobalId, Shape>,
    /// The shape that all kernels share, which is that of the other functions.
    shared: Shape,
    /// The most threads that any has.
    pub most_threads: u32,
}

impl Workgroups {
    pub fn of(info: &ModuleInfo) -> Self {
        let (kernels, helpers): (Vec<_>, Vec<_>) = info
            .live_functions()
            .partition(|it| it.function.is_kernel());
        let helper_reads_y_or_z = helpers.into_iter().any(reads_y_or_z);
        let is_triton = info.module.producer() == Some(Producer::Triton);
        let mut of_kernels = FxHashMap::default();
        let mut most = 0;
        for kernel in kernels {
            let shape = match required_sizes(kernel) {
                Some(sizes) => Shape::Fixed(sizes),
                // Triton always launches the most threads that it declares, along x.
                None if is_triton => Shape::Fixed([most_threads(kernel).max(1), 1, 1]),
                None if helper_reads_y_or_z || reads_y_or_z(kernel) => Shape::Unknown,
                None => Shape::Row,
            };
            most = most.max(shape.threads().unwrap_or_else(|| most_threads(kernel)));
            of_kernels.insert(kernel.function.id, shape);
        }
        let shapes = of_kernels.values().copied();
        let shared = shapes.reduce(|a, b| if a == b { a } else { Shape::Unknown });
        if shared.is_none() {
            most = wavegate_gpu::MAX_WORKGROUP_LANES;
        }
        Self {
            of_kernels,
            shared: shared.unwrap_or(Shape::Unknown),
            most_threads: most.clamp(1, wavegate_gpu::MAX_WORKGROUP_LANES),
        }
    }

    pub fn shape(&self, function: GlobalId) -> Shape {
        *self.of_kernels.get(&function).unwrap_or(&self.shared)
    }

    /// Whether every wave that runs `function` starts with all its `lanes`.
    pub fn has_whole_waves(&self, function: GlobalId, lanes: u32) -> bool {
        let threads = self.shape(function).threads();
        threads.is_some_and(|threads| threads % lanes == 0)
    }
}

fn required_sizes(kernel: &FunctionInfo) -> Option<[u32; 3]> {
    let module = kernel.module;
    let attachments = &module.globals[kernel.function.id].attachments;
    let node = module.attachment(attachments, "reqd_work_group_size")?;
    let size = |axis: usize| match module.metadata[node].fields.get(axis)?.value {
        Metadata::Value(size) => u32::try_from(module.int(size.value)?)
            .ok()
            .filter(|size| (1..=wavegate_gpu::MAX_WORKGROUP_LANES).contains(size)),
        _ => None,
    };
    Some([size(0)?, size(1)?, size(2)?])
}

fn reads_y_or_z(function: &FunctionInfo) -> bool {
    let mut calls = function.live_insts().filter_map(|(_, inst)| inst.as_call());
    calls.any(|call| match Intrinsic::of(function.module, call) {
        Some(Intrinsic::WorkitemId(axis)) => axis != Axis::X,
        Some(Intrinsic::Ockl { function: op, args }) => match op {
            OcklFunction::LocalId | OcklFunction::GlobalId => {
                args.first().and_then(|axis| function.int(axis.value)) != Some(0)
            }
            OcklFunction::LocalLinearId | OcklFunction::GlobalLinearId => true,
            _ => false,
        },
        _ => false,
    })
}
