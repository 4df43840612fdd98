//! IR that our own generators do not write. The first line of each file in `tests/misjudged` gives a
//! target, an LLVM, and whether that LLVM compiles it.

use std::fs;
use std::path::PathBuf;

use wavegate_testkit::repository;

use crate::support::Folder;

fn sample(name: &str) -> PathBuf {
    repository().join("tests/misjudged").join(name)
}

#[test]
fn a_valid_module_draws_nothing_and_one_that_fails_draws_an_error() {
    let folder = Folder::new();
    let mut wrong = Vec::new();
    for entry in fs::read_dir(sample("")).unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        let words: Vec<&str> = text.split_whitespace().take(4).collect();
        let [_, target, llvm, verdict] = words[..] else {
            panic!("{} has no heading", path.display());
        };
        let llvm = llvm.trim_start_matches("llvm").trim_end_matches(':');
        let command = format!("check -t {target} --llvm {llvm} --format json");
        let ran = folder.run_on(&command, &path);
        let is_right = match verdict {
            "valid" => ran.exit == 0 && ran.findings().iter().all(|each| each.0 == "note"),
            _ => ran.findings().iter().any(|each| each.0 == "error"),
        };
        if !is_right {
            wrong.push(format!("{}: {}", path.display(), ran.out));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn what_the_linker_and_the_device_libraries_define_is_there_when_compiling() {
    let folder = Folder::new();
    for name in ["link-constructor.ll", "link-device-library.ll"] {
        let command = "compile -t gfx942 --toolchain llvm-22 -o k.hsaco";
        folder.run_on(command, sample(name)).says(0, "");
        assert!(
            fs::read(folder.path("k.hsaco"))
                .unwrap()
                .starts_with(b"\x7fELF")
        );
    }
}

#[test]
fn a_line_is_numbered_as_in_the_dump() {
    let path = sample("dump-banner.ll");
    let text = fs::read_to_string(&path).unwrap();
    let ran = Folder::new().run_on("check -t gfx942 --llvm 22 --format json", &path);
    let line = ran.findings()[0].2 as usize;
    assert!(
        text.lines()
            .nth(line - 1)
            .unwrap()
            .contains("call i32 @llvm.amdgcn.sudot4")
    );
}
