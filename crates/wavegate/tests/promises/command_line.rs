//! Every flag, diagnostic code, exit code and JSON field of the release.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{folder_of_stored_files, released};
use crate::support::Folder;

/// A line of `flags.txt` is a command, then its flags and their values.
#[test]
fn every_flag_and_value_is_still_offered() {
    let folder = Folder::new();
    for line in released("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let help = folder.run(&format!("{command} -h"));
        assert_eq!(help.exit, 0, "{help:#?}");
        let words: BTreeSet<&str> = help.out.split([' ', ',', ']', '\n']).collect();
        for flag in flags.split_whitespace() {
            assert!(words.contains(flag), "`{command}` has lost `{flag}`");
        }
    }
}

#[test]
fn every_code_is_still_explained_and_can_be_allowed() {
    let folder = folder_of_stored_files();
    let listing = folder.run("explain --format json").json();
    let explained = listing["codes"].as_array().unwrap();
    let codes = released("codes.txt");
    for code in codes.lines() {
        let is_explained = explained.iter().any(|entry| entry["code"] == code);
        assert!(is_explained, "`{code}` is gone");
    }
    let all = codes.lines().collect::<Vec<_>>().join(",");
    let ran = folder.run(&format!("check tile.ll -t gfx1100 --allow {all}"));
    assert_eq!(ran.exit, 0, "{ran:#?}");
}

/// A paragraph of `reports.txt` is a command line, its exit code, and each field of its report with its type.
#[test]
fn every_report_keeps_its_exit_code_and_its_fields() {
    let folder = folder_of_stored_files();
    for paragraph in released("reports.txt").split("\n\n") {
        let mut lines = paragraph.lines();
        let arguments = lines.next().unwrap();
        let ran = folder.run(arguments);
        let exit = format!("exit {}", ran.exit);
        assert_eq!(lines.next(), Some(exit.as_str()), "{arguments}: {ran:#?}");
        let mut fields = BTreeSet::new();
        collect_fields(&ran.json(), "", &mut fields);
        for field in lines {
            assert!(fields.contains(field), "`{arguments}` has lost `{field}`");
        }
    }
}

/// Adds the path and type of every leaf of `value`, as `.kernels[].name string`. A null has no type.
fn collect_fields(value: &Value, path: &str, fields: &mut BTreeSet<String>) {
    fields.insert(path.to_owned());
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                collect_fields(item, &format!("{path}[]"), fields);
            }
            "array"
        }
        Value::Object(members) => {
            for (name, member) in members {
                collect_fields(member, &format!("{path}.{name}"), fields);
            }
            "object"
        }
    };
    fields.insert(format!("{path} {kind}"));
}
