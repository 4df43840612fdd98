//! `compile`, `repro` and `check --toolchain`, with real compilers and with ones that misbehave.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use wavegate_testkit::{case_path, clang_23, program, repository, rust_sysroot};

use crate::support::{Folder, finish, in_parallel, kernel, tool};

const STORE: &str = "store i32 %id, ptr addrspace(1) %p";

/// A compiler that passes for `llc`, and runs `job` for a module.
fn fake_llc(folder: &Folder, job: &str) -> String {
    let script = format!(
        "if [ \"$1\" = --version ]; then echo 'LLVM version 22.1.0'; echo amdgcn; exit; fi\n{job}"
    );
    folder.write("k.ll", kernel("", STORE));
    folder.write("out", "older");
    format!(
        "compile k.ll -t gfx942 --no-check -o out --toolchain {}",
        folder.script("llc", &script).display()
    )
}

#[test]
fn every_kind_of_compiler_up_to_llvm_23_gives_a_code_object_that_llvms_tools_accept() {
    let paths =
        [program("llc-22"), program("clang-19"), clang_23()].map(|path| path.display().to_string());
    let names = [&["rust", "llvm-19", "triton"].map(String::from)[..], &paths].concat();
    in_parallel(&names, |toolchain| {
        let folder = Folder::new();
        let flags =
            format!("compile -t gfx942:xnack- -o out --format json --toolchain {toolchain}");
        let report = folder.run_on(&flags, case_path("barrier_fenced.ll")).json();
        assert_eq!(
            (
                &report["kernels"][0]["name"],
                &report["kernels"][0]["lds_bytes"]
            ),
            (&"k".into(), &4096.into()),
            "{report:#}"
        );
        assert!(
            tool(
                program("llvm-readelf-22"),
                ["-h".into(), folder.path("out")]
            )
            .contains("DYN")
        );
        assert!(
            tool(
                program("llvm-objdump-22"),
                ["-d".into(), folder.path("out")]
            )
            .contains("s_barrier")
        );
        folder
            .run_on(
                &format!("compile -t gfx1100 -o bad --no-check --toolchain {toolchain}"),
                case_path("mfma_f16.ll"),
            )
            .says(1, "mfma_f16.ll:15");
    });
}

#[test]
fn rust_alone_compiles_and_links() {
    let folder = Folder::new();
    let mut command = folder.command("compile -t gfx90a -o out");
    command
        .arg(repository().join("examples/tile.ll"))
        .env("PATH", rust_sysroot().join("bin"))
        .env_remove("WAVEGATE_PYTHON");
    finish(&mut command).says(0, "compiled for gfx90a with rust");
}

#[test]
fn assembly_and_device_libraries() {
    let folder = Folder::new();
    let body = "%x = load double, ptr addrspace(1) %p\n%r = call double @__ocml_sin_f64(double %x)\nstore double %r, ptr addrspace(1) %p";
    folder.write(
        "k.ll",
        kernel("declare double @__ocml_sin_f64(double)", body),
    );
    folder
        .run("compile k.ll -t gfx1100 --emit asm -o -")
        .says(0, "v_fma_f64");
    finish(
        folder
            .command("compile k.ll -t gfx1100 -o out --toolchain rust")
            .env("WAVEGATE_PYTHON", "/bin/false"),
    )
    .says(1, "__ocml_sin_f64");
    folder
        .run("compile k.ll -t gfx1100 -o k.ll")
        .says(2, "is the input");
}

#[test]
fn success_that_is_not_success_is_a_failure() {
    let folder = Folder::new();
    let compile = |top: &str, body: &str, flags: &str| {
        folder.write("k.ll", kernel(top, body));
        folder.run(&format!("compile k.ll --no-check -o out {flags}"))
    };
    compile(
        "declare void @absent()",
        "call void @absent()",
        "-t gfx942 --toolchain llvm-22",
    )
    .says(1, "k.ll:4");
    compile("", STORE, "-t gfx942 --wave 32 --toolchain llvm-22").says(1, "not in the object");
    compile(
        "",
        "call void @llvm.amdgcn.buffer.wbinvl1()",
        "-t gfx942 --toolchain llvm-19",
    )
    .says(1, "cannot decode");
    compile(
        "",
        "call void asm sideeffect \"s_nop 1, 2\", \"\"()",
        "-t gfx942 --toolchain llvm-22",
    )
    .says(1, "wavegate repro k.ll --target gfx942 --toolchain llvm-22");
    assert!(!folder.path("out").exists());
}

#[test]
fn repro_prints_both_levels() {
    let ran = Folder::new().run_on(
        "repro -t gfx950 --toolchain llvm-22",
        case_path("dma_size_zero.ll"),
    );
    let (keys, values): (Vec<_>, Vec<_>) = ran
        .out
        .lines()
        .filter_map(|line| line.split_once('='))
        .unzip();
    assert_eq!(
        keys,
        [
            "O0",
            "O0-exit",
            "O0-message",
            "O2",
            "O2-exit",
            "O2-message",
            "compiler_failure"
        ]
    );
    assert_eq!([values[0], values[3], values[6]], ["fail", "fail", "true"]);
    assert!(
        values[2].contains("Cannot select") && values[5].contains("Cannot select"),
        "{ran:?}"
    );
}

#[test]
fn repro_and_compile_keep_the_system_of_the_triple() {
    let folder = Folder::new();
    let shader = "define amdgpu_ps float @shader(float %x) {\n  ret float %x\n}\n";
    for (system, status) in [("amdpal", 0), ("mesa3d", 0), ("", 0), ("amdhsa", 1)] {
        let triple = format!("target triple = \"amdgcn-amd-{system}\"\n");
        folder.write("shader.ll", triple + shader);
        let failure = format!("compiler_failure={}", status == 1);
        let ran = folder.run("repro shader.ll -t gfx1100 --toolchain llvm-22");
        assert!(ran.out.contains(&failure), "{system}: {ran:?}");
        folder
            .run("compile shader.ll -t gfx1100 --toolchain llvm-22 --emit obj -o out")
            .says(status, "");
    }
}

#[test]
fn a_kernel_whose_triple_names_no_system_is_compiled_for_hsa() {
    let folder = Folder::new();
    folder.write("k.ll", kernel("target triple = \"amdgcn--\"", STORE));
    folder
        .run("compile k.ll -t gfx942 --toolchain llvm-22 --emit asm -o out")
        .says(0, "");
    assert!(folder.read("out").contains(".amdhsa_kernel"));
}

#[test]
fn a_compiler_that_hangs_or_whose_worker_is_killed_leaves_the_older_output() {
    for (job, status, words) in [
        ("sleep 600", 1, "did not finish in 1 s"),
        ("kill -9 $PPID", 2, "was killed"),
        ("kill -SEGV $$", 1, "segmentation fault"),
    ] {
        let folder = Folder::new();
        folder
            .run(&(fake_llc(&folder, job) + " --timeout 1"))
            .says(status, words);
        assert_eq!(folder.read("out"), "older");
    }
}

#[test]
fn a_compiler_without_the_back_end_and_an_unwritable_output_are_named() {
    let folder = Folder::new();
    folder.write("k.ll", kernel("", STORE));
    folder
        .run_on(
            "compile k.ll -t gfx942 -o out --toolchain",
            folder.script("llc", "echo 'LLVM version 22.1.0'"),
        )
        .says(2, "without the AMDGPU back end");
    folder
        .run("compile k.ll -t gfx942 -o out --toolchain absent")
        .says(2, "llvm-22");
    folder
        .run("compile k.ll -t gfx942 -o absent/out --toolchain rust")
        .says(2, "cannot write absent/out");
}

#[test]
fn ctrl_c_ends_the_compiler_too() {
    let folder = Folder::new();
    let child = folder
        .command(&fake_llc(
            &folder,
            "echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600",
        ))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let until = |done: &dyn Fn() -> bool| {
        assert!((0..3000).any(|_| done() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }))
    };
    until(&|| folder.path("pid").exists());
    tool("kill", ["-INT".into(), child.id().to_string()]);
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (
            output.status.code(),
            &*String::from_utf8_lossy(&output.stderr)
        ),
        (Some(2), "error: interrupted\n")
    );
    until(&|| {
        fs::read_to_string(format!("/proc/{}/stat", folder.read("pid").trim()))
            .map_or(true, |stat| stat.contains(") Z "))
    });
    assert_eq!(folder.read("out"), "older");
}

#[test]
fn a_live_check_asks_that_very_compiler_and_its_cache_survives() {
    let folder = Folder::new();
    let refuses_mfma = "echo run >> log; case $1 in --version) exec llc-22 $1;; esac; cat > in.$$; grep -q mfma in.$$ && kill -ABRT $$; exec llc-22 \"$@\" < in.$$";
    let patched = folder.script("llc", refuses_mfma);
    std::os::unix::fs::symlink(program("llvm-objdump-22"), folder.path("llvm-objdump")).unwrap();
    let check = |_: &u8| {
        folder
            .run_on(
                &format!(
                    "check -t gfx90a --format json --toolchain {}",
                    patched.display()
                ),
                case_path("mfma_f16.ll"),
            )
            .findings()
    };
    let expected = vec![("error".to_owned(), "unsupported-op".to_owned(), 15)];
    assert_eq!(
        in_parallel(&[0, 1], check),
        [expected.clone(), expected.clone()]
    );
    folder.write("log", "");
    assert_eq!(
        (check(&0), folder.read("log").lines().count()),
        (expected.clone(), 1)
    );
    let cached = fs::read_dir(folder.path("cache"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    fs::write(
        &cached,
        fs::read(&cached)
            .unwrap()
            .iter()
            .map(|byte| byte | 3)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    assert_eq!(check(&0), expected);
    assert_eq!(
        folder
            .run_on(
                "check -t gfx90a --toolchain llvm-22",
                case_path("mfma_f16.ll")
            )
            .exit,
        0
    );
}

#[test]
fn amds_compiler_is_found_where_python_would_import_it() {
    let folder = Folder::new();
    folder.write("k.ll", kernel("", "store i32 %id, ptr addrspace(1) %p"));
    let run = |arguments| {
        let packages = wavegate_testkit::rocm_packages("7.2");
        finish(folder.command(arguments).env("PYTHONPATH", packages))
    };
    run("toolchains").says(0, "librocmllvm.so");
    run("check k.ll -t gfx942 --toolchain rocm").says(0, "");
    run("compile k.ll -t gfx942 --toolchain rocm -o k.hsaco").says(0, "VGPRS");
}
