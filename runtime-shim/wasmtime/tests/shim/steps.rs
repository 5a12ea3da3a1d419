//! Calls run step by step, and the values that pass through them.

use std::sync::Arc;
use std::task::Poll;

use futures_lite::future::yield_now;
use wasm_suspend_wasmtime::{Error, Step};
use wasmtime::{
    AnyRef, ExternRef, FuncType, HeapType, I31, RefType, Result, RootScope, V128, Val, ValType,
};

use crate::support::{ENGINE, ExpectStep, RECURSIVE, RecursiveFunc, TestHost, get_shim_error};

#[test]
fn a_call_is_resumed_once_for_each_suspension() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let mut step = run.start(&mut host.store, (1000, 4))?;
    let mut suspension_count = 0;
    while let Step::Suspended(call) = step {
        suspension_count += 1;
        step = call.resume(&mut host.store, suspension_count)?;
    }
    assert_eq!((Ok(step).expect_finished(), suspension_count), (1000 + 1 + 2 + 3 + 4, 4));
    assert_eq!(host.get_frame_bytes(), 0);
    Ok(())
}

#[test]
fn a_ready_host_function_works_in_any_call() -> Result<()> {
    let mut host = TestHost::new();
    host.linker.func_wrap_stepwise("wait", "get", |_, ()| Ok(Poll::Ready(5)))?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    assert_eq!(run.start(&mut host.store, (1, 2)).expect_finished(), 11);
    assert_eq!(run.call(&mut host.store, (1, 2))?, 11);
    Ok(())
}

#[test]
fn typed_results_of_every_kind_arrive() -> Result<()> {
    type All = (u32, i64, f32, f64, V128, Option<wasmtime::Rooted<ExternRef>>);
    let mut host = TestHost::new();
    host.linker.func_wrap_stepwise("wait", "all", |_, ()| Ok(Poll::<All>::Pending))?;
    let run = host.load_run::<(), All>(
        r#"(module
          (import "wait" "all" (func $all (result i32 i64 f32 f64 v128 externref)))
          (global $calls (mut i32) (i32.const 0))
          (func (export "run") (result i32 i64 f32 f64 v128 externref)
            (call $all) (global.set $calls (i32.const 1))))"#,
    )?;
    let call = run.start(&mut host.store, ()).expect_suspended();
    assert_eq!(call.host_type(&host.store)?.results().len(), 6);
    let object = ExternRef::new(&mut host.store, "object")?;
    let values: All = (u32::MAX, -2, 0.5, 0.25, V128::from(1 << 100), Some(object));
    let (a, b, c, d, e, f) = call.resume(&mut host.store, values).expect_finished();
    assert_eq!((a, b, c, d, e.as_u128()), (u32::MAX, -2, 0.5, 0.25, 1 << 100));
    assert!(wasmtime::Rooted::ref_eq(&host.store, &f.unwrap(), &object)?);
    Ok(())
}

#[test]
fn a_host_function_may_have_a_non_nullable_result() -> Result<()> {
    let mut host = TestHost::new();
    let ty = FuncType::new(&ENGINE, [], [ValType::Ref(RefType::new(false, HeapType::I31))]);
    host.linker.func_new_stepwise("wait", "small", ty, |_, _, _| Ok(Poll::Pending))?;
    let run = host.load_run::<(), i32>(
        r#"(module
          (import "wait" "small" (func $small (result (ref i31))))
          (func (export "run") (result i32) (i31.get_s (call $small))))"#,
    )?;
    let call = run.start(&mut host.store, ()).expect_suspended();
    let small = AnyRef::from_i31(&mut host.store, I31::wrapping_i32(-7));
    assert_eq!(call.resume(&mut host.store, Some(small)).expect_finished(), -7);

    let call = run.start(&mut host.store, ()).expect_suspended();
    let error = get_shim_error(call.resume(&mut host.store, Val::null_any_ref()));
    assert_eq!(error, Error::WrongValues("(ref i31)".into()));
    Ok(())
}

#[test]
fn saved_references_live_until_the_call_ends_or_is_dropped() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run = host.load_run::<Option<wasmtime::Rooted<ExternRef>>, i32>(
        r#"(module
          (import "wait" "pause" (func $pause))
          (func (export "run") (param externref) (result i32)
            (call $pause) (ref.is_null (local.get 0))))"#,
    )?;
    let tracker = Arc::new(());
    let [first, second] = [(); 2].map(|()| {
        let mut scope = RootScope::new(&mut host.store);
        let object = ExternRef::new(&mut scope, tracker.clone()).unwrap();
        run.start(&mut scope, Some(object)).expect_suspended()
    });
    let alive = |host: &mut TestHost| {
        host.get_frame_bytes();
        host.store.gc(None).map(|()| Arc::strong_count(&tracker) - 1)
    };
    assert_eq!(alive(&mut host)?, 2);
    assert_eq!(first.resume(&mut host.store, ()).expect_finished(), 0);
    assert_eq!(alive(&mut host)?, 1);
    drop(second);
    assert_eq!(alive(&mut host)?, 0);
    Ok(())
}

#[test]
fn dropping_a_call_frees_its_frames_and_leaves_the_others() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let kept = run.start(&mut host.store, (10, 1)).expect_suspended();
    let one = host.get_frame_bytes();
    let dropped = run.start(&mut host.store, (500, 1)).expect_suspended();
    assert!(host.get_frame_bytes() > one);
    drop(dropped);
    assert_eq!(host.get_frame_bytes(), one);
    assert_eq!(kept.resume(&mut host.store, 1).expect_finished(), 11);
    Ok(())
}

#[test]
fn wrong_values_end_the_call() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    for values in [vec![], vec![Val::I64(1)], vec![Val::I32(1), Val::I32(2)]] {
        let call = run.start(&mut host.store, (1, 1)).expect_suspended();
        let error = get_shim_error(call.resume(&mut host.store, values));
        assert_eq!(error, Error::WrongValues("i32".into()));
    }
    assert_eq!(host.get_frame_bytes(), 0);
    Ok(())
}

#[test]
fn a_call_stays_in_its_store() -> Result<()> {
    let (mut host, mut other) = (TestHost::stepwise(), TestHost::stepwise());
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let call = run.start(&mut host.store, (1, 1)).expect_suspended();
    assert_eq!(get_shim_error(call.resume(&mut other.store, 1)), Error::WrongStore);
    assert_eq!(host.get_frame_bytes(), 0);
    Ok(())
}

#[test]
fn a_step_wise_call_cannot_wait_for_a_future() -> Result<()> {
    let mut host = TestHost::new();
    host.linker.func_wrap_async("wait", "get", |_, ()| async {
        yield_now().await;
        Ok(1)
    })?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    assert_eq!(get_shim_error(run.start(&mut host.store, (1, 1))), Error::NeedsExecutor);
    Ok(())
}
