//! A program that names every public item of the release's `wavegate` crate.

use std::collections::HashSet;
use std::fmt::Debug;
use std::time::Duration;

use wavegate::kernel::{Attribute, Builder, Operand, Route, Value, lower};
use wavegate::{
    CodeObject, Diagnostic, Emit, Error, ErrorKind, KernelResources, Location, Op, Options,
    Severity, check, compile, supports,
};

use super::released;
use crate::support::PROGRAM;

#[test]
fn the_types_keep_their_traits() {
    fn shared<T: Clone + Debug + Send + Sync>() {}
    fn compared<T: Clone + Debug + Send + Sync + Eq>() {}
    fn copied<T: Copy + Debug + Send + Sync + Eq>() {}
    fn raised<T: std::error::Error + Send + Sync + 'static>() {}
    shared::<(Options, Op, CodeObject, Attribute, Operand)>();
    compared::<(Diagnostic, KernelResources)>();
    copied::<(Emit, ErrorKind, Severity, Location, Route, Value)>();
    raised::<Error>();
    assert!(Severity::Note < Severity::Warning && Severity::Warning < Severity::Error);
    assert_eq!(Emit::default(), Emit::Hsaco);
}

#[test]
fn checking() -> Result<(), Error> {
    let ir = released("stored/tile.ll");
    let options = Options::default()
        .target("mi300x,gfx1100")
        .llvm(22)
        .name("mine.ll");
    let found: Vec<Diagnostic> = check(&ir, &options)?;
    let [error] = &found[..] else {
        panic!("{found:?}");
    };
    assert_eq!(error.code(), "unsupported-op");
    match error.severity() {
        Severity::Error => {}
        Severity::Warning | Severity::Note => panic!("{error}"),
    }
    assert!(error.to_string().contains(error.message()));
    assert!(error.help().is_some());
    assert_eq!(error.target(), Some("gfx1100"));
    assert_eq!(error.llvm(), ["22"]);
    assert_eq!(error.function(), Some("reverse"));
    assert_eq!(error.ir().map(|place| place.file), Some("mine.ll"));
    let source: Location = error.source().unwrap();
    assert_eq!(
        (source.file, source.line, source.column),
        ("tile.hip", 11, 3)
    );
    assert_eq!(check(&ir, &options.allow("unsupported-op"))?, []);
    Ok(())
}

#[test]
fn errors() {
    let ir = released("stored/tile.ll");
    let gfx1100 = Options::new().target("gfx1100").worker(PROGRAM);
    let prose = check("Dear reader", &gfx1100).unwrap_err();
    assert_eq!(prose.kind(), ErrorKind::Input);
    assert_eq!(prose.diagnostics()[0].code(), "bad-input");
    let unknown = check(&ir, &Options::new().target("gfx9422")).unwrap_err();
    assert_eq!(unknown.kind(), ErrorKind::Usage);
    let absent = compile(&ir, &gfx1100.clone().toolchain("absent")).unwrap_err();
    assert_eq!(absent.kind(), ErrorKind::Tool);
    let illegal = compile(&ir, &gfx1100.toolchain("llvm-22")).unwrap_err();
    assert_eq!(illegal.kind(), ErrorKind::IllegalKernel);
}

#[test]
fn asking() -> Result<(), Error> {
    let wide = Op::new("__builtin_amdgcn_global_load_lds").size(16);
    assert!(supports(&wide, &Options::new().target("gfx950"))?);
    assert!(!supports(&wide, &Options::new().target("gfx942"))?);
    let ballot = Op::new("llvm.amdgcn.ballot").types(["i64"]);
    assert!(supports(
        &ballot,
        &Options::new().target("gfx1100").wave(64)
    )?);
    Ok(())
}

#[test]
fn compiling() -> Result<(), Error> {
    let ir = released("stored/tile.ll");
    let options = Options::new()
        .target("gfx942")
        .toolchain("llvm-22")
        .worker(PROGRAM)
        .opt_level(3)
        .check_first(false)
        .timeout(Duration::from_secs(120));
    let code: CodeObject = compile(&ir, &options)?;
    assert!(code.bytes.starts_with(b"\x7fELF"));
    assert_eq!(code.toolchain, "llvm-22");
    assert_eq!(code.diagnostics, []);
    let kernel: &KernelResources = &code.kernels[0];
    assert_eq!(kernel.name, "reverse");
    assert!(kernel.sgprs > 0 && kernel.vgprs > 0);
    let sizes: [u64; 4] = [
        kernel.agprs,
        kernel.spills,
        kernel.scratch_bytes,
        kernel.lds_bytes,
    ];
    assert_eq!(sizes, [0, 0, 0, 256]);

    let object = compile(&ir, &options.clone().emit(Emit::Object))?;
    assert!(object.bytes.starts_with(b"\x7fELF"));
    let assembly = compile(&ir, &options.emit(Emit::Assembly))?;
    assert!(String::from_utf8_lossy(&assembly.bytes).contains("s_endpgm"));
    Ok(())
}

#[test]
fn building_and_lowering() -> Result<(), Error> {
    let _kinds: [Attribute; 5] = [
        1.into(),
        0.5.into(),
        true.into(),
        "x".into(),
        [1, 2][..].into(),
    ];
    let _float: Operand = 0.5.into();

    let options = Options::new().target("gfx942");
    let mut k = Builder::new("sum", &[("max_workgroup_size", 64.into())], &options)?;
    let out: Value = k.param("out", "ptr<i32,global>", &[("noalias", true.into())])?;
    let id = k.op("gpu.thread_id", &[], &[("axis", "x".into())], None)?[0];
    assert_eq!(HashSet::from([out, id]).len(), 2);

    let inside = k.begin_loop([0.into(), 10.into(), 3.into()], &[id.into()])?;
    let next = k.op(
        "arith.add",
        &[inside[1].into(), inside[0].into()],
        &[],
        None,
    )?[0];
    k.op("scf.yield", &[next.into()], &[], None)?;
    let sum = k.end()?[0];

    let is_low = k.op(
        "arith.cmp",
        &[id.into(), 8.into()],
        &[("pred", "lt".into())],
        None,
    )?[0];
    k.begin_if_else(is_low)?;
    k.op("scf.yield", &[sum.into()], &[], None)?;
    k.otherwise()?;
    k.op("scf.yield", &[id.into()], &[], None)?;
    let chosen = k.end()?[0];

    k.begin_if(is_low)?;
    let operands = [out.into(), id.into(), chosen.into()];
    k.op("memref.global_store_typed", &operands, &[], None)?;
    k.end()?;

    let text: String = k.build()?;
    assert_eq!(check(&text, &options)?, []);
    assert!(lower(&text, Route::Llvm, &options)?.contains("@sum"));
    assert!(lower(&text, Route::UnrolledLlvm, &options)?.contains("@sum"));
    assert!(lower(&text, Route::Hip, &options)?.contains("sum("));
    Ok(())
}
