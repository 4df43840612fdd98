//! What a clang command line says of the device code.

use std::path::{Path, PathBuf};

use crate::{Error, Input, Result};

/// The flags with which a build system names its targets.
const ARCH_FLAGS: [&str; 3] = ["--offload-arch=", "--amdgpu-target=", "--cuda-gpu-arch="];
/// Values of those flags that name no processor. The GPU in the machine never counts.
const NO_PROCESSOR: [&str; 2] = ["native", "amdgcnspirv"];
/// The flags that add a folder to the search for headers.
const INCLUDE_FLAGS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];

/// How deep response files may name each other, and how many may be read for one command.
const MAX_RESPONSE_DEPTH: usize = 8;
const MAX_RESPONSE_FILES: usize = 256;

/// Flags of a build that choose its outputs or its diagnostics, or that are for the host. These stand alone.
const DROPPED: [&str; 23] = [
    "-c",
    "-S",
    "-E",
    "-M",
    "-MM",
    "-MD",
    "-MMD",
    "-MG",
    "-MP",
    "-v",
    "--",
    "-emit-llvm",
    "-fsyntax-only",
    "-Wfatal-errors",
    "--coverage",
    "-ftest-coverage",
    "--genco",
    "--hip-link",
    "--offload-compress",
    "--offload-new-driver",
    "--gpu-bundle-output",
    "--offload-host-device",
    "-foffload-lto",
];
/// These take the next word as their value.
const DROPPED_WITH_VALUE: [&str; 10] = [
    "-o",
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-Xarch_host",
    "-Xlinker",
    "-include-pch",
    "--serialize-diagnostics",
];
/// These are the starts of whole families.
const DROPPED_PREFIXES: [&str; 18] = [
    "-x",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-Wp,-M",
    "-Wl,",
    "-Werror",
    "-Rpass",
    "-save-temps",
    "--save-temps",
    "-flto",
    "-ftime-trace",
    "-fprofile-",
    "-fcoverage-",
    "-fsave-optimization-record",
    "-fdiagnostics-",
    "--output=",
];
/// These pass their next word to another tool, whose flags the lists above do not describe.
const FORWARDING: [&str; 3] = ["-Xclang", "-mllvm", "-Xarch_device"];

/// `words`, with the contents of each `@file` in its place. Paths start from `directory`.
pub(crate) fn expand_response_files(words: &[String], directory: &Path) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    let mut open: Vec<(String, usize)> = words.iter().rev().map(|word| (word.clone(), 0)).collect();
    let mut files = 0;
    while let Some((word, depth)) = open.pop() {
        let Some(name) = word.strip_prefix('@') else {
            expanded.push(word);
            continue;
        };
        let file = Input::read(&directory.join(name))?;
        files += 1;
        if depth == MAX_RESPONSE_DEPTH || files > MAX_RESPONSE_FILES {
            let message = format!(
                "response files nest more than {MAX_RESPONSE_DEPTH} deep, or there are more than \
                 {MAX_RESPONSE_FILES}"
            );
            return Err(Error::in_file(&file.name, message));
        }
        let Some(inner) = shlex::split(&file.text.replace("\r\n", "\n")) else {
            return Err(Error::in_file(&file.name, "a quotation is not closed"));
        };
        open.extend(inner.into_iter().rev().map(|word| (word, depth + 1)));
    }
    Ok(expanded)
}

/// Those of a build's `flags` that bear on the device code.
pub(crate) fn for_device_code(flags: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = flags;
    while let [flag, after @ ..] = rest {
        let name = flag.as_str();
        let (length, is_kept) = match after {
            // CMake names its precompiled header so, and then includes that header's source.
            [next, ..] if name == "-Xclang" && next == "-include-pch" => (4, false),
            _ if is_forwarding(name) => (2, true),
            _ if DROPPED_WITH_VALUE.contains(&name) => (2, false),
            _ => (1, !is_dropped(name)),
        };
        let (words, later) = rest.split_at(length.min(rest.len()));
        if is_kept {
            kept.extend_from_slice(words);
        }
        rest = later;
    }
    kept
}

/// Whether `flag` passes the next word to another tool.
pub(super) fn is_forwarding(flag: &str) -> bool {
    FORWARDING.contains(&flag)
}

fn is_dropped(flag: &str) -> bool {
    // wavegate needs line tables, and no more.
    let is_debug_level = flag.starts_with("-g") && !flag.starts_with("-gcc-");
    let is_joined_output = flag.starts_with("-o") && !flag.starts_with("-offload");
    is_debug_level
        || is_joined_output
        || DROPPED.contains(&flag)
        || DROPPED_PREFIXES.iter().any(|start| flag.starts_with(start))
}

/// The values of the flag `name`, each either joined to it or in the next word.
fn values_of<'f>(flags: &'f [String], name: &str) -> Vec<&'f str> {
    let mut values = Vec::new();
    let mut words = flags.iter().map(String::as_str);
    while let Some(word) = words.next() {
        match word.strip_prefix(name) {
            Some("") => values.extend(words.next()),
            Some(joined) => values.push(joined),
            None => {}
        }
    }
    values
}

/// The language that the last `-x` names.
pub(crate) fn language(flags: &[String]) -> Option<&str> {
    values_of(flags, "-x").pop()
}

/// Whether `flag` names targets.
pub(super) fn is_architecture(flag: &str) -> bool {
    flag.starts_with("--no-offload-arch=") || ARCH_FLAGS.iter().any(|start| flag.starts_with(start))
}

/// The targets that `flags` name and do not take back.
pub(crate) fn offload_architectures(flags: &[String]) -> Vec<&str> {
    let mut named = Vec::new();
    for flag in flags.iter().filter(|flag| is_architecture(flag)) {
        let (name, list) = flag.split_once('=').unwrap_or_default();
        for target in list.split([',', ';']) {
            if name == "--no-offload-arch" {
                named.retain(|known| target != "all" && *known != target);
            } else if !target.is_empty() && !NO_PROCESSOR.contains(&target) {
                named.push(target);
            }
        }
    }
    named
}

/// Whether the last of the flags `on` and `off` is `on`, if there is either.
pub(crate) fn last_of(flags: &[String], on: &str, off: &str) -> Option<bool> {
    let last = flags.iter().rfind(|flag| *flag == on || *flag == off)?;
    Some(last == on)
}

/// The folders that `flags` add to the search for headers, from `directory`.
pub(super) fn include_folders(flags: &[String], directory: &Path) -> Vec<PathBuf> {
    let values = INCLUDE_FLAGS.iter().flat_map(|name| values_of(flags, name));
    values.map(|folder| directory.join(folder)).collect()
}

/// The folder of ROCm that `flags` name.
pub(super) fn rocm_folder(flags: &[String]) -> Option<&str> {
    ["--hip-path=", "--rocm-path="]
        .iter()
        .find_map(|name| values_of(flags, name).pop())
}

/// Whether `flags` keep clang from including HIP's headers.
pub(super) fn refuses_headers(flags: &[String]) -> bool {
    let refusals = ["-nogpuinc", "-nocudainc", "--no-offload-inc"];
    flags.iter().any(|flag| refusals.contains(&flag.as_str()))
}

/// Whether `flags` say where the device libraries are.
pub(super) fn names_device_libraries(flags: &[String]) -> bool {
    let starts = ["--rocm-device-lib-path", "--hip-device-lib"];
    let is_one = |flag: &String| starts.iter().any(|start| flag.starts_with(start));
    flags.iter().any(is_one)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn what_a_build_says_of_its_outputs_is_dropped() {
        let build = "-DA=1 -g0 -MD -MT a.o -MF a.d -Xclang -include-pch -Xclang p.pch -mllvm -g-like \
                     -x hip -O2 -Xarch_host -march=native --save-temps -o a.o -c";
        assert_eq!(
            for_device_code(&words(build)),
            words("-DA=1 -mllvm -g-like -O2")
        );
    }

    #[test]
    fn targets_are_listed_repeated_and_taken_back() {
        let flags = words(
            "--offload-arch=gfx90a,gfx942:xnack- --offload-arch=native --offload-arch=gfx1100 \
             --no-offload-arch=gfx90a",
        );
        assert_eq!(offload_architectures(&flags), ["gfx942:xnack-", "gfx1100"]);
    }
}
