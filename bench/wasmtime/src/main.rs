//! The wasmtime side of the benchmark. It reads a request that `../parts.mjs` wrote, and prints
//! samples as JSON. Every result is checked against the original module's.

mod asyncify;
mod emscripten;
mod measure;
mod probe;
mod program;
mod request;
mod wasi;

use request::Build;
use serde::Deserialize;
use wasmtime::error::Context;
use wasmtime::{Engine, Result};

#[derive(Deserialize)]
struct Request {
    /// The first is the original.
    builds: Vec<Build>,
    task: Task,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Task {
    Suspend(probe::Suspend),
    Pending(probe::Pending),
    Program(Box<program::Program>),
    Wasi(wasi::Command),
}

fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).context("usage: bench-wasmtime REQUEST.json")?;
    let Request { builds, task } = serde_json::from_slice(&std::fs::read(path)?)?;
    let engine = Engine::default();
    let samples = match task {
        Task::Suspend(task) => task.measure(&engine, &builds)?,
        Task::Pending(task) => task.measure(&engine, &builds)?,
        Task::Program(task) => task.measure(&engine, &builds)?,
        Task::Wasi(task) => task.measure(&engine, &builds)?,
    };
    println!("{}", serde_json::to_string(&samples)?);
    Ok(())
}
