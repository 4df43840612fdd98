//! Measures one compiler into a table.
//!
//! First every intrinsic is compiled once for every processor. Processors that answer all of those alike
//! are twins, and [`survey`] spreads the remaining probes over them.

mod families;
mod guide;
mod merge;
mod ops;
mod shapes;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use wavegate_gpu::Processor;
use wavegate_table::{Construct, Header, Op, Subtarget, Table};
use wavegate_toolchain::{Engine, Launcher, Limits, Worker};

use guide::Guide;
pub use merge::merge;
use survey::{Sample, Subtargets, Survey};

use crate::error::{Error, Result};
use crate::fragment::Fragment;
use crate::intrinsics::{self, Entry};
use crate::prober::Prober;
use crate::{Journal, Shard, constructs, in_parallel};

/// How many intrinsics are measured together. Their probes share kernels.
const CHUNK: usize = 12;

/// What to measure, and how.
#[derive(Debug, Clone)]
pub struct Plan {
    /// Starts the workers.
    pub launcher: Launcher,
    /// The compiler.
    pub engine: Engine,
    /// The libLLVM that supplies names and signatures: the compiler itself where it is one.
    pub catalog: Engine,
    /// The limits of each probe.
    pub limits: Limits,
    /// The processors.
    pub processors: Vec<Processor>,
    /// If there are any, only ops whose name holds one of these are measured.
    pub ops: Vec<String>,
    /// The part of the ops to measure.
    pub shard: Shard,
    /// Whether every cell is probed, with none taken from a twin.
    pub exhaustive: bool,
    /// A table whose rows are borrowed: as they are if it is of this compiler, and otherwise after a check.
    pub guide: Option<Arc<Table>>,
    /// How many workers run at once.
    pub workers: usize,
}

/// Hears how many steps of how many are done.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// A table, and what its reader should know about it.
#[derive(Debug, Clone)]
pub struct Measured {
    /// The table's text.
    pub table: String,
    /// The intrinsics of which no probe compiled anywhere.
    pub failing_everywhere: Vec<String>,
    /// How many cells that were to be taken from a twin were probed all the same.
    pub sampled: u64,
    /// How many of those differed in whether they compile. Their ops were measured again, more finely.
    pub contradicted: u64,
}

enum Task {
    Intrinsics(Vec<Entry>),
    Constructs(Vec<Construct>),
}

/// Measures what `plan` asks for. Probes that `journal` holds are not run again.
pub fn measure(plan: &Plan, journal: Journal, progress: Progress) -> Result<Measured> {
    let start =
        |engine: &Engine| Worker::new(plan.launcher.clone(), engine.clone(), plan.limits.clone());
    let mut first = start(&plan.engine);
    let compiler = first.identity()?.compiler();
    let mut known = Vec::new();
    let mut lacks = Vec::new();
    for &processor in &plan.processors {
        if first.knows(processor)? {
            known.push(processor)
        } else {
            lacks.push(processor.name().to_owned())
        }
    }
    if known.is_empty() {
        return Err(Error::Request(format!(
            "LLVM {} compiles no control kernel for {}",
            compiler.build,
            lacks.join(", ")
        )));
    }
    let wanted = |name: &str| {
        plan.ops.is_empty() || plan.ops.iter().any(|part| name.contains(part.as_str()))
    };
    let mut entries = intrinsics::catalog(&mut start(&plan.catalog), wanted)?;
    if plan.engine != plan.catalog {
        let mut newer = intrinsics::names_in(plan.engine.path())?;
        // The file also holds the names of calls that the compiler itself makes, with their types.
        let is_listed = |name: &str| {
            entries.iter().any(|entry| {
                let is_overloaded = entry
                    .signatures
                    .iter()
                    .any(|signature| signature.slots() == 1);
                let rest = name.strip_prefix(&entry.name);
                rest.is_some_and(|rest| {
                    rest.is_empty() || is_overloaded && [".i32", ".i64"].contains(&rest)
                })
            })
        };
        newer.retain(|name| wanted(name) && !is_listed(name));
        entries.extend(newer.into_iter().map(|name| Entry {
            name,
            ..Entry::default()
        }));
    }
    let mut constructs = [
        constructs::all(),
        constructs::mnemonics(plan.catalog.path())?,
    ]
    .concat();
    constructs.retain(|construct| {
        let suits = |fragment: &Fragment| fragment.suits(&plan.engine);
        wanted(&construct.family()) && constructs::fragments(construct).iter().all(suits)
    });
    let families = constructs
        .into_iter()
        .into_group_map_by(Construct::family)
        .into_iter()
        .collect::<BTreeMap<_, _>>();
    if entries.is_empty() && families.is_empty() {
        return Err(Error::Request(format!(
            "no op's name holds {}",
            plan.ops.join(" or ")
        )));
    }
    let tasks = (entries
        .chunks(CHUNK)
        .map(|chunk| Task::Intrinsics(chunk.to_vec())))
    .chain(families.into_values().map(Task::Constructs));
    let tasks = (0..)
        .zip(tasks)
        .filter(|(number, _)| plan.shard.holds(*number))
        .map(|(_, task)| task)
        .collect_vec();

    let journal = Arc::new(journal);
    let mut probers = (0..plan.workers.max(1))
        .map(|_| Prober::new(start(&plan.engine), journal.clone(), &compiler.build))
        .collect_vec();
    let steps = known.len() + tasks.len();
    let guide = plan
        .guide
        .as_deref()
        .map(|table| Guide::new(table, &compiler));
    let fingerprint = ops::fingerprint(&entries);
    let fingerprints = in_parallel(
        &mut probers,
        &known,
        &|done| progress(done, steps),
        |prober, &processor| match guide {
            Some(guide) => Ok(guide.fingerprint(processor)),
            None => survey::fingerprint(prober, &fingerprint, processor, &known),
        },
    )?;
    let subtargets = Subtargets::new(&known, &fingerprints, plan.exhaustive);
    let done = in_parallel(
        &mut probers,
        &tasks,
        &|done| progress(known.len() + done, steps),
        |prober, task| {
            let mut survey = Survey::new(prober, &subtargets, guide);
            let ops = match task {
                Task::Intrinsics(entries) => ops::intrinsics(&mut survey, entries)?,
                Task::Constructs(constructs) => vec![families::family(&mut survey, constructs)?],
            };
            Ok::<_, Error>((ops, survey.sample))
        },
    )?;

    let sample = done
        .iter()
        .fold(Sample::default(), |sum, (_, sample)| sum + *sample);
    let ops: Vec<Op> = done.into_iter().flat_map(|(ops, _)| ops).collect();
    let fails =
        |op: &&Op| op.forms.iter().any(|form| !form.cases.is_empty()) && !op.works_somewhere();
    let complete = plan.engine == plan.catalog && plan.ops.is_empty() && plan.shard == Shard::ALL;
    let subtargets: Vec<Option<Subtarget>> = subtargets.all.iter().copied().map(Some).collect();
    Ok(Measured {
        failing_everywhere: ops.iter().filter(fails).map(|op| op.name.clone()).collect(),
        table: wavegate_table::write(
            &Header {
                compiler,
                complete,
                subtargets,
                lacks,
            },
            &ops,
        ),
        sampled: sample.probed,
        contradicted: sample.contradicted,
    })
}
