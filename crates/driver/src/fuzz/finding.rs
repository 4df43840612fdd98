//! Writes the folder of one finding.

use std::path::PathBuf;
use std::{fs, io};

use itertools::Itertools;
use wavegate_diagnostic::words::and_list;
use wavegate_fuzz::headline;
use wavegate_gpu::Processor;
use wavegate_table::{Legality, Subtarget};
use wavegate_toolchain::{Job, Worker};
use xxhash_rust::xxh3::xxh3_64;

use super::Campaign;
use super::trial::{Prediction, Trial, job};
use crate::repro::{Attempt, Repro};
use crate::{Error, Result};

impl Campaign<'_> {
    /// Reduces a failing `trial`, and writes its folder whole. One that an earlier run or a shard wrote stays.
    pub(super) fn write_finding(&self, worker: &mut Worker, trial: &Trial) -> Result<PathBuf> {
        let stem = trial.op.replace("llvm.amdgcn.", "").replace(" + ", "+");
        let folder = self.request.out.join(format!(
            "{stem:.80}-{:08x}",
            xxh3_64(format!("{:?}", trial.key()).as_bytes()) as u32
        ));
        if folder.exists() {
            return Ok(folder);
        }
        let text = if trial.prediction == Prediction::Illegal {
            self.reduced(worker, trial)?
        } else {
            trial.text.clone()
        };
        let job = |text: &str, place, level| Job {
            assembly: true,
            ..job(text, place, level)
        };
        let mut attempt = |level| {
            Ok(Attempt::new(
                level,
                worker
                    .compile(&job(&text, trial.place, level))?
                    .err()
                    .as_ref(),
            ))
        };
        let repro = Repro {
            toolchain: self.toolchain.name.clone(),
            attempts: Attempt::LEVELS
                .into_iter()
                .map(&mut attempt)
                .collect::<Result<_>>()?,
        };
        let files = [
            ("note.md", self.note(worker, trial, &text)?),
            ("repro.txt", repro.to_string()),
            ("reduced.ll", text),
        ];
        let write = || {
            let draft = tempfile::Builder::new()
                .prefix(".wavegate")
                .tempdir_in(&self.request.out)?;
            let inner = draft.path().join("finding");
            fs::create_dir(&inner)?;
            files
                .iter()
                .try_for_each(|(name, text)| fs::write(inner.join(name), text))?;
            fs::rename(inner, &folder)
                .or_else(|error| if folder.exists() { Ok(()) } else { Err(error) })
        };
        write()
            .map_err(|error: io::Error| Error::write(&folder, error))
            .map(|()| folder)
    }

    fn note(&self, worker: &mut Worker, trial: &Trial, text: &str) -> Result<String> {
        let (level, failure) = trial.failed.as_ref().expect("a finding has a failure");
        let own = job(text, trial.place, *level);
        let one_of_each = Processor::all()
            .filter(|each| !each.is_generic() && self.table.knows(*each) == Some(true));
        let one_of_each = one_of_each
            .sorted_by_key(|each| each.products().is_empty())
            .unique_by(|each| each.family())
            .map(Subtarget::default_of);
        let others = self
            .places
            .iter()
            .copied()
            .chain(one_of_each)
            .filter(|place| place.processor != trial.place.processor);
        let mut failing = Vec::new();
        let mut sound = Vec::new();
        for place in others
            .unique_by(|place| place.processor)
            .sorted_by_key(|place| place.processor.index())
        {
            if worker.compile(&job(text, place, *level))?.is_err() {
                &mut failing
            } else {
                &mut sound
            }
            .push(place.processor);
        }
        let list = |processors: Vec<Processor>| {
            if processors.is_empty() {
                "none".to_owned()
            } else {
                and_list(processors)
            }
        };
        let processor = trial.place.processor;
        let wave = trial.place.wave;
        let repro = [
            "wavegate",
            "repro",
            "reduced.ll",
            "--target",
            processor.name(),
            "--wave",
            &wave.lanes().to_string(),
            "--toolchain",
            &self.toolchain.name,
        ];
        Ok(format!(
            "# [AMDGPU] `{}` fails to compile for {processor}\n\n\
             - Compiler: LLVM {}, which {}\n- Target: {processor}, {wave}, at O{level}\n\
             - Other targets on which it fails: {}\n- Other targets on which it compiles: {}\n- `wavegate check` {} it\n\n\
             ```sh\nllc {} reduced.ll -o /dev/null\n{}\n```\n\n```text\n{}\n```\n\n```llvm\n{text}```\n",
            trial.op,
            self.build,
            failure.outcome.describe(),
            list(failing),
            list(sound),
            if trial.prediction == Prediction::Illegal {
                "foresees"
            } else {
                "does not foresee"
            },
            own.llc_arguments().join(" "),
            shlex::try_join(repro).unwrap_or_default(),
            headline(failure),
        ))
    }
}
