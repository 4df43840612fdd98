//! Chooses the route of each direct copy.

use wavegate_amdgpu::analysis::Evaluator;
use wavegate_amdgpu::analysis::{FunctionInfo as Facts, Uniformity};
use wavegate_amdgpu::intrinsic::{BufferAddress, CopyCall, CopySource as Source};
use wavegate_gpu::DirectCopy;
use wavegate_ir::{GlobalId, InstId, space};

use crate::rewriter::Rewriter;
use crate::waits::Counter;
use crate::{Copies, routes};

/// How a copy is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// The intrinsic that the compiler tracks, with each wave's own base.
    Builtin,
    Assembly,
    /// gfx125x's copies.
    Async,
    Registers,
}

impl Route {
    /// The counter that the kernel's own waits must cover from now on.
    pub fn counter(self) -> Option<Counter> {
        match self {
            Self::Builtin | Self::Assembly => Some(Counter::Memory),
            Self::Async => Some(Counter::Async),
            Self::Registers => None,
        }
    }
}

/// A copy that was rewritten.
pub(crate) struct Rewritten {
    pub id: InstId,
    pub route: Route,
    /// Whether the compiler would have added waits for the original.
    pub was_tracked: bool,
    /// The LDS variable that it writes, where that is known.
    pub variable: Option<GlobalId>,
}

pub(crate) fn rewrite(rewriter: &mut Rewriter, facts: &Facts) -> Vec<Rewritten> {
    let mut done = Vec::new();
    let waves = rewriter.waves;
    let mut evaluator = Evaluator::new(facts, waves.written);
    for (id, inst, call) in facts
        .function
        .calls()
        .filter(|(id, ..)| facts.is_inst_live(*id))
    {
        let Some(copy) = crate::copy::copy_of(facts.module, call) else {
            continue;
        };
        let has_moved = copy.kind == DirectCopy::WaveAddress && waves.written != waves.running;
        let is_legal = !rewriter.is_refused(inst);
        if rewriter.request.copies == Copies::Auto && is_legal && !(has_moved && rewriter.is_ported)
        {
            continue;
        }
        let route = match choose(rewriter, facts, &copy, is_legal) {
            Ok(route) => route,
            Err(reason) => {
                rewriter.refuse(facts, id, reason);
                continue;
            }
        };
        let lanes = evaluator.lanes(&copy.lds);
        routes::write(
            rewriter,
            facts,
            &copy,
            route,
            lanes.as_ref().and_then(|lanes| lanes.stride()),
        );
        let how = match route {
            Route::Builtin => "the direct copy that this compiler has; it is still asynchronous",
            Route::Assembly => "the instruction in inline assembly; it is still asynchronous",
            Route::Async => {
                "this target's async copy, which counts in `asynccnt`; it is still asynchronous"
            }
            Route::Registers => "a load into registers and a store to LDS; it is now synchronous",
        };
        let assumption = format!(
            ". {} has no such copy, so its slots are assumed to be those of wave64; --from overrides that",
            rewriter.from
        );
        let assumption = if waves.is_assumed && copy.kind == DirectCopy::WaveAddress {
            assumption.as_str()
        } else {
            ""
        };
        rewriter.replace(
            facts,
            id,
            format!(
                "this copy of {} bytes a lane became {how}{assumption}",
                copy.size
            ),
        );
        done.push(Rewritten {
            id,
            route,
            was_tracked: !copy.is_async,
            variable: lanes.and_then(|lanes| lanes.variable),
        });
    }
    done
}

fn choose(
    rewriter: &Rewriter,
    facts: &Facts,
    copy: &CopyCall,
    is_legal: bool,
) -> Result<Route, String> {
    let to = rewriter.request.to;
    let waves = rewriter.waves;
    let size = copy.size;
    let is_strided = copy.kind == DirectCopy::WaveAddress;
    if is_strided && DirectCopy::lane_stride(size).is_none() {
        return Err(format!(
            "no GPU copies {size} bytes a lane, so this copy has no meaning to keep"
        ));
    }
    let (is_global, is_scalar) = match copy.source {
        Source::Pointer(pointer) => (
            matches!(
                facts.module.types.address_space(pointer.ty),
                Some(space::FLAT | space::GLOBAL)
            ),
            true,
        ),
        Source::Buffer(BufferAddress {
            descriptor,
            soffset: wave_offset,
            ..
        }) => (
            false,
            [descriptor, wave_offset]
                .iter()
                .all(|each| facts.uniformity(each.value) != Uniformity::Divergent),
        ),
    };
    // One instruction has one base, so a wave cannot hold two of the original's.
    let has_instruction = is_strided
        && to.direct_copy() == Some(DirectCopy::WaveAddress)
        && to.direct_copy_sizes().contains(&size)
        && waves.written >= waves.running
        && is_scalar
        && (is_global || matches!(copy.source, Source::Buffer(BufferAddress { .. })));
    let has_builtin =
        || rewriter.has(&routes::builtin(facts.module, copy)) && (is_legal || copy.is_async);
    Ok(match rewriter.request.copies {
        Copies::Registers => Route::Registers,
        Copies::Assembly if has_instruction => Route::Assembly,
        Copies::Assembly => {
            return Err(format!(
                "{to} has no instruction for this copy of {size} bytes a lane; leave out `--copy asm`"
            ));
        }
        Copies::Auto if routes::has_idle_lanes(facts, copy) && waves.written != waves.running => {
            Route::Registers
        }
        Copies::Auto if has_instruction && has_builtin() => Route::Builtin,
        Copies::Auto if has_instruction => Route::Assembly,
        Copies::Auto
            if is_strided
                && is_global
                && size >= 4
                && rewriter.has("global.load.async.to.lds.b32") =>
        {
            Route::Async
        }
        Copies::Auto => Route::Registers,
    })
}

/// The direct copy that `call` is.
pub(crate) fn copy_of(module: &wavegate_ir::Module, call: &wavegate_ir::Call) -> Option<CopyCall> {
    match wavegate_amdgpu::intrinsic::Intrinsic::of(module, call)? {
        wavegate_amdgpu::intrinsic::Intrinsic::Copy(copy) => Some(copy),
        _ => None,
    }
}
