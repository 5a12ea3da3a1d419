//! Calls run as futures.

use std::mem;
use std::pin::Pin;
use std::task::{self, Poll, Waker, ready};

use async_lock::futures::Lock;
use wasmtime::{AsContextMut, Result, Store, Val, WasmParams, WasmResults, ensure};

use super::func::{Callable, Func, TypedFunc};
use crate::exec::driver::{Progress, resume_coroutine, start_coroutine};
use crate::exec::exceptions::detach_exception;
use crate::state::coroutine::Continuation;
use crate::state::pending::{HostFuture, Pending, StoreGuard, StoreTaskFuture};
use crate::state::values::ResumeValue;
use crate::store::{Context, Data, SharedStore};

impl Func {
    /// Makes a call that waits for async host functions. Dropping the future abandons it.
    pub async fn call_async<'a, T: 'static>(
        &self,
        store: impl Into<StoreRef<'a, T>>,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        let (expected, actual) = (self.result_count, results.len());
        ensure!(expected == actual, "expected {expected} results, got {actual}");
        let call = |store: &mut Context<'_, T>| self.collect_results(store, *self.func(), params);
        results.copy_from_slice(&CallFuture::new(store.into(), self, call).await?);
        Ok(())
    }
}

impl<P: WasmParams, R: WasmResults> TypedFunc<P, R> {
    /// As [`Func::call_async`].
    pub fn call_async<'a, T: 'static>(
        &'a self,
        store: impl Into<StoreRef<'a, T>>,
        params: P,
    ) -> impl Future<Output = Result<R>> {
        CallFuture::new(store.into(), self, |store: &mut Context<'_, T>| self.call(store, params))
    }
}

/// The store of a call that runs as a future: `&mut store`, or `&shared_store` to let calls
/// overlap.
pub struct StoreRef<'a, T: 'static>(StoreAccess<'a, T>);

enum StoreAccess<'a, T: 'static> {
    /// `None` while a store task has it.
    Exclusive(Option<Context<'a, T>>),
    /// The second field is present while the call waits for the lock.
    Shared(&'a SharedStore<T>, Option<LockFuture<'a, T>>),
}

type LockFuture<'a, T> = Pin<Box<Lock<'a, Store<Data<T>>>>>;

impl<'a, T, S: AsContextMut<Data = Data<T>>> From<&'a mut S> for StoreRef<'a, T> {
    fn from(store: &'a mut S) -> Self {
        Self(StoreAccess::Exclusive(Some(store.as_context_mut())))
    }
}

impl<'a, T> From<&'a SharedStore<T>> for StoreRef<'a, T> {
    fn from(store: &'a SharedStore<T>) -> Self {
        Self(StoreAccess::Shared(store, None))
    }
}

const POLLED_AFTER_END: &str = "a call was polled after it ended";

impl<'a, T> StoreAccess<'a, T> {
    fn poll_acquire(&mut self, context: &mut task::Context<'_>) -> Poll<StoreGuard<'a, Data<T>>> {
        Poll::Ready(match self {
            Self::Exclusive(store) => StoreGuard::Borrowed(store.take().expect(POLLED_AFTER_END)),
            &mut Self::Shared(SharedStore(mutex), ref mut lock) => {
                let guard = match lock.is_none().then(|| mutex.try_lock()).flatten() {
                    Some(guard) => guard,
                    None => ready!(
                        lock.get_or_insert_with(|| Box::pin(mutex.lock())).as_mut().poll(context)
                    ),
                };
                *lock = None;
                StoreGuard::Locked(guard)
            }
        })
    }

    fn is_awaiting_lock(&self) -> bool {
        matches!(self, Self::Shared(_, Some(_)))
    }

    fn release_guard(&mut self, guard: StoreGuard<'a, Data<T>>) {
        if let (Self::Exclusive(slot), StoreGuard::Borrowed(store)) = (self, guard) {
            *slot = Some(store);
        }
    }
}

/// A call as a future. It is written by hand because an `async fn` would be three times the size,
/// and that is most of what a suspended call holds.
struct CallFuture<'a, T: 'static, F, C> {
    store: StoreAccess<'a, T>,
    func: &'a F,
    /// Present from the first suspension until the call ends.
    continuation: Option<Continuation>,
    stage: Stage<'a, T, C>,
}

enum Stage<'a, T: 'static, C> {
    /// `C` calls the function.
    NotStarted(C),
    AwaitingFuture(Box<dyn HostFuture<Data<T>>>),
    AwaitingStoreTask(StoreTaskFuture<'a, Data<T>>),
    Ended,
}

// No field is structurally pinned.
impl<T, F, C> Unpin for CallFuture<'_, T, F, C> {}

impl<'a, T, F: Callable, C> CallFuture<'a, T, F, C>
where
    C: FnOnce(&mut Context<'_, T>) -> Result<F::Results>,
{
    fn new(store: StoreRef<'a, T>, func: &'a F, call: C) -> Self {
        Self { store: store.0, func, continuation: None, stage: Stage::NotStarted(call) }
    }

    #[cold]
    fn start(
        &mut self,
        store: &mut Context<'_, T>,
        call: C,
        waker: &Waker,
    ) -> Result<Option<F::Results>> {
        match start_coroutine(store, self.func.get_target(), Some(waker), call)? {
            Progress::Finished(results) => return Ok(Some(results)),
            Progress::Suspended(continuation) => self.continuation = Some(continuation),
        }
        Ok(None)
    }

    /// Starts the coroutine, or resumes it with `value` or else the output of its host future.
    fn activate(
        &mut self,
        store: &mut Context<'_, T>,
        value: Option<ResumeValue>,
        waker: &Waker,
    ) -> Result<Option<F::Results>> {
        let value = match mem::replace(&mut self.stage, Stage::Ended) {
            Stage::NotStarted(call) => return self.start(store, call, waker),
            Stage::AwaitingFuture(mut future) => {
                let value = value.map_or_else(|| future.take_output(store), Ok)?;
                store.data_mut().runtime.pending.reusable = Some(future);
                value
            }
            _ => value.expect(POLLED_AFTER_END),
        };
        let (func, continuation) = (self.func, self.continuation.as_mut().expect(POLLED_AFTER_END));
        // The call may have moved to another task.
        if let Some(last) = continuation.coroutine.as_mut().and_then(|it| it.waker.as_mut()) {
            last.clone_from(waker);
        }
        resume_coroutine(store, func.get_target(), continuation, value, |store| {
            func.get_results(store)
        })
    }
}

impl<T, F: Callable, C> Future for CallFuture<'_, T, F, C>
where
    C: FnOnce(&mut Context<'_, T>) -> Result<F::Results>,
{
    type Output = Result<F::Results>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        loop {
            let (mut guard, value) = match &mut this.stage {
                Stage::AwaitingStoreTask(task) => {
                    let (guard, value) = ready!(task.as_mut().poll(context));
                    (guard, value.map(Some))
                }
                // While the call waits for the lock, its host future is complete already.
                Stage::AwaitingFuture(future) if !this.store.is_awaiting_lock() => {
                    let immediate = ready!(future.poll_output(context));
                    (ready!(this.store.poll_acquire(context)), Ok(immediate))
                }
                _ => (ready!(this.store.poll_acquire(context)), Ok(None)),
            };
            let store = &mut guard.get_context();
            let outcome = value.and_then(|value| this.activate(store, value, context.waker()));
            if let Some(outcome) = outcome.transpose() {
                // A future may be kept long after it is ready, and must not keep the coroutine.
                (this.continuation, this.stage) = (None, Stage::Ended);
                return Poll::Ready(outcome.map_err(|error| match this.store {
                    StoreAccess::Shared(..) => detach_exception(store, error),
                    StoreAccess::Exclusive(_) => error,
                }));
            }
            let pending = store.data_mut().runtime.pending.current.take();
            match pending.expect("only an async host function suspends a future") {
                // The host function has polled it with this waker.
                Pending::Future(future) => {
                    this.stage = Stage::AwaitingFuture(future);
                    this.store.release_guard(guard);
                    return Poll::Pending;
                }
                Pending::StoreTask(task) => {
                    this.stage = Stage::AwaitingStoreTask(task.start(guard))
                }
            }
        }
    }
}
