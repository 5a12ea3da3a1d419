//! An instance, without the exports that the transformation added.

use wasmtime::{
    AsContextMut, Extern, Global, Memory, Result, SharedMemory, Table, Tag, WasmParams,
    WasmResults, format_err,
};

use super::func::{Func, TypedFunc};
use crate::abi::is_added_export;
use crate::exec::functions::{classify_export, classify_function};
use crate::state::instance::InstanceId;
use crate::store::{Context, Data};

/// As [`wasmtime::Instance`]. A [`Linker`](crate::Linker) makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance {
    pub(super) inner: wasmtime::Instance,
    /// Present if the module is transformed.
    pub(super) id: Option<InstanceId>,
}

impl Instance {
    /// The names and values of the original module's exports.
    pub fn exports(&self, mut store: impl AsContextMut) -> Vec<(String, Extern)> {
        let exports = self.inner.exports(store.as_context_mut());
        let visible = exports.filter(|export| !is_added_export(export.name()));
        visible.map(|export| (export.name().to_owned(), export.into_extern())).collect()
    }

    /// An export of any kind.
    pub fn get_export(&self, store: impl AsContextMut, name: &str) -> Option<Extern> {
        if is_added_export(name) { None } else { self.inner.get_export(store, name) }
    }

    /// An exported function.
    pub fn get_func<T: 'static>(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        name: &str,
    ) -> Option<Func> {
        let func = self.get_export(&mut store, name)?.into_func()?;
        let store = &mut store.as_context_mut();
        let kind = match self.id {
            Some(id) => classify_export(store, id, func),
            None => classify_function(store, func),
        };
        Some(Func::with_kind(store, func, kind))
    }

    /// An exported function of a known type.
    pub fn get_typed_func<P: WasmParams, R: WasmResults>(
        &self,
        mut store: impl AsContextMut<Data: AnyData>,
        name: &str,
    ) -> Result<TypedFunc<P, R>> {
        let func = AnyData::get_func(store.as_context_mut(), self, name)
            .ok_or_else(|| format_err!("failed to find function export `{name}`"))?;
        func.typed(store)
            .map_err(|error| error.context(format!("failed to convert function `{name}`")))
    }

    /// An exported memory.
    pub fn get_memory(&self, store: impl AsContextMut, name: &str) -> Option<Memory> {
        self.get_export(store, name)?.into_memory()
    }

    /// An exported shared memory.
    pub fn get_shared_memory(&self, store: impl AsContextMut, name: &str) -> Option<SharedMemory> {
        self.get_export(store, name)?.into_shared_memory()
    }

    /// An exported table.
    pub fn get_table(&self, store: impl AsContextMut, name: &str) -> Option<Table> {
        self.get_export(store, name)?.into_table()
    }

    /// An exported global.
    pub fn get_global(&self, store: impl AsContextMut, name: &str) -> Option<Global> {
        self.get_export(store, name)?.into_global()
    }

    /// An exported tag.
    pub fn get_tag(&self, store: impl AsContextMut, name: &str) -> Option<Tag> {
        self.get_export(store, name)?.into_tag()
    }
}

/// Any [`Data`]. Naming its parameter would add a third to `get_typed_func::<P, R>`.
pub trait AnyData: Sized + 'static {
    fn get_func(
        store: wasmtime::StoreContextMut<'_, Self>,
        instance: &Instance,
        name: &str,
    ) -> Option<Func>;
}

impl<T> AnyData for Data<T> {
    fn get_func(store: Context<'_, T>, instance: &Instance, name: &str) -> Option<Func> {
        instance.get_func(store, name)
    }
}
