//! HIP as projects hold it: folders, headers, faults of one target, and compilation databases.

use std::fs;

use serde_json::json;
use wavegate_testkit::{repository, triton_amd_dir};

use crate::support::{Finished, Folder, finish};

fn check_sample(arguments: &str) -> Finished {
    let folder = Folder::new();
    let mut command = folder.command(&format!("check --llvm 22 {arguments}"));
    finish(command.current_dir(repository().join("tests/projects")))
}

/// The `FILE:LINE` in the source of each diagnostic.
fn places(ran: &Finished) -> Vec<String> {
    let report = ran.json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    let place = |each: &serde_json::Value| {
        let file = each["source"]["file"].as_str().unwrap();
        let name = file.rsplit('/').next().unwrap();
        format!("{name}:{}", each["source"]["line"])
    };
    diagnostics.iter().map(place).collect()
}

#[test]
fn a_folder_gives_its_cu_and_cpp_files() {
    let ran = check_sample("tree -t gfx1151 --format json");
    assert_eq!(ran.exit, 1);
    assert_eq!(places(&ran), ["bad.cu:3", "bad2.cpp:3"]);
}

#[test]
fn a_kernel_that_is_a_stub_on_one_target_draws_a_warning() {
    let ran = check_sample("stub.hip -t gfx942,gfx1151 --format json");
    assert_eq!(ran.exit, 0);
    assert_eq!(ran.codes(), ["stub-kernel", "stub-kernel"]);
}

#[test]
fn a_file_with_no_kernel_is_no_silent_pass() {
    check_sample("no_kernels.hip -t gfx942").says(0, "no kernel");
}

#[test]
fn a_fault_in_a_header_is_shown_at_the_users_call() {
    let ran = check_sample("header_line.hip -t gfx942,gfx1151 --format json");
    assert_eq!(places(&ran), ["header_line.hip:3"]);
    let inner = &ran.json()["diagnostics"][0]["inlined_from"][0];
    assert!(inner["file"].as_str().unwrap().ends_with("lib.h"));
    assert_eq!(inner["line"], 3);
}

#[test]
fn an_error_directive_fails_its_own_target_only() {
    let ran = check_sample("one_target_error.hip -t gfx942,gfx90a,gfx1151");
    ran.says(1, "fails   ok      fails");
}

const WITH_HIP_HEADERS: &str = r#"#include <hip/hip_runtime.h>
#include "widths.h"
#define IN(space) __attribute__((address_space(space))) void *
template <int Width> __global__ void total(const float *in, float *out) {
  float sum = in[threadIdx.x];
  for (int distance = Width / 2; distance; distance /= 2) sum += __shfl_xor(sum, distance);
#ifdef COPIES
  __shared__ float tile[64];
  __builtin_amdgcn_global_load_lds((IN(1))(out + threadIdx.x), (IN(3))tile, 4, 0, 0);
#endif
  atomicAdd(out, sum);
}
template __global__ void total<WIDTH>(const float *, float *);
"#;

/// A project in a folder with spaces, whose database has both spellings of a command and a host entry.
fn project() -> Folder {
    let folder = Folder::new();
    folder.write("my src/total.cu", WITH_HIP_HEADERS);
    folder.write(
        "my src/main.cpp",
        "#error the host's files are not compiled\n",
    );
    folder.write("include/widths.h", "#define WIDTH 32\n");
    let hip = triton_amd_dir().join("include");
    let flags = format!("-x hip -I../include -isystem {} -nogpulib", hip.display());
    folder.write("build/flags.rsp", flags);
    let build = folder.path("build");
    let database = json!([
        {"directory": build, "file": "../my src/total.cu",
         "command": "clang++ @flags.rsp --offload-arch=gfx90a,gfx942 --offload-arch=gfx1100 -o total.o -c '../my src/total.cu'"},
        {"directory": build, "file": "../my src/main.cpp",
         "arguments": ["c++", "-o", "main.o", "-c", "../my src/main.cpp"]},
    ]);
    folder.write("build/compile_commands.json", database.to_string());
    folder
}

#[test]
fn a_database_gives_each_file_its_flags_and_targets() {
    let folder = project();
    let ran = folder.run("check -p build --llvm 22");
    ran.says(0, "total<32>");
    ran.says(0, "gfx90a  gfx942  gfx1100");
    assert!(!folder.path("build/total.o").exists());

    let copies = "check build/compile_commands.json --llvm 22 --clang-arg=-DCOPIES --format json";
    let ran = folder.run(copies);
    assert_eq!(ran.exit, 1);
    assert_eq!(places(&ran), ["total.cu:9"]);
    assert_eq!(folder.run(&format!("{copies} -t gfx942")).exit, 0);
}

#[test]
fn a_file_is_compiled_again_only_when_something_that_it_includes_changes() {
    let folder = project();
    let counts = folder.path("compiles");
    let clang = format!(
        "case \"$*\" in *total.cu*) echo >> {};; esac\nexec clang-22 \"$@\"",
        counts.display()
    );
    fs::create_dir(folder.path("bin")).unwrap();
    folder.script("bin/clang", &clang);
    let check = || folder.run("check -p build -t gfx942 --toolchain bin/clang --format json");
    let compiles = || folder.read("compiles").lines().count();

    check().says(0, "total<32>");
    let first = compiles();
    check().says(0, "total<32>");
    assert_eq!(compiles(), first);

    folder.write("include/widths.h", "#define WIDTH 16\n");
    check().says(0, "total<16>");
    assert!(compiles() > first);
}
