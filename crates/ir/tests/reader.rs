//! The reader on the syntax of each LLVM, and on damaged text.

use std::fs;

use wavegate_ir::analysis::{CallSemantics, Facts};
use wavegate_ir::{Constant, Editor, Op, parse, verify};

const RICH: &str = include_str!("rich.ll");

#[test]
fn the_syntax_of_every_version_is_read_without_a_fault() {
    let module = parse(RICH).unwrap();
    assert_eq!(verify(&module), []);
    let kernel = module.kernels().next().unwrap();
    assert_eq!(
        module
            .attribute(kernel.attributes, "target-cpu")
            .unwrap()
            .value,
        "gfx942"
    );
    assert_eq!(module.size_of(kernel.params[1].pointee.unwrap()), 24);
    let stored = kernel.insts.values().filter_map(|inst| {
        if let Op::Store { value, .. } = inst.op {
            module.constant(value.value)
        } else {
            None
        }
    });
    let floats: Vec<u64> = stored
        .filter_map(|constant| {
            if let Constant::Float(bits) = constant {
                Some(*bits)
            } else {
                None
            }
        })
        .collect();
    assert_eq!(
        floats,
        [
            0x3F35_04F3,
            0xFF80_0000,
            0x3DCC_CCCD,
            0x3C00,
            0x3F80_0000,
            0x4140_0000
        ]
    );
    let asm = kernel
        .calls()
        .find_map(|(_, inst, call)| Some((call.asm()?, module.frames(inst))))
        .unwrap();
    assert_eq!((asm.0.template.lines().count(), asm.1[0].line), (2, 7));
}

#[test]
fn an_edit_keeps_all_other_bytes_and_the_line_endings() {
    let module = parse(RICH.replace('\n', "\r\n")).unwrap();
    let mut editor = Editor::new(&module);
    editor.append("; more");
    assert_eq!(editor.finish(), format!("{}; more\r\n", module.source()));
}

#[test]
fn damaged_text_never_panics() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut texts: Vec<_> = wavegate_testkit::cases()
        .iter()
        .map(|case| fs::read_to_string(case.path()).unwrap())
        .collect();
    texts.extend(vec![RICH.to_owned(); 100]);
    let mut survivors = 0;
    for _ in 0..20_000 {
        let mut words: Vec<&str> = texts[rng.usize(..texts.len())]
            .split_inclusive([' ', '\n', '('])
            .collect();
        let at = rng.usize(..words.len());
        let other = rng.usize(..words.len());
        match rng.u8(..4) {
            0 => words.truncate(at),
            1 => drop(words.remove(at)),
            2 => words.swap(at, other),
            _ => words[at] = words[other],
        }
        let Ok(module) = parse(words.concat()) else {
            continue;
        };
        let Ok(verified) = module.verified() else {
            continue;
        };
        let calls = CallSemantics {
            is_removable: &|_| false,
            fold: &|_| None,
            is_lifetime_marker: |_, _| false,
        };
        for function in module.definitions() {
            let facts = Facts::new(verified, function, calls);
            survivors += usize::from(facts.live_insts().next().is_some());
        }
    }
    assert!(survivors > 500);
}
