//! Whether a GPU loads a binary, and which kernels it then lacks.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use wavegate_codeobj::{Binary, Kernel, TargetCode, TargetId, Unread};
use wavegate_diagnostic::Diagnostic;
use wavegate_diagnostic::demangle;
use wavegate_diagnostic::words::{and_list, count, or_list};
use wavegate_gpu::Target;

use crate::codes::own::{MISSING_KERNEL, NO_CODE_FOR_TARGET, STUB_KERNEL, UNREAD_CONTAINER};

/// How many kernels one finding names.
const NAMED_KERNELS: usize = 8;

type Loadable<'a> = Vec<(&'a TargetId, &'a TargetCode)>;

/// A warning for each part of `binary` that could not be opened.
pub(super) fn unread_containers(binary: &Binary) -> Vec<Diagnostic> {
    let warning = |unread: &Unread| match unread {
        Unread::Kpack(paths) => {
            let message = "its GPU code is in a kpack archive that is not there";
            UNREAD_CONTAINER
                .warning(message)
                .with_note(format!("it refers to {}", or_list(paths)))
                .with_help("install the package that holds the archive for your GPU, and inspect the installed files")
        }
        Unread::Form(form) => UNREAD_CONTAINER
            .warning(format!("wavegate cannot open {form}"))
            .with_note("any GPU code in it is not listed"),
    };
    binary.unread.iter().map(warning).collect()
}

/// The findings on loading `binary` on `gpu`.
pub(super) fn on_target(binary: &Binary, gpu: Target) -> Vec<Diagnostic> {
    let mut loadable: Loadable = binary.targets.iter().collect();
    loadable.retain(|(id, _)| id.loads_on(gpu));
    let mut findings = Vec::new();
    if loadable.is_empty() {
        findings.push(no_code(binary, gpu));
    } else {
        findings.extend(only_some_modes(&loadable, gpu));
        findings.extend(lacking_kernels(binary, &loadable, gpu));
    }
    let on_gpu = |found: Diagnostic| found.with_target(gpu.processor.name());
    findings.into_iter().map(on_gpu).collect()
}

fn no_code(binary: &Binary, gpu: Target) -> Diagnostic {
    let ids = binary.targets_in_order().map(|(id, _)| id).collect_vec();
    let mut finding = if ids.iter().any(|id| id.is_spirv()) {
        NO_CODE_FOR_TARGET
            .warning(format!("it has no machine code for {gpu}"))
            .with_note("it has SPIR-V, which a recent HIP runtime compiles as it loads; whether that works is not known")
    } else if !binary.unread.is_empty() {
        NO_CODE_FOR_TARGET.warning(format!(
            "whether {gpu} loads it is not known, since a part could not be opened"
        ))
    } else {
        let help = format!("get a build for {gpu}, or build it with `--offload-arch={gpu}`");
        NO_CODE_FOR_TARGET
            .error(format!("{gpu} can load none of its code"))
            .with_help(help)
    };
    if !ids.is_empty() {
        finding = finding.with_note(format!("it has code for {}", and_list(&ids)));
    }
    if let Some(id) = ids.iter().find(|id| id.suits(gpu.processor)) {
        finding = finding.with_note(format!("the code for {id} needs the GPU in that mode"));
    }
    finding
}

/// A note if a mode that `gpu` leaves open has no code.
fn only_some_modes(loadable: &Loadable, gpu: Target) -> Option<Diagnostic> {
    let settings = |given: Option<bool>| given.map_or([false, true], |is_on| [is_on; 2]);
    let has_code = |(sramecc, xnack)| {
        let in_mode = Target {
            sramecc: Some(sramecc),
            xnack: Some(xnack),
            ..gpu
        };
        loadable.iter().any(|(id, _)| id.loads_on(in_mode))
    };
    if iproduct!(settings(gpu.sramecc), settings(gpu.xnack)).all(has_code) {
        return None;
    }
    let modes = or_list(loadable.iter().map(|(id, _)| id));
    let note = NO_CODE_FOR_TARGET
        .note(format!("{gpu} loads it only as {modes}"))
        .with_help("`rocminfo` prints a GPU's modes; give them in --target for a certain answer");
    Some(note)
}

fn lacking_kernels(binary: &Binary, loadable: &Loadable, gpu: Target) -> Vec<Diagnostic> {
    let working = binary.working_kernels();
    let loaded = loaded_kernels(loadable);
    let mut findings = Vec::new();

    let has_unlisted = !binary.unread.is_empty() || loadable.iter().any(|(_, code)| code.has_ir);
    let mut missing = working.clone();
    missing.retain(|name| !loaded.contains_key(name));
    if !missing.is_empty() && !has_unlisted {
        let kernels = count(missing.len(), "kernel");
        let message = format!("{gpu} lacks {kernels} that its other targets have");
        let help = "a launch of one fails with \"invalid device function\"";
        findings.push(naming(MISSING_KERNEL.warning(message), &missing).with_help(help));
    }

    let mut stubs = BTreeSet::new();
    for (name, kernel) in loaded {
        if kernel.is_stub(working.contains(name)) {
            stubs.insert(name);
        }
    }
    if !stubs.is_empty() {
        let message = format!("{gpu} has only a stub for {}", count(stubs.len(), "kernel"));
        let help = "a launch of one traps, or returns with nothing done";
        findings.push(naming(STUB_KERNEL.warning(message), &stubs).with_help(help));
    }
    findings
}

/// The kernels that the GPU gets. The loader prefers code for the processor itself to generic code.
fn loaded_kernels<'a>(loadable: &Loadable<'a>) -> BTreeMap<&'a str, &'a Kernel> {
    let mut kernels = BTreeMap::new();
    for (_, code) in loadable.iter().sorted_by_key(|(id, _)| id.is_generic()) {
        for (name, kernel) in &code.kernels {
            kernels.entry(name.as_str()).or_insert(kernel);
        }
    }
    kernels
}

/// Names the kernels in notes, with the instances of a template as one.
fn naming(mut finding: Diagnostic, symbols: &BTreeSet<&str>) -> Diagnostic {
    let mut by_template: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for symbol in symbols {
        let name = demangle(symbol);
        let template = name.split('<').next().unwrap_or_default().to_owned();
        by_template.entry(template).or_default().push(name);
    }
    for (template, instances) in by_template.iter().take(NAMED_KERNELS) {
        let note = match &instances[..] {
            [only] => format!("`{only}`"),
            _ => format!("{} instances of `{template}`", instances.len()),
        };
        finding = finding.with_note(note);
    }
    let unnamed = by_template.values().skip(NAMED_KERNELS).flatten().count();
    if unnamed > 0 {
        finding = finding.with_note(format!("and {unnamed} more; --kernels lists each target's"));
    }
    finding
}
