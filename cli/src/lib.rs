//! The `wasm-suspend` and `wasm-suspend-opt` commands, on any [`Host`]. The native binaries and the
//! npm package both run this code.

mod args;
mod binaryen;
mod command;
mod console;
mod destinations;
mod host;
mod input;
mod lists;
#[cfg(not(target_family = "wasm"))]
mod native;
mod opt;
mod options;
mod output;

pub use command::run;
pub use host::{Host, Process, ProcessOutput, Stream};
#[cfg(not(target_family = "wasm"))]
pub use native::NativeHost;
pub use opt::run_opt;
