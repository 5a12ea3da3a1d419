//! Runs one `.wast` script on wasmtime, suspending in every probe.

use super::modules::{Counts, LONG, MALFORMED_TEXT, Mode, expect_rejection, prepare};
use super::values;
use anyhow::{Context, Result, bail, ensure};
use std::collections::HashMap;
use std::task::Poll;
use wasm_suspend_tests::inject::PROBES;
use wasm_suspend_tests::run::{original_imports, values::StoredValue};
use wasm_suspend_wasmtime::{Data, HostFunc, Instance, Linker, Step};
use wasmtime::{Extern, FuncType, ImportType, Module, Store, Trap, Val};
use wast::token::Id;
use wast::{QuoteWat, WastArg, WastDirective, WastExecute, WastInvoke, WastRet};

/// A resumed call runs one frame at a time, so only one that stops suspending exhausts the stack.
const SUSPENSIONS_BEFORE_EXHAUSTION: u64 = 1000;

/// A few tail-call loops have millions of probes, which would take most of the test's time.
const MAX_SUSPENSIONS: u64 = 100_000;

#[derive(Default)]
pub struct Probes {
    /// How many more may suspend. None may in a start function.
    allowance: u64,
    /// What the suspended probe will return.
    results: Vec<StoredValue>,
}

fn probe(ty: FuncType) -> HostFunc<Probes> {
    HostFunc::<Probes>::new_stepwise(ty.clone(), move |mut caller, args, results| {
        if caller.data().allowance == 0 {
            results.copy_from_slice(&args[..results.len()]);
            return Ok(Poll::Ready(()));
        }
        let held = ty.results().zip(args).map(|(ty, arg)| StoredValue::new(&mut caller, ty, *arg));
        caller.data_mut().results = held.collect::<Result<_, _>>()?;
        caller.data_mut().allowance -= 1;
        Ok(Poll::Pending)
    })
}

/// Things by the name that a script gave them. The latest also goes by no name.
struct Named<T>(HashMap<Option<String>, T>);

impl<T: Clone> Named<T> {
    fn insert(&mut self, id: Option<Id>, value: T) {
        self.0.insert(id.map(|id| id.name().into()), value.clone());
        self.0.insert(None, value);
    }

    fn get(&self, id: Option<Id>) -> Result<T> {
        self.0.get(&id.map(|id| id.name().into())).cloned().context("unknown name")
    }
}

pub struct Script<'a> {
    linker: &'a Linker<Probes>,
    mode: Mode,
    pub counts: &'a mut Counts,
    /// Whether the probes of the next directive suspend.
    pub suspends: bool,
    store: Store<Data<Probes>>,
    modules: Named<Module>,
    instances: Named<Instance>,
    registered: HashMap<String, Instance>,
}

/// How the guest ended. An outer error is a failure of the test.
type Completion<T> = Result<wasmtime::Result<T>>;

impl<'a> Script<'a> {
    pub fn new(
        linker: &'a Linker<Probes>,
        spectest: &Module,
        mode: Mode,
        counts: &'a mut Counts,
    ) -> Result<Self> {
        let store = Store::new(linker.engine(), Data::default());
        let (modules, instances) = (Named(HashMap::new()), Named(HashMap::new()));
        let registered = HashMap::new();
        let mut script =
            Self { linker, mode, counts, suspends: true, store, modules, instances, registered };
        let instance = script.instantiate(spectest)?;
        script.registered.insert("spectest".into(), instance);
        Ok(script)
    }

    fn compile(&mut self, mut text: QuoteWat) -> Result<Module> {
        self.counts.modules += 1;
        Ok(Module::new(self.linker.engine(), prepare(&text.encode()?, self.mode)?)?)
    }

    fn resolve(&mut self, import: &ImportType) -> Option<Extern> {
        match import.module() {
            PROBES => Some(probe(import.ty().func()?.clone()).to_func(&mut self.store).into()),
            name => self.registered.get(name)?.get_export(&mut self.store, import.name()),
        }
    }

    fn instantiate(&mut self, module: &Module) -> wasmtime::Result<Instance> {
        let imports = original_imports(module).map(|import| self.resolve(&import));
        let Some(imports) = imports.collect::<Option<Vec<_>>>() else {
            wasmtime::bail!("unknown import");
        };
        self.store.data_mut().allowance = 0;
        self.linker.instantiate_with(&mut self.store, module, &imports)
    }

    fn invoke(&mut self, invoke: &WastInvoke, allowance: u64) -> Completion<Vec<Val>> {
        let store = &mut self.store;
        let function = self.instances.get(invoke.module)?.get_func(&mut *store, invoke.name);
        let function = function.context("no such function")?;
        let mut args = Vec::new();
        for arg in &invoke.args {
            let WastArg::Core(arg) = arg else { bail!("not a core value") };
            args.push(values::argument(&mut *store, arg)?);
        }
        store.data_mut().allowance = if self.suspends { allowance } else { 0 };
        let mut step = function.start(&mut *store, &args);
        loop {
            let call = match step {
                Ok(Step::Suspended(call)) => call,
                Ok(Step::Finished(results)) => return Ok(Ok(results)),
                Err(error) => return Ok(Err(error)),
            };
            self.counts.suspensions += 1;
            if allowance == MAX_SUSPENSIONS && store.data().allowance == 0 {
                self.counts.exclude(LONG);
            }
            let held = std::mem::take(&mut store.data_mut().results);
            let results: Vec<Val> = held.into_iter().map(|held| held.get(&mut *store)).collect();
            step = call.resume(&mut *store, results);
        }
    }

    fn execute(&mut self, execute: WastExecute) -> Completion<Vec<Val>> {
        match execute {
            WastExecute::Invoke(invoke) => self.invoke(&invoke, MAX_SUSPENSIONS),
            WastExecute::Wat(text) => {
                let module = self.compile(QuoteWat::Wat(text))?;
                Ok(self.instantiate(&module).map(|_| vec![]))
            }
            WastExecute::Get { module, global, .. } => {
                let global = self.instances.get(module)?.get_global(&mut self.store, global);
                Ok(Ok(vec![global.context("no such global")?.get(&mut self.store)]))
            }
        }
    }

    pub fn run(&mut self, directive: WastDirective) -> Result<()> {
        use WastDirective::*;
        match directive {
            Module(text) => {
                let id = text.name();
                let module = self.compile(text)?;
                let instance = self.instantiate(&module)?;
                self.instances.insert(id, instance);
            }
            ModuleDefinition(text) => {
                let id = text.name();
                let module = self.compile(text)?;
                self.modules.insert(id, module);
            }
            ModuleInstance { instance: id, module, .. } => {
                let instance = self.instantiate(&self.modules.get(module)?)?;
                self.instances.insert(id, instance);
            }
            Register { name, module, .. } => {
                self.registered.insert(name.into(), self.instances.get(module)?);
            }
            Invoke(invoke) => drop(self.invoke(&invoke, MAX_SUSPENSIONS)??),
            AssertMalformed { mut module, .. } | AssertInvalid { mut module, .. } => {
                match module.encode() {
                    Ok(wasm) => expect_rejection(&wasm, self.counts)?,
                    Err(_) => self.counts.exclude(MALFORMED_TEXT),
                }
            }
            AssertMalformedCustom { mut module, .. } | AssertInvalidCustom { mut module, .. } => {
                // A custom section cannot make a module invalid.
                match module.encode() {
                    Ok(wasm) => self.counts.assertions += prepare(&wasm, self.mode).map(|_| 1)?,
                    Err(_) => self.counts.exclude(MALFORMED_TEXT),
                }
            }
            assertion => {
                self.assert(assertion)?;
                self.counts.assertions += 1;
            }
        }
        Ok(())
    }

    fn assert(&mut self, assertion: WastDirective) -> Result<()> {
        use WastDirective::*;
        match assertion {
            AssertReturn { exec, results, .. } => {
                let actual = self.execute(exec)??;
                ensure!(actual.len() == results.len(), "{actual:?} for {results:?}");
                for (expected, actual) in results.iter().zip(actual) {
                    let WastRet::Core(expected) = expected else { bail!("not a core value") };
                    let matches = values::matches(&mut self.store, expected, actual)?;
                    ensure!(matches, "{actual:?} for {expected:?}");
                }
            }
            AssertTrap { exec, message, .. } => expect_trap(self.execute(exec)?, message)?,
            AssertExhaustion { call, message, .. } => {
                expect_trap(self.invoke(&call, SUSPENSIONS_BEFORE_EXHAUSTION)?, message)?;
            }
            AssertException { exec, .. } => {
                ensure!(self.execute(exec)?.is_err(), "it returned");
                self.store.take_pending_exception().context("it did not throw")?;
            }
            AssertUnlinkable { module, .. } => {
                let error = self.execute(WastExecute::Wat(module))?.err().context("it linked")?;
                ensure!(format!("{error:#}").contains("import"), "it failed otherwise: {error:#}");
            }
            other => bail!("unsupported: {other:?}"),
        }
        Ok(())
    }
}

fn expect_trap(ending: wasmtime::Result<Vec<Val>>, message: &str) -> Result<()> {
    let error = ending.err().context("it returned")?;
    let trap = error.downcast_ref::<Trap>().with_context(|| format!("not a trap: {error:#}"))?;
    let worded_otherwise = match trap {
        Trap::NullReference => message.starts_with("null"),
        Trap::IndirectCallToNull => message.starts_with("uninitialized element"),
        _ => false,
    };
    ensure!(worded_otherwise || trap.to_string().contains(message), "{trap}, not {message}");
    Ok(())
}
