//! The shim's tests, in one program because each one links all of wasmtime.

mod barriers;
mod c_stack;
mod faults;
mod fixtures;
mod futures;
mod heap;
mod hooks;
mod imports;
mod linking;
mod steps;
mod support;
mod suspender;
mod tables;
mod version1;
#[cfg(feature = "wasi")]
mod wasi;
