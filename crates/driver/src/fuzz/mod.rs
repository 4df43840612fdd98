//! Compiles generated kernels, compares the compiler with `check`, and keeps one finding for each cause.
//!
//! Kernels are compiled a batch at a time and then counted in order, so the number of workers changes no result.

mod finding;
mod trial;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::Serialize;
use wavegate_fuzz::{Cause, Generator, Suppressions, headline};
use wavegate_probe::{Shard, in_parallel};
use wavegate_table::{Legality, Subtarget, built_in};
use wavegate_toolchain::{Toolchain, Worker};

use crate::checker::Checker;
use crate::host::parallelism;
use crate::load::Ir;
use crate::{Error, Host, Input, Options, Result, write_file};
use trial::{Prediction, Trial};

/// How many kernels are compiled before their failures are looked at.
const BATCH: usize = 64;

/// What to fuzz.
#[derive(Clone, Debug)]
pub struct FuzzRequest {
    /// Settles every kernel.
    pub seed: u64,
    /// How many kernels there are, in all shards together.
    pub runs: u64,
    /// The part of them.
    pub shard: Shard,
    /// Whether only what the table calls legal is generated.
    pub suppresses: bool,
    /// The user's suppression files.
    pub suppressions: Vec<PathBuf>,
    /// Whether each kernel on which `check` and the compiler disagree is written too.
    pub keeps_disagreements: bool,
    /// How many compilers run at once.
    pub jobs: Option<usize>,
    /// The folder for the findings.
    pub out: PathBuf,
}

/// The failures that share one cause.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// The ops that bring it about.
    pub op: String,
    /// The compiler's words, from the first kernel that showed it.
    pub message: String,
    /// That kernel's target.
    pub target: &'static str,
    /// Whether `check` refuses that kernel.
    pub foreseen: bool,
    /// How many kernels showed it.
    pub count: u64,
    /// The folder of a finding.
    pub folder: Option<String>,
}

/// What a run has found so far.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The compiler's name.
    pub toolchain: String,
    /// Its version.
    pub llvm: String,
    /// The kernels that were compiled.
    pub runs: u64,
    /// Those on which the compiler aborted, hung or gave a broken object.
    pub crashes: u64,
    /// Those that it refused in an orderly way.
    pub clean_diagnostics: u64,
    /// Those of either kind that `check` refuses.
    pub foreseen: u64,
    /// Those of either kind of which `check` says that it does not know.
    pub unknown: u64,
    /// Sound kernels that `check` refuses.
    pub wrongly_refused: u64,
    /// Failures that a suppression file names.
    pub suppressed: u64,
    /// Whether the run was cut short.
    pub interrupted: bool,
    /// The crashes, by cause.
    pub findings: Vec<Group>,
    /// The clean diagnostics, by cause.
    pub diagnosed: Vec<Group>,
}

/// What all workers share.
struct Campaign<'a> {
    host: &'a Host,
    request: &'a FuzzRequest,
    toolchain: Toolchain,
    build: String,
    places: Vec<Subtarget>,
    table: &'static wavegate_table::Table,
    generator: Generator,
    suppressions: Suppressions,
}

/// Fuzzes, and tells `progress` of the summary so far. An interrupt ends it with what was found.
pub fn fuzz(
    host: &Host,
    request: &FuzzRequest,
    options: &Options,
    progress: &dyn Fn(&Summary),
) -> Result<Summary> {
    let campaign = Campaign::new(host, request, options)?;
    fs::create_dir_all(&request.out).map_err(|error| Error::write(&request.out, error))?;
    let mut summary = Summary {
        toolchain: campaign.toolchain.name.clone(),
        llvm: campaign.build.clone(),
        ..Summary::default()
    };
    let mut workers: Vec<Worker> = (0..parallelism(request.jobs))
        .map(|_| host.prober(&campaign.toolchain.engine))
        .collect();
    let mut numbers = (0..request.runs)
        .filter(|&number| request.shard.holds(number / campaign.places.len() as u64));
    let mut groups = BTreeMap::new();
    while let batch @ [_, ..] = &numbers.by_ref().take(BATCH).collect::<Vec<_>>()[..] {
        match campaign.batch(&mut workers, batch, &mut summary, &mut groups) {
            Err(Error::Interrupted) => {
                summary.interrupted = true;
                break;
            }
            other => other?,
        }
        progress(&summary);
    }
    Ok(summary)
}

impl<'a> Campaign<'a> {
    fn new(host: &'a Host, request: &'a FuzzRequest, options: &Options) -> Result<Self> {
        options.validate()?;
        let targets = options.parsed_targets()?;
        let wave = options.parsed_wave()?;
        let places: Vec<_> = targets
            .iter()
            .map(|target| Subtarget {
                processor: target.processor,
                wave: wave.unwrap_or(target.processor.default_wave()),
            })
            .collect();
        if places.is_empty() {
            return Err(Error::Usage("name a target with --target".into()));
        } else if let Some(place) = places
            .iter()
            .find(|place| !place.processor.waves().contains(&place.wave))
        {
            return Err(Error::Usage(format!(
                "{} cannot run {}",
                place.processor, place.wave
            )));
        }
        let knows_all = |toolchain: &Toolchain| {
            host.with_compiler(&toolchain.engine, None, |worker| {
                places.iter().try_fold(true, |all, place| {
                    Ok::<_, Error>(all && worker.knows(place.processor)?)
                })
            })
        };
        let named = options
            .toolchain
            .as_deref()
            .map(|given| host.finder().select(given))
            .transpose()?;
        let toolchain = match named {
            Some(toolchain) => knows_all(&toolchain)?.then_some(toolchain),
            None => host
                .finder()
                .all()
                .into_iter()
                .find(|toolchain| knows_all(toolchain).unwrap_or(false)),
        };
        let lacking = || {
            Error::Tool(format!(
                "{} knows all of {}",
                options
                    .toolchain
                    .as_ref()
                    .map_or("no compiler here".into(), |name| format!(
                        "{name} is no compiler that"
                    )),
                options.targets.join(", ")
            ))
        };
        let toolchain = toolchain.ok_or_else(lacking)?;
        let compiler = host
            .with_compiler(&toolchain.engine, None, |worker| worker.identity())?
            .compiler();
        let table = built_in()
            .iter()
            .find(|table| table.compiler().version >= compiler.version)
            .unwrap_or(&built_in()[built_in().len() - 1]);
        let generator = Generator::new(table, request.seed);
        let mut suppressions = Suppressions::default();
        for path in &request.suppressions {
            let input = Input::read(path)?;
            let unreadable = |error: wavegate_fuzz::SuppressionError| {
                Error::input(input.location(error.line, 0), error.message)
            };
            suppressions
                .add(&input.text, &generator.ops())
                .map_err(unreadable)?;
        }
        Ok(Self {
            host,
            request,
            toolchain,
            build: compiler.build,
            places,
            table,
            generator,
            suppressions,
        })
    }

    /// What `check` says of the module `text` at `place`, by the table of the compiler's version.
    fn predict(&self, text: &str, place: Subtarget) -> Result<Prediction> {
        let options = Options {
            targets: vec![place.processor.name().into()],
            wave: Some(place.wave.lanes()),
            ..Options::default()
        };
        let found = Checker::of_tables(self.host, &options, vec![self.table])
            .diagnostics(&Ir::parse(Input::from_text("-", text))?)?;
        Ok(Prediction::of(&found))
    }

    fn batch(
        &self,
        workers: &mut [Worker],
        numbers: &[u64],
        summary: &mut Summary,
        groups: &mut BTreeMap<(String, Cause), usize>,
    ) -> Result<()> {
        let trials = in_parallel(workers, numbers, &|_| (), |worker, &number| {
            self.trial(worker, number)
        })?;
        let mut firsts = Vec::new();
        for trial in &trials {
            self.count(trial, summary)?;
            let Some((op, cause)) = trial.key().filter(|_| !self.is_suppressed(trial)) else {
                continue;
            };
            let list = if cause.is_clean_diagnostic() {
                &mut summary.diagnosed
            } else {
                &mut summary.findings
            };
            let index = *groups
                .entry((op.clone(), cause.clone()))
                .or_insert_with(|| {
                    firsts.extend((!cause.is_clean_diagnostic()).then_some((list.len(), trial)));
                    let message = if cause.is_clean_diagnostic() {
                        cause.words.clone()
                    } else {
                        trial.failure().map(headline).unwrap_or_default()
                    };
                    let foreseen = trial.prediction == Prediction::Illegal;
                    list.push(Group {
                        op,
                        message,
                        target: trial.place.processor.name(),
                        foreseen,
                        count: 0,
                        folder: None,
                    });
                    list.len() - 1
                });
            list[index].count += 1;
        }
        let folders = in_parallel(workers, &firsts, &|_| (), |worker, (_, trial)| {
            self.write_finding(worker, trial)
        })?;
        firsts.iter().zip(folders).for_each(|((index, _), folder)| {
            summary.findings[*index].folder = Some(folder.display().to_string())
        });
        Ok(())
    }

    fn is_suppressed(&self, trial: &Trial) -> bool {
        trial
            .failure()
            .is_some_and(|failure| self.suppressions.has_message(&failure.message))
    }

    fn count(&self, trial: &Trial, summary: &mut Summary) -> Result<()> {
        let cause = trial.failure().map(Cause::of);
        let is_refused = trial.prediction == Prediction::Illegal;
        summary.runs += 1;
        summary.suppressed += u64::from(self.is_suppressed(trial));
        match &cause {
            None => summary.wrongly_refused += u64::from(is_refused),
            Some(cause) => {
                *(if cause.is_clean_diagnostic() {
                    &mut summary.clean_diagnostics
                } else {
                    &mut summary.crashes
                }) += 1;
                summary.foreseen += u64::from(is_refused);
                summary.unknown += u64::from(trial.prediction == Prediction::Unknown);
            }
        }
        if self.request.keeps_disagreements && cause.is_some() != is_refused {
            let name = format!(
                "{}-{}-{}.ll",
                if is_refused { "refused" } else { "missed" },
                trial.place.processor,
                trial.number
            );
            write_file(&self.request.out.join(name), trial.text.as_bytes())?;
        }
        Ok(())
    }
}
