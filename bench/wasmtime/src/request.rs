//! The builds that a request compares.

use std::path::PathBuf;

use serde::Deserialize;
use wasmtime::error::Context;
use wasmtime::{Engine, Module, Result};

#[derive(Deserialize)]
pub struct Build {
    pub name: String,
    wasm: PathBuf,
    pub driver: Driver,
}

impl Build {
    pub fn compile(&self, engine: &Engine) -> Result<Module> {
        Module::from_file(engine, &self.wasm).with_context(|| format!("build {}", self.name))
    }
}

/// How a build waits.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Driver {
    /// It does not.
    None,
    /// As a future of the shim.
    Shim,
    /// Step by step through the shim.
    Steps,
    /// On a fiber, with wasmtime's own async calls.
    Fiber,
    /// Through Binaryen's exports.
    Asyncify,
}
