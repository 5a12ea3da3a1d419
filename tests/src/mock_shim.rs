//! The shared state and the companion, for tests that play the shim's part themselves.

use anyhow::Result;
use wasmtime::{
    Global, GlobalType, Instance, Linker, Memory, MemoryType, Module, Mutability, Ref, RefType,
    Store, Table, TableType, Val, ValType, WasmParams, WasmResults,
};

/// A store with an instance of the companion.
pub struct MockShim<T: 'static> {
    /// The store.
    pub store: Store<T>,
    /// Defines the shared state and the companion's exports.
    pub linker: Linker<T>,
    /// The frame memory.
    pub memory: Memory,
    /// The barrier, which starts at 0.
    pub barrier: Global,
    companion: Instance,
}

impl<T> MockShim<T> {
    /// Instantiates `companion` in a new store that holds `data`.
    pub fn new(companion: &Module, data: T) -> Result<Self> {
        let mut store = Store::new(companion.engine(), data);
        let mut linker = Linker::new(companion.engine());
        let mut create_global = |ty: ValType, value: Val| {
            Global::new(&mut store, GlobalType::new(ty, Mutability::Var), value)
        };
        let barrier = create_global(ValType::I32, 0.into())?;
        let version = create_global(ValType::I64, 1i64.into())?;
        let memory = Memory::new(&mut store, MemoryType::new(1, None)?)?;
        let services = TableType::new(RefType::FUNCREF, 10, None)?;
        let services = Table::new(&mut store, services, Ref::Func(None))?;
        linker.define(&store, "wasm-suspend/2", "barrier", barrier)?;
        linker.define(&store, "~s", "barrier", barrier)?;
        linker.define(&store, "~s", "version", version)?;
        linker.define(&store, "~s", "memory", memory)?;
        linker.define(&store, "~s", "services", services)?;
        let companion = linker.instantiate(&mut store, companion)?;
        linker.instance(&mut store, "~s", companion)?;
        Ok(Self { store, linker, memory, barrier, companion })
    }

    /// Calls the companion's export `name`.
    pub fn call<P: WasmParams, R: WasmResults>(&mut self, name: &str, params: P) -> Result<R> {
        let function = self.companion.get_typed_func(&mut self.store, name)?;
        Ok(function.call(&mut self.store, params)?)
    }
}
