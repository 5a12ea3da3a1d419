//! The states and traps of a `Suspender`.

use std::task::Poll;

use futures_lite::future::yield_now;
use wasm_suspend_wasmtime::{Error, HostFunc, Instance, State, Suspender};
use wasmtime::{Result, bail};

use crate::support::{
    ExpectStep, RECURSIVE, RecursiveFunc, TestHost, get_shim_error, poll_to_completion,
};

fn bind_run(
    host: &mut TestHost,
    instance: Instance,
    suspender: &Suspender,
) -> Result<RecursiveFunc> {
    let func = instance.get_func(&mut host.store, "run").unwrap();
    func.with_suspender(suspender)?.typed(&host.store)
}

/// A host whose `wait.get` suspends the call of a new `Suspender`.
fn create_host() -> Result<(TestHost, Instance, Suspender)> {
    let (mut host, suspender) = (TestHost::new(), Suspender::new());
    let get = HostFunc::wrap_stepwise(|_, ()| Ok(Poll::<i32>::Pending));
    host.linker.func("wait", "get", get.with_suspender(&suspender))?;
    let instance = host.load(RECURSIVE)?;
    Ok((host, instance, suspender))
}

#[test]
fn it_serves_one_call_at_a_time() -> Result<()> {
    let (mut host, instance, suspender) = create_host()?;
    let run = bind_run(&mut host, instance, &suspender)?;
    assert_eq!(suspender.state(), State::Inactive);
    let call = run.start(&mut host.store, (1, 2)).expect_suspended();
    let error = get_shim_error(run.start(&mut host.store, (1, 1)));
    assert_eq!(error, Error::SuspenderBusy(State::Suspended));
    let call = call.resume(&mut host.store, 10).expect_suspended();
    assert_eq!(suspender.state(), State::Suspended);
    assert_eq!(call.resume(&mut host.store, 20).expect_finished(), 31);
    assert_eq!(suspender.state(), State::Inactive);

    drop(run.start(&mut host.store, (1, 1)).expect_suspended());
    assert_eq!(suspender.state(), State::Inactive);
    Ok(())
}

#[test]
fn it_is_active_while_wasm_runs_and_inactive_after_a_trap() -> Result<()> {
    let (mut host, suspender) = (TestHost::with(&crate::support::ENGINE, vec![]), Suspender::new());
    let watched = suspender.clone();
    let get =
        HostFunc::wrap_async(move |mut caller: wasm_suspend_wasmtime::Caller<'_, Vec<_>>, ()| {
            caller.data_mut().push(watched.state());
            let third = caller.data().len() == 3;
            async move {
                yield_now().await;
                if third {
                    bail!("third call");
                }
                Ok(1)
            }
        });
    host.linker.func("wait", "get", get.with_suspender(&suspender))?;
    let run = host.load(RECURSIVE)?.get_func(&mut host.store, "run").unwrap();
    let run: RecursiveFunc = run.with_suspender(&suspender)?.typed(&host.store)?;
    let (outcome, pending_count) = poll_to_completion(run.call_async(&mut host.store, (1, 5)));
    assert_eq!((outcome.unwrap_err().to_string(), pending_count), ("third call".into(), 3));
    assert_eq!(**host.store.data(), [State::Active; 3]);
    assert_eq!(suspender.state(), State::Inactive);
    Ok(())
}

#[test]
fn its_host_functions_suspend_no_other_call() -> Result<()> {
    let (mut host, instance, suspender) = create_host()?;
    let other = Suspender::new();
    let unbound: RecursiveFunc = instance.get_typed_func(&mut host.store, "run")?;
    let waiting = bind_run(&mut host, instance, &suspender)?.start(&mut host.store, (0, 1));
    for run in [unbound, bind_run(&mut host, instance, &other)?] {
        assert_eq!(get_shim_error(run.start(&mut host.store, (1, 1))), Error::WrongSuspender);
    }
    assert_eq!((suspender.state(), other.state()), (State::Suspended, State::Inactive));
    assert_eq!(waiting.expect_suspended().resume(&mut host.store, 3).expect_finished(), 3);
    Ok(())
}

#[test]
fn its_calls_wait_for_no_other_host_function() -> Result<()> {
    let mut host = TestHost::stepwise();
    let instance = host.load(RECURSIVE)?;
    let run = bind_run(&mut host, instance, &Suspender::new())?;
    assert_eq!(get_shim_error(run.start(&mut host.store, (1, 1))), Error::WrongSuspender);
    Ok(())
}

#[test]
fn two_wait_independently() -> Result<()> {
    let (mut host, first_instance, first) = create_host()?;
    let second = Suspender::new();
    let get = HostFunc::wrap_stepwise(|_, ()| Ok(Poll::<i32>::Pending));
    host.linker.func("wait", "second", get.with_suspender(&second))?;
    let second_instance = host.load(&RECURSIVE.replace(r#""get""#, r#""second""#))?;
    let a = bind_run(&mut host, first_instance, &first)?
        .start(&mut host.store, (1, 1))
        .expect_suspended();
    let b = bind_run(&mut host, second_instance, &second)?
        .start(&mut host.store, (2, 1))
        .expect_suspended();
    assert_eq!(a.resume(&mut host.store, 10).expect_finished(), 11);
    assert_eq!((first.state(), second.state()), (State::Inactive, State::Suspended));
    assert_eq!(b.resume(&mut host.store, 20).expect_finished(), 22);
    Ok(())
}

#[test]
fn it_needs_a_transformed_module() -> Result<()> {
    let mut host = TestHost::new();
    let instance = host.load_untransformed(r#"(module (func (export "run")))"#)?;
    let func = instance.get_func(&mut host.store, "run").unwrap();
    let error = get_shim_error(func.with_suspender(&Suspender::new()).map(drop));
    assert!(error.to_string().contains("run `wasm-suspend"), "{error}");
    Ok(())
}
