//! Tells of each finding that `fix` would mend.

use std::collections::HashMap;

use wavegate_amdgpu::intrinsic::{Control, Intrinsic};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Processor;
use wavegate_ir::{Call, Module};

use crate::codes;

/// Adds to the help of those of `diagnostics` that `fix` mends. They still cite the lines of `module`.
pub(super) fn advertise(module: &Module, diagnostics: &mut [Diagnostic]) {
    let mut calls = None;
    for diagnostic in diagnostics {
        let mut intrinsic = || {
            let place = diagnostic.ir.as_ref()?;
            let calls = calls.get_or_insert_with(|| calls_by_line(module));
            Intrinsic::of(module, calls.get(&place.line)?)
        };
        let is_mended = match diagnostic.code {
            codes::WAIT_ENCODING => true,
            codes::UNSUPPORTED_OP => matches!(
                intrinsic(),
                Some(Intrinsic::Copy(_) | Intrinsic::Control(Control::Waitcnt { .. }))
            ),
            codes::UNSUPPORTED_IMMEDIATE => {
                matches!(intrinsic(), Some(Intrinsic::Copy(copy)) if is_copy_size(copy.size))
            }
            _ => false,
        };
        if is_mended {
            let advice = diagnostic.help.as_deref().unwrap_or("it can be made legal");
            diagnostic.help = Some(format!("{advice}; `wavegate fix` rewrites it for you"));
        }
    }
}

/// Whether some processor copies `size` bytes a lane, so that a copy of that size has a meaning to keep.
fn is_copy_size(size: u32) -> bool {
    Processor::all().any(|processor| processor.direct_copy_sizes().contains(&size))
}

fn calls_by_line(module: &Module) -> HashMap<u32, &Call> {
    let calls = module.definitions().flat_map(|function| function.calls());
    calls
        .map(|(_, inst, call)| (module.position(inst.span).line, call))
        .collect()
}
