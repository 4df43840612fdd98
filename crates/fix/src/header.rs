//! The header that gives HIP authors one copy call for every target.

use wavegate_gpu::{DirectCopy, Processor};

/// The header's text. `has_wide_builtin` is what a probe found of the compiler, if there was one.
pub fn header(has_wide_builtin: Option<bool>) -> String {
    let among = |keep: &dyn Fn(Processor) -> bool| {
        let macros: Vec<_> = Processor::all()
            .filter(|&each| keep(each))
            .map(|each| format!("defined(__{}__)", each.name().replace('-', "_")))
            .collect();
        macros
            .chunks(4)
            .map(|line| line.join(" || "))
            .collect::<Vec<_>>()
            .join(" || \\\n    ")
    };
    let is_strided = |each: Processor| each.direct_copy() == Some(DirectCopy::WaveAddress);
    let gate = match has_wide_builtin {
        Some(has) => format!("{} // as a probe of the compiler found", u8::from(has)),
        None => "(__clang_major__ >= 22)".to_owned(),
    };
    include_str!("lds_copy.h")
        .replace("@STRIDED@", &among(&is_strided))
        .replace(
            "@WIDE@",
            &among(&|each| is_strided(each) && each.direct_copy_sizes().contains(&16)),
        )
        .replace(
            "@NAMED@",
            &among(&|each| is_strided(each) && each.names_lds_in_mnemonic()),
        )
        .replace(
            "@ASYNC@",
            &among(&|each| each.direct_copy() == Some(DirectCopy::LaneAddress)),
        )
        .replace("@GATE@", &gate)
}
