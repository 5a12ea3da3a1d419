//! Time and memory measurement, and an executor that adds nothing of its own.

use std::collections::BTreeMap;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use cpu_time::ThreadTime;
use serde::Serialize;
use wasmtime::Result;
use wasmtime::error::Context as _;

use crate::request::Build;

/// By measure, then by build.
#[derive(Default, Serialize)]
pub struct Samples(BTreeMap<&'static str, BTreeMap<String, Vec<f64>>>);

impl Samples {
    pub fn add(&mut self, measure: &'static str, build: &Build, sample: f64) {
        self.0.entry(measure).or_default().entry(build.name.clone()).or_default().push(sample);
    }
}

/// Gives the result of `work` and its CPU time in milliseconds.
pub fn timed<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    let start = ThreadTime::now();
    Ok((work()?, start.elapsed().as_secs_f64() * 1e3))
}

pub fn resident_bytes() -> Result<f64> {
    let status = std::fs::read_to_string("/proc/self/status").context("this needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}

pub fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls a call to its end, counting its suspensions.
pub fn complete<R>(call: impl Future<Output = Result<R>>, suspensions: &mut u32) -> Result<R> {
    let mut call = pin!(call);
    loop {
        match poll(call.as_mut()) {
            Poll::Ready(result) => return result,
            Poll::Pending => *suspensions += 1,
        }
    }
}
