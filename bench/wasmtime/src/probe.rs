//! The microbenchmarks, on builds of `bench/probe/probe.wat`.

use std::pin::Pin;
use std::task::Poll;

use futures_lite::future::yield_now;
use serde::Deserialize;
use wasm_suspend_wasmtime::{Caller, Data, Func, Linker, SharedStore, Step, TypedFunc};
use wasmtime::error::Context;
use wasmtime::{Engine, Module, Result, Store, bail, ensure};

use crate::asyncify::Asyncify;
use crate::measure::{Samples, complete, poll, resident_bytes, timed};
use crate::request::{Build, Driver};

const ROUNDS: usize = 27;
const RUN_MS: f64 = 8.0;

/// A depth and a count.
type Params = (i32, i32);

/// What both imports give.
fn answer(value: i32) -> i32 {
    value ^ 5
}

async fn answer_later(value: i32) -> Result<i32> {
    yield_now().await;
    Ok(answer(value))
}

/// One export of one instance. The store's data is the argument of a step-wise wait.
struct Probe {
    store: Store<Data<i32>>,
    func: TypedFunc<Params, i32>,
    raw: wasmtime::TypedFunc<Params, i32>,
    driver: Driver,
    asyncify: Asyncify,
}

impl Probe {
    fn new(linker: &Linker<i32>, module: &Module, driver: Driver, export: &str) -> Result<Self> {
        let (mut linker, asyncify) = (linker.clone(), Asyncify::default());
        let mut store = Store::new(module.engine(), Data::new(0));
        linker.func_wrap("host", "plain", answer)?;
        define_wait(&mut linker, driver, asyncify.clone())?;
        let func = if driver == Driver::Fiber {
            let instance = complete((*linker).instantiate_async(&mut store, module), &mut 0)?;
            instance.get_func(&mut store, export).map(|func| Func::new(&mut store, func))
        } else {
            let instance = linker.instantiate(&mut store, module)?;
            if driver == Driver::Asyncify {
                let memory = instance.get_memory(&mut store, "memory").context("no memory")?;
                asyncify.attach(&mut store, instance, memory, 16)?;
            }
            instance.get_func(&mut store, export)
        };
        let func = func.context("no such export")?;
        let (func, raw) = (func.typed(&store)?, func.func().typed(&store)?);
        Ok(Self { store, func, raw, driver, asyncify })
    }

    /// Gives the result and the number of suspensions.
    fn run(&mut self, params: Params) -> Result<(i32, u32)> {
        let Self { store, func, raw, .. } = self;
        let mut suspensions = 0;
        let result = match self.driver {
            Driver::None => raw.call(store, params)?,
            Driver::Shim => complete(func.call_async(store, params), &mut suspensions)?,
            Driver::Fiber => complete(raw.call_async(store, params), &mut suspensions)?,
            Driver::Asyncify => {
                self.asyncify.complete(store, |store| raw.call(store, params), &mut suspensions)?
            }
            Driver::Steps => {
                let mut step = func.start(&mut *store, params)?;
                loop {
                    let value = answer(**store.data());
                    match step {
                        Step::Finished(result) => break result,
                        Step::Suspended(call) => step = call.resume(&mut *store, value)?,
                    }
                    suspensions += 1;
                }
            }
        };
        Ok((result, suspensions))
    }
}

fn define_wait(linker: &mut Linker<i32>, driver: Driver, asyncify: Asyncify) -> Result<()> {
    let (module, name) = ("host", "wait");
    match driver {
        Driver::None => linker.func_wrap(module, name, answer).map(drop),
        Driver::Shim => {
            linker.func_wrap_async(module, name, |_, (value,)| answer_later(value)).map(drop)
        }
        Driver::Steps => {
            let wait = |mut caller: Caller<'_, i32>, (value,)| {
                *caller.data_mut() = value;
                Ok(Poll::<i32>::Pending)
            };
            linker.func_wrap_stepwise(module, name, wait).map(drop)
        }
        Driver::Fiber => (**linker)
            .func_wrap_async(module, name, |_, (value,)| Box::new(answer_later(value)))
            .map(drop),
        Driver::Asyncify => {
            let wait = move |caller: wasmtime::Caller<'_, Data<i32>>, value| {
                asyncify.waited(caller).map(|_| answer(value))
            };
            linker.func_wrap(module, name, wait).map(drop)
        }
    }
}

/// Nanoseconds for each suspension and resumption.
#[derive(Deserialize)]
pub struct Suspend {
    /// The export: `repeated` or `fresh`.
    kind: String,
    depth: i32,
}

impl Suspend {
    pub fn measure(&self, engine: &Engine, builds: &[Build]) -> Result<Samples> {
        let linker = Linker::new(engine)?;
        let probe =
            |build: &Build| Probe::new(&linker, &build.compile(engine)?, build.driver, &self.kind);
        let (original, builds) = builds.split_first().context("no builds")?;
        let mut oracle = probe(original)?;
        let mut probes =
            builds.iter().map(|it| Ok((probe(it)?, 16))).collect::<Result<Vec<_>>>()?;
        let mut samples = Samples::default();
        for _ in 0..ROUNDS {
            for (build, (probe, count)) in builds.iter().zip(&mut probes) {
                let milliseconds = loop {
                    let (outcome, milliseconds) = timed(|| probe.run((self.depth, *count)))?;
                    let expected = (oracle.run((self.depth, *count))?.0, count.cast_unsigned());
                    ensure!(outcome == expected, "{} gave {outcome:?}", build.name);
                    if milliseconds >= RUN_MS {
                        break milliseconds;
                    }
                    *count *= 2;
                };
                samples.add("nanoseconds", build, milliseconds * 1e6 / f64::from(*count));
            }
        }
        Ok(samples)
    }
}

/// Resident bytes for each pending call. It takes one build besides the original, since memory
/// that one freed would be the next one's for nothing.
#[derive(Deserialize)]
pub struct Pending {
    depth: i32,
    count: u32,
}

type Call<'a> = Pin<Box<dyn Future<Output = Result<i32>> + 'a>>;

impl Pending {
    pub fn measure(&self, engine: &Engine, builds: &[Build]) -> Result<Samples> {
        let [original, build] = builds else { bail!("expected two builds") };
        let (linker, params) = (Linker::new(engine)?, (self.depth, 1));
        let probe = |module, driver| Probe::new(&linker, module, driver, "repeated");
        let (original, module) = (original.compile(engine)?, build.compile(engine)?);
        let (expected, _) = probe(&original, Driver::None)?.run(params)?;
        let (bytes, results) = match build.driver {
            Driver::Steps => self.weigh_steps(probe(&module, Driver::Steps)?)?,
            Driver::Shim => {
                let Probe { store, func, .. } = probe(&module, Driver::Shim)?;
                let store = SharedStore::new(store);
                weigh((0..self.count).map(|_| Box::pin(func.call_async(&store, params)) as Call))?
            }
            // Each fiber needs a store and an instance to itself, which are not counted.
            Driver::Fiber => {
                let probes = (0..self.count).map(|_| probe(&module, Driver::Fiber));
                let mut probes = probes.collect::<Result<Vec<Probe>>>()?;
                weigh(probes.iter_mut().map(|Probe { store, raw, .. }| {
                    Box::pin(raw.call_async(store, params)) as Call
                }))?
            }
            _ => bail!("{} cannot hold several calls", build.name),
        };
        ensure!(results.iter().all(|&result| result == expected), "a call gave a wrong result");
        let mut samples = Samples::default();
        samples.add("bytes", build, bytes / results.len() as f64);
        Ok(samples)
    }

    fn weigh_steps(&self, Probe { mut store, func, .. }: Probe) -> Result<(f64, Vec<i32>)> {
        let before = resident_bytes()?;
        let calls = (0..self.count).map(|_| match func.start(&mut store, (self.depth, 1))? {
            Step::Suspended(call) => Ok(call),
            Step::Finished(_) => bail!("a call did not suspend"),
        });
        let calls = calls.collect::<Result<Vec<_>>>()?;
        let bytes = resident_bytes()? - before;
        let results = calls.into_iter().map(|call| match call.resume(&mut store, answer(1))? {
            Step::Finished(result) => Ok(result),
            Step::Suspended(_) => bail!("a call did not finish"),
        });
        Ok((bytes, results.collect::<Result<_>>()?))
    }
}

/// Gives the memory that the calls take while all are pending, and then their results.
fn weigh<'a>(calls: impl Iterator<Item = Call<'a>>) -> Result<(f64, Vec<i32>)> {
    let before = resident_bytes()?;
    let mut calls: Vec<Call> = calls.collect();
    ensure!(calls.iter_mut().all(|call| poll(call.as_mut()).is_pending()), "a call did not wait");
    let bytes = resident_bytes()? - before;
    let results = calls.into_iter().map(|call| complete(call, &mut 0));
    Ok((bytes, results.collect::<Result<_>>()?))
}
