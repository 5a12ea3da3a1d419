//! What a coroutine that runs as a future waits for. `D` is the store's data.

use std::any::Any;
use std::pin::Pin;
use std::task::{Context, Poll};

use async_lock::MutexGuard;
use wasmtime::{AsContextMut, Result, Store, StoreContextMut};

use super::values::ResumeValue;

pub struct PendingSlots<D: 'static> {
    /// What the running coroutine is unwinding to wait for.
    pub current: Option<Pending<D>>,
    /// The last completed `HostFuture`, so that the same host function can wait again without
    /// allocating.
    pub reusable: Option<Box<dyn Any + Send>>,
}

pub enum Pending<D: 'static> {
    Future(Box<dyn HostFuture<D>>),
    #[cfg_attr(not(feature = "wasi"), expect(dead_code))]
    StoreTask(Box<dyn StoreTask<D>>),
}

/// The future of an async host function. It does not borrow the store.
pub trait HostFuture<D>: Any + Send {
    /// Keeps the output, and also returns it if no store is needed to convert it.
    fn poll_output(&mut self, context: &mut Context<'_>) -> Poll<Option<ResumeValue>>;

    /// Converts the kept output.
    fn take_output(&mut self, store: &mut StoreContextMut<'_, D>) -> Result<ResumeValue>;
}

/// Host work that borrows the store until it completes, and so starts only after the unwinding.
pub trait StoreTask<D>: Send {
    fn start<'a>(self: Box<Self>, store: StoreGuard<'a, D>) -> StoreTaskFuture<'a, D>;
}

/// Returns the store together with the host function's result.
pub type StoreTaskFuture<'a, D> =
    Pin<Box<dyn Future<Output = (StoreGuard<'a, D>, Result<ResumeValue>)> + Send + 'a>>;

/// Exclusive access to a store.
pub enum StoreGuard<'a, D: 'static> {
    Borrowed(StoreContextMut<'a, D>),
    Locked(MutexGuard<'a, Store<D>>),
}

impl<D> StoreGuard<'_, D> {
    pub fn get_context(&mut self) -> StoreContextMut<'_, D> {
        match self {
            Self::Borrowed(store) => store.as_context_mut(),
            Self::Locked(store) => store.as_context_mut(),
        }
    }
}
