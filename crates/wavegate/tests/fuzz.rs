//! `wavegate fuzz` and `wavegate reduce`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use wavegate_testkit::{case_path, program, repository};

use crate::support::{Folder, finish, kernel};

const FUZZ: &str = "fuzz --format json --target gfx950 --toolchain llvm-22";
const KNOWN: [&str; 4] = [
    "global.load.lds",
    "permlane16",
    "mov.dpp8",
    "ds.ordered.add",
];

fn group<'a>(report: &'a Value, list: &str, op: &str) -> Option<&'a Value> {
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .find(|group| group["op"] == format!("llvm.amdgcn.{op}"))
}

/// What `llc` says of `file`, which it must fail on.
fn llc_failure(file: &std::path::Path, target: &str) -> String {
    let output = Command::new(program("llc-22"))
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .arg(format!("-mcpu={target}"))
        .args(["-o", "/dev/null"])
        .arg(file)
        .output()
        .unwrap();
    assert!(!output.status.success());
    String::from_utf8_lossy(&output.stderr).into_owned()
}

#[test]
fn known_families_are_found_untold_and_reduced() {
    let folder = Folder::new();
    // Leaving out the largest families spares their reductions.
    folder.write("large.suppress", "wmma.*\nswmmac.*\ncvt.*\ns.*\n");
    let ran = folder.run(&format!(
        "{FUZZ} --no-suppress --suppress large.suppress --runs 1300 --out found"
    ));
    let report = ran.json();
    assert_eq!((ran.exit, &report["wrongly_refused"]), (1, &0.into()));
    for op in KNOWN {
        let finding = folder.path(
            group(&report, "findings", op).expect(op)["folder"]
                .as_str()
                .unwrap(),
        );
        let read = |name| fs::read_to_string(finding.join(name)).unwrap();
        assert!(read("reduced.ll").lines().count() < 40 && read("reduced.ll").contains(op));
        assert!(llc_failure(&finding.join("reduced.ll"), "gfx950").contains("Cannot select"));
        assert!(read("repro.txt").ends_with("compiler_failure=true\n"));
        assert!(
            ["LLVM 22", "-mcpu=gfx950", "it fails: gfx"]
                .iter()
                .all(|words| read("note.md").contains(words)),
            "{op}"
        );
    }
    let ray = "image.bvh.intersect.ray";
    assert!(
        group(&report, "diagnosed", ray).is_some() && group(&report, "findings", ray).is_none()
    );
    assert!(!report.to_string().contains("amdgcn.wmma"));
}

#[test]
fn with_suppression_no_known_family_comes_back() {
    let report = Folder::new()
        .run(&format!("{FUZZ} --runs 1300 --out found"))
        .json();
    assert_eq!(
        [
            &report["runs"],
            &report["foreseen"],
            &report["wrongly_refused"]
        ],
        [1300, 0, 0]
    );
    assert!(
        KNOWN
            .iter()
            .all(|op| group(&report, "findings", op).is_none())
    );
    assert!(report["crashes"].as_u64().unwrap() < 13, "{report:#}");
}

#[test]
fn a_run_repeats_and_its_shards_add_up() {
    let run = |flags: &str| {
        Folder::new()
            .run(&format!(
                "{FUZZ} --no-suppress --seed 7 --runs 40 --out found {flags}"
            ))
            .json()
    };
    let whole = run("--jobs 1");
    let shards = [run("--shard 1/2"), run("--shard 2/2")];
    assert_eq!(whole, run("--jobs 3"));
    for field in ["runs", "crashes", "foreseen"] {
        assert_eq!(
            shards
                .iter()
                .map(|shard| shard[field].as_u64().unwrap())
                .sum::<u64>(),
            whole[field]
        );
    }
    assert_ne!(whole["crashes"], 0);
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let folder = Folder::new();
    let child = folder
        .command(&format!(
            "{FUZZ} --no-suppress --runs 999999999 --out found"
        ))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let findings = || {
        fs::read_dir(folder.path("found"))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    while !findings().any(|finding| finding.join("note.md").exists()) {
        std::thread::sleep(Duration::from_millis(50));
    }
    // SAFETY: `kill` takes two integers.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    let report: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(report["interrupted"], true);
    assert!(findings().all(|finding| fs::read_dir(finding).unwrap().count() == 3));
}

#[test]
fn a_suppression_file_is_read_as_saved_and_its_faults_are_named() {
    let folder = Folder::new();
    let run = |text: &str| {
        folder.write("my entries", text);
        folder.run_on(
            &format!("{FUZZ} --no-suppress --runs 12 --out found --suppress"),
            "my entries",
        )
    };
    let example = fs::read_to_string(repository().join("examples/known.suppress")).unwrap();
    assert_eq!(
        run(&format!("\u{feff}{}", example.replace('\n', "\r\n"))).json(),
        run(&example).json()
    );
    run("message Cannot select\nmessage died\nmessage LLVM ERROR\nmessage decode")
        .says(0, "\"findings\": []");
    run("\nop permlane61").says(2, "my entries:2");
    run("wavegate-suppress 2").says(2, "only version 1");
    run("op ballot on gfx9999").says(2, "gfx9999");
}

#[test]
fn reduce_keeps_the_failure_with_and_without_llvm_reduce() {
    let folder = Folder::new();
    for (toolchain, has_reducer) in [("rust", false), ("llvm-22", true)] {
        for (file, target, words) in [
            (
                repository().join("examples/tile.ll"),
                "gfx1151",
                "global.load.lds",
            ),
            (case_path("permlane16.ll"), "gfx942", "permlane16"),
        ] {
            let report = folder
                .run_on(
                    &format!(
                        "reduce --format json -o small.ll -t {target} --toolchain {toolchain}"
                    ),
                    file,
                )
                .json();
            assert!(
                report["lines"].as_u64().unwrap() < 10 && report["used_llvm_reduce"] == has_reducer,
                "{report}"
            );
            assert!(llc_failure(&folder.path("small.ll"), target).contains(words));
        }
    }
}

#[test]
fn reduce_keeps_the_first_of_two_failures_and_refuses_a_sound_module() {
    let folder = Folder::new();
    let body = "br label %loop\nloop:\n%i = phi i32 [ 0, %0 ], [ %v, %loop ]\n%v = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %i, i32 1)\n\
                call void @llvm.amdgcn.s.wait.loadcnt(i16 0)\n%more = icmp ult i32 %v, %id\nbr i1 %more, label %loop, label %end\nend:";
    folder.write("k.ll", kernel("", body));
    let message = |file| {
        finish(
            folder
                .command("repro --format json -t gfx942 --toolchain rust")
                .arg(file),
        )
        .json()["O2"]["message"]
            .clone()
    };
    folder
        .run("reduce k.ll -t gfx942 --toolchain rust -o small.ll")
        .says(0, "still fails at O2");
    assert_eq!(message("small.ll"), message("k.ll"));
    assert!(
        ["phi", "loadcnt"]
            .iter()
            .all(|word| !folder.read("small.ll").contains(word))
    );
    folder
        .run("reduce k.ll -t gfx1201 --toolchain rust -o none.ll")
        .says(2, "no failure to keep");
    assert!(!folder.path("none.ll").exists());
}
