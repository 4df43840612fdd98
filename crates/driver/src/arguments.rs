//! The arguments of a simulated kernel, as the command line spells them.

use std::fs;
use std::path::{Path, PathBuf};

use wavegate_diagnostic::Location;
use wavegate_sim::Argument;
use wavegate_table::types;

use crate::{Error, Result, write_file};

/// Arguments, and the arrays among them.
#[derive(Debug, Default)]
pub struct Arguments {
    /// One for each parameter.
    pub values: Vec<Argument>,
    /// The data of each array.
    pub arrays: Vec<Vec<u8>>,
    /// Each array's position among the arguments, its file and that file's header.
    files: Vec<(usize, PathBuf, Vec<u8>)>,
}

impl Arguments {
    /// Reads `null`, scalars such as `i32:7` and `f32:0.5`, and the paths of `.npy` files.
    pub fn read(given: &[PathBuf]) -> Result<Self> {
        let mut all = Self::default();
        for (position, path) in given.iter().enumerate() {
            let value = match path.to_str().and_then(scalar) {
                Some(scalar) => scalar?,
                None => {
                    let (header, data) = read_array(path)?;
                    all.files.push((position, path.clone(), header));
                    all.arrays.push(data);
                    Argument::Array(all.arrays.len() - 1)
                }
            };
            all.values.push(value);
        }
        Ok(all)
    }

    /// Writes array argument N to `folder/argN.npy`, with its dtype and shape, and returns the paths.
    pub fn write(&self, arrays: &[Vec<u8>], folder: &Path) -> Result<Vec<PathBuf>> {
        fs::create_dir_all(folder).map_err(|error| Error::write(folder, error))?;
        let paths: Vec<PathBuf> = self
            .files
            .iter()
            .map(|(position, ..)| folder.join(format!("arg{position}.npy")))
            .collect();
        for (path, (_, input, _)) in paths
            .iter()
            .flat_map(|path| self.files.iter().map(move |file| (path, file)))
        {
            crate::keep_apart(input, path)?;
        }
        for ((path, (.., header)), data) in paths.iter().zip(&self.files).zip(arrays) {
            write_file(path, &[header.as_slice(), data].concat())?;
        }
        Ok(paths)
    }
}

fn scalar(text: &str) -> Option<Result<Argument>> {
    if text.eq_ignore_ascii_case("null") {
        return Some(Ok(Argument::Null));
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
