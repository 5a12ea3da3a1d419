//! Passes a host function's results or exception to the frame that is resumed.

use std::mem;

use wasmtime::{Result, RootScope, Val};

use super::exceptions::{take_exception, throw_exception};
use crate::state::coroutine::{HostImport, ResultShape};
use crate::state::values::{OwnedVal, ResumeValue};
use crate::store::Context;

/// Appends `value` to the stored resume value.
pub fn store_value<T>(store: &mut Context<'_, T>, value: Val) -> Result<()> {
    let value = OwnedVal::new(&mut *store, value)?;
    store.data_mut().runtime.stored_values.values.push(value);
    Ok(())
}

/// Stores the exception that `error` reports. Any other error is a trap, and is returned.
pub fn store_exception<T>(
    store: &mut Context<'_, T>,
    error: wasmtime::Error,
) -> Result<ResumeValue> {
    let exception = take_exception(&mut *store, &error).ok_or(error)?;
    let stored = &mut store.data_mut().runtime.stored_values;
    stored.values.clear();
    stored.exception = Some(exception);
    Ok(ResumeValue::Stored)
}

/// Checks that `import` could have returned `value`.
#[inline]
pub fn check_type<T>(
    store: &mut Context<'_, T>,
    import: &HostImport,
    value: ResumeValue,
) -> Result<()> {
    let is_match = match (value, import.get_signature().1) {
        (ResumeValue::Empty, ResultShape::Empty) | (ResumeValue::I32(_), ResultShape::I32) => true,
        (ResumeValue::Stored, _) => matches_stored_values(store, import),
        _ => false,
    };
    if is_match { Ok(()) } else { Err(import.create_wrong_values_error().into()) }
}

#[cold]
fn matches_stored_values<T>(store: &mut Context<'_, T>, import: &HostImport) -> bool {
    let stored = &mut store.data_mut().runtime.stored_values;
    if stored.exception.is_some() {
        return true;
    }
    let (values, types) = (mem::take(&mut stored.values), import.get_signature().0.results());
    let is_match = values.len() == types.len()
        && values.iter().zip(types).all(|(value, ty)| {
            let mut scope = RootScope::new(&mut *store);
            value.to_val(&mut scope).matches_ty(&scope, &ty).unwrap_or(false)
        });
    if is_match {
        store.data_mut().runtime.stored_values.values = values;
    }
    is_match
}

/// The `resume_value` import: moves the stored values to `results`, or throws the exception.
pub fn take_stored_values<T>(store: &mut Context<'_, T>, results: &mut [Val]) -> Result<()> {
    let stored = &mut store.data_mut().runtime.stored_values;
    if let Some(exception) = stored.exception.take() {
        return Err(throw_exception(store, &exception));
    }
    // A call without results may only be polling for the exception, before a typed call.
    if results.is_empty() {
        return Ok(());
    }
    let mut values = mem::take(&mut stored.values);
    for (result, value) in results.iter_mut().zip(values.drain(..)) {
        *result = value.to_val(&mut *store);
    }
    // Keeps the capacity.
    store.data_mut().runtime.stored_values.values = values;
    Ok(())
}
