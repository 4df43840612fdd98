//! Compiles in every table of `data/`, so that a new compiler is one new file.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let data = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("data");
    for vendor in ["llvm", "rocm"] {
        let mut includes = String::new();
        for entry in fs::read_dir(&data)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if name.starts_with(vendor) && name.ends_with(".table") {
                includes += &format!(
                    "include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/data/\", {name:?})),"
                );
            }
        }
        let list = Path::new(&env::var("OUT_DIR")?).join(format!("{vendor}.rs"));
        fs::write(list, format!("&[{includes}]"))?;
    }
    Ok(())
}
