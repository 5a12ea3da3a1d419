//! The `wasm-suspend-opt` binary.

use std::process::ExitCode;

use wasm_suspend_cli::NativeHost;

fn main() -> ExitCode {
    wasm_suspend_cli::run_opt(std::env::args_os().skip(1), &NativeHost::default()).into()
}
