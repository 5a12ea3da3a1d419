//! Calls run step by step, with no executor.

use std::fmt;

use wasmtime::{
    AsContext, AsContextMut, ExnRef, FuncType, Result, Rooted, Val, WasmParams, WasmResults,
};

use super::func::{Callable, Func, TypedFunc};
use super::values::{Values, create_resume_value};
use crate::error::Exception;
use crate::exec::driver::{Progress, resume_coroutine, start_coroutine};
use crate::state::coroutine::Continuation;
use crate::store::{Context, Data};

/// The state of a call of `F` after a step.
#[must_use = "dropping a suspended call abandons it"]
pub enum Step<F: Callable = Func> {
    /// It returned these results.
    Finished(F::Results),
    /// A step-wise host function suspended it.
    Suspended(Call<F>),
}

/// A suspended call of `F`.
///
/// Dropping it abandons the call: no handler runs, and its frames and references are freed when
/// the store next starts or resumes a call.
pub struct Call<F = Func> {
    func: F,
    continuation: Continuation,
}

impl Func {
    /// Runs a call until it finishes or a step-wise host function suspends it.
    pub fn start<T: 'static>(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        params: &[Val],
    ) -> Result<Step> {
        start_call(&mut store.as_context_mut(), self, |store| {
            self.collect_results(store, *self.func(), params)
        })
    }
}

impl<P: WasmParams, R: WasmResults> TypedFunc<P, R> {
    /// As [`Func::start`].
    pub fn start<T: 'static>(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        params: P,
    ) -> Result<Step<Self>> {
        start_call(&mut store.as_context_mut(), self, |store| self.call(store, params))
    }
}

fn start_call<T, F: Callable>(
    store: &mut Context<'_, T>,
    func: &F,
    call: impl FnOnce(&mut Context<'_, T>) -> Result<F::Results>,
) -> Result<Step<F>> {
    Ok(match start_coroutine(store, func.get_target(), None, call)? {
        Progress::Finished(results) => Step::Finished(results),
        Progress::Suspended(continuation) => {
            Step::Suspended(Call { func: func.clone(), continuation })
        }
    })
}

impl<F: Callable> Call<F> {
    /// The type of the host function that suspended it.
    pub fn host_type<T: 'static>(&self, store: impl AsContext<Data = Data<T>>) -> Result<FuncType> {
        let drop_queue = &store.as_context().data().runtime.drop_queue;
        Ok(self.continuation.get_coroutine(drop_queue)?.get_import().get_signature().0.clone())
    }

    /// Continues as if the host function had returned `values`.
    pub fn resume<T: 'static>(
        self,
        mut store: impl AsContextMut<Data = Data<T>>,
        values: impl Values,
    ) -> Result<Step<F>> {
        self.resume_with(&mut store.as_context_mut(), Ok(values))
    }

    /// Continues as if the host function had thrown `exception`.
    pub fn throw<T: 'static>(
        self,
        mut store: impl AsContextMut<Data = Data<T>>,
        exception: Rooted<ExnRef>,
    ) -> Result<Step<F>> {
        let exception = Exception(exception.to_owned_rooted(&mut store)?);
        self.resume_with(&mut store.as_context_mut(), Result::<()>::Err(exception.into()))
    }

    fn resume_with<T>(
        mut self,
        store: &mut Context<'_, T>,
        outcome: Result<impl Values>,
    ) -> Result<Step<F>> {
        let value = create_resume_value(store, outcome)?;
        let Self { func, continuation } = &mut self;
        let get_results = |store: &mut Context<'_, T>| func.get_results(store);
        let results = resume_coroutine(store, func.get_target(), continuation, value, get_results)?;
        Ok(results.map_or(Step::Suspended(self), Step::Finished))
    }
}

impl<F> fmt::Debug for Call<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").finish_non_exhaustive()
    }
}

impl<F: Callable<Results: fmt::Debug>> fmt::Debug for Step<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finished(results) => f.debug_tuple("Finished").field(results).finish(),
            Self::Suspended(call) => f.debug_tuple("Suspended").field(call).finish(),
        }
    }
}
