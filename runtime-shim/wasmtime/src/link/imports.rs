//! The parts of linking that do not depend on the interface version.

use std::sync::Arc;

use wasmtime::{Extern, Global, Instance, Module, Result, Val};

use super::services::ImporterId;
use crate::abi::barrier::{self, BarrierId};
use crate::abi::get_import_name;
use crate::error::{Error, create_interface_error};
use crate::exec::barrier::run_with_barrier;
use crate::exec::functions::{classify_function, get_call_barrier};
use crate::state::instance::{CStack, CStackEntry, FunctionKind, Globals, ModuleLayout, StackId};
use crate::store::Context;

/// One instantiation of a transformed module.
pub struct LinkRequest<'a> {
    pub module: &'a Module,
    pub layout: &'a Arc<ModuleLayout>,
    pub globals: Globals,
    /// The values of the original imports.
    pub imports: &'a [Extern],
    pub function_imports: Arc<FunctionImports>,
    pub importer: ImporterId,
}

/// The original function imports of one instance.
pub struct FunctionImports {
    module: Module,
    /// By function index.
    pub kinds: Vec<Option<FunctionKind>>,
    pub first_barrier: BarrierId,
}

impl FunctionImports {
    pub fn new<T>(store: &mut Context<'_, T>, module: &Module, imports: &[Extern]) -> Self {
        let functions = imports.iter().filter_map(|import| import.clone().into_func());
        let kinds: Vec<_> = functions.map(|func| classify_function(store, func)).collect();
        let import_count = &mut store.data_mut().runtime.instances.import_count;
        let first_barrier = barrier::FIRST_IMPORT + *import_count;
        *import_count += kinds.len() as i32;
        Self { module: module.clone(), kinds, first_barrier }
    }

    /// The `classify_import` import, for a module of interface `version`.
    pub fn classify_import<T>(
        &self,
        store: &Context<'_, T>,
        version: u32,
        index: usize,
        is_instrumented: bool,
    ) -> Result<BarrierId> {
        let kind = self.kinds.get(index).copied();
        let kind = kind.ok_or_else(|| create_interface_error(format_args!("no import {index}")))?;
        match get_call_barrier(store, version, kind) {
            Some(id) if is_instrumented => Ok(id),
            Some(barrier::SUSPENDING_IMPORT) => {
                Err(Error::NotChosen(get_import_name(&self.module, index)).into())
            }
            _ => Ok(self.first_barrier + index as i32),
        }
    }
}

/// Instantiates `module` beneath a barrier, since a start function may not suspend.
pub fn create_instance<T>(
    store: &mut Context<'_, T>,
    module: &Module,
    imports: &[Extern],
) -> Result<Instance> {
    run_with_barrier(store, barrier::START_FUNCTION, |store| Instance::new(store, module, imports))
}

/// Returns the id of the C stack whose stack pointer is `pointer`, calling `create_stack` if no
/// earlier instance has the same.
pub fn find_or_add_stack<T>(
    store: &mut Context<'_, T>,
    request: &LinkRequest<'_>,
    pointer: Global,
    create_stack: impl FnOnce(&mut Context<'_, T>) -> Result<CStack>,
) -> Result<StackId> {
    let stack_count = store.data().runtime.stacks.len();
    if request.imports.iter().any(|import| matches!(import, Extern::Global(_))) {
        for index in 0..stack_count {
            let other = store.data().runtime.stacks[index].stack.pointer;
            if is_same_global(store, pointer, other)? {
                return Ok(StackId(index as u32));
            }
        }
    }
    let stack = Arc::new(create_stack(store)?);
    let handle = stack.companion.create_stack.call(&mut *store, ())?;
    let entry = CStackEntry { stack, handle, checkpoint: Vec::new(), is_inconsistent: false };
    store.data_mut().runtime.stacks.push(entry);
    Ok(StackId(stack_count as u32))
}

/// Globals cannot be compared, so this writes `left` and reads `right`.
fn is_same_global<T>(store: &mut Context<'_, T>, left: Global, right: Global) -> Result<bool> {
    let read = |store: &Context<'_, T>| {
        let value = right.get(store);
        (value.i32(), value.i64())
    };
    let (left_value, right_value) = (left.get(&*store), read(store));
    let complement = match left_value {
        Val::I32(value) => Val::I32(!value),
        value => Val::I64(!value.unwrap_i64()),
    };
    left.set(&mut *store, complement)?;
    let is_same = read(store) != right_value;
    left.set(store, left_value)?;
    Ok(is_same)
}

/// Returns `own_stack` and the C stacks of the instances that `request` imports functions from.
pub fn collect_stacks<T>(
    store: &Context<'_, T>,
    request: &LinkRequest<'_>,
    own_stack: Option<StackId>,
) -> Vec<StackId> {
    let mut stacks = Vec::from_iter(own_stack);
    for kind in &request.function_imports.kinds {
        let Some(FunctionKind::Escaping(owner)) = *kind else { continue };
        let owner = store.data().runtime.instances.get(owner);
        // Another version's functions run as ordinary calls.
        for stack in owner.stacks.iter().filter(|_| owner.layout.version == request.layout.version)
        {
            if !stacks.contains(stack) {
                stacks.push(*stack);
            }
        }
    }
    stacks
}
