//! What the user asked for, as they spelt it.

/// The choices that every job on a kernel takes. The default leaves each to the input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Processors, target ids or products; each entry may be a list with `,` or `;`.
    pub targets: Vec<String>,
    /// 32 or 64, over the function's attribute and the target's default.
    pub wave: Option<u32>,
    /// Columns of the table: `19` to `23`, or `trunk`.
    pub llvm: Vec<String>,
    /// A compiler's name or path.
    pub toolchain: Option<String>,
    /// Arguments for clang, where the input is HIP.
    pub clang_args: Vec<String>,
}
