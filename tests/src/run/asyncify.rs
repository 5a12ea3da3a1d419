//! Drives a module through Binaryen's ABI.
//!
//! The buffer lies over the start of the guest's memory, but only while no code of the guest
//! runs: the frames are copied out after unwinding and the guest's bytes put back. So the memory
//! must end up as the original's, and saved stacks must survive being copied.

use super::host::{Context, Exports, Import, Request, call_plainly};
use super::{Driver, Subject, link_plainly, list_exports};
use std::sync::{Arc, Mutex, MutexGuard};
use wasmtime::error::Context as _;
use wasmtime::{ExnRef, Func, Instance, Memory, Result, Rooted, Val, ValType, bail, ensure};

const HEADER: usize = 16;
const FRAMES: usize = 32;
const END: usize = 64 << 10;

/// The host's side of the ABI.
#[derive(Clone, Default)]
pub struct Asyncify(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The instance and its first exported memory, if that has room.
    target: Option<(Instance, Option<Memory>)>,
    /// The guest's bytes under the buffer.
    covered: Vec<u8>,
    /// The import call to rewind to, and its answer.
    rewinding: Option<(Request, Result<Vec<Val>>)>,
    /// The exception, if that answer is one.
    thrown: Option<Rooted<ExnRef>>,
    /// The exports that are imports.
    reexports: Vec<Func>,
}

impl Asyncify {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn memory(&self) -> Option<Memory> {
        self.state().target?.1
    }

    fn control(&self, store: &mut Context, name: &str) -> Result<Vec<Val>> {
        let (instance, memory) = self.state().target.context("not instantiated")?;
        let function = instance.get_func(&mut *store, &format!("asyncify_{name}"));
        let function = function.context("a control function is missing")?;
        let wide = memory.is_some_and(|memory| memory.ty(&*store).is_64());
        let pointer = if wide { Val::I64(HEADER as i64) } else { Val::I32(HEADER as i32) };
        let args = if name.starts_with("start") { &[pointer][..] } else { &[] };
        call_plainly(store, function, args)
    }

    fn expect_state(&self, store: &mut Context, expected: i32) -> Result<()> {
        let state = self.control(store, "get_state")?[0].unwrap_i32();
        ensure!(state == expected, "the state is {state}, not {expected}");
        Ok(())
    }

    /// Exchanges the start of the memory with `covered`.
    fn swap_buffer(&self, store: &mut Context) {
        if let Some(memory) = self.memory() {
            memory.data_mut(store)[..END].swap_with_slice(&mut self.state().covered);
        }
    }

    fn start_unwind(&self, store: &mut Context, memory: Memory, request: Request) -> Result<()> {
        let word = if memory.ty(&*store).is_64() { 8 } else { 4 };
        let mut buffer = vec![0xa5; END];
        for (index, value) in [FRAMES, END].into_iter().enumerate() {
            buffer[HEADER + index * word..][..word].copy_from_slice(&value.to_le_bytes()[..word]);
        }
        self.state().covered = buffer;
        store.data_mut().suspending = Some(request);
        self.swap_buffer(store);
        self.control(store, "start_unwind").map(drop)
    }

    /// Junk, unless the function is an import and so has no frame to take its arguments from.
    fn rewind_args(&self, store: &mut Context, function: Func) -> Option<Vec<Val>> {
        let address = function.to_raw(&mut *store);
        let is_import = self.state().reexports.iter().any(|f| f.to_raw(&mut *store) == address);
        let ty = function.ty(&*store);
        dead_code(store, ty.params()).filter(|_| !is_import)
    }

    fn import(&self, store: &mut Context, import: &Import, args: &[Val]) -> Result<Vec<Val>> {
        ensure!(store.data().suspending.is_none(), "an import was called while unwinding");
        let rewinding = self.state().rewinding.take();
        if let Some((request, response)) = rewinding {
            self.expect_state(store, 2)?;
            self.control(store, "stop_rewind")?;
            self.swap_buffer(store);
            let again = import.summarize(store, args)?;
            ensure!(again == request.summary, "rewound to {again}, not {}", request.summary);
            let thrown = self.state().thrown.take();
            return thrown.map_or(response, |exception| store.throw(exception));
        }
        let request = import.receive(store, args)?;
        let stand_ins = dead_code(store, import.ty.results());
        match (self.memory(), stand_ins) {
            (Some(memory), Some(stand_ins)) if store.data_mut().suspends(&request) => {
                self.start_unwind(store, memory, request)?;
                Ok(stand_ins)
            }
            _ => request.respond_immediately(store),
        }
    }
}

/// Values that the guest must ignore.
fn dead_code(store: &mut Context, types: impl Iterator<Item = ValType>) -> Option<Vec<Val>> {
    super::values::make_all(store, types, &mut fastrand::Rng::with_seed(1))
}

impl Driver for Asyncify {
    fn instantiate(&self, store: &mut Context, subject: &Subject) -> Result<Exports> {
        let driver = self.clone();
        let instance = link_plainly(store, subject, move |store, import, args| {
            driver.import(store, import, args)
        })?;
        let exports = list_exports(store, instance);
        let memory = exports.iter().find(|(_, export)| export.ty(&*store).memory().is_some());
        let memory = memory.and_then(|(_, export)| export.clone().into_memory());
        let memory = memory.filter(|memory| memory.data_size(&*store) >= END);
        self.state().target = Some((instance, memory));
        let reexports =
            subject.reexports.iter().filter_map(|name| instance.get_func(&mut *store, name));
        self.state().reexports = reexports.collect();
        Ok(exports)
    }

    fn call(&self, store: &mut Context, function: Func, args: &[Val]) -> Result<Vec<Val>> {
        let mut results = call_plainly(store, function, args);
        loop {
            if self.state().rewinding.take().is_some() {
                bail!("rewinding never reached the import: {:?}", results.err());
            }
            let Some(request) = store.data_mut().suspending.take() else { return results };
            results.context("unwinding failed")?;
            self.expect_state(store, 1)?;
            self.control(store, "stop_unwind")?;
            self.swap_buffer(store);
            let buffer = std::mem::take(&mut self.state().covered);

            let response = request.respond(store, &|store, f, args| self.call(store, f, args));
            self.state().thrown = store.take_pending_exception();

            self.state().covered = buffer;
            self.state().rewinding = Some((request, response));
            self.swap_buffer(store);
            self.control(store, "start_rewind")?;
            let args = self.rewind_args(store, function).unwrap_or_else(|| args.to_vec());
            results = call_plainly(store, function, &args);
        }
    }
}
