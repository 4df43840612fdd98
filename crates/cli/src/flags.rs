//! The flags that several commands share, so that each is spelt and described once.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use wavegate_driver::{Options, fix};

/// `--target` and `--wave`.
#[derive(Args, Clone, Debug)]
pub struct TargetFlags {
    /// Processor (gfx942), target id (gfx942:xnack-) or product (mi300x); repeat it or list with `,`
    #[arg(long = "target", short = 't', value_name = "TARGET")]
    pub targets: Vec<String>,
    /// Wave size, over the function's attribute and the target's default
    #[arg(long, value_parser = PossibleValuesParser::new(["32", "64"]).try_map(|size| size.parse::<u32>()))]
    pub wave: Option<u32>,
}

/// `--llvm`.
#[derive(Args, Clone, Debug)]
pub struct LlvmFlags {
    /// LLVM version to answer for: 19 to 23, or trunk; repeat it for several
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    pub llvm: Vec<String>,
}

/// `--toolchain`.
#[derive(Args, Clone, Debug)]
pub struct ToolchainFlags {
    /// A name from `wavegate toolchains`, or the path of a libLLVM, llc, clang or install folder
    #[arg(long, value_name = "NAME|PATH")]
    pub toolchain: Option<String>,
}

/// Everything that a command which reads a kernel takes.
#[derive(Args, Clone, Debug)]
pub struct KernelFlags {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    llvm: LlvmFlags,
    #[command(flatten)]
    toolchain: ToolchainFlags,
    /// Do not report this code; repeat it for several
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<String>,
    /// One argument for clang, as in --clang-arg=-Iinclude; repeat it for several
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    clang_arg: Vec<String>,
    /// Arguments for clang, where the input is HIP
    #[arg(last = true)]
    clang_args: Vec<String>,
}

impl KernelFlags {
    /// The same choices for the driver.
    pub fn options(&self) -> Options {
        Options {
            targets: self.target.targets.clone(),
            wave: self.target.wave,
            llvm: self.llvm.llvm.clone(),
            toolchain: self.toolchain.toolchain.clone(),
            clang_args: [&self.clang_arg[..], &self.clang_args].concat(),
            allow: self.allow.clone(),
        }
    }
}

/// `--from`, `--copy` and `--fp8`.
#[derive(Args, Clone, Debug)]
pub struct FixFlags {
    /// The target that the kernel was written for [default: its own, else --target]
    #[arg(long, value_name = "TARGET")]
    from: Option<String>,
    /// Which direct copies to rewrite
    #[arg(long, value_enum, default_value_t)]
    copy: CopyRoute,
    /// What the bytes of 8-bit floats mean in the result
    #[arg(long, value_enum, default_value_t)]
    fp8: Fp8Meaning,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Fp8Meaning {
    /// What they meant on the original target
    #[default]
    Keep,
    /// The target's own format; the data must be quantised again
    Native,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum CopyRoute {
    /// Those that are not legal, by the best route
    #[default]
    Auto,
    /// All, as inline assembly
    Asm,
    /// All, through registers
    Registers,
}

impl FixFlags {
    /// The same choices for the driver.
    pub fn request(&self) -> fix::FixOptions {
        let copies = match self.copy {
            CopyRoute::Auto => fix::Copies::Auto,
            CopyRoute::Asm => fix::Copies::Assembly,
            CopyRoute::Registers => fix::Copies::Registers,
        };
        let fp8 = match self.fp8 {
            Fp8Meaning::Keep => fix::Fp8::Keep,
            Fp8Meaning::Native => fix::Fp8::Native,
        };
        fix::FixOptions {
            from: self.from.clone(),
            copies,
            fp8,
        }
    }
}

/// `--timeout`.
#[derive(Args, Clone, Debug)]
pub struct TimeFlags {
    /// How long the compiler may take [default: 300]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
}

impl TimeFlags {
    /// The limit, if one was given.
    pub fn limit(&self) -> Option<std::time::Duration> {
        self.timeout.map(std::time::Duration::from_secs)
    }
}

/// `--format`, for a command with no forms of its own.
#[derive(Args, Clone, Debug)]
pub struct FormatFlags {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

/// The forms that every report has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Human,
    /// For programs
    Json,
}
