//! A short phrase for a set of processors, for messages that say where something works.

use crate::{Generation, Processor};

/// Names a set, as in "gfx900 to gfx950 and gfx10".
///
/// Generic and retired processors are named only when the set holds nothing else, and their
/// absence does not break a range.
pub fn describe(processors: &[Processor]) -> String {
    let sold: Vec<Processor> = Processor::all()
        .filter(|processor| !processor.is_generic() && !processor.is_retired())
        .collect();
    let member = |processor: &Processor| processors.contains(processor);
    if sold.iter().all(member) {
        return "every target".to_owned();
    }
    let mut phrases = Vec::new();
    for generation in sold.chunk_by(|a, b| a.generation() == b.generation()) {
        for run in generation.split(|processor| !member(processor)) {
            phrases.extend(describe_run(run, run.len() == generation.len()));
        }
    }
    if phrases.is_empty() {
        phrases.extend(
            Processor::all()
                .filter(member)
                .map(|processor| processor.to_string()),
        );
    }
    match phrases.as_slice() {
        [] => "no target".to_owned(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

fn describe_run(run: &[Processor], whole_generation: bool) -> Vec<String> {
    match run {
        // Few readers think of the data-centre parts as "gfx9", so that range is spelt out.
        [first, _, _, ..] if whole_generation && first.generation() != Generation::Gfx9 => {
            vec![first.generation().to_string()]
        }
        [first, _, .., last] => vec![format!("{first} to {last}")],
        _ => run.iter().map(Processor::to_string).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn those(keep: impl Fn(Processor) -> bool) -> String {
        describe(
            &Processor::all()
                .filter(|&processor| keep(processor))
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn runs_and_generations_are_folded() {
        assert_eq!(
            those(|p| p.generation() <= Generation::Gfx10),
            "gfx900 to gfx950 and gfx10"
        );
        assert_eq!(
            those(|p| p.name().starts_with("gfx103")),
            "gfx1030 to gfx1036"
        );
        assert_eq!(
            those(|p| ["gfx908", "gfx90a", "gfx942", "gfx950"].contains(&p.name())),
            "gfx908, gfx90a, gfx942 and gfx950"
        );
    }

    #[test]
    fn the_edges_have_words() {
        assert_eq!(those(|_| true), "every target");
        assert_eq!(those(|_| false), "no target");
        assert_eq!(those(Processor::is_retired), "gfx940 and gfx941");
    }
}
