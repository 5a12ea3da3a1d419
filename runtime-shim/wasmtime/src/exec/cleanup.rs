//! Frees what ended coroutines hold.
//!
//! That takes calls into wasm, which fail while the store has no fuel or is past its epoch deadline.
//! So they are queued, and the queue must be empty before a coroutine runs or unwinds.

use wasmtime::{Result, Trap};

use super::c_stack;
use crate::abi::discard_cause;
use crate::error::Error;
use crate::state::cleanup::Cleanup;
use crate::state::coroutine::Coroutine;
use crate::state::instance::InstanceId;
use crate::store::Context;

/// Queues the release of `coroutine`. `is_finished` is passed to `leave_stack`.
pub fn queue_release<T>(store: &mut Context<'_, T>, coroutine: Coroutine, is_finished: bool) {
    let cleanups = &mut store.data_mut().runtime.cleanups;
    let segments = coroutine.segments.into_iter().filter(|segment| segment.handle != 0);
    cleanups.extend(segments.map(Cleanup::ReleaseSegment));
    for record in coroutine.stack_records.into_iter().rev() {
        if record.is_entered {
            cleanups.push_back(Cleanup::LeaveStack { record, is_finished });
        } else if record.record != 0 {
            cleanups.push_back(Cleanup::ReleaseRecord(record));
        }
    }
}

/// Frees the dropped coroutines, and retries the cleanups that failed before.
pub fn free_dropped_coroutines<T>(store: &mut Context<'_, T>) -> Result<()> {
    if !store.data().runtime.drop_queue.is_empty() {
        queue_dropped_coroutines(store);
    }
    run_cleanups(store)
}

#[cold]
fn queue_dropped_coroutines<T>(store: &mut Context<'_, T>) {
    for coroutine in store.data().runtime.drop_queue.take_all() {
        queue_release(store, coroutine, false);
    }
}

/// Empties the queue, or stops at the first failure.
pub fn run_cleanups<T>(store: &mut Context<'_, T>) -> Result<()> {
    while !store.data().runtime.cleanups.is_empty() {
        run_first_cleanup(store)?;
    }
    Ok(())
}

/// The cleanup stays in the queue until it has succeeded, so that a panic does not lose it.
#[cold]
fn run_first_cleanup<T>(store: &mut Context<'_, T>) -> Result<()> {
    let mut successor = None;
    match store.data().runtime.cleanups[0].clone() {
        Cleanup::DiscardFrames(id) => _ = call_discard(store, id)?,
        Cleanup::ReleaseSegment(segment) => {
            let instance = store.data().runtime.instances.get(segment.instance).clone();
            instance.companion.release.call(&mut *store, segment.handle)?;
        }
        Cleanup::LeaveStack { record, is_finished } => {
            let record = c_stack::leave_stack(store, record, is_finished)?;
            successor = (record.record != 0).then_some(Cleanup::ReleaseRecord(record));
        }
        Cleanup::ReleaseRecord(record) => c_stack::release_record(store, record)?,
        Cleanup::RestoreStack(id, bytes) => c_stack::restore_stack(store, id, &bytes)?,
    }
    let cleanups = &mut store.data_mut().runtime.cleanups;
    cleanups.pop_front();
    cleanups.extend(successor);
    Ok(())
}

fn call_discard<T>(store: &mut Context<'_, T>, id: InstanceId) -> Result<i32> {
    let instance = store.data().runtime.instances.get(id).clone();
    instance.companion.discard.call(store, ())
}

/// Drops the frames of an unwinding that failed in instance `id`. If the companion caused the
/// failure, returns the error that says why.
pub fn discard_frames<T>(store: &mut Context<'_, T>, id: InstanceId) -> Option<wasmtime::Error> {
    store.data_mut().runtime.cleanups.push_front(Cleanup::DiscardFrames(id));
    let cause = call_discard(store, id).ok()?;
    store.data_mut().runtime.cleanups.pop_front();
    match cause {
        discard_cause::OUT_OF_MEMORY => Some(Error::OutOfFrameMemory.into()),
        discard_cause::STACK_OVERFLOW => Some(create_overflow_error("16 MiB of frames")),
        _ => None,
    }
}

pub fn create_overflow_error(limit: impl std::fmt::Display) -> wasmtime::Error {
    wasmtime::Error::from(Trap::StackOverflow)
        .context(format!("stack overflow: the suspended call exceeds {limit}"))
}
