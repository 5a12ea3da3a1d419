//! Starts coroutines, and resumes their segments from the innermost.

use std::sync::Arc;
use std::task::Waker;

use wasmtime::{Func, FuncType, Result};

use super::activation::run_activation;
use super::barrier::{reset_barrier, run_with_barrier};
use super::c_stack::{add_stacks, enter_stacks};
use super::cleanup::run_cleanups;
use super::exceptions::throw_exception;
use super::resume_value::{check_type, store_exception};
use super::unwind::commit_current_instance;
use crate::abi::SUSPENDED;
use crate::abi::barrier::{self, BarrierId};
use crate::error::{Error, explain_async_store};
use crate::state::cleanup::Cleanup;
use crate::state::coroutine::{Continuation, Coroutine, Segment};
use crate::state::instance::{FunctionKind, LinkedInstance};
use crate::state::values::ResumeValue;
use crate::store::Context;
use crate::suspender::Suspender;

/// What the driver needs to run calls of one function.
#[derive(Clone)]
pub struct CallTarget {
    /// The transformed instance that defines the function or exports it again.
    pub instance: Option<Arc<LinkedInstance>>,
    /// Present if the function may suspend.
    pub result_getter: Option<Func>,
    pub suspender: Option<Suspender>,
    /// The barrier id while the function is called.
    barrier: BarrierId,
}

impl CallTarget {
    pub fn new<T>(store: &mut Context<'_, T>, kind: Option<FunctionKind>, ty: &FuncType) -> Self {
        let (id, barrier) = match kind {
            Some(FunctionKind::Escaping(id)) => (Some(id), barrier::NONE),
            Some(FunctionKind::SuspendingHost(id)) => (id, barrier::SUSPENDING_IMPORT),
            None => (None, barrier::FOREIGN_FUNCTION),
        };
        let instance = id.map(|id| store.data().runtime.instances.get(id).clone());
        let result_getter = instance.as_ref().and_then(|linked| {
            let export = linked.layout.result_getters.find_export(ty)?;
            linked.instance.get_module_export(&mut *store, export)?.into_func()
        });
        let barrier = match (&instance, result_getter) {
            (None, _) => barrier::FOREIGN_FUNCTION,
            (_, None) => barrier::UNINSTRUMENTED_CALL,
            _ => barrier,
        };
        Self { instance, result_getter, suspender: None, barrier }
    }
}

pub enum Progress<R> {
    Finished(R),
    Suspended(Continuation),
}

/// Starts a coroutine, whose function `call` calls. `waker` is present if it runs as a future.
pub fn start_coroutine<T, R>(
    store: &mut Context<'_, T>,
    target: &CallTarget,
    waker: Option<&Waker>,
    call: impl FnOnce(&mut Context<'_, T>) -> Result<R>,
) -> Result<Progress<R>> {
    let suspender_guard = target.suspender.as_ref().map(Suspender::acquire).transpose();
    let suspender_guard = suspender_guard.map_err(Error::SuspenderBusy)?;
    let (Some(root), Some(_)) = (&target.instance, target.result_getter) else {
        let results = run_with_barrier(store, target.barrier, call);
        return results.map(Progress::Finished).map_err(explain_async_store);
    };
    let coroutine = Coroutine::new(root.id, waker.cloned(), target.suspender.clone());
    let mut continuation = Continuation {
        coroutine: Some(Box::new(coroutine)),
        drop_queue: store.data().runtime.drop_queue.clone(),
        suspender_guard,
    };
    let barrier = root.globals.barrier;
    let results = run_activation(store, barrier, &mut continuation, |store| {
        add_stacks(store, &root.stacks)?;
        let outer_barrier = barrier.get(&*store);
        barrier.set(&mut *store, target.barrier);
        root.globals.increment_version(&mut *store);
        let results = call(store)?;
        barrier.set(&mut *store, outer_barrier);
        if !store.data_mut().runtime.get_running().is_unwinding {
            return Ok(Some(results));
        }
        commit_current_instance(store)?;
        let segments = &mut store.data_mut().runtime.get_running().segments;
        // After a tail call the root instance has no frames, but it still provides the results.
        if segments.last().is_none_or(|outermost| outermost.instance != root.id) {
            segments.push(Segment { instance: root.id, handle: 0 });
        }
        segments.reverse();
        Ok(None)
    })?;
    Ok(results.map_or(Progress::Suspended(continuation), Progress::Finished))
}

/// Resumes a coroutine of `target` with `value`. Returns what `get_results` returns once the last
/// frame has returned, or `None` if the coroutine suspended again.
#[inline(always)]
pub fn resume_coroutine<T, R>(
    store: &mut Context<'_, T>,
    target: &CallTarget,
    continuation: &mut Continuation,
    value: ResumeValue,
    get_results: impl FnOnce(&mut Context<'_, T>) -> Result<R>,
) -> Result<Option<R>> {
    let coroutine = continuation.get_coroutine(&store.data().runtime.drop_queue)?;
    check_type(store, coroutine.get_import(), value)?;
    let root = target.instance.as_deref().expect("only a transformed instance suspends");
    let argument = match value {
        ResumeValue::Stored => 0,
        ResumeValue::Empty | ResumeValue::I32(_) => {
            // A resumption that failed before it began may have left its value.
            let stored = &mut store.data_mut().runtime.stored_values;
            if !stored.is_empty() {
                stored.clear();
            }
            if let ResumeValue::I32(argument) = value { argument } else { 0 }
        }
    };
    run_activation(store, root.globals.barrier, continuation, |store| {
        enter_stacks(store)?;
        let is_finished = run_segments(store, root, argument)?;
        is_finished.then(|| get_results(store)).transpose()
    })
}

/// Resumes the running coroutine's segments. Returns `true` if all their frames returned.
#[inline(always)]
fn run_segments<T>(
    store: &mut Context<'_, T>,
    root: &LinkedInstance,
    mut argument: i32,
) -> Result<bool> {
    loop {
        if store.data().runtime.stored_values.exception.is_some() {
            find_handler(store)?;
        }
        let runtime = &mut store.data_mut().runtime;
        // A segment without frames leaves the stored value for the next.
        let is_from_host = !runtime.stored_values.is_empty();
        let coroutine = runtime.get_running();
        let segment_count = coroutine.segments.len();
        let Segment { instance: id, handle } = coroutine.segments[segment_count - 1];
        coroutine.current_instance = id;
        // Cloning an `Arc` would be a measurable part of a resumption.
        let other = (id != root.id).then(|| runtime.instances.get(id).clone());
        let instance = other.as_deref().unwrap_or(root);

        match instance.resume.call(&mut *store, (handle, is_from_host.into(), argument)) {
            Ok(SUSPENDED) => {
                if store.data_mut().runtime.get_running().current_instance != id {
                    commit_current_instance(store)?;
                }
                let segments = &mut store.data_mut().runtime.get_running().segments;
                if segments.len() > segment_count {
                    segments[segment_count..].reverse();
                    // Otherwise tail calls between instances would pile up empty segments.
                    if segment_count > 1 && !has_frames(store, instance, handle)? {
                        release_segment(store, segment_count - 1)?;
                    }
                }
                return Ok(false);
            }
            Ok(_) if segment_count == 1 => return Ok(true),
            Ok(_) => {
                release_segment(store, segment_count - 1)?;
                argument = copy_lanes(store, instance)?.unwrap_or(argument);
            }
            Err(error) => {
                instance.state.set(&mut *store, 0);
                reset_barrier(store, instance.globals.barrier);
                if store.data_mut().runtime.get_running().is_unwinding {
                    return Err(error);
                }
                store_exception(store, error)?;
            }
        }
    }
}

fn get_top_segment<T>(store: &mut Context<'_, T>) -> Option<(Arc<LinkedInstance>, i32)> {
    let runtime = &mut store.data_mut().runtime;
    let segment = *runtime.get_running().segments.last()?;
    Some((runtime.instances.get(segment.instance).clone(), segment.handle))
}

fn has_frames<T>(
    store: &mut Context<'_, T>,
    instance: &LinkedInstance,
    handle: i32,
) -> Result<bool> {
    let (start, end, _) = instance.companion.open.call(store, handle)?;
    Ok(start != end)
}

fn release_segment<T>(store: &mut Context<'_, T>, index: usize) -> Result<()> {
    let runtime = &mut store.data_mut().runtime;
    let segment = runtime.get_running().segments.remove(index);
    runtime.cleanups.push_back(Cleanup::ReleaseSegment(segment));
    run_cleanups(store)
}

/// Copies the results of the last frame of `source` to the top segment's instance. Returns lane 0.
#[cold]
fn copy_lanes<T>(store: &mut Context<'_, T>, source: &LinkedInstance) -> Result<Option<i32>> {
    let (target, _) = get_top_segment(store).expect("the root's segment is never popped");
    let get_lane = |store: &mut Context<'_, T>, linked: &LinkedInstance, index| {
        let (_, export) = linked.layout.lanes.iter().find(|(lane, _)| *lane == index)?;
        linked.instance.get_module_export(store, export)?.into_global()
    };
    for &(index, _) in source.layout.lanes.iter().filter(|(index, _)| *index != 0) {
        if let Some((from, to)) =
            get_lane(store, source, index).zip(get_lane(store, &target, index))
        {
            let value = from.get(&*store);
            to.set(&mut *store, value)?;
        }
    }
    Ok(get_lane(store, source, 0).and_then(|lane| lane.get(&*store).i32()))
}

/// Pops the segments that cannot catch the stored exception. Throws it if none is left.
#[cold]
fn find_handler<T>(store: &mut Context<'_, T>) -> Result<()> {
    while let Some((instance, handle)) = get_top_segment(store) {
        if instance.has_handlers && has_frames(store, &instance, handle)? {
            return Ok(());
        }
        let top_index = store.data_mut().runtime.get_running().segments.len() - 1;
        release_segment(store, top_index)?;
    }
    let exception = store.data_mut().runtime.stored_values.exception.take();
    Err(throw_exception(store, &exception.expect("the caller checked that one is stored")))
}
