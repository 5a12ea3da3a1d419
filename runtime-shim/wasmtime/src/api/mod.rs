//! The public types, modelled on wasmtime's own API.

pub mod call;
pub mod caller;
pub mod func;
pub mod future;
pub mod host_func;
mod host_future;
pub mod instance;
pub mod linker;
pub mod reply;
pub mod values;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wasmtime::{AsContextMut, Result};

use crate::exec::cleanup::free_dropped_coroutines;
use crate::store::Data;

/// Frees the calls that were dropped, and returns the bytes of frame memory in use.
///
/// Besides the frames of suspended calls, that includes a few hundred bytes for each C stack.
pub fn frame_bytes<T: 'static>(mut store: impl AsContextMut<Data = Data<T>>) -> Result<usize> {
    let store = &mut store.as_context_mut();
    free_dropped_coroutines(store)?;
    let instances = store.data().runtime.instances.list.iter();
    let companions: FxHashMap<_, _> = instances
        .map(|instance| (Arc::as_ptr(&instance.companion), instance.companion.clone()))
        .collect();
    companions.values().map(|it| Ok(it.get_used_bytes.call(&mut *store, ())? as usize)).sum()
}
