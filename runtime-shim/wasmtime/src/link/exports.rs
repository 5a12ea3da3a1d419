//! Type-checked access to the exports that the shim uses.

use wasmtime::{AsContextMut, Global, Instance, Result, TypedFunc, WasmParams, WasmResults};

use crate::error::create_interface_error;
use crate::state::instance::I32Global;

pub fn get_function<P: WasmParams, R: WasmResults>(
    store: impl AsContextMut,
    instance: Instance,
    name: &str,
) -> Result<TypedFunc<P, R>> {
    instance.get_typed_func(store, name).map_err(create_interface_error)
}

/// Returns the mutable `i32` or `i64` global `name`.
pub fn get_integer_global(
    store: impl AsContextMut,
    instance: Instance,
    name: &str,
) -> Result<Global> {
    let global = instance.get_global(&store, name).filter(|global| {
        let ty = global.ty(&store);
        ty.mutability().is_var() && (ty.content().is_i32() || ty.content().is_i64())
    });
    global.ok_or_else(|| create_interface_error(format_args!("no mutable global export `{name}`")))
}

pub fn get_i32_global(
    mut store: impl AsContextMut,
    instance: Instance,
    name: &str,
) -> Result<I32Global> {
    let global = get_integer_global(&mut store, instance, name)?;
    let is_i32 = global.ty(&store).content().is_i32();
    is_i32
        .then_some(I32Global(global))
        .ok_or_else(|| create_interface_error(format_args!("global export `{name}` is not an i32")))
}
