//! Calls of intrinsics, judged by the table.

mod advice;
pub(crate) mod refusal;
mod setting;

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use wavegate_amdgpu::analysis::{FunctionInfo, convention};
use wavegate_amdgpu::intrinsic::{is_intrinsic, is_never_selected};
use wavegate_diagnostic::Diagnostic;
use wavegate_gpu::Subtarget;
use wavegate_ir::{Call, GlobalId, TypeId, Value};
use wavegate_table::{Answer, Construct, Gap, Legality, Operand, Usage, built_in};

use super::Rule;
use crate::Compilers;
use crate::context::{Answers, Context, Finding, Site};
use crate::names::Speller;
use crate::usage::{self, Operands};
use crate::words;

pub(super) const RULE: Rule = Rule {
    codes: refusal::CODES,
    check,
};

/// All of a call that decides whether it compiles.
#[derive(PartialEq, Eq, Hash)]
struct Question<'m> {
    callee: GlobalId,
    function_type: TypeId,
    operands: Operands,
    is_result_used: bool,
    convention: &'m str,
    /// Its first argument, if that is metadata.
    metadata: Option<Value>,
}

fn check(cx: &Context) {
    let speller = LazyCell::new(|| Speller::new(cx.compilers.all()));
    let suggest = |name: &str| speller.suggestion(name);
    let mut answers = Answers::new();
    let mut immediates = FxHashMap::default();
    for function in &cx.info.functions {
        for (id, inst, call) in function.function.calls() {
            let Some(callee) = call.direct_callee() else {
                continue;
            };
            let known = immediates.entry((callee, call.args.len()));
            let Some(immediates) = known.or_insert_with(|| immediates_of(cx, callee, call)) else {
                continue;
            };
            if has_given_kernel_id(function, callee) {
                continue;
            }
            let operand = |(argument, &is_immediate): (&wavegate_ir::Operand, &bool)| {
                // The verifier wants an immediate written out, however easily it would fold.
                if is_immediate && matches!(argument.value, Value::Inst(_)) {
                    return Operand::Unknown;
                }
                usage::operand(function, argument)
            };
            let question = Question {
                callee,
                function_type: call.function_type,
                operands: call.args.iter().zip(&*immediates).map(operand).collect(),
                is_result_used: function.is_used(id),
                convention: convention(function.function),
                metadata: call
                    .args
                    .first()
                    .map(|it| it.value)
                    .filter(|it| matches!(it, Value::Metadata(_))),
            };
            answers.report(cx, Site { function, id }, question, |asked, subtarget| {
                let usage = Usage {
                    callee: cx.module.name(callee).to_owned(),
                    result: usage::spelt_out(cx.module, inst.ty),
                    arguments: usage::arguments(cx.module, call, &asked.operands),
                    result_used: asked.is_result_used,
                };
                let setting = setting::construct(cx, call, inst.ty, asked.convention);
                judge(cx.compilers, &usage, setting.as_ref(), subtarget, &suggest)
            });
        }
    }
}

/// `llvm.amdgcn.lds.kernel.id` reads the number that metadata of the same name gives its kernel.
fn has_given_kernel_id(function: &FunctionInfo, callee: GlobalId) -> bool {
    let module = function.module;
    let attachments = &module.globals[function.function.id].attachments;
    module
        .attachment(attachments, module.name(callee))
        .is_some()
}

/// The diagnostic for one call on `subtarget`, if it is not legal there.
pub fn check_usage(
    compilers: &Compilers,
    usage: &Usage,
    subtarget: Subtarget,
) -> Option<Diagnostic> {
    let suggest = |name: &str| Speller::new(compilers.all()).suggestion(name);
    let finding = judge(compilers, usage, None, subtarget, &suggest)?;
    Some(finding.diagnostic.with_target(subtarget.processor.name()))
}

/// Which arguments are immediates, or `None` if the callee is no intrinsic that needs checking.
fn immediates_of(cx: &Context, callee: GlobalId, call: &Call) -> Option<Vec<bool>> {
    let name = cx.module.name(callee);
    if !is_intrinsic(name) || is_never_selected(name) {
        return None;
    }
    let mut is_immediate = vec![false; call.args.len()];
    for op in cx.compilers.all().iter().filter_map(|it| it.resolve(name)) {
        for form in &op.forms {
            if form.signature.parameters.len() == call.args.len() {
                for position in form.signature.immediates() {
                    is_immediate[position] = true;
                }
            }
        }
    }
    Some(is_immediate)
}

fn judge<'a>(
    compilers: &Compilers,
    usage: &Usage,
    setting: Option<&Construct>,
    subtarget: Subtarget,
    suggest: &dyn Fn(&str) -> Option<&'a str>,
) -> Option<Finding> {
    let callee = &usage.callee;
    let ask =
        |compiler: &dyn Legality, subtarget| setting::answer(compiler, usage, setting, subtarget);
    let ask_here =
        |compiler: &dyn Legality| vote(compilers, compiler, usage, ask(compiler, subtarget));
    let verdict = compilers.judge(subtarget.processor, ask_here)?;
    let mut newest_first = verdict.concerned.iter().rev();
    let op = newest_first.find_map(|compiler| compiler.resolve(callee));
    let call = refusal::FailingCall {
        op: op.as_deref(),
        usage,
        subtarget,
    };
    let mut diagnostic = match verdict.reason {
        Ok((cause, _)) => call.diagnostic(&verdict, cause),
        Err(Gap::Immediate(position)) => {
            let what = format!("`{callee}` with {}", call.immediate(position));
            words::unmeasured(&what, subtarget)
        }
        Err(_) => words::unmeasured(&format!("this call of `{callee}`"), subtarget),
    };
    diagnostic.notes = words::behaviour(&verdict, subtarget, ask);
    diagnostic.notes.extend(setting.and_then(setting::note));
    diagnostic.llvm = verdict.versions();
    let is_known = op.is_some() || built_in().iter().any(|it| it.resolve(callee).is_some());
    if !is_known && let Some(name) = suggest(callee) {
        diagnostic.help = Some(format!("did you mean `{name}`?"));
    }
    Some(Finding {
        diagnostic: diagnostic.with_label(callee),
        is_refused_on_reading: verdict.is_refused_on_reading(),
    })
}

/// `answer`, which is that of `compiler`. A table with only some names has no vote on a call that it cannot match,
/// where others can vote.
fn vote(
    compilers: &Compilers,
    compiler: &dyn Legality,
    usage: &Usage,
    answer: Answer,
) -> Option<Answer> {
    let may_abstain = !compilers.is_certain() && compilers.all().len() > 2;
    if answer != Answer::Unknown(Gap::Op) || !may_abstain {
        return Some(answer);
    }
    let op = compiler.resolve(&usage.callee)?;
    let lists_only_the_name = op.forms.iter().all(|form| form.cases.is_empty());
    lists_only_the_name.then_some(answer)
}

#[cfg(test)]
mod tests {
    use crate::testing::{draws, findings, kernel, module_draws};

    const SINE: &str = "%x = load double, ptr addrspace(1) %p
                        %r = call double @llvm.sin.f64(double %x)";
    const STORE: &str = "store double %r, ptr addrspace(1) %p";

    #[test]
    fn what_llvm_deletes_or_folds_draws_no_error() {
        let used = format!("{SINE}\n{STORE}");
        draws("gfx942", &used, &["unsupported-overload"]);
        for body in [
            format!("{SINE}\n%twice = fadd double %r, %r"),
            format!("%r = call double @llvm.sin.f64(double 1.0)\n{STORE}"),
            format!("ret void\ndead:\n{used}"),
            format!(
                "%c = icmp eq i32 1, 2\nbr i1 %c, label %a, label %b\na: {used} br label %b b:"
            ),
        ] {
            draws("gfx942", &body, &[]);
        }
    }

    #[test]
    fn an_internal_function_counts_only_if_it_is_called() {
        let helper =
            format!("define internal void @f(ptr addrspace(1) %p) {{ {SINE} {STORE} ret void }}");
        module_draws("gfx942", &kernel(&helper, ""), &[]);
        let called = kernel(&helper, "call void @f(ptr addrspace(1) %p)");
        module_draws("gfx942", &called, &["unsupported-overload"]);
    }

    #[test]
    fn the_verifier_refuses_dead_code_too() {
        let body = "ret void\ndead:\ncall void @llvm.amdgcn.s.sleep(i32 %n)";
        draws("gfx942", body, &["runtime-immediate"]);
    }

    #[test]
    fn a_misspelt_intrinsic_gets_a_suggestion() {
        let module = kernel("", "%r = call i32 @llvm.amdgcn.readfirstlain.i32(i32 %id)");
        let help = findings("gfx942", &module).remove(0).help;
        assert_eq!(help.unwrap(), "did you mean `llvm.amdgcn.readfirstlane`?");
    }

    #[test]
    fn an_immediate_is_judged_by_the_overloads_that_were_tried_with_it() {
        let row_broadcast = "%h = uitofp i32 %id to half
            %r = call half @llvm.amdgcn.update.dpp.f16(half %h, half %h, i32 322, i32 15, i32 15, i1 false)
            store half %r, ptr addrspace(1) %p";
        draws("gfx942", row_broadcast, &[]);
        draws("gfx1100", row_broadcast, &["unsupported-immediate"]);
    }
}
