//! The matrix instruction.

use wavegate_check::codes;
use wavegate_diagnostic::Diagnostic;

use crate::decl::{Decl, View, op};
use crate::fault::{KernelResult, ensure};
use crate::lower::{Lowering, Site, Ty, Val};
use crate::matrix::Matrix;
use crate::types::Scalar;

pub(super) const NAME: &str = "tile.mma";

pub(super) fn all() -> Vec<Decl> {
    vec![
        op(
            NAME,
            "a: bytes, b: =a, c: vector, scales*: any",
            "=c",
            "`a x b + c`, by the instruction `op_id`, on the fragments that the wave's lanes hold.",
        )
        .attrs("op_id?: text")
        .rule(check)
        .value(lower),
    ]
}

fn id<'a>(view: &View<'a>) -> &'a str {
    if view.op.name == NAME {
        view.text("op_id")
    } else {
        view.op.name.trim_start_matches("tile.")
    }
}

fn check(view: &View) -> KernelResult {
    let id = id(view);
    ensure!(!id.is_empty(), "attribute `op_id` is missing");
    let Some(matrix) = Matrix::find(id) else {
        return Ok(());
    };
    let a = view.ty("a");
    let wanted = matrix.operand_type();
    ensure!(
        view.values("scales").is_empty(),
        "`{id}` takes 3 operands, not {}",
        view.op.operands.len()
    );
    ensure!(
        *a == wanted || matrix.0.a.bits() == 8 && a.bits() == wanted.bits(),
        "`{id}` takes {wanted} for `a` and `b`, not {a}"
    );
    ensure!(
        *view.ty("c") == matrix.result_type(),
        "`{id}` takes {} for `c`, not {}",
        matrix.result_type(),
        view.ty("c")
    );
    Ok(())
}

fn lower(lowering: &Lowering, site: &Site) -> Val {
    let Some(Matrix(op)) = Matrix::find(id(site)) else {
        lowering.fail(Diagnostic::error(
            codes::UNKNOWN_KERNEL_OP,
            format!("wavegate does not know the instruction `{}`", id(site)),
        ));
        return site[2];
    };
    // The compiler's signature says where A, B and C go. Its immediates are zero.
    let parameters = lowering
        .signature(op.intrinsic)
        .map(|signature| signature.parameters)
        .unwrap_or_default();
    let arguments = |a, b| {
        let mut given = [a, b, site[2]].into_iter();
        let listed: Vec<Val> = parameters
            .iter()
            .filter_map(|parameter| {
                if parameter.immediate {
                    Some(Val::i32(0))
                } else {
                    given.next()
                }
            })
            .collect();
        listed.into_iter().chain(given).collect::<Vec<_>>()
    };
    // Some signatures take the same bits as integers.
    let own = site[0].ty;
    let bytes = site[0].ty.bytes();
    let spellings = [own, Ty::Vector(Scalar::I16, bytes / 2), Ty::words(bytes)]
        .into_iter()
        .chain((bytes == 8).then_some(Ty::I64));
    let refusal = |ty: Ty| {
        lowering.refusal(
            op.intrinsic,
            site.result(),
            &arguments(Val { ty, ..site[0] }, Val { ty, ..site[1] }),
        )
    };
    let ty = spellings
        .min_by_key(|&ty| refusal(ty).map(|error| error.code == codes::WRONG_SIGNATURE))
        .unwrap_or(own);
    let result = lowering.call(
        op.intrinsic,
        site.result(),
        &arguments(
            lowering.cast("bitcast", site[0], ty),
            lowering.cast("bitcast", site[1], ty),
        ),
    );
    if lowering.processor().matrix_ops().next().is_some()
        && !lowering.processor().matrix_ops().any(|known| known == op)
    {
        lowering.lacks(&format!("instruction `{}`", id(site)));
    }
    result
}
