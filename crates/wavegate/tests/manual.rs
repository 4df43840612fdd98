//! Every `$ wavegate` command in the manual runs, and prints the lines that are shown under it.

use std::fs;

use wavegate_testkit::repository;

use crate::support::{Folder, tool};

#[test]
fn the_commands_of_the_manual_print_what_it_shows() {
    let folder = Folder::new();
    let mut commands = 0;
    tool(
        "cp",
        [
            "-r".into(),
            repository().join("examples"),
            folder.path("examples"),
        ],
    );
    let pages = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([repository().join("README.md")]);
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        for session in text.split("\n$ wavegate ").skip(1) {
            let mut lines = session.lines().take_while(|line| !line.starts_with("```"));
            let arguments = lines.next().unwrap();
            folder.build_sample_libraries(arguments);
            let ran = folder.run(arguments);
            assert!(ran.exit < 2, "{}: {ran:#?}", page.display());
            lines.for_each(|line| ran.says(ran.exit, line.trim_end_matches("...").trim_end()));
            commands += 1;
        }
    }
    assert!(commands >= 5);
}
