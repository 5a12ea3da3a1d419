//! What a transformation did, and why.

use crate::analysis::c_stack::CStackReport;
use crate::analysis::reason::Reason;

/// What a transformation did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Size of the input in bytes.
    pub input_bytes: usize,
    /// Size of the output in bytes.
    pub output_bytes: usize,
    /// The imports that may suspend, as `module.name`.
    pub imports: Vec<String>,
    /// How many functions the input defines.
    pub defined: usize,
    /// How many of them may suspend.
    pub instrumented: usize,
    /// How many of those have a resume clone (twin).
    pub twins: usize,
    /// What is known about the C stack, if the module has one and may suspend.
    pub c_stack: Option<CStackReport>,
    /// Things that the user should know, such as a section that was dropped.
    pub warnings: Vec<String>,
    /// Every function of the input, by index. Empty without [`Options::explain`](crate::options::Options).
    pub functions: Vec<FunctionReport>,
    /// What causes the most growth, largest first. Empty without `explain`.
    pub causes: Vec<Cause>,
}

/// One function of the input.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionReport {
    /// `module.name` for an import; else the name section's name, an export name or the index.
    pub name: String,
    /// Why it may suspend, if it may. Following the callees gives a shortest chain.
    pub reason: Option<Reason>,
    /// How many calls it saves a frame at.
    pub sites: usize,
    /// Whether it has a resume clone.
    pub twin: bool,
    /// By how many bytes its code grew, resume clone included.
    pub added_bytes: isize,
}

/// An import or a kind of indirect call, with the growth that is put down to it.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cause {
    /// For example `import env.read` or `indirect calls of type (i32) -> ()`.
    pub name: String,
    /// How many functions have their shortest chain through it.
    pub functions: usize,
    /// By how many bytes those grew.
    pub added_bytes: isize,
}
