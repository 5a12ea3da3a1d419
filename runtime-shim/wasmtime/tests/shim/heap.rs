//! What suspending takes from the host's heap.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use wasm_suspend_wasmtime::TypedFunc;
use wasmtime::{ExternRef, Result, RootScope, Rooted, Val};

use crate::futures::create_pending_host;
use crate::support::{
    ExpectStep, RECURSIVE, RecursiveFunc, TestHost, create_exception, poll_to_completion,
};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

struct CountingAllocator;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

// SAFETY: it hands everything on to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size().cast_signed());
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn waiting_again_allocates_nothing() -> Result<()> {
    let mut host = create_pending_host()?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let [_, few, many] = [1, 1, 1000].map(|count| {
        let before = ALLOCATIONS.get();
        let (sum, pending_count) = poll_to_completion(run.call_async(&mut host.store, (5, count)));
        assert_eq!((sum.unwrap(), pending_count), (5 + 7 * count, count as usize));
        ALLOCATIONS.get() - before
    });
    assert_eq!(few, many);
    Ok(())
}

/// Each round finishes one call, rejects one and abandons one, all with a reference in a frame.
fn assert_memory_is_bounded(round_count: usize) -> Result<()> {
    let mut host = TestHost::stepwise();
    let instance = host.load(
        r#"(module
          (import "wait" "get" (func $get (result i32)))
          (tag (export "oops") (param i32))
          (func $inner (result i32) (i32.add (call $get) (i32.const 1)))
          (func (export "run") (param externref) (result i32)
            (i32.add (call $inner) (ref.is_null (local.get 0)))))"#,
    )?;
    let run: TypedFunc<Option<Rooted<ExternRef>>, i32> =
        instance.get_typed_func(&mut host.store, "run")?;
    let tag = instance.get_tag(&mut host.store, "oops").unwrap();
    let mut bytes_after = |round_count| {
        for _ in 0..round_count {
            let store = &mut RootScope::new(&mut host.store);
            let object = Some(ExternRef::new(&mut *store, 0_u64)?);
            let [finished, rejected, _abandoned] =
                [(); 3].map(|()| run.start(&mut *store, object).expect_suspended());
            assert_eq!(finished.resume(&mut *store, 1).expect_finished(), 2);
            let exception = create_exception(&mut *store, tag, &[Val::I32(0)])?;
            rejected.throw(&mut *store, exception).unwrap_err();
            assert!(
                wasmtime::AsContextMut::as_context_mut(store).take_pending_exception().is_some()
            );
        }
        assert_eq!(host.get_frame_bytes(), 0);
        host.store.gc(None)?;
        wasmtime::error::Ok(BYTES.get() + host.store.gc_heap_capacity().cast_signed())
    };
    let warm = bytes_after(10_000)?;
    let growth = bytes_after(round_count)? - warm;
    assert!(growth < 10_000, "grew by {growth} bytes");
    Ok(())
}

#[test]
fn memory_is_bounded_over_many_calls() -> Result<()> {
    assert_memory_is_bounded(30_000)
}

#[test]
#[ignore = "takes a minute or two"]
fn memory_is_bounded_over_ten_million_calls_of_each_kind() -> Result<()> {
    assert_memory_is_bounded(10_000_000)
}
