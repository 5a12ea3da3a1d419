//! Runs a WASI command on a current-thread tokio runtime beside a timer task: through the shim, and
//! on wasmtime's own async WASI. The exit codes and outputs must be equal.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use wasm_suspend_wasmtime::{Data, Instance, Linker, wasi};
use wasmtime::error::Context;
use wasmtime::{Engine, Module, Result, Store, Val, ensure};
use wasmtime_wasi::cli::AsyncStdinStream;
use wasmtime_wasi::p1::{WasiP1Ctx, add_to_linker_async};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtxBuilder};

use crate::measure::{Samples, timed};
use crate::request::{Build, Driver};

const TICK_INTERVAL: Duration = Duration::from_millis(1);
/// Standard input arrives in this many chunks, each when the timer task ticks.
const CHUNK_COUNT: usize = 8;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    args: Vec<String>,
    #[serde(default)]
    stdin: String,
    /// Pairs of a host directory and its path in the guest.
    #[serde(default)]
    directories: Vec<(PathBuf, String)>,
    /// A file that the command writes, which counts as output.
    output_file: Option<PathBuf>,
    /// The exports to call, in order.
    #[serde(default = "get_default_calls")]
    calls: Vec<(String, Option<Argument>)>,
}

/// Passed by the component model's canonical ABI.
#[derive(Deserialize)]
#[serde(untagged)]
enum Argument {
    Text(String),
    List(Vec<String>),
}

fn get_default_calls() -> Vec<(String, Option<Argument>)> {
    vec![("_start".into(), None)]
}

pub fn get_exit_code(outcome: Result<()>) -> Result<i32> {
    outcome.map(|()| 0).or_else(|error| error.downcast::<I32Exit>().map(|exit| exit.0))
}

impl Command {
    pub fn measure(&self, engine: &Engine, builds: &[Build]) -> Result<Samples> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let (mut samples, mut expected) = (Samples::default(), None);
        for build in builds {
            let module = build.compile(engine)?;
            let linker = (build.driver == Driver::Shim).then(|| Linker::new(engine)).transpose()?;
            let ((output, tick_count), milliseconds) =
                timed(|| runtime.block_on(self.run_command(&module, linker)))?;
            let expected = expected.get_or_insert_with(|| output.clone());
            ensure!(!output.is_empty() && output == *expected, "{} gave other output", build.name);
            samples.add("milliseconds", build, milliseconds);
            samples.add("ticks", build, tick_count.into());
            samples.add("outputBytes", build, output.len() as f64);
        }
        Ok(samples)
    }

    /// Returns the output, and how often the timer task ran during the call.
    async fn run_command(
        &self,
        module: &Module,
        linker: Option<Linker<WasiP1Ctx>>,
    ) -> Result<(Vec<u8>, u32)> {
        let (mut writer, reader) = tokio::io::duplex(self.stdin.len().max(1));
        let [stdout, stderr] = [(); 2].map(|()| MemoryOutputPipe::new(usize::MAX));
        let mut builder = WasiCtxBuilder::new();
        builder.args(&self.args).stdin(AsyncStdinStream::new(reader));
        builder.stdout(stdout.clone()).stderr(stderr.clone());
        for (host_path, guest_path) in &self.directories {
            builder.preopened_dir(host_path, guest_path, FsPerms::ReadWrite)?;
        }

        let (tick_count, stdin) = (Arc::new(AtomicU32::new(0)), self.stdin.clone().into_bytes());
        let counter = tick_count.clone();
        let timer = tokio::spawn(async move {
            let wait_for_tick = async || {
                tokio::time::sleep(TICK_INTERVAL).await;
                counter.fetch_add(1, Relaxed);
            };
            for chunk in stdin.chunks(stdin.len().div_ceil(CHUNK_COUNT).max(1)) {
                wait_for_tick().await;
                _ = writer.write_all(chunk).await;
            }
            drop(writer);
            loop {
                wait_for_tick().await;
            }
        });
        let mut guest = Guest::new(module, linker, builder.build_p1()).await?;
        let exit_code = get_exit_code(guest.run_calls(&self.calls).await);
        timer.abort();
        let exit_code = exit_code?;
        ensure!(
            exit_code == 0,
            "exit code {exit_code}: {}",
            String::from_utf8_lossy(&stderr.contents())
        );

        let mut output = stdout.contents().to_vec();
        if let Some(path) = &self.output_file {
            output.extend(std::fs::read(path)?);
            std::fs::remove_file(path)?;
        }
        Ok((output, tick_count.load(Relaxed)))
    }
}

/// An instance on a fiber, or through the shim.
enum Guest {
    Fiber(Store<WasiP1Ctx>, wasmtime::Instance),
    Shim(Store<Data<WasiP1Ctx>>, Instance),
}

impl Guest {
    /// Without `linker` it runs on a fiber. Imports other than WASI's return zero.
    async fn new(
        module: &Module,
        linker: Option<Linker<WasiP1Ctx>>,
        context: WasiP1Ctx,
    ) -> Result<Self> {
        let engine = module.engine();
        let Some(mut linker) = linker else {
            let (mut linker, mut store) =
                (wasmtime::Linker::new(engine), Store::new(engine, context));
            add_to_linker_async(&mut linker, |context| context)?;
            linker.define_unknown_imports_as_default_values(&mut store, module)?;
            let instance = linker.instantiate_async(&mut store, module).await?;
            return Ok(Self::Fiber(store, instance));
        };
        let mut store = Store::new(engine, Data::new(context));
        wasi::add_to_linker(&mut linker, |context| context)?;
        linker.define_unknown_imports_as_default_values(&mut store, module)?;
        let instance = linker.instantiate(&mut store, module)?;
        Ok(Self::Shim(store, instance))
    }

    /// Returns 0 for an export without a result.
    async fn call_export(&mut self, name: &str, arguments: &[i32]) -> Result<i32> {
        let params: Vec<Val> = arguments.iter().copied().map(Val::I32).collect();
        let (mut results, missing) = ([Val::I32(0)], || format!("no export `{name}`"));
        match self {
            Self::Fiber(store, instance) => {
                let func = instance.get_func(&mut *store, name).with_context(missing)?;
                let result_count = func.ty(&*store).results().len();
                func.call_async(store, &params, &mut results[..result_count]).await?;
            }
            Self::Shim(store, instance) => {
                let func = instance.get_func(&mut *store, name).with_context(missing)?;
                let result_count = func.ty(&*store).results().len();
                func.call_async(store, &params, &mut results[..result_count]).await?;
            }
        }
        Ok(results[0].unwrap_i32())
    }

    /// Copies `bytes` to a new allocation, and returns its address.
    async fn copy_bytes(&mut self, bytes: &[u8]) -> Result<i32> {
        let address = self.call_export("cabi_realloc", &[0, 0, 4, bytes.len().try_into()?]).await?;
        let memory = match self {
            Self::Fiber(store, instance) => {
                instance.get_memory(&mut *store, "memory").map(|it| it.data_mut(store))
            }
            Self::Shim(store, instance) => {
                instance.get_memory(&mut *store, "memory").map(|it| it.data_mut(store))
            }
        };
        memory.context("no memory")?[address as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(address)
    }

    /// Returns the address and the length.
    async fn lower_string(&mut self, text: &str) -> Result<[i32; 2]> {
        Ok([self.copy_bytes(text.as_bytes()).await?, text.len().try_into()?])
    }

    async fn run_calls(&mut self, calls: &[(String, Option<Argument>)]) -> Result<()> {
        for (name, argument) in calls {
            let arguments = match argument {
                None => Vec::new(),
                Some(Argument::Text(text)) => self.lower_string(text).await?.to_vec(),
                Some(Argument::List(texts)) => {
                    let mut list = Vec::new();
                    for text in texts {
                        list.extend(self.lower_string(text).await?.map(i32::to_le_bytes));
                    }
                    vec![self.copy_bytes(list.as_flattened()).await?, texts.len().try_into()?]
                }
            };
            self.call_export(name, &arguments).await?;
        }
        Ok(())
    }
}
