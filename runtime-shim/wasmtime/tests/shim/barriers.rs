//! What a call cannot suspend through, and what it can.

use std::task::Poll;

use wasm_suspend_wasmtime::{Data, Error, Func, HostFunc, Step, TypedFunc};
use wasmtime::{AsContextMut, Extern, Ref, Result};

use crate::support::{ExpectStep, TestHost, get_shim_error};

#[track_caller]
pub fn assert_barrier(outcome: Result<impl std::fmt::Debug>, name: &str) {
    match get_shim_error(outcome) {
        Error::Barrier(barrier) => assert!(barrier.starts_with(name), "{barrier}"),
        other => panic!("{other}"),
    }
}

/// `run` calls `host.call` and then waits. `inner` waits.
const REENTRANT: &str = r#"(module
  (import "wait" "get" (func $get (result i32)))
  (import "host" "call" (func $call (result i32)))
  (func (export "inner") (result i32) (i32.add (call $get) (i32.const 10)))
  (func (export "run") (result i32) (i32.add (call $call) (call $get))))"#;

/// `run` adds one to the result of slot 0, which starts as a function that waits.
const TABLE: &str = r#"(module
  (import "wait" "get" (func $get (result i32)))
  (table (export "table") 1 1 funcref)
  (elem (i32.const 0) $inner)
  (func $inner (export "inner") (result i32) (i32.add (call $get) (i32.const 10)))
  (func (export "run") (result i32)
    (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1))))"#;

fn call_raw(export: Option<Extern>, store: impl AsContextMut) -> Result<i32> {
    export.unwrap().into_func().unwrap().typed(&store)?.call(store, ())
}

#[test]
fn a_plain_call_cannot_suspend() -> Result<()> {
    let mut host = TestHost::stepwise();
    let instance = host.load(TABLE)?;
    let run = instance.get_typed_func::<(), i32>(&mut host.store, "run")?;
    assert_barrier(run.call(&mut host.store, ()), "an ordinary call");

    let call = run.start(&mut host.store, ()).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 100).expect_finished(), 111);
    Ok(())
}

#[test]
fn a_start_function_cannot_suspend() {
    let wat =
        r#"(module (import "wait" "pause" (func $pause)) (func $f (call $pause)) (start $f))"#;
    assert_barrier(TestHost::stepwise().load(wat), "a start function");
}

#[test]
fn a_plain_import_is_a_barrier_only_while_it_runs() -> Result<()> {
    for imports in [None, Some(vec!["wait.get".to_owned()])] {
        let mut host = TestHost::stepwise();
        host.options.imports = imports;
        host.linker.func_wrap("host", "call", |mut caller: wasmtime::Caller<'_, Data<()>>| {
            assert_barrier(call_raw(caller.get_export("inner"), caller), "import `host.call`");
            5
        })?;
        let call =
            host.load_run::<(), i32>(REENTRANT)?.start(&mut host.store, ()).expect_suspended();
        assert_eq!(call.resume(&mut host.store, 100).expect_finished(), 105);
    }
    Ok(())
}

#[test]
fn a_suspending_host_function_is_a_barrier_while_it_calls_wasm() -> Result<()> {
    let mut host = TestHost::stepwise();
    host.linker.func_wrap_stepwise("host", "call", |mut caller, ()| {
        assert_barrier(
            call_raw(caller.get_export("inner"), caller),
            "a host function that called wasm",
        );
        Ok(Poll::<i32>::Pending)
    })?;
    let call = host.load_run::<(), i32>(REENTRANT)?.start(&mut host.store, ()).expect_suspended();
    let call = call.resume(&mut host.store, 5).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 100).expect_finished(), 105);
    Ok(())
}

#[test]
fn a_host_function_can_run_a_call_of_its_own() -> Result<()> {
    let mut host = TestHost::stepwise();
    host.linker.func_wrap("host", "call", |mut caller: wasmtime::Caller<'_, Data<()>>| {
        let inner = caller.get_export("inner").unwrap().into_func().unwrap();
        let inner: TypedFunc<(), i32> = Func::new(&mut caller, inner).typed(&caller)?;
        Ok(inner.start(&mut caller, ()).expect_suspended().resume(&mut caller, 1).expect_finished())
    })?;
    let call = host.load_run::<(), i32>(REENTRANT)?.start(&mut host.store, ()).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 100).expect_finished(), 111);
    Ok(())
}

#[test]
fn an_untransformed_instance_is_a_barrier() -> Result<()> {
    let mut host = TestHost::stepwise();
    let library = host.load(TABLE)?;
    host.linker.instance(&mut host.store, "library", library)?;
    let middle = host.load_untransformed(
        r#"(module (import "library" "run" (func $run (result i32)))
          (func (export "call") (result i32) (call $run)))"#,
    )?;
    host.linker.instance(&mut host.store, "host", middle)?;
    let run = host.load_run::<(), i32>(REENTRANT)?;
    assert_barrier(run.start(&mut host.store, ()), "import `host.call`");
    let call = middle.get_typed_func::<(), i32>(&mut host.store, "call")?;
    assert_barrier(call.start(&mut host.store, ()), "a function that belongs to no transformed");
    Ok(())
}

/// Runs [`TABLE`] after the host has written its slot.
fn run_with_slot(
    host: &mut TestHost,
    make: impl FnOnce(&mut TestHost) -> Result<wasmtime::Func>,
) -> Result<Step<TypedFunc<(), i32>>> {
    let instance = host.load(TABLE)?;
    let table = instance.get_table(&mut host.store, "table").unwrap();
    let func = make(host)?;
    table.set(&mut host.store, 0, Ref::Func(Some(func)))?;
    instance.get_typed_func(&mut host.store, "run")?.start(&mut host.store, ())
}

#[test]
fn a_plain_function_that_the_host_put_in_a_table_is_a_barrier() {
    let step = run_with_slot(&mut TestHost::stepwise(), |host| {
        Ok(wasmtime::Func::wrap(&mut host.store, |mut caller: wasmtime::Caller<'_, Data<()>>| {
            call_raw(caller.get_export("inner"), caller)
        }))
    });
    assert_barrier(step, "a function that belongs to no transformed");
}

#[test]
fn a_suspending_host_function_in_a_table_suspends() {
    let mut host = TestHost::stepwise();
    let step = run_with_slot(&mut host, |host| {
        Ok(HostFunc::wrap_stepwise(|_, ()| Ok(Poll::<i32>::Pending)).to_func(&mut host.store))
    });
    assert_eq!(step.expect_suspended().resume(&mut host.store, 100).expect_finished(), 101);
}

#[test]
fn an_escaping_function_that_the_host_put_in_another_table_suspends() {
    let mut host = TestHost::stepwise();
    let step = run_with_slot(&mut host, |host| {
        Ok(*host.load(TABLE)?.get_func(&mut host.store, "run").unwrap().func())
    });
    assert_eq!(step.expect_suspended().resume(&mut host.store, 100).expect_finished(), 112);
}

#[test]
fn a_function_from_a_table_can_be_started() -> Result<()> {
    let mut host = TestHost::stepwise();
    let table = host.load(TABLE)?.get_table(&mut host.store, "table").unwrap();
    let func = *table.get(&mut host.store, 0).unwrap().unwrap_func().unwrap();
    let call = Func::new(&mut host.store, func).start(&mut host.store, &[]).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 100).expect_finished()[0].i32(), Some(110));
    Ok(())
}

#[test]
fn a_function_that_a_list_excluded_is_named() -> Result<()> {
    let mut host = TestHost::stepwise();
    host.options.lists.remove = vec!["middle".into()];
    let run = host.load_run::<(), i32>(
        r#"(module
          (import "wait" "get" (func $get (result i32)))
          (func $inner (result i32) (i32.add (call $get) (i32.const 1)))
          (func $middle (result i32) (i32.add (call $inner) (i32.const 1)))
          (func (export "other") (result i32) (call $inner))
          (func (export "run") (result i32) (i32.add (call $get) (call $middle))))"#,
    )?;
    let call = run.start(&mut host.store, ()).expect_suspended();
    assert_eq!(get_shim_error(call.resume(&mut host.store, 1)), Error::LeftOut(2));
    assert_eq!(host.get_frame_bytes(), 0);
    Ok(())
}
