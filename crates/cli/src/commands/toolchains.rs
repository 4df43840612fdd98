//! `wavegate toolchains`.

use serde_json::{Value, json};
use wavegate_driver::toolchains::{self, Found};
use wavegate_driver::{Host, Result};

use crate::flags::{Format, FormatFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(args: Args, host: &Host) -> Result<Exit> {
    let found = toolchains::list(host)?;
    match args.format.format {
        Format::Human if found.is_empty() => {
            terminal::print(
                "no compiler was found; `check` needs none, and Rust's toolchain holds one\n",
            )?;
        }
        Format::Human => {
            let header = ["NAME", "VERSION", "THROUGH", "CAN", "PATH"]
                .map(String::from)
                .to_vec();
            terminal::print(terminal::columns(
                &std::iter::once(header)
                    .chain(found.iter().map(row))
                    .collect::<Vec<_>>(),
            ))?;
            for why in found
                .iter()
                .filter_map(|found| found.version.as_ref().err())
            {
                terminal::print(format!("note: {why}\n"))?;
            }
        }
        Format::Json => terminal::print_json(
            &json!({ "toolchains": found.iter().map(entry).collect::<Vec<_>>() }),
        )?,
    }
    Ok(Exit::Done)
}

fn row(found: &Found) -> Vec<String> {
    let version = found
        .version
        .as_deref()
        .map_or("unusable", |version| version)
        .chars()
        .take(20)
        .collect();
    vec![
        found.name.clone(),
        version,
        found.manner.into(),
        found.abilities.join(", "),
        found.path.display().to_string(),
    ]
}

fn entry(found: &Found) -> Value {
    json!({
        "name": found.name,
        "llvm": found.version.as_ref().ok(),
        "problem": found.version.as_ref().err(),
        "through": found.manner,
        "path": found.path.display().to_string(),
        "can": found.abilities,
    })
}
