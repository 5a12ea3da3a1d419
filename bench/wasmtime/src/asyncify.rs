//! Drives Binaryen's output by hand, with no more than its ABI demands.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use wasm_suspend_wasmtime::Instance;
use wasmtime::error::Context;
use wasmtime::{AsContextMut, Extern, Memory, Result, TypedFunc, WasmParams};

pub const BUFFER_BYTES: u32 = 1 << 20;

const NORMAL: u8 = 0;
const UNWINDING: u8 = 1;
const REWINDING: u8 = 2;

/// Shared by the import that waits and the loop that calls the export.
#[derive(Clone, Default)]
pub struct Asyncify(Arc<OnceLock<Control>>);

struct Control {
    /// Kept here, since asking the guest would cost a call.
    state: AtomicU8,
    buffer: u32,
    start_unwind: TypedFunc<u32, ()>,
    stop_unwind: TypedFunc<(), ()>,
    start_rewind: TypedFunc<u32, ()>,
    stop_rewind: TypedFunc<(), ()>,
}

impl Asyncify {
    /// Takes the [`BUFFER_BYTES`] at `buffer` for frames.
    pub fn attach(
        &self,
        mut store: impl AsContextMut,
        instance: Instance,
        memory: Memory,
        buffer: u32,
    ) -> Result<()> {
        let bounds = [buffer + 8, buffer + BUFFER_BYTES].map(u32::to_le_bytes);
        memory.write(&mut store, buffer as usize, bounds.as_flattened())?;
        let control = Control {
            state: AtomicU8::new(NORMAL),
            buffer,
            start_unwind: typed(&mut store, instance, "asyncify_start_unwind")?,
            stop_unwind: typed(&mut store, instance, "asyncify_stop_unwind")?,
            start_rewind: typed(&mut store, instance, "asyncify_start_rewind")?,
            stop_rewind: typed(&mut store, instance, "asyncify_stop_rewind")?,
        };
        self.0.set(control).ok().context("attached twice")
    }

    /// For an import: says whether its wait is over. If not, it must return at once.
    pub fn waited(&self, store: impl AsContextMut) -> Result<bool> {
        let control = self.0.get().context("not attached")?;
        let rewinding = control.state.load(Relaxed) == REWINDING;
        if rewinding {
            control.stop_rewind.call(store, ())?;
        } else {
            control.start_unwind.call(store, control.buffer)?;
        }
        control.state.store(if rewinding { NORMAL } else { UNWINDING }, Relaxed);
        Ok(rewinding)
    }

    /// Repeats a call until it returns, counting its suspensions.
    pub fn complete<S: AsContextMut, R>(
        &self,
        store: &mut S,
        mut call: impl FnMut(&mut S) -> Result<R>,
        suspensions: &mut u32,
    ) -> Result<R> {
        let control = self.0.get().context("not attached")?;
        loop {
            let result = call(store)?;
            if control.state.load(Relaxed) != UNWINDING {
                return Ok(result);
            }
            *suspensions += 1;
            control.stop_unwind.call(&mut *store, ())?;
            control.start_rewind.call(&mut *store, control.buffer)?;
            control.state.store(REWINDING, Relaxed);
        }
    }
}

fn typed<P: WasmParams>(
    mut store: impl AsContextMut,
    instance: Instance,
    name: &str,
) -> Result<TypedFunc<P, ()>> {
    let func = instance.get_export(&mut store, name).and_then(Extern::into_func);
    func.with_context(|| format!("no `{name}`"))?.typed(store)
}
