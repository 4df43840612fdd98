//! What the two ends of a worker say to each other: a greeting, then length-prefixed messages.

use std::io::{self, Read, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Engine, Identity, Intrinsic, Job};

/// The first bytes that a worker sends. Nothing else is exchanged unless both ends have the same.
pub(crate) const GREETING: &str = concat!("wavegate worker ", env!("CARGO_PKG_VERSION"), "\n");

/// The first message to a worker, which it answers with its compiler's identity.
#[derive(Serialize, Deserialize)]
pub(crate) struct Setup {
    pub engine: Engine,
    pub processor_time: Duration,
    pub memory_bytes: u64,
    pub outlive_crashes: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum WorkerRequest {
    Compile(Job),
    Print(Vec<u8>),
    Intrinsics,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Ready(Identity),
    Compiled(Output),
    Printed(Result<String, String>),
    Intrinsics(Vec<Intrinsic>),
    /// The compiler cannot be loaded, or cannot do this.
    Unable(String),
    /// The compiler died with this status, and the worker lives on.
    Died(i32),
}

impl Reply {
    /// The shell status with which the compiler died, if it did.
    pub fn death(&self) -> Option<i32> {
        match self {
            Self::Died(exit) => Some(*exit),
            Self::Compiled(output) => output.died,
            _ => None,
        }
    }
}

/// What a compiler produced, before it is judged.
#[derive(Serialize, Deserialize, Default)]
pub(crate) struct Output {
    /// The parser's or the verifier's message, if it refused the module.
    pub refusal: Option<String>,
    /// The shell status of a compiler that is a program, and failed.
    pub died: Option<i32>,
    /// The back end's errors.
    pub errors: Vec<String>,
    /// The first instruction that does not decode.
    pub undecodable: Option<String>,
    pub object: Vec<u8>,
    pub assembly: Option<String>,
}

pub(crate) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = bincode::serialize(message).map_err(io::Error::other)?;
    to.write_all(&[&(body.len() as u64).to_le_bytes()[..], &body].concat())
}

pub(crate) fn receive<T: DeserializeOwned>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut body = Vec::new();
    from.take(u64::from_le_bytes(length))
        .read_to_end(&mut body)?;
    bincode::deserialize(&body).map_err(io::Error::other)
}
