//! From where to where a module is ported, and which facts differ between the two.

use wavegate_amdgpu::analysis::{FunctionTarget, ModuleInfo, own_processors};
use wavegate_check::CheckRequest;
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::{DirectCopy, Fp8Format, Processor, Subtarget, WaitEncoding, Wave};
use wavegate_ir::Module;

use crate::{FixRequest, Fp8, Refusal};

#[derive(Clone, Copy)]
pub(crate) struct Port<'a> {
    pub request: &'a FixRequest<'a>,
    /// The processor that the module was written for.
    pub from: Processor,
    pub to: Processor,
    /// Whether the module names another processor than `to`, or names none and `from` is another.
    pub is_ported: bool,
    /// The wave size that it was written for.
    pub original: Wave,
    /// The wave size that it is to run in. Until that is settled, the one that is preferred.
    pub running: Wave,
    /// What the bytes of fp8 and bf8 are to mean.
    pub fp8: Fp8Format,
}

impl<'a> Port<'a> {
    pub fn new(module: &Module, request: &'a FixRequest<'a>) -> Self {
        let to = request.to;
        let own = own_processors(module).first().copied();
        let from = request.from.or(own).unwrap_or(to);
        let wave_on = |processor: Processor| {
            let first = module.kernels().chain(module.definitions()).next();
            let asked = first.map(|first| {
                FunctionTarget::of(module, first)
                    .subtarget(processor, None)
                    .wave
            });
            let runnable = asked.filter(|wave| processor.waves().contains(wave));
            runnable.unwrap_or(processor.default_wave())
        };
        let running = request.wave.unwrap_or_else(|| wave_on(to));
        let port = Self {
            request,
            from,
            to,
            is_ported: own.unwrap_or(from) != to,
            original: if from == to { running } else { wave_on(from) },
            running,
            fp8: Fp8Format::Ocp,
        };
        port.reading_fp8_as(from.fp8_format().unwrap_or(Fp8Format::Ocp))
    }

    /// The same port, for an op whose 8-bit floats have the format `written`.
    pub fn reading_fp8_as(self, written: Fp8Format) -> Self {
        let fp8 = match self.request.fp8 {
            Fp8::Keep => written,
            Fp8::Native => self.to.fp8_format().unwrap_or(written),
        };
        Self { fp8, ..self }
    }

    /// The wave size whose lanes number the slots of a direct copy.
    pub fn copy_wave(&self) -> Wave {
        if self.assumes_slots() {
            Wave::W64
        } else {
            self.original
        }
    }

    /// Whether the original target has no copy with slots, so that those of wave64 are assumed.
    pub fn assumes_slots(&self) -> bool {
        self.from.direct_copy() != Some(DirectCopy::WaveAddress)
    }

    pub fn changes_generation(&self) -> bool {
        self.is_ported && self.from.generation() != self.to.generation()
    }

    pub fn changes_cache_encoding(&self) -> bool {
        self.is_ported && self.from.cache_encoding() != self.to.cache_encoding()
    }

    /// Whether the target's fp8 instructions would read the original's bytes as other numbers.
    pub fn changes_fp8_format(&self) -> bool {
        let formats = self.from.fp8_format().zip(self.to.fp8_format());
        self.is_ported && formats.is_some_and(|(from, to)| from != to)
    }

    /// Whether a permute in a wave64 reaches other lanes on the target than it did.
    pub fn changes_permute_reach(&self) -> bool {
        let reach = |processor: Processor| processor.permute_lanes(Wave::W64);
        self.is_ported && self.original == Wave::W64 && reach(self.from) != reach(self.to)
    }

    /// The layout of the module's own `s_waitcnt` operands.
    pub fn wait_encoding(&self) -> WaitEncoding {
        let reader = if self.is_ported { self.from } else { self.to };
        reader.wait_encoding().unwrap_or(WaitEncoding::Gfx9)
    }

    /// Whether every compiler takes the intrinsic `name` on the target, with divergent operands.
    pub fn has(&self, name: &str) -> bool {
        let subtarget = Subtarget {
            processor: self.to,
            wave: self.running,
        };
        self.request.compilers.knowing(self.to).all(|compiler| {
            let op = compiler.op(name);
            op.is_some_and(|op| !op.working_overloads(subtarget).is_empty())
        })
    }

    /// The analyses of `module` as it was written, or its faults.
    pub fn analyse<'m>(&self, module: &'m Module) -> Result<ModuleInfo<'m>, Refusal> {
        let Ok(verified) = module.verified() else {
            return Err(Refusal {
                obstacles: self.errors(module),
                left: Vec::new(),
            });
        };
        let wave = if self.is_ported {
            self.original
        } else {
            self.running
        };
        Ok(wavegate_check::analyse(
            verified,
            self.request.compilers,
            |_| Some(wave),
        ))
    }

    /// What `check` refuses in `module` on the target, in the order of the text.
    pub fn errors(&self, module: &Module) -> Vec<Diagnostic> {
        let request = CheckRequest {
            name: self.request.name,
            processors: &[self.to],
            wave: Some(self.running),
            compilers: self.request.compilers,
        };
        let mut errors = wavegate_check::check(module, &request);
        errors.retain(Diagnostic::is_error);
        errors
    }
}
