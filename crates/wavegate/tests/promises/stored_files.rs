//! A file of each format, as the release wrote or read it.

use super::folder_of_stored_files;

#[test]
fn a_table_still_answers() {
    let folder = folder_of_stored_files();
    let check = "check tile.ll --table copies.table --allow unmeasured --format json";
    assert_eq!(folder.run(&format!("{check} -t gfx942")).findings(), []);
    assert_eq!(
        folder.run(&format!("{check} -t gfx1100")).codes(),
        ["unsupported-op"]
    );
}

#[test]
fn kernel_text_still_lowers_and_is_written_back_unchanged() {
    let folder = folder_of_stored_files();
    for name in ["scale.ckdsl", "gemm.ckdsl"] {
        folder
            .run(&format!("lower {name} -t gfx942 --to llvm"))
            .says(0, "define amdgpu_kernel");
        let rewritten = folder.run(&format!("lower {name} --to kernel"));
        assert_eq!(rewritten.out, folder.read(name));
    }
}

#[test]
fn a_suppression_file_still_opens() {
    folder_of_stored_files()
        .run("fuzz -t gfx942 --toolchain llvm-22 --runs 1 --suppress known.suppress -o found")
        .says(0, "1 kernel");
}

#[test]
fn a_reproducer_still_fails_as_it_did() {
    let folder = folder_of_stored_files();
    let ran = folder.run("repro reduced.ll -t gfx1151 --toolchain llvm-22");
    assert_eq!(ran.exit, 1);
    assert_eq!(ran.out, folder.read("repro.txt"));
}
