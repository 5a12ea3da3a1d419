//! Starts an unwinding from a suspending host function, and collects its segments.

use std::sync::Arc;

use wasmtime::{AsContextMut, Result};

use super::barrier::create_barrier_error;
use super::cleanup::{create_overflow_error, run_cleanups};
use crate::abi::{MAX_SEGMENT_COUNT, barrier};
use crate::error::{Error, create_interface_error};
use crate::state::coroutine::{HostImport, Segment};
use crate::state::instance::InstanceId;
use crate::store::{Context, RawCaller};

/// Checks that `import`, which `caller` has called, may suspend the running coroutine.
/// `has_future` says whether it would wait for a future or be resumed step-wise.
pub fn check_can_suspend<T>(
    caller: &RawCaller<'_, T>,
    import: &HostImport,
    has_future: bool,
) -> Result<(), Error> {
    let runtime = &caller.data().runtime;
    let id = runtime.globals.map_or(barrier::IDLE, |globals| globals.barrier.get(caller));
    let Some(coroutine) = runtime.running.as_deref().filter(|coroutine| {
        id == barrier::SUSPENDING_IMPORT
            || id == barrier::NONE
                && runtime.instances.get(coroutine.current_instance).start_unwind.is_some()
    }) else {
        return Err(create_barrier_error(caller, id));
    };
    match (coroutine.waker.is_some(), has_future) {
        _ if coroutine.suspender != import.suspender => Err(Error::WrongSuspender),
        (false, true) => Err(Error::NeedsExecutor),
        (true, false) => Err(Error::NeedsSteps),
        _ => Ok(()),
    }
}

/// Makes the running coroutine unwind when `import` returns, or fails if it may not suspend.
pub fn start_unwind<T>(caller: &mut RawCaller<'_, T>, import: &Arc<HostImport>) -> Result<()> {
    let has_future = caller.data().runtime.pending.current.is_some();
    let outcome = match check_can_suspend(caller, import, has_future) {
        Ok(()) => signal_unwind(&mut caller.as_context_mut(), import),
        Err(error) => Err(error.into()),
    };
    if outcome.is_err() {
        caller.data_mut().runtime.pending.current = None;
    }
    outcome
}

fn signal_unwind<T>(store: &mut Context<'_, T>, import: &Arc<HostImport>) -> Result<()> {
    // A nested coroutine may have left partial frames where this one is about to write.
    run_cleanups(store)?;
    let runtime = &mut store.data_mut().runtime;
    let coroutine = runtime.get_running();
    coroutine.is_unwinding = true;
    if !coroutine.import.as_ref().is_some_and(|last| Arc::ptr_eq(last, import)) {
        coroutine.import = Some(import.clone());
    }
    let id = coroutine.current_instance;
    let instance = runtime.instances.get(id);
    match &instance.start_unwind {
        None => { instance.globals.barrier }.set(store, -id.to_wasm()),
        Some(start_unwind) => start_unwind.clone().call(store, ())?,
    }
    Ok(())
}

/// Pushes the frames that the current instance has unwound, if any, as a segment.
pub fn commit_current_instance<T>(store: &mut Context<'_, T>) -> Result<()> {
    let id = store.data_mut().runtime.get_running().current_instance;
    let instance = store.data().runtime.instances.get(id).clone();
    let cursor = instance.state.get(&*store);
    instance.state.set(&mut *store, 0);
    let handle = instance.companion.commit.call(&mut *store, (0, cursor))?;
    let segments = &mut store.data_mut().runtime.get_running().segments;
    if handle != 0 {
        segments.push(Segment { instance: id, handle });
    }
    if segments.len() > MAX_SEGMENT_COUNT {
        return Err(create_overflow_error(format_args!("{MAX_SEGMENT_COUNT} segments")));
    }
    Ok(())
}

/// The `switch_instance` import of instance `importer`.
pub fn switch_instance<T>(store: &mut Context<'_, T>, importer: Option<InstanceId>) -> Result<()> {
    let running = store.data().runtime.running.as_ref();
    let (Some(importer), true) = (importer, running.is_some_and(|it| it.is_unwinding)) else {
        return Err(create_interface_error("`switch_instance` was called outside an unwinding"));
    };
    let instance = store.data().runtime.instances.get(importer);
    let (barrier, state) = (instance.globals.barrier, instance.state);
    if let Err(error) = commit_current_instance(store) {
        state.set(store, 0);
        return Err(error);
    }
    store.data_mut().runtime.get_running().current_instance = importer;
    barrier.set(store, -importer.to_wasm());
    Ok(())
}
