//! The host writes to a table whose slots the module has cached.

use std::task::Poll;

use wasm_suspend_wasmtime::{Data, HostFunc, Instance, TypedFunc};
use wasmtime::{AsContextMut, Extern, Func, Ref, Result};

use crate::barriers::assert_barrier;
use crate::support::{ExpectStep, TestHost, run_in_both_forms};

type Caller<'a> = wasmtime::Caller<'a, Data<()>>;

/// `run(mode)` calls slot 0 often, lets the host run in one of several ways, and calls slot 1.
const TABLE_USER: &str = r#"(module
  (import "wait" "get" (func $get (result i32)))
  (import "host" "write" (func $write))
  (table (export "table") 5 5 funcref)
  (elem (i32.const 0) $seven $seven $seven $writes $waits)
  (func $writes (call $write))
  (func $waits (result i32) (i32.add (call $get) (i32.const 20)))
  (func (export "wide") (result i64) (i64.extend_i32_u (call $get)))
  (func (export "pause") (drop (call $get)))
  (func $seven (result i32) (i32.const 7))
  (func (export "inner") (result i32) (i32.add (call $get) (i32.const 10)))
  (func (export "run") (param $mode i32) (result i32) (local $remaining i32)
    (local.set $remaining (i32.const 1000))
    (loop $more
      (drop (call_indirect (result i32) (i32.const 0)))
      (br_if $more (local.tee $remaining (i32.sub (local.get $remaining) (i32.const 1)))))
    (if (i32.eq (local.get $mode) (i32.const 1)) (then (call $write)))
    (if (i32.eq (local.get $mode) (i32.const 2)) (then (loop (call $write))))
    (if (i32.eq (local.get $mode) (i32.const 3)) (then (drop (call_indirect (result i32) (i32.const 2)))))
    (if (i32.eq (local.get $mode) (i32.const 4)) (then (drop (call $get))))
    (if (i32.eq (local.get $mode) (i32.const 5)) (then (return (i32.const 0))))
    (if (i32.eq (local.get $mode) (i32.const 6)) (then (call_indirect (i32.const 3))))
    (if (i32.eq (local.get $mode) (i32.const 7)) (then (return (call_indirect (result i64) (i32.const 1)) (i32.wrap_i64))))
    (i32.add (call_indirect (result i32) (i32.const 1)) (i32.const 1))))"#;

const FOREIGN: &str = "a function that belongs to no transformed";

/// Puts a plain function, which calls `inner`, into slot 1.
fn insert_host_function(
    mut store: impl AsContextMut<Data = Data<()>>,
    table: Option<Extern>,
) -> Result<()> {
    let between = Func::wrap(&mut store, |mut caller: Caller<'_>| -> Result<i32> {
        let inner = caller.get_export("inner").unwrap().into_func().unwrap();
        inner.typed(&caller)?.call(caller, ())
    });
    table.unwrap().into_table().unwrap().set(store, 1, Ref::Func(Some(between)))
}

fn write_table(mut caller: Caller<'_>) -> Result<()> {
    let table = caller.get_export("table");
    insert_host_function(caller, table)
}

fn load_table_user(host: &mut TestHost) -> Result<(Instance, TypedFunc<i32, i32>)> {
    host.linker.func_wrap("host", "write", write_table)?;
    let instance = host.load(TABLE_USER)?;
    Ok((instance, instance.get_typed_func(&mut host.store, "run")?))
}

fn set_slot(host: &mut TestHost, instance: Instance, slot: u64, func: Func) -> Result<()> {
    let table = instance.get_table(&mut host.store, "table").unwrap();
    table.set(&mut host.store, slot, Ref::Func(Some(func)))
}

#[test]
fn an_import_may_write_the_table() -> Result<()> {
    run_in_both_forms(|| {
        for mode in [1, 2] {
            let mut host = TestHost::stepwise();
            let (_, run) = load_table_user(&mut host)?;
            assert_eq!(run.start(&mut host.store, 0).expect_finished(), 8);
            assert_barrier(run.start(&mut host.store, mode), FOREIGN);
        }
        Ok(())
    })
}

#[test]
fn an_import_may_write_the_table_beneath_a_call_that_was_not_instrumented() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::stepwise();
        host.options.imports = Some(vec!["wait.get".into()]);
        let (_, run) = load_table_user(&mut host)?;
        assert_barrier(run.start(&mut host.store, 6), FOREIGN);
        Ok(())
    })
}

#[test]
fn a_host_function_in_the_table_may_write_the_table() -> Result<()> {
    run_in_both_forms(|| {
        let plain = |host: &mut TestHost| {
            Func::wrap(&mut host.store, |caller: Caller<'_>| write_table(caller).map(|()| 0))
        };
        let suspending = |host: &mut TestHost| {
            let func = HostFunc::wrap_stepwise(|mut caller, ()| {
                let table = caller.get_export("table");
                insert_host_function(caller, table).map(|()| Poll::Ready(0))
            });
            func.to_func(&mut host.store)
        };
        for make in [plain, suspending] {
            let mut host = TestHost::stepwise();
            let (instance, run) = load_table_user(&mut host)?;
            let func = make(&mut host);
            set_slot(&mut host, instance, 2, func)?;
            assert_barrier(run.start(&mut host.store, 3), FOREIGN);
        }
        Ok(())
    })
}

#[test]
fn the_host_may_write_the_table_between_activations() -> Result<()> {
    run_in_both_forms(|| {
        for finishes in [false, true] {
            let mut host = TestHost::stepwise();
            let (instance, run) = load_table_user(&mut host)?;
            let call = run.start(&mut host.store, 4).expect_suspended();
            if finishes {
                assert_eq!(run.start(&mut host.store, 5).expect_finished(), 0);
            }
            let table = instance.get_export(&mut host.store, "table");
            insert_host_function(&mut host.store, table)?;
            assert_barrier(call.resume(&mut host.store, 0), FOREIGN);
        }
        Ok(())
    })
}

#[test]
fn an_export_that_the_analysis_did_not_expect_in_the_table_is_a_barrier() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::stepwise();
        host.options.imports = Some(vec!["wait.get".into()]);
        let (instance, run) = load_table_user(&mut host)?;
        let wide = *instance.get_func(&mut host.store, "wide").unwrap().func();
        set_slot(&mut host, instance, 1, wide)?;
        assert_barrier(run.start(&mut host.store, 7), "a call that was not instrumented");
        Ok(())
    })
}
