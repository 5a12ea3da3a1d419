//! What a caller can ask for.

use serde::{Deserialize, Serialize};
/// How to transform a module. The default lets every imported function suspend.
///
/// A pattern is a name in which `*` matches any run of characters. Import patterns match
/// `module.name`. Function patterns match the name section's names; a function without one goes by
/// its export name or its index. A pattern that matches nothing is an error under
/// [`Abi::Suspender`] and a warning under [`Abi::Asyncify`], where toolchains pass stock lists.
/// There it is an error only if no import is left that can suspend.
///
/// ```
/// let mut options = wasm_suspend::Options::default();
/// options.imports = Some(vec!["env.sleep".into()]);
/// options.optimize = wasm_suspend::Optimize::Speed;
/// ```
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Options {
    /// Patterns for the imports that may suspend. `None` means all of them.
    pub imports: Option<Vec<String>>,
    /// Function imports that may suspend besides those, as exact module and field names.
    pub exact_imports: Vec<(String, String)>,
    /// What to favour.
    pub optimize: Optimize,
    /// How the output talks to its host.
    pub abi: Abi,
    /// Let any call through an exported table suspend, even if the table has no room for
    /// functions from elsewhere. Implied when `imports` is `None`.
    pub open_tables: bool,
    /// Let the output use a second memory, through which it reaches its frames directly.
    pub multi_memory: bool,
    /// Facts about the C stack, for a module that does not show them.
    #[serde(flatten)]
    pub c_stack: CStackOptions,
    /// Overrides for the analysis.
    #[serde(flatten)]
    pub lists: Lists,
    /// Settings that only [`Abi::Asyncify`] reads.
    #[serde(flatten)]
    pub asyncify: Asyncify,
    /// The input's source map, to relocate.
    pub source_map: Option<String>,
    /// Where the output says that its source map is. The default is where the input said.
    pub source_map_url: Option<String>,
    /// Fill in [`Report::functions`](crate::report::types::Report::functions) and
    /// [`Report::causes`](crate::report::types::Report::causes), which takes extra time.
    pub explain: bool,
    /// How many threads to use; 0 means one per core. The output does not depend on it.
    #[serde(skip)]
    pub threads: usize,
}

/// What to favour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimize {
    /// Small output. A function gets a resume clone (twin) only where one version would be slow.
    #[default]
    Balanced,
    /// A resume clone (twin) for every instrumented function.
    Speed,
}

/// How the output talks to its host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Abi {
    /// Through the JavaScript or the wasmtime shim.
    #[default]
    Suspender,
    /// As the output of `wasm-opt --asyncify` does.
    Asyncify,
}

/// Overrides for the analysis. Unwinding into a function that they exclude traps.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Lists {
    /// Functions never to instrument.
    pub remove: Vec<String>,
    /// Functions to instrument in any case.
    pub add: Vec<String>,
    /// Instrument the callers of `add` too.
    pub propagate_add: bool,
    /// Instrument exactly these. Excludes `remove` and `add`.
    pub only: Vec<String>,
    /// Assume that indirect calls do not suspend, except in functions on `add` or `only`.
    pub ignore_indirect: bool,
    /// Leave out the traps as well. A wrong list then gives wrong results.
    pub unchecked: bool,
    /// The names that these lists match instead of the usual ones, by function index.
    #[serde(skip)]
    pub function_names: Option<Vec<String>>,
}

/// Settings for [`Abi::Asyncify`].
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Asyncify {
    /// The export name of the memory that holds the buffers, where there are several. The default
    /// is `memory`, else the first one that is exported, else the first one.
    pub memory: Option<String>,
    /// Add a memory of this many pages for the buffers.
    pub secondary_memory: Option<u32>,
    /// Import `env.__asyncify_state` and `env.__asyncify_data`.
    pub import_globals: bool,
    /// Export `__asyncify_state` and `__asyncify_data`.
    pub export_globals: bool,
    /// As in Binaryen, say nothing about import patterns that match nothing, even if none matches.
    #[serde(skip)]
    pub optional_imports: bool,
}

/// Facts about the C stack. With a size or an allocator, overlapping calls get a stack each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct CStackOptions {
    /// The name or index of the global that is the stack pointer.
    pub stack_pointer: Option<String>,
    /// The bytes of each separate stack.
    pub stack_size: Option<u64>,
    /// The name or index of a function like `malloc`, or `memory.grow`.
    pub stack_allocator: Option<String>,
}
