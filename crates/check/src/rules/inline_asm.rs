//! Inline assembly: its constraints, its operands and its mnemonics.

use wavegate_diagnostic::Diagnostic;
use wavegate_ir::analysis::Uniformity;
use wavegate_ir::asm::{Constraint, Role, Statement};
use wavegate_ir::{Call, InlineAsm, Type, TypeId};
use wavegate_table::types::spell;
use wavegate_table::{Answer, AsmProbe, Construct, Gap, Outcome, Subtarget};

use crate::context::{Context, Questions, Site};
use crate::{codes, words};

/// One operand of the template.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Bound<'m> {
    code: &'m str,
    ty: TypeId,
    is_output: bool,
    is_early: bool,
    is_per_lane: bool,
    is_constant: bool,
}

type Found = Option<(Diagnostic, bool)>;

pub(super) fn check(cx: &Context) {
    let mut questions = Questions::new();
    for body in &cx.subject.bodies {
        for (id, inst, call) in body.facts.function.calls() {
            let site = Site { body, id };
            call.asm().into_iter().for_each(|asm| {
                let is_dropped = !body.facts.is_used(id) && !has_effect(asm);
                questions.add(
                    (
                        asm.template.as_str(),
                        bind(cx, site, inst.ty, call, asm),
                        is_dropped,
                    ),
                    site,
                )
            });
        }
    }
    for ((_, operands, is_dropped), sites) in questions.groups() {
        let Some(asm) = sites[0].body.facts.function.insts[sites[0].id]
            .as_call()
            .and_then(Call::asm)
        else {
            continue;
        };
        let statements: Vec<Statement> = asm.statements().collect();
        for &place in cx.subject.places(sites[0].body) {
            let found: Vec<_> = match &operands {
                Err(message) => vec![(
                    Diagnostic::error(codes::INLINE_ASM, message)
                        .with_note("LLVM refuses this on reading"),
                    true,
                )],
                // Its operands get their registers, and then it is deleted before its text is read.
                Ok(operands) if is_dropped => {
                    constraints(cx, operands, place).into_iter().collect()
                }
                Ok(operands) => {
                    let checks = [
                        constraints(cx, operands, place),
                        numbers(cx, asm, operands, place),
                        mnemonics(cx, asm, &statements, place),
                    ];
                    let uses = [
                        widths(cx, &statements, operands, place),
                        scalars(cx, &statements, operands, place),
                        clobbers(&statements, operands),
                    ];
                    checks.into_iter().chain(uses).flatten().collect()
                }
            };
            // One fault brings others with it, so only the gravest is reported.
            found
                .iter()
                .rev()
                .max_by_key(|(diagnostic, _)| diagnostic.severity)
                .into_iter()
                .for_each(|found| cx.report_all(&sites, place, found));
        }
    }
}

fn has_effect(asm: &InlineAsm) -> bool {
    asm.side_effects
        || asm
            .constraint_list()
            .iter()
            .any(|constraint| constraint.indirect || constraint.code == "{memory}")
}

/// The operands `$0`, `$1`, ..., or why the constraints do not fit the call.
fn bind<'m>(
    cx: &Context,
    site: Site,
    result: TypeId,
    call: &Call,
    asm: &'m InlineAsm,
) -> Result<Vec<Bound<'m>>, String> {
    let results = match &cx.module.types[result] {
        Type::Void => &[][..],
        Type::Struct { fields, .. } => fields,
        _ => std::slice::from_ref(&result),
    };
    let mut constraints = asm.constraint_list();
    constraints
        .retain(|constraint| constraint.role != Role::Clobber && !constraint.code.starts_with('!'));
    let is_result =
        |constraint: &Constraint| constraint.role == Role::Output && !constraint.indirect;
    let outputs = constraints
        .iter()
        .filter(|constraint| is_result(constraint))
        .count();
    if (outputs, constraints.len() - outputs) != (results.len(), call.args.len()) {
        let inputs = constraints.len() - outputs;
        let results = results.len();
        let arguments = call.args.len();
        return Err(format!(
            "the constraints name {outputs} outputs and {inputs} inputs, and the call has {results} and {arguments}"
        ));
    }
    let mut results = results.iter();
    let mut arguments = call.args.iter();
    let facts = &site.body.facts;
    let bound = |constraint: Constraint<'m>| {
        let argument = if is_result(&constraint) {
            None
        } else {
            arguments.next()
        };
        Some(Bound {
            code: if constraint.indirect {
                "*"
            } else {
                constraint.code
            },
            ty: argument
                .map(|argument| argument.ty)
                .or_else(|| results.next().copied())?,
            is_output: argument.is_none(),
            is_early: constraint.early_clobber,
            is_per_lane: argument
                .is_some_and(|argument| facts.uniformity(argument.value) == Uniformity::Divergent),
            is_constant: argument.is_some_and(|argument| {
                !matches!(
                    argument.value,
                    wavegate_ir::Value::Inst(_) | wavegate_ir::Value::Param(_)
                ) || facts.is_constant(argument.value)
            }),
        })
    };
    Ok(constraints.into_iter().filter_map(bound).collect())
}

fn constraints(cx: &Context, operands: &[Bound], place: Subtarget) -> Found {
    operands.iter().find_map(|operand| {
        let is_class = matches!(operand.code, "v" | "s" | "a" | "r");
        let (code, ty) = match operand.code {
            code if is_class => (code, cx.short(operand.ty)),
            // A register by name is measured as its class, and any other letter on one type.
            code if code.starts_with("{a") && !code.contains("ax") => ("a", "i32".into()),
            code if code.starts_with('{') && !is_register(code) => ("f", "i32".into()),
            code if code.len() == 1 && code.starts_with(char::is_alphabetic) && !(operand.is_constant && "inIJABC".contains(code)) => (code, "i32".into()),
            _ => return None,
        };
        let what = format!("an assembly operand of type {} under the constraint `{}`", spell(&cx.short(operand.ty)), operand.code);
        let help = match is_class {
            true => "a register holds 16 bits or whole dwords; extend or pack the value, and use `a` only where there are matrix registers",
            false => "AMD GPUs have `v` for vector and `s` for scalar registers; `i` and `n` need a constant",
        };
        let construct = Construct::AsmOperand { code: code.into(), ty, output: operand.is_output };
        // A narrow constant is encoded in the instruction, and never meets a register.
        cx.judge_known(&construct, place, codes::INLINE_ASM, &what, help).filter(|_| !(is_class && operand.is_constant && code != "a"))
    })
}

fn is_register(code: &str) -> bool {
    let name = code.trim_matches(['{', '}']).to_ascii_lowercase();
    let is_numbered = name.strip_prefix(['v', 's']).is_some_and(|rest| {
        rest.trim_start_matches("gpr")
            .starts_with(|c: char| c == '[' || c.is_ascii_digit())
    });
    is_numbered
        || [
            "m0", "vcc", "exec", "scc", "flat_scr", "ttmp", "xnack", "src_", "null", "mode", "tba",
            "tma",
        ]
        .iter()
        .any(|own| name.starts_with(own))
}

fn numbers(cx: &Context, asm: &InlineAsm, operands: &[Bound], place: Subtarget) -> Found {
    // LLVM counts the clobbers too before it complains.
    let beyond = asm
        .operands_named()
        .find(|&number| number >= operands.len().max(asm.constraint_list().len()))?;
    let what = format!(
        "assembly that names `${beyond}` and has {} operands",
        operands.len()
    );
    cx.judge_known(
        &Construct::Asm(AsmProbe::MissingOperand),
        place,
        codes::INLINE_ASM,
        &what,
        "operands count from `$0`, outputs first",
    )
}

fn mnemonics(cx: &Context, asm: &InlineAsm, statements: &[Statement], place: Subtarget) -> Found {
    // With macros, conditions or block comments, a first word need not be an instruction.
    if [".macro", ".if", ".irp", ".include", "/*"]
        .iter()
        .any(|directive| asm.template.contains(directive))
    {
        return None;
    }
    let is_instruction = |statement: &&Statement| {
        !statement.mnemonic.starts_with('.')
            && !statement.mnemonic.contains(['$', ':', '=', '\\'])
            && statement.words.first() != Some(&"=")
    };
    statements
        .iter()
        .filter(is_instruction)
        .find_map(|statement| {
            let name =
                Construct::without_encoding(&statement.mnemonic.to_ascii_lowercase()).to_owned();
            let construct = Construct::Mnemonic(name.clone());
            let ask = |compiler: &dyn wavegate_table::Legality, place| match compiler
                .construct(&construct, place)
            {
                _ if matches!(name.as_str(), "exp" | "export") => Answer::Legal,
                // A table with mnemonics lists all that its assembler has.
                Answer::Unknown(Gap::Op | Gap::Overload)
                    if compiler
                        .op(&Construct::Mnemonic("v_".into()).family())
                        .is_some() =>
                {
                    Answer::of_construct(Outcome::Error)
                }
                answer => answer,
            };
            let verdict = cx
                .compilers
                .judge(place.processor, |compiler| Some(ask(compiler, place)))
                .filter(|verdict| verdict.reason.is_ok())?;
            let message = words::refusal(
                &verdict,
                &format!(
                    "{} has no instruction `{}`",
                    place.processor, statement.mnemonic
                ),
            );
            let diagnostic = Diagnostic::new(verdict.severity, codes::INLINE_ASM, message);
            Some((
                Diagnostic {
                    notes: words::behaviour(&verdict, place, ask),
                    llvm: verdict.columns(),
                    ..diagnostic
                },
                false,
            ))
        })
}

/// The one width that all operands of a plain vector instruction have, as in `v_mul_f32`.
fn sole_width(mnemonic: &str) -> Option<u64> {
    let parts: Vec<&str> = Construct::without_encoding(mnemonic)
        .strip_prefix("v_")?
        .split('_')
        .collect();
    let is_type = |part: &&&str| {
        part.trim_start_matches(['b', 'f', 'i', 'u', 'p'])
            .starts_with(|c: char| c.is_ascii_digit())
    };
    let is_mixed = [
        "pk",
        "mix",
        "cmp",
        "cmpx",
        "mfma",
        "wmma",
        "dual",
        "readlane",
        "readfirstlane",
    ]
    .iter()
    .any(|word| parts.contains(word));
    let mut types = parts.iter().filter(is_type);
    types
        .next()
        .filter(|_| types.next().is_none() && !is_mixed)?
        .get(1..)?
        .parse()
        .ok()
}

fn widths(cx: &Context, statements: &[Statement], operands: &[Bound], place: Subtarget) -> Found {
    statements.iter().find_map(|statement| {
        let wanted = sole_width(statement.mnemonic)?;
        statement
            .words
            .iter()
            .enumerate()
            .find_map(|(position, word)| {
                let operand = operands
                    .get(Statement::operand(word)?)
                    .filter(|operand| operand.code == "v")?;
                let bits = cx.module.layout(operand.ty)?.bits;
                let probe = match (bits, wanted) {
                    (16, 32) => AsmProbe::HalfAsWord,
                    (64.., 32) => AsmProbe::DoubleAsWord,
                    (32, 64) if position == 0 => AsmProbe::WordAsDouble,
                    _ => return None,
                };
                let what = format!(
                    "the {bits}-bit operand `{word}` in `{}`, which takes {wanted} bits",
                    statement.mnemonic
                );
                cx.judge_known(
                    &Construct::Asm(probe),
                    place,
                    codes::INLINE_ASM,
                    &what,
                    "bind a value of the instruction's width, and convert outside",
                )
            })
    })
}

fn scalars(cx: &Context, statements: &[Statement], operands: &[Bound], place: Subtarget) -> Found {
    let is_faulty =
        |operand: &Bound| operand.is_per_lane && operand.code == "s" && operand.ty != TypeId::I1;
    let number = operands.iter().position(is_faulty)?;
    let help = "use `v`; if the value is the same in all lanes, pass it through `llvm.amdgcn.readfirstlane`";
    let reads_it = |statement: &Statement| {
        statement
            .words
            .iter()
            .any(|word| Statement::operand(word) == Some(number))
    };
    let refused = statements
        .iter()
        .find(|statement| statement.mnemonic.starts_with("s_") && reads_it(statement))
        .and_then(|_| {
            let what = format!("a value that differs by lane as the scalar operand `${number}`");
            cx.judge_known(
                &Construct::Asm(AsmProbe::DivergentScalar),
                place,
                codes::INLINE_ASM,
                &what,
                help,
            )
            .filter(|(found, _)| found.is_error())
        });
    // A value that only looks per-lane, such as a wave's number, is sound where the compiler takes one lane's.
    let warning = Diagnostic::warning(
        codes::ASM_LANE_VALUE,
        format!(
            "`${number}` is computed for each lane, and `s` holds one value for the whole wave"
        ),
    );
    refused.or(Some((warning.with_help(help), false)))
}

/// Without `&`, an output may share its register with an input that a later statement still reads.
fn clobbers(statements: &[Statement], operands: &[Bound]) -> Found {
    let operand = |word: &&str| {
        Statement::operand(word).and_then(|number| Some((number, operands.get(number)?)))
    };
    let is_tied = |number: usize| {
        operands
            .iter()
            .any(|other| other.code.parse() == Ok(number))
    };
    statements.iter().enumerate().take(1000).find_map(|(index, statement)| {
        let (output, written) =
            statement.words.first().and_then(operand).filter(|_| statement.mnemonic.starts_with("v_"))?;
        if !written.is_output || written.is_early || written.code != "v" || is_tied(output) {
            return None;
        }
        let mut later = statements[index + 1..].iter().flat_map(|later| &later.words).filter_map(operand);
        let (input, _) = later.find(|(_, read)| !read.is_output && read.code == "v")?;
        let message =
            format!("`${output}` is written before `${input}` is read, and they may be the same register");
        Some((
            Diagnostic::warning(codes::ASM_EARLY_CLOBBER, message).with_help("mark the output `=&v`"),
            false,
        ))
    })
}
