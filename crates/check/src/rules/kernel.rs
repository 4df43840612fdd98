//! Faults of a function as a whole: its processor, its features and its signature.

use rustc_hash::FxHashSet;
use wavegate_diagnostic::Diagnostic;
use wavegate_ir::{Function, Type, TypeId, space};
use wavegate_table::{Construct, KernelTrait, Legality, Subtarget, built_in};

use crate::context::Context;
use crate::module_info::{demands, is_compute};
use crate::{FunctionTarget, codes, words};

pub(super) fn check(cx: &Context) {
    let mut seen = FxHashSet::default();
    for body in &cx.subject.bodies {
        let function = body.facts.function;
        for &place in &body.asked {
            if seen.insert(place.processor) {
                processor(cx, function, place);
            }
            if function.is_kernel() {
                features(cx, function, place);
                signature(cx, function, place);
            } else if !is_compute(function) && body.is_kept {
                let what = format!(
                    "a function with the convention `{}`",
                    function.calling_convention.as_deref().unwrap_or_default()
                );
                cx.report_global(function.id, place, words::unmeasured(&what, place));
            }
        }
    }
}

fn processor(cx: &Context, function: &Function, place: Subtarget) {
    let column = |compiler: &dyn Legality| compiler.compiler().version.to_string();
    let lacking = cx
        .compilers
        .all()
        .iter()
        .filter(|compiler| compiler.knows(place.processor) == Some(false));
    let llvm: Vec<String> = lacking.map(|compiler| column(*compiler)).collect();
    if llvm.is_empty() || !cx.compilers.is_certain() && llvm.len() < cx.compilers.all().len() {
        return;
    }
    let knowing = built_in()
        .iter()
        .filter(|table| table.knows(place.processor) == Some(true));
    let knowing: Vec<String> = knowing.map(|table| column(table)).collect();
    let error = Diagnostic::error(
        codes::UNKNOWN_PROCESSOR,
        format!(
            "{} is not a processor that {} knows",
            place.processor,
            words::llvm(&llvm)
        ),
    );
    let help = (!knowing.is_empty()).then(|| format!("it is known to {}", words::llvm(&knowing)));
    cx.report_global(
        function.id,
        place,
        Diagnostic {
            llvm,
            help,
            ..error
        },
    );
}

fn features(cx: &Context, function: &Function, place: Subtarget) {
    let usual = Subtarget::default_of(place.processor);
    for demand in demands(FunctionTarget::of(cx.module, function), place) {
        let feature = demand.case();
        let is_wave = feature.starts_with("+wavefrontsize");
        if !is_wave
            && cx.compilers.knowing(place.processor).all(|compiler| {
                !matches!(
                    compiler.recorded().construct(&demand, usual),
                    wavegate_table::Answer::Illegal(..)
                )
            })
        {
            continue;
        }
        let (code, what, help) = match is_wave {
            true => (
                codes::WAVE_SIZE,
                format!("a kernel in {}", place.wave),
                format!("this processor runs only {}", usual.wave),
            ),
            false => (
                codes::MISSING_FEATURE,
                format!("a kernel with the feature `{feature}`"),
                "take it out of `target-features`".into(),
            ),
        };
        let unsound = || {
            Diagnostic::warning(
                code,
                format!(
                    "{} cannot run {what}, though LLVM compiles one",
                    place.processor
                ),
            )
            .with_help(&help)
        };
        let found = cx
            .judge_known(&demand, usual, code, &what, &help)
            .map(|found| found.0)
            .or_else(|| is_wave.then(unsound));
        found
            .into_iter()
            .for_each(|diagnostic| cx.report_global(function.id, place, diagnostic));
    }
}

fn signature(cx: &Context, function: &Function, place: Subtarget) {
    let module = cx.module;
    let with = |name| {
        function
            .params
            .iter()
            .filter(move |param| module.attribute(param.attributes, name).is_some())
    };
    for &unusual in KernelTrait::ALL {
        let (is_present, what, help) = match unusual {
            KernelTrait::Result => (
                function.result != TypeId::VOID,
                "returns a value",
                "store the result through a pointer",
            ),
            KernelTrait::Variadic => (
                matches!(
                    module.types[function.ty],
                    Type::Function { variadic: true, .. }
                ),
                "takes `...`",
                "name every parameter",
            ),
            KernelTrait::ByValue => (
                with("byval").next().is_some(),
                "has a `byval` parameter",
                "use `byref` in address space 4",
            ),
            KernelTrait::StructReturn => (
                with("sret").next().is_some(),
                "has an `sret` parameter",
                "pass a plain pointer",
            ),
            KernelTrait::PrivateByReference => (
                with("byref")
                    .any(|param| module.types.address_space(param.ty) == Some(space::PRIVATE)),
                "has a `byref` parameter in private memory",
                "use address space 4",
            ),
        };
        let judge = || {
            cx.judge_known(
                &Construct::Kernel(unusual),
                Subtarget::default_of(place.processor),
                codes::KERNEL_SIGNATURE,
                &format!("a kernel that {what}"),
                help,
            )
        };
        if let Some((diagnostic, _)) = is_present.then(judge).flatten() {
            cx.report_global(function.id, place, diagnostic);
        }
    }
}
