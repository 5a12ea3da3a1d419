//! Epoch callbacks and call hooks. They can change the store's data, trap or panic at any point of a
//! call. That they cannot call wasm is a `compile_fail` example in `docs/rust.md`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use wasm_suspend_wasmtime::{Data, Error};
use wasmtime::{Engine, Result, StoreHookState, UpdateDeadline, bail};

use crate::c_stack::{MALLOC, Program, create_wat};
use crate::support::{
    ExpectStep, RECURSIVE, RecursiveFunc, TestHost, create_config, get_shim_error,
    run_in_both_forms, run_to_completion,
};

/// The store's data. It injects one fault, or one at every event from then on.
#[derive(Default)]
pub struct FaultInjector {
    /// How many events pass before the fault.
    countdown: Option<u32>,
    panics: bool,
    is_persistent: bool,
    event_count: u32,
}

fn handle_event(mut state: StoreHookState<'_, Data<FaultInjector>>) -> Result<()> {
    let injector = state.data_mut();
    injector.event_count += 1;
    match injector.countdown {
        Some(0) => {
            injector.countdown = injector.is_persistent.then_some(0);
            // Unlike `panic!`, this prints nothing.
            if injector.panics {
                std::panic::resume_unwind(Box::new("injected panic"));
            }
            bail!("injected error")
        }
        countdown => injector.countdown = countdown.map(|count| count - 1),
    }
    Ok(())
}

/// Returns a host whose epoch callback runs at every function entry and loop header.
fn create_epoch_host() -> Result<TestHost<FaultInjector>> {
    let engine = Engine::new(create_config().epoch_interruption(true))?;
    let mut host = TestHost::with(&engine, FaultInjector::default()).with_steps();
    host.store.set_epoch_deadline(0);
    host.store
        .epoch_deadline_callback(|state| handle_event(state).map(|()| UpdateDeadline::Continue(0)));
    Ok(host)
}

fn create_call_hook_host() -> TestHost<FaultInjector> {
    let mut host = TestHost::with(&crate::support::ENGINE, FaultInjector::default()).with_steps();
    host.store.call_hook(|state, _| handle_event(state));
    host
}

/// Runs `body` with a fault at its first event, then at its second, and so on, and `check` after each.
fn inject_at_each_event<S>(
    subject: &mut S,
    get_injector: impl Fn(&mut S) -> &mut FaultInjector,
    body: impl Fn(&mut S) -> Result<()>,
    check: impl Fn(&mut S) -> Result<()>,
) -> Result<()> {
    for (panics, is_persistent) in [(false, false), (false, true), (true, false), (true, true)] {
        for countdown in 0.. {
            let injector =
                FaultInjector { countdown: Some(countdown), panics, is_persistent, event_count: 0 };
            *get_injector(subject) = injector;
            let outcome = catch_unwind(AssertUnwindSafe(|| body(subject)));
            let event_count = std::mem::take(get_injector(subject)).event_count;
            match outcome {
                Ok(Err(error)) => assert_eq!(error.root_cause().to_string(), "injected error"),
                Err(payload) => assert_eq!(payload.downcast_ref(), Some(&"injected panic")),
                Ok(Ok(())) => {}
            }
            check(subject).map_err(|error| error.context(format!("after event {countdown}")))?;
            if event_count <= countdown {
                assert!(event_count > 10, "only {event_count} events");
                break;
            }
        }
    }
    Ok(())
}

fn assert_faults_end_only_one_call(mut host: TestHost<FaultInjector>) -> Result<()> {
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let other_call = run.start(&mut host.store, (50, 1)).expect_suspended();
    let run_call = |host: &mut TestHost<FaultInjector>| {
        drop(run.start(&mut host.store, (2, 1))?);
        let step = run.start(&mut host.store, (4, 3))?;
        assert_eq!(run_to_completion(&mut host.store, step, 100)?, (304, 3));
        Ok(())
    };
    inject_at_each_event(&mut host, |host| host.store.data_mut(), run_call, run_call)?;
    assert_eq!(other_call.resume(&mut host.store, 1).expect_finished(), 51);
    Ok(())
}

#[test]
fn an_epoch_callback_may_fail_or_panic_at_any_point() -> Result<()> {
    run_in_both_forms(|| assert_faults_end_only_one_call(create_epoch_host()?))
}

#[test]
fn a_call_hook_may_fail_or_panic_at_any_point() -> Result<()> {
    run_in_both_forms(|| assert_faults_end_only_one_call(create_call_hook_host()))
}

#[test]
fn an_epoch_callback_may_fail_or_panic_while_a_c_stack_is_switched() -> Result<()> {
    run_in_both_forms(|| {
        let mut program = Program::load(create_epoch_host()?, &create_wat("1", MALLOC))?;
        let other_calls = [program.hold(11)?, program.hold(12)?];
        let run_call = |program: &mut Program<FaultInjector>| {
            drop(program.hold(1)?);
            let call = program.hold(2)?;
            assert_eq!(program.finish(call)?, 2);
            Ok(())
        };
        inject_at_each_event(&mut program, |it| it.host.store.data_mut(), run_call, run_call)?;
        assert_eq!(other_calls.map(|call| program.finish(call).unwrap()), [11, 12]);
        Ok(())
    })
}

#[test]
fn a_call_hook_may_fail_or_panic_while_a_c_stack_is_switched() -> Result<()> {
    let mut program = Program::load(create_call_hook_host(), &create_wat("1", MALLOC))?;
    let run_calls = |program: &mut Program<FaultInjector>| {
        assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
        Ok(())
    };
    inject_at_each_event(&mut program, |it| it.host.store.data_mut(), run_calls, run_calls)
}

#[test]
fn a_call_hook_that_fails_among_hundreds_of_c_stacks_gives_no_wrong_result() -> Result<()> {
    let mut program = Program::load(create_call_hook_host(), &create_wat("1", MALLOC))?;
    let calls = (0..300).map(|value| program.hold(value)).collect::<Result<Vec<_>>>()?;
    let mut calls = calls.into_iter();
    // The first event is the call of `enter_stack`, and the second its return.
    program.host.store.data_mut().countdown = Some(1);
    assert!(program.finish(calls.next().unwrap()).is_err());
    assert_eq!(get_shim_error(program.finish(calls.next().unwrap())), Error::CStackInconsistent);
    Ok(())
}
