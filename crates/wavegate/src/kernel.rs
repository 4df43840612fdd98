//! Builds kernels in the structured kernel IR, and lowers its text.
//!
//! Ops and types are named as in the text form; `docs/kernel-ops.md` lists them. [`crate::check`] and
//! [`crate::compile`] take the text that [`Builder::build`] gives.
//!
//! ```
//! use wavegate::Options;
//! use wavegate::kernel::{Builder, Route, lower};
//!
//! let options = Options::new().target("gfx942");
//! let mut k = Builder::new("sum", &[("max_workgroup_size", 64.into())], &options)?;
//! let out = k.param("out", "ptr<i32,global>", &[])?;
//! let id = k.op("gpu.thread_id", &[], &[], None)?[0];
//! let inside = k.begin_loop([0.into(), 10.into(), 3.into()], &[id.into()])?;
//! let next = k.op("arith.add", &[inside[1].into(), inside[0].into()], &[], None)?[0];
//! k.op("scf.yield", &[next.into()], &[], None)?;
//! let sum = k.end()?[0];
//! k.op("memref.global_store_typed", &[out.into(), id.into(), sum.into()], &[], None)?;
//! assert!(k.op("tile.permlanex16", &[id.into()], &[], None).is_err());
//!
//! let ir = lower(&k.build()?, Route::UnrolledLlvm, &options)?;
//! assert!(ir.contains("@sum") && !ir.contains("phi"));
//! # Ok::<(), wavegate::Error>(())
//! ```

use std::panic::Location;
use std::sync::atomic::{AtomicUsize, Ordering};

use wavegate_driver::lower::{self as job, refused};
use wavegate_kernel::{Argument, Attr, Attrs, KernelResult, Type};

use crate::{Error, Options};

/// A value of the kernel that one [`Builder`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    builder: usize,
    inner: wavegate_kernel::Value,
}

/// A [`Value`], or a number that becomes a constant of the type that the op expects.
#[derive(Clone, Copy, Debug)]
pub struct Operand(Option<usize>, Argument);

/// The value of an attribute: an integer, a float, a `bool`, text or a list of integers.
#[derive(Clone, Debug)]
pub struct Attribute(Attr);

macro_rules! conversions {
    ($($from:ty => $to:ty: |$given:ident| $made:expr;)*) => {
        $(impl From<$from> for $to {
            fn from($given: $from) -> Self {
                $made
            }
        })*
    };
}

conversions! {
    Value => Operand: |value| Self(Some(value.builder), value.inner.into());
    i64 => Operand: |number| Self(None, Argument::Int(number.into()));
    f64 => Operand: |number| Self(None, Argument::Float(number));
    i64 => Attribute: |number| Self(Attr::Int(number.into()));
    f64 => Attribute: |number| Self(Attr::Float(number));
    bool => Attribute: |value| Self(value.into());
    &str => Attribute: |text| Self(text.into());
    &[i64] => Attribute: |items| Self(Attr::List(items.iter().map(|&item| Attr::Int(item.into())).collect()));
}

fn attrs(given: &[(&str, Attribute)]) -> Attrs {
    given
        .iter()
        .map(|(name, value)| ((*name).to_owned(), value.0.clone()))
        .collect()
}

fn raised<T>(checked: KernelResult<T>) -> Result<T, Error> {
    checked.map_err(|fault| Error::new(refused(fault)))
}

/// A kernel in the making. Each method refuses what is wrong at once, at its caller's line.
pub struct Builder {
    number: usize,
    inner: wavegate_kernel::Builder,
}

impl Builder {
    /// Starts a kernel. If `options` name a target, an op that it lacks is refused too.
    pub fn new(
        name: &str,
        attributes: &[(&str, Attribute)],
        options: &Options,
    ) -> Result<Self, Error> {
        static BUILDERS: AtomicUsize = AtomicUsize::new(0);
        let inner = job::builder(name, attrs(attributes), &options.inner).map_err(Error::new)?;
        Ok(Self {
            number: BUILDERS.fetch_add(1, Ordering::Relaxed),
            inner,
        })
    }

    /// Adds a parameter of a type such as `ptr<f16,global>`.
    #[track_caller]
    pub fn param(
        &mut self,
        name: &str,
        ty: &str,
        attributes: &[(&str, Attribute)],
    ) -> Result<Value, Error> {
        self.step(&[], |inner, _| {
            Ok(vec![inner.param(
                name,
                Type::parse(ty),
                attrs(attributes),
            )?])
        })
        .map(|made| made[0])
    }

    /// Adds an op, and gives its results. `result` is its type, where the operands do not settle that.
    #[track_caller]
    pub fn op(
        &mut self,
        name: &str,
        operands: &[Operand],
        attributes: &[(&str, Attribute)],
        result: Option<&str>,
    ) -> Result<Vec<Value>, Error> {
        self.step(operands, |inner, arguments| {
            inner.op(name, arguments, attrs(attributes), result.map(Type::parse))
        })
    }

    /// Opens a loop from a lower bound to an upper one by a step. Gives its index, then its carried values.
    #[track_caller]
    pub fn begin_loop(
        &mut self,
        bounds: [Operand; 3],
        initial: &[Operand],
    ) -> Result<Vec<Value>, Error> {
        self.step(&[&bounds, initial].concat(), |inner, all| {
            inner.begin_loop([all[0], all[1], all[2]], &all[3..], false)
        })
    }

    /// Opens a branch with one half and no results.
    #[track_caller]
    pub fn begin_if(&mut self, condition: Value) -> Result<(), Error> {
        self.step(&[condition.into()], |inner, all| {
            inner.begin_if(all[0], false).map(|()| Vec::new())
        })
        .map(drop)
    }

    /// Opens a branch with two halves, each of which yields its results.
    #[track_caller]
    pub fn begin_if_else(&mut self, condition: Value) -> Result<(), Error> {
        self.step(&[condition.into()], |inner, all| {
            inner.begin_if(all[0], true).map(|()| Vec::new())
        })
        .map(drop)
    }

    /// Goes from the first half of a branch to the second.
    #[track_caller]
    pub fn otherwise(&mut self) -> Result<(), Error> {
        self.step(&[], |inner, _| inner.otherwise().map(|()| Vec::new()))
            .map(drop)
    }

    /// Closes the innermost loop or branch, and gives its results.
    #[track_caller]
    pub fn end(&mut self) -> Result<Vec<Value>, Error> {
        self.step(&[], |inner, _| inner.end())
    }

    /// The kernel's text.
    pub fn build(&self) -> Result<String, Error> {
        raised(self.inner.finish().map(ToString::to_string))
    }

    #[track_caller]
    fn step(
        &mut self,
        operands: &[Operand],
        work: impl FnOnce(
            &mut wavegate_kernel::Builder,
            &[Argument],
        ) -> KernelResult<Vec<wavegate_kernel::Value>>,
    ) -> Result<Vec<Value>, Error> {
        if operands
            .iter()
            .any(|operand| operand.0.is_some_and(|builder| builder != self.number))
        {
            return Err(Error::new(wavegate_driver::Error::Usage(
                "a value belongs to another builder".into(),
            )));
        }
        self.inner.at(Some(Location::caller().to_string()));
        let made = raised(work(
            &mut self.inner,
            &operands.iter().map(|operand| operand.1).collect::<Vec<_>>(),
        ))?;
        Ok(made
            .into_iter()
            .map(|inner| Value {
                builder: self.number,
                inner,
            })
            .collect())
    }
}

/// What [`lower`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// LLVM IR in which loops stay loops.
    Llvm,
    /// LLVM IR in which the body of each loop with constant bounds is repeated.
    UnrolledLlvm,
    /// HIP source.
    Hip,
}

/// Lowers kernel text for the one target of `options`.
///
/// # Errors
/// If the text is not well-formed, or [`crate::check`] finds an error in it.
pub fn lower(text: &str, route: Route, options: &Options) -> Result<String, Error> {
    let route = match route {
        Route::Llvm => job::Route::Looped,
        Route::UnrolledLlvm => job::Route::Unrolled,
        Route::Hip => job::Route::Hip,
    };
    job::lower(&options.host(), &options.input(text), &options.inner, route)
        .map(|lowered| lowered.text)
        .map_err(Error::new)
}
