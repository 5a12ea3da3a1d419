//! Instantiation.

use std::task::Poll;

use wasm_suspend_wasmtime::{Data, Error, HostFunc, Linker};
use wasmtime::{Engine, Module, PoolingAllocationConfig, Result, Store};

use crate::support::{
    ENGINE, ExpectStep, RECURSIVE, RecursiveFunc, TestHost, create_config, get_shim_error,
    poll_to_completion, run_in_both_forms,
};

#[test]
fn added_exports_are_hidden() -> Result<()> {
    let mut host = TestHost::stepwise();
    let instance = host.load(RECURSIVE)?;
    let names: Vec<String> = instance.exports(&mut host.store).into_iter().map(|it| it.0).collect();
    assert_eq!(names, ["run"]);
    assert!(instance.get_export(&mut host.store, "~s.resume").is_none());
    Ok(())
}

#[test]
fn precompiled_modules_run() -> Result<()> {
    let mut host = TestHost::new();
    let reload = |module: Module| {
        // SAFETY: the bytes come straight from `serialize`.
        unsafe { Module::deserialize(&ENGINE, module.serialize()?) }
    };
    let linker = Linker::with_companion(reload(Module::new(&ENGINE, wasm_suspend::companion())?)?);
    let module = reload(host.compile(RECURSIVE)?)?;
    let get = HostFunc::wrap_stepwise(|_, ()| Ok(Poll::<i32>::Pending)).to_func(&mut host.store);
    let instance = linker.instantiate_with(&mut host.store, &module, &[get.into()])?;
    let run: RecursiveFunc = instance.get_typed_func(&mut host.store, "run")?;
    let call = run.start(&mut host.store, (3, 1)).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 4).expect_finished(), 7);
    Ok(())
}

#[test]
fn a_suspending_definition_replaces_a_plain_one() -> Result<()> {
    let mut host = TestHost::stepwise();
    let module = host.compile(RECURSIVE)?;
    host.linker.define_unknown_imports_as_traps(&module)?;
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let call = run.start(&mut host.store, (3, 1)).expect_suspended();
    assert_eq!(call.resume(&mut host.store, 4).expect_finished(), 7);
    assert!(host.linker.func_wrap_async("wait", "get", |_, ()| async { Ok(()) }).is_err());
    Ok(())
}

#[test]
fn a_module_that_cannot_suspend_runs() -> Result<()> {
    let mut host = TestHost::new();
    let run =
        host.load_run::<(), i32>(r#"(module (func (export "run") (result i32) i32.const 3))"#)?;
    assert_eq!(run.start(&mut host.store, ()).expect_finished(), 3);
    Ok(())
}

#[test]
fn a_suspending_import_needs_a_transformed_module() {
    let error = get_shim_error(TestHost::stepwise().load_untransformed(RECURSIVE)).to_string();
    assert!(error.contains("`wait.get`") && error.contains("run `wasm-suspend"), "{error}");
}

#[test]
fn a_suspending_import_must_be_instrumented() {
    let mut host = TestHost::stepwise();
    host.options.imports = Some(vec!["wait.pause".into()]);
    let wat = r#"(module (import "wait" "pause" (func)) (import "wait" "get" (func (result i32)))
          (func (export "run") (result i32) (call 0) (call 1)))"#;
    let error = get_shim_error(host.load(wat));
    assert!(error.to_string().contains("`--import wait.get`"), "{error}");
}

#[test]
fn a_missing_import_is_named() {
    let error = TestHost::new().load(RECURSIVE).unwrap_err().to_string();
    assert!(error.contains("`wait::get`"), "{error}");
}

#[test]
fn a_later_version_is_refused() {
    let wat = r#"(module (import "wasm-suspend/3" "barrier" (global (mut i32))))"#;
    assert_eq!(get_shim_error(TestHost::new().load_untransformed(wat)), Error::Version("3".into()));
}

#[test]
fn a_module_that_only_looks_transformed_is_refused() {
    let wat = r#"(module (import "wasm-suspend/2" "barrier" (global (mut i32))))"#;
    let error = TestHost::new().load_untransformed(wat).unwrap_err().to_string();
    assert!(error.contains("~s.init"), "{error}");
}

/// Runs `run(3, 1)` of a `RECURSIVE` instance, which must suspend once.
fn assert_suspends(store: &mut Store<Data<()>>, instance: wasm_suspend_wasmtime::Instance) {
    let run: RecursiveFunc = instance.get_typed_func(&mut *store, "run").unwrap();
    let call = run.start(&mut *store, (3, 1)).expect_suspended();
    assert_eq!(call.resume(store, 4).expect_finished(), 7);
}

#[test]
fn an_instance_pre_serves_many_stores_from_a_pool_that_gets_its_slots_back() -> Result<()> {
    run_in_both_forms(|| {
        let mut pool = PoolingAllocationConfig::new();
        // Exactly what `docs/rust.md` says that one instance needs.
        pool.total_core_instances(2).total_memories(1).total_tables(3).total_stacks(0);
        pool.max_memories_per_module(2).max_tables_per_module(4).total_gc_heaps(2);
        let engine = Engine::new(create_config().allocation_strategy(pool))?;
        let host = TestHost::with(&engine, ()).with_steps();
        let instance_pre = host.linker.instantiate_pre(&host.compile(RECURSIVE)?)?;
        for _ in 0..20 {
            let mut store = Store::new(&engine, Data::new(()));
            let instance = instance_pre.instantiate(&mut store)?;
            assert_suspends(&mut store, instance);
            let run: RecursiveFunc = instance.get_typed_func(&mut store, "run")?;
            drop(run.start(&mut store, (3, 1)).expect_suspended());
        }
        Ok(())
    })
}

#[test]
fn instantiate_pre_names_a_missing_import() -> Result<()> {
    let host = TestHost::new();
    let error = host.linker.instantiate_pre(&host.compile(RECURSIVE)?).map(drop).unwrap_err();
    assert!(error.to_string().contains("`wait::get`"), "{error}");
    Ok(())
}

#[test]
fn wasmtime_linker_methods_know_suspending_functions_and_transformed_modules() -> Result<()> {
    let mut host = TestHost::stepwise();
    let (module, store) = (host.compile(RECURSIVE)?, &mut Store::new(&ENGINE, Data::new(())));
    let instance = poll_to_completion(host.linker.instantiate_async(&mut *store, &module)).0?;
    assert_suspends(store, instance);

    let get = host.linker.get(&mut *store, "wait", "get")?;
    let instance = host.linker.instantiate_with(&mut *store, &module, &[get])?;
    assert_suspends(store, instance);
    assert_eq!(host.linker.iter(&mut *store).count(), 2);

    host.linker.alias("wait", "get", "first", "get")?.alias_module("first", "second")?;
    let aliased = host.compile(&RECURSIVE.replace(r#""wait""#, r#""second""#))?;
    host.linker.define_unknown_imports_as_default_values(&mut *store, &aliased)?;
    host.linker.module(&mut *store, "library", &aliased)?;
    let importer = host.compile(
        r#"(module (import "library" "run" (func $run (param i32 i32) (result i32)))
          (func (export "run") (param i32 i32) (result i32) (call $run (local.get 0) (local.get 1))))"#,
    )?;
    let instance = host.linker.instantiate(&mut *store, &importer)?;
    assert_suspends(store, instance);

    let command = host.compile(r#"(module (func (export "_start")))"#)?;
    let error = host.linker.module(store, "command", &command).map(drop).unwrap_err();
    assert!(error.to_string().contains("`instantiate_pre`"), "{error}");
    Ok(())
}

#[test]
fn wasmtimes_own_async_import_is_an_error() -> Result<()> {
    let mut host = TestHost::stepwise();
    let run: RecursiveFunc = host.load_run(RECURSIVE)?;
    let call = run.start(&mut host.store, (1, 1)).expect_suspended();
    (*host.linker).func_wrap_async("fiber", "get", |_, ()| Box::new(async { 1 }))?;
    let wat = RECURSIVE.replace(r#""wait""#, r#""fiber""#);
    assert_eq!(get_shim_error(host.load(&wat)), Error::AsyncStore);
    assert_eq!(get_shim_error(run.start(&mut host.store, (1, 1))), Error::AsyncStore);
    assert_eq!(get_shim_error(call.resume(&mut host.store, 1)), Error::AsyncStore);

    host.store = Store::new(&ENGINE, Data::new(()));
    assert_eq!(get_shim_error(host.load(&wat)), Error::AsyncStore);
    Ok(())
}

#[test]
fn a_store_that_yields_on_fibers_is_an_error() -> Result<()> {
    let engine = Engine::new(create_config().epoch_interruption(true))?;
    let mut host = TestHost::with(&engine, ()).with_steps();
    host.store.epoch_deadline_async_yield_and_update(1);
    assert_eq!(get_shim_error(host.load(RECURSIVE)), Error::AsyncStore);
    Ok(())
}
