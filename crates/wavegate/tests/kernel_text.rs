//! Kernel text on the command line. The builder and the lowerings' numbers are tested from Python.

use wavegate_testkit::repository;

use crate::support::Folder;

fn example() -> String {
    std::fs::read_to_string(repository().join("examples/scale.ckdsl")).unwrap()
}

#[test]
fn text_is_written_back_as_rocke_writes_it() {
    let folder = Folder::new();
    let twice = example() + &example().replace("@scale", "@again");
    folder.write(
        "k é.txt",
        format!(
            "\u{feff}# saved on Windows\r\n{}",
            twice.replace('\n', "\r\n").replace("    ", "\t")
        ),
    );
    assert_eq!(folder.run_on("lower --to kernel", "k é.txt").out, twice);
    folder
        .run_on("compile -t GFX942 -o out", "k é.txt")
        .says(0, "again");
}

#[test]
fn word_3_is_each_targets_own() {
    let folder = Folder::new();
    folder.write("k.ckdsl", example());
    for (target, word) in [
        ("gfx942", 0x27000),
        ("gfx1030", 0x3101_4000),
        ("gfx1201", 0x3101_4000),
        ("gfx1250", 0),
    ] {
        folder
            .run(&format!("lower k.ckdsl --to llvm -t {target}"))
            .says(0, &format!(", i32 {word}), !dbg"));
    }
    assert_eq!(
        folder
            .run("check . -t gfx90a,gfx1100,gfx1250 --llvm 22,23 --format json")
            .findings(),
        []
    );
}

#[test]
fn a_finding_is_at_its_line_of_the_text() {
    let folder = Folder::new();
    for (op, code) in [
        ("%x : i32 = tile.permlanex16 ( %thread )", "unsupported-op"),
        ("%x : i32 = tile.permlane64 ( %thread )", "operand-kind"),
        (
            "%x : i32 = arith.add ( %thread, %factor )",
            "invalid-kernel",
        ),
    ] {
        let line = format!("{op}\ntile.buffer_store_vN ( %rsrc, %zero, %zero, %x )\ncf.return");
        folder.write("k.ckdsl", example().replace("cf.return", &line));
        let ran = folder.run("check k.ckdsl -t gfx942 --format json");
        assert_eq!(
            (ran.exit, ran.findings()),
            (1, vec![("error".into(), code.into(), 24)])
        );
        assert!(ran.json()["diagnostics"][0]["source"].is_null());
    }
}

#[test]
fn text_that_is_not_well_formed_names_its_line() {
    let folder = Folder::new();
    let nested = "scf.if ( %zero )\nregion @then {\n".repeat(5000);
    for (from, to, exit, words) in [
        ("v1", "v2", 2, "only v1"),
        ("( %factor )", "( %absent )", 2, "k.ckdsl:16"),
        ("i:16 }", "i:16", 2, "k.ckdsl:13"),
        ("cf.return (  )", &nested, 2, "nest more than 100"),
        (
            "( %zero, %bytes, %step )",
            "( %zero, %step, %width )",
            0,
            "define",
        ),
        (
            "value = i:1024",
            "value = i:99999999999",
            1,
            "no value of i32",
        ),
    ] {
        folder.write("k.ckdsl", example().replace(from, to));
        folder
            .run("lower k.ckdsl --to llvm --unroll -t gfx942")
            .says(exit, words);
    }
    folder.write(
        "k.ckdsl",
        example()
            .replace("i:1024", "i:2000000000")
            .replace("%bytes, %step )", "%step, %width )"),
    );
    folder
        .run("lower k.ckdsl --to llvm --unroll -t gfx942")
        .says(1, "more than 200000 ops");
}
