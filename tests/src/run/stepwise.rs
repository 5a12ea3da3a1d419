//! Drives a module through the default ABI, with the step-wise calls of the wasmtime shim.

use super::host::{Context, Exports, Host, Import};
use super::{Driver, ENGINE, Subject, imports};
use std::sync::LazyLock;
use std::task::Poll;
use wasm_suspend_wasmtime::{HostFunc, Linker, Step};
use wasmtime::error::Context as _;
use wasmtime::{AsContextMut, Func, Result, Val};

static LINKER: LazyLock<Linker<Host>> =
    LazyLock::new(|| Linker::new(&ENGINE).expect("wasmtime takes the companion"));

/// The host's side of the default ABI.
pub struct Stepwise;

fn handle(store: &mut Context, import: &Import, args: &[Val], out: &mut [Val]) -> Result<Poll<()>> {
    let request = import.receive(store, args)?;
    if store.data_mut().suspends(&request) {
        store.data_mut().suspending = Some(request);
        return Ok(Poll::Pending);
    }
    out.copy_from_slice(&request.respond_immediately(store)?);
    Ok(Poll::Ready(()))
}

fn host_function(store: &mut Context, import: Import) -> Func {
    let ty = import.ty.clone();
    if import.is_suspending {
        HostFunc::new_stepwise(ty, move |mut caller, args, results| {
            handle(&mut caller.as_context_mut(), &import, args, results)
        })
        .to_func(store)
    } else {
        Func::new(store, ty, move |mut caller, args, results| {
            handle(&mut caller.as_context_mut(), &import, args, results).map(drop)
        })
    }
}

impl Driver for Stepwise {
    fn instantiate(&self, store: &mut Context, subject: &Subject) -> Result<Exports> {
        let imports = imports(store, subject, host_function)?;
        Ok(LINKER.instantiate_with(&mut *store, &subject.module, &imports)?.exports(store))
    }

    fn call(&self, store: &mut Context, function: Func, args: &[Val]) -> Result<Vec<Val>> {
        let mut step =
            wasm_suspend_wasmtime::Func::new(&mut *store, function).start(&mut *store, args);
        loop {
            let request = store.data_mut().suspending.take();
            let call = match step? {
                Step::Finished(results) if request.is_none() => return Ok(results),
                Step::Finished(_) => wasmtime::bail!("the call ran on after its import suspended"),
                Step::Suspended(call) => call,
            };
            let request = request.context("the call suspended by itself")?;
            let response = request.respond(store, &|store, f, args| self.call(store, f, args));
            step = match store.take_pending_exception() {
                Some(exception) => call.throw(&mut *store, exception),
                None => call.resume(&mut *store, response?),
            };
        }
    }
}
