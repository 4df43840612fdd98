//! `check` as a command: its inputs, flags, forms and exit codes.

use std::fs::{self, File};
use std::process::Stdio;

use wavegate_testkit::{case_path, repository};

use crate::support::{Folder, finish, kernel};

const COPY: &str = "  call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %p, ptr addrspace(3) null, i32 4, i32 0, i32 0)";

#[test]
fn the_error_is_at_the_authors_line() {
    let ran = Folder::new().run_on(
        "check --target gfx1151,gfx942",
        repository().join("examples/tile.ll"),
    );
    for words in [
        "tile.hip:11:3",
        "__builtin_amdgcn_global_load_lds(",
        "it works on gfx900 to gfx950 and gfx10",
        "reverse  ok      fails",
    ] {
        ran.says(1, words);
    }
}

#[test]
fn a_library_frame_gives_way_to_the_users() {
    let folder = Folder::new();
    let places = "!1 = !DILocation(line: 7, scope: !2, inlinedAt: !3)\n!2 = !DISubprogram(file: !DIFile(filename: \"lib.py\", directory: \"\"))\n\
                  !3 = !DILocation(line: 41, column: 5, scope: !DISubprogram(file: !DIFile(filename: \"mine.py\", directory: \"\")))";
    folder.write("k.ll", kernel("", &format!("{COPY}, !dbg !1")) + places);
    let found = &folder
        .run("check k.ll --target gfx1100 --format json")
        .json()["diagnostics"][0];
    assert_eq!(
        (&found["source"]["file"], &found["source"]["line"]),
        (&"mine.py".into(), &41.into())
    );
    assert_eq!(found["inlined_from"][0]["file"], "lib.py");
}

#[test]
fn a_file_as_users_save_it_gives_the_clean_files_result() {
    let folder = Folder::new();
    let text = kernel("", COPY);
    let saved = folder.write(
        "mes noyaux/été.ll",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    folder.write("cr.ll", format!("; a comment{}", text.replace('\n', "\r")));
    folder.write("k.ll", text);
    let clean = folder
        .run("check k.ll --target gfx1100 --format json")
        .findings();
    assert_eq!(clean, [("error".into(), "unsupported-op".into(), 4)]);
    assert_eq!(
        folder
            .run_on("check --target GFX1100 --format json", &saved)
            .findings(),
        clean
    );
    assert_eq!(
        folder
            .run("check cr.ll --target gfx1100 --format json")
            .findings(),
        clean
    );
    assert_eq!(
        finish(
            folder
                .command("check - --target gfx1100 --format json")
                .stdin(File::open(saved).unwrap())
        )
        .findings(),
        clean
    );
}

#[test]
fn bad_input_is_named_and_does_not_stop_the_other_files() {
    let folder = Folder::new();
    let text = kernel("", COPY);
    for (contents, words) in [
        (text.as_bytes()[..text.len() - 20].to_vec(), "cut short"),
        (b"Dear reader, this is prose.".to_vec(), "bad.ll:1:1"),
        (b"\x7fELF\x02\x01\0\0\xff".to_vec(), "binary"),
        (Vec::new(), "empty"),
        (
            b"target triple = \"nvptx64-nvidia-cuda\"".to_vec(),
            "nvptx64",
        ),
        (
            b"target triple = \"x86_64-pc-linux-gnu\"".to_vec(),
            "x86_64",
        ),
        (
            format!("@g = global {}", "[1 x ".repeat(100_000)).into_bytes(),
            "limit of 200",
        ),
        (b"%a = type { %a }".to_vec(), "contains itself"),
    ] {
        folder.write("bad.ll", contents);
        folder.run("check bad.ll --target gfx942").says(2, words);
    }
    folder.write("k.ll", text);
    let ran = folder.run("check absent.ll . --target gfx1100 --format json");
    assert_eq!(
        (ran.exit, ran.codes()),
        (
            2,
            ["bad-input", "bad-input", "unsupported-op"]
                .map(String::from)
                .to_vec()
        )
    );
    folder.run("check k.ll").says(2, "--target");
    folder
        .run("check k.ll --target gfx9422")
        .says(2, "did you mean `gfx942`");
    folder
        .run("check k.ll --target gfx942 --llvm 12")
        .says(2, "trunk");
    folder
        .run("check k.ll --target gfx942 --allow nonsense")
        .says(2, "nonsense");
}

#[test]
fn the_producer_chooses_the_column() {
    let folder = Folder::new();
    let text = fs::read_to_string(case_path("exp_f64.ll")).unwrap();
    let severity = |ident: &str| {
        folder.write(
            "k.ll",
            format!("{text}!llvm.ident = !{{!0}}\n!0 = !{{!\"{ident}\"}}\n"),
        );
        folder
            .run("check k.ll --target gfx90a --format json")
            .findings()
            .pop()
            .map(|finding| finding.0)
    };
    assert_eq!(
        severity("Debian clang version 22.1.8").as_deref(),
        Some("error")
    );
    assert_eq!(severity("clang version 23.1.0"), None);
    assert_eq!(
        severity("AMD clang version 22.0.0git").as_deref(),
        Some("error")
    );
    assert_eq!(
        severity("AMD clang version 23.0.0git").as_deref(),
        Some("note")
    );
    assert_eq!(severity("some generator").as_deref(), Some("note"));
}

#[test]
fn codes_can_be_allowed_and_warnings_denied() {
    let folder = Folder::new();
    folder.write(
        "k.ll",
        kernel(
            "",
            &format!("{COPY} ; wavegate: allow(unsupported-op)\n{COPY}"),
        ),
    );
    assert_eq!(
        folder
            .run("check k.ll --target gfx1100 --format json")
            .findings(),
        [("error".into(), "unsupported-op".into(), 5)]
    );
    assert_eq!(
        folder
            .run("check k.ll --target gfx1100 --allow unsupported-op")
            .exit,
        0
    );
    folder
        .run_on("check --target gfx1100", case_path("waitcnt_gfx9_bits.ll"))
        .says(0, "lgkmcnt(0)");
    folder
        .run_on(
            "check --target gfx1100 --deny-warnings --format concise",
            case_path("waitcnt_gfx9_bits.ll"),
        )
        .says(1, ":13:3: warning[wait-encoding]");
}

#[test]
fn sarif_has_a_rule_and_a_result_for_each_finding() {
    let run = &Folder::new()
        .run_on(
            "check --target gfx1100 --format sarif",
            case_path("mfma_f16.ll"),
        )
        .json()["runs"][0];
    assert_eq!(
        run["tool"]["driver"]["rules"][0]["id"],
        run["results"][0]["ruleId"]
    );
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"],
        15
    );
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    let mut child = folder
        .command("which --format json --target gfx942")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}
