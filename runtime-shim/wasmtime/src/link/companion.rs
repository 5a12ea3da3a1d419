//! The compiled companions, and the globals that they share with the modules of a store.

use std::sync::{Arc, OnceLock};

use wasmtime::{Engine, Global, GlobalType, Module, Mutability, Result, Val, ValType};

use crate::abi::barrier;
use crate::state::instance::{Globals, I32Global};
use crate::store::Context;

/// The companion of each interface version. Clones share what any of them compiles.
#[derive(Clone, Default)]
pub struct CompanionModules([Arc<OnceLock<Module>>; 2]);

impl CompanionModules {
    pub fn insert_module(&mut self, module: Module) {
        // Only the companion of version 1 has no imports.
        let index = usize::from(module.imports().len() > 0);
        self.0[index] = Arc::new(module.into());
    }

    /// Returns the companion of `version`, compiling `get_bytes()` if it was not inserted.
    #[cfg_attr(not(feature = "cranelift"), expect(unused_variables))]
    pub fn get_module(
        &self,
        engine: &Engine,
        version: u32,
        get_bytes: impl FnOnce() -> Vec<u8>,
    ) -> Result<&Module> {
        let slot = &self.0[version as usize - 1];
        #[cfg(feature = "cranelift")]
        if slot.get().is_none() {
            _ = slot.set(Module::from_binary(engine, &get_bytes())?);
        }
        slot.get().ok_or_else(|| {
            wasmtime::format_err!(
                "the module needs the companion of interface version {version}\n  help: pass it \
                 to `Linker::add_companion`, or enable the `cranelift` feature"
            )
        })
    }

    pub fn get_latest_module(&self, engine: &Engine) -> Result<&Module> {
        #[cfg(feature = "cranelift")]
        let get_bytes = || wasm_suspend::companion().to_vec();
        #[cfg(not(feature = "cranelift"))]
        let get_bytes = Vec::new;
        self.get_module(engine, crate::abi::VERSION, get_bytes)
    }
}

pub fn create_global<T>(store: &mut Context<'_, T>, ty: ValType, value: Val) -> Result<Global> {
    Global::new(store, GlobalType::new(ty, Mutability::Var), value)
}

pub fn get_or_create_globals<T>(store: &mut Context<'_, T>) -> Result<Globals> {
    if let Some(globals) = store.data().runtime.globals {
        return Ok(globals);
    }
    let barrier = I32Global(create_global(store, ValType::I32, Val::I32(barrier::IDLE))?);
    let version = create_global(store, ValType::I64, Val::I64(1))?;
    Ok(*store.data_mut().runtime.globals.insert(Globals { barrier, version }))
}
