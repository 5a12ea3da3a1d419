//! Runs a module on wasmtime, and records all that a host can see of it.

pub mod asyncify;
pub mod host;
pub mod stepwise;
pub mod values;

use fastrand::Rng;
use host::{
    Context, Exports, Host, Import, Schedule, call_plainly, describe_failure, hash, invoke,
};
use std::sync::LazyLock;
use wasm_suspend_wasmtime::Data;
use wasmparser::{ExternalKind, Parser, Payload};
use wasmtime::{
    AsContextMut, Collector, Config, Engine, Extern, Func, ImportType, Instance, Module, OptLevel,
    Result, Store, Val,
};

/// Enough for a module, and little enough to stop an endless loop in a moment.
const FUEL: u64 = 2_000_000;
/// How many times as much it may burn on saving and restoring frames.
const SUSPENDING_FUEL: u64 = 1000;

/// Settings with every feature on, for modules that are compiled once and run briefly.
pub fn config() -> Config {
    let mut config = Config::new();
    config.wasm_gc(true).wasm_function_references(true).wasm_exceptions(true);
    config.wasm_wide_arithmetic(true).shared_memory(true).collector(Collector::Copying);
    config.cranelift_opt_level(OptLevel::None).generate_address_map(false);
    config.native_unwind_info(false).wasm_backtrace_max_frames(None).memory_init_cow(false);
    config
}

/// An engine on which two runs can be compared, and an endless loop ends.
pub static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    Engine::new(config().consume_fuel(true).cranelift_nan_canonicalization(true))
        .expect("the settings fit together")
});

/// A compiled module, original or transformed.
pub struct Subject {
    module: Module,
    /// The imports that may suspend, as `module.name`.
    suspending_imports: Vec<String>,
    /// The names under which imported functions are exported.
    reexports: Vec<String>,
}

impl Subject {
    /// Compiles a module.
    pub fn new(wasm: &[u8], suspending_imports: Vec<String>) -> Result<Self> {
        let module = Module::new(&ENGINE, wasm)?;
        let imported = module.imports().filter(|import| import.ty().func().is_some()).count();
        let mut reexports = Vec::new();
        for payload in Parser::new(0).parse_all(wasm) {
            let Payload::ExportSection(exports) = payload? else { continue };
            for export in exports {
                let export = export?;
                if export.kind == ExternalKind::Func && (export.index as usize) < imported {
                    reexports.push(export.name.into());
                }
            }
        }
        Ok(Self { module, suspending_imports, reexports })
    }

    /// The names of the exports.
    pub fn exports(&self) -> Vec<String> {
        self.module.exports().map(|export| export.name().into()).collect()
    }
}

/// One way to run a module.
pub trait Driver {
    /// Links the module to the [`Host`].
    fn instantiate(&self, store: &mut Context, subject: &Subject) -> Result<Exports>;
    /// Calls an export to its end.
    fn call(&self, store: &mut Context, function: Func, args: &[Val]) -> Result<Vec<Val>>;
}

/// Runs a module that never suspends.
pub struct Plain;

impl Driver for Plain {
    fn instantiate(&self, store: &mut Context, subject: &Subject) -> Result<Exports> {
        let instance = link_plainly(store, subject, |store, import, args| {
            import.receive(store, args)?.respond_immediately(store)
        })?;
        Ok(list_exports(store, instance))
    }

    fn call(&self, store: &mut Context, function: Func, args: &[Val]) -> Result<Vec<Val>> {
        call_plainly(store, function, args)
    }
}

/// The imports that the module had before any transformation.
pub fn original_imports(module: &Module) -> impl Iterator<Item = ImportType<'_>> {
    module.imports().filter(|import| !["wasm-suspend/2", "~s"].contains(&import.module()))
}

/// The values to instantiate with: `function` makes the functions, and the rest are defaults.
fn imports(
    store: &mut Context,
    subject: &Subject,
    function: impl Fn(&mut Context, Import) -> Func,
) -> Result<Vec<Extern>> {
    let resolve = |import_type| match Import::new(&import_type, &subject.suspending_imports) {
        Some(import) => Ok(function(store, import).into()),
        None => import_type.ty().default_value(&mut *store),
    };
    original_imports(&subject.module).map(resolve).collect()
}

/// Instantiates without the shim, with `handle` after every function import.
fn link_plainly(
    store: &mut Context,
    subject: &Subject,
    handle: impl Fn(&mut Context, &Import, &[Val]) -> Result<Vec<Val>> + Clone + Send + Sync + 'static,
) -> Result<Instance> {
    let imports = imports(store, subject, |store, import| {
        let handle = handle.clone();
        Func::new(store, import.ty.clone(), move |mut caller, args, results| {
            results.copy_from_slice(&handle(&mut caller.as_context_mut(), &import, args)?);
            Ok(())
        })
    })?;
    Instance::new(store, &subject.module, &imports)
}

fn list_exports(store: &mut Context, instance: Instance) -> Exports {
    instance.exports(store).map(|export| (export.name().into(), export.into_extern())).collect()
}

/// Instantiates, calls each function among `exports` twice, and logs the state after each round.
pub fn run(
    subject: &Subject,
    driver: &dyn Driver,
    exports: &[String],
    seed: u64,
    schedule: Schedule,
) -> Result<Host> {
    let mut store = Store::new(&ENGINE, Data::new(Host::new(seed, schedule)));
    store.set_fuel(FUEL * if matches!(schedule, Schedule::Never) { 1 } else { SUSPENDING_FUEL })?;
    let context = &mut store.as_context_mut();
    match driver.instantiate(context, subject) {
        Ok(mut found) => {
            found.retain(|(name, _)| exports.contains(name));
            exercise(context, found, driver, seed)?;
        }
        Err(error) => {
            let failure = describe_failure(context, &error)?;
            context.data_mut().log.push(format!("instantiation gave {failure}"));
        }
    }
    Ok(store.into_data().into_inner())
}

fn exercise(store: &mut Context, exports: Exports, driver: &dyn Driver, seed: u64) -> Result<()> {
    store.data_mut().exports = exports.clone();
    store.data_mut().may_suspend = true;
    let mut rng = Rng::with_seed(seed);
    for _ in 0..2 {
        for (name, function) in values::list_functions(&store.data().exports) {
            invoke(store, &name, function, &mut rng, &|store, f, args| {
                driver.call(store, f, args)
            })?;
        }
        for (name, export) in &exports {
            let state = describe_state(store, export)?;
            store.data_mut().log.push(format!("{name:?} holds {state}"));
        }
    }
    Ok(())
}

fn describe_state(store: &mut Context, export: &Extern) -> Result<String> {
    let contents: Vec<Val> = match export {
        Extern::Global(global) => vec![global.get(&mut *store)],
        Extern::Table(table) => {
            (0..).map_while(|slot| table.get(&mut *store, slot)).map(Val::from).collect()
        }
        Extern::Memory(memory) => return Ok(hash(memory.data(&*store)).to_string()),
        Extern::SharedMemory(memory) => {
            // SAFETY: no other thread has this memory.
            let bytes = memory.data().iter().map(|cell| unsafe { *cell.get() });
            return Ok(hash(&bytes.collect::<Vec<u8>>()).to_string());
        }
        Extern::Func(_) | Extern::Tag(_) => vec![],
    };
    values::describe(store, &contents)
}
