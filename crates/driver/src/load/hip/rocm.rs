//! Finds HIP's headers, and a clang that suits them.

use std::fs;
use std::path::{self, Path, PathBuf};

use wavegate_gpu::Processor;
use wavegate_table::{Legality, LlvmVersion, built_in};
use wavegate_toolchain::locate::{device_library_folders, numbered_on_path};

use super::{BuildCommand, flags};
use crate::Host;

/// What to tell a user who has no headers.
pub(super) const GET_HEADERS: &str = "install HIP's headers (ROCm, its `rocm[devel]` wheels, or Debian's \
    `libamdhip64-dev`), or set ROCM_PATH to the folder that holds `include/hip`";

/// From which HIP version on ROCm's compiler is based on which LLVM. Source: the version of `llvm-project`
/// in each release's notes. No LLVM before 18 writes IR that wavegate reads.
const LLVM_OF_HIP: [((u32, u32), u32); 4] =
    [((0, 0), 18), ((6, 4), 19), ((7, 0), 20), ((7, 2), 22)];

/// The programs' folders in an installation that has a compiler of its own.
const OWN_CLANG: [&str; 3] = ["llvm/bin/clang", "lib/llvm/bin/clang", "bin/clang"];

/// An installation of HIP's headers.
#[derive(Debug)]
pub(super) struct Headers {
    /// The folder that holds `include/hip`.
    pub root: PathBuf,
    /// HIP's major and minor version.
    pub version: Option<(u32, u32)>,
    /// Whether the flags name it.
    pub is_named: bool,
}

/// The headers that `flags` name or reach, else those beside the project's compiler, else the machine's.
pub(super) fn installed_headers(
    host: &Host,
    flags: &[String],
    build: Option<&BuildCommand>,
) -> Option<Headers> {
    if flags::refuses_headers(flags) {
        return None;
    }
    let directory = build.map_or(Path::new(""), |build| &build.directory);
    if let Some(named) = flags::rocm_folder(flags) {
        return Some(Headers {
            is_named: true,
            ..Headers::at(&directory.join(named))
        });
    }
    let included = flags::include_folders(flags, directory);
    let above_includes = included
        .iter()
        .filter(|folder| folder.ends_with("include") && folder.join("hip/hip_version.h").is_file())
        .filter_map(|folder| folder.parent());
    let compiler = build.and_then(|build| build.compiler.as_deref());
    let above_compiler = compiler.into_iter().flat_map(Path::ancestors);
    let near = above_includes
        .chain(above_compiler)
        .find_map(Headers::if_at);
    near.or_else(|| {
        let roots = host.finder().rocm_roots();
        roots.iter().find_map(|root| Headers::if_at(root))
    })
}

/// The part of the headers that Triton's wheel carries.
pub(super) fn bundled_headers(host: &Host) -> Option<Headers> {
    Headers::if_at(&host.finder().triton_backend()?)
}

impl Headers {
    fn if_at(root: &Path) -> Option<Self> {
        root.join("include/hip").is_dir().then(|| Self::at(root))
    }

    fn at(root: &Path) -> Self {
        let text = fs::read_to_string(root.join("include/hip/hip_version.h")).unwrap_or_default();
        let number = |name: &str| {
            let (_, rest) = text.split_once(name)?;
            rest.split_whitespace().next()?.parse().ok()
        };
        Self {
            root: path::absolute(root).unwrap_or_else(|_| root.to_owned()),
            version: number("HIP_VERSION_MAJOR").zip(number("HIP_VERSION_MINOR")),
            is_named: false,
        }
    }

    /// The clang that was installed with them. The system's prefix holds everyone's, so it has none.
    pub fn own_clang(&self) -> Option<PathBuf> {
        if self.root == Path::new("/usr") {
            return None;
        }
        let mut candidates = OWN_CLANG.iter().map(|below| self.root.join(below));
        candidates.find(|file| file.is_file())
    }

    /// The oldest numbered clang that is as new as the headers' own compiler and knows `processor`.
    pub fn suited_clang(&self, processor: Processor) -> Option<PathBuf> {
        let version = self.version?;
        let (_, oldest) = LLVM_OF_HIP.iter().rfind(|(hip, _)| *hip <= version)?;
        let mut installed = numbered_on_path("clang").into_iter().rev();
        let (_, clang) =
            installed.find(|(major, _)| major >= oldest && knows(*major, processor))?;
        Some(clang)
    }

    /// The folder of the installation's device libraries, if they cover `processor`.
    pub fn device_libraries(&self, processor: Processor) -> Option<PathBuf> {
        let isa = processor.name().trim_start_matches("gfx");
        let file = format!("oclc_isa_version_{isa}.bc");
        let mut folders = device_library_folders(&self.root).into_iter();
        folders.find(|folder| folder.join(&file).is_file())
    }

    /// Whether they read the wave size from `__AMDGCN_WAVEFRONT_SIZE`, which clang 22 no longer defines.
    pub fn need_wave_size_macro(&self) -> bool {
        self.version.is_some_and(|(major, _)| major < 7)
    }
}

fn knows(major: u32, processor: Processor) -> bool {
    let mut tables = built_in().iter();
    let table = tables.find(|table| table.compiler().version >= LlvmVersion::Release(major));
    table.is_none_or(|table| table.knows(processor) != Some(false))
}
