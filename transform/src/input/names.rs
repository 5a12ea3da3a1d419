//! What users call the input's functions and globals.

use wasmparser::{BinaryReader, ExternalKind, Name, NameSectionReader, Naming};

use crate::input::module::Module;
use crate::util::index::{FuncIndex, IndexVec};

/// The name section's entries for functions or for globals, as far as it can be read.
pub(crate) fn read_name_section<'a>(
    module: &Module<'a>,
    kind: ExternalKind,
) -> Vec<(u32, &'a str)> {
    let sections = module.custom_sections.iter().filter(|custom| custom.name == "name").take(1);
    sections
        .flat_map(|custom| NameSectionReader::new(BinaryReader::new(custom.data, 0)))
        .map_while(Result::ok)
        .filter_map(|subsection| match (subsection, kind) {
            (Name::Function(map), ExternalKind::Func)
            | (Name::Global(map), ExternalKind::Global) => Some(map),
            _ => None,
        })
        .flat_map(|map| map.into_iter().map_while(Result::ok))
        .map(|Naming { index, name }| (index, name))
        .collect()
}

pub(crate) fn list_exported<'a>(module: &Module<'a>, kind: ExternalKind) -> Vec<(u32, &'a str)> {
    let exports = module.exports.iter().filter(|export| export.kind == kind);
    exports.map(|export| (export.index, export.name)).collect()
}

pub(crate) fn name_import(module: &Module, function: FuncIndex) -> String {
    let (module, field) = module.function_imports[function];
    format!("{module}.{field}")
}

/// One name for each function: `module.name` for an import, else the name section's, an export's or
/// its index.
pub(crate) fn name_functions(module: &Module) -> IndexVec<FuncIndex, String> {
    let mut known = vec![None; module.functions.len()];
    let named = read_name_section(module, ExternalKind::Func);
    for (index, name) in named.into_iter().chain(list_exported(module, ExternalKind::Func)) {
        if let Some(slot) = known.get_mut(index as usize) {
            slot.get_or_insert(name);
        }
    }
    let name = |(function, name): (FuncIndex, Option<&str>)| match name {
        _ if module.is_import(function) => name_import(module, function),
        Some(name) => name.to_owned(),
        None => function.to_string(),
    };
    module.functions.indices().zip(known).map(name).collect()
}

/// A function as an error names it.
pub(crate) fn describe_function(module: &Module, function: FuncIndex) -> String {
    match name_functions(module).swap_remove(function) {
        name if name == function.to_string() => format!("function {function}"),
        name => format!("function {function} (`{name}`)"),
    }
}
