//! Runs a WASI command whose reads, writes and sleeps wait on tokio:
//! `cargo run --features wasi --example wasi -- COMMAND.wasm [ARG]...`.

use std::future::poll_fn;
use std::pin::pin;
use std::process::ExitCode;

use wasm_suspend::{Options, transform};
use wasm_suspend_wasmtime::wasmtime::error::Context;
use wasm_suspend_wasmtime::wasmtime::{Engine, Module, Result, Store};
use wasm_suspend_wasmtime::wasmtime_wasi::{I32Exit, WasiCtxBuilder};
use wasm_suspend_wasmtime::{Data, Linker, wasi};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let path = args.first().context("usage: wasi COMMAND.wasm [ARG]...")?;
    let input = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
    let engine = Engine::default();
    let mut options = Options::default();
    options.multi_memory = true;
    let module = Module::new(&engine, transform(&input, &options)?.wasm)?;

    let mut linker = Linker::new(&engine)?;
    wasi::add_to_linker(&mut linker, |context| context)?;
    let context = WasiCtxBuilder::new().inherit_stdio().args(&args).build_p1();
    let mut store = Store::new(&engine, Data::new(context));
    let instance = linker.instantiate(&mut store, &module)?;
    let start = instance.get_typed_func::<(), ()>(&mut store, "_start")?;

    let mut call = pin!(start.call_async(&mut store, ()));
    let mut poll_count = 0;
    let outcome = poll_fn(|context| {
        poll_count += 1;
        call.as_mut().poll(context)
    })
    .await;
    eprintln!("the command waited {} times", poll_count - 1);
    match outcome {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => Ok((error.downcast::<I32Exit>()?.0 as u8).into()),
    }
}
