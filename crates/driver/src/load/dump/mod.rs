//! LLVM IR as people save it: under a banner, inside a log, in a `-print-after` dump or in a text bundle.

mod sections;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;
use wavegate_diagnostic::Location;
use wavegate_diagnostic::words::count;
use wavegate_gpu::{Processor, Target};

use super::ir::{Ir, Provenance};
use crate::{Error, Input, Options, Result};
use sections::Section;

/// The names, in both pass managers, of the pass that writes control flow as intrinsics which only LLVM itself
/// may use. The states from there on are no input for a compiler.
const CONTROL_FLOW_LOWERING: [&str; 2] = ["si-annotate-control-flow", "SIAnnotateControlFlow"];

/// What a text of LLVM IR holds.
pub(super) enum Text {
    /// One module and nothing else.
    Module(Box<Ir>),
    Dump(Dump),
}

/// A text with more in it than one module.
#[derive(Debug)]
pub(crate) struct Dump {
    input: Input,
    /// The last state of each device module, of which there is at least one.
    pub modules: Vec<DumpedModule>,
}

/// One module of a [`Dump`].
#[derive(Debug)]
pub(crate) struct DumpedModule {
    pub excerpt: Excerpt,
    bytes: Range<usize>,
    processor: Option<Processor>,
    /// The processors for which the dump holds the same program.
    siblings: Vec<Processor>,
}

/// The part of a dump that was read.
#[derive(Clone, Debug, Serialize)]
pub struct Excerpt {
    /// Its first line.
    pub first_line: u32,
    /// Its last line.
    pub last_line: u32,
    /// The words of the pass manager's marker above it, such as `After InstCombinePass on k`.
    pub state: Option<String>,
    /// How many earlier states of the same module were passed over.
    pub earlier_states: usize,
    /// How many dumps of single functions follow it in the file, which cannot be checked.
    pub later_fragments: usize,
}

/// Reads `input`, which should hold LLVM IR.
pub(super) fn read(input: Input) -> Result<Text> {
    let sections = sections::split(&input.text);
    let is_plain = sections.len() == 1 && !sections[0].has_text_above;
    if is_plain || !sections.iter().any(Section::has_ir) {
        drop(sections);
        return Ok(Text::Module(Box::new(Ir::parse(input)?)));
    }
    let Some(first) = sections.iter().find(|section| section.is_module()) else {
        let ir = read_fragments(&input, &sections)?;
        return Ok(Text::Module(Box::new(ir)));
    };
    let modules = last_states(&sections);
    if modules.is_empty() {
        // The reader names the architecture that they are for.
        let host = Ir::parse(excerpt_of(&input, first.first_line, &first.bytes))?;
        return Ok(Text::Module(Box::new(host)));
    }
    Ok(Text::Dump(Dump { input, modules }))
}

/// Fragments pass only if together they happen to be a sound module.
fn read_fragments(input: &Input, sections: &[Section]) -> Result<Ir> {
    let parsed = Ir::parse(input.clone());
    let fragments: Vec<_> = sections.iter().filter(|each| is_fragment(each)).collect();
    let Some(first) = fragments.first() else {
        return parsed;
    };
    if let Ok(ir) = parsed
        && wavegate_ir::verify(&ir.module).is_empty()
    {
        return Ok(ir);
    }
    let message = format!(
        "this dump holds {} and no whole module, so declarations, attributes and metadata are \
         missing; make it again with `-print-module-scope`",
        count(fragments.len(), "function fragment")
    );
    let place = Location::new(&input.name, first.first_line, 0);
    Err(Error::input(place, message))
}

fn is_fragment(section: &Section) -> bool {
    !section.is_module() && !section.definitions.is_empty()
}

/// The lines `bytes` of `input`, which keep their numbers.
fn excerpt_of(input: &Input, first_line: u32, bytes: &Range<usize>) -> Input {
    let above = "\n".repeat(first_line as usize - 1);
    Input::from_text(&input.name, above + &input.text[bytes.clone()])
}

/// What the states of one program share, whatever the processor: a source file and one of its kernels.
type ProgramKey<'t> = (Option<&'t str>, &'t str);

fn last_states(sections: &[Section]) -> Vec<DumpedModule> {
    let mut programs: HashMap<ProgramKey, usize> = HashMap::new();
    // For each program and processor: the index of its last section, and the number of its states.
    let mut last: HashMap<(usize, Option<Processor>), (usize, usize)> = HashMap::new();
    let mut lowered = HashSet::new();
    let mut is_lowering = false;
    for (index, section) in sections.iter().enumerate() {
        let state = section.state.unwrap_or_default();
        is_lowering |= CONTROL_FLOW_LOWERING
            .iter()
            .any(|pass| state.contains(pass));
        if !section.is_module() || is_for_host(section) {
            continue;
        }
        let keys = program_keys(section);
        let known = keys.iter().find_map(|key| programs.get(key).copied());
        let program = known.unwrap_or(index);
        programs.extend(keys.into_iter().map(|key| (key, program)));

        let module = (program, processor_of(section));
        if std::mem::take(&mut is_lowering) && last.contains_key(&module) {
            lowered.insert(module);
        }
        if section.state.is_none() || !lowered.contains(&module) {
            let (at, states) = last.entry(module).or_default();
            *at = index;
            *states += 1;
        }
    }

    let processors = last.keys().copied().into_group_map();
    let fragments: Vec<usize> = sections.iter().positions(is_fragment).collect();
    let describe = |(&(program, processor), &(index, states)): (&_, &(usize, usize))| {
        let section = &sections[index];
        DumpedModule {
            excerpt: Excerpt {
                first_line: section.first_line,
                last_line: section.last_line,
                state: section.state.map(str::to_owned),
                earlier_states: states - 1,
                later_fragments: fragments.len() - fragments.partition_point(|&at| at < index),
            },
            bytes: section.bytes.clone(),
            processor,
            siblings: processors[&program].iter().flatten().copied().collect(),
        }
    };
    let mut modules: Vec<DumpedModule> = last.iter().map(describe).collect();
    modules.sort_by_key(|module| module.excerpt.first_line);
    modules
}

/// Triton gives all its modules one name, so the kernels tell programs apart.
fn program_keys<'t>(section: &Section<'t>) -> Vec<ProgramKey<'t>> {
    let file = section.source_filename.or(section.module_id);
    let definitions = section.definitions.iter();
    let mut kernels: Vec<&str> = definitions
        .filter(|line| line.contains(" amdgpu_kernel "))
        .filter_map(|line| line.split_once('@')?.1.split('(').next())
        .collect();
    if kernels.is_empty() {
        kernels.push("");
    }
    kernels.into_iter().map(|kernel| (file, kernel)).collect()
}

fn is_for_host(section: &Section) -> bool {
    let triple = section
        .triple
        .map(|line| wavegate_ir::parse(line.to_owned()));
    matches!(triple, Some(Ok(module)) if wavegate_check::foreign_architecture(&module).is_some())
}

fn processor_of(section: &Section) -> Option<Processor> {
    let mut groups = section.attribute_groups.iter();
    let in_attributes = groups.find_map(|line| {
        let (_, rest) = line.split_once("\"target-cpu\"=\"")?;
        Processor::from_name(rest.split('"').next()?)
    });
    in_attributes.or_else(|| Processor::from_triple(section.triple?.split('"').nth(1)?))
}

impl Dump {
    /// Parses `module` for those of `asked` that it stands for. `None` if it stands for none: where a bundle
    /// holds a program for several processors, each has its own module.
    pub fn parse(&self, module: &DumpedModule, asked: &[Target]) -> Option<Result<Ir>> {
        let targets = module.targets_among(asked);
        if targets.is_empty() && !asked.is_empty() {
            return None;
        }
        let text = excerpt_of(&self.input, module.excerpt.first_line, &module.bytes);
        let parsed = Ir::parse_as(text, Provenance::Dumped);
        Some(parsed.map(|ir| Ir { targets, ..ir }))
    }

    /// The module of a job that takes just one.
    pub fn only_module(&self, options: &Options) -> Result<Ir> {
        let asked = options.parsed_targets()?;
        let mut modules: Vec<&DumpedModule> = self.modules.iter().collect();
        modules.retain(|module| asked.is_empty() || !module.targets_among(&asked).is_empty());
        if let [only] = modules[..]
            && let Some(parsed) = self.parse(only, &asked)
        {
            return parsed;
        }
        let lines = modules.iter().map(|module| module.excerpt.first_line);
        let message = format!(
            "this takes one module, and the file holds {}, at lines {}; save one of them, or \
             choose among a bundle's with --target",
            modules.len(),
            lines.take(10).join(", ")
        );
        Err(Error::in_file(&self.input.name, message))
    }
}

impl DumpedModule {
    fn targets_among(&self, asked: &[Target]) -> Vec<Target> {
        let stands_for = |target: &Target| {
            self.processor == Some(target.processor) || !self.siblings.contains(&target.processor)
        };
        asked.iter().copied().filter(stands_for).collect()
    }
}
