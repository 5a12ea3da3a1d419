//! Sets the store's barrier, and describes it in errors.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use wasmtime::{AsContext, WasmBacktrace};

use crate::abi::barrier::{self, BarrierId};
use crate::abi::get_import_name;
use crate::error::Error;
use crate::state::instance::I32Global;
use crate::store::{Context, Data};

/// Sets the barrier and returns the old one, unless the store has no transformed instance yet.
pub fn swap_barrier<T>(store: &mut Context<'_, T>, id: BarrierId) -> Option<BarrierId> {
    let global = store.data().runtime.globals?.barrier;
    let old_id = global.get(&*store);
    global.set(store, id);
    Some(old_id)
}

/// Runs `body` with the barrier set to `id`, and restores it even after a panic.
pub fn run_with_barrier<T, R>(
    store: &mut Context<'_, T>,
    id: BarrierId,
    body: impl FnOnce(&mut Context<'_, T>) -> R,
) -> R {
    let old_id = swap_barrier(store, id);
    let outcome = catch_unwind(AssertUnwindSafe(|| body(store)));
    if let Some(old_id) = old_id {
        swap_barrier(store, old_id);
    }
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}

/// Sets `global` to what the host's own code must see, whatever a failed call left. Returns that id.
pub fn reset_barrier<T>(store: &mut Context<'_, T>, global: I32Global) -> BarrierId {
    let id = if is_wasm_on_stack(&*store) { barrier::HOST } else { barrier::IDLE };
    global.set(store, id);
    id
}

/// Walks the native stack. Nothing else reliably shows a call made with wasmtime's own API.
pub fn is_wasm_on_stack(store: impl AsContext) -> bool {
    !WasmBacktrace::force_capture(store).frames().is_empty()
}

/// Returns the error for a suspension through barrier `id`.
#[cold]
pub fn create_barrier_error<T: 'static>(
    store: impl AsContext<Data = Data<T>>,
    id: BarrierId,
) -> Error {
    let store = store.as_context();
    let runtime = &store.data().runtime;
    let description = match id {
        barrier::START_FUNCTION => "a start function",
        barrier::FOREIGN_FUNCTION => "a function that belongs to no transformed module",
        barrier::UNINSTRUMENTED_CALL => {
            "a call that was not instrumented\n  help: see `--import` and `--open-tables`"
        }
        barrier::OTHER_VERSION => {
            "instances of interface versions 1 and 2\n  \
             help: transform the original of the version 1 module again"
        }
        _ if runtime.running.is_none() => {
            "an ordinary call\n  help: use this crate's `call_async` or `start`"
        }
        barrier::FIRST_IMPORT.. => {
            let mut instances = runtime.instances.list.iter();
            let importer = instances.rfind(|instance| instance.first_import_barrier <= id);
            let name = importer.map(|importer| {
                let function_index = (id - importer.first_import_barrier) as usize;
                get_import_name(importer.instance.module(store.as_context()), function_index)
            });
            return Error::Barrier(format!("import `{}`", name.unwrap_or_default()));
        }
        _ => "a host function that called wasm",
    };
    Error::Barrier(description.to_owned())
}
