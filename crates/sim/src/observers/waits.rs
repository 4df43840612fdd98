//! Waits: those that the kernel asks for, those that LLVM adds, and results that are used without one.

use wavegate_diagnostic::{Code, Example, Severity};

use crate::bits::first_bit;
use crate::code::{Role, Step};
use crate::counters::{Copy, Counter};
use crate::group::{Earlier, Finding, Group};
use crate::register::{Loaded, RowId};
use crate::report::Kind;
use crate::wave::Wave;

pub(crate) const LOAD_IN_FLIGHT: Code = Code {
    name: "load-in-flight",
    summary: "the result of a load in inline assembly is used before a wait covers it",
    explanation: "\
        LLVM waits for its own loads, but does not look into inline assembly. Until the data arrives, the\n\
        register holds its old value.",
    example: Example::llvm(
        "run --target gfx942 --grid 1 --block 1 --arg null",
        r#"
 @word = addrspace(1) global i32 7
-  %r = call i32 asm sideeffect "global_load_dword $0, $1, off", "=&v,v"(ptr addrspace(1) @word)
+  %r = call i32 asm sideeffect "global_load_dword $0, $1, off\0As_waitcnt vmcnt(0)", "=&v,v"(ptr addrspace(1) @word)
   store i32 %r, ptr addrspace(1) @word
"#,
    ),
};

static UNWAITED_LOAD: Kind = Kind {
    code: &LOAD_IN_FLIGHT,
    severity: Severity::Error,
    what: "",
    help: "put the wait in the same `asm` statement as the load, or in one that the result passes through",
};

/// Retires the operations of `counter` up to `number`.
pub(crate) fn retire(wave: &mut Wave, group: &mut Group, counter: Counter, number: u64) {
    let time = wave.order.time;
    let shadow = &mut group.shared.lds.shadow;
    wave.counters
        .retire(counter, number, |copy| shadow.land(copy, time));
    wave.is_watched = wave.counters.needs_watching();
}

/// Waits until at most `open` operations of `counter` are in flight.
pub(crate) fn wait(wave: &mut Wave, group: &mut Group, counter: Counter, open: u64) {
    retire(
        wave,
        group,
        counter,
        wave.counters.covered_by(counter, open),
    );
}

/// A function waits for all memory operations when it starts and when it returns.
pub(crate) fn drain(wave: &mut Wave, group: &mut Group) {
    wait(wave, group, Counter::Memory, 0);
    wait(wave, group, Counter::Lds, 0);
    wait(wave, group, Counter::Scalar, 0);
}

/// The wait that LLVM adds for those of its own copies that `concerns` accepts.
pub(crate) fn wait_for_tracked(
    wave: &mut Wave,
    group: &mut Group,
    concerns: impl Fn(&Copy) -> bool,
) {
    if let Some(number) = wave.counters.newest_tracked(concerns) {
        retire(wave, group, Counter::Memory, number);
    }
}

/// The wait that LLVM puts before an access of an LDS variable that one of its own copies may be writing.
pub(crate) fn wait_if_aliased(wave: &mut Wave, group: &mut Group, address: u32) {
    let starts = &group.launch.image.lds_starts;
    let variable = |at: u32| starts.partition_point(|&start| start <= at);
    let own = variable(address);
    let writes_it = |copy: &Copy| {
        copy.bytes
            .iter()
            .any(|bytes| (variable(bytes.start)..=variable(bytes.end - 1)).contains(&own))
    };
    wait_for_tracked(wave, group, writes_it);
}

/// Notes what `step` uses. If it only moves a load's result, returns that load, for its own results.
pub(crate) fn before_step(wave: &mut Wave, group: &mut Group, step: &Step) -> Option<Loaded> {
    if step.role == Role::Move {
        let registers = &wave.registers;
        let loads = step
            .reads
            .iter()
            .filter_map(|&row| registers.loaded(registers.slot(row)));
        return loads.max_by_key(|loaded| loaded.number);
    }
    wave.step = step.facts;
    use_rows(wave, group, &step.reads);
    None
}

/// LLVM waits for a load of its own before the first use of its result.
pub(crate) fn use_rows(wave: &mut Wave, group: &mut Group, rows: &[RowId]) {
    for &row in rows {
        let Some(loaded) = wave.registers.loaded(wave.registers.slot(row)) else {
            continue;
        };
        if wave.counters.is_retired(loaded.counter, loaded.number) {
            continue;
        }
        let Some(site) = loaded.assembly else {
            retire(wave, group, loaded.counter, loaded.number);
            continue;
        };
        let load = Earlier {
            what: "load",
            site,
            group: None,
            wave: None,
        };
        let finding = Finding::new(&UNWAITED_LOAD, first_bit(wave.exec)).after(load);
        group.observe(wave, finding, || {
            "this uses the result of a load in inline assembly before a wait has covered it".into()
        });
    }
}
