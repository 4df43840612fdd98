//! The kernel builder and the lowerings. Python knows a value by its place in a list, and by its type's text.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::PyBool;
use wavegate_driver::lower::{self, Route, refused};
use wavegate_driver::{Error, Input};
use wavegate_kernel::{Argument, Attr, Attrs, KernelResult, Matrix, Type, Value};

use crate::job::{Source, Wanted, diagnostics, exception, run};

type Handle = (usize, String);
type Keywords<'py> = BTreeMap<String, Given<'py>>;

/// A value is a tuple of its place.
#[derive(FromPyObject)]
pub(crate) enum Operand {
    Value((usize,)),
    Int(i128),
    Float(f64),
}

#[derive(FromPyObject)]
pub(crate) enum Given<'py> {
    Bool(Bound<'py, PyBool>),
    Int(i128),
    Float(f64),
    Text(String),
    List(Vec<i128>),
}

fn attrs(keywords: Keywords) -> Attrs {
    let attr = |given| match given {
        Given::Bool(value) => Attr::Bool(value.is_true()),
        Given::Int(value) => Attr::Int(value),
        Given::Float(value) => Attr::Float(value),
        Given::Text(text) => Attr::Text(text),
        Given::List(items) => Attr::List(items.into_iter().map(Attr::Int).collect()),
    };
    keywords
        .into_iter()
        .map(|(name, given)| (name, attr(given)))
        .collect()
}

#[pyclass]
pub(crate) struct Builder {
    inner: wavegate_kernel::Builder,
    values: Vec<Value>,
}

fn raised<T>(py: Python, checked: KernelResult<T>) -> PyResult<T> {
    checked.map_err(|fault| exception(py, refused(fault)))
}

impl Builder {
    fn arguments(&self, operands: Vec<Operand>) -> Vec<Argument> {
        let argument = |operand| match operand {
            Operand::Value((index,)) => Argument::Value(self.values[index]),
            Operand::Int(number) => Argument::Int(number),
            Operand::Float(number) => Argument::Float(number),
        };
        operands.into_iter().map(argument).collect()
    }

    fn handles(
        &mut self,
        py: Python,
        made: KernelResult<impl IntoIterator<Item = Value>>,
    ) -> PyResult<Vec<Handle>> {
        let first = self.values.len();
        self.values.extend(raised(py, made)?);
        Ok((first..)
            .zip(&self.values[first..])
            .map(|(index, &value)| (index, self.inner.type_of(value).to_string()))
            .collect())
    }

    fn instruction(&self, py: Python, (element, size): (String, u32)) -> PyResult<Matrix> {
        raised(py, self.inner.matrix(&Type::parse(&element), size))
    }
}

#[pymethods]
impl Builder {
    #[new]
    fn new(py: Python, name: &str, keywords: Keywords, wanted: Wanted) -> PyResult<Self> {
        let inner = lower::builder(name, attrs(keywords), &wanted.options())
            .map_err(|error| exception(py, error))?;
        Ok(Self {
            inner,
            values: Vec::new(),
        })
    }

    fn at(&mut self, index: Option<String>) {
        self.inner.at(index);
    }

    fn param(
        &mut self,
        py: Python,
        name: &str,
        ty: &str,
        keywords: Keywords,
    ) -> PyResult<Vec<Handle>> {
        let made = self.inner.param(name, Type::parse(ty), attrs(keywords));
        self.handles(py, made.map(|value| [value]))
    }

    fn op(
        &mut self,
        py: Python,
        name: &str,
        operands: Vec<Operand>,
        keywords: Keywords,
        types: Vec<String>,
    ) -> PyResult<Vec<Handle>> {
        let types: Vec<Type> = types.iter().map(|ty| Type::parse(ty)).collect();
        let arguments = self.arguments(operands);
        let made = self
            .inner
            .op_with_results(name, &arguments, attrs(keywords), &types);
        self.handles(py, made)
    }

    fn begin_loop(
        &mut self,
        py: Python,
        bounds: [Operand; 3],
        initial: Vec<Operand>,
        unroll: bool,
    ) -> PyResult<Vec<Handle>> {
        let bounds = bounds.map(|bound| self.arguments(vec![bound])[0]);
        let made = self
            .inner
            .begin_loop(bounds, &self.arguments(initial), unroll);
        self.handles(py, made)
    }

    fn begin_if(&mut self, py: Python, condition: Operand, has_else: bool) -> PyResult<()> {
        raised(
            py,
            self.inner
                .begin_if(self.arguments(vec![condition])[0], has_else),
        )
    }

    fn otherwise(&mut self, py: Python) -> PyResult<()> {
        raised(py, self.inner.otherwise())
    }

    fn end(&mut self, py: Python) -> PyResult<Vec<Handle>> {
        let made = self.inner.end();
        self.handles(py, made)
    }

    fn abandon(&mut self) {
        self.inner.abandon();
    }

    fn text(&self, py: Python) -> PyResult<String> {
        raised(py, self.inner.finish().map(ToString::to_string))
    }

    fn wave(&self, py: Python) -> PyResult<u32> {
        raised(py, self.inner.wave())
    }

    /// The id, the shape, and the types of a lane's operand and result.
    fn matrix(
        &self,
        py: Python,
        choice: (String, u32),
    ) -> PyResult<(String, [u32; 3], String, String)> {
        let matrix @ Matrix(op) = self.instruction(py, choice)?;
        Ok((
            matrix.id(),
            [op.m, op.n, op.k],
            matrix.operand_type().to_string(),
            matrix.result_type().to_string(),
        ))
    }

    /// The position of a lane's operand, or of element `index` of its result.
    fn position(
        &mut self,
        py: Python,
        choice: (String, u32),
        lane: (usize,),
        index: Option<u32>,
    ) -> PyResult<Vec<Handle>> {
        let matrix = self.instruction(py, choice)?;
        let lane = self.values[lane.0];
        let made = match index {
            Some(index) => self.inner.result_position(matrix, lane, index),
            None => self.inner.operand_position(matrix, lane),
        };
        self.handles(py, made)
    }
}

/// The text, and the warnings.
#[pyfunction]
pub(crate) fn lower_kernel(
    py: Python,
    source: Source,
    wanted: Wanted,
    to: String,
    unroll: bool,
) -> PyResult<(String, Py<PyAny>)> {
    let (text, found) = run(py, move |host| {
        let input = match source {
            Source::Text(name, text) => Input::from_text(name, text),
            Source::Path(path) => Input::read(&path)?,
        };
        let route = match (to.as_str(), unroll) {
            ("llvm", false) => Route::Looped,
            ("llvm", true) => Route::Unrolled,
            ("hip", false) => Route::Hip,
            ("kernel", false) => return Ok((lower::rewrite(&input)?, Vec::new())),
            _ => {
                return Err(Error::Usage(
                    "`to` is llvm, hip or kernel, and `unroll` goes with llvm".into(),
                ));
            }
        };
        lower::lower(host, &input, &wanted.options(), route)
            .map(|lowered| (lowered.text, lowered.diagnostics))
    })?;
    Ok((text, diagnostics(py, &found)?))
}
