//! The arguments of a simulated kernel, as the command line spells them.

use std::fs;
use std::path::{Path, PathBuf};

use wavegate_diagnostic::Location;
use wavegate_sim::{Allocation, Argument, Launch, Symbol};
use wavegate_table::types;

use crate::{Error, Result, write_file};

/// The largest nesting of `struct:(...)`.
const MAX_NESTING: usize = 32;

/// The contents of a `.npy` file.
#[derive(Debug)]
struct Array {
    path: PathBuf,
    header: Vec<u8>,
    data: Vec<u8>,
    /// What reports call it.
    name: String,
    /// The name under which it is written, without `.npy`.
    stem: String,
}

/// Arguments and variables, with their arrays.
#[derive(Debug, Default)]
pub struct Arguments {
    /// One for each parameter.
    values: Vec<Argument>,
    /// The arrays that the arguments point to.
    arrays: Vec<Array>,
    /// The contents of variables, each under the variable's name.
    variables: Vec<Array>,
}

impl Arguments {
    /// Reads `null`, scalars such as `i32:7`, structs such as `struct:(x.npy,f32:0.5)` and the paths of `.npy`
    /// files; and for variables, `NAME=FILE.npy`.
    pub fn read(arguments: &[PathBuf], variables: &[String]) -> Result<Self> {
        let mut all = Self::default();
        for (position, given) in arguments.iter().enumerate() {
            let value = all.argument(given, &[position])?;
            all.values.push(value);
        }
        for given in variables {
            let Some((name, path)) = given.split_once('=') else {
                return Err(Error::Usage(format!(
                    "`{given}` is not a variable like `gain=gain.npy`"
                )));
            };
            let stem = format!(
                "global.{}",
                name.replace(|each: char| !each.is_alphanumeric(), "_")
            );
            all.variables
                .push(Array::read(Path::new(path), name.into(), stem)?);
        }
        Ok(all)
    }

    /// `position` is the argument's, then the member's in each struct around it.
    fn argument(&mut self, given: &Path, position: &[usize]) -> Result<Argument> {
        let text = given.to_str().unwrap_or_default();
        if let Some(list) = text.strip_prefix("struct:") {
            let members = members(list).filter(|_| position.len() <= MAX_NESTING);
            let members = members.ok_or_else(|| {
                Error::Usage(format!(
                    "`{text}` is not a struct like `struct:(x.npy,i32:4)`"
                ))
            })?;
            let member =
                |(index, member)| self.argument(Path::new(member), &[position, &[index]].concat());
            return members
                .into_iter()
                .enumerate()
                .map(member)
                .collect::<Result<_>>()
                .map(Argument::Members);
        }
        if let Some(scalar) = scalar(text) {
            return scalar;
        }
        let number = itertools::join(position, ".");
        let array = Array::read(given, format!("argument {number}"), format!("arg{number}"))?;
        let address = array.data.as_ptr() as u64;
        self.arrays.push(array);
        Ok(Argument::Address(address))
    }

    /// Gives `launch` the arguments, the arrays and the variables.
    pub fn fill<'a>(&'a mut self, launch: &mut Launch<'a>) {
        launch.arguments.clone_from(&self.values);
        launch
            .memory
            .extend(self.arrays.iter_mut().map(Array::allocation));
        let symbol = |array: &'a mut Array| Symbol {
            name: array.name.clone(),
            contents: array.allocation(),
        };
        launch.symbols.extend(self.variables.iter_mut().map(symbol));
    }

    /// Writes array argument N to `folder/argN.npy`, the array that is its member M to `argN.M.npy`, and a
    /// variable to `global.NAME.npy`, each with its dtype and shape. Returns the paths.
    pub fn write(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(folder).map_err(|error| Error::write(folder, error))?;
        let arrays = || self.arrays.iter().chain(&self.variables);
        let paths: Vec<PathBuf> = arrays()
            .map(|array| folder.join(format!("{}.npy", array.stem)))
            .collect();
        for path in &paths {
            arrays().try_for_each(|array| crate::keep_apart(&array.path, path))?;
        }
        for (path, array) in paths.iter().zip(arrays()) {
            write_file(path, &[array.header.as_slice(), &array.data].concat())?;
        }
        Ok(paths)
    }
}

impl Array {
    fn read(path: &Path, name: String, stem: String) -> Result<Self> {
        let (header, mut data) = read_array(path)?;
        // Even an empty array needs an address of its own.
        data.reserve(usize::from(data.is_empty()));
        Ok(Self {
            path: path.into(),
            header,
            data,
            name,
            stem,
        })
    }

    fn allocation(&mut self) -> Allocation<'_> {
        Allocation::writable(&self.name, &mut self.data)
    }
}

/// The items of `(a,b,...)`, if its parentheses match.
fn members(list: &str) -> Option<Vec<&str>> {
    let inner = list.trim().strip_prefix('(')?.strip_suffix(')')?;
    let mut depth = 0;
    let is_separator = |each: char| {
        depth += i32::from(each == '(') - i32::from(each == ')');
        each == ',' && depth == 0
    };
    let items: Vec<&str> = inner.split(is_separator).map(str::trim).collect();
    (depth == 0 && !items.contains(&"")).then_some(items)
}

fn scalar(text: &str) -> Option<Result<Argument>> {
    if text.eq_ignore_ascii_case("null") {
        return Some(Ok(Argument::Address(0)));
    }
    let (ty, value) = text.split_once(':').filter(|_| !text.ends_with(".npy"))?;
    let ty = ty.to_ascii_lowercase().replace('u', "i");
    let integer = || {
        value.strip_prefix("0x").map_or_else(
            || value.parse().ok(),
            |digits| i128::from_str_radix(digits, 16).ok(),
        )
    };
    let read = match ty.as_str() {
        "f16" | "bf16" | "f32" | "f64" => value
            .parse()
            .ok()
            .map(|value| Argument::Float(value, Some(types::spell(&ty)))),
        _ => types::int_bits(&ty).and_then(|_| Some(Argument::Int(integer()?, Some(ty.clone())))),
    };
    Some(read.ok_or_else(|| {
        Error::Usage(format!(
            "`{text}` is not an argument like `x.npy`, `i32:7`, `f32:0.5` or `null`"
        ))
    }))
}

/// The header and the data of a `.npy` file.
fn read_array(path: &Path) -> Result<(Vec<u8>, Vec<u8>)> {
    let mut bytes = fs::read(path).map_err(|error| Error::read(path, error))?;
    let fault = |why: String| Error::input(Location::new(path.display().to_string(), 0, 0), why);
    let mut rest = bytes.as_slice();
    let header = npyz::NpyHeader::from_reader(&mut rest)
        .map_err(|error| fault(format!("this is not a NumPy array: {error}")))?;
    let size = header.shape().iter().try_fold(
        header.dtype().num_bytes().unwrap_or(0) as u64,
        |size, &length| size.checked_mul(length),
    );
    if size != Some(rest.len() as u64) {
        return Err(fault(format!(
            "this array's {} bytes of data do not fit its shape and dtype; it may be cut short",
            rest.len()
        )));
    } else if header.dtype().descr().contains('>') {
        return Err(fault("this array is big-endian, and a GPU is not".into()));
    }
    let data = bytes.split_off(bytes.len() - rest.len());
    Ok((bytes, data))
}
