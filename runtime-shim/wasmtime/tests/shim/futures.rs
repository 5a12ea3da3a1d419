//! Calls run as futures.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_lite::future::yield_now;
use tokio::sync::{Barrier, Semaphore};
use wasm_suspend_wasmtime::{Caller, Error, Exception, SharedStore, then};
use wasmtime::{AsContextMut, FuncType, Result, Tag, ThrownException, Val, ValType};

use crate::support::{
    CATCHER, ENGINE, RECURSIVE, RecursiveFunc, TestHost, create_exception, get_shim_error,
    poll_once, poll_to_completion,
};

/// `wait.get` is pending once and gives 7.
pub fn create_pending_host() -> Result<TestHost> {
    let mut host = TestHost::new();
    host.linker.func_wrap_async("wait", "get", |_, ()| async {
        yield_now().await;
        Ok(7)
    })?;
    Ok(host)
}

#[test]
fn a_call_is_pending_whenever_its_host_function_is() -> Result<()> {
    let mut host = create_pending_host()?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let (sum, pending_count) = poll_to_completion(run.call_async(&mut host.store, (100, 3)));
    assert_eq!((sum?, pending_count), (121, 3));
    Ok(())
}

#[test]
fn a_ready_future_does_not_suspend() -> Result<()> {
    let mut host = TestHost::new();
    host.linker.func_wrap_async("wait", "get", |_, ()| async { Ok(2) })?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let (sum, pending_count) = poll_to_completion(run.call_async(&mut host.store, (1, 3)));
    assert_eq!((sum?, pending_count), (7, 0));
    assert_eq!(run.call(&mut host.store, (1, 3))?, 7);
    Ok(())
}

#[test]
fn untyped_functions_wait_too() -> Result<()> {
    let mut host = TestHost::new();
    let ty = FuncType::new(&ENGINE, [ValType::I64], [ValType::I64, ValType::I32]);
    host.linker.func_new_async("wait", "twice", ty, |_, params| {
        let number = params[0].unwrap_i64();
        async move {
            if number != 0 {
                yield_now().await;
            }
            Ok(if number > 0 { vec![Val::I64(2 * number), Val::I32(1)] } else { vec![] })
        }
    })?;
    let instance = host.load(
        r#"(module
          (import "wait" "twice" (func $twice (param i64) (result i64 i32)))
          (func (export "run") (param i64) (result i64)
            (i64.add (i64.extend_i32_u (call $twice (local.get 0))))))"#,
    )?;
    let run = instance.get_func(&mut host.store, "run").unwrap();
    let mut results = [Val::I32(0)];
    let mut call =
        |n| poll_to_completion(run.call_async(&mut host.store, &[Val::I64(n)], &mut results));
    for too_few in [0, -1] {
        assert_eq!(get_shim_error(call(too_few).0), Error::WrongValues("i64 i32".into()));
    }
    let (outcome, pending_count) = call(20);
    assert_eq!((outcome?, results[0].i64(), pending_count), ((), Some(41), 1));
    Ok(())
}

#[test]
fn the_caller_is_the_calling_instance_before_and_after_the_wait() -> Result<()> {
    fn get_first_byte<'a>(caller: &'a mut Caller<'_, ()>) -> &'a mut u8 {
        assert!(caller.get_export("~s.resume").is_none());
        let memory = caller.get_export("memory").unwrap().into_memory().unwrap();
        &mut memory.data_mut(caller)[0]
    }
    let mut host = TestHost::new();
    host.linker.func_wrap_async("wait", "double", |mut caller, ()| {
        let before = *get_first_byte(&mut caller);
        async move {
            yield_now().await;
            Ok(then(move |mut caller| {
                *get_first_byte(&mut caller) = 2 * before;
                Ok(())
            }))
        }
    })?;
    let library = host.load(
        r#"(module
          (import "wait" "double" (func $double))
          (memory (export "memory") 1) (data (i32.const 0) "\03")
          (func (export "run") (result i32) (call $double) (i32.load8_u (i32.const 0))))"#,
    )?;
    host.linker.instance(&mut host.store, "library", library)?;
    let run = host.load_run::<(), (i32, i32)>(
        r#"(module
          (import "wait" "double" (func $double))
          (import "library" "run" (func $library (result i32)))
          (memory (export "memory") 1) (data (i32.const 0) "\20")
          (func (export "run") (result i32 i32)
            (call $library) (call $double) (i32.load8_u (i32.const 0))))"#,
    )?;
    let (bytes, pending_count) = poll_to_completion(run.call_async(&mut host.store, ()));
    assert_eq!((bytes?, pending_count), ((6, 64), 2));
    Ok(())
}

#[test]
fn a_host_error_is_a_trap_that_keeps_its_type() -> Result<()> {
    let mut host = TestHost::new();
    host.linker.func_wrap_async("wait", "get", |_, ()| async {
        yield_now().await;
        Result::<i32>::Err(std::fmt::Error.into())
    })?;
    let run = host.load_run::<(), i32>(CATCHER)?;
    let (outcome, pending_count) = poll_to_completion(run.call_async(&mut host.store, ()));
    assert!(outcome.unwrap_err().is::<std::fmt::Error>());
    assert_eq!((pending_count, host.get_frame_bytes()), (1, 0));
    Ok(())
}

fn create_own_exception(caller: &mut Caller<'_, ()>) -> Result<wasmtime::Rooted<wasmtime::ExnRef>> {
    let tag: Tag = caller.get_export("oops").unwrap().into_tag().unwrap();
    create_exception(caller, tag, &[Val::I32(5)])
}

#[test]
fn a_host_function_throws_with_the_store_or_with_an_error() -> Result<()> {
    for (waits, with_store) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut host = TestHost::new();
        host.linker.func_wrap_async("wait", "get", move |mut caller, ()| {
            let owned = create_own_exception(&mut caller).and_then(|it| it.to_owned_rooted(caller));
            async move {
                if waits {
                    yield_now().await;
                }
                if !with_store {
                    return Err(Exception(owned?).into());
                }
                Ok(then(|mut caller| {
                    let exception = create_own_exception(&mut caller)?;
                    caller.as_context_mut().throw::<i32>(exception)
                }))
            }
        })?;
        let instance = host.load(CATCHER)?;
        let run = instance.get_typed_func::<(), i32>(&mut host.store, "run")?;
        let (caught, pending_count) = poll_to_completion(run.call_async(&mut host.store, ()));
        assert_eq!((caught?, pending_count), (105, usize::from(waits)));

        let inner = instance.get_typed_func::<(), i32>(&mut host.store, "inner")?;
        let error = poll_to_completion(inner.call_async(&mut host.store, ())).0.unwrap_err();
        assert!(error.is::<ThrownException>() && host.store.take_pending_exception().is_some());

        let shared = SharedStore::new(host.store);
        let error = poll_to_completion(inner.call_async(&shared, ())).0.unwrap_err();
        let mut store = shared.into_inner().unwrap();
        let uncaught = error.downcast_ref::<Exception>().unwrap().0.to_rooted(&mut store);
        assert_eq!(uncaught.field(&mut store, 0)?.i32(), Some(5));
        assert!(!store.has_pending_exception());
    }
    Ok(())
}

#[test]
fn dropping_the_future_drops_the_host_function_and_frees_the_frames() -> Result<()> {
    let mut host = TestHost::new();
    let tracker = Arc::new(());
    let weak = Arc::downgrade(&tracker);
    host.linker.func_wrap_async("wait", "get", move |_, ()| {
        let tracker = weak.upgrade();
        async move {
            yield_now().await;
            Ok(i32::from(tracker.is_some()))
        }
    })?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let mut call = Box::pin(run.call_async(&mut host.store, (100, 1)));
    assert!(poll_once(call.as_mut()).is_pending());
    assert_eq!(Arc::strong_count(&tracker), 2);
    drop(call);
    assert_eq!((Arc::strong_count(&tracker), host.get_frame_bytes()), (1, 0));
    assert_eq!(poll_to_completion(run.call_async(&mut host.store, (100, 1))).0?, 101);
    Ok(())
}

#[test]
fn calls_overlap_on_many_threads() -> Result<()> {
    const CALLS: i32 = 200;
    let mut host = TestHost::with(&ENGINE, 0);
    // No call gets past it until all are waiting.
    let rendezvous = Arc::new(Barrier::new(CALLS as usize));
    host.linker.func_wrap_async("wait", "get", move |mut caller, ()| {
        *caller.data_mut() += 1;
        let rendezvous = rendezvous.clone();
        async move {
            rendezvous.wait().await;
            Ok(1000)
        }
    })?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let store = SharedStore::new(host.store);
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(4).build()?;
    let tasks = (0..CALLS).map(|depth| {
        let (run, store) = (run.clone(), store.clone());
        tokio.spawn(async move { run.call_async(&store, (depth, 5)).await })
    });
    for (depth, task) in (0..).zip(tasks.collect::<Vec<_>>()) {
        assert_eq!(tokio.block_on(task)??, depth + 5000);
    }
    assert_eq!(**tokio.block_on(store.lock()).data(), 5 * CALLS);
    Ok(())
}

#[test]
fn an_untyped_call_in_its_own_store_can_be_spawned() -> Result<()> {
    let mut host = create_pending_host()?;
    let run = host.load(RECURSIVE)?.get_func(&mut host.store, "run").unwrap();
    let tokio = tokio::runtime::Builder::new_multi_thread().worker_threads(2).build()?;
    let task = tokio.spawn(async move {
        let mut results = [Val::I32(0)];
        run.call_async(&mut host.store, &[Val::I32(1), Val::I32(2)], &mut results).await?;
        wasmtime::error::Ok(results[0].i32())
    });
    assert_eq!(tokio.block_on(task)??, Some(15));
    Ok(())
}

#[test]
fn a_host_function_can_wait_for_another_call_in_its_store_without_a_reference_cycle() -> Result<()>
{
    let mut host = create_pending_host()?;
    let inner: RecursiveFunc = host.load_run(RECURSIVE)?;
    let tracker = Arc::new(());
    let owned_by_store = tracker.clone();
    host.linker.func_wrap_async("wait", "nested", move |caller, ()| {
        let (inner, store) = (inner.clone(), caller.get_shared_store().unwrap());
        assert_eq!(Arc::strong_count(&owned_by_store), 2);
        async move { inner.call_async(&store, (3, 2)).await }
    })?;
    let outer: RecursiveFunc = host.load_run(&RECURSIVE.replace(r#""get""#, r#""nested""#))?;
    let store = SharedStore::new(host.store);
    let (sum, pending_count) = poll_to_completion(outer.call_async(&store, (100, 2)));
    assert!(sum? == 100 + 2 * 17 && pending_count >= 4, "{pending_count}");

    // A call is cancelled while its host future has the store, and the store is still freed.
    let mut cancelled = Box::pin(outer.call_async(&store, (100, 2)));
    assert!(poll_once(cancelled.as_mut()).is_pending());
    drop(cancelled);
    drop((store, host.linker));
    assert_eq!(Arc::strong_count(&tracker), 1);
    Ok(())
}

#[test]
fn a_call_wakes_the_task_that_polled_it_last() -> Result<()> {
    #[derive(Default)]
    struct Task(AtomicUsize);
    impl Wake for Task {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }
    let mut host = TestHost::new();
    let semaphore = Arc::new(Semaphore::new(0));
    let permits = semaphore.clone();
    host.linker.func_wrap_async("wait", "get", move |_, ()| {
        let semaphore = semaphore.clone();
        async move {
            semaphore.acquire().await?.forget();
            Ok(1)
        }
    })?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let mut call = pin!(run.call_async(&mut host.store, (0, 2)));
    for _ in 0..2 {
        let task = Arc::new(Task::default());
        let waker = Waker::from(task.clone());
        assert!(call.as_mut().poll(&mut Context::from_waker(&waker)).is_pending());
        permits.add_permits(1);
        assert_eq!(task.0.load(Ordering::Relaxed), 1);
    }
    assert!(matches!(poll_once(call), Poll::Ready(Ok(2))));
    Ok(())
}

#[test]
fn a_future_cannot_wait_for_a_step_wise_host_function() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    assert_eq!(
        get_shim_error(poll_to_completion(run.call_async(&mut host.store, (1, 1))).0),
        Error::NeedsSteps
    );
    Ok(())
}
