//! The futures of async host functions.
//!
//! A future must be pinned before its first poll, which happens inside the host function. The store
//! keeps the allocation of the last one, so that waiting in a loop allocates nothing.

use std::pin::Pin;
use std::task::{self, Poll, Waker, ready};

use wasmtime::{AsContextMut, Instance, Result, RootScope};

use super::caller::{Caller, SuspendedCallSite};
use super::reply::Reply;
use super::values::create_resume_value;
use crate::exec::exceptions::attach_exception;
use crate::exec::functions::classify_function;
use crate::state::instance::FunctionKind;
use crate::state::pending::{HostFuture, Pending};
use crate::state::values::ResumeValue;
use crate::store::{Context, Data, RawCaller};

struct FutureSlot<F: Future> {
    future: Pin<Box<Option<F>>>,
    output: Option<F::Output>,
    calling_instance: Option<Instance>,
}

impl<F: Future> FutureSlot<F> {
    fn poll_future(&mut self, context: &mut task::Context<'_>) -> Poll<F::Output> {
        let future = self.future.as_mut().as_pin_mut().expect("the future is not complete");
        let output = ready!(future.poll(context));
        self.future.set(None);
        Poll::Ready(output)
    }
}

impl<T: 'static, F, A> HostFuture<Data<T>> for FutureSlot<F>
where
    F: Future<Output = Result<A>> + Send + 'static,
    A: Reply<T>,
{
    fn poll_output(&mut self, context: &mut task::Context<'_>) -> Poll<Option<ResumeValue>> {
        let output = ready!(self.poll_future(context));
        let immediate = output.as_ref().ok().and_then(Reply::get_immediate_reply);
        self.output = Some(output);
        Poll::Ready(immediate)
    }

    fn take_output(&mut self, store: &mut Context<'_, T>) -> Result<ResumeValue> {
        let output = self.output.take().expect("the future is complete");
        let mut scope = RootScope::new(store);
        let mut call_site =
            SuspendedCallSite { store: scope.as_context_mut(), instance: self.calling_instance };
        let outcome = output.and_then(|reply| reply.into_values(Caller::new(&mut call_site)));
        create_resume_value(&mut call_site.store, outcome)
    }
}

/// Polls a host function's new `future`. If it is pending, it is left in the store for the driver.
pub fn poll_new_future<T, F, A>(caller: &mut RawCaller<'_, T>, future: F) -> Result<Poll<A::Values>>
where
    F: Future<Output = Result<A>> + Send + 'static,
    A: Reply<T>,
{
    let runtime = &mut caller.data_mut().runtime;
    let reused = runtime.pending.reusable.take().and_then(|slot| slot.downcast().ok());
    let mut slot: Box<FutureSlot<F>> = reused.unwrap_or_else(|| {
        Box::new(FutureSlot { future: Box::pin(None), output: None, calling_instance: None })
    });
    slot.future.set(Some(future));

    let waker = runtime.running.as_ref().and_then(|coroutine| coroutine.waker.as_ref());
    let context = &mut task::Context::from_waker(waker.unwrap_or(Waker::noop()));
    let Poll::Ready(output) = slot.poll_future(context) else {
        if A::USES_CALLER {
            slot.calling_instance = find_calling_instance(caller);
        }
        caller.data_mut().runtime.pending.current = Some(Pending::Future(slot));
        return Ok(Poll::Pending);
    };
    runtime.pending.reusable = Some(slot);
    match output.and_then(|reply| reply.into_values(Caller::new(caller))) {
        Ok(values) => Ok(Poll::Ready(values)),
        Err(error) => Err(attach_exception(caller, error)),
    }
}

/// wasmtime does not say which instance a caller is, but its exports do.
fn find_calling_instance<T>(caller: &mut RawCaller<'_, T>) -> Option<Instance> {
    if let [only] = &caller.data().runtime.instances.list[..] {
        return Some(only.instance);
    }
    let resume = caller.get_export("~s.resume")?.into_func()?;
    match classify_function(&mut caller.as_context_mut(), resume)? {
        FunctionKind::Escaping(id) => Some(caller.data().runtime.instances.get(id).instance),
        FunctionKind::SuspendingHost(_) => None,
    }
}
