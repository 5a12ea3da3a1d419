//! Wasm functions whose calls may suspend. `call` and `future` add the ways to run them.

use std::sync::Arc;

use wasmtime::{AsContext, AsContextMut, FuncType, Result, Val, WasmParams, WasmResults};

use crate::error::Error;
use crate::exec::driver::CallTarget;
use crate::exec::functions::classify_function;
use crate::state::instance::FunctionKind;
use crate::store::{Context, Data};
use crate::suspender::Suspender;

/// [`Func`] or [`TypedFunc`].
pub trait Callable: Clone + sealed::Sealed<Self::Results> {
    /// What a finished call returns.
    type Results;
}

pub(crate) mod sealed {
    use super::{CallTarget, Context, Result};

    pub trait Sealed<R> {
        fn get_target(&self) -> &CallTarget;

        /// Returns the results of a coroutine that finished after a suspension.
        fn get_results<T>(&self, store: &mut Context<'_, T>) -> Result<R>;
    }
}

const HAS_RESULT_GETTER: &str = "a function without a result getter runs beneath a barrier";

/// As [`wasmtime::Func`], with calls that may suspend.
#[derive(Clone)]
pub struct Func {
    func: wasmtime::Func,
    pub(super) result_count: usize,
    target: CallTarget,
}

impl Func {
    /// Wraps any function of the store, such as one from a table.
    pub fn new<T: 'static>(
        mut store: impl AsContextMut<Data = Data<T>>,
        func: wasmtime::Func,
    ) -> Self {
        let store = &mut store.as_context_mut();
        let kind = classify_function(store, func);
        Self::with_kind(store, func, kind)
    }

    pub(super) fn with_kind<T>(
        store: &mut Context<'_, T>,
        func: wasmtime::Func,
        kind: Option<FunctionKind>,
    ) -> Self {
        let ty = func.ty(&store);
        Self { func, result_count: ty.results().len(), target: CallTarget::new(store, kind, &ty) }
    }

    /// Binds its calls to a [`Suspender`]: the proposal's `returnPromiseOnSuspend`.
    pub fn with_suspender(mut self, suspender: &Suspender) -> Result<Self> {
        if self.target.instance.is_none() {
            return Err(Error::NotTransformed("a Suspender".into()).into());
        }
        self.target.suspender = Some(suspender.clone());
        Ok(self)
    }

    /// The function itself.
    pub fn func(&self) -> &wasmtime::Func {
        &self.func
    }

    /// Its type.
    pub fn ty(&self, store: impl AsContext) -> FuncType {
        self.func.ty(store)
    }

    /// Checks its type once, for faster calls.
    pub fn typed<P: WasmParams, R: WasmResults>(
        &self,
        store: impl AsContext,
    ) -> Result<TypedFunc<P, R>> {
        Ok(TypedFunc(Arc::new(TypedParts {
            func: self.func.typed(&store)?,
            result_getter: self.target.result_getter.map(|func| func.typed(&store)).transpose()?,
            target: self.target.clone(),
        })))
    }

    /// Makes a call that cannot suspend.
    pub fn call(
        &self,
        store: impl AsContextMut,
        params: &[Val],
        results: &mut [Val],
    ) -> Result<()> {
        self.func.call(store, params, results)
    }

    /// Calls `func`, which has this function's result types.
    pub(super) fn collect_results<T>(
        &self,
        store: &mut Context<'_, T>,
        func: wasmtime::Func,
        params: &[Val],
    ) -> Result<Vec<Val>> {
        let mut results = vec![Val::I32(0); self.result_count];
        func.call(&mut *store, params, &mut results)?;
        // The shim calls wasm again before it returns them, which invalidates unrooted references.
        Val::ensure_all_rooted(store, &mut results)?;
        Ok(results)
    }
}

impl Callable for Func {
    type Results = Vec<Val>;
}

impl sealed::Sealed<Vec<Val>> for Func {
    fn get_target(&self) -> &CallTarget {
        &self.target
    }

    fn get_results<T>(&self, store: &mut Context<'_, T>) -> Result<Vec<Val>> {
        self.collect_results(store, self.target.result_getter.expect(HAS_RESULT_GETTER), &[])
    }
}

/// As [`wasmtime::TypedFunc`], with calls that may suspend.
pub struct TypedFunc<P, R>(Arc<TypedParts<P, R>>);

struct TypedParts<P, R> {
    func: wasmtime::TypedFunc<P, R>,
    result_getter: Option<wasmtime::TypedFunc<(), R>>,
    target: CallTarget,
}

impl<P: WasmParams, R: WasmResults> TypedFunc<P, R> {
    /// As [`Func::call`].
    pub fn call(&self, store: impl AsContextMut, params: P) -> Result<R> {
        self.0.func.call(store, params)
    }
}

impl<P, R> Clone for TypedFunc<P, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<P: WasmParams, R: WasmResults> Callable for TypedFunc<P, R> {
    type Results = R;
}

impl<P: WasmParams, R: WasmResults> sealed::Sealed<R> for TypedFunc<P, R> {
    fn get_target(&self) -> &CallTarget {
        &self.0.target
    }

    fn get_results<T>(&self, store: &mut Context<'_, T>) -> Result<R> {
        self.0.result_getter.as_ref().expect(HAS_RESULT_GETTER).call(store, ())
    }
}
