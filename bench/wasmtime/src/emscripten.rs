//! The little of Emscripten's runtime that a library needs to compute.

use wasmtime::error::Context;
use wasmtime::{AsContextMut, Caller, Extern, Linker, Module, Result, Val};

const PAGE_BYTES: u64 = 1 << 16;

/// Defines what `linker` lacks of the module's imports. `resize_heap` is the module and name of
/// `emscripten_resize_heap`. Most imports give zero, so the clock stands still.
pub fn add_to_linker<T: 'static>(
    linker: &mut Linker<T>,
    store: &mut impl AsContextMut<Data = T>,
    module: &Module,
    memory: String,
    resize_heap: &(String, String),
) -> Result<()> {
    let resize = move |mut caller: Caller<'_, T>, bytes: u32| {
        let memory =
            caller.get_export(&memory).and_then(Extern::into_memory).context("no memory")?;
        let missing = u64::from(bytes).div_ceil(PAGE_BYTES) - memory.size(&caller);
        memory.grow(caller, missing).map(|_| 1)
    };
    linker.func_wrap(&resize_heap.0, &resize_heap.1, resize)?;
    // The scripts raise no errors, so there is no `longjmp` to catch.
    linker.func_wrap("env", "invoke_vii", |mut caller: Caller<'_, T>, slot: u32, a, b| {
        let table = caller.get_export("__indirect_function_table").and_then(Extern::into_table);
        let entry = table.context("no table")?.get(&mut caller, slot.into()).context("no slot")?;
        let func = *entry.as_func().flatten().context("no function")?;
        func.call(caller, &[Val::I32(a), Val::I32(b)], &mut [])
    })?;
    linker.define_unknown_imports_as_default_values(store, module)
}
