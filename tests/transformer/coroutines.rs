//! A C coroutine library on Binaryen's intrinsics runs under wasmtime, with no host code at all.

use anyhow::Result;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use wasm_suspend::{Abi, Optimize};
use wasm_suspend_tests::harness::require;
use wasm_suspend_tests::properties;
use wasm_suspend_tests::run::ENGINE;
use wasm_suspend_tests::tools::{find_tool, get_checkout_path, run_command};
use wasmtime::{Instance, Module, Store, WasmParams, WasmResults};

struct Program {
    store: Store<()>,
    instance: Instance,
}

impl Program {
    fn call<P: WasmParams, R: WasmResults>(&mut self, name: &str, params: P) -> Result<R> {
        Ok(self.instance.get_typed_func(&mut self.store, name)?.call(&mut self.store, params)?)
    }
}

/// A C file linked with the library, transformed for size and for speed.
fn build_programs(source: &Path) -> Result<Vec<Program>> {
    let file = tempfile::NamedTempFile::new()?;
    let mut compile = Command::new(get_checkout_path("bench/coroutines/compile"));
    run_command(compile.arg(source).arg(file.path()), Duration::from_secs(300))?;
    let wasm = std::fs::read(&file)?;
    let load = |optimize| {
        let options = properties::options((Abi::Asyncify, optimize));
        let module = Module::new(&ENGINE, properties::transform_and_check(&wasm, &options)?.wasm)?;
        let mut store = Store::new(&ENGINE, ());
        store.set_fuel(100_000_000)?;
        let instance = Instance::new(&mut store, &module, &[])?;
        Ok(Program { store, instance })
    };
    [Optimize::Balanced, Optimize::Speed].into_iter().map(load).collect()
}

fn the_workloads_give_their_results() -> Result<()> {
    require(find_tool("zig"))?;
    for (name, size, result, yields) in [
        ("generator", 1000, 499_500, 1000),
        ("sieve", 100, 24_133, 5845),
        ("tree", 10, 523_776, 1024),
        ("skynet", 3, 499_500, 1111),
        ("connections", 25_000, 937_537_500, 75_000),
    ] {
        for mut program in
            build_programs(&get_checkout_path(&format!("bench/coroutines/c/{name}.c")))?
        {
            assert_eq!(program.call::<i32, i64>("run", size)?, result, "{name}");
            assert_eq!(program.call::<(), i32>("take_yields", ())?, yields, "{name}");
        }
    }
    Ok(())
}

fn one_saved_stack_is_replayed_several_times() -> Result<()> {
    fn descend(depth: i64, seed: i64, value: i64) -> i64 {
        match depth {
            0 => value,
            _ => (descend(depth - 1, seed + depth, value) * seed + depth) % 1_000_003,
        }
    }

    require(find_tool("zig"))?;
    for mut program in build_programs(&get_checkout_path("tests/asyncify/replay.c"))? {
        program.call::<i32, ()>("save", 20)?;
        for value in [1, 7, 1, 123_456] {
            assert_eq!(program.call::<i64, i64>("replay", value)?, descend(20, 2, value));
        }
        // It went down once, so each result came from the saved frames.
        assert_eq!(program.call::<(), i32>("entries", ())?, 21);
        assert_eq!(program.call::<(), i32>("take_yields", ())?, 1);
    }
    Ok(())
}

wasm_suspend_tests::register_tests![
    the_workloads_give_their_results,
    one_saved_stack_is_replayed_several_times
];
