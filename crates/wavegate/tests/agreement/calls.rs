//! Draws a call of an AMD GPU intrinsic. Only the signature and the candidate types come from the table.

use fastrand::Rng;
use wavegate_table::{Legality, Table};

use super::writer::Writer;

pub fn draw(rng: &mut Rng, table: &Table) -> String {
    let names = table.names();
    let (name, signature, case) = loop {
        let name = names[rng.usize(..names.len())];
        // Image ops are half of all names, and would crowd out the rest.
        let op = table.op(name).filter(|_| {
            name.starts_with("llvm.amdgcn.") && (!name.contains(".image.") || rng.u8(..8) == 0)
        });
        let Some(form) = op
            .as_ref()
            .and_then(|op| op.forms.first())
            .filter(|form| !form.signature.to_string().contains("metadata"))
        else {
            continue;
        };
        let must_work = rng.u8(..4) > 0;
        let overloads: Vec<_> = form
            .overloads()
            .filter(|(_, row)| !must_work || row.works_somewhere())
            .collect();
        if let Some((case, _)) = rng.choice(overloads) {
            break (name, form.signature.clone(), case.clone());
        }
    };
    let slots = case.types.unwrap_or_default();
    let usage = signature.instantiate(name, &slots);
    let mut writer = Writer::default();
    let mut arguments = Vec::new();
    for (position, (parameter, argument)) in signature
        .parameters
        .iter()
        .zip(&usage.arguments)
        .enumerate()
    {
        let selected = case
            .selectors
            .iter()
            .find(|selector| selector.0 == position)
            .map(|selector| selector.1);
        let value = match selected {
            Some(value) => value.to_string(),
            None if parameter.immediate && argument.ty == "i1" => rng.bool().to_string(),
            None if parameter.immediate => immediate(rng, name).to_string(),
            None => writer.operand(rng, &argument.ty),
        };
        arguments.push(format!("{} {value}", argument.ty));
    }
    let suffix: String = slots
        .iter()
        .map(|ty| format!(".{}", ty.replace(['{', '}', '+'], "_")))
        .collect();
    // LLVM upgrades a retired intrinsic only if it is declared.
    let types: Vec<&str> = usage
        .arguments
        .iter()
        .map(|each| each.ty.as_str())
        .collect();
    writer.top = format!(
        "declare {} @{name}{suffix}({})\n",
        usage.result,
        types.join(", ")
    );
    writer.finish(
        rng,
        &usage.result,
        format!(
            "call {} @{name}{suffix}({})",
            usage.result,
            arguments.join(", ")
        ),
    )
}

fn immediate(rng: &mut Rng, name: &str) -> u32 {
    match rng.u8(..10) {
        0..3 if name.ends_with(".dpp") => rng.u32(0xF0..0x170),
        0..5 => 0,
        5..8 => rng.u32(..5),
        8 => rng.u32(..17),
        _ => rng.u32(..128),
    }
}
