//! An activation: the time from a coroutine's start or resumption until it suspends or ends.
//! However it ends, the store remains usable for other coroutines.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use wasmtime::Result;

use super::barrier::reset_barrier;
use super::c_stack::leave_stacks;
use super::cleanup::{discard_frames, free_dropped_coroutines, queue_release, run_cleanups};
use super::exceptions::{take_exception, throw_exception};
use crate::abi::barrier;
use crate::error::{Error, explain_async_store};
use crate::state::coroutine::{Continuation, Coroutine};
use crate::state::instance::I32Global;
use crate::store::Context;
use crate::suspender::State;

/// Makes the coroutine of `continuation` the running one during `body`, and returns its results, or
/// `None` if it suspended.
///
/// `body` enters the C stacks and calls wasm. It restores the barrier unless it fails.
#[inline(always)]
pub fn run_activation<T, R>(
    store: &mut Context<'_, T>,
    barrier: I32Global,
    continuation: &mut Continuation,
    body: impl FnOnce(&mut Context<'_, T>) -> Result<Option<R>>,
) -> Result<Option<R>> {
    // Only C stacks depend on this, and reading the barrier is a tenth of a resumption.
    let is_nested = !store.data().runtime.stacks.is_empty() && is_nested(store, barrier);
    free_dropped_coroutines(store)?;
    continuation.set_suspender_state(State::Active);
    let runtime = &mut store.data_mut().runtime;
    mem::swap(&mut runtime.running, &mut continuation.coroutine);
    runtime.get_running().is_nested = is_nested;

    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let results = body(store)?;
        if results.is_none() {
            store.data_mut().runtime.get_running().is_unwinding = false;
            leave_stacks(store)?;
        }
        Ok(results)
    }));

    mem::swap(&mut store.data_mut().runtime.running, &mut continuation.coroutine);
    if let Ok(Ok(None)) = outcome {
        continuation.set_suspender_state(State::Suspended);
        return Ok(None);
    }
    let coroutine = *continuation.coroutine.take().expect("the coroutine was swapped back");
    if !matches!(outcome, Ok(Ok(_))) {
        reset_barrier(store, barrier);
    }
    match outcome {
        Ok(Ok(results)) => {
            release_coroutine(store, coroutine, true);
            Ok(results)
        }
        Ok(Err(error)) => Err(fail_coroutine(store, coroutine, error)),
        Err(payload) => {
            abort_coroutine(store, coroutine, true);
            resume_unwind(payload)
        }
    }
}

/// Returns whether wasm is on the native stack. The barrier only rules that out, since a trap in a
/// call made with wasmtime's own API leaves it set.
fn is_nested<T>(store: &mut Context<'_, T>, barrier: I32Global) -> bool {
    barrier.get(&*store) != barrier::IDLE
        && (store.data().runtime.running.is_some()
            || reset_barrier(store, barrier) != barrier::IDLE)
}

#[cold]
fn release_coroutine<T>(store: &mut Context<'_, T>, coroutine: Coroutine, is_finished: bool) {
    queue_release(store, coroutine, is_finished);
    // What fails stays queued, and does not change this coroutine's outcome.
    _ = run_cleanups(store);
}

#[cold]
fn fail_coroutine<T>(
    store: &mut Context<'_, T>,
    coroutine: Coroutine,
    error: wasmtime::Error,
) -> wasmtime::Error {
    // The cleanups call wasm, which must not find an exception pending.
    let exception = take_exception(&mut *store, &error);
    let is_finished = error.downcast_ref() != Some(&Error::CStackOverwritten);
    let cause = abort_coroutine(store, coroutine, is_finished);
    if let Some(exception) = exception {
        throw_exception(store, &exception);
    }
    cause.unwrap_or_else(|| explain_async_store(error))
}

/// Frees a coroutine that failed. Returns the cause, if that is a limit of the frame memory.
fn abort_coroutine<T>(
    store: &mut Context<'_, T>,
    coroutine: Coroutine,
    is_finished: bool,
) -> Option<wasmtime::Error> {
    let (id, is_unwinding) = (coroutine.current_instance, coroutine.is_unwinding);
    let runtime = &mut store.data_mut().runtime;
    runtime.stored_values.clear();
    runtime.pending.current = None;
    { runtime.instances.get(id).state }.set(&mut *store, 0);
    queue_release(store, coroutine, is_finished);
    let cause = is_unwinding.then(|| discard_frames(store, id)).flatten();
    _ = run_cleanups(store);
    cause
}
