//! `wavegate targets`.

use serde_json::{Value, json};
use wavegate_driver::Result;
use wavegate_gpu::Processor;

use crate::flags::{Format, FormatFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    match args.format.format {
        Format::Human => {
            let header = ["TARGET", "FAMILY", "WAVE", "LDS", "PRODUCTS"]
                .map(String::from)
                .to_vec();
            let rows: Vec<_> = std::iter::once(header)
                .chain(Processor::all().map(row))
                .collect();
            terminal::print(terminal::columns(&rows))?;
        }
        Format::Json => {
            terminal::print_json(
                &json!({ "targets": Processor::all().map(entry).collect::<Vec<_>>() }),
            )?;
        }
    }
    Ok(Exit::Done)
}

fn row(processor: Processor) -> Vec<String> {
    let waves: Vec<String> = processor
        .waves()
        .iter()
        .map(|wave| wave.lanes().to_string())
        .collect();
    vec![
        processor.name().to_owned(),
        processor.family().name().to_owned(),
        waves.join(", "),
        format!("{} KiB", processor.lds_bytes() / 1024),
        processor.products().join(", "),
    ]
}

fn entry(processor: Processor) -> Value {
    json!({
        "name": processor.name(),
        "family": processor.family().name(),
        "generic": processor.is_generic(),
        "waves": processor.waves().iter().map(|wave| wave.lanes()).collect::<Vec<_>>(),
        "default_wave": processor.default_wave().lanes(),
        "lds_bytes": processor.lds_bytes(),
        "products": processor.products(),
    })
}
