//! The compilers of this machine, and the one that a name or a path means.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::locate::{self, entries, file_name, in_folder, library_in, program_in};
use crate::{Engine, Error, rocm};

const TRITON_LIBRARY: &str = "libtriton_amd_codegen.so";
const TRITON_BACKEND: &str = "triton/backends/amd";
/// The oldest LLVM that is listed.
const OLDEST_MAJOR: u32 = 18;

/// A compiler and the installation that it belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Toolchain {
    /// What `--toolchain` calls it: a name, or the path as given.
    pub name: String,
    /// How its compiler is reached.
    pub engine: Engine,
    root: PathBuf,
}

impl Toolchain {
    /// One of its own programs, such as `clang` or `llvm-reduce`.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let compiler = self.engine.path();
        let is_program = matches!(self.engine, Engine::Llc(_) | Engine::Clang(_));
        if is_program && file_name(compiler).contains(name) {
            return Some(compiler.to_owned());
        }
        program_in(name, &self.root)
    }

    /// The installation at `root`, reached through its library if it has one: that spares a process a job.
    fn in_folder(name: impl Into<String>, root: &Path) -> Option<Self> {
        let engine = (library_in(root).map(Engine::Library))
            .or_else(|| program_in("clang", root).map(Engine::Clang))
            .or_else(|| program_in("llc", root).map(Engine::Llc))
            .or_else(|| in_folder(TRITON_LIBRARY, root).map(Engine::Triton))?;
        Some(Self {
            name: name.into(),
            engine,
            root: root.to_owned(),
        })
    }

    fn of_file(name: impl Into<String>, file: &Path) -> Option<Self> {
        let real = fs::canonicalize(file).ok()?;
        let called = file_name(file);
        let engine = match called {
            TRITON_LIBRARY => Engine::Triton,
            _ if locate::is_library(file) || called.contains(".so") => Engine::Library,
            _ if called.contains("clang") => Engine::Clang,
            _ => Engine::Llc,
        };
        let folder = real.parent()?;
        let is_part = ["bin", "lib", "lib64"].contains(&file_name(folder));
        let root = folder
            .parent()
            .filter(|_| is_part)
            .unwrap_or(folder)
            .to_owned();
        // A program may act on the name by which it is called, so its link is not followed.
        Some(Self {
            name: name.into(),
            engine: engine(std::path::absolute(file).ok()?),
            root,
        })
    }
}

/// Searches this machine. What takes a process to learn is learnt once, and only when needed.
#[derive(Debug, Default)]
pub struct Finder {
    python: Option<PathBuf>,
    packages: OnceCell<Vec<PathBuf>>,
    sysroot: OnceCell<Option<PathBuf>>,
}

impl Finder {
    /// A finder that looks among the packages of `python`, or of the default Python.
    pub fn new(python: Option<PathBuf>) -> Self {
        Self {
            python,
            ..Self::default()
        }
    }

    /// Every compiler, in the order of preference.
    pub fn all(&self) -> Vec<Toolchain> {
        let others = [conda(), self.rust(), self.triton()].into_iter().flatten();
        self.rocm()
            .into_iter()
            .chain(versioned())
            .chain(others)
            .collect()
    }

    /// The compiler that `given`, a name or a path, means.
    pub fn select(&self, given: &str) -> Result<Toolchain, Error> {
        let named = match given.to_ascii_lowercase().as_str() {
            "rocm" => self.rocm(),
            "conda" => conda(),
            "rust" => self.rust(),
            "triton" => self.triton(),
            name => versioned()
                .into_iter()
                .find(|toolchain| toolchain.name == name),
        };
        let path = Path::new(given);
        let at_path = || match path.is_dir() {
            true => Toolchain::in_folder(given, path),
            false => Toolchain::of_file(given, path)
                .or_else(|| Toolchain::of_file(given, &locate::on_path(given)?)),
        };
        named.or_else(at_path).ok_or_else(|| Error::NotFound {
            given: given.to_owned(),
            known: self
                .all()
                .into_iter()
                .map(|toolchain| toolchain.name)
                .collect(),
        })
    }

    /// The command that links objects of `toolchain`: its own `ld.lld`, else the newest that there is.
    pub fn linker(&self, toolchain: &Toolchain) -> Option<PathBuf> {
        let in_sysroot = || {
            let mut hosts = entries(&self.sysroot()?.join("lib/rustlib"));
            hosts.find_map(|host| in_folder("rust-lld", &host.join("bin")))
        };
        (toolchain.program("ld.lld"))
            .or_else(|| program_in("ld.lld", &locate::rocm_folder()?))
            .or_else(in_sysroot)
            .or_else(|| Some(locate::numbered_on_path("ld.lld").into_iter().next()?.1))
            .or_else(|| locate::on_path("ld.lld"))
    }

    /// The bitcode of ROCm's device libraries `ocml` and `ockl`, if they can be found.
    pub fn device_libraries(&self, toolchain: &Toolchain) -> Option<Vec<PathBuf>> {
        let both = |folder: PathBuf| {
            let files = ["ocml.bc", "ockl.bc"].iter();
            files.map(|name| in_folder(name, &folder)).collect()
        };
        let in_root = |root: &Path| {
            locate::device_library_folders(root)
                .into_iter()
                .find_map(both)
        };
        // Triton's are newer than those that a distribution keeps.
        (env::var_os("HIP_DEVICE_LIB_PATH").and_then(|named| both(named.into())))
            .or_else(|| in_root(&toolchain.root))
            .or_else(|| in_root(&locate::rocm_folder()?))
            .or_else(|| both(self.triton_backend()?.join("lib")))
            .or_else(|| self.rocm_roots().iter().find_map(|root| in_root(root)))
    }

    /// The folders in which a part of ROCm may be installed, in the order of preference: `HIP_PATH`,
    /// `ROCM_PATH` or `/opt/rocm`, the wheels, the conda environment, `/opt/rocm-N`, and the system's own.
    pub fn rocm_roots(&self) -> Vec<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let mut roots = Vec::from_iter(variable("HIP_PATH").map(PathBuf::from));
        roots.extend(locate::rocm_folder());
        for packages in self.packages() {
            roots.extend(rocm::SDK_FOLDERS.map(|name| packages.join(name)));
        }
        roots.extend(variable("CONDA_PREFIX").map(PathBuf::from));
        let mut versioned: Vec<PathBuf> = entries(Path::new("/opt")).collect();
        versioned.retain(|folder| file_name(folder).starts_with("rocm-"));
        versioned.sort();
        roots.extend(versioned.into_iter().rev());
        roots.extend(["/usr/local", "/usr"].map(PathBuf::from));
        roots
    }

    /// Triton's AMD back end, which carries device libraries and a part of HIP's headers.
    pub fn triton_backend(&self) -> Option<PathBuf> {
        let mut folders = self.packages().iter().map(|each| each.join(TRITON_BACKEND));
        folders.find(|folder| folder.is_dir())
    }

    /// ROCm's compiler, installed, in its wheels, or in its Python bindings.
    pub fn rocm(&self) -> Option<Toolchain> {
        let in_wheels = || {
            let mut roots = self
                .packages()
                .iter()
                .flat_map(|packages| rocm::SDK_FOLDERS.map(|name| packages.join(name)));
            roots.find_map(|root| Toolchain::in_folder("rocm", &root))
        };
        let in_bindings = || {
            let mut folders = self.packages().iter();
            let library = folders.find_map(|packages| in_folder(rocm::PYTHON_LIBRARY, packages))?;
            Toolchain::of_file("rocm", &library)
        };
        locate::rocm_folder()
            .and_then(|root| Toolchain::in_folder("rocm", &root))
            .or_else(in_wheels)
            .or_else(in_bindings)
    }

    fn rust(&self) -> Option<Toolchain> {
        let root = self.sysroot()?;
        Some(Toolchain {
            name: "rust".into(),
            engine: Engine::Library(library_in(root)?),
            root: root.clone(),
        })
    }

    fn triton(&self) -> Option<Toolchain> {
        let mut folders = self
            .packages()
            .iter()
            .map(|packages| packages.join(TRITON_BACKEND).join("lib"));
        Toolchain::of_file(
            "triton",
            &folders.find_map(|folder| in_folder(TRITON_LIBRARY, &folder))?,
        )
    }

    fn sysroot(&self) -> Option<&PathBuf> {
        self.sysroot
            .get_or_init(|| {
                locate::paths_printed_by("rustc".as_ref(), &["--print", "sysroot"]).pop()
            })
            .as_ref()
    }

    fn packages(&self) -> &[PathBuf] {
        self.packages.get_or_init(|| {
            let python = self.python.clone().or_else(locate::default_python);
            let script = ["-c", "import sys; print(*sys.path, sep='\\n')"];
            python.map_or_else(Vec::new, |python| {
                locate::paths_printed_by(&python, &script)
            })
        })
    }
}

/// `llvm-N` for each `llc-N` or `clang-N` on `PATH`, from the newest down, then `llvm` for the plain ones.
fn versioned() -> Vec<Toolchain> {
    let mut programs: Vec<_> = ["clang", "llc"]
        .into_iter()
        .flat_map(locate::numbered_on_path)
        .collect();
    programs.retain(|&(major, _)| major >= OLDEST_MAJOR);
    programs.sort_by_key(|&(major, _)| Reverse(major));
    programs.dedup_by_key(|(major, _)| *major);
    let plain = ["llc", "clang"]
        .into_iter()
        .find_map(locate::on_path)
        .map(|program| ("llvm".to_owned(), program));
    let mut found: Vec<Toolchain> = Vec::new();
    for (name, program) in programs
        .into_iter()
        .map(|(major, file)| (format!("llvm-{major}"), file))
        .chain(plain)
    {
        let Some(mut toolchain) = Toolchain::of_file(name, &program) else {
            continue;
        };
        // A shared prefix such as `/usr` may hold the library of another version.
        let major = toolchain.name.strip_prefix("llvm-").unwrap_or_default();
        if let Some(library) =
            library_in(&toolchain.root).filter(|library| file_name(library).contains(major))
        {
            toolchain.engine = Engine::Library(library);
        }
        if toolchain.name != "llvm" || found.iter().all(|other| other.root != toolchain.root) {
            found.push(toolchain);
        }
    }
    found
}

fn conda() -> Option<Toolchain> {
    Toolchain::in_folder("conda", Path::new(&env::var_os("CONDA_PREFIX")?))
}
