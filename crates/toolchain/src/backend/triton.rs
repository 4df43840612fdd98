//! Triton's code generator: a snapshot of LLVM behind four functions.
//!
//! It writes assembly and assembles it in a second step, whose success stands for decoding. It only
//! prints the back end's errors, where the judge finds them. It has no middle end to run.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;

use wavegate_gpu::Processor;

use super::{Backend, Identity, c_string};
use crate::Job;
use crate::protocol::Output;

type Text = *const c_char;

#[repr(C)]
struct Options {
    abi_version: u32,
    triple: Text,
    processor: Text,
    features: Text,
    abi: Text,
    flags: Text,
    disabled_passes: Text,
    fuse_floats: u8,
    disable_optimization: u8,
    canonicalize_gep: u8,
    dump_ir: u8,
    timing: u8,
}

mod api {
    use super::{Options, Text, c_int, c_void};

    type Out = *mut *mut c_void;

    crate::backend::c_functions!(Api {
        fn triton_amdgpu_compile(*const u8, usize, *const Options, Out, *mut usize, Out) -> c_int;
        fn triton_amdgpu_assemble(*const u8, usize, Text, Text, Text, Out, *mut usize, Out) -> c_int;
        fn triton_amdgpu_free(*mut c_void);
        fn triton_amdgpu_revision() -> Text;
    });
}

pub(super) struct Triton(api::Api);

impl Triton {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        api::Api::load(path).map(Self)
    }

    /// Runs one of the two steps, given the places for its result, the result's size and its error.
    fn step(
        &self,
        run: impl FnOnce(&mut *mut c_void, &mut usize, &mut *mut c_void) -> c_int,
    ) -> Result<Vec<u8>, String> {
        let mut result = null_mut();
        let mut size = 0;
        let mut error = null_mut();
        let status = run(&mut result, &mut size, &mut error);
        // SAFETY: the library set each pointer to a buffer of its own or left it null.
        unsafe {
            let outcome = match (status, result.is_null(), error.is_null()) {
                (0, false, _) => Ok(std::slice::from_raw_parts(result.cast(), size).to_vec()),
                (_, _, false) => Err(CStr::from_ptr(error.cast()).to_string_lossy().into_owned()),
                _ => Err(format!("the code generator returned status {status}")),
            };
            (self.0.triton_amdgpu_free)(result);
            (self.0.triton_amdgpu_free)(error);
            outcome
        }
    }
}

impl Backend for Triton {
    fn identity(&self) -> Identity {
        // SAFETY: the revision is a C string that lives as long as the library.
        let revision = unsafe { CStr::from_ptr((self.0.triton_amdgpu_revision)()) };
        Identity {
            major: None,
            rocm: None,
            build: revision.to_string_lossy().into_owned(),
        }
    }

    fn compile(&self, job: &Job) -> Result<Output, String> {
        let processor =
            Processor::from_name(&job.processor).ok_or("it does not know that processor")?;
        let (flags, features) = settings_as_flags(&job.features);
        let ir =
            c_string(&(with_triple(&job.ir, &processor.triple()).replace('\0', " ") + &flags))?;
        let strings = [
            c_string(&processor.triple())?,
            c_string(&job.processor)?,
            c_string(&features)?,
        ];
        let [triple, processor, features] = strings.each_ref().map(|text| text.as_ptr());
        let empty = c"".as_ptr();
        let options = Options {
            abi_version: 1,
            triple,
            processor,
            features,
            abi: empty,
            flags: empty,
            disabled_passes: empty,
            fuse_floats: 1,
            disable_optimization: (job.level == 0).into(),
            canonicalize_gep: 0,
            dump_ir: 0,
            timing: 0,
        };
        // SAFETY: the text comes with its length, and the strings outlive the call.
        let assembly = self.step(|result, size, error| unsafe {
            (self.0.triton_amdgpu_compile)(
                ir.as_ptr().cast(),
                ir.count_bytes(),
                &options,
                result,
                size,
                error,
            )
        });
        let assembly = match assembly {
            // The assembler reads one byte past the length, and wants a zero there.
            Ok(assembly) => c_string(&String::from_utf8_lossy(&assembly))?,
            Err(refusal) => {
                return Ok(Output {
                    refusal: Some(refusal),
                    ..Output::default()
                });
            }
        };
        let features = c_string(&assembler_features(&strings[2], &assembly))?;
        // SAFETY: as above.
        let object = self.step(|result, size, error| unsafe {
            let assemble = self.0.triton_amdgpu_assemble;
            assemble(
                assembly.as_ptr().cast(),
                assembly.count_bytes(),
                triple,
                processor,
                features.as_ptr(),
                result,
                size,
                error,
            )
        });
        let assembly = job
            .assembly
            .then(|| assembly.to_string_lossy().into_owned());
        Ok(match object {
            Ok(object) => Output {
                object,
                assembly,
                ..Output::default()
            },
            Err(error) => Output {
                errors: vec![error],
                ..Output::default()
            },
        })
    }
}

/// `features` with the wave size of `assembly`, which function attributes may have chosen.
///
/// The assembler has one subtarget for the whole file, and on RDNA takes wave32 unless told otherwise.
fn assembler_features(features: &CStr, assembly: &CStr) -> String {
    let features = features.to_string_lossy();
    let assembly = assembly.to_string_lossy();
    let is_wave64 = assembly.contains(".amdhsa_wavefront_size32 0");
    let mut list: Vec<&str> = features.split_terminator(',').collect();
    if is_wave64 {
        list.retain(|feature| !feature.contains("wavefrontsize"));
        list.push("+wavefrontsize64");
    }
    list.join(",")
}

/// This LLVM takes the settings of a target id as module flags. Returns those, and the other features.
fn settings_as_flags(features: &str) -> (String, String) {
    let (settings, others): (Vec<&str>, Vec<&str>) = features
        .split_terminator(',')
        .partition(|each| each.ends_with("xnack") || each.ends_with("sramecc"));
    let flag = |(node, setting): (u32, &str)| {
        let name = &setting[1..];
        let value = u8::from(setting.starts_with('+'));
        format!(
            "\n!llvm.module.flags = !{{!{node}}}\n!{node} = !{{i32 1, !\"amdgpu.{name}\", i32 {value}}}\n"
        )
    };
    (
        (999_999_990..).zip(settings).map(flag).collect(),
        others.join(","),
    )
}

/// `ir` under `triple`, with every line in its place. This LLVM takes a function's features from the triple.
fn with_triple(ir: &str, triple: &str) -> String {
    let other_lines = ir.split_inclusive('\n').map(|line| {
        if line.starts_with("target triple") {
            "\n"
        } else {
            line
        }
    });
    format!("target triple = \"{triple}\" ") + &other_lines.collect::<String>()
}
