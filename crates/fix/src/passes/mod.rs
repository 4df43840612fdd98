//! The passes over a module whose assembly has been lifted. They share one set of edits, and a call that
//! one has replaced or refused is left alone by the later ones.

mod allowed;
mod attributes;
mod copy;
mod cover;
mod descriptor;
mod operations;
mod permute;
mod policy;
mod routes;
mod waits;
mod wave;

use wavegate_ir::Module;

use crate::proof::Proof;
use crate::rewriter::Rewriter;
use crate::{Fixed, Port, Refusal};

pub(crate) fn run(module: &Module, mut port: Port) -> Result<Fixed, Refusal> {
    let info = port.analyse(module)?;
    let mut proof = Proof::new(&info, port.copy_wave());
    let choice = wave::choose(&mut proof, &port);
    port.running = choice.wave;

    let mut rewriter = Rewriter::new(&info, port, proof);
    choice.report(&mut rewriter);
    let copies = copy::rewrite(&mut rewriter);
    waits::translate(&mut rewriter, &copies);
    cover::add_waits(&mut rewriter, &copies);
    descriptor::translate(&mut rewriter);
    operations::replace(&mut rewriter);
    policy::translate(&mut rewriter);
    allowed::refuse_the_rest(&mut rewriter);
    attributes::retarget(&mut rewriter);
    rewriter.finish()
}
