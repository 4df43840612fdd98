//! `which`, `targets`, `explain`, `completions` and `toolchains`.

use std::process::Command;

use wavegate_testkit::program;

use crate::support::{Folder, finish, in_parallel};

#[test]
fn which_takes_every_spelling() {
    let folder = Folder::new();
    for (spelling, name) in [
        ("llvm.amdgcn.global.load.lds", "global.load.lds"),
        ("__builtin_amdgcn_global_load_lds", "global.load.lds"),
        ("rocdl.raw.ptr.buffer.load.lds", "raw.ptr.buffer.load.lds"),
        (
            "__builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12",
            "wmma.f32.16x16x16.f16",
        ),
        (
            "__builtin_amdgcn_mfma_f32_16x16x16bf16_1k",
            "mfma.f32.16x16x16bf16.1k",
        ),
        (
            "__builtin_amdgcn_raw_buffer_load_b128",
            "raw.ptr.buffer.load",
        ),
        ("__builtin_amdgcn_rcpf", "rcp"),
        ("llvm.amdgcn.ballot.i64", "ballot"),
    ] {
        let ops = &folder
            .run(&format!("which {spelling} --format json -t gfx942"))
            .json()["ops"];
        assert_eq!(
            (ops[0]["name"].as_str(), ops[1].is_null()),
            (Some(&*format!("llvm.amdgcn.{name}")), true)
        );
    }
    folder
        .run("which global.load.lds")
        .says(0, "gfx950: works with sizes 1, 2, 4, 12 and 16");
    folder
        .run("which permlane --target gfx950")
        .says(0, "llvm.amdgcn.permlane32.swap");
    folder.run("which global.laod.lds").says(2, "did you mean");
}

#[test]
fn the_page_searches_in_a_real_browser() {
    let folder = Folder::new();
    let page = folder.write("ops.html", folder.run("which --format html").out);
    let mut browser = Command::new(program("chromium"));
    browser.args("--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --dump-dom".split(' '));
    // SAFETY: `geteuid` takes no argument.
    browser.args((unsafe { libc::geteuid() } == 0).then_some("--no-sandbox"));
    browser.arg(format!(
        "--user-data-dir={}",
        folder.path("profile").display()
    ));
    let shown = finish(browser.arg(format!(
        "file://{}#q=__builtin_amdgcn_global_load_lds",
        page.display()
    )))
    .out;
    let rows = shown
        .split("<tbody>")
        .nth(1)
        .and_then(|rest| rest.split("</tbody>").next())
        .unwrap();
    assert_eq!(rows.matches("<tr>").count(), 1, "{rows}");
    assert!(
        rows.contains(">1 2 4 12 16<") && rows.contains("class=\"no\""),
        "{rows}"
    );
}

#[test]
fn every_code_has_an_example_that_fails_and_one_that_is_mended() {
    let all = Folder::new().run("explain --format json").json();
    assert!(all["codes"].as_array().unwrap().len() > 20);
    let wrong = in_parallel(all["codes"].as_array().unwrap(), |entry| {
        let folder = Folder::new();
        let [failing, mended] = ["failing", "mended"].map(|which| {
            let [arguments, ir] =
                ["arguments", "ir"].map(|field| entry[which][field].as_str().unwrap());
            folder.write("k.ll", ir);
            folder.build_sample_libraries(arguments);
            folder.run(&format!(
                "{arguments} {} --format json",
                if ir.is_empty() { "" } else { "k.ll" }
            ))
        });
        let is_right = failing.codes() == [entry["code"].as_str().unwrap()]
            && mended.codes().is_empty()
            && mended.exit == 0;
        (!is_right).then(|| {
            format!(
                "{}: {:?}, then {:?}",
                entry["code"],
                failing.codes(),
                mended.codes()
            )
        })
    });
    assert_eq!(wrong.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_lists_name_what_is_there() {
    let folder = Folder::new();
    folder.run("targets").says(0, "MI300X");
    folder.run("completions bash").says(0, "--toolchain");
    let found = folder.run("toolchains --format json").json();
    for name in ["llvm-22", "llvm-19", "rust", "triton"] {
        let entry = found["toolchains"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["name"] == name);
        assert!(
            entry.is_some_and(|entry| entry["can"][0] == "compile"),
            "{name}: {found:#}"
        );
    }
}

#[test]
fn rocm_and_a_conda_llvm_23_are_found_through_their_variables() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path("rocm/llvm/bin")).unwrap();
    std::os::unix::fs::symlink(program("clang-22"), folder.path("rocm/llvm/bin/clang")).unwrap();
    let mut command = folder.command("toolchains --format json");
    let found = finish(command.env("ROCM_PATH", folder.path("rocm")).env(
        "CONDA_PREFIX",
        wavegate_testkit::tools_dir().join("llvm-23"),
    ))
    .json();
    let all = found["toolchains"].as_array().unwrap();
    assert_eq!(
        (&all[0]["name"], &all[0]["through"], &all[0]["can"][0]),
        (&"rocm".into(), &"clang".into(), &"compile".into())
    );
    assert!(all.iter().any(
        |entry| entry["name"] == "conda" && entry["llvm"].as_str().unwrap().starts_with("23.")
    ));
}
