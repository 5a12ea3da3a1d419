//! Real programs: the time to compile each build, and to run it with and without suspensions.

use std::ffi::CStr;

use futures_lite::future::yield_now;
use serde::Deserialize;
use wasm_suspend_wasmtime::{Data, Instance, Linker, then};
use wasmtime::error::Context;
use wasmtime::{
    AsContextMut, Engine, Extern, Memory, Module, Result, Store, StoreContextMut, Val, bail, ensure,
};
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::p1::wasi_snapshot_preview1::{WasiSnapshotPreview1, fd_read, fd_write};
use wasmtime_wasi::p1::{WasiP1Ctx, add_to_linker_sync};
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wiggle::GuestMemory;

use crate::asyncify::{Asyncify, BUFFER_BYTES};
use crate::emscripten;
use crate::measure::{Samples, complete, timed};
use crate::request::{Build, Driver};
use crate::wasi::get_exit_code;

const WASI_MODULE: &str = "wasi_snapshot_preview1";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Program {
    compilations: usize,
    runs: usize,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    stdin: String,
    /// The name of the exported memory.
    memory: String,
    /// The import that suspends, each time it is called, in the measure `suspending`.
    wait_on: (String, String),
    /// Absent for a WASI command.
    library: Option<Library>,
}

/// An Emscripten library, and how to use it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Library {
    initialize: String,
    malloc: String,
    resize_heap: (String, String),
    /// Exports to call, with their arguments. The last gives the output as a C string.
    script: Vec<(String, Vec<Argument>)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Argument {
    Number(i32),
    /// The address of a copy.
    Text(String),
    /// The result of this step of the script.
    Result {
        result: usize,
    },
    /// The pointer that the result of this step points to.
    Load {
        load: usize,
    },
}

impl Program {
    pub fn measure(&self, engine: &Engine, builds: &[Build]) -> Result<Samples> {
        let (mut samples, mut modules) = (Samples::default(), Vec::new());
        for _ in 0..self.compilations {
            modules.clear();
            for build in builds {
                let (module, milliseconds) = timed(|| build.compile(engine))?;
                samples.add("compile", build, milliseconds);
                modules.push(module);
            }
        }
        let linker = Linker::new(engine)?;
        let mut expected = None;
        for _ in 0..self.runs {
            for (measure, waits) in [("run", false), ("suspending", true)] {
                for (build, module) in builds.iter().zip(&modules) {
                    let mut run = Run::new(self, linker.clone(), module, build.driver, waits)?;
                    let (output, milliseconds) = timed(|| run.output())
                        .with_context(|| format!("{measure} of {}", build.name))?;
                    let expected = expected.get_or_insert_with(|| output.clone());
                    ensure!(!output.is_empty() && output == *expected, "{} is wrong", build.name);
                    let suspends = waits && build.driver != Driver::None;
                    ensure!((run.suspensions > 0) == suspends, "{} suspensions", run.suspensions);
                    samples.add(measure, build, milliseconds);
                }
            }
        }
        Ok(samples)
    }
}

/// A fresh instance of one build.
struct Run<'a> {
    program: &'a Program,
    store: Store<Data<WasiP1Ctx>>,
    instance: Instance,
    memory: Memory,
    stdout: MemoryOutputPipe,
    driver: Driver,
    asyncify: Asyncify,
    suspensions: u32,
}

impl<'a> Run<'a> {
    fn new(
        program: &'a Program,
        mut linker: Linker<WasiP1Ctx>,
        module: &Module,
        driver: Driver,
        waits: bool,
    ) -> Result<Self> {
        let (stdin, stdout) =
            (MemoryInputPipe::new(program.stdin.clone()), MemoryOutputPipe::new(usize::MAX));
        let wasi = WasiCtxBuilder::new()
            .args(&program.args)
            .stdin(stdin)
            .stdout(stdout.clone())
            .build_p1();
        let mut store = Store::new(module.engine(), Data::new(wasi));
        let asyncify = Asyncify::default();
        // Every build gets the synchronous functions, so that only `wait_on` differs.
        add_to_linker_sync(&mut linker, |data: &mut Data<WasiP1Ctx>| &mut **data)?;
        linker.allow_shadowing(true);
        if let Some(Library { resize_heap, .. }) = &program.library {
            let memory = program.memory.clone();
            emscripten::add_to_linker(&mut linker, &mut store, module, memory, resize_heap)?;
        }
        if waits {
            define_wait(&mut linker, module, &program.wait_on, driver, asyncify.clone())?;
        }
        let instance = linker.instantiate(&mut store, module)?;
        let memory = instance.get_memory(&mut store, &program.memory).context("no memory")?;

        // Every build gives up the same memory, so that its data lies at the same addresses.
        let mut run = Self {
            program,
            store,
            instance,
            memory,
            stdout,
            driver: Driver::None,
            asyncify,
            suspensions: 0,
        };
        let buffer = match &program.library {
            Some(library) => {
                run.call(&library.initialize, &[])?;
                run.call(&library.malloc, &[BUFFER_BYTES.cast_signed()])?.cast_unsigned()
            }
            None => u32::try_from(memory.grow(&mut run.store, (BUFFER_BYTES >> 16).into())? << 16)?,
        };
        if driver == Driver::Asyncify {
            run.asyncify.attach(&mut run.store, instance, memory, buffer)?;
        }
        Ok(Self { driver, ..run })
    }

    fn output(&mut self) -> Result<Vec<u8>> {
        let Some(library) = &self.program.library else {
            let status = get_exit_code(self.call("_start", &[]).map(drop))?;
            ensure!(status == 0, "exit status {status}");
            return Ok(self.stdout.contents().to_vec());
        };
        let mut results = Vec::new();
        for (export, arguments) in &library.script {
            let arguments = arguments.iter().map(|it| self.evaluate(it, library, &results));
            let arguments = arguments.collect::<Result<Vec<i32>>>()?;
            results.push(self.call(export, &arguments)?);
        }
        let text = results.pop().filter(|&address| address != 0).context("no output")?;
        Ok(CStr::from_bytes_until_nul(self.bytes_from(text))?.to_bytes().to_vec())
    }

    fn evaluate(&mut self, argument: &Argument, library: &Library, results: &[i32]) -> Result<i32> {
        Ok(match *argument {
            Argument::Number(number) => number,
            Argument::Result { result } => results[result],
            Argument::Load { load } => {
                i32::from_le_bytes(self.bytes_from(results[load])[..4].try_into()?)
            }
            Argument::Text(ref text) => {
                let text = [text.as_bytes(), b"\0"].concat();
                let address = self.call(&library.malloc, &[text.len().try_into()?])?;
                self.bytes_from(address)[..text.len()].copy_from_slice(&text);
                address
            }
        })
    }

    fn bytes_from(&mut self, address: i32) -> &mut [u8] {
        &mut self.memory.data_mut(&mut self.store)[address.cast_unsigned() as usize..]
    }

    /// Gives 0 for an export without a result.
    fn call(&mut self, export: &str, arguments: &[i32]) -> Result<i32> {
        let store = &mut self.store;
        let func = self.instance.get_func(&mut *store, export).context("no such export")?;
        let params: Vec<Val> = arguments.iter().copied().map(Val::I32).collect();
        let results = &mut vec![Val::I32(0); func.ty(&*store).results().len()];
        let suspensions = &mut self.suspensions;
        match self.driver {
            Driver::Shim => complete(func.call_async(store, &params, results), suspensions)?,
            Driver::Asyncify => {
                let call = |store: &mut Store<_>| func.call(store, &params, results);
                self.asyncify.complete(store, call, suspensions)?;
            }
            _ => func.call(store, &params, results)?,
        }
        Ok(results.first().and_then(Val::i32).unwrap_or(0))
    }
}

/// Makes an import suspend once before it does its work. One that is not WASI's gives zero.
fn define_wait(
    linker: &mut Linker<WasiP1Ctx>,
    module: &Module,
    (from, name): &(String, String),
    driver: Driver,
    asyncify: Asyncify,
) -> Result<()> {
    let import = module.imports().find(|it| it.module() == from && it.name() == name);
    let ty = import.context("no such import")?.ty().unwrap_func().clone();
    let zeros: Vec<Val> = ty.results().filter_map(|ty| Val::default_for_ty(&ty)).collect();
    let wasi_name = (from == WASI_MODULE).then(|| name.clone());
    let work = {
        let zeros = zeros.clone();
        move |memory: Option<Extern>, store: StoreContextMut<'_, _>, params: &[Val]| {
            let Some(name) = &wasi_name else { return Ok(zeros.clone()) };
            call_wasi(name, memory, store, params).map(|errno| vec![errno.into()])
        }
    };
    match driver {
        Driver::Shim => {
            linker.func_new_async(from, name, ty, move |_, params| {
                let (work, params) = (work.clone(), params.to_vec());
                async move {
                    yield_now().await;
                    Ok(then(move |mut caller| {
                        work(caller.get_export("memory"), caller.as_context_mut(), &params)
                    }))
                }
            })?;
        }
        Driver::Asyncify => {
            linker.func_new(from, name, ty, move |mut caller, params, results| {
                results.copy_from_slice(&zeros);
                if asyncify.waited(&mut caller)? {
                    let memory = caller.get_export("memory");
                    results.copy_from_slice(&work(memory, caller.as_context_mut(), params)?);
                }
                Ok(())
            })?;
        }
        _ => {}
    }
    Ok(())
}

/// Calls `fd_read` or `fd_write` on a stream in memory, which never waits.
fn call_wasi(
    name: &str,
    memory: Option<Extern>,
    mut store: StoreContextMut<'_, Data<WasiP1Ctx>>,
    params: &[Val],
) -> Result<i32> {
    let memory = memory.and_then(Extern::into_memory).context("no memory")?;
    let (bytes, context) = memory.data_and_store_mut(&mut store);
    let (memory, context) = (&mut GuestMemory::Unshared(bytes), &mut **context);
    context.set_hostcall_fuel(usize::MAX);
    let [fd, vectors, count, result] = std::array::from_fn(|index| params[index].unwrap_i32());
    match name {
        "fd_read" => complete(fd_read(context, memory, fd, vectors, count, result), &mut 0),
        "fd_write" => complete(fd_write(context, memory, fd, vectors, count, result), &mut 0),
        _ => bail!("cannot wait on `{name}`"),
    }
}
