//! Builds small HIP libraries with clang, for the tests of `inspect`.

use std::fs;
use std::process::Command;

use wavegate_testkit::program;

use crate::support::{Folder, finish};

/// What a HIP source needs of the runtime's headers.
const PRELUDE: &str = r#"
#define __global__ __attribute__((global))
#define TID __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
"#;

/// A template, so that every object that holds it repeats one kernel.
pub const SCALE: &str = "
template <class T> __global__ void scale(T *p) { p[TID] *= 2; }
template __global__ void scale(float *);
";

pub const SHIFT: &str = "__global__ void shift(int *p) { p[TID] += 1; }";

/// Two kernels that work on gfx942 alone, and one that does nothing anywhere.
pub const STUBBED: &str = "
__global__ void traps(int *p) {
#ifdef __gfx942__
    p[TID] = 1;
#else
    __builtin_trap();
#endif
}
__global__ void returns(int *p) {
#ifdef __gfx942__
    p[TID] = 2;
#endif
}
__global__ void idles() {}
";

impl Folder {
    /// Runs a program of LLVM 22 here.
    pub fn llvm(&self, command_line: &str) -> String {
        let mut words = command_line.split_whitespace();
        let name = format!("{}-22", words.next().unwrap());
        let mut command = Command::new(program(&name));
        let ran = finish(command.args(words).current_dir(self.path("")));
        assert_eq!(ran.exit, 0, "{ran:#?}");
        ran.out
    }

    /// Compiles `source` to `output`, which is a host object unless `flags` say otherwise.
    pub fn hip(&self, output: &str, source: &str, targets: &str, flags: &str) {
        self.write(&format!("{output}.hip"), format!("{PRELUDE}{source}"));
        let pic = if flags.contains("windows") {
            ""
        } else {
            "-fPIC"
        };
        self.llvm(&format!(
            "clang -nogpulib -nogpuinc -O2 {pic} --offload-arch={targets} {flags} \
             -c {output}.hip -o {output}"
        ));
    }

    /// Links a shared library of one object for each source and its targets.
    pub fn library(&self, name: &str, sources: &[(&str, &str)]) {
        let mut objects = String::new();
        for (index, (source, targets)) in sources.iter().enumerate() {
            let object = format!("{name}.{index}.o");
            let flags = ["", "--offload-compress"][index % 2];
            self.hip(&object, source, targets, flags);
            objects += &format!(" {object}");
        }
        self.llvm(&format!("ld.lld -shared -o {name} {objects}"));
    }

    /// Builds those sample libraries of `explain` and the manual that `arguments` name.
    pub fn build_sample_libraries(&self, arguments: &str) {
        const BOTH: &str = "gfx942,gfx1100";
        for name in arguments.split_whitespace() {
            match name {
                "libcomplete.so" => self.library(name, &[(SCALE, BOTH)]),
                "libgfx942-only.so" => self.library(name, &[(SCALE, "gfx942")]),
                "libpartial.so" => self.library(name, &[(SCALE, BOTH), (SHIFT, "gfx942")]),
                "libstubbed.so" => self.library(name, &[(STUBBED, BOTH)]),
                "libnewer-format.so" => {
                    self.library(name, &[(SCALE, BOTH), (SHIFT, BOTH)]);
                    let mut bytes = fs::read(self.path(name)).unwrap();
                    let start = bytes.windows(4).position(|magic| magic == b"CCOB");
                    let version = start.unwrap() + 4;
                    bytes[version] = 99;
                    self.write(name, bytes);
                }
                _ => {}
            }
        }
    }
}
