//! A function whose calling convention is not measured.

use super::Rule;
use crate::context::Context;
use crate::subtargets::is_compute;
use crate::words;

pub(super) const RULE: Rule = Rule { codes: &[], check };

fn check(cx: &Context) {
    for info in cx
        .info
        .live_functions()
        .filter(|it| !is_compute(it.function))
    {
        let convention = info
            .function
            .calling_convention
            .as_deref()
            .unwrap_or_default();
        let what = format!("a function with the convention `{convention}`");
        for &subtarget in &cx.group(info).requested {
            cx.report_global(
                info.function.id,
                subtarget,
                words::unmeasured(&what, subtarget),
            );
        }
    }
}
