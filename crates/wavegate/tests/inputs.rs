//! HIP, bitcode and MLIR, and the device libraries as clang links them.

use wavegate_testkit::{case_path, program, repository, triton_amd_dir};

use crate::support::{Folder, finish, tool};

#[test]
fn hip_goes_through_clang_with_the_users_flags() {
    let folder = Folder::new();
    folder
        .run_on(
            "check -t gfx1151,gfx942 --format concise",
            repository().join("examples/tile.hip"),
        )
        .says(1, "tile.hip:11:3: error");
    folder.write(
        "k.hip",
        "extern \"C\" __attribute__((global)) void k(double *p) {\n  *p = F(*p);\n}\n",
    );
    folder
        .run("check k.hip -t gfx942 --llvm 22 -- -DF=__builtin_sin")
        .says(1, "k.hip:2:8");
    folder
        .run("compile k.hip -t gfx942 -o out -- -DF=__builtin_sqrt")
        .says(0, "compiled for gfx942");
    folder
        .run("check k.hip -t gfx942")
        .says(2, "undeclared identifier");
    finish(folder.command("check k.hip -t gfx942").env("PATH", "")).says(2, "needs `clang`");
}

#[test]
fn bitcode_is_read_through_a_library() {
    let folder = Folder::new();
    tool(
        program("llvm-as-19"),
        [case_path("mfma_f16.ll"), "-o".into(), folder.path("k.bc")],
    );
    folder
        .run("check k.bc -t gfx1100")
        .says(1, "llvm.amdgcn.mfma.f32.16x16x16f16");
    folder
        .run("repro k.bc -t gfx90a")
        .says(0, "compiler_failure=false");
    finish(folder.command("check k.bc -t gfx942").env("PATH", "")).says(2, "needs `llvm-dis`");
    folder.write(
        "cut.bc",
        &std::fs::read(folder.path("k.bc")).unwrap()[..200],
    );
    folder.run("check cut.bc -t gfx942").says(2, "bitcode");
}

#[test]
fn mlir_brings_its_own_target() {
    let folder = Folder::new();
    let text = r#"module attributes {gpu.container_module} {
  gpu.module @kernels [#rocdl.target<chip = "gfx1100">] {
    llvm.func @k(%p: !llvm.ptr<1>, %t: !llvm.ptr<3>) attributes {gpu.kernel, rocdl.kernel} {
      rocdl.global.load.lds %p, %t, 4, 0, 0 loc("mine.py":12:5)
      llvm.return
    } loc("mine.py":10:1)
  }
}
"#;
    folder.write("k.mlir", text);
    for python in [wavegate_testkit::python(), "/bin/false".into()] {
        finish(
            folder
                .command("check k.mlir --format concise")
                .env("WAVEGATE_PYTHON", python),
        )
        .says(1, "mine.py:12:5: error[unsupported-op]: gfx1100");
    }
    assert_eq!(folder.run("check k.mlir -t gfx942").exit, 0);
}

#[test]
fn the_device_libraries_draw_no_error_once_linked() {
    let folder = Folder::new();
    let libraries = triton_amd_dir().join("lib");
    let listing = ["ocml.bc", "ockl.bc"]
        .map(|name| {
            tool(
                program("llvm-dis-22"),
                [libraries.join(name), "-o".into(), "-".into()],
            )
        })
        .concat();
    let mut text = String::from("target triple = \"amdgcn-amd-amdhsa\"\n");
    let mut body = String::new();
    for (head, rest) in listing
        .lines()
        .filter(|line| line.starts_with("define "))
        .filter_map(|line| line.split_once(" @__oc"))
    {
        let (name, parameters) = rest.split_once('(').unwrap();
        let scalar = |text: &str| {
            text.split(' ')
                .find(|word| ["half", "float", "double", "i32", "i64"].contains(word))
                .map(str::to_owned)
        };
        let types: Option<Vec<_>> = parameters
            .split(") ")
            .next()
            .unwrap()
            .split_terminator(", ")
            .map(|each| scalar(each).filter(|_| !each.contains(['<', '('])))
            .collect();
        let (Some(result), Some(types), false) = (
            scalar(head),
            types,
            head.contains(['<', '{']) || name.contains("priv_"),
        ) else {
            continue;
        };
        text += &format!("declare {result} @__oc{name}({})\n", types.join(", "));
        let loads: String = types
            .iter()
            .enumerate()
            .map(|(at, ty)| format!("%{name}{at} = load volatile {ty}, ptr %p\n"))
            .collect();
        let arguments: Vec<_> = types
            .iter()
            .enumerate()
            .map(|(at, ty)| format!("{ty} %{name}{at}"))
            .collect();
        body += &format!(
            "{loads}%r{name} = call {result} @__oc{name}({})\nstore volatile {result} %r{name}, ptr %p\n",
            arguments.join(", ")
        );
    }
    // These call ops that only some targets have, whatever the caller's target.
    let is_portable = |line: &&str| {
        !["dot", "cyclectr", "native_", "steadyctr"]
            .iter()
            .any(|part| line.contains(part))
    };
    let body: String = body
        .lines()
        .filter(is_portable)
        .flat_map(|line| [line, "\n"])
        .collect();
    assert!(body.matches("= call").count() > 400);
    for (target, version, wave64) in [("gfx942", 9402, 1), ("gfx1100", 11000, 0)] {
        let flags = [
            ("wavefrontsize64", wave64),
            ("daz_opt", 0),
            ("finite_only_opt", 0),
            ("unsafe_math_opt", 0),
            ("correctly_rounded_sqrt32", 1),
        ];
        let constants = (flags
            .map(|(name, value)| (name, "i8", value))
            .into_iter()
            .chain([("ISA_version", "i32", version), ("ABI_version", "i32", 500)]))
        .map(|(name, ty, value)| {
            format!("@__oclc_{name} = linkonce_odr addrspace(4) constant {ty} {value}\n")
        });
        folder.write(
            "k.ll",
            format!(
                "{text}{}define amdgpu_kernel void @k(ptr %p) {{\n{body}ret void\n}}\n",
                constants.collect::<String>()
            ),
        );
        let link = ["ocml.bc", "ockl.bc"]
            .map(|name| format!("-mlink-builtin-bitcode {}", libraries.join(name).display()))
            .join(" ");
        let flags = format!(
            "-cc1 -triple amdgcn-amd-amdhsa -target-cpu {target} -w -O2 -emit-llvm {link} -o"
        );
        tool(
            program("clang-22"),
            flags
                .split(' ')
                .map(Into::into)
                .chain([folder.path("linked.ll"), folder.path("k.ll")]),
        );
        let ran = folder.run(&format!(
            "check linked.ll -t {target} --llvm 22 --format json"
        ));
        // The libraries call constrained float intrinsics, which are not measured.
        assert!(
            ran.exit == 0 && ran.codes().iter().all(|code| code == "unmeasured"),
            "{ran:?}"
        );
    }
}
