//! Host functions that may suspend.

use std::sync::Arc;
use std::task::Poll;

use wasmtime::{AsContextMut, Engine, FuncType, Linker, Result, Val};

use super::caller::Caller;
use super::host_future::poll_new_future;
use super::reply::Reply;
use super::values::{Params, Results};
use crate::error::Error;
use crate::exec::functions::register_function;
use crate::exec::unwind::start_unwind;
use crate::state::coroutine::HostImport;
use crate::state::instance::FunctionKind;
use crate::store::{Context, Data, RawCaller};
use crate::suspender::Suspender;

/// A host function that may suspend, not yet tied to a store.
///
/// An *async* one returns a future, and suspends a [`call_async`](crate::Func::call_async) while
/// that is pending. A *step-wise* one suspends a [`start`](crate::Func::start)ed call by returning
/// [`Poll::Pending`]. Either can be called from anywhere as long as it is ready at once.
pub struct HostFunc<T: 'static> {
    define: Arc<DefineFn<T>>,
    suspender: Option<Suspender>,
}

/// Defines the function in a linker, under an empty name.
type DefineFn<T> = dyn Fn(&mut Linker<Data<T>>, Arc<HostImport>) -> Result<()> + Send + Sync;

impl<T> HostFunc<T> {
    /// A typed async host function.
    pub fn wrap_async<P, F, A>(body: impl Fn(Caller<'_, T>, P) -> F + Send + Sync + 'static) -> Self
    where
        P: Params,
        F: Future<Output = Result<A>> + Send + 'static,
        A: Reply<T, Values: Results>,
    {
        Self::wrap_typed(move |caller, _, params| {
            let future = body(Caller::new(caller), params);
            poll_new_future(caller, future)
        })
    }

    /// An untyped async host function.
    pub fn new_async<F, A>(
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val]) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<A>> + Send + 'static,
        A: Reply<T, Values = Vec<Val>>,
    {
        Self::wrap_untyped(ty, move |caller, import, params, results| {
            let future = body(Caller::new(caller), params);
            let Poll::Ready(values) = poll_new_future(caller, future)? else {
                return Ok(Poll::Pending);
            };
            if values.len() != results.len() {
                return Err(import.create_wrong_values_error().into());
            }
            results.copy_from_slice(&values);
            Ok(Poll::Ready(()))
        })
    }

    /// A typed step-wise host function.
    pub fn wrap_stepwise<P: Params, R: Results>(
        body: impl Fn(Caller<'_, T>, P) -> Result<Poll<R>> + Send + Sync + 'static,
    ) -> Self {
        Self::wrap_typed(move |caller, _, params| body(Caller::new(caller), params))
    }

    /// An untyped step-wise host function. It fills in the results if it is ready.
    pub fn new_stepwise(
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<Poll<()>> + Send + Sync + 'static,
    ) -> Self {
        Self::wrap_untyped(ty, move |caller, _, params, results| {
            body(Caller::new(caller), params, results)
        })
    }

    /// Lets it suspend only this [`Suspender`]'s call: the proposal's `suspendOnReturnedPromise`.
    #[must_use]
    pub fn with_suspender(self, suspender: &Suspender) -> Self {
        Self { suspender: Some(suspender.clone()), ..self }
    }

    /// Adds it to a store, to be put in a table or passed as an import.
    ///
    /// # Panics
    ///
    /// If its [`FuncType`] belongs to another engine than the store does.
    pub fn to_func(&self, mut store: impl AsContextMut<Data = Data<T>>) -> wasmtime::Func {
        let store = &mut store.as_context_mut();
        let func = self.create_definition(store.engine()).and_then(|it| it.add_to_store(store));
        func.expect("a new linker accepts the definition")
    }

    pub(crate) fn create_definition(&self, engine: &Engine) -> Result<HostDefinition<T>> {
        let import = Arc::new(HostImport::new(self.suspender.clone()));
        let mut linker = Linker::new(engine);
        (self.define)(&mut linker, import.clone())?;
        Ok(HostDefinition { linker, import })
    }

    /// The coroutine suspends if `body` is pending.
    pub(crate) fn wrap_typed<P: Params, R: Results>(
        body: impl Fn(&mut RawCaller<'_, T>, &HostImport, P) -> Result<Poll<R>> + Send + Sync + 'static,
    ) -> Self {
        let body = Arc::new(body);
        let define = move |linker: &mut Linker<Data<T>>, import: Arc<HostImport>| {
            let body = body.clone();
            P::define_func(linker, "", "", move |mut caller, params| {
                match body(&mut caller, &import, params)? {
                    Poll::Ready(results) => Ok(results),
                    Poll::Pending => start_unwind(&mut caller, &import).map(|()| R::create_dummy()),
                }
            })
        };
        Self { define: Arc::new(define), suspender: None }
    }

    fn wrap_untyped<B>(ty: FuncType, body: B) -> Self
    where
        B: Fn(&mut RawCaller<'_, T>, &HostImport, &[Val], &mut [Val]) -> Result<Poll<()>>,
        B: Send + Sync + 'static,
    {
        let body = Arc::new(body);
        let define = move |linker: &mut Linker<Data<T>>, import: Arc<HostImport>| {
            let body = body.clone();
            linker.func_new("", "", ty.clone(), move |mut caller, params, results| {
                if body(&mut caller, &import, params, results)?.is_ready() {
                    return Ok(());
                }
                start_unwind(&mut caller, &import)?;
                write_dummies(&mut caller.as_context_mut(), &import.get_signature().0, results)
            })?;
            Ok(())
        };
        Self { define: Arc::new(define), suspender: None }
    }
}

impl<T> Clone for HostFunc<T> {
    fn clone(&self) -> Self {
        Self { define: self.define.clone(), suspender: self.suspender.clone() }
    }
}

/// A [`HostFunc`] prepared for one engine. A linker is wasmtime's only container for a host
/// function that all stores share, which makes adding it to one cheap.
pub(crate) struct HostDefinition<T: 'static> {
    linker: Linker<Data<T>>,
    import: Arc<HostImport>,
}

impl<T> HostDefinition<T> {
    pub fn add_to_store(&self, store: &mut Context<'_, T>) -> Result<wasmtime::Func> {
        let func = self.linker.get(&mut *store, "", "")?.into_func().expect("it is a function");
        self.import.initialize_type(|| func.ty(&*store));
        register_function(store, func, Some(FunctionKind::SuspendingHost(None)));
        Ok(func)
    }
}

/// Fills in `results` for an instance that is unwinding. Only wasm can make a non-nullable one.
fn write_dummies<T>(store: &mut Context<'_, T>, ty: &FuncType, results: &mut [Val]) -> Result<()> {
    let mut pairs = ty.results().zip(&mut *results);
    if pairs.all(|(ty, result)| Val::default_for_ty(&ty).map(|value| *result = value).is_some()) {
        return Ok(());
    }
    let export =
        store.data().runtime.instances.list.iter().find_map(|linked| {
            Some((linked.instance, *linked.layout.dummy_getters.find_export(ty)?))
        });
    let getter = export
        .and_then(|(instance, export)| {
            instance.get_module_export(&mut *store, &export)?.into_func()
        })
        .ok_or_else(|| {
            Error::Barrier(
                "a host function with non-nullable results that no module imports".into(),
            )
        })?;
    getter.call(&mut *store, &[], results)?;
    Val::ensure_all_rooted(store, results)
}
