//! `inspect`, on binaries that clang and lld make.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::binaries::{SCALE, SHIFT, STUBBED};
use crate::support::{Finished, Folder, finish};

const BOTH: &str = "gfx942,gfx1100";

/// Each target of the only binary, with its counts of kernels and stubs.
#[track_caller]
fn counts(ran: &Finished) -> Value {
    let report = ran.json();
    let [binary] = &report["binaries"].as_array().unwrap()[..] else {
        panic!("{ran:#?}");
    };
    let row = |each: &Value| json!([each["target"], each["kernel_count"], each["stub_count"]]);
    binary["targets"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

fn inspect(folder: &Folder, arguments: &str) -> Finished {
    folder.run(&format!("inspect {arguments} --format json"))
}

fn zip(folder: &Folder, arguments: &str) {
    let mut python = Command::new(wavegate_testkit::python());
    python.args(["-m", "zipfile", "-c"]);
    python.args(arguments.split_whitespace());
    assert_eq!(finish(python.current_dir(folder.path(""))).exit, 0);
}

#[test]
fn every_container_gives_the_same_kernels() {
    let folder = Folder::new();
    folder.hip("plain.o", SCALE, BOTH, "-mcode-object-version=4");
    folder.hip("packed.o", SCALE, BOTH, "--offload-compress");
    folder.hip("bundle", SCALE, BOTH, "--offload-device-only");
    folder.hip("win.obj", SCALE, BOTH, "--target=x86_64-pc-windows-msvc");
    folder.llvm("ld.lld -shared plain.o packed.o -o lib.so");
    folder.llvm("llvm-ar rc lib.a plain.o packed.o");
    folder.llvm("lld-link /dll /noentry /force:unresolved /nodefaultlib win.obj /out:lib.dll");
    zip(&folder, "pkg.whl lib.so plain.o.hip");

    let expected = json!([["gfx942", 1, 0], ["gfx1100", 1, 0]]);
    for file in "plain.o packed.o bundle win.obj lib.so lib.a lib.dll pkg.whl".split(' ') {
        let ran = inspect(&folder, &format!("{file} --target MI300X"));
        assert_eq!(counts(&ran), expected, "{file}");
        assert_eq!((ran.exit, ran.codes().len()), (0, 0), "{ran:#?}");
    }
    let wheel = inspect(&folder, "pkg.whl").json();
    assert_eq!(wheel["binaries"][0]["path"], "pkg.whl/lib.so");
}

#[test]
fn a_kernel_has_the_resources_that_llvm_prints() {
    let folder = Folder::new();
    let source = "__global__ void turn(int *p) {
        __attribute__((shared)) volatile int tile[64];
        tile[TID] = p[TID];
        p[TID] = tile[63 - TID];
    }";
    let flags = "--offload-device-only --no-gpu-bundle-output";
    folder.hip("k.co", source, "gfx1100", flags);
    let notes = folder.llvm("llvm-readelf --notes k.co");
    let printed = |key: &str| -> u64 {
        let (_, rest) = notes.split_once(&format!("{key}:")).unwrap();
        rest.split_whitespace().next().unwrap().parse().unwrap()
    };

    let report = inspect(&folder, "k.co --kernels").json();
    let kernel = &report["binaries"][0]["targets"][0]["kernels"][0];
    assert_eq!(kernel["demangled"], "turn(int*)");
    assert_eq!(kernel["resources"]["vgprs"], printed(".vgpr_count"));
    assert_eq!(kernel["resources"]["sgprs"], printed(".sgpr_count"));
    assert_eq!(kernel["resources"]["lds_bytes"], 256);
    assert_eq!(kernel["resources"]["wave"], 32);
    folder.run("inspect k.co --kernels").says(0, "turn(int*)");
}

#[test]
fn a_target_loads_by_the_loaders_rules() {
    let folder = Folder::new();
    let targets = "gfx803,gfx908:xnack-,gfx90a:xnack+,gfx90a:xnack-,gfx1030,gfx11-generic";
    folder.hip("k.o", SCALE, targets, "-mcode-object-version=6");
    let verdict = |target: &str| {
        let ran = inspect(&folder, &format!("k.o --target {target}"));
        let severities: Vec<_> = ran.findings().into_iter().map(|each| each.0).collect();
        (ran.exit, severities.concat())
    };
    for target in ["gfx90a", "gfx908:xnack-", "gfx1030", "GFX1151"] {
        assert_eq!(verdict(target), (0, String::new()), "{target}");
    }
    for target in ["gfx908:xnack+", "gfx1031", "gfx942", "gfx1200"] {
        assert_eq!(verdict(target), (1, "error".into()), "{target}");
    }
    assert_eq!(verdict("gfx908"), (0, "note".into()));
    folder.run("inspect k.o").says(0, "gfx803");
}

#[test]
fn stubs_are_found_on_every_generation() {
    let folder = Folder::new();
    let targets = "gfx90a,gfx942,gfx1030,gfx1100,gfx1201,gfx1250";
    folder.hip("k.o", STUBBED, targets, "");
    let row = |target| json!([target, 3, if target == "gfx942" { 0 } else { 2 }]);
    let expected: Value = targets.split(',').map(row).collect();
    assert_eq!(counts(&inspect(&folder, "k.o")), expected);
    folder
        .run("inspect k.o -t gfx1201")
        .says(0, "`returns(int*)`");
    assert!(inspect(&folder, "k.o -t gfx942").codes().is_empty());
}

#[test]
fn a_trap_that_only_older_firmware_runs_is_no_stub() {
    let folder = Folder::new();
    let assembly = "
        .globl k
        .p2align 8
        k:  s_trap 2
            .fill 63, 4, 0xbf800000
            global_store_dword v0, v0, s[2:3]
            s_endpgm
        .rodata
        .amdhsa_kernel k
            .amdhsa_user_sgpr_kernarg_segment_ptr 1
            .amdhsa_user_sgpr_kernarg_preload_length PRELOADED
            .amdhsa_next_free_vgpr 1
            .amdhsa_next_free_sgpr 4
            .amdhsa_accum_offset 4
        .end_amdhsa_kernel";
    for (preloaded, stubs) in [("2", 0), ("0", 1)] {
        folder.write("k.s", assembly.replace("PRELOADED", preloaded));
        folder.llvm("llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj k.s -o k.o");
        assert_eq!(
            counts(&inspect(&folder, "k.o")),
            json!([["gfx942", 1, stubs]])
        );
    }
}

#[test]
fn a_missing_kernel_is_named() {
    let folder = Folder::new();
    folder.library("lib.so", &[(SCALE, BOTH), (SHIFT, "gfx942")]);
    let command = "inspect lib.so -t gfx1100";
    folder.run(command).says(0, "`shift(int*)`");
    let denying = folder.run(&format!("{command} --deny-warnings"));
    denying.says(1, "missing-kernel");
    let allowing = folder.run(&format!("{command} --deny-warnings --allow missing-kernel"));
    allowing.says(0, "it loads on gfx1100");
}

#[test]
fn bitcode_is_listed_and_not_counted() {
    let folder = Folder::new();
    for flags in ["-fgpu-rdc", "-fgpu-rdc --offload-new-driver"] {
        folder.hip("k.o", SCALE, BOTH, flags);
        let ran = folder.run("inspect k.o -t gfx942");
        ran.says(0, "gfx1100  code that is still to be compiled");
    }
}

#[test]
fn a_kpack_archive_that_is_not_there_is_named() {
    let folder = Folder::new();
    let text = |text: &str| [&[0xa0 | text.len() as u8], text.as_bytes()].concat();
    let reference = [
        vec![0x82],
        text("kernel_name"),
        text("lib.so"),
        text("kpack_search_paths"),
        vec![0x91],
        text("ops_@GFXARCH@.kpack"),
    ];
    folder.write("reference", reference.concat());
    folder.write("host.c", "int x;");
    folder.llvm("clang -c host.c");
    folder.llvm("llvm-objcopy --add-section .rocm_kpack_ref=reference host.o lib.so");

    let ran = folder.run("inspect lib.so -t gfx942");
    ran.says(0, "ops_@GFXARCH@.kpack");
    ran.says(0, "whether gfx942 loads it is not known");
    assert!(!ran.out.contains("no AMD GPU code"), "{ran:#?}");
    folder
        .run("inspect host.o -t gfx942")
        .says(0, "no AMD GPU code");
}

#[test]
fn a_folder_lists_each_library_once_and_goes_on_after_a_bad_file() {
    let folder = Folder::new();
    folder.library("lib.so", &[(SCALE, "gfx942")]);
    let library = fs::read(folder.path("lib.so")).unwrap();
    folder.write("dé jà/.hidden/lib.so.1", &library);
    folder.write("dé jà/cut.so", &library[..library.len() / 2]);
    folder.write("dé jà/notes.txt", "MZ is how a DLL starts");
    std::os::unix::fs::symlink(".hidden/lib.so.1", folder.path("dé jà/a.so")).unwrap();
    std::os::unix::fs::symlink(".", folder.path("dé jà/loop")).unwrap();

    let ran = folder.run_on("inspect --format json", "dé jà");
    assert_eq!(ran.exit, 2);
    assert_eq!(ran.codes(), ["bad-input"]);
    assert_eq!(counts(&ran), json!([["gfx942", 1, 0]]));
    assert_eq!(ran.json()["binaries"][0]["path"], "dé jà/.hidden/lib.so.1");
}

#[test]
fn sarif_points_at_the_wheel() {
    let folder = Folder::new();
    folder.library("lib.so", &[(SCALE, "gfx942")]);
    zip(&folder, "pkg.whl lib.so");
    let ran = folder.run("inspect pkg.whl -t gfx1100 --format sarif");
    let place = &ran.json()["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "pkg.whl");
    assert_eq!(ran.exit, 1);
}

#[test]
fn damage_gives_an_error_or_an_answer_and_never_a_crash() {
    let folder = Folder::new();
    folder.library("lib.so", &[(SCALE, "gfx942"), (SHIFT, "gfx942")]);
    zip(&folder, "pkg.whl lib.so");
    let mut random = fastrand::Rng::with_seed(19);
    for name in ["lib.so", "pkg.whl"] {
        let whole = fs::read(folder.path(name)).unwrap();
        for number in 0..300 {
            let mut bytes = whole.clone();
            for _ in 0..8 {
                bytes[random.usize(4..whole.len())] = random.u8(..);
            }
            if number % 4 == 0 {
                bytes.truncate(random.usize(4..whole.len()));
            }
            folder.write(&format!("damaged/{number}-{name}"), bytes);
        }
    }
    let ran = inspect(&folder, "damaged --kernels -t gfx942");
    ran.says(2, "is damaged");
    assert!(!ran.err.contains("a bug in wavegate"), "{}", ran.err);
    assert!(ran.json()["binaries"].as_array().unwrap().len() > 10);
}

#[test]
fn what_is_no_binary_is_refused_by_name() {
    let folder = Folder::new();
    folder.write("k.ll", "; text");
    folder.write("empty", "");
    folder.run("inspect k.ll").says(2, "this is no code object");
    folder
        .run("inspect empty")
        .says(2, "this is no code object");
    folder.run("inspect absent").says(2, "cannot read absent");
    folder.run("inspect /dev/zero").says(2, "no regular file");
    folder
        .run("inspect k.ll -t gfx9999")
        .says(2, "unknown target");
}
