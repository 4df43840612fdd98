//! `wavegate explain`.

use serde_json::{Value, json};
use wavegate_driver::codes::{self, Example, Explanation};
use wavegate_driver::{Error, Result};

use crate::flags::{Format, FormatFlags};
use crate::{Exit, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A code such as unsupported-op; without it, all are listed
    code: Option<String>,
    #[command(flatten)]
    format: FormatFlags,
}

pub(crate) fn run(args: Args) -> Result<Exit> {
    let one = args
        .code
        .map(|code| codes::find(&code).ok_or_else(|| Error::unknown_code(&code)))
        .transpose()?;
    match (one, args.format.format) {
        (Some(one), Format::Json) => terminal::print_json(&entry(one))?,
        (None, Format::Json) => {
            terminal::print_json(&json!({ "codes": codes::all().map(entry).collect::<Vec<_>>() }))?
        }
        (
            Some(Explanation {
                code,
                summary,
                text,
                failing,
                mended,
            }),
            Format::Human,
        ) => {
            terminal::print(format!(
                "{code}: {summary}\n\n{text}\n\n{}\n{}",
                shown("Failing", &failing),
                shown("Mended", &mended)
            ))?;
        }
        (None, Format::Human) => {
            terminal::print(terminal::columns(
                &codes::all()
                    .map(|each| vec![each.code.into(), each.summary.into()])
                    .collect::<Vec<_>>(),
            ))?;
        }
    }
    Ok(Exit::Done)
}

fn shown(title: &str, example: &Example) -> String {
    if example.ir.is_empty() {
        return format!("{title}: `wavegate {}`\n", example.arguments);
    }
    let lines: String = example
        .ir
        .lines()
        .flat_map(|line| ["    ", line, "\n"])
        .collect();
    format!(
        "{title}, with `wavegate {} FILE`:\n\n{lines}",
        example.arguments
    )
}

fn entry(
    Explanation {
        code,
        summary,
        text,
        failing,
        mended,
    }: Explanation,
) -> Value {
    let example = |example: Example| json!({ "arguments": example.arguments, "ir": example.ir });
    json!({ "code": code, "summary": summary, "text": text, "failing": example(failing), "mended": example(mended) })
}
