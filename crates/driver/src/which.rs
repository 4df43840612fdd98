//! Says where ops work, by target and LLVM version.

use serde_json::{Value, json};
use wavegate_check::names;
use wavegate_gpu::{Processor, Wave};
use wavegate_table::{Legality, Op, Subtarget, Table, built_in};

use crate::query::{NAMES, unknown_op};
use crate::{Options, Result};

/// What one LLVM does with one op on one processor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Support {
    /// It compiles, with these sizes if it is a direct copy, and these overloads if it has any.
    Works {
        /// The bytes a lane.
        sizes: Vec<i64>,
        /// The types, in the spelling of an intrinsic's suffix.
        overloads: Vec<String>,
    },
    /// It does not, or this LLVM lacks the op.
    Fails,
    /// This LLVM does not know the processor.
    NoProcessor,
    /// It was not measured.
    Unknown,
}

/// One op's support.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The intrinsic.
    pub name: &'static str,
    /// Its signature in the newest LLVM that has it.
    pub signature: Option<String>,
    /// For each table of the chart, and each processor.
    pub cells: Vec<Vec<Support>>,
}

/// Some ops, by LLVM version and processor.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The tables, from the oldest LLVM.
    pub tables: Vec<&'static Table>,
    /// The processors.
    pub processors: Vec<Processor>,
    /// The ops.
    pub entries: Vec<Entry>,
}

/// The chart of the op that `spelling` names, else of all whose name holds it, else of every measured op.
pub fn which(spelling: Option<&str>, options: &Options) -> Result<Chart> {
    let asked = options.parsed_llvm()?;
    let targets = options.parsed_targets()?;
    let wave = options.parsed_wave()?;
    let tables = if asked.is_empty() {
        built_in().iter().collect()
    } else {
        asked
    };
    let mut processors: Vec<Processor> = targets.iter().map(|target| target.processor).collect();
    processors.extend(Processor::all().filter(|_| targets.is_empty()));
    let is_measured = |name: &&str| {
        tables
            .iter()
            .any(|table| table.op(name).is_some_and(|op| !op.forms.is_empty()))
    };
    let found = match spelling.map(|spelling| (spelling, names::exact(&NAMES, spelling))) {
        Some((_, Some(name))) => vec![name],
        Some((part, None)) => Some(names::containing(&NAMES, part))
            .filter(|found| !found.is_empty())
            .ok_or_else(|| unknown_op(part))?,
        None => NAMES.iter().copied().filter(is_measured).collect(),
    };
    let entry = |name: &'static str| Entry {
        name,
        signature: tables
            .iter()
            .rev()
            .find_map(|table| Some(table.op(name)?.forms.first()?.signature.to_string())),
        cells: tables
            .iter()
            .map(|table| {
                processors
                    .iter()
                    .map(|&each| support(table, table.op(name).as_deref(), each, wave))
                    .collect()
            })
            .collect(),
    };
    Ok(Chart {
        entries: found.into_iter().map(entry).collect(),
        tables,
        processors,
    })
}

fn support(table: &Table, op: Option<&Op>, processor: Processor, wave: Option<Wave>) -> Support {
    let places: Vec<Subtarget> = Subtarget::all_of(processor)
        .filter(|place| wave.is_none_or(|wave| wave == place.wave))
        .collect();
    let Some(op) = op.filter(|_| table.knows(processor) != Some(false)) else {
        return match table.knows(processor) {
            Some(false) => Support::NoProcessor,
            _ if table.header().complete => Support::Fails,
            _ => Support::Unknown,
        };
    };
    match places
        .iter()
        .find(|&&place| op.works_at(place) == Some(true))
    {
        Some(&place) => {
            let mut overloads: Vec<String> = op
                .working_overloads(place)
                .iter()
                .filter_map(|case| Some(case.types.as_ref()?.join(".")))
                .collect();
            overloads.retain(|types| !types.is_empty());
            overloads.dedup();
            Support::Works {
                sizes: op
                    .size_operand()
                    .map_or_else(Vec::new, |at| op.working_values(at, place)),
                overloads,
            }
        }
        None if places.iter().all(|&place| op.works_at(place).is_some()) => Support::Fails,
        None => Support::Unknown,
    }
}

impl Chart {
    /// The chart for programs.
    pub fn json(&self) -> Value {
        let cell = |support: &Support| match support {
            Support::Works { sizes, overloads }
                if self.entries.len() == 1 || self.processors.len() == 1 =>
            {
                json!({ "works": true, "sizes": sizes, "overloads": overloads })
            }
            Support::Works { sizes, .. } => json!({ "works": true, "sizes": sizes }),
            Support::Fails | Support::NoProcessor => json!({ "works": false }),
            Support::Unknown => json!({ "works": null }),
        };
        let by_processor = |cells: &Vec<Support>| {
            self.processors
                .iter()
                .zip(cells)
                .map(|(each, support)| (each.name(), cell(support)))
                .collect::<Value>()
        };
        let op = |entry: &Entry| {
            let columns =
                self.tables.iter().zip(&entry.cells).map(|(table, cells)| {
                    (table.compiler().version.to_string(), by_processor(cells))
                });
            json!({ "name": entry.name, "signature": entry.signature, "llvm": columns.collect::<Value>() })
        };
        json!({ "builds": self.builds(), "ops": self.entries.iter().map(op).collect::<Vec<_>>() })
    }

    /// The chart as one page that needs nothing else.
    pub fn html(&self) -> String {
        let letter = |support: &Support| match support {
            Support::Works { sizes, .. } if !sizes.is_empty() => sizes
                .iter()
                .map(i64::to_string)
                .collect::<Vec<_>>()
                .join(" "),
            Support::Works { .. } => "y".into(),
            Support::Fails => "n".into(),
            Support::NoProcessor => "-".into(),
            Support::Unknown => "?".into(),
        };
        let row = |cells: &Vec<Support>| cells.iter().map(letter).collect::<Vec<_>>().join(",");
        let ops = self.entries.iter().map(|entry| {
            json!([
                entry.name,
                entry.signature,
                entry.cells.iter().map(row).collect::<Vec<_>>()
            ])
        });
        let is_main = |each: &Processor| {
            !each.products().is_empty() || self.processors.len() < Processor::COUNT
        };
        let targets = self.processors.iter().map(|each| {
            json!([
                each.name(),
                each.family().name(),
                each.products().join(", "),
                is_main(each)
            ])
        });
        let data = json!({ "builds": self.builds(), "targets": targets.collect::<Vec<_>>(), "ops": ops.collect::<Vec<_>>() });
        include_str!("which.html").replace("/*DATA*/", &data.to_string().replace('<', "\\u003c"))
    }

    fn builds(&self) -> Value {
        self.tables
            .iter()
            .map(|table| {
                (
                    table.compiler().version.to_string(),
                    table.compiler().build.clone(),
                )
            })
            .collect()
    }
}
