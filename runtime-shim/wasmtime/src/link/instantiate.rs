//! Instantiates a module, transformed or not.

use std::sync::Arc;

use wasmtime::{Extern, Instance, Module, Result, ensure};

use super::companion::{CompanionModules, get_or_create_globals};
use super::imports::{FunctionImports, LinkRequest, create_instance};
use super::{version1, version2};
use crate::abi::{get_import_name, get_original_imports};
use crate::error::{Error, explain_async_store};
use crate::exec::functions::register_function;
use crate::state::instance::{FunctionKind, InstanceId, LinkedInstance, ModuleLayout};
use crate::store::Context;

/// `layout` is the result of `read_layout`, and `imports` are the values of the original imports.
/// Returns an id too if the module is transformed.
pub fn instantiate_module<T>(
    store: &mut Context<'_, T>,
    companions: &CompanionModules,
    module: &Module,
    layout: Option<&Arc<ModuleLayout>>,
    imports: &[Extern],
) -> Result<(Instance, Option<InstanceId>)> {
    let (expected, actual) = (get_original_imports(module).count(), imports.len());
    ensure!(expected == actual, "expected {expected} imports, found {actual}");
    let function_imports = Arc::new(FunctionImports::new(store, module, imports));
    let Some(layout) = layout else {
        let is_suspending = |kind: &_| matches!(kind, Some(FunctionKind::SuspendingHost(_)));
        if let Some(index) = function_imports.kinds.iter().position(is_suspending) {
            let name = get_import_name(module, index);
            return Err(Error::NotTransformed(format!("the suspending import `{name}`")).into());
        }
        return Ok((create_instance(store, module, imports).map_err(explain_async_store)?, None));
    };

    let globals = get_or_create_globals(store)?;
    let importer = Arc::default();
    let request = LinkRequest { module, layout, globals, imports, function_imports, importer };
    let link = if layout.version == 1 { version1::link_instance } else { version2::link_instance };
    let linked = link(store, companions, &request).map_err(explain_async_store)?;
    register_functions(store, &linked, &request.function_imports);
    let (instance, id) = (linked.instance, linked.id);
    store.data_mut().runtime.instances.list.push(Arc::new(linked));
    request.importer.get_or_init(|| id);
    Ok((instance, Some(id)))
}

/// Registers the functions of `linked` that are not in its table of escaping functions.
fn register_functions<T>(
    store: &mut Context<'_, T>,
    linked: &LinkedInstance,
    imports: &FunctionImports,
) {
    // wasmtime gives an imported function a new address in each importer.
    for (index, export) in &linked.layout.reexported_imports {
        let alias = linked.instance.get_module_export(&mut *store, export);
        let kind = match imports.kinds.get(*index).copied().flatten() {
            Some(FunctionKind::SuspendingHost(_)) => {
                Some(FunctionKind::SuspendingHost(Some(linked.id)))
            }
            kind => kind,
        };
        if let Some(Extern::Func(alias)) = alias {
            register_function(store, alias, kind);
        }
    }
    // This export identifies the instance of a `wasmtime::Caller`.
    if let Some(resume) = linked.instance.get_func(&mut *store, "~s.resume") {
        register_function(store, resume, Some(FunctionKind::Escaping(linked.id)));
    }
}
