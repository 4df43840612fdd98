//! `measure`, and the tables that it writes.

use wavegate_gpu::Processor;
use wavegate_table::{Legality, Subtarget, Table, built_in};
use wavegate_testkit::{case_path, libllvm};

use crate::support::Folder;

const SOME: &str =
    "-t gfx942,gfx1100,gfx950 --op amdgcn.global.load.lds --op mfma.f32.16x16x --op amdgcn.sdot";

#[test]
fn a_table_repeats_merges_from_shards_and_answers_check() {
    let folder = Folder::new();
    let measure = |flags: &str| {
        folder
            .run_on(&format!("measure {SOME} {flags} --toolchain"), libllvm(19))
            .says(0, "wrote")
    };
    measure("-o whole");
    measure("-o again --jobs 1 --journal kept");
    measure("-o one --shard 1/2 --journal kept");
    measure("-o two --shard 2/2 --journal kept");
    assert_eq!(folder.run("measure --merge one two -o merged").exit, 0);
    assert_eq!(
        [folder.read("again"), folder.read("merged")],
        [folder.read("whole"), folder.read("whole")]
    );
    assert!(
        folder.read("whole").contains("\nlacks gfx950\n") && !folder.path("whole.journal").exists()
    );

    folder.write(
        "saved",
        format!("\u{feff}{}", folder.read("whole").replace('\n', "\r\n")),
    );
    folder
        .run_on(
            "check -t gfx942 --table saved",
            case_path("global_load_lds_16.ll"),
        )
        .says(1, "size 16");
    folder
        .run_on(
            "check -t gfx90a --table saved",
            case_path("global_load_lds_16.ll"),
        )
        .says(0, "unmeasured");
    folder.write("cut", &folder.read("whole")[..900]);
    folder
        .run_on("check -t gfx942 --table cut", case_path("sdot4.ll"))
        .says(2, "cut:");
}

#[test]
fn a_fresh_measurement_agrees_with_the_built_in_tables() {
    let folder = Folder::new();
    for (toolchain, version) in [("llvm-22", "22"), ("triton", "trunk")] {
        folder.run(&format!("measure -t gfx1100,gfx950 --op amdgcn.permlane16 --exhaustive -o fresh --toolchain {toolchain}")).says(0, "wrote");
        let fresh = Table::parse(&folder.read("fresh")).unwrap();
        let stored = wavegate_table::built_in_version(version.parse().unwrap()).unwrap();
        for (name, target) in fresh
            .names()
            .into_iter()
            .flat_map(|name| [(name, "gfx1100"), (name, "gfx950")])
        {
            let subtarget = Subtarget::default_of(Processor::from_name(target).unwrap());
            assert_eq!(
                fresh.op(name).unwrap().works_at(subtarget),
                stored.op(name).unwrap().works_at(subtarget),
                "{name} {target} {version}"
            );
        }
    }
}

#[test]
fn every_built_in_table_is_whole() {
    let versions: Vec<String> = built_in()
        .iter()
        .map(|table| table.compiler().version.to_string())
        .collect();
    assert_eq!(versions, ["19", "20", "21", "22", "23", "trunk"]);
    for table in built_in() {
        let read = Table::parse(table.text()).unwrap();
        assert!(read.names().iter().all(|name| read.op(name).is_some()));
        assert!(Processor::all().all(|processor| read.knows(processor).is_some()));
    }
}
