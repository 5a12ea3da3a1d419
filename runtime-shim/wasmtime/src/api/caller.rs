//! A suspending host function's view of the store.

use wasmtime::{AsContext, AsContextMut, Engine, Extern, StoreContext};

use crate::abi::barrier::{self, BarrierId};
use crate::abi::is_added_export;
use crate::exec::barrier::swap_barrier;
use crate::store::{Context, Data, RawCaller, SharedStore};

/// As [`wasmtime::Caller`], for a suspending host function before and after its wait.
pub struct Caller<'a, T: 'static> {
    call_site: &'a mut dyn CallSite<T>,
    /// A host function must be a barrier while it calls wasm, which takes a mutable context. So the
    /// barrier is set only when one is requested, and this is the id to restore.
    outer_barrier: Option<BarrierId>,
}

impl<'a, T> Caller<'a, T> {
    pub(crate) fn new(call_site: &'a mut dyn CallSite<T>) -> Self {
        Self { call_site, outer_barrier: None }
    }

    /// An export of the instance that called the host function.
    pub fn get_export(&mut self, name: &str) -> Option<Extern> {
        if is_added_export(name) { None } else { self.call_site.find_export(name) }
    }

    /// The store, if it is in a [`SharedStore`]. Move the result into the host function's future:
    /// the call owns that future and the store does not, so no reference cycle forms.
    pub fn get_shared_store(&self) -> Option<SharedStore<T>> {
        self.call_site.get_context().data().get_shared_store()
    }

    /// Your store data.
    pub fn data(&self) -> &T {
        self.call_site.get_context().data()
    }

    /// Your store data, to change.
    pub fn data_mut(&mut self) -> &mut T {
        self.call_site.get_data_mut()
    }

    /// The store's engine.
    pub fn engine(&self) -> &Engine {
        self.call_site.get_engine()
    }
}

impl<T> AsContext for Caller<'_, T> {
    type Data = Data<T>;

    fn as_context(&self) -> StoreContext<'_, Data<T>> {
        self.call_site.get_context()
    }
}

impl<T> AsContextMut for Caller<'_, T> {
    fn as_context_mut(&mut self) -> Context<'_, T> {
        let mut store = self.call_site.get_context_mut();
        if self.outer_barrier.is_none() {
            // After the wait no wasm may be running, which a nested call must be able to see.
            let id = store.data().runtime.globals.map(|globals| globals.barrier.get(&store));
            self.outer_barrier = match id {
                Some(barrier::NONE | barrier::SUSPENDING_IMPORT) => {
                    swap_barrier(&mut store, barrier::HOST)
                }
                _ => None,
            };
        }
        store
    }
}

impl<T> Drop for Caller<'_, T> {
    fn drop(&mut self) {
        if let Some(id) = self.outer_barrier {
            swap_barrier(&mut self.call_site.get_context_mut(), id);
        }
    }
}

/// Where a host function was called from.
pub(crate) trait CallSite<T: 'static> {
    fn find_export(&mut self, name: &str) -> Option<Extern>;
    fn get_context(&self) -> StoreContext<'_, Data<T>>;
    fn get_context_mut(&mut self) -> Context<'_, T>;
    fn get_data_mut(&mut self) -> &mut Data<T>;
    fn get_engine(&self) -> &Engine;
}

impl<T> CallSite<T> for RawCaller<'_, T> {
    fn find_export(&mut self, name: &str) -> Option<Extern> {
        self.get_export(name)
    }

    fn get_context(&self) -> StoreContext<'_, Data<T>> {
        self.as_context()
    }

    fn get_context_mut(&mut self) -> Context<'_, T> {
        self.as_context_mut()
    }

    fn get_data_mut(&mut self) -> &mut Data<T> {
        self.data_mut()
    }

    fn get_engine(&self) -> &Engine {
        self.engine()
    }
}

/// The call site after the wait, when `instance` is no longer on the native stack.
pub(crate) struct SuspendedCallSite<'a, T: 'static> {
    pub store: Context<'a, T>,
    pub instance: Option<wasmtime::Instance>,
}

impl<T> CallSite<T> for SuspendedCallSite<'_, T> {
    fn find_export(&mut self, name: &str) -> Option<Extern> {
        self.instance?.get_export(&mut self.store, name)
    }

    fn get_context(&self) -> StoreContext<'_, Data<T>> {
        self.store.as_context()
    }

    fn get_context_mut(&mut self) -> Context<'_, T> {
        self.store.as_context_mut()
    }

    fn get_data_mut(&mut self) -> &mut Data<T> {
        self.store.data_mut()
    }

    fn get_engine(&self) -> &Engine {
        self.store.engine()
    }
}
