//! Classifies functions: a coroutine can suspend through them, or they are barriers.

use wasmtime::{Func, Ref, Result};

use super::barrier::run_with_barrier;
use super::c_stack::add_stacks;
use crate::abi::OWN_FUNCTION;
use crate::abi::barrier::{self, BarrierId};
use crate::state::instance::{FunctionKind, InstanceId, LinkedInstance};
use crate::store::Context;

pub fn register_function<T>(store: &mut Context<'_, T>, func: Func, kind: Option<FunctionKind>) {
    let address = func.to_raw(&*store).addr();
    store.data_mut().runtime.instances.function_kinds.insert(address, kind);
}

fn find_registered<T>(store: &Context<'_, T>, func: Func) -> Option<Option<FunctionKind>> {
    store.data().runtime.instances.function_kinds.get(&func.to_raw(store).addr()).copied()
}

/// Returns `None` if `func` is a barrier.
pub fn classify_function<T>(store: &mut Context<'_, T>, func: Func) -> Option<FunctionKind> {
    loop {
        if let Some(kind) = find_registered(store, func) {
            return kind;
        }
        let instances = &mut store.data_mut().runtime.instances;
        let instance = instances.list.get(instances.indexed_count)?.clone();
        instances.indexed_count += 1;
        register_escaping_functions(store, &instance);
    }
}

/// As [`classify_function`] for an export of instance `id`, without reading its table.
pub fn classify_export<T>(
    store: &Context<'_, T>,
    id: InstanceId,
    func: Func,
) -> Option<FunctionKind> {
    find_registered(store, func).unwrap_or(Some(FunctionKind::Escaping(id)))
}

fn register_escaping_functions<T>(store: &mut Context<'_, T>, linked: &LinkedInstance) {
    let Some(table) = linked.instance.get_table(&*store, "~s.table") else { return };
    for index in 0..table.size(&*store) {
        if let Some(Ref::Func(Some(func))) = table.get(&mut *store, index)
            && find_registered(store, func).is_none()
        {
            register_function(store, func, Some(FunctionKind::Escaping(linked.id)));
        }
    }
}

/// Returns the barrier id for a call of a function of `kind` from a module of interface `version`,
/// or `None` if the function belongs to no transformed module.
pub fn get_call_barrier<T>(
    store: &Context<'_, T>,
    version: u32,
    kind: Option<FunctionKind>,
) -> Option<BarrierId> {
    Some(match kind? {
        FunctionKind::SuspendingHost(_) => barrier::SUSPENDING_IMPORT,
        FunctionKind::Escaping(owner) => {
            let owner = store.data().runtime.instances.get(owner);
            if owner.layout.version == version { barrier::NONE } else { barrier::OTHER_VERSION }
        }
    })
}

/// The `classify_callee` import of instance `importer`, which is `None` during its start function.
pub fn classify_callee<T>(
    store: &mut Context<'_, T>,
    importer: Option<InstanceId>,
    callee: Option<Func>,
) -> Result<i32> {
    let Some(importer) = importer else { return Ok(barrier::START_FUNCTION) };
    let Some(callee) = callee else { return Ok(barrier::HOST) };
    let kind = classify_function(store, callee);
    let version = store.data().runtime.instances.get(importer).layout.version;
    let id = get_call_barrier(store, version, kind).unwrap_or(barrier::FOREIGN_FUNCTION);
    match kind {
        Some(FunctionKind::Escaping(owner)) if owner == importer => Ok(OWN_FUNCTION),
        Some(FunctionKind::Escaping(owner)) if id == barrier::NONE => {
            add_callee_stacks(store, owner).map(|()| id)
        }
        _ => Ok(id),
    }
}

fn add_callee_stacks<T>(store: &mut Context<'_, T>, id: InstanceId) -> Result<()> {
    let runtime = &store.data().runtime;
    let (callee, Some(coroutine)) = (runtime.instances.get(id), &runtime.running) else {
        return Ok(());
    };
    let is_used = |&stack| coroutine.stack_records.iter().any(|record| record.stack == stack);
    // Beneath a barrier the callee cannot suspend, and a caller may have frames on its stack.
    if callee.stacks.iter().all(is_used) || callee.globals.barrier.get(&*store) != barrier::NONE {
        return Ok(());
    }
    let callee = callee.clone();
    // Entering a stack may open or move blocks of the frame memory.
    callee.globals.increment_version(&mut *store);
    run_with_barrier(store, barrier::HOST, |store| add_stacks(store, &callee.stacks))
}
