//! The names and constants of `docs/interface.md`.

use wasmtime::{ImportType, Module};

/// The latest interface version.
pub const VERSION: u32 = 2;
/// The module name of the import that marks a transformed module, without the version.
const MARKER_PREFIX: &str = "wasm-suspend/";
/// The module name of the other added imports.
const IMPORT_MODULE: &str = "~s";
pub const EXPORT_PREFIX: &str = "~s.";

/// The result of `resume` for a coroutine that suspended again.
pub const SUSPENDED: i32 = 1;
/// The result of `classify_callee` for a function of the calling instance.
pub const OWN_FUNCTION: i32 = -1;
/// The limit on a coroutine's segments, which stops endless recursion between instances.
pub const MAX_SEGMENT_COUNT: usize = 65_536;

/// The results of the companion's `discard`.
pub mod discard_cause {
    pub const OUT_OF_MEMORY: i32 = 1;
    pub const STACK_OVERFLOW: i32 = 2;
}

/// The `mode` parameter of `enter_stack`.
pub mod stack_mode {
    pub const RESUME: i32 = 0;
    pub const START: i32 = 1;
    pub const START_NESTED: i32 = 2;
}

/// The values of the `barrier` global. A barrier is a frame that cannot be saved.
pub mod barrier {
    pub type BarrierId = i32;

    pub const NONE: BarrierId = 0;
    pub const IDLE: BarrierId = 1;
    pub const SUSPENDING_IMPORT: BarrierId = 2;
    pub const HOST: BarrierId = 3;
    pub const UNINSTRUMENTED_CALL: BarrierId = 4;
    // The interface leaves the remaining ids to the shim.
    pub const START_FUNCTION: BarrierId = 5;
    pub const FOREIGN_FUNCTION: BarrierId = 6;
    pub const OTHER_VERSION: BarrierId = 7;
    /// From here on, each function import of each instance has one id.
    pub const FIRST_IMPORT: BarrierId = 8;
}

/// Returns the interface version that `import` declares, if it is the marker.
pub fn get_marker_version<'a>(import: &ImportType<'a>) -> Option<&'a str> {
    import.module().strip_prefix(MARKER_PREFIX)
}

/// Returns whether the transformer adds the imports whose module name is `module_name`.
pub fn is_added_import(module_name: &str) -> bool {
    module_name == IMPORT_MODULE || module_name.starts_with(MARKER_PREFIX)
}

pub fn is_added_export(name: &str) -> bool {
    name.starts_with(EXPORT_PREFIX)
}

pub fn is_transformed(module: &Module) -> bool {
    module.imports().any(|import| get_marker_version(&import).is_some())
}

pub fn get_original_imports(module: &Module) -> impl Iterator<Item = ImportType<'_>> {
    module.imports().filter(|import| !is_added_import(import.module()))
}

/// Returns `module.name` for the original function import with index `function_index`.
pub fn get_import_name(module: &Module, function_index: usize) -> String {
    let mut functions = module.imports().filter(|import| import.ty().func().is_some());
    let import = functions.nth(function_index);
    import.map(|import| format!("{}.{}", import.module(), import.name())).unwrap_or_default()
}
