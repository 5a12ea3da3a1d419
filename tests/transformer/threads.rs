//! The output does not depend on the number of threads.

use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::sync::{Condvar, Mutex};
use std::time::Duration;
use wasm_suspend::{Options, transform_with_progress};
use wasm_suspend_tests::properties::{self, VARIANTS};

/// A module with enough code for three threads. Its functions differ in the helpers that they need,
/// which threads therefore discover in different orders.
fn generate_large_module() -> Result<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from(r#"(import "env" "pause" (func $pause)) (memory 1)"#);
    for index in 0..3000 {
        let choices = ["i32 ", "i64 ", "f32 ", "f64 ", "v128 ", "externref ", "funcref "];
        let count = 1 + index / 300;
        let types: String = (0..count).map(|_| choices[random.usize(..choices.len())]).collect();
        let values: String = (0..count).map(|local| format!("local.get {local} ")).collect();
        let padding = "v128.const i64x2 0 0 drop ".repeat(8);
        text += &format!("(func (param {types}) (result {types}) {padding} call $pause {values})");
    }
    Ok(wat::parse_str(text)?)
}

/// Returns the output and how many threads took part. Each thread waits after its first batch until
/// `options.threads` have arrived, so that one cannot do all the work.
fn transform_counting_threads(wasm: &[u8], options: &Options) -> Result<(Vec<u8>, usize)> {
    let (seen, arrival) = (Mutex::new(HashSet::new()), Condvar::new());
    let output = transform_with_progress(wasm, options, &|fraction| {
        // The scan, whose threads are others, reports up to 0.2.
        let mut seen = seen.lock().unwrap();
        if fraction > 0.2 && seen.insert(std::thread::current().id()) {
            arrival.notify_all();
            let timeout = Duration::from_secs(30);
            drop(arrival.wait_timeout_while(seen, timeout, |seen| seen.len() < options.threads));
        }
    })?;
    Ok((output.wasm, seen.into_inner()?.len()))
}

fn outputs_do_not_depend_on_threads() -> Result<()> {
    let wasm = generate_large_module()?;
    for variant in VARIANTS {
        let mut options = properties::options(variant);
        let (expected, _) = transform_counting_threads(&wasm, &options)?;
        for threads in [2, 3] {
            options.threads = threads;
            let (actual, thread_count) = transform_counting_threads(&wasm, &options)?;
            ensure!(thread_count == threads, "{thread_count} of {threads} threads took part");
            ensure!(actual == expected, "{threads} threads give other bytes under {variant:?}");
        }
    }
    Ok(())
}

wasm_suspend_tests::register_tests![outputs_do_not_depend_on_threads];
