//! Moves exceptions between the store's pending slot and errors.

use std::convert::Infallible;

use wasmtime::{AsContextMut, Error, ExnRef, OwnedRooted, RootScope, ThrownException};

use crate::error::Exception;

/// Returns the exception that `error` reports, which is then no longer pending in the store.
pub fn take_exception(store: impl AsContextMut, error: &Error) -> Option<OwnedRooted<ExnRef>> {
    if let Some(Exception(exception)) = error.downcast_ref() {
        return Some(exception.clone());
    }
    error.downcast_ref::<ThrownException>()?;
    let mut scope = RootScope::new(store);
    let exception = scope.as_context_mut().take_pending_exception()?;
    exception.to_owned_rooted(scope).ok()
}

/// Makes `exception` pending in the store, and returns the error that reports it.
pub fn throw_exception(store: impl AsContextMut, exception: &OwnedRooted<ExnRef>) -> Error {
    let mut scope = RootScope::new(store);
    let exception = exception.to_rooted(&mut scope);
    let Err(error) = scope.as_context_mut().throw::<Infallible>(exception);
    error
}

/// Moves the store's pending exception into the `error` that reports it.
pub fn detach_exception(store: impl AsContextMut, error: Error) -> Error {
    match take_exception(store, &error) {
        Some(exception) => error.context(Exception(exception)),
        None => error,
    }
}

/// The inverse of [`detach_exception`], for an `error` that a host function returns to wasm.
pub fn attach_exception(store: impl AsContextMut, error: Error) -> Error {
    match error.downcast_ref() {
        Some(Exception(exception)) => throw_exception(store, exception),
        None => error,
    }
}
