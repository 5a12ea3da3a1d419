//! The output of an async host function's future.

use wasmtime::Result;

use super::caller::Caller;
use super::values::Values;
use crate::state::values::ResumeValue;

/// What a host function's future gives: [`Values`], or [`then`] to use the store first.
pub trait Reply<T>: Send + 'static {
    /// The host function's results.
    type Values: Values;

    /// Whether `into_values` uses its `caller`.
    #[doc(hidden)]
    const USES_CALLER: bool;

    /// Returns the results if no code is left to run and they can be passed without being stored.
    #[doc(hidden)]
    fn get_immediate_reply(&self) -> Option<ResumeValue> {
        None
    }

    /// Runs the rest of the host function.
    #[doc(hidden)]
    fn into_values(self, caller: Caller<'_, T>) -> Result<Self::Values>;
}

/// See [`then`].
pub struct Then<F>(F);

/// Ends a host function's future with code that has the [`Caller`] again and gives the results.
pub fn then<T, V, F>(callback: F) -> Then<F>
where
    F: FnOnce(Caller<'_, T>) -> Result<V>,
    T: 'static,
{
    Then(callback)
}

impl<T: 'static, V: Values, F> Reply<T> for Then<F>
where
    F: FnOnce(Caller<'_, T>) -> Result<V> + Send + 'static,
{
    type Values = V;

    const USES_CALLER: bool = true;

    fn into_values(self, caller: Caller<'_, T>) -> Result<V> {
        self.0(caller)
    }
}

impl<T, V: Values + Send + 'static> Reply<T> for V {
    type Values = V;

    const USES_CALLER: bool = false;

    fn get_immediate_reply(&self) -> Option<ResumeValue> {
        self.get_immediate()
    }

    fn into_values(self, _: Caller<'_, T>) -> Result<V> {
        Ok(self)
    }
}
