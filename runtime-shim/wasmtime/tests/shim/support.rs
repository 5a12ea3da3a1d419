//! Modules and helpers that the tests share.

use std::cell::Cell;
use std::fmt::Debug;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};

use wasm_suspend::{Options, transform};
use wasm_suspend_wasmtime::{Call, Callable, Data, Error, Instance, Linker, Step, TypedFunc};
use wasmtime::{
    AsContextMut, Config, Engine, ExnRef, ExnRefPre, ExnType, Module, Result, Rooted, Store, Tag,
    Val, WasmParams, WasmResults,
};

pub fn create_config() -> Config {
    let mut config = Config::new();
    config.wasm_function_references(true).wasm_gc(true).wasm_exceptions(true);
    config
}

pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::new(&create_config()).unwrap());

/// `run(depth, count)` adds up what `count` calls of `wait.get` give, and one for each of the
/// `depth` frames above them.
pub const RECURSIVE: &str = r#"(module
  (import "wait" "get" (func $get (result i32)))
  (func $run (export "run") (param $depth i32) (param $count i32) (result i32) (local $sum i32)
    (if (local.get $depth) (then (return (i32.add (i32.const 1)
      (call $run (i32.sub (local.get $depth) (i32.const 1)) (local.get $count))))))
    (loop $next
      (local.set $sum (i32.add (call $get) (local.get $sum)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum)))"#;

pub type RecursiveFunc = TypedFunc<(i32, i32), i32>;

/// `run()` gives the result of `wait.get` plus one, or the payload of its exception plus 100.
pub const CATCHER: &str = r#"(module
  (import "wait" "get" (func $get (result i32)))
  (tag $oops (export "oops") (param i32))
  (func $inner (export "inner") (result i32) (i32.add (call $get) (i32.const 1)))
  (func (export "run") (result i32)
    (block $caught (result i32)
      (try_table (catch $oops $caught) (return (call $inner)))
      (unreachable))
    (i32.add (i32.const 100))))"#;

thread_local! {
    static IS_MULTI_MEMORY: Cell<bool> = const { Cell::new(false) };
}

/// Runs `test` twice. A new `TestHost` uses the portable form first, and `multi_memory` second.
pub fn run_in_both_forms(test: impl Fn() -> Result<()>) -> Result<()> {
    [false, true].into_iter().try_for_each(|is_multi_memory| {
        IS_MULTI_MEMORY.set(is_multi_memory);
        eprintln!("multi_memory = {is_multi_memory}");
        test()
    })
}

/// Compiles the companion only once for `ENGINE`.
pub fn create_linker<T>(engine: &Engine) -> Linker<T> {
    static COMPANION: LazyLock<Module> =
        LazyLock::new(|| Module::new(&ENGINE, wasm_suspend::companion()).unwrap());
    match Engine::same(engine, &ENGINE) {
        true => Linker::with_companion(COMPANION.clone()),
        false => Linker::new(engine).unwrap(),
    }
}

/// Resumes a call with `value` until it finishes. Returns its results and its suspension count.
pub fn run_to_completion<T, F: Callable>(
    store: &mut Store<Data<T>>,
    mut step: Step<F>,
    value: impl wasm_suspend_wasmtime::Values + Copy,
) -> Result<(F::Results, usize)> {
    for suspension_count in 0.. {
        match step {
            Step::Finished(results) => return Ok((results, suspension_count)),
            Step::Suspended(call) => step = call.resume(&mut *store, value)?,
        }
    }
    unreachable!()
}

pub struct TestHost<T: 'static = ()> {
    pub store: Store<Data<T>>,
    pub linker: Linker<T>,
    pub options: Options,
}

impl TestHost {
    pub fn new() -> Self {
        Self::with(&ENGINE, ())
    }

    /// A host in which `wait.get` and `wait.pause` always suspend a step-wise call.
    pub fn stepwise() -> Self {
        Self::new().with_steps()
    }
}

impl<T> TestHost<T> {
    pub fn with(engine: &Engine, data: T) -> Self {
        let (store, linker) = (Store::new(engine, Data::new(data)), create_linker(engine));
        let mut options = Options::default();
        options.multi_memory = IS_MULTI_MEMORY.get();
        Self { store, linker, options }
    }

    pub fn with_steps(mut self) -> Self {
        self.linker.func_wrap_stepwise("wait", "get", |_, ()| Ok(Poll::<i32>::Pending)).unwrap();
        self.linker.func_wrap_stepwise("wait", "pause", |_, ()| Ok(Poll::<()>::Pending)).unwrap();
        self
    }

    pub fn compile(&self, wat: &str) -> Result<Module> {
        let output = transform(&wat::parse_str(wat)?, &self.options)?;
        Module::new(self.store.engine(), output.wasm)
    }

    pub fn load(&mut self, wat: &str) -> Result<Instance> {
        let module = self.compile(wat)?;
        self.linker.instantiate(&mut self.store, &module)
    }

    pub fn load_untransformed(&mut self, wat: &str) -> Result<Instance> {
        let module = Module::new(self.store.engine(), wat::parse_str(wat)?)?;
        self.linker.instantiate(&mut self.store, &module)
    }

    /// Loads a module and gives its export `run`.
    pub fn load_run<P: WasmParams, R: WasmResults>(
        &mut self,
        wat: &str,
    ) -> Result<TypedFunc<P, R>> {
        self.load(wat)?.get_typed_func(&mut self.store, "run")
    }

    pub fn get_frame_bytes(&mut self) -> usize {
        wasm_suspend_wasmtime::frame_bytes(&mut self.store).unwrap()
    }
}

pub trait ExpectStep<F: Callable> {
    fn expect_suspended(self) -> Call<F>;
    fn expect_finished(self) -> F::Results;
}

impl<F: Callable<Results: Debug>> ExpectStep<F> for Result<Step<F>> {
    #[track_caller]
    fn expect_suspended(self) -> Call<F> {
        match self {
            Ok(Step::Suspended(call)) => call,
            other => panic!("expected a suspension, got {other:?}"),
        }
    }

    #[track_caller]
    fn expect_finished(self) -> F::Results {
        match self {
            Ok(Step::Finished(results)) => results,
            other => panic!("expected results, got {other:?}"),
        }
    }
}

#[track_caller]
pub fn get_shim_error(outcome: Result<impl Debug>) -> Error {
    let error = outcome.unwrap_err();
    error
        .downcast_ref::<Error>()
        .unwrap_or_else(|| panic!("expected an error of the shim, got {error:?}"))
        .clone()
}

pub fn create_exception(
    mut store: impl AsContextMut,
    tag: Tag,
    fields: &[Val],
) -> Result<Rooted<ExnRef>> {
    let ty = ExnType::from_tag_type(&tag.ty(&store))?;
    let allocator = ExnRefPre::new(&mut store, ty);
    ExnRef::new(store, &allocator, &tag, fields)
}

pub fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Gives a future's output and how often it was pending.
pub fn poll_to_completion<F: Future>(future: F) -> (F::Output, usize) {
    let mut future = std::pin::pin!(future);
    for pending_count in 0.. {
        if let Poll::Ready(output) = poll_once(future.as_mut()) {
            return (output, pending_count);
        }
    }
    unreachable!()
}
