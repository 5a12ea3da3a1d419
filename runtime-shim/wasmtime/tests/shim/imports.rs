//! A suspending import that is ready on some calls and pending on others.

use std::task::Poll;

use wasm_suspend_wasmtime::{Caller, HostFunc, Instance, Step, TypedFunc};
use wasmtime::Result;

use crate::barriers::assert_barrier;
use crate::support::{ENGINE, RECURSIVE, RecursiveFunc, TestHost, run_in_both_forms};

/// Gives 1 at once, but suspends on each third call.
fn create_intermittent_import() -> HostFunc<u32> {
    HostFunc::wrap_stepwise(|mut caller: Caller<'_, u32>, ()| {
        *caller.data_mut() += 1;
        Ok(if caller.data().is_multiple_of(3) { Poll::Pending } else { Poll::Ready(1) })
    })
}

/// Runs nine calls of the host function, then three behind a barrier, then nine again.
fn assert_alternation(host: &mut TestHost<u32>, instance: Instance) -> Result<()> {
    let run: RecursiveFunc = instance.get_typed_func(&mut host.store, "run")?;
    for _ in 0..2 {
        let (mut step, mut suspension_count) = (run.start(&mut host.store, (2, 9))?, 0);
        let result = loop {
            match step {
                Step::Finished(result) => break result,
                Step::Suspended(call) => step = call.resume(&mut host.store, 100)?,
            }
            suspension_count += 1;
        };
        assert_eq!((result, suspension_count), (2 + 6 + 300, 3));
        assert_eq!(run.call(&mut host.store, (0, 2))?, 2);
        assert_barrier(run.call(&mut host.store, (0, 1)), "an ordinary call");
    }
    Ok(())
}

#[test]
fn ready_and_pending_calls_alternate() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::with(&ENGINE, 0);
        host.linker.func("wait", "get", create_intermittent_import())?;
        for _ in 0..2 {
            let instance = host.load(RECURSIVE)?;
            assert_alternation(&mut host, instance)?;
        }
        Ok(())
    })
}

#[test]
fn one_function_serves_several_importers() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::with(&ENGINE, 0);
        let (module, get) =
            (host.compile(RECURSIVE)?, create_intermittent_import().to_func(&mut host.store));
        for _ in 0..2 {
            let instance = host.linker.instantiate_with(&mut host.store, &module, &[get.into()])?;
            assert_alternation(&mut host, instance)?;
        }
        Ok(())
    })
}

#[test]
fn an_import_that_is_exported_too_suspends_either_way() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::with(&ENGINE, 0);
        host.linker.func("wait", "get", create_intermittent_import())?;
        let instance = host
            .load(&RECURSIVE.replace("(func $run", r#"(export "get" (func $get)) (func $run"#))?;
        assert_alternation(&mut host, instance)?;

        let get: TypedFunc<(), i32> = instance.get_typed_func(&mut host.store, "get")?;
        **host.store.data_mut() = 2;
        assert_barrier(get.call(&mut host.store, ()), "an ordinary call");
        **host.store.data_mut() = 2;
        assert!(matches!(get.start(&mut host.store, ())?, Step::Suspended(_)));
        Ok(())
    })
}
