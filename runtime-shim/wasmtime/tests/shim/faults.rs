//! Each fault ends one call with a clear error, and leaves the others as they were.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use wasm_suspend_wasmtime::{Call, Error};
use wasmtime::{Engine, Result, StoreLimits, StoreLimitsBuilder, Trap};

use crate::support::{
    ENGINE, ExpectStep, RECURSIVE, RecursiveFunc, TestHost, create_config, get_shim_error,
    run_in_both_forms, run_to_completion,
};

/// Checks that a call of `run(50, 2)` that suspended before the fault still finishes, and that
/// nothing else is left.
fn assert_intact<T>(host: &mut TestHost<T>, other_call: Call<RecursiveFunc>) {
    let call = other_call.resume(&mut host.store, 100).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 200).expect_finished(), 350);
    assert_eq!(host.get_frame_bytes(), 0);
}

/// Runs a call to its end, with 1 for each suspension.
fn finish_call<T>(host: &mut TestHost<T>, run: &RecursiveFunc, params: (i32, i32)) -> Result<i32> {
    let step = run.start(&mut host.store, params)?;
    Ok(run_to_completion(&mut host.store, step, 1)?.0)
}

#[test]
fn the_frame_memory_obeys_the_limits_of_the_store() -> Result<()> {
    run_in_both_forms(|| {
        let limits: StoreLimits = StoreLimitsBuilder::new().memory_size(1 << 17).build();
        let mut host = TestHost::with(&ENGINE, limits).with_steps();
        host.store.limiter(|limits| &mut **limits);
        let run: RecursiveFunc = host.load_run(RECURSIVE)?;
        let other_call = run.start(&mut host.store, (50, 2)).expect_suspended();
        let mut calls = Vec::new();
        let failure = loop {
            match run.start(&mut host.store, (1000, 1)) {
                Ok(step) => calls.push(Ok(step).expect_suspended()),
                failure => break failure,
            }
        };
        assert_eq!(get_shim_error(failure), Error::OutOfFrameMemory);
        assert!(!calls.is_empty() && host.get_frame_bytes() <= 1 << 17);
        for call in calls {
            assert_eq!(call.resume(&mut host.store, 1).expect_finished(), 1001);
        }
        assert_eq!(finish_call(&mut host, &run, (1000, 2))?, 1002);
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

/// As [`RECURSIVE`], but `run(depth, -1)` waits once before it recurses.
fn create_wat_with_initial_wait() -> String {
    let wait = "(if (i32.lt_s (local.get $count) (i32.const 0))
      (then (local.set $count (call $get))))";
    RECURSIVE.replace("(local $sum i32)", &format!("(local $sum i32) {wait}"))
}

#[test]
fn the_native_stack_may_run_out_at_any_point() -> Result<()> {
    run_in_both_forms(|| {
        let engine = Engine::new(create_config().max_wasm_stack(16 << 10))?;
        let mut host = TestHost::with(&engine, ()).with_steps();
        let run: RecursiveFunc = host.load_run(&create_wat_with_initial_wait())?;
        let other_call = run.start(&mut host.store, (50, 2)).expect_suspended();
        // Just past the deepest call that fits, it is the unwinding that overflows.
        for count in [1, -1] {
            let mut overflow_count = 0;
            for depth in 0..1100 {
                match finish_call(&mut host, &run, (depth, count)) {
                    Ok(sum) => assert_eq!(sum, depth + 1),
                    Err(error) => {
                        assert_eq!(error.downcast_ref(), Some(&Trap::StackOverflow), "{error:?}");
                        overflow_count += 1;
                    }
                }
            }
            assert!((1..1100).contains(&overflow_count), "{overflow_count}");
        }
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

#[test]
fn fuel_may_run_out_at_any_point() -> Result<()> {
    run_in_both_forms(|| {
        let engine = Engine::new(create_config().consume_fuel(true))?;
        let mut host = TestHost::with(&engine, ()).with_steps();
        host.store.set_fuel(u64::MAX)?;
        let run: RecursiveFunc = host.load_run(&create_wat_with_initial_wait())?;
        let other_call = run.start(&mut host.store, (50, 2)).expect_suspended();
        let used_bytes = host.get_frame_bytes();
        for fuel in 0.. {
            // A dropped call, so that fuel can also run out while that is being freed.
            drop(run.start(&mut host.store, (40, 1)).expect_suspended());
            host.store.set_fuel(fuel)?;
            let outcome = finish_call(&mut host, &run, (40, -1));
            host.store.set_fuel(u64::MAX)?;
            assert_eq!(finish_call(&mut host, &run, (3, 2))?, 5, "after {fuel} fuel");
            assert_eq!(host.get_frame_bytes(), used_bytes, "after {fuel} fuel");
            match outcome {
                Err(error) => assert_eq!(error.downcast_ref(), Some(&Trap::OutOfFuel), "{error:?}"),
                Ok(sum) => {
                    assert!(sum == 41 && fuel > 100);
                    break;
                }
            }
        }
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

#[test]
fn an_epoch_may_end_as_a_call_unwinds() -> Result<()> {
    run_in_both_forms(|| {
        let engine = Engine::new(create_config().epoch_interruption(true))?;
        let mut host = TestHost::with(&engine, false);
        host.store.set_epoch_deadline(1);
        host.linker.func_wrap_stepwise("wait", "get", |caller, ()| {
            if *caller.data() {
                caller.engine().increment_epoch();
            }
            Ok(Poll::<i32>::Pending)
        })?;
        let run: RecursiveFunc = host.load_run(RECURSIVE)?;
        let other_call = run.start(&mut host.store, (50, 2)).expect_suspended();
        let call = run.start(&mut host.store, (10, 2)).expect_suspended();
        **host.store.data_mut() = true;
        let error = call.resume(&mut host.store, 1).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&Trap::Interrupt));
        **host.store.data_mut() = false;
        host.store.set_epoch_deadline(1);
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

#[test]
fn a_host_function_may_panic() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::with(&ENGINE, false);
        host.linker.func_wrap_stepwise("wait", "get", |caller, ()| {
            assert!(!*caller.data(), "an expected panic");
            Ok(Poll::<i32>::Pending)
        })?;
        let run: RecursiveFunc = host.load_run(RECURSIVE)?;
        let other_call = run.start(&mut host.store, (50, 2)).expect_suspended();
        let call = run.start(&mut host.store, (10, 2)).expect_suspended();
        **host.store.data_mut() = true;
        assert!(catch_unwind(AssertUnwindSafe(|| call.resume(&mut host.store, 1))).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| run.start(&mut host.store, (1, 1)))).is_err());
        **host.store.data_mut() = false;
        assert!(matches!(get_shim_error(run.call(&mut host.store, (1, 1))), Error::Barrier(_)));
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

#[test]
fn endless_recursion_across_suspensions_overflows_at_the_segment_size_limit() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::stepwise();
        let other: RecursiveFunc = host.load_run(RECURSIVE)?;
        let other_call = other.start(&mut host.store, (50, 2)).expect_suspended();
        let run = host.load_run::<i32, i32>(
            r#"(module
          (import "wait" "pause" (func $pause))
          (func $run (export "run") (param $depth i32) (result i32)
            (if (i32.eqz (i32.and (local.get $depth) (i32.const 1023))) (then (call $pause)))
            (i32.xor (call $run (i32.add (local.get $depth) (i32.const 1))) (local.get $depth))))"#,
        )?;
        let step = run.start(&mut host.store, 0)?;
        let error = run_to_completion(&mut host.store, step, ()).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&Trap::StackOverflow), "{error:?}");
        assert!(error.to_string().contains("16 MiB"), "{error}");
        assert_intact(&mut host, other_call);
        Ok(())
    })
}

#[test]
fn endless_recursion_between_instances_overflows_at_the_segment_count_limit() -> Result<()> {
    run_in_both_forms(|| {
        let mut host = TestHost::stepwise();
        let other: RecursiveFunc = host.load_run(RECURSIVE)?;
        let other_call = other.start(&mut host.store, (50, 2)).expect_suspended();
        let first = host.load(
            r#"(module
          (import "wait" "pause" (func $pause))
          (table (export "table") 1 1 funcref)
          (func (export "run") (result i32)
            (call $pause) (i32.add (call_indirect (result i32) (i32.const 0)) (i32.const 1))))"#,
        )?;
        host.linker.instance(&mut host.store, "first", first)?;
        host.load(
            r#"(module
          (import "first" "run" (func $run (result i32)))
          (import "first" "table" (table 1 1 funcref))
          (elem (i32.const 0) $second)
          (func $second (result i32) (i32.add (call $run) (i32.const 1))))"#,
        )?;
        let step =
            first.get_typed_func::<(), i32>(&mut host.store, "run")?.start(&mut host.store, ())?;
        let error = run_to_completion(&mut host.store, step, ()).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&Trap::StackOverflow), "{error:?}");
        assert!(format!("{error:?}").contains("65536 segments"), "{error}");
        assert_intact(&mut host, other_call);
        Ok(())
    })
}
