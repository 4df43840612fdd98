//! One clang, set up to make the device IR of one source for one target.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use wavegate_gpu::{Target, Wave};

use super::cache::Cache;
use super::rocm::Headers;
use super::{HipSource, flags};
use crate::load::tools;
use crate::{Error, Host, Options, Result, is_standard_stream};

/// The device code as IR text with line tables, optimised as `hipcc` does. The user's flags follow, and win.
const DEFAULT_FLAGS: &str = "--cuda-device-only -S -emit-llvm -O3 -gline-tables-only -w";
/// These come last, since wavegate reads what they shape.
const FIXED_FLAGS: &str = "-fno-crash-diagnostics -fno-color-diagnostics -fno-caret-diagnostics \
    -fdiagnostics-show-category=name -fmessage-length=0 -ferror-limit=100 -o - -x hip";

/// What clang and LLVM print before a flag that they lack.
const UNKNOWN_FLAG: [&str; 4] = [
    "error: unknown argument: '",
    "error: unknown argument '",
    "error: unsupported option '",
    "Unknown command line argument '",
];
/// How often clang is run again without such flags. LLVM names only one of its own at a time.
const MAX_FLAG_RETRIES: usize = 8;

/// What a run of clang gave.
#[derive(Clone, Debug)]
pub(super) enum Outcome {
    Ir(String),
    /// What it printed as it failed.
    Errors(String),
}

/// What a run adds to the source's own command.
#[derive(Default)]
pub(super) struct Extra<'e> {
    pub flags: &'e [&'e str],
    /// Text that is included before the source.
    pub prelude: &'e str,
}

pub(super) struct Clang<'s> {
    pub source: &'s HipSource,
    pub target: Target,
    pub program: PathBuf,
    /// The folder of the HIP headers that it uses.
    pub headers: Option<PathBuf>,
    own_flags: Vec<String>,
    user_flags: Vec<String>,
}

impl<'s> Clang<'s> {
    pub fn new(
        host: &Host,
        source: &'s HipSource,
        target: Target,
        options: &Options,
        headers: Option<&Headers>,
        user_flags: &[String],
    ) -> Result<Self> {
        let program = choose_program(host, source, target, options, headers)?;
        let mut user_flags = user_flags.to_vec();
        user_flags.retain(|flag| !flags::is_architecture(flag));
        user_flags.extend(match options.parsed_wave()? {
            Some(Wave::W64) => Some("-mwavefrontsize64".into()),
            Some(Wave::W32) => Some("-mno-wavefrontsize64".into()),
            None => None,
        });
        let mut own_flags = vec![format!("--offload-arch={target}")];
        match headers {
            Some(headers) => own_flags.extend(header_flags(headers, target, &user_flags)),
            None => own_flags.push("-nogpuinc".into()),
        }
        if !flags::names_device_libraries(&user_flags) {
            own_flags.push(library_flag(headers, &program, target));
        }
        Ok(Self {
            source,
            target,
            program,
            headers: headers.map(|headers| headers.root.clone()),
            own_flags,
            user_flags,
        })
    }

    /// The folder in which it runs, if not this one.
    pub fn directory(&self) -> Option<&Path> {
        Some(&self.source.build.as_ref()?.directory)
    }

    /// Runs clang. A project's flags were meant for the project's compiler, so those that this one lacks
    /// are dropped, for this run and for all later ones.
    pub fn run_with_known_flags(&mut self) -> Result<Outcome> {
        for _ in 0..MAX_FLAG_RETRIES {
            let outcome = self.run(&Extra::default())?;
            let Outcome::Errors(errors) = &outcome else {
                return Ok(outcome);
            };
            if !self.drop_unknown_flags(errors) {
                return Ok(outcome);
            }
        }
        self.run(&Extra::default())
    }

    /// Returns whether `errors` named any flag of the project.
    fn drop_unknown_flags(&mut self, errors: &str) -> bool {
        let Some(build) = &self.source.build else {
            return false;
        };
        let before = self.user_flags.len();
        for flag in errors.lines().filter_map(unknown_flag) {
            if !build.flags.iter().any(|own| own == flag) {
                continue;
            }
            while let Some(at) = self.user_flags.iter().position(|own| own == flag) {
                let is_forwarded = at > 0 && flags::is_forwarding(&self.user_flags[at - 1]);
                self.user_flags.drain(at - usize::from(is_forwarded)..=at);
            }
        }
        self.user_flags.len() < before
    }

    /// Runs clang, unless the cache holds the outcome of the same run on the same files.
    pub fn run(&self, extra: &Extra) -> Result<Outcome> {
        let arguments = self.arguments(extra);
        let cache = self.cache(&arguments, extra);
        if let Some(outcome) = cache.as_ref().and_then(Cache::load) {
            return Ok(outcome);
        }
        let unwritable = |error| Error::write(&std::env::temp_dir(), error);
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        let scratch_folder = path::absolute(scratch.path()).map_err(unwritable)?;
        let mut command = self
            .command(&arguments, extra.prelude, &scratch_folder)
            .map_err(unwritable)?;
        let printed = tools::run(&mut command, &self.source.bytes)?;
        // A crash may be the machine's fault, and a header that is missing is in no list of what was read.
        let is_repeatable =
            matches!(printed.status, Some(0 | 1)) && !printed.errors.contains("fatal error: ");
        let outcome = match printed.output {
            Some(ir) => Outcome::Ir(ir),
            None => Outcome::Errors(printed.errors),
        };
        if let Some(cache) = cache
            && is_repeatable
            && let Some(headers) = included_headers(&scratch_folder)
        {
            cache.store(&headers, &outcome);
        }
        Ok(outcome)
    }

    fn arguments(&self, extra: &Extra) -> Vec<OsString> {
        let mut words: Vec<&str> = DEFAULT_FLAGS.split_whitespace().collect();
        words.extend(self.own_flags.iter().map(String::as_str));
        words.extend(self.user_flags.iter().map(String::as_str));
        words.extend(extra.flags);
        words.extend(FIXED_FLAGS.split_whitespace());
        let mut arguments: Vec<OsString> = words.into_iter().map(OsString::from).collect();

        // A name that starts as a flag or a response file does must not be read as one.
        let path = &self.source.path;
        if !is_standard_stream(path) && path.to_string_lossy().starts_with(['-', '@']) {
            arguments.push(Path::new(".").join(path).into());
        } else {
            arguments.push(path.into());
        }
        arguments
    }

    fn cache(&self, arguments: &[OsString], extra: &Extra) -> Option<Cache> {
        if is_standard_stream(&self.source.path) {
            return None;
        }
        let directory = path::absolute(self.directory().unwrap_or(Path::new("."))).ok()?;
        let source = directory.join(&self.source.path);
        let mut searched = flags::include_folders(&self.user_flags, &directory);
        searched.extend(source.parent().map(Path::to_owned));
        let command = (arguments, extra.prelude);
        Cache::open(&self.program, command, directory, source, searched)
    }

    fn command(
        &self,
        arguments: &[OsString],
        prelude: &str,
        scratch: &Path,
    ) -> io::Result<Command> {
        let mut command = Command::new(&self.program);
        if let Some(directory) = self.directory() {
            command.current_dir(directory);
        }
        command.args(["-Xclang", "-sys-header-deps"]);
        command.args(["-Xclang", "-header-include-file", "-Xclang"]);
        command.arg(scratch.join(HEADER_LIST));
        if !prelude.is_empty() {
            let file = scratch.join("prelude.h");
            fs::write(&file, prelude)?;
            command.arg("-include").arg(file);
        }
        command.args(arguments);
        Ok(command)
    }
}

/// The file in which clang lists each header that it reads, one a line and escaped as in a C string.
const HEADER_LIST: &str = "headers.txt";

fn included_headers(scratch: &Path) -> Option<Vec<PathBuf>> {
    let list = fs::read_to_string(scratch.join(HEADER_LIST)).ok()?;
    let unescaped = |line: &str| line.replace("\\\"", "\"").replace("\\\\", "\\");
    let headers = list.lines().map(unescaped).map(PathBuf::from);
    Some(headers.filter(|file| !file.starts_with(scratch)).collect())
}

fn unknown_flag(line: &str) -> Option<&str> {
    let (_, rest) = UNKNOWN_FLAG
        .iter()
        .find_map(|words| line.split_once(words))?;
    rest.split('\'').next()
}

/// The clang that the user asked for, else the project's, else one that suits the headers, else the best found.
fn choose_program(
    host: &Host,
    source: &HipSource,
    target: Target,
    options: &Options,
    headers: Option<&Headers>,
) -> Result<PathBuf> {
    let of_project = || {
        let compiler = source.build.as_ref()?.compiler.clone()?;
        let name = compiler.file_name()?.to_string_lossy();
        (name.starts_with("clang") || name.starts_with("amdclang")).then_some(compiler.clone())
    };
    let chosen = tools::asked_for(host, "clang", options)?
        .or_else(of_project)
        .or_else(|| headers?.own_clang())
        .or_else(|| headers?.suited_clang(target.processor))
        .or_else(|| tools::installed(host, "clang"));
    let Some(program) = chosen else {
        let job = format!("reading the HIP source {}", source.name);
        return Err(tools::missing("clang", &job));
    };
    Ok(path::absolute(&program).unwrap_or(program))
}

fn header_flags(headers: &Headers, target: Target, user_flags: &[String]) -> Vec<String> {
    let mut flags = vec![format!("--hip-path={}", headers.root.display())];
    // Clang looks for the version in a file that only a full installation has.
    if let Some((major, minor)) = headers.version {
        flags.push(format!("--hip-version={major}.{minor}.0"));
    }
    if headers.need_wave_size_macro() {
        let lanes = match flags::last_of(user_flags, "-mwavefrontsize64", "-mno-wavefrontsize64") {
            Some(true) => Wave::W64.lanes(),
            _ => target.processor.default_wave().lanes(),
        };
        flags.push(format!("-D__AMDGCN_WAVEFRONT_SIZE={lanes}"));
        flags.push(format!("-D__AMDGCN_WAVEFRONT_SIZE__={lanes}"));
    }
    flags
}

/// Clang links the device libraries that belong to it or that the user named. Any others may be too new for
/// it to read, and without them their functions stay declarations, which `check` and `compile` know.
fn library_flag(headers: Option<&Headers>, program: &Path, target: Target) -> String {
    let folder = headers
        .filter(|headers| headers.is_named || program.starts_with(&headers.root))
        .filter(|headers| headers.is_named || headers.own_clang().is_some())
        .and_then(|headers| headers.device_libraries(target.processor));
    match folder {
        Some(folder) => format!("--rocm-device-lib-path={}", folder.display()),
        None => "-nogpulib".into(),
    }
}
