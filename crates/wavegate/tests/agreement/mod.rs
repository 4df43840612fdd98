//! Compares `check --llvm N` with the live compiler, on kernels that share no code with the probes.
//!
//! `WAVEGATE_SWEEP=COUNT` sets how many kernels each test draws, and `WAVEGATE_SEED` the seed.

mod calls;
mod constructs;
mod writer;

use fastrand::Rng;
use wavegate::{Options, Severity};
use wavegate_gpu::Processor;
use wavegate_table::{Legality, LlvmVersion, Subtarget, Table, built_in_version};
use wavegate_testkit::{libllvm, rocm_packages, triton_amd_dir};
use wavegate_toolchain::{Engine, Job, Launcher, Limits, Worker};

use crate::support::PROGRAM;

/// The compiler from which the table of `version` was measured.
fn compiler(version: LlvmVersion) -> Engine {
    match version {
        LlvmVersion::Release(major) => Engine::Library(libllvm(major)),
        LlvmVersion::Rocm(major, minor) => {
            let packages = rocm_packages(&format!("{major}.{minor}"));
            Engine::Library(packages.join("rocm/llvm/librocmllvm.so"))
        }
        LlvmVersion::Trunk => Engine::Triton(triton_amd_dir().join("lib/libtriton_amd_codegen.so")),
    }
}

fn compare(name: &str, least: f64, draw: fn(&mut Rng, &Table) -> String) {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let count = number("WAVEGATE_SWEEP", 400);
    let own_seed = name.parse().unwrap_or(0);
    let mut rng = Rng::with_seed(number("WAVEGATE_SEED", 1) * 100 + own_seed);
    let version = name.parse().unwrap();
    let table = built_in_version(version).unwrap();
    let subtargets: Vec<Subtarget> = Processor::all()
        .filter(|&each| table.knows(each) == Some(true))
        .flat_map(Subtarget::all_of)
        .collect();
    let mut worker = Worker::new(
        Launcher::wavegate(PROGRAM),
        compiler(version),
        Limits::for_probes(),
    );
    let mut refused = 0;
    let mut missed = 0;
    let mut unknown = 0;
    let mut failures = 0;
    for _ in 0..count {
        // Half of the draws go to the processors that are sold, by their default wave size.
        let only_main = rng.bool();
        let pool: Vec<_> = subtargets
            .iter()
            .filter(|subtarget| {
                !only_main
                    || !subtarget.processor.products().is_empty()
                        && subtarget.processor.name().len() == 6
                    || subtarget.processor.name().ends_with("00")
                    || subtarget.processor.name().ends_with("50")
            })
            .collect();
        let subtarget = *pool[rng.usize(..pool.len())];
        let ir = draw(&mut rng, table);
        let options = Options::new()
            .target(subtarget.processor.name())
            .wave(subtarget.wave.lanes())
            .llvm(name);
        let found = wavegate::check(&ir, &options).unwrap_or_else(|error| panic!("{error}\n{ir}"));
        let is_refused = found.iter().any(|each| each.severity() == Severity::Error);
        let job = Job::new(ir.clone(), subtarget, vec!["k".into()]);
        let mut failure = worker.compile(&job).unwrap().err();
        if failure.is_some() != is_refused {
            worker.restart();
            // Some broken instructions are encoded as garbage that decodes, and only crash the assembly printer.
            failure = worker
                .compile(&Job {
                    assembly: is_refused,
                    ..job
                })
                .unwrap()
                .err();
        }
        let is_unknown = found.iter().any(|each| each.code() == "unmeasured");
        failures += u64::from(failure.is_some());
        unknown += u64::from(is_unknown);
        if failure.is_some() != is_refused {
            *(if is_refused {
                &mut refused
            } else {
                &mut missed
            }) += 1;
            let said = failure.map_or_else(
                || format!("REFUSED {}", found[0].message()),
                |failure| {
                    format!(
                        "missed{} {}",
                        if is_unknown { "?" } else { "" },
                        failure.message
                    )
                },
            );
            let subject: Vec<_> = ir
                .lines()
                .filter(|line| line.ends_with("; subject"))
                .collect();
            println!(
                "{name} {subtarget} {:.90} | {:.240}",
                said.lines().next().unwrap_or_default(),
                subject.join(" ")
            );
            if is_refused {
                println!("{ir}");
            }
        }
    }
    let agreement = 100.0 * (count - refused - missed) as f64 / count as f64;
    println!(
        "LLVM {name}: {count} kernels, {failures} fail; {agreement:.2}% agree; {refused} sound ones refused, {missed} failures missed, {unknown} unknown"
    );
    assert!(refused == 0 && agreement >= least && failures > count / 20);
}

#[test]
fn calls_on_llvm_19() {
    compare("19", 99.0, calls::draw);
}

#[test]
fn calls_on_llvm_20() {
    compare("20", 99.0, calls::draw);
}

#[test]
fn calls_on_llvm_21() {
    compare("21", 99.0, calls::draw);
}

#[test]
fn calls_on_llvm_22() {
    compare("22", 99.5, calls::draw);
}

#[test]
fn calls_on_llvm_23() {
    compare("23", 99.5, calls::draw);
}

#[test]
fn calls_on_tritons_llvm() {
    compare("trunk", 99.0, calls::draw);
}

#[test]
fn calls_on_rocm_6_4() {
    compare("rocm-6.4", 99.0, calls::draw);
}

#[test]
fn calls_on_rocm_7_1() {
    compare("rocm-7.1", 99.0, calls::draw);
}

#[test]
fn calls_on_rocm_7_2() {
    compare("rocm-7.2", 99.0, calls::draw);
}

#[test]
fn constructs_on_llvm_22() {
    compare("22", 99.0, constructs::draw);
}
