//! Feeds libFuzzer's inputs to the reader that `READER` names, and what it accepts to the code behind it.

#![no_main]

use std::collections::BTreeSet;
use std::sync::LazyLock;

use wavegate_check::{CheckRequest, Compilers};
use wavegate_fuzz::Suppressions;
use wavegate_gpu::Processor;
use wavegate_kernel::{Goal, Route};
use wavegate_table::{Legality, Subtarget, Table};

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("READER").expect("READER is set"));
const SAMPLE: &str = include_str!("../../examples/tile.ll");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if *READER == "binary" {
        _ = wavegate_codeobj::read(std::io::Cursor::new(bytes));
        return;
    }
    let Ok(text) = std::str::from_utf8(bytes) else {
        return;
    };
    let processor = Processor::from_name(["gfx950", "gfx1100", "gfx1250"][text.len() % 3])
        .expect("it is known");
    match READER.as_str() {
        "ir" => check(text, processor, &Compilers::guessed(None)),
        "kernel" => kernel(text, processor),
        "table" => table(text, processor),
        _ => {
            _ = Suppressions::default().add(
                text,
                &BTreeSet::from(["llvm.amdgcn.permlane16", "llvm.sin", "fadd"]),
            )
        }
    }
});

fn check(text: &str, processor: Processor, compilers: &Compilers) {
    if let Ok(module) = wavegate_ir::parse(text.to_owned()) {
        wavegate_check::check(
            &module,
            &CheckRequest {
                name: "-",
                processors: &[processor],
                wave: None,
                compilers,
            },
        );
    }
}

/// What is read must be written so that it reads the same, and what is lowered must be valid LLVM IR.
fn kernel(text: &str, processor: Processor) {
    let Ok(kernels) = wavegate_kernel::read(text, "-") else {
        return;
    };
    let written: String = kernels.iter().map(ToString::to_string).collect();
    let goal = Goal {
        place: Subtarget::default_of(processor),
        compiler: wavegate_kernel::usual_tables(processor)[0],
    };
    if wavegate_kernel::lower(&kernels, goal, Route::Hip).is_err() {
        return;
    }
    let again = wavegate_kernel::read(&written, "-").expect("it reads what it wrote");
    assert_eq!(
        written,
        again.iter().map(ToString::to_string).collect::<String>()
    );
    for lowered in [Route::Looped, Route::Unrolled]
        .into_iter()
        .filter_map(|route| wavegate_kernel::lower(&kernels, goal, route).ok())
    {
        let module = wavegate_ir::parse(lowered.text).expect("the lowering is well-formed");
        assert!(
            wavegate_ir::verify(&module).is_empty(),
            "{:?}",
            wavegate_ir::verify(&module)
        );
    }
}

fn table(text: &str, processor: Processor) {
    let Ok(table) = Table::parse(text) else {
        return;
    };
    for op in table.names().into_iter().filter_map(|name| table.op(name)) {
        for form in &op.forms {
            for (case, _) in form.overloads() {
                table.call(
                    &form
                        .signature
                        .instantiate(&op.name, &case.types.clone().unwrap_or_default()),
                    Subtarget::default_of(processor),
                );
            }
        }
    }
    check(SAMPLE, processor, &Compilers::exactly(vec![&table]));
}
