//! Compiles in every table of `data/`, so that a new LLVM is one new file.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let mut includes = String::new();
    for entry in fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("data"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".table") {
            includes += &format!(
                "include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/data/\", {name:?})),"
            );
        }
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("tables.rs"),
        format!("&[{includes}]"),
    )?;
    Ok(())
}
