//! The failures that users of Asyncify report, each with the value that it should give.

use anyhow::{Context, Result, ensure};
use std::task::Poll;
use wasm_suspend::{Abi, Options, transform};
use wasm_suspend_tests::properties::{self, VARIANTS};
use wasm_suspend_tests::run;
use wasm_suspend_wasmtime::{Data, Linker, Step};
use wasmtime::{Caller, Engine, Instance, Module, Store, Trap, WasmBacktrace};

const IMPORT: &str = r#"(import "env" "pause" (func $pause (result i32)))"#;

/// Runs `run`, resuming each pause with 7. Gives the result and the number of suspensions.
fn run_with(definitions: &str, options: &Options) -> Result<(i32, usize)> {
    let wasm = transform(&wat::parse_str(format!("{IMPORT} {definitions}"))?, options)?.wasm;
    let engine = Engine::new(run::config().max_wasm_stack(1 << 20))?;
    let mut linker = Linker::new(&engine)?;
    linker.func_wrap_stepwise("env", "pause", |_, ()| Ok(Poll::<i32>::Pending))?;
    let mut store = Store::new(&engine, Data::new(()));
    let instance = linker.instantiate(&mut store, &Module::new(&engine, wasm)?)?;
    let mut step = instance.get_typed_func::<(), i32>(&mut store, "run")?.start(&mut store, ())?;
    let mut suspensions = 0;
    loop {
        match step {
            Step::Finished(result) => return Ok((result, suspensions)),
            Step::Suspended(call) => step = call.resume(&mut store, 7)?,
        }
        suspensions += 1;
    }
}

fn check_result(definitions: &str, expected: (i32, usize)) -> Result<()> {
    for variant in VARIANTS.into_iter().filter(|variant| variant.0 == Abi::Suspender) {
        let actual = run_with(definitions, &properties::options(variant))?;
        ensure!(actual == expected, "{actual:?} for {expected:?} under {variant:?}");
    }
    Ok(())
}

const RECURSION: &str = r#"
  (memory (export "memory") 1)
  (func $sum (param $n i32) (result i32)
    (if (i32.eqz (local.get $n)) (then (return (call $pause))))
    (i32.add (local.get $n) (call $sum (i32.sub (local.get $n) (i32.const 1)))))
  (func (export "run") (result i32) (call $sum (i32.const 10000)))"#;

fn deep_recursion_needs_no_buffer_size() -> Result<()> {
    check_result(RECURSION, (50_005_007, 1))
}

fn a_full_buffer_traps_before_the_canary() -> Result<()> {
    let mut options = Options::default();
    options.abi = Abi::Asyncify;
    let wasm = transform(&wat::parse_str(format!("{IMPORT} {RECURSION}"))?, &options)?.wasm;
    let frames = std::num::NonZero::new(1);
    let engine =
        Engine::new(run::config().max_wasm_stack(1 << 20).wasm_backtrace_max_frames(frames))?;
    let module = Module::new(&engine, wasm)?;
    // A frame may end anywhere relative to the buffer's end.
    for end in 100..116_u32 {
        let mut store = Store::new(&engine, ());
        let pause = wasmtime::Func::wrap(&mut store, |mut caller: Caller<()>| {
            let start = caller.get_export("asyncify_start_unwind").and_then(|it| it.into_func());
            start
                .expect("it is exported")
                .typed::<i32, ()>(&caller)?
                .call(&mut caller, 0)
                .map(|()| 0)
        });
        let instance = Instance::new(&mut store, &module, &[pause.into()])?;
        let memory = instance.get_memory(&mut store, "memory").context("no memory")?;
        memory.data_mut(&mut store).fill(0xa5);
        memory.write(&mut store, 0, &[8, end].map(u32::to_le_bytes).concat())?;

        let run = instance.get_typed_func::<(), i32>(&mut store, "run")?;
        let error = run.call(&mut store, ()).err().context("it did not trap")?;
        ensure!(error.downcast_ref() == Some(&Trap::UnreachableCodeReached), error);
        let trace = error.downcast_ref::<WasmBacktrace>().context("no backtrace")?;
        let name = trace.frames()[0].func_name().unwrap_or_default();
        ensure!(name.contains("buffer"), "it trapped in `{name}`");
        ensure!(memory.data(&store)[end as usize..].iter().all(|&byte| byte == 0xa5), "overrun");
    }
    Ok(())
}

fn sixty_thousand_additions() -> Result<()> {
    let additions = "i32.const 3 i32.add ".repeat(60_000);
    let function = format!(r#"(func (export "run") (result i32) call $pause {additions})"#);
    check_result(&function, (180_007, 1))
}

fn five_thousand_nested_blocks() -> Result<()> {
    let opens = "block call $pause global.get 0 i32.add global.set 0 ".repeat(5000);
    let code = opens + &"end ".repeat(5000);
    let module = format!(
        r#"(global (mut i32) (i32.const 0)) (func (export "run") (result i32) {code} global.get 0)"#
    );
    check_result(&module, (35_000, 5000))
}

fn an_excluded_function_is_named() -> Result<()> {
    let module = r#"
      (table funcref (elem $b))
      (func $b (result i32) (i32.add (call $pause) (i32.const 1)))
      (func $a (result i32) (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1)))
      (func (export "run") (result i32) (i32.add (call $a) (call $pause)))"#;
    check_result(module, (16, 2))?;
    let mut options = Options::default();
    options.lists.remove = vec!["a".into()];
    let error = run_with(module, &options).err().context("it ran on")?;
    ensure!(format!("{error:#}").contains("function 2"), error);
    Ok(())
}

wasm_suspend_tests::register_tests![
    deep_recursion_needs_no_buffer_size,
    a_full_buffer_traps_before_the_canary,
    sixty_thousand_additions,
    five_thousand_nested_blocks,
    an_excluded_function_is_named
];
