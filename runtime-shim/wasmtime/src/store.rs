//! A store in which calls can suspend.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};

use async_lock::Mutex;
use wasmtime::Store;

use crate::state::Runtime;

pub(crate) type Context<'a, T> = wasmtime::StoreContextMut<'a, Data<T>>;
pub(crate) type RawCaller<'a, T> = wasmtime::Caller<'a, Data<T>>;

/// Your store data, together with the shim's state for the store. It dereferences to `T`.
///
/// ```
/// # use wasmtime::{Engine, Store};
/// # use wasm_suspend_wasmtime::Data;
/// let mut store = Store::new(&Engine::default(), Data::new(vec![1]));
/// store.data_mut().push(2);
/// assert_eq!(store.into_data().into_inner(), [1, 2]);
/// ```
pub struct Data<T: 'static> {
    user_data: T,
    pub(crate) runtime: Runtime<Self>,
    /// Weak, since the store owns this.
    shared_store: Weak<Mutex<Store<Self>>>,
}

impl<T> Data<T> {
    /// Wraps your data for [`wasmtime::Store::new`].
    pub fn new(user_data: T) -> Self {
        Self { user_data, runtime: Runtime::default(), shared_store: Weak::new() }
    }

    /// Never switches or checks the C stack, for a module that manages its stacks itself.
    #[must_use]
    pub fn without_stack_protection(mut self) -> Self {
        self.runtime.is_stack_protection_disabled = true;
        self
    }

    /// Returns your data.
    pub fn into_inner(self) -> T {
        self.user_data
    }

    pub(crate) fn get_shared_store(&self) -> Option<SharedStore<T>> {
        self.shared_store.upgrade().map(SharedStore)
    }
}

impl<T: Default> Default for Data<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Deref for Data<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.user_data
    }
}

impl<T> DerefMut for Data<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.user_data
    }
}

/// A store in which calls overlap, on one thread or many. Clones are the same store.
///
/// A call holds the lock while wasm runs, and not while it waits for a host function's future.
/// That future gets a clone from [`Caller::get_shared_store`](crate::Caller::get_shared_store).
/// A clone that the host function's closure captured would keep the store alive for ever.
pub struct SharedStore<T: 'static>(pub(crate) Arc<Mutex<Store<Data<T>>>>);

impl<T> SharedStore<T> {
    /// Shares a store.
    pub fn new(mut store: Store<Data<T>>) -> Self {
        Self(Arc::new_cyclic(|shared_store| {
            store.data_mut().shared_store = shared_store.clone();
            Mutex::new(store)
        }))
    }

    /// Waits until no call is running. A host function's future may do so too.
    pub async fn lock(&self) -> impl DerefMut<Target = Store<Data<T>>> {
        self.0.lock().await
    }

    /// Returns the store, unless there is another clone.
    pub fn into_inner(self) -> Option<Store<Data<T>>> {
        Arc::into_inner(self.0).map(Mutex::into_inner)
    }
}

impl<T> Clone for SharedStore<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
