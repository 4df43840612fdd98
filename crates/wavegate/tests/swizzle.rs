//! `wavegate swizzle`.

use crate::support::Folder;

const F16: &str = "--shape 64x16 --dtype f16 --order 0,1 --vec 2 --per-phase 2 --max-phase 8";
const F32: &str = "--shape 64x128 --dtype f32 --vec 8 --per-phase 1 --max-phase 16";

fn planned(target: &str, flags: &str) -> String {
    let plan = Folder::new()
        .run(&format!("swizzle --format json --target {target} {flags}"))
        .json();
    assert!(
        plan["reason"]
            .as_str()
            .is_some_and(|reason| !reason.is_empty()),
        "{plan}"
    );
    format!(
        "{} {} {} {}",
        plan["vec"],
        plan["per_phase"],
        plan["max_phase"],
        plan["copy"].as_str().unwrap()
    )
}

#[test]
fn the_published_cases_get_their_values() {
    for (layout, flags, expected) in [
        (F16, "--load-vec 2", "2 2 8 direct"),
        (F16, "--load-vec 8", "2 2 8 direct"),
        (F16, "--load-vec 1", "2 2 8 registers"),
        (F16, "--load-vec 0", "2 2 8 registers"),
        (&F32.replace("64x", "128x"), "--load-vec 1", "8 1 8 direct"),
        (F32, "--load-vec 1", "8 1 8 direct"),
        (F32, "--load-vec 2", "8 1 8 direct"),
        (F32, "--load-vec 4 --mask-alignment 1", "8 1 8 direct"),
        (F32, "--load-vec 1 --pinned", "8 1 16 registers"),
    ] {
        assert_eq!(
            planned("gfx950", &format!("{layout} {flags}")),
            expected,
            "{layout} {flags}"
        );
    }
    let forced = Folder::new().run(&format!(
        "swizzle --target gfx950 {F32} --load-vec 1 --direct"
    ));
    forced.says(
        1,
        "element (8, 0) moves from offset 1024 to 1088, out of the chunk 1024 to 1087",
    );
    forced.says(1, "the largest maxPhase that works is 8");
}

#[test]
fn tritons_choice_is_as_published() {
    for (target, flags, expected) in [
        (
            "gfx950",
            "16x32 --dtype f32 --operand a --mma 16x16x4",
            [1, 2, 8],
        ),
        (
            "gfx950",
            "32x32 --dtype f32 --operand b --mma 16x16x4",
            [1, 1, 1],
        ),
        (
            "gfx950",
            "32x16 --dtype f32 --operand a --mma 16x16x4",
            [1, 4, 4],
        ),
        (
            "gfx950",
            "16x64 --dtype f32 --operand a --mma 16x16x4",
            [1, 1, 16],
        ),
        (
            "gfx942",
            "64x64 --dtype f16 --operand a --mma 16x16x16",
            [4, 1, 16],
        ),
        (
            "gfx950",
            "64x32 --dtype f16 --operand a --mma 16x16x32",
            [8, 4, 4],
        ),
        (
            "gfx950",
            "64x64 --dtype f16 --operand a --mma 16x16x32",
            [8, 2, 8],
        ),
        (
            "gfx950",
            "64x128 --dtype f16 --operand a --mma 16x16x32",
            [8, 1, 16],
        ),
    ] {
        let triton = &Folder::new()
            .run(&format!(
                "swizzle --format json -t {target} --shape {flags}"
            ))
            .json()["triton"];
        assert_eq!(
            ["vec", "per_phase", "max_phase"].map(|name| triton[name].as_u64().unwrap()),
            expected,
            "{flags}"
        );
        assert_eq!(triton["copy"], "direct");
    }
}

#[test]
fn only_a_copy_with_one_lds_address_is_clamped() {
    assert_eq!(planned("gfx950", F32), "8 1 16 direct");
    assert_eq!(planned("gfx942", F32), "8 1 8 direct");
    assert_eq!(
        planned("gfx942", &format!("{F32} --computed")),
        "8 1 16 direct"
    );
    assert_eq!(planned("gfx1030", F32), "8 1 4 direct");
    assert_eq!(planned("gfx1100", F32), "8 1 16 registers");
    assert_eq!(
        planned("gfx1250", &format!("{F32} --load-vec 1")),
        "8 1 16 direct"
    );
    assert_eq!(
        planned("gfx1250", &format!("{F32} --llvm 19")),
        "8 1 16 registers"
    );
}

#[test]
fn a_subview_is_judged_by_its_allocation() {
    let view = F32.replace("64x128", "64x64");
    assert_eq!(planned("gfx942", &view), "8 1 16 direct");
    assert_eq!(
        planned("gfx942", &format!("{view} --allocation 2x64x128")),
        "8 1 8 direct"
    );
}

#[test]
fn a_search_says_what_it_knows() {
    let folder = Folder::new();
    let search = |target| {
        folder.run(&format!(
            "swizzle -t {target} --shape 64x128 --dtype f32 --operand a --mma 16x16x16 --k-width 8"
        ))
    };
    search("gfx90a").says(0, "unknown");
    search("gfx942").says(0, "modelled, not timed");
    folder
        .run(
            "swizzle -t gfx950 --shape 64x128 --dtype f32 --operand a --mma 32x32x2 --load-vec 1 --k-width 4",
        )
        .says(0, "no swizzle");
}

#[test]
fn odd_requests_name_their_cause() {
    let folder = Folder::new();
    for (from, to, exit, words) in [
        ("64x128", "64x96", 2, "power of two, not 96"),
        ("64x128", "0x128", 2, "power of two, not 0"),
        ("64x128", "4294967296x4294967296", 2, "at most"),
        ("--vec 8", "--vec 256", 2, "wider than the row"),
        ("--vec 8", "", 2, "all of vec, per-phase and max-phase"),
        (
            "--max-phase 16",
            "--max-phase 3",
            2,
            "maxPhase must be a power of two",
        ),
        ("f32", "f33", 2, "no element type"),
        ("f32", "f32 --order 1,1", 2, "each dimension"),
        ("f32", "f32 --load-vec 3", 2, "power of two, not 3"),
        ("f32", "f32 --allocation 32x128", 2, "does not fit"),
        ("f32", "f32 --operand a --mma 7x7x7", 2, "16x16x16"),
        ("64x128", "1024x1024", 0, "warning[lds-limit]"),
    ] {
        folder
            .run(&format!("swizzle -t gfx942 {}", F32.replace(from, to)))
            .says(exit, words);
    }
}

#[test]
fn the_picture_in_the_manual_is_what_the_command_draws() {
    let folder = Folder::new();
    folder
        .run(&format!(
            "swizzle -t gfx950 {F32} --load-vec 1 --svg tile.svg"
        ))
        .says(0, "clamped from 16 to 8");
    let kept =
        std::fs::read_to_string(wavegate_testkit::repository().join("docs/swizzle.svg")).unwrap();
    assert!(
        folder.read("tile.svg") == kept,
        "draw docs/swizzle.svg again, with the command in docs/swizzle.md"
    );
}
