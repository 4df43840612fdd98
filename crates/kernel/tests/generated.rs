//! The files that are made from the declarations are current.

use std::fs;
use std::path::Path;

use wavegate_kernel::reference;

#[test]
fn the_op_reference_and_the_python_methods_are_current() {
    for (file, text) in [
        ("docs/kernel-ops.md", reference::markdown()),
        ("python/wavegate/kernel/_ops.py", reference::python()),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../..")
            .join(file);
        if std::env::var_os("WAVEGATE_BLESS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == text,
            "{file} is stale; run this test with WAVEGATE_BLESS=1"
        );
    }
}
