//! The example of the Suspender proposal: `cargo run --example demo`.

use std::time::Duration;

use wasm_suspend::{Options, transform};
use wasm_suspend_wasmtime::{Data, HostFunc, Linker, Suspender};
use wasmtime::{Engine, Module, Result, Store, format_err};

const STATE: &str = r#"(module
  (import "js" "init_state" (func $init_state (result f64)))
  (import "js" "compute_delta" (func $compute_delta (result f64)))
  (global $state (mut f64) (f64.const 0))
  (func $init (global.set $state (call $init_state)))
  (start $init)
  (func (export "update_state") (result f64)
    (global.set $state (f64.add (global.get $state) (call $compute_delta)))
    (global.get $state)))"#;

fn main() -> Result<()> {
    let engine = Engine::default();
    let module =
        Module::new(&engine, transform(&wat::parse_str(STATE)?, &Options::default())?.wasm)?;

    let suspender = Suspender::new();
    let compute_delta = HostFunc::wrap_async(|_, ()| async {
        tokio::time::sleep(Duration::from_millis(10)).await;
        Ok(19827.987)
    });
    let mut linker = Linker::new(&engine)?;
    linker.func_wrap("js", "init_state", || 2.71)?;
    linker.func("js", "compute_delta", compute_delta.with_suspender(&suspender))?;

    let mut store = Store::new(&engine, Data::new(()));
    let update_state = linker
        .instantiate(&mut store, &module)?
        .get_func(&mut store, "update_state")
        .ok_or_else(|| format_err!("no `update_state`"))?
        .with_suspender(&suspender)?
        .typed::<(), f64>(&store)?;

    let tokio = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    println!("{}", tokio.block_on(update_state.call_async(&mut store, ()))?);
    Ok(())
}
